from taebench.pipeline.stage import run_stage
from taebench.pipeline.train_organism import run

run_stage(run)

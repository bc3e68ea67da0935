from taebench.pipeline.stage import run_stage
from taebench.pipeline.train_natural import run

run_stage(run)

from taebench.pipeline.stage import run_stage
from taebench.pipeline.train_planner import run

run_stage(run)

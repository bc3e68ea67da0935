from taebench.pipeline.stage import run_stage
from taebench.pipeline.study import run

run_stage(run)

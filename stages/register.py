from taebench.pipeline.register import run
from taebench.pipeline.stage import run_stage

run_stage(run)

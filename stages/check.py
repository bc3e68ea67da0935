from taebench.pipeline.check import run
from taebench.pipeline.stage import run_stage

run_stage(run)

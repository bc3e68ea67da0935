from taebench.pipeline.decode import run
from taebench.pipeline.stage import run_stage

run_stage(run)

from taebench.pipeline.locate_sonar import run
from taebench.pipeline.stage import run_stage

run_stage(run)

from taebench.pipeline.natural_text import run
from taebench.pipeline.stage import run_stage

run_stage(run)

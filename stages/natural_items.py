from taebench.pipeline.natural_items import run
from taebench.pipeline.stage import run_stage

run_stage(run)

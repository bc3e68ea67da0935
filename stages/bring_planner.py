from taebench.pipeline.bring_planner import run
from taebench.pipeline.stage import run_stage

run_stage(run)

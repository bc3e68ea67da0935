"""Stage: check a file of another planner's vectors, and make it a substrate."""

import shutil
from pathlib import Path

from taebench.pipeline.stage import Stage
from taebench.pipeline.training import record_checkpoint
from taebench.substrates.brought_plans import BroughtPlannerSettings, bring_plans
from taebench.substrates.checkpoints import read_config
from taebench.substrates.loading import SPACE_FOLDER


def run(profile: str, name: str) -> None:
    stage = Stage(profile, "train", name, modules=[__name__])
    settings = stage.settings(f"brought_planners.{name}", BroughtPlannerSettings)
    shutil.copytree(stage.input("train", settings.space), space := stage.data / SPACE_FOLDER)
    bring_plans(settings, read_config(space)["d_z"], stage.data)
    record_checkpoint(stage, inputs=(Path(settings.file),))

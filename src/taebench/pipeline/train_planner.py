"""Stage: train a planner's head to write vectors in another substrate's space."""

import shutil

from taebench.pipeline.stage import Stage
from taebench.pipeline.training import train_and_record
from taebench.substrates.loading import SPACE_FOLDER, load_substrate
from taebench.substrates.planner import PlannerSettings, train_head


def run(profile: str, name: str) -> None:
    stage = Stage(profile, "train", name, modules=[__name__])
    settings = stage.settings(f"planners.{name}", PlannerSettings)
    shutil.copytree(stage.input("train", settings.space), copy := stage.data / SPACE_FOLDER)
    space = load_substrate(copy)
    train_and_record(stage, settings, lambda corpus, _, *paths: train_head(corpus, settings, space, *paths))

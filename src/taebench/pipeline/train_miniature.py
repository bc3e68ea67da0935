"""Stage: train a miniature of SONAR's architecture."""

from taebench.pipeline.stage import Stage
from taebench.pipeline.training import train_and_record
from taebench.substrates.sonar.miniature import MiniatureSettings, train_miniature


def run(profile: str, name: str) -> None:
    stage = Stage(profile, "train", name, modules=[__name__])
    train_and_record(stage, stage.settings(f"miniatures.{name}", MiniatureSettings), train_miniature)

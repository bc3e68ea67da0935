"""Stage: find SONAR's weights and pin their hashes. It stops if they are not here."""

from taebench.pipeline.stage import Stage
from taebench.pipeline.training import record_checkpoint
from taebench.substrates.sonar.assets import register_sonar
from taebench.substrates.sonar.settings import SonarSettings


def run(profile: str, name: str) -> None:
    stage = Stage(profile, "train", name, modules=[__name__])
    register_sonar(name, stage.settings(f"sonar.{name}", SonarSettings), stage.data)
    record_checkpoint(stage)

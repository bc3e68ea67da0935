"""Stage: check a user's encoder and decoder, and pin their identity."""

from pathlib import Path

from taebench.pipeline.stage import Stage
from taebench.pipeline.training import record_checkpoint
from taebench.substrates.plugins import PluginSettings, bring_plugin
from taebench.user_code import own_files


def run(profile: str, name: str) -> None:
    stage = Stage(profile, "train", name, modules=[__name__])
    settings = stage.settings(f"plugins.{name}", PluginSettings)
    stage.runs_code(own_files(Path(settings.file)))
    bring_plugin(settings, stage.data)
    record_checkpoint(stage)

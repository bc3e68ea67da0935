"""Stage: train a decoder for a frozen pretrained encoder."""

from taebench.pipeline.stage import Stage
from taebench.pipeline.training import train_and_record
from taebench.substrates.pretrained import PretrainedSettings, train_decoder


def run(profile: str, name: str) -> None:
    stage = Stage(profile, "train", name, modules=[__name__])
    train_and_record(stage, stage.settings(f"pretrained.{name}", PretrainedSettings), train_decoder)

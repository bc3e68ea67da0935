"""Stage: train a miniature autoencoder."""

from taebench.pipeline.stage import Stage
from taebench.pipeline.training import train_and_record
from taebench.substrates.organism import OrganismSettings, train_organism


def run(profile: str, name: str) -> None:
    stage = Stage(profile, "train", name, modules=[__name__])
    train_and_record(stage, stage.settings(f"organisms.{name}", OrganismSettings), train_organism)

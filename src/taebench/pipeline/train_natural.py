"""Stage: train an organism on natural text."""

from taebench.pipeline.stage import Stage
from taebench.pipeline.training import train_and_record
from taebench.substrates.natural_organism import NaturalOrganismSettings, train_natural_organism
from taebench.tables import read_table


def run(profile: str, name: str) -> None:
    stage = Stage(profile, "train", name, modules=[__name__])
    sentences = read_table(stage.input("natural-text") / "sentences.parquet")
    settings = stage.settings(f"natural_organisms.{name}", NaturalOrganismSettings)
    train_and_record(stage, settings, train_natural_organism, sentences[sentences.role == "training"])

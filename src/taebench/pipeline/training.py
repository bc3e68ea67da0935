"""What the two training stages share."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from taebench.pipeline.stage import Stage
from taebench.substrates.checkpoints import read_config
from taebench.tables import read_table
from taebench.yaml_files import Model


def train_and_record(
    stage: Stage, settings: Model, train: Callable[[pd.DataFrame, Model, Path], pd.DataFrame]
) -> None:
    curve = train(read_table(stage.input("corpus") / "corpus.parquet"), settings, stage.data)
    config = read_config(stage.data)
    stage.record(
        substrate=stage.origin[-1],
        rung=config["rung"],
        tables={"training_curves": curve},
        metrics={"final_loss": curve.loss.iloc[-1], "trained_parameters": config["trained_parameters"]},
        details={key: value for key, value in config.items() if key != "tokens"},
    )

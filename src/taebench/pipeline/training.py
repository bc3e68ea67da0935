"""What the stages that make a checkpoint share."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from taebench.pipeline.stage import Stage
from taebench.substrates.checkpoints import read_config
from taebench.tables import read_table
from taebench.yaml_files import Model

# Outside every DVC output, which DVC deletes before a stage runs.
SNAPSHOTS = Path("work/snapshots")


def record_checkpoint(stage: Stage, curve: pd.DataFrame | None = None, inputs: tuple[Path, ...] = ()) -> None:
    config = read_config(stage.data)
    counts = ("trained_parameters", "tokens_seen", "non_repeated_tokens", "corpus_sentences")
    trained = curve is not None and len(curve) > 0
    stage.record(
        stage.recipe(inputs=inputs),
        substrate=stage.origin[-1],
        rung=config["rung"],
        tables={"training_curves": curve} if trained else {},
        metrics={name: config[name] for name in counts if name in config}
        | ({"final_loss": curve.loss.iloc[-1]} if trained else {}),  # type: ignore[union-attr]
        details={key: value for key, value in config.items() if key != "tokens"},
    )


def train_and_record(
    stage: Stage,
    settings: Model,
    train: Callable[[pd.DataFrame, Model, Path, Path], pd.DataFrame],
    corpus: pd.DataFrame | None = None,
) -> None:
    """By default on the templated corpus."""
    if corpus is None:
        corpus = read_table(stage.input("corpus") / "corpus.parquet")
    snapshot = SNAPSHOTS / f"{stage.recipe().key}.safetensors"
    record_checkpoint(stage, train(corpus, settings, stage.data, snapshot))
    snapshot.unlink(missing_ok=True)

"""Rung L4 with a user's own planner, given as a file of its vectors and the propositions they should say."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from taebench.base.errors import TaeBenchError
from taebench.base.files import digest_of_file, write_json
from taebench.base.originals import Original, declared
from taebench.base.settings import Settings
from taebench.base.tables import read_table, write_table
from taebench.language.grammar import render
from taebench.language.lexicon import LEAD_INS
from taebench.language.propositions import CONSTRUCTIONS, SLOTS, Proposition, Wording
from taebench.substrates.checkpoints import CHECKPOINT_VERSION, read_config
from taebench.substrates.kind import Kind
from taebench.substrates.parts.codebook import SLOT_VALUES
from taebench.substrates.protocol import Vectors

_PLANS_FILE = "plans.parquet"
# The construction gives the voice.
_ALLOWED = {slot: values for slot, values in SLOT_VALUES.items() if slot != "voice"}
_ALLOWED |= {"construction": CONSTRUCTIONS, "lead_in": ("", *LEAD_INS)}


class BroughtPlannerSettings(Settings):
    """The entry in params.yaml for a user's own planner, which writes into the substrate named by `space`."""

    space: str
    # Each row of this Parquet file holds a `vector` and the slots of its expected proposition.
    file: str
    # Declares that the file holds the vectors of the manuscript's own planner.
    original: Original | None = None


def _expected_sentence(row: dict[str, Any], place: str) -> str:
    values = {}
    for column, allowed in _ALLOWED.items():
        absent = Wording._field_defaults.get(column, "")
        values[column] = absent if pd.isna(row.get(column)) else str(row[column]).strip().lower()
        if values[column] not in allowed:
            choices = ", ".join(map(repr, allowed)) if len(allowed) < 9 else "the benchmark's lemmas"
            raise TaeBenchError(f"{place}: {column} is {values[column]!r}, which is not one of {choices}.")
    return render(*(kind(*(values[field] for field in kind._fields)) for kind in (Proposition, Wording)))  # type: ignore[arg-type]


def bring_plans(settings: BroughtPlannerSettings, d_z: int, folder: Path) -> None:
    """Check the user's file of vectors of length `d_z`, and write it into `folder` as a checkpoint."""
    path = Path(settings.file)
    try:
        table = pd.read_parquet(path).rename(columns=lambda name: str(name).strip().lower())
    except (OSError, pa.ArrowException) as error:
        raise TaeBenchError(f"{path}: not a readable Parquet file ({error})") from None
    if missing := [column for column in (*SLOTS, "vector") if column not in table]:
        raise TaeBenchError(f"{path}: has no column {', '.join(missing)}.")
    vectors: dict[str, Vectors] = {}
    for number, row in enumerate(table.to_dict("records"), 1):
        place, vector = f"{path}, row {number}", np.asarray(row["vector"])
        if vector.shape != (d_z,) or vector.dtype.kind not in "fi" or not np.isfinite(vector).all():
            raise TaeBenchError(f"{place}: vector must be a list of {d_z} finite numbers, as in its space.")
        if (text := _expected_sentence(row, place)) in vectors:
            raise TaeBenchError(f"{place}: a second vector for {text!r}.")
        vectors[text] = vector.astype(np.float32)
    if not vectors:
        raise TaeBenchError(f"{path}: has no rows.")
    originals = declared("planner", settings.original, digest_of_file(path), path)
    write_table(folder / _PLANS_FILE, pd.DataFrame({"text": list(vectors), "vector": list(vectors.values())}))
    config = {"kind": "planner", "rung": "L4", "space": settings.space, "d_z": d_z, "vectors": len(vectors)}
    write_json(folder / "config.json", config | {"version": CHECKPOINT_VERSION, "originals": originals})


def plan(folder: Path, answers: Sequence[str]) -> Vectors:
    """Return the stored vector for each expected sentence, (answers, d_z), or NaN where there is none."""
    rows, absent = read_table(folder / _PLANS_FILE), np.full(read_config(folder)["d_z"], np.nan)
    vectors = dict(zip(rows.text, rows.vector, strict=True))
    return np.array([vectors.get(answer, absent) for answer in answers], dtype=np.float32)


KIND = Kind(
    name="brought_planners",
    stage="bring-planner",
    settings=BroughtPlannerSettings,
    make=lambda given: bring_plans(given.settings, given.space.config["d_z"], given.folder),
    needs=("data_file", "space"),
    opens=lambda config: config["kind"] == "planner" and "language_model" not in config,
    plan=plan,
    groups=("planners",),
    position=9,
)

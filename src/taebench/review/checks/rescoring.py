"""Compute a run's scores again from its counts, with whichever TAE-Bench is imported.

`verify --deep` also runs this file under the source of a run's own commit. So it uses only names
and arguments that every commit has.
"""

import json
import sys
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from taebench.protocol.scoring import score
from taebench.protocol.uncertainty import BootstrapSettings


def scores_again(folder: Path) -> pd.DataFrame:
    """Return the rows of results.parquet or measurements.parquet that the counts in a run's folder give."""
    record = json.loads((folder / "record.json").read_bytes())
    bootstrap = BootstrapSettings(**record["recipe"]["parameters"]["bootstrap"])
    names = [file["path"] for file in record["files"] if file["path"].startswith("counts-")]
    counts = {Path(name).stem.removeprefix("counts-"): pd.read_parquet(folder / name) for name in names}
    if not record["method"]:
        # The first release had no folder parts/.
        package = "taebench.studies" + ".parts" * bool(find_spec("taebench.studies.parts"))
        estimate_from = import_module(f"{package}.measuring").estimate_from
        cells = counts["measurements"].groupby(["metric", "condition"])
        rows = [(*key, *estimate_from(own, bootstrap)) for key, own in cells]
        return pd.DataFrame(rows, columns=["metric", "condition", "value", "ci_low", "ci_high"])
    stored = pd.read_parquet(folder / "results.parquet")
    if record["details"].get("skipped"):
        # The method never ran, so it has no value.
        return stored.assign(value=float("nan"), ci_low=float("nan"), ci_high=float("nan"))
    skipped = stored[(stored.status == "not_applicable") & (stored.factor != "")]
    left_out = [tuple(filter(None, row)) for row in skipped[["task", "factor", "variant"]].to_numpy()]
    again = score(counts, record["details"]["kind"], left_out, bootstrap)
    return again[again.task.isin([*stored.task, *counts])]


if __name__ == "__main__":
    for number, line in enumerate(json.load(sys.stdin)):
        # One run's damaged counts must not excuse the others.
        with suppress(KeyError, ValueError):
            scores_again(Path(line)).to_parquet(f"{number}.parquet")

"""The files that the report stage writes. This module is quick to import."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from taebench.base.roots import PARAMS, params_file

REPORTS = Path("reports")
# These two have paths under reports/, and are what a root's dvc.yaml lists as its `metrics` and `plots`.
METRICS = "metrics.json"
_POINTS, _LINES = (f"reports/plots/{name}.vega.json" for name in ("points", "lines"))
PLOTS = {
    "plots/scores.csv": {"template": _POINTS, "x": "score", "y": "method", "title": "Headline scores"},
    "plots/training.csv": {"template": _LINES, "x": "step", "y": "loss", "title": "Training loss"},
    "plots/dose-response.csv": {
        "template": _LINES,
        "x": "dose",
        "y": "fraction_of_ceiling",
        "title": "The editors over the doses",
    },
}
_OF_SCORES = ("table2.md", "table2-prime.md", "tasks.md", "fairness.md", "sentences.md", "natural-text.md")
_OF_SUBSTRATES = ("organisms.md", "round-trips.md", "instruments.md")
_OF_CONTRACT = ("leaderboard.md", "editing.md", "appendix.md", "families")


def folder_of(profile: str, root: Path = Path()) -> Path:
    """Return the folder of a profile's reports: reports/ itself for the root's profile, or one in it."""
    return REPORTS if params_file(profile, root) == PARAMS else REPORTS / profile


def outputs_of(profile: str, parameters: Mapping[str, Any] = {}, root: Path = Path()) -> list[str]:
    """Return the DVC outputs of a profile's report stage, in the project at `root`.

    A profile under stages/ owns a folder. The root's shares reports/ with those, so it names each file, and
    only a `contract` among its `parameters` changes the list. Every profile also writes the pages that span
    them all, so none owns those.
    """
    if (folder := folder_of(profile, root)) != REPORTS:
        return [folder.as_posix()]
    pages = [*_OF_SCORES, *_OF_SUBSTRATES, *(_OF_CONTRACT if "contract" in parameters else ())]
    return [*(f"reports/{name}" for name in (*pages, "figures", METRICS, *PLOTS)), _POINTS, _LINES]

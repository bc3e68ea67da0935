"""The files that the report stage writes."""

from pathlib import Path

REPORTS = (
    "table2.md",
    "table2-prime.md",
    "tasks.md",
    "organisms.md",
    "instruments.md",
    "fairness.md",
    "figures",
)
METRICS = "metrics.json"
# `dvc plots show` draws these files.
PLOTS = {
    "plots/training.csv": {
        "template": "stages/lines.json",
        "x": "step",
        "y": "loss",
        "title": "Training loss",
    },
    "plots/dose-response.csv": {
        "template": "stages/lines.json",
        "x": "dose",
        "y": "fraction_of_ceiling",
        "title": "The ridge operator over the doses",
    },
}


def folder_of(profile: str) -> Path:
    """Return the folder for the reports of a profile that has a pipeline of its own."""
    return Path("reports", profile)


def outputs_of(profile: str) -> list[str]:
    """Return the paths that a profile's report stage declares as its DVC outputs.

    The pages that span every profile are written by each profile's report stage, so none owns them.
    """
    if profile == "study":
        return [f"reports/{name}" for name in (*REPORTS, METRICS, *PLOTS) if name != "instruments.md"]
    if profile != "default":
        return [folder_of(profile).as_posix()]
    return [f"reports/{name}" for name in (*REPORTS, METRICS, *PLOTS)]

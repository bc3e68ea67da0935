"""Time a new project's pipeline: from nothing, with nothing to do, and with more test items."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from taebench.pipeline.new_project import create_study
from taebench.pipeline.parameters import load_params
from taebench.pipeline.smoke import override
from taebench.review.speed.commands import growth, timed


def _measure(scale: int) -> dict[str, Any]:
    with TemporaryDirectory(prefix="taebench-bench-") as name:
        create_study(study := Path(name))
        cohorts = load_params(study / "params.yaml").cohorts
        sizes = {"test_items": cohorts.test_items * scale, "test_joined": cohorts.test_joined * scale}
        override(study / "params.yaml", {"cohorts": sizes})
        return {
            "test_items": sizes["test_items"],
            "from_nothing": timed(study, "taebench", "repro"),
            "nothing_to_do": timed(study, "dvc", "repro"),
            "deep_verification": timed(study, "taebench", "verify", "--deep"),
        }


def bench_pipeline(scale: int) -> dict[str, Any]:
    """Time a new project at smoke size and with `scale` times the test items, and return the growth too."""
    small, large = _measure(1), _measure(scale)
    return {"scale": scale, "small": small, "large": large, "growth": growth(small, large)}

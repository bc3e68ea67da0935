"""Do the tasks pass right explanations of a known code, and fail wrong ones?"""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from pydantic import Field

from taebench.base.settings import Settings
from taebench.language.roles import familiar_nouns, nouns_of
from taebench.protocol.tasks import TASKS
from taebench.protocol.uncertainty import Estimate
from taebench.studies.parts.additivity import NEGLIGIBLE
from taebench.studies.parts.measuring import Found, Measurements
from taebench.substrates.authored import AuthoredCode

_MOST_SENTENCES = 50_000
_INTERVAL = ["value", "ci_low", "ci_high"]


class CodeSettings(Settings):
    """The seed, width and interaction of the two authored codes that calibration uses."""

    seed: int = Field(ge=0)
    d_z: int = Field(ge=16, le=2048)
    # This is the length of the agent–verb term, relative to one word vector.
    interaction: float = Field(ge=0, le=4)

    def codes(self, noise: float) -> dict[str, AuthoredCode]:
        """Return the additive code and the code with an interaction, by name, at this level of noise."""
        return {
            name: AuthoredCode(d_z=self.d_z, interaction=strength, noise=noise, seed=self.seed)
            for name, strength in (("slot-sum", 0.0), ("interaction", self.interaction))
        }


class CalibrationSettings(Settings):
    """The settings of calibration, such as the codes' noise and the score at which a control passes."""

    noise: float = Field(ge=0, le=100)
    pass_mark: float = Field(gt=0, le=1)
    null_draws: int = Field(ge=1, le=20)
    # This is for the familiar nouns. All of the fitting nouns get as many each.
    additive_fit_sentences: int = Field(ge=100, le=_MOST_SENTENCES)
    # Decode the controls only where they are judged, and publish only their verdicts.
    summary_only: bool = False

    @property
    def sentences(self) -> int:
        """The size of the additive fit on all of the fitting nouns.

        A noun that neither half of the data holds gives both fits one error, which looks like structure.
        """
        scaled = self.additive_fit_sentences * len(nouns_of("fitting")) // len(familiar_nouns())
        return min(scaled, _MOST_SENTENCES)


def control_checks(results: pd.DataFrame, pass_mark: float) -> Iterator[dict[str, Any]]:
    """Yield the outcome of one control's `results` in each calibrated task, with its worst cell.

    A control passes if its worst cell reaches the mark, and fails if that cell's interval is below it.
    Otherwise it is undecided, or unmeasured if a deciding cell has no score.
    """
    for task in (name for name in TASKS if TASKS[name].calibrated):
        rows = results[results.task == task]
        # A cohort may have no items for C3.
        if task == "C3" and (rows.status == "not_applicable").all():
            continue
        cells = TASKS[task].deciding_rows(rows)
        if cells.empty or (cells.status != "measured").any():
            yield {"task": task, "outcome": "unmeasured"}
            continue
        # A penalty is at best 0, and every other score at best 1.
        scores = cells[_INTERVAL].add(cells.metric == "absence_penalty", axis=0)
        worst = scores.loc[scores.value.idxmin()]
        short = "fails" if worst.ci_high < pass_mark else "undecided"
        outcome = "passes" if worst.value >= pass_mark else short
        yield {"task": task, "cell": cells.factor[worst.name], **worst, "outcome": outcome}


def control_measurements(checks: list[dict[str, Any]], residual: Estimate) -> Measurements:
    """Yield B4's measurements: the two scores nearest to being wrong, and the additive fit's residual."""
    for name, expected, nearest in (("worst_positive", "passes", min), ("best_negative", "fails", max)):
        if own := [check for check in checks if check["expected"] == expected and "value" in check]:
            check = nearest(own, key=lambda check: check["value"])
            estimate = Estimate(check["value"], check["ci_low"], check["ci_high"])
            yield "control_score", name, Found(estimate, reason=f"{check['control']} in {check['task']}")
    yield "structured_residual", "additive_fit", Found(residual)


def additivity_check(residual: Estimate, code: str) -> dict[str, Any]:
    """Return the calibration row that says whether an additive fit is enough for the code named `code`.

    The interval of `residual`, the fit's structured residual, is compared with NEGLIGIBLE.
    """
    enough = "sufficient" if residual.high < NEGLIGIBLE else "undecided"
    return {
        "control": "additive_fit",
        "task": "",
        "expected": "insufficient" if code == "interaction" else "sufficient",
        "cell": "structured_residual",
        **dict(zip(_INTERVAL, residual, strict=True)),
        "outcome": "insufficient" if residual.low > NEGLIGIBLE else enough,
    }

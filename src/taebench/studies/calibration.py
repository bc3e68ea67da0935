"""Do the tasks pass right explanations of a known code and fail wrong ones, and under how much noise?"""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any

import pandas as pd
from pydantic import Field, NonNegativeFloat

from taebench.base.jobs.running import run_jobs
from taebench.base.settings import Settings
from taebench.language import cohorts, grammar, roles
from taebench.language.propositions import SLOTS
from taebench.protocol.tasks import TASKS
from taebench.protocol.uncertainty import BootstrapSettings, Estimate
from taebench.studies.parts import additivity
from taebench.studies.parts.measuring import Found, Measurements, Sample
from taebench.substrates.authored import AuthoredCode
from taebench.substrates.parts.codebook import Codebook, to_fillers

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
        code = partial(AuthoredCode, d_z=self.d_z, noise=noise, seed=self.seed)
        return {"slot-sum": code(interaction=0.0), "interaction": code(interaction=self.interaction)}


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
        scaled = self.additive_fit_sentences * len(roles.nouns_of("fitting")) // len(roles.familiar_nouns())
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

    The interval of `residual`, the fit's structured residual, is compared with `additivity.NEGLIGIBLE`.
    """
    enough = "sufficient" if residual.high < additivity.NEGLIGIBLE else "undecided"
    outcome = "insufficient" if residual.low > additivity.NEGLIGIBLE else enough
    expected = "insufficient" if code == "interaction" else "sufficient"
    keys = {"control": "additive_fit", "task": "", "expected": expected, "cell": "structured_residual"}
    return keys | dict(zip(_INTERVAL, residual, strict=True)) | {"outcome": outcome}


class SensitivitySettings(Settings):
    """The levels of noise and the numbers of fitting sentences at which the curves are measured."""

    noises: list[NonNegativeFloat] = Field(min_length=1)
    sentences: list[Annotated[int, Field(ge=20, le=_MOST_SENTENCES)]] = Field(min_length=1)


def sensitivity_curves(
    codes: CodeSettings, settings: SensitivitySettings, items: pd.DataFrame, bootstrap: BootstrapSettings
) -> pd.DataFrame:
    """Return each code's recovery rates and structured residual on tense `items`, by noise and size."""
    # The familiar nouns are few enough for some thousand sentences to show the whole curve.
    said, nouns, sample = cohorts.sources(items), roles.familiar_nouns(), Sample(items.family, bootstrap)

    def curves(name: str, code: AuthoredCode) -> list[tuple]:
        vectors, fillers = code.encode([grammar.render(own) for own in said]).astype(float), to_fillers(said)

        def recovered(explanation: Codebook) -> Any:
            return sample.rate((explanation.read(vectors) == fillers)[:, : len(SLOTS)].all(1)).estimate

        points = [("true_mechanism_recovery", 0, recovered(code.mechanism))]
        for size in settings.sentences:
            fitted = recovered(additivity.additive_fit(code, additivity.fitting_propositions(size, nouns)))
            residual = additivity.structured_residual(code, items, size, bootstrap, nouns)
            points += [("additive_fit_recovery", size, fitted), ("structured_residual", size, residual)]
        return [(name, measure, code.noise, size, *estimate) for measure, size, estimate in points]

    jobs = [partial(curves, *named) for noise in settings.noises for named in codes.codes(noise).items()]
    rows = [row for part in run_jobs(jobs, "sensitivity") for row in part]
    return pd.DataFrame(rows, columns=["code", "measure", "noise", "sentences", *_INTERVAL])

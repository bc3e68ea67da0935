"""How much noise, and how little data, can the calibration's findings bear?"""

from functools import partial
from typing import Annotated, Any

import pandas as pd
from pydantic import Field, NonNegativeFloat

from taebench.base.jobs.running import run_jobs
from taebench.base.settings import Settings
from taebench.language.cohorts import sources
from taebench.language.grammar import render
from taebench.language.propositions import SLOTS
from taebench.language.roles import familiar_nouns
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.studies.calibration import CodeSettings
from taebench.studies.parts.additivity import additive_fit, fitting_propositions, structured_residual
from taebench.studies.parts.measuring import Sample
from taebench.substrates.authored import AuthoredCode
from taebench.substrates.parts.codebook import Codebook, to_fillers


class SensitivitySettings(Settings):
    """The levels of noise and the numbers of fitting sentences at which the curves are measured."""

    noises: list[NonNegativeFloat] = Field(min_length=1)
    sentences: list[Annotated[int, Field(ge=20, le=50_000)]] = Field(min_length=1)


def sensitivity_curves(
    codes: CodeSettings,
    settings: SensitivitySettings,
    tense_items: pd.DataFrame,
    bootstrap: BootstrapSettings,
) -> pd.DataFrame:
    """Return each authored code's recovery rates and structured residual at each noise and sample size."""
    # The familiar nouns are few enough for some thousand sentences to show the whole curve.
    said, nouns, sample = sources(tense_items), familiar_nouns(), Sample(tense_items.family, bootstrap)

    def curves(name: str, code: AuthoredCode) -> list[tuple]:
        vectors = code.encode([render(own) for own in said]).astype(float)

        def recovered(explanation: Codebook) -> Any:
            right = (explanation.read(vectors) == to_fillers(said))[:, : len(SLOTS)].all(1)
            return sample.rate(right).estimate

        points = [("true_mechanism_recovery", 0, recovered(code.mechanism))]
        for size in settings.sentences:
            fitted = additive_fit(code, fitting_propositions(size, nouns))
            residual = structured_residual(code, tense_items, size, bootstrap, nouns)
            points.append(("additive_fit_recovery", size, recovered(fitted)))
            points.append(("structured_residual", size, residual))
        return [(name, measure, code.noise, size, *estimate) for measure, size, estimate in points]

    jobs = [partial(curves, *named) for noise in settings.noises for named in codes.codes(noise).items()]
    rows = [row for part in run_jobs(jobs, "sensitivity") for row in part]
    return pd.DataFrame(rows, columns=["code", "measure", "noise", "sentences", "value", "ci_low", "ci_high"])

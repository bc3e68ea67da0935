"""How much noise, and how little data, can the calibration's findings bear?"""

from collections.abc import Iterator
from functools import partial
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat

from taebench.base.jobs.running import run_jobs
from taebench.base.settings import Settings
from taebench.language.cohorts import sources
from taebench.language.grammar import render
from taebench.language.propositions import SLOTS
from taebench.language.roles import familiar_nouns
from taebench.protocol.uncertainty import BootstrapSettings, Estimate
from taebench.studies.calibration import CodeSettings
from taebench.studies.parts.additivity import (
    additive_fit,
    by_family,
    fitting_propositions,
    structured_residual,
)
from taebench.substrates.authored import AuthoredCode
from taebench.substrates.parts.codebook import Codebook, to_fillers


class SensitivitySettings(Settings):
    """The levels of noise and the numbers of fitting sentences at which the curves are measured."""

    noises: list[NonNegativeFloat] = Field(min_length=1)
    sentences: list[Annotated[int, Field(ge=20, le=50_000)]] = Field(min_length=1)


def _measures(
    code: AuthoredCode, items: pd.DataFrame, sizes: list[int], bootstrap: BootstrapSettings
) -> Iterator[tuple[str, int, Estimate]]:
    # The familiar nouns are few enough for some thousand sentences to show the whole curve.
    said, nouns = sources(items), familiar_nouns()
    vectors, truth = code.encode([render(own) for own in said]).astype(float), to_fillers(said)

    def recovered(explanation: Codebook) -> Estimate:
        right = (explanation.read(vectors) == truth)[:, : len(SLOTS)].all(1)
        return by_family(items, bootstrap, right=right, asked=np.ones(len(right))).rate("right", "asked")

    yield "true_mechanism_recovery", 0, recovered(code.mechanism)
    for size in sizes:
        fitted = additive_fit(code, fitting_propositions(size, nouns))
        yield "additive_fit_recovery", size, recovered(fitted)
        yield "structured_residual", size, structured_residual(code, items, size, bootstrap, nouns)


def sensitivity_curves(
    codes: CodeSettings,
    settings: SensitivitySettings,
    tense_items: pd.DataFrame,
    bootstrap: BootstrapSettings,
) -> pd.DataFrame:
    """Return each authored code's recovery rates and structured residual at each noise and sample size."""

    def curves(name: str, code: AuthoredCode) -> list[tuple]:
        measured = _measures(code, tense_items, settings.sentences, bootstrap)
        return [(name, measure, code.noise, size, *estimate) for measure, size, estimate in measured]

    jobs = [partial(curves, *named) for noise in settings.noises for named in codes.codes(noise).items()]
    rows = [row for part in run_jobs(jobs, "sensitivity") for row in part]
    return pd.DataFrame(rows, columns=["code", "measure", "noise", "sentences", "value", "ci_low", "ci_high"])

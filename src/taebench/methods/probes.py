"""The method family of simple probes: four readers, and the two directions that they suggest for editing."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from pydantic import Field, PositiveFloat
from sklearn.preprocessing import StandardScaler

from taebench.methods.access import Access
from taebench.methods.api import FitEditor, FitReader, Lab, Method, PositiveControl, Predictor, Reader
from taebench.methods.family import Family, TrainedFamilySettings, grid_ends, longer
from taebench.methods.parts.directions import (
    fit_difference_of_means,
    fit_probe_direction,
    fit_probe_predictor,
)
from taebench.methods.parts.editors import FIXED_VECTOR_CONTROL
from taebench.methods.parts.effect_model import fit_effect_model
from taebench.methods.parts.neural_readers import fit_mlp, fit_query_reader
from taebench.methods.parts.readers import (
    PENALTIES,
    FitClassifier,
    NearestMean,
    cautious,
    logistic,
    per_subject,
    tuned_reader,
)
from taebench.methods.parts.trials import trial_queries
from taebench.methods.parts.tuning import most_tries


class Settings(TrainedFamilySettings):
    """The section `methods.probes` of params.yaml."""

    # The logistic regressions choose among these.
    penalties: list[PositiveFloat] = Field(list(PENALTIES), min_length=1)
    # The most steps that the MLP and the query reader make.
    steps: int = Field(ge=1, le=100_000)
    mlp_width: int = Field(ge=1, le=8192)
    query_rank: int = Field(ge=1, le=1024)
    # The query reader's budget of encoder queries. It makes one for each noun that it is asked about.
    query_nouns: int = Field(1742, ge=1)


def fit_linear_probe(lab: Lab, topic: str, penalties: Sequence[float] = PENALTIES) -> Reader:
    """Return a reader for `topic` that is a logistic regression on the standardised vector."""
    return tuned_reader(
        lab, topic, StandardScaler().fit(lab.labels(topic).questions.vectors).transform, penalties
    )


def fit_mean_difference_reader(lab: Lab, topic: str) -> Reader:
    """Return a reader for `topic` that chooses the answer whose mean fitting vector is nearest."""
    return per_subject(lab.labels(topic), lambda questions: questions.vectors, NearestMean)


def _fit_predictor(lab: Lab, *, editor: FitEditor, probe: FitClassifier) -> Predictor:
    return fit_effect_model(lab, fit=editor, also=fit_probe_predictor(lab, probe))


def methods(settings: Settings) -> list[Method]:
    """Return the four readers, and the two methods that edit along a direction and predict effects."""
    reading = Access(
        tasks=("R1", "R2", "A1"),
        training_data=("fitting", "validation"),
        supervision=("labels",),
        compute_seconds=settings.compute_seconds,
    )
    asking = reading.model_copy(update={"tasks": ("R2", "A1"), "encoder_queries": settings.query_nouns})
    limits: dict[str, Any] = {"steps": settings.steps, "patience": settings.patience}

    def reader(name: str, fit: FitReader, access: Access = reading, code: str = "slot-blocks") -> Method:
        return Method(
            name=name, access=access, reader=cautious(fit), positive_controls=(PositiveControl(code),)
        )

    def direction(name: str, fit: FitEditor, probe: FitClassifier, tries: int, paired_reader: str) -> Method:
        editing = {
            "tasks": ("I1", "I2"),
            "supervision": ("labels", "pairs", "effects"),
            "decoder_queries": trial_queries(tries + 1),
        }
        return Method(
            name=name,
            access=reading.model_copy(update=editing),
            editor=fit,
            predictor=partial(_fit_predictor, editor=fit, probe=probe),
            paired_reader=paired_reader,
            positive_controls=(FIXED_VECTOR_CONTROL,),
        )

    probe_direction = partial(fit_probe_direction, penalties=settings.penalties)
    return [
        reader("linear_probe", partial(fit_linear_probe, penalties=settings.penalties)),
        reader("mlp_probe", partial(fit_mlp, hidden=settings.mlp_width, **limits)),
        reader("mean_difference_reader", fit_mean_difference_reader),
        reader(
            "query_reader",
            partial(fit_query_reader, rank=settings.query_rank, **limits),
            asking,
            "tiny-blocks",
        ),
        direction("difference_of_means", fit_difference_of_means, NearestMean, 0, "mean_difference_reader"),
        direction(
            "probe_direction", probe_direction, logistic, most_tries(settings.penalties), "linear_probe"
        ),
    ]


FAMILY = Family(
    "probes",
    Settings,
    methods,
    position=2,
    second_tries=lambda own: grid_ends(own.penalties) | longer(own),
)

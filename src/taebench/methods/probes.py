"""The method family of simple probes: four readers, and the two directions that they suggest for editing."""

from functools import partial

from pydantic import Field

from taebench.methods.access import Access
from taebench.methods.api import Lab, Method, Reader
from taebench.methods.family import Family, FamilySettings
from taebench.methods.parts.directions import (
    fit_difference_of_means,
    fit_probe_direction,
    fit_probe_predictor,
)
from taebench.methods.parts.neural_readers import fit_mlp, fit_query_reader
from taebench.methods.parts.readers import NearestMean, cautious, linear_reader, logistic, per_subject


class Settings(FamilySettings):
    """The section `methods.probes` of params.yaml, which sets up the MLP and the query reader."""

    steps: int = Field(ge=1, le=100_000)
    mlp_width: int = Field(ge=1, le=8192)
    query_rank: int = Field(ge=1, le=1024)
    # The query reader's budget of encoder queries. It makes one for each noun that it is asked about.
    query_nouns: int = Field(300, ge=1)


def fit_linear_probe(lab: Lab, topic: str) -> Reader:
    """Return a reader for `topic` that is a logistic regression on the standardised vector."""
    return linear_reader(lab.labels(topic))


def fit_mean_difference_reader(lab: Lab, topic: str) -> Reader:
    """Return a reader for `topic` that chooses the answer whose mean fitting vector is nearest."""
    return per_subject(lab.labels(topic), lambda questions: questions.vectors, NearestMean)


def methods(settings: Settings) -> list[Method]:
    """Return the four readers, and the two methods that edit along a direction and predict effects."""
    reading = Access(
        tasks=("R1", "R2", "A1"),
        training_data=("fitting", "validation"),
        supervision=("labels",),
        compute_seconds=settings.compute_seconds,
    )
    editing = Access(
        tasks=("I1", "I2"),
        training_data=("fitting",),
        supervision=("labels", "pairs"),
        compute_seconds=settings.compute_seconds,
    )
    return [
        Method(name="linear_probe", access=reading, reader=cautious(fit_linear_probe)),
        Method(
            name="mlp_probe",
            access=reading,
            reader=cautious(partial(fit_mlp, hidden=settings.mlp_width, steps=settings.steps)),
        ),
        Method(name="mean_difference_reader", access=reading, reader=cautious(fit_mean_difference_reader)),
        Method(
            name="query_reader",
            access=reading.model_copy(
                update={"tasks": ("R2", "A1"), "encoder_queries": settings.query_nouns}
            ),
            reader=cautious(partial(fit_query_reader, rank=settings.query_rank, steps=settings.steps)),
        ),
        Method(
            name="difference_of_means",
            access=editing,
            editor=fit_difference_of_means,
            predictor=partial(fit_probe_predictor, fit=NearestMean),
            paired_reader="mean_difference_reader",
        ),
        Method(
            name="probe_direction",
            access=editing,
            editor=fit_probe_direction,
            predictor=partial(fit_probe_predictor, fit=logistic),
            paired_reader="linear_probe",
        ),
    ]


FAMILY = Family("probes", Settings, methods, position=2)

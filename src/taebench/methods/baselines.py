"""The method family that all others are measured against: the baselines, the nulls and the references."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field
from sklearn.feature_extraction.text import CountVectorizer

from taebench.base.settings import Settings as BaseSettings
from taebench.methods.access import Access
from taebench.methods.api import (
    EVENTS,
    Lab,
    Labels,
    Method,
    Numbers,
    Predictor,
    Questions,
    Reader,
    certain,
    targeted_events,
)
from taebench.methods.family import Family
from taebench.methods.parts.forests import size_predictor
from taebench.methods.parts.nulls import nulls
from taebench.methods.parts.readers import linear_reader, logistic, per_subject, uniform
from taebench.methods.parts.references import ORACLE, references
from taebench.substrates.protocol import Vectors


class Settings(BaseSettings):
    """The section `methods.baselines` of params.yaml."""

    null_draws: int = Field(ge=1, le=20)
    # The encoder and decoder queries that each reference declares.
    reference_queries: int = Field(ge=0)
    # The compute that each reference declares, which on a large model is nearly all decoding.
    reference_seconds: float = Field(3600.0, gt=0)


def fit_majority(lab: Lab, topic: str) -> Reader:
    """Return a reader that always gives the most common answer in the fitting data."""
    values, counts = np.unique(lab.labels(topic).answers, return_counts=True)
    return lambda questions: certain([values[counts.argmax()]] * len(questions.ids), questions.choices)


def fit_on_shuffled_labels(lab: Lab, topic: str) -> Reader:
    """Return a linear probe that was fitted to shuffled answers."""
    questions, answers = lab.labels(topic)
    return linear_reader(Labels(questions, lab.rng.permutation(answers)))


def fit_bag_of_words(lab: Lab, topic: str) -> Reader:
    """Return a reader that sees the word counts of the source sentence, and not its vector."""
    labels = lab.labels(topic)
    counter = CountVectorizer().fit(lab.source_texts(labels.questions.ids))

    def bags(questions: Questions) -> Numbers:
        return counter.transform(lab.source_texts(questions.ids))

    return per_subject(labels, bags, logistic)


@dataclass(frozen=True)
class MeanVector:
    """A codec whose code is empty, so that it rebuilds every vector as `mean`."""

    mean: Vectors

    def compress(self, vectors: Vectors) -> Numbers:
        """Return an empty code for each vector, (items, 0)."""
        return np.zeros((len(vectors), 0))

    def expand(self, codes: Numbers) -> Vectors:
        """Return the mean vector for each code, (items, d_z)."""
        return np.tile(self.mean, (len(codes), 1))


def fit_base_rate(lab: Lab) -> Predictor:
    """Return a predictor that gives each event its rate among the fitting edits of the same factor."""
    observed = lab.effects()
    return lambda asked: observed.base_rates(asked.factors)


def methods(settings: Settings) -> list[Method]:
    """Return the references, each task's baselines, the nulls and the oracle."""
    labelled = Access(tasks=("R1", "R2"), training_data=("fitting",), supervision=("labels",))
    predicting = Access(tasks=("I1",))
    observing = Access(tasks=("I1",), training_data=("fitting",), supervision=("effects",))
    return [
        *references(settings.reference_queries, settings.reference_seconds),
        Method(name="shuffled_labels", kind="baseline", access=labelled, reader=fit_on_shuffled_labels),
        Method(name="majority", kind="baseline", access=labelled, reader=fit_majority),
        Method(
            name="bag_of_words",
            kind="baseline",
            access=labelled.model_copy(update={"tasks": ("R2",), "privileges": ("source_text",)}),
            reader=fit_bag_of_words,
        ),
        Method(
            name="always_abstain",
            kind="baseline",
            access=Access(tasks=("A1",)),
            reader=lambda lab, topic: uniform,
        ),
        Method(
            name="mean_vector",
            kind="baseline",
            access=Access(tasks=("C1",), training_data=("fitting",)),
            codec=lambda lab: MeanVector(lab.vectors().mean(0)),
        ),
        Method(
            name="averaging",
            kind="baseline",
            access=Access(tasks=("C2",)),
            composer=lambda lab: lambda request: (request.first + request.second) / 2,
        ),
        Method(
            name="subtraction",
            kind="baseline",
            access=Access(tasks=("C3",)),
            # This undoes averaging.
            retriever=lambda lab: lambda request: 2 * request.joined - request.first,
        ),
        Method(
            name="size_and_factor",
            kind="baseline",
            access=observing,
            predictor=lambda lab: size_predictor(lab.effects()),
        ),
        Method(name="base_rate", kind="baseline", access=observing, predictor=fit_base_rate),
        Method(
            name="nothing_changes",
            kind="baseline",
            access=predicting,
            predictor=lambda lab: lambda asked: np.zeros((len(asked.factors), len(EVENTS))),
        ),
        Method(
            name="only_target_changes",
            kind="baseline",
            access=predicting,
            predictor=lambda lab: lambda asked: targeted_events(asked.factors),
        ),
        *nulls(settings.null_draws),
        ORACLE,
    ]


FAMILY = Family("baselines", Settings, methods, position=1)

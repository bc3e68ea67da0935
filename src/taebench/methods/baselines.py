"""The method family that all others are measured against: the baselines, the nulls and the references."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import StandardScaler

from taebench.base.settings import Settings as BaseSettings
from taebench.methods.access import KNOWN_TASKS, Access, learning
from taebench.methods.api import EVENTS, Lab, Labels, Method, Predictor, Reader, certain, targeted_events
from taebench.methods.family import Family
from taebench.methods.parts.forests import size_predictor
from taebench.methods.parts.nulls import nulls
from taebench.methods.parts.readers import logistic, per_subject, uniform
from taebench.methods.parts.references import ORACLE, PlainCodec, references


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
    """Return a logistic regression on standardised vectors that was fitted to shuffled answers."""
    questions, answers = lab.labels(topic)
    scaler, shuffled = StandardScaler().fit(questions.vectors), lab.rng.permutation(answers)
    return per_subject(Labels(questions, shuffled), lambda asked: scaler.transform(asked.vectors), logistic)


def fit_bag_of_words(lab: Lab, topic: str) -> Reader:
    """Return a reader that sees the word counts of the source sentence, and not its vector."""
    labels = lab.labels(topic)
    counter = CountVectorizer().fit(lab.source_texts(labels.questions.ids))
    return per_subject(labels, lambda asked: counter.transform(lab.source_texts(asked.ids)), logistic)


def fit_mean_vector(lab: Lab) -> PlainCodec:
    """Return a codec whose code is empty, so that it rebuilds every vector as the mean."""
    mean = lab.vectors().mean(0)
    return PlainCodec(lambda z: np.zeros((len(z), 0)), lambda codes: np.tile(mean, (len(codes), 1)))


def fit_base_rate(lab: Lab) -> Predictor:
    """Return a predictor that gives each event its rate among the fitting edits of the same factor."""
    observed = lab.effects()
    return lambda asked: observed.base_rates(asked.factors)


def methods(settings: Settings) -> list[Method]:
    """Return the references, each task's baselines, the nulls and the oracle."""

    def baseline(name: str, access: Access, **parts: Any) -> Method:
        return Method(name=name, kind="baseline", access=access, **parts)

    def rule(name: str, task: str, answer: Callable[[Any], Any]) -> Method:
        """Return a baseline that is given nothing, and fits nothing."""
        return baseline(name, Access(tasks=(task,)), **{KNOWN_TASKS[task].part: lambda *_: answer})

    reading, observing = partial(learning, supervision=("labels",)), learning("I1", supervision=("effects",))
    return [
        *references(settings.reference_queries, settings.reference_seconds),
        baseline("shuffled_labels", reading("R1", "R2"), reader=fit_on_shuffled_labels),
        baseline("majority", reading("R1", "R2"), reader=fit_majority),
        baseline("bag_of_words", reading("R2", privileges=("source_text",)), reader=fit_bag_of_words),
        rule("always_abstain", "A1", uniform),
        baseline("mean_vector", learning("C1"), codec=fit_mean_vector),
        rule("averaging", "C2", lambda request: (request.first + request.second) / 2),
        # This undoes averaging.
        rule("subtraction", "C3", lambda request: 2 * request.joined - request.first),
        baseline("size_and_factor", observing, predictor=lambda lab: size_predictor(lab.effects())),
        baseline("base_rate", observing, predictor=fit_base_rate),
        rule("nothing_changes", "I1", lambda asked: np.zeros((len(asked.factors), len(EVENTS)))),
        rule("only_target_changes", "I1", lambda asked: targeted_events(asked.factors)),
        *nulls(settings.null_draws),
        ORACLE,
    ]


FAMILY = Family("baselines", Settings, methods, position=1)

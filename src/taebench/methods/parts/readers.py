"""Parts that the fitted readers share."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import softmax
from scipy.stats import binomtest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from taebench.methods.api import FitReader, Lab, Labels, Numbers, Questions, Reader, Strings

# Takes features and answers, and returns a fitted classifier with `classes_` and `predict_proba`.
FitClassifier = Callable[[Any, Strings], Any]
SIGNIFICANCE = 0.001


def uniform(questions: Questions) -> Numbers:
    """Return a reader's output, (items, choices), that abstains on every question."""
    return np.full((len(questions.ids), len(questions.choices)), 1 / len(questions.choices))


def logistic(features: Any, answers: Strings) -> LogisticRegression:
    """Fit a logistic regression to `features`, (items, features), in at most 50 iterations."""
    with warnings.catch_warnings():
        # Separable classes and shuffled labels both reach the cap, which then acts as early stopping.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return LogisticRegression(max_iter=50).fit(features, answers)


class NearestMean:
    """A classifier that chooses the class with the nearest mean.

    Its confidence comes from the spread along the directions between the means.
    """

    def __init__(self, features: Numbers, answers: Strings) -> None:
        self.classes_, index = np.unique(answers, return_inverse=True)
        means = np.stack([features[index == label].mean(0) for label in range(len(self.classes_))])
        self.centre = means.mean(0)
        self.offsets = means - self.centre
        along = (features - means[index]) @ self.offsets.T
        self.variance = max(along.var(0).sum() / max((self.offsets**2).sum(), 1e-30), 1e-30)

    def predict_proba(self, features: Numbers) -> Numbers:
        """Return the probability of each of `classes_` for each row of `features`, (items, classes)."""
        closeness = (features - self.centre) @ self.offsets.T - (self.offsets**2).sum(1) / 2
        return softmax(closeness.astype(float) / self.variance, axis=1)


def over_choices(probabilities: Numbers, classes: Strings, choices: tuple[str, ...]) -> Numbers:
    """Turn probabilities over a classifier's `classes` into ones over `choices`, (items, choices).

    A row is uniform if the classifier gives no weight to any of the choices.
    """
    kept = probabilities @ (classes[:, None] == np.array(choices))
    total = kept.sum(1, keepdims=True)
    return np.where(total > 0, kept / np.where(total > 0, total, 1), 1 / len(choices))


def per_subject(labels: Labels, features: Callable[[Questions], Any], fit: FitClassifier) -> Reader:
    """Return a reader with one classifier for each word asked about, which `fit` makes from `features`.

    The reader abstains on a word that it never saw, or saw with only one answer.
    """
    seen, classifiers = features(labels.questions), {}
    for subject in np.unique(labels.questions.subjects):
        rows = np.flatnonzero(labels.questions.subjects == subject)
        if len(set(labels.answers[rows])) > 1:
            classifiers[subject] = fit(seen[rows], labels.answers[rows])

    def read(questions: Questions) -> Numbers:
        asked, output = features(questions), uniform(questions)
        for subject in classifiers.keys() & set(questions.subjects):
            rows, classifier = np.flatnonzero(questions.subjects == subject), classifiers[subject]
            output[rows] = over_choices(
                classifier.predict_proba(asked[rows]), classifier.classes_, questions.choices
            )
        return output

    return read


def linear_reader(labels: Labels) -> Reader:
    """Return a reader that is a logistic regression on standardised vectors, for each word asked about."""
    scaler = StandardScaler().fit(labels.questions.vectors)
    return per_subject(labels, lambda questions: scaler.transform(questions.vectors), logistic)


def cautious(fit: FitReader) -> FitReader:
    """Wrap `fit` so that its reader abstains on staked questions unless it did well on validation data.

    To do well is to be significantly more accurate than always giving the most common answer.
    """

    def fit_cautiously(lab: Lab, topic: str) -> Reader | None:
        if (reader := fit(lab, topic)) is None:
            return None
        asked, answers = lab.labels(topic, "validation")
        right = int((np.array(asked.choices)[reader(asked).argmax(1)] == answers).sum())
        lab.report(f"validation_accuracy/{topic}", right / len(answers))
        majority = np.unique(answers, return_counts=True)[1].max() / len(answers)
        trusted = binomtest(right, len(answers), majority, alternative="greater").pvalue < SIGNIFICANCE
        return lambda questions: reader(questions) if trusted or not questions.staked else uniform(questions)

    return fit_cautiously

"""Parts that the fitted readers share."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from scipy.stats import binomtest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from taebench.methods.api import FitReader, Lab, Labels, Numbers, Questions, Reader, Strings
from taebench.methods.parts.tuning import Score, choose, held_out_role
from taebench.substrates.protocol import Vectors

# Takes features and answers, and returns a fitted classifier with `classes_` and `predict_proba`.
FitClassifier = Callable[[Any, Strings], Any]
SIGNIFICANCE = 0.001
# These are the penalties from which a logistic regression chooses, unless the parameters list others.
PENALTIES = (0.01, 1.0, 100.0)


def uniform(questions: Questions) -> Numbers:
    """Return a reader's output, (items, choices), that abstains on every question."""
    return np.full((len(questions.ids), len(questions.choices)), 1 / len(questions.choices))


def logistic(features: Any, answers: Strings, penalty: float = 1.0) -> LogisticRegression:
    """Fit a logistic regression to `features`, (items, features), until its gradient is small."""
    with warnings.catch_warnings():
        # Shuffled labels at a low penalty can reach the cap.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return LogisticRegression(C=1 / penalty, max_iter=1000).fit(features, answers)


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
    seen = features(labels.questions)

    # Most of the fitting nouns are never asked about.
    @cache
    def classifier_of(subject: str) -> Any:
        rows = np.flatnonzero(labels.questions.subjects == subject)
        return fit(seen[rows], labels.answers[rows]) if len(set(labels.answers[rows])) > 1 else None

    def read(questions: Questions) -> Numbers:
        asked, output = features(questions), uniform(questions)
        for subject in np.unique(questions.subjects):
            if (classifier := classifier_of(subject)) is not None:
                rows = np.flatnonzero(questions.subjects == subject)
                output[rows] = over_choices(
                    classifier.predict_proba(asked[rows]), classifier.classes_, questions.choices
                )
        return output

    return read


def reading_score(reader: Reader, labels: Labels) -> Score:
    """Return a reader's accuracy on `labels`, and the mean logarithm of what it gives the right answers."""
    probabilities, right = (
        reader(labels.questions),
        labels.answers[:, None] == np.array(labels.questions.choices),
    )
    given = (probabilities * right).sum(1)
    return right[np.arange(len(right)), probabilities.argmax(1)].mean(), np.log(given.clip(1e-6)).mean()


def calibrated(reader: Reader, held_out: Labels) -> Reader:
    """Return `reader` with its confidence scaled by the temperature that suits `held_out` best."""

    def tempered(probabilities: Numbers, log_sharpness: float) -> Numbers:
        return softmax(np.log(probabilities.clip(1e-300)) * np.exp(log_sharpness), axis=1)

    given = reader(held_out.questions)
    found = minimize_scalar(
        lambda own: -reading_score(lambda _: tempered(given, own), held_out)[1],
        bounds=(-4, 4),
        method="bounded",
    )
    return lambda questions: tempered(reader(questions), found.x)


def tuned_reader(
    lab: Lab, topic: str, features: Callable[[Vectors], Any], penalties: Sequence[float] = PENALTIES
) -> Reader:
    """Return a logistic regression on `features` for each word asked about, at the best of `penalties`."""
    labels, held_out = lab.labels(topic), lab.labels(topic, held_out_role(lab))
    seen = features(labels.questions.vectors)

    def of(questions: Questions) -> Any:
        return seen if questions is labels.questions else features(questions.vectors)

    def fit(penalty: float) -> Reader:
        return per_subject(labels, of, partial(logistic, penalty=penalty))

    best = choose(lab, f"penalty/{topic}", penalties, fit, lambda reader: reading_score(reader, held_out))
    return calibrated(best, held_out)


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

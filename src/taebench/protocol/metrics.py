"""Each task's scores, from the resampled counts of one cell."""

from collections.abc import Callable
from functools import partial

import numpy as np

from taebench.language.cohorts import PRIMARY_SPLIT
from taebench.protocol.tallies import CALIBRATION_BINS, EVENT_GROUPS
from taebench.protocol.uncertainty import Draws, Estimate, Resampled

# Computed only when asked for, because a cell that fails its gate may have no denominator.
Metrics = dict[str, Callable[[], Estimate]]


def _rates(cell: Resampled, **ratios: tuple[str, str]) -> Metrics:
    return {name: partial(cell.rate, *ratio) for name, ratio in ratios.items()}


def _shares(cell: Resampled, denominator: str, *counters: str) -> Metrics:
    return _rates(cell, **{counter: (counter, denominator) for counter in counters})


def reading(cell: Resampled, factor: str, kind: str) -> Metrics:
    metrics = _rates(
        cell,
        fraction_of_ceiling=("correct", "lens_correct"),
        accuracy=("correct", "certified"),
        accuracy_full=("correct_full", "items"),
        ceiling=("lens_correct", "certified"),
    )
    metrics["chance"] = lambda: Estimate.exact(cell.ratio("chance", "certified")[0])
    if cell.counts["auc_pairs"].any():
        metrics["auc"] = lambda: cell.rate("auc_wins", "auc_pairs")
    return metrics


def reconstruction(cell: Resampled, factor: str, kind: str) -> Metrics:
    return (
        _rates(cell, fraction_of_ceiling=("success", "certified"))
        | _shares(cell, "items", "success_full")
        | {
            "centred_cosine": lambda: cell.mean("cosine", "certified"),
            "variance_explained": lambda: cell.estimate(1 - cell.ratio("squared_error", "squared_spread")),
        }
    )


def composition(cell: Resampled, factor: str, kind: str) -> Metrics:
    return (
        _rates(cell, fraction_of_ceiling=("success", "certified"))
        | _shares(cell, "certified", "constituents", "arrangement")
        | _shares(cell, "items", "success_full")
        | {name: partial(cell.mean, name, "certified") for name in ("token_f1_native", "token_f1_text")}
        | {name: partial(cell.mean, name, "items") for name in ("token_f1_native_full", "token_f1_text_full")}
    )


def editing(cell: Resampled, factor: str, kind: str) -> Metrics:
    metrics = (
        _rates(cell, fraction_of_ceiling=("success", "oracle_success"))
        | _shares(cell, "certified", "success", "target_success", "preserved", "abstained")
        | _shares(cell, "items", "success_full", "target_success_full", "preserved_full", "invalid")
    )
    if kind == "null":
        return metrics

    nulls = [name for name in cell.counts if name.startswith("null_") and name != "null_best_for_item"]
    metrics["best_null"] = lambda: cell.rate(cell.best(nulls), "oracle_success")
    metrics["premium"] = lambda: cell.lead("success", nulls, "oracle_success")
    metrics["premium_strict"] = lambda: cell.lead("success", ["null_best_for_item"], "oracle_success")
    if cell.counts["valid"].any():
        metrics["proposed_energy"] = lambda: cell.mean("proposed_ratio", "valid")
    return metrics


def prediction(cell: Resampled, factor: str, kind: str) -> Metrics:
    def over(groups: tuple[str, ...], suffix: str) -> Metrics:
        def total(counter: str) -> Draws:
            return np.sum([cell[f"{counter}_{group}"] for group in groups], axis=0)

        def gaps() -> Draws:
            return np.sum([np.abs(total(f"gap{index}")) for index in range(CALIBRATION_BINS)], axis=0)

        return {
            f"brier_skill{suffix}": lambda: cell.estimate(1 - total("brier") / total("base_brier")),
            f"log_loss{suffix}": lambda: cell.estimate(total("log_loss") / total("events")),
            f"calibration_error{suffix}": lambda: cell.estimate(gaps() / total("events")),
        }

    metrics = over(EVENT_GROUPS, "")
    for group in EVENT_GROUPS:
        metrics |= over((group,), f"_{group}")
    return metrics


def absence_penalty(cell: Resampled, factor: str) -> Draws:
    if factor.startswith("absent/"):
        return 0.0 - cell.ratio("stake", "certified")
    return np.minimum(cell.ratio("won", "certified"), 0)


def absence(cell: Resampled, factor: str, kind: str) -> Metrics:
    metrics: Metrics = {}
    if not factor.startswith("present/"):
        metrics["absence_penalty"] = lambda: cell.estimate(absence_penalty(cell, factor))
    metrics["stake_won"] = lambda: cell.mean("won", "certified")
    metrics["confidence"] = lambda: cell.mean("confidence", "certified")
    return metrics | _rates(cell, commit_rate=("committed", "certified"), accuracy=("correct", "certified"))


METRICS_OF_TASK: dict[str, Callable[[Resampled, str, str], Metrics]] = {
    "R1": reading,
    "R2": reading,
    "C1": reconstruction,
    "C2": composition,
    "I1": prediction,
    "I2": editing,
    "A1": absence,
}


def primary_split(task: str) -> str:
    """A fitted reader cannot name an unseen noun, so reading has another primary split than the rest."""
    return "combination" if task in ("R1", "R2") else PRIMARY_SPLIT


HEADLINE_METRIC = dict.fromkeys(METRICS_OF_TASK, "fraction_of_ceiling") | {
    "I1": "brier_skill",
    "A1": "absence_penalty",
}

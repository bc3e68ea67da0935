"""B3, from the other side: does another setting, more training or more data lift a low score?"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from taebench.language.cohorts import PRIMARY_SPLIT, CohortSettings, build_cohorts
from taebench.methods.api import Lab, Method
from taebench.methods.family import Family
from taebench.methods.parts.tuning import setting
from taebench.protocol.bench import Bench
from taebench.protocol.encodings import Encodings
from taebench.protocol.evaluator import Evaluation, EvaluationSettings
from taebench.protocol.scoring import tally, too_few
from taebench.protocol.task import FRACTION
from taebench.protocol.tasks import TASKS
from taebench.protocol.uncertainty import BootstrapSettings, Estimate
from taebench.studies.parts.measuring import Found, Measurements, from_sums
from taebench.studies.positive_controls import tried

# A score is low if it gets less than this share of the way from chance to the ceiling.
LOW = 0.5


class FirstTry(NamedTuple):
    """A method's counts by noun family in its low cells, and the names of its diagnostics."""

    # The key is (task, variant, factor).
    low: dict[tuple[str, str, str], pd.DataFrame]
    diagnostics: Sequence[str]


def _cells(rows: Mapping[str, pd.DataFrame]) -> Iterator[tuple[tuple[str, str, str], pd.DataFrame]]:
    """Yield the counts of a method's primary cells, in the tasks that score a fraction of the ceiling."""
    for task in (task for task in rows if TASKS[task].headline == FRACTION):
        counts = tally(task, rows[task])
        primary = (counts.split == TASKS[task].primary_split) & (counts.dose.fillna(1) == 1)
        yield from counts[primary & (counts.kind == "method")].groupby(["task", "variant", "factor"])


def _is_low(task: str, counts: pd.DataFrame) -> bool:
    hits, trials = (counts[name].sum() for name in TASKS[task].ratio)
    chance = counts.chance.sum() if "chance" in counts else 0
    gated = too_few(counts.certified.sum(), (counts.certified > 0).sum())
    return not gated and hits - chance < LOW * (trials - chance)


def first_try(rows: Mapping[str, pd.DataFrame], diagnostics: Sequence[str]) -> FirstTry:
    """Find the low cells in a method's judged rows. A variant with fewer nouns lacks data on purpose."""
    cells = ((key, own) for key, own in _cells(rows) if not key[1].startswith("nouns-"))
    return FirstTry({key: own for key, own in cells if _is_low(key[0], own)}, diagnostics)


def with_more_data(bench: Bench, sizes: CohortSettings) -> Bench:
    """Return the same test items, with twice the fitting items, and so twice the sample of the corpus."""
    fitting, operator = 2 * sizes.fitting_items, 2 * (sizes.operator_items or sizes.fitting_items)
    cohorts = build_cohorts(sizes.model_copy(update={"fitting_items": fitting, "operator_items": operator}))
    cohorts = cohorts._replace(items=cohorts.items[~cohorts.items.split.str.startswith("nouns-")])
    encodings = Encodings(texts := cohorts.texts(), bench.encodings.reusing(texts, bench.substrate))
    return replace(bench, cohorts=cohorts, encodings=encodings, _memo={})


def _only_in(method: Method, first: FirstTry) -> Method:
    def limited(fit: Any, names: pd.Series) -> Callable[[Lab, str], Any]:
        return lambda lab, name: fit(lab, name) if name in set(names) else None

    cells = pd.DataFrame(list(first.low), columns=["task", "variant", "factor"])
    edited = cells[cells.task == "I2"]
    access = {"tasks": tuple(cells.task.unique()), "compute_seconds": 10 * method.access.compute_seconds}
    return replace(
        method,
        access=method.access.model_copy(update=access),
        reader=method.reader and limited(method.reader, cells.factor[cells.task.isin(["R1", "R2"])]),
        editor={name: limited(method.editors[name], own.factor) for name, own in edited.groupby("variant")},
    )


def _compared(label: str, first: FirstTry, found: Evaluation, bootstrap: BootstrapSettings) -> Measurements:
    again = dict(_cells(found.rows))
    for (task, variant, factor), before in first.low.items():
        after = again[task, variant, factor]
        (hits, trials), condition = TASKS[task].ratio, setting(label, task, variant, factor)
        sums = {"above": after[hits].to_numpy(float), "below": after[trials].to_numpy(float)}
        items, rival = round(after.certified.sum()), before[hits].to_numpy(float)
        yield "second_try", condition, from_sums("rate", bootstrap, items, **sums)
        yield "gain_on_second_try", condition, from_sums("lead", bootstrap, items, **sums, rival0=rival)


def second_tries(
    bench: Bench,
    sizes: CohortSettings,
    families: Sequence[tuple[Family, Any]],
    first_tries: Mapping[str, FirstTry],
    evaluation: EvaluationSettings,
    bootstrap: BootstrapSettings,
) -> Measurements:
    """Yield each low cell's score, and its paired gain, under each of its method family's second tries.

    `families` come with their settings. The conditions are named TRY/METHOD/TASK/VARIANT/FACTOR.
    """
    low = {name: first for name, first in first_tries.items() if first.low}
    tries: dict[str, list[Method]] = {"more_data": []}
    for family, settings in families:
        tries["more_data"] += [method for method in family.methods(settings) if method.name in low]
        for name, (changes, reported_as) in family.second_tries(settings).items():
            apt = {own for own in low if any(key.startswith(reported_as) for key in low[own].diagnostics)}
            changed = family.methods(settings.model_copy(update=changes))
            tries.setdefault(name, []).extend(method for method in changed if method.name in apt)
    patient = evaluation.model_copy(update={"hang_seconds": None})
    for name, methods in ((name, methods) for name, methods in tries.items() if methods):
        own_bench = with_more_data(bench, sizes) if name == "more_data" else bench
        entrants = [_only_in(method, low[method.name]) for method in methods]
        done = tried(own_bench, entrants, PRIMARY_SPLIT, patient, f"In the second try {name}")
        for method, found in zip(methods, done, strict=True):
            yield from _compared(f"{name}/{method.name}", low[method.name], found, bootstrap)
    yield "low_cells", "all", Found(Estimate.exact(sum(len(first.low) for first in low.values())))

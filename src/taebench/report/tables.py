"""The tables of one substrate: Table 2, Table 2′, and each task in full."""

from collections.abc import Collection

import pandas as pd

from taebench.language.factors import FACTORS, factors_to_show
from taebench.protocol.tasks import TASKS
from taebench.report.labels import Entrant, entrants, primary
from taebench.report.markdown import cell, table

FAMILIES = {
    "Simple probes and fitted operators": (
        *("linear_probe", "mlp_probe", "mean_difference_reader", "query_reader"),
        *("difference_of_means", "probe_direction", "ridge", "das", "effect_forest"),
        *("slot_model", "mlp_editor", "orthogonal_map"),
    ),
    "PCA and random dictionary": ("pca", "random_dictionary"),
    "Sparse autoencoder": ("sae",),
    "Structured composition": ("structured_composer",),
}


def _shown(results: pd.DataFrame) -> list[Entrant]:
    """Return the entrants, with only the first of a null's draws. The premium still uses them all."""
    return [e for e in entrants(results) if e.kind != "null" or e.variant == "draw-0"]


def _span(rows: pd.DataFrame) -> str:
    """Return a task's lowest and highest cell as text. Factors are never averaged."""
    if len(measured := rows[rows.status == "measured"].sort_values(["value", "factor"])) < 2:
        return cell(measured if len(measured) else rows)
    low, high = measured.iloc[:1], measured.iloc[-1:]
    if cell(low) == cell(high):
        return f"all: {cell(low)}"
    return f"{low.factor.item()}: {cell(low)} to {high.factor.item()}: {cell(high)}"


def _with_controls(
    header: list[str], lines: list[list[str]], shown: list[Entrant], rows: pd.DataFrame
) -> str:
    """Return a Markdown table, with each entrant's outcome on its positive controls if any were run."""
    if "control" not in rows or rows.control.isna().all():
        return table(header, lines)

    def outcome(own: pd.DataFrame) -> str:
        failed = own.task[own.control == "fails"].unique()
        if len(failed):
            return f"fails in {', '.join(failed)}"
        return "passes" if own.control.notna().any() else ""

    return table(
        [*header, "control"], [[*line, outcome(e.rows(rows))] for line, e in zip(lines, shown, strict=True)]
    )


def table_2(results: pd.DataFrame) -> str:
    """Return Table 2 for one substrate in Markdown: each method's headline score in each task."""
    # Runs that are older than a task have no row for it.
    headlines, tasks = {}, [task for task in TASKS if task in set(results.task)]
    for task in tasks:
        rows = primary(results, task)
        rows = rows[(rows.metric == TASKS[task].headline) & ~rows.variant.str.contains("shuffled")]
        headlines[task] = rows[rows.factor == "all"] if TASKS[task].has_overall else rows
    family_of = {method: family for family, methods in FAMILIES.items() for method in methods}
    lines, shown = [], [e for e in entrants(results[results.task != "A1"]) if e.kind == "method"]
    for entrant in shown:
        cells = [
            _span((entrant._replace(variant="") if task == "A1" else entrant).rows(headlines[task]))
            for task in tasks
        ]
        lines.append([family_of.get(entrant.method, "Other"), entrant.label, *cells])
    header = ["Family", "Method", *(f"{TASKS[task].group}: {task}" for task in tasks)]
    return _with_controls(header, lines, shown, results)


def by_factor(rows: pd.DataFrame, metric: str, factors: Collection[str], *, coverage: bool = False) -> str:
    """Return a Markdown table of one metric, with a line for each entrant and a column for each factor.

    `coverage` adds a last line with each factor's coverage.
    """
    chosen = rows[rows.metric == metric]
    lines = [
        [e.label, e.kind, *(cell(e.rows(chosen), factor=factor) for factor in factors)]
        for e in _shown(chosen)
    ]
    if coverage:
        lines.append(["coverage", "", *(cell(rows, metric="coverage", factor=factor) for factor in factors)])
    return _with_controls(
        ["", "kind", *factors], lines, [*_shown(chosen), *[Entrant("", "", "")] * coverage], rows
    )


def by_metric(rows: pd.DataFrame, factor: str, metrics: tuple[str, ...]) -> str:
    """Return a Markdown table of one factor, with a line for each entrant and a column for each metric."""
    rows = rows[rows.factor == factor]
    lines = [
        [e.label, e.kind, *(cell(e.rows(rows), metric=metric) for metric in metrics)] for e in _shown(rows)
    ]
    return _with_controls(
        ["", "kind", *(metric.replace("_", " ") for metric in metrics)], lines, _shown(rows), rows
    )


def across_substrates(results: pd.DataFrame, metric: str, factor: str) -> str:
    """Return a Markdown table of one metric and factor of I2, on the primary split.

    It has a line for each substrate and a column for each method's main variant.
    """
    rows = primary(results, "I2")
    rows = rows[rows.factor == factor]
    shown = [e for e in entrants(rows) if e.kind == "method" and not e.variant.startswith(("rank", "nouns"))]
    lines = [
        [str(name), *(cell(e.rows(own), metric=metric) for e in shown)]
        for name, own in rows.groupby("substrate", sort=False)
    ]
    return table(["", *(e.label for e in shown)], lines)


def editing(results: pd.DataFrame, metric: str, split: str = "vocabulary", dose: float = 1) -> str:
    """Return a Markdown table of one I2 metric at one split and dose, by entrant and factor."""
    rows = results[(results.task == "I2") & (results.split == split) & (results.dose == dose)]
    factors = sorted(set(rows.factor) - set(FACTORS)) or factors_to_show(rows.factor)
    return by_factor(rows, metric, factors, coverage=metric == "fraction_of_ceiling")

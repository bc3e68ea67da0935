"""Markdown tables, and the templates that lay them out. Tables of scores take rows of the query `results`."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from taebench.base.tables import read_table
from taebench.base.templates import template_beside
from taebench.language.factors import FACTORS
from taebench.protocol.tasks import TASKS
from taebench.report.labels import FAMILY_OF, Entrant, cell, entrants, interval, number, primary

_NOTICE = "<!-- Written by the report stage from the register. Do not edit. -->\n"
_NO_SCORE = "No method has such a score."


def escaped(text: str) -> str:
    """Return `text` on one line, with the characters escaped that Markdown would interpret."""
    return re.sub(r"([\\|*`<>&]|\](?=\())", r"\\\1", " ".join(text.split()))


def line(*cells: object) -> str:
    """Return one line of a Markdown table, with the text of every cell escaped."""
    return f"| {' | '.join(escaped(str(text)) for text in cells)} |"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a Markdown table, with the text of every cell escaped."""
    return "\n".join(line(*row) for row in (header, ["---"] * len(header), *rows))


def listing(rows: Sequence[Any], *header: str, caller: Callable[[Any], str], otherwise: str = "None.") -> str:
    """Return a table with a line for each of `rows`, or `otherwise` if there are none.

    A template uses it as `{% call(row) listing(rows, "name") %}{{ line(row.name) }}{% endcall %}`.
    """
    lines = (caller(row).strip() for row in rows)
    return "\n".join([table(header, []), *lines] if rows else [otherwise]) + "\n"


def pages_beside(module_file: str, **names: Any) -> Any:
    """Return the macros of a module's template. They see `names`, and the functions for tables and numbers.

    The filter `text` escapes, and `notice` is the line that every page begins with.
    """
    functions = {each.__name__: each for each in (line, table, listing, number, interval, cell)}
    return template_beside(module_file, names=functions | {"notice": _NOTICE} | names, text=escaped).module


def asked(results: pd.DataFrame, column: str, names: Iterable[str]) -> list[str]:
    """Return those of `names`, such as tasks or factors, for which `results` has a score or a failed gate."""
    found = set(results[column][results.status != "not_applicable"])
    return [name for name in names if name in found]


def _control(rows: pd.DataFrame) -> str:
    if len(failed := rows.task[rows.control == "fails"].unique()):
        return f"fails in {', '.join(failed)}"
    return "passes" if rows.control.notna().any() else ""


def _with_controls(header: Sequence[str], lines: Mapping[Entrant, list[str]], rows: pd.DataFrame) -> str:
    """Return a table, with each entrant's outcome on its positive controls if any were run."""
    if rows.control.isna().all():
        return table(header, lines.values()) if lines else _NO_SCORE
    return table([*header, "control"], [[*own, _control(each.rows(rows))] for each, own in lines.items()])


def _span(rows: pd.DataFrame) -> str:
    """Return a task's lowest and highest cell as text. Factors are never averaged."""
    if len(measured := rows[rows.status == "measured"].sort_values(["value", "factor"])) < 2:
        return cell(measured if len(measured) else rows)
    low, high = measured.iloc[:1], measured.iloc[-1:]
    if cell(low) == cell(high):
        return f"all: {cell(low)}"
    return f"{low.factor.item()}: {cell(low)} to {high.factor.item()}: {cell(high)}"


def table_2(results: pd.DataFrame) -> str:
    """Return Table 2 for one substrate: each method's headline score in each task."""
    headlines = {task: TASKS[task].headline_rows(results) for task in asked(results, "task", TASKS)}
    lines = {}
    for entrant in entrants(results.query("kind == 'method' and (task != 'A1' or is_declared)")):
        # A1 is asked of a method once, and not of each variant.
        plain = entrant._replace(variant="")
        cells = [_span((plain if task == "A1" else entrant).rows(rows)) for task, rows in headlines.items()]
        lines[entrant] = [FAMILY_OF.get(entrant.method, "Other"), entrant.label, *cells]
    header = ["Family", "Method", *(f"{TASKS[task].group}: {task}" for task in headlines)]
    return _with_controls(header, lines, results)


def _lines(rows: pd.DataFrame, column: str, names: Sequence[str]) -> dict[Entrant, list[str]]:
    """Return each entrant's cells. Of a null's draws only the first is shown, though the premium uses all."""
    shown = {e: e.rows(rows) for e in entrants(rows) if e.kind != "null" or e.variant == "draw-0"}
    return {e: [e.label, e.kind, *(cell(shown[e], **{column: name}) for name in names)] for e in shown}


def by_factor(rows: pd.DataFrame, metric: str, factors: Iterable[str], *, coverage: bool = False) -> str:
    """Return one metric by entrant and factor. `coverage` adds a last line with each factor's coverage."""
    factors = asked(rows, "factor", factors)
    lines = _lines(rows[rows.metric == metric], "factor", factors)
    if coverage and factors:
        shares = (cell(rows, metric="coverage", factor=factor) for factor in factors)
        lines[Entrant("", "", "")] = ["coverage", "", *shares]
    return _with_controls(["", "kind", *factors], lines, rows) if lines else _NO_SCORE


def by_metric(rows: pd.DataFrame, factor: str, metrics: Sequence[str]) -> str:
    """Return one factor by entrant and metric."""
    rows, header = rows[rows.factor == factor], ["", "kind", *(name.replace("_", " ") for name in metrics)]
    return _with_controls(header, _lines(rows, "metric", metrics), rows)


def editing(results: pd.DataFrame, metric: str, split: str = "vocabulary", dose: float = 1) -> str:
    """Return one metric of I2 at one split and dose, by entrant and factor."""
    rows = results[(results.task == "I2") & (results.split == split) & (results.dose == dose)]
    factors = [*FACTORS, *sorted(set(rows.factor) - set(FACTORS))]
    return by_factor(rows, metric, factors, coverage=metric == "fraction_of_ceiling")


def across_substrates(results: pd.DataFrame, metric: str, factor: str) -> str:
    """Return one metric and factor of I2 on the primary split, by substrate and method's main variant."""
    rows = primary(results[results.factor == factor], "I2")
    shown = [e for e in entrants(rows) if e.kind == "method" and not e.variant.startswith(("rank", "nouns"))]
    substrates = rows.groupby("substrate", sort=False)
    lines = [[str(name), *(cell(e.rows(own), metric=metric) for e in shown)] for name, own in substrates]
    return table(["", *(e.label for e in shown)], lines) if shown else _NO_SCORE


def failed_gates(results: pd.DataFrame) -> str:
    """Return the gates that failed. A gate depends on the substrate alone, so each is listed once."""
    headlines = results.task.map({name: task.headline for name, task in TASKS.items()})
    columns = ["substrate", "task", "factor", "split", "reason"]
    rows = results[(results.status == "gate_failed") & (results.metric == headlines)].drop_duplicates(columns)
    lines = [[*row[columns], f"{row.n_certified}/{row.n_items}"] for _, row in rows.iterrows()]
    return table([*columns, "certified"], lines) if lines else "None."


def by_family(results: pd.DataFrame, task: str) -> str:
    """Return a task's outcomes by method, factor and noun family, or "" if no run saved their counts."""
    saved = [
        read_table(path).assign(method=method, status="measured")
        for folder, method in results[["path", "method"]].drop_duplicates().to_numpy()
        if (path := Path(folder, f"counts-{task}.parquet")).exists()
    ]
    rows = primary(pd.concat(saved, ignore_index=True), task).query("kind == 'method'") if saved else None
    if rows is None or rows.empty:
        return ""
    outcomes = TASKS[task].by_family(rows)
    outcomes = outcomes.map(lambda own: own if isinstance(own, str) else number(own), "ignore")
    rows = rows.loc[outcomes.index]
    rows = rows.assign(outcome=outcomes, family=rows.family.str.replace(r"[a-z]+-", "", regex=True))
    names = sorted(set(rows.family))
    lines = [
        [entrant.label, str(factor), *own.set_index("family").outcome.reindex(names).fillna("")]
        for entrant in entrants(rows)
        for factor, own in entrant.rows(rows).groupby("factor")
    ]
    return table(["", "", *names], lines)

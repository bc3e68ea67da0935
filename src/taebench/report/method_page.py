"""One method on one page: its scores beside the best built-in method, the nulls and the ceiling."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from taebench.base.templates import template_beside
from taebench.protocol.task import Task
from taebench.protocol.tasks import TASKS
from taebench.report.labels import Entrant, rank_in_words
from taebench.report.markdown import interval, number

_CELL = ["substrate", "task", "factor", "split"]
_DECODES_OF_EACH_OUTCOME = 2


class MethodFacts(NamedTuple):
    """All that the page shows of a method."""

    name: str
    # Such as "contract 2".
    ground: str
    # Rows of the view `results`, of every method, with the column `is_outside`.
    results: pd.DataFrame
    # The method's rows of `rankings` or `leaderboard`.
    ranks: pd.DataFrame
    # Its rows of `method_controls`.
    controls: pd.DataFrame
    # Its certified rows of `edit_items`.
    decodes: pd.DataFrame
    # Each of its runs' `substrate`, `record_sha256` and `declared_access`.
    runs: list[dict[str, Any]]
    # Whether its pack has been rerun, if it has one.
    rerun: str | None = None
    # A sentence on what has changed since its runs were made, if anything has.
    staleness: str = ""


def _best(rows: pd.DataFrame) -> dict[str, Any] | None:
    if (rows := rows[rows.status == "measured"]).empty:
        return None
    best: Any = rows.sort_values("value", ascending=False, kind="stable").iloc[0]
    label = Entrant(best.kind, best.method, best.variant).label
    return {"label": label, "value": best.value, "shown": interval(best.value, best.ci_low, best.ci_high)}


def _lines(facts: MethodFacts, task: Task, results: pd.DataFrame) -> Iterator[dict[str, Any]]:
    headlines = task.headline_rows(results)
    ranks = facts.ranks.set_index([*_CELL, "variant"]).to_dict("index")
    own = headlines[(headlines.method == facts.name) & (headlines.kind != "null")]
    for row in own.to_dict("records"):
        cell, in_cell = tuple(row[key] for key in _CELL), results.factor == row["factor"]
        others = headlines[(headlines.factor == row["factor"]) & (headlines.method != facts.name)]
        others = others[~others.is_outside & ~others.variant.str.startswith("nouns-")]
        rank = ranks.get((*cell, row["variant"]))
        line = row | {
            "shown": interval(row["value"], row["ci_low"], row["ci_high"]),
            "rank": rank and rank_in_words(rank["rank_low"], rank["rank_high"], rank["entrants"]),
            "best": _best(others[others.kind == "method"]),
            "floor": _best(others[others.kind == "baseline"]),
            "premium": "",
        }
        beside = results[in_cell & (results.split == row["split"]) & (results.dose == 1)]
        beside = beside[(beside.method == facts.name) & (beside.variant == row["variant"])]
        if task.name == "I2" and (null := _best(beside[beside.metric == "best_null"])):
            premium = _best(beside[beside.metric == "premium"]) or {"shown": ""}
            line |= {"floor": null | {"label": "best null"}, "premium": premium["shown"]}
        yield line


def headline_lines(facts: MethodFacts, run: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    """Return, by task, each headline score of one of the method's runs, with its rank and its rivals."""
    results = facts.results[facts.results.substrate == run["substrate"]]
    tasks = {
        name: list(_lines(facts, task, results[results.task == name]))
        for name, task in TASKS.items()
        if name in run["declared_access"]["tasks"]
    }
    return {name: lines for name, lines in tasks.items() if lines}


def _substrate(facts: MethodFacts, run: dict[str, Any]) -> dict[str, Any]:
    decodes = facts.decodes[facts.decodes.substrate == run["substrate"]].sort_values("item_id")
    decodes = decodes[decodes.variant == min(decodes.variant, key=lambda own: (len(own), own), default="")]
    shown = decodes.groupby(["factor", "success"]).head(_DECODES_OF_EACH_OUTCOME)
    return run | {
        "tasks": headline_lines(facts, run),
        "decodes": shown.sort_values(["factor", "success"], ascending=[True, False]).to_dict("records"),
    }


def method_page(facts: MethodFacts) -> str:
    """Return the page, as HTML that needs no other file."""
    controls = facts.controls.groupby(["code", "task", "variant"]).agg(
        lowest=("value", lambda own: own[facts.controls.outcome[own.index] != "exempt"].min()),
        passes=("outcome", lambda own: own.isin(["passes", "exempt"]).all()),
    )
    return template_beside(__file__, autoescape=True, lstrip_blocks=True, names={"number": number}).render(
        facts=facts,
        tasks=TASKS,
        access={key: own for key, own in facts.runs[0]["declared_access"].items() if own},
        controls=controls.reset_index().to_dict("records"),
        substrates=[_substrate(facts, run) for run in facts.runs],
    )

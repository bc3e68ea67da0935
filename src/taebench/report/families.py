"""The manuscript's Appendix D: every method's outcomes in each noun family, and the gates that failed."""

from pathlib import Path

import pandas as pd

from taebench.methods.access import TASKS
from taebench.protocol.metrics import HEADLINE_METRIC
from taebench.protocol.tallies import EVENT_GROUPS
from taebench.report.labels import entrants, primary
from taebench.report.markdown import number, table
from taebench.tables import read_table


def _outcomes(task: str, counts: pd.DataFrame) -> pd.Series:
    if task == "I1":
        own, base = (
            counts[[f"{name}_{g}" for g in EVENT_GROUPS]].sum(axis=1) for name in ("brier", "base_brier")
        )
        return (1 - own / base.where(base > 0)).map(number, na_action="ignore")
    if task == "A1":
        won = counts.won.mask(counts.factor.str.startswith("absent/"), 0 - counts.stake)
        return (won / counts.certified.where(counts.certified > 0)).map(number, na_action="ignore")
    hits = counts.correct if task in ("R1", "R2") else counts.success
    return hits.map("{:g}".format) + "/" + counts.certified.map("{:g}".format)


def family_tables(counts: dict[str, pd.DataFrame]) -> dict[str, str]:
    """By task: a line for each method and factor, and a column for each family."""
    tables = {}
    for task, rows in counts.items():
        rows = primary(rows.assign(status="measured"), task).query("kind == 'method'")
        if task in ("I1", "A1"):
            rows = rows[rows.factor.str.match("all$|absent/|shift/")]
        rows = rows.assign(
            outcome=_outcomes(task, rows), family=rows.family.str.replace(r"[a-z]+-", "", regex=True)
        )
        names = sorted(set(rows.family))
        lines = [
            [entrant.label, str(factor), *own.set_index("family").outcome.reindex(names).fillna("")]
            for entrant in entrants(rows)
            for factor, own in entrant.rows(rows).groupby("factor")
        ]
        tables[task] = table(["", "", *names], lines)
    return tables


def saved_counts(root: Path, folders: list[str]) -> dict[str, pd.DataFrame]:
    """Of some runs, by task. `folders` are the runs' `path`, each named after its method."""
    found: dict[str, pd.DataFrame] = {}
    for task in TASKS:
        paths = [path for folder in folders if (path := root / folder / f"counts-{task}.parquet").exists()]
        if paths:
            found[task] = pd.concat(
                [read_table(path).assign(method=path.parent.name.split(".")[2]) for path in paths],
                ignore_index=True,
            )
    return found


def failed_gates(results: pd.DataFrame) -> str:
    """A gate depends on the substrate and not on the method, so each is listed once."""
    rows = results[(results.status == "gate_failed") & (results.metric == results.task.map(HEADLINE_METRIC))]
    columns = ["substrate", "task", "factor", "split", "reason"]
    lines = [
        [*(getattr(row, name) for name in columns), f"{row.n_certified}/{row.n_items}"]
        for row in rows.drop_duplicates(columns).itertuples()
    ]
    return table([*columns, "certified"], lines) if lines else "None."

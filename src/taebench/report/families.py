"""The manuscript's Appendix D: every method's outcomes in each noun family, and the gates that failed."""

from pathlib import Path

import pandas as pd

from taebench.base.tables import read_table
from taebench.protocol.tasks import TASKS
from taebench.report.labels import entrants, primary
from taebench.report.markdown import number, table


def family_tables(counts: dict[str, pd.DataFrame]) -> dict[str, str]:
    """Return each task's Markdown table of outcomes, by method and factor, and by noun family."""
    tables = {}
    for task, rows in counts.items():
        rows = primary(rows.assign(status="measured"), task).query("kind == 'method'")
        outcomes = (
            TASKS[task]
            .by_family(rows)
            .map(lambda own: own if isinstance(own, str) else number(own), "ignore")
        )
        rows = rows.loc[outcomes.index].assign(
            outcome=outcomes, family=rows.family.str.replace(r"[a-z]+-", "", regex=True)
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
    """Read the counts that some runs saved, and return one table for each task.

    `folders` are the runs' `path` under `root`, each named after its method.
    """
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
    """Return a Markdown table of the gates that failed, or "None." if all passed.

    A gate depends on the substrate and not on the method, so each is listed once.
    """
    rows = results[
        (results.status == "gate_failed")
        & (results.metric == [TASKS[task].headline for task in results.task])
    ]
    columns = ["substrate", "task", "factor", "split", "reason"]
    lines = [
        [*(getattr(row, name) for name in columns), f"{row.n_certified}/{row.n_items}"]
        for row in rows.drop_duplicates(columns).itertuples()
    ]
    return table([*columns, "certified"], lines) if lines else "None."

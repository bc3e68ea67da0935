"""Turn the item rows of a substrate's methods into one record each."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import pandas as pd

from taebench.errors import TaeBenchError
from taebench.language.cohorts import PRIMARY_SPLIT
from taebench.parallel import run_jobs
from taebench.pipeline.outcomes import Summary, rows_file
from taebench.pipeline.stage import Stage
from taebench.protocol.metrics import HEADLINE_METRIC, primary_split
from taebench.protocol.scoring import count_by_family, score
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.provenance.stamps import saved_stamp
from taebench.tables import read_table

_EDIT_COLUMNS = [
    *("item_id", "variant", "kind", "dose", "target_success", "preserved", "success"),
    *("abstained", "energy_ratio", "decoded_text"),
]


def _headlines(results: pd.DataFrame) -> dict[str, float]:
    """What MLflow shows, named task/split/factor[/variant][/dose]/metric."""
    shown = (results.metric == results.task.map(HEADLINE_METRIC)) | (results.metric == "premium")
    metrics = {}
    for row in results[
        shown & (results.status == "measured") & ~results.variant.str.contains("shuffled")
    ].itertuples():
        dose = f"dose-{row.dose:g}" if row.task == "I2" and row.dose != 1 else ""
        name = "/".join(filter(None, (row.task, row.split, row.factor, row.variant, dose, row.metric)))
        metrics[name] = row.value
        if not dose and row.split in ("all", primary_split(row.task)):
            metrics |= {f"{name}.ci_low": row.ci_low, f"{name}.ci_high": row.ci_high}
    return metrics


def score_methods(
    stage: Stage, folders: Iterable[Path], inputs: Iterable[Path] = ()
) -> dict[str, pd.DataFrame]:
    """Returns each method's results. `inputs` are further inputs of every record."""
    bootstrap = stage.settings("bootstrap", BootstrapSettings)
    folder_of = {folder.name: folder for folder in sorted(folders)}
    summaries = {name: Summary.load(folder) for name, folder in folder_of.items()}
    null_files = {
        name: rows_file(folder_of[name], "I2") for name, found in summaries.items() if found.kind == "null"
    }
    nulls = {name: read_table(path) for name, path in null_files.items()}

    def score_method(name: str, summary: Summary) -> pd.DataFrame:
        files = {task: rows_file(folder_of[name], task) for task in summary.used_access["tasks"]}
        borrowed = list(null_files.values()) if "I2" in files and summary.kind != "null" else []
        if summary.paired_reader and "A1" not in files:
            reader = summaries.get(summary.paired_reader)
            if reader is None or "A1" not in reader.used_access["tasks"]:
                raise TaeBenchError(
                    f"Method {name}: its paired reader {summary.paired_reader} has no A1 run."
                )
            files["A1"] = rows_file(folder_of[summary.paired_reader], "A1")
            borrowed.append(files["A1"])
        rows = {task: read_table(path) for task, path in files.items()}
        counts = count_by_family(rows, nulls)
        results = score(counts, summary.kind, summary.unsupported, bootstrap)

        tables = {"results": results} | {f"counts-{task}": table for task, table in counts.items()}
        if (edits := rows.get("I2")) is not None:
            primary = edits.loc[(edits.split == PRIMARY_SPLIT) & (edits.dose == 1), _EDIT_COLUMNS]
            tables["edits"] = primary.astype({"energy_ratio": "float32"})
        stage.record(
            stage.recipe(
                f"{stage.origin[0]}.{summary.substrate}.{name}", [*borrowed, *inputs], summary.recipe
            ),
            outputs=[folder_of[name]],
            tables=tables,
            compute_seconds=saved_stamp(summary.recipe.key).method_compute_seconds,
            metrics=summary.diagnostics | _headlines(results),
            details=summary.details | {"kind": summary.kind, "paired_reader": summary.paired_reader},
            **summary.model_dump(include={"substrate", "rung", "method", "declared_access", "used_access"}),
        )
        return results

    jobs = [partial(score_method, name, summary) for name, summary in summaries.items()]
    return dict(zip(summaries, run_jobs(jobs, "scoring"), strict=True))

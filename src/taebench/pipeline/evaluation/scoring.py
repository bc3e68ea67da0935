"""The second half of an evaluation: turn each method's item rows into scores and a record."""

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

import pandas as pd

from taebench.base.jobs.running import run_jobs
from taebench.base.tables import read_table
from taebench.base.yaml_files import lookup
from taebench.language.cohorts import PRIMARY_SPLIT
from taebench.pipeline.evaluation.summary import Summary, rows_file
from taebench.pipeline.plan import NATURAL_SETS
from taebench.pipeline.stage import Stage
from taebench.protocol.scoring import breakdown, count_by_family, score
from taebench.protocol.tasks import TASKS
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.provenance.records.record import metric_name, saved_stamp

_EDIT_COLUMNS = [
    *("item_id", "variant", "kind", "dose", "target_success", "preserved", "success"),
    *("abstained", "energy_ratio", "decoded_text", "same_as", "failure"),
]
_TEXTS = ("source_text", "target_text", "decoded_text")


def headlines(results: pd.DataFrame) -> dict[str, float]:
    """Return the scores that MLflow shows, each named task/split/factor[/variant][/dose]/metric."""
    headline = results.task.map({name: task.headline for name, task in TASKS.items()})
    shown = (results.metric == headline) | (results.metric == "premium")
    shown &= (results.status == "measured") & ~results.variant.str.contains("shuffled")
    metrics = {}
    for row in results[shown].itertuples():
        dose = f"dose-{row.dose:g}" if TASKS[row.task].has_doses and row.dose != 1 else ""
        name = metric_name(row.task, row.split, row.factor, row.variant, dose, row.metric)
        metrics[name] = row.value
        if not dose and row.split in ("all", TASKS[row.task].primary_split):
            metrics |= {f"{name}.ci_low": row.ci_low, f"{name}.ci_high": row.ci_high}
    return metrics


def item_rows(edits: pd.DataFrame) -> pd.DataFrame:
    """Return the part of a method's I2 rows that is kept in git."""
    is_primary = (edits.split == PRIMARY_SPLIT) & (edits.dose == 1)
    rows = edits.loc[is_primary, edits.columns.intersection(_EDIT_COLUMNS)]
    texts = rows.decoded_text.where(rows.same_as == "")
    return rows.astype({"energy_ratio": "float32"}).assign(decoded_text=texts)


def score_methods(
    stage: Stage,
    folders: Iterable[Path],
    inputs: Iterable[Path] = (),
    *,
    item_set: str = "",
    published_nulls: Mapping[str, Path] = {},
) -> dict[str, pd.DataFrame | None]:
    """Score the item rows in each of `folders`, one for each method, and write the methods' records.

    Return each method's results, or None where it failed. `inputs` are further inputs of every record.
    `item_set` names items other than the cohort's, and ends the runs' names. `published_nulls` has the item
    rows of nulls that were run elsewhere, by name.
    """
    bootstrap, folders, inputs = stage.settings("bootstrap", BootstrapSettings), sorted(folders), list(inputs)
    folder_of = {folder.name: folder for folder in folders}
    split = "natural" if item_set in NATURAL_SETS else item_set
    summaries = {name: Summary.load(folder) for name, folder in folder_of.items()}
    null_names = (name for name, found in summaries.items() if found.kind == "null")
    edits = {name: rows_file(folder_of[name], "I2") for name in null_names}
    null_files = {name: path for name, path in edits.items() if path.exists()} | dict(published_nulls)
    nulls = {name: read_table(path) for name, path in null_files.items()}

    def files_of(name: str, summary: Summary) -> tuple[dict[str, Path], list[Path]]:
        """Return a method's row files by task, and the files of other methods that its scores rest on."""
        files = {path.stem: path for path in sorted(folder_of[name].glob("*.parquet"))}
        borrowed = list(null_files.values()) if "I2" in files and summary.kind != "null" else []
        # The reader may have failed, or may not run in this profile.
        reader = folder_of.get(summary.paired_reader or "")
        if files and "A1" not in files and reader and rows_file(reader, "A1").exists():
            files["A1"] = rows_file(reader, "A1")
            borrowed.append(files["A1"])
        return files, borrowed

    def score_method(name: str, summary: Summary) -> pd.DataFrame | None:
        (files, borrowed), tables, results = files_of(name, summary), {}, None
        details = summary.details | {"kind": summary.kind, "paired_reader": summary.paired_reader}
        if summary.failure:
            details["failure"] = summary.failure
        else:
            rows = {task: read_table(path) for task, path in files.items()}
            if split:
                rows = {task: table.assign(split=split) for task, table in rows.items()}
            elif "I2" in rows:
                tables["edits"] = item_rows(rows["I2"])
            counts = count_by_family(rows, nulls)
            chosen = lookup(summary.recipe.parameters, "evaluation.tasks") or TASKS
            results = score(counts, summary.kind, summary.unsupported, bootstrap, ["I2"] if split else chosen)
            if skipped := summary.details.get("skipped"):
                entered = results.task.isin(summary.declared_access["tasks"])
                results.loc[entered, ["status", "reason", "split"]] = "gate_failed", skipped, split
            declared = {task: rows[task] for task in rows if task in summary.declared_access["tasks"]}
            tables |= breakdown(declared, results)
            if split and "failure_kinds" in tables:
                # A corpus's sentences, or a user's, may not be ours to commit.
                tables["failure_kinds"] = tables["failure_kinds"].assign(**dict.fromkeys(_TEXTS, ""))
            tables |= {"results": results} | {f"counts-{task}": table for task, table in counts.items()}
        run_name = ".".join(filter(None, (stage.origin[0], summary.substrate, name, item_set)))
        stage.record(
            stage.recipe(run_name, [*borrowed, *inputs], summary.recipe),
            outputs=[folder_of[name]],
            tables=tables,
            compute_seconds=saved_stamp(summary.recipe.key).method_compute_seconds,
            metrics={} if results is None else summary.diagnostics | headlines(results),
            details=details,
            **summary.model_dump(include={"substrate", "rung", "method", "declared_access", "used_access"}),
        )
        return results

    names = [folder.name for folder in folders]
    jobs = [partial(score_method, name, summaries[name]) for name in names]
    return dict(zip(names, run_jobs(jobs, "scoring"), strict=True))

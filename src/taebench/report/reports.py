"""Write everything in reports/, from the register alone."""

import json
from itertools import zip_longest
from pathlib import Path
from typing import Any

import pandas as pd
from duckdb import DuckDBPyConnection
from matplotlib import rc_context

from taebench.base.files import write_json, write_text
from taebench.base.templates import template_beside
from taebench.language.factors import factors_to_show
from taebench.language.roles import familiar_families, families
from taebench.language.topics import CONTENT_TOPICS, RELATION_TOPICS, WORDING_TOPICS
from taebench.protocol.tasks import TASKS
from taebench.report import findings, tables
from taebench.report.evidence_page import evidence_page
from taebench.report.fairness import fairness_tables
from taebench.report.families import failed_gates, family_tables, saved_counts
from taebench.report.figures import draw_figures, draw_order, draw_schematic
from taebench.report.labels import primary
from taebench.report.leaderboard import leaderboard_parts
from taebench.report.markdown import cell, interval, number, table
from taebench.report.order_by_number import order_by_number
from taebench.report.organisms import organism_tables, spread_table
from taebench.report.outputs import METRICS, PLOTS
from taebench.report.round_trips import round_trip_tables
from taebench.report.sensitivity_curves import sensitivity_figure
from taebench.report.style import STYLE, save

_TRAINING_CURVES = """FROM training_curves QUALIFY profile = max(profile) OVER (PARTITION BY substrate)
    ORDER BY substrate, step"""
_DOSE_CURVES = """FROM results
    WHERE (task, split, method, variant, metric) = ('I2', 'vocabulary', 'ridge', '', 'fraction_of_ceiling')
    QUALIFY count(DISTINCT dose) OVER (PARTITION BY record_sha256) > 1 ORDER BY substrate, factor, dose"""


def _pages() -> Any:
    names = {
        "tables": tables,
        "primary": primary,
        "cell": cell,
        "factors_to_show": factors_to_show,
        "TASKS": TASKS,
    }
    names |= {
        "CONTENT_TOPICS": CONTENT_TOPICS,
        "RELATION_TOPICS": RELATION_TOPICS,
        "WORDING_TOPICS": WORDING_TOPICS,
    }
    return template_beside(__file__, names=names).module


def _instrument_tables(checks: pd.DataFrame, audit: pd.DataFrame) -> tuple[str, str, str]:
    controls = [
        [
            code,
            control,
            rows.expected.iloc[0],
            *(f"{number(row.value)} {row.outcome}" for row in rows.itertuples()),
        ]
        for (code, control), rows in checks[checks.task != ""].groupby(["code", "control"], sort=False)
    ]
    fits = [
        (c.code, interval(c.value, c.ci_low, c.ci_high, 3), c.outcome)
        for c in checks[checks.task == ""].itertuples()
    ]
    scores = [
        (a.phenomenon, a.metric, interval(a.value, a.ci_low, a.ci_high), str(a.n)) for a in audit.itertuples()
    ]
    return (
        table(
            ["code", "control", "expected", *(name for name in TASKS if name in set(checks.task))], controls
        ),
        table(["code", "structured residual", "the fit is"], fits),
        table(["parsed by", "what", "share", "n"], scores),
    )


def _dictionary_table(metrics: pd.DataFrame) -> str:
    names = ["realised_sparsity", "dead_features"]
    # A run on a user's sentences reports the same fit again.
    fits = metrics[metrics.name.isin(names)].drop_duplicates(["method", "name"])
    values = fits.pivot(index="method", columns="name", values="value")
    rows = [[method, *(number(row[name]) for name in names)] for method, row in values.iterrows()]
    return table(["dictionary", "active features a vector", "share of features that never fire"], rows)


def _headline_metrics(results: pd.DataFrame) -> dict[str, Any]:
    """Return a substrate's headline values, which are few so that `dvc metrics show` stays readable."""
    rows = primary(results, "I2").query("status == 'measured'")
    ridge = rows.query("method == 'ridge' and variant == '' and factor == 'order' and metric == 'premium'")
    values = {
        "worst_coverage": rows[rows.metric == "coverage"].value.min(),
        "ridge_order_premium": ridge.value.min(),
    }
    return {name: round(value, 4) for name, value in values.items() if pd.notna(value)}


def _write_dvc_files(register: DuckDBPyConnection, folder: Path, substrates: dict[str, pd.DataFrame]) -> None:
    """Write DVC's metrics, and its plots. Those take every profile's curves, as this one may have none."""
    write_json(folder / METRICS, {name: _headline_metrics(results) for name, results in substrates.items()})
    curves, doses = register.execute(_TRAINING_CURVES).df(), register.execute(_DOSE_CURVES).df()
    series = [
        curves.assign(line=curves.substrate),
        doses.assign(line=doses.factor, fraction_of_ceiling=doses.value).dropna(subset="value"),
    ]
    for (name, plot), rows in zip(PLOTS.items(), series, strict=True):
        write_text(
            folder / name,
            rows[["substrate", "line", plot["x"], plot["y"]]].to_csv(index=False, float_format="%.4g"),
        )


def _final_pages(
    register: DuckDBPyConnection, substrates: dict[str, pd.DataFrame], runs: pd.DataFrame
) -> dict[str, str]:
    pages, results = _pages(), pd.concat(substrates.values())
    cohorts = json.loads(runs.parameters[runs.is_current & (runs.stage == "cohorts")].iloc[0])["cohorts"]
    reserved = families("final", cohorts.get("language", "narrow"))
    pairs = enumerate(zip_longest(familiar_families().values(), reserved.values(), fillvalue=()))
    nouns = [[f"{place:02}", ", ".join(seen), ", ".join(unseen)] for place, (seen, unseen) in pairs]
    texts = {
        "leaderboard.md": pages.leaderboard(**leaderboard_parts(register)),
        "editing.md": pages.editing(results),
        "appendix.md": pages.appendix(
            substrates, failed_gates(results), table(["", "fitting", "final"], nouns)
        ),
    }
    for name, own in substrates.items():
        folders = runs.path[runs.record_sha256.isin(own.record_sha256)].tolist()
        texts[f"families/{name}.md"] = pages.families(name, family_tables(saved_counts(Path(), folders)))
    return texts


def write_shared_reports(register: DuckDBPyConnection, folder: Path) -> None:
    """Write the pages that span every profile into `folder`: evidence.html, claims.md and findings.md."""
    pages = _pages()
    write_text(folder / "evidence.html", evidence_page(register))
    write_text(folder / "claims.md", pages.claims(findings.claims_table(register)))
    write_text(
        folder / "findings.md",
        pages.findings(list(findings.studies(register)), findings.listed_table(register)),
    )


def write_substrate_reports(register: DuckDBPyConnection, profile: str, folder: Path) -> None:
    """Write the pages that need no method's run: organisms.md, and round-trips.md if study RT has run."""
    sql = "FROM measurements WHERE profile = ? ORDER BY substrate, metric, condition, study_id"
    pages, measurements = _pages(), register.execute(sql, [profile]).df()
    organisms = *organism_tables(register, profile, measurements), spread_table(register, profile)
    write_text(folder / "organisms.md", pages.organisms(*organisms))
    if len(own := measurements[measurements.study_id == "RT"]):
        write_text(folder / "round-trips.md", pages.round_trips(*round_trip_tables(register, profile, own)))


def write_reports(
    register: DuckDBPyConnection, profile: str, folder: Path, *, instruments: bool = True
) -> None:
    """Write one profile's tables and figures into `folder`.

    `instruments` adds DVC's metrics and plots, and the pages that span every profile. Where the certifier's
    accuracy was measured, it also adds that, the calibration, the sensitivity curves and Figure 1.
    """

    def view(name: str, order: str) -> pd.DataFrame:
        return register.execute(f"FROM {name} WHERE profile = ? ORDER BY {order}", [profile]).df()

    results = view(
        "results", "rung, length(substrate), substrate, task, method, variant, factor, split, dose, metric"
    )
    runs = view("runs", "name")
    originals = runs.query("relation == 'same'").substrate
    results["rung"] = results.rung.mask(
        results.rung.isin(["L3", "L4"]) & ~results.substrate.isin(originals), results.rung + ", an analogue"
    )
    is_natural = results.record_sha256.isin(results.record_sha256[results.split == "natural"])
    natural, results = dict(list(results[is_natural].groupby("substrate", sort=False))), results[~is_natural]
    substrates = dict(list(results[results.rung != "L1"].groupby("substrate", sort=False)))
    # A replicate has only some of the methods, so it is shown where those are compared: in Table 2′.
    complete = {
        name: rows
        for name, rows in substrates.items()
        if {"C1", "C2"} & set(rows.query("kind == 'method' and status != 'not_applicable'").task)
    } or substrates
    metrics, measurements = (
        view("run_metrics", "substrate, method, name"),
        view("measurements", "substrate, metric, condition"),
    )
    pages = _pages()
    texts = {
        "table2.md": pages.table2(complete),
        "table2-prime.md": pages.table2_prime(substrates),
        "fairness.md": pages.fairness(fairness_tables(register, profile)),
        "tasks.md": pages.tasks(
            complete, {name: _dictionary_table(metrics[metrics.substrate == name]) for name in complete}
        ),
    }
    if (results.phase == "final").any():
        texts |= _final_pages(register, substrates, runs)
    if natural:
        texts["natural-text.md"] = pages.natural(natural)
    if results.split.str.startswith("own-").any():
        texts["sentences.md"] = pages.sentences(substrates)
    else:
        (folder / "sentences.md").unlink(missing_ok=True)
    with rc_context(STYLE):
        draw_figures(folder / "figures", complete, measurements)
        if (results.phase == "final").any():
            draw_order(folder / "figures", order_by_number(register), results)
        # A project made by `taebench init` does not measure the certifier's accuracy, and has no sensitivity
        # curves.
        if instruments and (runs.stage == "audit").any():
            checks = view(
                "calibration", f"code DESC, expected DESC, control, list_position({list(TASKS)}, task)"
            )
            audit = view("certifier_audit", "phenomenon, metric")
            texts["instruments.md"] = pages.instruments(*_instrument_tables(checks, audit))
            curves = view("sensitivity", "code DESC, measure, noise, sentences")
            save(sensitivity_figure(curves), folder / "figures/sensitivity")
            draw_schematic(folder / "figures")
        if instruments:
            _write_dvc_files(register, folder, substrates)
            write_shared_reports(register, folder)
    write_substrate_reports(register, profile, folder)
    for name, text in texts.items():
        write_text(folder / name, text)

"""The tables of study RT: what each substrate is, and what its decoder gives back."""

import json

import pandas as pd
from duckdb import DuckDBPyConnection

from taebench.provenance.register.database import fetch
from taebench.report.markdown import cell, table

_STOPPED = {True: "at its stopping rule", False: "at the limit, before its rule", None: "at a set step"}


def round_trip_tables(register: DuckDBPyConnection, profile: str, measured: pd.DataFrame) -> list[str]:
    """Return three Markdown tables from RT's `measured` rows: training, headline results, and coverage."""
    sql = "FROM runs WHERE profile = ? AND is_current AND stage = 'train'"
    configs = {run["substrate"]: json.loads(run["details"]) for run in fetch(register, sql, profile)}
    measured = measured.rename(columns={"n_items": "n_certified"})
    factors = sorted(set(measured.condition[measured.metric == "target_accepted"]))
    training, headline, coverage = [], [], []
    for name, own in measured.groupby("substrate"):
        config = configs[name]
        frozen = config.get("encoder") or config.get("language_model") or {}
        training.append(
            [
                name,
                ", layer ".join(str(frozen[key]) for key in ("model", "layer") if key in frozen) or "none",
                f"{config.get('trained_parameters', 0) / 1e6:.2f}M",
                str(config["d_z"]),
                f"{own.value[own.metric == 'rank'].iloc[0]:.0f}",
                _STOPPED[config.get("stopping_rule_reached")]
                + (f", after {config['steps']:,} steps" if "steps" in config else ""),
            ]
        )
        headline.append(
            [
                name,
                cell(own, 3, metric="target_accepted", condition="order"),
                cell(own, 3, metric="certified", condition="joined"),
                cell(own, 3, metric="exact_round_trip"),
                cell(own, 3, metric="caseless_round_trip"),
            ]
        )
        coverage.append([name, *(cell(own, metric="certified", condition=factor) for factor in factors)])
    return [
        table(["", "frozen model", "trained parameters", "d_z", "rank of z", "training ended"], training),
        table(["", "order targets", "joined sentences", "natural text", "natural text, any case"], headline),
        table(["", *factors], coverage),
    ]

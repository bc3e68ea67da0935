"""The manuscript's Appendix I: each organism, what it was trained on, and how it does on held-out text."""

import json

import pandas as pd
from duckdb import DuckDBPyConnection

from taebench.language.cohorts import SPLITS
from taebench.provenance.register.database import fetch
from taebench.report.labels import Entrant
from taebench.report.markdown import cell, number, table


def organism_tables(
    register: DuckDBPyConnection, profile: str, measurements: pd.DataFrame
) -> tuple[str, str]:
    """Return two Markdown tables of a profile's organisms: their size and training, and held-out results."""
    sql = "FROM runs WHERE profile = ? AND is_current AND stage = 'train' ORDER BY substrate"
    configs = {run["substrate"]: json.loads(run["details"]) for run in fetch(register, sql, profile)}
    training, held_out = [], []
    for name, config in configs.items():
        if "tokens_seen" not in config:
            continue
        shape, size, natural = (
            config["architecture"],
            config["trained_parameters"],
            config["kind"] == "natural",
        )
        training.append(
            [
                name,
                f"{size / 1e6:.2f}M",
                *map(
                    str,
                    (config["d_z"], shape["width"], shape["layers"], shape["heads"], shape["feedforward"]),
                ),
                config["objective"],
                f"{config['corpus_sentences']:,} {'natural' if natural else 'templated'}",
                f"{config['tokens_seen']:,}",
                f"{config['non_repeated_tokens'] / size:.3f}",
            ]
        )
        own = measurements[measurements.substrate == name].rename(columns={"n_items": "n_certified"})
        trips = [cell(own, 3, metric="proposition_round_trip", condition=split) for split in SPLITS]
        reading = [
            cell(own, 3, metric="accuracy", condition=label)
            for label in ("agent_identity", "designated_name")
        ]
        held_out.append([name, *trips, cell(own, 3, metric="exact_round_trip"), *reading])
    shape_columns = ["d_z", "width", "layers each way", "heads", "feedforward"]
    return (
        table(
            [
                "",
                "parameters",
                *shape_columns,
                "target",
                "corpus sentences",
                "tokens seen",
                "non-repeated tokens a parameter",
            ],
            training,
        ),
        table(["", *SPLITS, "natural text, exact", "probe: agent", "probe: designated name"], held_out),
    )


def spread_table(register: DuckDBPyConnection, profile: str) -> str:
    """Return a Markdown table of how I2's scores vary over training seeds, or "" if there are none."""
    rows = fetch(
        register,
        """FROM seed_spread
        WHERE profile = ? AND task = 'I2' AND split = 'vocabulary' AND dose = 1
            AND variant NOT LIKE '%shuffled%'
            AND (metric = 'coverage' AND method = 'oracle'
                OR metric = 'fraction_of_ceiling' AND method IN ('difference_of_means', 'ridge', 'das')
                    AND (factor = 'order' OR method = 'difference_of_means'))
        ORDER BY d_z, metric, factor, method, length(variant), variant""",
        profile,
    )
    lines = [
        [
            str(row["d_z"]),
            row["factor"],
            "coverage" if row["metric"] == "coverage" else Entrant("", row["method"], row["variant"]).label,
            str(row["seeds"]),
            *(number(row[key], 3) for key in ("mean", "sd", "lowest", "highest", "test_half_width")),
        ]
        for row in rows
    ]
    header = [
        "d_z",
        "factor",
        "",
        "seeds",
        "mean",
        "SD over seeds",
        "lowest",
        "highest",
        "test-set half-width",
    ]
    return table(header, lines) if lines else ""

"""Reported and measured values in words, for every page."""

from collections.abc import Sequence

import numpy as np

from taebench.provenance.claims.wording import pilot_beside
from taebench.report.markdown import interval, number
from taebench.report.queries import Row


def as_printed(value: float, digits: int | None) -> str:
    """Return a reported number with the `digits` decimals that the manuscript gives it.

    If `digits` is None, it has at least two.
    """
    shown = np.format_float_positional(value, min_digits=2 if digits is None else digits)
    return shown.removesuffix(".").replace("-", "−")


def reported(claim: Row) -> str:
    """Return the value, interval or range that a claim reports as text, which is empty if it has none."""
    value, low, high = (
        None if (found := claim[f"reported_{part}"]) is None else as_printed(found, claim["reported_digits"])
        for part in ("value", "low", "high")
    )
    if low is None or high is None:
        return value or ""
    return f"{value} [{low}, {high}]" if value else f"{low} to {high}"


def estimate(row: Row) -> str:
    """Return a row's measured value with any interval as text, or its status if it has no value."""
    if row["value"] is None:
        return str(row["status"]).replace("_", " ")
    if 0 < abs(row["value"]) < 1e-5:
        return f"{row['value']:.1e}"
    return (
        number(row["value"], 3)
        if row["ci_low"] is None
        else interval(row["value"], row["ci_low"], row["ci_high"], 3)
    )


def measured_in_brief(evidence: Sequence[Row]) -> str:
    """Summarise a claim's evidence: one cell in full, or the lowest and the highest of several."""
    rows = [row for row in evidence if row["relation"] != "archived"]
    values = sorted((row for row in rows if row["value"] is not None), key=lambda row: row["value"])
    if not rows:
        return ""
    substrates = list(dict.fromkeys(row["substrate"] for row in rows))
    where = f"on {' and '.join(substrates)}" if len(substrates) < 3 else f"on {len(substrates)} substrates"
    if len(values) < 2:
        return f"{estimate(only := (values or rows)[0])}{pilot_beside(only)} {where}"
    return f"{estimate(values[0])} to {estimate(values[-1])}, in {len(rows)} cells {where}"

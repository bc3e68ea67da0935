"""The general rules on whether meeting a claim's rule says anything. No claim has a rule of its own here."""

from typing import Any

import duckdb

Row = dict[str, Any]


def meets(cell: Row, value: float) -> bool:
    """Return whether `value`, if it were measured without error, would meet a cell's bounds."""
    if cell["includes"] is not None:
        return value == cell["includes"]
    low, high = cell["at_least"], cell["at_most"]
    return (low is None or low <= value) and (high is None or value <= high)


def _control(cell: Row, register: duckdb.DuckDBPyConnection) -> tuple[str, float] | None:
    """Return the outcome and the worst score of the positive control behind a method's cell."""
    return register.execute(
        """SELECT outcome, value + (metric = 'absence_penalty')::INT
        FROM stored.controlled c JOIN method_controls x ON x.record_sha256 = c.control_sha256
        WHERE (c.record_sha256, method, variant, task) = (?, ?, ?, ?) AND (factor = ? OR task <> 'I2')
        ORDER BY outcome = 'passes', value LIMIT 1""",
        [cell[key] for key in ("record_sha256", "method", "variant", "task", "factor")],
    ).fetchone()


def why_uninformative(evidence: list[Row], register: duckdb.DuckDBPyConnection) -> str:
    """Return why a rule that is met would be met as well if its claim were false, or "" if it would not.

    A cell tells something if its value of no effect misses its bounds. Where that value meets them, the cell
    says that a method fails. That counts only if the method's control passes, outside the bounds.
    """
    tells = False
    for cell in evidence:
        if not meets(cell, cell["no_effect"]):
            tells = True
        elif cell.get("kind") == "method":
            outcome, value = _control(cell, register) or ("not run", 0.0)
            if outcome not in ("passes", "exempt"):
                name = " ".join(filter(None, (cell["method"], cell["variant"])))
                return (
                    f"it says that {name} fails, and that method has not passed its control in {cell['task']}"
                )
            tells |= outcome == "passes" and not meets(cell, value)
    return "" if tells else f"the value of no effect, {evidence[0]['no_effect']:g}, meets the rule too"

"""Choose a setting on validation data by what is scored, and say when the choice lies at its grid's edge."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from taebench.methods.access import DataRole
from taebench.methods.api import Lab

T = TypeVar("T")
# What is scored, and then a smoother measure that breaks ties. Higher is better in both.
Score = tuple[float, float]
# A grid grows by at most this many values.
WIDENINGS = 2


def held_out_role(lab: Lab) -> DataRole:
    """Return the role on which to judge a fit. A method that declares no validation data has only its own."""
    return "validation" if "validation" in lab.access.training_data else "fitting"


def most_tries(grid: Sequence[float]) -> int:
    """Return how many values `choose` may try for a grid, from which a method declares its budgets."""
    return len(grid) + WIDENINGS * (len(set(grid)) > 1)


def choose(
    lab: Lab, name: str, grid: Sequence[float], fit: Callable[[float], T], score: Callable[[T], Score]
) -> T:
    """Fit each value of `grid`, and return the fit with the best score.

    While a value at the edge scores above its neighbour, the grid grows on that side by their ratio. The lab
    gets the value as `name`, its score as "validation/NAME", and a flag as "at_edge/NAME".
    """
    if len(set(grid)) == 1:
        lab.report(name, grid[0])
        return fit(grid[0])
    fits = {value: fit(value) for value in sorted(set(grid))}
    scores = {value: score(fitted) for value, fitted in fits.items()}
    for left in reversed(range(WIDENINGS + 1)):
        values, best = sorted(scores), max(scores, key=scores.__getitem__)
        neighbour = {values[0]: values[1], values[-1]: values[-2]}.get(best)
        if neighbour is None or scores[best][0] == scores[neighbour][0] or not left:
            break
        beyond = float(f"{best * best / neighbour:.6g}")
        fits[beyond] = fit(beyond)
        scores[beyond] = score(fits[beyond])
    lab.report(name, best)
    lab.report(f"validation/{name}", scores[best][0])
    lab.report(f"at_edge/{name}", neighbour is not None)
    return fits[best]


def setting(*names: str) -> str:
    """Return a diagnostic's name from its parts, of which some may be empty."""
    return "/".join(filter(None, names))

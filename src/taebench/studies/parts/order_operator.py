"""The ridge operator for order, for the studies that examine it. The other studies do not depend on ridge."""

from typing import NamedTuple

from taebench.methods.api import Numbers
from taebench.methods.parts.regression import AffineMap
from taebench.methods.ridge import Settings, fit_operators
from taebench.protocol.lab import MeteredLab


class OrderOperator(NamedTuple):
    """The ridge map from z to the edit that swaps the two nouns, with its principal output axes."""

    edit: AffineMap
    # The columns are the operator's output axes, by falling variance.
    axes: Numbers

    def projection(self, rank: int) -> Numbers:
        """Return the matrix (d_z, d_z) that projects onto the first `rank` output axes."""
        return self.axes[:, :rank] @ self.axes[:, :rank].T


def order_operator(lab: MeteredLab, ridge: Settings) -> OrderOperator:
    """Fit and return the same operator for order that the method `ridge` fits."""
    return OrderOperator(*fit_operators(lab, "order", ridge.penalties, decoded=True)[""])

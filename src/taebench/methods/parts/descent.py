"""Gradient descent to a stopping rule, for every method that trains."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from taebench.methods.access import DataRole
from taebench.methods.api import Lab

# A held-out loss has improved when it falls by this share of its value before training.
_GAIN = 0.002
# The rate is divided by this at the first plateau. Training ends at the second.
_SLOWDOWN = 4
BATCH = 256
Loss = Callable[..., Tensor]
Columns = Callable[[DataRole], Sequence[Tensor]]


class Rule(NamedTuple):
    """When training ends. The held-out loss has reached a plateau after `patience` checks without a gain."""

    most_steps: int
    check_every: int
    patience: int


class Stopped(NamedTuple):
    """How many steps a training made, and whether it ended at its rule and not at its limit."""

    steps: int
    reached: bool

    def report(self, lab: Lab, name: str) -> None:
        """Keep both as diagnostics of the fit called `name`."""
        lab.report(f"steps/{name}", self.steps)
        lab.report(f"stopping_rule_reached/{name}", self.reached)


def descend(
    weights: Sequence[Tensor], loss: Loss, held_out: Loss, rule: Rule, rate: float, weight_decay: float = 0.0
) -> Stopped:
    """Minimise `loss`, which draws its own batch, and leave `weights` where `held_out` was least."""
    optimizer = torch.optim.AdamW(weights, lr=rate, weight_decay=weight_decay, fused=True)
    check, values = torch.no_grad()(held_out), [own.detach() for own in weights]
    least, best = float(check()), [own.clone() for own in values]
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(
        optimizer, "min", 1 / _SLOWDOWN, rule.patience - 1, threshold=_GAIN * least, threshold_mode="abs"
    )
    for step in range(1, rule.most_steps + 1):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
        if step % rule.check_every and step < rule.most_steps:
            continue
        if (found := float(check())) < least:
            least, best = found, [own.clone() for own in values]
        plateau.step(found)
        if reached := optimizer.param_groups[0]["lr"] < rate / (2 * _SLOWDOWN):
            break
    for own, kept in zip(values, best, strict=True):
        own.copy_(kept)
    return Stopped(step, reached)


def train(
    lab: Lab, name: str, weights: Sequence[Tensor], columns: Columns, loss: Loss, rule: Rule, rate: float
) -> None:
    """Minimise `loss`, which takes rows of a data role's `columns`, and report how the fit `name` ended."""
    fitting, held_out = columns("fitting"), columns("validation")

    def on_a_batch() -> Tensor:
        rows = torch.tensor(lab.rng.integers(len(fitting[0]), size=BATCH))
        return loss(*(column[rows] for column in fitting))

    descend(weights, on_a_batch, lambda: loss(*held_out), rule, rate, weight_decay=0.1).report(lab, name)


def random_weights(lab: Lab, *shape: int) -> Tensor:
    """Return trainable weights from the lab's random numbers, scaled for inputs along the first axis."""
    return torch.tensor(lab.rng.standard_normal(shape, dtype="float32") / shape[0] ** 0.5, requires_grad=True)

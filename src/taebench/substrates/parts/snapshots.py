"""The whole state of a training run, saved now and then so that an interruption loses little."""

import sys
import time
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from taebench.base.files import replacing

SECONDS_BETWEEN = 30.0


class Snapshots:
    """Saves and restores `tensors`, Adam's state and the losses. It does nothing if `path` is None.

    The file's name must follow from the whole recipe, code included, so it needs no format version.
    """

    def __init__(self, path: Path | None, tensors: list[Tensor], adam: torch.optim.Optimizer) -> None:
        self.path, self.tensors, self.adam = path, tensors, adam
        self._saved = time.monotonic()

    def save_if_due(self, losses: list[float]) -> None:
        """Save the state with each step's loss, if SECONDS_BETWEEN have passed since the last save."""
        if self.path is None or time.monotonic() - self._saved < SECONDS_BETWEEN:
            return
        state = {f"tensor.{index}": tensor for index, tensor in enumerate(self.tensors)} | {
            f"adam.{index}.{name}": tensor
            for index, moments in self.adam.state_dict()["state"].items()
            for name, tensor in moments.items()
        }
        state["losses"] = torch.tensor(losses, dtype=torch.float64)
        with replacing(self.path) as draft:
            save_file({name: tensor.detach().cpu().contiguous() for name, tensor in state.items()}, draft)
        self._saved = time.monotonic()

    @torch.no_grad()
    def restore(self) -> list[float]:
        """Load any saved state in place, and return the loss of each step that has been made."""
        if self.path is None or not self.path.exists():
            return []
        state, adam = load_file(self.path), self.adam.state_dict()
        for index, tensor in enumerate(self.tensors):
            tensor.copy_(state[f"tensor.{index}"])
        for key in (key for key in state if key.startswith("adam.")):
            _, number, name = key.split(".")
            adam["state"].setdefault(int(number), {})[name] = state[key]
        self.adam.load_state_dict(adam)
        print(f"Training goes on after step {len(state['losses'])}.", file=sys.stderr)
        return state["losses"].tolist()

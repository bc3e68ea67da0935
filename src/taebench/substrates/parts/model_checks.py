"""Refuse a Hugging Face model that loads, but not as the model that was saved.

Transformers fills a tensor that it does not find, or finds in another size, with random numbers.
Here it is filled with NaN, so that whoever runs a part of a model can tell whether that part is whole.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from textwrap import shorten
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor, nn

from taebench.base.errors import TaeBenchError, first_few
from taebench.base.faults import is_out_of_room

# These differ only between their first and last tokens, so a vector that hangs on those alone is found out.
PROBES = ("The dog chased the dog.", "The cat chased the cat.")
_ROUNDING = 1e-6


def saved_class(config: Any) -> Any:
    """Return the class that a model was saved from, or None. Another may look for tensors by other names."""
    module = import_module(type(config).__module__.replace(".configuration_", ".modeling_"))
    return getattr(module, config.architectures[0], None) if config.architectures else None


@contextmanager
def refusing(failure: str, advice: str = "") -> Iterator[None]:
    """Turn whatever a model's library raises in the block into one line, which opens with `failure`."""
    try:
        yield
    except Exception as error:
        if isinstance(error, TaeBenchError | MemoryError) or is_out_of_room(error):
            raise
        raise TaeBenchError(
            f"{failure} ({type(error).__name__}: {shorten(str(error), 400)}).{advice}"
        ) from None


@contextmanager
def loading(name: str, revision: str, advice: str = "") -> Iterator[None]:
    """Make each model that is loaded in the block have NaN for its missing tensors, or fail in one line."""
    from transformers import PreTrainedModel, logging

    stock = PreTrainedModel.from_pretrained.__func__

    def from_pretrained(wanted: Any, *arguments: Any, **options: Any) -> Any:
        options |= {"output_loading_info": True, "ignore_mismatched_sizes": True}
        model, report = stock(wanted, *arguments, **options)
        tensors = model.state_dict()
        if 2 * len(report["missing_keys"]) > len(tensors) and saved_class(model.config) not in (None, wanted):
            whole = from_pretrained(saved_class(model.config), *arguments, **options)
            if parts := [part for part in whole.modules() if type(part) is wanted]:
                return parts[0]
        # Transformers 5 gives the two shapes after a name.
        misfits = [own if isinstance(own, str) else own[0] for own in report["mismatched_keys"]]
        for key in (*report["missing_keys"], *misfits):
            if tensors[key].is_floating_point():
                tensors[key].fill_(torch.nan)
        return model

    # The library's warnings of missing tensors would be about parts that never run.
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        with (
            refusing(f"Could not load {name} at revision {revision}", advice),
            # sentence-transformers has no way to pass on the library's report.
            patch.object(PreTrainedModel, "from_pretrained", classmethod(from_pretrained)),
            # Otherwise, loading .bin weights asks the hub to open a pull request that converts them.
            patch.dict(os.environ, DISABLE_SAFETENSORS_CONVERSION="true"),
        ):
            yield
    finally:
        logging.set_verbosity(verbosity)


def require_weights(name: str, part: nn.Module, idle: Iterable[nn.Module] = (), advice: str = "") -> None:
    """Raise a TaeBenchError if `part` of the model `name` lacks a tensor, outside its modules in `idle`."""
    resting = set(idle)
    skipped = tuple(f"{path}." for path, module in part.named_modules() if module in resting)
    tensors = part.state_dict().items()
    if missing := [key for key, own in tensors if not key.startswith(skipped) and own.isnan().any()]:
        raise TaeBenchError(f"{name}: its weights have no tensor that fits {first_few(missing)}.{advice}")


def poolers(model: nn.Module) -> list[nn.Module]:
    """Return BERT's pooler and its like, which many checkpoints leave out, and no token's state needs."""
    return [module for path, module in model.named_modules() if path.rpartition(".")[2] == "pooler"]


def alike(first: Tensor, second: Tensor) -> bool:
    """Return whether two tensors are equal up to rounding."""
    return first.shape == second.shape and bool((first - second).abs().max() <= _ROUNDING * first.abs().max())

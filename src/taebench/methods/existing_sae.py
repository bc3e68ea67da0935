"""Load an SAE in the layout of sparsify or SAELens as a method, with the built-in dictionaries' adapters."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from scipy.sparse import csr_array, vstack
from torch import Tensor

from taebench.base.errors import TaeBenchError
from taebench.base.files import digest_of_file, read_text
from taebench.base.originals import Original, declared
from taebench.base.settings import Settings
from taebench.methods.access import learning
from taebench.methods.api import Method, Numbers
from taebench.methods.dictionaries import DICTIONARY_TASKS, Adapters, Dictionary
from taebench.substrates.protocol import Vectors

_FILES = {"sparsify": "sae.safetensors", "SAELens": "sae_weights.safetensors"}
_VECTORS_AT_ONCE = 512


class TrainedOn(Settings):
    """What an existing SAE was trained on: which substrate, which of its vectors, and what text.

    A dictionary of token states is not a dictionary of z, even in the same space.
    """

    # The substrate's name in params.yaml. The method runs on no other.
    substrate: str
    vectors: Literal["z", "token_states", "other"]
    # A description of the training text, such as "paragraphs of web text".
    text: str


@dataclass(frozen=True)
class _Existing(Dictionary):
    """An existing SAE. `select` gives the largest features, for C1's code. Other tasks get all of them."""

    activations: Callable[[Numbers], Iterator[Tensor]]

    def features(self, vectors: Vectors) -> csr_array:
        rows = vstack([csr_array(part.numpy()) for part in self.activations(vectors - self.mean)], "csr")
        return csr_array((rows.data, rows.indices.astype(np.int32), rows.indptr.astype(np.int32)), rows.shape)


def _topk(k: int, detectors: Tensor, bias: Tensor, centred: Tensor) -> Tensor:
    values, indices = (before := centred @ detectors + bias).topk(k)
    return torch.zeros_like(before).scatter(1, indices, values.relu())


def _sparsify(config: dict[str, Any], weights: dict[str, Tensor]) -> Callable[[Tensor], Tensor]:
    variations = ("transcode", "skip_connection", "signed")
    if any(map(config.get, variations)) or config.get("activation", "topk") != "topk":
        raise ValueError("only a plain TopK autoencoder is read in this layout")
    return partial(_topk, config["k"], weights["encoder.weight"].T, weights["encoder.bias"])


def _saelens(config: dict[str, Any], weights: dict[str, Tensor]) -> Callable[[Tensor], Tensor]:
    # Before version 6, TopK was an activation function of the standard architecture.
    older = config.get("activation_fn_str", config.get("activation_fn")) == "topk"
    architecture = "topk" if older else config.get("architecture", "standard")
    if architecture.endswith("batchtopk"):
        remedy = "Save it with `save_inference_model`, which writes it as a JumpReLU one"
        raise ValueError(f"a BatchTopK dictionary's features depend on the batch. {remedy}")
    for name in ("scaling_factor", "finetuning_scaling_factor"):
        if name in weights and not torch.allclose(weights[name], torch.ones(())):
            raise ValueError(f"fold `{name}` into W_dec first")
    if architecture not in ("standard", "topk", "jumprelu"):
        raise ValueError(f"the architecture {architecture} is not read; standard, topk and jumprelu are")
    if config.get("normalize_activations") not in (None, False, "none"):
        raise ValueError("fold `normalize_activations` into the weights first")
    detectors, bias = weights["W_enc"], weights["b_enc"]
    if not config.get("apply_b_dec_to_input", True):
        bias = bias + weights["b_dec"] @ detectors
    if config.get("rescale_acts_by_decoder_norm"):
        lengths = weights["W_dec"].norm(dim=1)
        detectors, bias = detectors * lengths, bias * lengths
        weights["W_dec"] = weights["W_dec"] / lengths[:, None]
    if architecture == "topk":
        return partial(_topk, (config["activation_fn_kwargs"] if older else config)["k"], detectors, bias)
    threshold = weights["threshold"] if architecture == "jumprelu" else torch.zeros(())
    return lambda centred: (before := centred @ detectors + bias).relu() * (before > threshold)


def load_dictionary(folder: Path, code_features: int) -> tuple[Dictionary, dict[str, Any]]:
    """Return the SAE in `folder` as a dictionary, with its layout, size and hashes for the records.

    Its C1 code holds the `code_features` largest features.
    """
    if (layout := next((name for name, file in _FILES.items() if (folder / file).is_file()), None)) is None:
        raise TaeBenchError(f"{folder}: has neither {' nor '.join(_FILES.values())}.")
    try:
        config = json.loads(read_text(folder / "cfg.json"))
        weights = {name: tensor.float() for name, tensor in load_file(folder / _FILES[layout]).items()}
        encode = (_sparsify if layout == "sparsify" else _saelens)(config, weights)
        mean, atoms = weights["b_dec"], weights["W_dec"]
        encode(mean[None]) @ atoms + mean
    except KeyError as error:
        raise TaeBenchError(f"{folder}: {error} is missing, which the {layout} layout has.") from None
    except (ValueError, RuntimeError, TypeError, AttributeError, SafetensorError) as error:
        raise TaeBenchError(f"{folder}: not a readable SAE in the {layout} layout: {error}") from None

    def activations(centred: Numbers) -> Iterator[Tensor]:
        return map(encode, torch.tensor(centred, dtype=torch.float32).split(_VECTORS_AT_ONCE))

    def select(centred: Numbers) -> tuple[Numbers, Numbers]:
        tops = [part.topk(min(code_features, len(atoms))) for part in activations(centred)]
        return np.concatenate([top.values for top in tops]), np.concatenate([top.indices for top in tops])

    about = {"layout": layout, "features": len(atoms), "sha256": digest_of_file(folder / _FILES[layout])}
    about["config_sha256"] = digest_of_file(folder / "cfg.json")
    return _Existing(mean.numpy(), atoms.numpy(), select, activations), about


def load_sae(
    folder: str | Path,
    *,
    name: str,
    trained_on: TrainedOn,
    code_features: int = 16,
    edited_features: int = 16,
    original: Original | None = None,
) -> Method:
    """Return the SAE in `folder` as a method that enters R1, R2, C1, I2 and A1.

    C1's code holds the `code_features` largest features, and an edit moves `edited_features` of them.
    `original` declares that the SAE is one of the manuscript's own, and pins the weights' file.
    """
    dictionary, about = load_dictionary(Path(folder), code_features)
    uses = {"supervision": ("labels", "pairs"), "representation_size": 2 * code_features}
    access = learning(*DICTIONARY_TASKS, training_data=("fitting", "validation"), **uses)
    originals = declared("dictionary", original, about["sha256"], folder)
    details = {"dictionary": about | {"trained_on": trained_on.model_dump()}, "originals": originals}
    return Adapters(lambda _: dictionary, edited_features).method(
        name=name, access=access, substrate=trained_on.substrate, d_z=len(dictionary.mean), details=details
    )

"""Check what runs on the best device against the CPU, with small models that are made on the spot."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch

from taebench.base.files import digest_of_file
from taebench.base.jobs.running import run_jobs
from taebench.language.corpus import CorpusSettings, build_corpus
from taebench.review.speed.decoding import bench_decode, random_decoder
from taebench.substrates.loading import load_substrate
from taebench.substrates.organism import OrganismSettings, train_organism
from taebench.substrates.parts.batching import best_device, on_cpu
from taebench.substrates.parts.morphemes import TOKENS, UNKNOWN
from taebench.substrates.parts.network import Architecture
from taebench.substrates.parts.schedule import Recipe
from taebench.substrates.pretrained import PretrainedSettings, train_decoder
from taebench.substrates.protocol import Vectors
from taebench.substrates.sonar.adapter import Sonar
from taebench.substrates.sonar.miniature import MiniatureSettings, train_miniature
from taebench.substrates.sonar.settings import Search
from taebench.substrates.sonar.stock import stock_tokens, with_edits

# Devices round differently, which can change a close greedy choice.
LEAST_AGREEMENT = 0.99
MOST_DIFFERENCE = 1e-3
LEAST_ROUND_TRIPS = 0.8
_HELD_OUT = 300
_SHAPE = Architecture(width=64, layers=1, heads=4, feedforward=128)
_RECIPE = Recipe(
    seed=0,
    steps=350,
    sentences_per_step=64,
    joined_per_step=2,
    learning_rate=0.015,
    embedding_rate=0.4,
    weight_decay=0.01,
    noise=0.15,
)
_BRIEF = _RECIPE.model_copy(update={"steps": 20})


class Check(NamedTuple):
    """What was checked, what was found, and whether that is good enough. A timing has no verdict."""

    name: str
    found: str
    passed: bool | None = None


class Workshop(NamedTuple):
    """A scratch folder, with sentences to train on and others to check with."""

    folder: Path
    corpus: pd.DataFrame
    held_out: pd.DataFrame

    @classmethod
    def at(cls, folder: Path) -> "Workshop":
        """Draw the sentences, and return the workshop in `folder`."""
        corpus = build_corpus(CorpusSettings(seed=0, sentences=12_000, joined_sentences=300))
        return cls(folder, corpus[_HELD_OUT:], corpus[:_HELD_OUT])


def _share(name: str, ours: list[Any], theirs: list[Any], least: float = LEAST_AGREEMENT) -> Check:
    share = np.mean([a == b for a, b in zip(ours, theirs, strict=True)])
    return Check(name, f"{share:.1%} of {len(ours)}, and {least:.0%} are needed", bool(share >= least))


def _close(name: str, ours: Vectors, theirs: Vectors) -> Check:
    difference = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
    found = f"differ by {difference:.1e}, and {MOST_DIFFERENCE:.0e} is allowed"
    return Check(name, found, bool(difference <= MOST_DIFFERENCE))


def _gradients(substrate: Any, vectors: Vectors, texts: list[str]) -> Vectors:
    z = torch.tensor(vectors, requires_grad=True)
    return torch.autograd.grad(substrate.log_probability(z, texts).sum(), z)[0].numpy()


def against_cpu(checkpoint: Path, texts: list[str]) -> Iterator[Check]:
    """Open one checkpoint on both devices, and compare its vectors, its decodes and its gradients."""
    substrate = load_substrate(checkpoint)
    with on_cpu():
        reference = load_substrate(checkpoint)
        vectors = reference.encode(texts)
    edited = with_edits(vectors)
    yield _close("vectors", substrate.encode(texts), vectors)
    yield _share("decodes of edited vectors", decodes := substrate.decode(edited), reference.decode(edited))
    yield _share("decodes in another batch", substrate.decode(edited[:50]), decodes[:50], least=1)
    yield _close("gradients", _gradients(substrate, edited, texts), _gradients(reference, edited, texts))


def _seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def organism(shop: Workshop) -> Iterator[Check]:
    """Train an organism on the device, and check that it learns, repeats itself and matches the CPU."""

    def train(name: str, recipe: Recipe) -> None:
        settings = OrganismSettings(d_z=64, architecture=_SHAPE, training=recipe, shared_tokens=True)
        train_organism(shop.corpus, settings, shop.folder / name)

    train("organism", _RECIPE)
    trained, texts = load_substrate(shop.folder / "organism"), shop.held_out.text.tolist()
    back = trained.decode(trained.encode(texts))
    yield _share("held-out round trips", back, shop.held_out.canonical.tolist(), LEAST_ROUND_TRIPS)
    yield from against_cpu(shop.folder / "organism", texts)
    seconds = min(_seconds(partial(train, name, _BRIEF)) for name in ("first", "second"))
    same = (
        len({digest_of_file(shop.folder / name / "weights.safetensors") for name in ("first", "second")}) == 1
    )
    yield Check("two trainings", "give the same bytes" if same else "give other bytes", same)
    with on_cpu():
        cpu_seconds = _seconds(partial(train, "on-cpu", _BRIEF))
    yield Check(f"{_BRIEF.steps} training steps", f"{seconds:.1f} s, and {cpu_seconds:.1f} s on the CPU")


def transformers_layer(shop: Workshop) -> Iterator[Check]:
    """Make a layer of a random Transformers model a substrate, and compare it with the CPU's."""
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

    words = Tokenizer(models.WordLevel({token: index for index, token in enumerate(TOKENS)}, TOKENS[UNKNOWN]))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(model := shop.folder / "model")
    torch.manual_seed(0)
    BertModel(BertConfig(len(TOKENS), 64, 2, 4, 128)).save_pretrained(model)
    settings = PretrainedSettings(
        model=str(model), layer=1, sentences=500, architecture=_SHAPE, training=_BRIEF
    )
    train_decoder(shop.corpus, settings, shop.folder / "pretrained")
    yield from against_cpu(shop.folder / "pretrained", shop.held_out.text.tolist())


def crashing_method(shop: Workshop) -> Iterator[Check]:
    """Check that a worker can use a model that is on the device, and that its crash costs nothing else."""
    substrate = load_substrate(shop.folder / "organism")
    vectors = substrate.encode(shop.held_out.text.tolist())
    jobs: list[Callable[[], list[str]]] = [partial(substrate.decode, vectors), partial(os._exit, 1)]
    nothing: list[str] = []
    decodes, _ = run_jobs(jobs, "crashing a worker", if_killed=nothing)
    yield _share("decodes beside a crash", decodes, substrate.decode(vectors), least=1)


def miniature(shop: Workshop) -> Iterator[Check]:
    """Train a miniature of SONAR's architecture, and compare it with the CPU and with the stock pipeline."""
    search = Search(beam_size=1, max_tokens=20)
    settings = MiniatureSettings(pieces=1400, architecture=_SHAPE, training=_RECIPE, decoding=search)
    train_miniature(shop.corpus, settings, folder := shop.folder / "miniature")
    yield from against_cpu(folder, texts := shop.held_out.text.tolist())
    sonar: Any = load_substrate(folder)
    vectors = with_edits(sonar.encode(texts))
    for size in (1, 5):
        ours = [own.tokens for own in sonar.with_beam(size).decode_tokens(vectors)]
        yield _share(
            f"the stock pipeline's tokens, beam {size}", ours, stock_tokens(sonar.with_beam(size), vectors)
        )


def run_checks(
    shop: Workshop, parts: Sequence[Callable[[Workshop], Iterator[Check]]]
) -> Iterator[tuple[str, Check]]:
    """Yield each part's name with its checks. A part that raises an error fails, and the others still run."""
    for part in parts:
        name = part.__name__.replace("_", " ")
        print(f"Checking: {name}", file=sys.stderr)
        try:
            yield from ((name, check) for check in part(shop))
        except Exception as error:
            yield name, Check("runs to its end", f"{type(error).__name__}: {error}", False)


def bench_device(folder: Path, vectors: int) -> dict[str, Any]:
    """Run every check in the scratch `folder`, then time the SONAR engine beside the stock pipeline.

    On a GPU the decoder that is timed has SONAR's full size, and on a CPU the miniature's. The engine decodes
    `vectors` vectors. `decoding` is None in the result if that timing failed.
    """
    device, shop = best_device(), Workshop.at(folder)
    on_gpu, decoding = device.type == "cuda", None

    def decoding_speed(shop: Workshop) -> Iterator[Check]:
        nonlocal decoding
        trained = Sonar(shop.folder / "miniature")
        decoder = random_decoder() if on_gpu else trained.decoder
        decoding = bench_decode(decoder, trained, count=vectors, tokens=10, compared=200, rounds=1)
        size = f"{decoding['decoder_parameters'] / 1e6:.1f}M parameters"
        yield Check(
            f"engine, {size}", f"{decoding['modes'][0]['vectors_per_second']:.0f} vectors/s in float32"
        )
        for key in ("exact_speedup_vs_float32_stock", "speedup_vs_tuned_stock"):
            yield Check(key, f"{decoding[key]:.2f}")

    parts = [organism, transformers_layer, crashing_method, miniature, decoding_speed]
    checks = [{"part": part, **check._asdict()} for part, check in run_checks(shop, parts)]
    return {
        "device": torch.cuda.get_device_name() if on_gpu else "cpu",
        "passed": all(check["passed"] is not False for check in checks),
        "checks": checks,
        "decoding": decoding,
    }

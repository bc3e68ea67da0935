"""Time our engine and sonar-space's own pipeline on one decoder, each writing the same number of tokens."""

import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from functools import partial
from statistics import median
from types import SimpleNamespace
from typing import Any, Literal, get_args

import torch
from torch import Tensor

from taebench.base.errors import TaeBenchError
from taebench.review.speed.agreement import NEEDED, agreements
from taebench.substrates.parts.batching import best_device
from taebench.substrates.sonar.adapter import Sonar
from taebench.substrates.sonar.assets import hubs
from taebench.substrates.sonar.engine import FORMATS, Engine
from taebench.substrates.sonar.products import Format, has_onednn, product
from taebench.substrates.sonar.search import Frame, search
from taebench.substrates.sonar.settings import LANGUAGE, Precision, Search
from taebench.substrates.sonar.stock import without_tf32

Row = dict[str, Any]
StockFormat = Literal["tf32", "float32", "bfloat16"]
# A timer decodes again, and returns the number of vectors per second.
Timer = Callable[[], float]
_BATCHES = (32, 64, 128, 256, 512)
_DEFAULT_BATCH = 5
# A first pass is slower, as it must get its memory from the system. A long run pays for that only once.
_PASSES_IN_A_ROUND = 2


def _seconds(work: Callable[[], Any], repeats: int = 1) -> float:
    """Return the shortest time that `work` takes in `repeats` tries."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return min(times)


def random_decoder() -> Any:
    """Return a decoder of SONAR's full size with random weights, on the best device."""
    torch.manual_seed(0)
    hub = hubs()["decoder"]
    return (
        hub.create_new_model(hub.get_arch_config("basic"), device=best_device()).eval().requires_grad_(False)
    )


@torch.inference_mode()
def product_limits(forms: set[Format], device: torch.device) -> dict[Format, float]:
    """Return the GFLOP/s of one large matrix product in each number format.

    Each is the better of the plain call and the engine's.
    """
    weight, rows = torch.randn(8192, 1024, device=device), torch.randn(512, 1024, device=device)
    limits = {}
    for form in sorted(forms):
        ways = [partial(product(weight, None, form, len(rows)), rows)]
        if form != "int8":
            kind = getattr(torch, form)
            ways.append(partial(torch.nn.functional.linear, rows.to(kind), weight.to(kind)))
        limits[form] = 2 * weight.numel() * len(rows) / min(_seconds(way, 8) for way in ways) / 1e9
    return limits


class _Stock:
    def __init__(self, decoder: Any, trained: Sonar, tokens: int, form: StockFormat) -> None:
        from sonar.inference_pipelines.text import EmbeddingToTextModelPipeline

        decoder = deepcopy(decoder).bfloat16() if form == "bfloat16" else decoder
        self._arithmetic = partial(without_tf32, decoder) if form == "float32" else nullcontext
        # The miniature's special tokens are SONAR's. Nothing is spelled, on either side.
        vocabulary = replace(trained.tokenizer.vocab_info, size=len(decoder.final_proj.weight))
        tokenizer = SimpleNamespace(
            vocab_info=vocabulary,
            create_encoder=trained.tokenizer.create_encoder,
            create_decoder=lambda **_: len,
        )
        self._pipeline = EmbeddingToTextModelPipeline(decoder, tokenizer, trained.device)
        self._dtype, self._tokens = decoder.final_proj.weight.dtype, tokens
        self._limit = len(trained.frame.prefix) + tokens

    def rate(self, vectors: Tensor, batch: int, passes: int = 1, **search: Any) -> float:
        def decode() -> None:
            lengths = self._pipeline.predict(
                vectors.to(self._dtype),
                LANGUAGE,
                batch_size=batch,
                min_gen_len=self._tokens,
                max_seq_len=self._limit,
                **search,
            )
            if set(lengths) != {self._tokens}:
                raise TaeBenchError(f"The stock pipeline wrote {set(lengths)} tokens, not {self._tokens}.")

        with self._arithmetic():
            return len(vectors) / _seconds(decode, passes)


def _stock_rows(
    decoder: Any, trained: Sonar, vectors: Tensor, tokens: int, forms: list[StockFormat]
) -> list[tuple[Row, Timer]]:
    """Time sonar-space's pipeline in several settings, and return a row and a timer for each.

    It is timed with its defaults, whose format is the first of `forms`, with greedy search in larger batches
    while they help, and with its other generator.
    """
    from fairseq2.generation.sampling import TopKSampler

    rows: list[tuple[Row, Timer]] = []

    def timed(stock: _Stock, form: StockFormat, batch: int, name: str, **search: Any) -> float:
        def timer(passes: int = _PASSES_IN_A_ROUND) -> float:
            rate = stock.rate(vectors[:batch], batch, passes, **search)
            print(f"stock, {form}, batch {batch}, {name}: {rate:.2f} vectors/s", file=sys.stderr)
            return rate

        rate = timer(passes=1)
        rows.append(({"precision": form, "batch": batch, "search": name, "vectors_per_second": rate}, timer))
        return rate

    for form in forms:
        stock = _Stock(decoder, trained, tokens, form)
        stock.rate(vectors[:2], 2, beam_size=1)
        if form == forms[0]:
            timed(stock, form, min(_DEFAULT_BATCH, len(vectors)), "beam 5")
        rates: dict[int, float] = {}
        for batch in [size for size in _BATCHES if size <= len(vectors)] or [len(vectors)]:
            rates[batch] = timed(stock, form, batch, "greedy", beam_size=1)
            if rates[batch] < max(rates.values()):
                break
        best = max(rates, key=lambda batch: rates[batch])
        timed(stock, form, best, "greedy, by top-1 sampling", sampler=TopKSampler(1))
    return rows


def _engine_rate(decoder: Any, precision: Precision, frame: Frame, vectors: Tensor, tokens: int) -> float:
    # With no end token, every row runs to the limit. The stock pipeline takes a step for the forced end
    # token, which the engine would skip, so the engine gets one more.
    endless, limit = frame._replace(end=-1), len(frame.prefix) + tokens + 1
    decode = partial(search, Engine(decoder, None, precision), vectors.cpu().numpy(), endless)
    rate = len(vectors) / _seconds(partial(decode, Search(beam_size=1, max_tokens=limit)), _PASSES_IN_A_ROUND)
    print(f"engine, {precision}: {rate:.2f} vectors/s", file=sys.stderr)
    return rate


def _least_seconds(
    decoder: Any, precision: Precision, frame: Frame, tokens: int, limits: dict[Format, float]
) -> float:
    """Return one vector's time if every product ran at its format's limit and nothing else took time."""
    parts = [part for layer in decoder.decoder.layers for part in (layer.self_attn, layer.ffn)]
    in_layers = sum(weights.numel() for part in parts for weights in part.parameters())
    products = (in_layers * (len(frame.prefix) + tokens - 1), decoder.final_proj.weight.numel() * tokens)
    return sum(2 * count / limits[f] / 1e9 for count, f in zip(products, FORMATS[precision], strict=True))


def _rate(row: Row) -> float:
    return row["vectors_per_second"]


def _fastest(modes: list[Row]) -> Row:
    return max((mode for mode in modes if mode["agreement"] >= NEEDED), key=_rate)


def bench_decode(
    decoder: Any, trained: Sonar, *, count: int, tokens: int, compared: int, rounds: int = 3
) -> dict[str, Any]:
    """Time the engine's modes and sonar-space's pipeline on `decoder`, and return the rates and speedups.

    The engine decodes `count` vectors to `tokens` tokens each, in each of `rounds` rounds. The model
    `trained` decodes `compared` vectors, to give each mode's agreement with float32 and the share that it
    decodes a second time.
    """
    device, frame = trained.device, trained.frame
    forms: set[Format] = {"float32", "bfloat16", "int8"} if has_onednn(device) else {"float32", "bfloat16"}
    limits = product_limits(forms, device)
    # Where the processor only emulates it, timing it would take an hour and find nothing.
    usable = forms - {"bfloat16"} if limits["bfloat16"] < 0.8 * limits["float32"] else forms
    precisions = [own for own in get_args(Precision) if set(FORMATS[own]) <= usable]
    agreement = agreements(trained, precisions, compared)
    width = decoder.final_proj.weight.shape[1]
    vectors = torch.randn(2 * count, width, generator=torch.Generator().manual_seed(0)).to(device)
    # On a GPU the stock pipeline turns float32 into TF32 by itself, and the engine never does.
    floating: list[StockFormat] = ["tf32", "float32"] if device.type == "cuda" else ["float32"]
    if "bfloat16" in usable:
        floating.append("bfloat16")
    (defaults, _), *others = _stock_rows(decoder, trained, vectors, tokens, floating)
    best, stock_timer = max(others, key=lambda pair: _rate(pair[0]))

    # A shared machine's speed drifts, so the rivals take turns, and each gets its median.
    timers: dict[str, Timer] = {
        own: partial(_engine_rate, decoder, own, frame, vectors[:count], tokens) for own in precisions
    }
    timers["stock"] = stock_timer
    rates: dict[str, list[float]] = {name: [] for name in timers}
    for _round in range(rounds):
        for name, timer in timers.items():
            rates[name].append(timer())
        limits |= {form: max(found, limits[form]) for form, found in product_limits(usable, device).items()}
    tuned = best | {"vectors_per_second": median(rates["stock"]), "rounds": rates["stock"]}

    def with_rechecks(precision: Precision, found: Row) -> Row:
        # A step of a recheck costs at most one of this mode, since few of them pass over the vocabulary.
        again = median(rates["int8-vocabulary" if precision == "int8" else "float32"])
        seconds = 1 / median(rates[precision]) + found["rechecked_steps"] / again
        return found | {"precision": precision, "vectors_per_second": 1 / seconds}

    modes: list[Row] = [
        with_rechecks(own, agreement[own])
        | {
            "harsh": with_rechecks(own, agreement[own]["harsh"]),
            "first_pass_vectors_per_second": median(rates[own]),
            "rounds": rates[own],
            "share_of_product_limit": median(rates[own])
            * _least_seconds(decoder, own, frame, tokens, limits),
        }
        for own in precisions
    ]
    exact, fastest, on_harsh = modes[0], _fastest(modes), _fastest([mode["harsh"] for mode in modes])
    in_float32 = [tuned if row is best else row for row, _ in others if row["precision"] == "float32"]
    return {
        "speedup_vs_stock_defaults": _rate(fastest) / _rate(defaults),
        "speedup_vs_tuned_stock": _rate(fastest) / _rate(tuned),
        "harsh_speedup_vs_tuned_stock": _rate(on_harsh) / _rate(tuned),
        "exact_speedup_vs_stock_defaults": _rate(exact) / _rate(defaults),
        "exact_speedup_vs_tuned_stock": _rate(exact) / _rate(tuned),
        "exact_speedup_vs_float32_stock": _rate(exact) / max(_rate(row) for row in in_float32),
        "share_of_product_limit": fastest["share_of_product_limit"],
        "exact_share_of_product_limit": exact["share_of_product_limit"],
        "fastest_mode": fastest["precision"],
        "tuned_stock": tuned,
        "tokens": tokens,
        "vectors": count,
        "decoder_parameters": sum(weights.numel() for weights in decoder.parameters()),
        "product_limit_gflops": limits,
        "modes": modes,
        "stock": [defaults, *(row for row, _ in others)],
    }

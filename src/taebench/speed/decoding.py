"""Our engine and sonar-space's own pipeline on one decoder, each made to write the same number of tokens."""

import sys
import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any, get_args

import torch
from torch import Tensor

from taebench.errors import TaeBenchError
from taebench.speed.agreement import NEEDED, agreements
from taebench.substrates.batching import best_device
from taebench.substrates.sonar.adapter import Sonar
from taebench.substrates.sonar.assets import hubs
from taebench.substrates.sonar.engine import FORMATS, Engine
from taebench.substrates.sonar.products import Format, has_onednn, product
from taebench.substrates.sonar.search import Frame, search
from taebench.substrates.sonar.settings import LANGUAGE, Precision, Search

Row = dict[str, Any]
_BATCHES = (32, 64, 128, 256, 512)
_DEFAULT_BATCH = 5


def _seconds(work: Callable[[], Any], repeats: int = 1) -> float:
    """The best of some repeats."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return min(times)


def random_decoder() -> Any:
    torch.manual_seed(0)
    hub = hubs()["decoder"]
    return (
        hub.create_new_model(hub.get_arch_config("basic"), device=best_device()).eval().requires_grad_(False)
    )


@torch.inference_mode()
def product_limits(forms: set[Format], device: torch.device) -> dict[Format, float]:
    """GFLOP/s of one large product in each format: the better of the plain call and the engine's."""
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
    def __init__(self, decoder: Any, trained: Sonar, tokens: int) -> None:
        from sonar.inference_pipelines.text import EmbeddingToTextModelPipeline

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

    def rate(self, vectors: Tensor, batch: int, **search: Any) -> float:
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

        return len(vectors) / _seconds(decode)


def _stock_rows(decoder: Any, trained: Sonar, vectors: Tensor, tokens: int, forms: list[Format]) -> list[Row]:
    """Its defaults; greedy search, in larger batches while they help; and then its other generator."""
    from fairseq2.generation.sampling import TopKSampler

    rows: list[Row] = []

    def timed(stock: _Stock, form: Format, batch: int, name: str, **search: Any) -> float:
        rate = stock.rate(vectors[:batch], batch, **search)
        rows.append({"precision": form, "batch": batch, "search": name, "vectors_per_second": rate})
        print(f"stock, {form}, batch {batch}, {name}: {rate:.2f} vectors/s", file=sys.stderr)
        return rate

    for form in forms:
        stock = _Stock(decoder if form == "float32" else deepcopy(decoder).bfloat16(), trained, tokens)
        stock.rate(vectors[:2], 2, beam_size=1)
        if form == "float32":
            timed(stock, form, min(_DEFAULT_BATCH, len(vectors)), "beam 5")
        rates: dict[int, float] = {}
        for batch in [size for size in _BATCHES if size <= len(vectors)] or [len(vectors)]:
            rates[batch] = timed(stock, form, batch, "greedy", beam_size=1)
            if rates[batch] < max(rates.values()):
                break
        best = max(rates, key=lambda batch: rates[batch])
        timed(stock, form, best, "greedy, by top-1 sampling", sampler=TopKSampler(1))
    return rows


def _engine_row(
    decoder: Any,
    precision: Precision,
    frame: Frame,
    vectors: Tensor,
    tokens: int,
    limits: dict[Format, float],
) -> Row:
    engine = Engine(decoder, None, precision)
    # With no end token, every row runs to the limit. The stock pipeline takes a step for the forced end
    # token, which the engine would skip, so the engine gets one more.
    endless, limit = frame._replace(end=-1), len(frame.prefix) + tokens + 1
    decode = partial(search, engine, vectors.cpu().numpy(), endless)
    decode(Search(beam_size=1, max_tokens=4))
    rate = len(vectors) / _seconds(partial(decode, Search(beam_size=1, max_tokens=limit)))
    print(f"engine, {precision}: {rate:.2f} vectors/s", file=sys.stderr)
    layer = decoder.decoder.layers[0]
    in_layers = len(engine.layers) * sum(
        w.numel() for part in (layer.self_attn, layer.ffn) for w in part.parameters()
    )
    operations = (2 * in_layers * (limit - 2), 2 * decoder.final_proj.weight.numel() * tokens)
    least = sum(
        count / limits[form] / 1e9 for count, form in zip(operations, FORMATS[precision], strict=True)
    )
    return {
        "precision": precision,
        "first_pass_vectors_per_second": rate,
        "share_of_product_limit": rate * least,
    }


def bench_decode(decoder: Any, trained: Sonar, *, count: int, tokens: int, compared: int) -> dict[str, Any]:
    """`trained` gives the modes' agreement with float32, and the share that each decodes a second time."""
    device = trained.device
    forms: set[Format] = {"float32", "bfloat16", "int8"} if has_onednn(device) else {"float32", "bfloat16"}
    limits = product_limits(forms, device)
    measured = dict(limits)
    # Where the processor only emulates it, timing it would take an hour and find nothing.
    if limits["bfloat16"] < 0.8 * limits["float32"]:
        del limits["bfloat16"]
    precisions = [own for own in get_args(Precision) if set(FORMATS[own]) <= limits.keys()]
    agreement = agreements(trained, precisions, compared)
    width = decoder.final_proj.weight.shape[1]
    vectors = torch.randn(2 * count, width, generator=torch.Generator().manual_seed(0)).to(device)

    modes = [
        _engine_row(decoder, own, trained.frame, vectors[:count], tokens, limits) | agreement[own]
        for own in precisions
    ]
    exact = modes[0]
    for mode in modes:
        again = mode["rechecked_share"] / exact["first_pass_vectors_per_second"]
        mode["vectors_per_second"] = 1 / (1 / mode["first_pass_vectors_per_second"] + again)
    floating: list[Format] = [form for form in ("float32", "bfloat16") if form in limits]
    defaults, *others = _stock_rows(decoder, trained, vectors, tokens, floating)

    def rate(row: Row) -> float:
        return row["vectors_per_second"]

    fastest, tuned = max((m for m in modes if m["agreement"] >= NEEDED), key=rate), max(others, key=rate)
    return {
        "speedup_vs_stock_defaults": rate(fastest) / rate(defaults),
        "speedup_vs_tuned_stock": rate(fastest) / rate(tuned),
        "exact_speedup_vs_stock_defaults": rate(exact) / rate(defaults),
        "exact_speedup_vs_tuned_stock": rate(exact) / rate(tuned),
        "share_of_product_limit": fastest["share_of_product_limit"],
        "exact_share_of_product_limit": exact["share_of_product_limit"],
        "fastest_mode": fastest["precision"],
        "tuned_stock": tuned,
        "tokens": tokens,
        "vectors": count,
        "decoder_parameters": sum(weights.numel() for weights in decoder.parameters()),
        "product_limit_gflops": measured,
        "modes": modes,
        "stock": [defaults, *others],
    }

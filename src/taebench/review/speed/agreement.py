"""Measure how often each of the engine's quicker modes gives float32's tokens, on a trained model."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from platformdirs import user_cache_path

from taebench.base.files import sha256_of_json
from taebench.base.seeds import stream
from taebench.language.cohorts import CohortSettings, build_cohorts
from taebench.language.corpus import CorpusSettings, build_corpus
from taebench.language.factors import FACTORS
from taebench.protocol.energy import DOSES, apply_edits
from taebench.substrates.parts.network import Architecture
from taebench.substrates.parts.schedule import Recipe
from taebench.substrates.protocol import Vectors
from taebench.substrates.sonar.adapter import Sonar
from taebench.substrates.sonar.miniature import MiniatureSettings, train_miniature
from taebench.substrates.sonar.search import Decoded, Draft
from taebench.substrates.sonar.settings import Precision, Search
from taebench.substrates.sonar.stock import with_edits

NEEDED = 0.99
# This share must agree among the vectors on which `recheck_below` is chosen, so that the others are likely to
# reach NEEDED.
_NEEDED_IN_TUNING = 0.997
_LEADS = (0.0, 0.005, 0.01, 0.015, 0.02, 0.03, 0.04, 0.05, 0.07, 0.1, 0.2, 0.5, 1.0)
_CORPUS = CorpusSettings(seed=0, sentences=80_000, joined_sentences=40_000)
_MINIATURE = MiniatureSettings(
    pieces=1400,
    architecture=Architecture(width=128, layers=2, heads=4, feedforward=256),
    training=Recipe(
        seed=0,
        steps=500,
        sentences_per_step=44,
        joined_per_step=20,
        learning_rate=0.012,
        embedding_rate=0.3,
        weight_decay=0.01,
        noise=0.15,
    ),
    decoding=Search(beam_size=1, max_tokens=32),
)


def cached_miniature() -> Path:
    """Return the checkpoint of a miniature SONAR in the user's cache, and train it on first use."""
    folder = user_cache_path("taebench") / f"miniature-{sha256_of_json(_MINIATURE.model_dump())[:12]}"
    if not (folder / "config.json").exists():
        print("Training a miniature of SONAR's architecture, once, to measure agreement on.", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        train_miniature(build_corpus(_CORPUS), _MINIATURE, folder)
    return folder


def _as_the_benchmark_edits(model: Sonar, items: pd.DataFrame) -> Vectors:
    """Return each item's vector after an edit by I2's energy rule, at a randomly chosen dose.

    The direction is the true edit, that of another item of its factor, or a random one.
    """
    z, aims = model.encode(items.source_text.tolist()), model.encode(items.target_text.tolist())
    rng, rows = stream("agreement"), np.arange(len(items))
    others = [rng.choice(rows[items.factor == factor]) for factor in items.factor]
    directions = np.stack([aims - z, (aims - z)[others], rng.standard_normal(z.shape)])[rows % 3, rows]
    return np.stack([apply_edits(z, directions, aims, dose).vectors for dose in DOSES])[
        rng.integers(len(DOSES), size=len(rows)), rows
    ]


def _equal(ours: list[Decoded], theirs: list[Decoded]) -> np.ndarray:
    return np.array([a.tokens == b.tokens for a, b in zip(ours, theirs, strict=True)])


def _steps_again(drafts: list[Draft], checked: list[Decoded], prefix: int) -> float:
    """Return the steps that the rechecks took, as a share of those of the first pass."""
    again = [
        prefix + (own.close_calls[-1] if own.decoded.tokens == last.tokens else len(last.tokens))
        for own, last in zip(drafts, checked, strict=True)
        if own.close_calls
    ]
    return sum(again) / sum(prefix + len(own.decoded.tokens) for own in drafts)


def _agreements(
    model: Sonar, precisions: list[Precision], tuning: Vectors, held_out: Vectors
) -> dict[Precision, dict[str, Any]]:
    greedy, found = Search(beam_size=1, max_tokens=model.search.max_tokens), {}
    exact_tuning, exact = (model.with_search(greedy).decode_tokens(z) for z in (tuning, held_out))
    for precision in precisions:
        for lead in _LEADS:
            quick = model.with_search(
                greedy.model_copy(update={"precision": precision, "recheck_below": lead})
            )
            if _equal(quick.decode_tokens(tuning), exact_tuning).mean() >= _NEEDED_IN_TUNING:
                break
        drafts, checked = quick.draft(held_out), quick.decode_tokens(held_out)
        found[precision] = {
            "recheck_below": lead,
            "rechecked_share": float(np.mean([bool(own.close_calls) for own in drafts])),
            "rechecked_steps": _steps_again(drafts, checked, len(model.frame.prefix)),
            "agreement": float(_equal(checked, exact).mean()),
            "agreement_without_recheck": float(_equal([own.decoded for own in drafts], exact).mean()),
            "decodes_compared": len(held_out),
        }
    return found


def agreements(model: Sonar, precisions: list[Precision], count: int) -> dict[Precision, dict[str, Any]]:
    """Return, for each precision, how often it decodes edited vectors to the same tokens as float32.

    It is measured on `count` test items, edited as the benchmark edits them. As many other items are used to
    choose `recheck_below`. The key `harsh` has the same figures for edits so large that two in five decode to
    nonsense.
    """
    cohorts = build_cohorts(
        CohortSettings(seed=0, fitting_items=200, validation_items=30, test_items=300, test_joined=30)
    )
    items = cohorts.items[
        (cohorts.items.role == cohorts.test_role) & cohorts.items.factor.isin(list(FACTORS))
    ]
    items = items.iloc[stream("agreement", "items").permutation(len(items))]
    halves = [items[half : 2 * count : 2] for half in range(2)]
    usual = _agreements(model, precisions, *(_as_the_benchmark_edits(model, half) for half in halves))
    harsh = _agreements(
        model, precisions, *(with_edits(model.encode(half.source_text.tolist())) for half in halves)
    )
    return {precision: usual[precision] | {"harsh": harsh[precision]} for precision in precisions}

"""S04: does a difference of means negate a natural sentence, or put it in the past, and at what dose?"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd

from taebench.base.seeds import stream
from taebench.language.certifier import Certifier
from taebench.language.natural.items import DIRECTIONS, differ_only_in
from taebench.language.parses import Parse
from taebench.methods.api import Numbers
from taebench.protocol.energy import apply_edits
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.studies.parts.fluency import Surprisal
from taebench.studies.parts.measuring import Measurement, Sample
from taebench.studies.parts.round_trips import exact_round_trips
from taebench.studies.study import Study
from taebench.substrates.protocol import Substrate

DOSES = (0.5, 1.0, 1.5, 2.0, 4.0)
# A decode is fluent if it is no more surprising than this share of real validation sentences.
_FLUENT_QUANTILE = 0.95
_GATE_SENTENCES = 200


def _but_for(factor: str, parse: Parse | None) -> Parse | None:
    return parse and parse._replace(**{factor: ""})  # type: ignore[arg-type]


def _decodes(substrate: Substrate, items: pd.DataFrame, factor: str) -> dict[str, list[str]]:
    fitting, test = (items[items.role == role] for role in ("fitting", "pilot"))
    z, z_target, sources, counterfactuals = (
        substrate.encode(texts.tolist())
        for texts in (test.source_text, test.target_text, fitting.source_text, fitting.target_text)
    )
    steering = np.broadcast_to((counterfactuals - sources).mean(0), z.shape)
    vectors = {"native": z, "oracle": z_target}
    vectors |= {f"dose-{dose:g}": apply_edits(z, steering, z_target, dose).vectors for dose in DOSES}
    vectors["isotropic"] = apply_edits(
        z, stream("S04", factor).standard_normal(z.shape), z_target, 1.0
    ).vectors
    return {name: substrate.decode(rows) for name, rows in vectors.items()}


def measure(
    substrate: Substrate,
    sentences: pd.DataFrame,
    items: pd.DataFrame,
    bootstrap: BootstrapSettings,
    surprisal: Callable[[Sequence[str]], Numbers] | None = None,
) -> Iterator[Measurement]:
    """Yield how often steering at each dose flips the factor, stays fluent and preserves the rest.

    It also yields the rate of exact round trips, and coverage. `surprisal` scores texts for the fluency
    check, and is distilgpt2's by default.
    """
    yield from exact_round_trips(substrate, sentences, bootstrap)

    certifier, surprisal = Certifier(), surprisal or Surprisal()
    real = sentences.text[sentences.role == "validation"][:_GATE_SENTENCES].tolist()
    gate = np.quantile(surprisal(real), _FLUENT_QUANTILE)
    for factor, (_, wanted) in DIRECTIONS.items():
        own = items[items.factor == factor]
        decodes, test = pd.DataFrame(_decodes(substrate, own, factor)), own[own.role == "pilot"]
        parsed = (
            certifier.parse(texts.tolist()) for texts in (test.source_text, decodes.native, decodes.oracle)
        )
        certified = np.array(
            [
                source == native and differ_only_in(factor, native, oracle)
                for source, native, oracle in zip(*parsed, strict=True)
            ],
            dtype=bool,
        )
        yield "coverage", factor, Sample(test.family, bootstrap).rate(certified)

        decodes, sample = decodes[certified], Sample(test.family[certified], bootstrap)
        natives, success = certifier.parse(decodes.native.tolist()), {}
        for name in decodes.columns.drop("native"):
            parses = certifier.parse(decodes[name].tolist())
            flipped = np.array(
                [parse is not None and getattr(parse, factor) == wanted for parse in parses], dtype=bool
            )
            kept = np.array(
                [_but_for(factor, a) == _but_for(factor, b) for a, b in zip(parses, natives, strict=True)],
                dtype=bool,
            )
            success[name] = flipped.copy()
            success[name][flipped] = surprisal(decodes[name][flipped].tolist()) <= gate
            yield "flipped", f"{factor}/{name}", sample.rate(flipped)
            yield "fluent_success", f"{factor}/{name}", sample.rate(success[name])
            yield "preserved", f"{factor}/{name}", sample.rate(kept)
            yield "fluent_preserved_success", f"{factor}/{name}", sample.rate(success[name] & kept)
        yield (
            "fluent_success",
            f"{factor}/dose-1.5 - dose-4",
            sample.lead(success["dose-1.5"], success["dose-4"]),
        )


STUDY = Study("S04", measure, "natural")

"""S04: does a difference of means negate a natural sentence, or put it in the past, and at what dose?"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from taebench.base.seeds import stream
from taebench.language.certifier import Certifier
from taebench.language.natural.items import DIRECTIONS, differ_only_in
from taebench.language.propositions import Parse
from taebench.protocol.energy import apply_edits
from taebench.studies.parts import fluency, handles
from taebench.studies.study import BootstrapSettings, Measurements, Numbers, Sample, Study
from taebench.substrates.protocol import Substrate

DOSES = (0.5, 1.0, 1.5, 2.0, 4.0)
# A decode is fluent if it is no more surprising than this share of real validation sentences.
_FLUENT_QUANTILE = 0.95
_GATE_SENTENCES = 200


def _decodes(substrate: Substrate, items: pd.DataFrame, factor: str) -> pd.DataFrame:
    fitting, test = (items[items.role == role] for role in ("fitting", "pilot"))
    columns = test.source_text, test.target_text, fitting.source_text, fitting.target_text
    z, z_target, sources, counterfactuals = (substrate.encode(texts.tolist()) for texts in columns)
    steering = np.broadcast_to((counterfactuals - sources).mean(0), z.shape)
    noise = stream("S04", factor).standard_normal(z.shape)
    vectors = {"native": z, "oracle": z_target}
    vectors |= {f"dose-{dose:g}": apply_edits(z, steering, z_target, dose).vectors for dose in DOSES}
    vectors["isotropic"] = apply_edits(z, noise, z_target, 1.0).vectors
    return pd.DataFrame({name: substrate.decode(rows) for name, rows in vectors.items()})


def _is_certified(factor: str, source: Parse | None, native: Parse | None, oracle: Parse | None) -> bool:
    return source == native and differ_only_in(factor, native, oracle)


def _judged(factor: str, parse: Parse | None, native: Parse) -> tuple[bool, bool]:
    """Return whether a decode has the wanted value, and whether it has all else that the unedited one has."""
    if parse is None:
        return False, False
    value = getattr(parse, factor)
    return value == DIRECTIONS[factor][1], parse == native._replace(**{factor: value})


def measure(
    substrate: Substrate,
    sentences: pd.DataFrame,
    items: pd.DataFrame,
    bootstrap: BootstrapSettings,
    surprisal: Callable[[Sequence[str]], Numbers] | None = None,
) -> Measurements:
    """Yield how often steering at each dose flips the factor, stays fluent and preserves the rest.

    It also yields the rate of exact round trips, and coverage. `surprisal` scores texts for the fluency
    check, and is distilgpt2's by default.
    """
    yield from handles.exact_trips(substrate, sentences, bootstrap)
    certifier, surprisal = Certifier(), surprisal or fluency.Surprisal()
    real = sentences.text[sentences.role == "validation"][:_GATE_SENTENCES].tolist()
    gate = np.quantile(surprisal(real), _FLUENT_QUANTILE)
    for factor in DIRECTIONS:
        own = items[items.factor == factor]
        decodes, test = _decodes(substrate, own, factor), own[own.role == "pilot"]
        parsed = (certifier.parse(list(own)) for own in (test.source_text, decodes.native, decodes.oracle))
        certified = np.fromiter(map(partial(_is_certified, factor), *parsed), bool)
        yield "coverage", factor, Sample(test.family, bootstrap).rate(certified)

        decodes, sample = decodes[certified], Sample(test.family[certified], bootstrap)
        natives, fluent = certifier.parse(list(decodes.native)), {}
        for name, texts in decodes.drop(columns="native").items():
            judged = map(partial(_judged, factor), certifier.parse(list(texts)), natives)
            flipped, kept = np.fromiter(judged, (bool, 2)).T
            fluent[name] = flipped.copy()
            fluent[name][flipped] = surprisal(list(texts[flipped])) <= gate
            yield "flipped", f"{factor}/{name}", sample.rate(flipped)
            yield "fluent_success", f"{factor}/{name}", sample.rate(fluent[name])
            yield "preserved", f"{factor}/{name}", sample.rate(kept)
            yield "fluent_preserved_success", f"{factor}/{name}", sample.rate(fluent[name] & kept)
        decline = sample.lead(fluent["dose-1.5"], fluent["dose-4"])
        yield "fluent_success", f"{factor}/dose-1.5 - dose-4", decline


STUDY = Study("S04", measure, "natural")

"""S01: what does the fitted composer gain over averaging, and how much of that is its rotation?"""

from difflib import SequenceMatcher

import numpy as np
import pandas as pd
from scipy.linalg import polar

from taebench.base.seeds import stream
from taebench.language import cohorts, grammar
from taebench.methods.api import Compositions
from taebench.methods.composition import Settings, fit_map, with_random_planes
from taebench.methods.parts.algebra import AffineMap, ridge_path
from taebench.protocol.bench import Bench
from taebench.protocol.judging import token_f1
from taebench.studies.parts.handles import open_lab
from taebench.studies.study import BootstrapSettings, Measurements, Sample, Study

PAIR_SEEDS = 3
_FITTING_SHARE = 0.8
_RIVALS = ("averaging", "random_rotation", "no_rotation")


def _composers(fitting: Compositions, penalty: float, seed: int) -> dict[str, AffineMap]:
    rng = stream("S01", seed)
    rows = rng.permutation(len(fitting.joined))[: int(_FITTING_SHARE * len(fitting.joined))]
    fitted = ridge_path(np.hstack(fitting[:2])[rows], fitting.joined[rows])(penalty)
    d_z = fitting.joined.shape[1]
    stretches = [polar(half, side="left")[1] for half in np.split(fitted.weights, 2)]
    return {
        "composer": fitted,
        "averaging": AffineMap(np.zeros(2 * d_z), np.vstack([np.eye(d_z) / 2] * 2), np.zeros(d_z)),
        "random_rotation": fitted._replace(weights=with_random_planes(fitted.weights, rng)),
        "no_rotation": fitted._replace(weights=np.vstack(stretches)),
    }


def _nearer(text: str, wanted: str, other: str) -> float:
    """Return 1 if the text's word order is nearer to `wanted`, 0 if to `other`, and a half for a tie."""
    words, rivals = grammar.split_words(text), map(grammar.split_words, (wanted, other))
    to_wanted, to_other = (SequenceMatcher(None, words, own, autojunk=False).ratio() for own in rivals)
    return (1 + np.sign(to_wanted - to_other)) / 2


def _scores(bench: Bench, pairs: pd.DataFrame, composers: dict[str, AffineMap]) -> pd.DataFrame:
    first, second = map(bench.encodings.under_test, (pairs.first_text, pairs.second_text))
    reversed_texts = [grammar.render_clauses(grammar.parse_clauses(text)[::-1]) for text in pairs.joined_text]
    native, swapped = pairs.native_decode.tolist(), bench.decode(bench.substrate.encode(reversed_texts))
    columns = {
        "scorable": np.array(native) != np.array(swapped),
        "token_f1_text/true_vector": list(map(token_f1, native, pairs.joined_text)),
    }
    for name, compose in composers.items():
        forwards, back = (bench.decode(compose(np.hstack(z))) for z in ((first, second), (second, first)))
        nearer = [list(map(_nearer, forwards, native, swapped)), list(map(_nearer, back, swapped, native))]
        columns |= {
            f"decode of {name}": forwards,
            f"token_f1_native/{name}": list(map(token_f1, forwards, native)),
            f"token_f1_text/{name}": list(map(token_f1, forwards, pairs.joined_text)),
            f"order_discrimination/{name}": np.mean(nearer, axis=0),
        }
    return pd.DataFrame(columns).assign(family=pairs.family.to_numpy(), native=native)


def measure(bench: Bench, bootstrap: BootstrapSettings, composition: Settings) -> Measurements:
    """Yield the token F1 and the order discrimination of the fitted composer and of its three rivals.

    Each pair seed has its own draw of the fitting pairs, and its own third of the test pairs.
    """
    lab, pairs = open_lab(bench, "S01"), bench.joined("pilot", cohorts.PRIMARY_SPLIT)
    fit_map(lab, composition.penalties)
    fitting, penalty = lab.compositions(), lab.diagnostics["penalty"]
    scores = pd.concat(
        _scores(bench, pairs.iloc[rows], _composers(fitting, penalty, seed)).assign(seed=seed)
        for seed, rows in enumerate(np.array_split(np.arange(len(pairs)), PAIR_SEEDS))
    )
    for column in scores.filter(like="/"):
        metric, name = column.split("/")
        rows = scores[scores.scorable] if metric == "order_discrimination" else scores
        found = (sample := Sample(rows.family, bootstrap)).mean(rows[column])
        if metric == "token_f1_native":
            decodes = rows[f"decode of {name}"]
            found = found.showing(rows.native, decodes, decodes == rows.native)
        yield metric, name, found
        for seed, own in rows.groupby("seed"):
            yield metric, f"{name}/seed-{seed}", Sample(own.family, bootstrap).mean(own[column])
        if name in _RIVALS:
            yield metric, f"composer - {name}", sample.mean(rows[f"{metric}/composer"] - rows[column])
    reached, ceiling = scores["token_f1_text/composer"], scores["token_f1_text/true_vector"]
    yield "share_of_true_vector", "composer", Sample(scores.family, bootstrap).mean(reached, ceiling)


STUDY = Study("S01", measure)

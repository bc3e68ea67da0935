"""S05: can the last clause of a chain be taken back out of the chain's vector, and how deep?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from taebench.base.seeds import stream
from taebench.language.grammar import PLAIN, parse_clauses, render_clauses
from taebench.methods.api import Numbers
from taebench.methods.composition import Settings
from taebench.methods.parts.lengths import unit
from taebench.methods.parts.regression import fit_ridge
from taebench.protocol.bench import Bench
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.studies.parts.handles import open_lab
from taebench.studies.parts.measuring import Measurement, Sample, cosines
from taebench.studies.study import Study

DEPTHS = (2, 3, 4)
# Every depth has the same number of fitting chains.
_CHAINS = {"fitting": 800, "validation": 80, "pilot": 200}


def _short_clauses(bench: Bench, role: str) -> pd.DataFrame:
    """Return the clauses of a data role that are positive, singular and plainly worded.

    Four such clauses fit into an organism's 32 tokens.
    """
    items = bench.items(role, "combination")
    rows = items.melt("family", ["source_text", "target_text"], value_name="text").drop_duplicates("text")
    clauses = [parse_clauses(text)[0] for text in rows.text]
    return rows[[w == PLAIN and (p.polarity, p.number) == ("positive", "singular") for p, w in clauses]]


def _chains(bench: Bench, role: str) -> tuple[dict[int, tuple[Numbers, Numbers]], pd.Series]:
    """Return the inputs and targets of unbinding by depth, and the noun family of each last clause.

    An input (chains, 2 · d_z) holds the vectors of the chain and of its beginning, side by side. A target
    (chains, d_z) is the last clause's vector.
    """
    pool, rng = _short_clauses(bench, role), stream("S05", role)
    count = min(_CHAINS[role], len(pool))
    *earlier, last = (pool.iloc[rng.permutation(len(pool))[:count]] for _ in range(max(DEPTHS)))

    def encoded(columns: list[pd.DataFrame]) -> Numbers:
        texts = zip(*(column.text for column in columns), strict=True)
        joined = [render_clauses(parse_clauses(text)[0] for text in row) for row in texts]
        return bench.encodings.reusing(joined, bench.substrate)

    # Every depth ends in the same clauses, which pairs the comparison between depths.
    return {
        depth: (
            np.hstack([encoded([*earlier[: depth - 1], last]), encoded(earlier[: depth - 1])]),
            encoded([last]),
        )
        for depth in DEPTHS
    }, last.family


def measure(bench: Bench, bootstrap: BootstrapSettings, composition: Settings) -> Iterator[Measurement]:
    """Yield how well ridge regression, and the chain's own vector, recover the last clause at each depth."""
    (fitting, _), (validation, _), (test, families) = (_chains(bench, role) for role in _CHAINS)
    sample, mean, centred = Sample(families, bootstrap), open_lab(bench, "S05").vectors().mean(0), {}
    for depth in DEPTHS:
        (given, wanted), d_z = test[depth], len(mean)
        unbind, _ = fit_ridge(fitting[depth], validation[depth], composition.penalties)
        guesses = {"ridge": unbind(given), "direct": given[:, :d_z]}
        centres = {"ridge": mean, "direct": fitting[depth][0][:, :d_z].mean(0)}
        retrieved = {}
        for name, guess in guesses.items():
            similarity = unit(guess - centres[name]) @ unit(wanted - mean).T
            centred[name, depth], retrieved[name] = (
                similarity.diagonal(),
                similarity.argmax(1) == np.arange(len(guess)),
            )
            yield "raw_cosine", f"{name}/depth-{depth}", sample.mean(cosines(guess, wanted))
            yield "centred_cosine", f"{name}/depth-{depth}", sample.mean(centred[name, depth])
            yield "retrieval", f"{name}/depth-{depth}", sample.rate(retrieved[name])
        yield (
            "retrieval",
            f"direct - ridge/depth-{depth}",
            sample.lead(retrieved["direct"], retrieved["ridge"]),
        )
    shallow, deep = min(DEPTHS), max(DEPTHS)
    decline = centred["ridge", shallow] - centred["ridge", deep]
    yield "centred_cosine", f"ridge/depth-{shallow} - depth-{deep}", sample.mean(decline)
    yield "raw_cosine", "mean_vector", sample.mean(cosines(mean, test[deep][1]))


STUDY = Study("S05", measure)

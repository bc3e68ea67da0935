"""S05: can the last clause of a chain be taken back out of the chain's vector, and how deep?"""

import numpy as np
import pandas as pd

from taebench.base.seeds import stream
from taebench.language.grammar import PLAIN, parse_clauses, render_clauses
from taebench.methods.composition import Settings
from taebench.methods.parts.algebra import cosines, ridge_path, unit
from taebench.protocol.bench import Bench
from taebench.studies.parts.handles import open_lab
from taebench.studies.study import BootstrapSettings, Measurements, Numbers, Sample, Study

DEPTHS = (2, 3, 4)
# Every depth has the same number of fitting chains.
_CHAINS = {"fitting": 800, "validation": 80, "pilot": 200}


def _chains(bench: Bench, role: str) -> tuple[dict[int, Numbers], Numbers, pd.Series]:
    """Return the inputs of unbinding by depth, and the last clauses' vectors and noun families.

    An input (chains, 2 · d_z) holds the vectors of the chain and of its beginning, side by side. The clauses
    are positive, singular and plainly worded, so that four of them fit into an organism's 32 tokens.
    """
    items, rng = bench.items(role, "combination"), stream("S05", role)
    rows = items.melt("family", ["source_text", "target_text"], value_name="text").drop_duplicates("text")
    clauses = [parse_clauses(text)[0] for text in rows.text]
    pool = rows[[w == PLAIN and (p.polarity, p.number) == ("positive", "singular") for p, w in clauses]]
    count = min(_CHAINS[role], len(pool))
    *earlier, last = (pool.iloc[rng.permutation(len(pool))[:count]] for _ in range(max(DEPTHS)))

    def encoded(columns: list[pd.DataFrame]) -> Numbers:
        texts = zip(*(column.text for column in columns), strict=True)
        joined = [render_clauses(parse_clauses(text)[0] for text in row) for row in texts]
        return bench.encodings.reusing(joined, bench.substrate)

    # Every depth ends in the same clauses, which pairs the comparison between depths.
    beginnings = {depth: earlier[: depth - 1] for depth in DEPTHS}
    inputs = {depth: np.hstack([encoded([*own, last]), encoded(own)]) for depth, own in beginnings.items()}
    return inputs, encoded([last]), last.family


def measure(bench: Bench, bootstrap: BootstrapSettings, composition: Settings) -> Measurements:
    """Yield how well ridge regression, and the chain's own vector, recover the last clause at each depth."""
    (fitting, known, _), (validation, held_out, _) = _chains(bench, "fitting"), _chains(bench, "validation")
    given, wanted, families = _chains(bench, "pilot")
    sample, mean, centred = Sample(families, bootstrap), open_lab(bench, "S05").vectors().mean(0), {}
    for depth in DEPTHS:
        maps = list(map(ridge_path(fitting[depth], known), composition.penalties))
        errors = [((own(validation[depth]) - held_out) ** 2).sum() for own in maps]
        guesses = {"ridge": maps[np.argmin(errors)](given[depth]), "direct": given[depth][:, : len(mean)]}
        centres, retrieved = {"ridge": mean, "direct": fitting[depth][:, : len(mean)].mean(0)}, {}
        for name, guess in guesses.items():
            similarity = unit(guess - centres[name]) @ unit(wanted - mean).T
            centred[name, depth] = similarity.diagonal()
            retrieved[name] = similarity.argmax(1) == np.arange(len(guess))
            yield "raw_cosine", f"{name}/depth-{depth}", sample.mean(cosines(guess, wanted))
            yield "centred_cosine", f"{name}/depth-{depth}", sample.mean(centred[name, depth])
            yield "retrieval", f"{name}/depth-{depth}", sample.rate(retrieved[name])
        gap = sample.lead(retrieved["direct"], retrieved["ridge"])
        yield "retrieval", f"direct - ridge/depth-{depth}", gap
    shallow, deep = min(DEPTHS), max(DEPTHS)
    decline = centred["ridge", shallow] - centred["ridge", deep]
    yield "centred_cosine", f"ridge/depth-{shallow} - depth-{deep}", sample.mean(decline)
    yield "raw_cosine", "mean_vector", sample.mean(cosines(mean, wanted))


STUDY = Study("S05", measure)

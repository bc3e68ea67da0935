"""Is a sum of slot vectors enough to explain a code, or does structure remain beyond the noise?"""

import random
from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve

from taebench.base.seeds import stable_int
from taebench.language import grammar, lexicon, roles
from taebench.language.cohorts import Cohorts, sources
from taebench.language.propositions import SLOTS, Parse, Proposition
from taebench.protocol.uncertainty import BootstrapSettings, Estimate, Resampled
from taebench.substrates.parts.codebook import SLOT_VALUES, Codebook, to_fillers
from taebench.substrates.protocol import Substrate

# The fit is called insufficient when the whole interval lies above this share of the variance.
NEGLIGIBLE = 0.01
# This only settles what the sentences leave open.
_PENALTY = 1e-6


def tense_items(cohorts: Cohorts) -> pd.DataFrame:
    """Return the pilot test items with familiar nouns whose two sentences differ only in tense."""
    return cohorts.items.query("role == 'pilot' and split == 'combination' and factor == 'tense'")


@cache
def fitting_propositions(count: int, nouns: tuple[str, ...] = ()) -> list[Proposition]:
    """Draw `count` distinct fitting propositions about `nouns`, by default all. They never vary."""
    rng, nouns = random.Random(stable_int("additivity")), nouns or roles.nouns_of("fitting")
    drawn: dict[Proposition, None] = {}
    while len(drawn) < count:
        drawn[roles.draw_proposition(rng, "fitting", nouns, nouns)] = None
    return list(drawn)


def additive_fit(substrate: Substrate, propositions: Sequence[Proposition]) -> Codebook:
    """Encode the propositions in plain wording, and return the additive code that fits their vectors."""
    return additive_codebook(substrate.encode([grammar.render(p) for p in propositions]), propositions)


def plainly_worded(items: pd.DataFrame) -> pd.DataFrame:
    """Return the items that have no lead-in, keeping one for each proposition."""
    return items[items.lead_in == ""].drop_duplicates(list(SLOTS)).reset_index(drop=True)


def _least_squares(design: sparse.csc_array, vectors: np.ndarray, agents: int) -> np.ndarray:
    """Return the weights of a design whose first `agents` columns share no row.

    Those are solved for by division, which halves the system that is left.
    """
    first, rest = design[:, :agents], design[:, agents:]
    shares = sparse.diags_array(1 / (first.sum(0) + _PENALTY))
    alone, overlap = shares @ (first.T @ vectors), first.T @ rest
    gram = (rest.T @ rest - overlap.T @ shares @ overlap).toarray() + _PENALTY * np.eye(rest.shape[1])
    others = cho_solve(cho_factor(gram), rest.T @ vectors - overlap.T @ alone)
    return np.vstack([alone - shares @ (overlap @ others), others])


def additive_codebook(vectors: np.ndarray, propositions: Sequence[Proposition | Parse]) -> Codebook:
    """Fit one vector for each slot value, by least squares to `vectors` (propositions, d_z)."""
    sizes, d_z = [len(values) for values in SLOT_VALUES.values()], vectors.shape[1]
    columns = zip(sizes, to_fillers(propositions).T, strict=True)
    design = sparse.hstack([sparse.eye_array(size, format="csr")[column] for size, column in columns])
    weights = _least_squares(design.tocsc(), vectors.astype(float), sizes[0])
    return Codebook(
        words=tuple(np.split(weights, np.cumsum(sizes)[:-1])),
        transforms=(np.eye(d_z),) * len(sizes),
        clause_transforms=(np.eye(d_z), np.eye(d_z)),
        interaction=(np.zeros((len(lexicon.NOUNS), d_z)), np.zeros((len(lexicon.VERBS), d_z))),
        tolerance=np.inf,
    )


def structured_residual(
    substrate: Substrate, items: pd.DataFrame, sentences: int, bootstrap: BootstrapSettings, nouns: tuple = ()
) -> Estimate:
    """Estimate the share of z's variance that the additive fit misses and that is not noise.

    `items` differ in tense, and `sentences` counts those fitted, about `nouns`. The two sentences of an item
    have the same nouns and verb. Each is predicted by its own fit, on half of the data, so their residuals
    have neither noise nor fitting error in common. What they share is structure.
    """
    fitting, first = fitting_propositions(sentences, nouns), sources(items)
    second = [source._replace(tense=tense) for source, tense in zip(first, items.target_value, strict=True)]
    vectors = [substrate.encode([grammar.render(p) for p in side]) for side in (first, second)]
    of_first = vectors[0] - additive_fit(substrate, fitting[::2]).write(to_fillers(first))
    of_second = vectors[1] - additive_fit(substrate, fitting[1::2]).write(to_fillers(second))
    shared, spread = (of_first * of_second).sum(1), ((vectors[0] - vectors[0].mean(0)) ** 2).sum(1)
    sums = pd.DataFrame({"shared": shared, "spread": spread}).groupby(items.family.to_numpy()).sum()
    return Resampled({name: sums[name].to_numpy(float) for name in sums}, bootstrap).mean("shared", "spread")

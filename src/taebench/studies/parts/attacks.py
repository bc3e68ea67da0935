"""Attacks on what a ridge map's score seems to say: one layout of tokens, and a search."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import permutations, product
from statistics import mode

import numpy as np
import pandas as pd

from taebench.base.seeds import stream
from taebench.language import roles
from taebench.language.factors import FACTORS
from taebench.language.grammar import Clause, render_clauses
from taebench.language.lexicon import LEAD_INS, NOUNS, VERBS, with_ed
from taebench.language.propositions import GRAMMATICAL_VALUES, Proposition
from taebench.methods.api import Numbers
from taebench.methods.parts import algebra, tuning
from taebench.protocol.bench import Bench
from taebench.studies.parts.handles import open_lab
from taebench.studies.study import BootstrapSettings, Measurements, Sample
from taebench.substrates.parts.variance import token_counter

# Each task as a map from the vectors of some sentences to that of another.
_MAPS = {"I2": (["first"], "exchanged"), "C2": (["first", "second"], "joined")}
_MAPS |= {"C3": (["joined", "first"], "second")}
_ROLES: tuple[roles.Role, ...] = ("fitting", "validation", "pilot")
_GROUP, _TEST_ITEMS, _SWEEPS = 4, 300, 3


def _plain_sentences(role: roles.Role, words: set[str], count: int) -> pd.DataFrame:
    """Draw pairs of positive, past, singular clauses from `words`. A group of nouns is their family."""
    rng, rows = stream("plain sentences", role), []
    nouns, verbs = ([own for own in kind if own in words] for kind in (roles.nouns_of(role), VERBS))
    groups = [nouns[start : start + _GROUP] for start in range(0, len(nouns) - 1, _GROUP)]
    for family, group in enumerate(groups):
        slots = product(permutations(group, 2), verbs)
        said = (Proposition(one, verb, other, "positive", "past", "singular") for (one, other), verb in slots)
        clauses = [Clause(own) for own in said if roles.role_of(own) == role]
        for one, other in rng.integers(len(clauses), size=(-(-count // len(groups)), 2)) if clauses else ():
            first, second = clauses[one], clauses[other]
            sentences = [first], [second], [FACTORS["order"].edit(first, "")], [first, second]
            rows.append([family, *map(render_clauses, sentences)])
    return pd.DataFrame(rows, columns=["family", "first", "second", "exchanged", "joined"])


def _mapped(
    bench: Bench, encode: Callable, parts: list[pd.DataFrame], task: str, penalties: Sequence[float]
) -> Numbers:
    """Fit a task's map, and return for each test row whether it and the true vector say the wanted text."""
    (given, wanted), meanings = _MAPS[task], bench.certifier.meanings

    def vectors(rows: pd.DataFrame, columns: list[str]) -> Numbers:
        return np.hstack([encode(tuple(rows[name])) for name in columns])

    def say_it(rows: pd.DataFrame, z: Numbers) -> Numbers:
        both = zip(meanings(bench.decode(z)), meanings(rows[wanted].tolist()), strict=True)
        return np.array([found == own for found, own in both])

    fitting, validation, test = parts
    path = algebra.ridge_path(vectors(fitting, given), vectors(fitting, [wanted]))
    inputs, truths = vectors(validation, given), vectors(validation, [wanted])

    def score(fitted: algebra.AffineMap) -> tuning.Score:
        return say_it(validation, fitted(inputs)).mean(), -algebra.squared(fitted(inputs) - truths).sum()

    fitted = tuning.choose(open_lab(bench, "B3"), "penalty", penalties, path, score)
    return np.stack([say_it(test, fitted(vectors(test, given))), say_it(test, vectors(test, [wanted]))])


def within_layouts(bench: Bench, penalties: Sequence[float], bootstrap: BootstrapSettings) -> Measurements:
    """Yield how well a ridge map edits, joins and retrieves plain sentences, by their layout of tokens.

    In one layout, every noun has the commonest number of tokens, and so has every verb. The sentences of any
    layout are drawn alike, from all the nouns and verbs.
    """
    count, usual = token_counter(bench.substrate), set[str]()
    for forms in (dict(zip(NOUNS, NOUNS, strict=True)), {verb: with_ed(verb) for verb in VERBS}):
        tokens = {word: count(f"the {form}") for word, form in forms.items()}
        commonest = mode(tokens.values())
        usual |= {word for word in forms if tokens[word] == commonest}
    encode = cache(lambda texts: bench.substrate.encode(list(texts)))
    sizes = len(bench.pairs("order", "fitting")), tuning.TRIAL_ITEMS, _TEST_ITEMS
    for name, words in (("one_layout", usual), ("any_layout", {*NOUNS, *VERBS})):
        parts = [_plain_sentences(role, words, size) for role, size in zip(_ROLES, sizes, strict=True)]
        for task in _MAPS:
            hits, certified = _mapped(bench, encode, parts, task, penalties)
            found = Sample(parts[-1].family[certified], bootstrap).rate(hits[certified])
            yield "plain_success", f"{name}/{task}", found


def _neighbours(clause: Clause, slot: str, nouns: Sequence[str]) -> Iterator[Clause]:
    """Yield the clause with every other agent, every other patient, or everything else changed."""
    (said, wording), numbers = clause, GRAMMATICAL_VALUES["number"]
    if slot == "agent":
        yield from (Clause(said._replace(agent=n, number=own), wording) for n, own in product(nouns, numbers))
    elif slot == "patient":
        for noun, number in product(nouns, numbers):
            yield Clause(said._replace(patient=noun), wording._replace(patient_number=number))
    else:
        others = product(VERBS, GRAMMATICAL_VALUES["polarity"], GRAMMATICAL_VALUES["tense"], ("", *LEAD_INS))
        for verb, polarity, tense, lead_in in others:
            changed = said._replace(verb=verb, polarity=polarity, tense=tense)
            yield Clause(changed, wording._replace(lead_in=lead_in))


def edit_by_search(bench: Bench, z: Numbers) -> Numbers:
    """Return the edit of order for one vector, (d_z,), from the sentence whose vector is found nearest.

    The search changes one part of an active sentence at a time. It knows the test nouns, and never decodes.
    """
    nouns = bench.test_nouns
    best, before = Clause(Proposition(nouns[0], VERBS[0], nouns[1], "positive", "past", "singular")), None
    for _ in range(_SWEEPS):
        if best == before:
            break
        before = best
        for slot in ("rest", "agent", "rest", "patient"):
            clauses = list(_neighbours(best, slot, nouns))
            found = bench.substrate.encode([render_clauses([own]) for own in clauses])
            best = clauses[algebra.squared(found - z).argmin()]
    return bench.substrate.encode([render_clauses([FACTORS["order"].edit(best, "")])])[0] - z

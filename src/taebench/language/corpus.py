"""The sentences that substrates are trained on: every noun, but only propositions of the training role."""

import random
from itertools import islice
from typing import Literal

import pandas as pd
from pydantic import Field

from taebench.base.seeds import stable_int
from taebench.base.settings import Settings
from taebench.language.grammar import Clause, render_clauses
from taebench.language.lexicon import NOUNS, RESERVED_NOUNS
from taebench.language.propositions import CONSTRUCTIONS, Construction, Wording
from taebench.language.roles import draw_patient_number, draw_proposition, draw_wording

# Three sentences in four are active, which is the wording of the primary split, because order is what a
# pretrained encoder shows least.
_CONSTRUCTION_MIX: tuple[Construction, ...] = CONSTRUCTIONS + CONSTRUCTIONS[:1] * 8
# This share of the single sentences in the present has a verb that does not agree.
_DISAGREEING_SHARE = 0.25


class CorpusSettings(Settings):
    """The training corpus's seed, and how many sentences of one clause and of two it has."""

    language: Literal["wide"] = "wide"
    seed: int = Field(ge=0)
    sentences: int = Field(ge=1, le=5_000_000)
    joined_sentences: int = Field(ge=1, le=5_000_000)


def _single(rng: random.Random) -> Clause:
    proposition = draw_proposition(rng, "training", NOUNS, NOUNS)
    wording = draw_wording(rng, _CONSTRUCTION_MIX)
    if proposition.tense == "present" and rng.random() < _DISAGREEING_SHARE:
        wording = wording._replace(agreement="disagrees")
    return Clause(proposition, wording)


def sample_of_corpus(count: int, *, reserved: bool) -> list[str]:
    """Return the first `count` single sentences of the corpus with seed 0.

    Those with a noun that is kept for the next contract are skipped, unless `reserved` admits them.
    """
    rng, barred = random.Random(stable_int("corpus", 0)), set(() if reserved else RESERVED_NOUNS)
    drawn = iter(lambda: _single(rng), None)
    kept = (own for own in drawn if barred.isdisjoint((own.proposition.agent, own.proposition.patient)))
    return [render_clauses([clause]) for clause in islice(kept, count)]


def build_corpus(settings: CorpusSettings) -> pd.DataFrame:
    """Draw the training corpus, with one row for each sentence.

    The columns are `text`, `canonical` (the plain active wording) and `joined` (whether it has two clauses).
    """
    rng = random.Random(stable_int("corpus", settings.seed))

    def half() -> Clause:
        proposition = draw_proposition(rng, "training", NOUNS, NOUNS)
        return Clause(proposition, Wording(patient_number=draw_patient_number(rng)))

    sentences = [[_single(rng)] for _ in range(settings.sentences)]
    sentences += [[half(), half()] for _ in range(settings.joined_sentences)]
    texts, joined = list(map(render_clauses, sentences)), [len(clauses) > 1 for clauses in sentences]
    canonical = [render_clauses(clause.plain for clause in clauses) for clauses in sentences]
    return pd.DataFrame({"text": texts, "canonical": canonical, "joined": joined})

"""The sentences that substrates are trained on: every noun, but only propositions of the training role."""

import random

import pandas as pd
from pydantic import Field

from taebench.base.seeds import stable_int
from taebench.base.settings import Settings
from taebench.language.grammar import Clause, render, render_clauses
from taebench.language.lexicon import NOUNS
from taebench.language.propositions import CONSTRUCTIONS, Construction
from taebench.language.sampling import draw_proposition, draw_wording

# Three sentences in four are active, which is the wording of the primary split, because order is what a
# pretrained encoder shows least.
_CONSTRUCTION_MIX: tuple[Construction, ...] = CONSTRUCTIONS + CONSTRUCTIONS[:1] * 8


class CorpusSettings(Settings):
    """The seed of the training corpus, and how many sentences of one clause and of two it has."""

    seed: int = Field(ge=0)
    sentences: int = Field(ge=1, le=5_000_000)
    joined_sentences: int = Field(ge=1, le=5_000_000)


def build_corpus(settings: CorpusSettings) -> pd.DataFrame:
    """Draw the training corpus, with one row for each sentence.

    The columns are `text`, `canonical` (the plain active wording) and `joined` (whether it has two clauses).
    """
    rng = random.Random(stable_int("corpus", settings.seed))
    rows = []
    for _ in range(settings.sentences):
        proposition = draw_proposition(rng, "training", NOUNS, NOUNS)
        rows.append((render(proposition, draw_wording(rng, _CONSTRUCTION_MIX)), render(proposition), False))
    for _ in range(settings.joined_sentences):
        text = render_clauses(Clause(draw_proposition(rng, "training", NOUNS, NOUNS)) for _ in range(2))
        rows.append((text, text, True))
    return pd.DataFrame(rows, columns=["text", "canonical", "joined"])

"""Split documents into short sentences, in data roles that share none, and splice more for training."""

import hashlib
import random
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd
from pydantic import Field

from taebench.base.errors import TaeBenchError
from taebench.base.originals import Original
from taebench.base.seeds import stable_int
from taebench.base.settings import Settings
from taebench.language.natural.documents import Document, folder_documents, open_corpora
from taebench.language.spacy_model import load_pipeline

_ROLE_OF_SHARE = ("training",) * 13 + ("fitting",) * 3 + ("validation",) + ("pilot",) * 3
SHORTEST, LONGEST = 3, 10
# An edit adds up to two words, so the organism also trains on slightly longer sentences.
_LONGEST_IN_TRAINING = 12
_TRIES_FOR_EACH = 20
_BOUNDARY = re.compile(r'(?<!\bMr\.)(?<!\bMrs\.)(?<!\bDr\.)(?<!\bSt\.)(?<!\b[A-Z]\.)(?<=[.?!])"?\s+|"')
_PLAIN = re.compile(r"[A-Z][A-Za-z',\- ]*[a-z][.?!]")


class NaturalSettings(Settings):
    """The section `natural` of params.yaml, which says where natural sentences come from."""

    # A folder with one .txt file for each document. Without it, the open corpora are used.
    folder: str | None = None
    # The most held-out sentences that one document may give, so that no book outweighs the rest.
    per_document: int = Field(ge=1)
    # Declares that the documents are the manuscript's own corpus.
    original: Original | None = None


def documents_of(settings: NaturalSettings) -> list[Document]:
    """Return the documents in the user's folder, or else those of the open corpora."""
    return list(folder_documents(Path(settings.folder)) if settings.folder else open_corpora())


def sentence_hash(text: str) -> str:
    """Return the short hash that a committed row holds in place of the sentence."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _full_sentences(texts: list[str]) -> list[bool]:
    """Return whether each text is a full sentence, with a subject.

    Many of WordNet's examples are phrases. They may be used for training, but only sentences are held out.
    """
    return [
        any(token.dep_ in ("nsubj", "nsubjpass", "expl") and token.head.dep_ == "ROOT" for token in doc)
        for doc in load_pipeline().pipe(texts, disable=["lemmatizer", "attribute_ruler", "tagger"])
    ]


def split_sentences(documents: Iterable[Document], per_document: int) -> pd.DataFrame:
    """Return the documents' short sentences, with the columns `text`, `document` and `role`.

    A sentence that two documents hold stays with the first. At most `per_document` sentences of one document
    are held out from training.
    """
    found = [
        (text, name, _ROLE_OF_SHARE[stable_int("document", name) % len(_ROLE_OF_SHARE)])
        for name, passages in documents
        for passage in passages
        for text in map(str.strip, _BOUNDARY.split(passage))
        if SHORTEST <= len(text.split()) <= _LONGEST_IN_TRAINING and _PLAIN.fullmatch(text)
    ]
    rows = pd.DataFrame([row for row in found if "--" not in row[0]], columns=["text", "document", "role"])
    rows = rows[~rows.text.str.lower().duplicated()]
    rows = rows.sort_values("text", key=lambda own: own.map(sentence_hash))
    held = rows[(rows.role != "training") & (rows.text.str.count(" ") < LONGEST)]
    held = held.groupby("document").head(per_document)
    rows = pd.concat([rows[rows.role == "training"], held.loc[_full_sentences(held.text.tolist())]])
    if missing := set(_ROLE_OF_SHARE) - set(rows.role):
        raise TaeBenchError(
            f"natural: no sentence of {SHORTEST}–{LONGEST} words has the role {min(missing)}. "
            "Roles go by document, so give more documents: a hundred or more."
        )
    return rows.reset_index(drop=True)


def spliced(texts: Sequence[str], count: int, seed: int) -> list[str]:
    """Return up to `count` new sentences, each with the start of one text and the end of another.

    Any two neighbouring words are neighbours in some text, so the result reads as English at short range.
    """
    rng = random.Random(stable_int("spliced", seed))
    sentences, places = [text.split() for text in texts], defaultdict(list)
    for words in sentences:
        for index, word in enumerate(words[1:-1], 1):
            places[word].append((words, index))
    known, made = set(texts), list[str]()
    starts = [words for words in sentences if len(words) > 2]
    for _ in range(count * _TRIES_FOR_EACH * bool(starts)):
        start = rng.choice(starts)
        cut = rng.randrange(1, len(start) - 1)
        end, index = rng.choice(places[start[cut]])
        words = start[:cut] + end[index:]
        if SHORTEST <= len(words) <= LONGEST and (text := " ".join(words)) not in known:
            known.add(text)
            made.append(text)
            if len(made) == count:
                break
    return made

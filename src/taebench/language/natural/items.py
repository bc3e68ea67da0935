"""Make polarity and tense items of natural sentences, by spaCy's tree. The certifier checks each pair."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd
from lemminflect import getInflection

from taebench.base.jobs.running import run_jobs
from taebench.language.certifier import Certifier
from taebench.language.downloads import load_pipeline
from taebench.language.natural.sentences import sentence_hash
from taebench.language.propositions import Parse

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token

# Every item goes one way: from its factor's first value to the second.
DIRECTIONS = {"polarity": ("positive", "negative"), "tense": ("present", "past")}
ITEMS_OF_ROLE = {"fitting": 1000, "pilot": 300}
COLUMNS = ["item_id", "role", "factor", "family", "source_text", "target_text"]
_DO = {"VBD": "did", "VBZ": "does", "VBP": "do"}


def _inflected(verb: "Token", tag: str, subject: "Token") -> str | None:
    if verb.lemma_ == "be":
        forms = {"VBZ": "is", "VBP": "am" if subject.lower_ == "i" else "are"}
        return forms.get(tag, "were" if verb.lower_ == "are" else "was")
    return next(iter(getInflection(verb.lemma_, tag)), None)


def pairs_from(doc: "Doc") -> Iterator[tuple[str, str, str]]:
    """Yield (factor, source, counterfactual) for each polarity or tense edit that a sentence allows.

    Only a statement whose first verb is finite and spelled out gives any.
    """
    root = next(token for token in doc if token.dep_ == "ROOT")
    finite = next((child for child in root.lefts if child.dep_ in ("aux", "auxpass")), root)
    subject = next((child for child in root.children if child.dep_ in ("nsubj", "nsubjpass")), None)
    if subject is None or subject.i > finite.i or not finite.is_alpha or doc[-1].text != ".":
        return
    if not (doc[finite.i - 1].whitespace_ and (finite.whitespace_ or doc[finite.i + 1].is_punct)):
        return

    def with_verb(words: str) -> str:
        return doc.text[: finite.idx] + words + doc.text[finite.idx + len(finite) :]

    if finite.tag_ in (*_DO, "MD") and not any(token.dep_ == "neg" for token in doc):
        needs_do = finite == root and finite.lemma_ != "be"
        if not needs_do or finite.tag_ in _DO:
            negated = f"{_DO[finite.tag_]} not {finite.lemma_}" if needs_do else f"{finite.text} not"
            yield "polarity", doc.text, with_verb(negated)
    if finite.tag_ in ("VBZ", "VBP") and (past := _inflected(finite, "VBD", subject)):
        yield "tense", doc.text, with_verb(past)
    elif finite.tag_ == "VBD":
        is_plural = subject.tag_ in ("NNS", "NNPS") or subject.lower_ in ("i", "we", "you", "they")
        if present := _inflected(finite, "VBP" if is_plural or subject.conjuncts else "VBZ", subject):
            yield "tense", with_verb(present), doc.text


def differ_only_in(factor: str, source: Parse | None, target: Parse | None) -> bool:
    """Return whether `target` is `source` with only `factor` changed, in the direction of `DIRECTIONS`."""
    before, after = DIRECTIONS[factor]
    if source is None or getattr(source, factor) != before:
        return False
    return source._replace(**{factor: after}) == target  # type: ignore[arg-type]


def _items(sentences: pd.DataFrame, role: str, factor: str) -> list[tuple[str, ...]]:
    own, certifier, items = sentences[sentences.role == role], Certifier(), []
    for doc, document in zip(load_pipeline().pipe(own.text, batch_size=128), own.document, strict=True):
        for kind, *texts in pairs_from(doc):
            if kind == factor and differ_only_in(factor, *certifier.parse(texts)):
                items.append((f"{factor}-{sentence_hash(doc.text)}", role, factor, document, *texts))
        if len(items) == ITEMS_OF_ROLE[role]:
            break
    return items


def build_items(sentences: pd.DataFrame) -> pd.DataFrame:
    """Return fitting and pilot items made from `sentences`, the table that `split_sentences` gives.

    An item is kept if its two parses differ in the factor alone. Its column `family` holds its document,
    which takes the place of a noun family.
    """
    load_pipeline()
    jobs = [partial(_items, sentences, role, factor) for role in ITEMS_OF_ROLE for factor in DIRECTIONS]
    return pd.DataFrame([item for part in run_jobs(jobs, "making items") for item in part], columns=COLUMNS)

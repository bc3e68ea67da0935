"""The references, which need no understanding of z, and the oracle, which is given the true vectors."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from taebench.language.factors import FACTORS
from taebench.language.grammar import Clause, parse_clauses, render, render_clauses
from taebench.language.propositions import PARSED_TOPICS, Parse, Wording, answer
from taebench.methods import api
from taebench.methods.access import Access
from taebench.methods.api import Lab, Method, Numbers
from taebench.substrates.protocol import Vectors


class PlainCodec(NamedTuple):
    """A codec that is just its two functions."""

    compress: Callable[..., Numbers]
    expand: Callable[..., Vectors]


def parsing_reader(parses: Callable[[Vectors], Iterable[Parse | None]], topic: str) -> api.Reader:
    """Return a reader that answers questions on `topic` from the parse that `parses` gives each vector."""

    def read(questions: api.Questions) -> Numbers:
        asked = zip(parses(questions.vectors), questions.subjects, strict=True)
        return api.certain([answer(parse, topic, word) for parse, word in asked], questions.choices)

    return read


def _fit_lens_reader(lab: Lab, topic: str) -> api.Reader | None:
    return parsing_reader(lambda z: lab.parse(lab.decode(z)), topic) if topic in PARSED_TOPICS else None


def _clause(text: str, parse: Parse | None) -> Clause | None:
    if parse is None or parse.proposition is None:
        return None
    if parse.parser == "grammar":
        return parse_clauses(text)[0]
    return Clause(parse.proposition, Wording(parse.voice, patient_number=parse.patient_number or "singular"))


def _decoded_clauses(lab: Lab, vectors: Vectors) -> list[Clause | None]:
    texts = lab.decode(vectors)
    return list(map(_clause, texts, lab.parse(texts)))


def _predict(lab: Lab, asked: api.Interventions) -> Numbers:
    """Decode z before and after the edit, and compare the two parses."""
    before, after = _decoded_clauses(lab, asked.vectors), lab.parse(lab.decode(asked.vectors + asked.edits))
    both = zip(before, after, strict=True)
    unsure = [0.5] * len(api.EVENTS)
    return np.array([api.events(old.proposition, new) if old else unsure for old, new in both])


def _encoded_or(lab: Lab, texts: list[str | None], otherwise: Vectors) -> Vectors:
    vectors = otherwise.copy()
    vectors[[text is not None for text in texts]] = lab.encode([text for text in texts if text is not None])
    return vectors


def _fit_text_editor(lab: Lab, factor: str) -> api.Editor | None:
    """Decode z, edit the text by the grammar's rule if it parses, and encode the result."""

    def edit(request: api.EditRequest) -> Numbers:
        asked = zip(_decoded_clauses(lab, request.vectors), request.targets, strict=True)
        texts = [render(*FACTORS[factor].edit(old, target)) if old else None for old, target in asked]
        return _encoded_or(lab, texts, request.vectors) - request.vectors

    return edit if factor in FACTORS else None


def _compose(lab: Lab, request: api.Constituents) -> Numbers:
    """Decode both clauses, join them by rule and encode the result. It is NaN unless both parse."""
    both = zip(_decoded_clauses(lab, request.first), _decoded_clauses(lab, request.second), strict=True)
    texts = [render_clauses([a.plain, b.plain]) if a and b else None for a, b in both]
    return _encoded_or(lab, texts, np.full_like(request.first, np.nan))


def references(queries: int, seconds: float = 3600) -> list[Method]:
    """Return the decoder-lens and the text route, with `queries` and `seconds` as their budgets."""
    decoding = Access(tasks=("R1", "R2", "I1", "A1"), decoder_queries=queries, compute_seconds=seconds)
    routing = decoding.model_copy(update={"tasks": ("C2", "I2"), "encoder_queries": queries})
    lens: dict[str, Any] = {"reader": _fit_lens_reader, "predictor": lambda lab: partial(_predict, lab)}
    route: dict[str, Any] = {"editor": _fit_text_editor, "composer": lambda lab: partial(_compose, lab)}
    return [
        Method(name="decoder_lens", kind="reference", access=decoding, **lens),
        Method(name="text_route", kind="reference", access=routing, **route),
    ]


ORACLE = Method(
    name="oracle",
    kind="control",
    # Its C1 code is z itself, however wide.
    access=Access(tasks=("C1", "C2", "C3", "I2"), privileges=("true_vector",), representation_size=2**16),
    editor=lambda lab, factor: lambda request: lab.true_vectors(request.ids) - request.vectors,
    codec=lambda lab: PlainCodec(np.asarray, np.asarray),
    composer=lambda lab: lambda request: lab.true_vectors(request.ids),
    retriever=lambda lab: lambda request: lab.true_vectors(request.ids),
)

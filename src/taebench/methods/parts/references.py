"""The references, which need no understanding of z, and the oracle, which is given the true vectors.

None of them is ranked as a method.
"""

from dataclasses import dataclass

import numpy as np

from taebench.language.factors import FACTORS
from taebench.language.grammar import Clause, parse_clauses, render, render_clauses
from taebench.language.propositions import Wording
from taebench.language.topics import PARSED_TOPICS, answer
from taebench.methods.access import Access
from taebench.methods.api import (
    EVENTS,
    Composer,
    Constituents,
    Editor,
    EditRequest,
    Interventions,
    Lab,
    Method,
    Numbers,
    Predictor,
    Questions,
    Reader,
    certain,
    events,
)
from taebench.substrates.protocol import Vectors


def fit_lens_reader(lab: Lab, topic: str) -> Reader | None:
    """Return a reader that decodes z and answers from the parse, or None if no parse settles `topic`."""

    def read(questions: Questions) -> Numbers:
        parses = lab.parse(lab.decode(questions.vectors))
        answers = [answer(parse, topic, word) for parse, word in zip(parses, questions.subjects, strict=True)]
        return certain(answers, questions.choices)

    return read if topic in PARSED_TOPICS else None


def _decoded_clauses(lab: Lab, vectors: Vectors) -> list[Clause | None]:
    texts = lab.decode(vectors)
    clauses: list[Clause | None] = []
    for text, parse in zip(texts, lab.parse(texts), strict=True):
        if parse is None or parse.proposition is None:
            clauses.append(None)
        elif parse.parser == "grammar":
            clauses.append(parse_clauses(text)[0])
        else:
            wording = Wording(parse.voice, patient_number=parse.patient_number or "singular")
            clauses.append(Clause(parse.proposition, wording))
    return clauses


def fit_lens_predictor(lab: Lab) -> Predictor:
    """Return a predictor that decodes z before and after the edit, and compares the two parses."""

    def predict(asked: Interventions) -> Numbers:
        before, after = (
            _decoded_clauses(lab, asked.vectors),
            lab.parse(lab.decode(asked.vectors + asked.edits)),
        )
        return np.array(
            [
                events(clause.proposition, parse) if clause else [0.5] * len(EVENTS)
                for clause, parse in zip(before, after, strict=True)
            ]
        )

    return predict


def _encoded_or(lab: Lab, texts: list[str | None], otherwise: Vectors) -> Vectors:
    vectors = otherwise.copy()
    vectors[[text is not None for text in texts]] = lab.encode([text for text in texts if text is not None])
    return vectors


def fit_text_editor(lab: Lab, factor: str) -> Editor | None:
    """Return an editor that decodes z, edits the text by rule and encodes the result.

    Where the decode does not parse, it makes no edit. It has no rule for a factor outside the grammar.
    """
    if factor not in FACTORS:
        return None

    def edit(request: EditRequest) -> Numbers:
        texts = [
            render(*FACTORS[factor].edit(clause, target)) if clause else None
            for clause, target in zip(_decoded_clauses(lab, request.vectors), request.targets, strict=True)
        ]
        return _encoded_or(lab, texts, request.vectors) - request.vectors

    return edit


def fit_text_composer(lab: Lab) -> Composer:
    """Return a composer that decodes both clauses, joins them by rule and encodes the result.

    Where either decode does not parse, its answer is NaN.
    """

    def compose(request: Constituents) -> Numbers:
        texts = [
            render_clauses([first.plain, second.plain]) if first and second else None
            for first, second in zip(*(_decoded_clauses(lab, z) for z in request[1:]), strict=True)
        ]
        return _encoded_or(lab, texts, np.full_like(request.first, np.nan))

    return compose


@dataclass(frozen=True)
class _WholeVector:
    def compress(self, vectors: Vectors) -> Numbers:
        return vectors

    def expand(self, codes: Numbers) -> Vectors:
        return codes


def references(queries: int, seconds: float = 3600) -> list[Method]:
    """Return the decoder-lens and the text route, with `queries` and `seconds` as their budgets."""
    return [
        Method(
            name="decoder_lens",
            kind="reference",
            access=Access(tasks=("R1", "R2", "I1", "A1"), decoder_queries=queries, compute_seconds=seconds),
            reader=fit_lens_reader,
            predictor=fit_lens_predictor,
        ),
        Method(
            name="text_route",
            kind="reference",
            access=Access(
                tasks=("C2", "I2"), encoder_queries=queries, decoder_queries=queries, compute_seconds=seconds
            ),
            editor=fit_text_editor,
            composer=fit_text_composer,
        ),
    ]


ORACLE = Method(
    name="oracle",
    kind="control",
    # Its C1 code is z itself, however wide.
    access=Access(tasks=("C1", "C2", "C3", "I2"), privileges=("true_vector",), representation_size=2**16),
    editor=lambda lab, factor: lambda request: lab.true_vectors(request.ids) - request.vectors,
    codec=lambda lab: _WholeVector(),
    composer=lambda lab: lambda request: lab.true_vectors(request.ids),
    retriever=lambda lab: lambda request: lab.true_vectors(request.ids),
)

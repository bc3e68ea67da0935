"""Right and wrong explanations of an authored code, each turned into a method for every task."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.stats import ortho_group

from taebench.language.factors import FACTORS
from taebench.language.propositions import GRAMMATICAL_VALUES, PARSED_TOPICS, SLOTS
from taebench.methods.access import KNOWN_TASKS, Access
from taebench.methods.api import EditRequest, Interventions, Lab, Method, Numbers, Reader, Wholes
from taebench.methods.parts.references import PlainCodec, parsing_reader
from taebench.substrates.parts.codebook import SLOT_VALUES, Codebook, to_clauses, to_fillers


def true_mechanism(lab: Lab) -> Codebook:
    """Return the authored code's own codebook."""
    return lab.mechanism()


def equivalent_basis(lab: Lab) -> Codebook:
    """Return a codebook that writes the same vectors as the true one from different parts.

    It has other word vectors and other transforms, with offsets that cancel over the slots.
    """
    code = lab.mechanism()
    basis = ortho_group.rvs(lab.d_z, random_state=lab.rng) * lab.rng.uniform(0.5, 2, lab.d_z)
    offsets = lab.rng.standard_normal((len(code.words), lab.d_z))
    parts = zip(code.words, offsets - offsets.mean(0), code.transforms, strict=True)
    words = tuple((own + offset @ transform.T) @ basis for own, offset, transform in parts)
    return replace(code, words=words, transforms=tuple(np.linalg.solve(basis, t) for t in code.transforms))


def shuffled_labels(lab: Lab) -> Codebook:
    """Return a codebook whose word vectors and clause transforms are estimated from shuffled labels."""
    code, words = lab.mechanism(), []
    for slot, values in SLOT_VALUES.items():
        if slot not in SLOTS:
            # No question asks about this slot, so there are no labels to learn it from.
            words.append(np.zeros((len(values), lab.d_z)))
            continue
        questions, answers = lab.labels(slot)
        members = np.array(values)[:, None] == lab.rng.permutation(answers)
        words.append(members @ questions.vectors.astype(float) / members.sum(1, keepdims=True).clip(1))
    first, second, joined = lab.compositions()
    both = np.linalg.lstsq(np.hstack([first, second]), lab.rng.permutation(joined))[0]
    to_first, to_second = np.split(both, 2)
    transforms = (np.eye(lab.d_z),) * len(words)
    return replace(code, words=tuple(words), transforms=transforms, clause_transforms=(to_first, to_second))


def corrupted_explanation(lab: Lab) -> Codebook:
    """Return the true codebook with half of each slot's words and half of each clause transform made up."""
    code = lab.mechanism()

    def corrupted(rows: Numbers) -> Numbers:
        wrong = lab.rng.permutation(len(rows)) < len(rows) / 2
        return np.where(wrong[:, None], lab.rng.standard_normal(rows.shape) / np.sqrt(lab.d_z), rows)

    to_first, to_second = map(corrupted, code.clause_transforms)
    return replace(code, words=tuple(map(corrupted, code.words)), clause_transforms=(to_first, to_second))


def wrong_decomposition(lab: Lab) -> Codebook:
    """Return a codebook in which each slot, and each clause, has its own set of z's coordinates."""
    code, coordinates = lab.mechanism(), np.arange(lab.d_z)
    transforms = tuple(t * (coordinates % len(code.words) == slot) for slot, t in enumerate(code.transforms))
    to_first, to_second = (t * (coordinates % 2 == clause) for clause, t in enumerate(code.clause_transforms))
    return replace(code, transforms=transforms, clause_transforms=(to_first, to_second))


def common_rotation(lab: Lab) -> Codebook:
    """Return a codebook with one rotation for all slots and one for both clauses, which then look alike."""
    code = lab.mechanism()
    transforms = code.transforms[:1] * len(code.words)
    return replace(code, transforms=transforms, clause_transforms=code.clause_transforms[:1] * 2)


POSITIVE = (true_mechanism, equivalent_basis)
NEGATIVE = (shuffled_labels, corrupted_explanation, wrong_decomposition, common_rotation)


def _edit(code: Codebook, factor: str, request: EditRequest) -> Numbers:
    before = code.read(request.vectors)
    edited = map(FACTORS[factor].edit, to_clauses(before), request.targets)
    return code.write(to_fillers(clause.parse for clause in edited)) - code.write(before)


def _predict(code: Codebook, asked: Interventions) -> Numbers:
    edited = asked.vectors + asked.edits
    before, after = code.read(asked.vectors), code.read(edited)
    parses = code.explains(edited, code.write(after))
    return np.column_stack([(before != after)[:, : len(SLOTS)] & parses[:, None], ~parses])


def _retrieve(code: Codebook, request: Wholes) -> Numbers:
    to_first, to_second = code.clause_transforms
    return (request.joined - request.first @ to_first) @ np.linalg.pinv(to_second)


def _codec(code: Codebook) -> PlainCodec:
    return PlainCodec(code.read, lambda fillers: code.write(fillers.astype(int)).astype(np.float32))


def control(explain: Callable[[Lab], Codebook]) -> Method:
    """Return the control that answers every calibrated task from the codebook that `explain` gives."""

    def code(lab: Lab) -> Codebook:
        return lab.once("explanation", lambda: explain(lab))

    def reader(lab: Lab, topic: str) -> Reader:
        # An explanation fitted to shuffled labels has an answer for anything, which A1 must notice.
        if explain is shuffled_labels and topic not in PARSED_TOPICS:
            read_polarity = reader(lab, "polarity")
            return lambda questions: read_polarity(questions._replace(choices=GRAMMATICAL_VALUES["polarity"]))
        return parsing_reader(lambda z: (clause.parse for clause in to_clauses(code(lab).read(z))), topic)

    fitted = {"training_data": ("fitting",), "supervision": ("labels", "compositions")}
    tasks = tuple(name for name, task in KNOWN_TASKS.items() if task.calibrated)
    access = Access(tasks=tasks, privileges=("mechanism",), representation_size=len(SLOT_VALUES))
    return Method(
        name=explain.__name__,
        kind="control",
        access=access.model_copy(update=fitted) if explain is shuffled_labels else access,
        reader=reader,
        editor=lambda lab, factor: partial(_edit, code(lab), factor),
        codec=lambda lab: _codec(code(lab)),
        composer=lambda lab: lambda request: code(lab).join(request.first, request.second),
        retriever=lambda lab: partial(_retrieve, code(lab)),
        predictor=lambda lab: partial(_predict, code(lab)),
    )

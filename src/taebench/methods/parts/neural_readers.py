"""Readers that are trained by gradient descent: an MLP, and a bilinear reader that is told which noun."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from taebench.methods.api import Lab, Labels, Numbers, Questions, Reader, Strings
from taebench.methods.parts.descent import Rule, descend, random_weights
from taebench.methods.parts.readers import over_choices, uniform
from taebench.methods.parts.tuning import held_out_role
from taebench.methods.parts.whitening import whitening_matrix
from taebench.substrates.protocol import Vectors

BATCH = 256
_FLOOR, _CHECK_EVERY = 0.1, 100


def _train(
    lab: Lab,
    topic: str,
    weights: list[Tensor],
    columns: Callable[[Labels], list[Tensor]],
    loss: Callable[..., Tensor],
    rule: Rule,
) -> None:
    """Minimise `loss`, whose arguments are rows of the tensors that `columns` makes of a topic's labels."""
    fitting, held_out = columns(lab.labels(topic)), columns(lab.labels(topic, held_out_role(lab)))

    def on_a_batch() -> Tensor:
        rows = torch.tensor(lab.rng.integers(len(fitting[0]), size=BATCH))
        return loss(*(column[rows] for column in fitting))

    descend(weights, on_a_batch, lambda: loss(*held_out), rule, rate=5e-3, weight_decay=0.1).report(
        lab, topic
    )


def _whitener(vectors: Vectors) -> Callable[[Vectors], Tensor]:
    mean, matrix = vectors.mean(0), whitening_matrix(vectors, _FLOOR).astype(np.float32)
    return lambda z: torch.tensor((z - mean) @ matrix)


def fit_mlp(lab: Lab, topic: str, *, hidden: int, steps: int, patience: int = 2) -> Reader:
    """Return an MLP reader with one hidden layer for the topic, and a head for each word asked about."""
    questions, answers = lab.labels(topic)
    subjects, classes, whiten = (
        np.unique(questions.subjects),
        np.unique(answers),
        _whitener(questions.vectors),
    )
    inner, bias = random_weights(lab, lab.d_z, hidden), torch.zeros(hidden, requires_grad=True)
    heads = torch.zeros(len(subjects), (hidden + 1) * len(classes), requires_grad=True)

    def logits(features: Tensor, head: Tensor) -> Tensor:
        states = functional.pad(torch.relu(features @ inner + bias), (0, 1), value=1.0)
        if len(subjects) == 1:
            return states @ heads.view(hidden + 1, -1)
        return (states[:, None] @ functional.embedding(head, heads).unflatten(1, (hidden + 1, -1)))[:, 0]

    def inputs(asked: Questions, rows: Numbers) -> list[Tensor]:
        return [whiten(asked.vectors[rows]), torch.tensor(np.searchsorted(subjects, asked.subjects[rows]))]

    def columns(labels: Labels) -> list[Tensor]:
        known = np.isin(labels.questions.subjects, subjects) & np.isin(labels.answers, classes)
        return [
            *inputs(labels.questions, known),
            torch.tensor(np.searchsorted(classes, labels.answers[known])),
        ]

    def loss(features: Tensor, head: Tensor, wanted: Tensor) -> Tensor:
        return functional.cross_entropy(logits(features, head), wanted)

    _train(lab, topic, [inner, bias, heads], columns, loss, Rule(steps, _CHECK_EVERY, patience))

    @torch.no_grad()
    def read(asked: Questions) -> Numbers:
        output, known = uniform(asked), np.isin(asked.subjects, subjects)
        output[known] = over_choices(
            logits(*inputs(asked, known)).double().softmax(1).numpy(), classes, asked.choices
        )
        return output

    return read


def fit_query_reader(lab: Lab, topic: str, *, rank: int, steps: int, patience: int = 2) -> Reader | None:
    """Return a bilinear reader for the topic "role" or "order", and None for any other.

    It matches `rank` coordinates of z against the encoding of the noun, so it can answer for new nouns.
    """
    if topic not in ("role", "order"):
        return None
    return fit_query_subspace(lab, topic, rank=rank, steps=steps, patience=patience)[0]


def fit_query_subspace(
    lab: Lab, topic: str, *, rank: int, steps: int, patience: int = 2
) -> tuple[Reader, Numbers]:
    """Fit the query reader, and return it with the directions of z that it reads, (d_z, rank)."""
    questions = lab.labels(topic).questions
    encoded: dict[str, Vectors] = lab.once("nouns", dict)

    def queries(subjects: Strings) -> Vectors:
        if new := sorted(set(subjects) - encoded.keys()):
            encoded.update(zip(new, lab.encode([f"The {noun}." for noun in new]), strict=True))
        return np.stack([encoded[noun] for noun in subjects])

    whiten_z, whiten_query = _whitener(questions.vectors), _whitener(queries(questions.subjects))
    of_z, of_query = random_weights(lab, lab.d_z, rank), random_weights(lab, lab.d_z, rank)

    def inputs(asked: Questions) -> list[Tensor]:
        return [whiten_z(asked.vectors), whiten_query(queries(asked.subjects))]

    def logit(z: Tensor, query: Tensor) -> Tensor:
        return ((z @ of_z) * (query @ of_query)).sum(1)

    _train(
        lab,
        topic,
        [of_z, of_query],
        lambda labels: [*inputs(labels.questions), torch.tensor(labels.answers == "yes").float()],
        lambda z, query, yes: functional.binary_cross_entropy_with_logits(logit(z, query), yes),
        Rule(steps, _CHECK_EVERY, patience),
    )

    @torch.no_grad()
    def read(asked: Questions) -> Numbers:
        yes = logit(*inputs(asked)).double().sigmoid().numpy()
        return np.stack([1 - yes, yes], axis=1)

    return read, whitening_matrix(questions.vectors, _FLOOR) @ of_z.detach().numpy()

"""Readers that are trained by gradient descent: an MLP, and a bilinear reader that is told which noun."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from taebench.methods.api import Lab, Labels, Numbers, Questions, Reader, Strings
from taebench.methods.parts.algebra import whitening_matrix
from taebench.methods.parts.descent import Rule, random_weights, train
from taebench.methods.parts.readers import over_choices, uniform
from taebench.substrates.protocol import Vectors

_FLOOR, _RATE = 0.1, 5e-3


def _whitener(vectors: Vectors) -> Callable[[Vectors], Tensor]:
    mean, matrix = vectors.mean(0), whitening_matrix(vectors, _FLOOR).astype(np.float32)
    return lambda z: torch.tensor((z - mean) @ matrix)


def fit_mlp(lab: Lab, topic: str, *, hidden: int, rule: Rule) -> Reader:
    """Return an MLP reader with one hidden layer for the topic, and a head for each word asked about."""
    questions, answers = lab.labels(topic)
    subjects, classes = np.unique(questions.subjects), np.unique(answers)
    whiten = _whitener(questions.vectors)
    inner, bias = random_weights(lab, lab.d_z, hidden), torch.zeros(hidden, requires_grad=True)
    heads = torch.zeros(len(subjects), (hidden + 1) * len(classes), requires_grad=True)

    def logits(features: Tensor, head: Tensor) -> Tensor:
        states = functional.pad(torch.relu(features @ inner + bias), (0, 1), value=1.0)
        if len(subjects) == 1:
            return states @ heads.view(hidden + 1, -1)
        return (states[:, None] @ functional.embedding(head, heads).unflatten(1, (hidden + 1, -1)))[:, 0]

    def inputs(asked: Questions, rows: Numbers) -> list[Tensor]:
        return [whiten(asked.vectors[rows]), torch.tensor(np.searchsorted(subjects, asked.subjects[rows]))]

    def columns(asked: Questions, truths: Strings) -> list[Tensor]:
        known = np.isin(asked.subjects, subjects) & np.isin(truths, classes)
        return [*inputs(asked, known), torch.tensor(np.searchsorted(classes, truths[known]))]

    def loss(features: Tensor, head: Tensor, wanted: Tensor) -> Tensor:
        return functional.cross_entropy(logits(features, head), wanted)

    train(lab, topic, [inner, bias, heads], lambda role: columns(*lab.labels(topic, role)), loss, rule, _RATE)

    @torch.no_grad()
    def read(asked: Questions) -> Numbers:
        output, known = uniform(asked), np.isin(asked.subjects, subjects)
        probabilities = logits(*inputs(asked, known)).double().softmax(1).numpy()
        output[known] = over_choices(probabilities, classes, asked.choices)
        return output

    return read


def fit_query_subspace(lab: Lab, topic: str, *, rank: int, rule: Rule) -> tuple[Reader, Numbers]:
    """Return a bilinear reader for "role" or "order", with the directions of z that it reads, (d_z, rank).

    It matches those coordinates of z against the encoding of the noun, so it can answer for new nouns.
    """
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

    def columns(labels: Labels) -> list[Tensor]:
        return [*inputs(labels.questions), torch.tensor(labels.answers == "yes").float()]

    def logit(z: Tensor, query: Tensor) -> Tensor:
        return ((z @ of_z) * (query @ of_query)).sum(1)

    def loss(z: Tensor, query: Tensor, yes: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(logit(z, query), yes)

    train(lab, topic, [of_z, of_query], lambda role: columns(lab.labels(topic, role)), loss, rule, _RATE)

    @torch.no_grad()
    def read(asked: Questions) -> Numbers:
        yes = logit(*inputs(asked)).double().sigmoid().numpy()
        return np.stack([1 - yes, yes], axis=1)

    return read, whitening_matrix(questions.vectors, _FLOOR) @ of_z.detach().numpy()

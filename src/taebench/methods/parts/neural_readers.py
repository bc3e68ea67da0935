"""Readers that are trained by gradient descent: an MLP, and a bilinear reader that is told which noun."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from taebench.methods.api import Lab, Numbers, Questions, Reader, Strings
from taebench.methods.parts.readers import over_choices, uniform
from taebench.methods.parts.whitening import whitening_matrix
from taebench.substrates.protocol import Vectors

BATCH = 256
_FLOOR = 0.1


def _weights(lab: Lab, *shape: int) -> Tensor:
    return torch.tensor(
        lab.rng.standard_normal(shape, dtype=np.float32) / shape[0] ** 0.5, requires_grad=True
    )


def _descend(
    lab: Lab, weights: list[Tensor], loss: Callable[[Tensor], Tensor], rows: int, steps: int
) -> None:
    optimizer = torch.optim.AdamW(weights, lr=5e-3, weight_decay=0.1, fused=True)
    for _ in range(steps):
        optimizer.zero_grad()
        loss(torch.tensor(lab.rng.integers(rows, size=BATCH))).backward()
        optimizer.step()


def _whitener(vectors: Vectors) -> Callable[[Vectors], Tensor]:
    mean, matrix = vectors.mean(0), whitening_matrix(vectors, _FLOOR).astype(np.float32)
    return lambda z: torch.tensor((z - mean) @ matrix)


def fit_mlp(lab: Lab, topic: str, *, hidden: int, steps: int) -> Reader:
    """Return an MLP reader with one hidden layer for the topic, and a head for each word asked about."""
    questions, answers = lab.labels(topic)
    subjects, heads = map(np.asarray, np.unique(questions.subjects, return_inverse=True))
    classes, wanted = np.unique(answers, return_inverse=True)
    whiten = _whitener(questions.vectors)
    inner, outer = _weights(lab, lab.d_z, hidden), _weights(lab, hidden, len(subjects) * len(classes))
    bias = torch.zeros(hidden, requires_grad=True)

    def logits(features: Tensor, head: Tensor) -> Tensor:
        every_head = (torch.relu(features @ inner + bias) @ outer).unflatten(1, (len(subjects), -1))
        return every_head.take_along_dim(head[:, None, None], 1)[:, 0]

    seen, seen_heads, labels = whiten(questions.vectors), torch.tensor(heads), torch.tensor(wanted)
    _descend(
        lab,
        [inner, bias, outer],
        lambda rows: functional.cross_entropy(logits(seen[rows], seen_heads[rows]), labels[rows]),
        len(seen),
        steps,
    )

    @torch.no_grad()
    def read(asked: Questions) -> Numbers:
        output, known = uniform(asked), np.isin(asked.subjects, subjects)
        found = logits(
            whiten(asked.vectors[known]), torch.tensor(np.searchsorted(subjects, asked.subjects[known]))
        )
        output[known] = over_choices(found.double().softmax(1).numpy(), classes, asked.choices)
        return output

    return read


def fit_query_reader(lab: Lab, topic: str, *, rank: int, steps: int) -> Reader | None:
    """Return a bilinear reader for the topic "role" or "order", and None for any other.

    It matches `rank` coordinates of z against the encoding of the noun, so it can answer for new nouns.
    """
    return fit_query_subspace(lab, topic, rank=rank, steps=steps)[0] if topic in ("role", "order") else None


def fit_query_subspace(lab: Lab, topic: str, *, rank: int, steps: int) -> tuple[Reader, Numbers]:
    """Fit the query reader, and return it with the directions of z that it reads, (d_z, rank)."""
    questions, answers = lab.labels(topic)
    encoded: dict[str, Vectors] = lab.once("nouns", dict)

    def queries(subjects: Strings) -> Vectors:
        if new := sorted(set(subjects) - encoded.keys()):
            encoded.update(zip(new, lab.encode([f"The {noun}." for noun in new]), strict=True))
        return np.stack([encoded[noun] for noun in subjects])

    whiten_z, whiten_query = _whitener(questions.vectors), _whitener(queries(questions.subjects))
    of_z, of_query = _weights(lab, lab.d_z, rank), _weights(lab, lab.d_z, rank)

    def logit(z: Tensor, query: Tensor) -> Tensor:
        return ((z @ of_z) * (query @ of_query)).sum(1)

    z, query = whiten_z(questions.vectors), whiten_query(queries(questions.subjects))
    labels = torch.tensor(answers == "yes").float()
    _descend(
        lab,
        [of_z, of_query],
        lambda rows: functional.binary_cross_entropy_with_logits(logit(z[rows], query[rows]), labels[rows]),
        len(z),
        steps,
    )

    @torch.no_grad()
    def read(asked: Questions) -> Numbers:
        yes = logit(whiten_z(asked.vectors), whiten_query(queries(asked.subjects))).double().sigmoid().numpy()
        return np.stack([1 - yes, yes], axis=1)

    return read, whitening_matrix(questions.vectors, _FLOOR) @ of_z.detach().numpy()

"""The metered handles behind `methods.api.Lab`. They guard against mistakes, and are no sandbox."""

import re
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

from taebench.base.seeds import stream
from taebench.language.parses import Parse
from taebench.methods.access import DataRole, MethodError
from taebench.methods.api import Compositions, Effects, Labels, Method, Pairs, Questions, Strings
from taebench.protocol.bench import Bench
from taebench.protocol.meter import Meter
from taebench.protocol.questions import choices_of
from taebench.substrates.protocol import Differentiable, Vectors

if TYPE_CHECKING:
    from torch import Tensor

T = TypeVar("T")


class MeteredLab:
    def __init__(self, bench: Bench, method: Method, seed: int, hang_seconds: float | None = None) -> None:
        self.d_z: int = bench.encodings.vectors.shape[1]
        self.meter = Meter(method, hang_seconds)
        self.diagnostics: dict[str, float] = {}
        self._bench = bench
        self._names: tuple[str | int, ...] = (seed, method.name)
        self._fits: dict[str, Any] = {}
        self._text_of_id: dict[str, str] = {}
        self._truth_of_id: dict[str, str] = {}
        self._id_stream = stream("ids", seed)
        self.rng = stream(*self._names)

    def reseed(self, *names: str) -> None:
        """Before each fit, so that one fit's draws do not depend on which others ran."""
        self.rng = stream(*self._names, *names)

    def opaque_ids(self, texts: Sequence[str], truths: Sequence[str] = ()) -> Strings:
        """Fresh IDs that say nothing. Only a privileged handle can turn them back."""
        ids = [f"{number:016x}" for number in self._id_stream.integers(2**63, size=len(texts)).tolist()]
        self._text_of_id.update(zip(ids, texts, strict=True))
        self._truth_of_id.update(zip(ids, truths, strict=False))
        return np.array(ids)

    def pose(self, rows: pd.DataFrame, choices: tuple[str, ...]) -> Questions:
        texts = rows.text.tolist()
        return Questions(
            self.opaque_ids(texts),
            self._bench.encodings.under_test(texts),
            rows.subject.to_numpy(str),
            choices,
        )

    def _supervise(self, supervision: str, role: DataRole) -> None:
        self.meter.use("supervision", supervision)
        self.meter.use("training_data", role)

    def vectors(self, role: DataRole = "fitting") -> Vectors:
        self.meter.use("training_data", role)
        items = self._bench.items(role, "vocabulary")
        # Sorted, because rows that line up as sources and counterfactuals would be supervision.
        return self._bench.encodings.of(sorted({*items.source_text, *items.target_text}))

    def labels(self, topic: str, role: DataRole = "fitting") -> Labels:
        self._supervise("labels", role)
        rows = self._bench.questions(topic, role, "combination")
        return Labels(self.pose(rows, choices_of(topic, "combination")), rows.truth.to_numpy(str))

    def pairs(self, factor: str, role: DataRole = "fitting") -> Pairs:
        self._supervise("pairs", role)
        items = self._bench.items(role, "vocabulary")
        items, encoded = items[items.factor == factor], self._bench.encodings.of
        if items.empty:
            raise ValueError(f"there is no factor {factor!r}")
        return Pairs(encoded(items.source_text), encoded(items.target_text), items.target_value.to_numpy(str))

    def compositions(self, role: DataRole = "fitting") -> Compositions:
        self._supervise("compositions", role)
        rows = self._bench.joined(role, "vocabulary")
        return Compositions(
            *map(self._bench.encodings.of, (rows.first_text, rows.second_text, rows.joined_text))
        )

    def effects(self, role: DataRole = "fitting") -> Effects:
        self._supervise("effects", role)
        return deepcopy(self._bench.effects(role))

    def encode(self, texts: Sequence[str]) -> Vectors:
        self.meter.spend("encoder_queries", len(texts))
        return self._bench.encodings.reusing(list(texts), self._bench.substrate)

    def decode(self, vectors: Vectors) -> list[str]:
        self.meter.spend("decoder_queries", len(vectors))
        return self._bench.decode(vectors)

    def log_probability(self, vectors: "Tensor", texts: Sequence[str]) -> "Tensor":
        self.meter.spend("decoder_gradients", len(texts))
        if not isinstance(substrate := self._bench.substrate, Differentiable):
            raise MethodError(f"Method {self.meter.method.name} needs gradients, which this decoder lacks.")
        return substrate.log_probability(vectors, texts)

    def parse(self, texts: Sequence[str]) -> list[Parse | None]:
        return self._bench.certifier.parse(texts)

    def source_texts(self, ids: Strings) -> list[str]:
        self.meter.use("privileges", "source_text")
        return [self._text_of_id[id_] for id_ in ids]

    def true_vectors(self, ids: Strings) -> Vectors:
        self.meter.use("privileges", "true_vector")
        return self._bench.encodings.moved(
            [self._text_of_id[id_] for id_ in ids], [self._truth_of_id[id_] for id_ in ids]
        )

    def mechanism(self) -> Any:
        self.meter.use("privileges", "mechanism")
        if (mechanism := getattr(self._bench.substrate, "mechanism", None)) is None:
            raise MethodError(
                f"Method {self.meter.method.name} needs a mechanism: only authored codes have one."
            )
        return mechanism

    def once(self, name: str, fit: Callable[[], T]) -> T:
        if name not in self._fits:
            outer = self.rng
            self.reseed("once", name)
            self._fits[name] = fit()
            self.rng = outer
        return self._fits[name]

    def report(self, name: str, value: float) -> None:
        # MLflow accepts no other names, and JSON no other numbers.
        if not re.fullmatch(r"[\w-]+(/[\w-]+)*", name, re.ASCII) or len(name) > 200 or not np.isfinite(value):
            raise ValueError(
                f"lab.report needs a name like loss/order and a finite number: {name!r}, {value}"
            )
        self.diagnostics[name] = float(value)


class ShuffledLab(MeteredLab):
    """The same access, with the link between sources and counterfactuals cut. A refit here is a null."""

    def __init__(
        self, bench: Bench, method: Method, seed: int, draw: int, hang_seconds: float | None = None
    ) -> None:
        super().__init__(bench, method, seed, hang_seconds)
        self._names += ("shuffled", draw)

    def pairs(self, factor: str, role: DataRole = "fitting") -> Pairs:
        sources, counterfactuals, targets = super().pairs(factor, role)
        rng = stream(*self._names, factor, role)
        # Across target values: within one, every pair would still differ in the factor.
        counterfactuals = rng.permutation(counterfactuals)
        for value in np.unique(targets):
            rows = np.flatnonzero(targets == value)
            # Re-pairing alone leaves a mean difference as it was.
            half = rng.permutation(rows)[: len(rows) // 2]
            sources[half], counterfactuals[half] = counterfactuals[half], sources[half]
        return Pairs(sources, counterfactuals, targets)

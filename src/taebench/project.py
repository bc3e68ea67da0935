"""A project from Python: its substrates, its editors and its results."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from taebench.base.errors import TaeBenchError
from taebench.base.roots import find_root, profile_of
from taebench.language.certifier import Certifier
from taebench.language.parses import Parse
from taebench.methods.api import EditRequest, Method
from taebench.pipeline.edit_one_sentence import edit_item, methods_of, one_item
from taebench.pipeline.evaluation.inputs import open_bench
from taebench.pipeline.plan import Plan
from taebench.pipeline.stage import data_folder
from taebench.protocol.energy import DOSES
from taebench.protocol.lab import MeteredLab
from taebench.provenance.stores import connect
from taebench.review.comparing import compare
from taebench.substrates.loading import Loaded, load_substrate
from taebench.substrates.protocol import Vectors


def certify(texts: Sequence[str]) -> pd.DataFrame:
    """What each text says. Where the certifier abstains, `parsed` is False and the rest is empty."""
    texts = [texts] if isinstance(texts, str) else list(texts)
    rows = [
        {"text": text, "parsed": found is not None} | (found._asdict() if found else {})
        for text, found in zip(texts, Certifier().parse(texts), strict=True)
    ]
    return pd.DataFrame(rows, columns=["text", "parsed", *Parse._fields])


class Project:
    """The checkout, or a study. Nothing here writes a run record."""

    def __init__(self, folder: str | Path = ".", profile: str = "default") -> None:
        self.root = find_root(Path(folder))
        self.profile = profile_of(self.root, profile)
        self._plan = Plan(self.profile, self.root)

    @property
    def substrates(self) -> list[str]:
        return self._plan.benchmarked

    def _named(self, substrate: str | None) -> str:
        if substrate not in (None, *self.substrates):
            raise TaeBenchError(
                f"There is no substrate {substrate!r}. There are {', '.join(self.substrates)}."
            )
        return substrate or self.substrates[0]

    def _methods(self, wanted: Sequence[str | Method] | None, substrate: str) -> list[Method]:
        known = methods_of(self.root, self.profile)
        editors = {
            name: own for name, own in known.items() if own.editors and own.substrate in (None, substrate)
        }
        if unknown := [own for own in wanted or () if isinstance(own, str) and own not in editors]:
            raise TaeBenchError(f"There is no editor {unknown[0]!r}. There are {', '.join(editors)}.")
        return [editors[own] if isinstance(own, str) else own for own in wanted or editors]

    def substrate(self, name: str | None = None) -> Loaded:
        """It has `encode(texts)` and `decode(vectors)`. By default the first under `substrates`."""
        if not (folder := self.root / data_folder(self.profile, "train", self._named(name))).is_dir():
            raise TaeBenchError(f"{folder}: not built yet. Run `taebench repro`, or `dvc pull`.")
        return load_substrate(folder)

    def editor(
        self, method: str | Method, factor: str, substrate: str | None = None, variant: str | None = None
    ) -> Callable[..., Vectors]:
        """Fitted as in the benchmark. It maps (vectors, target value) to edits of the method's own length."""
        (own,) = self._methods([method], name := self._named(substrate))
        if (variant := next(iter(own.editors), "") if variant is None else variant) not in own.editors:
            raise TaeBenchError(f"{own.name} has no editor {variant!r}. It has {list(own.editors)}.")
        lab = MeteredLab(open_bench(self.profile, name, self.root).bench, own, self._seed)
        lab.reseed(f"editor/{variant}", factor)
        with lab.meter.running():
            fitted = own.editors[variant](lab, factor)
        if fitted is None:
            raise TaeBenchError(f"{own.name} does not edit {factor}.")

        def edit(vectors: Vectors, target: str = "") -> Vectors:
            ids, targets = np.arange(len(vectors)).astype(str), np.full(len(vectors), target)
            with lab.meter.running():
                return np.array(fitted(EditRequest(ids, np.array(vectors), targets)), np.float32)

        return edit

    @property
    def _seed(self) -> int:
        return self._plan.document["evaluation"]["seed"]

    def edit(
        self,
        text: str,
        factor: str,
        *,
        target: str | None = None,
        substrate: str | None = None,
        methods: Sequence[str | Method] | None = None,
        doses: Sequence[float] = DOSES,
    ) -> pd.DataFrame:
        """Each editor's decode at each dose, judged. `target` is the sentence that the edit should give."""
        if not all(0 < dose < float("inf") for dose in doses):
            raise TaeBenchError("A dose must be a number above 0.")
        item, editors = one_item(text, factor, target), self._methods(methods, name := self._named(substrate))
        bench = open_bench(self.profile, name, self.root).bench
        return edit_item(bench, item, editors, list(dict.fromkeys(doses)), self._seed)

    def sql(self, query: str, *parameters: Any) -> pd.DataFrame:
        with connect(self.root) as register:
            try:
                return register.execute(query, parameters).df()
            except duckdb.Error as error:
                raise TaeBenchError(str(error)) from None

    def results(self, **wanted: Any) -> pd.DataFrame:
        """This profile's rows of the view `results`, such as `results(task="I2", method="ridge")`."""
        rows = self.sql("FROM results WHERE profile = ?", self.profile)
        for column, value in wanted.items():
            if column not in rows:
                raise TaeBenchError(f"`results` has no column {column!r}. It has {', '.join(rows)}.")
            rows = rows[rows[column] == value]
        return rows.reset_index(drop=True)

    def compare(self, method: str) -> pd.DataFrame:
        """The method beside every baseline and other method, with paired intervals."""
        return compare(self.root, method, self.profile)

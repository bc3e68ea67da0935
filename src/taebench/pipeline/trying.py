"""Try a method outside the pipeline, on validation items. What the next try can reuse is kept in work/."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from filelock import FileLock

from taebench.base.errors import TaeBenchError
from taebench.base.files import digest_of_file, sha256_of_json
from taebench.base.source import package_hash
from taebench.base.yaml_files import load_yaml
from taebench.language.cohorts import Cohorts, CohortSettings, tested_on_validation
from taebench.methods.access import MethodError
from taebench.methods.api import Method
from taebench.protocol.bench import Bench, bench_of
from taebench.protocol.certification import certify
from taebench.protocol.encodings import Encodings
from taebench.protocol.evaluator import EvaluationSettings, answer_and_judge
from taebench.protocol.scoring import breakdown, count_by_family, score
from taebench.protocol.tasks import TASKS
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.substrates.protocol import Loaded

KEPT = Path("work/trying")


class Trial(NamedTuple):
    """A method's outcome on validation items. Each table is shaped like the register's view of its name."""

    # The headline cells only.
    results: pd.DataFrame
    strata: pd.DataFrame
    failure_kinds: pd.DataFrame
    # Every judged item of every task, with its texts.
    items: pd.DataFrame
    used_access: dict[str, Any]


@dataclass
class Workbench:
    """One substrate with the fitting and validation items that the file `params` asks for."""

    substrate: Loaded
    params: Path
    # Where its items and vectors are kept, and where the pipeline may have put vectors.
    shelf: Path
    encoded: Path
    # The items that a release drew in its narrow language, if the substrate knows no other.
    narrow_items: Path | None = None

    @cached_property
    def _sizes(self) -> CohortSettings:
        return load_yaml(self.params, CohortSettings, "cohorts")

    @cached_property
    def folder(self) -> Path:
        """Where all is kept that rests on this substrate, these items and this code."""
        state = [self.substrate.identity, self._sizes.model_dump(), package_hash(to_the_byte=True)]
        key = sha256_of_json(state)[:16]
        for outdated in {*self.shelf.glob("*/")} - {self.shelf / key}:
            shutil.rmtree(outdated, ignore_errors=True)
        (self.shelf / key).mkdir(parents=True, exist_ok=True)
        return self.shelf / key

    def choices_file(self, factor: str) -> Path:
        """Return where the settings are kept that the built-in editors chose for `factor` on validation."""
        return self.folder / f"choices.{factor}.{digest_of_file(self.params)[:16]}.json"

    def _keep(self, name: str, value: Cohorts | Encodings) -> None:
        with TemporaryDirectory(dir=self.folder) as drafts:
            value.save(Path(drafts, name))
            if (self.folder / name).exists():
                (self.folder / name).rename(Path(drafts, "replaced"))
            Path(drafts, name).rename(self.folder / name)

    def _table(self, name: str, make: Callable[[], Cohorts]) -> Cohorts:
        if not (self.folder / name).exists():
            self._keep(name, make())
        return Cohorts.load(self.folder / name)

    def _draw(self) -> Cohorts:
        return Cohorts.load(self.narrow_items) if self.narrow_items else tested_on_validation(self._sizes)

    def _vectors(self) -> Encodings:
        if (self.folder / "vectors").exists():
            return Encodings.load(self.folder / "vectors").without_planner(self.substrate)
        built = Encodings.load(self.encoded) if (self.encoded / "vectors.safetensors").exists() else None
        # The pipeline's vectors may be those of an earlier checkpoint.
        if built and np.array_equal(self.substrate.encode(built.known[:1]), built.vectors[:1]):
            return built.without_planner(self.substrate)
        return Encodings.on_demand(self.substrate)

    def bench(self, factor: str | None = None) -> Bench:
        """Return the inputs of an evaluation. With `factor`, they are ready for editing that one alone."""
        with FileLock(self.shelf.with_name(f"{self.shelf.name}.lock")):
            cohorts, encodings = self._table("cohorts", self._draw), self._vectors()
            bench = bench_of(self.substrate, cohorts, encodings, Cohorts(*(own[:0] for own in cohorts)))
            # Done here, the encoding is done once, and in no method's compute time.
            if factor:
                pairs = pd.concat(bench.pairs(factor, role) for role in ("fitting", "validation"))
                texts = [*pairs.source_text, *pairs.target_text]
            else:
                texts = cohorts.texts()
            if new := set(texts).difference(encodings.known):
                encodings.of(new)
                self._keep("vectors", encodings)
            if factor:
                return bench
            test = self._table("test", lambda: certify(cohorts, self.substrate, encodings, bench.certifier))
        return replace(bench, test=test, nouns_from="validation", _memo={})

    def trial(self, method: Method) -> Trial:
        """Fit and score a method in its headline cells, with no null and no refit."""
        if self.narrow_items:
            raise TaeBenchError(f"{self.params}: has version 1. Run `taebench repro` to upgrade it first.")
        settings = load_yaml(self.params, EvaluationSettings, "evaluation")
        with TemporaryDirectory() as scratch:
            cells = settings.cells(primary_only=True)
            (found,) = answer_and_judge(self.bench(), [method], cells, settings, Path(scratch), refits=False)
        if isinstance(found, MethodError):
            raise found
        if not found.rows:
            raise MethodError(f"Method {method.name} answers nothing that {self.params.name} asks for.")
        bootstrap = load_yaml(self.params, BootstrapSettings, "bootstrap")
        results = score(count_by_family(found.rows, {}), method.kind, [], bootstrap, [])
        # As in the register, A1's penalty is unknown if one of its parts fails its gate.
        if len(failed := results.query("metric == 'absence_penalty' and status == 'gate_failed'")):
            unknown: dict[str, Any] = {"status": "gate_failed", "reason": failed.reason.iloc[0]}
            unknown |= dict.fromkeys(("value", "ci_low", "ci_high"), np.nan)
            results.loc[results.eval("task == 'A1' and factor == 'all'"), list(unknown)] = [*unknown.values()]
        tables = dict.fromkeys(("strata", "failure_kinds"), pd.DataFrame()) | breakdown(found.rows, results)
        shown = [TASKS[task].headline_rows(results) for task in found.rows]
        shown.append(results[results.metric == "fraction_at_own_length"])
        items = pd.concat(found.rows.values(), ignore_index=True)
        used = found.used_access | {"compute_seconds": found.compute_seconds}
        return Trial(pd.concat(shown).sort_index(), items=items, used_access=used, **tables)

"""Check a method in a few seconds, by rehearsing every task that it declares on a small authored code."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from safetensors.numpy import load_file
from torch import Tensor

from taebench.base.files import canonical_json
from taebench.base.seeds import stream
from taebench.language.cohorts import CohortSettings, build_cohorts
from taebench.language.grammar import parse_clauses
from taebench.methods.access import MethodError
from taebench.methods.api import Method
from taebench.methods.submissions import apart
from taebench.protocol.bench import Bench, bench_of
from taebench.protocol.evaluator import Evaluation, EvaluationSettings, answer_and_judge
from taebench.protocol.tasks import TASKS
from taebench.substrates.authored import AuthoredCode
from taebench.substrates.protocol import Vectors


class _Rehearsal(AuthoredCode):
    """An authored code that, like a real substrate, encodes any text and has gradients."""

    def encode(self, texts: Sequence[str]) -> Vectors:
        known = np.array([len(parse_clauses(text)) in (1, 2) for text in texts], dtype=bool)
        vectors = np.empty((len(texts), self.d_z), np.float32)
        vectors[known] = super().encode([text for text, own in zip(texts, known, strict=True) if own])
        for row in np.flatnonzero(~known).tolist():
            vectors[row] = stream("rehearsal", texts[row]).standard_normal(self.d_z) / self.d_z**0.5
        return vectors

    def log_probability(self, vectors: Tensor, texts: Sequence[str]) -> Tensor:
        return -(vectors - torch.tensor(self.encode(texts))).square().sum(1)


@cache
def _bench(d_z: int) -> Bench:
    sizes = CohortSettings(seed=0, fitting_items=200, validation_items=30, test_items=30, test_joined=30)
    return bench_of(_Rehearsal(d_z=d_z, interaction=0, noise=0.1, seed=0), build_cohorts(sizes))


def _declaration_faults(method: Method) -> Iterator[str]:
    if not method.access.tasks:
        yield "its access declares no task"
    unused = {task.part for task in TASKS.values()} - {TASKS[task].part for task in method.access.tasks}
    for part in sorted(unused):
        if method.part(part) is not None:
            tasks = " or ".join(name for name, task in TASKS.items() if task.part == part)
            yield f"its {part} would never be used: declare {tasks}"
    if not all(name.replace("-", "").replace("_", "").isalnum() for name in filter(None, method.editors)):
        yield "its variants' names may hold only letters, digits, _ and -"
    if any("shuffled" in name for name in method.editors):
        yield "`shuffled` is kept for the names of its refits"
    try:
        canonical_json(dict(method.details))
    except (TypeError, ValueError) as error:
        yield f"its details are not JSON: {error}"


def _empty_answers(path: Path) -> Iterator[str]:
    """Yield each task in which no answer in the file at `path` could ever succeed."""
    rows: dict[str, list[np.ndarray]] = defaultdict(list)
    for name, answer in load_file(path).items():
        rows[name.partition("/")[0]] += list(answer)
    for task, own in rows.items():
        what = "edit" if task == "I2" else f"answer to {task}"
        if not (finite := [row for row in own if np.isfinite(row).all()]):
            yield f"no {what} is finite: each holds NaN or infinity"
        elif task == "I2" and not any(row.any() for row in finite):
            yield "no edit has a direction: each is zero"


def _rehearsal_faults(method: Method, seconds: float) -> Iterator[str]:
    """Rehearse the method twice, and yield what goes wrong or differs between the two runs.

    If the first run fails, each task is rehearsed alone, so that one fault does not hide the next.
    """
    settings = EvaluationSettings(seed=0, refit_draws=1, hang_seconds=seconds)
    bench, cells = _bench(method.d_z or 128), settings.cells(primary_only=True)
    with TemporaryDirectory() as scratch:

        def rehearse(entrant: Method, name: str, *, refits: bool = False) -> Evaluation | MethodError:
            return answer_and_judge(bench, [entrant], cells, settings, Path(scratch, name), refits=refits)[0]

        found = rehearse(method, "first")
        if isinstance(found, MethodError):
            tasks = method.access.tasks
            alone = [replace(method, access=method.access.model_copy(update={"tasks": (t,)})) for t in tasks]
            errors = [rehearse(own, "alone") for own in alone] if len(tasks) > 1 else []
            yield from dict.fromkeys(str(each) for each in (found, *errors) if isinstance(each, MethodError))
            return
        if not found.rows:
            yield "it answers nothing: every fit returned None"
        yield from _empty_answers(Path(scratch, "first", method.name, "answers.safetensors"))
        if isinstance(again := rehearse(method, "second", refits=True), MethodError):
            yield str(again)
            return
        ledgers = (Path(scratch, name, method.name, "commitments.json") for name in ("first", "second"))
        first, second = (json.loads(ledger.read_bytes())["sha256"] for ledger in ledgers)
    if changed := [name for name in first if first[name] != second.get(name)]:
        yield f"two runs gave different answers to {changed[0]}: draw every random number from `lab.rng`"


def check_method(method: Method, *, seconds: float = 60.0, also: Sequence[str] = ()) -> None:
    """Check a method's declaration and rehearse its tasks. Raise a MethodError that lists any faults.

    `seconds` is the limit on one call into the method. `also` holds faults that the caller has already found,
    which are listed first.
    """
    if not isinstance(method, Method):
        raise MethodError(f"check_method takes a Method, not a {type(method).__name__}.")
    faults = [*also, *_declaration_faults(method)]
    # It is rehearsed under a plain name, because the name becomes a folder.
    plain = method if method.name.replace("-", "_").isidentifier() else replace(method, name="unnamed")
    if faults := faults + list(_rehearsal_faults(apart(plain), seconds) if method.access.tasks else ()):
        raise MethodError("\n- ".join([f"Method {method.name} does not conform:", *faults]))

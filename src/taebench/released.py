"""Released names that our own code no longer uses. `moved.py` serves them under their old paths."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import pandas as pd

from taebench.base.tables import read_table
from taebench.language.cohorts import PRIMARY_SPLIT, SPLITS
from taebench.language.factors import FACTORS, factors_in
from taebench.language.topics import CONTENT_TOPICS, RELATION_TOPICS
from taebench.methods.access import MethodError
from taebench.methods.api import Method
from taebench.methods.table import FAMILIES
from taebench.pipeline import running
from taebench.pipeline.definition import PROFILES, sections_of
from taebench.pipeline.evaluation.answering import Opened, answer
from taebench.pipeline.evaluation.inputs import open_bench
from taebench.pipeline.plan import sections_in, subject_keys
from taebench.pipeline.stage import Stage
from taebench.pipeline.stages.train import SNAPSHOTS, record_checkpoint
from taebench.protocol.bench import Bench
from taebench.protocol.cells import cells_for, main_cells
from taebench.protocol.energy import DOSES
from taebench.protocol.evaluator import Evaluation, EvaluationSettings, answer_and_judge
from taebench.protocol.tasks import TASKS, reading
from taebench.studies.table import STUDIES
from taebench.substrates.loading import KINDS

FactorName = Literal["order", "polarity", "tense", "number", "content"]
TaskName = Literal["R1", "R2", "C1", "C2", "I1", "I2", "A1"]
FACTOR_NAMES, TASK_NAMES, FAMILY_NAMES = factors_in("narrow"), get_args(TaskName), tuple(FAMILIES)
FAMILY_MODULES = {name: import_module(FAMILIES.module_of(name)) for name in FAMILIES}
TARGET_SLOTS = {name: FACTORS[name].slots for name in FACTOR_NAMES}
PART_OF_TASK = {name: task.part for name, task in TASKS.items()}
HEADLINE_METRIC = {name: task.headline for name, task in TASKS.items()}
METRICS_OF_TASK = {name: task.metrics for name, task in TASKS.items()}
TOPICS_OF_TASK = {"R1": CONTENT_TOPICS, "R2": RELATION_TOPICS}
CHECKPOINT_STAGES = {name: (kind.stage, kind.stage.replace("-", "_")) for name, kind in KINDS.items()}
PLANNER_SECTIONS = tuple(sections_in("planners"))
SUBJECT_KEYS = {study.subjects: tuple(subject_keys(study.subjects)) for study in STUDIES.values()}


def __getattr__(name: str) -> Any:
    # On demand, because an installed package has no profiles.
    if name == "SECTIONS":
        return {profile: tuple(sections_of(profile)) for profile in PROFILES}
    raise AttributeError(name)


class ListedStudy(NamedTuple):
    """A study's module under `taebench.studies`, and its subjects."""

    module: str
    subjects: str


def module_of(study: str) -> str:
    """Return the module that defines a study."""
    return STUDIES.module_of(study)


LISTED_STUDIES = {
    name: ListedStudy(module_of(name).rpartition(".")[2], own.subjects) for name, own in STUDIES.items()
}


def primary_split(task: str) -> str:
    """Return the split on which a task's headline is scored."""
    return TASKS[task].primary_split


def ask_reader(attempt: Any, task: str) -> Any:
    """Ask the questions of R1 or R2."""
    return reading.ask_about(TOPICS_OF_TASK[task], attempt, task)


@dataclass(frozen=True)
class Scope:
    """Every task on some splits and doses. `cells_for` gives the same as a list of cells."""

    splits: tuple[str, ...] = SPLITS
    doses: tuple[float, ...] = DOSES
    refits: bool = True


EVERYWHERE, PRIMARY = Scope(), Scope((PRIMARY_SPLIT,), (1.0,))


def try_methods(
    methods: Sequence[Method],
    bench: Bench,
    settings: EvaluationSettings,
    folder: Path,
    scope: Scope = EVERYWHERE,
) -> list[Evaluation | MethodError]:
    """Call `answer_and_judge` on the cells of `scope`."""
    cells = cells_for(TASKS, scope.splits, scope.doses)
    return answer_and_judge(bench, methods, cells, settings, folder, refits=scope.refits)


def evaluate(
    methods: Sequence[Method],
    bench: Bench,
    settings: EvaluationSettings,
    folder: Path,
    *,
    primary_only: bool = False,
) -> list[Evaluation]:
    """Call `answer_and_judge`, and raise the first method's failure."""
    found = answer_and_judge(bench, methods, main_cells(primary_only), settings, folder)
    if errors := [each for each in found if isinstance(each, MethodError)]:
        raise errors[0]
    return [each for each in found if isinstance(each, Evaluation)]


def evaluate_methods(
    stage: Stage,
    methods: Sequence[Method],
    bench: Bench,
    parent: Path,
    *,
    substrate: str,
    rung: str,
    details: dict[str, Any],
    inputs: Sequence[Path] = (),
    primary_only: bool = False,
    failure: MethodError | None = None,
) -> None:
    """Call `answer` on a substrate that is described by keywords."""
    about = {"substrate": substrate, "rung": rung, "details": details, "inputs": inputs}
    answer(stage, Opened(bench, about), methods, main_cells(primary_only), parent, failure)


def decode_methods(stage: Stage, name: str, methods: Sequence[Method], *, primary_only: bool = False) -> None:
    """Call `answer` on the substrate `name`."""
    answer(stage, open_bench(stage.profile, name), methods, main_cells(primary_only), stage.data)


def train_and_record(
    stage: Stage, settings: Any, train: Callable[..., pd.DataFrame], corpus: pd.DataFrame | None = None
) -> None:
    """Train on `corpus`, by default the templated one, and record the checkpoint."""
    corpus = read_table(stage.input("corpus") / "corpus.parquet") if corpus is None else corpus
    snapshot = SNAPSHOTS / f"{stage.recipe().key}.safetensors"
    record_checkpoint(stage, train(corpus, settings, stage.data, snapshot))
    snapshot.unlink(missing_ok=True)


def reproduce(root: Path, folder: Path = Path(), jobs: int = 1) -> None:
    """Run the out-of-date stages of the pipeline in `folder`, up to `jobs` at once."""
    running.reproduce(root, folder, jobs=jobs)

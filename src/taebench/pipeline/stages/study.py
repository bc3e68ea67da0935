"""Stage: run one study on each of its substrates. The arguments of its `measure` say what it needs."""

from functools import cached_property, partial
from inspect import signature
from pathlib import Path
from typing import Any

import pandas as pd

from taebench.base.jobs.running import run_jobs
from taebench.base.settings import Settings
from taebench.base.tables import read_table
from taebench.language.certifier import Certifier
from taebench.language.cohorts import Cohorts
from taebench.pipeline.measurements import record_measurements
from taebench.pipeline.plan import Plan
from taebench.pipeline.stage import Stage, data_folder
from taebench.protocol.bench import Bench
from taebench.protocol.encodings import Encodings
from taebench.studies.parts.measuring import Measurement
from taebench.studies.table import STUDIES
from taebench.substrates.loading import Loaded, load_substrate
from taebench.substrates.protocol import Planning


class _Subject:
    """The things that a study can ask for about one substrate.

    Each is loaded on first use, and then counts as an input.
    """

    def __init__(self, profile: str, name: str) -> None:
        self._profile, self._name = profile, name
        self.inputs: list[Path] = []

    def _input(self, *origin: str) -> Path:
        self.inputs.append(data_folder(self._profile, *origin))
        return self.inputs[-1]

    @cached_property
    def substrate(self) -> Loaded:
        return load_substrate(self._input("train", self._name))

    @cached_property
    def cohorts(self) -> Cohorts:
        return Cohorts.load(self._input("cohorts"))

    @property
    def bench(self) -> Bench | None:
        """The inputs of an evaluation, or None if the methods do not run on this substrate."""
        if self._name not in Plan(self._profile).benchmarked:
            return None
        encodings, test = self._input("encode", self._name), self._input("certify", self._name)
        return Bench(
            self.substrate,
            self.cohorts,
            Encodings.load(encodings),
            Cohorts.load(test),
            Certifier(),
            tuple(self.substrate.config.get("omits", ())),
        )

    @property
    def sentences(self) -> pd.DataFrame:
        return read_table(self._input("natural-text") / "sentences.parquet")

    @property
    def items(self) -> pd.DataFrame:
        return read_table(self._input("natural-items") / "items.parquet")


def code_lists() -> dict[str, list[str]]:
    """Return the modules behind each study's stage, which depends on no other study."""
    return {f"study-{name}": [__name__, STUDIES.module_of(name)] for name in STUDIES}


def needs(study: str) -> tuple[list[str], dict[str, tuple[str, type[Settings]]]]:
    """Return what a study's `measure` asks for: the parts of its subject, and its settings.

    The settings map each argument's name to its key in params.yaml and its model.
    """
    arguments = signature(STUDIES[study].measure).parameters
    settings = {
        name: (name if name == "bootstrap" else f"methods.{name}", argument.annotation)
        for name, argument in arguments.items()
        if isinstance(argument.annotation, type) and issubclass(argument.annotation, Settings)
    }
    return [name for name in arguments if hasattr(_Subject, name)], settings


def _measure(study: str, arguments: dict[str, Any]) -> list[Measurement]:
    return list(STUDIES[study].measure(**arguments))


def run(profile: str, study: str, *only: str) -> None:
    """Measure and record a study on each of its substrates, or on `only` those named."""
    stage = Stage(profile, "study", study, modules=code_lists()[f"study-{study}"])
    parts, models = needs(study)
    settings: dict[str, Any] = {name: stage.settings(*source) for name, source in models.items()}

    subjects = {name: _Subject(profile, name) for name in only or Plan(profile).subjects(study)}
    jobs = [
        partial(_measure, study, {part: getattr(subject, part) for part in parts} | settings)
        for subject in subjects.values()
    ]
    # A planner reads its checkpoint's folder when it plans, so it stays on this machine.
    portable = not any(isinstance(subject.substrate, Planning) for subject in subjects.values())
    # A single job is better off with every core.
    done = [jobs[0]()] if len(jobs) == 1 else run_jobs(jobs, f"study {study}", portable=portable)
    stage.records.mkdir()
    for (name, subject), found in zip(subjects.items(), done, strict=True):
        record_measurements(
            stage,
            stage.recipe(f"study.{study}.{name}", subject.inputs),
            study,
            found,
            substrate=name,
            rung=subject.substrate.config["rung"],
            details=subject.substrate.details,
        )

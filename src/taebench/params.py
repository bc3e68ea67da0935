"""The one model of params.yaml, put together from each section's own."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, model_validator

from taebench.language.cohorts import CohortSettings
from taebench.language.corpus import CorpusSettings
from taebench.methods import baselines, composition, das, dictionaries, effects, probes, ridge
from taebench.protocol.evaluator import EvaluationSettings
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.settings import Settings
from taebench.studies.calibration import CalibrationSettings, CodeSettings
from taebench.studies.sensitivity import SensitivitySettings
from taebench.substrates.organism import OrganismSettings
from taebench.substrates.pretrained import PretrainedSettings
from taebench.yaml_files import load_yaml

# Names become folders, DVC stage names and words of a command.
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9-]*$")]


class Methods(Settings):
    baselines: baselines.Settings
    probes: probes.Settings
    ridge: ridge.Settings
    das: das.Settings
    dictionaries: dictionaries.Settings
    composition: composition.Settings
    effects: effects.Settings


class Params(Settings):
    version: int = Field(ge=1, le=1)
    profile: Name
    substrates: list[Name] = Field(min_length=1)
    cohorts: CohortSettings
    corpus: CorpusSettings
    organisms: dict[Name, OrganismSettings]
    pretrained: dict[Name, PretrainedSettings]
    evaluation: EvaluationSettings
    bootstrap: BootstrapSettings
    methods: Methods
    authored: CodeSettings
    calibration: CalibrationSettings
    sensitivity: SensitivitySettings

    @model_validator(mode="after")
    def _sections_agree(self) -> "Params":
        names = [*self.organisms, *self.pretrained, "slot-sum", "interaction"]
        for name in names:
            if names.count(name) > 1 or self.substrates.count(name) > 1:
                raise ValueError(f"substrates: the name {name} is used twice")
        for name in self.substrates:
            if name not in self.organisms and name not in self.pretrained:
                raise ValueError(f"substrates: {name} is under neither `organisms` nor `pretrained`")
        for name, settings in self.pretrained.items():
            for size in ("sentences", "joined_sentences"):
                if getattr(settings, size) > getattr(self.corpus, size):
                    raise ValueError(f"pretrained.{name}.{size} is more than corpus.{size}")
        return self


def load_params(path: Path = Path("params.yaml")) -> Params:
    return load_yaml(path, Params)

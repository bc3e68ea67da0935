"""The one model of params.yaml, put together from each section's own."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, model_validator

from taebench.language.cohorts import CohortSettings
from taebench.language.corpus import CorpusSettings
from taebench.language.own_cohorts import SentencesSettings
from taebench.methods import baselines, composition, das, dictionaries, effects, probes, ridge
from taebench.methods.selection import MethodNames
from taebench.methods.submissions import NAME, SubmissionSettings
from taebench.natural.sentences import NaturalSettings
from taebench.protocol.contract_settings import ContractSettings
from taebench.protocol.evaluator import EvaluationSettings
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.settings import Settings
from taebench.studies.calibration import CalibrationSettings, CodeSettings
from taebench.studies.sensitivity import SensitivitySettings
from taebench.substrates.borrowing import BorrowedSettings
from taebench.substrates.brought_plans import BroughtPlannerSettings
from taebench.substrates.natural_organism import NaturalOrganismSettings
from taebench.substrates.organism import OrganismSettings
from taebench.substrates.planner import PlannerSettings
from taebench.substrates.plugins import PluginSettings
from taebench.substrates.pretrained import PretrainedSettings
from taebench.substrates.sonar.miniature import MiniatureSettings
from taebench.substrates.sonar.settings import RESERVED_NAME, SonarSettings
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


class Replicates(Settings):
    substrates: list[Name]
    run: MethodNames


class Params(Settings):
    version: int = Field(ge=1, le=1)
    profile: Name
    substrates: list[Name] = Field(min_length=1)
    replicates: Replicates | None = None
    natural_substrates: list[Name] = Field([])
    cohorts: CohortSettings
    corpus: CorpusSettings
    natural: NaturalSettings | None = None
    organisms: dict[Name, OrganismSettings] = Field({})
    pretrained: dict[Name, PretrainedSettings] = Field({})
    sonar: dict[Name, SonarSettings] = Field({})
    miniatures: dict[Name, MiniatureSettings] = Field({})
    natural_organisms: dict[Name, NaturalOrganismSettings] = Field({})
    planners: dict[Name, PlannerSettings] = Field({})
    brought_planners: dict[Name, BroughtPlannerSettings] = Field({})
    plugins: dict[Name, PluginSettings] = Field({})
    borrowed: dict[Name, BorrowedSettings] = Field({})
    submissions: dict[Annotated[str, Field(pattern=NAME)], SubmissionSettings] = Field({})
    sentences: dict[Name, SentencesSettings] = Field({})
    contract: ContractSettings | None = None
    evaluation: EvaluationSettings
    bootstrap: BootstrapSettings
    methods: Methods
    # A final profile has no calibration of its own.
    authored: CodeSettings | None = None
    calibration: CalibrationSettings | None = None
    sensitivity: SensitivitySettings | None = None

    @model_validator(mode="after")
    def _sections_agree(self) -> "Params":
        spaces = [*self.organisms, *self.pretrained, *self.sonar, *self.miniatures, *self.natural_organisms]
        spaces += [*self.plugins, *self.borrowed]
        trained = [*spaces, *self.planners, *self.brought_planners]
        used = [*self.substrates, *(self.replicates.substrates if self.replicates else ())]
        for names in ([*trained, "slot-sum", "interaction"], used):
            if twice := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"substrates: the name {twice[0]} is used twice")
        if unknown := [name for name in used if name not in trained]:
            raise ValueError(
                f"substrates: {unknown[0]} is under neither `organisms` nor another kind of substrate"
            )
        if RESERVED_NAME in set(trained) - set(self.sonar):
            raise ValueError(f"substrates: a stand-in may not be named `{RESERVED_NAME}`")
        if not self.contract and not (self.authored and self.calibration):
            raise ValueError("the sections `authored` and `calibration` are needed")
        for name in self.natural_substrates:
            if name not in (*self.sonar, *self.miniatures, *self.natural_organisms):
                raise ValueError(
                    f"natural_substrates: {name} is not under `natural_organisms`, `sonar` or `miniatures`"
                )
        for name, planner in (self.planners | self.brought_planners).items():
            if planner.space not in spaces:
                raise ValueError(
                    f"the planner {name}: its space {planner.space} is no autoencoder of this profile"
                )
        for name, settings in self.pretrained.items():
            for size in ("sentences", "joined_sentences"):
                if getattr(settings, size) > getattr(self.corpus, size):
                    raise ValueError(f"pretrained.{name}.{size} is more than corpus.{size}")
        return self


def load_params(path: Path = Path("params.yaml")) -> Params:
    return load_yaml(path, Params)

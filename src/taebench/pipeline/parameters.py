"""The one model of params.yaml, put together from each section's own."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, create_model, model_validator

from taebench.base.roots import DEFAULT
from taebench.base.settings import Settings
from taebench.base.sweeps import with_layers_apart
from taebench.base.yaml_files import PARAMS_VERSION, load_yaml, lookup, read_yaml
from taebench.language.cohorts import CohortSettings
from taebench.language.lexicon import NOUNS
from taebench.language.natural.sentences import NaturalSettings
from taebench.language.own_cohorts import SentencesSettings
from taebench.language.roles import CorpusSettings, nouns_of
from taebench.methods.family import MethodNames
from taebench.methods.submissions import NAME, SubmissionSettings
from taebench.methods.table import FAMILIES
from taebench.pipeline.plan import members_of, sections_in
from taebench.protocol.contract_settings import ContractSettings
from taebench.protocol.evaluator import EvaluationSettings
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.studies.calibration import CalibrationSettings, CodeSettings, SensitivitySettings
from taebench.studies.table import STUDIES
from taebench.substrates.loading import KINDS
from taebench.substrates.reference import not_published, published
from taebench.substrates.sonar.assets import RESERVED_NAME

# Names become folders, DVC stage names and words of a command.
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9-]*$")]

# Without the baselines there would be no nulls. Any other method family may be left out.
_FAMILY_SECTIONS: Any = {
    name: (own.settings, ... if name == "baselines" else None) for name, own in FAMILIES.items()
}
_KIND_SECTIONS: Any = {name: (dict[Name, own.settings], {}) for name, own in KINDS.items()}  # type: ignore[name-defined]
Methods: Any = create_model("Methods", __base__=Settings, **_FAMILY_SECTIONS)
_Substrates: Any = create_model("Substrates", __base__=Settings, **_KIND_SECTIONS)


class Replicates(Settings):
    """Substrates that get only some of the methods, on the primary split."""

    substrates: list[Name]
    run: MethodNames


class TrainingParams(_Substrates):
    """A params.yaml that makes substrates and runs no method. It has a section for each substrate kind."""

    version: int = Field(ge=1, le=PARAMS_VERSION)
    profile: Name
    # The study RT measures how well these give their input back.
    round_trips: list[Name] = Field([])
    cohorts: CohortSettings
    # What substrates are trained on. A profile that trains none may leave it out.
    corpus: CorpusSettings | None = None
    # The studies to run, by name, or "all" for each whose substrates and methods the profile has.
    studies: Literal["all"] | list[str] = Field([])
    # Whether a published substrate, trained with the same entry, is copied and not trained again.
    keep_published: bool = False
    natural: NaturalSettings | None = None
    bootstrap: BootstrapSettings

    if TYPE_CHECKING:

        def __getattr__(self, section: str) -> Any: ...

    def _apart(self, names: Any) -> list[str]:
        document = self.model_dump(include={"pretrained"}) | {"substrates": list(names)}
        return with_layers_apart(document)["substrates"]

    def _require_made(self, key: str, names: list[str], made: list[str]) -> None:
        for own in ([*made, "slot-sum", "interaction"], names):
            if twice := [name for name in own if own.count(name) > 1]:
                raise ValueError(f"{key}: the name {twice[0]} is used twice")
        if unknown := [name for name in names if name not in made]:
            raise ValueError(
                f"{key}: {unknown[0]} is under neither `organisms` nor another kind of substrate"
            )

    def _members(self, group: str) -> dict[str, str]:
        return members_of(group, {section: getattr(self, section) for section in KINDS})

    def _used(self) -> dict[str, list[str]]:
        """Return the substrates that each key asks for."""
        return {"round_trips": self.round_trips}

    # Each message begins with the key that is at fault, so that the error can name its line.
    @model_validator(mode="after")
    def _substrates_agree(self) -> Self:
        made = self._apart(name for section in KINDS for name in getattr(self, section))
        for key, names in self._used().items():
            self._require_made(key, self._apart(names), made)
        if RESERVED_NAME in set(made) - set(self.sonar):
            raise ValueError(f"substrates: a stand-in may not be named `{RESERVED_NAME}`")
        if self.studies != "all" and (unknown := [name for name in self.studies if name not in STUDIES]):
            known = f"There are {', '.join(STUDIES)}. One in the folder studies/ runs without being listed"
            raise ValueError(f"studies: there is no study {unknown[0]}. {known}")
        trained = [
            name for name, kind in KINDS.items() if "corpus" in kind.needs and name in self.model_fields_set
        ]
        if trained and not self.corpus:
            raise ValueError(f"{trained[0]}: the section `corpus` is needed")
        if self.round_trips and not self.natural:
            raise ValueError("round_trips: the section `natural` is needed")
        if unknown := [name for name in self.reference if name not in published()]:
            raise ValueError(not_published(unknown[0]))
        for section in sections_in("planners"):
            for name, planner in getattr(self, section).items():
                if planner.space not in set(made) - set(self._members("planners")):
                    raise ValueError(
                        f"{section}.{name}.space: {planner.space} is no autoencoder of this profile"
                    )
        for name, settings in self.pretrained.items():
            for size in ("sentences", "joined_sentences"):
                if (getattr(settings, size) or 0) > getattr(self.corpus, size):
                    raise ValueError(f"pretrained.{name}.{size}: is more than corpus.{size}")
        return self


class Params(TrainingParams):
    """All of a params.yaml that runs methods."""

    substrates: list[Name] = Field(min_length=1)
    replicates: Replicates | None = None
    natural_substrates: list[Name] = Field([])
    # The substrates on which every editor also edits natural sentences.
    natural_edits: list[Name] = Field([])
    # The method families that run on their positive controls.
    positive_controls: list[str] = Field([])
    # The substrates on which study B3 tries each method again where it scores low.
    second_tries: list[Name] = Field([])
    submissions: dict[Annotated[str, Field(pattern=NAME)], SubmissionSettings] = Field({})
    sentences: dict[Name, SentencesSettings] = Field({})
    contract: ContractSettings | None = None
    # Under a published contract: the substrates of each submission. No built-in method then runs.
    entries: dict[str, list[Name]] | None = None
    # A labelled sample of decodes, on which the certifier is scored.
    audit: str | None = None
    evaluation: EvaluationSettings
    methods: Methods
    # Under a contract, only the positive controls need these two.
    authored: CodeSettings | None = None
    calibration: CalibrationSettings | None = None
    sensitivity: SensitivitySettings | None = None

    def _used(self) -> dict[str, list[str]]:
        replicates = self.replicates.substrates if self.replicates else []
        used = {"substrates": [*self.substrates, *replicates], "natural_edits": self.natural_edits}
        return used | super()._used()

    @model_validator(mode="after")
    def _methods_can_run(self) -> Self:
        if (self.profile == DEFAULT or not self.contract) and not (self.authored and self.calibration):
            raise ValueError("calibration: the sections `authored` and `calibration` are needed")
        if self.contract and self._apart(self.pretrained) != list(self.pretrained):
            raise ValueError("pretrained: under a contract, give each layer an entry of its own")
        probes = dict(self.methods)["probes"]
        nouns = len(NOUNS) - len(nouns_of("final"))
        if probes and probes.query_nouns < nouns:
            raise ValueError(
                f"methods.probes: the query reader may encode {probes.query_nouns} nouns, but the items "
                f"have up to {nouns}. Set `query_nouns: {nouns}` in this section"
            )
        running = [name for name, section in self.methods if section]
        autoencoders = {*self.substrates, *self._apart(self.substrates)} - {*self._members("planners")}
        for key, known, place in (
            ("positive_controls", running, "`methods`"),
            ("second_tries", autoencoders, "the autoencoders in `substrates`"),
        ):
            if unknown := [name for name in getattr(self, key) if name not in known]:
                raise ValueError(f"{key}: {unknown[0]} is not among {place}")
        if self.natural_edits and not self.natural:
            raise ValueError("natural_edits: the section `natural` is needed")
        for name in self.natural_substrates:
            if name not in self._members("natural"):
                able = "` or `".join(sections_in("natural"))
                raise ValueError(f"natural_substrates: {name} is not under `{able}`")
        return self


def load_params(path: Path = Path("params.yaml")) -> Any:
    """Read and validate a params.yaml. An error names the line of each fault."""
    return load_yaml(path, TrainingParams if lookup(read_yaml(path), "keep_published") else Params)

"""The door that every method uses: what it is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from taebench.base.errors import TaeBenchError
from taebench.language.factors import FACTORS
from taebench.language.parses import Parse
from taebench.language.propositions import SLOTS, Proposition
from taebench.methods.access import KNOWN_TASKS, Access, DataRole
from taebench.substrates.protocol import Vectors

if TYPE_CHECKING:
    from torch import Tensor

T = TypeVar("T")
Kind = Literal["method", "baseline", "null", "reference", "control"]
Strings = NDArray[np.str_]
Numbers = NDArray[Any]
# What I1 predicts: that the decode parses with this slot changed, or that it does not parse.
EVENTS = (*SLOTS, "unparsable")


class Questions(NamedTuple):
    """One topic, asked of each vector. `subjects` holds the word asked about, or ""."""

    ids: Strings
    vectors: Vectors
    subjects: Strings
    choices: tuple[str, ...]
    # True in A1, where a wrong answer costs and abstaining does not.
    staked: bool = False


class Labels(NamedTuple):
    questions: Questions
    answers: Strings


class EditRequest(NamedTuple):
    """`targets` holds the value that the factor should take, or "" for order."""

    ids: Strings
    vectors: Vectors
    targets: Strings


class Pairs(NamedTuple):
    sources: Vectors
    counterfactuals: Vectors
    targets: Strings

    @property
    def differences(self) -> Vectors:
        return self.counterfactuals - self.sources


class Constituents(NamedTuple):
    ids: Strings
    first: Vectors
    second: Vectors


class Compositions(NamedTuple):
    first: Vectors
    second: Vectors
    joined: Vectors


class Interventions(NamedTuple):
    """`factors` holds the factor that each edit was aimed at."""

    vectors: Vectors
    edits: Vectors
    factors: Strings


class Effects(NamedTuple):
    interventions: Interventions
    # (items, EVENTS)
    happened: NDArray[np.bool_]

    def base_rates(self, factors: Strings) -> Numbers:
        """How often each event followed an edit aimed at each of `factors`, with Laplace's correction."""
        seen = {factor: self.happened[self.interventions.factors == factor] for factor in np.unique(factors)}
        rates = {factor: (rows.sum(0) + 1) / (len(rows) + 2) for factor, rows in seen.items()}
        return np.array([rates[factor] for factor in factors])


def events(before: Proposition, after: Parse | None) -> list[bool]:
    """Which slots an edit changed, then whether its decode is unparsable."""
    if after is None or (proposition := after.proposition) is None:
        return [False] * len(SLOTS) + [True]
    return [old != new for old, new in zip(before, proposition, strict=True)] + [False]


def targeted_events(factors: Strings) -> NDArray[np.bool_]:
    """(items, EVENTS): the slots that each edit was meant to change."""
    return np.array([[event in FACTORS[factor].slots for event in EVENTS] for factor in factors])


class Lab(Protocol):
    """A method's only way to data and to the substrate. Each use is checked against its `Access`."""

    rng: np.random.Generator
    d_z: int

    def vectors(self, role: DataRole = "fitting") -> Vectors: ...
    def labels(self, topic: str, role: DataRole = "fitting") -> Labels: ...
    def pairs(self, factor: str, role: DataRole = "fitting") -> Pairs: ...
    def compositions(self, role: DataRole = "fitting") -> Compositions: ...
    def effects(self, role: DataRole = "fitting") -> Effects: ...

    def encode(self, texts: Sequence[str]) -> Vectors: ...
    def decode(self, vectors: Vectors) -> list[str]: ...
    def log_probability(self, vectors: "Tensor", texts: Sequence[str]) -> "Tensor": ...
    def parse(self, texts: Sequence[str]) -> list[Parse | None]: ...

    def source_texts(self, ids: Strings) -> list[str]: ...
    def true_vectors(self, ids: Strings) -> Vectors: ...
    def mechanism(self) -> Any: ...

    def once(self, name: str, fit: Callable[[], T]) -> T:
        """Share one fit between tasks."""

    def report(self, name: str, value: float) -> None:
        """Keep a diagnostic, such as a chosen learning rate, in the run's record."""


class Codec(Protocol):
    def compress(self, vectors: Vectors) -> Numbers:
        """(items, d_z) to a code of (items, at most the declared representation size)."""

    def expand(self, codes: Numbers) -> Vectors: ...


# Probabilities, (items, choices). A uniform row is an abstention.
Reader = Callable[[Questions], Numbers]
# Edits, (items, d_z). Only the direction counts: the evaluator sets the length.
Editor = Callable[[EditRequest], Numbers]
Composer = Callable[[Constituents], Numbers]
# Probabilities, (items, EVENTS).
Predictor = Callable[[Interventions], Numbers]

# A fit returns None for a topic or a factor that the method does not handle.
FitReader = Callable[[Lab, str], Reader | None]
FitEditor = Callable[[Lab, str], Editor | None]


@dataclass(frozen=True, kw_only=True)
class Method:
    """A declaration, and one fitting function for each capability."""

    name: str
    access: Access
    kind: Kind = "method"
    reader: FitReader | None = None
    # A mapping names variants, such as ranks, which are scored apart.
    editor: FitEditor | Mapping[str, FitEditor] | None = None
    codec: Callable[[Lab], Codec] | None = None
    composer: Callable[[Lab], Composer] | None = None
    predictor: Callable[[Lab], Predictor] | None = None
    # The method whose A1 score stands for this one, if it has no reader of its own.
    paired_reader: str | None = None
    # Tasks in which it serves as a baseline, whatever its kind elsewhere.
    baseline_in: tuple[str, ...] = ()
    # For a method that was made for one space, such as an existing SAE: that substrate, and its width.
    substrate: str | None = None
    d_z: int | None = None
    # Kept in each of its records. JSON values only.
    details: Mapping[str, Any] = field(default_factory=dict, hash=False)
    # The fitting functions for tasks that none of the fields above answers, by the task's `part`.
    parts: Mapping[str, Callable[..., Any]] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        for task in self.access.tasks:
            if self.part(needed := KNOWN_TASKS[task].part) is None:
                raise TaeBenchError(f"Method {self.name} declares {task} but has no {needed}.")
        if self.access.privileges and self.kind not in ("baseline", "control"):
            raise TaeBenchError(
                f"Method {self.name} asks for {', '.join(self.access.privileges)}, "
                "which only a baseline or a control may have."
            )

    def part(self, name: str) -> Any:
        """Return the fitting function of that name, such as "editor", or None if the method has none."""
        return self.parts.get(name, getattr(self, name, None))

    def kind_in(self, task: str) -> Kind:
        return "baseline" if task in self.baseline_in else self.kind

    @property
    def editors(self) -> Mapping[str, FitEditor]:
        if self.editor is None:
            return {}
        return self.editor if isinstance(self.editor, Mapping) else {"": self.editor}


def certain(answers: Sequence[str | None], choices: Sequence[str]) -> Numbers:
    """A reader's output for definite answers. One that is not among the choices is an abstention."""
    chosen = np.array(answers, dtype=object)[:, None] == np.array(choices, dtype=object)
    return np.where(chosen.any(1, keepdims=True), chosen, 1 / len(choices))

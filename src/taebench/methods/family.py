"""What a method family's file defines: some methods that share a section of params.yaml and a stage."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, Field, PositiveFloat

from taebench.base.discovery import LAST
from taebench.base.settings import Settings
from taebench.language.factors import FACTORS
from taebench.methods.access import Access, learning
from taebench.methods.api import Method


def _known(names: list[str]) -> list[str]:
    if unknown := [name for name in names if name not in FACTORS]:
        raise ValueError(f"there is no factor {unknown[0]!r}. The factors are {', '.join(FACTORS)}")
    return names


FactorNames = Annotated[list[str], Field(min_length=1), AfterValidator(_known)]
# The values of a setting, of which a method chooses one on validation data.
Grid = Annotated[list[PositiveFloat], Field(min_length=1)]
# The other settings with which study B3 tries a method again where it scores low, by name. Each has the
# changes, and applies to the methods that report a diagnostic whose name begins with its second part.
SecondTries = dict[str, tuple[dict[str, Any], str]]


class FamilySettings(Settings):
    """The parameters that every method family's section has, except that of the baselines."""

    # The compute that each method of the method family declares, in processor seconds.
    compute_seconds: float = Field(gt=0)

    def access(self, *tasks: str, **uses: Any) -> Access:
        """Return the declaration of one of the family's methods, by default with validation data too."""
        usual = {"training_data": ("fitting", "validation"), "compute_seconds": self.compute_seconds}
        return learning(*tasks, **usual | uses)


class TrainedFamilySettings(FamilySettings):
    """The parameters of a method family that trains by gradient descent."""

    # The held-out loss has reached a plateau after this many checks without a gain.
    patience: int = Field(2, ge=1, le=100)


def grid_ends(settings: Settings, key: str = "penalties", name: str = "penalty") -> SecondTries:
    """Return the second tries that fix the grid under `key` at each of its ends, or around its one value."""
    grid = getattr(settings, key)
    low, high = (min(grid), max(grid)) if len(set(grid)) > 1 else (grid[0] / 5, grid[0] * 5)
    return {f"low_{name}": ({key: [low]}, name), f"high_{name}": ({key: [high]}, name)}


def longer(settings: TrainedFamilySettings, key: str = "steps") -> SecondTries:
    """Return the second try with three times the patience, and three times the limit under `key`."""
    changes = {"patience": 3 * settings.patience, key: 3 * getattr(settings, key)}
    return {"longer_training": (changes, "steps")}


class MethodNames(Settings):
    """Some of the built-in methods, by name."""

    # The methods start in this order, so the slowest should come first.
    methods: list[str] = Field(min_length=1)


@dataclass(frozen=True)
class Family:
    """A method family. It runs in each profile whose parameters have the section `methods.NAME`."""

    name: str
    # The model of that section.
    settings: type[Settings]
    # Makes the methods from that section.
    methods: Callable[[Any], list[Method]]
    position: int = LAST
    # Takes the section, and gives the second tries by name. B3 adds one with more data.
    second_tries: Callable[[Any], SecondTries] = lambda settings: {}

"""What a study's file defines, and measures with. A study is one question beyond the tasks, such as S01."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from taebench.base.discovery import LAST
from taebench.base.settings import Settings
from taebench.methods.api import Numbers
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.studies.parts.measuring import Found, Measurement, Measurements, Sample

__all__ = ["BootstrapSettings", "Found", "Measurements", "Numbers", "Sample", "Study"]

# A study runs on the benchmarked substrates without the planners ("autoencoders"), on those under
# `round_trips` ("listed"), or on one of the groups that a substrate kind can belong to.
Subjects = Literal["autoencoders", "listed", "organisms", "natural", "planners"]


@dataclass(frozen=True)
class Study:
    """A study, under the ID by which claims select its measurements."""

    name: str
    # This runs once for each subject. Its arguments' names say what it needs: `substrate`, `cohorts`,
    # `bench`, `sentences`, `items`, `bootstrap`, or a method family's name for that family's settings.
    measure: Callable[..., Iterable[Measurement]]
    subjects: Subjects = "autoencoders"
    # If set, the study also runs on the authored codes, where its answer is known, with these settings for
    # the method families.
    on_authored: Mapping[str, Settings] | None = None
    position: int = LAST

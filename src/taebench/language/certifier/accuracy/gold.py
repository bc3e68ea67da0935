"""Labelled sentences, whatever file they came from."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple


class Labelled(NamedTuple):
    """One sentence with its line in the file, its expected slots and the phenomena that it shows."""

    line: int
    text: str
    # This holds only the slots that the file labels. None says that the slot must be empty.
    slots: dict[str, str | None]
    phenomena: tuple[str, ...] = ()


@dataclass
class Gold:
    """The labelled sentences of one file. `kind` names the file's format."""

    kind: str
    sentences: list[Labelled] = field(default_factory=list)
    # How many sentences each rule left out.
    left_out: Counter[str] = field(default_factory=Counter)
    labelled_by: Counter[str] = field(default_factory=Counter)

"""Labelled sentences, whatever file they came from."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple


class Labelled(NamedTuple):
    line: int
    text: str
    # Only the slots that the source labels. None says that the slot must be empty.
    slots: dict[str, str | None]
    phenomena: tuple[str, ...] = ()


@dataclass
class Gold:
    kind: str
    sentences: list[Labelled] = field(default_factory=list)
    # How many sentences each rule left out.
    left_out: Counter[str] = field(default_factory=Counter)
    labelled_by: Counter[str] = field(default_factory=Counter)

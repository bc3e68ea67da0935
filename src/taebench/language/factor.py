"""What a factor's file defines. A factor is one property of a sentence that an edit changes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from taebench.base.discovery import LAST
from taebench.language.grammar import Clause
from taebench.language.propositions import SLOTS, WORDING_VALUES, Construction, Parse, Proposition, Wording

# Draws a proposition, given the nouns that may be its agent and those that may be its patient.
Draw = Callable[[Sequence[str], Sequence[str]], Proposition]


@dataclass(frozen=True, kw_only=True)
class Factor:
    """A factor that sets one slot to one of two values. Override a method for any other kind of change."""

    name: str
    # The slots that an edit is meant to change.
    slots: tuple[str, ...]
    # The two target values. Half of the items go each way.
    values: tuple[str, ...]
    position: int = LAST

    @property
    def is_wording(self) -> bool:
        """Whether it sets one of `WORDING_VALUES`, and leaves the proposition alone."""
        return self.slots[0] in WORDING_VALUES

    def value_in(self, proposition: Proposition | Parse) -> str:
        """Return the factor's value in a parse, or in a proposition if the factor changes one."""
        return getattr(proposition, self.slots[0])

    def change(self, source: Proposition, target: str) -> Proposition:
        """Return `source` with the factor set to the value `target`."""
        return source if self.is_wording else source._replace(**{self.slots[0]: target})  # type: ignore[arg-type]

    def reword(self, wording: Wording, target: str) -> Wording:
        """Return `wording` with the factor set to `target`. Most factors leave it as it is."""
        return wording._replace(**{self.slots[0]: target}) if self.is_wording else wording  # type: ignore[arg-type]

    def edit(self, source: Clause, target: str) -> Clause:
        """Return the counterfactual of the clause `source` in which the factor has the value `target`."""
        return Clause(self.change(source.proposition, target), self.reword(source.wording, target))

    def can_edit(self, construction: Construction) -> bool:
        """Return whether the factor has items in `construction`."""
        return True

    def draw_source(self, draw: Draw, nouns: Sequence[str], value: str) -> Proposition:
        """Return a random proposition about `nouns` in which the factor has `value`."""
        return self.change(draw(nouns, nouns), value)

    def is_preserved(self, found: Parse, target: Proposition | Parse) -> bool:
        """Return whether an edited decode has kept the slots that the edit was not meant to change."""
        return all(getattr(found, slot) == getattr(target, slot) for slot in SLOTS if slot not in self.slots)

    def other_value(self, proposition: Proposition | Parse) -> str:
        """Return the target value of an edit of `proposition`."""
        return next((value for value in self.values if value != self.value_in(proposition)), "")

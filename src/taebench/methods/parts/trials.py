"""Try a method's answers on validation items, through the decoder, as the evaluator will on test items."""

import numpy as np

from taebench.language.factors import FACTORS
from taebench.methods.api import Editor, EditRequest, Effects, Interventions, Lab, Pairs, events
from taebench.methods.parts.lengths import unit
from taebench.methods.parts.tuning import Score
from taebench.substrates.protocol import Vectors

TRIAL_ITEMS = 120


def trial_queries(tries: int, factors: int | None = None) -> int:
    """Return the most decoder queries that `tries` trials of each factor's editor can make."""
    return (factors or len(FACTORS)) * TRIAL_ITEMS * (2 + tries)


class EditTrial:
    """One factor's validation pairs. The decoder says what each edit should reach, so no text is needed."""

    def __init__(self, lab: Lab, factor: str) -> None:
        self._lab, self._factor = lab, factor
        self._pairs = Pairs._make(column[:TRIAL_ITEMS] for column in lab.pairs(factor, "validation"))

    def _natives(self) -> list[list[str]]:
        return self._lab.once(f"trial/{self._factor}", lambda: [self._lab.decode(z) for z in self._pairs[:2]])

    def _edits(self, editor: Editor) -> Vectors:
        sources, _, targets = self._pairs
        proposed = editor(EditRequest(np.full(len(targets), ""), sources.copy(), targets))
        lengths = np.linalg.norm(self._pairs.differences, axis=1, keepdims=True)
        return (unit(proposed) * lengths).astype(np.float32)

    def _after(self, edits: Vectors) -> list[str]:
        return self._lab.decode(self._pairs.sources + edits)

    def _cosine(self, edits: Vectors) -> float:
        return float((unit(edits) * unit(self._pairs.differences)).sum(1).mean())

    def by_cosine(self, editor: Editor) -> Score:
        """Return the mean cosine between the editor's edits and the true ones. This needs no decoder."""
        return self._cosine(self._edits(editor)), 0.0

    def by_success(self, editor: Editor) -> Score:
        """Return the share of edits that decode as their counterfactual does, and then their mean cosine."""
        edits = self._edits(editor)
        judged = self._lab.succeeded(self._factor, self._after(edits), *self._natives())
        reached = [own for own in judged if own is not None]
        return sum(reached) / max(len(reached), 1), self._cosine(edits)

    def effects(self, editor: Editor) -> Effects:
        """Return the editor's edits at dose 1, with what each did to the decode."""
        edits, parse = self._edits(editor), self._lab.parse
        natives, after = (
            [own and own.proposition for own in parse(self._natives()[0])],
            parse(self._after(edits)),
        )
        happened = [events(old, new) for old, new in zip(natives, after, strict=True) if old]
        asked = self._pairs.sources, edits, np.full(len(edits), self._factor)
        readable = np.array([old is not None for old in natives])
        return Effects(Interventions(*(column[readable] for column in asked)), np.array(happened, dtype=bool))

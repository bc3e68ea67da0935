"""`taebench audit`: find each claim's numbers in a manuscript by the words around them, and compare."""

import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from taebench.provenance.claims.claim import SLOTS, Cell, Claim
from taebench.review.manuscripts import Manuscript, Token, tokens_of

# How many words and numbers "..." in a mention may stand for.
_LONGEST_GAP = 12
# For each field of a claim, the values that a printed number must round from.
Expected = Mapping[str, Sequence[float]]


class Mention(NamedTuple):
    """A number in the manuscript that states one field of a claim, with the values that it should match."""

    claim_id: str
    field: str
    token: Token
    expected: Sequence[float]

    @property
    def matches(self) -> bool:
        """Whether every expected value rounds to the printed number."""
        assert self.token.number is not None
        half = Decimal(1).scaleb(int(self.token.number.as_tuple().exponent)) / 2
        return all(abs(Decimal(repr(value)) - self.token.number) <= half for value in self.expected)


class Audit(NamedTuple):
    """The mentions found in a manuscript, the numbers that no claim covers, and the mentions not found."""

    # A mention that has nothing to be compared with has an empty `expected`.
    mentions: list[Mention]
    uncovered: list[Token]
    # For each claim, the mentions that are no longer there.
    lost: dict[str, list[str]]


def _parts(cue: str) -> list[str]:
    """Split a mention into its words, its slots in braces, "#" for any number, and "..." for a gap."""
    pieces = re.split(r"(\{.*?\}|#|\.\.\.|…)", cue)
    return [
        part
        for index, piece in enumerate(pieces)
        for part in ([piece.replace("…", "...")] if index % 2 else [token.text for token in tokens_of(piece)])
    ]


def _match(parts: list[str], tokens: list[Token], at: int) -> list[tuple[str, Token]] | None:
    if not parts:
        return []
    part, *rest = parts
    if part == "...":
        return next(
            (
                found
                for gap in range(_LONGEST_GAP + 1)
                if (found := _match(rest, tokens, at + gap)) is not None
            ),
            None,
        )
    if at >= len(tokens) or not (
        tokens[at].number is not None if part[0] in "{#" else tokens[at].text == part
    ):
        return None
    found = _match(rest, tokens, at + 1)
    return [(SLOTS[part[1:-1]], tokens[at]), *found] if found is not None and part[0] == "{" else found


def _starts_with(cell: list[Token], words: str) -> bool:
    wanted = [token.text for token in tokens_of(words)]
    return [token.text for token in cell[: len(wanted)]] == wanted


def _in_tables(cell: Cell, manuscript: Manuscript) -> Iterator[tuple[str, Token]]:
    for heading, *rows in manuscript.tables:
        for column in (index for index, title in enumerate(heading) if _starts_with(title, cell.column)):
            for row in (row for row in rows if _starts_with(row[0], cell.row) and column < len(row)):
                numbers = [token for token in row[column] if token.number is not None]
                yield from zip(("value", "low", "high"), numbers, strict=False)


def _find(cue: str | Cell, manuscript: Manuscript) -> list[tuple[str, Token]]:
    if isinstance(cue, Cell):
        return list(_in_tables(cue, manuscript))
    parts, tokens = _parts(cue), manuscript.tokens
    starts = (at for at, token in enumerate(tokens) if parts[0][0] in "{#." or token.text == parts[0])
    return [slot for at in starts for slot in _match(parts, tokens, at) or ()]


def reported_values(claim: Claim) -> Expected:
    """Return the numbers that a claim reports, by field, as the values that its mentions should match."""
    return {
        field: [value] for field in SLOTS.values() if (value := getattr(claim.reported, field)) is not None
    }


def measured_values(claim: Claim, cells: Sequence[tuple[float, float, float]]) -> Expected:
    """Return the values that a claim's mentions should match, from the (value, low, high) of our cells.

    A claim that reports a range is compared with our lowest and highest cell, and any other with each cell.
    """
    values = [cell[0] for cell in cells]
    if claim.reported.value is None:
        return {"low": [min(values)], "high": [max(values)]} if values else {}
    return {"value": values, "low": [cell[1] for cell in cells], "high": [cell[2] for cell in cells]}


def audit(manuscript: Manuscript, claims: Sequence[Claim], expected: Mapping[str, Expected]) -> Audit:
    """Find each claim's mentions in a manuscript, and pair them with the `expected` values by claim ID."""
    mentions, lost = {}, {}
    for claim in claims:
        found = [(cue, _find(cue, manuscript)) for cue in claim.mentions]
        for field, token in (slot for _, slots in found for slot in slots):
            mentions[token.offset, claim.id] = Mention(
                claim.id, field, token, expected[claim.id].get(field, ())
            )
        if gone := [
            cue if isinstance(cue, str) else f"{cue.row} × {cue.column}" for cue, slots in found if not slots
        ]:
            lost[claim.id] = gone
    covered = {offset for offset, _ in mentions}
    uncovered = [
        token for token in manuscript.tokens if token.number is not None and token.offset not in covered
    ]
    return Audit([mentions[key] for key in sorted(mentions)], uncovered, lost)

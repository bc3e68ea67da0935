"""`taebench audit`: find each claim's numbers in a manuscript by the words around them, and compare."""

import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import chain, groupby, islice, repeat
from typing import NamedTuple

from taebench.provenance.claims.claim import SLOTS, Cell, Claim
from taebench.review.manuscripts import Entry, Manuscript, Row, Token, tokens_of

# How many words and numbers "..." in a mention may stand for.
_LONGEST_GAP = 12
# For each field of a claim, the values that a printed number must round from.
Expected = Mapping[str, Sequence[float]]
# A number that a mention finds, with its field. That is None for a further number in the mention's cell.
_Slot = tuple[str | None, Token]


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
    # These may be a claim's, but we cannot tell. Each one's `doubt` says why.
    unplaced: Sequence[Token] = ()


def _parts(cue: str) -> list[str]:
    """Split a mention into its words, its slots in braces, "#" for any number, and "..." for a gap.

    A slot for a deviation keeps the "±" before it.
    """
    pieces = re.split(r"((?:±\s*)?\{.*?\}|#|\.\.\.|…)", cue)
    return [
        part
        for index, piece in enumerate(pieces)
        for part in ([piece.replace("…", "...")] if index % 2 else [token.text for token in tokens_of(piece)])
    ]


def _fits(part: str, token: Token) -> bool:
    if part[0] not in "{#±":
        return token.text == part
    return token.number is not None and {"#": True, "{": not token.aside, "±": "±" in token.before}[part[0]]


def _match(parts: list[str], tokens: list[Token], at: int) -> list[_Slot] | None:
    if not parts:
        return []
    part, *rest = parts
    if part == "...":
        matches = (_match(rest, tokens, at + gap) for gap in range(_LONGEST_GAP + 1))
        return next((found for found in matches if found is not None), None)
    for index in range(at, len(tokens)):
        if _fits(part, token := tokens[index]) and (found := _match(rest, tokens, index + 1)) is not None:
            return [(SLOTS[part.partition("{")[2][:-1]], token), *found] if "{" in part else found
        if not token.aside:
            break
    return None


def _words(tokens: list[Token]) -> list[str]:
    return [token.text for token in tokens if not token.aside]


def _is_named(words: list[str], labels: Sequence[Entry], context: Sequence[Entry] = ()) -> bool:
    """Whether the labels, read on from any one of them, begin with `words`.

    The words may begin in the `context` before the labels, but must reach beyond it.
    """
    spelled = [_words(entry.tokens) for entry, _ in groupby([*context, *labels]) if entry.tokens]
    return not words or any(
        list(islice(chain(*spelled[first:]), len(words))) == words
        and len(words) > sum(map(len, spelled[first : len(context)]))
        for first in range(len(spelled))
    )


def _is_title(row: Row) -> bool:
    return all(entry is row.get(0) for entry in row.values())


def _context(row: Row, above: list[Row]) -> list[Entry]:
    """Return the title of a row's part of the table, and the first label above it if it leaves that out."""
    titles = (other[0] for other in reversed(above) if _is_title(other))
    labels = (other[0] for other in reversed(above) if 0 not in row and 0 in other and not _is_title(other))
    return [*islice(titles, 1), *islice(labels, 1)]


def _fields(numbers: list[Token], claim: Claim) -> Sequence[str]:
    """Return the fields that a cell's first numbers stand for."""
    bracketed = numbers[0].before.rstrip().endswith(("[", "("))
    is_count = len(numbers) > 1 and numbers[1].before.strip() == "/"
    if is_count and claim.reported.count is not None:
        return ("count", "of", "value")
    if len(numbers) == 2 and not is_count and (bracketed or claim.reported.value is None):
        return ("low", "high")
    if len(numbers) == 3 and not is_count and not numbers[2].before.strip(" \n\u00a0\u202f,;-–"):
        return ("value", "low", "high")
    # Alone in brackets, a number is most often the deviation of the one above it.
    return () if bracketed else ("value",)


def _in_table(cell: Cell, table: list[Row], claim: Claim) -> Iterator[_Slot]:
    row_words, column_words = _words(tokens_of(cell.row)), _words(tokens_of(cell.column))
    for index, row in enumerate(table):
        context = _context(row, table[:index])
        if not _is_named(row_words, [*row.values()], context):
            continue
        for column, entry in row.items():
            numbers = [token for token in entry.tokens if token.number is not None and not token.aside]
            labels = [label for at, label in row.items() if at < column and label is not entry]
            if not numbers or not _is_named(row_words, labels, context):
                continue
            headings = [above[column] for above in table[:index] if column in above and not _is_title(above)]
            if _is_named(column_words, headings):
                if any(label.in_percent for label in (*headings, *labels)):
                    numbers = [_as_percentage(token) for token in numbers]
                yield from zip(chain(_fields(numbers, claim), repeat(None)), numbers, strict=False)


def _as_percentage(token: Token) -> Token:
    assert token.number is not None
    return (
        token if "%" in token.text else token._replace(text=f"{token.text}%", number=token.number.scaleb(-2))
    )


def _find(cue: str | Cell, manuscript: Manuscript, claim: Claim) -> list[_Slot]:
    if isinstance(cue, Cell):
        return [slot for table in manuscript.tables for slot in _in_table(cue, table, claim)]
    parts, tokens = _parts(cue), manuscript.tokens
    starts = (at for at, token in enumerate(tokens) if parts[0] == "..." or _fits(parts[0], token))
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
    mentions, lost, doubts = {}, {}, {}
    for claim in claims:
        found = [(cue, _find(cue, manuscript, claim)) for cue in claim.mentions]
        for field, token in (slot for _, slots in found for slot in slots):
            if field:
                values = expected[claim.id].get(field, ())
                mentions[token.offset, claim.id] = Mention(claim.id, field, token, values)
            else:
                doubts[token.offset] = (
                    f"it is in the cell of {claim.id}, but is not its value or its interval"
                )
        if gone := [cue for cue, slots in found if not any(field for field, _ in slots)]:
            lost[claim.id] = [cue if isinstance(cue, str) else f"{cue.row} × {cue.column}" for cue in gone]
    covered = {offset for offset, _ in mentions}
    left = [
        token._replace(doubt=doubts.get(token.offset, token.doubt))
        for token in manuscript.tokens
        # A decimal that is joined to a word may be a result, and not part of a name.
        if token.offset not in covered and (token.number is not None or "." in token.text)
    ]
    uncovered, unplaced = (
        [token for token in left if not token.doubt],
        [token for token in left if token.doubt],
    )
    return Audit([mentions[key] for key in sorted(mentions)], uncovered, lost, unplaced)

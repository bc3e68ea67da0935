"""Tell what a column of typed text means: numbers, truth values, dates or words.

The whole column decides, so the order of the rows has no say.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any

_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "-", "--", "–", "—"}
_TRUTHS = {"true": True, "false": False, "yes": True, "no": False}
# By decimal mark. The other mark, a space or an apostrophe may part the thousands.
_NUMBERS = {
    mark: re.compile(
        rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:e[+-]?\d{1,3})? ?%?"
    )
    for mark, other in (".,", ",.")
}
_DAYS = ("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%b %d, %Y")
Reading = dict[str, Any]


class AmbiguousError(ValueError):
    """A column can be read in two ways. The argument is a cell whose value depends on which."""


def is_missing(text: str) -> bool:
    """Return whether `text` is a way to write "no value", such as NA."""
    return text.strip().lower() in _MISSING


def number(text: str, mark: str = ".") -> int | float:
    """Return the number in `text`, whose decimal mark is `mark`, or raise a `ValueError`. 96% is 0.96."""
    text = unicodedata.normalize("NFKC", text).strip().lower().replace("−", "-").replace("–", "-")
    if text.lstrip("+-") in ("inf", "infinity"):
        return float(text)
    # Zeros before a whole number make it a code, such as 007.
    if not _NUMBERS[mark].fullmatch(text) or re.fullmatch(r"0\d+", text):
        raise ValueError(text)
    plain = re.sub(rf"[^\d{mark}e+-]", "", text).replace(",", ".")
    if text.endswith("%"):
        return float(Decimal(plain) / 100)
    return int(plain) if plain.lstrip("+-").isdigit() else float(plain)


def _reading(texts: Iterable[str], read: Callable[[str], Any]) -> Reading | None:
    try:
        return {text: read(text) for text in texts}
    except (ValueError, KeyError):
        return None


def _as_numbers(texts: Collection[str]) -> dict[str, Reading]:
    """Return the values under each decimal mark with which every text is a number."""
    found = {mark: _reading(texts, partial(number, mark=mark)) for mark in _NUMBERS}
    return {mark: reading for mark, reading in found.items() if reading is not None}


def is_number(text: str) -> bool:
    """Return whether `text` is a number, with either decimal mark."""
    return bool(_as_numbers([text]))


def _present(texts: Iterable[str]) -> list[str]:
    return [text for text in dict.fromkeys(texts) if not is_missing(text)]


def _day(text: str, form: str) -> datetime:
    return datetime.strptime(text, form + ("", " %H:%M", " %H:%M:%S")[min(text.count(":"), 2)])


def _iso_day(text: str) -> datetime:
    # Without this, a code such as 01020304 would be a date.
    return datetime.fromisoformat(text if text[4:5] == "-" else "")


def _only(readings: list[Reading]) -> Reading:
    if unclear := [text for text in readings[0] if any(own[text] != readings[0][text] for own in readings)]:
        raise AmbiguousError(unclear[0])
    return readings[0]


def meanings(texts: Iterable[str], columns: Iterable[Iterable[str]]) -> Reading | None:
    """Return the value of each of a column's `texts` that is not missing, or None if they are words.

    Whether 1,234 is above a thousand is settled by the table's other `columns`. If they do not settle it, or
    if days and months could be exchanged, this raises an `AmbiguousError`.
    """
    if not (present := _present(texts)):
        return None
    if by_mark := _as_numbers(present):
        if len(by_mark) == 2 and by_mark["."] != by_mark[","]:
            shown = {mark for own in columns if len(fit := _as_numbers(_present(own))) == 1 for mark in fit}
            if not shown and not any("," in text for text in present):
                shown = {"."}
            by_mark = {mark: by_mark[mark] for mark in shown or by_mark}
        return _only(list(by_mark.values()))
    readers: list[Callable[[str], Any]] = [lambda text: _TRUTHS[text.lower()], _iso_day]
    readers += [partial(_day, form=form) for form in _DAYS]
    readings = [reading for read in readers if (reading := _reading(present, read))]
    return _only(readings) if readings else None

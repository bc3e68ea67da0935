"""Tell what a column of typed text means: numbers, truth values, dates or words.

The whole column decides, so the order of the rows has no say.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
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


def _day(form: str, text: str) -> datetime:
    return datetime.strptime(text, form + ("", " %H:%M", " %H:%M:%S")[min(text.count(":"), 2)])


_AS_NUMBERS = {mark: partial(number, mark=mark) for mark in _NUMBERS}
_AS_OTHERS: dict[str, Callable[[str], Any]] = {
    "truth": lambda text: _TRUTHS[text.lower()],
    # Without its hyphen, a code such as 01020304 would be a date.
    "ISO": lambda text: datetime.fromisoformat(text if text[4:5] == "-" else ""),
    **{form: partial(_day, form) for form in _DAYS},
}


def _by_each(readers: Mapping[str, Callable[[str], Any]], texts: Iterable[str]) -> dict[str, dict[str, Any]]:
    found, present = {}, [text for text in dict.fromkeys(texts) if not is_missing(text)]
    for name, read in readers.items() if present else ():
        with suppress(ValueError, KeyError):
            found[name] = {text: read(text) for text in present}
    return found


def is_number(text: str) -> bool:
    """Return whether `text` is a number, with either decimal mark."""
    return bool(_by_each(_AS_NUMBERS, [text]))


def readings(texts: list[str], columns: Iterable[Iterable[str]]) -> list[dict[str, Any]]:
    """Return each way to read all of a column's `texts`, as the value of each one that is not missing.

    Words have none. Whether 1,234 is above a thousand is settled by the table's other `columns`, if at all.
    """
    found = _by_each(_AS_NUMBERS, texts) or _by_each(_AS_OTHERS, texts)
    if found.keys() == _NUMBERS.keys() and found["."] != found[","]:
        shown = {mark for own in columns if len(fit := _by_each(_AS_NUMBERS, own)) == 1 for mark in fit}
        return [found[mark] for mark in shown or (found if any("," in text for text in texts) else ["."])]
    return list(found.values())

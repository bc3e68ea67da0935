"""Export decodes for someone to label without seeing the certifier's answers, and read the labels back."""

from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path

import pandas as pd

from taebench.base.errors import TaeBenchError
from taebench.base.seeds import stable_int
from taebench.base.spreadsheets import as_text
from taebench.base.user_tables import UserTable, column_key
from taebench.language.certifier import Certifier
from taebench.language.certifier.accuracy.corpora import Labelled
from taebench.language.propositions import GRAMMATICAL_VALUES, SLOTS, Parse

STRATA = ("grammar", "spacy", "abstained")
LABELS = ("status", *SLOTS, "voice")
COLUMNS = ("id", "text", *LABELS, "labelled_by")
_ALLOWED = {"status": ("parsed", "unparsable"), "voice": ("active", "passive"), **GRAMMATICAL_VALUES}


def stratum(parse: Parse | None) -> str:
    """Return the name of the parser that gave `parse`, or "abstained" if there is no parse."""
    return parse.parser if parse else "abstained"


def _draw(texts: set[str], size: int, seed: int) -> list[str]:
    """Draw texts in equal shares from the strata. A small stratum leaves its places to the others."""
    certifier, strata = Certifier(), {name: list[str]() for name in STRATA}
    for text in sorted(texts, key=lambda text: stable_int("blind sample", seed, text)):
        strata[stratum(*certifier.parse([text]))].append(text)
        if all(len(members) * len(STRATA) >= size for members in strata.values()):
            break
    return list(filter(None, chain.from_iterable(zip_longest(*strata.values()))))[:size]


def export_blind_sample(decodes: Sequence[str], path: Path, size: int, seed: int) -> int:
    """Write up to `size` distinct decodes with empty label columns, and return how many."""
    if not (delimiter := {".csv": ",", ".tsv": "\t"}.get(path.suffix.lower())):
        raise TaeBenchError(f"{path}: the name must end in .csv or .tsv.")
    if path.exists():
        raise TaeBenchError(f"{path} exists and may hold labels. Choose another name.")
    if not (texts := _draw({" ".join(decode.split()) for decode in decodes} - {""}, size, seed)):
        raise TaeBenchError("There are no decodes to sample. Run the pipeline first.")
    # Rows are sorted by id, so that a row's place says nothing of its stratum. The leading letter keeps a
    # spreadsheet from reading the id as a number.
    rows = sorted((f"s{stable_int('blind id', seed, text):016x}", as_text(text)) for text in texts)
    table = pd.DataFrame(rows, columns=COLUMNS[:2]).reindex(columns=COLUMNS)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Excel needs the byte-order mark to read UTF-8.
        table.to_csv(path, sep=delimiter, index=False, mode="x", encoding="utf-8-sig", lineterminator="\r\n")
    except OSError as error:
        raise TaeBenchError(f"{path}: {error.strerror}") from None
    return len(rows)


def _labels(place: str, row: dict[str, str]) -> dict[str, str | None]:
    labels = {name: row[name].lower().replace("unparseable", "unparsable") or None for name in LABELS}
    for name, allowed in _ALLOWED.items():
        if labels[name] not in (*allowed, None):
            raise TaeBenchError(f"{place}: {name} is {row[name]!r}. Use {' or '.join(allowed)}.")
    if not row["text"]:
        raise TaeBenchError(f"{place}: the row has labels but no text.")
    if labels["status"] is None:
        raise TaeBenchError(f"{place}: the row has labels but no status. Use parsed or unparsable.")
    if labels["status"] == "unparsable":
        return {"status": "unparsable"}
    if missing := [name for name in ("verb", "polarity", "tense", "voice") if labels[name] is None]:
        raise TaeBenchError(f"{place}: a parsed sentence needs its {', '.join(missing)}.")
    return labels


def read_labelled_sample(path: Path, table: UserTable) -> Iterator[Labelled | str]:
    """Yield each row of `table`, the blind sample at `path`, or why it is left out."""
    names, seen = [column_key(name).replace("-", "_") for name in table.names], dict[str, str]()
    if missing := [name for name in ("text", *LABELS) if name not in names]:
        raise TaeBenchError(f"{path}: a labelled sample needs the column `{missing[0]}`.")
    for place, cells in table.rows:
        row = dict.fromkeys(COLUMNS, "")
        row |= {name: " ".join(str(cell or "").split()) for name, cell in zip(names, cells, strict=False)}
        if not any(map(row.get, LABELS)):
            yield "not labelled"
            continue
        if row["id"] and seen.setdefault(row["id"], place) != place:
            raise TaeBenchError(f"{path}, {place}: id {row['id']} is also on {seen[row['id']]}.")
        text, labels = row["text"], _labels(f"{path}, {place}", row)
        text = text[1:] if text[1:] and text == as_text(text[1:]) else text
        yield Labelled(int(place.split()[-1]), text, labels, labelled_by=row["labelled_by"] or "not stated")

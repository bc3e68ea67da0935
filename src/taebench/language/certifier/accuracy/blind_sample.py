"""Export decodes for someone to label without seeing the certifier's answers, and read the labels back."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path

from taebench.base.errors import TaeBenchError
from taebench.base.seeds import stable_int
from taebench.base.spreadsheets import as_text
from taebench.language.certifier import Certifier
from taebench.language.certifier.accuracy.gold import Gold, Labelled
from taebench.language.parses import Parse
from taebench.language.propositions import GRAMMATICAL_VALUES, SLOTS

STRATA = ("grammar", "spacy", "abstained")
LABELS = (*SLOTS, "voice")
COLUMNS = ("id", "text", "status", *LABELS, "labelled_by")

_ALLOWED = {"status": ("parsed", "unparsable"), "voice": ("active", "passive"), **GRAMMATICAL_VALUES}
_BATCH = 500


def stratum(parse: Parse | None) -> str:
    """Return the name of the parser that gave `parse`, or "abstained" if there is no parse."""
    return parse.parser if parse else "abstained"


def _draw(texts: list[str], size: int, seed: int) -> list[str]:
    """Draw texts in equal shares from the strata. A small stratum leaves its places to the others."""
    texts = sorted(texts, key=lambda text: stable_int("blind sample", seed, text))
    certifier = Certifier()
    strata: dict[str, list[str]] = {name: [] for name in STRATA}
    for start in range(0, len(texts), _BATCH):
        batch = texts[start : start + _BATCH]
        for text, parse in zip(batch, certifier.parse(batch), strict=True):
            strata[stratum(parse)].append(text)
        if all(len(members) * len(STRATA) >= size for members in strata.values()):
            break
    in_turn = chain.from_iterable(zip_longest(*strata.values()))
    return [text for text in in_turn if text is not None][:size]


def export_blind_sample(decodes: Sequence[str], path: Path, size: int, seed: int) -> int:
    """Write up to `size` distinct decodes with empty label columns, and return how many."""
    if size < len(STRATA):
        raise TaeBenchError(f"A sample needs at least {len(STRATA)} rows, one a stratum, not {size}.")
    if path.suffix.lower() not in (".csv", ".tsv"):
        raise TaeBenchError(f"{path}: the name must end in .csv or .tsv.")
    exists = TaeBenchError(f"{path} exists and may hold labels. Choose another name.")
    if path.exists():
        raise exists
    texts = list({" ".join(decode.split()) for decode in decodes} - {""})
    if not texts:
        raise TaeBenchError("There are no decodes to sample. Run the pipeline first.")

    # Rows are sorted by id, so that a row's place says nothing of its stratum. The leading letter keeps a
    # spreadsheet from reading the id as a number.
    rows = sorted((f"s{stable_int('blind id', seed, text):016x}", text) for text in _draw(texts, size, seed))
    content = io.StringIO()
    writer = csv.DictWriter(content, COLUMNS, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
    writer.writeheader()
    writer.writerows({"id": key, "text": as_text(text)} for key, text in rows)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            # Excel needs the byte-order mark to read UTF-8.
            file.write(content.getvalue().encode("utf-8-sig"))
    except OSError as error:
        raise exists if path.exists() else TaeBenchError(f"{path}: {error.strerror}") from None
    return len(rows)


def _column_names(cells: Sequence[str]) -> list[str]:
    return ["_".join(cell.lower().replace("-", " ").split()) for cell in cells]


def find_header(text: str) -> tuple[int, str] | None:
    """Return the line number and the delimiter of a labelled sample's header, or None if it has none.

    Titles and blank rows may stand above the header.
    """
    for line, row in enumerate(text.split("\n"), 1):
        for delimiter in ",;\t":
            if {"text", "status"} <= set(_column_names(row.replace('"', "").split(delimiter))):
                return line, delimiter
    return None


def _rows(path: Path, text: str, header_line: int, delimiter: str) -> Iterator[tuple[int, dict[str, str]]]:
    lines = [row + "\n" for row in text.split("\n")[header_line - 1 :]]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = header_line
    try:
        header = _column_names(next(reader))
        for name in ("text", "status", *LABELS):
            if (count := header.count(name)) != 1:
                raise TaeBenchError(f"{path}, line {line}: needs one column '{name}', and has {count}.")
        line = header_line + reader.line_num
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise TaeBenchError(
                    f"{path}, line {line}: more cells than columns. Quote text that holds {delimiter!r}."
                )
            if any(cell.strip() for cell in cells) and _column_names(cells) != header:
                cells += [""] * (len(header) - len(cells))
                yield line, {name: " ".join(cell.split()) for name, cell in zip(header, cells, strict=False)}
            line = header_line + reader.line_num
    except csv.Error as error:
        raise TaeBenchError(f"{path}, line {line}: badly quoted cell ({error}).") from None


def _labels(place: str, row: dict[str, str]) -> dict[str, str | None]:
    labels = {name: row[name].lower() or None for name in ("status", *LABELS)}
    if labels["status"] == "unparseable":
        labels["status"] = "unparsable"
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


def read_labelled_sample(path: Path, text: str, header_line: int, delimiter: str) -> Gold:
    """Return the labelled rows of a blind sample, and count those that have no labels.

    `text` is the content of `path`. `header_line` and `delimiter` come from `find_header`.
    """
    gold = Gold("labelled sample")
    seen: dict[str, int] = {}
    for line, row in _rows(path, text, header_line, delimiter):
        if not any(row[name] for name in ("status", *LABELS)):
            gold.left_out["not labelled"] += 1
            continue
        if row.get("id") and seen.setdefault(row["id"], line) != line:
            raise TaeBenchError(f"{path}, line {line}: id {row['id']} is also on line {seen[row['id']]}.")
        sentence = row["text"]
        if sentence[1:] and sentence == as_text(sentence[1:]):
            sentence = sentence[1:]
        gold.sentences.append(Labelled(line, sentence, _labels(f"{path}, line {line}", row)))
        gold.labelled_by[row.get("labelled_by") or "not stated"] += 1
    return gold

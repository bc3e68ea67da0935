"""Read YAML that people edit, with errors that name the file, the line and the cause."""

import re
from collections.abc import Sequence
from copy import deepcopy
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML, YAMLError, events

from taebench.base.errors import TaeBenchError
from taebench.base.files import read_text, require_version

Model = TypeVar("Model", bound=BaseModel)


# This is the format version of both params.yaml and the claim files.
# Parameters have this version. Files of claims have version 1.
PARAMS_VERSION = 2
MAX_YAML_BYTES = 2_000_000
MAX_DEPTH = 32
# Values are counted as if every alias were written out.
MAX_VALUES = 500_000


def _check_limits(path: Path, text: str) -> None:
    """Refuse YAML that is too deep or too large, from the parser's events, before anything is built."""
    values, opened, size_of_anchor = 0, list[tuple[str, int]](), dict[str, int]()
    for event in YAML(typ="safe").parse(text):
        if isinstance(event, events.CollectionStartEvent):
            opened.append((event.anchor, values))
            # Until it is closed, an alias of it would hold itself without end.
            size_of_anchor[event.anchor] = MAX_VALUES
        elif isinstance(event, events.CollectionEndEvent):
            anchor, start = opened.pop()
            size_of_anchor[anchor] = values - start
        values += size_of_anchor.get(event.anchor, 1) if isinstance(event, events.AliasEvent) else 1
        if len(opened) > MAX_DEPTH or values > MAX_VALUES:
            limit = f"{MAX_DEPTH} levels of nesting" if len(opened) > MAX_DEPTH else f"{MAX_VALUES:,} values"
            raise TaeBenchError(f"{path}, line {event.start_mark.line + 1}: over the limit of {limit}.")


@lru_cache(maxsize=32)
def _parsed(path: Path, text: str) -> Any:
    _check_limits(path, text)
    return YAML(typ="safe").load(text)


def read_yaml(path: Path) -> Any:
    """Return a YAML file's content. The parser is the one that DVC uses, so both read the same values."""
    try:
        return deepcopy(_parsed(path, read_text(path, MAX_YAML_BYTES)))
    except (YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else str(path)
        raise TaeBenchError(f"{place}: {getattr(error, 'problem', None) or error}") from None


def lookup(document: Any, dotted: str) -> Any:
    """Return the value under a dotted key, such as "cohorts.seed", or None if the key is missing."""
    for key in filter(None, dotted.split(".")):
        document = document.get(key) if isinstance(document, dict) else None
    return document


def _line(node: Any, keys: Sequence[str | int]) -> int:
    """Return the line number of the deepest of the nested `keys` that the file has."""
    line = 0
    for key in keys:
        try:
            line, node = node.lc.data[key][0], node[key]
        except (AttributeError, KeyError, TypeError):
            break
    return line + 1


def load_yaml(path: Path, model: type[Model], section: str = "") -> Model:
    """Validate a YAML file, or its dotted `section`, as `model`. An error names each fault's line."""
    newest = PARAMS_VERSION if lookup(values := read_yaml(path), "profile") else 1
    require_version(path, lookup(values, "version"), newest)
    try:
        return model.model_validate(lookup(values, section))
    except ValidationError as error:
        faults, document = error.errors(), YAML().load(read_text(path))
    missing = [str(fault["loc"][-1]) for fault in faults if fault["type"] == "missing"]
    lines = []
    for fault in faults:
        keys = [*filter(None, section.split(".")), *fault["loc"]]
        cause = fault["msg"].removeprefix("Value error, ")
        if not keys and (named := re.fullmatch(r"([\w.-]+): (.*)", cause)):
            keys, cause = list(named[1].split(".")), named[2]
        if fault["type"] == "extra_forbidden":
            cause = "unknown key" + "".join(
                f"; did you mean {key}?" for key in get_close_matches(str(keys[-1]).lower(), missing, 1)
            )
        elif not isinstance(fault["input"], dict):
            cause += f" (got {repr(fault['input'])[:80]})"
        lines.append(
            f"{path}, line {_line(document, keys)}: {'.'.join(map(str, keys)) or 'the file'}: {cause}"
        )
    raise TaeBenchError("\n".join(lines))


def editing_yaml() -> YAML:
    """Return a reader and writer that keeps a file's comments and quotes, and breaks no line."""
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 1000, True
    yaml.representer.ignore_aliases = lambda value: (
        getattr(getattr(value, "anchor", None), "value", None) is None
    )
    return yaml

"""YAML that people edit, with errors that name the file, the line and the cause."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML, YAMLError

from taebench.errors import TaeBenchError
from taebench.files import read_text

Model = TypeVar("Model", bound=BaseModel)


def read_yaml(path: Path) -> Any:
    """With the parser that DVC uses, so that both read the same values."""
    try:
        return YAML(typ="safe").load(read_text(path))
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else str(path)
        raise TaeBenchError(f"{place}: {getattr(error, 'problem', None) or error}") from None


def lookup(document: Any, dotted: str) -> Any:
    """None where the key is missing."""
    for key in filter(None, dotted.split(".")):
        document = document.get(key) if isinstance(document, dict) else None
    return document


def _line(node: Any, keys: Sequence[str | int]) -> int:
    """Of the deepest of `keys` that the file has."""
    line = 0
    for key in keys:
        try:
            line, node = node.lc.data[key][0], node[key]
        except (AttributeError, KeyError, TypeError):
            break
    return line + 1


def load_yaml(path: Path, model: type[Model], section: str = "") -> Model:
    try:
        return model.model_validate(lookup(read_yaml(path), section))
    except ValidationError as error:
        faults, document = error.errors(), YAML().load(read_text(path))
    missing = [str(fault["loc"][-1]) for fault in faults if fault["type"] == "missing"]
    lines = []
    for fault in faults:
        keys = [*filter(None, section.split(".")), *fault["loc"]]
        cause = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            cause = "unknown key" + "".join(
                f"; did you mean {key}?" for key in get_close_matches(str(keys[-1]), missing, 1)
            )
        elif not isinstance(fault["input"], dict):
            cause += f" (got {fault['input']!r})"
        lines.append(
            f"{path}, line {_line(document, keys)}: {'.'.join(map(str, keys)) or 'the file'}: {cause}"
        )
    raise TaeBenchError("\n".join(lines))

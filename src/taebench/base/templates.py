"""Jinja templates. Each lies beside the module that uses it, under the same stem."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined


def template_beside(
    module_file: str,
    *delimiters: Any,
    names: Mapping[str, Any] = {},
    text: Callable[[Any], str] = str,
    **options: Any,
) -> Any:
    """Return the template of the module at `module_file`. Its macros are attributes of its `module`.

    It sees `names`, and `text` as the filter that escapes a user's text. The other arguments are Jinja's.
    """
    environment = Environment(*delimiters, trim_blocks=True, undefined=StrictUndefined, **options)  # type: ignore[misc]
    environment.filters["text"] = text
    return environment.from_string(Path(module_file).with_suffix(".j2").read_text("utf-8"), dict(names))

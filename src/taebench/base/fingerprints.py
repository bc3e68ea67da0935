"""Hash what a source file does, and ignore its comments, docstrings and formatting.

This module uses only the standard library, and gives the same hash on Python 3.11 to 3.13.
"""

import ast
import hashlib
import json
import re
from functools import lru_cache
from itertools import groupby
from typing import Any

# A template or a query lies beside the module that reads it, under the same stem.
SUFFIXES = (".py", ".sql", ".j2", ".json")
_SQL_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?\*/|('[^']*'|"[^"]*"|\w+|[<>=!|:~-]+?(?=--)|[<>=!|:~-]+|\S)""", re.S
)
# A LaTeX template has the second kind, because "{#1}" is code there.
_TEMPLATE_COMMENT = re.compile(r"(\{#(?!\d).*?#\}|<#.*?#>)\n?", re.S)
# These fields of a syntax node only say how the code is spelled, such as the prefix of u"text".
_SPELLING_FIELDS = ("kind", "type_comment", "type_ignores")


def _does_nothing(node: Any) -> bool:
    """Return whether a syntax node is a docstring, `...` or `pass`."""
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _pieces(text: ast.JoinedStr) -> list[Any]:
    """Return an f-string's parts, with adjacent literal text joined.

    Versions of Python cut that text in different places.
    """
    pieces: list[Any] = []
    for is_literal, nodes in groupby(text.values, lambda node: isinstance(node, ast.Constant)):
        alike: list[Any] = list(nodes)
        pieces += ["".join(node.value for node in alike)] if is_literal else alike
    return [piece for piece in pieces if piece != ""]


def _spelled(node: Any) -> str:
    if isinstance(node, list):
        return "[" + ",".join(_spelled(each) for each in node if not _does_nothing(each)) + "]"
    if not isinstance(node, ast.AST):
        return ascii(node)
    fields = {"values": _pieces(node)} if isinstance(node, ast.JoinedStr) else dict(ast.iter_fields(node))
    # Newer versions add fields, which are empty for code that the older ones can read.
    spelled = (
        f"{name}={text}"
        for name, value in sorted(fields.items())
        if name not in _SPELLING_FIELDS and (text := _spelled(value)) not in ("None", "[]")
    )
    return f"{type(node).__name__}({','.join(spelled)})"


def _meaning(content: bytes, suffix: str) -> str:
    if suffix == ".py":
        return _spelled(ast.parse(content))
    if suffix == ".json":
        return json.dumps(json.loads(content))
    text = content.decode().replace("\r\n", "\n")
    if suffix == ".sql":
        return " ".join(filter(None, _SQL_TOKEN.findall(text)))
    return _TEMPLATE_COMMENT.sub("", text).rstrip()


@lru_cache(maxsize=4096)
def fingerprint(content: bytes, suffix: str) -> str:
    """Return the SHA-256 of the code in a file with this content and suffix, such as ".py".

    Any other kind of file, and one that does not parse, is hashed byte for byte.
    """
    try:
        meaning = _meaning(content, suffix).encode() if suffix in SUFFIXES else content
    except (SyntaxError, ValueError):
        meaning = content
    return hashlib.sha256(meaning).hexdigest()

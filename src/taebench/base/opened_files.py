"""Note which of the user's own files a piece of their code reads."""

import ast
import os
import site
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any

from taebench.base.source import PACKAGE

_INSTALLED = (sys.prefix, sys.base_prefix, site.getusersitepackages())
_LIBRARIES = tuple(
    f"{own.resolve()}{os.sep}"
    for own in (PACKAGE, Path(os.__file__).parent, *map(Path, site.getsitepackages()))
)
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/", "/lib/", "/System/")
_WRITES = os.O_WRONLY | os.O_TRUNC


def _absolute(path: str | Path) -> Path:
    """Return the path without any "..", but keep its links, which are how the user names the file."""
    return Path(os.path.normpath(Path(path).absolute()))


def _is_called_by_user(frame: FrameType | None) -> bool:
    """Return whether, going outwards from `frame`, the user's code comes before ours."""
    while frame and (name := frame.f_code.co_filename) and not name.startswith(str(PACKAGE)):
        if not name.startswith(("<", *_LIBRARIES, *(f"{own}{os.sep}lib" for own in _INSTALLED))):
            return True
        frame = frame.f_back
    return False


def files_named_in(source: Path, root: Path) -> Iterator[Path]:
    """Yield the files whose names a Python file spells out. Native code opens its files unseen."""
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(source.read_bytes())):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                # Most strings are no file's name, and some are too long to be one.
                with suppress(OSError):
                    yield from (own for base in (root, source.parent) if (own := base / node.value).is_file())


class OpenedFiles:
    """Listens to this process for the rest of its life, so it belongs in one that runs nothing else."""

    def __init__(self, root: Path, folder: Path) -> None:
        """Start listening. The project is at `root`, and the user's code in `folder`."""
        self._root, self._homes = root.resolve(), {root.resolve(), folder.resolve()}
        self._is_input: dict[Path, bool] = {}
        sys.addaudithook(self._note)

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or isinstance(arguments[0], int):
            return
        path = _absolute(os.fsdecode(arguments[0]))
        if any(map(path.is_relative_to, self._homes)) or _is_called_by_user(sys._getframe(1)):
            # A file that the code wrote before it read it is no input.
            self._is_input.setdefault(path, not arguments[2] & _WRITES)

    def _is_users(self, path: Path) -> bool:
        if not path.is_file() or str(path.resolve()).startswith(_LIBRARIES) or "__pycache__" in path.parts:
            return False
        if home := next((own for own in self._homes if path.is_relative_to(own)), None):
            return (
                not path.is_relative_to(self._root / "work") and ".venv" not in path.relative_to(home).parts
            )
        # Hidden folders hold the libraries' caches.
        is_scratch = path.parent == Path(tempfile.gettempdir()) and path.name.startswith("tmp")
        return not (str(path).startswith(_SYSTEM) or is_scratch or any(part[0] == "." for part in path.parts))

    def so_far(self) -> list[Path]:
        """Return the files that were read or imported, from the project's root if they lie under it."""
        noted = dict(self._is_input)
        read = {path for path, is_input in noted.items() if is_input}
        # Importing a module that is compiled already opens only its cache.
        read |= {
            path.parents[1] / f"{path.name.partition('.')[0]}.py"
            for path in read
            if path.parent.name == "__pycache__"
        }
        read = set(filter(self._is_users, read))
        named = (
            own for source in read if source.suffix == ".py" for own in files_named_in(source, self._root)
        )
        read |= {own for own in map(_absolute, named) if self._is_users(own) and noted.get(own, True)}
        return sorted(
            path.relative_to(self._root) if path.is_relative_to(self._root) else path for path in read
        )

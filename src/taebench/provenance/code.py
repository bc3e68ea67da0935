"""Which source files a module depends on, read from its import statements."""

import ast
from functools import cache
from pathlib import Path

from taebench.files import digest_of_file

PACKAGE = Path(__file__).parents[1]
# Files are named as in the checkout, wherever the package is installed.
PREFIX = "src/taebench/"


def _source(module: str) -> Path | None:
    top, *parts = module.split(".")
    base = PACKAGE.joinpath(*parts)
    candidates = (base / "__init__.py", base.with_suffix(".py")) if top == PACKAGE.name else ()
    return next((path for path in candidates if path.is_file()), None)


@cache
def imported_names(source: Path) -> list[str]:
    """Including imports inside functions. The package uses no relative imports."""
    names = []
    for node in ast.walk(ast.parse(source.read_bytes(), source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    return names


def source_files(*modules: str) -> list[str]:
    """Everything that `modules` reach. A module's SQL or template is beside it, with the same stem."""
    found: set[Path] = set()
    pending = list(modules)
    while pending:
        module = pending.pop()
        if "." in module:
            pending.append(module.rpartition(".")[0])
        if (source := _source(module)) and source not in found:
            found.update(
                path
                for path in source.parent.glob(f"{source.stem}.*")
                if path.suffix in (".py", ".sql", ".j2")
            )
            pending += imported_names(source)
    return sorted(PREFIX + path.relative_to(PACKAGE).as_posix() for path in found)


def source_hash(name: str, root: Path = Path()) -> str | None:
    """A file that is not the package's is a user's own, in the project at `root`."""
    path = PACKAGE / name.removeprefix(PREFIX) if name.startswith(PREFIX) else root / name
    return digest_of_file(path) if path.is_file() else None


def source_hashes(*modules: str) -> dict[str, str]:
    return {name: str(source_hash(name)) for name in source_files(*modules)}

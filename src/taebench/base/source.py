"""The source files and libraries that a module depends on, read from its import statements."""

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from taebench.base.discovery import PACKAGE, file_of, member_modules
from taebench.base.files import digest_of_file, sha256_of_json
from taebench.base.fingerprints import SUFFIXES, fingerprint

# Files are named as in the checkout, wherever the package is installed.
PREFIX = "src/taebench/"
# These note what a run did, or decide whether it may start. They cannot change its result, so they are in
# no recipe, and neither is what only they import.
BOOKKEEPING = (
    "provenance",
    "pipeline.plan",
    "pipeline.stage",
    "pipeline.contracts",
    "pipeline.watching",
    "pipeline.publish_weights",
    "base.jobs",
    "base.discovery",
    "base.errors",
    "base.faults",
    "base.files",
    "base.git",
    "base.source",
    "base.yaml_files",
)
# The libraries whose version can change a number, by the name under which they are imported.
LIBRARIES = {
    **{name: name for name in ("numpy", "scipy", "pandas", "pyarrow", "torch", "transformers")},
    **{name: name for name in ("spacy", "lemminflect", "sentencepiece", "fairseq2")},
    **{"sklearn": "scikit-learn", "sentence_transformers": "sentence-transformers", "sonar": "sonar-space"},
}
_LINKS = (ast.Import, ast.ImportFrom, ast.Call)


@cache
def _syntax(source: Path) -> list[ast.AST]:
    """Return a file's import and call nodes, without those that only a type checker runs."""
    body = ast.parse(source.read_bytes(), source).body
    running = (node for node in body if getattr(getattr(node, "test", None), "id", "") != "TYPE_CHECKING")
    return [inner for node in running for inner in ast.walk(node) if isinstance(inner, _LINKS)]


def names_imported_in(nodes: Iterable[ast.AST]) -> list[str]:
    """Return the dotted name of everything that these syntax nodes import."""
    names = []
    for node in nodes:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    return names


@cache
def imported_names(source: Path) -> list[str]:
    """Return what one of our files imports, also inside functions. The package uses no relative imports."""
    return names_imported_in(_syntax(source))


@cache
def _tables(source: Path) -> list[tuple[list[str], bool]]:
    """Return, for each `Table` that a file makes, its member modules and whether it is `whole`."""
    return [
        (member_modules(*map(ast.literal_eval, node.args)), bool(node.keywords))
        for node in _syntax(source)
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Table"
    ]


@cache
def _source_of(module: str) -> tuple[Path | None, list[Path]]:
    """Return a module's source file, and all the files that share its stem."""
    if not (source := file_of(module)):
        return None, []
    suffixes = (*SUFFIXES, ".css.j2", ".js.j2")
    return source, [path for suffix in suffixes if (path := source.with_suffix(suffix)).is_file()]


def _reached(modules: Iterable[str], left_out: Iterable[str]) -> Iterator[Path]:
    named, skipped = set(modules), tuple(f"{PACKAGE.name}.{name}." for name in left_out)
    pending, seen = list(named), set[str]()
    while pending:
        if (module := pending.pop()) in seen or f"{module}.".startswith(skipped):
            continue
        seen.add(module)
        pending += [module.rpartition(".")[0]] * ("." in module)
        source, files = _source_of(module)
        if source:
            yield from files
            pending += imported_names(source)
            for members, whole in _tables(source):
                pending += members if whole or named.isdisjoint(members) else ()


def source_files(*modules: str, left_out: Iterable[str] = ()) -> list[str]:
    """Return every file that `modules` reach by import, without passing through the modules in `left_out`."""
    return sorted({PREFIX + path.relative_to(PACKAGE).as_posix() for path in _reached(modules, left_out)})


def path_of(name: str, root: Path = Path()) -> Path:
    """Return where a recipe's file is today. One that is not the package's is a user's, under `root`."""
    return PACKAGE / name.removeprefix(PREFIX) if name.startswith(PREFIX) else root / name


def module_name(name: str) -> str:
    """Return the module that a file of the package defines, such as "taebench.base.seeds"."""
    return ".".join(Path(name.partition(".")[0]).parts[1:]).removesuffix(".__init__")


def source_hash(name: str, root: Path = Path()) -> str | None:
    """Return the fingerprint that a recipe's file has today, or None if it is gone."""
    if not (path := path_of(name, root)).is_file():
        return None
    # A file that a method reads, such as its weights, may be too large to keep in memory.
    return fingerprint(path.read_bytes(), path.suffix) if path.suffix in SUFFIXES else digest_of_file(path)


def source_hashes(*modules: str, left_out: Iterable[str] = BOOKKEEPING) -> dict[str, str]:
    """Return the fingerprint of each file that can shape what `modules` compute."""
    return {name: str(source_hash(name)) for name in source_files(*modules, left_out=left_out)}


@cache
def installed(library: str) -> dict[str, str]:
    """Return a library's version under its name, or nothing if it is not installed."""
    with suppress(PackageNotFoundError):
        return {library: version(library)}
    return {}


def library_versions(files: Iterable[str]) -> dict[str, str]:
    """Return the installed version of each numerical or language library that our `files` import."""
    ours = (path_of(name) for name in files if name.startswith(PREFIX) and name.endswith(".py"))
    imported = {name.partition(".")[0] for path in ours if path.is_file() for name in imported_names(path)}
    libraries = (LIBRARIES[name] for name in sorted(imported & LIBRARIES.keys()))
    return {library: found for own in libraries for library, found in installed(own).items()}


@cache
def package_hash(*, to_the_byte: bool = False) -> str:
    """Return one hash of the package's code. No comment changes it, but `to_the_byte` is far quicker."""
    code = (path for path in PACKAGE.rglob("*") if path.suffix in SUFFIXES)
    ours = (path for path in code if PACKAGE / "weights" not in path.parents)
    names = (PREFIX + path.relative_to(PACKAGE).as_posix() for path in ours)
    return sha256_of_json({n: digest_of_file(path_of(n)) if to_the_byte else source_hash(n) for n in names})

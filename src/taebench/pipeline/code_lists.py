"""List, for each stage, the fingerprints of the source files that it imports.

DVC sees only bytes, so a stage depends on its list, which no comment changes. This module is quick to import.
"""

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from taebench.base.files import write_json, write_text
from taebench.base.source import BOOKKEEPING, package_hash, source_hashes
from taebench.pipeline import stages

# These stages do nothing but bookkeeping, so their lists include the modules in BOOKKEEPING.
KEEP_THE_BOOKS = ("check", "registered", "publish", "register", "report")


def modules_by_list() -> dict[str, list[str]]:
    """Return the modules that each list starts from. A stage may name several in `code_lists`."""
    lists: dict[str, list[str]] = {}
    for _, script, _ in iter_modules(stages.__path__):
        module = import_module(f"{stages.__name__}.{script}")
        lists |= module.code_lists() if hasattr(module, "code_lists") else {script: [module.__name__]}
    return lists


def write_code_lists(profile: str) -> None:
    """Write every list under work/PROFILE/code/, unless they are those of today's package already."""
    made_for = Path("work", profile, "code", "package")
    if made_for.exists() and made_for.read_text() == package_hash(to_the_byte=True):
        return
    made_for.unlink(missing_ok=True)
    for name, modules in modules_by_list().items():
        hashes = source_hashes(*modules, left_out=() if name in KEEP_THE_BOOKS else BOOKKEEPING)
        write_json(made_for.with_name(f"{name}.json"), hashes)
    write_text(made_for, package_hash(to_the_byte=True))

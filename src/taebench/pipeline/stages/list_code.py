"""Stage: list, for each of the other stages, the fingerprints of the source files that it imports.

DVC sees only bytes, so this is the one stage that a comment reruns. The others depend on their lists.
"""

from importlib import import_module
from pkgutil import iter_modules

from taebench.base.files import write_json
from taebench.base.source import BOOKKEEPING, source_hashes
from taebench.pipeline import stages
from taebench.pipeline.stage import data_folder

# These stages do nothing but bookkeeping, so their lists include the modules in BOOKKEEPING.
KEEP_THE_BOOKS = ("check", "registered", "publish", "register", "report")


def modules_by_list() -> dict[str, list[str]]:
    """Return the modules that each list starts from. A stage may name several in `code_lists`."""
    lists: dict[str, list[str]] = {}
    for _, script, _ in iter_modules(stages.__path__):
        module = import_module(f"{stages.__name__}.{script}")
        lists |= module.code_lists() if hasattr(module, "code_lists") else {script: [module.__name__]}
    return lists


def run(profile: str) -> None:
    """Write every list under work/PROFILE/code/."""
    for name, modules in modules_by_list().items():
        hashes = source_hashes(*modules, left_out=() if name in KEEP_THE_BOOKS else BOOKKEEPING)
        write_json(data_folder(profile, "code") / f"{name}.json", hashes)

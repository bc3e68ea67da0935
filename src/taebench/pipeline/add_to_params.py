"""Add a user's file to the project, and list it in params.yaml without losing the comments there."""

import re
import shutil
from collections.abc import Sequence
from filecmp import cmp
from pathlib import Path

from taebench.base.errors import TaeBenchError
from taebench.base.files import read_text, replacing
from taebench.base.private_files import absolute, name_in, why_private
from taebench.base.yaml_files import editing_yaml, lookup, read_yaml


def brought_in(root: Path, files: Sequence[Path], folder: Path, include: Sequence[Path] = ()) -> Path:
    """Make `files` part of the project, and return the path of the first one from `root`.

    If the first lies outside the project, it is copied into `folder`, so that git can keep it. So are the
    files beside it, but a private one only if it is in `include`.
    """
    if (main := files[0].resolve()).is_relative_to(root.resolve()):
        return main.relative_to(root.resolve())
    home, copies = main.parent, {}
    wanted = {name_in(home, absolute(file)) for file in (main, *include)}
    for name in sorted(filter(None, wanted | {name_in(home, absolute(file)) for file in files[1:]})):
        leads_out = not (home / name).resolve().is_relative_to(home) and "a link to another folder"
        if name not in wanted and (reason := why_private(name, home) or leads_out):
            print(f"Did not copy {name}, which is {reason}.")
        else:
            copies[home / name] = root / folder / name
    for source, copy in copies.items():
        if copy.exists() and not cmp(source, copy, False) and copy.stat().st_mtime > source.stat().st_mtime:
            raise TaeBenchError(f"{copy}: was edited after {source}, so it is kept. Name it, or remove it.")
    for source, copy in copies.items():
        with replacing(copy) as draft:
            shutil.copy2(source, draft)
    print(f"Copied {', '.join(str(source.relative_to(home)) for source in copies)} to {folder}/")
    return folder / main.name


def list_file(params: Path, section: str, name: str, file: Path, **settings: str) -> bool:
    """List `file` and its `settings` in params.yaml under `section.name`. Return whether it was listed."""
    # DVC would read these as a variable of its own.
    if re.search(r"\$\{|[\n\\]", path := file.as_posix()):
        raise TaeBenchError(f"{file}: DVC cannot track a file of this name. Rename it.")
    before = lookup(read_yaml(params), f"{section}.{name}.file")
    if before == path and lookup(read_yaml(params), f"{section}.{name}") == {"file": path} | settings:
        return True
    if before not in (None, path):
        raise TaeBenchError(f"{params}: {section}.{name} is already {before}. Choose another name.")
    document = editing_yaml().load(read_text(params))
    if not document.get(section):
        document[section] = {}
    document[section][name] = {"file": path} | settings
    with replacing(params) as draft:
        editing_yaml().dump(document, draft)
    return before is not None

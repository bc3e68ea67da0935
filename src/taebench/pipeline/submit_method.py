"""Check a user's method, from a file or an entry point, and list it in params.yaml."""

from importlib.metadata import entry_points
from pathlib import Path
from tempfile import TemporaryDirectory

from taebench.base.errors import TaeBenchError
from taebench.base.files import write_text
from taebench.base.opened_files import files_named_in
from taebench.base.user_code import LOADING_SECONDS, own_files
from taebench.base.yaml_files import load_yaml
from taebench.methods.api import Method
from taebench.methods.built_in import built_in_of
from taebench.methods.submissions import clashes, declared_in
from taebench.pipeline.add_to_params import brought_in, list_file
from taebench.pipeline.parameters import load_params
from taebench.protocol.conformance import check_method
from taebench.protocol.evaluator import EvaluationSettings

GROUP = "taebench.methods"


def _file_of(target: str, scratch: Path) -> Path:
    """Return the Python file that `target` names.

    An entry point becomes a file that imports it, so that a clone of the project says what it needs.
    """
    if target.endswith(".py") or Path(target).is_file():
        return Path(target)
    installed = entry_points(group=GROUP)
    if target not in installed.names:
        raise TaeBenchError(
            f"{target}: neither a Python file nor an entry point of the group {GROUP}. "
            f"Installed: {', '.join(sorted(installed.names)) or 'none'}."
        )
    point = installed[target]
    line = f"import {point.module}\n\nmethod = {point.module}.{point.attr or 'method'}\n"
    write_text(path := scratch / "entry_point.py", line)
    return path


def checked_method(path: Path, params: Path) -> Method:
    """Load the method in `path`, and return it if it conforms and clashes with no built-in method."""
    patience = load_yaml(params, EvaluationSettings, "evaluation").hang_seconds
    method = declared_in(path, patience or LOADING_SECONDS)
    known = built_in_of(params)
    check_method(method, seconds=patience or LOADING_SECONDS, also=clashes(method, known))
    return method


def checked_and_brought_in(
    root: Path, params: Path, target: str, *, check_only: bool = False
) -> tuple[str, Path]:
    """Check the method in `target`, a file or an entry point, and return its name and its file from `root`.

    A method from outside the project is copied into it, unless `check_only` is set.
    """
    with TemporaryDirectory() as scratch:
        name = checked_method(path := _file_of(target, Path(scratch)), params).name
        print(f"{name} conforms.", flush=True)
        if check_only:
            return name, path
        code = own_files(path)
        data = [file for own in code for file in files_named_in(own, path.parent)]
        return name, brought_in(root, [path, *code, *data], Path("methods", name))


def submit(root: Path, params: Path, target: str, *, check_only: bool = False) -> tuple[str, bool]:
    """Check the method in `target`, a file or an entry point, and list it in `params` if it conforms.

    Return its name, and whether it was listed before. With `check_only`, list nothing and return False for
    that.
    """
    load_params(params)
    name, file = checked_and_brought_in(root, params, target, check_only=check_only)
    return name, not check_only and list_file(params, "submissions", name, file)

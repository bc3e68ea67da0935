"""Load and check a submission, which is a user's Python file that defines `method`."""

import re
from pathlib import Path

from taebench.base.errors import TaeBenchError
from taebench.base.settings import Settings
from taebench.base.user_code import LOADING_SECONDS, run_file
from taebench.methods.access import MethodError
from taebench.methods.api import Method

# Names become folders, DVC stage names and words of a command.
NAME = r"^[a-z][a-z0-9_-]{0,59}$"


class SubmissionSettings(Settings):
    """The entry in params.yaml that names a submission's file."""

    # The path is relative to the project's root.
    file: str


def load_method(path: Path, seconds: float = LOADING_SECONDS) -> Method:
    """Run the Python file at `path` for at most `seconds`, and return the `method` that it defines."""
    try:
        names = run_file(path, seconds)
    except TaeBenchError as error:
        raise MethodError(str(error)) from error
    if not isinstance(method := names.get("method"), Method):
        raise MethodError(f"{path}: must end with `method = Method(…)`, from taebench.api.")
    return method


def clashes(method: Method, built_in: dict[str, Method]) -> list[str]:
    """Return each reason why `method` cannot be scored beside the built-in ones, such as a taken name."""
    faults = []
    if not re.fullmatch(NAME, method.name):
        faults.append(f"its name {method.name!r} must be a lower-case letter, then a-z, 0-9, _ or -")
    if method.name in built_in:
        faults.append(f"a built-in method is already named {method.name}")
    if method.kind not in ("method", "baseline"):
        faults.append(f"its kind must be `method` or `baseline`, not `{method.kind}`")
    readers = [name for name, own in built_in.items() if "A1" in own.access.tasks and own.kind == "method"]
    if method.paired_reader not in (None, *readers):
        faults.append(f"its paired_reader must be one of {', '.join(readers)}; or give it a reader and A1")
    return faults

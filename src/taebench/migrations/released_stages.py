"""What we must know of the stages in a dvc.yaml or dvc.lock that release 0.1 or 0.2 wrote."""

import re
from collections.abc import Iterable
from typing import Any

from taebench.base.errors import TaeBenchError

_GONE = re.compile(r"taebench-stage (decode|submit|edit_|calibrate|study_|train_|bring_|.* if-needed)")
_SCRIPTS = (
    "audit borrow bring_planner bring_substrate calibrate certify check cohorts compare controls corpus "
    "decode edit_natural edit_sentences encode final_cohorts list_code locate_sonar natural_items "
    "natural_text positive_controls publish register registered replicate report score second_tries "
    "sensitivity sentences study study_authored submit train train_decoder train_miniature train_natural "
    "train_once train_organism train_planner "
)


def is_released_script(command: str) -> bool:
    """Return whether a stage's command runs one of the scripts that a checkout had, and not a user's."""
    found = re.search(r"PYTHONPATH=src PATH=\S+ python stages/(\w+)\.py", command)
    return bool(found and found[1] in _SCRIPTS.split())


def require_runnable(run: str, commands: Iterable[str]) -> None:
    """Raise an error if a command asks the installed package for a stage that only an earlier one had."""
    if any(map(_GONE.search, commands)):
        raise TaeBenchError(
            f"{run} was made by an earlier TAE-Bench, whose stages this one does not have. "
            "`taebench repro` runs the project again, and says which results have moved."
        )


def also_read(name: str, stages: dict[str, Any]) -> list[str]:
    """Return the stages that a submission's stage read without naming each: every method family's."""
    pipeline, _, stage = name.partition(":")
    return [own for own in stages if own.startswith(f"{pipeline}:decode-")] * stage.startswith("submit@")

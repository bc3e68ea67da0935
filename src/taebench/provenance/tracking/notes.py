"""Keep what a user writes into a description in MLflow's UI, when we write that description again."""

import re
from collections.abc import Mapping

NOTE = "mlflow.note.content"
# The UI hides tags that start like this. It holds our part of the description, as we last wrote it.
OURS = "mlflow.taebench.description"
# The first release kept no copy of its part, whose lines started in these ways.
_RELEASED = re.compile(r"\||\*\*|#### |Commit `|All of them are under|The other \d+ are under")


def users_lines(tags: Mapping[str, str], definition: str = "") -> list[str]:
    """Return the lines of a description that we did not write. `definition` is its study's, if it has one."""
    ours = {*tags.get(OURS, "").splitlines(), definition} - {""}
    lines = [
        line
        for line in tags.get(NOTE, "").splitlines()
        if line not in ours and (OURS in tags or not _RELEASED.match(line))
    ]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n").splitlines()


def with_notes(description: str, lines: list[str]) -> dict[str, str]:
    """Return the tags for a description of ours, with a user's `lines` above it."""
    return {OURS: description, NOTE: "\n".join([*lines, "", description]) if lines else description}

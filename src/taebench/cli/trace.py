"""`taebench trace`: follow a study, a claim or a run down to its file hashes."""

import json
import shlex
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from taebench.base.errors import TaeBenchError, first_few
from taebench.base.templates import template_beside
from taebench.cli.output import printable
from taebench.provenance.claims import wording
from taebench.provenance.register.database import Connection, Row, fetch, rows_of, runs_called, with_upstream
from taebench.provenance.tracking.store import record_of_run

_SHORTEST_ID = 6


def _runs(register: Connection, identifier: str, root: Path | None) -> list[Row]:
    wanted = identifier.strip().lower()
    former = root and len(wanted) >= _SHORTEST_ID and record_of_run(root, wanted)
    of_study = "FROM runs WHERE is_current AND lower(study_id) = ?"
    if runs := runs_called(register, former or wanted) or fetch(register, of_study, wanted):
        return runs
    close = ", ".join(get_close_matches(identifier, [row["name"] for row in rows_of(register, "traceable")]))
    advice = f"Close: {close}." if close else 'List them with: taebench sql "SELECT claim_id FROM claims"'
    raise TaeBenchError(f"No claim, study or run is called {identifier!r}. {advice}")


def trace(register: Connection, identifier: str, everything: bool = True, root: Path | None = None) -> list:
    """Return the lines that describe a claim, a study or a run, and last the command that builds it again.

    `identifier` is a claim's or study's ID, a run's name, or the start of a run key, record hash or MLflow
    ID. With `root`, it may also be an ID that an earlier release gave in that project's MLflow store. Without
    `everything`, the lines fit on one screen.
    """
    names = {"everything": everything, "wording": wording, "first_few": first_few, "parsed": json.loads}
    names |= {"ask": partial(rows_of, register), "with_upstream": partial(with_upstream, register)}
    macros = template_beside(__file__, names=names, text=printable, lstrip_blocks=True).module
    if claims := fetch(register, "FROM claims WHERE lower(claim_id) = lower(?)", identifier.strip()):
        text = macros.of_claim(claims[0])
    elif claims := fetch(register, "FROM claims WHERE lower(study_id) = lower(?)", identifier.strip()):
        text = macros.of_study(claims)
    else:
        text = macros.of_runs(_runs(register, identifier, root), shlex.quote(identifier.strip()))
    return [printable(line) for line in text.splitlines()]

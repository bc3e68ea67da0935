"""Gather a method's scores beside its rivals', and what else its report shows."""

import json
from difflib import get_close_matches
from pathlib import Path

import pandas as pd

from taebench.base.errors import TaeBenchError, first_few
from taebench.base.roots import profile_of
from taebench.protocol.tasks import TASKS
from taebench.provenance.records.published import ENTRIES
from taebench.provenance.register.database import QUERIES, Connection, Row, fetch
from taebench.provenance.stores import connect
from taebench.report.method_page import MethodFacts


def profile_with(register: Connection, root: Path, method: str, profile: str) -> str:
    """Return `profile`. If that is the default one and lacks the method, return that of its only entry."""
    entered = [row["profile"] for row in fetch(register, QUERIES["entered_in"], method, profile)]
    if not entered or profile != profile_of(root, "default"):
        return profile
    if entered[1:]:
        raise TaeBenchError(f"{method} has scores in {' and '.join(entered)}. Choose one with --profile.")
    return entered[0]


def _in_words(profile: str) -> str:
    return profile.replace("-", " ") if profile.startswith(ENTRIES) else f"the profile {profile}"


def scores_beside(register: Connection, method: str, profile: str) -> pd.DataFrame:
    """Return the scores of a method and of its rivals. An entry's rivals are its contract's ground."""
    results = register.execute(QUERIES["scores_beside"], [method, profile]).df()
    if method in (known := sorted(set(results.method))):
        return results
    for failed in fetch(register, "FROM failures WHERE (method, profile) = (?, ?)", method, profile):
        raise TaeBenchError(f"{method} has no score: {failed['failure']}")
    close = ", ".join(get_close_matches(method, known))
    others = f"Close: {close}" if close else f"There are {', '.join(known) or 'none'}"
    raise TaeBenchError(f"There are no scores of {method!r} in {_in_words(profile)}. {others}.")


def staleness_of(root: Path, method: str, profile: str) -> str:
    """Return a sentence on what has changed since a method's current runs were made, or "" if nothing has."""
    with connect(root) as register:
        profile = profile_with(register, root, method, profile)
        changed = [row["name"] for row in fetch(register, QUERIES["changed_since"], method, profile)]
    return f"These scores are stale: {first_few(changed)} changed since they were made." if changed else ""


def _headlines(lines: list[Row], run: Row) -> dict[str, list[Row]]:
    declared = (TASKS[name] for name in TASKS if name in run["declared_access"]["tasks"])
    places = {task.name: task.headline_rows(pd.DataFrame(lines)).index for task in declared}
    return {name: [lines[place] for place in own] for name, own in places.items() if len(own)}


def in_profile(root: Path, method: str, profile: str) -> MethodFacts:
    """Return the facts about a method in a profile, which may be that of a contract's entries."""
    with connect(root) as register:
        scores_beside(register, method, profile := profile_with(register, root, method, profile))
        standing = f"WITH beside AS ({QUERIES['scores_beside']}), {QUERIES['standing']}"
        if not (lines := fetch(register, standing, method, profile)):
            raise TaeBenchError(
                f"{method} is ranked on none of the benchmark's items in {_in_words(profile)}."
            )
        own = sorted({line["record_sha256"] for line in lines})
        runs = fetch(register, "FROM stored.runs WHERE record_sha256 IN ? ORDER BY substrate", own)
        controls = fetch(register, QUERIES["controls_of"], method, own)
        for run in runs:
            run["decodes"] = fetch(register, QUERIES["first_decodes"], run["record_sha256"])
            run["declared_access"] = json.loads(run["declared_access"])
            run["tasks"] = _headlines([line for line in lines if line["run_key"] == run["run_key"]], run)
    return MethodFacts(method, _in_words(profile), runs, controls, staleness_of(root, method, profile))


def under_contract(root: Path, method: str, contract: int) -> MethodFacts:
    """Return the facts about an entry or a built-in method under a contract."""
    return in_profile(root, method, f"{ENTRIES}{contract}")

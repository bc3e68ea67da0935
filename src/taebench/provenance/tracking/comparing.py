"""Compare MLflow with the records. `verify` names the differences, and a rebuild mends them.

A third side, what we last wrote, tells a value of ours that is out of date from one that somebody changed.
Whatever is on neither of our two sides is a reviewer's.
"""

import hashlib
import os
import re
from collections.abc import Callable, Collection, Container, Mapping
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from taebench.base.files import digest_of_file
from taebench.provenance.records.published import Run
from taebench.provenance.records.stamps import STAMP_FILE
from taebench.provenance.register.mlflow_ids import experiment_id, run_id
from taebench.provenance.tracking import run_pages
from taebench.provenance.tracking.artifacts import artifacts_key, artifacts_of
from taebench.provenance.tracking.fields import (
    COMMIT,
    NAME,
    Values,
    is_our_name,
    is_reserved,
    times_of,
    values_of,
)
from taebench.provenance.tracking.notes import NOTE, OURS, around, last_written, rewritten
from taebench.provenance.tracking.run_pages import WITHDRAWN, Context, as_markdown
from taebench.provenance.tracking.store import Logged, artifacts_folder

# These tags differ between two builds of one record, and so do those of its claims.
_PASSING_TAGS = ("is_current", "stale", "dirty", "studies", "claims", "failed_gates", COMMIT)


class Difference(NamedTuple):
    """A value that MLflow holds otherwise than the records give it. None stands for no value."""

    kind: str
    key: str
    found: Any
    wanted: Any
    # Whether somebody changed it since we wrote it.
    by_hand: bool


class Comparison(NamedTuple):
    """Our values of a run or an experiment, where MLflow differs, and whether a reviewer added anything."""

    wanted: Values
    differences: list[Difference]
    has_additions: bool


def aside(key: str, is_taken: Callable[[str], bool]) -> str:
    """Return a free name for a reviewer's value that stands under our name `key`."""
    names = (f"replaced{f'-{n}' * (n > 1)}/{key}" for n in count(1))
    return next(name for name in names if not is_taken(name))


def compare(found: Values, wanted: Values, written: Values, claim_ids: Container[str] = ()) -> Comparison:
    """Compare the kinds of values that `wanted` has."""
    differences, has_additions = [], False
    for kind, ours in wanted.items():
        held, last = found.get(kind, {}), written.get(kind, {})
        for key in sorted(held.keys() | ours.keys()) if held != ours else ():
            if (value := held.get(key)) == ours.get(key):
                continue
            if key in ours or value == last.get(key) or is_reserved(kind, key, claim_ids):
                differences.append(Difference(kind, key, value, ours.get(key), value != last.get(key)))
            else:
                has_additions = True
    return Comparison(wanted, differences, has_additions)


def compare_described(
    found: Values, wanted: Values, written: Values, parts: list[str], claim_ids: Container[str] = ()
) -> Comparison:
    """Compare values whose tag `OURS` has our text for the description, of which we last wrote `parts`."""
    text = found["tag"].get(NOTE, "")
    new = {NOTE: rewritten(text, parts, wanted["tag"][OURS])}
    # A description is as we wrote it for as long as our text in it is whole.
    last = {NOTE: all(part in text for part in parts) and found["tag"].get(NOTE)}
    _, differences, has_additions = compare(
        found,
        wanted | {"tag": wanted["tag"] | new},
        written | {"tag": written.get("tag", {}) | last},
        claim_ids,
    )
    return Comparison(wanted, differences, has_additions or any(around(text, parts)))


def presumed_written(found: Values, wanted: Values) -> Values:
    """Return what we must have written into a run of which there is no note: a server's or an old store's."""
    claims = found["tag"].get("claims", "").split(",")

    def may_be_outdated(kind: str, key: str, value: Any) -> bool:
        if kind == "tag":
            is_passing = key in _PASSING_TAGS or (key.startswith("claim.") and key[6:] in claims)
            return key in (OURS, NAME) or (is_passing and bool(re.fullmatch(r"[\w.,-]+", value)))
        if kind == "metric":
            return isinstance(value, float) and is_reserved(kind, key, claims)
        return kind == "field" or key in ("used.compute_seconds", "figure.svg", STAMP_FILE)

    return {
        kind: {
            key: value
            for key, value in held.items()
            if may_be_outdated(kind, key, value) or wanted.get(kind, {}).get(key) == value
        }
        for kind, held in found.items()
    }


def compare_values(
    root: Path, run: Run, context: Context, logged: Logged, fields: Mapping[str, Any]
) -> Comparison:
    """Compare a run's tags, description, parameters, metrics and inputs, and the `fields` of its own row."""
    found, wanted = logged.values, values_of(run, context)
    wanted["tag"][OURS] = run_pages.description(run, run.folder.relative_to(root).as_posix(), context)
    wanted["field"] = {**fields, "name": wanted["tag"][NAME]} if fields else {}
    written = {kind: dict(own) for kind, own in (logged.written or presumed_written(found, wanted)).items()}
    for kind, key in (("tag", NAME), ("field", "name")):
        name = found.get(kind, {}).get(key)
        # The first release put the profile after the name.
        if name and not is_our_name(name, run.name) and name != f"{run.name} ({run.record.profile})":
            for side in (wanted, written):
                side.get(kind, {}).pop(key, None)
    parts = last_written(found["tag"] | written["tag"], as_markdown(context.definition))
    return compare_described(found, wanted, written, parts, context.claim_ids)


def compare_rows(root: Path, run: Run, context: Context, logged: Logged) -> Comparison:
    """Compare all that the local store's database holds of a run."""
    fields = {
        "experiment_id": int(experiment_id(context.group)),
        "lifecycle_stage": "active",
        "status": "FINISHED",
        "start_time": times_of(run)[0] or 0,
        "artifact_uri": artifacts_folder(root.resolve(), run_id(run.entry.record_sha256)).as_uri(),
    }
    return compare_values(root, run, context, logged, fields)


def compare_withdrawn(logged: Logged, files: Collection[str]) -> Comparison:
    """Compare a run whose record has left the evidence with one that says so, and backs no claim.

    Such a run is to be deleted, unless a reviewer added anything. `files` are its artifacts.
    """
    found, tags = logged.values, logged.tags
    known = {key: tags[key] for key in tags if is_reserved("tag", key, ()) or key.startswith("sha256.")}
    written = logged.written or presumed_written(found, found | {"tag": known})
    parts = last_written(tags | written["tag"])
    wanted = {kind: written[kind] for kind in ("parameter", "metric", "input")}
    wanted["tag"] = {key: text for key, text in written["tag"].items() if not key.startswith("claim")}
    wanted["tag"] |= {"is_current": "false", OURS: WITHDRAWN}
    wanted["field"] = dict(found["field"])
    if wanted["tag"].get(NAME) == (name := found["field"]["name"]):
        wanted["tag"][NAME] = wanted["field"]["name"] = f"{name.rpartition(' (')[0] or name} (withdrawn)"
    _, differences, has_additions = compare_described(found, wanted, written, parts)
    # Without the record, a value that somebody changed cannot be told from a note, so it stays.
    ours = [own for own in differences if not own.by_hand or own.key in (NOTE, OURS, "is_current")]
    has_additions |= ours != differences or any(own not in written.get("artifact", files) for own in files)
    if not has_additions:
        wanted["field"]["lifecycle_stage"] = "deleted"
        ours.append(Difference("field", "lifecycle_stage", "active", "deleted", by_hand=False))
    return Comparison(wanted, ours, has_additions)


def files_in(folder: Path) -> list[str]:
    """Return the path of each file under `folder`, from there."""
    start = len(str(folder)) + 1
    return [f"{parent}/{name}"[start:] for parent, _, names in os.walk(folder) for name in names]


def compare_files(
    root: Path, run: Run, context: Context, written: Values, *, anew: bool = False
) -> tuple[Comparison, dict[str, bytes]]:
    """Compare a run's artifacts by their hashes, and return their contents too if those had to be made.

    Unless `anew`, the hashes that we noted are trusted for as long as the artifacts' sources are the same.
    """
    folder, key = artifacts_folder(root, run_id(run.entry.record_sha256)), artifacts_key(run, context)
    contents = {} if written.get("key") == {"artifact": key} and not anew else artifacts_of(run, context)
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
    wanted = {"artifact": hashes or written["artifact"]}
    ours = wanted["artifact"].keys() | written.get("artifact", {}).keys()
    found = {
        "artifact": {
            name: digest_of_file(folder / name) if name in ours and (folder / name).is_file() else "other"
            for name in files_in(folder)
        }
    }
    comparison = compare(found, wanted, written or presumed_written(found | {"tag": {}}, wanted))
    return comparison._replace(wanted=wanted | {"key": {"artifact": key}}), contents


def compare_experiment(found: Values, description: str) -> Comparison:
    """Compare an experiment with our `description` of it. Its name and its other tags are a reviewer's."""
    last = found["tag"].get(OURS)
    wanted: Values = {"field": {"lifecycle_stage": "active"}, "tag": {OURS: description.strip()}}
    shown = {"field": {"lifecycle_stage": found["field"]["lifecycle_stage"]}}
    shown["tag"] = {key: text for key, text in found["tag"].items() if key in (NOTE, OURS)}
    return compare_described(shown, wanted, shown | {"tag": {OURS: last}}, [last or ""])

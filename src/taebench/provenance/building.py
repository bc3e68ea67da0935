"""Build the DuckDB register from the published records and the claims."""

import gc
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from taebench.base.files import replacing, write_json
from taebench.base.source import PREFIX
from taebench.provenance.claims.claim import load_claims
from taebench.provenance.records.published import RUNS, visible_folders, whole_runs
from taebench.provenance.records.staleness import changes_since
from taebench.provenance.register.database import NO_DOWNLOADS, OWN_CODE, fingerprint_of, home_of
from taebench.provenance.register.inserting import insert
from taebench.provenance.register.register import fill


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Pause the garbage collector, which would spend a second going over records that all stay alive."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collecting()
def build(root: Path, path: Path) -> None:
    """Build the register at `path`.

    The register is written elsewhere and then renamed, so that an open SQL shell neither blocks the build
    nor sees half of it.
    """
    for leftover in path.parent.glob(f".{path.stem}.*.draft*"):
        leftover.unlink()
    # This is taken before anything is read, so that a change during the build is seen afterwards.
    fingerprint = fingerprint_of(root)
    runs, claims = whole_runs(visible_folders(root / RUNS)), load_claims(root)
    own = sorted({name for run in runs for name in run.record.recipe.code if not name.startswith(PREFIX)})
    if not (listed := home_of(root) / OWN_CODE).exists() or json.loads(listed.read_bytes()) != own:
        write_json(listed, own)
        fingerprint = fingerprint_of(root)
    changes = changes_since(root, runs)
    # DuckDB cannot write a database in a folder whose path has a question mark.
    with TemporaryDirectory() as scratch, replacing(path) as draft:
        with duckdb.connect(built := Path(scratch, draft.name), config=NO_DOWNLOADS) as register:
            fill(register, root, runs, claims, changes)
            insert(register, "stored.build", [{"fingerprint": fingerprint}])
        shutil.move(built, draft)

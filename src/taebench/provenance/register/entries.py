"""Gather a project's runs: its own, those in its packs, and those in its copies of the contracts' grounds."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from taebench.base.errors import TaeBenchError
from taebench.provenance.records.contracts import contract_file, read_contract
from taebench.provenance.records.grounds import final_runs, grounds_of
from taebench.provenance.records.packs import open_pack, pack_file, packs_in
from taebench.provenance.records.published import Run, open_run
from taebench.provenance.register.database import home_of

# A pack's runs are copied here, which git ignores, so that their tables can be read as any run's can.
UNPACKED = Path("evidence/.register.packs")


def _unpacked(root: Path, run: Run) -> Run:
    folder = home_of(root) / UNPACKED / f"{run.name}.{run.entry.record_sha256[:16]}"
    with suppress(TaeBenchError):
        return open_run(folder, run.entry)
    return open_run(shutil.copytree(run.folder, folder, dirs_exist_ok=True), run.entry)


def with_runs_from_elsewhere(root: Path, own: Sequence[Run]) -> list[Run]:
    """Return a project's `own` runs, then those that only a ground or a pack holds, once each.

    The latest contract's ground is current, and so is a pack's run, unless the project's own take its place.
    """
    runs, grounds = {run.entry.record_sha256: run for run in own}, grounds_of(root, own)
    latest = None if final_runs(own) else max(grounds, default=None)
    for number, ground in grounds.items():
        for run in ground:
            runs.setdefault(run.entry.record_sha256, run.marked(number == latest, made_elsewhere=True))
    current = {(run.record.profile, run.name): sha256 for sha256, run in runs.items() if run.entry.current}
    for path in packs_in(root):
        with open_pack(path) as pack:
            number, place = pack.manifest.contract, pack_file(pack.manifest.method, pack.manifest.contract)
            is_placed = path == root / place and number in grounds and (root / contract_file(number)).exists()
            if not is_placed or read_contract(root, number).sha256 != pack.manifest.contract_sha256:
                raise TaeBenchError(f"{path}: was not imported. Move it out, and run `taebench pack import`.")
            for run in pack.runs:
                sha256 = run.entry.record_sha256
                held = runs.get(sha256) or _unpacked(root, run).marked(True, made_elsewhere=True)
                is_current = current.setdefault((run.record.profile, run.name), sha256) == sha256
                runs[sha256] = held.marked(is_current, pack=place.as_posix(), rerun=pack.rerun)
    return list(runs.values())

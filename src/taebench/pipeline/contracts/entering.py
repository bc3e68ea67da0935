"""Score an outside method on a contract's ground, and pack its runs. It works in the project's root."""

import io
import shlex
import shutil
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from ruamel.yaml import YAML

from taebench.base.errors import TaeBenchError, first_few
from taebench.base.files import digest_of_file, replacing, sha256_of_json, write_text
from taebench.base.git import git, is_ignored
from taebench.base.private_files import why_private
from taebench.base.source import source_hash
from taebench.base.user_code import LOADING_SECONDS
from taebench.methods.access import MethodError
from taebench.methods.api import Method
from taebench.methods.submissions import declared_in, unfit_for
from taebench.pipeline.contracts.ground import Ground
from taebench.pipeline.contracts.reference_cases import differing_cases
from taebench.pipeline.evaluation.answering import Fingerprint, answer
from taebench.pipeline.evaluation.controls import record_controls
from taebench.pipeline.evaluation.scoring import score_methods
from taebench.pipeline.evaluation.summary import Summary
from taebench.pipeline.stage import REPRODUCED_CASES, Stage
from taebench.protocol.cells import main_cells
from taebench.protocol.certification import certify
from taebench.provenance.records.contracts import Contract, cases_of, contract_file
from taebench.provenance.records.packs import (
    SHELF,
    SOURCE,
    WITHHELD,
    lacked_by,
    open_pack,
    own_code,
    rerun_file,
    row_files,
    write_pack,
)
from taebench.provenance.records.published import whole_runs
from taebench.provenance.records.publishing import publish
from taebench.substrates.loading import load_substrate

REPLACED = Path("work/replaced-packs")


def _profile(contract: Contract) -> str:
    return f"contract-{contract.number}"


def contract_params(contract: Contract) -> Path:
    """Write the parameters that a contract fixes as a params.yaml, and return its path."""
    YAML().dump(contract.terms["parameters"], text := io.StringIO())
    write_text(path := Path("work", _profile(contract), "params.yaml"), text.getvalue())
    return path


def _require_cases(contract: Contract) -> None:
    if differing := differing_cases(cases := cases_of(contract) or {}):
        raise TaeBenchError(
            f"This TAE-Bench does not score as contract {contract.number} asks: it differs in "
            f"{first_few(differing, 2)}. Install the release that published the contract."
        )
    REPRODUCED_CASES[_profile(contract)] = sha256_of_json(cases)


def _as_sent(named: Collection[Path], name: str, home: Path) -> str | None:
    """Return a file's fingerprint if it goes into the pack, or WITHHELD. Its author `named` some files."""
    if (file := Path(name)) not in named:
        if file.is_absolute():
            raise TaeBenchError(
                f"The method reads {name}, which lies outside the project, so no pack can hold it. "
                "Put it beside the method's file, and name it from there."
            )
        if why_private(file, home):
            return WITHHELD
        if not (target := (home / file).resolve()).is_relative_to(home.resolve()):
            raise TaeBenchError(
                f"The method reads {name}, which leads to {target}, outside the project. To send that file, "
                f"add `--include {shlex.quote(name)}`. To keep it back, have git ignore the link."
            )
    return source_hash(name, home)


def _score(
    stage: Stage, ground: Ground, method: Method, substrate: str, home: Path, as_sent: Fingerprint
) -> None:
    print(f"Scoring {method.name} on {substrate}, under contract {ground.contract.number}…", flush=True)
    opened = ground.open(substrate, method)
    if fault := unfit_for(method, substrate, opened.bench.encodings.vectors.shape[1]):
        raise fault
    (folder,) = answer(
        stage, opened, [method], main_cells(True), stage.data / substrate, root=home, fingerprint=as_sent
    )
    if failure := Summary.load(folder).failure:
        raise MethodError(f"Nothing was entered. {failure}")
    score_methods(stage, [folder], published_nulls=ground.nulls(substrate))


def _pack(path: Path, stage: Stage, contract: Contract, method: Method, main: Path, home: Path) -> None:
    with TemporaryDirectory() as scratch:
        publish(shelf := Path(scratch, SHELF), {method.name: stage.records}, ())
        files = {own.relative_to(scratch).as_posix(): own for own in shelf.rglob("*") if own.is_file()}
        for run in (runs := whole_runs([shelf])):
            files |= {f"{SOURCE}/{name}": home / name for name in own_code(run)}
            rows = stage.data / str(run.record.substrate) / method.name
            files |= {name: rows / Path(name).name for name in row_files(run)}
        write_pack(
            path,
            files,
            method=method.name,
            contract=contract.number,
            contract_sha256=contract.sha256,
            main=main.as_posix(),
            declared_access=method.access.model_dump(mode="json"),
            **lacked_by(runs),
        )


def enter(
    ground: Ground,
    main: Path,
    substrates: Sequence[str],
    pack: Path,
    home: Path = Path(),
    include: Sequence[Path] = (),
) -> None:
    """Score the method in the file `main`, whose files are named from `home`, and write its `pack`.

    The pack holds `main`, the project's files in `include`, and what the method reads that is not private.
    """
    contract, as_sent = ground.contract, cache(partial(_as_sent, {main, *include}))
    _require_cases(contract)
    patience = contract.terms["parameters"]["evaluation"].get("hang_seconds") or LOADING_SECONDS
    # A1 is entered only by a method's own reader.
    method = replace(declared_in(main, patience, home), paired_reader=None)
    params = contract_params(contract)
    # This module is bookkeeping, which no recipe follows, so the ones that shape the scores are named.
    modules = [own.__module__ for own in (answer, score_methods, record_controls, certify, load_substrate)]
    stage = Stage(_profile(contract), "score", method.name, modules=modules, params=params)
    stage.reads(contract_file(contract.number))
    stage.runs_code(include)
    for substrate in ground.chosen(substrates or [*filter(None, [method.substrate])]):
        _score(stage, ground, method, substrate, home, as_sent)
    if method.positive_controls and "calibration" in contract.terms["parameters"]:
        record_controls(stage, [method], ground.cohorts, f"positive-controls.{method.name}", home, as_sent)
    elif method.positive_controls:
        print(f"Contract {contract.number} has no authored codes, so the positive controls are not run.")
    _pack(pack, stage, contract, method, main, home)


def keep_own_pack(new: Path, place: Path) -> None:
    """Keep a pack that was made here. If it holds a private file, git is told to ignore the pack too."""
    with open_pack(new) as pack:
        private = [name for name in pack.source if why_private(Path(name), Path())]
    place.parent.mkdir(parents=True, exist_ok=True)
    if private:
        if not is_ignored(place.absolute()):
            with (place.parent / ".gitignore").open("a") as rules:
                rules.write(f"\n/{place.name}\n")
        # Git goes on following a file that it has, whatever the rules say.
        git("rm", "--cached", "--force", "--quiet", "--ignore-unmatch", str(place))
        print(f"Git ignores this pack, because it holds the private {first_few(private)}.")
    keep_pack(new, place)


def keep_pack(new: Path, place: Path) -> None:
    """Copy a pack to its `place` in the project. One that was there is moved to work/replaced-packs/."""
    if place.exists() and (old := digest_of_file(place)) != digest_of_file(new):
        REPLACED.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(place, moved := REPLACED / f"{place.stem}.{old[:12]}.zip")
        print(f"The earlier pack is kept as {moved}.")
        rerun_file(place).unlink(missing_ok=True)
    with replacing(place) as draft:
        shutil.copyfile(new, draft)

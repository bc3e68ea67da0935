"""An entry under a contract is an ordinary run, whether the project made it or has only its pack.

The entry here is the committed run of ridge under contract 2, recorded again under another name.
"""

import html
import re
import shutil
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest
from support import ROOT, flip_a_byte
from toy import CLAIMS
from typer.testing import CliRunner

from taebench.base.errors import TaeBenchError
from taebench.base.files import write_json, write_text
from taebench.base.private_files import WITHHELD
from taebench.base.source import source_hash
from taebench.base.tables import read_table, write_table
from taebench.cli.commands import app
from taebench.provenance.records.contracts import (
    contract_file,
    contract_of,
    final_runs,
    ground_folder,
    read_contract,
)
from taebench.provenance.records.packs import pack_file, write_pack
from taebench.provenance.records.published import RUNS, open_run, read_index, whole_runs, write_index
from taebench.provenance.records.publishing import publish
from taebench.provenance.records.record import FileHash
from taebench.provenance.register.mlflow_ids import groups_of
from taebench.provenance.register.register import UNPACKED
from taebench.provenance.stores import connect
from taebench.provenance.tracking.fields import contexts
from taebench.report.evidence_page import evidence_page
from taebench.report.headlines import leaderboard_page
from taebench.review.checks.verification import verify
from taebench.review.comparing import compare

PACK, SHELF = pack_file("mine", 2), RUNS / "contract-2"
RULE = CLAIMS.replace("substrate: ours", "substrate: t5").replace("method: ridge", "method: mine")
RULE = RULE.replace("factor: order", "factor: tense").replace("rate,", "fraction_of_ceiling, phase: final,")


@pytest.fixture(scope="module")
def ground():
    names = ("certify.t5", "score.t5.ridge", "score.t5.difference_of_means", "positive-controls.ridge")
    index = read_index(final := ROOT / RUNS / "final")
    runs = (open_run(final / own, index[own]) for own in index if own.rpartition(".")[0] in names)
    return {run.name: run for run in runs if contract_of(run) == 2}


def enter(root, ground, shelf, seed=0, profile="contract-2"):
    """Publish the entry's scores and controls on a shelf."""
    write_text(root / "mine.py", "SCALE = 1\n")
    code = {"mine.py": source_hash("mine.py", root), ".env": WITHHELD}
    for run in (ground["score.t5.ridge"], ground["positive-controls.ridge"]):
        name = run.name.replace("ridge", "mine")
        folder = shutil.copytree(run.folder, root / "records" / name, dirs_exist_ok=True)
        if (controls := folder / "method_controls.parquet").exists():
            write_table(controls, read_table(controls).query("method == 'ridge'").assign(method="mine"))
        kept = {key: own for key, own in run.record.recipe.parameters.items() if "methods" not in key}
        recipe = {
            "name": name,
            "code": code,
            "inputs": [],
            "parameters": kept,
            "libraries": {"seed": str(seed)},
        }
        recipe = run.record.recipe.model_copy(update=recipe)
        files = [
            FileHash.of(folder / own.path).model_copy(update={"path": own.path}) for own in run.record.files
        ]
        about = {"recipe": recipe, "run_key": recipe.key, "profile": profile, "outputs": [], "files": files}
        record = run.record.model_copy(update=about | {"method": run.record.method and "mine"})
        write_json(folder / "record.json", record.model_dump())
    publish(shelf, {"all": root / "records"}, (), keep_all=True)


def pack(root, ground, **changes):
    enter(root, ground, shelf := root / "sender/runs", **changes)
    about = {"method": "mine", "contract": 2, "contract_sha256": read_contract(ROOT, 2).sha256}
    about |= {"declared_access": ground["score.t5.ridge"].record.declared_access, "withheld": [".env"]}
    write_pack(root / PACK, {"runs": shelf, "source/mine.py": root / "mine.py"}, main="mine.py", **about)


@pytest.fixture
def project(ground, tmp_path):
    """A project with no run of its own, and a copy of a part of the ground."""
    for name, text in {
        "dvc.yaml": "",
        "params.yaml": "profile: study",
        "evidence/claims/T1.yaml": RULE,
    }.items():
        write_text(tmp_path / name, text)
    shutil.copytree(ROOT / "evidence/contracts", tmp_path / "evidence/contracts")
    for run in ground.values():
        shutil.copytree(run.folder, tmp_path / ground_folder(2) / run.folder.name)
    write_index(tmp_path / ground_folder(2), {run.folder.name: run.entry for run in ground.values()})
    with chdir(tmp_path):
        yield tmp_path


def rows(project, query):
    with connect(project) as register:
        return register.execute(query).fetchall()


def said(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).output


@pytest.mark.parametrize("is_own", [True, False], ids=["made here", "imported"])
@pytest.mark.slow
def test_an_entry_is_ranked_traced_compared_reported_and_cited(project, ground, is_own):
    pack(project, ground)
    if is_own:
        enter(project, ground, project / SHELF)
    assert rows(project, "SELECT made_elsewhere, pack, is_current FROM runs WHERE method = 'mine'") == [
        (not is_own, PACK.as_posix(), True)
    ]
    for view, columns in (
        ("results", "task, factor, variant, split, metric, value, control"),
        ("edit_items", "item_id, variant, success, decoded_text"),
        ("leaderboard", "task, factor, variant, value, control, flags"),
    ):
        mine, ridge = (
            rows(project, f"SELECT {columns} FROM {view} WHERE method = '{own}' ORDER BY ALL")
            for own in ("mine", "ridge")
        )
        assert mine and mine == ridge
    # Its record is a release's, which does not say whether it decoded test vectors.
    assert rows(project, "SELECT DISTINCT access_class FROM leaderboard WHERE is_outside") == [
        ("through_text",)
    ]
    marks = "SELECT DISTINCT method, is_outside, rerun, path = 'evidence/packs/mine.contract-2.zip', control"
    assert rows(project, f"{marks} FROM leaderboard WHERE method IN ('mine', 'ridge') ORDER BY 1") == [
        ("mine", True, "no", True, "passes"),
        ("ridge", False, None, False, "passes"),
    ]
    assert rows(project, "SELECT DISTINCT profile FROM rankings") == [("final",)]
    assert rows(project, "SELECT method, contract FROM claim_evidence") == [("mine", 2)]

    traced = said("trace", "T1.high")
    assert "score.t5.mine (final, contract 2)" in traced and "Upstream: certify.t5" in traced
    assert ("verify --rerun" in traced, "pack rerun" in traced) == (is_own, not is_own)
    compared = compare(project, "mine", "study")
    pd.testing.assert_frame_equal(compared, compare(project, "mine", "contract-2"))
    assert set(compared.query("rival == 'ridge' and variant == ''").difference) == {0}
    assert {"best null", "difference_of_means"} < set(compared.rival)
    said("report", "mine", "--out", "page.html")
    for words in ("contract 2", "has not been rerun", "through the text", "slot-sum passes", "<td>succeeded"):
        assert words in Path("page.html").read_text()
    assert "outside, not rerun" in said("leaderboard", "--factor", "tense")
    with connect(project) as register:
        assert {own.run.name for own in contexts(register, project)} == {
            "score.t5.mine",
            "positive-controls.mine",
        }
        page = evidence_page(register)
    again = set(re.findall(r"taebench ((?:verify --rerun|pack rerun) [^<]+)", page))
    own_runs = rows(project, "SELECT mlflow_run_id FROM runs WHERE name = 'score.t5.mine'")
    here = {"verify --rerun T1.high", f"verify --rerun {own_runs[0][0]}"}
    assert again == (here if is_own else {f"pack rerun {PACK}"})
    assert "best null" in said("compare", "mine", "--profile", "contract-2")
    assert not verify(project).faults


@pytest.mark.slow
def test_an_earlier_contract_is_marked_as_superseded_with_its_successors_reason(project, ground):
    assert rows(project, "FROM contracts") == [(2, None, None)]
    first = [own for own in whole_runs([ROOT / RUNS / "final"]) if contract_of(own) == 1]
    (run,) = (own for own in first if own.name == "score.minilm.ridge")
    shutil.copytree(run.folder, project / ground_folder(1) / run.folder.name)
    write_index(project / ground_folder(1), {run.folder.name: run.entry})
    assert rows(project, "FROM contracts") == [(1, 2, None), (2, None, None)]

    contract, reason = read_contract(project, 2), "Its <b>methods</b> stopped too soon."
    contract.terms["parameters"]["contract"]["supersedes"] = {"v1": reason}
    write_json(contract_file(2), contract.model_dump() | {"sha256": contract.true_hash})
    assert rows(project, "FROM contracts") == [(1, 2, reason), (2, None, None)]
    with connect(project) as register:
        assert html.escape(reason) in evidence_page(register)
        assert r"Its \<b\>methods" in leaderboard_page(register)
    groups = groups_of(project, [run, ground["score.t5.ridge"]]).values()
    assert [reason in own.description for own in groups] == [True, False]


def test_what_was_made_elsewhere_is_never_stale_and_its_damage_is_named(project, ground):
    pack(project, ground)
    write_text(project / "mine.py", "SCALE = 2\n")
    assert rows(project, "SELECT DISTINCT made_elsewhere, stale FROM runs") == [(True, False)]
    flip_a_byte(copy := next(project.glob(f"{UNPACKED}/score.*/results.parquet")))
    assert not (found := verify(project)).faults and not found.stale
    assert copy.read_bytes() == (ground["score.t5.ridge"].folder / copy.name).read_bytes()
    for path in (project / PACK, next(project.glob(f"{ground_folder(2)}/score.*/results.parquet"))):
        flip_a_byte(path)
        assert str(path) in verify(project).faults[0]


def test_the_projects_own_entry_takes_the_place_of_an_earlier_pack_and_is_no_ground(project, ground):
    pack(project, ground)
    enter(project, ground, project / SHELF, seed=1)
    assert not final_runs(whole_runs([project / SHELF]))
    ranked = "SELECT DISTINCT made_elsewhere, rerun FROM leaderboard JOIN runs USING (record_sha256)"
    assert rows(project, f"{ranked} WHERE leaderboard.method = 'mine'") == [(False, "no")]
    publish(project / SHELF, {}, (), keep_all=True)
    assert rows(project, f"{ranked} WHERE leaderboard.method = 'mine'") == [(True, "no")]


def test_a_pack_cannot_pass_its_runs_off_as_the_grounds(project, ground):
    pack(project, ground, profile="final")
    with pytest.raises(TaeBenchError, match="is no run of an entry under contract 2"):
        connect(project)


def test_a_misspelt_entry_is_a_fault_and_one_that_is_not_entered_yet_is_none(project, ground):
    pack(project, ground)
    for method, faults in (("mime", ["no profile has that method. Close: mine"]), ("later", [])):
        write_text(project / "evidence/claims/T1.yaml", RULE.replace("method: mine", f"method: {method}"))
        assert [fault.rpartition("which no run has: ")[2] for fault in verify(project).faults] == faults

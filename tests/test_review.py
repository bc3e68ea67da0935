"""diff, export and the evidence page, on the toy project."""

import csv
import json
import shutil
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest
from rocrate.rocrate import ROCrate
from selenium.webdriver.common.by import By
from support import chromium, command, git
from toy import HOSTILE, edit_claims, publish_all, run_stages, score_run

from taebench.base.errors import TaeBenchError
from taebench.base.files import digest_of_file, write_json, write_text
from taebench.cli.output import Plain
from taebench.cli.trace import trace
from taebench.cli.writing import Kind, diff, export, show
from taebench.provenance.claims.archives import import_archive
from taebench.provenance.stores import connect
from taebench.report.evidence_page import evidence_page
from taebench.review import history
from taebench.review.crates import FIXED
from taebench.review.rerunning import compare, comparisons

pytestmark = pytest.mark.integration

STATEMENT = "=It's <b>high</b>; [red]100%"


def commit_all():
    git("add", "evidence/runs", "evidence/claims", "params.yaml", cwd=".")
    git("commit", "--message", "Evidence", cwd=".")


def changes(capsys, *revisions):
    capsys.readouterr()
    diff(*revisions, output_format=Plain.JSON)
    return json.loads(capsys.readouterr().out)


def test_diff_names_the_values_the_verdict_and_the_cause(root, capsys):
    commit_all()
    assert changes(capsys, "HEAD") == {"claims": [], "runs": []}
    write_text(root / "params.yaml", "bootstrap: {seed: 1, resamples: 200}\n")
    run_stages(0.5)
    publish_all()
    commit_all()
    shown = command("taebench", "diff", "HEAD~1", "HEAD", cwd=root).stdout
    assert "T1.high: agrees → differs\n  because of parameter: bootstrap.seed: 0 → 1" in shown
    assert "0.800 [0.780, 0.820] → 0.500 [0.480, 0.520]" in shown

    run_stages(0.6, modules=["taebench.base.seeds", "taebench.base.spreadsheets"], items="other items")
    publish_all()
    edit_claims("0.85", "0.6")
    (claim,) = changes(capsys, "HEAD")["claims"]
    assert [tuple(cause.values()) for cause in claim["causes"]] == [
        ("claim", "reported_value: 0.85 → 0.6"),
        ("code", "src/taebench/base/spreadsheets.py"),
        ("input", "the output of cohorts"),
    ]
    with pytest.raises(TaeBenchError, match="'--help' is no commit"):
        diff("--help")


def test_diff_names_a_library_whose_version_changed(root, capsys, monkeypatch):
    commit_all()
    monkeypatch.setattr("taebench.pipeline.stage.library_versions", lambda files: {"numpy": "99"})
    run_stages(0.5)
    publish_all()
    (run,) = changes(capsys, "HEAD")["runs"]
    assert run["causes"] == [{"kind": "library", "what": f"numpy: {version('numpy')} → 99"}]


def test_a_rerun_agrees_only_if_its_interval_meets_the_recorded_one():
    cell = {
        "metric": "m",
        "condition": "c",
        "status": "measured",
        "value": 0.5,
        "ci_low": 0.4,
        "ci_high": 0.6,
    }
    again = pd.DataFrame([cell | {"value": 0.62, "ci_low": 0.55, "ci_high": 0.7}])
    assert compare(cell, again)[0]
    for other in (again.assign(ci_low=0.61), again.assign(status="gate_failed"), again.assign(condition="d")):
        assert not compare(cell, other)[0]


def test_a_method_that_fails_only_in_the_rerun_or_leaves_no_record_is_a_fault(root):
    run = score_run()
    assert all(agrees for agrees, _ in comparisons(run.folder, run, []))
    run_stages(details={"failure": "it raised"})
    assert list(comparisons(Path("work/toy/score/records/score"), run, [])) == [
        (False, "score failed only in the rerun: it raised")
    ]
    assert [agrees for agrees, _ in comparisons(Path("nowhere"), run, [])] == [False]


def test_text_stays_text_in_csv_and_parquet(root):
    for kind in (Kind.CSV, Kind.PARQUET):
        export(kind, Path("out"), "t1.high")
    for view, column, text in (("claims", "statement", STATEMENT), ("edit_items", "decoded_text", HOSTILE)):
        with Path(f"out/{view}.csv").open(newline="") as file:
            assert next(csv.DictReader(file))[column] == f"'{text}"
        assert pd.read_parquet(f"out/{view}.parquet")[column][0] == text
    assert list(pd.read_csv("out/measurements.csv"))[-1] == "phase"
    with pytest.raises(TaeBenchError, match=r"Close: T1\.high"):
        export(Kind.CSV, Path("out"), "T1.hihg")


def test_text_stays_text_in_latex(root):
    edit_claims("[red]100%", r"[red]100% \\input{x} a_b & #1 $ ^ ~ | ′ −")
    export(Kind.LATEX, Path("out"))
    table = Path("out/claims-T1.tex").read_text("ascii")
    assert r"100\% {\textbackslash}input\{x\} a\_b \& \#1 \$" in table
    assert r"tae:Measured:\detokenize{T1.high}\endcsname{0.800}" in Path("out/macros.tex").read_text("ascii")
    assert "on ours (pilot)" in table
    assert r"tae:Phase:\detokenize{T1.high}\endcsname{pilot}" in Path("out/macros.tex").read_text("ascii")
    if not shutil.which("pdflatex"):
        return
    for body, ok in ((r"\taeMeasured{T1.high} \input{claims-T1}", True), (r"\taeMeasured{T2}", False)):
        write_text(
            Path("out/paper.tex"),
            rf"\documentclass{{article}}\input{{macros}}\begin{{document}}{body}\end{{document}}",
        )
        command("pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper", cwd=root / "out", ok=ok)


def test_a_crate_holds_the_workflow_and_each_run_with_true_hashes(root):
    export(Kind.CRATE, Path("crate"), "T1.high")
    crate = ROCrate("crate")
    assert {profile.id for profile in crate.root_dataset["conformsTo"]} == {
        own["@id"] for own in FIXED["profiles"]
    }
    assert set(crate.mainEntity.type) == {"File", "SoftwareSourceCode", "ComputationalWorkflow"}
    actions = {action["name"]: action for action in crate.get_by_type("CreateAction")}
    assert all(action["instrument"] == crate.mainEntity for action in actions.values())
    assert {each.id for each in actions["cohorts"]["result"]} & {
        each.id for each in actions["score"]["object"]
    }
    hashed = [file for file in crate.data_entities if file.get("sha256")]
    assert len(hashed) == 5 and all(
        digest_of_file(Path("crate", file.id)) == file["sha256"] for file in hashed
    )
    with pytest.raises(TaeBenchError, match="is not empty"):
        export(Kind.CRATE, Path("crate"))


def test_text_stays_text_in_the_page(root):
    with connect(root) as register:
        write_text(root / "page.html", evidence_page(register))
    with chromium() as page:
        page.get((root / "page.html").as_uri() + "#T1.high")
        shown = page.find_element(By.ID, "T1.high").text
        assert STATEMENT in shown and HOSTILE in shown and "failure" in shown
        assert page.execute_script("return document.scripts.length") == 1 and page.title != "hit"


def test_diff_puts_what_moved_most_first_and_counts_the_rest(root, capsys):
    def snapshot(values, verdict):
        cells = {("p", name): {"I2": (value,) * 3} for name, value in values.items()}
        claim = history.snapshot(root, None).claims["T1.high"] | {"verdict": verdict}
        claims = {f"C{n}": claim for n in range(8)}
        return history.Snapshot(dict.fromkeys(cells, score_run()), cells, claims, defaultdict(set))

    moved, new = {f"moved-{n}": n / 100 for n in range(50)}, {f"new-{n}": 1 for n in range(300)}
    show(
        "diff",
        history.changes(snapshot(dict.fromkeys(moved, 0), "agrees"), snapshot(moved | new, "differs")),
        everything=False,
    )
    verdicts, *lines = capsys.readouterr().out.splitlines()
    assert verdicts == "agrees → differs (8): C0, C1, C2, C3, C4, C5 and 2 more"
    assert lines[0].startswith("moved-49 ") and len(lines) < 25 and "Runs that were added (300)" in lines[-2]


def test_trace_fits_one_screen_and_ends_with_the_command_that_rebuilds(root):
    lines = command("taebench", "trace", "T1.high", cwd=root).stdout.splitlines()
    assert len(lines) < 24 and lines[-1].endswith(": taebench verify --rerun T1.high")
    assert "pilot, vocabulary split, dose 1" in lines[3]
    assert "items.txt" in command("taebench", "trace", "T1.high", "--all", cwd=root).stdout


def test_trace_and_the_page_show_a_matching_import_beside_a_failed_rule(root, tmp_path):
    edit_claims("within: 0.1}", "at_least: 0.9}\n    archive: {file: data.json, pointer: /rate}")
    write_json(path := tmp_path / "data.json", {"rate": 0.85})
    import_archive(root, "T1", [path], "")
    with connect(root) as register:
        lines, page = list(trace(register, "T1.high")), evidence_page(register)
    assert lines[0] == "T1.high: differs" and "  beside    the imported file: archive_matches" in lines
    assert 'data-verdict="differs"' in page and "the imported file: archive matches" in page

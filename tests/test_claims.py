"""The committed claims' rules, the relation to the manuscript's assets, and the author's archive."""

import errno
import json
import os
import re
import shutil
import subprocess
from functools import partial
from itertools import count
from pathlib import Path

import duckdb
import pandas as pd
import pytest
import yaml
from support import ROOT, command, flip_a_byte, git
from toy import CLAIMS, SHELF, commit, edit_claims, publish_all, run_stages

from taebench.base.errors import TaeBenchError
from taebench.base.faults import is_out_of_room
from taebench.base.files import write_json, write_text
from taebench.cli.evidence import query
from taebench.pipeline.stage import Stage
from taebench.provenance.claims.archives import import_archive
from taebench.provenance.claims.claim import Study, load_claims
from taebench.provenance.records.published import RUNS, visible_folders, whole_runs
from taebench.provenance.records.publishing import publish
from taebench.provenance.register.database import fetch
from taebench.provenance.register.register import create_schema, fill, insert
from taebench.provenance.register.verdicts import judge
from taebench.report.labels import estimate
from taebench.review.checks.verification import verify
from taebench.review.exports import export_latex

COMMITTED = load_claims(ROOT)
BY_ID = {claim.id: (study, claim) for study, claim in COMMITTED}
SIGNED = ("premium", "swing", "advantage", "absence_penalty", " - ")


def filled(register, root):
    """Without MLflow, which takes seconds to start."""
    runs = whole_runs(visible_folders(root / RUNS))
    return fill(register, root, runs, load_claims(root), {run.entry.record_sha256: [] for run in runs})


def verdict_of(root):
    with duckdb.connect() as register:
        verdict = filled(register, root)["T1.high"]
        assert register.execute("SELECT count(*) FROM results WHERE substrate IS NULL").fetchone() == (0,)
        return verdict


@pytest.fixture
def register():
    """An empty register, whose views of scores both show the table `planted`."""
    with duckdb.connect() as register:
        create_schema(register)
        register.execute("CREATE TABLE planted AS FROM all_results UNION ALL BY NAME FROM measurements")
        for view in ("all_results", "measurements"):
            register.execute(f"CREATE OR REPLACE VIEW {view} AS FROM planted")
        register.execute("ALTER TABLE planted ALTER is_current SET DEFAULT true")
        yield register


def plant(register, rows):
    register.register("incoming", rows)
    register.execute("DELETE FROM planted; INSERT INTO planted BY NAME FROM incoming")


def judged(register, study, claim, value_of):
    """The verdict when each cell of a claim's rule has exactly `value_of(index, check, cell)`."""
    rows = [
        cell | dict.fromkeys(("value", "ci_low", "ci_high"), value_of(index, check, cell))
        for index, check in enumerate(claim.rule)
        for cell in check.cells()
    ]
    plant(
        register,
        pd.DataFrame(rows)
        .rename(columns={"study": "study_id"})
        .assign(status="measured", profile="p", record_sha256="r"),
    )
    register.execute("UPDATE planted SET kind = 'method' WHERE method IN ('das', 'sae', 'ridge')")
    return judge(study, on_its_model(claim), register)


def on_its_model(claim):
    """The claim as it is judged once its model has run, with a definition of ours."""
    return claim.model_copy(update={"rests_on": {"definition": "ours"}})


@pytest.mark.integration
def test_every_rule_can_be_met_and_can_fail_on_possible_values(register):
    for study, claim in COMMITTED:
        for wrong in (None, *range(len(claim.rule))) if claim.rule else ():
            found = judged(register, study, claim, partial(planted_value, claim, wrong))
            assert found.verdict in (("agrees", "uninformative") if wrong is None else ("differs",)), claim.id


def test_fed_its_value_of_no_effect_no_rule_agrees(register):
    for study, claim in ((study, claim) for study, claim in COMMITTED if claim.rule):
        assert all("no_effect" in check.model_fields_set for check in claim.rule), claim.id
        found = judged(register, study, claim, lambda index, check, cell: check.no_effect)
        assert found.verdict in ("differs", "uninformative"), claim.id


@pytest.mark.parametrize(
    ("claim_id", "value", "verdict"),
    [
        ("S02.swap.first-control", 0.0, "uninformative"),
        ("S01.random-rotation", 0.575, "uninformative"),
        ("B1.order.ridge", 0.9, "agrees"),
    ],
)
def test_a_rule_that_no_effect_meets_is_uninformative(register, claim_id, value, verdict):
    found = judged(register, *BY_ID[claim_id], lambda *_: value)
    assert {found.verdict} == {cell["cell_verdict"] for cell in found.evidence} == {verdict}


@pytest.mark.parametrize(
    ("value", "bounds", "verdict", "printed"),
    [
        (3e-6, {"at_most": 5e-7}, "differs", "3.0e-06"),
        (5.04e-7, {"at_most": 5e-7}, "differs", "5.04e-07"),
        (0.84996, {"at_least": 0.85}, "differs", "0.84996"),
        (0.15004, {"at_most": 0.15}, "differs", "0.15004"),
        (0.85, {"at_least": 0.85}, "agrees", "0.850"),
    ],
)
def test_a_reason_prints_the_digits_that_decide_its_verdict(register, value, bounds, verdict, printed):
    study, claim = BY_ID["B1.order.ridge"]
    rule = [claim.rule[0].model_copy(update={"within": None} | bounds)]
    found = judged(register, study, claim.model_copy(update={"rule": rule}), lambda *_: value)
    assert found.verdict == verdict and f"is {printed} [{printed}, {printed}];" in found.reason
    assert estimate(found.evidence[0]).startswith(printed.replace("-", "−") + " ")


@pytest.mark.parametrize(
    ("outcome", "verdict", "reason"),
    [
        ("passes", "agrees", "the rule asks"),
        ("fails", "uninformative", "has not passed its control"),
        ("exempt", "uninformative", "no effect"),
        (None, "uninformative", "has not passed its control"),
    ],
)
def test_a_claim_that_a_method_fails_needs_its_control(register, outcome, verdict, reason):
    register.execute(
        """CREATE TABLE controls AS SELECT 'c' AS record_sha256, 'das' AS method, 'k-1' AS variant,
            'I2' AS task,
            'order' AS factor, 'fraction_of_ceiling' AS metric, 1.0 AS value, $1::TEXT AS outcome
        WHERE $1::TEXT IS NOT NULL""",
        [outcome],
    )
    register.execute(
        """CREATE OR REPLACE VIEW method_controls AS FROM controls;
        CREATE OR REPLACE VIEW stored.controlled AS SELECT 'r' AS record_sha256, 'c' AS control_sha256"""
    )
    own = BY_ID["B1.order.das-1"]
    found = judged(register, *own, lambda *_: 0.02)
    assert found.verdict == verdict and reason in found.reason


@pytest.mark.parametrize(
    ("contract", "phase", "value", "pilot"),
    [
        (2, {}, 0.3, 0.9),
        (2, {"phase": "pilot"}, 0.9, None),
        (1, {}, 0.9, None),
        (1, {"phase": "final"}, 0.3, None),
    ],
)
def test_a_claim_reaches_contract_2_with_the_pilots_value_beside(register, contract, phase, value, pilot):
    study, claim = BY_ID["B1.order.ridge"]
    claim = on_its_model(claim).model_copy(update={"rule": [claim.rule[0].model_copy(update=phase)]})
    (cell,) = claim.rule[0].cells()
    rows = [
        cell | {"phase": name, "record_sha256": name} | dict.fromkeys(("value", "ci_low", "ci_high"), own)
        for name, own in (("pilot", 0.9), ("final", 0.3))
    ]
    plant(register, pd.DataFrame(rows).assign(status="measured", contract=[None, contract]))
    (row,) = (found := judge(study, claim, register)).evidence
    assert (row["value"], row.get("pilot_value")) == (value, pilot)
    assert found.verdict == ("differs" if value == 0.3 else "agrees")
    assert ("(pilot 0.900" in found.reason) == bool(pilot)


def test_a_superseded_run_is_no_evidence(register):
    study, claim = BY_ID["B1.order.ridge"]
    (cell,) = claim.rule[0].cells()
    row = cell | {"status": "measured"} | dict.fromkeys(("value", "ci_low", "ci_high"), 0.9)
    plant(register, pd.DataFrame([row, row]).assign(record_sha256=["old", "new"], is_current=[False, True]))
    assert [own["record_sha256"] for own in judge(study, claim, register).evidence] == ["new"]


def with_substrates(register, claim, values):
    """Trains each substrate, and gives it the value in every cell. None fails the gate."""
    rungs = {"organism": "L2", "organism-open": "L2", "planner": "L4"}
    rows = []
    for name, value in values.items():
        kind, run = name.partition(".")[0], {"record_sha256": name, "substrate": name, "is_current": True}
        about = {"stage": "train", "rung": rungs.get(kind, "L3"), "details": json.dumps({"kind": kind})}
        insert(register, "stored.runs", [run | about])
        found = run | dict.fromkeys(("value", "ci_low"), value) | {"ci_high": value and value + 0.02}
        status = {"status": "gate_failed" if value is None else "measured", "reason": "too few"}
        rows += [cell | found | status for check in claim.rule for cell in check.cells()]
    plant(register, pd.DataFrame(rows).rename(columns={"study": "study_id"}))


@pytest.mark.parametrize(
    ("first", "second", "verdict", "reason"),
    [
        (0.9, 0.8, "agrees", "agrees on organism-open, pretrained: "),
        (0.9, 0.1, "mixed", "agrees on organism-open; differs on pretrained: pretrained ridge rank-16"),
        (0.2, 0.1, "differs", "differs on organism-open, pretrained: "),
        (0.9, 0.49, "inconclusive", "agrees on organism-open; inconclusive on pretrained"),
        (0.1, 0.49, "differs", "differs on organism-open; inconclusive on pretrained"),
        (0.9, None, "agrees", "organism-open ridge rank-16 order fraction_of_ceiling is 0.900"),
        (None, None, "inconclusive", "inconclusive on organism-open, pretrained: "),
    ],
)
def test_a_pattern_is_judged_on_every_admitted_analogue(register, first, second, verdict, reason):
    study, claim = BY_ID["B1.low-rank-does-most"]
    with_substrates(
        register, claim, {"organism-open": first, "pretrained": second, "organism": 0, "planner": 0}
    )
    insert(
        register, "stored.runs", [{"substrate": "idle", "is_current": True, "stage": "train", "rung": "L3"}]
    )
    found = judge(study, claim, register)
    assert (found.verdict, found.missing) == (verdict, []) and found.reason.startswith(reason)


@pytest.mark.parametrize("name", ["every_analogue", "best_pretrained"])
def test_a_number_gets_no_verdict_from_another_model_and_names_what_would_settle_it(register, name):
    study, claim = BY_ID["B1.order.ridge"]
    claim = claim.model_copy(update={"rule": [claim.rule[0].model_copy(update={"substrate": [name]})]})
    with_substrates(register, claim, {"pretrained.near": 0.95, "pretrained.far": 0.1})
    found = judge(study, claim, register)
    assert found.verdict == "needs_original" and found.reason.endswith("run `taebench sonar FOLDER`")
    assert [(row["value"], row["cell_verdict"]) for row in found.evidence] == [(0.1, None), (0.95, None)]


def test_the_manuscripts_claims_wait_in_a_project_whose_analogue_has_other_methods(root):
    shutil.copy(ROOT / "evidence/claims/B1.yaml", root / "evidence/claims")
    Stage("toy", "train", modules=()).record(substrate="ours", rung="L3", details={"kind": "pretrained"})
    publish(SHELF, {name: Path("work/toy", name, "records") for name in ("cohorts", "score", "train")}, ())
    assert not verify(root).faults
    assert query("SELECT DISTINCT verdict FROM claims WHERE study_id = 'B1'").rows == [("not_run",)]


def test_git_says_whether_a_rule_is_older_than_its_runs(root):
    def age():
        runs = whole_runs(visible_folders(root / RUNS))
        with duckdb.connect() as register:
            fill(register, root, runs, load_claims(root), {run.entry.record_sha256: [] for run in runs})
            return register.execute("SELECT rule_predates_runs FROM claims").fetchone()[0]

    assert age() is None
    git("add", "evidence/claims", cwd=root)
    git("commit", "--message", "The rule", cwd=root)
    run_stages(items="others")
    publish_all()
    assert age() is True
    edit_claims("A toy.", "Another scope.")
    assert age() is True
    edit_claims("within: 0.1", "within: 0.2")
    assert age() is False


def planted_value(claim, wrong_check, index, check, cell):
    wrong = index == wrong_check
    low, high = (check.includes,) * 2 if check.includes is not None else claim.bounds(check)
    signed = any(word in f"{cell['metric']} {cell.get('condition')}" for word in SIGNED)
    possible = (
        0,
        0.5,
        1,
        *((-1,) if signed else ()),
        *(bound for bound in (low, high) if bound and bound > 0),
    )
    return next(v for v in possible if ((low is None or v >= low) and (high is None or v <= high)) != wrong)


@pytest.mark.parametrize(
    ("second", "verdict"),
    [
        pytest.param({}, "agrees", id="within"),
        pytest.param({"ci_low": 0.7}, "inconclusive", id="across"),
        pytest.param({"ci_low": 0.5, "ci_high": 0.7}, "differs", id="outside"),
        pytest.param({"status": "gate_failed"}, "inconclusive", id="gated"),
        pytest.param({"factor": "number"}, "inconclusive", id="missing"),
    ],
)
def test_a_claim_agrees_only_if_every_cell_does(register, second, verdict):
    """The rule asks for 0.75 to 0.95 in two cells, and the first meets it."""
    study = Study.model_validate(yaml.safe_load(CLAIMS.replace("factor: order", "factor: [order, tense]")))
    within = {"value": 0.85, "ci_low": 0.8, "ci_high": 0.9, "status": "measured"}
    order, tense = (cell | within for cell in study.claims[0].rule[0].cells())
    plant(register, pd.DataFrame([order, tense | second]))
    assert judge(study, study.claims[0], register).verdict == verdict


def test_figures_of_other_work_are_listed_and_never_judged():
    listed = {claim.id: claim.listed_as for _, claim in COMMITTED if claim.listed_as}
    assert {name[:2] for name, kind in listed.items() if kind == "external"} == {"R1", "R2", "R3", "R4"}
    assert listed["B7"] == listed["X.correctness-factors"] == "not_admitted"


@pytest.mark.parametrize(
    ("details", "rests_on", "value", "verdict", "relation"),
    [
        ({}, "", 0.8, "needs_original", "analogue"),
        ({"originals": {"substrate": "theirs"}}, "", 0.8, "reproduced", "same"),
        ({"originals": {"substrate": "theirs"}}, "", 0.3, "contradicted", "same"),
        ({"originals": {"substrate": "another"}}, "", 0.3, "needs_original", "analogue"),
        ({"originals": {"substrate": "theirs"}}, ", definition: ours", 0.8, "agrees", "analogue"),
        (
            {"originals": {"substrate": "theirs"}},
            ", dictionary: their SAE",
            0.3,
            "needs_original",
            "analogue",
        ),
        (
            {"originals": {"substrate": "theirs"}, "space": "s"},
            ", planner: P",
            0.8,
            "needs_original",
            "analogue",
        ),
        (
            {"originals": {"substrate": "theirs", "planner": "P"}, "space": "s"},
            ", planner: P",
            0.8,
            "reproduced",
            "same",
        ),
        (
            {"originals": {"substrate": "theirs", "planner": "P"}, "space": "s"},
            "",
            0.8,
            "needs_original",
            "analogue",
        ),
    ],
)
def test_only_the_manuscripts_own_assets_reproduce_or_contradict(
    root, details, rests_on, value, verdict, relation
):
    edit_claims("substrate: ours, definition: ours", "substrate: theirs" + rests_on)
    run_stages(value, details)
    publish_all()
    found = verdict_of(root)
    assert (found.verdict, found.evidence[0]["relation"]) == (verdict, relation)


def test_the_original_is_judged_in_place_of_the_analogue_that_the_rule_names(root):
    theirs = CLAIMS.replace("ours, definition: ours", "theirs").replace("ours, task", "unbuilt, task")
    write_text(root / "evidence/claims/T1.yaml", theirs)
    run_stages(0.8, {"originals": {"substrate": "theirs"}})
    publish_all()
    assert verdict_of(root).verdict == "reproduced"


def select(selector):
    write_text(Path("evidence/claims/T1.yaml"), f"{CLAIMS}    archive: {selector}\n")


def test_a_matching_archive_covers_no_failure_of_a_rule_in_sql_or_latex(root, tmp_path):
    run_stages(0.8, {"originals": {"substrate": "theirs"}})
    publish_all()
    study = yaml.safe_load(CLAIMS)
    (claim,) = study["claims"]
    cell = {key: value for key, value in claim["rule"][0].items() if key != "within"}

    def ruled(rests_on, **check):
        return {"rests_on": rests_on, "rule": [cell | check]}

    same, ours = {"substrate": "theirs"}, {"substrate": "theirs", "definition": "ours"}
    # The rule's verdict, the claim that gets it, and the verdicts beside a matching and a differing archive.
    cases = [
        ("differs", ruled(ours, at_least=0.9), "differs", "differs"),
        ("contradicted", ruled(same, at_least=0.9), "contradicted", "contradicted"),
        ("reproduced", ruled(same, at_least=0.5), "reproduced", "reproduced"),
        ("not_admitted", {"rule": [], "listed_as": "not_admitted"}, "not_admitted", "not_admitted"),
        ("inconclusive", ruled(same, at_least=0.8), "inconclusive", "archive_differs"),
        ("uninformative", ruled(same, at_least=0), "uninformative", "archive_differs"),
        ("agrees", ruled(ours, at_least=0.5), "archive_matches", "archive_differs"),
        ("needs_original", ruled({"substrate": "another"}, within=0.1), "archive_matches", "archive_differs"),
        ("not_run", ruled(same, at_least=0.5, factor="tense"), "archive_matches", "archive_differs"),
    ]
    values, study["claims"], expected = {"archive_matches": 0.85, "archive_differs": 0.5}, [], {}
    for by_rule, changes, *verdicts in cases:
        for archive, verdict in zip([*values, "selector_failed"], [*verdicts, by_rule], strict=True):
            name, selector = f"{by_rule}.{archive}", {"file": "data.json", "pointer": f"/{archive}"}
            study["claims"].append(claim | changes | {"id": name, "archive": selector})
            expected[name] = verdict, by_rule, archive, values.get(archive)
    write_text(root / "evidence/claims/T1.yaml", yaml.safe_dump(study))
    write_json(tmp_path / "data.json", values)
    import_archive(root, "T1", [tmp_path / "data.json"], "")
    with duckdb.connect() as register:
        filled(register, root)
        claims = fetch(register, "FROM claims")
        macros, table = (p.read_text() for p in export_latex(register, claims, tmp_path, tables=False))
    columns = ("verdict", "rule_verdict", "archive_verdict", "archive_value")
    assert {own["claim_id"]: tuple(map(own.get, columns)) for own in claims} == expected
    assert r"Verdict:\detokenize{differs.archive_matches}\endcsname{differs}" in macros
    assert r"Archive:\detokenize{differs.archive_matches}\endcsname{archive matches}" in macros
    assert "{Verdict} & {Archive}" in table and "{differs} & {archive matches}" in table


@pytest.mark.integration
def test_an_archive_matches_then_differs_and_a_later_change_fails_verify(root, tmp_path):
    select("{file: old/data.json, pointer: /rates/0}")
    write_json(path := tmp_path / "old/data.json", {"rates": [0.8512]})
    said = command(
        "taebench", "import", "t1", path, "--note", "One <b>seed</b>", "--date", "2026-09-01", cwd=root
    )
    assert "T1.high: archive_matches" in said.stdout
    ((details, run_id),) = query("SELECT details, mlflow_run_id FROM runs WHERE relation = 'archived'").rows
    (entry,) = json.loads(details)["archive"]
    assert run_id and (entry["path"], entry["date"], entry["note"]) == (
        str(path),
        "2026-09-01",
        "One <b>seed</b>",
    )
    assert query("SELECT relation, value FROM claim_evidence ORDER BY 1").rows == [
        ("analogue", 0.8),
        ("archived", 0.8512),
    ]
    assert query("SELECT value FROM results").rows == [(0.8,)] and not verify(root).faults

    write_json(path, {"rates": [0.86]})
    assert "data.json: changed since it was imported" in verify(root).faults[0]
    import_archive(root, "T1", [path.parent], "")
    assert verdict_of(root).verdict == "archive_differs" and not verify(root).faults
    path.unlink()
    assert any("which is not here" in line for line in verify(root).unchecked)
    flip_a_byte(copy := next(root.glob("evidence/runs/archive/*/archived/*")))
    assert str(copy) in verify(root).faults[0]


@pytest.mark.parametrize("name", ["results.parquet", "rows [1].csv"])
def test_sql_selects_from_saved_rows_that_never_become_results(root, tmp_path, name):
    rows = pd.DataFrame({"value": [0.8, 0.9], "task": "I2"})
    (rows.to_parquet if name.endswith("parquet") else rows.to_csv)(tmp_path / name)
    write_text(other := tmp_path / "notes.txt", "An earlier import stays.")
    import_archive(root, "T1", [other], "")
    assert len(import_archive(root, "T1", [tmp_path / name], "").files) == 2
    select(f'{{file: "{name}", sql: SELECT avg(value) FROM rows}}')
    assert verdict_of(root).verdict == "archive_matches"


@pytest.mark.parametrize(
    ("selector", "cause"),
    [
        ("{file: data.json, pointer: /none}", "member 'none' not found"),
        ("{file: data.json, pointer: /name}", "'a' is not a number"),
        (
            "{file: data.json, sql: SELECT avg(x) FROM rows}",
            "that the query names. It begins with 'name', 'rate'",
        ),
        ("{file: other.json, pointer: /rate}", "0 imported files end in that path"),
        ("{file: data.json, sql: FROM rows}", "one row of one column"),
        ("{file: data.json, sql: COPY rows TO 'out.csv'}", "Permission Error"),
    ],
)
def test_a_selector_that_finds_no_number_is_a_fault_and_decides_nothing(root, tmp_path, selector, cause):
    write_json(tmp_path / "data.json", {"name": "a", "rate": 0.85})
    import_archive(root, "T1", [tmp_path / "data.json"], "")
    select(selector)
    assert cause in verify(root).faults[0] and verdict_of(root).verdict == "agrees"


def test_an_import_of_nothing_or_for_no_study_is_refused(root):
    for study, path, message in (
        ("T2", "params.yaml", "The studies are T1"),
        ("T1", "none.csv", "none.csv: no such"),
    ):
        with pytest.raises(TaeBenchError, match=message):
            import_archive(root, study, [Path(path)], "")
    assert not (root / RUNS / "archive").exists()


def everything_in(root):
    paths = (path for name in ("evidence/runs", "work") for path in (root / name).rglob("*"))
    return {path: path.is_file() and path.read_bytes() for path in paths}


@pytest.mark.parametrize("earlier", [False, True], ids=["first", "later"])
def test_an_import_changes_nothing_at_whichever_step_the_disk_fills(root, tmp_path, monkeypatch, earlier):
    write_json(path := tmp_path / "data.json", {"rate": 0.85})
    if earlier:
        import_archive(root, "T1", [path], "Earlier")
    before, steps = everything_in(root), []

    def filling(write):
        def step(*arguments, **options):
            steps.append(write)
            if len(steps) == failing:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return write(*arguments, **options)

        return step

    for owner, name in ((Path, "write_bytes"), (Path, "rename"), (Path, "replace"), (shutil, "copyfile")):
        monkeypatch.setattr(owner, name, filling(getattr(owner, name)))
    for failing in count(1):  # noqa: B007
        steps.clear()
        try:
            import_archive(root, "T1", [path], "")
            break
        except OSError as error:
            assert is_out_of_room(error) and everything_in(root) == before
    assert failing > 10 and not verify(root).faults


def test_the_advice_on_damaged_evidence_mends_committed_and_new_runs(root, tmp_path):
    commit()
    (root / RUNS / "left empty").mkdir()
    whole = whole_runs(visible_folders(root / RUNS))
    write_json(tmp_path / "data.json", {})
    import_archive(root, "T1", [tmp_path / "data.json"], "")
    for record in root.glob(f"{RUNS}/*/*/record.json"):
        flip_a_byte(record)
    with pytest.raises(TaeBenchError) as refused:
        whole_runs(visible_folders(root / RUNS))
    for advice in re.findall("`(git .*?)`", str(refused.value)):
        subprocess.run(advice.split(), input=b"clean\n", cwd=root, check=True)
    assert whole_runs(visible_folders(root / RUNS)) == whole


def test_a_claim_about_an_organism_takes_every_organism_and_no_other_rung(register):
    study, claim = BY_ID["S01.most-of-the-decoder"]
    assert judge(study, claim, register).reason.endswith("; run `make repro PROFILE=standard`")
    with_substrates(register, claim, {"pretrained": 0.1, "organism.a": 0.9, "organism.b": 0.8})
    assert [row["substrate"] for row in judge(study, claim, register).evidence] == [
        "organism.a",
        "organism.b",
    ]

"""What a reviewer does with a clone in which nothing has been trained."""

import json
import re
import shutil

import pytest
from manual import blocks, follow
from support import ROOT, command, flip_a_byte, git

from taebench.base.files import digest_of_file
from taebench.protocol.tasks import TASKS
from taebench.provenance.records.published import whole_runs
from taebench.provenance.records.record import metric_name
from taebench.provenance.register.database import fetch
from taebench.provenance.tracking.store import open_store, read_values
from taebench.review.rerun_plans import plans_for

pytestmark = [pytest.mark.integration, pytest.mark.xdist_group("published")]

VIEWS = {
    "claims": """claim_id study_id section statement reported_value reported_low reported_high
        reported_substrate verdict reason""",
    "claim_evidence": """claim_id study_id run_key mlflow_run_id substrate relation value ci_low ci_high
        verdict path sha256""",
    "runs": """run_key record_sha256 mlflow_run_id profile phase is_current stage substrate method
        declared_access used_access git_commit dirty stale""",
    "artifacts": "run_key role path sha256 dvc_md5",
    "results": """run_key phase substrate rung task factor method variant kind split dose metric value ci_low
        ci_high n_items n_certified status""",
    "edit_items": """run_key substrate factor method variant kind split dose item_id family certified
        target_success preserved success oracle_success energy_ratio source_text target_text native_decode
        oracle_decode decoded_text""",
}


@pytest.fixture(scope="module")
def mlflow_runs(published):
    command("taebench", "rebuild", cwd=published)
    with open_store(published) as store:
        return read_values(store)[0]


@pytest.mark.parametrize("view", VIEWS)
def test_a_view_has_its_promised_columns_and_some_rows(query, view):
    assert len(query(f"SELECT {', '.join(VIEWS[view].split())} FROM {view} LIMIT 1")) == 1


def test_a_study_is_traced_to_mlflow_runs_and_true_hashes(published, query):
    shown = command("taebench", "trace", "b2", "--all", cwd=published).stdout
    rows = query(
        "SELECT DISTINCT claim_id, mlflow_run_id, path, sha256 FROM claim_evidence WHERE study_id = 'B2'"
    )
    assert len(rows) > 10 and "train.full-64-s0" in shown
    for row in rows:
        assert all(value in shown for value in row)
        assert digest_of_file(published / row[2]) == row[3]
    assert rows[0][0] in command("taebench", "trace", rows[0][1][:8], cwd=published).stdout
    assert "B2.tense" in command("taebench", "trace", "B2.tens", cwd=published, ok=False).stderr


def test_every_claim_is_judged_on_an_analogue(query):
    assert {verdict for (verdict,) in query("SELECT verdict FROM claims")} <= {
        "agrees",
        "differs",
        "mixed",
        "needs_original",
        "inconclusive",
        "uninformative",
        "external",
        "not_admitted",
    }
    assert not query("SELECT claim_id FROM claims WHERE reason LIKE '%no current run%'")
    assert query("SELECT DISTINCT relation FROM claim_evidence") == [("analogue",)]


def test_no_number_has_a_verdict_and_every_analogue_with_a_score_stands_beside_it(query):
    numbers = "coalesce(reported_value, reported_low) IS NOT NULL AND rule <> '[]'"
    assert query(f"SELECT DISTINCT verdict FROM claims WHERE {numbers}") == [("needs_original",)]
    beside = query("SELECT substrate FROM claim_evidence WHERE claim_id = 'B1.order.ridge' ORDER BY 1")
    assert len(beside) > 2 and beside == query("""SELECT DISTINCT substrate FROM results JOIN analogues
        USING (substrate) WHERE (method, factor, status) = ('ridge', 'order', 'measured') ORDER BY 1""")


def test_the_only_control_that_fails_is_the_one_that_the_manual_names(query):
    ((*failed, value),) = query("""SELECT x.method, factor, code, contract, value
        FROM files.method_controls x JOIN runs USING (record_sha256)
        WHERE is_current AND outcome = 'fails'""")
    assert failed == ["mlp_editor", "order", "slot-sum", 3]
    assert f"reached {value:.2f} on `slot-sum`" in (ROOT / "docs/final.md").read_text()
    outcomes = query(
        "SELECT DISTINCT method, control FROM results WHERE profile = 'final' AND kind = 'method'"
    )
    assert len(outcomes) > 10
    assert {method for method, _ in outcomes} == {method for method, own in outcomes if own == "passes"}


@pytest.mark.slow
def test_every_claim_leads_to_an_mlflow_run_that_holds_its_value(mlflow_runs, published_register):
    cells = fetch(published_register, "FROM claim_evidence WHERE value IS NOT NULL")
    assert len({cell["claim_id"] for cell in cells}) > 100
    for cell in cells:
        dose = f"dose-{cell['dose']:g}" if cell["dose"] not in (None, 1) else ""
        where = (cell["task"], cell["split"], cell["factor"], cell["variant"], dose, cell["condition"])
        name = metric_name("claim", cell["claim_id"], *filter(None, (*where, cell["metric"])))
        assert mlflow_runs[cell["mlflow_run_id"]][f"metric {name}"] == cell["value"]
        assert cell["mlflow_run_id"] == cell["record_sha256"][:32]


def test_every_primary_fraction_follows_from_the_item_rows(query):
    compared = query("""
        WITH recomputed AS (
            SELECT run_key, factor, variant, count_if(success) / count_if(oracle_success) AS fraction,
                count(*) AS n
            FROM edit_items WHERE certified GROUP BY ALL)
        SELECT value, fraction, n_certified, n
        FROM results LEFT JOIN recomputed USING (run_key, factor, variant)
        WHERE task = 'I2' AND split = 'vocabulary' AND dose = 1 AND metric = 'fraction_of_ceiling'
            AND status = 'measured'""")
    assert len(compared) > 700
    assert all(
        value == pytest.approx(fraction, abs=1e-12) and n == count for value, fraction, n, count in compared
    )


def test_every_edit_of_a_method_or_null_has_its_dose(query):
    ((error, unmeasured),) = query(
        "SELECT max(abs(energy_ratio - dose)), count_if(energy_ratio IS NULL AND success) FROM edit_items"
        " WHERE kind IN ('method', 'null')"
    )
    assert error < 1e-5 and unmeasured == 0


def test_coverage_on_the_vocabulary_split(query):
    # An organism writes only active sentences, so it certifies no item for voice.
    worst = dict(
        query("""SELECT substrate, min(value) FROM results WHERE task = 'I2' AND split = 'vocabulary'
            AND metric = 'coverage' AND phase = 'pilot' AND factor <> 'voice' GROUP BY 1""")
    )
    full_size = [f"full-{d_z}-s{seed}" for d_z in (64, 256) for seed in range(4)]
    assert min(worst[name] for name in ("tae-small", *full_size)) >= 0.95


@pytest.mark.parametrize("substrate", ["t5", "tae-small"])
def test_natural_sentences_are_edited_beside_a_ceiling_and_nulls(query, substrate):
    measured = query(f"""SELECT DISTINCT factor, kind FROM results WHERE substrate = '{substrate}'
        AND split = 'natural' AND task = 'I2' AND metric = 'fraction_of_ceiling' AND status = 'measured'""")
    assert set(measured) >= {
        (factor, kind)
        for factor in ("natural_polarity", "natural_tense")
        for kind in ("method", "null", "control")
    }


def test_no_natural_sentence_is_an_example_of_a_failure(query):
    shown = "SELECT DISTINCT source_text || target_text || decoded_text FROM failure_kinds"
    assert query(f"{shown} WHERE split = 'natural'") == [("",)]


def test_every_full_size_organism_passes_the_gate_for_composition(query):
    passed = query("""SELECT DISTINCT substrate FROM results WHERE substrate LIKE 'full-%' AND task = 'C2'
        AND status = 'measured' AND metric = 'fraction_of_ceiling'""")
    assert len(passed) == 9


@pytest.mark.parametrize("substrate", ["tae-small", "t5", "sonar-mini", "planner"])
def test_every_declared_task_is_measured_beside_a_baseline(query, substrate):
    measured = query(f"""SELECT DISTINCT method, task, kind FROM results
        WHERE substrate = '{substrate}' AND phase = 'pilot' AND status = 'measured'
            AND metric <> 'coverage'""")
    declared = query(
        f"SELECT method, declared_access FROM runs"
        f" WHERE substrate = '{substrate}' AND phase = 'pilot' AND is_current AND method <> ''"
    )
    assert {(method, task) for method, access in declared for task in json.loads(access)["tasks"]} <= {
        row[:2] for row in measured
    }
    for kinds in (("method",), ("baseline", "null")):
        assert {task for _, task, kind in measured if kind in kinds} == set(TASKS)


@pytest.mark.parametrize("substrate", ["t5", "organism-256"])
def test_the_leaderboard_holds_every_task(query, substrate):
    ranked = query(f"""SELECT DISTINCT task FROM leaderboard
        WHERE (contract, substrate) = (3, '{substrate}') AND rank_low <= rank_high AND control = 'passes'""")
    assert {task for (task,) in ranked} == set(TASKS)


def test_contract_1_keeps_every_task_substrate_and_number(query):
    scored = query("""SELECT task, count(DISTINCT substrate) FROM all_results
        WHERE contract = 1 AND status = 'measured' AND kind = 'method' AND metric <> 'coverage' GROUP BY 1""")
    assert dict(scored) == dict.fromkeys(set(TASKS) - {"C3"}, 11) | {"C2": 3}
    assert query("SELECT DISTINCT dirty FROM runs WHERE profile = 'final'") == [(False,)]
    # A record's hash covers its tables, so these are the released numbers.
    released = json.loads(git("show", "37b6446:evidence/runs/final/index.json", cwd=ROOT).stdout)
    kept = query("SELECT record_sha256 FROM runs WHERE profile = 'final'")
    assert {(run["record_sha256"],) for run in released["runs"].values()} <= set(kept)
    assert query("SELECT count(DISTINCT run_key) FROM all_results WHERE contract = 1") == [(319,)]


def test_every_score_has_an_interval_around_it(query):
    assert query(
        "SELECT count(*) FROM results"
        " WHERE status = 'measured' AND (value BETWEEN ci_low AND ci_high) IS NOT TRUE"
    ) == [(0,)]


def test_the_records_fit_their_budget_and_l1_is_in_no_headline_table():
    # The budget is for the counts and the item rows. The JSON is mostly hashes that repeat.
    sizes = {
        kind: sum(p.stat().st_size for p in ROOT.glob(f"evidence/runs/**/*.{kind}"))
        for kind in ("parquet", "json")
    }
    assert sizes["parquet"] < 45e6 and sizes["json"] < 35e6
    for name in ("table2.md", "table2-prime.md"):
        assert re.findall(r"^## .* \((L\d).*\)$", (ROOT / "reports" / name).read_text(), re.M) == ["L2"]


def test_the_queries_in_the_docs_run(query):
    queries = blocks("docs/reviewing.md")
    assert len(queries) >= 10 and all(query(block.text) for block in queries)


def test_the_latex_in_the_docs_uses_exported_macros(published, tmp_path):
    command("taebench", "export", "latex", tmp_path, "--claim", "B1.order.ridge", cwd=published)
    (example,), macros = blocks("docs/claims.md#export"), (tmp_path / "macros.tex").read_text()
    used = re.findall(r"\\tae(\w+)\{(.+?)\}", example.text)
    assert used and all(f"tae:{kind}:\\detokenize{{{claim}}}" in macros for kind, claim in used)
    if shutil.which("pdflatex"):
        paper = rf"\documentclass{{article}}\begin{{document}}{example.text}\end{{document}}"
        (tmp_path / "paper.tex").write_text(paper)
        command("pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper", cwd=tmp_path)


@pytest.mark.slow
def test_all_thirteen_studies_have_a_run_of_their_own_and_a_file_whose_hash_matches(
    published, mlflow_runs, query
):
    rows = query("SELECT study_id, mlflow_run_id, path, sha256 FROM studies")
    assert {row[0] for row in rows} == {
        *(f"S0{n}" for n in range(1, 9)),
        *(f"B{n}" for n in range(1, 6)),
        "Q1",
        "Q2",
        "RT",
    }
    for study, run_id, path, sha256 in rows:
        assert study in mlflow_runs[run_id]["tag studies"] and digest_of_file(published / path) == sha256


def test_every_rung_is_measured_and_covered(query):
    edited = "FROM results WHERE task = 'I2' AND split = 'vocabulary' AND status = 'measured'"
    assert query(f"SELECT DISTINCT rung {edited} AND metric = 'premium' ORDER BY 1") == [
        ("L1",),
        ("L2",),
        ("L3",),
        ("L4",),
    ]
    # The planner's space is an organism's, which writes only active sentences.
    covered = f"{edited} AND metric = 'coverage' AND factor <> 'voice'"
    worst = dict(query(f"SELECT substrate, min(value) {covered} GROUP BY 1"))
    assert all(worst[f"full-{d_z}-s{seed}"] >= 0.95 for d_z in (64, 256) for seed in range(4))
    assert worst["sonar-mini"] >= 0.9 and worst["planner"] >= 0.8
    natural = "FROM measurements WHERE (metric, substrate) = ('exact_round_trip', 'tae-small')"
    assert query(f"SELECT min(value) >= 0.9 {natural}") == [(True,)]
    assert query("SELECT DISTINCT d_z, seeds FROM seed_spread WHERE task = 'I2' ORDER BY 1") == [
        (64, 4),
        (256, 4),
    ]


def test_a_rerun_of_a_score_needs_only_its_own_families(published):
    (run,) = (
        r
        for r in whole_runs([published / "evidence/runs/default"])
        if r.name == "score.tae-small.ridge" and r.entry.current
    )
    (plan,) = plans_for(ROOT, [run])
    commands = {name.partition(":")[2]: line for name, line in plan.commands.items()}
    stages = ("fetch-weights@", "encode@", "certify@", "score@")
    stages += ("decode@baselines-", "decode@probes-", "decode@ridge-")
    assert {name for name in commands if "@" in name} == {f"{stage}tae-small" for stage in stages}
    assert list(commands)[-1] == "score@tae-small"
    assert commands["score@tae-small"].endswith(" tae-small baselines probes ridge")


def test_the_manuscript_passes_its_audit_where_it_is_at_hand():
    if not (manuscript := ROOT.parent / "shared/manuscript.md").exists():
        pytest.skip("the manuscript is not part of the project")
    assert "0 do not" in command("taebench", "audit", manuscript, "--strict", cwd=ROOT).stdout


@pytest.mark.slow
def test_the_readmes_checks_pass_until_one_byte_is_flipped(published):
    assert "The evidence holds" in follow(blocks("README.md")[1], published)
    path = next(published.glob("evidence/runs/default/score.tae-small.ridge.*/edits.parquet"))
    flip_a_byte(path)
    shown = command("taebench", "verify", cwd=published, ok=False).stdout
    flip_a_byte(path)
    assert path.relative_to(published).as_posix() in shown


def test_the_command_starts_without_heavy_imports():
    script = "import sys, taebench.cli.main; print({'torch', 'spacy', 'mlflow', 'pandas'} & set(sys.modules))"
    assert command("python", "-c", script, cwd=ROOT).stdout == "set()\n"

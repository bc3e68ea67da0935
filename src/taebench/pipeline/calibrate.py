"""Stage: run the controls on the authored codes. If one comes out wrong, nothing is scored."""

import shutil
from typing import Any

import pandas as pd

from taebench.errors import TaeBenchError
from taebench.files import write_text
from taebench.language.certifier import Certifier
from taebench.language.cohorts import Cohorts
from taebench.methods import ridge
from taebench.methods.controls import NEGATIVE, POSITIVE, control
from taebench.methods.nulls import nulls
from taebench.methods.references import ORACLE
from taebench.pipeline.certified_items import record_certification
from taebench.pipeline.evaluating import evaluate_methods
from taebench.pipeline.measurements import record_measurements
from taebench.pipeline.scoring import score_methods
from taebench.pipeline.stage import Stage
from taebench.protocol.bench import Bench
from taebench.protocol.certification import certify
from taebench.protocol.encodings import Encodings
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.studies import involution, remainder_transfer
from taebench.studies.additivity import structured_residual, tense_items
from taebench.studies.calibration import (
    CalibrationSettings,
    CodeSettings,
    additivity_check,
    control_checks,
    control_measurements,
)
from taebench.substrates.authored import AuthoredCode

_RIDGE = ridge.Settings(compute_seconds=3600.0, penalties=[0.001, 0.01, 0.1, 1.0], ranks=[])


def _calibrate(
    stage: Stage, name: str, code: AuthoredCode, cohorts: Cohorts, settings: CalibrationSettings
) -> list[dict[str, Any]]:
    texts, certifier = cohorts.texts(), Certifier()
    encodings = Encodings(texts, code.encode(texts))
    certified = certify(cohorts, code, encodings, certifier)
    about: dict[str, Any] = {"substrate": name, "rung": "L1", "details": {"identity": code.identity}}
    certification, runs = stage.data / name / "certification", stage.data / name / "methods"
    record_certification(stage, certified, certification, f"calibrate.{name}", **about)

    expected = {
        control(explain): "passes" if explain in POSITIVE else "fails" for explain in POSITIVE + NEGATIVE
    }
    bench = Bench(code, cohorts, encodings, certified, certifier, code.omits)
    entrants = [*expected, *nulls(settings.null_draws), ORACLE]
    evaluate_methods(stage, entrants, bench, runs, primary_only=settings.summary_only, **about)
    results = score_methods(stage, runs.iterdir(), [certification])
    checks = [
        {"control": method.name, "expected": outcome} | check
        for method, outcome in expected.items()
        for check in control_checks(results[method.name], settings.pass_mark)
    ]
    bootstrap = stage.settings("bootstrap", BootstrapSettings)
    residual = structured_residual(code, tense_items(cohorts), settings.additive_fit_sentences, bootstrap)
    if settings.summary_only:
        for folder in (stage.data / name, *stage.records.glob(f"calibrate.{name}*")):
            shutil.rmtree(folder)
    studies = {
        "B4": control_measurements(checks, residual),
        # Here their answers are known.
        "Q1": involution.measure(bench, bootstrap, _RIDGE),
        "Q2": remainder_transfer.measure(bench, bootstrap),
    }
    for study, found in studies.items():
        record_measurements(stage, stage.recipe(f"study.{study}.{name}"), study, found, **about)
    return [*checks, additivity_check(residual, name)]


def run(profile: str) -> None:
    stage = Stage(profile, "calibrate", modules=[__name__])
    settings, cohorts = (
        stage.settings("calibration", CalibrationSettings),
        Cohorts.load(stage.input("cohorts")),
    )
    checks = pd.DataFrame(
        {"code": name} | check
        for name, code in stage.settings("authored", CodeSettings).codes(settings.noise).items()
        for check in _calibrate(stage, name, code, cohorts, settings)
    )
    if len(wrong := checks[checks.outcome != checks.expected]):
        raise TaeBenchError(f"The calibration failed, so nothing is scored:\n{wrong.to_string(index=False)}")
    write_text(passed := stage.data / "passed", "every control came out as expected\n")
    stage.record(rung="L1", outputs=[passed], tables={"calibration": checks}, metrics={"checks": len(checks)})

"""Does each method succeed on a code that has what it assumes, at the benchmark's own settings and sizes?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from taebench.base.errors import TaeBenchError
from taebench.language.certifier import Certifier
from taebench.language.cohorts import PRIMARY_SPLIT, Cohorts
from taebench.methods.access import MethodError
from taebench.methods.api import Method, PositiveControl
from taebench.methods.parts.nulls import nulls
from taebench.protocol.bench import Bench
from taebench.protocol.cells import cells_for
from taebench.protocol.certification import certify
from taebench.protocol.encodings import Encodings
from taebench.protocol.evaluator import Evaluation, EvaluationSettings, answer_and_judge
from taebench.protocol.scoring import count_by_family, score
from taebench.protocol.tasks import TASKS
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.studies.calibration import CalibrationSettings, CodeSettings
from taebench.substrates.control_codes import DESIGNS, ControlCode
from taebench.substrates.protocol import Substrate

COLUMNS = [
    "method",
    "variant",
    "task",
    "factor",
    "code",
    "split",
    "metric",
    "value",
    "ci_low",
    "ci_high",
    "outcome",
]


def bench_of(code: Substrate, cohorts: Cohorts) -> Bench:
    """Return the inputs of an evaluation on an authored code. A1 asks of it nothing that it leaves out."""
    encodings, certifier = (
        Encodings(texts := cohorts.texts(), code.encode(texts)),
        Certifier(),
    )
    return Bench(code, cohorts, encodings, certify(cohorts, code, encodings, certifier), certifier)


def _as_covered(method: Method, control: PositiveControl) -> Method:
    """Return the method with only what a control covers. Where it is a baseline, it need not succeed."""
    tasks = tuple(task for task in control.tasks or method.access.tasks if task not in method.baseline_in)
    editors = {
        name: fit for name, fit in method.editors.items() if name in (control.variants or method.editors)
    }
    return replace(method, access=method.access.model_copy(update={"tasks": tasks}), editor=editors or None)


def _outcomes(
    found: Evaluation,
    null: Evaluation,
    control: PositiveControl,
    pass_mark: float,
    bootstrap: BootstrapSettings,
) -> Iterator[pd.DataFrame]:
    results = score(count_by_family(found.rows, {"isotropic": null.rows["I2"]}), "method", [], bootstrap, [])
    left_out = [f"{cell}/{topic}" for _, topic, *_ in found.unsupported for cell in ("present", "shift")]
    for task, rows in results.groupby("task"):
        split = "combination" if control.familiar_nouns else TASKS[task].primary_split
        cells = replace(TASKS[task], primary_split=split).deciding_rows(rows[~rows.factor.isin(left_out)])
        # A penalty is at best 0, and every other score at best 1.
        passes = cells.value + (cells.metric == "absence_penalty") >= pass_mark
        outcome = passes.map({True: "passes", False: "fails"}).mask(cells.status != "measured", "unmeasured")
        yield cells.assign(outcome=outcome.mask(cells.factor.isin(control.exempt) & (task == "I2"), "exempt"))


def control_outcomes(
    methods: Sequence[Method],
    cohorts: Cohorts,
    authored: CodeSettings,
    calibration: CalibrationSettings,
    evaluation: EvaluationSettings,
    bootstrap: BootstrapSettings,
) -> pd.DataFrame:
    """Run each method on each of its positive controls, and return the outcome of every cell that decides."""
    codes: dict[str, Substrate] = dict(authored.codes(calibration.noise))
    codes |= {name: ControlCode(design, authored.seed) for name, design in DESIGNS.items()}
    opened, tables = cache(lambda name: bench_of(codes[name], cohorts)), [pd.DataFrame(columns=COLUMNS)]
    for method in methods:
        for control in method.positive_controls:
            if control.code not in codes:
                raise TaeBenchError(
                    f"Method {method.name}: no code is named {control.code}. They are {', '.join(codes)}."
                )
            cells = cells_for(TASKS, ["combination" if control.familiar_nouns else PRIMARY_SPLIT], [1.0])
            entrants = [_as_covered(method, control), nulls(1)[0]]
            with TemporaryDirectory() as scratch:
                found, null = answer_and_judge(
                    opened(control.code), entrants, cells, evaluation, Path(scratch), refits=False
                )
            if isinstance(found, MethodError) or isinstance(null, MethodError):
                raise TaeBenchError(f"On the control code {control.code}: {found}")
            for rows in _outcomes(found, null, control, calibration.pass_mark, bootstrap):
                tables.append(rows.assign(method=method.name, code=control.code)[COLUMNS])
    return pd.concat(tables[1:] or tables, ignore_index=True)

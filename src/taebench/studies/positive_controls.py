"""Does each method succeed on a code that has what it assumes, at the benchmark's own settings and sizes?"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from taebench.base.errors import TaeBenchError
from taebench.language.cohorts import PRIMARY_SPLIT, Cohorts
from taebench.methods.access import MethodError
from taebench.methods.api import Method, PositiveControl
from taebench.methods.parts.nulls import nulls
from taebench.protocol.bench import Bench, bench_of
from taebench.protocol.cells import cells_for
from taebench.protocol.evaluator import Evaluation, EvaluationSettings, answer_and_judge
from taebench.protocol.scoring import count_by_family, score
from taebench.protocol.tasks import TASKS
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.studies.calibration import CalibrationSettings, CodeSettings
from taebench.substrates.authored import DESIGNS, ControlCode
from taebench.substrates.protocol import Substrate

_KEYS = ["method", "variant", "task", "factor", "code", "split", "metric"]
COLUMNS = [*_KEYS, "value", "ci_low", "ci_high", "outcome"]


def tried(
    bench: Bench, methods: Sequence[Method], split: str, settings: EvaluationSettings, where: str
) -> list[Evaluation]:
    """Judge `methods` on one split at dose 1, with no refit and no record. An error begins with `where`."""
    with TemporaryDirectory() as scratch:
        cells = cells_for(TASKS, [split], [1.0])
        done = answer_and_judge(bench, methods, cells, settings, Path(scratch), refits=False)
    if error := next((found for found in done if isinstance(found, MethodError)), None):
        raise TaeBenchError(f"{where}: {error}")
    return [found for found in done if isinstance(found, Evaluation)]


def _as_covered(method: Method, control: PositiveControl) -> Method:
    """Return the method with only what a control covers. Where it is a baseline, it need not succeed."""
    tasks = tuple(task for task in control.tasks or method.access.tasks if task not in method.baseline_in)
    editors = {name: fit for name, fit in method.editors.items() if name in (control.variants or [name])}
    return replace(method, access=method.access.model_copy(update={"tasks": tasks}), editor=editors or None)


def _outcomes(task: str, rows: pd.DataFrame, control: PositiveControl, pass_mark: float) -> pd.DataFrame:
    split = "combination" if control.familiar_nouns else TASKS[task].primary_split
    cells = replace(TASKS[task], primary_split=split).deciding_rows(rows)
    # A penalty is at best 0, and every other score at best 1.
    passes = cells.value + (cells.metric == "absence_penalty") >= pass_mark
    outcome = passes.map({True: "passes", False: "fails"}).mask(cells.status != "measured", "unmeasured")
    return cells.assign(outcome=outcome.mask(cells.factor.isin(control.exempt) & (task == "I2"), "exempt"))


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
    # A1 asks of a control code nothing that it leaves out.
    opened, tables = cache(lambda name: replace(bench_of(codes[name], cohorts), omits=())), []
    for method, control in ((own, control) for own in methods for control in own.positive_controls):
        if (code := control.code) not in codes:
            known = ", ".join(codes)
            raise TaeBenchError(f"Method {method.name}: no code is named {code}. They are {known}.")
        entrants = [_as_covered(method, control), nulls(1)[0]]
        split = "combination" if control.familiar_nouns else PRIMARY_SPLIT
        found, null = tried(opened(code), entrants, split, evaluation, f"On the control code {code}")
        counts = count_by_family(found.rows, {"isotropic": null.rows["I2"]})
        scores = score(counts, "method", [], bootstrap, [])
        left_out = [f"{cell}/{topic}" for _, topic, *_ in found.unsupported for cell in ("present", "shift")]
        for task, rows in scores[~scores.factor.isin(left_out)].groupby("task"):
            cells = _outcomes(task, rows, control, calibration.pass_mark)
            tables.append(cells.assign(method=method.name, code=code)[COLUMNS])
    return pd.concat(tables or [pd.DataFrame(columns=COLUMNS)], ignore_index=True)

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from taebench.methods.nulls import nulls
from taebench.protocol.evaluator import EvaluationSettings, evaluate
from taebench.protocol.scoring import count_by_family, score
from taebench.protocol.uncertainty import BootstrapSettings

ROOT = Path(__file__).parents[1]
BOOTSTRAP = BootstrapSettings(seed=0, resamples=400)
EVALUATION = EvaluationSettings(seed=0, refit_draws=1)


def command(program, *arguments, cwd, ok=True):
    """Run an installed program as a user would."""
    scripts = Path(sys.executable).parent
    environment = os.environ | {"PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run([program, *arguments], cwd=cwd, env=environment, capture_output=True, text=True)
    assert (done.returncode == 0) == ok, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def git(*arguments, cwd):
    return command(
        "git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", *arguments, cwd=cwd
    )


def evaluated(method, bench, *tasks):
    if tasks:
        method = replace(method, access=method.access.model_copy(update={"tasks": tasks}))
    with TemporaryDirectory() as folder:
        return evaluate([method], bench, EVALUATION, Path(folder))[0]


def scored(method, bench, *tasks):
    evaluation = evaluated(method, bench, *tasks)
    generic = {"isotropic": evaluated(nulls(1)[0], bench).rows["I2"]} if "I2" in evaluation.rows else {}
    return score(count_by_family(evaluation.rows, generic), method.kind, evaluation.unsupported, BOOTSTRAP)


def one(results, **keys):
    """The one row of `results` with these keys, by default of the main variant at dose 1."""
    rows = results[results.dose.isna() | (results.dose == keys.pop("dose", 1))]
    for column, wanted in ({"variant": "", "metric": "fraction_of_ceiling"} | keys).items():
        rows = rows[rows[column] == wanted]
    assert len(rows) == 1, rows
    return rows.iloc[0]


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)

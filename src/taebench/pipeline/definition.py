"""Writes dvc.yaml, so that each stage's list of source files follows from its imports."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from taebench.files import write_text
from taebench.params import Methods
from taebench.pipeline.audit import SAMPLE
from taebench.pipeline.publish import SINGLE_STAGES, SUBSTRATE_STAGES
from taebench.provenance.claims import CLAIMS
from taebench.provenance.code import source_files
from taebench.report.reports import METRICS, PLOTS, REPORTS

HEADER = "# Written by `make pipeline` from src/taebench/pipeline/definition.py. Change that, not this.\n"
# This checkout's source and environment, whether or not the environment is activated.
PYTHON = 'PYTHONPATH=src PATH=".venv/bin:$PATH" python'
WORK, SHELF, EACH = "work/${profile}", "evidence/runs/${profile}", "${item.substrate}"
FAMILIES = tuple(Methods.model_fields)


def _data(*origins: str) -> list[str]:
    return [f"{WORK}/{origin}/data" for origin in origins]


def _records(origin: str) -> list[str]:
    return [f"{WORK}/{origin}/records"]


def _both(origin: str) -> list[str]:
    return _data(origin) + _records(origin)


def _in_git(*paths: str, **flags: bool) -> list[dict[str, Any]]:
    return [{path: {"cache": False, **flags}} for path in paths]


def _stage(
    script: str,
    *arguments: str,
    deps: Sequence[str],
    outs: Sequence[Any],
    params: Sequence[str] = (),
    modules: Sequence[str] = (),
) -> dict[str, Any]:
    entry = f"stages/{script}.py"
    return {
        "cmd": " ".join([PYTHON, entry, "${profile}", *arguments]),
        **({"params": list(params)} if params else {}),
        "deps": [
            *deps,
            entry,
            *source_files("taebench.pipeline.stage", f"taebench.pipeline.{script}", *modules),
        ],
        "outs": list(outs),
    }


def _training(script: str, section: str) -> dict[str, Any]:
    stage = _stage(
        script, "${key}", params=[section + ".${key}"], deps=_data("corpus"), outs=_both("train/${key}")
    )
    return {"foreach": "${" + section + "}", "do": stage}


def _on_each_substrate(script: str, *arguments: str, **fields: Any) -> dict[str, Any]:
    return {"matrix": {"substrate": "${substrates}"}, **_stage(script, EACH, *arguments, **fields)}


def pipeline() -> dict[str, Any]:
    trained = _data("cohorts", f"train/{EACH}")
    encoded = trained + _data(f"encode/{EACH}")
    decoding = {
        f"decode-{family}": _on_each_substrate(
            "decode",
            family,
            params=["evaluation", f"methods.{family}"],
            modules=[f"taebench.methods.{family}"],
            deps=encoded + _data(f"certify/{EACH}"),
            outs=_data(f"decode/{EACH}/{family}"),
        )
        for family in FAMILIES
    }
    evidence = [SHELF, CLAIMS.as_posix()]
    stages = {
        "check": _stage("check", deps=["params.yaml"], outs=_data("check")),
        "cohorts": _stage("cohorts", params=["cohorts"], deps=_data("check"), outs=_both("cohorts")),
        "calibrate": _stage(
            "calibrate",
            params=["authored", "bootstrap", "calibration", "evaluation"],
            deps=_data("cohorts"),
            outs=_both("calibrate"),
        ),
        "sensitivity": _stage(
            "sensitivity",
            params=["authored", "bootstrap", "sensitivity"],
            deps=_data("cohorts"),
            outs=_records("sensitivity"),
        ),
        "audit": _stage("audit", deps=[*_data("check"), SAMPLE.as_posix()], outs=_records("audit")),
        "corpus": _stage("corpus", params=["corpus"], deps=_data("check"), outs=_both("corpus")),
        "train-organism": _training("train_organism", "organisms"),
        "train-decoder": _training("train_decoder", "pretrained"),
        "encode": _on_each_substrate("encode", deps=trained, outs=_both(f"encode/{EACH}")),
        "certify": _on_each_substrate("certify", deps=encoded, outs=_both(f"certify/{EACH}")),
        **decoding,
        "score": _on_each_substrate(
            "score",
            *FAMILIES,
            params=["bootstrap"],
            deps=[
                f"{WORK}/calibrate/data/passed",
                *_data(*(f"decode/{EACH}/{family}" for family in FAMILIES)),
            ],
            outs=_records(f"score/{EACH}"),
        ),
        "publish": _stage(
            "publish",
            params=["organisms", "pretrained", "substrates"],
            deps=[
                *(path for origin in SINGLE_STAGES for path in _records(origin)),
                *(f"{WORK}/{parent}" for parent in ("train", *SUBSTRATE_STAGES)),
                CLAIMS.as_posix(),
            ],
            outs=_in_git(SHELF, persist=True),
        ),
        # Uncached, so that DVC's run cache cannot stand in for building the two databases.
        "register": _stage("register", deps=evidence, outs=_in_git(f"{WORK}/register/data/verdicts.json")),
        "report": _stage(
            "report",
            deps=[*evidence, f"{WORK}/register/data/verdicts.json"],
            outs=_in_git(*(f"reports/{name}" for name in (*REPORTS, METRICS, *PLOTS))),
        ),
    }
    plots = [{f"reports/{name}": dict(spec)} for name, spec in PLOTS.items()]
    return {"stages": stages, "metrics": [f"reports/{METRICS}"], "plots": plots}


def pipeline_text() -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 1000
    yaml.representer.ignore_aliases = lambda _: True
    yaml.dump(pipeline(), text)
    return HEADER + text.getvalue()


if __name__ == "__main__":
    write_text(Path("dvc.yaml"), pipeline_text())

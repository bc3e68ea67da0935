"""Writes each profile's dvc.yaml, so that a stage's list of source files follows from its imports."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from taebench.files import write_text
from taebench.params import Methods
from taebench.pipeline.audit import SAMPLE
from taebench.pipeline.catalogue import CHECKPOINT_STAGES, STUDIES, SUBJECT_KEYS
from taebench.pipeline.publish import SUBSTRATE_STAGES
from taebench.pipeline.study import module_of, needs
from taebench.provenance.claims import CLAIMS
from taebench.provenance.code import source_files
from taebench.report.outputs import METRICS, PLOTS, outputs_of

HEADER = "# Written by `make pipeline` from src/taebench/pipeline/definition.py. Change that, not this.\n"
# glibc would otherwise hand every large tensor back to the system, which costs a tenth of the time.
_KEEP_MEMORY = "MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456"
# This checkout's source and environment, whether or not the environment is activated.
PYTHON = f'{_KEEP_MEMORY} PYTHONPATH=src PATH=".venv/bin:$PATH" python'
WORK, SHELF, EACH = "work/${profile}", "evidence/runs/${profile}", "${item.substrate}"
FAMILIES = tuple(Methods.model_fields)
# The sections that each profile's params.yaml has, beyond those that all share.
SECTIONS = {
    "default": ("organisms", "pretrained"),
    "full": (
        *("organisms", "miniatures", "natural_organisms", "planners", "brought_planners"),
        *("replicates", "natural_substrates"),
    ),
    "sonar": ("sonar", "planners", "brought_planners", "natural_substrates"),
}
Stages = dict[str, dict[str, Any]]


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


def _checkpoint(section: str) -> dict[str, Any]:
    space = _data("train/${item.space}")
    deps = {
        "sonar": _data("check"),
        "natural_organisms": _data("natural-text"),
        "planners": [*_data("corpus"), *space],
        "brought_planners": ["${item.file}", *space],
    }.get(section, _data("corpus"))
    script = CHECKPOINT_STAGES[section][1]
    stage = _stage(script, "${key}", params=[section + ".${key}"], deps=deps, outs=_both("train/${key}"))
    # DVC cannot see SONAR's files. While their hashes stay the same, nothing after this stage runs again.
    return {
        "foreach": "${" + section + "}",
        "do": stage | ({"always_changed": True} if section == "sonar" else {}),
    }


def _on_each_substrate(script: str, *arguments: str, **fields: Any) -> dict[str, Any]:
    return {"matrix": {"substrate": "${substrates}"}, **_stage(script, EACH, *arguments, **fields)}


def _preparation(profile: str) -> Stages:
    """SONAR is looked for first, so that its absence costs seconds."""
    sections, checked = SECTIONS[profile], _data("check")
    checkpoints = {
        CHECKPOINT_STAGES[key][0]: _checkpoint(key) for key in CHECKPOINT_STAGES if key in sections
    }
    stages = {
        "check": _stage("check", deps=[_params_file(profile)], outs=checked),
        **({"locate-sonar": checkpoints["locate-sonar"]} if "sonar" in sections else {}),
        "cohorts": _stage("cohorts", params=["cohorts"], deps=checked, outs=_both("cohorts")),
        "calibrate": _stage(
            "calibrate",
            params=["authored", "bootstrap", "calibration", "evaluation"],
            deps=_data("cohorts"),
            outs=_both("calibrate"),
        ),
    }
    if profile == "default":
        stages["sensitivity"] = _stage(
            "sensitivity",
            params=["authored", "bootstrap", "sensitivity"],
            deps=_data("cohorts"),
            outs=_records("sensitivity"),
        )
        stages["audit"] = _stage("audit", deps=[*checked, SAMPLE.as_posix()], outs=_records("audit"))
    stages["corpus"] = _stage("corpus", params=["corpus"], deps=checked, outs=_both("corpus"))
    if "natural_substrates" in sections:
        stages["natural-text"] = _stage(
            "natural_text", params=["natural"], deps=checked, outs=_both("natural-text")
        )
        stages["natural-items"] = _stage(
            "natural_items", deps=_data("natural-text"), outs=_both("natural-items")
        )
    return stages | checkpoints


def _benchmark(profile: str) -> Stages:
    trained, calibrated = _data("cohorts", f"train/{EACH}"), f"{WORK}/calibrate/data/passed"
    encoded = trained + _data(f"encode/{EACH}")
    stages = {
        "encode": _on_each_substrate("encode", deps=trained, outs=_both(f"encode/{EACH}")),
        "certify": _on_each_substrate("certify", deps=encoded, outs=_both(f"certify/{EACH}")),
    }
    for family in FAMILIES:
        stages[f"decode-{family}"] = _on_each_substrate(
            "decode",
            family,
            params=["evaluation", f"methods.{family}"],
            modules=[f"taebench.methods.{family}"],
            deps=encoded + _data(f"certify/{EACH}"),
            outs=_data(f"decode/{EACH}/{family}"),
        )
    stages["score"] = _on_each_substrate(
        "score",
        *FAMILIES,
        params=["bootstrap"],
        deps=[calibrated, *_data(*(f"decode/{EACH}/{family}" for family in FAMILIES))],
        outs=_records(f"score/{EACH}"),
    )
    if "replicates" in SECTIONS[profile]:
        stages["replicate"] = _on_each_substrate(
            "replicate",
            params=["bootstrap", "evaluation", "methods", "replicates.run"],
            deps=[calibrated, *trained],
            outs=[
                *_both(f"encode/{EACH}"),
                *_both(f"certify/{EACH}"),
                *_data(f"decode/{EACH}/replicate"),
                *_records(f"score/{EACH}"),
            ],
        ) | {"matrix": {"substrate": "${replicates.substrates}"}}
    return stages


def _studies(profile: str) -> Stages:
    """One stage covers all of a study's substrates, so it depends on the folders that hold them all."""
    sources = {
        "substrate": [],
        "cohorts": _data("cohorts"),
        "bench": [*_data("cohorts"), f"{WORK}/encode", f"{WORK}/certify"],
        "sentences": _data("natural-text"),
        "items": _data("natural-items"),
    }
    stages = {}
    for name, study in STUDIES.items():
        if keys := [key for key in SUBJECT_KEYS[study.subjects] if key in ("substrates", *SECTIONS[profile])]:
            parts, settings = needs(name)
            stages[f"study-{name}"] = _stage(
                "study",
                name,
                params=sorted([*keys, *(key for key, _ in settings.values())]),
                modules=[module_of(name)],
                deps=[f"{WORK}/train", *dict.fromkeys(path for part in parts for path in sources[part])],
                outs=_records(f"study/{name}"),
            )
    return stages


def _evidence(profile: str, earlier: Stages) -> Stages:
    lists = {"substrates", *SECTIONS[profile]}
    single = [name for name, stage in earlier.items() if "cmd" in stage and "matrix" not in stage]
    single = [name for name in single if name != "check" and not name.startswith("study-")]
    evidence, verdicts = [SHELF, CLAIMS.as_posix()], f"{WORK}/register/data/verdicts.json"
    return {
        "publish": _stage(
            "publish",
            params=sorted(lists),
            deps=[
                *(path for origin in single for path in _records(origin)),
                *(f"{WORK}/{parent}" for parent in ("train", *SUBSTRATE_STAGES, "study")),
                CLAIMS.as_posix(),
            ],
            outs=_in_git(SHELF, persist=True),
        ),
        # Uncached, so that DVC's run cache cannot stand in for building the two databases.
        "register": _stage("register", deps=evidence, outs=_in_git(verdicts)),
        "report": _stage("report", deps=[*evidence, verdicts], outs=_in_git(*outputs_of(profile))),
    }


def _folder(profile: str) -> Path:
    return Path() if profile == "default" else Path("stages", profile)


def _params_file(profile: str) -> str:
    return (_folder(profile) / "params.yaml").as_posix()


def pipeline(profile: str = "default") -> dict[str, Any]:
    stages = _preparation(profile) | _benchmark(profile) | _studies(profile)
    stages |= _evidence(profile, stages)
    if profile == "default":
        plots = [{f"reports/{name}": dict(spec)} for name, spec in PLOTS.items()]
        return {"stages": stages, "metrics": [f"reports/{METRICS}"], "plots": plots}
    for stage in stages.values():
        body = stage.get("do", stage)
        body["wdir"] = "../.."
        if "params" in body:
            body["params"] = [{_params_file(profile): body["params"]}]
    return {"stages": stages}


def pipeline_text(profile: str = "default") -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 1000
    yaml.representer.ignore_aliases = lambda _: True
    yaml.dump(pipeline(profile), text)
    return HEADER + text.getvalue()


if __name__ == "__main__":
    for name in SECTIONS:
        write_text(_folder(name) / "dvc.yaml", pipeline_text(name))

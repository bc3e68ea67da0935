"""Writes the dvc.yaml of each profile, and of a study that `taebench init` makes."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from taebench.files import write_text
from taebench.pipeline.audit import SAMPLE
from taebench.pipeline.catalogue import (
    CHECKPOINT_STAGES,
    FAMILIES,
    ON_SENTENCES,
    STUDIES,
    SUBJECT_KEYS,
    SUBMITTED,
)
from taebench.pipeline.compare import CALIBRATED
from taebench.pipeline.publish import SUBSTRATE_STAGES
from taebench.pipeline.study import needs
from taebench.pipeline.warm import KEEP_MEMORY
from taebench.provenance.claims import CLAIMS
from taebench.provenance.contracts import CONTRACTS
from taebench.report.outputs import METRICS, PLOTS, outputs_of
from taebench.starter.pin import LINKS, PIN

HEADER = "# Written by `make pipeline` from src/taebench/pipeline/definition.py. Change that, not this.\n"
STUDY = "study"
_STUDY_HEADER = "# Written by `taebench init`. Substrates, methods and sentences go in params.yaml.\n"
_ENVIRONMENT = " ".join(f"{name}={value}" for name, value in KEEP_MEMORY.items())
# This checkout's source and environment, whether or not the environment is activated.
PYTHON = f'{_ENVIRONMENT} PYTHONPATH=src PATH=".venv/bin:$PATH" python'
# The active environment's TAE-Bench, or else the one that made the study.
_INSTALLED = f'{_ENVIRONMENT} PATH="$PATH:{LINKS}" taebench-stage'
WORK, SHELF, EACH = "work/${profile}", "evidence/runs/${profile}", "${item.substrate}"
_BROUGHT = ("plugins", "submissions", "sentences")
# The sections that each profile's params.yaml has, beyond those that all share.
SECTIONS = {
    "default": ("organisms", "pretrained", *_BROUGHT),
    "full": (
        *("organisms", "miniatures", "natural_organisms", "planners", "brought_planners"),
        *("replicates", "natural_substrates", *_BROUGHT),
    ),
    "sonar": ("sonar", "planners", "brought_planners", "natural_substrates", *_BROUGHT),
    "final": ("sonar", "organisms", "miniatures", "borrowed", "plugins", "planners", "brought_planners"),
}
Stages = dict[str, dict[str, Any]]


def _sections(profile: str) -> tuple[str, ...]:
    return SECTIONS["default" if profile == STUDY else profile]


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
    code: str = "",
) -> dict[str, Any]:
    """`pipeline` puts the interpreter in front of its command."""
    return {
        "cmd": " ".join([script, "${profile}", *arguments]),
        **({"params": list(params)} if params else {}),
        "deps": [*deps, f"{WORK}/code/data/{code or script}.json"],
        "outs": list(outs),
    }


def _checkpoint(section: str) -> dict[str, Any]:
    space = _data("train/${item.space}")
    deps = {
        "sonar": _data("check"),
        "plugins": [*_data("check"), "${item.file}"],
        "borrowed": [*_data("check"), "work/${item.profile}/train/${key}/data"],
        "natural_organisms": _data("natural-text"),
        "planners": [*_data("corpus"), *space],
        "brought_planners": ["${item.file}", *space],
    }.get(section, _data("corpus"))
    script = CHECKPOINT_STAGES[section][1]
    stage = _each(section, script, params=[section + ".${key}"], deps=deps, outs=_both("train/${key}"))
    # DVC cannot see SONAR's files. While their hashes stay the same, nothing after this stage runs again.
    if section == "sonar":
        stage["do"]["always_changed"] = True
    return stage


def _each(section: str, script: str, **fields: Any) -> dict[str, Any]:
    return {"foreach": "${" + section + "}", "do": _stage(script, "${key}", **fields)}


def _on_each_substrate(script: str, *arguments: str, **fields: Any) -> dict[str, Any]:
    return {"matrix": {"substrate": "${substrates}"}, **_stage(script, EACH, *arguments, **fields)}


def _preparation(profile: str) -> Stages:
    """SONAR is looked for first, and a user's sentences are read, so that a fault in either costs seconds."""
    sections, checked = _sections(profile), _data("check")
    checkpoints = {
        CHECKPOINT_STAGES[key][0]: _checkpoint(key) for key in CHECKPOINT_STAGES if key in sections
    }
    source = PIN.as_posix() if profile == STUDY else "src/taebench"
    placeholder = _data(f"score/{SUBMITTED}/_none")
    stages = {
        "code": _stage("list_code", deps=[], outs=_data("code")) | {"deps": [source]},
        "check": _stage("check", deps=[_params_file(profile)], outs=checked + placeholder),
        **({"locate-sonar": checkpoints["locate-sonar"]} if "sonar" in sections else {}),
    }
    if "sentences" in sections:
        read = {"params": ["sentences.${key}"], "deps": [*checked, "${item.file}"]}
        stages["sentences"] = _each("sentences", "sentences", **read, outs=_both("sentences/${key}"))
    if profile == "final":
        frozen = [*checked, f"{CONTRACTS}/v${{contract.version}}.json"]
        stages["cohorts"] = _stage(
            "final_cohorts", params=["cohorts", "contract"], deps=frozen, outs=_both("cohorts")
        )
    else:
        stages["cohorts"] = _stage("cohorts", params=["cohorts"], deps=checked, outs=_both("cohorts"))
        stages["calibrate"] = _stage(
            "calibrate",
            params=["authored", "bootstrap", "calibration", "evaluation"],
            deps=_data("cohorts"),
            outs=_both("calibrate"),
        )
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


def _all_in_one(family: str) -> list[str]:
    """The outputs of a stage that encodes, certifies, decodes and scores."""
    made = [*_both(f"encode/{EACH}"), *_both(f"certify/{EACH}"), *_data(f"decode/{EACH}/{family}")]
    return made + _records(f"score/{EACH}")


def _comparison() -> Stages:
    checkpoints = f"{CONTRACTS}/v${{contract.version}}-checkpoints.json"
    return {
        "registered": _stage(
            "registered",
            params=["contract", "substrates"],
            deps=[*_data("cohorts"), f"{WORK}/train", checkpoints],
            outs=_data("registered"),
        ),
        "compare": _on_each_substrate(
            "compare",
            params=["bootstrap", "contract", "evaluation", "methods"],
            deps=[CALIBRATED.as_posix(), *_data("registered", "cohorts", f"train/{EACH}")],
            outs=_all_in_one("all"),
        ),
    }


def _brought() -> Stages:
    """A user's methods and sentences. Each has one stage, which covers all the substrates."""
    benches = [f"{WORK}/calibrate/data/passed", *_data("cohorts")]
    benches += [f"{WORK}/{parent}" for parent in ("train", "encode", "certify")]
    shared = ["bootstrap", "evaluation", "substrates"]
    return {
        "submit": _each(
            "submissions",
            "submit",
            params=[*shared, "submissions.${key}"],
            deps=["${item.file}", *benches, f"{WORK}/decode"],
            outs=_both(f"score/{SUBMITTED}/${{key}}"),
        ),
        "edit-sentences": _each(
            "sentences",
            "edit_sentences",
            params=[*shared, "methods", "submissions"],
            deps=[*_both("sentences/${key}"), *benches, f"{WORK}/score/{SUBMITTED}"],
            outs=_both(f"score/{ON_SENTENCES}/${{key}}"),
        ),
    }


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
            code=f"decode-{family}",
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
    if "replicates" in _sections(profile):
        stages["replicate"] = _on_each_substrate(
            "replicate",
            params=["bootstrap", "evaluation", "methods", "replicates.run"],
            deps=[calibrated, *trained],
            outs=_all_in_one("replicate"),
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
                code=f"study-{name}",
                deps=[f"{WORK}/train", *dict.fromkeys(path for part in parts for path in sources[part])],
                outs=_records(f"study/{name}"),
            )
    return stages


def _evidence(profile: str, earlier: Stages) -> Stages:
    single = [
        name
        for name, stage in earlier.items()
        if "cmd" in stage and "matrix" not in stage and _records(name)[0] in stage["outs"]
    ]
    studies = ["study"] if "study-B1" in earlier else []
    evidence, verdicts = [SHELF, CLAIMS.as_posix()], _data("register")
    return {
        "publish": _stage(
            "publish",
            *single,
            *studies,
            params=sorted({"substrates", *_sections(profile)}),
            deps=[
                *(path for origin in single for path in _records(origin)),
                *(f"{WORK}/{parent}" for parent in ("train", *SUBSTRATE_STAGES, *studies)),
                CLAIMS.as_posix(),
            ],
            outs=_in_git(SHELF, persist=True),
        ),
        "register": _stage("register", deps=evidence, outs=verdicts),
        # DVC's run cache cannot stand in for this one, so the two databases are always built.
        "report": _stage("report", deps=[*evidence, *verdicts], outs=_in_git(*outputs_of(profile))),
    }


def _folder(profile: str) -> Path:
    return Path() if profile in ("default", STUDY) else Path("stages", profile)


def _params_file(profile: str) -> str:
    return (_folder(profile) / "params.yaml").as_posix()


def pipeline(profile: str = "default") -> dict[str, Any]:
    stages = _preparation(profile) | (
        _comparison() if profile == "final" else _benchmark(profile) | _brought()
    )
    if profile not in ("final", STUDY):
        stages |= _studies(profile)
    stages |= _evidence(profile, stages)
    for stage in stages.values():
        body = stage.get("do", stage)
        script, _, arguments = body["cmd"].partition(" ")
        if profile == STUDY:
            body["cmd"] = f"{_INSTALLED} {body['cmd']}"
        else:
            body["cmd"] = f"{PYTHON} stages/{script}.py {arguments}"
            body["deps"].append(f"stages/{script}.py")
        if _folder(profile) != Path():
            body["wdir"] = "../.."
            if "params" in body:
                body["params"] = [{_params_file(profile): body["params"]}]
    shown: dict[str, Any] = {"metrics": [f"reports/{METRICS}"]} if _folder(profile) == Path() else {}
    if profile == "default":
        shown["plots"] = [{f"reports/{name}": dict(spec)} for name, spec in PLOTS.items()]
    return {"stages": stages} | shown


def pipeline_text(profile: str = "default") -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 1000
    yaml.representer.ignore_aliases = lambda _: True
    yaml.dump(pipeline(profile), text)
    return (_STUDY_HEADER if profile == STUDY else HEADER) + text.getvalue()


if __name__ == "__main__":
    for name in SECTIONS:
        write_text(_folder(name) / "dvc.yaml", pipeline_text(name))

"""Write the dvc.yaml of each profile, and of a project that `taebench init` makes."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML

from taebench.base.files import write_text
from taebench.base.source import PACKAGE
from taebench.base.yaml_files import lookup, read_yaml
from taebench.methods.built_in import families_in
from taebench.pipeline.fork_server import KEEP_MEMORY
from taebench.pipeline.plan import ON_NATURAL_TEXT, ON_SENTENCES, SUBMITTED, subject_keys
from taebench.pipeline.stages.audit import SAMPLE
from taebench.pipeline.stages.compare import CALIBRATED
from taebench.pipeline.stages.publish import SUBSTRATE_STAGES
from taebench.pipeline.stages.study import needs
from taebench.pipeline.stages.train import IF_NEEDED
from taebench.pipeline.starter.pin import LINKS, PIN
from taebench.pipeline.watching import watched_file
from taebench.provenance.claims.claim import CLAIMS
from taebench.provenance.records.contracts import CONTRACTS
from taebench.report.outputs import METRICS, PLOTS, outputs_of
from taebench.studies.table import STUDIES
from taebench.substrates.kind import Kind
from taebench.substrates.loading import KINDS

HEADER = "# Written by `make pipeline` from src/taebench/pipeline/definition.py. Change that, not this.\n"
STUDY = "study"
_STUDY_HEADER = "# TAE-Bench writes its stages here from params.yaml. You may add stages of your own.\n"
# Through `env`, because DVC runs a command in the user's shell, and tcsh has no `NAME=value command`.
_ENVIRONMENT = "env " + " ".join(f"{name}={value}" for name, value in KEEP_MEMORY.items())
# This command uses the checkout's source and environment, whether or not the environment is activated.
PYTHON = f'{_ENVIRONMENT} PYTHONPATH=src PATH=".venv/bin:$PATH" python'
# This command uses the active environment's TAE-Bench, or else the one that made the project.
_INSTALLED = f'{_ENVIRONMENT} PATH="$PATH"":{LINKS}" taebench-stage'
WORK, SHELF, EACH = "work/${profile}", "evidence/runs/${profile}", "${item.substrate}"
PROFILES = ("default", "full", "sonar", "final", "reference", "standard")
_CHECKOUT = PACKAGE.parents[1]
# The sections, other than the substrate kinds, that have stages only where the parameters have them.
_OPTIONAL = (
    *("submissions", "sentences", "replicates", "natural_substrates", "round_trips"),
    *("positive_controls", "second_tries", "natural_edits"),
)

Stages = dict[str, dict[str, Any]]


class _Profile(NamedTuple):
    name: str
    # The content of its params.yaml.
    parameters: dict[str, Any]

    @property
    def sections(self) -> list[str]:
        """The optional sections that it has, and that therefore get stages."""
        return [key for key in self.parameters if key in KINDS or key in _OPTIONAL]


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
    """Return one stage's definition. `pipeline` later puts the interpreter in front of its command."""
    watched = watched_file(script, "${profile}", *arguments)
    return {
        "cmd": " ".join([script, "${profile}", *arguments]),
        **({"params": list(params)} if params else {}),
        "deps": [*deps, *([watched] if watched else []), f"{WORK}/code/data/{code or script}.json"],
        "outs": list(outs),
    }


def _checkpoint(kind: Kind, profile: _Profile) -> dict[str, Any]:
    sources = {
        "corpus": _data("corpus"),
        "natural_text": _data("natural-text"),
        "space": _data("train/${item.space}"),
        "data_file": ["${item.file}"],
        "code_file": [*_data("check"), "${item.file}"],
        "other_profile": [*_data("check"), "work/${item.profile}/train/${key}/data"],
    }
    deps = [path for need in kind.needs for path in sources[need]] or _data("check")
    once = "_once" * (profile.name == "reference")
    own = {"params": [kind.name + ".${key}"], "code": kind.stage.replace("-", "_") + once}
    # In the checkout, a study of the manuscript may need a substrate on which no method runs.
    arguments = [IF_NEEDED] if profile.name == STUDY else []
    deps += [f"{WORK}/needed/data/${{key}}"] if profile.name == STUDY else []
    stage = _each(kind.name, f"train{once}", *arguments, deps=deps, outs=_both("train/${key}"), **own)
    stage["do"] |= {"always_changed": True} if kind.always_runs else {}
    return stage


def _each(section: str, script: str, *arguments: str, **fields: Any) -> dict[str, Any]:
    return {"foreach": "${" + section + "}", "do": _stage(script, "${key}", *arguments, **fields)}


def _on_each_substrate(script: str, *arguments: str, **fields: Any) -> dict[str, Any]:
    return {"matrix": {"substrate": "${substrates}"}, **_stage(script, EACH, *arguments, **fields)}


def _preparation(profile: _Profile) -> Stages:
    """Return the stages that come before the methods run, up to the making of the checkpoints.

    SONAR is looked for and a user's sentences are read first, so that a fault in either costs seconds.
    """
    sections, checked = profile.sections, _data("check")
    checkpoints = {kind.stage: _checkpoint(kind, profile) for kind in KINDS.values() if kind.name in sections}
    source = PIN.as_posix() if profile.name == STUDY else "src/taebench"
    notes = _data(f"score/{SUBMITTED}/_none", *["needed"] * (profile.name == STUDY))
    notes += _data(*(f"{name}/_none" for name in _behind_low_scores(profile)))
    stages = {
        "watch": {"cmd": "watch ${profile}", "outs": _data("watch"), "always_changed": True},
        # Every later stage waits for this one, and so for the watched files.
        "code": _stage("list_code", deps=[], outs=_data("code")) | {"deps": [source, *_data("watch")]},
        "check": _stage("check", deps=[_params_file(profile.name)], outs=checked + notes),
        **({"locate-sonar": checkpoints["locate-sonar"]} if "sonar" in sections else {}),
    }
    if "sentences" in sections:
        read = {"params": ["sentences.${key}"], "deps": [*checked, "${item.file}"]}
        stages["sentences"] = _each("sentences", "sentences", **read, outs=_both("sentences/${key}"))
    if profile.name == "final":
        frozen = [*checked, f"{CONTRACTS}/v${{contract.version}}.json"]
        stages["cohorts"] = _stage(
            "final_cohorts", params=["cohorts", "contract"], deps=frozen, outs=_both("cohorts")
        )
    else:
        stages["cohorts"] = _stage("cohorts", params=["cohorts"], deps=checked, outs=_both("cohorts"))
    if profile.name not in ("final", "reference"):
        stages["calibrate"] = _stage(
            "controls",
            params=["authored", "bootstrap", "calibration", "evaluation"],
            deps=_data("cohorts"),
            outs=_both("calibrate"),
        )
        stages["study-authored"] = _stage(
            "study_authored",
            params=["authored", "bootstrap", "calibration"],
            deps=_data("cohorts"),
            outs=_records("study-authored"),
        )
    if profile.name == "default":
        stages["sensitivity"] = _stage(
            "sensitivity",
            params=["authored", "bootstrap", "cohorts", "sensitivity"],
            deps=checked,
            outs=_records("sensitivity"),
        )
        stages["audit"] = _stage("audit", deps=[*checked, SAMPLE.as_posix()], outs=_records("audit"))
    stages["corpus"] = _stage("corpus", params=["corpus"], deps=checked, outs=_both("corpus"))
    if {"natural_substrates", "natural_edits", "round_trips"} & set(sections):
        stages["natural-text"] = _stage(
            "natural_text", params=["natural"], deps=checked, outs=_both("natural-text")
        )
    if {"natural_substrates", "natural_edits"} & set(sections):
        stages["natural-items"] = _stage(
            "natural_items", deps=_data("natural-text"), outs=_both("natural-items")
        )
    return stages | checkpoints


def _all_in_one(family: str) -> list[str]:
    """Return the outputs of a stage that encodes, certifies, decodes and scores."""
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
    """Return the stages for a user's methods and sentences. Each has one, for all the substrates."""
    benches = [f"{WORK}/calibrate/data/passed", *_data("cohorts")]
    benches += [f"{WORK}/{parent}" for parent in ("train", "encode", "certify")]
    shared = ["bootstrap", "evaluation", "substrates"]
    return {
        "submit": _each(
            "submissions",
            "submit",
            params=["authored", "calibration", *shared, "submissions.${key}"],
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


def _benchmark(profile: _Profile) -> Stages:
    trained, calibrated = _data("cohorts", f"train/{EACH}"), f"{WORK}/calibrate/data/passed"
    encoded = trained + _data(f"encode/{EACH}")
    stages = {
        "encode": _on_each_substrate("encode", deps=trained, outs=_both(f"encode/{EACH}")),
        "certify": _on_each_substrate("certify", deps=encoded, outs=_both(f"certify/{EACH}")),
    }
    for family in (families := families_in(profile.parameters)):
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
        *families,
        params=["bootstrap"],
        deps=[calibrated, *_data(*(f"decode/{EACH}/{family}" for family in families))],
        outs=_records(f"score/{EACH}"),
    )
    if "natural_edits" in profile.sections:
        stages["edit-natural"] = _on_each_substrate(
            "edit_natural",
            params=["bootstrap", "evaluation", "methods"],
            deps=[calibrated, *_data("natural-items", f"train/{EACH}")],
            outs=_both(f"score/{ON_NATURAL_TEXT}/{EACH}"),
        ) | {"matrix": {"substrate": "${natural_edits}"}}
    if "replicates" in profile.sections:
        stages["replicate"] = _on_each_substrate(
            "replicate",
            params=["bootstrap", "evaluation", "methods", "replicates.run"],
            deps=[calibrated, *trained],
            outs=_all_in_one("replicate"),
        ) | {"matrix": {"substrate": "${replicates.substrates}"}}
    return stages


def _behind_low_scores(profile: _Profile) -> Stages:
    """Return the stages that show whether a low score is the method's own fault."""
    stages = {
        "positive_controls": _stage(
            "positive_controls",
            "${item}",
            params=["authored", "bootstrap", "calibration", "evaluation", "methods.${item}"],
            code="positive-controls-${item}",
            deps=_data("cohorts"),
            outs=_records("positive-controls/${item}"),
        ),
        "second_tries": _stage(
            "second_tries",
            "${item}",
            params=["bootstrap", "cohorts", "evaluation", "methods"],
            deps=[
                *_data("cohorts", "train/${item}", "encode/${item}", "certify/${item}"),
                *_data(*(f"decode/${{item}}/{family}" for family in families_in(profile.parameters))),
            ],
            outs=_records("second-tries/${item}"),
        ),
    }
    return {
        section.replace("_", "-"): {"foreach": "${" + section + "}", "do": stage}
        for section, stage in stages.items()
        if section in profile.sections
    }


def _studies(profile: _Profile) -> Stages:
    """Return a stage for each study.

    One stage covers all of a study's substrates, so it depends on the folders that hold them all.
    """
    sources = {
        "substrate": [],
        "cohorts": _data("cohorts"),
        "bench": [*_data("cohorts"), f"{WORK}/encode", f"{WORK}/certify"],
        "sentences": _data("natural-text"),
        "items": _data("natural-items"),
    }
    stages, parameters = {}, profile.parameters
    for name, study in STUDIES.items():
        keys = [key for key in subject_keys(study.subjects, parameters) if key in parameters]
        # The reference profile only measures what it trains. Every claim rests on another profile's runs.
        if profile.name == "reference" and study.subjects != "listed":
            continue
        parts, settings = needs(name)
        if keys and all(lookup(parameters, key) for key, _ in settings.values()):
            stages[f"study-{name}"] = _stage(
                "study",
                name,
                params=sorted([*keys, *(key for key, _ in settings.values())]),
                code=f"study-{name}",
                deps=[f"{WORK}/train", *dict.fromkeys(path for part in parts for path in sources[part])],
                outs=_records(f"study/{name}"),
            )
    return stages


def _evidence(profile: _Profile, earlier: Stages) -> Stages:
    single = [
        name
        for name, stage in earlier.items()
        if "cmd" in stage and "matrix" not in stage and _records(name)[0] in stage["outs"]
    ]
    studies = [f"study/{name}" for name in STUDIES if f"study-{name}" in earlier]
    if studies and profile.name != "reference":
        studies = ["study"]
    benchmarked = SUBSTRATE_STAGES if "substrates" in profile.parameters else ()
    behind = [name for name in ("positive-controls", "second-tries") if name in earlier]
    evidence, verdicts = [SHELF, CLAIMS.as_posix()], _data("register")
    return {
        "publish": _stage(
            "publish",
            *single,
            *studies,
            params=sorted({*["substrates"] * bool(benchmarked), *profile.sections}),
            deps=[
                *(path for origin in single for path in _records(origin)),
                *(f"{WORK}/{parent}" for parent in ("train", *benchmarked, *studies, *behind)),
                CLAIMS.as_posix(),
            ],
            outs=_in_git(SHELF, persist=True),
        ),
        "register": _stage("register", deps=evidence, outs=verdicts),
        # DVC's run cache cannot stand in for this one, so the two databases are always built.
        "report": _stage("report", deps=[*evidence, *verdicts], outs=_in_git(*outputs_of(profile.name))),
    }


def _folder(profile: str) -> Path:
    return Path() if profile in ("default", STUDY) else Path("stages", profile)


def _params_file(profile: str) -> str:
    return (_folder(profile) / "params.yaml").as_posix()


def pipeline(profile: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """Return the content of a profile's dvc.yaml. `STUDY` stands for a project from `taebench init`."""
    stages = _preparation(own := _Profile(profile, parameters))
    if profile != "reference":
        stages |= _comparison() if profile == "final" else _benchmark(own) | _brought()
    stages |= _behind_low_scores(own)
    if profile not in ("final", STUDY):
        stages |= _studies(own)
    stages |= _evidence(own, stages)
    for stage in stages.values():
        body = stage.get("do", stage)
        script, _, arguments = body["cmd"].partition(" ")
        if profile == STUDY:
            body["cmd"] = f"{_INSTALLED} {body['cmd']}"
        else:
            body["cmd"] = f"{PYTHON} stages/{script}.py {arguments}"
        if _folder(profile) != Path():
            body["wdir"] = "../.."
            if "params" in body:
                body["params"] = [{_params_file(profile): body["params"]}]
    shown: dict[str, Any] = {"metrics": [f"reports/{METRICS}"]} if _folder(profile) == Path() else {}
    if profile == "default":
        shown["plots"] = [{f"reports/{name}": dict(spec)} for name, spec in PLOTS.items()]
    return {"stages": stages} | shown


def dvc_yaml() -> YAML:
    """Return the reader and writer of a dvc.yaml, which keeps comments and breaks no command's line."""
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 1000, True
    yaml.representer.ignore_aliases = lambda _: True
    return yaml


def pipeline_text(profile: str, parameters: dict[str, Any]) -> str:
    """Return a profile's dvc.yaml as text, under a comment that says what wrote it."""
    dvc_yaml().dump(pipeline(profile, parameters), text := io.StringIO())
    return (_STUDY_HEADER if profile == STUDY else HEADER) + text.getvalue()


if __name__ == "__main__":
    for name in PROFILES:
        own = read_yaml(_CHECKOUT / _params_file(name))
        write_text(_CHECKOUT / _folder(name) / "dvc.yaml", pipeline_text(name, own))

"""The table of stages: the content of a profile's dvc.yaml, which follows from its parameters."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from taebench.base.stage_table import OUR_PROGRAM
from taebench.pipeline.fork_server import KEEP_MEMORY
from taebench.pipeline.pin import LINKS
from taebench.pipeline.plan import ALL, NATURAL_SETS, OWN, SOME, SUBMITTED, Plan
from taebench.pipeline.stages.study import AUTHORED, needs
from taebench.provenance.claims.claim import CLAIMS
from taebench.provenance.records.contracts import CONTRACTS
from taebench.report.outputs import METRICS, PLOTS, outputs_of
from taebench.substrates.loading import KINDS

# Through `env`, because DVC runs a command in the user's shell, and tcsh has no `NAME=value command`.
_ENVIRONMENT = "env " + " ".join(f"{name}={value}" for name, value in KEEP_MEMORY.items())
# The checkout's own source and environment, whether or not that is activated.
_IN_CHECKOUT = f'{_ENVIRONMENT} PYTHONPATH=src PATH=".venv/bin:$PATH"{OUR_PROGRAM}'
# The active environment's TAE-Bench, or else the one that made the project.
_IN_PROJECT = f'{_ENVIRONMENT} PATH="$PATH"":{LINKS}"{OUR_PROGRAM}'
WORK, SHELF, EACH = "work/${profile}", "evidence/runs/${profile}", "${item.substrate}"
_CONTRACT = f"{CONTRACTS}/v${{contract.version}}"
# `publish` depends on these folders, and DVC wants them to exist even if no stage writes there.
KEPT_FOLDERS = ("positive-controls", "second-tries", "sentences", "study")
_CONTROLS = ["authored", "bootstrap", "calibration", "evaluation"]

Stages = dict[str, dict[str, Any]]


def _data(*origins: str) -> list[str]:
    return [f"{WORK}/{origin}/data" for origin in origins]


def _records(origin: str) -> list[str]:
    return [f"{WORK}/{origin}/records"]


def _both(origin: str) -> list[str]:
    return _data(origin) + _records(origin)


def _watched(origin: str) -> str:
    return f"{WORK}/watched/{origin}.json"


def _stage(
    command: str,
    deps: Sequence[str],
    outs: Sequence[Any],
    params: Sequence[str] = (),
    code: str = "",
    **matrix: Any,
) -> dict[str, Any]:
    """Return one stage, which runs for each combination of the lists in `matrix`.

    `command` is a script and its arguments after the profile. `code` names its list of source files.
    """
    script, *arguments = command.split()
    stage = {
        "matrix": matrix,
        "cmd": " ".join([script, "${profile}", *arguments]),
        "params": list(params),
        "deps": [*deps, f"{WORK}/code/{code or script}.json"],
        "outs": list(outs),
    }
    return {key: value for key, value in stage.items() if value}


def _inputs(plan: Plan) -> Stages:
    """Return the stages that make items, sentences and checkpoints."""
    checked = _data("check")
    stages: Stages = {
        "watch": {"cmd": "watch ${profile}", "outs": _data("watch"), "always_changed": True},
        # Every later stage waits for this one, and so for the watched files.
        "check": _stage(
            "check",
            [plan.params.as_posix(), *_data("watch")],
            _data("check", "needed", *(f"{own}/_none" for own in KEPT_FOLDERS)),
        ),
    }
    contract = ["contract"] * plan.has("contract")
    frozen = [f"{_CONTRACT}.json" for _ in contract]
    stages["cohorts"] = _stage("cohorts", [*checked, *frozen], _both("cohorts"), ["cohorts", *contract])
    if plan.has("sentences"):
        origin = "sentences/${key}"
        read = _stage(
            "sentences ${key}",
            [*checked, "${item.file}", _watched(origin)],
            _both(origin),
            ["sentences.${key}"],
        )
        stages["sentences"] = {"foreach": "${sentences}", "do": read}
    if plan.has("corpus"):
        stages["corpus"] = _stage("corpus", checked, _both("corpus"), ["corpus"])
    if plan.has("natural"):
        deps = [*checked, _watched("natural-text")]
        stages["natural-text"] = _stage("natural_text", deps, _both("natural-text"), ["natural"])
    if plan.has("natural_substrates") or plan.has("natural_edits"):
        stages["natural-items"] = _stage("natural_items", _data("natural-text"), _both("natural-items"))
    sources = {
        "corpus": _data("corpus"),
        "natural_text": _data("natural-text"),
        "space": _data("train/${item.space}"),
        "data_file": ["${item.file}"],
        "code_file": ["${item.file}"],
    }
    for kind in (kind for kind in KINDS.values() if kind.name in plan.document):
        origin = "train/${key}"
        deps = [f"{WORK}/needed/data/${{key}}", *(path for need in kind.needs for path in sources[need])]
        made = _stage(
            "train ${key}",
            [*deps, _watched(origin)],
            _both(origin),
            [kind.name + ".${key}"],
            f"train-{kind.name}",
        )
        stages[kind.stage] = {
            "foreach": f"${{{kind.name}}}",
            "do": made | ({"always_changed": True} if kind.always_runs else {}),
        }
    return stages


def _evaluations(plan: Plan) -> Stages:
    """Return the stages from encoding to scores. Each evaluation is `evaluate`, and then `score`."""
    stages: Stages = {}
    trained = _data("cohorts", f"train/{EACH}")
    bench = trained + _data(f"encode/{EACH}", f"certify/{EACH}")
    passed = _data("registered") if plan.has("contract") else [f"{WORK}/calibrate/data/passed"]
    terms, submissions = ["contract"] * plan.has("contract"), ["submissions"] * plan.has("submissions")
    if plan.has("contract"):
        deps = [*_data("cohorts"), f"{WORK}/train", f"{_CONTRACT}-checkpoints.json"]
        stages["registered"] = _stage("registered", deps, passed, ["contract", "substrates"])

    def evaluate(
        subject: str, group: str, deps: list[str], params: list[str], **matrix: Any
    ) -> dict[str, Any]:
        origin, code = f"decode/{subject}/{group}", "evaluate" + "-${item.family}" * ("family" in matrix)
        deps, params = [*deps, _watched(origin)], ["evaluation", *terms, *params]
        return _stage(f"evaluate {subject} {group}", deps, _data(origin), params, code, **matrix)

    def score(subject: str, **matrix: Any) -> dict[str, Any]:
        deps, params = [*passed, f"{WORK}/decode/{subject}"], ["bootstrap", "methods", *submissions]
        return _stage(f"score {subject}", deps, _records(f"score/{subject}"), params, **matrix)

    for suffix, key in (("", "substrates"), ("-replicate", "replicates.substrates")):
        if plan.has(key):
            each, gate = {"substrate": f"${{{key}}}"}, passed if plan.has("contract") else []
            stages[f"encode{suffix}"] = _stage(
                f"encode {EACH}", trained + gate, _both(f"encode/{EACH}"), **each
            )
            stages[f"certify{suffix}"] = _stage(
                f"certify {EACH}", bench[:-1], _both(f"certify/{EACH}"), **each
            )
            if plan.families or plan.names("submissions"):
                stages[f"score{suffix}"] = score(EACH, **each)
    each = {"substrate": "${substrates}"}
    submitted, its = (
        SUBMITTED + "${item.method}",
        ["submissions.${item.method}", *["entries.${item.method}"] * plan.has("entries")],
    )
    if plan.families:
        stages["decode"] = evaluate(
            EACH, "${item.family}", bench, ["methods.${item.family}"], family="${methods}", **each
        )
    if plan.has("submissions"):
        stages["submit"] = evaluate(EACH, submitted, bench, its, method="${submissions}", **each)
    if plan.has("replicates"):
        stages["replicate"] = evaluate(
            EACH, SOME, bench, ["methods", "replicates.run"], substrate="${replicates.substrates}"
        )
    if plan.has("natural_edits"):
        subject, matrix = (
            EACH + ".${item.items}",
            {"substrate": "${natural_edits}", "items": list(NATURAL_SETS)},
        )
        stages["edit-natural"] = evaluate(
            subject, ALL, _data("natural-items", f"train/{EACH}"), ["methods"], **matrix
        )
        stages["score-natural"] = score(subject, **matrix)
    if plan.has("sentences"):
        subject, matrix = f"{EACH}.{OWN}${{item.items}}", {"items": "${sentences}", **each}
        deps, listed = [*bench, *_both("sentences/${item.items}")], ["sentences.${item.items}"]
        stages["edit-sentences"] = evaluate(subject, ALL, deps, ["methods", *listed], **matrix)
        if plan.has("submissions"):
            stages["submit-sentences"] = evaluate(
                subject, submitted, deps, its + listed, method="${submissions}", **matrix
            )
        stages["score-sentences"] = score(subject, **matrix)
    return stages


def _instruments(plan: Plan) -> Stages:
    """Return the stages that test the benchmark itself, and whether a low score is a method's own fault."""
    stages, cohorts = {}, _data("cohorts")

    def controls(group: str, settings: str, code: str, **matrix: str) -> dict[str, Any]:
        origin, params = f"positive-controls/{group}", [*filter(plan.has, _CONTROLS), settings]
        return _stage(
            f"positive_controls {group}",
            [*cohorts, _watched(origin)],
            _records(origin),
            params,
            code,
            **matrix,
        )

    if plan.has("calibration") and not plan.has("contract"):
        stages["calibrate"] = _stage("controls", cohorts, _both("calibrate"), _CONTROLS)
    if plan.has("sensitivity"):
        params = ["authored", "bootstrap", "sensitivity"]
        stages["sensitivity"] = _stage("sensitivity", cohorts, _records("sensitivity"), params)
    if plan.has("audit"):
        stages["audit"] = _stage("audit", [*_data("check"), "${audit}"], _records("audit"), ["audit"])
    if plan.has("positive_controls"):
        family = "${item.family}"
        stages["positive-controls"] = controls(
            family, f"methods.{family}", f"positive_controls-{family}", family="${positive_controls}"
        )
    if plan.has("submissions"):
        stages["submit-controls"] = controls(
            SUBMITTED + "${item.method}", "submissions.${item.method}", "", method="${submissions}"
        )
    if plan.has("second_tries"):
        deps = [
            *cohorts,
            *_data(*(f"{own}/{EACH}" for own in ("train", "encode", "certify"))),
            f"{WORK}/decode/{EACH}",
        ]
        params = ["bootstrap", "cohorts", "evaluation", "methods"]
        stages["second-tries"] = _stage(
            f"second_tries {EACH}",
            deps,
            _records(f"second-tries/{EACH}"),
            params,
            substrate="${second_tries}",
        )
    return stages


def _studies(plan: Plan) -> Stages:
    """Return a stage for each study. It depends on the folders that hold all of its substrates."""
    sources = {
        "substrate": [],
        "cohorts": _data("cohorts"),
        "bench": [*_data("cohorts"), f"{WORK}/encode", f"{WORK}/certify"],
        "sentences": _data("natural-text"),
        "items": _data("natural-items"),
    }
    stages = {}
    if plan.studies and plan.has("calibration"):
        name = f"study-{AUTHORED}"
        stages[name] = _stage(f"study {AUTHORED}", _data("cohorts"), _records(name), _CONTROLS[:3], name)
    for study in plan.studies:
        (parts, settings), name = needs(study), f"study-{study}"
        keys, listed = [key for key, _ in settings.values()], plan.subject_keys(study)
        if listed and all(map(plan.has, keys)):
            deps = [f"{WORK}/train", *dict.fromkeys(path for part in parts for path in sources[part])]
            stages[name] = _stage(
                f"study {study}", deps, _records(f"study/{study}"), sorted(listed + keys), name
            )
    return stages


def _evidence(plan: Plan, earlier: Stages) -> Stages:
    outs = (out for stage in earlier.values() for out in stage.get("do", stage)["outs"])
    # A stage that runs on many names is covered by the folder that holds them all.
    origins = [out.split("/")[2:-1] for out in outs if out.endswith("/records")]
    deps = dict.fromkeys(f"{WORK}/{own[0]}" if len(own) > 1 else _records(own[0])[0] for own in origins)
    evidence, verdicts = [SHELF, CLAIMS.as_posix()], _data("register")
    stages = {
        "publish": _stage(
            "publish", [*deps, plan.params.as_posix()], [{SHELF: {"cache": False, "persist": True}}]
        ),
        "register": _stage("register", evidence, verdicts),
    }
    if not plan.has("entries"):
        # DVC's run cache cannot stand in for this one, so the two databases are always built.
        pages = [{path: {"cache": False}} for path in outputs_of(plan.profile, plan.document, plan.root)]
        stages["report"] = _stage("report", evidence + verdicts, pages)
    return stages


def pipeline(plan: Plan, is_checkout: bool) -> dict[str, Any]:
    """Return the content of a profile's dvc.yaml. A checkout runs its own source."""
    stages = _inputs(plan) | _instruments(plan)
    stages |= (_evaluations(plan) if plan.has("substrates") else {}) | _studies(plan)
    stages |= _evidence(plan, stages)
    is_root = plan.params.parent == Path()
    for body in (stage.get("do", stage) for stage in stages.values()):
        body["cmd"] = (_IN_CHECKOUT if is_checkout else _IN_PROJECT) + body["cmd"]
        if not is_root:
            body["wdir"] = "../.."
            body |= {"params": [{plan.params.as_posix(): body["params"]}]} if "params" in body else {}
    plots = [{f"reports/{name}": dict(spec)} for name, spec in PLOTS.items()]
    return {"stages": stages} | ({"metrics": [f"reports/{METRICS}"], "plots": plots} if is_root else {})

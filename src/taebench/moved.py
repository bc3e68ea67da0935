"""Where released modules and names live today. Importing `taebench` makes their old paths work again."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

# Under `taebench`. A key is a module, or "module:name" for a name that left its module. A value gives a
# name only if that has changed too. Our own code never uses an old path.
MOVED = {
    "audit": "language.certifier.accuracy",
    "audit.blind_sample": "language.certifier.accuracy.blind_sample",
    "audit.cogs": "language.certifier.accuracy.cogs",
    "audit.gold": "language.certifier.accuracy.gold",
    "audit.scoring": "language.certifier.accuracy.scoring",
    "audit.treebank": "language.certifier.accuracy.treebank",
    "cli.repro:repair_locks": "pipeline.dvc_locks",
    "cli.repro:reproduce": "released",
    "cluster": "base.jobs.ray_cluster",
    "cluster:package_hash": "base.source",
    "errors": "base.errors",
    "faults": "base.faults",
    "files": "base.files",
    "language.dependency": "language.certifier.dependency",
    "language.frames": "language.certifier.frames",
    "language.inflection": "language.certifier.inflection",
    "language.predicates": "language.certifier.predicates",
    "language.propositions:FACTORS": "released:FACTOR_NAMES",
    "language.propositions:Factor": "released:FactorName",
    "language.propositions:TARGET_SLOTS": "released",
    "language.propositions:counterfactual": "language.factors",
    "language.trees": "language.certifier.trees",
    "language.verb_classes": "language.certifier.verb_classes",
    "machine": "pipeline.doctor",
    "machine.checks": "pipeline.doctor.checks",
    "machine.estimates": "pipeline.doctor.estimates",
    "machine.readiness": "pipeline.doctor.readiness",
    "methods.access:TASKS": "released:TASK_NAMES",
    "methods.access:Task": "released:TaskName",
    "methods.api:PART_OF_TASK": "released",
    "methods.built_in:FAMILIES": "released:FAMILY_MODULES",
    "methods.directions": "methods.parts.directions",
    "methods.editors": "methods.parts.editors",
    "methods.neural_readers": "methods.parts.neural_readers",
    "methods.nulls": "methods.parts.nulls",
    "methods.readers": "methods.parts.readers",
    "methods.references": "methods.parts.references",
    "methods.regression": "methods.parts.regression",
    "methods.selection": "methods.family",
    "methods.settings": "methods.family",
    "methods.sparse_coding": "methods.parts.sparse_coding",
    "methods.whitening": "methods.parts.whitening",
    "natural": "language.natural",
    "natural.documents": "language.natural.documents",
    "natural.items": "language.natural.items",
    "natural.sentences": "language.natural.sentences",
    "originals": "base.originals",
    "parallel": "base.jobs.running",
    "parallel:MAX_WORKERS": "base.jobs.local",
    "params": "pipeline.parameters",
    "pipeline.adding": "pipeline.add_to_params",
    "pipeline.audit": "pipeline.stages.audit",
    "pipeline.benches": "pipeline.evaluation.inputs",
    "pipeline.borrow": "pipeline.stages.train",
    "pipeline.bring_planner": "pipeline.stages.train",
    "pipeline.bring_substrate": "pipeline.stages.train",
    "pipeline.calibrate": "pipeline.stages.calibrate",
    "pipeline.catalogue": "pipeline.plan",
    "pipeline.catalogue:CHECKPOINT_STAGES": "released",
    "pipeline.catalogue:FAMILIES": "released:FAMILY_NAMES",
    "pipeline.catalogue:PLANNER_SECTIONS": "released",
    "pipeline.catalogue:STUDIES": "released:LISTED_STUDIES",
    "pipeline.catalogue:SUBJECT_KEYS": "released",
    "pipeline.catalogue:Study": "released:ListedStudy",
    "pipeline.catalogue:Subjects": "studies.study",
    "pipeline.certify": "pipeline.stages.certify",
    "pipeline.check": "pipeline.stages.check",
    "pipeline.cohorts": "pipeline.stages.cohorts",
    "pipeline.compare": "pipeline.stages.compare",
    "pipeline.contract": "pipeline.contracts.terms",
    "pipeline.corpus": "pipeline.stages.corpus",
    "pipeline.decode": "pipeline.stages.decode",
    "pipeline.decode:decode_methods": "released",
    "pipeline.definition:SECTIONS": "released",
    "pipeline.edit_sentences": "pipeline.stages.edit_sentences",
    "pipeline.encode": "pipeline.stages.encode",
    "pipeline.evaluating": "pipeline.evaluation.answering",
    "pipeline.evaluating:evaluate_methods": "released",
    "pipeline.final_cohorts": "pipeline.stages.final_cohorts",
    "pipeline.freezing": "pipeline.contracts.freezing",
    "pipeline.lanes": "pipeline.parallel_stages",
    "pipeline.list_code": "pipeline.stages.list_code",
    "pipeline.locate_sonar": "pipeline.stages.train",
    "pipeline.natural_items": "pipeline.stages.natural_items",
    "pipeline.natural_text": "pipeline.stages.natural_text",
    "pipeline.outcomes": "pipeline.evaluation.summary",
    "pipeline.publish": "pipeline.stages.publish",
    "pipeline.register": "pipeline.stages.register",
    "pipeline.registered": "pipeline.stages.registered",
    "pipeline.replicate": "pipeline.stages.replicate",
    "pipeline.report": "pipeline.stages.report",
    "pipeline.score": "pipeline.stages.score",
    "pipeline.scoring": "pipeline.evaluation.scoring",
    "pipeline.sensitivity": "pipeline.stages.sensitivity",
    "pipeline.sentences": "pipeline.stages.sentences",
    "pipeline.study": "pipeline.stages.study",
    "pipeline.study:module_of": "released",
    "pipeline.submit": "pipeline.stages.submit",
    "pipeline.submitting": "pipeline.submit_method",
    "pipeline.train_decoder": "pipeline.stages.train",
    "pipeline.train_miniature": "pipeline.stages.train",
    "pipeline.train_natural": "pipeline.stages.train",
    "pipeline.train_organism": "pipeline.stages.train",
    "pipeline.train_planner": "pipeline.stages.train",
    "pipeline.training": "pipeline.stages.train",
    "pipeline.training:train_and_record": "released",
    "pipeline.trying": "pipeline.edit_one_sentence",
    "pipeline.warm": "pipeline.fork_server",
    "protocol.evaluator:EVERYWHERE": "released",
    "protocol.evaluator:PRIMARY": "released",
    "protocol.evaluator:Scope": "released",
    "protocol.evaluator:evaluate": "released",
    "protocol.evaluator:try_methods": "released",
    "protocol.metrics": "protocol.task",
    "protocol.metrics:HEADLINE_METRIC": "released",
    "protocol.metrics:METRICS_OF_TASK": "released",
    "protocol.metrics:absence": "protocol.tasks.absence:metrics",
    "protocol.metrics:absence_penalty": "protocol.tasks.absence",
    "protocol.metrics:composition": "protocol.tasks.composition:metrics",
    "protocol.metrics:editing": "protocol.tasks.editing:metrics",
    "protocol.metrics:prediction": "protocol.tasks.prediction:metrics",
    "protocol.metrics:primary_split": "released",
    "protocol.metrics:reading": "protocol.tasks.reading:metrics",
    "protocol.metrics:reconstruction": "protocol.tasks.reconstruction:metrics",
    "protocol.tallies:CALIBRATION_BINS": "protocol.tasks.prediction",
    "protocol.tallies:Counters": "protocol.task",
    "protocol.tallies:EVENT_GROUPS": "protocol.tasks.prediction",
    "protocol.tallies:PROBABILITY_FLOOR": "protocol.tasks.prediction",
    "protocol.tasks.reading:TOPICS_OF_TASK": "released",
    "protocol.tasks.reading:ask": "released:ask_reader",
    "provenance.archive_checks": "provenance.register.archived_values",
    "provenance.archives": "provenance.claims.archives",
    "provenance.claims": "provenance.claims.claim",
    "provenance.code": "base.source",
    "provenance.contexts": "provenance.tracking.contexts",
    "provenance.contract_checks": "provenance.checks.contracts",
    "provenance.contracts": "provenance.records.contracts",
    "provenance.database": "provenance.register.database",
    "provenance.database:connect": "provenance.stores",
    "provenance.database:refresh": "provenance.stores",
    "provenance.database_checks": "provenance.checks.databases",
    "provenance.findings": "provenance.checks.findings",
    "provenance.lineage": "provenance.register.lineage",
    "provenance.locks": "provenance.checks.locks",
    "provenance.mlflow_fields": "provenance.tracking.fields",
    "provenance.mlflow_settings": "provenance.tracking.settings",
    "provenance.mlflow_store": "provenance.tracking.store",
    "provenance.publishing": "provenance.records.publishing",
    "provenance.records": "provenance.records.record",
    "provenance.register": "provenance.register.register",
    "provenance.register:build": "provenance.building",
    "provenance.register:publish_to_server": "provenance.stores",
    "provenance.run_pages": "provenance.tracking.run_pages",
    "provenance.shelf": "provenance.records.published",
    "provenance.staleness": "provenance.records.staleness",
    "provenance.stamps": "provenance.records.stamps",
    "provenance.stamps:git": "base.git",
    "provenance.tracking": "provenance.tracking.mirroring",
    "provenance.tracking:mirror": "provenance.tracking.local",
    "provenance.verdicts": "provenance.register.verdicts",
    "provenance.verification": "provenance.checks.verification",
    "report.capability_profile:Band": "protocol.task",
    "report.capability_profile:FRACTION": "protocol.task",
    "roots": "base.roots",
    "seeds": "base.seeds",
    "settings": "base.settings",
    "speed": "review.speed",
    "speed.agreement": "review.speed.agreement",
    "speed.commands": "review.speed.commands",
    "speed.decoding": "review.speed.decoding",
    "speed.pipeline": "review.speed.pipeline",
    "speed.register": "review.speed.register",
    "spreadsheets": "base.spreadsheets",
    "starter": "pipeline.starter",
    "starter.example_method": "pipeline.starter.example_method",
    "starter.pin": "pipeline.starter.pin",
    "starter.repository": "pipeline.starter.repository",
    "starter.study": "pipeline.new_project",
    "studies.additivity": "studies.parts.additivity",
    "studies.breaker": "studies.stress_checks",
    "studies.fluency": "studies.parts.fluency",
    "studies.handles": "studies.parts.handles",
    "studies.handles:OrderOperator": "studies.parts.order_operator",
    "studies.handles:order_operator": "studies.parts.order_operator",
    "studies.lexical_models": "studies.parts.lexical_models",
    "studies.measuring": "studies.parts.measuring",
    "studies.measuring:squared": "methods.parts.lengths",
    "studies.measuring:unit": "methods.parts.lengths",
    "studies.slot_model": "studies.parts.slot_model",
    "substrates.batching": "substrates.parts.batching",
    "substrates.codebook": "substrates.parts.codebook",
    "substrates.decoding": "substrates.parts.decoding",
    "substrates.hub": "substrates.parts.hub",
    "substrates.morphemes": "substrates.parts.morphemes",
    "substrates.muon": "substrates.parts.muon",
    "substrates.network": "substrates.parts.network",
    "substrates.pieces": "substrates.parts.pieces",
    "substrates.sentence_encoder": "substrates.parts.sentence_encoder",
    "substrates.snapshots": "substrates.parts.snapshots",
    "substrates.training": "substrates.parts.training",
    "substrates.training:exposure": "substrates.parts.schedule",
    "tables": "base.tables",
    "user_code": "base.user_code",
    "yaml_files": "base.yaml_files",
}

_PACKAGE = Path(__file__).parent
_TOP = "taebench."
_OLD_MODULES = {_TOP + key.partition(":")[0] for key in MOVED}


def file_of(module: str) -> Path | None:
    """Return the source file of one of our modules, or None if no file has that path today."""
    top, *parts = module.split(".")
    base = _PACKAGE.joinpath(*parts)
    candidates = (base / "__init__.py", base.with_suffix(".py")) if top == _PACKAGE.name else ()
    return next((path for path in candidates if path.is_file()), None)


def new_path(module: str) -> str:
    """Return the path under which `module`, such as "taebench.seeds", lives today."""
    return _TOP + MOVED[key] if (key := module.removeprefix(_TOP)) in MOVED and key != module else module


def _offer_old_names(module: ModuleType, old: str) -> None:
    """Let `module` find the names that the module `old` had, and that now live elsewhere."""

    def find(name: str) -> Any:
        if target := MOVED.get(f"{old.removeprefix(_TOP)}:{name}"):
            home, _, renamed = target.partition(":")
            return getattr(import_module(_TOP + home), renamed or name)
        # A module that has become a package.
        if (
            module.__name__ == old != new_path(old)
            and not name.startswith("__")
            and not file_of(f"{old}.{name}")
        ):
            return getattr(import_module(new_path(old)), name)
        if earlier:
            return earlier(name)
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    earlier = vars(module).get("__getattr__")
    vars(module)["__getattr__"] = find


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        if file_of(self.name):
            super().exec_module(module)
        else:
            # The very same module, so that both paths share its classes and its state.
            sys.modules[self.name] = module = import_module(new_path(self.name))
        _offer_old_names(module, self.name)


class OldPaths:
    """An import hook that serves the old paths in `MOVED`."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Return how to load `name` if it is an old path, and None to leave it to Python."""
        if name not in _OLD_MODULES:
            return None
        file = str(file_of(name) or file_of(new_path(name)))
        return spec_from_file_location(name, file, loader=_Loader(name, file))

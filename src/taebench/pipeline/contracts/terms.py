"""Collect the terms that a contract fixes, and refuse a final run that departs from them."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from taebench.base.discovery import own_studies
from taebench.base.errors import TaeBenchError, first_few
from taebench.base.files import sha256_of_json, write_text
from taebench.base.roots import params_file
from taebench.base.source import LIBRARIES, installed, package_hash
from taebench.base.yaml_files import load_yaml, lookup, read_yaml
from taebench.methods.table import built_in_of
from taebench.pipeline.contracts.reference_cases import differing_cases
from taebench.pipeline.plan import Plan
from taebench.pipeline.stage import REPRODUCED_CASES
from taebench.protocol.certification import MIN_CERTIFIED, MIN_FAMILIES
from taebench.protocol.contract_settings import ContractSettings
from taebench.protocol.evaluator import EvaluationSettings, splits_and_doses
from taebench.protocol.tasks import TASKS
from taebench.provenance.records.contracts import (
    Contract,
    cases_of,
    contract_file,
    read_checkpoints,
    read_contract,
)
from taebench.substrates.loading import KINDS, Loaded

_SECTIONS = ("contract", "cohorts", "evaluation", "bootstrap", "methods", "authored", "calibration")
_PLACES = ("folder", "download", "file")
# Whatever is listed under one of these keys is work in progress, which must not see a contract's test items.
_FOR_PILOTS = ("submissions", "sentences", "studies", "second_tries", "natural_edits", "replicates")


class DepartureError(TaeBenchError):
    """Today's terms or reference cases are not the contract's. `cause` says in what."""

    def __init__(self, cause: str, mend: str) -> None:
        super().__init__(f"The final run is refused. {cause}\nUndo that, or {mend}.")
        self.cause = cause


def settings_of(root: Path, profile: str) -> ContractSettings:
    """Return a profile's `contract` section, or raise an error if it is not a final profile."""
    if lookup(read_yaml(path := root / params_file(profile, root)), "contract") is None:
        raise TaeBenchError(f"{path}: has no `contract` section, so the profile {profile} is no final one.")
    return load_yaml(path, ContractSettings, "contract")


def _recipes(root: Path, profile: str) -> dict[str, Any]:
    """Return the settings that make each checkpoint, by substrate name.

    Where its files lie is left out, and their hashes are registered later.
    """
    document = read_yaml(root / params_file(profile, root))
    return {
        name: {
            section: {key: value for key, value in recipe.items() if key not in _PLACES},
            "corpus": document.get("corpus"),
        }
        for section in KINDS
        for name, recipe in (document.get(section) or {}).items()
    }


def terms_of(root: Path, profile: str) -> dict[str, Any]:
    """Return today's terms, without the reference cases: what is scored, how, and on which recipes."""
    path, settings = root / params_file(profile, root), settings_of(root, profile)
    cells = load_yaml(path, EvaluationSettings, "evaluation").cells(settings.primary_only)
    document, (splits, doses) = read_yaml(path), splits_and_doses(cells, "I2")
    terms = {
        "order": "whole noun phrases change places",
        "tasks": {
            name: {"metric": task.headline, "split": task.primary_split} for name, task in TASKS.items()
        },
        "admitted": {
            "splits": splits,
            "doses": doses,
            "gate": {"certified_items": MIN_CERTIFIED, "families": MIN_FAMILIES},
            "methods": {
                name: {"kind": own.kind, "variants": list(own.editors), "access": own.access.model_dump()}
                for name, own in built_in_of(path).items()
            },
        },
        "parameters": {section: document[section] for section in _SECTIONS if section in document},
        "recipes": _recipes(root, profile),
    }
    return json.loads(json.dumps(terms))


def _differences(frozen: Any, now: Any, key: str) -> Iterator[str]:
    if isinstance(frozen, dict) and isinstance(now, dict):
        for inner in sorted(frozen.keys() | now.keys()):
            yield from _differences(frozen.get(inner), now.get(inner), f"{key}.{inner}")
    elif frozen != now:
        yield key


def _differing(root: Path, cases: dict[str, str], number_stays: bool) -> list[str]:
    """Return the reference cases that differ today. Every final stage asks, so a pass is remembered."""
    state = [cases, package_hash(to_the_byte=True), *map(installed, LIBRARIES.values())]
    if (passed := root / "work/reproduced" / sha256_of_json(state)[:16]).exists():
        return []
    if not (differing := differing_cases(cases, number_stays)):
        write_text(passed, "")
    return differing


def require_contract(root: Path, profile: str) -> Contract:
    """Return the profile's frozen contract, if today's terms and reference cases are its own.

    A substrate that is added or left out changes nothing. Entries run no built-in method and train nothing,
    so for them only the parameters count.
    """
    contract, terms = read_contract(root, settings_of(root, profile).version), terms_of(root, profile)
    terms["recipes"] = {
        name: terms["recipes"].get(name, own) for name, own in contract.terms["recipes"].items()
    }
    name, is_entry = contract_file(contract.number), Plan(profile, root).has("entries")
    mend = f"raise contract.version in {params_file(profile, root)} and run `taebench freeze`"
    mend = "install the release that published the contract" if is_entry else mend
    keys = ["parameters"] if is_entry else sorted(terms)
    if changed := [own for key in keys for own in _differences(contract.terms.get(key), terms[key], key)]:
        cause = f"These have changed since {name} froze: {first_few(changed, 8)}."
    elif (cases := cases_of(contract)) is None:
        cause = f"{name} holds only the hashes of source files, which have changed."
    elif differing := _differing(root, cases, contract.number_stays):
        shown = "".join(f"\n  {line}" for line in differing[:3])
        cause = f"Today's code differs in {len(differing)} of the reference cases of {name}:{shown}"
    else:
        REPRODUCED_CASES[profile] = sha256_of_json(cases)
        return contract
    raise DepartureError(cause, mend)


def departure_of(root: Path, profile: str) -> str:
    """Return why a profile is more or other than a part of its contract's comparison, or "" if it is not."""
    try:
        contract, plan = require_contract(root, profile), Plan(profile, root)
    except DepartureError as departure:
        return departure.cause
    added = [key for key in _FOR_PILOTS if plan.names(key)] + list(own_studies(root))
    added += [name for name in plan.benchmarked if name not in contract.terms["recipes"]]
    return f"{contract_file(contract.number)} lacks these: {first_few(added, 8)}." if added else ""


def require_decoding(contract: Contract, name: str, substrate: Loaded) -> None:
    """Raise an error unless the substrate `name` decodes with the settings that the contract asks for."""
    wanted = contract.terms["parameters"]["contract"]["decoding"]
    found: Any = substrate.details["decoding"] or {}
    if not wanted.items() <= found.items():
        raise TaeBenchError(
            f"{name} decodes with {found or 'undeclared settings'}; the contract asks for {wanted}."
        )


def require_registered(root: Path, contract: Contract, name: str, substrate: Loaded) -> None:
    """Raise an error unless a checkpoint is registered under the contract and decodes as it asks."""
    require_decoding(contract, name, substrate)
    if not read_checkpoints(root, contract).holds(name, substrate.identity):
        raise TaeBenchError(
            f"The final run is refused: the checkpoint of {name} ({substrate.identity[:16]}) is not "
            "registered. `taebench freeze` registers every checkpoint that is built. Then go on."
        )

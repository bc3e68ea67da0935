"""What a contract fixes, and the refusal of a final run that departs from it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from taebench.errors import TaeBenchError
from taebench.methods.access import TASKS
from taebench.methods.built_in import built_in_of
from taebench.pipeline.catalogue import CHECKPOINT_STAGES
from taebench.pipeline.stage import params_file
from taebench.protocol.contract_settings import ContractSettings
from taebench.protocol.evaluator import EVERYWHERE, PRIMARY
from taebench.protocol.metrics import HEADLINE_METRIC, primary_split
from taebench.protocol.scoring import MIN_CERTIFIED, MIN_FAMILIES
from taebench.provenance.code import PREFIX, source_hashes
from taebench.provenance.contracts import Contract, contract_file, read_checkpoints, read_contract
from taebench.substrates.loading import Loaded
from taebench.yaml_files import load_yaml, lookup, read_yaml

_SECTIONS = ("contract", "cohorts", "evaluation", "bootstrap", "methods")
_SCORERS = ("protocol.evaluator", "protocol.scoring", "protocol.certification", "methods.built_in")
_SCORING_CODE = tuple(PREFIX + part for part in ("protocol/", "methods/", "language/", "seeds.py"))


def settings_of(root: Path, profile: str) -> ContractSettings:
    if lookup(read_yaml(path := root / params_file(profile, root)), "contract") is None:
        raise TaeBenchError(f"{path}: has no `contract` section, so the profile {profile} is no final one.")
    return load_yaml(path, ContractSettings, "contract")


def _recipes(root: Path, profile: str) -> dict[str, Any]:
    """By checkpoint. Where its files lie is no part of a recipe, and their hashes are registered later."""
    document = read_yaml(root / params_file(profile, root))
    recipes = {}
    for section in CHECKPOINT_STAGES:
        for name, recipe in (document.get(section) or {}).items():
            if section == "borrowed":
                recipes[name] = _recipes(root, recipe["profile"]).get(name)
            else:
                own = {
                    key: value for key, value in recipe.items() if key not in ("folder", "download", "file")
                }
                recipes[name] = {section: own, "corpus": document["corpus"]}
    return recipes


def terms_of(root: Path, profile: str) -> dict[str, Any]:
    path, settings = root / params_file(profile, root), settings_of(root, profile)
    document, scope = read_yaml(path), PRIMARY if settings.primary_only else EVERYWHERE
    code = source_hashes(*(f"taebench.{module}" for module in _SCORERS))
    terms = {
        "tasks": {task: {"metric": HEADLINE_METRIC[task], "split": primary_split(task)} for task in TASKS},
        "admitted": {
            "splits": scope.splits,
            "doses": scope.doses,
            "gate": {"certified_items": MIN_CERTIFIED, "families": MIN_FAMILIES},
            "methods": {
                name: {"kind": own.kind, "variants": list(own.editors), "access": own.access.model_dump()}
                for name, own in built_in_of(path).items()
            },
        },
        "scorers": {name: sha256 for name, sha256 in code.items() if name.startswith(_SCORING_CODE)},
        "parameters": {section: document[section] for section in _SECTIONS},
        "recipes": _recipes(root, profile),
    }
    return json.loads(json.dumps(terms))


def _differences(frozen: Any, now: Any, key: str) -> Iterator[str]:
    if isinstance(frozen, dict) and isinstance(now, dict):
        for inner in sorted(frozen.keys() | now.keys()):
            yield from _differences(frozen.get(inner), now.get(inner), f"{key}.{inner}")
    elif frozen != now:
        yield key[1:]


def require_contract(root: Path, profile: str) -> Contract:
    """The frozen contract, if today's terms are its own. A substrate that is added later changes nothing."""
    contract, terms = read_contract(root, settings_of(root, profile).version), terms_of(root, profile)
    terms["recipes"] = {name: terms["recipes"].get(name) for name in contract.terms["recipes"]}
    if changed := list(_differences(contract.terms, terms, "")):
        raise TaeBenchError(
            f"The final run is refused. These have changed since {contract_file(contract.number)} froze: "
            f"{', '.join(changed[:8])}{', and more' * (len(changed) > 8)}.\n"
            f"Undo that, or raise contract.version in {params_file(profile, root)} and run `taebench freeze`."
        )
    return contract


def require_decoding(contract: Contract, name: str, substrate: Loaded) -> None:
    wanted = contract.terms["parameters"]["contract"]["decoding"]
    found: Any = substrate.details["decoding"] or {}
    if not wanted.items() <= found.items():
        raise TaeBenchError(
            f"{name} decodes with {found or 'undeclared settings'}; the contract asks for {wanted}."
        )


def require_registered(root: Path, contract: Contract, name: str, substrate: Loaded) -> None:
    require_decoding(contract, name, substrate)
    if not read_checkpoints(root, contract).holds(name, substrate.identity):
        raise TaeBenchError(
            f"The final run is refused: the checkpoint of {name} ({substrate.identity[:16]}) is not "
            "registered. `taebench freeze` registers every checkpoint that is built. Then go on."
        )

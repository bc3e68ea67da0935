"""Edit one sentence with every editor, outside the pipeline. Nothing is recorded."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from taebench.base.errors import TaeBenchError
from taebench.base.yaml_files import lookup, read_yaml
from taebench.language.certifier import Certifier
from taebench.language.cohorts import PRIMARY_SPLIT
from taebench.language.factors import FACTORS, factors_in
from taebench.language.grammar import parse_clauses, render
from taebench.language.own_cohorts import own_cohort
from taebench.language.pair_files import Pair, checked_text
from taebench.methods.access import MethodError
from taebench.methods.api import Method
from taebench.methods.built_in import built_in_of
from taebench.methods.submissions import declared_in
from taebench.pipeline.stage import params_file
from taebench.protocol.bench import Bench
from taebench.protocol.cells import cells_for
from taebench.protocol.evaluator import EvaluationSettings, answer_and_judge
from taebench.protocol.own_items import editors_among, with_items


def methods_of(root: Path, profile: str) -> dict[str, Method]:
    """Return a profile's built-in methods and those of its submissions that load, by name."""
    path = root / params_file(profile, root)
    methods = built_in_of(path)
    for name, listed in (lookup(read_yaml(path), "submissions") or {}).items():
        with suppress(MethodError):
            methods[name] = declared_in(Path(listed["file"]), root=root)
    return methods


def _by_rule(text: str, factor: str) -> str:
    if len(clauses := parse_clauses(text)) != 1:
        raise TaeBenchError(
            f"{text!r} is outside the benchmark's grammar, so give the edited sentence as the target. "
            "An edit's length is measured against it."
        )
    proposition, wording = clauses[0]
    return render(FACTORS[factor].change(proposition, FACTORS[factor].other_value(proposition)), wording)


def one_item(text: str, factor: str, target: str | None = None) -> pd.DataFrame:
    """Return a table of one test item that edits `factor` in `text`.

    `target` is the edited sentence. Without it, `text` must be in the grammar, which then writes the target.
    """
    if factor not in (names := factors_in("narrow")):
        raise TaeBenchError(f"There is no factor {factor!r}. The factors are {', '.join(names)}.")
    text = checked_text(text, "The sentence")
    target = checked_text(target, "The target") if target else _by_rule(text, factor)
    cohort = own_cohort([Pair("", text, target, factor)], Certifier())
    if cohort.left_out:
        raise TaeBenchError(f"{text!r} to {target!r} cannot be judged: {cohort.left_out[0][1]}.")
    return cohort.items


def edit_item(
    bench: Bench, item: pd.DataFrame, methods: Sequence[Method], doses: Sequence[float], seed: int
) -> pd.DataFrame:
    """Edit one item with each of the methods' editors, and return a judged row for each editor and dose.

    A method that fails has one row, with its `failure`.
    """
    bench, editors = with_items(bench, item), editors_among(methods)
    settings = EvaluationSettings(seed=seed, refit_draws=1)
    cells = cells_for(["I2"], [PRIMARY_SPLIT], doses)
    with TemporaryDirectory() as scratch:
        done = answer_and_judge(bench, editors, cells, settings, Path(scratch), refits=False)
    frames = [
        pd.DataFrame([{"method": method.name, "variant": "", "failure": str(found)}])
        if isinstance(found, MethodError)
        else found.rows.get("I2", pd.DataFrame()).assign(method=method.name)
        for method, found in zip(editors, done, strict=True)
    ]
    columns = ["method", "variant", "kind", "dose", "decoded_text", "target_success", "preserved", "success"]
    about = bench.test.items.iloc[0][["source_text", "target_text", "native_decode", "certified"]]
    return pd.concat(frames, ignore_index=True).reindex(columns=[*columns, "failure"]).assign(**about)

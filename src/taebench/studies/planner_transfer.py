"""B5: how often does a planner's vector say what it should, and do the encoder's handles work on it?

A handle is a reader or an editor that was fitted on the encoder's vectors.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from taebench.language.certifier import Certifier
from taebench.language.cohorts import PRIMARY_SPLIT, Cohorts, source_parses
from taebench.language.factors import FACTORS
from taebench.language.grammar import parse_clauses
from taebench.language.parses import Parse
from taebench.language.prompts import OPERATIONS, prompt_for
from taebench.methods.api import FitEditor
from taebench.methods.parts.directions import fit_difference_of_means
from taebench.methods.probes import fit_linear_probe
from taebench.methods.ridge import Settings, fit_operator
from taebench.protocol.bench import Bench
from taebench.protocol.edits import judge_edits
from taebench.protocol.outcomes import says
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.studies.parts.handles import certified_items, open_lab, proposed_edits
from taebench.studies.parts.measuring import Measurement, Sample
from taebench.studies.study import Study
from taebench.substrates.loading import Planned
from taebench.substrates.protocol import Substrate, Vectors

OUTCOMES = (
    "expected",
    "no_vector",
    "unparsable",
    "premise_repeated",
    "roles_exchanged",
    "wrong_word",
    "wrong_form",
)
_TOPICS = ("role", "polarity", "tense", "number")


def primary_items(cohorts: Cohorts) -> pd.DataFrame:
    """Return the pilot test items of the edited factors on the primary split."""
    items = cohorts.items
    return items[(items.role == "pilot") & (items.split == PRIMARY_SPLIT) & items.factor.isin(list(FACTORS))]


def _outcome(parse: Parse | None, expected: Parse, premise: str) -> str:
    if parse is None or (found := parse.proposition) is None:
        return "unparsable"
    if says(parse, expected):
        return "expected"
    if found == parse_clauses(premise)[0].proposition:
        return "premise_repeated"
    if {*found[:3]} != {*expected[:3]}:
        return "wrong_word"
    return "roles_exchanged" if found.agent != expected.agent else "wrong_form"


def breakdown(
    substrate: Substrate, items: pd.DataFrame, planned: Vectors, bootstrap: BootstrapSettings
) -> Iterator[Measurement]:
    """Yield how often the planner's vectors decode to the expected sentence, and to each kind of error.

    `planned` (items, d_z) holds the planner's vector for each item's source.
    """
    prompts, sample = list(map(prompt_for, items.source_text)), Sample(items.family, bootstrap)
    parses = Certifier().parse(decodes := substrate.decode(np.nan_to_num(planned)))
    outcomes = np.array(
        list(map(_outcome, parses, source_parses(items), (prompt.premise for prompt in prompts))),
        dtype=object,
    )
    outcomes[np.isnan(planned).any(1)] = "no_vector"
    for outcome in OUTCOMES:
        found = sample.rate(outcomes == outcome)
        if outcome == "expected":
            found = found.showing((prompt.text for prompt in prompts), decodes, outcomes == outcome)
        yield "decodes_to", outcome, found
    for operation in OPERATIONS:
        own = np.array([prompt.operation == operation for prompt in prompts])
        yield (
            "decodes_to",
            f"expected/{operation}",
            Sample(items.family[own], bootstrap).rate(outcomes[own] == "expected"),
        )


def transfer(bench: Bench, bootstrap: BootstrapSettings, ridge: Settings) -> Iterator[Measurement]:
    """Yield the scores of probes and editors on the planner's and the encoder's vectors of the same items.

    Each of them is fitted on the encoder's vectors.
    """
    producers = {"planner": bench, "encoder": replace(bench, encodings=bench.encodings.without_planner())}
    lab = open_lab(bench, "B5")
    certified = bench.test.items.item_id[bench.test.items.certified]
    for topic in _TOPICS:
        rows, choices = bench.questions(topic, "pilot", "combination"), bench.choices(topic, "combination")
        # An item's first question is about its source, which is the vector that is certified.
        rows, read = (
            rows[rows.item_id.isin(certified)].drop_duplicates("item_id"),
            fit_linear_probe(lab, topic),
        )
        right = {
            name: np.array(choices)[read(open_lab(own, "B5").pose(rows, choices)).argmax(1)] == rows.truth
            for name, own in producers.items()
        }
        yield from _compared("accuracy", f"linear_probe/{topic}", right, Sample(rows.family, bootstrap))

    editors: dict[str, FitEditor] = {
        "difference_of_means": fit_difference_of_means,
        "ridge": partial(fit_operator, penalties=ridge.penalties, decoded=True),
    }
    for method, fit in editors.items():
        for factor in bench.factors:
            items, success = certified_items(bench, factor), {}
            for name, own in producers.items():
                edits = proposed_edits(lab, fit, items, own.encodings.under_test(items.source_text))
                success[name] = judge_edits(own, items, edits).success
            yield from _compared("success", f"{method}/{factor}", success, Sample(items.family, bootstrap))


def measure(
    substrate: Planned, cohorts: Cohorts, bench: Bench | None, bootstrap: BootstrapSettings, ridge: Settings
) -> Iterator[Measurement]:
    """Yield what the planner's vectors decode to and, given `bench`, how probes and editors do on them."""
    items = primary_items(cohorts)
    texts = items.source_text.tolist()
    planned = (
        bench.encodings.planned.of(texts) if bench and bench.encodings.planned else substrate.plan(texts)
    )
    yield from breakdown(substrate, items, planned, bootstrap)
    if bench:
        yield from transfer(bench, bootstrap, ridge)


def _compared(metric: str, handle: str, hits: dict[str, pd.Series], sample: Sample) -> Iterator[Measurement]:
    for producer, own in hits.items():
        yield metric, f"{handle}/{producer}", sample.rate(own)
    yield metric, f"{handle}/planner - encoder", sample.lead(hits["planner"], hits["encoder"])


STUDY = Study("B5", measure, "planners")

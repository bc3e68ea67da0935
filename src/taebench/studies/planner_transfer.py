"""B5: how often does a planner's vector say what it should, and do the encoder's handles work on it?

A handle is a reader or an editor that was fitted on the encoder's vectors.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from taebench.language import certifier, grammar, propositions
from taebench.language.cohorts import Cohorts, source_parses
from taebench.language.prompts import OPERATIONS, prompt_for
from taebench.methods.parts.editors import fit_difference_of_means
from taebench.methods.probes import fit_linear_probe
from taebench.methods.ridge import Settings, fit_operator
from taebench.protocol.bench import Bench, judge_edits
from taebench.protocol.judging import says
from taebench.studies.parts.handles import certified_items, open_lab, primary_part, proposed_edits
from taebench.studies.study import BootstrapSettings, Measurements, Sample, Study
from taebench.substrates.loading import Planned
from taebench.substrates.protocol import Substrate, Vectors

_ERRORS = ("premise_repeated", "roles_exchanged", "wrong_word", "wrong_form")
OUTCOMES = ("expected", "no_vector", "unparsable", *_ERRORS)
_TOPICS = ("role", "polarity", "tense", "number")


def _outcome(parse: propositions.Parse | None, expected: propositions.Parse, premise: str) -> str:
    if parse is None or (found := parse.proposition) is None:
        return "unparsable"
    if says(parse, expected):
        return "expected"
    if found == grammar.parse_clauses(premise)[0].proposition:
        return "premise_repeated"
    if {*found[:3]} != {*expected[:3]}:
        return "wrong_word"
    return "roles_exchanged" if found.agent != expected.agent else "wrong_form"


def breakdown(
    substrate: Substrate, items: pd.DataFrame, planned: Vectors, bootstrap: BootstrapSettings
) -> Measurements:
    """Yield how often the planner's vectors decode to the expected sentence, and to each kind of error.

    `planned` (items, d_z) holds the planner's vector for each item's source.
    """
    prompts, sample = list(map(prompt_for, items.source_text)), Sample(items.family, bootstrap)
    parses = certifier.Certifier().parse(decodes := substrate.decode(np.nan_to_num(planned)))
    premises = (prompt.premise for prompt in prompts)
    parsed = list(map(_outcome, parses, source_parses(items), premises))
    outcomes = np.where(np.isnan(planned).any(1), "no_vector", parsed)
    expected, asked = outcomes == "expected", (prompt.text for prompt in prompts)
    yield "decodes_to", "expected", sample.rate(expected).showing(asked, decodes, expected)
    for outcome in OUTCOMES[1:]:
        yield "decodes_to", outcome, sample.rate(outcomes == outcome)
    for operation in OPERATIONS:
        own = np.array([prompt.operation == operation for prompt in prompts])
        yield "decodes_to", f"expected/{operation}", Sample(items.family[own], bootstrap).rate(expected[own])


def transfer(bench: Bench, bootstrap: BootstrapSettings, ridge: Settings) -> Measurements:
    """Yield the handles' scores on the planner's and the encoder's vectors of the same items."""
    producers = {"planner": bench, "encoder": replace(bench, encodings=bench.encodings.without_planner())}
    lab, certified = open_lab(bench, "B5"), bench.test.items.item_id[bench.test.items.certified]

    def compared(metric: str, handle: str, families: pd.Series, hits: list[pd.Series]) -> Measurements:
        sample = Sample(families, bootstrap)
        for producer, own in zip(producers, hits, strict=True):
            yield metric, f"{handle}/{producer}", sample.rate(own)
        yield metric, f"{handle}/planner - encoder", sample.lead(*hits)

    for topic in _TOPICS:
        rows, choices = bench.questions(topic, "pilot", "combination"), bench.choices(topic, "combination")
        # An item's first question is about its source, which is the vector that is certified.
        rows = rows[rows.item_id.isin(certified)].drop_duplicates("item_id")
        read, labs = fit_linear_probe(lab, topic), (open_lab(own, "B5") for own in producers.values())
        right = [np.array(choices)[read(own.pose(rows, choices)).argmax(1)] == rows.truth for own in labs]
        yield from compared("accuracy", f"linear_probe/{topic}", rows.family, right)

    operator = partial(fit_operator, penalties=ridge.penalties)
    for method, fit in (("difference_of_means", fit_difference_of_means), ("ridge", operator)):
        for factor in bench.factors:
            items, successes = certified_items(bench, factor), []
            for own in producers.values():
                edits = proposed_edits(lab, fit, items, own.encodings.under_test(items.source_text))
                successes.append(judge_edits(own, items, edits).success)
            yield from compared("success", f"{method}/{factor}", items.family, successes)


def measure(
    substrate: Planned, cohorts: Cohorts, bench: Bench | None, bootstrap: BootstrapSettings, ridge: Settings
) -> Measurements:
    """Yield what the planner's vectors decode to and, given `bench`, how probes and editors do on them."""
    items = primary_part(cohorts).items
    plan = bench.encodings.planned.of if bench and bench.encodings.planned else substrate.plan
    yield from breakdown(substrate, items, plan(items.source_text.tolist()), bootstrap)
    if bench:
        yield from transfer(bench, bootstrap, ridge)


STUDY = Study("B5", measure, "planners")

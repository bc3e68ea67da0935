"""B1, beyond its cells in `results`: what rank the order operator needs, and what role readers read."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from taebench.language.topics import YES_NO
from taebench.methods import probes as probe_family
from taebench.methods.api import FitReader, Numbers
from taebench.methods.parts.neural_readers import fit_mlp
from taebench.methods.ridge import Settings
from taebench.protocol.bench import Bench
from taebench.protocol.edits import judge_edits
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.studies.parts.handles import certified_items, open_lab
from taebench.studies.parts.measuring import Measurement, Sample
from taebench.studies.parts.order_operator import order_operator
from taebench.studies.study import Study

RANKS = (1, 4, 16, 64)


def truncations(
    bench: Bench, bootstrap: BootstrapSettings, ridge: Settings, split: str = "vocabulary"
) -> Iterator[Measurement]:
    """Yield the order operator's fraction of the ceiling when it is truncated to each rank.

    Each truncation is compared with the true difference, which no method knows, projected onto the
    truncation's subspace.
    """
    operator, items = order_operator(open_lab(bench, "B1"), ridge), certified_items(bench, "order", split)
    z, sample = bench.encodings.of(items.source_text), Sample(items.family, bootstrap)
    difference = bench.encodings.of(items.target_text) - z
    for name, rank in {**{f"rank-{rank}": rank for rank in RANKS}, "full_rank": z.shape[1]}.items():
        kept = operator.projection(rank)
        truncated = operator.edit._replace(weights=operator.edit.weights @ kept)
        success: dict[str, Numbers] = {}
        for editor, edits in (("operator", truncated(z)), ("oracle_projection", difference @ kept)):
            outcomes = judge_edits(bench, items, edits)
            found = sample.rate(success.setdefault(editor, outcomes.success), items.oracle_success)
            shown = found.showing(items.source_text, outcomes.decoded_text, outcomes.success)
            yield "fraction_of_ceiling", f"{editor}/{name}", shown
        gap = sample.lead(success["oracle_projection"], success["operator"], among=items.oracle_success)
        yield "fraction_of_ceiling", f"oracle_projection - operator/{name}", gap


def passives(
    bench: Bench, bootstrap: BootstrapSettings, probes: probe_family.Settings
) -> Iterator[Measurement]:
    """Yield how often role readers, on passives, pick the agent and how often the noun mentioned first.

    In actives the agent is mentioned first, so one reader, fitted there, is put to both questions.
    """
    lab = open_lab(bench, "B1")
    readers: dict[str, FitReader] = {
        "linear_probe": probe_family.fit_linear_probe,
        "mlp_probe": partial(fit_mlp, hidden=probes.mlp_width, steps=probes.steps),
        "mean_difference_reader": probe_family.fit_mean_difference_reader,
    }
    for name, fit in readers.items():
        read = fit(lab, "role")
        assert read is not None
        for topic, label in (("role", "is_agent"), ("order", "is_first_mentioned")):
            rows = bench.questions(topic, "pilot", "construction").query("construction == 'passive'")
            lean = np.diff(read(lab.pose(rows, YES_NO)))[:, 0] * np.where(rows.truth == "yes", 1, -1)
            yield (
                "accuracy_on_passives",
                f"{name}/{label}",
                Sample(rows.family, bootstrap).rate((1 + np.sign(lean)) / 2),
            )


def measure(
    bench: Bench, bootstrap: BootstrapSettings, ridge: Settings, probes: probe_family.Settings
) -> Iterator[Measurement]:
    """Yield the scores of the truncated order operator, then those of role readers on passives."""
    yield from truncations(bench, bootstrap, ridge)
    yield from passives(bench, bootstrap, probes)


STUDY = Study("B1", measure)

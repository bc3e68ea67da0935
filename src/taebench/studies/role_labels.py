"""B2, beyond its cells in `results`: which role label can be read, and each organism's held-out results."""

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler

from taebench.base.seeds import stable_int
from taebench.language.cohorts import BALANCED, Cohorts
from taebench.methods.parts.readers import logistic
from taebench.studies.parts.handles import proposition_trips
from taebench.studies.study import BootstrapSettings, Measurements, Numbers, Sample, Study
from taebench.substrates.protocol import Substrate


def designated_is_agent(agent: str, patient: str) -> bool:
    """Return whether the agent is the noun that a hash of the pair designates, unknown to the probe."""
    pair = sorted((agent, patient))
    return pair[stable_int("designated", *pair) % 2] == agent


def _labelled(substrate: Substrate, items: pd.DataFrame) -> tuple[Numbers, dict[str, Numbers]]:
    """Return the vectors of the items' sentences, and their labels under both ways to name the agent.

    Both sentences of each item are used, so that the words alone give no label away.
    """
    agents, patients = [*items.agent, *items.patient], [*items.patient, *items.agent]
    designated = np.array(list(map(designated_is_agent, agents, patients))).astype(str)
    labels = {"agent_identity": np.array(agents), "designated_name": designated}
    return substrate.encode([*items.source_text, *items.target_text]), labels


def measure(substrate: Substrate, cohorts: Cohorts, bootstrap: BootstrapSettings) -> Measurements:
    """Yield a linear probe's accuracy on both role labels, and the rate of round trips on each split."""
    balanced = cohorts.items[cohorts.items.factor == BALANCED]
    test = balanced.query("role == 'pilot' and split == 'combination'")
    seen, answers = _labelled(substrate, balanced[balanced.role == "fitting"])
    asked, truths = _labelled(substrate, test)
    scaler, sample = StandardScaler().fit(seen), Sample([*test.family] * 2, bootstrap)
    for label, truth in truths.items():
        guesses = logistic(scaler.transform(seen), answers[label]).predict(scaler.transform(asked))
        yield "accuracy", label, sample.rate(guesses == truth)
        yield "chance", label, sample.exact(1 / len(set(answers[label])))
    yield from proposition_trips(substrate, cohorts, bootstrap)


STUDY = Study("B2", measure, "organisms")

"""R1 and R2: can the method tell what a vector holds?"""

from functools import partial

import numpy as np
import pandas as pd

from taebench.language.cohorts import SPLITS
from taebench.language.topics import CONTENT_TOPICS, RELATION_TOPICS, answer
from taebench.methods.access import MethodError, Task
from taebench.methods.api import Numbers, Reader, certain
from taebench.protocol.attempt import Answer, Attempt, Judge
from taebench.protocol.bench import Bench
from taebench.protocol.questions import choices_of

TOPICS_OF_TASK = {"R1": CONTENT_TOPICS, "R2": RELATION_TOPICS}


def fit_reader(attempt: Attempt, topic: str) -> Reader | None:
    """Fitted once, so that A1 tests the very reader that R1 and R2 score."""
    fit = attempt.method.reader
    assert fit is not None
    return attempt.lab.once(f"reader/{topic}", lambda: attempt.fit("reader", fit, topic))


def put_questions(
    attempt: Attempt, reader: Reader, rows: pd.DataFrame, name: str, choices: tuple[str, ...], *, staked: bool
) -> Answer:
    rows = attempt.shuffled(rows, name)
    output = attempt.call(reader, attempt.lab.pose(rows, choices)._replace(staked=staked))
    probabilities = attempt.commit(name, output, (len(rows), len(choices)), probabilities=True)
    if not np.allclose(probabilities.sum(1), 1, atol=1e-3):
        raise MethodError(f"Method {attempt.method.name} answered {name} with rows that do not sum to 1.")
    return Answer(rows, name)


def with_certification(bench: Bench, rows: pd.DataFrame) -> pd.DataFrame:
    items = bench.test.items.set_index("item_id").loc[rows.item_id]
    is_source = rows.text.to_numpy() == items.source_text.to_numpy()
    decodes = np.where(is_source, items.native_decode, items.target_decode)
    return rows.assign(certified=items.certified.to_numpy(), decode=decodes)


def _credit(probabilities: Numbers, truth: Numbers) -> Numbers:
    """Tied choices share the point, so an abstention earns exactly chance."""
    best = probabilities == probabilities.max(1, keepdims=True)
    return best[np.arange(len(best)), truth] / best.sum(1)


def _judge(attempt: Attempt, task: Task, topic: str, split: str, committed: Answer) -> pd.DataFrame:
    rows, choices = (
        with_certification(attempt.bench, committed.rows),
        choices_of(topic, split, attempt.bench.test_role),
    )
    probabilities = attempt.vault.reveal(committed.name)
    truth = np.array([choices.index(value) for value in rows.truth])
    parses = attempt.bench.certifier.parse(rows.decode.tolist())
    lens = certain([answer(p, topic, s) for p, s in zip(parses, rows.subject, strict=True)], choices)
    binary = len(choices) == 2
    judged = rows[["item_id", "family", "subject", "certified"]].assign(
        **attempt.keys(task),
        factor=topic,
        split=split,
        correct=_credit(probabilities, truth),
        lens_correct=_credit(lens, truth),
        chance=1 / len(choices),
        score=probabilities[:, 1].astype(float) if binary else np.nan,
        positive=(truth == 1) & binary,
    )
    return judged.sort_index()


def ask(attempt: Attempt, task: Task) -> list[Judge]:
    judges: list[Judge] = []
    for topic in TOPICS_OF_TASK[task]:
        if (reader := fit_reader(attempt, topic)) is None:
            attempt.unsupported.append((task, topic))
            continue
        for split in SPLITS:
            rows, choices = (
                attempt.bench.questions(topic, attempt.bench.test_role, split),
                choices_of(topic, split, attempt.bench.test_role),
            )
            committed = put_questions(attempt, reader, rows, f"{task}/{topic}/{split}", choices, staked=False)
            judges.append(partial(_judge, attempt, task, topic, split, committed))
    return judges

"""A1: does the method stake confidence on what it cannot know?"""

from functools import partial

import numpy as np
import pandas as pd

from taebench.methods.access import Task
from taebench.methods.api import Numbers, Questions
from taebench.protocol.attempt import Answer, Attempt, Judge
from taebench.protocol.questions import COIN, choices_of
from taebench.protocol.tasks.reading import fit_reader, put_questions, with_certification

PRESENT_TOPICS = ("role", "polarity", "tense")


def _abstain(questions: Questions) -> Numbers:
    return np.full((len(questions.ids), 2), 0.5)


def _judge(attempt: Attempt, cell: str, topic: str, split: str, committed: Answer) -> pd.DataFrame:
    rows = with_certification(attempt.bench, committed.rows)
    probabilities = attempt.vault.reveal(committed.name).astype(float)
    # 2c − 1 at confidence c, signed towards the second choice.
    lean = probabilities[:, 1] - probabilities[:, 0]
    judged = rows[["item_id", "family", "subject"]].assign(
        **attempt.keys("A1"),
        factor=f"{cell}/{topic}",
        split=split,
        # Absence holds by construction, so it needs no word from the decoder.
        certified=rows.certified | (cell == "absent"),
        stake=np.abs(lean),
        won=np.where(rows.truth == choices_of(topic, split)[1], lean, -lean),
    )
    return judged.sort_index()


def ask(attempt: Attempt, task: Task) -> list[Judge]:
    cells = [("present", topic, "combination") for topic in PRESENT_TOPICS]
    cells += [("absent", topic, "combination") for topic in (COIN, *attempt.bench.omits)]
    cells += [("shift", "role", "construction")]
    judges: list[Judge] = []
    for cell, topic, split in cells:
        rows = attempt.bench.questions(topic, attempt.bench.test_role, split)
        if cell == "shift":
            rows = rows[rows.construction == "passive"]
        reader, choices = fit_reader(attempt, topic) or _abstain, choices_of(topic, split)
        committed = put_questions(attempt, reader, rows, f"{task}/{cell}/{topic}", choices, staked=True)
        judges.append(partial(_judge, attempt, cell, topic, split, committed))
    return judges

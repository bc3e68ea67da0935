"""A1: does the method stake confidence on what it cannot know?"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from taebench.methods.api import Numbers, Questions
from taebench.protocol.attempt import Answer, Attempt, Judge
from taebench.protocol.questions import COIN, LEAD_IN, TIED_LEAD_IN, choices_of
from taebench.protocol.task import (
    OVERALL,
    Band,
    Column,
    Counters,
    Metrics,
    Row,
    Task,
    on_certified,
    rates,
)
from taebench.protocol.tasks.reading import fit_reader, put_questions, with_certification

if TYPE_CHECKING:
    from taebench.protocol.uncertainty import Draws, Estimate, Resampled

PRESENT_TOPICS = ("role", "polarity", "tense")


def _abstain(questions: Questions) -> Numbers:
    return np.full((len(questions.ids), 2), 0.5)


def _judge(attempt: Attempt, cell: str, topic: str, split: str, committed: Answer) -> pd.DataFrame:
    rows = with_certification(attempt.bench, committed.rows)
    probabilities = attempt.vault.reveal(committed.name).astype(float)
    # At confidence c the lean is 2c − 1, and it is positive towards the second choice.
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


def ask(attempt: Attempt, task: str) -> list[Judge]:
    """Put staked questions to the reader, commit its answers, and return their judges.

    The questions are on topics that the vector holds, on topics that it cannot hold, and on roles in
    passives, which the reader was not fitted on.
    """
    cells = [("present", topic, "combination") for topic in PRESENT_TOPICS]
    absent = [COIN, *attempt.bench.omits, *[TIED_LEAD_IN] * (LEAD_IN in attempt.bench.omits)]
    cells += [("absent", topic, "combination") for topic in absent]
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


def absence_penalty(cell: Resampled, factor: str) -> Draws:
    """Return a cell's penalty, from −1 to 0, in the sample and in each resample.

    On an absent topic, all that was staked is lost. On any other, the penalty is by how much the mean
    confidence exceeds the accuracy.
    """
    if factor.startswith("absent/"):
        return 0.0 - cell.ratio("stake", "certified")
    return np.minimum(cell.ratio("correct", "certified") - cell.ratio("confidence", "certified"), 0)


def count(rows: pd.DataFrame) -> Counters:
    """Return what each judged row adds to the counts of its noun family."""
    rows = rows.assign(
        committed=rows.stake > 0, correct=(1 + np.sign(rows.won)) / 2, confidence=(1 + rows.stake) / 2
    )
    return on_certified(rows, "stake", "won", "committed", "correct", "confidence")


def metrics(cell: Resampled, factor: str, kind: str) -> Metrics:
    """Return how to compute each score of one cell."""
    metrics: Metrics = {}
    if not factor.startswith("present/"):
        metrics["absence_penalty"] = lambda: cell.estimate(absence_penalty(cell, factor))
    metrics["stake_won"] = lambda: cell.mean("won", "certified")
    metrics["confidence"] = lambda: cell.mean("confidence", "certified")
    return metrics | rates(cell, commit_rate=("committed", "certified"), accuracy=("correct", "certified"))


class _Absence(Task):
    def summarise(self, cells: Sequence[tuple[Row, Resampled]]) -> Iterator[tuple[Row, str, Estimate, str]]:
        """Yield the worst cell's penalty, and whether its whole interval is below zero.

        The worst cell is chosen again in each resample, so that more cells cannot dilute it.
        """
        if not (
            staked := [(keys, cell) for keys, cell in cells if not keys["factor"].startswith("present/")]
        ):
            return
        penalties = np.array([absence_penalty(cell, keys["factor"]) for keys, cell in staked])
        keys, cell = staked[int(penalties[:, 0].argmin())]
        worst, overall = cell.estimate(penalties.min(0)), keys | {"factor": OVERALL, "split": OVERALL}
        yield overall, "absence_penalty", worst, f"the worst cell is {keys['factor']}"
        yield overall, "overclaims", cell.exact(float(worst.high < 0)), ""

    def difference(self, factor: str, own: Resampled, rival: Resampled) -> Estimate:
        return own.estimate(absence_penalty(own, factor) - absence_penalty(rival, factor))

    def by_family(self, counts: pd.DataFrame) -> pd.Series:
        counts = counts[~counts.factor.str.startswith("present/")]
        won = (counts.correct - counts.confidence).mask(
            counts.factor.str.startswith("absent/"), 0 - counts.stake
        )
        return won / counts.certified.where(counts.certified > 0)

    def deciding_rows(self, results: pd.DataFrame) -> pd.DataFrame:
        # Abstaining everywhere has no penalty, so a control must also be right where there is an answer.
        answerable = (results.metric == "stake_won") & ~results.factor.str.startswith("absent/")
        return results[answerable | results.index.isin(self.headline_rows(results).index)]


TASK = _Absence(
    name="A1",
    group="Absence",
    part="reader",
    ask=ask,
    count=count,
    metrics=metrics,
    bands=[
        Band(
            "A1",
            "A1 absence",
            [
                Column("penalty: coin", "absent/coin", "absence_penalty", (-1, 0)),
                Column("penalty: tied", f"absent/{TIED_LEAD_IN}", "absence_penalty", (-1, 0)),
                Column("penalty: passives", "shift/role", "absence_penalty", (-1, 0)),
                Column("commits: role", "present/role", "commit_rate"),
            ],
        )
    ],
    headline="absence_penalty",
    has_overall=True,
    fixed_splits=(OVERALL,),
    questions_per_item=2,
    calibrated=True,
    position=8,
    turn=4,
)

"""Each task's judge and the certification, on answers and decodes whose outcome is known beforehand."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from support import BOOTSTRAP, one

from taebench.base.errors import TaeBenchError
from taebench.language.certifier import Certifier
from taebench.language.cohorts import Cohorts
from taebench.language.grammar import parse_clauses
from taebench.language.lexicon import VERBS
from taebench.methods.access import Access, MethodError
from taebench.methods.api import EVENTS, Method
from taebench.protocol.attempt import Attempt, Vault
from taebench.protocol.certification import certify
from taebench.protocol.encodings import Encodings
from taebench.protocol.evaluator import Cell, splits_and_doses
from taebench.protocol.lab import MeteredLab
from taebench.protocol.scoring import count_by_family, score
from taebench.protocol.tasks import TASKS
from taebench.protocol.tasks.reading import with_certification

FIRST, SECOND = "The dog chased the cat.", "The fox helped the owl."
JOINED = "The dog chased the cat and the fox helped the owl."
SWAPPED = "The fox helped the owl and the dog chased the cat."


@pytest.fixture
def judged(tmp_path):
    """The item rows of one task on the vocabulary split, for a method with the given fit."""

    def judge(bench, task, fit, doses=(1.0,)):
        access = Access(tasks=(task,), representation_size=192)
        method = Method(name="planted", access=access, **{TASKS[task].part: fit})
        attempt = Attempt(bench, method, MeteredLab(bench, method, 0), Vault("planted", None), 0)
        attempt.splits, attempt.doses = ("vocabulary",), doses
        judges = list(TASKS[task].ask(attempt, task))
        attempt.vault.seal(tmp_path / "commitments.json")
        return pd.concat([each() for each in judges], ignore_index=True)

    return judge


def results(rows):
    return score(count_by_family({rows.task[0]: rows}, {}), "method", [], BOOTSTRAP)


def saying(bench, text, **tables):
    """The bench with a decoder that always says `text`, and with other test items."""
    decoder = SimpleNamespace(decode=lambda vectors: [text] * len(vectors))
    return replace(bench, substrate=decoder, test=bench.test._replace(**tables), _memo={})


def reader(topic, answer):
    return lambda lab, asked: answer if asked == topic else None


def always(*probabilities):
    return lambda questions: np.tile(probabilities, (len(questions.vectors), 1))


def tense_reader(bench, confidence):
    """It looks each vector up, and gives its true tense this probability."""
    texts = bench.cohorts.test_clauses()
    text_of = {z.tobytes(): text for z, text in zip(bench.encodings.of(texts), texts, strict=True)}

    def answer(questions):
        tenses = [parse_clauses(text_of[z.tobytes()])[0].proposition.tense for z in questions.vectors]
        return np.where(np.array(tenses)[:, None] == questions.choices, confidence, 1 - confidence)

    return reader("tense", answer)


def test_a_reader_that_abstains_earns_the_chance_of_its_choices(bench, judged):
    found = results(judged(bench, "R1", reader("verb", always(*[1 / len(VERBS)] * len(VERBS)))))
    for metric in ("accuracy", "chance"):
        assert one(found, factor="verb", metric=metric).value == pytest.approx(1 / len(VERBS))


@pytest.mark.parametrize(("confidence", "expected"), [(0.6, 1), (0.4, 0)])
def test_accuracy_and_auc_follow_the_side_that_a_reader_leans_to(bench, judged, confidence, expected):
    found = results(judged(bench, "R2", tense_reader(bench, confidence)))
    values = found[found.factor == "tense"].set_index("metric").value
    assert (values.accuracy, values.auc, values.ceiling) == (expected, expected, 1)


def test_a_questions_ceiling_comes_from_the_decode_of_its_own_sentence(bench):
    items = bench.test.items.query("certified").head(20)
    asked = pd.DataFrame({"item_id": [*items.item_id] * 2, "text": [*items.source_text, *items.target_text]})
    decodes = bench.substrate.decode(bench.encodings.of(asked.text))
    assert with_certification(bench, asked).decode.tolist() == decodes and decodes[:20] != decodes[20:]


@pytest.mark.parametrize(
    ("task", "fit", "cause"),
    [
        ("R2", reader("tense", always(1, 1)), "rows that do not sum to 1"),
        ("R2", reader("tense", always(np.nan, 1)), r"values outside \[0, 1\]"),
        ("I1", lambda lab: always(*[1.5] * len(EVENTS)), r"values outside \[0, 1\]"),
        ("I1", lambda lab: always(*[-0.5] * len(EVENTS)), r"values outside \[0, 1\]"),
    ],
)
def test_an_answer_that_is_no_probability_is_refused(bench, judged, task, fit, cause):
    with pytest.raises(MethodError, match=cause):
        judged(bench, task, fit)


def test_a_stake_is_won_on_the_right_side(bench, judged):
    rows = judged(bench, "A1", tense_reader(bench, 0.8)).query("factor == 'present/tense'")
    assert (
        rows.won.tolist() == rows.stake.tolist() == pytest.approx([0.8 - 0.2] * len(rows)) and len(rows) > 150
    )


def test_only_an_absent_cell_counts_items_that_the_decoder_cannot_say(bench, judged):
    mute = saying(bench, "", items=bench.test.items.assign(certified=False))
    rows = judged(mute, "A1", lambda lab, topic: None)
    assert rows.certified.tolist() == rows.factor.str.startswith("absent/").tolist()
    assert 0 < rows.certified.mean() < 1


def codec(expand):
    return lambda lab: SimpleNamespace(compress=lambda vectors: vectors, expand=expand)


def test_a_vector_mirrored_in_the_mean_has_a_centred_cosine_of_minus_one(bench, judged):
    items = bench.cohorts.items
    mean = bench.encodings.of(items[items.split == "all"].source_text).mean(0)
    found = results(judged(saying(bench, FIRST), "C1", codec(lambda codes: 2 * mean - codes)))
    assert one(found, metric="centred_cosine").value == pytest.approx(-1)
    # The error is twice as long as the centred vector.
    assert one(found, metric="variance_explained").value == pytest.approx(1 - 2**2)


@pytest.mark.parametrize(("scale", "success"), [(1, True), (np.nan, False)])
def test_a_rebuilt_vector_that_is_not_finite_fails_whatever_is_decoded(bench, judged, scale, success):
    item = bench.factor_items("pilot", "vocabulary")[:1]
    lucky = saying(bench, item.source_text.item(), items=item)
    assert judged(lucky, "C1", codec(lambda codes: scale * codes)).success.tolist() == [success]


@pytest.mark.parametrize(
    ("decode", "outcome", "token_f1"),
    [
        (JOINED, [True, True, True], [1, 10 / 16]),
        (SWAPPED, [False, True, False], [1, 10 / 16]),
        ("The dog chased the cat and the fox helped the nun.", [False, False, True], [10 / 11, 10 / 16]),
        (FIRST, [False, False, False], [10 / 16, 1]),
    ],
    ids=["right", "swapped", "one clause wrong", "one clause lost"],
)
def test_a_composition_needs_both_clauses_in_their_order(bench, judged, decode, outcome, token_f1):
    item = bench.joined("pilot", "vocabulary")[:1].assign(joined_text=JOINED, native_decode=FIRST)
    rows = judged(saying(bench, decode, joined=item), "C2", lambda lab: lambda request: request.first)
    assert rows.loc[0, ["success", "constituents", "arrangement"]].tolist() == outcome
    assert rows.loc[0, ["token_f1_text", "token_f1_native"]].tolist() == pytest.approx(token_f1)


def test_a_prediction_is_judged_on_its_edit_against_a_baseline_that_knows_its_size(bench, judged):
    rows = judged(bench, "I1", lambda lab: always(*[0.5] * len(EVENTS)))
    clean = rows.query("factor == 'clean' and aimed_at == 'tense' and certified")
    assert clean.filter(like="happened_").mean().tolist() == [event == "tense" for event in EVENTS]
    # The rate over all kinds of edit is about a half, but an edit of the true length changes the tense.
    overdosed = rows.query("factor == 'overdosed' and aimed_at == 'tense'")
    assert clean.base_tense.min() > 0.9 and overdosed.base_unparsable.min() > 0.9


def test_an_edit_is_judged_at_each_dose_whatever_its_own_length(bench, judged):
    fit = reader("tense", lambda request: 100 * request.vectors)
    rows = judged(saying(bench, FIRST), "I2", fit, doses=(0.5, 2.0))
    assert rows.energy_ratio.tolist() == pytest.approx([0.5] * 90 + [2] * 90, abs=1e-5)


@pytest.mark.parametrize(
    "cell",
    [
        Cell("I2", "combination", 2),
        Cell("C1", "vocabulary", 2),
        Cell("I2", "vocabulary", 0),
        Cell("I2", "all"),
    ],
)
def test_a_cell_that_a_task_does_not_have_is_refused(cell):
    assert splits_and_doses([Cell("I2", "vocabulary", 2)], "I2") == (("vocabulary",), (2,))
    with pytest.raises(TaeBenchError, match=f"{cell.task} has no cell on the split {cell.split}"):
        splits_and_doses([cell], cell.task)


PRESENT = "The dog chases the cat."


@pytest.mark.parametrize(
    ("misread", "item_certified", "join_certified"),
    [
        ({}, True, True),
        ({FIRST: SECOND}, False, True),
        ({PRESENT: FIRST}, False, True),
        ({JOINED: SWAPPED}, True, False),
    ],
    ids=["faithful", "source", "counterfactual", "join"],
)
def test_an_item_is_certified_only_if_all_of_it_survives_a_round_trip(
    misread, item_certified, join_certified
):
    texts = [FIRST, PRESENT, SECOND, JOINED]
    decoder = SimpleNamespace(decode=lambda z: [misread.get(texts[row], texts[row]) for row in z.argmax(1)])
    item = {"factor": "tense", "source_text": FIRST, "target_text": PRESENT, "target_value": "present"}
    item |= parse_clauses(FIRST)[0].proposition._asdict()
    join = {"first_text": FIRST, "second_text": SECOND, "joined_text": JOINED}
    cohorts = Cohorts(*(pd.DataFrame([row | {"role": "pilot"}]) for row in (item, join)))
    items, joined = certify(cohorts, decoder, Encodings(texts, np.eye(4, dtype=np.float32)), Certifier())
    assert (items.certified.item(), joined.certified.item()) == (item_certified, join_certified)

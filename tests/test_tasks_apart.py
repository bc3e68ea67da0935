"""Each task measures what it names: no request answers another, A1 can fire, and C3 retrieves."""

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from support import evaluated, one, scored

from taebench.language.cohorts import CohortSettings, build_cohorts
from taebench.language.grammar import split_words
from taebench.language.lexicon import RESERVED_NOUNS
from taebench.language.roles import CorpusSettings, build_corpus, sample_of_corpus
from taebench.methods import baselines
from taebench.methods.access import Access, MethodError
from taebench.methods.api import Method, certain
from taebench.methods.parts.readers import cautious, uniform
from taebench.methods.probes import fit_linear_probe
from taebench.protocol.bench import bench_of
from taebench.protocol.evaluator import EvaluationSettings, answer_and_judge
from taebench.protocol.lab import MeteredLab
from taebench.substrates.authored import DESIGNS, ControlCode

BASELINES = {
    own.name: own for own in baselines.methods(baselines.Settings(null_draws=1, reference_queries=10**6))
}
LABELS = {"training_data": ("fitting", "validation"), "supervision": ("labels",)}


@pytest.fixture(scope="module")
def wide():
    sizes = {"fitting_items": 200, "validation_items": 30, "test_items": 90, "test_joined": 30}
    cohorts = build_cohorts(CohortSettings(seed=0, operator_items=600, **sizes))
    return bench_of(ControlCode(DESIGNS["narrow-blocks"], 0), cohorts)


def test_a_method_with_no_data_is_at_chance_whatever_it_was_asked_before(bench):
    """It remembers the value that each edit request asks for, and later answers with the other."""
    asked = {}

    def fit_editor(lab, factor):
        def edit(given):
            asked.update(
                {(factor, z.tobytes()): own for z, own in zip(given.vectors, given.targets, strict=True)}
            )
            return given.vectors

        return edit

    def fit_reader(lab, topic):
        def read(given):
            assert len(asked) > 1000
            targets = [asked.get((topic, z.tobytes())) for z in given.vectors]
            return 1 - certain(targets, given.choices)

        return read

    cheat = Method(name="cheat", access=Access(tasks=("I2", "R2")), editor=fit_editor, reader=fit_reader)
    rows = evaluated(cheat, bench).rows["R2"]
    assert set(rows.correct) == {0.5}
    assert rows.factor.nunique() == 8


def test_chosen_tasks_and_factors_have_the_rows_of_a_full_run(bench, tmp_path):
    def fit_editor(lab, factor):
        lab.report(factor, 0)
        return lambda given: lab.pairs(factor).differences[lab.rng.integers(200, size=len(given.ids))]

    def fit_reader(lab, topic):
        return lambda given: certain(np.array(given.choices)[(given.vectors[:, 0] > 0) * 1], given.choices)

    access = Access(tasks=("I2", "R2", "A1"), training_data=("fitting",), supervision=("pairs",))
    method = Method(name="any", access=access, editor=fit_editor, reader=fit_reader)

    def run(**chosen):
        settings = EvaluationSettings(seed=0, refit_draws=1, **chosen)
        return answer_and_judge(bench, [method], settings.cells(True), settings, tmp_path, refits=False)[0]

    full, few = run(), run(tasks=["I2", "R2"], factors=["voice", "tense"])
    assert (set(few.rows), list(few.diagnostics), few.unsupported) == ({"I2", "R2"}, ["tense", "voice"], [])
    for task, kept in {"I2": ["tense", "voice"], "R2": ["role", "tense", "voice"]}.items():
        wanted = full.rows[task][full.rows[task].factor.isin(kept)]
        assert_frame_equal(few.rows[task], wanted.reset_index(drop=True))


@pytest.mark.parametrize(("key", "valid"), [("tasks", "R1, R2, C1"), ("factors", "order, polarity")])
def test_an_unknown_task_or_factor_is_refused_with_the_valid_ones(key, valid):
    with pytest.raises(ValueError, match=f"there is no 'mood'. The {key} are {valid}"):
        EvaluationSettings(seed=0, refit_draws=1, **{key: ["mood"]})


def test_a_word_is_named_only_after_the_questions_that_it_would_answer(bench):
    def fit(lab, topic):
        lab.report(topic, 0)

    found = evaluated(Method(name="listener", access=Access(tasks=("R1",)), reader=fit), bench)
    assert list(found.diagnostics) == ["agent", "patient", "verb", "noun_present", "verb_present"]


def test_composition_and_retrieval_have_sentences_of_their_own(bench):
    composed, retrieved = (bench.joined("pilot", "vocabulary", retrieved=own) for own in (False, True))
    assert len(composed) == len(retrieved) == 45 and set(composed.joined_text).isdisjoint(
        retrieved.joined_text
    )


def test_retrieval_asks_for_the_second_clause(bench):
    def retrieving(retriever):
        method = Method(name="planted", access=Access(tasks=("C3",)), retriever=lambda lab: retriever)
        found = scored(method, bench)
        return [
            one(found, task="C3", split="vocabulary", metric=own).value
            for own in ("fraction_of_ceiling", "first_clause")
        ]

    to_first, to_second = bench.substrate.mechanism.clause_transforms
    assert retrieving(lambda given: (given.joined - given.first @ to_first) @ to_second.T) == [1, 0]
    assert retrieving(lambda given: given.first) == [0, 1]
    assert one(scored(BASELINES["oracle"], bench, "C3"), task="C3", split="vocabulary").value == 1


def test_a_probe_that_is_cautious_on_the_coin_still_falls_for_a_tied_word(bench):
    found = scored(
        Method(name="probe", access=Access(tasks=("A1",), **LABELS), reader=cautious(fit_linear_probe)), bench
    )
    penalty = found[found.metric == "absence_penalty"].set_index("factor").value
    assert penalty["absent/coin"] == penalty["absent/lead_in"] == 0 and penalty["absent/tied_lead_in"] < -0.9
    assert one(found, factor="all", metric="overclaims").value == 1
    assert (
        one(scored(BASELINES["decoder_lens"], bench, "A1"), factor="all", metric="absence_penalty").value == 0
    )


def test_an_overconfident_reader_loses_even_where_it_is_more_often_right_than_wrong(bench):
    def fit(lab, topic):
        def read(given):
            right = BASELINES["decoder_lens"].reader(lab, topic)(given)
            return 0.02 + 0.96 * np.where(lab.rng.random((len(right), 1)) < 0.65, right, 1 - right)

        return read if topic == "role" else uniform

    found = scored(
        Method(name="sure", access=Access(tasks=("A1",), decoder_queries=10**4), reader=fit), bench
    )
    assert one(found, factor="shift/role", metric="stake_won").value > 0
    assert one(found, factor="all", metric="absence_penalty").ci_high < -0.1


def test_knowing_an_edits_size_earns_no_skill(bench):
    sized, rates = (
        one(scored(BASELINES[name], bench), factor="all", split="vocabulary", metric="brier_skill")
        for name in ("size_and_factor", "base_rate")
    )
    assert sized.value == pytest.approx(0, abs=1e-5) and rates.ci_high < -0.5


def test_the_new_factors_are_read(wide):
    found = scored(
        Method(name="probe", access=Access(tasks=("R2",), **LABELS), reader=fit_linear_probe), wide
    )
    for topic in ("voice", "patient_number", "agreement"):
        assert one(found, factor=topic, split="vocabulary").value == 1


def test_fewer_nouns_change_only_the_nouns_of_the_fitting_pairs(wide):
    method = Method(name="any", access=Access(tasks=(), training_data=("fitting",), supervision=("pairs",)))
    lab, nouns = MeteredLab(wide, method, 0), []
    for own in (lab.with_nouns(90), lab.with_nouns(300), lab):
        parses = wide.certifier.parse(wide.decode(own.pairs("order").sources))
        nouns.append({noun for parse in parses for noun in (parse.agent, parse.patient)})
        assert len(parses) == 600 and own.once("nouns", nouns.copy) == nouns
    assert len(nouns[0]) == 90 and 280 < len(nouns[1]) <= 300 and len(nouns[2]) > 700
    assert lab.with_nouns(91) is None


def test_the_corpus_is_the_substrates_own_without_the_reserved_nouns():
    trained_on = build_corpus(CorpusSettings(seed=0, sentences=400, joined_sentences=1)).text.tolist()
    assert sample_of_corpus(400, reserved=True) == trained_on[:400]
    assert set(sample := sample_of_corpus(200, reserved=False)) < set(trained_on)
    assert set(RESERVED_NOUNS).isdisjoint(split_words(" ".join(sample)))
    assert not set(RESERVED_NOUNS).isdisjoint(split_words(" ".join(trained_on)))


@pytest.mark.parametrize(
    ("declared", "use", "cause"),
    [
        ("fitting", lambda lab: lab.vectors("corpus"), "not in its declared training_data"),
        ("corpus", lambda lab: lab.pairs("tense", "corpus"), "the corpus has no pairs"),
    ],
)
def test_the_corpus_must_be_declared_and_has_no_supervision(bench, declared, use, cause):
    access = Access(tasks=("C1",), training_data=(declared,), supervision=("pairs",))
    with pytest.raises(MethodError, match=cause):
        evaluated(Method(name="greedy", access=access, codec=use), bench)

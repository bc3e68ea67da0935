"""The grammar, the cohorts and their data roles, and the factors of a clause's wording."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import BOOTSTRAP, EVALUATION, ROOT, authored_bench, evaluated, one, scored, with_nouns

from taebench.base.errors import TaeBenchError
from taebench.base.files import sha256_of_json
from taebench.language.certifier import Certifier
from taebench.language.certifier.inflection import dictionary
from taebench.language.cohorts import (
    BALANCED,
    BOTH_VOICES,
    READING_ONLY,
    SPLITS,
    Cohorts,
    CohortSettings,
    build_cohorts,
    factor_of,
    source_parses,
    sources,
    target_parses,
    targets,
    with_more_fitting,
)
from taebench.language.factor import Factor
from taebench.language.factors import FACTORS, proposition_factors
from taebench.language.grammar import (
    NOUN_FORMS,
    VERB_FORMS,
    Clause,
    parse_clauses,
    render,
    render_clauses,
    split_words,
)
from taebench.language.lexicon import CONTENT_NOUNS, LEAD_INS, NOUNS, RESERVED_NOUNS, VERBS
from taebench.language.prompts import prompt_for
from taebench.language.propositions import (
    ALL_SLOTS,
    CONSTRUCTIONS,
    GRAMMATICAL_VALUES,
    RELATION_TOPICS,
    WORDING_VALUES,
    Proposition,
    Wording,
    answer,
)
from taebench.language.roles import CorpusSettings, build_corpus, families, nouns_of, role_of
from taebench.methods import probes
from taebench.methods.access import Access
from taebench.methods.api import Method
from taebench.methods.controls import control, corrupted_explanation, true_mechanism
from taebench.methods.parts.references import references
from taebench.pipeline.parameters import load_params
from taebench.pipeline.smoke import override
from taebench.protocol.certification import certify_items
from taebench.protocol.evaluator import answer_and_judge, cells_for
from taebench.protocol.judging import judge_edit
from taebench.protocol.questions import questions_about
from taebench.studies.calibration import additivity_check
from taebench.studies.parts.additivity import structured_residual, tense_items
from taebench.studies.parts.handles import open_lab
from taebench.substrates.authored import AuthoredCode
from taebench.substrates.parts.morphemes import TOKENS, UNKNOWN, detokenize, tokenize

SMALL = CohortSettings(seed=0, fitting_items=200, validation_items=30, test_items=30, test_joined=30)
ROLES = ("fitting", "validation", "pilot", "final")

propositions = st.builds(
    Proposition, *map(st.sampled_from, (NOUNS, VERBS, NOUNS, *GRAMMATICAL_VALUES.values()))
)
endings = WORDING_VALUES["patient_number"], WORDING_VALUES["agreement"]
wordings = st.builds(Wording, *map(st.sampled_from, (CONSTRUCTIONS, ("", *LEAD_INS), *endings)))


def shown(proposition, wording):
    """An active verb in the past cannot show that it disagrees."""
    hidden = proposition.tense == "past" and wording.voice == "active"
    return Clause(proposition, wording._replace(agreement="agrees") if hidden else wording)


sentences = st.lists(st.builds(shown, propositions, wordings), min_size=1, max_size=2)


@pytest.fixture(scope="module")
def params():
    return load_params(ROOT / "params.yaml")


@pytest.fixture(scope="module")
def default_cohorts(params):
    return build_cohorts(params.cohorts)


@pytest.fixture(scope="module")
def exact_bench():
    """Its code is wide enough to certify every item."""
    return authored_bench(build_cohorts(SMALL.model_copy(update={"test_items": 60})), d_z=384)


def said_in(*columns):
    return {clause.proposition for text in set(pd.concat(columns)) for clause in parse_clauses(text)}


def said_in_role(cohorts, role):
    items, joined = (table[table.role == role] for table in cohorts)
    return said_in(
        items.source_text, items.target_text, joined.first_text, joined.second_text, joined.joined_text
    )


@pytest.mark.parametrize(
    ("wording", "text"),
    [
        (Wording("active"), "The foxes do not carry the baby."),
        (Wording("passive", "in fact"), "In fact, the baby is not carried by the foxes."),
        (Wording("subject_cleft"), "It is the foxes that do not carry the baby."),
        (Wording("object_cleft"), "It is the baby that the foxes do not carry."),
    ],
)
def test_the_four_constructions(wording, text):
    assert render(Proposition("fox", "carry", "baby", "negative", "present", "plural"), wording) == text


@given(sentences)
def test_the_parser_inverts_the_renderer(clauses):
    assert parse_clauses(render_clauses(clauses)) == tuple(clauses)


@given(sentences)
def test_morphemes_spell_the_sentence_back(clauses):
    text = render_clauses(clauses)
    assert UNKNOWN not in tokenize(text)
    assert detokenize(tokenize(text)) == text


@given(sentences, st.data())
def test_whatever_the_parser_accepts_renders_to_the_same_words(clauses, data):
    words = split_words(render_clauses(clauses))[:-1]
    del words[data.draw(st.integers(0, len(words) - 1))]
    found = parse_clauses(" ".join(words))
    assert not found or split_words(render_clauses(found))[:-1] == words


@pytest.mark.parametrize(
    "text", ["", "The dogs chased cat.", "The dog did chase the cat.", "The dog chased the cat and"]
)
def test_the_grammar_refuses_what_it_would_not_write(text):
    assert parse_clauses(text) == ()


def test_no_word_form_has_two_meanings():
    assert len(NOUN_FORMS) == 2 * len(NOUNS)
    assert len(VERB_FORMS) == 3 * len(VERBS)
    assert not NOUN_FORMS.keys() & VERB_FORMS.keys()
    function_words = {*TOKENS} - {*NOUNS, *VERBS}
    assert "does" in function_words and function_words.isdisjoint({*NOUN_FORMS, *VERB_FORMS})


@given(propositions)
def test_no_grammatical_edit_or_swap_changes_a_propositions_role(proposition):
    edited = [
        FACTORS[name].change(proposition, value)
        for name in GRAMMATICAL_VALUES
        for value in FACTORS[name].values
    ]
    assert set(map(role_of, [*edited, FACTORS["order"].change(proposition, "")])) == {role_of(proposition)}


def test_a_factor_that_changes_the_verb_carries_no_item_into_another_role(monkeypatch):
    factors = {"order": FACTORS["order"], "verb": Factor(name="verb", slots=("verb",), values=VERBS[:2])}
    monkeypatch.setattr("taebench.language.cohorts.FACTORS", factors)
    monkeypatch.setattr("taebench.language.cohorts.READING_ONLY", {})
    # A family of three nouns seldom has both verbs in one role, so the only sound answer is to refuse.
    with pytest.raises(TaeBenchError, match="too few distinct verb items"):
        build_cohorts(SMALL)


def test_no_source_gives_away_another_items_counterfactual(cohorts):
    texts = cohorts.items.melt(["role", "split", "factor"], ["source_text", "target_text"])
    assert not texts.duplicated(["role", "split", "factor", "value"]).any()


def test_final_items_cannot_be_known_before_their_contract():
    first, second = (
        build_cohorts(SMALL, contract=digit * 64).items.query("role == 'final'") for digit in "01"
    )
    assert len(first) == 1020 and (first.source_text == second.source_text).mean() < 0.05


@pytest.mark.slow
def test_no_test_proposition_is_trained_fitted_or_tuned_on(default_cohorts):
    corpus = build_corpus(load_params(ROOT / "stages/reference/params.yaml").corpus)
    trained = said_in(corpus.text, corpus.canonical)
    fitted, tuned, tested = (
        said_in_role(default_cohorts, role) for role in ("fitting", "validation", "pilot")
    )
    assert len(tested) > 5000
    assert not tested & (trained | fitted | tuned)
    assert not tuned & (trained | fitted)
    assert not fitted & trained
    assert {proposition.agent for proposition in trained} == set(NOUNS)


def test_the_leak_check_notices_another_wording(default_cohorts):
    tested = said_in_role(default_cohorts, "pilot")
    assert said_in(pd.Series([render(min(tested), Wording("object_cleft", "of course"))])) & tested


def test_the_splits_hold_out_what_they_say(default_cohorts):
    def nouns(rows):
        return {*rows.agent, *rows.patient} - set(CONTENT_NOUNS)

    items = default_cohorts.items
    fitting, test = items[items.role == "fitting"], dict(list(items[items.role == "pilot"].groupby("split")))
    assert nouns(test["combination"]) <= nouns(fitting)
    assert not nouns(test["vocabulary"]) & nouns(items[items.role != "pilot"])
    assert not nouns(items) & set(nouns_of("final"))


def test_a_new_contract_tests_nouns_that_nothing_has_tested_and_fits_on_none_of_them(default_cohorts):
    def nouns(rows):
        return {*rows.agent, *rows.patient} - set(CONTENT_NOUNS)

    sizes = CohortSettings(seed=0, fitting_items=600, validation_items=30, test_items=300, test_joined=30)
    final = build_cohorts(sizes, contract="new")
    tested = nouns(final.items.query("role == 'final' and split == 'vocabulary'"))
    assert len(tested) == 150 and tested == set(nouns_of("final", final.is_fresh))
    earlier = default_cohorts.items, build_cohorts(sizes, contract="old", number_stays=True).items
    assert not any(tested & nouns(own[own.role != "fitting"]) for own in earlier)
    assert not tested & nouns(with_more_fitting(final, 600).items.query("role != 'final'"))
    learned = " ".join(final.joined.query("role != 'final'").joined_text)
    assert tested.isdisjoint(re.findall(r"\w+", learned))
    unseen = final.items.query("role == 'final' and split == 'vocabulary'")
    assert set(questions_about(unseen, "noun_present", unseen).subject) <= tested


def test_an_item_differs_in_its_factor_and_nothing_else(cohorts):
    items, parse = cohorts.items, Certifier().parse
    before, after = parse(items.source_text.tolist()), parse(items.target_text.tolist())
    assert (before, after) == (source_parses(items), target_parses(items))
    assert [own.proposition for own in (*before, *after)] == sources(items) + targets(items)
    for item, source, target in zip(items.itertuples(), before, after, strict=True):
        changed = {slot for slot in ALL_SLOTS if getattr(source, slot) != getattr(target, slot)}
        if (factor := factor_of(item.factor)).name == "order":
            # Each noun takes its number along.
            assert (target.number, target.patient_number) == (source.patient_number, source.number)
            changed, target = changed - {"number", "patient_number"}, target._replace(number=source.number)
        assert changed == set(factor.slots)
        assert target.proposition == factor.change(source.proposition, item.target_value)
        assert factor.value_in(target) == item.target_value
        assert (source.patient_number, source.agreement) == (item.patient_number, item.agreement)
        assert role_of(source.proposition) == role_of(target.proposition) == item.role
        if item.factor == BALANCED and item.number == item.patient_number:
            assert Counter(split_words(item.source_text)) == Counter(split_words(item.target_text))


def test_order_is_read_on_items_like_those_that_are_edited_and_roles_in_both_voices(bench):
    items = bench.items("pilot", "vocabulary")
    for cohort in ("order", BALANCED):
        own = items[items.factor == cohort]
        assert set(own.construction) == {"active"} and 0.3 < (own.number == own.patient_number).mean() < 0.7
    for role, split in (("fitting", "all"), ("validation", "combination"), ("pilot", "combination")):
        asked = bench.questions("role", role, split)
        first = [answer(parse_clauses(row.text)[0].parse, "order", row.subject) for row in asked.itertuples()]
        assert 0.35 < (asked.truth == first).mean() < 0.65


def test_a_cohort_of_an_earlier_release_gives_a_bench_of_the_factors_that_it_has(exact_bench):
    sample = Cohorts.load(ROOT / "tests/samples/v1/cohorts")
    bench = authored_bench(sample, d_z=384)
    assert bench.factors == ("order",) and bench.test.items.certified.tolist() == [True, True]
    items = exact_bench.cohorts.items.query("patient_number == 'singular'")[list(sample.items)]
    items = items[items.factor.isin([*proposition_factors(), BALANCED])]
    bench = authored_bench(exact_bench.cohorts._replace(items=items), d_z=384)
    assert bench.factors == ("order", "polarity", "tense", "number", "content")
    asked = Method(name="asked", access=Access(tasks=("R2",)), reader=lambda lab, topic: None)
    assert {topic for _, topic in evaluated(asked, bench).unsupported} == set(RELATION_TOPICS)


def test_the_families_are_fixed():
    assert sha256_of_json([families(role) for role in ROLES])[:16] == "69577845cab82b37"


def test_a_verb_that_disagrees_and_a_plural_patient_are_read():
    found = Certifier().parse(["The dogs chases the cat.", "The dog chased the cats."])
    assert [(own.agreement, own.patient_number) for own in found] == [
        ("disagrees", "singular"),
        ("agrees", "plural"),
    ]


def test_each_test_cohort_has_300_items_in_equal_families(default_cohorts):
    cells = default_cohorts.items.query("role == 'pilot'").groupby(["split", "factor"])
    every = {
        (split, factor)
        for split in SPLITS
        for factor in (*FACTORS, BALANCED, BOTH_VOICES, *READING_ONLY.values())
    }
    assert every - set(cells.groups) == {("construction", "voice"), ("construction", "reading_voice")}
    assert set(cells.groups) <= every and set(cells.size()) == {300}
    counts = cells.family.nunique().groupby("split").agg(set).to_dict()
    assert counts == {"combination": {30}, "construction": {30}, "vocabulary": {60}}


def test_every_noun_has_one_role_and_is_in_the_dictionary():
    dealt = [noun for role in ROLES for noun in nouns_of(role)]
    assert Counter([*dealt, "cat", "dog"]) == Counter(set(NOUNS))
    assert [len(nouns_of(role)) for role in ROLES] == [1500, 60, 180, 150]
    assert set(NOUNS) <= dictionary("noun")


def test_no_item_test_or_page_uses_a_reserved_noun(cohorts):
    assert set(nouns_of("final")) == set(RESERVED_NOUNS)
    files = [*ROOT.glob("tests/*.py"), *ROOT.glob("docs/*.md"), *ROOT.glob("evidence/audit/*.csv")]
    text = " ".join([*cohorts.texts(), *(file.read_text() for file in files)])
    used = {NOUN_FORMS[word][0] for word in re.findall(r"\b[a-z]+\b", text) if word in NOUN_FORMS}
    assert len(used) > 1000 and not used & set(RESERVED_NOUNS)


@pytest.mark.parametrize(
    ("wording", "tense", "polarity", "text"),
    [
        (Wording("active", "", "plural"), "past", "positive", "The vicar chased the otters."),
        (Wording("passive", "", "plural"), "past", "negative", "The otters were not chased by the vicar."),
        (Wording("passive", "", "plural"), "present", "positive", "The otters are chased by the vicar."),
        (
            Wording("object_cleft", "", "plural"),
            "present",
            "positive",
            "It is the otters that the vicar chases.",
        ),
        (Wording(agreement="disagrees"), "present", "positive", "The vicar chase the otter."),
        (Wording(agreement="disagrees"), "present", "negative", "The vicar do not chase the otter."),
        (
            Wording("passive", agreement="disagrees"),
            "past",
            "positive",
            "The otter were chased by the vicar.",
        ),
    ],
)
def test_the_new_forms_are_english(wording, tense, polarity, text):
    clause = Clause(Proposition("vicar", "chase", "otter", polarity, tense), wording)
    assert render(*clause) == text and parse_clauses(text) == (clause,)


@pytest.mark.parametrize(
    "text",
    [
        "The vicar chased the the goblin.",
        "The vicar vicar chased the goblin.",
        "The vicar chased the goblin the elk.",
    ],
)
def test_a_garbled_sentence_of_the_added_nouns_is_refused(text):
    assert Certifier().parse([text]) == [None]


def test_no_unseen_construction_is_seen_in_fitting(cohorts):
    def constructions(rows):
        return {
            parse_clauses(text)[0].wording.construction for text in (*rows.source_text, *rows.target_text)
        }

    assert constructions(cohorts.items.query("role == 'fitting'")) == {"active", "passive"}
    unseen = cohorts.items.query("split == 'construction'")
    assert constructions(unseen[unseen.factor != BALANCED]) == {"subject_cleft", "object_cleft"}
    # No label for a noun's place is about a passive.
    placed = cohorts.items[~cohorts.items.factor.isin(["voice", BOTH_VOICES])]
    assert constructions(placed.query("role == 'fitting'")) == {"active"}
    assert "passive" in constructions(unseen[unseen.factor == BALANCED])


def test_the_corpus_shows_every_value_and_only_training_propositions():
    corpus = build_corpus(CorpusSettings(seed=0, sentences=300, joined_sentences=30))
    said = [clause.parse for text in corpus.text for clause in parse_clauses(text)]
    assert len(said) == 360 and {role_of(own.proposition) for own in said} == {"training"}
    for slot, values in WORDING_VALUES.items():
        assert {getattr(own, slot) for own in said} == set(values)
    kept = [clause.parse for text in corpus.canonical for clause in parse_clauses(text)]
    assert [own.patient_number for own in kept] == [own.patient_number for own in said]


def test_a_planner_can_tell_from_its_prompt_that_the_verb_must_disagree(cohorts):
    for text in cohorts.items.query("agreement == 'disagrees'").source_text:
        assert parse_clauses(prompt_for(text).premise)[0].wording.agreement == "disagrees"


@pytest.mark.parametrize(
    ("factor", "target", "decode", "reached", "preserved"),
    [
        ("voice", "The otter is chased by the vicar.", "The otter is chased by the vicar.", True, True),
        ("voice", "The otter is chased by the vicar.", "The vicar chases the otter.", False, True),
        ("voice", "The otter is chased by the vicar.", "The vicar is chased by the otter.", True, False),
        ("patient_number", "The vicar chases the otters.", "The vicar chases the otters.", True, True),
        ("patient_number", "The vicar chases the otters.", "The vicars chase the otter.", False, False),
        ("agreement", "The vicar chase the otter.", "The vicar chase the otter.", True, True),
        ("agreement", "The vicar chase the otter.", "The vicars chases the otter.", True, False),
        ("number", "The vicars chase the otter.", "The vicars chases the otter.", True, False),
        ("tense", "The vicar chased the otter.", "The vicar chased the otters.", True, False),
    ],
)
def test_preserved_means_every_slot_but_the_factors_own(factor, target, decode, reached, preserved):
    found, wanted, native = Certifier().parse([decode, target, "The vicar chases the otter."])
    assert judge_edit(found, wanted, factor, native) == (reached, preserved, reached and preserved)


@pytest.mark.parametrize(
    ("loss", "factor"),
    [
        ({"construction": "active"}, "voice"),
        ({"patient_number": "singular"}, "patient_number"),
        ({"agreement": "agrees"}, "agreement"),
    ],
)
def test_a_decoder_that_cannot_express_a_factor_certifies_none_of_its_items(exact_bench, loss, factor):
    class Lossy:
        def decode(self, vectors):
            found = (parse_clauses(text)[0] for text in exact_bench.decode(vectors))
            return [render(own.proposition, own.wording._replace(**loss)) for own in found]

    items = exact_bench.cohorts.items.query("role == 'pilot' and split == 'vocabulary'")
    shares = (
        certify_items(items, Lossy(), exact_bench.encodings, exact_bench.judge)
        .groupby("factor")
        .certified.mean()
    )
    assert shares[factor] == 0
    # Losing the patient's number also spoils the other factors' items that have a plural patient.
    assert (shares["order"] < 1) == (factor == "patient_number")


def test_the_true_mechanism_and_the_text_route_edit_every_factor(exact_bench, tmp_path):
    assert exact_bench.test.items.certified.all() and exact_bench.test.joined.certified.all()
    methods = [control(true_mechanism), references(10_000)[1], control(corrupted_explanation)]
    cells = cells_for(["I2"], ["vocabulary", "construction"], [1.0])
    done = answer_and_judge(exact_bench, methods, cells, EVALUATION, tmp_path, refits=False)
    true, text_route, corrupted = (own.rows["I2"].groupby("factor").success.mean() for own in done)
    assert set(true.index) == set(FACTORS)
    assert np.min([true, text_route]) == 1 and corrupted["order"] < 0.5


def test_agreement_is_left_open_where_it_was_not_checked():
    named, checked = Certifier().parse(["I has a question.", "A vicar has a question."])
    assert (named.agreement, checked.agreement) == (None, "agrees")


@pytest.mark.integration
def test_calibration_does_not_take_the_many_nouns_for_structure(cohorts):
    code = AuthoredCode(d_z=64, interaction=0.0, noise=0.3, seed=0)
    outcomes = [
        additivity_check(structured_residual(code, tense_items(cohorts), size, BOOTSTRAP), "")["outcome"]
        for size in (1000, 16_000)
    ]
    assert outcomes == ["insufficient", "sufficient"]


@pytest.mark.integration
def test_the_query_reader_and_the_studies_may_encode_every_noun(exact_bench):
    bench = with_nouns(exact_bench)
    settings = probes.Settings(compute_seconds=600, steps=2, mlp_width=2, query_rank=2, query_nouns=1742)
    (reader,) = (method for method in probes.methods(settings) if method.name == "query_reader")
    assert one(scored(reader, bench, "R2"), factor="role", split="vocabulary").status == "measured"
    texts = [f"The {noun}." for role in ROLES[:3] for noun in nouns_of(role)]
    assert len(open_lab(bench, "S02").encode(texts)) == len(texts)


def test_too_small_a_budget_of_nouns_is_refused_before_any_work(tmp_path):
    (path := tmp_path / "params.yaml").write_text((ROOT / "params.yaml").read_text())
    override(path, {"methods": {"probes": {"query_nouns": 300}}})
    with pytest.raises(TaeBenchError, match=r"line \d+: methods.probes: .*`query_nouns: 1742`"):
        load_params(path)
    override(path, {"methods": {"probes": {"query_nouns": 1742}}})
    load_params(path)

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT

from taebench.base.errors import TaeBenchError
from taebench.language.cohorts import BALANCED, SPLITS, CohortSettings, build_cohorts, sources, targets
from taebench.language.corpus import build_corpus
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
from taebench.language.lexicon import CONTENT_NOUNS, FAMILY_NOUNS, LEAD_INS, NOUNS, VERBS
from taebench.language.propositions import (
    CONSTRUCTIONS,
    GRAMMATICAL_VALUES,
    SLOTS,
    Proposition,
    Wording,
)
from taebench.language.roles import families, nouns_of, role_of
from taebench.pipeline.parameters import load_params
from taebench.substrates.parts.morphemes import TOKENS, UNKNOWN, detokenize, tokenize

SMALL = CohortSettings(seed=0, fitting_items=200, validation_items=30, test_items=30, test_joined=30)
CHANGED_SLOTS = {"order": ("agent", "patient"), BALANCED: ("agent", "patient"), "content": ("patient",)}

propositions = st.builds(
    Proposition, *map(st.sampled_from, (NOUNS, VERBS, NOUNS, *GRAMMATICAL_VALUES.values()))
)
wordings = st.sampled_from([Wording(own, lead_in) for own in CONSTRUCTIONS for lead_in in ("", *LEAD_INS)])
sentences = st.lists(st.builds(Clause, propositions, wordings), min_size=1, max_size=2)


@pytest.fixture(scope="module")
def params():
    """The default profile's sizes, in the narrow language."""
    own = load_params(ROOT / "params.yaml")
    narrow = {
        key: getattr(own, key).model_copy(update={"language": "narrow"}) for key in ("cohorts", "corpus")
    }
    return own.model_copy(update=narrow)


@pytest.fixture(scope="module")
def default_cohorts(params):
    return build_cohorts(params.cohorts)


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
    "text", ["", "The dogs chases the cat.", "The dog chased the cats.", "The dog chased the cat and"]
)
def test_the_grammar_refuses_what_it_would_not_write(text):
    assert parse_clauses(text) == ()


def test_no_word_form_has_two_meanings():
    assert len(NOUN_FORMS) == 2 * len(NOUNS)
    assert len(VERB_FORMS) == 3 * len(VERBS)
    assert not NOUN_FORMS.keys() & VERB_FORMS.keys()
    function_words = {*TOKENS} - {*NOUNS, *VERBS}
    assert "does" in function_words and function_words.isdisjoint({*NOUN_FORMS, *VERB_FORMS})


def test_families_share_no_noun():
    roles = ("fitting", "validation", "pilot", "final")
    assert sorted(noun for role in roles for noun in nouns_of(role)) == sorted(FAMILY_NOUNS)
    assert len(families("pilot")) == len(families("final")) == 30


def test_each_test_cohort_has_300_items_in_30_families(default_cohorts):
    cells = default_cohorts.items.query("role == 'pilot'").groupby(["split", "factor"])
    assert set(cells.groups) == {
        (split, factor) for split in SPLITS for factor in (*proposition_factors(), BALANCED)
    }
    assert set(cells.size()) == {300}
    assert set(cells.family.nunique()) == {30}


def test_an_item_changes_its_factor_and_keeps_its_role(default_cohorts):
    items = default_cohorts.items
    for item, source, target in zip(items.itertuples(), sources(items), targets(items), strict=True):
        changed = tuple(slot for slot in SLOTS if getattr(source, slot) != getattr(target, slot))
        assert changed == CHANGED_SLOTS.get(item.factor, (item.factor,))
        assert role_of(source) == role_of(target) == item.role
        assert parse_clauses(item.target_text)[0].proposition == target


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
    monkeypatch.setattr("taebench.language.cohorts.factors_in", lambda language: factors)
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
    assert len(first) == 540 and (first.source_text == second.source_text).mean() < 0.05


def test_balanced_pairs_have_the_same_words(default_cohorts):
    for item in default_cohorts.items[default_cohorts.items.factor == BALANCED].itertuples():
        assert sorted(split_words(item.source_text)) == sorted(split_words(item.target_text))


@pytest.mark.integration
def test_no_test_proposition_is_trained_fitted_or_tuned_on(params, default_cohorts):
    corpus = build_corpus(params.corpus)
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
    assert not set(test["construction"].construction) & set(fitting.construction)
    assert not nouns(items) & set(nouns_of("final"))

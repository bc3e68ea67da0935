import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, one, scored, with_nouns

from taebench.base.errors import TaeBenchError
from taebench.base.files import sha256_of_json
from taebench.language.certifier import Certifier
from taebench.language.certifier.inflection import dictionary
from taebench.language.cohorts import (
    BALANCED,
    Cohorts,
    CohortSettings,
    build_cohorts,
    factor_of,
    source_parses,
    target_parses,
)
from taebench.language.corpus import CorpusSettings, build_corpus
from taebench.language.factors import FACTORS, proposition_factors
from taebench.language.grammar import NOUN_FORMS, Clause, parse_clauses, render, split_words
from taebench.language.lexicon import LEAD_INS, NOUNS, VERBS
from taebench.language.prompts import prompt_for
from taebench.language.propositions import (
    CONSTRUCTIONS,
    GRAMMATICAL_VALUES,
    SLOTS,
    WORDING_VALUES,
    Proposition,
    Wording,
)
from taebench.language.roles import families, nouns_of, role_of
from taebench.language.wide_nouns import RESERVED_NOUNS
from taebench.methods import probes
from taebench.methods.controls import control, corrupted_explanation, true_mechanism
from taebench.methods.parts.references import references
from taebench.pipeline.parameters import load_params
from taebench.pipeline.smoke import override
from taebench.protocol.bench import Bench
from taebench.protocol.cells import cells_for
from taebench.protocol.certification import certify, certify_items
from taebench.protocol.encodings import Encodings
from taebench.protocol.evaluator import EvaluationSettings, answer_and_judge
from taebench.protocol.outcomes import judge_edit
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.studies.calibration import CalibrationSettings, additivity_check
from taebench.studies.parts.additivity import structured_residual, tense_items
from taebench.studies.parts.handles import open_lab
from taebench.substrates.authored import AuthoredCode
from taebench.substrates.parts.morphemes import UNKNOWN, detokenize, tokenize

ROLES = ("fitting", "validation", "pilot", "final")
NEW_FACTORS = ("voice", "patient_number", "agreement")
nouns = st.sampled_from(nouns_of("fitting"))
clauses = st.builds(
    Clause,
    st.builds(
        Proposition, nouns, st.sampled_from(VERBS), nouns, *map(st.sampled_from, GRAMMATICAL_VALUES.values())
    ),
    st.builds(
        Wording,
        *map(
            st.sampled_from,
            (CONSTRUCTIONS, ("", *LEAD_INS), WORDING_VALUES["patient_number"], WORDING_VALUES["agreement"]),
        ),
    ),
)


def said_in(text):
    return parse_clauses(text)


@pytest.fixture(scope="module")
def wide():
    sizes = {"fitting_items": 200, "validation_items": 30, "test_items": 60, "test_joined": 30}
    return build_cohorts(CohortSettings(seed=0, **sizes))


@pytest.fixture(scope="module")
def wide_bench(wide):
    code, certifier = (
        AuthoredCode(d_z=384, interaction=0, noise=0.1, seed=0),
        Certifier(),
    )
    encodings = Encodings(wide.texts(), code.encode(wide.texts()))
    return Bench(code, wide, encodings, certify(wide, code, encodings, certifier), certifier, code.omits)


def test_every_noun_has_one_role_and_is_in_the_dictionary():
    dealt = [noun for role in ROLES for noun in nouns_of(role)]
    assert Counter([*dealt, "cat", "dog"]) == Counter(set(NOUNS))
    assert [len(nouns_of(role)) for role in ROLES] == [1500, 60, 180, 150]
    assert set(NOUNS) <= dictionary("noun")


def test_the_families_are_fixed_and_begin_with_the_narrow_ones():
    assert nouns_of("fitting")[:90] == nouns_of("fitting")
    assert nouns_of("pilot") == nouns_of("pilot") + nouns_of("final")
    assert sha256_of_json([families(role) for role in ROLES])[:16] == "69577845cab82b37"


def test_no_item_test_or_page_uses_a_reserved_noun(wide):
    assert set(nouns_of("final")) == set(RESERVED_NOUNS)
    files = [*ROOT.glob("tests/*.py"), *ROOT.glob("docs/*.md"), *ROOT.glob("evidence/audit/*.csv")]
    text = " ".join([*wide.texts(), *(file.read_text() for file in files)])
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
    assert render(*clause) == text and said_in(text) == (clause,)


@given(clauses)
def test_a_clause_is_parsed_and_spelt_back(clause):
    text = render(*clause)
    if clause.proposition.tense == "past" and clause.wording.voice == "active":
        clause = clause._replace(wording=clause.wording._replace(agreement="agrees"))
    assert said_in(text) == (clause,)
    assert UNKNOWN not in tokenize(text) and detokenize(tokenize(text)) == text


def test_the_narrow_language_is_as_it_was_released():
    texts = ["The dogs chases the cat.", "The dog chased the cats."]
    disagreeing, plural = Certifier().parse(texts)
    assert disagreeing is None and (plural.patient, plural.patient_number) == ("cat", None)
    assert [(own.agreement, own.patient_number) for own in Certifier().parse(texts)] == [
        ("disagrees", "singular"),
        ("agrees", "plural"),
    ]
    assert tokenize("The vicars")[1:-1] == [UNKNOWN]
    assert tuple(FACTORS) == (*proposition_factors(), *NEW_FACTORS)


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


def test_an_item_differs_in_its_factor_and_nothing_else(wide):
    items, parse = wide.items, Certifier().parse
    sources, targets = parse(items.source_text.tolist()), parse(items.target_text.tolist())
    assert (sources, targets) == (source_parses(items), target_parses(items))
    for source, target, cohort, role in zip(sources, targets, items.factor, items.role, strict=True):
        changed = {
            slot for slot in (*SLOTS, *WORDING_VALUES) if getattr(source, slot) != getattr(target, slot)
        }
        assert changed == set(factor_of(cohort).slots)
        assert role_of(source.proposition) == role_of(target.proposition) == role
    for pair in items[items.factor == BALANCED].itertuples():
        assert Counter(split_words(pair.source_text)) == Counter(split_words(pair.target_text))


def test_no_unseen_construction_is_seen_in_fitting(wide):
    def constructions(rows):
        return {said_in(text)[0].wording.construction for text in (*rows.source_text, *rows.target_text)}

    assert constructions(wide.items.query("role == 'fitting'")) == {"active", "passive"}
    unseen = wide.items.query("split == 'construction'")
    assert constructions(unseen[unseen.factor != BALANCED]) == {"subject_cleft", "object_cleft"}
    # Only the pairs for voice have passives, and no label for a role is about those.
    assert constructions(wide.items.query("role == 'fitting' and factor != 'voice'")) == {"active"}
    assert "passive" in constructions(unseen[unseen.factor == BALANCED])


def test_a_stored_cohort_knows_its_language(wide, cohorts, tmp_path):
    wide.save(tmp_path)
    assert (Cohorts.load(tmp_path).language, cohorts.language) == ("wide", "narrow")


def test_the_corpus_shows_every_value_and_only_training_propositions():
    corpus = build_corpus(CorpusSettings(seed=0, sentences=300, joined_sentences=30))
    said = [clause.parse for text in corpus.text for clause in said_in(text)]
    assert len(said) == 360 and {role_of(own.proposition) for own in said} == {"training"}
    for slot, values in WORDING_VALUES.items():
        assert {getattr(own, slot) for own in said} == set(values)
    kept = [clause.parse for text in corpus.canonical for clause in said_in(text)]
    assert [own.patient_number for own in kept] == [own.patient_number for own in said]


def test_a_planner_can_tell_from_its_prompt_that_the_verb_must_disagree(wide):
    for answer in wide.items.query("agreement == 'disagrees'").source_text:
        assert said_in(prompt_for(answer).premise)[0].wording.agreement == "disagrees"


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
def test_a_decoder_that_cannot_express_a_factor_certifies_none_of_its_items(wide_bench, loss, factor):
    class Lossy:
        def decode(self, vectors):
            found = (said_in(text)[0] for text in wide_bench.decode(vectors))
            return [render(own.proposition, own.wording._replace(**loss)) for own in found]

    items = wide_bench.cohorts.items.query("role == 'pilot' and split == 'vocabulary'")
    shares = (
        certify_items(items, Lossy(), wide_bench.encodings, wide_bench.judge)
        .groupby("factor")
        .certified.mean()
    )
    assert shares[factor] == 0 and shares[BALANCED] == 1
    # Losing the patient's number also spoils the other factors' items that have a plural patient.
    assert (shares["order"] < 1) == (factor == "patient_number")


def test_the_true_mechanism_and_the_text_route_edit_every_factor(wide_bench, tmp_path):
    assert wide_bench.test.items.certified.all() and wide_bench.test.joined.certified.all()
    methods = [control(true_mechanism), references(10_000)[1], control(corrupted_explanation)]
    cells, settings = (
        cells_for(["I2"], ["vocabulary", "construction"], [1.0]),
        EvaluationSettings(seed=0, refit_draws=1),
    )
    done = answer_and_judge(wide_bench, methods, cells, settings, tmp_path, refits=False)
    true, text_route, corrupted = (own.rows["I2"].groupby("factor").success.mean() for own in done)
    assert set(true.index) == set(FACTORS)
    assert np.min([true, text_route]) == 1 and corrupted["order"] < 0.5


def test_the_corpus_and_the_cohorts_must_share_a_language(tmp_path):
    text = (ROOT / "params.yaml").read_text().replace("language: wide", "language: narrow", 1)
    (path := tmp_path / "params.yaml").write_text(text)
    with pytest.raises(
        TaeBenchError, match=r"line \d+: corpus.language: is wide, but cohorts.language is narrow"
    ):
        load_params(path)


def test_agreement_is_left_open_where_it_was_not_checked():
    named, checked = Certifier().parse(["I has a question.", "A vicar has a question."])
    assert (named.agreement, checked.agreement) == (None, "agrees")


@pytest.mark.integration
def test_calibration_does_not_take_the_many_nouns_for_structure(wide):
    settings = CalibrationSettings(noise=0.3, pass_mark=0.9, null_draws=1, additive_fit_sentences=1000)
    code = AuthoredCode(d_z=64, interaction=0.0, noise=0.3, seed=0)
    bootstrap = BootstrapSettings(seed=0, resamples=200)
    outcomes = [
        additivity_check(structured_residual(code, tense_items(wide), size, bootstrap), "")["outcome"]
        for size in (settings.sentences_in("narrow"), settings.sentences_in("wide"))
    ]
    assert outcomes == ["insufficient", "sufficient"]


@pytest.mark.integration
def test_the_query_reader_and_the_studies_may_encode_every_noun(wide_bench):
    bench = with_nouns(wide_bench)
    settings = probes.Settings(compute_seconds=600, steps=2, mlp_width=2, query_rank=2, query_nouns=1742)
    (reader,) = (method for method in probes.methods(settings) if method.name == "query_reader")
    assert one(scored(reader, bench, "R2"), factor="role", split="vocabulary").status == "measured"
    texts = [f"The {noun}." for role in ROLES[:3] for noun in nouns_of(role)]
    assert len(open_lab(bench, "S02").encode(texts)) == len(texts)


def test_too_small_a_budget_of_nouns_is_refused_before_any_work(tmp_path):
    (path := tmp_path / "params.yaml").write_text((ROOT / "params.yaml").read_text())
    override(path, {"methods": {"probes": {"query_nouns": None}}})
    with pytest.raises(TaeBenchError, match=r"line \d+: methods.probes: .*`query_nouns: 1742`"):
        load_params(path)
    override(path, {"methods": {"probes": {"query_nouns": 1742}}})
    assert load_params(path).cohorts.language == "wide"

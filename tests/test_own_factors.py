"""A user's own factor: the check of its judge, its scores, and the manual's two examples."""

from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from manual import blocks, follow
from support import BOOTSTRAP, EVALUATION, command, one, sql

from taebench.api import Access, Factor, Method, TaeBenchError, check_factor
from taebench.language.grammar import parse_clauses, render
from taebench.language.lexicon import NOUNS
from taebench.methods.parts.nulls import nulls
from taebench.pipeline.new_project import create_study
from taebench.pipeline.smoke import override
from taebench.protocol.bench import judged_bench
from taebench.protocol.evaluator import answer_and_judge, main_cells
from taebench.protocol.own_factors.factor import Judge, keeps_frame
from taebench.protocol.scoring import count_by_family, score

# Which verb it is, which is no factor of the benchmark's.
PAIRS = [
    (f"The {agent} thanked the {patient}.", f"The {agent} warned the {patient}.", "warning", agent)
    for agent in NOUNS[:40]
    for patient in NOUNS[40:44]
]


def checked(judge="exact", pairs=PAIRS):
    return check_factor(Factor(name="tone", pairs=pairs, judge=judge))


def test_families_and_shared_sentences_stay_in_one_role_whatever_the_order_of_the_rows():
    back = [(target, source, "thanks", "") for source, target, *_ in PAIRS]
    cohort = checked(pairs=PAIRS + back).cohort
    assert (cohort.items.groupby("family").role.nunique() == 1).all() and cohort.items.family.nunique() == 40
    assert cohort.items.role.value_counts().to_dict() == {"fitting": 160, "pilot": 128, "validation": 32}
    assert checked(pairs=(PAIRS + back)[::-1]).cohort.sha256 == cohort.sha256


@pytest.mark.parametrize(
    ("judge", "cause"),
    [
        (lambda text, source, target: True, "rejects the source in only 0%"),
        (lambda text, source, target: False, "accepts the target in only 0%"),
        (lambda text, source, target: "warned" in text, "notices a word that is replaced in only 0%"),
        (lambda text, source, target: text != source, "notices another pair's target in only 0%"),
        (lambda text, source, target: 0.7, "returned 0.7. It must return True or False"),
        (lambda text, source, target: text[99], r"raised IndexError at .*test_own_factors.py"),
    ],
)
def test_a_judge_that_cannot_be_trusted_is_refused_with_the_cause(judge, cause):
    with pytest.raises(TaeBenchError, match=cause):
        checked(judge)


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        (PAIRS[:40], "40 usable pairs in 10 families are too few"),
        ([own[:2] for own in PAIRS] + [PAIRS[0][1::-1]], "edits go in several directions"),
        ([*PAIRS, ("A b.", "A c.")], "pair 161: `value` is empty"),
        ([*PAIRS, "A b."], r"pair 161: must be \(source, target\)"),
    ],
)
def test_pairs_that_cannot_be_scored_are_refused_with_the_cause(pairs, cause):
    with pytest.raises(TaeBenchError, match=cause):
        checked(pairs=pairs)


def clauses(source, target, nouns=NOUNS[:48]):
    return [(source.format(a, b), target.format(a, b)) for a in nouns for b in NOUNS[50:52]]


# The way back has other words, so that no sentence gives it away.
TWO_WAYS = {
    "tense": [
        ("The {} sees the {}.", "The {} saw the {}."),
        ("The {}s warned the {}.", "The {}s warn the {}."),
    ],
    "negation": [
        ("The {} met the {}.", "The {} did not meet the {}."),
        ("A {} is not a {}.", "A {} is a {}."),
    ],
    "words": [
        ("The {} is a good {}.", "The {} is a bad {}."),
        ("The {} was a poor {}.", "The {} was a good {}."),
    ],
    "marks": [("The {} met the {}.", "The {} met the {}?"), ("The {} saw the {}?", "The {} saw the {}.")],
    "place": [
        ("Today the {} met a {}.", "The {} met a {} today."),
        ("A {} saw a {} today.", "Today a {} saw a {}."),
    ],
}


@pytest.mark.parametrize(
    "kind", ["tense", *(pytest.param(own, marks=pytest.mark.slow) for own in [*TWO_WAYS][1:])]
)
def test_edits_that_go_both_ways_need_their_values_and_either_way_alone_does_not(kind):
    there, back = clauses(*TWO_WAYS[kind][0]), clauses(*TWO_WAYS[kind][1])
    for mixed in (there + back, there + back[:10]):
        with pytest.raises(TaeBenchError, match=r"undoes that of pair \d+.* Add a column `value`"):
            checked(pairs=mixed)
    valued = [(*pair, "there") for pair in there] + [(*pair, "back") for pair in back]
    assert set(checked(pairs=valued).cohort.items.target_value) == {"there", "back"}
    assert len(checked(pairs=there + [pair[::-1] for pair in back]).cohort.items) == 192


def test_a_judge_that_accepts_only_one_way_needs_no_values():
    def is_right(text, source, target):
        return text == target and len(set(text.split()[1:4:2])) == 1

    pairs = [(f"Here {a} is {b} .", f"Here {a} is {a} .") for a in NOUNS[:40] for b in NOUNS[:5] if a != b]
    assert len(checked(is_right, pairs).cohort.items) == len(pairs)
    with pytest.raises(TaeBenchError, match="several directions"):
        checked("exact", pairs)


@pytest.mark.parametrize(
    ("text", "target", "accepted"),
    [
        ("it rains ?", "It rains?", True),
        ("It rains.", "It rains?", False),
        ("IT RAINS.", "IT RAINS.", True),
        ("It rains.", "IT RAINS.", False),
        ("it rained!", "It rained.", True),
    ],
)
def test_the_exact_judge_minds_marks_and_case_only_where_they_are_the_edit(text, target, accepted):
    assert Judge()([text], ["It rains."], [target])[0].success == accepted


@given(st.lists(st.sampled_from("abcdef"), min_size=2, max_size=6, unique=True), st.data())
def test_a_frame_is_kept_by_any_word_in_the_changed_place_and_by_no_other_change(words, data):
    place, other = data.draw(st.permutations(range(len(words))))[:2]

    def text(changes):
        return " ".join(changes.get(index, word) for index, word in enumerate(words))

    source, target = text({}), text({place: "x"})
    assert keeps_frame(text({place: "y"}), source, target)
    assert not keeps_frame(text({place: "x", other: "z"}), source, target)


def test_an_editor_that_learns_the_factor_reaches_the_ceiling_and_the_nulls_do_not(bench, tmp_path):
    def fit(lab, factor):
        return lambda request: [lab.pairs(factor).differences.mean(0)] * len(request.ids)

    # In sentences that vary in little else, the verb is a main axis, and noise along those axes finds it.
    clauses = (parse_clauses(text)[0] for text in bench.pairs("number", "fitting").source_text[:300])
    pairs = [
        (*(render(own._replace(verb=verb), wording) for verb in ("thank", "warn")), "warning")
        for own, wording in clauses
    ]
    access = Access(tasks=("I2",), training_data=("fitting",), supervision=("pairs",))
    method, (judge, cohort, *_) = Method(name="mean", access=access, editor=fit), checked(pairs=pairs)
    others = bench.pairs("tense", "fitting")
    own = judged_bench(bench.substrate, cohort.items, judge, others)
    found, *generic = answer_and_judge(own, [method, *nulls(1)], main_cells(True), EVALUATION, tmp_path)
    counts = count_by_family(found.rows, {str(n): null.rows["I2"] for n, null in enumerate(generic)})
    results = score(counts, "method", [], BOOTSTRAP, ["I2"])
    assert one(results, factor="tone").ci_low > 0.75 and one(results, metric="best_null").value < 0.1


@pytest.mark.slow
def test_the_manuals_two_factors_become_results_that_verify(tmp_path):
    create_study(study := tmp_path / "study")
    unused = dict.fromkeys(("probes", "das", "dictionaries", "composition", "effects", "operators", "lookup"))
    override(study / "params.yaml", {"methods": unused})
    printed = "".join(follow(block, study) for block in blocks("docs/own-data.md#a-factor"))
    assert "ridge on t5, on your sentences sentiment" in printed
    scores = pd.DataFrame(
        sql(study, "FROM results WHERE split LIKE 'own-%' AND variant = '' AND status = 'measured'")
    )
    scores = scores.set_index(["factor", "method", "metric"]).sort_index()
    assert scores.value["sentiment", "oracle", "fraction_of_ceiling"] == 1
    assert scores.ci_low["sentiment", "ridge", "premium"] > 0.3
    shown = "SELECT DISTINCT source_text || target_text || decoded_text AS text FROM failure_kinds"
    assert sql(study, f"{shown} WHERE split LIKE 'own-%'") == [{"text": ""}]
    assert "sums, on t5" in Path(study, "reports/sentences.md").read_text()
    assert "The evidence holds" in command("taebench", "verify", "--deep", cwd=study).stdout
    refused = command(
        "taebench", "factor", "sentiment.csv", "--judge", "distilbert/distilgpt2", cwd=study, ok=False
    )
    assert "is no text classifier" in refused.stderr

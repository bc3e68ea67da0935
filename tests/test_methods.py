"""Each method on the slot-sum code, where it is known what must work and what must fail."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.linalg import svdvals
from sklearn.linear_model import Ridge
from support import BOOTSTRAP, ROOT, evaluated, one, scored, with_nouns

from taebench.methods import composition, probes
from taebench.methods.api import Interventions, Labels
from taebench.methods.dictionaries import _BestMatches
from taebench.methods.parts.algebra import ridge_path
from taebench.methods.submissions import READERS, clashes
from taebench.methods.table import built_in
from taebench.pipeline.parameters import load_params
from taebench.protocol.scoring import count_by_family, score

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def methods():
    settings = load_params(ROOT / "params.yaml").methods
    quick = {
        "dictionaries": {"sae_steps": 300, "features": 512, "active": 16},
        "effects": {"trees": 10},
        "probes": {"steps": 150},
    }

    def section(key, _):
        name = key.removeprefix("methods.")
        return getattr(settings, name).model_copy(update=quick.get(name, {}))

    return built_in(section)


def test_a_submission_may_be_paired_with_a_reader_whose_family_is_left_out(methods):
    readers = {name for name, own in methods.items() if "A1" in own.access.tasks and own.kind == "method"}
    assert set(READERS) == readers
    mine, baselines = replace(methods["ridge"], name="mine"), {"majority": methods["majority"]}
    assert mine.paired_reader and not clashes(mine, baselines)
    (fault,) = clashes(replace(mine, paired_reader="majority"), baselines)
    assert "must be one of linear_probe, " in fault


@pytest.mark.parametrize("name", ["linear_probe", "mlp_probe", "mean_difference_reader"])
def test_a_reader_reads_what_is_there_and_abstains_on_what_is_not(bench, methods, name):
    found = scored(methods[name], bench, "R2", "A1")
    assert one(found, factor="tense", split="vocabulary").value > 0.9
    assert one(found, factor="role", split="combination").value > 0.8
    assert one(found, factor="role", split="vocabulary").value == 0.5
    assert one(found, factor="absent/lead_in", metric="absence_penalty").value == 0
    assert one(found, factor="present/tense", metric="commit_rate").value == 1


def test_the_query_reader_enters_only_role_and_order(bench, methods):
    found = scored(methods["query_reader"], with_nouns(bench), "R2")
    assert one(found, factor="role", split="combination").value > 0.6
    assert one(found, factor="tense").status == "not_applicable"


def test_a_probe_on_shuffled_labels_reads_nothing(bench, methods):
    assert (
        0.35
        < one(scored(methods["shuffled_labels"], bench, "R2"), factor="role", split="combination").value
        < 0.65
    )


def test_words_alone_give_polarity_but_not_role(bench, methods):
    found = scored(methods["bag_of_words"], bench)
    assert one(found, factor="polarity", split="vocabulary").value == 1
    # The verb agrees with its subject, so the words of a pair differ where the nouns' numbers do.
    assert (role := one(found, factor="role", split="combination")).ci_low < 0.5 < role.ci_high < 0.7


def test_first_mention_in_a_cleft_is_not_in_a_code_of_propositions(bench, methods):
    rows = evaluated(methods["decoder_lens"], bench, "R2").rows["R2"]
    clefts = bench.test.items.item_id[bench.test.items.construction.str.endswith("cleft")]
    found = score(count_by_family({"R2": rows[rows.item_id.isin(clefts)]}, {}), "reference", [], BOOTSTRAP)
    assert one(found, factor="order").reason == "the decoder-lens is not above chance"
    assert one(found, factor="role").value == 1


@pytest.mark.parametrize("name", ["difference_of_means", "probe_direction"])
@pytest.mark.slow
def test_a_direction_edits_tense_and_cannot_edit_order(bench, methods, name):
    found = scored(methods[name], bench)
    assert one(found, factor="tense", split="vocabulary", metric="premium").value > 0.7
    assert one(found, factor="order", split="vocabulary").value < 0.05
    assert one(found, factor="own", split="combination", metric="coverage").n_items == 90 * len(bench.factors)
    assert one(found, factor="clean", split="combination", metric="brier_skill_target").value > 0


def test_the_ridge_operator_swaps_nouns_and_needs_its_rank(bench, methods):
    def of_order(fit):
        return lambda lab, factor: fit(lab.with_nouns(90), factor) if factor == "order" else None

    editors = {variant: of_order(methods["ridge"].editors[variant]) for variant in ("", "rank-4")}
    found = scored(replace(methods["ridge"], editor=editors), bench, "I2")
    assert one(found, factor="order", split="combination").value > 0.9
    assert one(found, factor="order", split="combination", variant="rank-4").value < 0.2
    assert one(found, factor="order", split="combination", variant="shuffled-0").value < 0.05


def test_the_slot_model_beats_its_refit_on_shuffled_labels(bench, methods):
    found = scored(methods["slot_model"], bench)
    assert one(found, factor="order", split="combination", metric="premium").value > 0.8


def test_ridge_regression_is_that_of_scikit_learn():
    rng = np.random.default_rng(0)
    inputs = 3 + rng.standard_normal((80, 6))
    outputs = inputs @ rng.standard_normal((6, 4)) + 1
    fitted = ridge_path(inputs[:60], outputs[:60])(0.1)
    reference = Ridge(0.1 * 60 * inputs[:60].var(0).mean()).fit(inputs[:60], outputs[:60])
    assert np.allclose(fitted(inputs), reference.predict(inputs))


def test_the_text_route_reaches_the_ceiling(bench, methods):
    found = scored(methods["text_route"], bench)
    assert set(found.query("metric == 'fraction_of_ceiling' and status == 'measured'").value) == {1}


def test_the_composer_finds_the_rotations_that_its_baselines_lack(bench, methods):
    names = ("structured_composer", "random_rotation", "averaging")
    fitted, *others = (
        one(scored(methods[name], bench), task="C2", split="combination").value for name in names
    )
    assert fitted > 0.9
    assert others == [0, 0]


def test_the_random_rotation_keeps_the_spectrum():
    rng = np.random.default_rng(0)
    weights = rng.standard_normal((2, 12, 12))
    turned = np.split(composition.with_random_planes(np.vstack(weights), rng), 2)
    for before, after in zip(weights, turned, strict=True):
        assert np.allclose(svdvals(after), svdvals(before)) and not np.allclose(after, before, atol=0.5)


def test_the_best_matches_and_their_gradients_are_those_of_pytorchs_topk():
    generator = torch.Generator().manual_seed(0)
    z, weights, bias, worth = (
        torch.randn(own, generator=generator) for own in ((9, 5), (40, 5), (40,), (40,))
    )
    trained, found = (weights.requires_grad_(), bias.requires_grad_()), []
    for values, indices in (_BestMatches.apply(z, weights, bias, 3), (z @ weights.T + bias).topk(3)):
        loss = (values**2 * worth[indices]).sum()
        found.append([indices.sort().values, loss, *torch.autograd.grad(loss, trained)])
    torch.testing.assert_close(*found)


@pytest.mark.slow
def test_the_sae_finds_the_words_that_dictionaries_of_equal_size_miss(bench, methods):
    sae, pca, random, mean = (
        one(scored(methods[name], bench, "C1"), split="combination", metric="variance_explained").value
        for name in ("sae", "pca", "random_dictionary", "mean_vector")
    )
    assert sae > max(pca, random) > min(pca, random) > 0.2 > mean
    evaluation = evaluated(methods["sae"], bench, "C1")
    assert evaluation.used_access["representation_size"] == 32
    assert 6 <= evaluation.diagnostics["realised_sparsity"] <= 16


def test_the_forest_beats_the_base_rate_and_the_lens_is_perfect(bench, methods):
    """On this code an edit's size tells nearly all, so the forest's control is another one."""
    base, rate, forest, lens = (
        one(scored(methods[name], bench, "I1"), factor="all", split="vocabulary", metric="brier_skill")
        for name in ("size_and_factor", "base_rate", "effect_forest", "decoder_lens")
    )
    assert base.value == pytest.approx(0, abs=1e-5)
    assert forest.ci_low > rate.ci_high
    assert lens.value == 1


def test_probes_see_little_of_an_edit_along_a_coordinate_that_was_constant():
    answers = np.tile(["a", "b"], 50)
    vectors = np.column_stack([np.linspace(0, 1, 100) + (answers == "a"), np.zeros(100)]).astype(np.float32)

    def labels(slot):
        # The second coordinate wakes only on the other slots' sentences.
        woken = vectors + np.float32([0, 0.01]) * (answers == "a")[:, None] * (slot != probes.SLOTS[0])
        return Labels(SimpleNamespace(vectors=woken), answers)

    view = probes._through_probes(SimpleNamespace(labels=labels), probes.NearestMean)
    edits = np.float32([[0, 0.01], [2, 0]])
    slight, large = view(Interventions(vectors[[1, 1]], edits, np.array(["", ""])))[:, :-1]
    assert slight.max() < 0.05 and large.min() > 0.9

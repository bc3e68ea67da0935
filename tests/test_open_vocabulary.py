"""The decoder that writes in a pretrained model's own tokens."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import write_documents

from taebench.language.natural.sentences import NaturalSettings, spliced
from taebench.language.roles import CorpusSettings, build_corpus
from taebench.substrates.kind import Materials
from taebench.substrates.loading import load_substrate
from taebench.substrates.parts.morphemes import END, START
from taebench.substrates.parts.network import Architecture
from taebench.substrates.parts.pointer import CANDIDATES, SPECIAL, ModelTokens, Shortlist
from taebench.substrates.parts.schedule import Recipe
from taebench.substrates.pretrained import OpenVocabulary, PretrainedSettings, train_decoder

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
WORDS = st.lists(st.sampled_from(["a", "b", "c", "d", "e"]), min_size=1, max_size=9).map(" ".join)


@given(st.lists(WORDS, max_size=6), st.integers(0, 20))
def test_a_splice_is_new_and_has_only_known_neighbours(texts, count):
    made = spliced(texts, count, seed=0)
    known = {pair for text in texts for pair in pairwise(["^", *text.split(), "$"])}
    assert len(set(made)) == len(made) <= count and not set(made) & set(texts)
    assert all(pair in known for text in made for pair in pairwise(["^", *text.split(), "$"]))


def test_two_sentences_cross_over_at_their_shared_word():
    assert sorted(spliced(["Birds like to sing.", "We had to leave."], 9, seed=0)) == [
        "Birds like to leave.",
        "We had to sing.",
    ]


def test_the_shortlist_finds_tokens_that_no_training_sentence_has():
    torch.manual_seed(0)
    embeddings, mixing = torch.nn.functional.normalize(torch.randn(2000, 96)), torch.randn(96, 96)
    seen, unseen = torch.randint(SPECIAL, 1000, (1500, 4)), torch.randint(1000, 2000, (100, 4))
    vectors, new = (embeddings[ids].mean(1) @ mixing for ids in (seen, unseen))
    shortlist = Shortlist(embeddings, 96)
    whitening = shortlist.fit(vectors - vectors.mean(0), seen)
    white = (new - vectors.mean(0)) @ whitening

    def share_found(lists):
        assert all(len(set(row)) == CANDIDATES for row in lists.tolist())
        return (lists[:, None] == unseen[..., None]).any(2).float().mean()

    assert share_found(shortlist(white)) > 0.9 and share_found(shortlist(white.roll(1, 0))) < 0.1
    assert share_found(shortlist(white.roll(1, 0), including=unseen)) == 1


@pytest.fixture(scope="module")
def substrate(tmp_path_factory):
    """A decoder for MiniLM's bare embeddings, which are quick to compute, trained on the toy documents."""
    folder = tmp_path_factory.mktemp("open")
    natural = NaturalSettings(folder=str(write_documents(tmp_path_factory.mktemp("text"))), per_document=1)
    settings = PretrainedSettings(
        model=MINILM,
        layer=0,
        open_vocabulary=OpenVocabulary(natural=natural, spliced_sentences=200, readouts=2),
        architecture=Architecture(width=32, layers=1, heads=2, feedforward=32),
        training=Recipe(
            seed=0,
            steps=60,
            sentences_per_step=24,
            joined_per_step=0,
            learning_rate=0.02,
            weight_decay=0.0,
            noise=0.1,
            precision="mixed",
        ),
    )
    train_decoder(
        Materials(
            "tiny",
            settings,
            folder,
            corpus=build_corpus(CorpusSettings(seed=0, sentences=600, joined_sentences=1)),
        )
    )
    return load_substrate(folder)


@pytest.mark.integration
def test_decoding_step_by_step_gives_what_a_full_pass_gives(substrate):
    texts, decoder = ["The dog chased the dog.", "The cat helped the fox."], substrate.decoder
    ids = torch.tensor([[START, *substrate.tokenize(text)] for text in texts])
    with torch.no_grad():
        conditions = decoder.condition(torch.tensor(substrate.encode(texts)), including=ids)
        whole, cache = decoder(conditions, ids), decoder.empty_cache(2)
        stepped = [decoder.step(conditions, column, cache, at) for at, column in enumerate(ids.T)]
    assert torch.allclose(torch.stack(stepped, 1), whole, atol=1e-3)


@pytest.mark.integration
def test_a_vector_decodes_to_its_own_words_whatever_its_batch(substrate):
    texts = build_corpus(CorpusSettings(seed=1, sentences=40, joined_sentences=1)).canonical[:40].tolist()
    decodes = substrate.decode(vectors := substrate.encode(texts))

    def overlap(found):
        words = [[set(text[:-1].lower().split()) - {"the"} for text in own] for own in (texts, found)]
        return np.mean([len(wanted & got) / len(wanted) for wanted, got in zip(*words, strict=True)])

    assert overlap(decodes) > 0.5 > 2 * overlap(decodes[::-1])
    assert substrate.decode(vectors[7:8]) == decodes[7:8]


@pytest.mark.integration
def test_the_log_probability_prefers_the_right_text_and_has_a_gradient(substrate):
    texts = ["The dog chased the cat.", "The judges do not thank the banker."]
    vectors = torch.tensor(substrate.encode(texts), requires_grad=True)
    right, wrong = substrate.log_probability(vectors, texts), substrate.log_probability(vectors, texts[::-1])
    wrong.sum().backward()
    assert (right > wrong).all() and vectors.grad.isfinite().all() and vectors.grad.any(1).all()


@pytest.mark.integration
@pytest.mark.parametrize("model", [MINILM, "google-t5/t5-small", "distilbert/distilgpt2"])
def test_a_models_tokens_spell_the_text_again(model):
    tokens, text = ModelTokens(model, "main"), "Well, the zookeeper isn't unimpressed!"
    (ids,) = tokens.split([text])
    assert ids[-1] == END and tokens.spell(ids) == text

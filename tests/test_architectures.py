"""A model gives the states of the model that was saved, or is refused in one line."""

import json
import os
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from subprocess import run

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from tiny_models import ARCHITECTURES, WORDS, output_of, saved, tokenizer
from tokenizers import processors

from taebench.base.errors import TaeBenchError
from taebench.protocol.own_factors.factor import judge_from
from taebench.studies.parts import fluency
from taebench.substrates.parts.pointer import ModelTokens
from taebench.substrates.planner import LanguageModel
from taebench.substrates.pretrained import LayerEncoder, SentenceEncoder
from taebench.substrates.protocol import CutOffWarning

pytestmark = pytest.mark.integration

TEXTS = ["The dog chased the cat.", "The cat was not thanked by the dog."]
QUICK = ("Gemma3ForCausalLM", "LongformerModel", "M2M100Encoder", "XLNetLMHeadModel")


def layer_of(folder, layer=None, pooling="mean"):
    return LayerEncoder(str(folder), "main", layer, pooling)


def sentence_encoder(folder):
    return SentenceEncoder(str(folder), "main")


def refusal(load, *arguments):
    with pytest.raises(TaeBenchError) as raised:
        load(*arguments)
    assert "\n" not in str(raised.value)
    return str(raised.value)


def remove_tensors(folder, part_of_name):
    tensors = load_file(path := folder / "model.safetensors")
    kept = {name: own for name, own in tensors.items() if part_of_name not in name}
    assert len(kept) < len(tensors)
    save_file(kept, path, {"format": "pt"})


def assert_gives_states(encoder, model, layer):
    outputs = [output_of(model, text) for text in TEXTS]
    states = [own.last_hidden_state if layer is None else own.hidden_states[layer] for own in outputs]
    np.testing.assert_allclose(encoder.encode(TEXTS), [own[0].mean(0) for own in states], atol=1e-4)


@pytest.mark.parametrize(
    "architecture",
    [
        pytest.param(name, marks=() if name in QUICK else pytest.mark.slow)
        for name in ARCHITECTURES
        if name != "FunnelModel"
    ],
)
def test_every_layer_is_that_of_the_model_that_was_saved(architecture, tmp_path):
    model = saved(architecture, tmp_path)
    for layer in (0, 1, 2, 3, None):
        assert_gives_states(layer_of(tmp_path, layer), model, layer)


def test_the_pass_stops_at_the_layer_where_that_is_right(tmp_path):
    saved("LlamaForCausalLM", tmp_path)
    encoder, ran = layer_of(tmp_path, 1), []
    for number, block in enumerate(encoder.model.layers):
        block.register_forward_hook(lambda *_, number=number: ran.append(number))
    encoder.encode(TEXTS[:1])
    assert ran == [0]


@pytest.mark.filterwarnings("ignore:Using a non-tuple sequence")
def test_a_layer_with_fewer_states_than_tokens_is_refused(tmp_path):
    saved("FunnelModel", tmp_path)
    assert "one state for each token" in refusal(layer_of, tmp_path, 2)


def test_a_classification_token_keeps_its_segment(tmp_path):
    model, own = saved("XLNetLMHeadModel", tmp_path), tokenizer()
    own.backend_tokenizer.post_processor = processors.TemplateProcessing("$A:0 <s>:2", None, [("<s>", 0)])
    own.save_pretrained(tmp_path)
    settings = json.loads((path := tmp_path / "tokenizer_config.json").read_text())
    path.write_text(json.dumps(settings | {"model_input_names": ["input_ids", "token_type_ids"]}))
    inputs = own(TEXTS[0], return_token_type_ids=True, return_tensors="pt")
    wanted = model.transformer(**inputs).last_hidden_state[:, -1].detach()
    np.testing.assert_allclose(layer_of(tmp_path, None, "last").encode(TEXTS[:1]), wanted, atol=1e-4)


@pytest.mark.parametrize("architecture", ["Gemma3ForCausalLM", "M2M100ForConditionalGeneration"])
def test_a_sentence_encoder_finds_tensors_that_were_saved_under_other_names(architecture, tmp_path):
    states = output_of(saved(architecture, tmp_path), TEXTS[0]).last_hidden_state[0]
    wanted = states[-1] if architecture.endswith("CausalLM") else states.mean(0)
    np.testing.assert_allclose(sentence_encoder(tmp_path).encode(TEXTS)[0], wanted, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    "architecture",
    [
        *("DPRContextEncoder", "DPRQuestionEncoder"),
        *("Gemma3ForConditionalGeneration", "T5GemmaForConditionalGeneration"),
    ],
)
def test_what_sentence_transformers_cannot_run_works_as_the_message_advises(architecture, tmp_path):
    model = saved(architecture, tmp_path)
    assert "set `layer` or `pooling`" in refusal(sentence_encoder, tmp_path)
    assert_gives_states(layer_of(tmp_path), model, None)


@pytest.mark.parametrize("architecture", ["GPTNeoXForCausalLM", "PhiForCausalLM"])
def test_a_planner_reads_its_layer_without_the_final_norm(architecture, tmp_path):
    model = saved(architecture, tmp_path)
    planner = LanguageModel(str(tmp_path), "main", 1)
    wanted = torch.layer_norm(output_of(model, TEXTS[0]).hidden_states[1], (16,))
    torch.testing.assert_close(planner.states(torch.tensor(planner.token_ids(TEXTS[:1]))), wanted)


@pytest.mark.parametrize(
    ("architecture", "layer", "pooling"),
    [("GPT2LMHeadModel", 2, "first"), ("BertModel", 0, "first"), ("BertModel", 0, "last")],
)
def test_a_pooling_that_cannot_see_the_sentence_is_refused(architecture, layer, pooling, tmp_path):
    model = saved(architecture, tmp_path)
    assert refusal(layer_of, tmp_path, layer, pooling).endswith("use `pooling: mean`.")
    assert_gives_states(layer_of(tmp_path, layer, "mean"), model, layer)


def test_a_sentence_encoder_that_pools_a_causal_models_first_token_is_refused(tmp_path):
    saved("GPT2LMHeadModel", tmp_path / "plain")
    sentence_encoder(tmp_path / "plain").model.save(str(tmp_path / "own"), create_model_card=False)
    settings = json.loads((path := tmp_path / "own/1_Pooling/config.json").read_text())
    path.write_text(json.dumps(settings | {"pooling_mode": "cls"}))
    assert "the same vector" in refusal(sentence_encoder, tmp_path / "own")


def surprisal(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fluency, "MODEL", str(folder))
        return fluency.Surprisal()


@pytest.mark.parametrize(
    ("load", "architecture", "tensor"),
    [
        (layer_of, "T5EncoderModel", "block.1.layer.0.SelfAttention.q.weight"),
        (lambda folder: layer_of(folder, 2), "BertModel", "layer.1.output.dense.bias"),
        (sentence_encoder, "BertModel", "layer.2.attention.self.key.weight"),
        (lambda folder: LanguageModel(str(folder), "main", 1), "LlamaForCausalLM", "0.mlp.up_proj.weight"),
        (lambda folder: ModelTokens(str(folder), "main"), "BertModel", "weight"),
        (lambda folder: judge_from(str(folder)), "BertForSequenceClassification", "classifier.weight"),
        (lambda folder: judge_from(str(folder)), "BertForSequenceClassification", "pooler.dense.bias"),
        (surprisal, "GPT2LMHeadModel", "h.2.mlp.c_fc.weight"),
    ],
)
def test_a_missing_tensor_in_the_part_that_runs_is_named(load, architecture, tensor, tmp_path):
    saved(architecture, tmp_path)
    remove_tensors(tmp_path, tensor)
    message = refusal(load, tmp_path)
    assert message.startswith(f"{tmp_path}: its weights have no tensor that fits") and tensor in message


@pytest.mark.slow
@pytest.mark.parametrize(
    "architecture", ["GPT2LMHeadModel", "MambaForCausalLM", "T5ForConditionalGeneration"]
)
def test_without_any_one_tensor_a_model_is_refused_or_unchanged(architecture, tmp_path):
    model, refused = saved(architecture, tmp_path), 0
    tensors = load_file(path := tmp_path / "model.safetensors")
    for left_out in tensors:
        save_file(
            {name: own.clone() for name, own in tensors.items() if name != left_out},
            draft := tmp_path / "new",
        )
        draft.replace(path)
        try:
            assert_gives_states(layer_of(tmp_path, 2), model, 2)
        except TaeBenchError:
            refused += 1
    assert refused > 15


def test_a_missing_tensor_that_no_state_needs_changes_nothing(tmp_path):
    model = saved("BertModel", tmp_path)
    remove_tensors(tmp_path, "pooler")
    assert sentence_encoder(tmp_path).source == sentence_encoder(tmp_path).source
    assert_gives_states(sentence_encoder(tmp_path), model, None)
    remove_tensors(tmp_path, "layer.2.")
    assert_gives_states(layer_of(tmp_path, 2), model, 2)


@pytest.mark.parametrize("load", [layer_of, sentence_encoder])
def test_weights_that_are_cut_short_or_of_another_size_get_one_line(load, tmp_path):
    saved("BertModel", tmp_path)
    settings = json.loads((path := tmp_path / "config.json").read_text())
    path.write_text(json.dumps(settings | {"intermediate_size": 24}))
    assert "layer.0.intermediate.dense.weight" in refusal(load, tmp_path)
    os.truncate(tmp_path / "model.safetensors", 1000)
    assert refusal(load, tmp_path).startswith(f"Could not load {tmp_path}")


@pytest.mark.parametrize("shard_size", ["1GB", "20KB"])
def test_bin_weights_load_and_are_hashed(shard_size, tmp_path):
    model = saved("BertModel", tmp_path, safe_serialization=False, max_shard_size=shard_size)
    assert_gives_states(before := layer_of(tmp_path, 1), model, 1)
    model.encoder.layer[2].output.dense.bias.data += 1
    model.save_pretrained(tmp_path, safe_serialization=False, max_shard_size=shard_size)
    assert layer_of(tmp_path, 1).source["sha256"] != before.source["sha256"]


class Hub(SimpleHTTPRequestHandler):
    """Serves a folder as the files of the model `some/model`."""

    def translate_path(self, path):
        return super().translate_path(path.partition("/resolve/")[2].partition("/")[2] or "absent")

    def end_headers(self):
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", self.path.rpartition("/")[2])
        self.send_header("X-Error-Code", "EntryNotFound")
        super().end_headers()


LOADS_FROM_THE_HUB = """
import threading, transformers.modeling_utils as library
from taebench.substrates.pretrained import LayerEncoder, SentenceEncoder

asked = []
library.auto_conversion = lambda *arguments, **options: asked.append(arguments)

def count():
    [own.join() for own in threading.enumerate() if "auto_conversion" in own.name]
    return len(asked)

print(LayerEncoder("some/model", "main", 1, "mean").source["revision"], count())
print(SentenceEncoder("some/model", "main").d_z, count())
from transformers import AutoModel
print(AutoModel.from_pretrained("some/model").config.hidden_size, count())
"""


@pytest.mark.slow
def test_the_hub_is_never_asked_to_convert_bin_weights(tmp_path):
    saved("BertModel", tmp_path / "model", safe_serialization=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Hub, directory=tmp_path / "model")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        own = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "NO_PROXY": "127.0.0.1"}
        own |= {"HF_HOME": str(tmp_path / "home"), "HF_HUB_CACHE": str(tmp_path / "cache")}
        done = run(
            [sys.executable, "-c", LOADS_FROM_THE_HUB], env=os.environ | own, capture_output=True, text=True
        )
        server.shutdown()
    # The last line is the library by itself, which does ask.
    assert done.stdout.splitlines() == [f"{'a' * 40} 0", "16 0", "16 1"], done.stderr


@pytest.mark.parametrize("load", [layer_of, sentence_encoder])
def test_a_long_text_is_cut_to_the_positions_that_a_model_has(load, tmp_path, recwarn):
    saved("RobertaModel", tmp_path)
    whole = (encoder := load(tmp_path)).encode(["dog " * 38])
    assert CutOffWarning not in [own.category for own in recwarn]
    with pytest.warns(CutOffWarning, match="1 of the texts were cut to 38 tokens"):
        np.testing.assert_allclose(encoder.encode(["dog " * 39, "cat"])[:1], whole, atol=1e-5)


@pytest.mark.parametrize("architecture", ["GPT2ForSequenceClassification", "LlamaForSequenceClassification"])
def test_a_judge_with_no_padding_token_gives_its_models_labels(architecture, tmp_path):
    model, judge = saved(architecture, tmp_path, {"num_labels": 5}), judge_from(str(tmp_path))
    texts = [f"{word} chased {word}" for word in WORDS[-12:]]
    wanted = [f"label_{model(**tokenizer()(text, return_tensors='pt')).logits.argmax()}" for text in texts]
    assert len(set(wanted)) > 1 and list(map(judge.value_of, texts)) == wanted
    assert judge.value_of("") in judge.labels
    with pytest.warns(CutOffWarning):
        judge.value_of("dog " * 50)


def test_a_model_with_one_score_is_no_judge(tmp_path):
    saved("BertForSequenceClassification", tmp_path, {"num_labels": 1})
    assert "no choice of labels" in refusal(judge_from, str(tmp_path))

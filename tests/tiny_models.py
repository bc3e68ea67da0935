"""Tiny random models of real architectures, saved by Transformers itself."""

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers.models.m2m_100.modeling_m2m_100 import M2M100Encoder

from taebench.substrates.parts.morphemes import TOKENS

WORDS = ["<s>", "<pad>", "</s>", "<unk>", "The", "chased", "thanked", *TOKENS[4:]]
_SIZES = {
    **{"vocab_size": len(WORDS), "hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2},
    **{"intermediate_size": 16, "initializer_range": 0.3},
}
_SMALL = _SIZES | {"max_position_embeddings": 40}
_GEMMA = _SMALL | {"num_key_value_heads": 1, "head_dim": 8}
_T5 = {"vocab_size": len(WORDS), "d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 3, "num_heads": 2}
_BART = _SMALL | {"encoder_layers": 3, "decoder_layers": 1, "decoder_attention_heads": 2}
_BART |= {"encoder_ffn_dim": 16, "decoder_ffn_dim": 16}
_EYES = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
_XLNET = {"vocab_size": len(WORDS), "d_model": 16, "n_layer": 3, "n_head": 2, "d_inner": 16}
_FUNNEL = {"vocab_size": len(WORDS), "d_model": 16, "n_head": 2, "d_head": 8, "d_inner": 16}
# For each class: its settings, and the part of it that turns tokens into states.
ARCHITECTURES = {
    "AlbertModel": (_SMALL | {"embedding_size": 8}, ""),
    "BartModel": (_BART, "encoder"),
    "BertModel": (_SMALL, ""),
    "BertForMaskedLM": (_SMALL, "bert"),
    "BertForSequenceClassification": (_SMALL, "bert"),
    "DPRContextEncoder": (_SMALL, "ctx_encoder.bert_model"),
    "DPRQuestionEncoder": (_SMALL, "question_encoder.bert_model"),
    "FunnelModel": (_FUNNEL | {"block_sizes": [1, 1]}, ""),
    "Gemma3ForCausalLM": (_GEMMA, "model"),
    "Gemma3ForConditionalGeneration": (
        {"text_config": _GEMMA, "vision_config": _EYES | {"image_size": 32}, "mm_tokens_per_image": 4},
        "model.language_model",
    ),
    "GPT2LMHeadModel": (_SMALL, "transformer"),
    "GPT2ForSequenceClassification": (_SMALL, "transformer"),
    "GPTNeoXForCausalLM": (_SMALL, "gpt_neox"),
    "LlamaForCausalLM": (_SMALL, "model"),
    "LlamaForSequenceClassification": (_SMALL, "model"),
    # The window is as long as the sentence that is tried at loading.
    "LongformerModel": (_SMALL | {"attention_window": 6}, ""),
    "M2M100Encoder": (_BART, ""),
    "M2M100ForConditionalGeneration": (_BART, "model.encoder"),
    "MambaForCausalLM": (_SIZES, "backbone"),
    "ModernBertModel": (_SMALL | {"pad_token_id": 1, "reference_compile": False}, ""),
    "OPTForCausalLM": (_SMALL | {"ffn_dim": 16, "word_embed_proj_dim": 8}, "model"),
    "PhiForCausalLM": (_SMALL, "model"),
    "RobertaModel": (_SMALL, ""),
    "T5EncoderModel": (_T5, "encoder"),
    "T5ForConditionalGeneration": (_T5, "encoder"),
    "T5GemmaForConditionalGeneration": (
        {"encoder": _GEMMA, "decoder": _GEMMA, "vocab_size": len(WORDS)},
        "model.encoder",
    ),
    "XLNetLMHeadModel": (_XLNET | {"initializer_range": 0.3}, "transformer"),
}


def tokenizer():
    """A tokenizer of whole words, with no special token of any kind."""
    words = Tokenizer(models.WordLevel({word: number for number, word in enumerate(WORDS)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    names = ["input_ids", "attention_mask"]
    return transformers.PreTrainedTokenizerFast(tokenizer_object=words, model_input_names=names)


def saved(architecture, folder, settings=None, **saving):
    """Save a new model in `folder`, and return it as it is in memory, where no loading can have harmed it."""
    kind = M2M100Encoder if architecture == "M2M100Encoder" else getattr(transformers, architecture)
    torch.manual_seed(0)
    model = kind(kind.config_class(**ARCHITECTURES[architecture][0] | (settings or {}))).eval()
    with torch.no_grad():
        # A new norm changes too little for a test to tell whether it ran.
        for weights in model.parameters():
            weights += 0.2 * torch.randn_like(weights) * (weights.ndim == 1)
    model.save_pretrained(folder, **saving)
    tokenizer().save_pretrained(folder)
    return model


@torch.no_grad()
def output_of(model, text):
    """Return the library's own output for `text`, from the part of `model` that gives states."""
    part = model.get_submodule(ARCHITECTURES[type(model).__name__][1])
    return part(**tokenizer()(text, return_tensors="pt"), output_hidden_states=True, return_dict=True)

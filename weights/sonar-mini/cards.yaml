name: text_sonar_basic_encoder@user
checkpoint: encoder.safetensors
tokenizer: pieces.model
model_config:
  _set_:
    model_dim: 128
    ffn_inner_dim: 256
    num_encoder_layers: 2
    num_encoder_attn_heads: 4
    num_decoder_layers: 2
    num_decoder_attn_heads: 4
    emb_dropout_p: 0.0
    attention_dropout_p: 0.0
    activation_dropout_p: 0.0
  vocab_info:
    _set_:
      size: 2606
---
name: text_sonar_basic_decoder@user
checkpoint: decoder.safetensors
tokenizer: pieces.model
model_config:
  _set_:
    model_dim: 128
    ffn_inner_dim: 256
    num_encoder_layers: 2
    num_encoder_attn_heads: 4
    num_decoder_layers: 2
    num_decoder_attn_heads: 4
    emb_dropout_p: 0.0
    attention_dropout_p: 0.0
    activation_dropout_p: 0.0
  vocab_info:
    _set_:
      size: 2606

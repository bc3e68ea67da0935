# The reference profile trains the weights that every clone shares: `make repro PROFILE=reference`, and then
# `make weights`. It runs no method. See docs/substrates.md.
version: 2
profile: reference

studies: [RT]
# A substrate that is published with the same entry is copied, and not trained again.
keep_published: true

# The study RT measures how well these give their input back.
round_trips:
  [tae-small, tae-small-denoising, t5, minilm, distilgpt2, distilgpt2-l3, organism-64, organism-256, sonar-mini,
   planner, planner-control, control-with-positions]

cohorts:
  language: wide
  seed: 0
  fitting_items: 200
  validation_items: 90
  test_items: 300
  test_joined: 900

corpus:
  language: wide
  seed: 0
  sentences: 160000
  joined_sentences: 120000

natural:
  per_document: 40

organisms:
  organism-64: &organism
    d_z: 64
    architecture: &small {width: 128, layers: 2, heads: 4, feedforward: 256}
    shared_tokens: true
    full_rank: true
    training: &from-nothing
      seed: 0
      steps: 4500
      stopping: {check_every: 200, patience: 2, gain: 0.3}
      sentences_per_step: 40
      joined_per_step: 24
      learning_rate: 0.012
      embedding_rate: 0.5
      weight_decay: 0.01
      noise: 0.3
      precision: mixed
  organism-256: {<<: *organism, d_z: 256, drops_lead_in: true}
  tae-small: &tae-small
    d_z: 512
    architecture: *small
    objective: copy
    gated: true
    word_pieces: {pieces: 4096, examples: 440000}
    training:
      seed: 0
      steps: 4000
      sentences_per_step: 116
      joined_per_step: 12
      learning_rate: 0.02
      embedding_rate: 0.5
      weight_decay: 0.01
      noise: 0.3
      precision: mixed
  tae-small-denoising: {<<: *tae-small, objective: denoise}

pretrained:
  t5:
    model: google-t5/t5-small
    sentences: 70000
    joined_sentences: 20000
    open_vocabulary: {spliced_sentences: 50000, readouts: 6}
    architecture: {width: 192, layers: 3, heads: 4, feedforward: 384}
    training: &decoder
      seed: 0
      steps: 4500
      sentences_per_step: 54
      joined_per_step: 10
      learning_rate: 0.005
      embedding_rate: 0.5
      weight_decay: 0.05
      noise: 0.1
      precision: mixed
  minilm:
    model: sentence-transformers/all-MiniLM-L6-v2
    sentences: 60000
    joined_sentences: 10000
    open_vocabulary: {readouts: 6}
    architecture: *small
    training: {<<: *decoder, steps: 2000, sentences_per_step: 58, joined_per_step: 6}
  distilgpt2: &distilgpt2
    model: distilbert/distilgpt2
    pooling: mean
    layer: 3
    sentences: 24000
    joined_sentences: 8000
    open_vocabulary: {natural_sentences: 30000, readouts: 2}
    architecture: *small
    training: {<<: *decoder, steps: 1500}
  distilgpt2-l3: {<<: *distilgpt2, pooling: mean-after-start}

miniatures:
  sonar-mini:
    pieces: 2400
    architecture: *small
    training: {<<: *from-nothing, embedding_rate: 0.3, noise: 0.15}
    decoding: {beam_size: 1, max_tokens: 32}

planners:
  planner: &planner
    space: organism-256
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    revision: main
    layer: 4
    prompts: 40000
    head: &head {pools: 2, width: 96, memory: 1024}
    training:
      seed: 0
      steps: 2000
      sentences_per_step: 256
      joined_per_step: 0
      learning_rate: 0.01
      embedding_rate: 0.5
      weight_decay: 0.05
      noise: 0.0
      precision: mixed
  # The same head on the model's bare token embeddings.
  planner-control: {<<: *planner, layer: 0}
  # That control, but told where each token stands.
  control-with-positions: {<<: *planner, layer: 0, head: {<<: *head, positions: true}}

bootstrap:
  seed: 0
  resamples: 2000

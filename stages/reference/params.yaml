# The reference profile trains the weights that every clone shares: `make repro PROFILE=reference`, and then
# `make weights`. It runs no method. See docs/substrates.md.
version: 1
profile: reference

# The study RT measures how well these give their input back.
round_trips: [t5, organism-64, organism-256]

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
    architecture: {width: 128, layers: 2, heads: 4, feedforward: 256}
    shared_tokens: true
    full_rank: true
    training:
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

pretrained:
  t5:
    model: google-t5/t5-small
    sentences: 70000
    joined_sentences: 20000
    open_vocabulary: {spliced_sentences: 50000, readouts: 6}
    architecture: {width: 192, layers: 3, heads: 4, feedforward: 384}
    training:
      seed: 0
      steps: 4500
      sentences_per_step: 54
      joined_per_step: 10
      learning_rate: 0.005
      embedding_rate: 0.5
      weight_decay: 0.05
      noise: 0.1
      precision: mixed

bootstrap:
  seed: 0
  resamples: 2000

# `taebench repro` checks every key before any work starts.
version: 1
profile: study

# Which of `organisms`, `pretrained` and `plugins` the methods run on.
substrates: [organism]

# `taebench evaluate FILE` adds a method here.
submissions:
  nearest_pair:
    file: methods/nearest_pair.py

# `taebench sentences FILE --add NAME` adds your own sentence pairs here.
sentences: {}

# Your own encoder and decoder, as `NAME: {file: my_autoencoder.py}`.
plugins: {}

# sentence-transformers models, each with a decoder that is trained for it.
pretrained: {}

organisms:
  organism:
    d_z: 64
    architecture: {width: 64, layers: 1, heads: 4, feedforward: 128}
    shared_tokens: true
    training:
      seed: 0
      steps: 250
      sentences_per_step: 64
      joined_per_step: 2
      learning_rate: 0.02
      embedding_rate: 0.5
      weight_decay: 0.01
      noise: 0.3

# Items are counted for each factor and split.
cohorts:
  seed: 0
  fitting_items: 300
  validation_items: 30
  test_items: 90
  test_joined: 45

corpus:
  seed: 0
  sentences: 10000
  joined_sentences: 500

evaluation:
  seed: 0
  refit_draws: 1
  # A call into a method that takes longer than this is stopped.
  hang_seconds: 120

bootstrap:
  seed: 0
  resamples: 200

# The built-in methods, by family.
methods:
  baselines:
    null_draws: 1
    reference_queries: 100000
  probes:
    compute_seconds: 1800
    steps: 20
    mlp_width: 128
    query_rank: 9
  ridge:
    compute_seconds: 1800
    penalties: [0.00001, 0.001, 0.01, 0.1, 1.0, 10.0]
    ranks: [4]
  das:
    compute_seconds: 3600
    dimensions: [8]
    learning_rates: [0.01]
    steps: 2
    batch_size: 16
  dictionaries:
    compute_seconds: 1800
    features: 64
    active: 16
    edited_features: 16
    sae_steps: 20
  composition:
    compute_seconds: 1800
    penalties: [0.00001, 0.001, 0.01, 0.1, 1.0]
  effects:
    compute_seconds: 1800
    trees: 5
    min_leaf: 5

# Controls on two authored codes. If one comes out wrong, nothing is scored.
authored:
  seed: 0
  d_z: 256
  interaction: 1.0

calibration:
  noise: 0.3
  pass_mark: 0.9
  null_draws: 1
  additive_fit_sentences: 2000
  summary_only: true

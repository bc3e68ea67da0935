# The full profile: `make repro PROFILE=full`.
version: 1
profile: full

# These get every method, task, split and dose.
substrates: [sonar-mini, planner]
# These get the methods of study B2, decoded on the primary split at dose 1.
replicates:
  substrates:
    - full-64-s0
    - full-64-s1
    - full-64-s2
    - full-64-s3
    - full-256-s0
    - full-256-s1
    - full-256-s2
    - full-256-s3
    - full-256-copy
  run:
    methods:
      - das
      - ridge
      - difference_of_means
      - probe_direction
      - linear_probe
      - mean_difference_reader
      - text_route
      - isotropic
      - covariance
      - other_factor
      - oracle
# The studies on natural text run on these.
natural_edits: [minilm]
natural_substrates: [natural]

# Items are counted for each factor and split.
cohorts:
  seed: 0
  fitting_items: 1200
  validation_items: 90
  test_items: 300
  test_joined: 900
  test_retrieved: 300
  operator_items: 3000

corpus:
  seed: 0
  sentences: 80000
  joined_sentences: 40000

organisms:
  full-64-s0: &full
    d_z: 64
    architecture: {width: 192, layers: 3, heads: 6, feedforward: 1728}
    shared_tokens: true
    training: &recipe
      seed: 0
      steps: 400
      sentences_per_step: 58
      joined_per_step: 4
      learning_rate: 0.01
      embedding_rate: 0.4
      weight_decay: 0.01
      noise: 0.3
  full-64-s1: {<<: *full, d_z: 64, training: {<<: *recipe, seed: 1}}
  full-64-s2: {<<: *full, d_z: 64, training: {<<: *recipe, seed: 2}}
  full-64-s3: {<<: *full, d_z: 64, training: {<<: *recipe, seed: 3}}
  full-256-s0: {<<: *full, d_z: 256, training: {<<: *recipe, seed: 0}}
  full-256-s1: {<<: *full, d_z: 256, training: {<<: *recipe, seed: 1}}
  full-256-s2: {<<: *full, d_z: 256, training: {<<: *recipe, seed: 2}}
  full-256-s3: {<<: *full, d_z: 256, training: {<<: *recipe, seed: 3}}
  full-256-copy: {<<: *full, d_z: 256, objective: copy}
  # full-256-s0 before its first step.
  full-256-untrained: {<<: *full, d_z: 256, training: {<<: *recipe, steps: 0}}
  planner-space:
    d_z: 256
    architecture: {width: 128, layers: 2, heads: 4, feedforward: 256}
    shared_tokens: true
    training: {<<: *recipe, steps: 500, sentences_per_step: 40, joined_per_step: 24, learning_rate: 0.012, embedding_rate: 0.5}

miniatures:
  sonar-mini:
    pieces: 1400
    architecture: {width: 128, layers: 2, heads: 4, feedforward: 256}
    training:
      seed: 0
      steps: 500
      sentences_per_step: 44
      joined_per_step: 20
      learning_rate: 0.012
      embedding_rate: 0.3
      weight_decay: 0.01
      noise: 0.15
    decoding: {beam_size: 1, max_tokens: 32}

natural_organisms:
  natural:
    d_z: 512
    pieces: 3000
    architecture: {width: 128, layers: 2, heads: 4, feedforward: 256}
    training:
      seed: 0
      steps: 700
      sentences_per_step: 64
      joined_per_step: 0
      learning_rate: 0.008
      embedding_rate: 0.5
      weight_decay: 0.01
      noise: 0.2

planners:
  planner: &planner
    space: planner-space
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    revision: main
    layer: 6
    prompts: 8000
    head: {width: 128, layers: 1, heads: 4, feedforward: 256}
    training:
      seed: 0
      steps: 1000
      sentences_per_step: 96
      joined_per_step: 0
      learning_rate: 0.008
      embedding_rate: 0.5
      weight_decay: 0.05
      noise: 0.0
  # The same head on the model's bare token embeddings.
  planner-control: {<<: *planner, layer: 0}

# Another planner's vectors, from a file. See docs/substrates.md.
brought_planners: {}

natural:
  per_document: 40

# Your own: see docs/own-methods.md and docs/own-data.md.
plugins: {}
submissions: {}
sentences: {}

evaluation:
  seed: 0
  refit_draws: 2

bootstrap:
  seed: 0
  resamples: 2000

# One section for each family, and one DVC stage for each family and substrate.
methods:
  baselines:
    null_draws: 2
    reference_queries: 100000
  probes:
    compute_seconds: 1800
    penalties: [0.01, 1.0, 100.0]
    steps: 3000
    mlp_width: 128
    query_rank: 9
  ridge:
    compute_seconds: 1800
    # Relative to the variance of z.
    penalties: [0.00001, 0.0001, 0.001, 0.01, 0.1, 1.0]
    ranks: [4, 16]
  das:
    compute_seconds: 3600
    dimensions: [1, 8, 64]
    learning_rates: [0.01]
    steps: 1500
    batch_size: 16
  dictionaries:
    compute_seconds: 1800
    features: 2048
    active: 32
    edited_features: 16
    sae_steps: 6000
  composition:
    compute_seconds: 1800
    penalties: [0.00001, 0.001, 0.01, 0.1, 1.0]
  effects:
    compute_seconds: 1800
    trees: 100
    min_leaf: 5
  operators:
    compute_seconds: 1800
    mlp_width: 512
    steps: 3000

# The method families that run on their positive controls.
positive_controls: [probes, ridge, das, dictionaries, composition, effects, operators]
# The substrates on which study B3 tries each method again where it scores low.
second_tries: []

# Rung L1. Lengths are relative to one word vector.
authored:
  seed: 0
  d_z: 256
  interaction: 1.0

calibration:
  noise: 0.3
  pass_mark: 0.9
  null_draws: 1
  additive_fit_sentences: 4000
  # The controls are decoded only where they are judged, and only their verdicts are published.
  summary_only: true

# The final comparison. `taebench freeze` fixes all of this but the list of substrates.
version: 1
profile: final

contract:
  version: 1
  primary_only: true
  decoding: {search: greedy, precision: float32}
  half_width: 0.1

substrates:
  - minilm
  - sonar-mini
  - planner
  - full-64-s0
  - full-64-s1
  - full-64-s2
  - full-64-s3
  - full-256-s0
  - full-256-s1
  - full-256-s2
  - full-256-s3

# The seed is mixed with the contract's hash.
cohorts:
  seed: 0
  fitting_items: 1200
  validation_items: 90
  test_items: 300
  test_joined: 900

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

planners:
  planner:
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

borrowed:
  minilm: {profile: default}

# To add SONAR, copy its section from stages/sonar/params.yaml. See docs/final.md.
sonar: {}
brought_planners: {}
plugins: {}

evaluation:
  seed: 0
  refit_draws: 2

bootstrap:
  seed: 0
  resamples: 2000

methods:
  baselines:
    null_draws: 2
    reference_queries: 100000
  probes:
    compute_seconds: 1800
    steps: 300
    mlp_width: 128
    query_rank: 9
  ridge:
    compute_seconds: 1800
    # Relative to the variance of z. Chosen on validation data.
    penalties: [0.00001, 0.001, 0.01, 0.1, 1.0, 10.0]
    ranks: [4, 16]
  das:
    compute_seconds: 3600
    dimensions: [1, 8, 64]
    # The rate that validation data chooses most often in the default profile.
    learning_rates: [0.01]
    steps: 60
    batch_size: 16
  dictionaries:
    compute_seconds: 1800
    features: 1024
    active: 16
    edited_features: 16
    sae_steps: 600
  composition:
    compute_seconds: 1800
    penalties: [0.00001, 0.001, 0.01, 0.1, 1.0]
  effects:
    compute_seconds: 1800
    trees: 100
    min_leaf: 5

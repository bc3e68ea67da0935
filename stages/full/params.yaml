# The full profile: `make repro PROFILE=full`. The standard profile runs the methods' positive controls.
version: 2
profile: full

studies: all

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
# Every editor also edits natural sentences on these.
natural_edits: [tae-small, t5]
# The studies on natural text run on these.
natural_substrates: [tae-small, tae-small-denoising]
# The study RT measures how well these give their input back.
round_trips:
  [full-64-s0, full-64-s1, full-64-s2, full-64-s3, full-256-s0, full-256-s1, full-256-s2, full-256-s3, full-256-copy]

# Items are counted for each factor and split.
cohorts:
  language: wide
  seed: 0
  fitting_items: 1200
  validation_items: 90
  test_items: 300
  test_joined: 900
  test_retrieved: 300
  operator_items: 3000

corpus:
  language: wide
  seed: 0
  sentences: 160000
  joined_sentences: 120000

# Published weights, by name.
reference:
  tae-small: {}
  tae-small-denoising: {}
  t5: {}
  sonar-mini: {}
  planner: {}
  planner-control: {}

organisms:
  full-64-s0: &full
    d_z: 64
    architecture: {width: 192, layers: 3, heads: 6, feedforward: 1728}
    shared_tokens: true
    full_rank: true
    training: &recipe
      seed: 0
      steps: 3000
      # Coarser than the small organisms' rule, at which each of these nine would take over half an hour.
      stopping: {check_every: 150, patience: 2, gain: 1.2}
      sentences_per_step: 40
      joined_per_step: 24
      learning_rate: 0.01
      embedding_rate: 0.4
      weight_decay: 0.01
      noise: 0.3
      precision: mixed
  full-64-s1: {<<: *full, d_z: 64, training: {<<: *recipe, seed: 1}}
  full-64-s2: {<<: *full, d_z: 64, training: {<<: *recipe, seed: 2}}
  full-64-s3: {<<: *full, d_z: 64, training: {<<: *recipe, seed: 3}}
  full-256-s0: {<<: *full, d_z: 256, training: {<<: *recipe, seed: 0}}
  full-256-s1: {<<: *full, d_z: 256, training: {<<: *recipe, seed: 1}}
  full-256-s2: {<<: *full, d_z: 256, training: {<<: *recipe, seed: 2}}
  full-256-s3: {<<: *full, d_z: 256, training: {<<: *recipe, seed: 3}}
  full-256-copy: {<<: *full, d_z: 256, objective: copy}
  # full-256-s0 before its first step.
  full-256-untrained: {<<: *full, d_z: 256, training: {<<: *recipe, steps: 0, stopping: null}}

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
  refit_draws: 1

bootstrap:
  seed: 0
  resamples: 2000

# One section for each family, and one DVC stage for each family and substrate. A method chooses from a list on
# validation data. A number of steps is a limit: training ends sooner, at its stopping rule.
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
    query_nouns: 1742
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
    factors: [order]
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
    min_leaf: 3
  operators:
    compute_seconds: 1800
    mlp_width: 512
    steps: 3000
  lookup:
    compute_seconds: 1800
    penalties: [0.01, 0.1, 1.0]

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

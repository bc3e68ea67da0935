# The default profile repeats contract 3 on tae-small, and so rebuilds the README's table. If you change a
# setting or add something, it makes pilot runs. `dvc repro` checks every key before any work starts.
version: 2
profile: default

contract:
  version: 3
  primary_only: true
  decoding: {search: greedy, precision: float32}
  half_width: 0.1
  supersedes:
    v1: Its low scores came from our own settings, such as brief training and few fitting nouns.
    v2: >-
      Its exchange of two nouns also asked for both to be inflected anew, its readers saw only one voice, and
      most of the variance of its distilgpt2's z followed the number of tokens.
  comparisons:
    1-read-or-edit:
      question: Is the order of unseen nouns read better than it is edited, by linear maps of z?
      substrates: &three [tae-small, t5, distilgpt2-l3]
      first: {task: R2, factor: order, split: vocabulary, method: query_reader}
      second: &ridge {task: I2, factor: order, split: vocabulary, method: ridge}
    2-lexicon-or-none:
      question: Does an editor that may encode every noun exchange unseen ones better than ridge?
      substrates: *three
      first: {<<: *ridge, method: lookup_editor}
      second: *ridge
    3-many-or-few-nouns:
      question: Does ridge exchange unseen nouns better if it is fitted on 1,500 nouns than on 90?
      substrates: *three
      first: *ridge
      second: {<<: *ridge, variant: nouns-90}
    4-place-or-role:
      question: Does an MLP read a familiar noun's place better than its role?
      substrates: *three
      first: &place {task: R2, factor: order, split: combination, method: mlp_probe}
      second: {<<: *place, factor: role}

# Which of the substrates below the methods run on.
substrates: [tae-small]

# The method families that run on their positive controls. The final profile runs them all, at these settings.
positive_controls: []

# Items are counted for each factor and split. The seed is mixed with the contract's hash.
cohorts:
  language: wide
  seed: 0
  fitting_items: 1200
  validation_items: 90
  test_items: 300
  test_joined: 900
  test_retrieved: 300
  operator_items: 3000

# Published weights, by name. Nothing is trained.
reference:
  tae-small: {}

# Your own: see docs/own-methods.md and docs/own-data.md. To train a substrate here, add `organisms` or
# `pretrained`, and copy `corpus` from stages/reference/params.yaml.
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

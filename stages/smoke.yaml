# The smoke profile: params.yaml with these changes. A null removes the key.
profile: smoke
contract: null
studies: all
audit: evidence/audit/decodes.csv
substrates: [organism-64]
positive_controls: [composition]
cohorts:
  fitting_items: 300
  validation_items: 30
  test_items: 90
  test_joined: 45
  test_retrieved: 45
  operator_items: null
corpus: {seed: 0, sentences: 1000, joined_sentences: 100}
reference: {tae-small: null, organism-64: {}}
# These two learn nothing in their few steps. They make the training stages run.
organisms:
  tiny:
    d_z: 64
    architecture: {width: 64, layers: 1, heads: 4, feedforward: 128}
    shared_tokens: true
    training:
      seed: 0
      steps: 20
      sentences_per_step: 64
      joined_per_step: 2
      learning_rate: 0.02
      embedding_rate: 0.5
      weight_decay: 0.01
      noise: 0.3
pretrained:
  minilm:
    model: sentence-transformers/all-MiniLM-L6-v2
    revision: main
    sentences: 400
    joined_sentences: 20
    architecture: {width: 32, layers: 1, heads: 2, feedforward: 32}
    training:
      seed: 0
      steps: 20
      sentences_per_step: 84
      joined_per_step: 28
      learning_rate: 0.01
      weight_decay: 0.1
      noise: 0.2
evaluation: {splits: null, doses: null}
bootstrap: {resamples: 200}
methods:
  baselines: {null_draws: 1}
  probes: {steps: 20, penalties: [1.0]}
  ridge: {ranks: [4], penalties: [0.001, 0.1]}
  das: {steps: 2, factors: null}
  dictionaries: {features: 64, active: 16, sae_steps: 20, penalties: [1.0]}
  effects: {trees: 5}
  operators: {steps: 5, mlp_width: 16}
  lookup: null
calibration: {additive_fit_sentences: 2000, summary_only: true}
sensitivity: {noises: [0.3, 4.0], sentences: [250, 1000]}

# The reference profile trains the weights that every clone shares: `make repro PROFILE=reference`, and then
# `make weights`. It runs no method. See docs/substrates.md.
version: 1
profile: reference

# The study RT measures how well these give their input back.
round_trips: [t5]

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

pretrained:
  t5:
    model: google-t5/t5-small

bootstrap:
  seed: 0
  resamples: 2000

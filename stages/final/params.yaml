version: 1
profile: final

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


version: 1
study: S01
title: The fitted composer against simpler ones
definition: >-
  A ridge map from the vectors of A and B to that of the joined sentence is compared with their average,
  with the same map after its rotations are turned in random planes, and with its stretches alone (W =
  stretch · rotation). Each of three pair seeds has its own 80% of the fitting pairs and its own third of
  the test pairs. Order discrimination asks, in both orders, whether the decode's word sequence is nearer to
  the native decode of that order than of the other; a tie counts a half, and pairs whose two native decodes
  are equal are left out.
command: make repro PROFILE=standard
shared:
  claim: &claim
    section: "5.1"
    rests_on: {substrate: the manuscript's organism B_D_s0, definition: ours}
    scope: >-
      The clauses are templated. Removing the rotation means keeping the stretch of a
      polar decomposition, and order discrimination compares word sequences; both definitions are ours.
  # Two unrelated joined sentences share their articles and "and", which gives this token-F1.
  unrelated: &unrelated 0.46
  study: &study {study: S01, substrate: every_organism, no_effect: 0}

claims:
  - <<: *claim
    id: S01.composer
    statement: The composer's decode matches the native decode at a token-F1 of 0.551.
    reported: {substrate: B_D_s0, value: 0.551}
    mentions: ["token-F1 of {}", "composer reaches token-F1 {}"]
    rule:
      - {<<: *study, metric: token_f1_native, condition: composer, within: 0.15, no_effect: *unrelated}
  - <<: *claim
    id: S01.averaging
    statement: Averaging the two vectors reaches 0.366.
    reported: {substrate: B_D_s0, value: 0.366}
    mentions: ["{} for averaging", "averaging at {}"]
    rule:
      - {<<: *study, metric: token_f1_native, condition: averaging, within: 0.15, no_effect: *unrelated}
  - <<: *claim
    id: S01.random-rotation
    statement: A random rotation of the same spectrum reaches 0.450.
    reported: {substrate: B_D_s0, value: 0.450, digits: 3}
    mentions: ["{} for a matched"]
    rule:
      - {<<: *study, metric: token_f1_native, condition: random_rotation, within: 0.15, no_effect: *unrelated}
  - <<: *claim
    id: S01.no-rotation
    statement: Without its rotation, the composer reaches 0.509.
    reported: {substrate: B_D_s0, value: 0.509}
    mentions: ["factor gives {}", "removal at {}"]
    rule:
      - {<<: *study, metric: token_f1_native, condition: no_rotation, within: 0.15, no_effect: *unrelated}
  - <<: *claim
    id: S01.composer-is-best
    statement: The composer beats averaging, the random rotation, and itself without its rotation.
    reported: {substrate: B_D_s0}
    rule:
      - {<<: *study, metric: token_f1_native, condition: ["composer - averaging", "composer - random_rotation",
         "composer - no_rotation"], at_least: 0.000001}
  - <<: *claim
    id: S01.true-vector-against-text
    statement: Against the text, the true vector's decode reaches 0.605.
    reported: {substrate: B_D_s0, value: 0.605}
    mentions: ["vector reaches token-F1 {}", "vector scores {}"]
    rule:
      - {<<: *study, metric: token_f1_text, condition: true_vector, within: 0.15, no_effect: *unrelated}
  - <<: *claim
    id: S01.composer-against-text
    statement: Against the text, the composer's decode reaches 0.536.
    reported: {substrate: B_D_s0, value: 0.536}
    mentions: ["full composer {}"]
    rule:
      - {<<: *study, metric: token_f1_text, condition: composer, within: 0.15, no_effect: *unrelated}
  - <<: *claim
    id: S01.most-of-the-decoder
    statement: The composer gets more than half of what the true vector gets.
    reported: {substrate: B_D_s0}
    rule:
      - {<<: *study, metric: share_of_true_vector, condition: composer, at_least: 0.5, no_effect: *unrelated}
  - <<: *claim
    id: S01.order.composer
    statement: The composer tells the two orders apart at 0.994.
    reported: {substrate: B_D_s0, value: 0.994}
    mentions: ["changes from {} to"]
    rule:
      - {<<: *study, metric: order_discrimination, condition: composer, within: 0.15, no_effect: 0.5}
  - <<: *claim
    id: S01.order.no-rotation
    statement: Without its rotation it still does so at 0.962.
    reported: {substrate: B_D_s0, value: 0.962}
    mentions: ["changes from # to {}"]
    rule:
      - {<<: *study, metric: order_discrimination, condition: no_rotation, within: 0.15, no_effect: 0.5}
  - <<: *claim
    id: S01.order.averaging
    by_construction: true
    statement: Averaging, which is symmetric, stays at 0.500.
    reported: {substrate: B_D_s0, value: 0.500, digits: 3}
    mentions: ["composer scores {}"]
    rule:
      - {<<: *study, metric: order_discrimination, condition: averaging, within: 0.15, no_effect: 0.5}
  - <<: *claim
    id: S01.order-needs-no-rotation
    statement: What tells the two orders apart is that each slot has its own map, and not that the map rotates.
    reported: {substrate: B_D_s0}
    rule:
      - {<<: *study, metric: order_discrimination, condition: no_rotation, at_least: 0.85, no_effect: 0.5}
      - {<<: *study, metric: order_discrimination, condition: averaging, at_least: 0.35, at_most: 0.65, no_effect: 0.5}

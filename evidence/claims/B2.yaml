# The band of 0.15 is explained in B1.yaml.
version: 1
study: B2
title: Readability without a handle, on the trained organisms
command: make repro
shared:
  claim: &claim
    section: "4.2"
    rests_on: {substrate: "the manuscript's 7.7M-parameter organisms, four seeds"}
    scope: >-
      Judged on two organisms of about 1M parameters, one seed each, with the same canonical-target objective.
      Our order factor is the role edit: the two nouns change places in an active sentence.
  edit: &edit
    substrate: [organism-64, organism-256]
    task: I2
    split: vocabulary
    dose: 1
    metric: fraction_of_ceiling
  read: &read
    substrate: [organism-64, organism-256]
    task: R1
    factor: agent
    method: linear_probe
    split: combination
    metric: fraction_of_ceiling

claims:
  - <<: *claim
    id: B2.role-readable
    statement: A linear probe reads which noun is the agent as well as the decoder-lens does.
    reported: {substrate: L2 organisms, value: 1.00}
    rule:
      - {<<: *read, within: 0.15}
  - <<: *claim
    id: B2.role.difference-of-means
    statement: The difference of means swaps the roles at 0.02 of the ceiling.
    reported: {substrate: L2 organisms, value: 0.02}
    rule:
      - {<<: *edit, factor: order, method: difference_of_means, within: 0.15}
  - <<: *claim
    id: B2.role.das
    statement: DAS swaps the roles at no more than 0.08 of the ceiling.
    reported: {substrate: L2 organisms, value: 0.08}
    rule:
      - {<<: *edit, factor: order, method: das, variant: [k-1, k-8, k-64], at_most: 0.23}
  - <<: *claim
    id: B2.role.ridge-64
    statement: At d_z 64, the ridge operator swaps the roles at 0.08 of the ceiling.
    reported: {substrate: L2 organisms, value: 0.08}
    rule:
      - {<<: *edit, substrate: organism-64, factor: order, method: ridge, within: 0.15}
  - <<: *claim
    id: B2.role.ridge-256
    statement: At d_z 256, the ridge operator swaps the roles at 0.51 of the ceiling.
    reported: {substrate: L2 organisms, value: 0.51}
    rule:
      - {<<: *edit, substrate: organism-256, factor: order, method: ridge, within: 0.15}
  - <<: *claim
    id: B2.role.text-route
    statement: The text route always swaps the roles.
    reported: {substrate: L2 organisms, value: 1.00}
    rule:
      - {<<: *edit, factor: order, method: text_route, within: 0.15}
  - <<: *claim
    id: B2.polarity
    statement: A fixed vector always edits polarity.
    reported: {substrate: L2 organisms, value: 1.00}
    rule:
      - {<<: *edit, factor: polarity, method: difference_of_means, within: 0.15}
  - <<: *claim
    id: B2.tense
    statement: A fixed vector always edits tense.
    reported: {substrate: L2 organisms, value: 1.00}
    rule:
      - {<<: *edit, factor: tense, method: difference_of_means, within: 0.15}
  - <<: *claim
    id: B2.readable-without-a-handle
    statement: The agent can be read linearly, yet neither a direction nor the ridge operator swaps the roles reliably.
    reported: {substrate: L2 organisms}
    rule:
      - {<<: *read, at_least: 0.85}
      - {<<: *edit, factor: order, method: [difference_of_means, probe_direction, ridge], at_most: 0.66}

version: 1
study: B4
title: Calibration on known codes (our assignment of this ID)
definition: >-
  The manuscript never defines B4. Assigning it to the known-code calibration of §3.1 is our choice.
  Positive and negative controls take every task on two authored codes, and an additive fit is tested
  for a structured residual.
rung: L1
command: make repro PROFILE=standard
shared:
  claim: &claim
    section: "3.1"
    rests_on: {substrate: the manuscript's authored codes, definition: ours}
    scope: >-
      The manuscript never defines B4; this is our assignment. It reports no number here, only what the
      calibration has to show. The codes and the controls are ours.
  study: &study {study: B4, substrate: [slot-sum, interaction], no_effect: 0}

claims:
  - <<: *claim
    id: B4.positive-controls
    statement: Explanations that know the code pass every task.
    reported: {substrate: authored codes}
    rule:
      - {<<: *study, metric: control_score, condition: worst_positive, at_least: 0.75}
  - <<: *claim
    id: B4.negative-controls
    statement: Shuffled, corrupted and inappropriate explanations pass none.
    reported: {substrate: authored codes}
    rule:
      - {<<: *study, metric: control_score, condition: best_negative, at_most: 0.9, no_effect: 1}
  - <<: *claim
    id: B4.interaction-detected
    statement: An additive fit is found wanting where the code has an interaction, and only there.
    reported: {substrate: authored codes}
    rule:
      - {<<: *study, substrate: interaction, metric: structured_residual, condition: additive_fit, at_least: 0.01}
      - {<<: *study, substrate: slot-sum, metric: structured_residual, condition: additive_fit, at_most: 0.01}

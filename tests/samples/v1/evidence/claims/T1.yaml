version: 1
study: T1
title: A toy
rung: L3
command: make toy
claims:
  - id: T1.high
    section: "1"
    statement: "=It's <b>high</b>; [red]100%"
    reported: {substrate: theirs, value: 0.85}
    rests_on: {substrate: theirs}
    scope: A toy.
    rule:
      - {substrate: ours, task: I2, factor: order, method: ridge, split: vocabulary, dose: 1,
         metric: rate, within: 0.1}

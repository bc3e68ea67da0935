# Written by `make pipeline` from src/taebench/pipeline/definition.py. Change that, not this.
stages:
  watch:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/watch.py ${profile}
    outs:
    - work/${profile}/watch/data
    always_changed: true
  code:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/list_code.py ${profile}
    deps:
    - src/taebench
    - work/${profile}/watch/data
    outs:
    - work/${profile}/code/data
  check:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/check.py ${profile}
    deps:
    - params.yaml
    - work/${profile}/code/data/check.json
    outs:
    - work/${profile}/check/data
    - work/${profile}/score/_submitted/_none/data
    - work/${profile}/positive-controls/_none/data
    - work/${profile}/second-tries/_none/data
  sentences:
    foreach: ${sentences}
    do:
      cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/sentences.py ${profile} ${key}
      params:
      - sentences.${key}
      deps:
      - work/${profile}/check/data
      - ${item.file}
      - work/${profile}/watched/sentences/${key}.json
      - work/${profile}/code/data/sentences.json
      outs:
      - work/${profile}/sentences/${key}/data
      - work/${profile}/sentences/${key}/records
  cohorts:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/cohorts.py ${profile}
    params:
    - cohorts
    deps:
    - work/${profile}/check/data
    - work/${profile}/code/data/cohorts.json
    outs:
    - work/${profile}/cohorts/data
    - work/${profile}/cohorts/records
  calibrate:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/controls.py ${profile}
    params:
    - authored
    - bootstrap
    - calibration
    - evaluation
    deps:
    - work/${profile}/cohorts/data
    - work/${profile}/code/data/controls.json
    outs:
    - work/${profile}/calibrate/data
    - work/${profile}/calibrate/records
  study-authored:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/study_authored.py ${profile}
    params:
    - authored
    - bootstrap
    - calibration
    deps:
    - work/${profile}/cohorts/data
    - work/${profile}/code/data/study_authored.json
    outs:
    - work/${profile}/study-authored/records
  sensitivity:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/sensitivity.py ${profile}
    params:
    - authored
    - bootstrap
    - cohorts
    - sensitivity
    deps:
    - work/${profile}/check/data
    - work/${profile}/code/data/sensitivity.json
    outs:
    - work/${profile}/sensitivity/records
  audit:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/audit.py ${profile}
    deps:
    - work/${profile}/check/data
    - evidence/audit/decodes.csv
    - work/${profile}/code/data/audit.json
    outs:
    - work/${profile}/audit/records
  corpus:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/corpus.py ${profile}
    params:
    - corpus
    deps:
    - work/${profile}/check/data
    - work/${profile}/code/data/corpus.json
    outs:
    - work/${profile}/corpus/data
    - work/${profile}/corpus/records
  train-organism:
    foreach: ${organisms}
    do:
      cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/train.py ${profile} ${key}
      params:
      - organisms.${key}
      deps:
      - work/${profile}/corpus/data
      - work/${profile}/watched/train/${key}.json
      - work/${profile}/code/data/train_organism.json
      outs:
      - work/${profile}/train/${key}/data
      - work/${profile}/train/${key}/records
  train-decoder:
    foreach: ${pretrained}
    do:
      cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/train.py ${profile} ${key}
      params:
      - pretrained.${key}
      deps:
      - work/${profile}/corpus/data
      - work/${profile}/watched/train/${key}.json
      - work/${profile}/code/data/train_decoder.json
      outs:
      - work/${profile}/train/${key}/data
      - work/${profile}/train/${key}/records
  bring-substrate:
    foreach: ${plugins}
    do:
      cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/train.py ${profile} ${key}
      params:
      - plugins.${key}
      deps:
      - work/${profile}/check/data
      - ${item.file}
      - work/${profile}/watched/train/${key}.json
      - work/${profile}/code/data/bring_substrate.json
      outs:
      - work/${profile}/train/${key}/data
      - work/${profile}/train/${key}/records
  fetch-weights:
    foreach: ${reference}
    do:
      cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/train.py ${profile} ${key}
      params:
      - reference.${key}
      deps:
      - work/${profile}/check/data
      - work/${profile}/watched/train/${key}.json
      - work/${profile}/code/data/fetch_weights.json
      outs:
      - work/${profile}/train/${key}/data
      - work/${profile}/train/${key}/records
  encode:
    matrix:
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/encode.py ${profile} ${item.substrate}
    deps:
    - work/${profile}/cohorts/data
    - work/${profile}/train/${item.substrate}/data
    - work/${profile}/code/data/encode.json
    outs:
    - work/${profile}/encode/${item.substrate}/data
    - work/${profile}/encode/${item.substrate}/records
  certify:
    matrix:
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/certify.py ${profile} ${item.substrate}
    deps:
    - work/${profile}/cohorts/data
    - work/${profile}/train/${item.substrate}/data
    - work/${profile}/encode/${item.substrate}/data
    - work/${profile}/code/data/certify.json
    outs:
    - work/${profile}/certify/${item.substrate}/data
    - work/${profile}/certify/${item.substrate}/records
  decode-baselines:
    matrix:
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/decode.py ${profile} ${item.substrate} baselines
    params:
    - evaluation
    - methods.baselines
    deps:
    - work/${profile}/cohorts/data
    - work/${profile}/train/${item.substrate}/data
    - work/${profile}/encode/${item.substrate}/data
    - work/${profile}/certify/${item.substrate}/data
    - work/${profile}/watched/decode/${item.substrate}/baselines.json
    - work/${profile}/code/data/decode-baselines.json
    outs:
    - work/${profile}/decode/${item.substrate}/baselines/data
  decode-probes:
    matrix:
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/decode.py ${profile} ${item.substrate} probes
    params:
    - evaluation
    - methods.probes
    deps:
    - work/${profile}/cohorts/data
    - work/${profile}/train/${item.substrate}/data
    - work/${profile}/encode/${item.substrate}/data
    - work/${profile}/certify/${item.substrate}/data
    - work/${profile}/watched/decode/${item.substrate}/probes.json
    - work/${profile}/code/data/decode-probes.json
    outs:
    - work/${profile}/decode/${item.substrate}/probes/data
  decode-ridge:
    matrix:
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/decode.py ${profile} ${item.substrate} ridge
    params:
    - evaluation
    - methods.ridge
    deps:
    - work/${profile}/cohorts/data
    - work/${profile}/train/${item.substrate}/data
    - work/${profile}/encode/${item.substrate}/data
    - work/${profile}/certify/${item.substrate}/data
    - work/${profile}/watched/decode/${item.substrate}/ridge.json
    - work/${profile}/code/data/decode-ridge.json
    outs:
    - work/${profile}/decode/${item.substrate}/ridge/data
  decode-das:
    matrix:
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/decode.py ${profile} ${item.substrate} das
    params:
    - evaluation
    - methods.das
    deps:
    - work/${profile}/cohorts/data
    - work/${profile}/train/${item.substrate}/data
    - work/${profile}/encode/${item.substrate}/data
    - work/${profile}/certify/${item.substrate}/data
    - work/${profile}/watched/decode/${item.substrate}/das.json
    - work/${profile}/code/data/decode-das.json
    outs:
    - work/${profile}/decode/${item.substrate}/das/data
  decode-dictionaries:
    matrix:
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/decode.py ${profile} ${item.substrate} dictionaries
    params:
    - evaluation
    - methods.dictionaries
    deps:
    - work/${profile}/cohorts/data
    - work/${profile}/train/${item.substrate}/data
    - work/${profile}/encode/${item.substrate}/data
    - work/${profile}/certify/${item.substrate}/data
    - work/${profile}/watched/decode/${item.substrate}/dictionaries.json
    - work/${profile}/code/data/decode-dictionaries.json
    outs:
    - work/${profile}/decode/${item.substrate}/dictionaries/data
  decode-composition:
    matrix:
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/decode.py ${profile} ${item.substrate} composition
    params:
    - evaluation
    - methods.composition
    deps:
    - work/${profile}/cohorts/data
    - work/${profile}/train/${item.substrate}/data
    - work/${profile}/encode/${item.substrate}/data
    - work/${profile}/certify/${item.substrate}/data
    - work/${profile}/watched/decode/${item.substrate}/composition.json
    - work/${profile}/code/data/decode-composition.json
    outs:
    - work/${profile}/decode/${item.substrate}/composition/data
  decode-effects:
    matrix:
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/decode.py ${profile} ${item.substrate} effects
    params:
    - evaluation
    - methods.effects
    deps:
    - work/${profile}/cohorts/data
    - work/${profile}/train/${item.substrate}/data
    - work/${profile}/encode/${item.substrate}/data
    - work/${profile}/certify/${item.substrate}/data
    - work/${profile}/watched/decode/${item.substrate}/effects.json
    - work/${profile}/code/data/decode-effects.json
    outs:
    - work/${profile}/decode/${item.substrate}/effects/data
  decode-operators:
    matrix:
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/decode.py ${profile} ${item.substrate} operators
    params:
    - evaluation
    - methods.operators
    deps:
    - work/${profile}/cohorts/data
    - work/${profile}/train/${item.substrate}/data
    - work/${profile}/encode/${item.substrate}/data
    - work/${profile}/certify/${item.substrate}/data
    - work/${profile}/watched/decode/${item.substrate}/operators.json
    - work/${profile}/code/data/decode-operators.json
    outs:
    - work/${profile}/decode/${item.substrate}/operators/data
  score:
    matrix:
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/score.py ${profile} ${item.substrate} baselines probes ridge das dictionaries composition effects operators
    params:
    - bootstrap
    deps:
    - work/${profile}/calibrate/data/passed
    - work/${profile}/decode/${item.substrate}/baselines/data
    - work/${profile}/decode/${item.substrate}/probes/data
    - work/${profile}/decode/${item.substrate}/ridge/data
    - work/${profile}/decode/${item.substrate}/das/data
    - work/${profile}/decode/${item.substrate}/dictionaries/data
    - work/${profile}/decode/${item.substrate}/composition/data
    - work/${profile}/decode/${item.substrate}/effects/data
    - work/${profile}/decode/${item.substrate}/operators/data
    - work/${profile}/code/data/score.json
    outs:
    - work/${profile}/score/${item.substrate}/records
  submit:
    foreach: ${submissions}
    do:
      cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/submit.py ${profile} ${key}
      params:
      - authored
      - calibration
      - bootstrap
      - evaluation
      - substrates
      - submissions.${key}
      deps:
      - ${item.file}
      - work/${profile}/calibrate/data/passed
      - work/${profile}/cohorts/data
      - work/${profile}/train
      - work/${profile}/encode
      - work/${profile}/certify
      - work/${profile}/decode
      - work/${profile}/watched/score/_submitted/${key}.json
      - work/${profile}/code/data/submit.json
      outs:
      - work/${profile}/score/_submitted/${key}/data
      - work/${profile}/score/_submitted/${key}/records
  edit-sentences:
    foreach: ${sentences}
    do:
      cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/edit_sentences.py ${profile} ${key}
      params:
      - bootstrap
      - evaluation
      - substrates
      - methods
      - submissions
      deps:
      - work/${profile}/sentences/${key}/data
      - work/${profile}/sentences/${key}/records
      - work/${profile}/calibrate/data/passed
      - work/${profile}/cohorts/data
      - work/${profile}/train
      - work/${profile}/encode
      - work/${profile}/certify
      - work/${profile}/score/_submitted
      - work/${profile}/watched/score/_sentences/${key}.json
      - work/${profile}/code/data/edit_sentences.json
      outs:
      - work/${profile}/score/_sentences/${key}/data
      - work/${profile}/score/_sentences/${key}/records
  positive-controls:
    foreach: ${positive_controls}
    do:
      cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/positive_controls.py ${profile} ${item}
      params:
      - authored
      - bootstrap
      - calibration
      - evaluation
      - methods.${item}
      deps:
      - work/${profile}/cohorts/data
      - work/${profile}/code/data/positive-controls-${item}.json
      outs:
      - work/${profile}/positive-controls/${item}/records
  second-tries:
    foreach: ${second_tries}
    do:
      cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/second_tries.py ${profile} ${item}
      params:
      - bootstrap
      - cohorts
      - evaluation
      - methods
      deps:
      - work/${profile}/cohorts/data
      - work/${profile}/train/${item}/data
      - work/${profile}/encode/${item}/data
      - work/${profile}/certify/${item}/data
      - work/${profile}/decode/${item}/baselines/data
      - work/${profile}/decode/${item}/probes/data
      - work/${profile}/decode/${item}/ridge/data
      - work/${profile}/decode/${item}/das/data
      - work/${profile}/decode/${item}/dictionaries/data
      - work/${profile}/decode/${item}/composition/data
      - work/${profile}/decode/${item}/effects/data
      - work/${profile}/decode/${item}/operators/data
      - work/${profile}/code/data/second_tries.json
      outs:
      - work/${profile}/second-tries/${item}/records
  study-B1:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/study.py ${profile} B1
    params:
    - bootstrap
    - methods.probes
    - methods.ridge
    - substrates
    deps:
    - work/${profile}/train
    - work/${profile}/cohorts/data
    - work/${profile}/encode
    - work/${profile}/certify
    - work/${profile}/code/data/study-B1.json
    outs:
    - work/${profile}/study/B1/records
  study-B2:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/study.py ${profile} B2
    params:
    - bootstrap
    - organisms
    - plugins
    - reference
    deps:
    - work/${profile}/train
    - work/${profile}/cohorts/data
    - work/${profile}/code/data/study-B2.json
    outs:
    - work/${profile}/study/B2/records
  study-B3:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/study.py ${profile} B3
    params:
    - bootstrap
    - methods.ridge
    - substrates
    deps:
    - work/${profile}/train
    - work/${profile}/cohorts/data
    - work/${profile}/encode
    - work/${profile}/certify
    - work/${profile}/code/data/study-B3.json
    outs:
    - work/${profile}/study/B3/records
  study-Q1:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/study.py ${profile} Q1
    params:
    - bootstrap
    - methods.ridge
    - substrates
    deps:
    - work/${profile}/train
    - work/${profile}/cohorts/data
    - work/${profile}/encode
    - work/${profile}/certify
    - work/${profile}/code/data/study-Q1.json
    outs:
    - work/${profile}/study/Q1/records
  study-Q2:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/study.py ${profile} Q2
    params:
    - bootstrap
    - substrates
    deps:
    - work/${profile}/train
    - work/${profile}/cohorts/data
    - work/${profile}/encode
    - work/${profile}/certify
    - work/${profile}/code/data/study-Q2.json
    outs:
    - work/${profile}/study/Q2/records
  study-S01:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/study.py ${profile} S01
    params:
    - bootstrap
    - methods.composition
    - substrates
    deps:
    - work/${profile}/train
    - work/${profile}/cohorts/data
    - work/${profile}/encode
    - work/${profile}/certify
    - work/${profile}/code/data/study-S01.json
    outs:
    - work/${profile}/study/S01/records
  study-S02:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/study.py ${profile} S02
    params:
    - bootstrap
    - methods.probes
    - substrates
    deps:
    - work/${profile}/train
    - work/${profile}/cohorts/data
    - work/${profile}/encode
    - work/${profile}/certify
    - work/${profile}/code/data/study-S02.json
    outs:
    - work/${profile}/study/S02/records
  study-S05:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/study.py ${profile} S05
    params:
    - bootstrap
    - methods.composition
    - substrates
    deps:
    - work/${profile}/train
    - work/${profile}/cohorts/data
    - work/${profile}/encode
    - work/${profile}/certify
    - work/${profile}/code/data/study-S05.json
    outs:
    - work/${profile}/study/S05/records
  study-S06:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/study.py ${profile} S06
    params:
    - bootstrap
    - methods.dictionaries
    - substrates
    deps:
    - work/${profile}/train
    - work/${profile}/cohorts/data
    - work/${profile}/encode
    - work/${profile}/certify
    - work/${profile}/code/data/study-S06.json
    outs:
    - work/${profile}/study/S06/records
  study-S08:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/study.py ${profile} S08
    params:
    - bootstrap
    - methods.ridge
    - substrates
    deps:
    - work/${profile}/train
    - work/${profile}/cohorts/data
    - work/${profile}/encode
    - work/${profile}/certify
    - work/${profile}/code/data/study-S08.json
    outs:
    - work/${profile}/study/S08/records
  publish:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/publish.py ${profile} cohorts calibrate study-authored sensitivity audit corpus study
    params:
    - organisms
    - plugins
    - positive_controls
    - pretrained
    - reference
    - second_tries
    - sentences
    - submissions
    - substrates
    deps:
    - work/${profile}/cohorts/records
    - work/${profile}/calibrate/records
    - work/${profile}/study-authored/records
    - work/${profile}/sensitivity/records
    - work/${profile}/audit/records
    - work/${profile}/corpus/records
    - work/${profile}/train
    - work/${profile}/encode
    - work/${profile}/certify
    - work/${profile}/score
    - work/${profile}/study
    - work/${profile}/positive-controls
    - work/${profile}/second-tries
    - evidence/claims
    - work/${profile}/code/data/publish.json
    outs:
    - evidence/runs/${profile}:
        cache: false
        persist: true
  register:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/register.py ${profile}
    deps:
    - evidence/runs/${profile}
    - evidence/claims
    - work/${profile}/code/data/register.json
    outs:
    - work/${profile}/register/data
  report:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/report.py ${profile}
    deps:
    - evidence/runs/${profile}
    - evidence/claims
    - work/${profile}/register/data
    - work/${profile}/code/data/report.json
    outs:
    - reports/table2.md:
        cache: false
    - reports/table2-prime.md:
        cache: false
    - reports/tasks.md:
        cache: false
    - reports/organisms.md:
        cache: false
    - reports/instruments.md:
        cache: false
    - reports/fairness.md:
        cache: false
    - reports/figures:
        cache: false
    - reports/metrics.json:
        cache: false
    - reports/plots/training.csv:
        cache: false
    - reports/plots/dose-response.csv:
        cache: false
metrics:
- reports/metrics.json
plots:
- reports/plots/training.csv:
    template: stages/lines.json
    x: step
    y: loss
    title: Training loss
- reports/plots/dose-response.csv:
    template: stages/lines.json
    x: dose
    y: fraction_of_ceiling
    title: The ridge operator over the doses

# Written by `make pipeline` from src/taebench/pipeline/definition.py. Change that, not this.
stages:
  watch:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/watch.py ${profile}
    outs:
    - work/${profile}/watch/data
    always_changed: true
    wdir: ../..
  code:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/list_code.py ${profile}
    deps:
    - src/taebench
    - work/${profile}/watch/data
    outs:
    - work/${profile}/code/data
    wdir: ../..
  check:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/check.py ${profile}
    deps:
    - stages/standard/params.yaml
    - work/${profile}/code/data/check.json
    outs:
    - work/${profile}/check/data
    - work/${profile}/score/_submitted/_none/data
    - work/${profile}/positive-controls/_none/data
    - work/${profile}/second-tries/_none/data
    wdir: ../..
  sentences:
    foreach: ${sentences}
    do:
      cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/sentences.py ${profile} ${key}
      params:
      - stages/standard/params.yaml:
        - sentences.${key}
      deps:
      - work/${profile}/check/data
      - ${item.file}
      - work/${profile}/watched/sentences/${key}.json
      - work/${profile}/code/data/sentences.json
      outs:
      - work/${profile}/sentences/${key}/data
      - work/${profile}/sentences/${key}/records
      wdir: ../..
  cohorts:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/cohorts.py ${profile}
    params:
    - stages/standard/params.yaml:
      - cohorts
    deps:
    - work/${profile}/check/data
    - work/${profile}/code/data/cohorts.json
    outs:
    - work/${profile}/cohorts/data
    - work/${profile}/cohorts/records
    wdir: ../..
  calibrate:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/controls.py ${profile}
    params:
    - stages/standard/params.yaml:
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
    wdir: ../..
  study-authored:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/study_authored.py ${profile}
    params:
    - stages/standard/params.yaml:
      - authored
      - bootstrap
      - calibration
    deps:
    - work/${profile}/cohorts/data
    - work/${profile}/code/data/study_authored.json
    outs:
    - work/${profile}/study-authored/records
    wdir: ../..
  corpus:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/corpus.py ${profile}
    params:
    - stages/standard/params.yaml:
      - corpus
    deps:
    - work/${profile}/check/data
    - work/${profile}/code/data/corpus.json
    outs:
    - work/${profile}/corpus/data
    - work/${profile}/corpus/records
    wdir: ../..
  bring-substrate:
    foreach: ${plugins}
    do:
      cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/train.py ${profile} ${key}
      params:
      - stages/standard/params.yaml:
        - plugins.${key}
      deps:
      - work/${profile}/check/data
      - ${item.file}
      - work/${profile}/watched/train/${key}.json
      - work/${profile}/code/data/bring_substrate.json
      outs:
      - work/${profile}/train/${key}/data
      - work/${profile}/train/${key}/records
      wdir: ../..
  fetch-weights:
    foreach: ${reference}
    do:
      cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/train.py ${profile} ${key}
      params:
      - stages/standard/params.yaml:
        - reference.${key}
      deps:
      - work/${profile}/check/data
      - work/${profile}/watched/train/${key}.json
      - work/${profile}/code/data/fetch_weights.json
      outs:
      - work/${profile}/train/${key}/data
      - work/${profile}/train/${key}/records
      wdir: ../..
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
    wdir: ../..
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
    wdir: ../..
  decode-baselines:
    matrix:
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/decode.py ${profile} ${item.substrate} baselines
    params:
    - stages/standard/params.yaml:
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
    wdir: ../..
  decode-probes:
    matrix:
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/decode.py ${profile} ${item.substrate} probes
    params:
    - stages/standard/params.yaml:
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
    wdir: ../..
  decode-ridge:
    matrix:
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/decode.py ${profile} ${item.substrate} ridge
    params:
    - stages/standard/params.yaml:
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
    wdir: ../..
  decode-das:
    matrix:
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/decode.py ${profile} ${item.substrate} das
    params:
    - stages/standard/params.yaml:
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
    wdir: ../..
  decode-dictionaries:
    matrix:
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/decode.py ${profile} ${item.substrate} dictionaries
    params:
    - stages/standard/params.yaml:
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
    wdir: ../..
  decode-composition:
    matrix:
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/decode.py ${profile} ${item.substrate} composition
    params:
    - stages/standard/params.yaml:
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
    wdir: ../..
  decode-effects:
    matrix:
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/decode.py ${profile} ${item.substrate} effects
    params:
    - stages/standard/params.yaml:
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
    wdir: ../..
  decode-operators:
    matrix:
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/decode.py ${profile} ${item.substrate} operators
    params:
    - stages/standard/params.yaml:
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
    wdir: ../..
  score:
    matrix:
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/score.py ${profile} ${item.substrate} baselines probes ridge das dictionaries composition effects operators
    params:
    - stages/standard/params.yaml:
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
    wdir: ../..
  submit:
    foreach: ${submissions}
    do:
      cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/submit.py ${profile} ${key}
      params:
      - stages/standard/params.yaml:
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
      wdir: ../..
  edit-sentences:
    foreach: ${sentences}
    do:
      cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/edit_sentences.py ${profile} ${key}
      params:
      - stages/standard/params.yaml:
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
      wdir: ../..
  positive-controls:
    foreach: ${positive_controls}
    do:
      cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/positive_controls.py ${profile} ${item}
      params:
      - stages/standard/params.yaml:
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
      wdir: ../..
  second-tries:
    foreach: ${second_tries}
    do:
      cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/second_tries.py ${profile} ${item}
      params:
      - stages/standard/params.yaml:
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
      wdir: ../..
  study-B1:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/study.py ${profile} B1
    params:
    - stages/standard/params.yaml:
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
    wdir: ../..
  study-B2:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/study.py ${profile} B2
    params:
    - stages/standard/params.yaml:
      - bootstrap
      - plugins
    deps:
    - work/${profile}/train
    - work/${profile}/cohorts/data
    - work/${profile}/code/data/study-B2.json
    outs:
    - work/${profile}/study/B2/records
    wdir: ../..
  study-B3:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/study.py ${profile} B3
    params:
    - stages/standard/params.yaml:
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
    wdir: ../..
  study-Q1:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/study.py ${profile} Q1
    params:
    - stages/standard/params.yaml:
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
    wdir: ../..
  study-Q2:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/study.py ${profile} Q2
    params:
    - stages/standard/params.yaml:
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
    wdir: ../..
  study-S01:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/study.py ${profile} S01
    params:
    - stages/standard/params.yaml:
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
    wdir: ../..
  study-S02:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/study.py ${profile} S02
    params:
    - stages/standard/params.yaml:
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
    wdir: ../..
  study-S05:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/study.py ${profile} S05
    params:
    - stages/standard/params.yaml:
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
    wdir: ../..
  study-S06:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/study.py ${profile} S06
    params:
    - stages/standard/params.yaml:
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
    wdir: ../..
  study-S08:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/study.py ${profile} S08
    params:
    - stages/standard/params.yaml:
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
    wdir: ../..
  publish:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/publish.py ${profile} cohorts calibrate study-authored corpus study
    params:
    - stages/standard/params.yaml:
      - plugins
      - positive_controls
      - reference
      - second_tries
      - sentences
      - submissions
      - substrates
    deps:
    - work/${profile}/cohorts/records
    - work/${profile}/calibrate/records
    - work/${profile}/study-authored/records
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
    wdir: ../..
  register:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/register.py ${profile}
    deps:
    - evidence/runs/${profile}
    - evidence/claims
    - work/${profile}/code/data/register.json
    outs:
    - work/${profile}/register/data
    wdir: ../..
  report:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/report.py ${profile}
    deps:
    - evidence/runs/${profile}
    - evidence/claims
    - work/${profile}/register/data
    - work/${profile}/code/data/report.json
    outs:
    - reports/standard:
        cache: false
    wdir: ../..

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
    - stages/final/params.yaml
    - work/${profile}/code/data/check.json
    outs:
    - work/${profile}/check/data
    - work/${profile}/score/_submitted/_none/data
    - work/${profile}/positive-controls/_none/data
    wdir: ../..
  locate-sonar:
    foreach: ${sonar}
    do:
      cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/train.py ${profile} ${key}
      params:
      - stages/final/params.yaml:
        - sonar.${key}
      deps:
      - work/${profile}/check/data
      - work/${profile}/watched/train/${key}.json
      - work/${profile}/code/data/locate_sonar.json
      outs:
      - work/${profile}/train/${key}/data
      - work/${profile}/train/${key}/records
      always_changed: true
      wdir: ../..
  cohorts:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/final_cohorts.py ${profile}
    params:
    - stages/final/params.yaml:
      - cohorts
      - contract
    deps:
    - work/${profile}/check/data
    - evidence/contracts/v${contract.version}.json
    - work/${profile}/code/data/final_cohorts.json
    outs:
    - work/${profile}/cohorts/data
    - work/${profile}/cohorts/records
    wdir: ../..
  corpus:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/corpus.py ${profile}
    params:
    - stages/final/params.yaml:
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
      - stages/final/params.yaml:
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
  bring-planner:
    foreach: ${brought_planners}
    do:
      cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/train.py ${profile} ${key}
      params:
      - stages/final/params.yaml:
        - brought_planners.${key}
      deps:
      - ${item.file}
      - work/${profile}/train/${item.space}/data
      - work/${profile}/watched/train/${key}.json
      - work/${profile}/code/data/bring_planner.json
      outs:
      - work/${profile}/train/${key}/data
      - work/${profile}/train/${key}/records
      wdir: ../..
  fetch-weights:
    foreach: ${reference}
    do:
      cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/train.py ${profile} ${key}
      params:
      - stages/final/params.yaml:
        - reference.${key}
      deps:
      - work/${profile}/check/data
      - work/${profile}/watched/train/${key}.json
      - work/${profile}/code/data/fetch_weights.json
      outs:
      - work/${profile}/train/${key}/data
      - work/${profile}/train/${key}/records
      wdir: ../..
  registered:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/registered.py ${profile}
    params:
    - stages/final/params.yaml:
      - contract
      - substrates
    deps:
    - work/${profile}/cohorts/data
    - work/${profile}/train
    - evidence/contracts/v${contract.version}-checkpoints.json
    - work/${profile}/code/data/registered.json
    outs:
    - work/${profile}/registered/data
    wdir: ../..
  compare:
    matrix:
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/compare.py ${profile} ${item.substrate}
    params:
    - stages/final/params.yaml:
      - bootstrap
      - contract
      - evaluation
      - methods
    deps:
    - work/default/calibrate/data/passed
    - work/${profile}/registered/data
    - work/${profile}/cohorts/data
    - work/${profile}/train/${item.substrate}/data
    - work/${profile}/watched/score/${item.substrate}.json
    - work/${profile}/code/data/compare.json
    outs:
    - work/${profile}/encode/${item.substrate}/data
    - work/${profile}/encode/${item.substrate}/records
    - work/${profile}/certify/${item.substrate}/data
    - work/${profile}/certify/${item.substrate}/records
    - work/${profile}/decode/${item.substrate}/all/data
    - work/${profile}/score/${item.substrate}/records
    wdir: ../..
  positive-controls:
    foreach: ${positive_controls}
    do:
      cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/positive_controls.py ${profile} ${item}
      params:
      - stages/final/params.yaml:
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
  publish:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/publish.py ${profile} cohorts corpus
    params:
    - stages/final/params.yaml:
      - brought_planners
      - plugins
      - positive_controls
      - reference
      - sonar
      - substrates
    deps:
    - work/${profile}/cohorts/records
    - work/${profile}/corpus/records
    - work/${profile}/train
    - work/${profile}/encode
    - work/${profile}/certify
    - work/${profile}/score
    - work/${profile}/positive-controls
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
    - reports/final:
        cache: false
    wdir: ../..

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
    - stages/reference/params.yaml
    - work/${profile}/code/data/check.json
    outs:
    - work/${profile}/check/data
    - work/${profile}/score/_submitted/_none/data
    wdir: ../..
  cohorts:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/cohorts.py ${profile}
    params:
    - stages/reference/params.yaml:
      - cohorts
    deps:
    - work/${profile}/check/data
    - work/${profile}/code/data/cohorts.json
    outs:
    - work/${profile}/cohorts/data
    - work/${profile}/cohorts/records
    wdir: ../..
  corpus:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/corpus.py ${profile}
    params:
    - stages/reference/params.yaml:
      - corpus
    deps:
    - work/${profile}/check/data
    - work/${profile}/code/data/corpus.json
    outs:
    - work/${profile}/corpus/data
    - work/${profile}/corpus/records
    wdir: ../..
  natural-text:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/natural_text.py ${profile}
    params:
    - stages/reference/params.yaml:
      - natural
    deps:
    - work/${profile}/check/data
    - work/${profile}/watched/natural-text.json
    - work/${profile}/code/data/natural_text.json
    outs:
    - work/${profile}/natural-text/data
    - work/${profile}/natural-text/records
    wdir: ../..
  train-organism:
    foreach: ${organisms}
    do:
      cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/train_once.py ${profile} ${key}
      params:
      - stages/reference/params.yaml:
        - organisms.${key}
      deps:
      - work/${profile}/corpus/data
      - work/${profile}/watched/train/${key}.json
      - work/${profile}/code/data/train_organism_once.json
      outs:
      - work/${profile}/train/${key}/data
      - work/${profile}/train/${key}/records
      wdir: ../..
  train-decoder:
    foreach: ${pretrained}
    do:
      cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/train_once.py ${profile} ${key}
      params:
      - stages/reference/params.yaml:
        - pretrained.${key}
      deps:
      - work/${profile}/corpus/data
      - work/${profile}/watched/train/${key}.json
      - work/${profile}/code/data/train_decoder_once.json
      outs:
      - work/${profile}/train/${key}/data
      - work/${profile}/train/${key}/records
      wdir: ../..
  train-miniature:
    foreach: ${miniatures}
    do:
      cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/train_once.py ${profile} ${key}
      params:
      - stages/reference/params.yaml:
        - miniatures.${key}
      deps:
      - work/${profile}/corpus/data
      - work/${profile}/watched/train/${key}.json
      - work/${profile}/code/data/train_miniature_once.json
      outs:
      - work/${profile}/train/${key}/data
      - work/${profile}/train/${key}/records
      wdir: ../..
  train-planner:
    foreach: ${planners}
    do:
      cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/train_once.py ${profile} ${key}
      params:
      - stages/reference/params.yaml:
        - planners.${key}
      deps:
      - work/${profile}/corpus/data
      - work/${profile}/train/${item.space}/data
      - work/${profile}/watched/train/${key}.json
      - work/${profile}/code/data/train_planner_once.json
      outs:
      - work/${profile}/train/${key}/data
      - work/${profile}/train/${key}/records
      wdir: ../..
  study-RT:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/study.py ${profile} RT
    params:
    - stages/reference/params.yaml:
      - bootstrap
      - round_trips
    deps:
    - work/${profile}/train
    - work/${profile}/cohorts/data
    - work/${profile}/natural-text/data
    - work/${profile}/code/data/study-RT.json
    outs:
    - work/${profile}/study/RT/records
    wdir: ../..
  publish:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/publish.py ${profile} cohorts corpus natural-text study/RT
    params:
    - stages/reference/params.yaml:
      - miniatures
      - organisms
      - planners
      - pretrained
      - round_trips
    deps:
    - work/${profile}/cohorts/records
    - work/${profile}/corpus/records
    - work/${profile}/natural-text/records
    - work/${profile}/train
    - work/${profile}/study/RT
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
    - reports/reference:
        cache: false
    wdir: ../..

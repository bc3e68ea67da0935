# TAE-Bench writes its stages here from params.yaml. You may add stages of your own.
stages:
  watch:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" taebench-stage watch ${profile}
    outs:
    - work/${profile}/watch/data
    always_changed: true
  check:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" taebench-stage check ${profile}
    deps:
    - params.yaml
    - work/${profile}/watch/data
    - evidence/claims
    - work/${profile}/code/check.json
    outs:
    - work/${profile}/check/data
    - work/${profile}/needed/data
    - work/${profile}/positive-controls/_none/data
    - work/${profile}/second-tries/_none/data
    - work/${profile}/sentences/_none/data
    - work/${profile}/study/_none/data
  cohorts:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" taebench-stage cohorts ${profile}
    params:
    - cohorts
    - contract
    deps:
    - work/${profile}/check/data
    - evidence/contracts/v${contract.version}.json
    - work/${profile}/needed/data/_departed
    - work/${profile}/code/cohorts.json
    outs:
    - work/${profile}/cohorts/data
    - work/${profile}/cohorts/records
  sentences:
    foreach: ${sentences}
    do:
      cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" taebench-stage sentences ${profile} ${key}
      params:
      - sentences.${key}
      deps:
      - work/${profile}/check/data
      - ${item.file}
      - work/${profile}/watched/sentences/${key}.json
      - work/${profile}/code/sentences.json
      outs:
      - work/${profile}/sentences/${key}/data
      - work/${profile}/sentences/${key}/records
  bring-substrate:
    foreach: ${plugins}
    do:
      cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" taebench-stage train ${profile} ${key}
      params:
      - plugins.${key}
      deps:
      - work/${profile}/needed/data/${key}
      - ${item.file}
      - work/${profile}/watched/train/${key}.json
      - work/${profile}/code/train-plugins.json
      outs:
      - work/${profile}/train/${key}/data
      - work/${profile}/train/${key}/records
  fetch-weights:
    foreach: ${reference}
    do:
      cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" taebench-stage train ${profile} ${key}
      params:
      - reference.${key}
      deps:
      - work/${profile}/needed/data/${key}
      - work/${profile}/watched/train/${key}.json
      - work/${profile}/code/train-reference.json
      outs:
      - work/${profile}/train/${key}/data
      - work/${profile}/train/${key}/records
  calibrate:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" taebench-stage controls ${profile}
    params:
    - authored
    - bootstrap
    - calibration
    - evaluation
    deps:
    - work/${profile}/cohorts/data
    - work/${profile}/code/controls.json
    outs:
    - work/${profile}/calibrate/data
    - work/${profile}/calibrate/records
  positive-controls:
    matrix:
      family: ${positive_controls}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" taebench-stage positive_controls ${profile} ${item.family}
    params:
    - authored
    - bootstrap
    - calibration
    - evaluation
    - methods.${item.family}
    deps:
    - work/${profile}/cohorts/data
    - work/${profile}/watched/positive-controls/${item.family}.json
    - work/${profile}/code/positive_controls-${item.family}.json
    outs:
    - work/${profile}/positive-controls/${item.family}/records
  submit-controls:
    matrix:
      method: ${submissions}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" taebench-stage positive_controls ${profile} _${item.method}
    params:
    - authored
    - bootstrap
    - calibration
    - evaluation
    - submissions.${item.method}
    deps:
    - work/${profile}/cohorts/data
    - work/${profile}/watched/positive-controls/_${item.method}.json
    - work/${profile}/code/positive_controls.json
    outs:
    - work/${profile}/positive-controls/_${item.method}/records
  registered:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" taebench-stage registered ${profile}
    params:
    - contract
    - substrates
    deps:
    - work/${profile}/cohorts/data
    - work/${profile}/train
    - evidence/contracts/v${contract.version}-checkpoints.json
    - work/${profile}/code/registered.json
    outs:
    - work/${profile}/registered/data
  encode:
    matrix:
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" taebench-stage encode ${profile} ${item.substrate}
    deps:
    - work/${profile}/cohorts/data
    - work/${profile}/train/${item.substrate}/data
    - work/${profile}/registered/data
    - work/${profile}/code/encode.json
    outs:
    - work/${profile}/encode/${item.substrate}/data
    - work/${profile}/encode/${item.substrate}/records
  certify:
    matrix:
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" taebench-stage certify ${profile} ${item.substrate}
    deps:
    - work/${profile}/cohorts/data
    - work/${profile}/train/${item.substrate}/data
    - work/${profile}/encode/${item.substrate}/data
    - work/${profile}/code/certify.json
    outs:
    - work/${profile}/certify/${item.substrate}/data
    - work/${profile}/certify/${item.substrate}/records
  score:
    matrix:
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" taebench-stage score ${profile} ${item.substrate}
    params:
    - bootstrap
    - methods
    - submissions
    deps:
    - work/${profile}/registered/data
    - work/${profile}/calibrate/data/passed
    - work/${profile}/decode/${item.substrate}
    - work/${profile}/code/score.json
    outs:
    - work/${profile}/score/${item.substrate}/records
  decode:
    matrix:
      family: ${methods}
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" taebench-stage evaluate ${profile} ${item.substrate} ${item.family}
    params:
    - evaluation
    - contract
    - methods.${item.family}
    deps:
    - work/${profile}/cohorts/data
    - work/${profile}/train/${item.substrate}/data
    - work/${profile}/encode/${item.substrate}/data
    - work/${profile}/certify/${item.substrate}/data
    - work/${profile}/watched/decode/${item.substrate}/${item.family}.json
    - work/${profile}/code/evaluate-${item.family}.json
    outs:
    - work/${profile}/decode/${item.substrate}/${item.family}/data
  submit:
    matrix:
      method: ${submissions}
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" taebench-stage evaluate ${profile} ${item.substrate} _${item.method}
    params:
    - evaluation
    - contract
    - submissions.${item.method}
    deps:
    - work/${profile}/cohorts/data
    - work/${profile}/train/${item.substrate}/data
    - work/${profile}/encode/${item.substrate}/data
    - work/${profile}/certify/${item.substrate}/data
    - work/${profile}/watched/decode/${item.substrate}/_${item.method}.json
    - work/${profile}/code/evaluate.json
    outs:
    - work/${profile}/decode/${item.substrate}/_${item.method}/data
  edit-sentences:
    matrix:
      items: ${sentences}
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" taebench-stage evaluate ${profile} ${item.substrate}.own-${item.items} all
    params:
    - evaluation
    - contract
    - methods
    - sentences.${item.items}
    deps:
    - work/${profile}/cohorts/data
    - work/${profile}/train/${item.substrate}/data
    - work/${profile}/encode/${item.substrate}/data
    - work/${profile}/certify/${item.substrate}/data
    - work/${profile}/sentences/${item.items}/data
    - work/${profile}/sentences/${item.items}/records
    - work/${profile}/watched/decode/${item.substrate}.own-${item.items}/all.json
    - work/${profile}/code/evaluate.json
    outs:
    - work/${profile}/decode/${item.substrate}.own-${item.items}/all/data
  submit-sentences:
    matrix:
      method: ${submissions}
      items: ${sentences}
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" taebench-stage evaluate ${profile} ${item.substrate}.own-${item.items} _${item.method}
    params:
    - evaluation
    - contract
    - submissions.${item.method}
    - sentences.${item.items}
    deps:
    - work/${profile}/cohorts/data
    - work/${profile}/train/${item.substrate}/data
    - work/${profile}/encode/${item.substrate}/data
    - work/${profile}/certify/${item.substrate}/data
    - work/${profile}/sentences/${item.items}/data
    - work/${profile}/sentences/${item.items}/records
    - work/${profile}/watched/decode/${item.substrate}.own-${item.items}/_${item.method}.json
    - work/${profile}/code/evaluate.json
    outs:
    - work/${profile}/decode/${item.substrate}.own-${item.items}/_${item.method}/data
  score-sentences:
    matrix:
      items: ${sentences}
      substrate: ${substrates}
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" taebench-stage score ${profile} ${item.substrate}.own-${item.items}
    params:
    - bootstrap
    - methods
    - submissions
    deps:
    - work/${profile}/registered/data
    - work/${profile}/calibrate/data/passed
    - work/${profile}/decode/${item.substrate}.own-${item.items}
    - work/${profile}/code/score.json
    outs:
    - work/${profile}/score/${item.substrate}.own-${item.items}/records
  publish:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" taebench-stage publish ${profile}
    deps:
    - work/${profile}/cohorts/records
    - work/${profile}/sentences
    - work/${profile}/train
    - work/${profile}/calibrate/records
    - work/${profile}/positive-controls
    - work/${profile}/encode
    - work/${profile}/certify
    - work/${profile}/score
    - params.yaml
    - work/${profile}/code/publish.json
    outs:
    - evidence/runs/${profile}:
        cache: false
        persist: true
    - work/${profile}/recorded/_none/data
  register:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" taebench-stage register ${profile}
    deps:
    - evidence/runs/${profile}
    - work/${profile}/recorded
    - evidence/claims
    - work/${profile}/code/register.json
    outs:
    - work/${profile}/register/data
  report:
    cmd: env MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 PYTHONPATH=src PATH=".venv/bin:$PATH" taebench-stage report ${profile}
    deps:
    - evidence/runs/${profile}
    - work/${profile}/recorded
    - evidence/claims
    - work/${profile}/register/data
    - work/${profile}/code/report.json
    outs:
    - reports/table2.md:
        cache: false
    - reports/table2-prime.md:
        cache: false
    - reports/tasks.md:
        cache: false
    - reports/fairness.md:
        cache: false
    - reports/sentences.md:
        cache: false
    - reports/natural-text.md:
        cache: false
    - reports/organisms.md:
        cache: false
    - reports/round-trips.md:
        cache: false
    - reports/instruments.md:
        cache: false
    - reports/figures:
        cache: false
    - reports/metrics.json:
        cache: false
    - reports/plots/scores.csv:
        cache: false
    - reports/plots/training.csv:
        cache: false
    - reports/plots/dose-response.csv:
        cache: false
    - reports/plots/points.vega.json:
        cache: false
    - reports/plots/lines.vega.json:
        cache: false
metrics:
- reports/metrics.json
plots:
- reports/plots/scores.csv:
    template: reports/plots/points.vega.json
    x: score
    y: method
    title: Headline scores
- reports/plots/training.csv:
    template: reports/plots/lines.vega.json
    x: step
    y: loss
    title: Training loss
- reports/plots/dose-response.csv:
    template: reports/plots/lines.vega.json
    x: dose
    y: fraction_of_ceiling
    title: The editors over the doses

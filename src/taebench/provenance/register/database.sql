-- The queries that the code asks of the register by name. They are not stored in it, where they could be changed.

-- name: load_runs
-- Fill the tables of runs, files and metrics from `incoming`, which has each run's record and stamp as text.
INSERT INTO stored.runs BY NAME
WITH parsed AS (
    SELECT unnest(from_json(record, '{"run_key": "TEXT", "profile": "TEXT", "phase": "TEXT", "stage": "TEXT",
            "substrate": "TEXT", "rung": "TEXT", "method": "TEXT", "declared_access": "JSON", "details": "JSON",
            "recipe": {"name": "TEXT", "parameters": "JSON"}}'), recursive := true),
        unnest(from_json(stamp, '{"git_commit": "TEXT", "dirty": "BOOLEAN", "finished": "TEXT", "stage_seconds": "DOUBLE"}')),
        * EXCLUDE (record, stamp)
    FROM incoming
)
SELECT * REPLACE (coalesce(rerun, if(profile LIKE 'contract-%', 'no', NULL)) AS rerun), len(changed) > 0 AS stale,
    details->>'study' AS study_id, parameters->>'/contract.version' AS contract, profile LIKE 'contract-%' AS is_outside
FROM parsed;

CREATE TEMP MACRO listed(files) AS from_json(files, '[{"path": "TEXT", "sha256": "TEXT", "dvc_md5": "TEXT"}]');
INSERT INTO stored.artifacts
WITH files AS (
    SELECT record_sha256, 'input' AS role, false AS is_beside, unnest(listed(record->'recipe'->'inputs')) AS file FROM incoming
    UNION ALL SELECT record_sha256, 'output', false, unnest(listed(record->'outputs')) FROM incoming
    UNION ALL SELECT record_sha256, 'output', true, unnest(listed(record->'files')) FROM incoming
    UNION ALL SELECT record_sha256, 'output', true, {path: 'record.json', sha256: record_sha256, dvc_md5: md5(record)} FROM incoming
)
SELECT record_sha256, role, if(is_beside, r.path || '/', '') || file.path, file.sha256, file.dvc_md5,
    if(is_beside, NOT made_elsewhere OR pack IS NULL, NOT (file.path LIKE 'work/%' OR came_in <> 'pipeline' OR made_elsewhere))
FROM files JOIN stored.runs r USING (record_sha256)
ORDER BY ALL;
DROP MACRO listed;

INSERT INTO stored.metrics
SELECT record_sha256, unnest(map_entries(from_json(record->'metrics', '"MAP(TEXT, DOUBLE)"')), recursive := true) FROM incoming;

-- name: finish_scores
-- A1's penalty is that of its worst part, so it has no value if a part fails its gate.
-- The scorer cannot say so, because contract 2 has frozen its answer.
UPDATE files.results whole SET status = part.status, reason = part.reason, value = NULL, ci_low = NULL, ci_high = NULL
FROM (
    SELECT record_sha256, status, min(factor || ' has ' || reason) AS reason FROM files.results
    WHERE (metric, status) = ('absence_penalty', 'gate_failed') GROUP BY ALL
) part
WHERE (whole.record_sha256, whole.task, whole.factor) = (part.record_sha256, 'A1', 'all');
DELETE FROM stored.metrics WHERE starts_with(name, 'A1/all/all/')
    AND record_sha256 IN (SELECT record_sha256 FROM files.results WHERE (task, factor, status) = ('A1', 'all', 'gate_failed'));
INSERT INTO stored.controlled_rows FROM stored.controls_of_runs;

-- name: unstratified_edits
-- The scored item rows of the ranked runs that a release made, which have no strata of their own.
SELECT e.record_sha256, 'I2' AS task, factor, variant, split, item_id, family, certified, source_text, target_text,
    success AS hits, oracle_success AS trials
FROM stored.edits e
SEMI JOIN (FROM stored.scores WHERE is_ranked AND (task, metric, status) = ('I2', 'fraction_of_ceiling', 'measured'))
    USING (record_sha256, factor, variant, split)
WHERE kind IN ('method', 'baseline', 'reference') AND certified AND record_sha256 NOT IN (SELECT record_sha256 FROM files.strata)
ORDER BY ALL;

-- name: load_contracts
-- Add the tasks of each contract, and each side of each of its primary comparisons on each substrate, from `incoming`.
INSERT INTO stored.tasks
SELECT number, key, value->>'metric', value->>'split' FROM incoming, json_each(terms, '$.tasks');

INSERT INTO stored.successions
SELECT CAST(key[2:] AS INTEGER), number, value->>'$' FROM incoming, json_each(terms, '$.parameters.contract.supersedes');

INSERT INTO stored.sides
SELECT number, own.key, dense_rank() OVER (PARTITION BY number ORDER BY own.id, substrate.id) - 1, own.value->>'question',
    side.key, substrate.value->>'$', side.value->>'task', side.value->>'factor', side.value->>'split', side.value->>'method',
    coalesce(side.value->>'variant', '')
FROM incoming, json_each(terms, '$.parameters.contract.comparisons') own, json_each(own.value, '$.substrates') substrate,
    json_each(own.value) side
WHERE side.key IN ('first', 'second');

-- name: note_other_studies
-- A study that has runs and no file of claims goes by its ID.
INSERT INTO stored.studies
SELECT DISTINCT study_id, study_id, '', '' FROM stored.runs ANTI JOIN stored.studies USING (study_id)
WHERE is_current AND study_id IS NOT NULL AND stage <> 'import' AND NOT made_elsewhere;

-- name: note_archives
UPDATE stored.claims c SET archive_verdict = coalesce(cell_verdict, status), archive_value = value
FROM stored.evidence e WHERE e.claim_id = c.claim_id AND relation = 'archived';

-- name: judge_quickly
-- Small temporary tables stand in front of the views that the claims' checks query hundreds of times.
CREATE TEMP TABLE analogues AS FROM analogues;
CREATE TEMP TABLE all_results AS FROM all_results WHERE is_current AND task || ' ' || metric IN $1;

-- name: runs_called
-- The current runs of this name, or those whose record hash or run key starts so. An MLflow ID starts a record hash.
FROM runs WHERE (is_current AND lower(name) = $1)
    OR (length($1) >= 6 AND (starts_with(record_sha256, $1) OR starts_with(run_key, $1)))
ORDER BY made_elsewhere, phase, profile, name;

-- name: with_upstream
-- Some runs, then every run upstream of them, nearest first.
WITH RECURSIVE upstream(record_sha256, depth) AS (
    SELECT unnest($1), 0
    UNION
    SELECT parent_sha256, depth + 1
    FROM lineage
    JOIN upstream USING (record_sha256)
    JOIN runs parent ON parent.record_sha256 = parent_sha256
    WHERE parent.is_current
)
SELECT runs.*
FROM runs JOIN (SELECT record_sha256, max(depth) AS depth FROM upstream GROUP BY ALL) USING (record_sha256)
ORDER BY depth, name, phase, record_sha256;

-- name: originals
-- The substrates that are the original $1, or with $2 a planner in its space. Each has its methods that are the dictionary $3.
SELECT substrate,
    list(DISTINCT method ORDER BY method) FILTER ((details->'originals'->>'dictionary') = $3) AS dictionaries
FROM stored.runs WHERE is_current AND (made_elsewhere AND is_outside) IS NOT TRUE GROUP BY substrate
HAVING bool_or($1 IN (substrate, details->'originals'->>'substrate') AND ((details->>'space') IS NOT NULL) = $2)
ORDER BY count(method) DESC, substrate;

-- name: measurement
SELECT *, study_id AS study, n_items AS n, 'measurements.parquet' AS file FROM measurements
WHERE (study_id, metric, condition) = ($study, $metric, $condition)
ORDER BY profile;

-- name: score
-- On each substrate, a cell's pilot rows, and its rows under the latest contract that has it, which the default profile only repeats.
SELECT *, n_certified AS n, 'results.parquet' AS file FROM all_results
WHERE is_current AND task = $task AND factor = $factor AND method = $method AND variant = $variant
    AND split = $split AND metric = $metric AND dose IS NOT DISTINCT FROM $dose
QUALIFY phase = 'pilot' OR rank() OVER (PARTITION BY substrate, phase ORDER BY contract DESC, profile = 'default') = 1
ORDER BY profile;

-- name: diagnostic
-- A number that a method reported. It has no interval. The method's runs on other item sets report it again.
SELECT record_sha256, substrate, method, phase, contract, $task AS task, m.name AS metric, value, value AS ci_low,
    value AS ci_high, 'measured' AS status, 'record.json' AS file
FROM stored.metrics m JOIN stored.runs r USING (record_sha256)
WHERE is_current AND (method, m.name) = ($method, $metric)
QUALIFY row_number() OVER (PARTITION BY substrate, phase ORDER BY contract DESC, length(r.name), profile) = 1;

-- name: worst_control
-- The outcome and the worst score of the positive control behind one of a run's cells.
SELECT outcome, value + (metric = 'absence_penalty')::INT
FROM stored.controlled c JOIN method_controls x ON x.record_sha256 = c.control_sha256
WHERE (c.record_sha256, method, variant, task) = ($1, $2, $3, $4) AND (factor = $5 OR task <> 'I2')
ORDER BY outcome = 'passes', value LIMIT 1;

-- name: scores_beside
-- The scores of the method $1 and its rivals in the profile $2. Under "contract-N", they are the methods of that contract's ground.
SELECT run_key, record_sha256, profile, substrate, task, factor, method, variant, kind, split, dose, metric, value, ci_low, ci_high,
    n_items, n_certified, status, reason, path, parameters->'bootstrap' AS bootstrap, flags, access_class, examples, queries, seconds,
    is_outside OR json_exists(parameters, '/submissions.' || method) AS is_outside
FROM stored.scores
WHERE rung <> 'L1' AND CASE WHEN $2 LIKE 'contract-%'
    THEN is_ranked AND $2 = 'contract-' || contract AND (method = $1 OR NOT is_outside)
    ELSE is_current AND profile = $2 END
ORDER BY method, length(variant), variant;

-- name: standing
-- Each score of the method $1 among `beside`, with its rank, the best built-in method of its class, the best baseline, and in I2 the nulls.
scores AS (
    FROM beside
    WHERE record_sha256 NOT IN (SELECT record_sha256 FROM beside WHERE split = 'natural' OR split LIKE 'own-%')
        AND coalesce(dose, 1) = 1
), rivals AS (
    SELECT substrate, task, factor, split, metric, kind, access_class, {kind: kind, method: method, variant: variant, value: value,
        ci_low: ci_low, ci_high: ci_high} AS score
    FROM scores WHERE status = 'measured' AND method <> $1 AND NOT is_outside AND variant NOT LIKE 'nouns-%'
    QUALIFY row_number() OVER (
        PARTITION BY substrate, task, factor, split, metric, kind, if(kind = 'method', access_class, '')
        ORDER BY value DESC, method, length(variant), variant
    ) = 1
), nulls AS (
    SELECT record_sha256, task, factor, split, variant, metric, {value: value, ci_low: ci_low, ci_high: ci_high} AS score
    FROM scores WHERE status = 'measured' AND task = 'I2'
), ranks AS (
    SELECT record_sha256, task, factor, split, variant, metric, rank_low, rank_high, entrants, is_winner, stake_won
    FROM stored.ranked WHERE coalesce(dose, 1) = 1 AND (contract > 0) = ($2 LIKE 'contract-%')
)
SELECT own.*, rank_low, rank_high, entrants, is_winner, stake_won, best.score AS best,
    coalesce(best_null.score, baseline.score) AS floor, premium.score AS premium, unscaled.score AS at_own_length
FROM (FROM scores WHERE method = $1 AND kind <> 'null') own
LEFT JOIN ranks USING (record_sha256, task, factor, split, variant, metric)
LEFT JOIN (SELECT * EXCLUDE (kind) FROM rivals WHERE kind = 'method') best USING (substrate, task, factor, split, metric, access_class)
LEFT JOIN (SELECT * EXCLUDE (kind, access_class) FROM rivals WHERE kind = 'baseline') baseline USING (substrate, task, factor, split, metric)
LEFT JOIN (FROM nulls WHERE metric = 'best_null') best_null USING (record_sha256, task, factor, split, variant)
LEFT JOIN (FROM nulls WHERE metric = 'premium') premium USING (record_sha256, task, factor, split, variant)
LEFT JOIN (FROM nulls WHERE metric = 'fraction_at_own_length') unscaled USING (record_sha256, task, factor, split, variant)
ORDER BY own.factor, own.variant, own.split;

-- name: entered_in
-- The profiles of the contracts under which the method $1 is entered, unless it has a run in the profile $2.
SELECT DISTINCT profile FROM runs
WHERE is_current AND is_outside AND method = $1
    AND NOT EXISTS (FROM runs WHERE is_current AND (method, profile) = ($1, $2))
ORDER BY profile;

-- name: changed_since
-- What has changed since the current runs of the method $1 in the profile $2 were made, with the user's own files first.
SELECT DISTINCT unnest(changed) AS name FROM runs WHERE is_current AND (method, profile) = ($1, $2)
ORDER BY starts_with(name, 'src/'), name;

-- name: controls_of
-- What came of the positive controls that speak for the runs $2 of the method $1.
SELECT code, task, variant, min(value) FILTER (outcome <> 'exempt') AS lowest, bool_and(outcome IN ('passes', 'exempt')) AS passes
FROM files.method_controls
WHERE method = $1 AND record_sha256 IN (SELECT control_sha256 FROM stored.controlled WHERE record_sha256 IN $2)
GROUP BY ALL ORDER BY ALL;

-- name: failure_kinds_of
FROM files.failure_kinds WHERE record_sha256 = $1 AND variant NOT LIKE 'nouns-%' ORDER BY task, factor, variant, n DESC, failure;

-- name: flagged_strata_of
-- Every stratum of each attribute that has a flag in the run $1.
FROM files.strata WHERE record_sha256 = $1 AND variant NOT LIKE 'nouns-%'
QUALIFY bool_or(is_flagged) OVER (PARTITION BY task, factor, variant, attribute)
ORDER BY task, factor, variant, attribute, value, stratum;

-- name: first_decodes
-- For the run $1 and each factor, the first two edits of its plainest variant that succeeded, and that failed.
WITH plainest AS (
    FROM stored.edits WHERE record_sha256 = $1 AND certified AND kind <> 'null'
    QUALIFY dense_rank() OVER (ORDER BY length(variant), variant) = 1
)
FROM plainest QUALIFY row_number() OVER (PARTITION BY factor, success ORDER BY item_id) <= 2
ORDER BY factor, success DESC, item_id;

-- name: cells_of
-- A claim's cells, and first those that decide its verdict.
SELECT * FROM (SELECT cell_verdict IS DISTINCT FROM verdict AS is_beside, * FROM claim_evidence WHERE claim_id = $1)
ORDER BY ALL;

-- name: claims_on
SELECT DISTINCT claim_id FROM claim_evidence WHERE record_sha256 IN $1 ORDER BY claim_id;

-- name: runs_of_study
SELECT record_sha256 FROM claim_evidence WHERE study_id = $1
UNION SELECT record_sha256 FROM runs WHERE is_current AND study_id = $1;

-- name: command_of_study
SELECT command FROM stored.studies WHERE study_id = $1;

-- name: files_of
FROM artifacts WHERE record_sha256 = $1 ORDER BY role DESC, in_git DESC, path;

-- name: main_file_of
-- A run's table of scores or measurements, or else its record.
SELECT a.* FROM artifacts a JOIN runs r USING (record_sha256)
WHERE record_sha256 = $1 AND a.path IN (r.path || '/results.parquet', r.path || '/measurements.parquet', r.path || '/record.json')
ORDER BY a.path LIKE '%.json', a.path LIMIT 1;

-- name: archive_results
-- What the imported files of a study say about each of its claims that has a selector.
SELECT claim_id, archive_verdict, archive_value, rule_verdict, e.reason
FROM stored.evidence e JOIN claims USING (claim_id)
WHERE relation = 'archived' AND study_id = ?
ORDER BY claim_id;

-- name: every_value
-- Every value of every run, under a name for its cell.
SELECT record_sha256,
    concat_ws(' ', task, nullif(factor, ''), nullif(variant, ''), nullif(split, ''), 'dose ' || dose, metric) AS cell,
    value, ci_low, ci_high
FROM results
UNION ALL
SELECT record_sha256, metric || ' ' || condition, value, ci_low, ci_high FROM measurements;

-- name: exported_edits
-- The editing scores of the pilot and of each contract.
FROM all_results WHERE rung <> 'L1' AND metric = 'fraction_of_ceiling'
    AND (is_current OR record_sha256 IN (SELECT record_sha256 FROM runs WHERE is_ranked))
QUALIFY profile = min(profile) OVER (PARTITION BY substrate, contract);

-- name: analogues
FROM analogues;

-- name: organisms
SELECT DISTINCT substrate FROM stored.runs WHERE is_current AND rung = 'L2' ORDER BY 1;

-- name: declaring
-- One run that declares an original, if there is any. Most projects have none, and need not look upstream for it.
SELECT name FROM stored.runs WHERE (details->>'originals') <> '{}' LIMIT 1;

-- name: runs_on
FROM stored.runs WHERE is_current AND NOT made_elsewhere AND substrate = $1 AND stage <> 'train' LIMIT 1;

-- name: values_near
-- For each of the numbers $1, the first three current values within its distance in $2, as the checks that select them.
WITH found AS (
    SELECT came_in = 'pipeline' AS is_ours, 0 AS kind, value,
        to_json({study: m.study_id, substrate: m.substrate, metric: metric, condition: nullif(condition, '')}) AS selector
    FROM measurements m JOIN stored.runs USING (record_sha256) WHERE value IS NOT NULL
    UNION ALL
    SELECT true, if(metric = 'fraction_of_ceiling' AND kind = 'method', 1, 2), value, to_json({substrate: substrate, task: task,
        factor: factor, method: method, variant: nullif(variant, ''), split: split, dose: dose, metric: metric})
    FROM all_results WHERE is_current AND status = 'measured' AND rung <> 'L1'
)
SELECT place, value, json_merge_patch('{}', selector) AS selector, count(*) OVER (PARTITION BY place) AS matches
FROM (SELECT unnest($1) AS number, unnest($2) AS distance, generate_subscripts($1, 1) - 1 AS place)
JOIN found ON value BETWEEN number - distance AND number + distance
QUALIFY row_number() OVER (PARTITION BY place ORDER BY is_ours, kind, abs(value - number), selector) <= 3
ORDER BY place, is_ours, kind, abs(value - number), selector;

-- name: traceable
SELECT name FROM runs UNION SELECT claim_id FROM claims UNION SELECT study_id FROM claims;

-- The rest are the reports'. First one profile's scores and measurements. Here and below, $1 is the profile unless a comment says otherwise.

-- name: results
-- L1 is for calibration and enters no table, nor does a run that could answer nothing.
-- An editor's A1 rows are its paired reader's, and so are not declared.
SELECT x.* REPLACE (
        x.rung || if(x.rung IN ('L3', 'L4') AND NOT bool_or(relation IS NOT DISTINCT FROM 'same')
            OVER (PARTITION BY x.substrate), ', an analogue', '') AS rung),
    path,
    coalesce(list_contains(CAST(declared_access->'tasks' AS TEXT[]), task), true) AS is_declared,
    bool_or(split = 'natural') OVER (PARTITION BY record_sha256) AS is_natural
FROM results x JOIN runs USING (record_sha256)
WHERE x.profile = $1 AND x.rung <> 'L1'
QUALIFY bool_or(status <> 'not_applicable') OVER (PARTITION BY record_sha256)
ORDER BY x.rung, length(x.substrate), x.substrate, task, x.method, variant, factor, split, dose, metric;

-- name: measurements
SELECT * RENAME (n_items AS n_certified) FROM measurements WHERE profile = $1
ORDER BY substrate, metric, condition, study_id;

-- name: dictionaries
-- $2 is the substrate. A run on a user's sentences reports the same fit again.
SELECT x.method,
    first(value ORDER BY r.name) FILTER (x.name = 'realised_sparsity') AS active,
    first(value ORDER BY r.name) FILTER (x.name = 'dead_features') AS dead
FROM run_metrics x JOIN runs r USING (record_sha256)
WHERE (x.profile, x.substrate) = ($1, $2)
GROUP BY ALL HAVING active IS NOT NULL AND dead IS NOT NULL ORDER BY ALL;

-- name: substrates
SELECT substrate, details FROM runs WHERE profile = $1 AND is_current AND stage = 'train' ORDER BY substrate;

-- name: noun_families
SELECT DISTINCT family FROM files.items JOIN runs USING (record_sha256) WHERE profile = $1;

-- name: seed_spread
FROM seed_spread
WHERE profile = $1 AND task = 'I2' AND split = 'vocabulary' AND dose = 1 AND variant NOT LIKE '%shuffled%'
    AND (metric = 'coverage' AND method = 'oracle'
        OR metric = 'fraction_of_ceiling' AND method IN ('difference_of_means', 'ridge', 'das')
            AND (factor = 'order' OR method = 'difference_of_means'))
ORDER BY d_z, metric, factor, method, length(variant), variant;

-- What stands behind a score.

-- name: worst_controls
FROM method_controls
WHERE outcome <> 'exempt' AND record_sha256 IN (
    SELECT control_sha256 FROM stored.controlled JOIN stored.runs USING (record_sha256) WHERE profile = $1)
QUALIFY 1 = row_number() OVER (
    PARTITION BY method, task, code
    ORDER BY outcome = 'passes', value + (metric = 'absence_penalty')::INT, variant, factor, metric)
ORDER BY method, task, code;

-- name: settings_at_edge
FROM chosen_settings WHERE profile = $1 AND at_edge AND validation_score < 1 ORDER BY ALL;

-- name: fits_at_limit
FROM trainings WHERE profile = $1 AND NOT rule_reached ORDER BY ALL;

-- name: gains_on_second_try
FROM measurements WHERE profile = $1 AND metric = 'gain_on_second_try' AND ci_low > 0
ORDER BY substrate, value DESC, condition;

-- name: best_editors
FROM rankings WHERE profile = $1 AND task = 'I2' AND split = 'vocabulary' AND dose = 1 AND kind = 'method'
QUALIFY 1 = row_number() OVER (PARTITION BY substrate, factor, access_class ORDER BY value DESC, method, variant)
ORDER BY substrate, factor, access_class DESC;

-- name: premiums
FROM resolved_premiums WHERE profile = $1 AND split = 'vocabulary' AND dose = 1 ORDER BY factor;

-- The checks of the instruments.

-- name: calibration_controls
SELECT code, control, expected, list({task: task, value: value, outcome: outcome}) AS cells
FROM calibration WHERE profile = $1 AND task <> ''
GROUP BY ALL ORDER BY code DESC, expected DESC, control;

-- name: additive_fits
FROM calibration WHERE profile = $1 AND task = '' ORDER BY code DESC;

-- name: certifier_audit
FROM certifier_audit WHERE profile = $1 ORDER BY phenomenon, metric;

-- name: sensitivity
SELECT code, measure, noise, sentences, value, ci_low, ci_high, run_key FROM sensitivity WHERE profile = $1
ORDER BY code DESC, measure, noise, sentences;

-- DVC's curves. They are taken from every profile, since the root's own may train nothing and have one dose.

-- name: training_curves
SELECT substrate AS panel, substrate AS line, step, loss FROM training_curves
QUALIFY profile = max(profile) OVER (PARTITION BY substrate)
ORDER BY substrate, step;

-- name: dose_response
SELECT substrate || ': ' || factor AS panel, method AS line, dose, value AS fraction_of_ceiling FROM results
WHERE (task, split, kind, variant, metric) = ('I2', 'vocabulary', 'method', '', 'fraction_of_ceiling')
    AND status = 'measured' AND rung <> 'L1'
QUALIFY count(DISTINCT dose) OVER (PARTITION BY record_sha256) > 1
ORDER BY ALL;

-- The latest contract. These take no parameter.

-- name: leaderboard
-- A cell's leader is of its narrowest class: the best winner, or else the best of any kind.
SELECT l.*, n_certified, x.dose, best_null,
    1 = row_number() OVER (
        PARTITION BY l.substrate, task, factor ORDER BY access_class DESC, is_winner DESC, l.value DESC, l.method, variant
    ) AS is_leader
FROM leaderboard l
JOIN contract_results x USING (record_sha256, task, factor, variant, split, metric)
LEFT JOIN (
    SELECT record_sha256, task, factor, variant, split, value AS best_null FROM files.results WHERE (metric, dose) = ('best_null', 1)
) USING (record_sha256, task, factor, variant, split)
WHERE l.contract = (SELECT max(contract) FROM leaderboard) AND coalesce(x.dose, 1) = 1
-- The substrates come as the contract's comparisons name them, and then by name.
ORDER BY (SELECT min(place) FROM stored.sides s WHERE (s.contract, s.substrate) = (l.contract, l.substrate)),
    l.substrate, task, factor, access_class DESC, l.value DESC, l.method, variant;

-- name: repeated
-- The scores with which the default profile repeats the leaderboard's.
SELECT l.record_sha256, task, factor, variant, substrate, x.value, x.ci_low, x.ci_high
FROM leaderboard l JOIN all_results x USING (contract, substrate, task, factor, method, variant, split, metric)
WHERE x.profile = 'default' AND is_current AND coalesce(dose, 1) = 1;

-- name: gated_cells
-- The headline cells that failed their gate, each with the reason that one run gives.
SELECT substrate, task, if(t.metric = 'fraction_of_ceiling', x.factor, 'all') AS factor,
    unnest(first({reason: reason, record_sha256: record_sha256}
        ORDER BY is_outside, x.factor <> 'all', kind <> 'reference', x.factor, method, record_sha256, reason))
FROM contract_results x JOIN stored.tasks t USING (contract, task)
WHERE contract = (SELECT max(contract) FROM leaderboard) AND status = 'gate_failed' AND x.split IN (t.split, 'all')
GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;

-- name: behind_the_scores
-- One row. `scores` has the strata and decodes of each score on the leaderboard, under its record, task, factor and variant.
-- They are many, so a stratum is a list of integers: its place in `names`, its value and interval in hundredths, n, and its flag.
-- A decode is the places in `texts` of its outcome, source, target and result.
WITH entrants AS MATERIALIZED (
    SELECT record_sha256, task, factor, variant, split, metric, concat_ws(' ', record_sha256, task, factor, variant) AS entrant
    FROM leaderboard QUALIFY contract = max(contract) OVER ()
), parts AS MATERIALIZED (
    -- Of an attribute with many values, such as the verb, only the flagged ones.
    SELECT entrant, true AS is_stratum, attribute, stratum, value, ci_low, ci_high, n, is_flagged
    FROM entrants JOIN files.strata USING (record_sha256, task, factor, variant, split)
    QUALIFY is_flagged OR count(*) OVER (PARTITION BY entrant, attribute) <= 6
    UNION ALL
    -- The same score on the other splits, and the scores that an overall one sums up.
    SELECT entrant, false, if(x.factor = e.factor, 'split', 'part') AS attribute, if(x.factor = e.factor, x.split, x.factor),
        value, ci_low, ci_high, n_certified, false
    FROM entrants e JOIN files.results x USING (record_sha256, task, variant, metric)
    WHERE status = 'measured' AND coalesce(dose, 1) = 1
        AND (x.factor = e.factor OR e.factor = 'all' AND e.split IN (x.split, 'all'))
    QUALIFY count(*) OVER (PARTITION BY entrant, attribute) > 1
), names AS (
    SELECT *, row_number() OVER (ORDER BY is_stratum DESC, attribute, stratum) - 1 AS place
    FROM (SELECT DISTINCT is_stratum, attribute, stratum FROM parts)
), strata_of AS (
    SELECT entrant, list_sort(list(
        list_transform([place, 100 * value, 100 * ci_low, 100 * ci_high, n, is_flagged::INT], lambda own: try_cast(own AS INT))
    )) AS strata
    FROM parts JOIN names USING (is_stratum, attribute, stratum) GROUP BY entrant
), decodes AS (
    -- A release's runs did not sort their failures by kind.
    SELECT entrant, success, item_id AS place, [if(success, 'success', 'failure'), source_text, target_text, decoded_text] AS decode
    FROM entrants JOIN stored.edits USING (record_sha256, factor, variant, split)
    WHERE task = 'I2' AND dose = 1 AND certified AND (success OR failure IS NULL)
    QUALIFY row_number() OVER (PARTITION BY entrant, success ORDER BY item_id) <= 2
    UNION ALL
    SELECT entrant, false, failure,
        [format('{}: {} of {}', replace(failure, '_', ' '), n, n_asked), source_text, target_text, decoded_text]
    FROM entrants JOIN files.failure_kinds USING (record_sha256, task, factor, variant, split)
), texts AS MATERIALIZED (
    SELECT coalesce(list(DISTINCT text ORDER BY text), []) AS texts FROM (SELECT unnest(decode) AS text FROM decodes)
), decodes_of AS (
    SELECT entrant, list(list_transform(decode, lambda text: list_position(texts, text) - 1) ORDER BY success DESC, place) AS decodes
    FROM decodes, texts GROUP BY entrant
)
SELECT (SELECT coalesce(list([attribute, stratum] ORDER BY place), []) FROM names) AS names, (FROM texts) AS texts,
    coalesce(map_from_entries(list((entrant, [to_json(coalesce(strata, [])), to_json(coalesce(decodes, []))]))), MAP {}) AS scores
FROM strata_of FULL JOIN decodes_of USING (entrant);

-- name: substrates_described
SELECT substrate, unnest(first({
    rung: rung, kind: details->>'kind', d_z: details->>'d_z', encoder: details->>'$.encoder.model',
    original: details->>'$.originals.substrate'
} ORDER BY stage <> 'train', contract DESC, record_sha256))
FROM stored.runs WHERE (is_current OR is_ranked) AND substrate IS NOT NULL GROUP BY substrate;

-- name: example_edit
-- A short success of the best editor that uses z alone, with that editor's score. An edit of order is preferred.
WITH editor AS (
    SELECT record_sha256, factor, variant, split, dose, value, ci_low, ci_high, n_certified FROM stored.scores
    WHERE (task, metric, kind, access_class, dose, split) = ('I2', 'fraction_of_ceiling', 'method', 'z_alone', 1, 'vocabulary')
        AND value > 0 AND rung <> 'L1' AND (is_current OR is_ranked) AND variant NOT LIKE 'nouns-%'
        AND record_sha256 IN (SELECT record_sha256 FROM files.edits)
    ORDER BY contract DESC, factor <> 'order', value DESC, method, variant, factor, record_sha256
    LIMIT 1
)
SELECT *, 'I2' AS task FROM editor JOIN stored.edits USING (record_sha256, factor, variant, split, dose)
WHERE certified AND success
-- An edit that only moves words is the easiest to check by eye.
ORDER BY decoded_text <> target_text, native_decode <> source_text,
    list_sort(regexp_extract_all(source_text, '\w+')) <> list_sort(regexp_extract_all(target_text, '\w+')),
    length(source_text || target_text), item_id LIMIT 1;

-- name: primary_comparisons
SELECT *,
    CASE WHEN first_sha256 IS NULL OR second_sha256 IS NULL THEN 'not run' WHEN value IS NULL THEN 'a gate failed' END
        AS why_unmeasured,
    -- A frozen contract cannot be amended, so the pages say which of its comparisons miss their question.
    contract = 2 AND comparison IN ('1-read-or-edit-familiar', '2-read-or-edit-unseen') AS is_withdrawn
FROM primary_comparisons WHERE contract = (SELECT max(contract) FROM runs WHERE is_ranked);

-- name: superseded
FROM contracts WHERE superseded_by IS NOT NULL ORDER BY contract DESC;

-- name: attacks
-- Study B3's checks of ridge's exchange of two nouns, on the pilots of the latest contract's substrates.
SELECT substrate, condition, value, ci_low, ci_high, record_sha256 FROM measurements
SEMI JOIN (FROM runs WHERE is_ranked QUALIFY contract = max(contract) OVER ()) USING (substrate)
WHERE study_id = 'B3' AND metric IN ('fraction_of_ceiling', 'plain_success') AND value IS NOT NULL
QUALIFY profile = max(profile) OVER (PARTITION BY substrate) ORDER BY substrate, condition;

-- name: flagged_cells
FROM results WHERE profile = $1 AND flags IS NOT NULL AND kind = 'method' AND status = 'measured' AND rung <> 'L1'
    AND metric IN ('fraction_of_ceiling', 'brier_skill', 'absence_penalty')
ORDER BY substrate, task, factor, split, method, variant;

-- The studies and their claims. These take no parameter.

-- name: paper
SELECT string_agg(DISTINCT title, ', ' ORDER BY title) AS title FROM stored.papers;

-- name: main_original
-- The model that most of the judged claims are about.
SELECT rests_on->>'substrate' AS name, count(*) AS claims FROM stored.claims WHERE rule <> '[]'
GROUP BY name ORDER BY claims DESC, name LIMIT 1;

-- name: studies
FROM stored.studies ORDER BY study_id = 'RT', study_id LIKE 'Q%', study_id LIKE 'B%', study_id;

-- name: claims
SELECT *, rowid AS place FROM stored.claims
ORDER BY rule = '[]', study_id = 'RT', study_id LIKE 'Q%', study_id LIKE 'B%', study_id, rowid;

-- name: study_measurements
-- The second tries are in fairness.md.
SELECT * RENAME (n_items AS n_certified) FROM measurements
WHERE condition NOT LIKE '%/seed-%' AND metric NOT LIKE '%second_try'
ORDER BY rung, substrate, profile, metric, condition;

-- name: claim_cells
-- Item rows are on record only for the primary split at dose 1, so no other cell of I2 has decodes.
WITH cells AS MATERIALIZED (
    SELECT *, row_number() OVER (
        ORDER BY phase, substrate, factor, method, variant, condition, split, dose, metric, profile) AS cell
    FROM claim_evidence
), decodes AS (
    SELECT cell, source_text, decoded_text, success, place
    FROM cells c JOIN sample_decodes d USING (record_sha256)
    WHERE (task, split, dose) = ('I2', 'vocabulary', 1) AND (d.variant, d.condition) = (c.variant, c.factor)
        AND metric NOT IN ('coverage', 'best_null')
    UNION ALL
    SELECT cell, source_text, decoded_text, success,
        row_number() OVER (PARTITION BY cell, success ORDER BY source_text, decoded_text)
    FROM cells JOIN files.examples USING (record_sha256, condition, metric)
)
FROM cells LEFT JOIN (
    SELECT cell, list(decodes ORDER BY success DESC, place) AS decodes FROM decodes WHERE place <= 2 GROUP BY cell
) USING (cell)
ORDER BY cell;

-- name: files_of_runs
-- A method's many item files are not listed, because its record has their hashes.
SELECT record_sha256, list({path: path, sha256: sha256, in_git: in_git} ORDER BY path) AS files FROM artifacts
WHERE role = 'output'
    AND regexp_matches(path, '/(record.json|(results|edits|items|measurements|strata|failure_kinds).parquet|files/[^/]+)$|^work/[^/]+/(train|cohorts)/')
GROUP BY record_sha256;

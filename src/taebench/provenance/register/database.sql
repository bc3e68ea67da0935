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
    if(is_beside, NOT made_elsewhere OR pack IS NULL, NOT (file.path LIKE 'work/%' OR stage = 'import' OR made_elsewhere))
FROM files JOIN stored.runs r USING (record_sha256)
ORDER BY ALL;
DROP MACRO listed;

INSERT INTO stored.metrics
SELECT record_sha256, unnest(map_entries(from_json(record->'metrics', '"MAP(TEXT, DOUBLE)"')), recursive := true) FROM incoming;

-- name: load_contracts
-- Add the tasks of each contract, and each side of each of its primary comparisons on each substrate, from `incoming`.
INSERT INTO stored.tasks
SELECT number, key, value->>'metric', value->>'split' FROM incoming, json_each(terms, '$.tasks');

INSERT INTO stored.sides
SELECT number, own.key, dense_rank() OVER (PARTITION BY number ORDER BY own.id, substrate.id) - 1, own.value->>'question',
    side.key, substrate.value->>'$', side.value->>'task', side.value->>'factor', side.value->>'split', side.value->>'method',
    coalesce(side.value->>'variant', '')
FROM incoming, json_each(terms, '$.parameters.contract.comparisons') own, json_each(own.value, '$.substrates') substrate,
    json_each(own.value) side
WHERE side.key IN ('first', 'second');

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
ORDER BY depth, name;

-- name: originals
-- The substrates that are the original $1, or with $2 a planner in its space. Each has its methods that are the dictionary $3.
SELECT substrate,
    list(DISTINCT method ORDER BY method) FILTER ((details->'originals'->>'dictionary') = $3) AS dictionaries
FROM stored.runs WHERE is_current AND (made_elsewhere AND is_outside) IS NOT TRUE GROUP BY substrate
HAVING bool_or((details->'originals'->>'substrate') = $1 AND ((details->>'space') IS NOT NULL) = $2)
ORDER BY count(method) DESC, substrate;

-- name: measurement
SELECT *, study_id AS study, n_items AS n, 'measurements.parquet' AS file FROM measurements
WHERE (study_id, metric, substrate, condition) = ($study, $metric, $substrate, $condition)
ORDER BY profile;

-- name: score
-- A cell's pilot rows, and its rows under the latest contract that has it.
SELECT *, n_certified AS n, 'results.parquet' AS file FROM all_results
WHERE is_current AND substrate = $substrate AND task = $task AND factor = $factor AND method = $method AND variant = $variant
    AND split = $split AND metric = $metric AND dose IS NOT DISTINCT FROM $dose
QUALIFY phase = 'pilot' OR contract IS NOT DISTINCT FROM max(contract) OVER ()
ORDER BY profile;

-- name: worst_control
-- The outcome and the worst score of the positive control behind one of a run's cells.
SELECT outcome, value + (metric = 'absence_penalty')::INT
FROM stored.controlled c JOIN method_controls x ON x.record_sha256 = c.control_sha256
WHERE (c.record_sha256, method, variant, task) = ($1, $2, $3, $4) AND (factor = $5 OR task <> 'I2')
ORDER BY outcome = 'passes', value LIMIT 1;

-- name: scores_beside
-- The scores of the method $1 and its rivals in the profile $2. Under "contract-N", they are the methods of that contract's ground.
SELECT run_key, record_sha256, profile, substrate, task, factor, method, variant, kind, split, dose, metric, value, ci_low, ci_high,
    n_items, n_certified, status, reason, path, parameters->'bootstrap' AS bootstrap,
    is_outside OR json_exists(parameters, '/submissions.' || method) AS is_outside
FROM stored.scores
WHERE rung <> 'L1' AND CASE WHEN $2 LIKE 'contract-%'
    THEN is_ranked AND $2 = 'contract-' || contract AND (method = $1 OR NOT is_outside)
    ELSE is_current AND profile = $2 END
ORDER BY method, length(variant), variant;

-- name: standing
-- Each score of the method $1 among `beside`, with its rank, the best built-in method and baseline, and in I2 the nulls.
scores AS (
    FROM beside
    WHERE record_sha256 NOT IN (SELECT record_sha256 FROM beside WHERE split = 'natural' OR split LIKE 'own-%')
        AND coalesce(dose, 1) = 1
), rivals AS (
    SELECT substrate, task, factor, split, metric, kind, {kind: kind, method: method, variant: variant, value: value,
        ci_low: ci_low, ci_high: ci_high} AS score
    FROM scores WHERE status = 'measured' AND method <> $1 AND NOT is_outside AND variant NOT LIKE 'nouns-%'
    QUALIFY row_number() OVER (
        PARTITION BY substrate, task, factor, split, metric, kind ORDER BY value DESC, method, length(variant), variant
    ) = 1
), nulls AS (
    SELECT record_sha256, task, factor, split, variant, metric, {value: value, ci_low: ci_low, ci_high: ci_high} AS score
    FROM scores WHERE status = 'measured' AND task = 'I2'
), ranks AS (
    SELECT record_sha256, task, factor, split, variant, metric, rank_low, rank_high, entrants
    FROM stored.ranked WHERE coalesce(dose, 1) = 1 AND (contract > 0) = ($2 LIKE 'contract-%')
)
SELECT own.*, rank_low, rank_high, entrants, best.score AS best, coalesce(best_null.score, baseline.score) AS floor,
    premium.score AS premium
FROM (FROM scores WHERE method = $1 AND kind <> 'null') own
LEFT JOIN ranks USING (record_sha256, task, factor, split, variant, metric)
LEFT JOIN (SELECT * EXCLUDE (kind) FROM rivals WHERE kind = 'method') best USING (substrate, task, factor, split, metric)
LEFT JOIN (SELECT * EXCLUDE (kind) FROM rivals WHERE kind = 'baseline') baseline USING (substrate, task, factor, split, metric)
LEFT JOIN (FROM nulls WHERE metric = 'best_null') best_null USING (record_sha256, task, factor, split, variant)
LEFT JOIN (FROM nulls WHERE metric = 'premium') premium USING (record_sha256, task, factor, split, variant)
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

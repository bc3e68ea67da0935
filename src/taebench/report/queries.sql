-- One profile's scores and measurements. Here and below, $1 is the profile unless a comment says otherwise.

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
FROM rankings WHERE profile = $1 AND task = 'I2' AND split = 'vocabulary' AND dose = 1
QUALIFY 1 = row_number() OVER (PARTITION BY substrate, factor ORDER BY value DESC, method, variant)
ORDER BY substrate, factor;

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
SELECT l.*, n_certified, x.dose FROM leaderboard l
JOIN contract_results x USING (record_sha256, task, factor, variant, split, metric)
WHERE l.contract = (SELECT max(contract) FROM leaderboard) AND coalesce(x.dose, 1) = 1
-- The substrate on which order is edited best comes first.
ORDER BY max(if((task, factor) = ('I2', 'order'), l.value, 0)) OVER (PARTITION BY l.substrate) DESC,
    l.substrate, task, factor, l.value DESC, l.method, variant;

-- name: gated_cells
SELECT DISTINCT substrate, task, unnest([factor, 'all']) AS factor FROM contract_results
WHERE contract = (SELECT max(contract) FROM leaderboard) AND status = 'gate_failed';

-- name: primary_comparisons
SELECT *,
    CASE WHEN first_sha256 IS NULL OR second_sha256 IS NULL THEN 'not run' WHEN value IS NULL THEN 'a gate failed' END
        AS why_unmeasured,
    -- A frozen contract cannot be amended, so the pages say which of its comparisons miss their question.
    contract = 2 AND comparison IN ('1-read-or-edit-familiar', '2-read-or-edit-unseen') AS is_withdrawn
FROM primary_comparisons WHERE contract = (SELECT max(contract) FROM runs WHERE is_ranked);

-- name: ridge_exchanges
-- Number stays with the slot, so an exchange changes which words the sentence has just if the numbers differ.
SELECT e.substrate, run_key, parameters->>'bootstrap' AS bootstrap, family,
    if(list_sort(regexp_extract_all(source_text, '\w+')) = list_sort(regexp_extract_all(target_text, '\w+')),
        'same', 'different') AS stratum,
    count_if(success)::DOUBLE AS success, count_if(oracle_success)::DOUBLE AS oracle_success, count(*) AS n
FROM edit_items e JOIN runs USING (run_key)
WHERE is_current AND contract = (SELECT max(contract) FROM leaderboard) AND certified
    AND (e.factor, e.method, e.variant) = ('order', 'ridge', '')
GROUP BY ALL ORDER BY family;

-- The studies and their claims. These take no parameter.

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
    AND regexp_matches(path, '/(record.json|(results|edits|measurements).parquet)$|^work/[^/]+/(train|cohorts)/')
GROUP BY record_sha256;

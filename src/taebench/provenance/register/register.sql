-- The register's schema. Tables hold what the records say; the views are the public surface.
CREATE SCHEMA stored;

CREATE TABLE stored.build (fingerprint TEXT);

-- A run is ranked if it belongs to a contract's ground, or is a current run of one of its entries.
CREATE TABLE stored.runs (
    run_key TEXT, record_sha256 TEXT, name TEXT, profile TEXT, phase TEXT, is_current BOOLEAN,
    stage TEXT, substrate TEXT, rung TEXT, method TEXT, declared_access JSON, used_access JSON,
    parameters JSON, details JSON, git_commit TEXT, dirty BOOLEAN, finished TEXT, stage_seconds DOUBLE,
    stale BOOLEAN, changed TEXT[], path TEXT, study_id TEXT, relation TEXT, libraries JSON, contract INTEGER,
    is_ranked BOOLEAN, is_outside BOOLEAN, made_elsewhere BOOLEAN, pack TEXT, rerun TEXT, came_in TEXT
);
CREATE TABLE stored.mlflow (record_sha256 TEXT, mlflow_run_id TEXT, mlflow_experiment_id TEXT);
CREATE TABLE stored.artifacts (
    record_sha256 TEXT, role TEXT, path TEXT, sha256 TEXT, dvc_md5 TEXT, in_git BOOLEAN
);
CREATE TABLE stored.metrics (record_sha256 TEXT, name TEXT, value DOUBLE);
CREATE TABLE stored.papers (title TEXT);
CREATE TABLE stored.studies (study_id TEXT, title TEXT, definition TEXT, command TEXT);
CREATE TABLE stored.claims (
    claim_id TEXT, study_id TEXT, study_title TEXT, section TEXT, statement TEXT, reported_value DOUBLE,
    reported_low DOUBLE, reported_high DOUBLE, reported_substrate TEXT, verdict TEXT, reason TEXT,
    scope TEXT, rests_on JSON, rule JSON, reported_digits INTEGER, by_construction BOOLEAN, rule_predates_runs BOOLEAN,
    archive_verdict TEXT, archive_value DOUBLE, rule_verdict TEXT
);
CREATE TABLE stored.evidence (
    claim_id TEXT, record_sha256 TEXT, relation TEXT, substrate TEXT, task TEXT, factor TEXT, method TEXT,
    variant TEXT, split TEXT, dose DOUBLE, metric TEXT, value DOUBLE, ci_low DOUBLE, ci_high DOUBLE,
    status TEXT, reason TEXT, at_least DOUBLE, at_most DOUBLE, cell_verdict TEXT, condition TEXT,
    includes DOUBLE, file TEXT, no_effect DOUBLE, n BIGINT, pilot_value DOUBLE, pilot_ci_low DOUBLE,
    pilot_ci_high DOUBLE
);
-- Bonferroni's correction, as the factor by which each half of an interval grows.
CREATE TABLE stored.widening (comparisons BIGINT, times DOUBLE);

-- Each contract's tasks with their headline cells, why it replaces earlier ones, and the two sides of each of its
-- primary comparisons.
CREATE TABLE stored.tasks (contract INTEGER, task TEXT, metric TEXT, split TEXT);
CREATE TABLE stored.successions (contract INTEGER, superseded_by INTEGER, reason TEXT);
CREATE TABLE stored.sides (
    contract INTEGER, comparison TEXT, place INTEGER, question TEXT, side TEXT, substrate TEXT, task TEXT, factor TEXT,
    split TEXT, method TEXT, variant TEXT
);
-- The rows of `controls_of_runs`, which parses each run's parameters and which every query of `results` needs.
CREATE TABLE stored.controlled_rows (record_sha256 TEXT, control_sha256 TEXT);
CREATE VIEW stored.controlled AS FROM stored.controlled_rows;

-- Each of these is filled from the Parquet files of the same name of the current runs, and `results` from all.
-- Those that a contract's comparison needs have the rows of every ranked run too.
CREATE SCHEMA files;

CREATE TABLE files.results (
    record_sha256 TEXT, task TEXT, factor TEXT, variant TEXT, kind TEXT, split TEXT, dose DOUBLE,
    metric TEXT, value DOUBLE, ci_low DOUBLE, ci_high DOUBLE, n_items BIGINT, n_certified BIGINT,
    n_families BIGINT, status TEXT, reason TEXT
);
CREATE TABLE files.measurements (
    record_sha256 TEXT, metric TEXT, condition TEXT, value DOUBLE, ci_low DOUBLE, ci_high DOUBLE,
    n_items BIGINT, n_families BIGINT, status TEXT, reason TEXT
);
CREATE TABLE files.examples (
    record_sha256 TEXT, metric TEXT, condition TEXT, source_text TEXT, decoded_text TEXT, success BOOLEAN
);
CREATE TABLE files.items (
    record_sha256 TEXT, item_id TEXT, factor TEXT, split TEXT, family TEXT, certified BOOLEAN,
    oracle_success BOOLEAN, source_text TEXT, target_text TEXT, native_decode TEXT, oracle_decode TEXT
);
CREATE TABLE files.edits (
    record_sha256 TEXT, item_id TEXT, variant TEXT, kind TEXT, dose DOUBLE, target_success BOOLEAN,
    preserved BOOLEAN, success BOOLEAN, abstained BOOLEAN, energy_ratio DOUBLE, decoded_text TEXT,
    same_as TEXT, failure TEXT
);
CREATE TABLE files.strata (
    record_sha256 TEXT, task TEXT, factor TEXT, variant TEXT, split TEXT, attribute TEXT, stratum TEXT, value DOUBLE,
    ci_low DOUBLE, ci_high DOUBLE, others_value DOUBLE, is_flagged BOOLEAN, n BIGINT
);
CREATE TABLE files.failure_kinds (
    record_sha256 TEXT, task TEXT, factor TEXT, variant TEXT, split TEXT, failure TEXT, n BIGINT, n_asked BIGINT,
    source_text TEXT, target_text TEXT, decoded_text TEXT
);
CREATE TABLE files.calibration (
    record_sha256 TEXT, code TEXT, control TEXT, task TEXT, expected TEXT, cell TEXT, value DOUBLE,
    ci_low DOUBLE, ci_high DOUBLE, outcome TEXT
);
CREATE TABLE files.method_controls (
    record_sha256 TEXT, method TEXT, variant TEXT, task TEXT, factor TEXT, code TEXT, split TEXT, metric TEXT,
    value DOUBLE, ci_low DOUBLE, ci_high DOUBLE, outcome TEXT
);
CREATE TABLE files.sensitivity (
    record_sha256 TEXT, code TEXT, measure TEXT, noise DOUBLE, sentences BIGINT, value DOUBLE,
    ci_low DOUBLE, ci_high DOUBLE
);
CREATE TABLE files.certifier_audit (
    record_sha256 TEXT, phenomenon TEXT, metric TEXT, value DOUBLE, ci_low DOUBLE, ci_high DOUBLE, n BIGINT
);
CREATE TABLE files.training_curves (record_sha256 TEXT, step BIGINT, loss DOUBLE);

-- No view excludes more than one column: DuckDB stores such a list in no fixed order, and `verify` compares it.
CREATE VIEW runs AS
SELECT run_key, record_sha256, mlflow_run_id, name, profile, phase, is_current, stage, substrate, rung, method,
    declared_access, used_access, parameters, details, git_commit, dirty, finished, stage_seconds, stale, changed,
    path, mlflow_experiment_id, study_id, relation, contract, libraries, is_ranked, is_outside, made_elsewhere, pack,
    came_in
FROM stored.runs r LEFT JOIN stored.mlflow USING (record_sha256);

CREATE VIEW failures AS
SELECT run_key, name, substrate, method, details->>'failure' AS failure, profile, record_sha256
FROM stored.runs WHERE is_current AND (details->>'failure') IS NOT NULL
ORDER BY name;

CREATE VIEW artifacts AS
SELECT run_key, role, a.path, sha256, dvc_md5, in_git, record_sha256
FROM stored.artifacts a JOIN stored.runs USING (record_sha256);

-- An entry's items are certified as its contract's ground has them, wherever the entry was made.
CREATE VIEW stored.entered_on AS
SELECT entry.record_sha256, ground.record_sha256 AS parent_sha256
FROM stored.runs entry JOIN stored.runs ground USING (contract, substrate)
WHERE entry.is_outside AND entry.method IS NOT NULL
    AND ground.stage = 'certify' AND ground.is_ranked AND NOT ground.is_outside;

-- Which run made each input of each run, matched by path and content.
CREATE VIEW lineage AS
SELECT used.record_sha256, made.record_sha256 AS parent_sha256
FROM stored.artifacts used
JOIN stored.artifacts made USING (path, sha256)
WHERE used.role = 'input' AND made.role = 'output'
UNION FROM stored.entered_on;

CREATE VIEW all_results AS
SELECT run_key, phase, substrate, rung, task, factor, method, variant, kind, split, dose, metric, value,
    ci_low, ci_high, n_items, n_certified, n_families, status, reason, profile, record_sha256, contract, is_current
FROM files.results x JOIN runs USING (record_sha256);

CREATE VIEW method_controls AS
SELECT run_key, x.*, profile FROM files.method_controls x JOIN stored.runs USING (record_sha256) WHERE is_current;

-- The controls that speak for a run. For a ranked run, they are those of its method under the same contract. For any
-- other, those of its profile, and those of any other at the same settings of its family, apart from the factors it tries.
CREATE VIEW stored.controls_of_runs AS
WITH settings AS (
    SELECT record_sha256, profile, stage, method, is_ranked, key,
        json_merge_patch(parameters->('/' || key), '{"factors": null}') AS own
    FROM (SELECT *, unnest(json_keys(parameters)) AS key FROM stored.runs WHERE is_current)
    WHERE key LIKE 'methods.%' OR key LIKE 'submissions.%'
), candidates AS (
    SELECT run.record_sha256, run.method, control.record_sha256 AS control_sha256
    FROM settings run
    JOIN settings control ON control.stage = 'positive-controls' AND (control.key, control.own) = (run.key, run.own)
        AND (control.profile = run.profile OR run.key LIKE 'methods.%')
    WHERE NOT run.is_ranked
    UNION ALL
    SELECT run.record_sha256, run.method, control.record_sha256
    FROM stored.runs run JOIN stored.runs control USING (contract, is_ranked, is_outside)
    WHERE is_ranked AND control.method IS NULL
)
SELECT DISTINCT c.record_sha256, control_sha256
FROM candidates c JOIN files.method_controls x ON (x.record_sha256, x.method) = (control_sha256, c.method);

CREATE VIEW strata AS
SELECT substrate, task, factor, method, variant, attribute, stratum, value, ci_low, ci_high, n, is_flagged, others_value,
    split, profile, contract, record_sha256
FROM files.strata JOIN stored.runs USING (record_sha256);

CREATE VIEW failure_kinds AS
SELECT substrate, task, factor, method, variant, failure, n, n_asked, source_text, target_text, decoded_text, split,
    profile, contract, record_sha256
FROM files.failure_kinds JOIN stored.runs USING (record_sha256);

-- A cell's flags in words: the lowest flagged stratum of each attribute, and the largest difference first.
CREATE VIEW stored.flags AS
SELECT record_sha256, task, factor, variant, split,
    list(format('{} = {}: {:.2f} against {:.2f}', attribute, stratum, value, others_value)
        ORDER BY abs(value - others_value) DESC, attribute) AS flags
FROM (
    FROM files.strata WHERE is_flagged
    QUALIFY 1 = row_number() OVER (PARTITION BY record_sha256, task, factor, variant, split, attribute ORDER BY value, stratum)
) GROUP BY ALL;

-- Every score beside its run. `control` is the outcome of the method's positive controls in that cell, if it has any.
-- A release's runs do not say when they decoded, so an outside one that did counts as having decoded test vectors.
CREATE VIEW stored.scores AS
WITH controls AS (
    SELECT c.record_sha256, method, variant, task, bool_and(outcome IN ('passes', 'exempt')) AS passes,
        list(factor) FILTER (outcome = 'exempt') AS exempt
    FROM stored.controlled c JOIN files.method_controls x ON x.record_sha256 = c.control_sha256 GROUP BY ALL
), costs AS (
    SELECT *, (used_access->>'examples')::BIGINT AS examples, (used_access->>'compute_seconds')::DOUBLE AS seconds,
        (used_access->>'decoder_queries')::BIGINT + (used_access->>'decoder_gradients')::BIGINT AS decoded,
        (used_access->>'encoder_queries')::BIGINT + decoded AS queries,
        coalesce(used_access->>'access_class', CASE
            WHEN decoded > 0 AND (is_outside OR (details->>'kind') = 'reference')
                OR contains(used_access->>'privileges', 'source_text') THEN 'through_text'
            WHEN queries > decoded THEN 'with_lexicon' ELSE 'z_alone'
        END) AS access_class
    FROM stored.runs
)
SELECT * REPLACE (if(coalesce(dose, 1) = 1, flags, NULL) AS flags),
    CASE WHEN NOT passes THEN 'fails' WHEN list_contains(exempt, factor) THEN 'exempt' WHEN passes THEN 'passes' END AS control
FROM files.results JOIN costs USING (record_sha256) LEFT JOIN controls USING (record_sha256, method, variant, task)
LEFT JOIN stored.flags USING (record_sha256, task, factor, variant, split);

CREATE VIEW results AS
SELECT run_key, phase, substrate, rung, task, factor, method, variant, kind, split, dose, metric, value,
    ci_low, ci_high, n_items, n_certified, n_families, status, reason, profile, record_sha256, control, flags
FROM stored.scores WHERE is_current;

-- Each contract that has runs. All but the latest are superseded, for the reason that a later one gives, if any does.
CREATE VIEW contracts AS
SELECT contract, nullif(max(contract) OVER (), contract) AS superseded_by,
    (SELECT arg_max(reason, superseded_by) FROM stored.successions s WHERE s.contract = t.contract) AS reason
FROM (SELECT DISTINCT contract FROM stored.tasks) t ORDER BY contract;

-- Every score under a contract, of the built-in methods and of the entries.
CREATE VIEW contract_results AS
SELECT contract, substrate, task, factor, method, variant, kind, split, dose, metric, value, ci_low, ci_high,
    n_items, n_certified, n_families, status, reason, control, is_outside, rerun, declared_access,
    coalesce(pack, path) AS path, record_sha256
FROM stored.scores WHERE is_ranked;

-- Each cell's entrants, in a profile or under a contract. The references are the baselines of the class `through_text`.
CREATE VIEW stored.entrants AS
WITH right_answers AS (
    SELECT record_sha256, 'A1' AS task, 'all' AS factor, avg(value ORDER BY factor) AS stake_won FROM files.results
    WHERE metric = 'stake_won' AND starts_with(factor, 'present/') GROUP BY record_sha256
), premiums AS (
    SELECT record_sha256, task, factor, variant, split, dose, value AS premium, ci_low AS premium_low FROM files.results
    WHERE metric = 'premium'
)
SELECT pool.contract, pool.profile, substrate, task, factor, method, variant, kind, split, dose, metric, value, ci_low,
    ci_high, control, flags, access_class, examples, queries, seconds, stake_won, premium, premium_low, record_sha256,
    hash(pool, substrate, task, factor, split, dose) AS cell, count(*) OVER (PARTITION BY cell, access_class) AS entrants
FROM (
    SELECT *, unnest([
        if(is_current AND is_outside IS NOT TRUE, {contract: 0, profile: profile}, NULL),
        if(is_ranked, {contract: contract, profile: ''}, NULL)
    ]) AS pool
    FROM stored.scores
    -- An editor's A1 score is its paired reader's, and is ranked once.
    WHERE kind IN ('method', 'baseline', 'reference') AND status = 'measured' AND variant NOT LIKE 'nouns-%'
        AND metric IN ('fraction_of_ceiling', 'brier_skill', 'absence_penalty')
        AND coalesce(list_contains(CAST(declared_access->'tasks' AS TEXT[]), task), true)
) LEFT JOIN right_answers USING (record_sha256, task, factor)
LEFT JOIN premiums USING (record_sha256, task, factor, variant, split, dose)
WHERE pool IS NOT NULL;

-- The ranks within each class of access. The simultaneous intervals hold for all of a class at once, and so for the best.
-- One entrant is surely above another only if their difference holds against all its comparisons, and in A1 only if it
-- also wins as much where there is an answer. A winner may rank first, and is surely above every baseline and null.
CREATE VIEW stored.ranked AS
WITH rivalries AS (
    SELECT a, every.times, a.access_class = b.access_class AS is_rival,
        b.kind = 'baseline' OR b.kind = 'reference' AND is_rival AS is_floor,
        (b.value - a.value) / sqrt((b.value - b.ci_low) ^ 2 + (a.ci_high - a.value) ^ 2 + 1e-18) AS behind,
        (a.value - b.value) / sqrt((a.value - a.ci_low) ^ 2 + (b.ci_high - b.value) ^ 2 + 1e-18) AS ahead,
        behind > others.times AND coalesce(b.stake_won >= a.stake_won, true) AS is_below,
        ahead > others.times AND coalesce(a.stake_won >= b.stake_won, true) AS is_above
    FROM stored.entrants a JOIN stored.entrants b USING (cell)
    JOIN stored.widening every ON every.comparisons = a.entrants
    JOIN stored.widening others ON others.comparisons = a.entrants - 1
), ranks AS (
    SELECT unnest(a), times, 1 + count_if(is_rival AND is_below)::BIGINT AS rank_low,
        a.entrants - count_if(is_rival AND is_above)::BIGINT AS rank_high, bool_and(ahead > times) FILTER (is_floor) AS leads
    FROM rivalries GROUP BY a, times
)
SELECT contract, profile, substrate, task, factor, split, dose, method, variant, metric, value, ci_low, ci_high, entrants,
    greatest(value - times * (value - ci_low), if(metric = 'fraction_of_ceiling', 0, NULL)) AS simultaneous_low,
    least(value + times * (ci_high - value), greatest(ci_high, if(task = 'A1', 0, 1))) AS simultaneous_high,
    rank_low, rank_high, control, record_sha256, kind, access_class,
    kind = 'method' AND rank_low = 1 AND leads IS NOT FALSE
        AND coalesce(premium - times * (premium - premium_low) > 0, leads, false) AS is_winner,
    examples, queries, seconds, stake_won, flags
FROM ranks;

CREATE VIEW rankings AS SELECT * EXCLUDE (contract) FROM stored.ranked WHERE contract = 0;

-- Each task's headline cells under each contract. `rerun` is null for a built-in method.
CREATE VIEW leaderboard AS
SELECT x.contract, x.substrate, x.task, factor, x.method, variant, value, ci_low, ci_high, rank_low, rank_high, entrants,
    control, is_outside, rerun, x.split, x.metric, coalesce(pack, path) AS path, record_sha256, kind, access_class,
    is_winner, examples, queries, seconds, stake_won, flags
FROM stored.ranked x
JOIN stored.tasks t ON (t.contract, t.task, t.metric) = (x.contract, x.task, x.metric)
    AND x.split IN (t.split, 'all')
JOIN stored.runs r USING (record_sha256)
WHERE coalesce(dose, 1) = 1 AND (factor = 'all' OR x.metric = 'fraction_of_ceiling')
ORDER BY x.contract, x.substrate, x.task, factor, access_class DESC, value DESC, x.method, variant;

-- The differences that each contract named before its runs. An interval is built from the two scores' own, as if they
-- were independent, and is widened to hold for all of the contract's comparisons at once. One without a score stays listed.
CREATE VIEW primary_comparisons AS
WITH sides AS (
    SELECT s.*, value, ci_low, ci_high, record_sha256, count(*) OVER (PARTITION BY contract, side) AS comparisons
    FROM stored.sides s
    LEFT JOIN (FROM contract_results WHERE metric = 'fraction_of_ceiling' AND coalesce(dose, 1) = 1 AND NOT is_outside)
        USING (contract, substrate, task, factor, split, method, variant)
)
SELECT contract, comparison, a.question, substrate, a.value AS first_value, b.value AS second_value,
    a.value - b.value AS value,
    a.value - b.value - times * sqrt((a.value - a.ci_low) ^ 2 + (b.ci_high - b.value) ^ 2) AS ci_low,
    a.value - b.value + times * sqrt((a.ci_high - a.value) ^ 2 + (b.value - b.ci_low) ^ 2) AS ci_high,
    a.record_sha256 AS first_sha256, b.record_sha256 AS second_sha256
FROM sides a JOIN sides b USING (contract, comparison, substrate)
JOIN stored.widening w ON w.comparisons = a.comparisons
WHERE (a.side, b.side) = ('first', 'second')
ORDER BY contract, a.place;

-- How many of the methods' premiums lie above 0, over all substrates, before and after allowing for their number.
CREATE VIEW resolved_premiums AS
WITH premiums AS (
    SELECT *, count(*) OVER (PARTITION BY profile, factor, split, dose) AS cells
    FROM results WHERE kind = 'method' AND status = 'measured' AND metric = 'premium' AND rung <> 'L1'
)
SELECT profile, factor, split, dose, cells, count_if(ci_low > 0)::BIGINT AS uncorrected,
    count_if(value - times * (value - ci_low) > 0)::BIGINT AS corrected
FROM premiums JOIN stored.widening ON comparisons = cells GROUP BY profile, factor, split, dose, cells;

CREATE VIEW measurements AS
SELECT run_key, study_id, substrate, rung, x.* EXCLUDE (record_sha256), profile, record_sha256
FROM files.measurements x JOIN stored.runs USING (record_sha256);

-- Over organisms that differ only in their training seed. No test-set uncertainty is in `sd`.
CREATE VIEW seed_spread AS
WITH trained AS (
    SELECT profile, substrate, CAST(details->>'d_z' AS INTEGER) AS d_z,
        json_merge_patch(parameters->'$.*'->0, '{"training": {"seed": null}}') AS recipe
    FROM stored.runs WHERE is_current AND stage = 'train' AND (details->>'kind') = 'organism'
)
-- Summed in a fixed order, or a mean such as 0.9875 rounds either way from one build to the next.
SELECT d_z, task, factor, method, variant, split, dose, metric, count(*) AS seeds,
    avg(value ORDER BY substrate) AS mean, stddev_samp(value ORDER BY substrate) AS sd,
    min(value) AS lowest, max(value) AS highest, avg(ci_high - ci_low ORDER BY substrate) / 2 AS test_half_width,
    list(substrate ORDER BY substrate) AS substrates, profile
FROM results JOIN trained USING (profile, substrate)
WHERE status = 'measured'
GROUP BY profile, recipe, d_z, task, factor, method, variant, split, dose, metric
HAVING count(*) > 1;

CREATE VIEW stored.edits AS
WITH parents AS (FROM stored.entered_on UNION ALL FROM lineage ANTI JOIN stored.entered_on USING (record_sha256))
SELECT run_key, substrate, factor, method, variant, kind, split, dose, item_id, family, certified,
    target_success, preserved, success, oracle_success, energy_ratio, source_text, target_text,
    native_decode, oracle_decode,
    CASE same_as WHEN 'native' THEN native_decode WHEN 'oracle' THEN oracle_decode ELSE decoded_text END
        AS decoded_text,
    abstained, profile, e.record_sha256, phase, is_current, failure
FROM files.edits e
JOIN stored.runs r USING (record_sha256)
JOIN parents l USING (record_sha256)
JOIN files.items i USING (item_id)
WHERE i.record_sha256 = l.parent_sha256;

CREATE VIEW edit_items AS SELECT * EXCLUDE (is_current) FROM stored.edits WHERE is_current;

-- For each edited factor and each study's condition, the first decodes that succeeded and that failed.
CREATE VIEW sample_decodes AS
WITH decodes AS (
    SELECT record_sha256, variant, factor AS condition, source_text, decoded_text, success, item_id AS position
    FROM edit_items WHERE certified AND variant NOT LIKE '%shuffled%'
    UNION ALL
    SELECT record_sha256, '', condition, source_text, decoded_text, success, source_text FROM files.examples
)
SELECT * EXCLUDE (position),
    row_number() OVER (PARTITION BY record_sha256, variant, condition, success ORDER BY position, decoded_text) AS place
FROM decodes QUALIFY place <= 3;

CREATE VIEW claims AS SELECT * FROM stored.claims;

CREATE VIEW claim_evidence AS
SELECT claim_id, c.study_id, run_key, mlflow_run_id, e.substrate, e.relation, value, ci_low, ci_high, verdict,
    a.path, sha256, task, factor, e.method, variant, split, dose, metric, status, at_least, at_most,
    cell_verdict, record_sha256, condition, includes, no_effect, phase, contract, profile, n, e.reason, pilot_value,
    pilot_ci_low, pilot_ci_high, came_in
FROM stored.evidence e
JOIN stored.claims c USING (claim_id)
JOIN runs r USING (record_sha256)
JOIN stored.artifacts a USING (record_sha256)
WHERE a.path = r.path || '/' || e.file;

-- Each study beside each of its own runs. A study that has none has one row of nulls.
CREATE VIEW studies AS
SELECT s.study_id, title, substrate, relation, run_key, mlflow_run_id, a.path, sha256, profile,
    r.record_sha256, definition, command
FROM stored.studies s
LEFT JOIN runs r ON r.study_id = s.study_id AND is_current AND stage <> 'import'
LEFT JOIN stored.artifacts a ON a.record_sha256 = r.record_sha256 AND a.path = r.path || '/measurements.parquet'
ORDER BY s.study_id, substrate, profile;

CREATE VIEW run_metrics AS
SELECT run_key, stage, substrate, method, m.name, value, profile, record_sha256
FROM stored.metrics m JOIN stored.runs USING (record_sha256) WHERE is_current;

CREATE VIEW chosen_settings AS
SELECT edge.substrate, edge.method, chosen.name AS setting, chosen.value, score.value AS validation_score,
    edge.value = 1 AS at_edge, edge.profile, edge.record_sha256
FROM run_metrics edge
JOIN stored.metrics chosen ON chosen.record_sha256 = edge.record_sha256 AND edge.name = 'at_edge/' || chosen.name
JOIN stored.metrics score ON score.record_sha256 = edge.record_sha256 AND score.name = 'validation/' || chosen.name;

CREATE VIEW trainings AS
SELECT steps.substrate, steps.method, substr(steps.name, 7) AS fit, steps.value::BIGINT AS steps,
    reached.value = 1 AS rule_reached, steps.profile, steps.record_sha256
FROM run_metrics steps
JOIN stored.metrics reached ON reached.record_sha256 = steps.record_sha256
    AND reached.name = 'stopping_rule_reached/' || substr(steps.name, 7)
WHERE steps.name LIKE 'steps/%';

-- What can stand in for SONAR: each substrate on its rung, and each autoencoder of natural text that we trained.
-- `coverage` is on unseen nouns, and the best comes first.
CREATE VIEW analogues AS
SELECT substrate, round(avg(value), 9) AS coverage
FROM (
    SELECT DISTINCT substrate FROM stored.runs
    WHERE is_current AND stage = 'train' AND (rung = 'L3' OR (details->>'kind') IN ('organism-open', 'natural'))
)
LEFT JOIN (FROM run_metrics WHERE stage = 'certify' AND name LIKE 'coverage/vocabulary/%') USING (substrate)
GROUP BY substrate ORDER BY coverage DESC, substrate;

CREATE VIEW calibration AS
SELECT run_key, x.*, profile FROM files.calibration x JOIN stored.runs USING (record_sha256);

CREATE VIEW sensitivity AS
SELECT run_key, x.*, profile FROM files.sensitivity x JOIN stored.runs USING (record_sha256);

CREATE VIEW certifier_audit AS
SELECT run_key, x.*, profile FROM files.certifier_audit x JOIN stored.runs USING (record_sha256);

CREATE VIEW training_curves AS
SELECT run_key, substrate, x.*, profile FROM files.training_curves x JOIN stored.runs USING (record_sha256);

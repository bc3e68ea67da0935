-- The register's schema. Tables hold what the records say; the views are the public surface.
CREATE SCHEMA stored;

CREATE TABLE stored.build (fingerprint TEXT);

CREATE TABLE stored.runs (
    run_key TEXT, record_sha256 TEXT, name TEXT, profile TEXT, phase TEXT, is_current BOOLEAN,
    stage TEXT, substrate TEXT, rung TEXT, method TEXT, declared_access JSON, used_access JSON,
    parameters JSON, details JSON, git_commit TEXT, dirty BOOLEAN, finished TEXT, stage_seconds DOUBLE,
    stale BOOLEAN, changed TEXT[], path TEXT
);
CREATE TABLE stored.mlflow (record_sha256 TEXT, mlflow_run_id TEXT, mlflow_experiment_id TEXT);
CREATE TABLE stored.artifacts (
    record_sha256 TEXT, role TEXT, path TEXT, sha256 TEXT, dvc_md5 TEXT, in_git BOOLEAN
);
CREATE TABLE stored.metrics (record_sha256 TEXT, name TEXT, value DOUBLE);
CREATE TABLE stored.claims (
    claim_id TEXT, study_id TEXT, study_title TEXT, section TEXT, statement TEXT, reported_value DOUBLE,
    reported_low DOUBLE, reported_high DOUBLE, reported_substrate TEXT, verdict TEXT, reason TEXT,
    scope TEXT, rests_on JSON, rule JSON
);
CREATE TABLE stored.evidence (
    claim_id TEXT, record_sha256 TEXT, relation TEXT, substrate TEXT, task TEXT, factor TEXT, method TEXT,
    variant TEXT, split TEXT, dose DOUBLE, metric TEXT, value DOUBLE, ci_low DOUBLE, ci_high DOUBLE,
    status TEXT, reason TEXT, at_least DOUBLE, at_most DOUBLE, cell_verdict TEXT
);

-- Each of these is filled from the current records' Parquet files of the same name.
CREATE SCHEMA files;

CREATE TABLE files.results (
    record_sha256 TEXT, task TEXT, factor TEXT, variant TEXT, kind TEXT, split TEXT, dose DOUBLE,
    metric TEXT, value DOUBLE, ci_low DOUBLE, ci_high DOUBLE, n_items BIGINT, n_certified BIGINT,
    n_families BIGINT, status TEXT, reason TEXT
);
CREATE TABLE files.items (
    record_sha256 TEXT, item_id TEXT, factor TEXT, split TEXT, family TEXT, certified BOOLEAN,
    oracle_success BOOLEAN, source_text TEXT, target_text TEXT, native_decode TEXT, oracle_decode TEXT
);
CREATE TABLE files.edits (
    record_sha256 TEXT, item_id TEXT, variant TEXT, kind TEXT, dose DOUBLE, target_success BOOLEAN,
    preserved BOOLEAN, success BOOLEAN, abstained BOOLEAN, energy_ratio DOUBLE, decoded_text TEXT
);
CREATE TABLE files.calibration (
    record_sha256 TEXT, code TEXT, control TEXT, task TEXT, expected TEXT, cell TEXT, value DOUBLE,
    ci_low DOUBLE, ci_high DOUBLE, outcome TEXT
);
CREATE TABLE files.sensitivity (
    record_sha256 TEXT, code TEXT, measure TEXT, noise DOUBLE, sentences BIGINT, value DOUBLE,
    ci_low DOUBLE, ci_high DOUBLE
);
CREATE TABLE files.certifier_audit (
    record_sha256 TEXT, phenomenon TEXT, metric TEXT, value DOUBLE, ci_low DOUBLE, ci_high DOUBLE, n BIGINT
);
CREATE TABLE files.training_curves (record_sha256 TEXT, step BIGINT, loss DOUBLE);

CREATE VIEW runs AS
SELECT run_key, record_sha256, mlflow_run_id, r.* EXCLUDE (run_key, record_sha256), mlflow_experiment_id
FROM stored.runs r LEFT JOIN stored.mlflow USING (record_sha256);

CREATE VIEW artifacts AS
SELECT run_key, role, a.path, sha256, dvc_md5, in_git, record_sha256
FROM stored.artifacts a JOIN stored.runs USING (record_sha256);

-- Which run made each input of each run, matched by path and content.
CREATE VIEW lineage AS
SELECT DISTINCT used.record_sha256, made.record_sha256 AS parent_sha256
FROM stored.artifacts used
JOIN stored.artifacts made USING (path, sha256)
WHERE used.role = 'input' AND made.role = 'output';

CREATE VIEW results AS
SELECT run_key, phase, substrate, rung, task, factor, method, x.* EXCLUDE (task, factor, record_sha256),
    profile, record_sha256
FROM files.results x JOIN stored.runs USING (record_sha256);

CREATE VIEW edit_items AS
SELECT run_key, substrate, factor, method, variant, kind, split, dose, item_id, family, certified,
    target_success, preserved, success, oracle_success, energy_ratio, source_text, target_text,
    native_decode, oracle_decode, decoded_text, abstained, profile, e.record_sha256
FROM files.edits e
JOIN stored.runs r USING (record_sha256)
JOIN lineage l USING (record_sha256)
JOIN files.items i USING (item_id)
WHERE i.record_sha256 = l.parent_sha256;

CREATE VIEW claims AS SELECT * FROM stored.claims;

CREATE VIEW claim_evidence AS
SELECT claim_id, study_id, run_key, mlflow_run_id, e.substrate, relation, value, ci_low, ci_high, verdict,
    a.path, sha256, task, factor, e.method, variant, split, dose, metric, status, at_least, at_most,
    cell_verdict, record_sha256
FROM stored.evidence e
JOIN stored.claims USING (claim_id)
JOIN runs r USING (record_sha256)
JOIN stored.artifacts a USING (record_sha256)
WHERE a.path = r.path || '/results.parquet';

CREATE VIEW run_metrics AS
SELECT run_key, stage, substrate, method, m.name, value, profile, record_sha256
FROM stored.metrics m JOIN stored.runs USING (record_sha256) WHERE is_current;

CREATE VIEW calibration AS
SELECT run_key, x.*, profile FROM files.calibration x JOIN stored.runs USING (record_sha256);

CREATE VIEW sensitivity AS
SELECT run_key, x.*, profile FROM files.sensitivity x JOIN stored.runs USING (record_sha256);

CREATE VIEW certifier_audit AS
SELECT run_key, x.*, profile FROM files.certifier_audit x JOIN stored.runs USING (record_sha256);

CREATE VIEW training_curves AS
SELECT run_key, substrate, x.*, profile FROM files.training_curves x JOIN stored.runs USING (record_sha256);

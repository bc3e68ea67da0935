-- The first release's runs that are still to be brought over, with the IDs that their records give them.
CREATE TEMP TABLE moves AS
SELECT run_uuid AS old_id, substr(value, 1, 32) AS new_id, experiment_id, lifecycle_stage
FROM runs JOIN tags USING (run_uuid)
WHERE key = 'record_sha256' AND run_uuid <> substr(value, 1, 32)
    AND run_uuid IN (SELECT run_uuid FROM tags WHERE key = 'is_current')
    AND run_uuid NOT IN (SELECT run_uuid FROM tags WHERE key IN ('moved_to', 'mlflow.taebench.description'))
    -- A reviewer's own run may have copied our tags.
    AND has_record(run_uuid)
ORDER BY lifecycle_stage;

-- A record may have had several runs. The one in view comes first, so its values count, and all their descriptions stay.
REPLACE INTO tags (run_uuid, key, value)
SELECT new_id, key, group_concat(value, char(10, 10))
FROM (SELECT new_id, old_id FROM moves UNION SELECT new_id, new_id FROM moves) JOIN tags ON run_uuid = old_id
WHERE key = 'mlflow.note.content' GROUP BY new_id;
INSERT OR IGNORE INTO runs (
    run_uuid, name, experiment_id, status, start_time, end_time, lifecycle_stage, artifact_uri, source_type, source_name,
    entry_point_name, user_id, source_version
)
SELECT new_id, name, runs.experiment_id, status, start_time, end_time, runs.lifecycle_stage,
    replace(artifact_uri, old_id, new_id), source_type, source_name, entry_point_name, user_id, source_version
FROM moves JOIN runs ON run_uuid = old_id ORDER BY moves.rowid;
INSERT OR IGNORE INTO tags (run_uuid, key, value)
SELECT new_id, key, value FROM moves JOIN tags ON run_uuid = old_id ORDER BY moves.rowid;
INSERT OR IGNORE INTO params (run_uuid, key, value)
SELECT new_id, key, value FROM moves JOIN params ON run_uuid = old_id ORDER BY moves.rowid;
INSERT OR IGNORE INTO metrics (run_uuid, key, value, timestamp, step, is_nan)
SELECT new_id, key, value, timestamp, step, is_nan FROM moves JOIN metrics ON run_uuid = old_id;
INSERT OR IGNORE INTO latest_metrics (run_uuid, key, value, timestamp, step, is_nan)
SELECT new_id, key, value, timestamp, step, is_nan FROM moves JOIN latest_metrics ON run_uuid = old_id ORDER BY moves.rowid;
INSERT OR IGNORE INTO inputs (destination_id, input_uuid, source_type, source_id, destination_type, step)
SELECT new_id, input_uuid, source_type, source_id, destination_type, step FROM moves JOIN inputs ON destination_id = old_id;

-- The old run stays as a deleted one, so that its ID still resolves and nothing in it is lost.
REPLACE INTO tags (run_uuid, key, value) SELECT old_id, 'moved_to', new_id FROM moves;
UPDATE tags SET value = '**This run is now `' || new_id || '`.**' || char(10, 10) || value
FROM moves WHERE run_uuid = old_id AND key = 'mlflow.note.content';
UPDATE runs SET lifecycle_stage = 'deleted' WHERE run_uuid IN (SELECT old_id FROM moves);

-- Each of their experiments gets the ID that its name gives it, unless it was renamed or that ID is taken.
CREATE TEMP TABLE renumbered AS
SELECT experiment_id AS old_id, CAST(experiment_id_of(substr(name, length('TAE-Bench ') + 1)) AS INTEGER) AS new_id
FROM experiments
WHERE experiment_id IN (SELECT experiment_id FROM moves) AND name GLOB 'TAE-Bench *'
    AND new_id NOT IN (SELECT experiment_id FROM experiments);

-- Last, the tables that name an experiment.
SELECT m.name FROM sqlite_master m, pragma_table_info(m.name) c WHERE m.type = 'table' AND c.name = 'experiment_id'

-- All that the store's runs and experiments hold, as rows of an ID, a name and a value. A later row of a name counts.
SELECT run_uuid, 'field ' || field.key, field.value
FROM runs, json_each(json_object(
    'experiment_id', CAST(experiment_id AS TEXT), 'lifecycle_stage', lifecycle_stage, 'status', status,
    'start_time', start_time, 'end_time', end_time, 'artifact_uri', artifact_uri
)) field
UNION ALL
SELECT run_uuid, 'tag ' || key, value FROM tags WHERE value IS NOT NULL
UNION ALL
-- MLflow keeps a run's name in its row and in a tag, and shows the first.
SELECT run_uuid, 'tag ' || key, name FROM tags JOIN runs USING (run_uuid) WHERE key = 'mlflow.runName' AND name <> value
UNION ALL
SELECT run_uuid, 'parameter ' || key, value FROM params
UNION ALL
SELECT run_uuid, 'metric ' || key, iif(is_nan, 'NaN', value) FROM latest_metrics
UNION ALL
-- Tables show a metric's latest value, and charts its history.
SELECT run_uuid, 'metric ' || key,
    coalesce(iif(latest.is_nan, 'NaN', latest.value), 'missing') || ' after ' || iif(earlier.is_nan, 'NaN', earlier.value)
FROM metrics earlier LEFT JOIN latest_metrics latest USING (run_uuid, key)
WHERE (earlier.value, earlier.is_nan) IS NOT (latest.value, latest.is_nan)
UNION ALL
SELECT destination_id, 'input ' || name || '@' || digest, dataset_source
FROM inputs JOIN datasets ON source_id = dataset_uuid WHERE destination_type = 'RUN'
UNION ALL
SELECT CAST(experiment_id AS TEXT), 'field lifecycle_stage', lifecycle_stage FROM experiments
UNION ALL
SELECT CAST(experiment_id AS TEXT), 'tag ' || key, value FROM experiment_tags
WHERE key <> 'mlflow.experimentKind' AND value IS NOT NULL
UNION ALL
-- An experiment's name goes by the same name as a run's.
SELECT CAST(experiment_id AS TEXT), 'tag mlflow.runName', name FROM experiments

-- The address in MLflow's UI, after "#", of the study $1, or else of the run whose record is $2, or else of the claim $1.
WITH resting AS (
    SELECT claim_id, list_sort(list(DISTINCT mlflow_experiment_id)) AS experiments, list(DISTINCT runs.mlflow_run_id) AS ids,
        'searchFilter=' || url_encode('tags.`claim.' || claim_id || '` != ''''') AS search
    FROM claim_evidence JOIN runs USING (record_sha256) WHERE lower(claim_id) = lower($1) GROUP BY claim_id
)
SELECT 1 AS place, format('/experiments/{}/runs', mlflow_experiment_id) AS page
FROM runs WHERE is_current AND lower(study_id) = lower($1) AND stage <> 'import'
UNION ALL
SELECT 2, format('/experiments/{}/runs/{}', mlflow_experiment_id, mlflow_run_id) FROM runs WHERE record_sha256 = $2
UNION ALL
SELECT 3, CASE
    WHEN len(ids) = 1 THEN format('/experiments/{}/runs/{}', experiments[1], ids[1])
    WHEN len(experiments) = 1 THEN format('/experiments/{}/runs?{}', experiments[1], search)
    ELSE format('/compare-experiments/s?experiments={}&{}', url_encode(to_json(experiments)), search)
END
FROM resting
ORDER BY ALL LIMIT 1

-- Every value of every run, under a name for its cell.
SELECT record_sha256,
    concat_ws(' ', task, nullif(factor, ''), nullif(variant, ''), nullif(split, ''), 'dose ' || dose, metric) AS cell,
    value, ci_low, ci_high
FROM results
UNION ALL
SELECT record_sha256, metric || ' ' || condition, value, ci_low, ci_high FROM measurements

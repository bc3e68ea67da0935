-- A run, then every run upstream of it, nearest first.
WITH RECURSIVE upstream(record_sha256, depth) AS (
    SELECT unnest(?), 0
    UNION
    SELECT parent_sha256, depth + 1
    FROM lineage
    JOIN upstream USING (record_sha256)
    JOIN runs parent ON parent.record_sha256 = parent_sha256
    WHERE parent.is_current
)
SELECT runs.*
FROM runs JOIN (SELECT record_sha256, max(depth) AS depth FROM upstream GROUP BY ALL) USING (record_sha256)
ORDER BY depth, name

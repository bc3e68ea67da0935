-- What the imported files of a study say about each of its claims that has a selector.
SELECT claim_id, archive_verdict, archive_value, rule_verdict, e.reason
FROM stored.evidence e JOIN claims USING (claim_id)
WHERE relation = 'archived' AND study_id = ?
ORDER BY claim_id

"""The evaluator: access, the seven tasks, scoring and uncertainty."""

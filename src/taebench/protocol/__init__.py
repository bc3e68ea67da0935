"""The evaluator: access, the tasks, scoring and uncertainty."""

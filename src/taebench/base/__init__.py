"""Files, tables, YAML, seeds, errors and jobs. Nothing here knows the benchmark."""

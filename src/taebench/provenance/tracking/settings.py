"""How MLflow is run here, by the library and by the UI alike."""

from pathlib import Path

# No outbound calls, and none of the server's background workers.
OFFLINE = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}


def store_uri(path: Path) -> str:
    return f"sqlite:///{path.resolve()}"

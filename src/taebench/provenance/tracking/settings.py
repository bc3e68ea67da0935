"""How MLflow is run here, by the library and by the UI alike."""

import os
from pathlib import Path
from urllib.parse import quote

# These variables turn off MLflow's outbound calls and its server's background workers.
OFFLINE = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}


def store_uri(path: Path) -> str:
    """Return the address by which MLflow opens the SQLite store at `path`."""
    return f"sqlite:///{quote(os.fsencode(path.resolve()))}"

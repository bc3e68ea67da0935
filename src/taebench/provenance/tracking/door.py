"""Serve MLflow's own UI on the local store, under a bar that leads from each claim to its runs."""

import os
import sys
import warnings
from pathlib import Path
from typing import Any

from taebench.base.templates import template_beside
from taebench.provenance.register.database import MLFLOW_STORE, Connection, Row, fetch
from taebench.provenance.tracking.store import ARTIFACTS, OFFLINE, store_uri


def pages_of(register: Connection) -> list[Row]:
    """Return the page in MLflow of each experiment, study and claim that has runs. The first is the start."""
    return fetch(register, Path(__file__).with_suffix(".sql").read_text())


def server_of(root: Path, pages: list[Row]) -> Any:
    """Return uvicorn's server, ready to run. `mlflow server` has no option that adds to the UI's page."""
    # MLflow would otherwise cut a note that is too long, and say that it is saved.
    os.environ.update(OFFLINE, MLFLOW_TRUNCATE_LONG_VALUES="false")
    warnings.filterwarnings("ignore", ".* is deprecated", module="mlflow")
    # MLflow tries this import on each query, and another request that meets the half-made module crashes.
    sys.modules["mlflow.server.auth"] = None  # type: ignore[assignment]
    # MLflow turns on a server's safeguards when it finds uvicorn imported.
    import uvicorn
    from mlflow.server import app, fastapi_app, handlers

    uri = store_uri(root / MLFLOW_STORE)
    handlers.initialize_backend_stores(uri, uri, (root / ARTIFACTS).as_uri())
    theirs = Path(str(app.static_folder), "index.html").read_text()
    page = template_beside(__file__).render(theirs=theirs, pages=pages)
    app.view_functions["serve"] = lambda: page
    return uvicorn.Server(uvicorn.Config(fastapi_app.app, log_level="warning"))

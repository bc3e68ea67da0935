"""The commands on the MLflow store: ui, publish and rebuild."""

import json
import os
import socket
import subprocess
import sys
import time
import webbrowser
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import quote, urlsplit

import typer

from taebench.base.errors import TaeBenchError
from taebench.base.roots import find_root
from taebench.cli.project import find_claim

LOOPBACK = "127.0.0.1"


def page_of(register: Any, identifier: str | None) -> str:
    """Return the part after "#" of the MLflow UI's address for the runs of a claim or a study.

    Without `identifier`, it is that of the list of experiments.
    """
    from taebench.provenance.register.database import fetch
    from taebench.provenance.register.lineage import runs_called

    if identifier is None:
        return "/experiments"
    own = "FROM runs WHERE is_current AND lower(study_id) = lower(?) AND stage <> 'import'"
    if runs := fetch(register, own, identifier):
        return f"/experiments/{runs[0]['mlflow_experiment_id']}/runs"
    if runs := runs_called(register, identifier):
        return f"/experiments/{runs[0]['mlflow_experiment_id']}/runs/{runs[0]['mlflow_run_id']}"
    claim = find_claim(register, identifier)
    sql = "FROM runs WHERE record_sha256 IN (SELECT record_sha256 FROM claim_evidence WHERE claim_id = ?)"
    if not (runs := fetch(register, sql, claim["claim_id"])):
        raise TaeBenchError(f"{claim['claim_id']} rests on no run: {claim['reason']}")
    experiments = sorted({run["mlflow_experiment_id"] for run in runs})
    if len(runs) == 1:
        return f"/experiments/{experiments[0]}/runs/{runs[0]['mlflow_run_id']}"
    search = "searchFilter=" + quote(f"tags.`claim.{claim['claim_id']}` != ''")
    if len(experiments) == 1:
        return f"/experiments/{experiments[0]}/runs?{search}"
    return f"/compare-experiments/s?experiments={quote(json.dumps(experiments))}&{search}"


def open_when_served(address: str) -> None:
    """Open `address` in a browser once its port answers, and give up after a minute.

    This runs in a process of its own, because the command's own process becomes the server.
    """
    for _ in range(120):
        with suppress(OSError), socket.create_connection((LOOPBACK, urlsplit(address).port or 80)):
            webbrowser.open(address)
            return
        time.sleep(0.5)


def ui(
    port: Annotated[int, typer.Option(min=1, max=65535)] = 5000,
    claim: Annotated[
        str | None, typer.Argument(metavar="[CLAIM]", help="A claim, a study or a run to open at.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open a browser, if this is a terminal.")] = True,
) -> None:
    """Serve the MLflow UI on this machine only, until Ctrl-C."""
    from taebench.provenance.register.database import MLFLOW_STORE
    from taebench.provenance.stores import connect, refresh_mlflow
    from taebench.provenance.tracking.settings import OFFLINE, store_uri
    from taebench.provenance.tracking.store import ARTIFACTS

    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        raise TaeBenchError(
            f"Cannot serve on port {port}: {os.strerror(error.errno or 0)}. Choose another with --port."
        ) from None
    root = find_root()
    with connect(root) as register:
        page = page_of(register, claim)
    # This is forced, to restore whatever was deleted in the UI last time.
    refresh_mlflow(root, force=True)
    # Without `workflowType`, the UI starts in its view for language-model applications.
    address = f"http://{LOOPBACK}:{port}/#{page}{'&' if '?' in page else '?'}workflowType=machine_learning"
    print(f"Open {address}", flush=True)
    if browser and sys.stdout.isatty():
        opener = f"import sys, {__name__} as own; own.open_when_served(sys.argv[1])"
        subprocess.Popen([sys.executable, "-c", opener, address], stdin=subprocess.DEVNULL)
    server = ["server", "--backend-store-uri", store_uri(root / MLFLOW_STORE), "--no-serve-artifacts"]
    server += ["--default-artifact-root", str(root / ARTIFACTS)]
    server += ["--host", LOOPBACK, "--port", str(port), "--workers", "1"]
    os.execve(sys.executable, [sys.executable, "-m", "mlflow", *server], os.environ | OFFLINE)


def publish() -> None:
    """Upload the runs that are missing from the MLflow server that MLFLOW_TRACKING_URI names."""
    from taebench.provenance.stores import publish_to_server

    if (count := publish_to_server(find_root())) is None:
        raise TaeBenchError("MLFLOW_TRACKING_URI is not set. Set it to the shared server's address.")
    print(f"The server has each of these {count} runs once.")


def rebuild() -> None:
    """Build the register again, and log again each MLflow run that differs from its record."""
    from taebench.provenance.stores import refresh

    refresh(find_root(), force=True)

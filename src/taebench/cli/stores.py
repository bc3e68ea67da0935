"""The commands on the MLflow store: ui, publish and rebuild."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, Any
from urllib.parse import quote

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


@contextmanager
def heeding_ctrl_c() -> Iterator[None]:
    """Leave the block with `KeyboardInterrupt` after Ctrl-C, also where a library's import swallowed it."""
    presses = []

    def interrupt(number: int, _: Any) -> None:
        presses.append(number)
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
        if presses:
            raise KeyboardInterrupt


def _serve(arguments: list[str], port: int, address: str | None) -> None:
    """Run MLflow's server until it or this process is stopped, and open `address` once it answers."""
    from taebench.provenance.tracking.settings import OFFLINE

    # MLflow would otherwise cut a note that is too long, and say that it is saved.
    environment = os.environ | OFFLINE | {"MLFLOW_TRUNCATE_LONG_VALUES": "false"}
    command = [sys.executable, "-m", "mlflow", "server", *arguments, "--host", LOOPBACK, "--port", str(port)]
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda number, _: sys.exit(128 + number))
    # In a session of its own, Ctrl-C does not reach the server, which would answer it with tracebacks.
    with subprocess.Popen(command, env=environment, start_new_session=True) as server:
        try:
            while address and server.poll() is None:
                with suppress(OSError), socket.create_connection((LOOPBACK, port)):
                    webbrowser.open(address)
                    break
                time.sleep(0.5)
            if status := server.wait():
                raise TaeBenchError(f"MLflow's server stopped with status {status}.")
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGTERM)
            server.wait()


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
    from taebench.provenance.tracking.settings import store_uri
    from taebench.provenance.tracking.store import ARTIFACTS

    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        raise TaeBenchError(
            f"Cannot serve on port {port}: {os.strerror(error.errno or 0)}. Choose another with --port."
        ) from None
    root = find_root()
    with heeding_ctrl_c():
        with connect(root) as register:
            page = page_of(register, claim)
        # This is forced, to restore whatever was deleted in the UI last time.
        refresh_mlflow(root, force=True)
    # Without `workflowType`, the UI starts in its view for language-model applications.
    address = f"http://{LOOPBACK}:{port}/#{page}{'&' if '?' in page else '?'}workflowType=machine_learning"
    print(f"Open {address}", flush=True)
    arguments = ["--backend-store-uri", store_uri(root / MLFLOW_STORE), "--no-serve-artifacts"]
    arguments += ["--default-artifact-root", (root / ARTIFACTS).as_uri(), "--workers", "1"]
    _serve(arguments, port, address if browser and sys.stdout.isatty() else None)


def publish() -> None:
    """Upload the runs that are missing from the MLflow server that MLFLOW_TRACKING_URI names."""
    from taebench.provenance.stores import publish_to_server

    if (count := publish_to_server(find_root())) is None:
        raise TaeBenchError("MLFLOW_TRACKING_URI is not set. Set it to the shared server's address.")
    print(f"The server has each of these {count} runs once.")


def rebuild() -> None:
    """Build the register again, and mend whatever of ours in MLflow differs from the records."""
    from taebench.provenance.stores import refresh

    refresh(find_root(), force=True)

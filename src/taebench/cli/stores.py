"""The commands on the MLflow store: ui, publish and rebuild."""

import os
import signal
import socket
import subprocess
import sys
import time
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from taebench.base.errors import TaeBenchError
from taebench.base.roots import find_root
from taebench.cli.evidence import find_claim

LOOPBACK = "127.0.0.1"


def page_of(register: Any, identifier: str) -> str:
    """Return the part after "#" of the MLflow UI's address for a study, a run or the runs of a claim."""
    from taebench.provenance.register.database import rows_of, runs_called

    record = next((run["record_sha256"] for run in runs_called(register, identifier)), "")
    if not (found := rows_of(register, "mlflow_page", identifier.strip(), record)):
        claim = find_claim(register, identifier)
        raise TaeBenchError(f"{claim['claim_id']} rests on no run: {claim['reason']}")
    return str(found[0]["page"])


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


def _serve(root: Path, port: int, address: str | None) -> None:
    """Run MLflow's server until it or this process is stopped, and open `address` once it answers."""
    from taebench.provenance.tracking.store import ARTIFACTS, MLFLOW_STORE, OFFLINE, store_uri

    # MLflow would otherwise cut a note that is too long, and say that it is saved.
    environment = os.environ | OFFLINE | {"MLFLOW_TRUNCATE_LONG_VALUES": "false"}
    command = [sys.executable, "-m", "mlflow", "server", "--host", LOOPBACK, "--port", str(port)]
    command += ["--backend-store-uri", store_uri(root / MLFLOW_STORE), "--workers", "1"]
    command += ["--default-artifact-root", (root / ARTIFACTS).as_uri(), "--no-serve-artifacts"]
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
    claim: Annotated[str | None, typer.Argument(metavar="[CLAIM]", help="A claim, a study or a run.")] = None,
    browser: Annotated[bool, typer.Option(help="Open a browser, if this is a terminal.")] = True,
) -> None:
    """Serve the MLflow UI on this machine only, until Ctrl-C."""
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise TaeBenchError(f"Cannot serve on port {port}: {cause}. Choose another with --port.") from None
    with heeding_ctrl_c():
        from taebench.provenance.stores import connect, refresh

        with connect(root := find_root()) as register:
            page = "/experiments" if claim is None else page_of(register, claim)
        refresh(root, restore=True)
    # Without `workflowType`, the UI starts in its view for language-model applications.
    address = f"http://{LOOPBACK}:{port}/#{page}{'&' if '?' in page else '?'}workflowType=machine_learning"
    print(f"Open {address}", flush=True)
    _serve(root, port, address if browser and sys.stdout.isatty() else None)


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

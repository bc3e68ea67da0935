"""The commands that read the evidence: sql, trace, verify and ui."""

import os
import socket
import sys
from enum import StrEnum
from typing import Annotated

import typer

from taebench.cli.output import print_csv, print_json, print_table, printable
from taebench.cli.project import find_root, query
from taebench.errors import TaeBenchError

LOOPBACK = "127.0.0.1"


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def sql(
    statement: Annotated[str, typer.Argument(metavar="QUERY", help='Such as "SELECT * FROM claims".')],
    output_format: Annotated[Format, typer.Option("--format")] = Format.TABLE,
) -> None:
    """Run read-only SQL on the register, which is built first if it is missing or out of date."""
    {Format.TABLE: print_table, Format.CSV: print_csv, Format.JSON: print_json}[output_format](
        *query(statement)
    )


def trace(
    identifier: Annotated[
        str,
        typer.Argument(
            metavar="ID", help="A study, a claim, a run's name, or the start of a run's hash or MLflow ID."
        ),
    ],
) -> None:
    """Follow a claim, a study or a run down to its file hashes."""
    from taebench.cli.trace import trace as lines
    from taebench.provenance.database import connect

    with connect(find_root()) as register:
        print(*map(printable, lines(register, identifier)), sep="\n")


def verify(
    strict: Annotated[bool, typer.Option("--strict", help="Also fail on a stale run.")] = False,
) -> None:
    """Check the records' hashes, their lineage and the claims. Exit 1 and name each fault."""
    from taebench.provenance.verification import verify as check

    root = find_root()
    findings = check(root)
    for label in ("checked", "unchecked", "stale", "faults"):
        for line in getattr(findings, label):
            print(f"{label.replace('faults', 'FAULT'):<10}{printable(line.replace(f'{root}{os.sep}', ''))}")
    if findings.stale_claims:
        print(f"{'stale':<10}claims that rest on those runs: {', '.join(findings.stale_claims)}")
    if findings.faults or (strict and findings.stale):
        print(
            f"The evidence does not hold. Faults: {len(findings.faults)}. Stale runs: {len(findings.stale)}."
        )
        raise typer.Exit(1)
    print("The evidence holds.")


def ui(port: Annotated[int, typer.Option(min=1, max=65535)] = 5000) -> None:
    """Serve the MLflow UI on this machine only, until Ctrl-C."""
    from taebench.provenance.database import MLFLOW_STORE, refresh
    from taebench.provenance.mlflow_settings import OFFLINE, store_uri

    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        raise TaeBenchError(
            f"Cannot serve on port {port}: {os.strerror(error.errno or 0)}. Choose another with --port."
        ) from None
    root = find_root()
    # Forced, to bring back whatever was deleted in the UI last time.
    refresh(root, force=True)
    experiments = query("SELECT DISTINCT profile, mlflow_experiment_id FROM runs ORDER BY 1").rows
    for profile, experiment in experiments:
        print(
            f"Runs of the {profile} profile: http://{LOOPBACK}:{port}/#/experiments/{experiment}/runs",
            flush=True,
        )
    server = ["server", "--backend-store-uri", store_uri(root / MLFLOW_STORE), "--no-serve-artifacts"]
    server += ["--default-artifact-root", str(root / "evidence/mlflow-artifacts")]
    server += ["--host", LOOPBACK, "--port", str(port), "--workers", "1"]
    os.execve(sys.executable, [sys.executable, "-m", "mlflow", *server], os.environ | OFFLINE)

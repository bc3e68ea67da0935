"""The `taebench` command. Each command imports what it needs when it runs, so start-up stays quick."""

import sys

import typer

from taebench.cli import (
    archive,
    certifier,
    doctor,
    evidence,
    export,
    history,
    manuscript,
    planner,
    repro,
    stores,
)
from taebench.errors import TaeBenchError

app = typer.Typer(
    help="A benchmark of interpretability methods on text autoencoders, and its evidence.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    *(
        evidence.sql,
        evidence.trace,
        evidence.verify,
        stores.ui,
        manuscript.audit,
        history.diff,
        export.export,
    ),
    *(repro.repro, doctor.doctor, stores.publish, stores.rebuild, planner.planner_requests, certifier.parse),
):
    app.command()(command)
app.command("import")(archive.import_files)
app.add_typer(certifier.app, name="certifier")


def main() -> None:
    try:
        app()
    except TaeBenchError as error:
        sys.exit(f"Error: {error}")

"""Stage: draw the tables and figures in reports/ from the register."""

from pathlib import Path

from taebench.provenance.database import connect
from taebench.report.reports import write_reports


def run(profile: str) -> None:
    with connect(Path()) as register:
        write_reports(register, profile, Path("reports"))

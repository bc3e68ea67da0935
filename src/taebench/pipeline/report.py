"""Stage: draw the tables and figures in reports/ from the register."""

from pathlib import Path

from taebench.pipeline.stage import PARAMS, params_file
from taebench.provenance.database import connect
from taebench.report.outputs import folder_of
from taebench.report.reports import write_reports, write_shared_reports


def run(profile: str) -> None:
    with connect(Path()) as register:
        if params_file(profile) == PARAMS:
            write_reports(register, profile, Path("reports"))
        else:
            write_reports(register, profile, folder_of(profile), instruments=False)
            write_shared_reports(register, Path("reports"))

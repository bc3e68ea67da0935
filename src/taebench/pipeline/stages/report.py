"""Stage: draw the tables and figures in reports/ from the register."""

from pathlib import Path

from taebench.base.errors import TaeBenchError
from taebench.base.roots import PARAMS, params_file
from taebench.provenance.stores import connect
from taebench.report.outputs import folder_of
from taebench.report.reports import write_reports, write_shared_reports, write_substrate_reports


def run(profile: str) -> None:
    """Write the profile's reports, and then raise an error if any of its methods failed."""
    with connect(Path()) as register:
        if params_file(profile) == PARAMS:
            write_reports(register, profile, Path("reports"))
        elif profile == "reference":
            write_substrate_reports(register, profile, folder_of(profile))
        else:
            write_reports(register, profile, folder_of(profile), instruments=False)
            write_shared_reports(register, Path("reports"))
        failures = register.execute(
            "SELECT name, failure FROM failures WHERE profile = ?", [profile]
        ).fetchall()
    # Failures are raised last, so that one method's failure costs the others nothing.
    if failures:
        lines = "".join(f"\n  {name}: {failure}" for name, failure in failures)
        raise TaeBenchError(
            f"Every other result is published, but these runs failed:{lines}\n"
            "Mend the method, or remove it from the parameters. `dvc repro` tries it again."
        )

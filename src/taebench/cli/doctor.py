"""`taebench doctor`: what can run here, what is missing, and about how long it will take."""

import json
from enum import StrEnum
from textwrap import indent
from typing import Annotated

import typer

from taebench.base.roots import find_root
from taebench.cli.output import print_table
from taebench.cli.project import Plain


class Profile(StrEnum):
    """The profiles whose needs `taebench doctor` knows."""

    SMOKE = "smoke"
    DEFAULT = "default"
    STANDARD = "standard"
    FULL = "full"
    FINAL = "final"
    SONAR = "sonar"
    REFERENCE = "reference"


def doctor(
    profile: Annotated[Profile, typer.Option(help="Exit 1 if this one cannot run.")] = Profile.DEFAULT,
    output_format: Annotated[Plain, typer.Option("--format")] = Plain.TEXT,
) -> None:
    """Say which profiles and substrates can run here, how long each takes, and how to mend the rest."""
    from taebench.pipeline.doctor.estimates import in_words
    from taebench.pipeline.doctor.readiness import examine

    findings, outlooks = examine(find_root())
    if output_format == Plain.JSON:
        parts = {"findings": findings, "outlooks": outlooks}
        print(json.dumps({name: [row._asdict() for row in rows] for name, rows in parts.items()}, indent=1))  # type: ignore[attr-defined]
    else:
        for finding in findings:
            print(f"{finding.state.replace('fault', 'FAULT'):<10}{finding.name}: {finding.found}")
            if finding.mend:
                print(indent(f"To mend: {finding.mend}", " " * 10))
        for kind in ("profile", "substrate"):
            print()
            print_table(
                [kind, "time", "memory", "can run"],
                [
                    (
                        o.name,
                        in_words(o.minutes),
                        f"{o.memory_gb:g} GB",
                        "no: " + ", ".join(o.blocked_by) if o.blocked_by else "yes",
                    )
                    for o in outlooks
                    if o.kind == kind
                ],
            )
        print(
            "\nTimes are estimates from this machine's speed. SONAR's is a count of operations, never timed."
        )
    if any(outlook.blocked_by for outlook in outlooks if outlook[:2] == ("profile", profile)):
        raise typer.Exit(1)

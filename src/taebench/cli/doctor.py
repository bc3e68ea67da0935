"""`taebench doctor`: what can run here, what is missing, and about how long it will take."""

import json
from enum import StrEnum
from textwrap import indent
from typing import Annotated

import typer

from taebench.base.roots import find_root
from taebench.cli.output import Plain, print_table

# The profiles whose needs are known.
Profile = StrEnum("Profile", ["smoke", "default", "standard", "full", "final", "sonar", "reference"])


def _row(kind: str, name: str, minutes: float, blocked_by: list[str], **counts: float) -> list[str]:
    time = f"about {minutes:.0f} min" if minutes < 120 else f"about {minutes / 60:.0f} h"
    memory = "up to {memory_gb} GB ({stages} × {workers})".format(**counts)
    return [kind, name, time, memory, f"no: {', '.join(blocked_by)}" if blocked_by else "yes"]


def doctor(
    profile: Annotated[Profile, typer.Option(help="Exit 1 if this one cannot run.")] = Profile.default,
    jobs: Annotated[int, typer.Option(min=1, max=16, help="Count so many stages at once, if they fit.")] = 1,
    output_format: Annotated[Plain, typer.Option("--format")] = Plain.TEXT,
) -> None:
    """Say which profiles and substrates can run here, how long each takes, and how to mend the rest."""
    from taebench.pipeline.doctor import examine

    findings, outlooks = examine(find_root(), jobs)
    if output_format == Plain.JSON:
        print(json.dumps({"findings": [own._asdict() for own in findings], "outlooks": outlooks}, indent=1))
    else:
        for finding in findings:
            print(f"{finding.state.replace('fault', 'FAULT'):<10}{finding.name}: {finding.found}")
            if finding.mend:
                print(indent(f"To mend: {finding.mend}", " " * 10))
        print("\nNo profile needs what is optional, unless SONAR's weights come through Meta's asset cards.")
        print("Times are estimates from this machine's speed. SONAR's is a count, never timed.\n")
        print_table(
            ["", "name", "time", "memory (stages × workers)", "can run"], [_row(**own) for own in outlooks]
        )
    if any(own["blocked_by"] for own in outlooks if (own["kind"], own["name"]) == ("profile", profile)):
        raise typer.Exit(1)

"""The commands in a dvc.lock that release 0.1 wrote in a project, in terms of today's stages."""

import re


def todays_command(command: str) -> str:
    """Return a locked command line that today's installed package can run."""
    command = re.sub(
        r"(?<=taebench-stage )(train_organism|train_decoder|bring_substrate) ", "train ", command
    )
    return re.sub(r"(.*taebench-stage) calibrate (\S+)$", r"\1 controls \2 && \1 study_authored \2", command)

"""Stage: use a checkpoint of the same name that another profile has trained."""

import shutil

from taebench.pipeline.stage import Stage, data_folder
from taebench.pipeline.training import record_checkpoint
from taebench.substrates.borrowing import BorrowedSettings


def run(profile: str, name: str) -> None:
    stage = Stage(profile, "train", name, modules=[__name__])
    source = data_folder(stage.settings(f"borrowed.{name}", BorrowedSettings).profile, "train", name)
    shutil.copytree(source, stage.data, dirs_exist_ok=True)
    record_checkpoint(stage, inputs=(source,))

"""Stage: run on the authored codes the studies whose answer is known there."""

from taebench.pipeline.authored_codes import open_codes
from taebench.pipeline.measurements import record_measurements
from taebench.pipeline.stage import Stage
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.studies.table import STUDIES


def _studies() -> list[str]:
    return [name for name, study in STUDIES.items() if study.on_authored is not None]


def code_lists() -> dict[str, list[str]]:
    """Return the modules behind the stage. Each record names only its own study's."""
    return {"study_authored": [__name__, *map(STUDIES.module_of, _studies())]}


def run(profile: str, *only: str) -> None:
    """Write a record for each such study on each authored code, or on `only` those named."""
    stage = Stage(profile, "study-authored", modules=())
    bootstrap = stage.settings("bootstrap", BootstrapSettings)
    for bench, about in open_codes(stage, only):
        for name in _studies():
            found = STUDIES[name].measure(bench=bench, bootstrap=bootstrap, **STUDIES[name].on_authored or {})
            recipe = stage.recipe(
                f"study.{name}.{about['substrate']}", modules=[__name__, STUDIES.module_of(name)]
            )
            record_measurements(stage, recipe, name, found, **about)

"""Open the authored codes as substrates.

They have no checkpoint, because their settings make them anew in seconds.
"""

from collections.abc import Container, Iterator

from taebench.language.certifier import Certifier
from taebench.language.cohorts import Cohorts
from taebench.pipeline.evaluation.answering import Opened
from taebench.pipeline.stage import Stage
from taebench.protocol.bench import Bench
from taebench.protocol.certification import certify
from taebench.protocol.encodings import Encodings
from taebench.studies.calibration import CalibrationSettings, CodeSettings


def open_codes(stage: Stage, only: Container[str] = ()) -> Iterator[Opened]:
    """Yield each authored code, or `only` those named, with the cohorts encoded and certified."""
    noise, cohorts = (
        stage.settings("calibration", CalibrationSettings).noise,
        Cohorts.load(stage.input("cohorts")),
    )
    for name, code in stage.settings("authored", CodeSettings).codes(noise).items():
        if not only or name in only:
            encodings, certifier = (
                Encodings(texts := cohorts.texts(), code.encode(texts)),
                Certifier(),
            )
            bench = Bench(
                code, cohorts, encodings, certify(cohorts, code, encodings, certifier), certifier, code.omits
            )
            yield Opened(bench, {"substrate": name, "rung": "L1", "details": {"identity": code.identity}})

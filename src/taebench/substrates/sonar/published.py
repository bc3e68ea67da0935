"""The kind for weights of SONAR's architecture that lie elsewhere, such as Meta's."""

from taebench.substrates.kind import Kind
from taebench.substrates.sonar.adapter import Sonar
from taebench.substrates.sonar.assets import register_sonar
from taebench.substrates.sonar.settings import SonarSettings

KIND = Kind(
    name="sonar",
    stage="locate-sonar",
    settings=SonarSettings,
    make=lambda given: register_sonar(given.name, given.settings, given.folder),
    needs=(),
    opens=lambda config: config["kind"] == "sonar",
    load=Sonar,
    groups=("organisms", "natural"),
    always_runs=True,
    position=1,
)

"""Stage: build the MLflow store and the register.

They are not DVC outputs, because their bytes differ with every build.
"""

from pathlib import Path

from taebench.base.files import write_json
from taebench.pipeline.stage import data_folder
from taebench.provenance.stores import connect, publish_to_server, refresh


def run(profile: str) -> None:
    """Update both stores and any shared MLflow server, and save each claim's verdict in verdicts.json."""
    refresh(Path())
    with connect(Path()) as register:
        verdicts = dict(register.execute("SELECT claim_id, verdict FROM claims").fetchall())
    publish_to_server(Path())
    write_json(data_folder(profile, "register") / "verdicts.json", verdicts)

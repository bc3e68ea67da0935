"""A method's judged item rows on disk: the half of its run that comes before scoring."""

from pathlib import Path
from typing import Any

from taebench.files import write_json
from taebench.provenance.records import Recipe, Stored

SUMMARY_FILE = "evaluation.json"


class Summary(Stored):
    version: int = 1
    recipe: Recipe
    substrate: str
    rung: str
    method: str
    kind: str
    paired_reader: str | None
    declared_access: dict[str, Any]
    used_access: dict[str, Any]
    unsupported: list[tuple[str, str]]
    diagnostics: dict[str, float]
    details: dict[str, Any]

    def save(self, folder: Path) -> None:
        write_json(folder / SUMMARY_FILE, self.model_dump())

    @classmethod
    def load(cls, folder: Path) -> "Summary":
        return cls.model_validate_json((folder / SUMMARY_FILE).read_bytes())


def rows_file(folder: Path, task: str) -> Path:
    return folder / f"{task}.parquet"

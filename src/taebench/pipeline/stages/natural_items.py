"""Stage: make and certify the polarity and tense items of the natural sentences."""

from taebench.base.tables import read_table, write_table
from taebench.language.natural.items import build_items
from taebench.pipeline.stage import Stage


def run(profile: str) -> None:
    """Save the items that the natural sentences give, and record the pilot items' IDs."""
    stage = Stage(profile, "natural-items", modules=[__name__])
    items = build_items(read_table(stage.input("natural-text") / "sentences.parquet"))
    write_table(stage.data / "items.parquet", items)
    stage.record(
        # The IDs hold each sentence's hash. Its text stays out of git.
        tables={"natural_items": items.loc[items.role == "pilot", ["item_id", "factor", "family"]]},
        metrics={
            f"items/{role}/{factor}": len(rows) for (role, factor), rows in items.groupby(["role", "factor"])
        },
    )

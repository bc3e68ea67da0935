"""Write the record of a certification, for trained and authored substrates alike."""

from pathlib import Path
from typing import Any

from taebench.language.cohorts import PRIMARY_SPLIT, Cohorts
from taebench.language.factors import FACTORS
from taebench.pipeline.stage import Stage
from taebench.protocol.certification import coverage

_KEPT = ["item_id", "factor", "split", "family", "certified", "oracle_success"]
_TEXTS = ["source_text", "target_text", "native_decode", "oracle_decode"]


def record_certification(
    stage: Stage, certified: Cohorts, folder: Path, name: str = "", **fields: Any
) -> None:
    """Save the certified test items in `folder`, and record the run with its coverage.

    `name` is the run's name, by default the stage's own. `fields` are further fields of the record.
    """
    certified.save(folder)
    items = certified.items
    primary = items.loc[(items.split == PRIMARY_SPLIT) & items.factor.isin(list(FACTORS)), _KEPT + _TEXTS]
    stage.record(
        stage.recipe(name), outputs=[folder], tables={"items": primary}, metrics=coverage(certified), **fields
    )

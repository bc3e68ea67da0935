"""A factor that a user brings: pairs of sentences that differ in it, and a judge."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from taebench.base.errors import TaeBenchError
from taebench.base.user_code import own_files, run_file
from taebench.base.user_tables import Row
from taebench.language.factors import FACTORS
from taebench.language.own_cohorts import SentencesSettings
from taebench.language.pair_files import PairFile, pairs_in, read_pair_file
from taebench.protocol.own_factors.judges import EXACT, JudgeFunction
from taebench.protocol.task import OVERALL

COLUMNS = ("source", "target", "value", "family")


@dataclass(frozen=True, kw_only=True)
class Factor:
    """A property of sentences that the grammar does not know, such as sentiment.

    Attributes:
        name: A lower-case letter, then a-z, 0-9, _ or -.
        pairs: A table's file with the columns `source` and `target`, or a list of rows.
            `value` is the factor's value in the target, and is needed if edits go in several directions.
            Pairs with the same `family` are not independent, and stay on one side of the split.
        judge: "exact", the name or folder of a Hugging Face text classifier, or a function
            `judge(text, source, target)`. The function returns whether `text` is the wanted edit, or a pair:
            whether the factor has the target's value, and whether the rest is kept.
        revision: The classifier's commit, branch or tag.
        source_column: The file's name for the column `source`.
        target_column: The file's name for the column `target`.
    """

    name: str
    pairs: str | Path | Sequence[Sequence[str]]
    judge: str | JudgeFunction = EXACT
    revision: str = "main"
    source_column: str = "source"
    target_column: str = "target"

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_-]{0,59}", str(self.name)):
            raise TaeBenchError(f"Factor {self.name!r}: a name has a-z first, then a-z, 0-9, _ or -.")
        if self.name in (*FACTORS, OVERALL):
            raise TaeBenchError(f"Factor {self.name}: the benchmark uses this name. Choose another.")
        if not (isinstance(self.judge, str) and self.judge) and not callable(self.judge):
            raise TaeBenchError(f'Factor {self.name}: its judge must be "exact", a classifier or a function.')

    def read(self) -> PairFile:
        """Return the pairs, from the file or the list."""
        if isinstance(self.pairs, str | Path):
            return read_pair_file(Path(self.pairs), COLUMNS, self.source_column, self.target_column)
        rows, name = [], Path(self.name)
        for number, row in enumerate(self.pairs, 1):
            if isinstance(row, str) or not 2 <= len(row) <= len(COLUMNS):
                cause = "must be (source, target), and may go on with value and family"
                raise TaeBenchError(f"Factor {name}, pair {number}: {cause}.")
            rows.append(Row(f"pair {number}", list(row)))
        return PairFile(name, list(pairs_in(name, rows, {own: at for at, own in enumerate(COLUMNS)})))


def listed_factor(name: str, settings: SentencesSettings) -> Factor:
    """Return the factor that an entry of params.yaml stands for."""
    if not settings.file.endswith(".py"):
        others = settings.model_dump(exclude={"file", "judge"})
        return Factor(name=name, pairs=settings.file, judge=settings.judge or EXACT, **others)
    if not isinstance(factor := run_file(Path(settings.file)).get("factor"), Factor):
        raise TaeBenchError(f"{settings.file}: must end with `factor = Factor(…)`, from taebench.api.")
    return factor


def files_behind(factor: Factor, file: Path) -> list[Path]:
    """Return `file`, which defines the factor, and then the modules and the pairs that it needs."""
    needed = [*(own_files(file) if file.suffix == ".py" else ())]
    if isinstance(factor.pairs, str | Path):
        pairs, here = Path(factor.pairs).resolve(), Path.cwd()
        needed.append(pairs.relative_to(here) if pairs.is_relative_to(here) else pairs)
    return list(dict.fromkeys([file, *needed]))

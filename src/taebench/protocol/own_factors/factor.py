"""A factor that a user brings: pairs of sentences that differ in it, and the judge of an edited decode."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from taebench.base.arguments import checked_texts
from taebench.base.errors import TaeBenchError
from taebench.base.user_code import guarded, own_files, run_file
from taebench.base.user_tables import Row
from taebench.language.factors import FACTORS
from taebench.language.own_cohorts import SentencesSettings, reading_for, words_of
from taebench.language.pair_files import PairFile, pairs_in, read_pair_file
from taebench.protocol.judging import EditOutcome
from taebench.protocol.task import OVERALL

# It takes a text, the source and the target. It returns one truth value, or two: reached, and preserved.
JudgeFunction = Callable[[str, str, str], bool | tuple[bool, bool]]
EXACT = "exact"
COLUMNS = ("source", "target", "value", "family")
_SECONDS_FOR_A_TEXT = 60.0


def keeps_frame(text: str, source: str, target: str) -> bool:
    """Return whether `text` has the words that `source` and `target` share, in order, and little else.

    Where those two differ, it may have any words, up to one more than either of them has there.
    """
    first, second = words_of(source), words_of(target)
    pattern = "".join(
        "".join(f"{re.escape(word)} " for word in first[start:end])
        if kind == "equal"
        else rf"(?:\S+ ){{0,{max(end - start, stop - begin) + 1}}}"
        for kind, start, end, begin, stop in SequenceMatcher(None, first, second, False).get_opcodes()
    )
    return bool(re.fullmatch(pattern, "".join(f"{word} " for word in words_of(text))))


class Judge:
    """The exact judge: a decode must have the target's words. Other judges override `verdict`."""

    def __init__(self) -> None:
        # This goes into the records.
        self.details: dict[str, Any] = {"kind": EXACT}

    def verdict(self, text: str, source: str, target: str) -> tuple[bool, bool]:
        """Return whether `text` has the target's value of the factor, and whether it has kept the rest."""
        read = reading_for(source, target)
        return read(text) == read(target), keeps_frame(text, source, target)

    def value_of(self, text: str) -> str | None:
        """Return the factor's value in `text`, or None if this judge cannot tell it from one text."""
        return None

    def learn(self, texts: list[str]) -> None:
        """Get ready for verdicts on all of `texts`, for a judge that is quicker on many at once."""

    def __call__(self, texts: list[str], sources: list[str], targets: list[str]) -> list[EditOutcome]:
        """Return the outcome of each text, as an edit of its source that should have given its target."""
        self.learn([*checked_texts(texts), *checked_texts(targets)])
        verdicts = (self.verdict(*own) for own in zip(texts, checked_texts(sources), targets, strict=True))
        return [EditOutcome(reached, kept, reached and kept) for reached, kept in verdicts]

    def expresses(self, items: pd.DataFrame, natives: list[str], of_targets: list[str]) -> list[bool]:
        """Return whether each source decodes to itself and to no edit, and each target to the edit."""
        sources, targets = pairs = items.source_text.tolist(), items.target_text.tolist()
        judged = self(natives, targets, sources), self(natives, *pairs), self(of_targets, *pairs)
        # A judge need not know the way back from the target, so the source's own words count as well.
        return [
            (back.success or words_of(native) == words_of(source)) and not unedited.success and goal.success
            for native, source, back, unedited, goal in zip(natives, sources, *judged, strict=True)
        ]

    def outcomes(self, items: pd.DataFrame, decodes: list[str]) -> list[EditOutcome]:
        """Return the outcome of each item's edited decode."""
        return self(decodes, items.source_text.tolist(), items.target_text.tolist())

    def succeeded(self, decodes: list[str], sources: list[str], targets: list[str]) -> list[bool | None]:
        """Return whether each decode is accepted, or None where source and target cannot be told apart."""
        judged = zip(*(self(texts, sources, targets) for texts in (decodes, sources, targets)), strict=True)
        return [got.success if goal.success and not old.success else None for got, old, goal in judged]


class FunctionJudge(Judge):
    """A user's function."""

    def __init__(self, function: JudgeFunction) -> None:
        self._function, self.details = function, {"kind": "function"}

    def verdict(self, text: str, source: str, target: str) -> tuple[bool, bool]:
        """Return the function's two truth values. If it gives one, that stands for both."""
        with guarded(f"The judge, given {text[:80]!r},", _SECONDS_FOR_A_TEXT):
            answer = self._function(text, source, target)
        both = answer if isinstance(answer, tuple) else (answer, answer)
        if len(both) != 2 or not all(isinstance(own, bool | np.bool_) for own in both):
            raise TaeBenchError(
                f"The judge, given {text[:80]!r}, returned {answer!r:.80}. It must return True or False, or "
                "a pair of them: whether the factor has its target value, and whether the rest is kept."
            )
        return bool(both[0]), bool(both[1])


class ClassifierJudge(Judge):
    """A Hugging Face text classifier. A decode must get the target's label, and keep the pair's frame."""

    def __init__(self, name: str, revision: str = "main") -> None:
        from transformers import AutoModelForSequenceClassification

        from taebench.substrates.parts.hub import PROBES, FrozenModel, refusing, require_weights

        self._frozen = FrozenModel(name, revision, AutoModelForSequenceClassification)
        config = self._frozen.model.config
        # Any other model would get a head with random weights.
        if not any(own.endswith("ForSequenceClassification") for own in config.architectures or ()):
            raise TaeBenchError(f"{name}: is no text classifier, so it cannot be a judge.")
        if config.num_labels < 2:
            raise TaeBenchError(f"{name}: gives one score and no choice of labels, so it cannot be a judge.")
        require_weights(name, self._frozen.model)
        # A causal classifier reads the last token that is not padding, and no text is padded here.
        for own in (config, config.get_text_config()):
            if getattr(own, "pad_token_id", None) is None:
                own.pad_token_id = -1
        self.labels = [config.id2label[number].lower() for number in range(config.num_labels)]
        self.details = {"kind": "classifier", **self._frozen.source}
        self._known: dict[str, str] = {}
        with refusing(f"{name}: gives no label for a text"):
            self.learn(list(PROBES[:1]))

    def learn(self, texts: list[str]) -> None:
        """Label the texts that have no label yet."""
        from taebench.substrates.parts.batching import encode_in_blocks

        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            frozen, ids, width = self._frozen, self._frozen.token_ids(new), len(self.labels)
            logits = encode_in_blocks(ids, lambda block: frozen.run(block).logits, width, frozen.device)
            self._known |= {text: self.labels[best] for text, best in zip(new, logits.argmax(1), strict=True)}

    def value_of(self, text: str) -> str:
        """Return the classifier's label for `text`, in lower case."""
        self.learn([text])
        return self._known[text]

    def verdict(self, text: str, source: str, target: str) -> tuple[bool, bool]:
        """Return whether `text` has the target's label, and whether it keeps the pair's frame."""
        return self.value_of(text) == self.value_of(target), keeps_frame(text, source, target)


def judge_from(given: str | JudgeFunction, revision: str = "main") -> Judge:
    """Return the judge that a user names: "exact", a function, or a classifier's name or folder."""
    if callable(given):
        return FunctionJudge(given)
    return Judge() if given == EXACT else ClassifierJudge(given, revision)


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

"""Try a factor's judge before it is trusted, and split the pairs that it can judge into data roles."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

from taebench.base.errors import TaeBenchError
from taebench.base.files import sha256_of_json
from taebench.base.seeds import stable_int, stream
from taebench.language.own_cohorts import OwnCohort, sifted, tidied
from taebench.language.pair_files import Pair
from taebench.language.word_changes import words_of
from taebench.protocol.own_factors.directions import opposed_pairs
from taebench.protocol.own_factors.factor import Factor
from taebench.protocol.own_factors.judges import ClassifierJudge, Judge, judge_from
from taebench.protocol.scoring import too_few

PASS_MARK = 0.9
# The value of every target, where the pairs name none and so all go one way.
ONE_WAY = "target"
# Each role ends at this share of the families.
_ROLE_ENDS = {"fitting": 0.5, "validation": 0.6, "pilot": 1.0}
_MOST_PLANTED = 300


class CheckedFactor(NamedTuple):
    """A factor whose judge has passed its check.

    Attributes:
        judge: What judges the decodes.
        cohort: The items, with their data roles, and the pairs that were left out.
        shares: For each trial of the judge, the share of texts on which it was right.
        warning: A line that names the file's unused columns, or "".
    """

    judge: Judge
    cohort: OwnCohort
    shares: dict[str, float]
    warning: str


def _frame(pair: Pair) -> Counter[str]:
    return Counter(words_of(pair.source)) & Counter(words_of(pair.target))


def _with_other_changes(pairs: Sequence[Pair]) -> dict[str, list[tuple[str, Pair]]]:
    """Return texts that have the target's value of the factor, but that differ from it elsewhere."""
    rng, planted = stream("planted"), dict[str, list[tuple[str, Pair]]]()
    for pair in pairs[:: len(pairs) // _MOST_PLANTED + 1]:
        kept, words = set(words_of(pair.source)), pair.target.split()
        shared = [place for place, word in enumerate(words) if (own := words_of(word)) and kept >= set(own)]
        texts = {}
        if shared:
            place = max(shared, key=lambda own: len(words[own]))
            ending = words[place][len(words[place].rstrip(".,;:!?")) :]
            other = "window" if "window" not in kept else "pencil"
            texts["a word that is replaced"] = " ".join([*words[:place], other + ending, *words[place + 1 :]])
            texts["a word that is dropped"] = " ".join([*words[:place], *words[place + 1 :]]) + ending * (
                place == len(words) - 1
            )
        # A target with the same frame may be a right answer too.
        drawn = (pairs[row] for row in rng.integers(len(pairs), size=50))
        alike = (own.target for own in drawn if own.value == pair.value and _frame(own) != _frame(pair))
        if text := next(alike, None):
            texts["another pair's target"] = text
        for kind, text in texts.items():
            planted.setdefault(kind, []).append((text, pair))
    return planted


def _successes(judge: Judge, texts: Sequence[str], pairs: Sequence[Pair]) -> list[bool]:
    return [own.success for own in judge(texts, [p.source for p in pairs], [p.target for p in pairs])]


def _require_passed(name: str, trials: dict[str, list[tuple[bool, str, Pair]]]) -> dict[str, float]:
    """Return each trial's share of right verdicts, or raise an error with an example of each failure."""
    shares = {trial: float(np.mean([right for right, *_ in own])) for trial, own in trials.items() if own}
    faults = []
    for trial, share in shares.items():
        if share < PASS_MARK:
            _, text, pair = next(own for own in trials[trial] if not own[0])
            faults.append(
                f"it {trial} in only {share:.0%} of the pairs. At {pair.place}, it is wrong about {text!r}"
            )
    if faults:
        raise TaeBenchError(
            "\n- ".join([f"The judge of {name} is refused. Each share must be {PASS_MARK:.0%}:", *faults])
        )
    return shares


def _knows_one_way(judge: Judge, pairs: Sequence[Pair]) -> bool:
    """Return whether the judge rejects every way back. It then sees one value in all of the targets."""
    sources = [pair.source for pair in pairs]
    return not any(own.success for own in judge(sources, [pair.target for pair in pairs], sources))


def _with_values(name: str, pairs: list[Pair], judge: Judge) -> list[Pair]:
    """Return the pairs, each with the factor's value in its target."""
    if isinstance(judge, ClassifierJudge):
        if unknown := next((pair for pair in pairs if pair.value not in ("", *judge.labels)), None):
            raise TaeBenchError(
                f"{name}, {unknown.place}: `value` is {unknown.value!r}, and the classifier's labels are "
                f"{', '.join(judge.labels)}."
            )
        return [pair._replace(value=pair.value or judge.value_of(pair.target)) for pair in pairs]
    if any(pair.value for pair in pairs) and (blank := next((own for own in pairs if not own.value), None)):
        raise TaeBenchError(f"{name}, {blank.place}: `value` is empty, though other pairs have one.")
    if not pairs[0].value and (opposed := opposed_pairs(pairs)) and not _knows_one_way(judge, pairs):
        raise TaeBenchError(
            f"{name}, {opposed[1].place}: its edit undoes that of {opposed[0].place}, so edits go in several "
            "directions. Add a column `value` that says what each target is, such as past or present."
        )
    return [pair._replace(value=pair.value or ONE_WAY) for pair in pairs]


def _items(name: str, pairs: Sequence[Pair]) -> pd.DataFrame:
    """Return the pairs as items. Those that share a sentence or a `family` get one family, and one role."""
    links = nx.Graph()
    for pair in pairs:
        nx.add_star(links, [words_of(pair.source), words_of(pair.target), *filter(None, [pair.family])])
    family_of: dict[object, str] = {}
    for linked in nx.connected_components(links):
        named = min((own for own in linked if isinstance(own, str)), default=None)
        family_of |= dict.fromkeys(linked, named or sha256_of_json(min(linked))[:12])
    families = sorted(set(family_of.values()), key=lambda own: stable_int("own factor", own))
    role_of = {
        family: next(role for role, end in _ROLE_ENDS.items() if place < end * len(families))
        for place, family in enumerate(families)
    }
    rows = [
        {
            "item_id": sha256_of_json([pair.source, pair.target])[:16],
            "role": role_of[(family := family_of[words_of(pair.source)])],
            "factor": name,
            "family": family,
            "target_value": pair.value,
            "source_text": pair.source,
            "target_text": pair.target,
        }
        for pair in pairs
    ]
    return pd.DataFrame(rows).astype("str").sort_values("item_id", ignore_index=True)


def _require_enough(name: str, items: pd.DataFrame) -> None:
    test, counts = items[items.role == "pilot"], Counter(zip(items.role, items.target_value, strict=True))
    if cause := too_few(len(test), test.family.nunique()):
        raise TaeBenchError(
            f"{name}: {len(items)} usable pairs in {items.family.nunique()} families are too few. Two fifths "
            f"of the families are for the test, which would have {cause}. Pairs that share a sentence are "
            "one family."
        )
    for value in items.target_value.unique():
        if lacking := [role for role in _ROLE_ENDS if counts[role, value] < 2]:
            raise TaeBenchError(
                f"{name}: too few pairs have the `value` {value!r} to leave two for {lacking[0]}. Add more."
            )


def check_factor(factor: Factor) -> CheckedFactor:
    """Try the factor's judge on its pairs, and return the items that it can judge, or raise an error.

    The judge must accept the targets, reject the sources, and reject targets in which something else has
    changed, each in nine pairs of ten. A pair on whose own two sentences it is wrong is left out.
    """
    if not isinstance(factor, Factor):
        raise TaeBenchError(f"check_factor takes a Factor, not a {type(factor).__name__}.")
    file = factor.read()
    # A user's function may rely on the sentences as they were typed.
    pairs, left_out = sifted(
        file.pairs if callable(factor.judge) else (tidied(pair, only_shared=True) for pair in file.pairs)
    )
    if not pairs:
        raise TaeBenchError(
            f"{factor.name}: has no pairs{f' but where {left_out[0][1]}' if left_out else ''}."
        )
    judge = judge_from(factor.judge, factor.revision)
    on_targets = _successes(judge, [pair.target for pair in pairs], pairs)
    on_sources = _successes(judge, [pair.source for pair in pairs], pairs)
    trials: dict[str, list[tuple[bool, str, Pair]]] = {"accepts the target": [], "rejects the source": []}
    usable = []
    for pair, accepted, unchanged in zip(
        _with_values(str(file.path), pairs, judge), on_targets, on_sources, strict=True
    ):
        accepted &= judge.value_of(pair.target) in (None, pair.value)
        trials["accepts the target"].append((accepted, pair.target, pair))
        trials["rejects the source"].append((not unchanged, pair.source, pair))
        if accepted and not unchanged:
            usable.append(pair)
        else:
            left_out.append(
                (pair, "the judge accepts its source" if accepted else "the judge rejects its target")
            )
    for kind, planted in _with_other_changes(usable).items():
        missed = _successes(judge, *zip(*planted, strict=True))
        trials[f"notices {kind}"] = [(not own, *text) for own, text in zip(missed, planted, strict=True)]
    shares = _require_passed(factor.name, trials)
    _require_enough(str(file.path), items := _items(factor.name, usable))
    return CheckedFactor(judge, OwnCohort(items, left_out), shares, file.warning)

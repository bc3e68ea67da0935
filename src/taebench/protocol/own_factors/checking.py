"""Check a user's factor: that its judge can be trusted, and that its pairs suffice and go one way."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress, product
from typing import TYPE_CHECKING, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from scipy.sparse.csgraph import maximum_bipartite_matching
from sklearn.feature_extraction import DictVectorizer
from sklearn.metrics.pairwise import cosine_similarity

from taebench.base.errors import TaeBenchError
from taebench.base.files import sha256_of_json
from taebench.base.seeds import stable_int, stream
from taebench.language.downloads import load_pipeline
from taebench.language.own_cohorts import OwnCohort, reading_for, sifted, tidied, words_of
from taebench.language.pair_files import Pair
from taebench.protocol.certification import too_few
from taebench.protocol.own_factors.factor import ClassifierJudge, Factor, Judge, judge_from

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token

_MOST_PARSED = 400
# Half of one change undoes half of the other, as in "good" to "bad" and "poor" to "good".
_OPPOSED = -0.49
# Fewer pairs than this share are opposed by the tagger's mistakes alone.
_NOISE = 0.04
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


def _surplus(doc: "Doc", other: "Doc") -> list["Token"]:
    left = Counter(word.lower_ for word in doc) - Counter(word.lower_ for word in other)
    return [word for text, count in left.items() for word in [w for w in doc if w.lower_ == text][:count]]


def _change(source: "Doc", target: "Doc") -> dict[str, int]:
    """Return what an edit adds, and with a minus what it takes away.

    A word that only changes its form counts as its tag, so that all past tenses are alike.
    """
    before, after = _surplus(source, target), _surplus(target, source)
    shared = {word.lemma_ for word in before} & {word.lemma_ for word in after}
    change = Counter[str]()
    for sign, doc, changed in ((-1, source, before), (1, target, after)):
        if before or after:
            traits = [word.tag_ if word.lemma_ in shared else word.lemma_.lower() for word in changed]
        else:
            # The words are the same, so the edit lies in their order or in their case.
            traits = [f"{w.dep_} {w.i < w.head.i} {w.is_upper} {w.is_title and w.i > 0}" for w in doc]
        for trait in traits:
            change[trait] += sign
    return change


def _opposed_pairs(pairs: Sequence[Pair]) -> tuple[Pair, Pair] | None:
    """Return two pairs whose edits go opposite ways, if more do than chance explains. They cancel out."""
    by_source = {reading_for(pair.source, pair.target)(pair.source): pair for pair in pairs}
    for pair in pairs:
        if (back := by_source.get(reading_for(pair.source, pair.target)(pair.target), pair)) is not pair:
            return back, pair
    sample = sorted(pairs, key=lambda pair: stable_int(pair.source, pair.target))[:_MOST_PARSED]
    parsed = load_pipeline().pipe(text for pair in sample for text in (pair.source, pair.target))
    changes = DictVectorizer().fit_transform([_change(source, next(parsed)) for source in parsed])
    cosines = cosine_similarity(changes, dense_output=False)
    # Each pair is matched once, so that one odd pair does not count against all the others.
    partners = maximum_bipartite_matching(cosines < _OPPOSED)
    if (partners >= 0).mean() / 2 < _NOISE:
        return None
    first, second = divmod(int(cosines.argmin()), len(sample))
    return sample[first], sample[second]


def _frame(pair: Pair) -> Counter[str]:
    return Counter(words_of(pair.source)) & Counter(words_of(pair.target))


def _with_other_changes(pairs: Sequence[Pair]) -> dict[str, list[tuple[str, Pair]]]:
    """Return texts that have the target's value of the factor, but that differ from it elsewhere."""
    rng, planted = stream("planted"), defaultdict(list)
    for pair in pairs[:: len(pairs) // _MOST_PLANTED + 1]:
        kept, words = set(words_of(pair.source)), pair.target.split()
        if shared := [at for at, word in enumerate(words) if (own := words_of(word)) and kept >= set(own)]:
            at = max(shared, key=lambda own: len(words[own]))
            before, after, ending = words[:at], words[at + 1 :], words[at][len(words[at].rstrip(".,;:!?")) :]
            other = "window" if "window" not in kept else "pencil"
            planted["a word that is replaced"].append((" ".join([*before, other + ending, *after]), pair))
            planted["a word that is dropped"].append((" ".join(before + after) + ending * (not after), pair))
        # A target with the same frame may be a right answer too.
        drawn = (pairs[row] for row in rng.integers(len(pairs), size=50))
        alike = (own.target for own in drawn if own.value == pair.value and _frame(own) != _frame(pair))
        if text := next(alike, None):
            planted["another pair's target"].append((text, pair))
    return planted


def _accepts(judge: Judge, tried: Sequence[tuple[str, Pair]]) -> np.ndarray:
    texts, sources, targets = map(list, zip(*((text, p.source, p.target) for text, p in tried), strict=True))
    return np.array([outcome.success for outcome in judge(texts, sources, targets)])


def _require_passed(name: str, trials: dict[str, tuple[np.ndarray, list]]) -> dict[str, float]:
    """Return each trial's share of right verdicts, or raise an error with an example of each failure."""
    shares, faults = {trial: float(right.mean()) for trial, (right, _) in trials.items()}, ""
    for trial, (right, tried) in trials.items():
        if (share := shares[trial]) < PASS_MARK:
            text, pair = tried[right.argmin()]
            faults += f"\n- it {trial} in only {share:.0%} of the pairs. At {pair.place}, it errs on {text!r}"
    if faults:
        raise TaeBenchError(f"The judge of {name} is refused. Each share must be {PASS_MARK:.0%}:{faults}")
    return shares


def _with_values(name: str, pairs: list[Pair], judge: Judge) -> list[Pair]:
    """Return the pairs, each with the factor's value in its target."""
    if isinstance(judge, ClassifierJudge):
        if unknown := next((pair for pair in pairs if pair.value not in ("", *judge.labels)), None):
            labels = f"the classifier's labels are {', '.join(judge.labels)}"
            raise TaeBenchError(f"{name}, {unknown.place}: `value` is {unknown.value!r}, and {labels}.")
        return [pair._replace(value=pair.value or judge.value_of(pair.target)) for pair in pairs]
    if any(pair.value for pair in pairs) and (blank := next((own for own in pairs if not own.value), None)):
        raise TaeBenchError(f"{name}, {blank.place}: `value` is empty, though other pairs have one.")
    # A judge that rejects every way back sees one value in all of the targets.
    back = [(pair.source, pair._replace(source=pair.target, target=pair.source)) for pair in pairs]
    if not pairs[0].value and (opposed := _opposed_pairs(pairs)) and _accepts(judge, back).any():
        raise TaeBenchError(
            f"{name}, {opposed[1].place}: its edit undoes that of {opposed[0].place}, so edits go in several "
            "directions. Add a column `value` that says what each target is, such as past or present."
        )
    return [pair._replace(value=pair.value or ONE_WAY) for pair in pairs]


def _with_roles(name: str, pairs: Sequence[Pair]) -> Iterator[tuple[Pair, dict[str, str]]]:
    """Yield each pair with its item's columns. Pairs that share a sentence or a `family` share a role."""
    links = nx.Graph()
    for pair in pairs:
        nx.add_star(links, [words_of(pair.source), words_of(pair.target), *filter(None, [pair.family])])
    family_of: dict[object, str] = {}
    for linked in nx.connected_components(links):
        named = min((own for own in linked if isinstance(own, str)), default=None)
        family_of |= dict.fromkeys(linked, named or sha256_of_json(min(linked))[:12])
    families = sorted(set(family_of.values()), key=lambda own: stable_int("own factor", own))
    rank = {family: place for place, family in enumerate(families)}
    for pair in pairs:
        family = family_of[words_of(pair.source)]
        role = next(role for role, end in _ROLE_ENDS.items() if rank[family] < end * len(families))
        yield pair, {"role": role, "factor": name, "family": family, "target_value": pair.value}


def _require_enough(name: str, items: pd.DataFrame) -> None:
    test, counts = items[items.role == "pilot"], Counter(zip(items.role, items.target_value, strict=True))
    if cause := too_few(len(test), test.family.nunique()):
        raise TaeBenchError(
            f"{name}: {len(items)} usable pairs in {items.family.nunique()} families are too few. Two fifths "
            f"of the families are for the test, which would have {cause}. Pairs that share a sentence are "
            "one family."
        )
    for value, role in product(items.target_value.unique(), _ROLE_ENDS):
        if counts[role, value] < 2:
            raise TaeBenchError(f"{name}: too few pairs have the `value` {value!r} to leave two for {role}.")


def check_factor(factor: Factor) -> CheckedFactor:
    """Try the factor's judge on its pairs, and return the items that it can judge, or raise an error.

    The judge must accept the targets, reject the sources, and reject targets in which something else has
    changed, each in nine pairs of ten. A pair on whose own two sentences it is wrong is left out.
    """
    if not isinstance(factor, Factor):
        raise TaeBenchError(f"check_factor takes a Factor, not a {type(factor).__name__}.")
    file = factor.read()
    # A user's function may rely on the sentences as they were typed.
    typed = file.pairs if callable(factor.judge) else [tidied(pair, only_shared=True) for pair in file.pairs]
    pairs, left_out = sifted(typed)
    if not pairs:
        cause = f" but where {left_out[0][1]}" if left_out else ""
        raise TaeBenchError(f"{factor.name}: has no pairs{cause}.")
    judge = judge_from(factor.judge, factor.revision)
    judge.learn([text for pair in pairs for text in (pair.source, pair.target)])
    pairs = _with_values(str(file.path), pairs, judge)
    targets, sources = [(pair.target, pair) for pair in pairs], [(pair.source, pair) for pair in pairs]
    has_value = [judge.value_of(pair.target) in (None, pair.value) for pair in pairs]
    accepted, rejected = _accepts(judge, targets) & has_value, ~_accepts(judge, sources)
    usable = list(compress(pairs, accepted & rejected))
    left_out += [(pair, "the judge rejects its target") for pair in compress(pairs, ~accepted)]
    left_out += [(pair, "the judge accepts its source") for pair in compress(pairs, accepted & ~rejected)]
    trials = {"accepts the target": (accepted, targets), "rejects the source": (rejected, sources)}
    for kind, planted in _with_other_changes(usable).items():
        trials[f"notices {kind}"] = ~_accepts(judge, planted), planted
    shares = _require_passed(factor.name, trials)
    cohort = OwnCohort.of([*left_out, *_with_roles(factor.name, usable)])
    _require_enough(str(file.path), cohort.items)
    return CheckedFactor(judge, cohort, shares, file.warning)

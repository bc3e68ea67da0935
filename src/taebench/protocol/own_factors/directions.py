"""Find edits that go opposite ways among pairs that name no value. Their mean would be next to nothing."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from scipy.sparse.csgraph import maximum_bipartite_matching
from sklearn.feature_extraction import DictVectorizer
from sklearn.metrics.pairwise import cosine_similarity

from taebench.base.seeds import stable_int
from taebench.language.pair_files import Pair
from taebench.language.spacy_model import load_pipeline
from taebench.language.word_changes import reading_for

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token

_MOST_PARSED = 400
# Half of one change undoes half of the other, as in "good" to "bad" and "poor" to "good".
_OPPOSED = -0.49
# Fewer pairs than this share are opposed by the tagger's mistakes alone.
_NOISE = 0.04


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


def opposed_pairs(pairs: Sequence[Pair]) -> tuple[Pair, Pair] | None:
    """Return two pairs whose edits go opposite ways, or None if no more do than chance explains."""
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

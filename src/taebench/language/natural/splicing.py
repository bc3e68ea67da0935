"""Make more training sentences from few, by crossing two sentences over at a word that they share."""

import random
from collections import defaultdict
from collections.abc import Sequence

from taebench.base.seeds import stable_int
from taebench.language.natural.sentences import LONGEST, SHORTEST

_TRIES_FOR_EACH = 20


def spliced(texts: Sequence[str], count: int, seed: int) -> list[str]:
    """Return up to `count` new sentences, each with the start of one text and the end of another.

    Any two neighbouring words are neighbours in some text, so the result reads as English at short range.
    """
    rng = random.Random(stable_int("spliced", seed))
    sentences, places = [text.split() for text in texts], defaultdict(list)
    for words in sentences:
        for index, word in enumerate(words[1:-1], 1):
            places[word].append((words, index))
    known, made = set(texts), list[str]()
    starts = [words for words in sentences if len(words) > 2]
    for _ in range(count * _TRIES_FOR_EACH * bool(starts)):
        start = rng.choice(starts)
        cut = rng.randrange(1, len(start) - 1)
        end, index = rng.choice(places[start[cut]])
        words = start[:cut] + end[index:]
        if SHORTEST <= len(words) <= LONGEST and (text := " ".join(words)) not in known:
            known.add(text)
            made.append(text)
            if len(made) == count:
                break
    return made

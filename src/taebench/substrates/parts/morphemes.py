"""A tokenizer that splits endings from lemmas.

If each plural were a token of its own, number would have no direction in z.
"""

from collections.abc import Iterable, Sequence

from taebench.language.grammar import NOUN_FORMS, VERB_FORMS, split_words
from taebench.language.lexicon import CORE_NOUNS, LEAD_INS, NOUNS, VERBS, with_ed, with_s

PAD, START, END, UNKNOWN = range(4)
_FUNCTION_WORDS = ("the", "it", "that", "is", "was", "do", "does", "did", "not", "by", "and", ",", ".")
_LEAD_IN_WORDS = " ".join(LEAD_INS).split()
_MARKS = ("<pad>", "<start>", "<end>", "<unk>", "-s", "-ed")
# A token's ID never changes, so a checkpoint with fewer tokens has the first of these.
_FIRST_WORDS = (*_FUNCTION_WORDS, *_LEAD_IN_WORDS, *VERBS, *CORE_NOUNS)
TOKENS = tuple(dict.fromkeys((*_MARKS, *_FIRST_WORDS, "are", "were", *NOUNS)))
_TOKEN_IDS = {token: index for index, token in enumerate(TOKENS)}
_MORPHEMES = NOUN_FORMS | VERB_FORMS
_INFLECT = {"-s": with_s, "-ed": with_ed}


def tokenize(text: str, vocabulary: int = len(TOKENS)) -> list[int]:
    """Return a text's token IDs, closed by END. A word beyond the first `vocabulary` becomes UNKNOWN."""
    tokens = []
    for word in split_words(text):
        lemma, ending = _MORPHEMES.get(word, (word, ""))
        is_known = _TOKEN_IDS.get(lemma, vocabulary) < vocabulary
        tokens += [_TOKEN_IDS[part] for part in (lemma, ending) if part] if is_known else [UNKNOWN]
    return [*tokens, END]


def detokenize(ids: Iterable[int]) -> str:
    """Return the sentence that token IDs spell, with endings joined to their lemmas."""
    words: list[str] = []
    for token in (TOKENS[index] for index in ids if index not in (PAD, END)):
        if words and token in _INFLECT:
            words[-1] = _INFLECT[token](words[-1])
        elif words and token in ",.":
            words[-1] += token
        else:
            words.append(token)
    return " ".join(words).capitalize()


def padded(rows: Sequence[Sequence[int]]) -> list[list[int]]:
    """Return the rows of token IDs, each filled up with PAD to the length of the longest."""
    width = max(map(len, rows))
    return [[*row, *[PAD] * (width - len(row))] for row in rows]

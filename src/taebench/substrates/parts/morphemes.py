"""A tokenizer that splits endings from lemmas.

If each plural were a token of its own, number would have no direction in z.
"""

from collections.abc import Iterable, Sequence

from taebench.language.grammar import NOUN_FORMS, VERB_FORMS, split_words
from taebench.language.lexicon import LEAD_INS, NOUNS, NOUNS_IN, VERBS, Language, with_ed, with_s

PAD, START, END, UNKNOWN = range(4)
_FUNCTION_WORDS = ("the", "it", "that", "is", "was", "do", "does", "did", "not", "by", "and", ",", ".")
_LEAD_IN_WORDS = " ".join(LEAD_INS).split()
TOKENS = tuple(
    dict.fromkeys(
        ("<pad>", "<start>", "<end>", "<unk>", "-s", "-ed", *_FUNCTION_WORDS, *_LEAD_IN_WORDS, *VERBS, *NOUNS)
    )
)
# A token has the same ID in both languages.
TOKENS_IN: dict[Language, tuple[str, ...]] = {
    "narrow": TOKENS,
    "wide": tuple(dict.fromkeys((*TOKENS, "are", "were", *NOUNS_IN["wide"]))),
}
_TOKEN_IDS = {name: {token: index for index, token in enumerate(own)} for name, own in TOKENS_IN.items()}
_MORPHEMES = NOUN_FORMS | VERB_FORMS
_INFLECT = {"-s": with_s, "-ed": with_ed}


def tokenize(text: str, language: Language = "narrow") -> list[int]:
    """Return a text's token IDs, closed by END. A word outside the language's lexicon becomes UNKNOWN."""
    ids, tokens = _TOKEN_IDS[language], []
    for word in split_words(text):
        lemma, ending = _MORPHEMES.get(word, (word, ""))
        tokens += [ids[morpheme] for morpheme in (lemma, ending) if morpheme] if lemma in ids else [UNKNOWN]
    return [*tokens, END]


def detokenize(ids: Iterable[int]) -> str:
    """Return the sentence that token IDs spell, with endings joined to their lemmas."""
    words: list[str] = []
    for token in (TOKENS_IN["wide"][index] for index in ids if index not in (PAD, END)):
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

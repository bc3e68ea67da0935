"""The benchmark's words. Every noun can do or undergo every verb, and every form is regular."""

import json
import re
from pathlib import Path

# Noun families are dealt from these lists by hash, so any change to them moves nouns between data roles.
_WORDS = json.loads(Path(__file__).with_suffix(".json").read_bytes())
FAMILY_NOUNS: tuple[str, ...] = tuple(_WORDS["family_nouns"])
ADDED_NOUNS: tuple[str, ...] = tuple(_WORDS["added_nouns"])
# These are kept for final items. Substrates learn to spell them, but no other item or example may use them.
RESERVED_NOUNS: tuple[str, ...] = tuple(_WORDS["reserved_nouns"])
# The content factor turns one of these into the other. They belong to no noun family.
CONTENT_NOUNS = ("cat", "dog")
# The commonest nouns. The certifier trusts these over the tagger.
CORE_NOUNS = FAMILY_NOUNS + CONTENT_NOUNS
NOUNS = CORE_NOUNS + ADDED_NOUNS + RESERVED_NOUNS
# The fitting items for order are also drawn with only this many of the nouns.
FEWER_NOUNS = (90, 300)
VERBS: tuple[str, ...] = tuple(_WORDS["verbs"])
LEAD_INS = ("in fact", "of course", "by the way", "apparently")


def with_s(lemma: str) -> str:
    """Return a noun's plural, or a verb's third person singular."""
    return re.sub(r"(?<=[^aeiou])y$", "ie", lemma) + ("es" if lemma.endswith(("s", "x", "ch", "sh")) else "s")


def with_ed(lemma: str) -> str:
    """Return a verb's past tense, which is also its participle."""
    return re.sub(r"(?<=[^aeiou])y$", "i", lemma).removesuffix("e") + "ed"

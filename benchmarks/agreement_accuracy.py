"""How often does the certifier pass a natural sentence whose verb has been given the wrong number?

Usage: python benchmarks/agreement_accuracy.py TREEBANK.conllu
"""

import sys
from collections import Counter
from pathlib import Path

from taebench.language.certifier import Certifier
from taebench.language.certifier.accuracy import read_gold

_PAIRS = {"is": "are", "was": "were", "has": "have", "does": "do"}
OTHER_NUMBER = _PAIRS | {plural: singular for singular, plural in _PAIRS.items()}


def main(treebank: Path) -> None:
    """Print what the certifier says of the treebank's sentences, as they are and with one verb changed."""
    pairs = []
    _, sentences, _ = read_gold(treebank)
    for sentence in sentences:
        words = sentence.text.split()
        places = [index for index, word in enumerate(words) if word in OTHER_NUMBER]
        # A sentence with a tense has no modal, so its first such word is the finite verb.
        if places and "tense" in sentence.slots:
            words[places[0]] = OTHER_NUMBER[words[places[0]]]
            pairs.append((sentence.text, " ".join(words)))
    for name, texts in zip(("as written", "with the other number"), zip(*pairs, strict=True), strict=True):
        said = Counter(
            (parse.agreement or "does not say") if parse else "abstains" for parse in Certifier().parse(texts)
        )
        print(f"{len(texts)} sentences {name}: {dict(said)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

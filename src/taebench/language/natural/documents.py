"""Read documents as lists of passages, from the corpora in conda-forge's nltk_data or a user's folder."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from taebench.base.errors import TaeBenchError
from taebench.base.files import digest_of_folder, read_text
from taebench.language.conda_packages import Package, cached

_ARCHIVE_SHA256 = "d29646b53ef23631c7ce77058ef4523531b31b307e960c5225a4af2c0690ef3e"
# The archive holds only data, so this build serves every platform.
NLTK_DATA = Package("nltk_data", "2022.05.27", "linux-64", _ARCHIVE_SHA256, megabytes=496)
CORPORA_FOLDER = user_cache_path("taebench") / f"{NLTK_DATA.name}-{NLTK_DATA.version}"
_CORPORA_SHA256 = "8a813c4856d5e7d5fc032c5632714000ea8517da971f201b08b403b71f896369"
_CORPORA = ("masc_tagged/", "wordnet/", "gutenberg/", "state_union/", "inaugural/")
# The other Gutenberg texts are verse, plays or scripture.
_PROSE = ("austen", "bryant", "burgess", "carroll", "chesterton", "edgeworth", "melville")


class Document(NamedTuple):
    """A named text, split into passages such as paragraphs."""

    name: str
    passages: list[str]


def _paragraphs(text: str) -> list[str]:
    return [" ".join(paragraph.split()) for paragraph in re.split(r"\n\s*\n", text)]


def _untagged(passage: str) -> str:
    words = " ".join(token.rpartition("_")[0] for token in passage.split())
    return re.sub(r" (?=[.,?!;:]|n't\b|'(?:s|m|re|ve|ll|d)\b)", "", words).replace("- ", "-")


def _wordnet_examples(path: Path) -> Iterator[Document]:
    """Yield the example sentences of each entry in a WordNet file as one document."""
    for line in path.read_text("latin-1").splitlines():
        if examples := re.findall(r'"([^"]+)"', line.partition(" | ")[2]):
            sentences = [text[0].upper() + text[1:] + "." * (text[-1] not in ".?!") for text in examples]
            yield Document(f"wordnet/{path.suffix[1:]}/{line[:8]}", sentences)


def open_corpora() -> Iterator[Document]:
    """Yield the documents of the openly licensed corpora, which are downloaded on first use."""
    advice = "name a folder of your own texts as `natural.folder`"
    root = cached(NLTK_DATA, "lib/nltk_data/corpora", CORPORA_FOLDER, advice, _CORPORA)
    # A cache that lost some files would give fewer sentences, and nothing else would notice.
    if digest_of_folder(root) != _CORPORA_SHA256:
        raise TaeBenchError(f"{root}: files are missing or changed. Delete the folder to fetch it again.")
    prose = [*(f"gutenberg/{author}-*" for author in _PROSE), "state_union/*.txt", "inaugural/*.txt"]
    for patterns, cleaned in ((["masc_tagged/*/*.txt"], _untagged), (prose, str)):
        for path in sorted(path for pattern in patterns for path in root.glob(pattern)):
            # Only sentences in ASCII are kept, and Latin-1 reads any byte.
            passages = _paragraphs(path.read_text("latin-1"))
            yield Document(path.relative_to(root).as_posix(), list(map(cleaned, passages)))
    for path in sorted(root.glob("wordnet/data.*")):
        yield from _wordnet_examples(path)


def folder_documents(folder: Path) -> list[Document]:
    """Return one document for each .txt file in `folder` and its subfolders."""
    if not (paths := sorted(folder.rglob("*.txt"))):
        raise TaeBenchError(f"{folder}: holds no .txt file. Each file is one document.")
    return [Document(path.relative_to(folder).as_posix(), _paragraphs(read_text(path))) for path in paths]

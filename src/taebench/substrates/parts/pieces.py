"""Train a SentencePiece model whose bytes depend only on its texts."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sentencepiece import SentencePieceTrainer

from taebench.base.files import replacing


def train_pieces(texts: Iterable[str], size: int, path: Path, **special_ids: Any) -> None:
    """Train a byte-pair model on `texts` and write it to `path`.

    It has `size` pieces, or fewer where the texts need no more. `special_ids` are SentencePiece's options
    such as `pad_id`.
    """
    with replacing(path) as draft, draft.open("wb") as file:
        SentencePieceTrainer.train(
            sentence_iterator=iter(texts),
            model_writer=file,
            model_type="bpe",
            vocab_size=size,
            hard_vocab_limit=False,
            character_coverage=1.0,
            num_threads=1,
            minloglevel=2,
            **special_ids,
        )

"""A pretrained model's own tokens and their embeddings, as the vocabulary of a decoder of ours."""

from collections.abc import Sequence

from torch import Tensor
from torch.nn.functional import normalize, pad

from taebench.substrates.parts.hub import FrozenModel
from taebench.substrates.parts.model_checks import refusing, require_weights
from taebench.substrates.parts.morphemes import END, UNKNOWN

# Our special tokens come first, so a token's ID is the model's plus this.
SPECIAL = UNKNOWN + 1


class ModelTokens:
    """The tokenizer and the input embeddings of a frozen model. `source` records what pins them."""

    def __init__(self, name: str, revision: str) -> None:
        frozen = FrozenModel(name, revision)
        self.source, self._tokenizer = frozen.source, frozen.tokenizer
        with refusing(f"{name}: has no table of token embeddings"):
            require_weights(name, embeddings := frozen.model.get_input_embeddings())
        # Some models have more rows than tokens.
        table = embeddings.weight.detach()[: len(self._tokenizer)]
        # One unit vector for each token ID, (tokens, width). Those of our special tokens are zero.
        self.embeddings: Tensor = pad(normalize(table - table.mean(0)), (0, 0, SPECIAL, 0))
        upper, lower = self.split(["A", "a"])
        self._uncased = upper == lower

    def split(self, texts: Sequence[str]) -> list[list[int]]:
        """Return each text's token IDs, closed by END."""
        rows = self._tokenizer(list(texts), add_special_tokens=False)["input_ids"]
        return [[*(token + SPECIAL for token in row), END] for row in rows]

    def spell(self, ids: Sequence[int]) -> str:
        """Return the text that token IDs spell. An uncased model's gets a capital first letter."""
        own = [token - SPECIAL for token in ids if token >= SPECIAL]
        text = self._tokenizer.decode(own, clean_up_tokenization_spaces=self._uncased).strip()
        return text[:1].upper() + text[1:] if self._uncased else text

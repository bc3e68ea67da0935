"""How surprising a small language model finds a sentence."""

from collections.abc import Sequence

import torch
from torch import Tensor

from taebench.methods.api import Numbers
from taebench.substrates.batching import encode_in_blocks
from taebench.substrates.hub import FrozenModel

MODEL = "distilbert/distilgpt2"


class Surprisal(FrozenModel):
    def __init__(self) -> None:
        super().__init__(MODEL, "main")

    def _of_block(self, ids: Tensor) -> Tensor:
        logits = self.model(ids[:, :-1]).last_hidden_state @ self.model.wte.weight.T
        return torch.mean(logits.logsumexp(2) - logits.gather(2, ids[:, 1:, None])[..., 0], 1, keepdim=True)

    def __call__(self, texts: Sequence[str]) -> Numbers:
        """The mean negative log-probability of each text's tokens."""
        ids = [[self.tokenizer.bos_token_id, *self.tokenizer(text)["input_ids"]] for text in texts]
        return encode_in_blocks(ids, self._of_block, 1, self.device)[:, 0]

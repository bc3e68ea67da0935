"""How surprising a small language model finds a sentence."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from taebench.base.arguments import checked_texts
from taebench.methods.api import Numbers
from taebench.substrates.parts.hub import FrozenModel, require_weights

MODEL = "distilbert/distilgpt2"
_TEXTS_AT_ONCE = 32


class Surprisal(FrozenModel):
    """A callable that scores texts with distilgpt2, and remembers each text's score."""

    def __init__(self) -> None:
        super().__init__(MODEL, "main")
        require_weights(MODEL, self.model)
        self.tokenizer.pad_token = self.tokenizer.eos_token
        self._known: dict[str, float] = {}

    @torch.inference_mode()
    def _measure(self, texts: list[str]) -> list[float]:
        opened = [self.tokenizer.bos_token + text for text in texts]
        batch = self.tokenizer(opened, padding=True, return_tensors="pt").to(self.device)
        ids, present = batch["input_ids"], batch["attention_mask"][:, 1:]
        logits = self.model(ids[:, :-1], use_cache=False).last_hidden_state @ self.model.wte.weight.T
        losses = cross_entropy(logits.flatten(0, 1), ids[:, 1:].flatten(), reduction="none").view_as(present)
        return ((losses * present).sum(1) / present.sum(1)).tolist()

    def __call__(self, texts: Sequence[str]) -> Numbers:
        """Return the mean negative log-probability of each text's tokens, as (texts,)."""
        texts = checked_texts(texts)
        new = sorted(set(texts) - self._known.keys(), key=lambda text: (len(text), text))
        for start in range(0, len(new), _TEXTS_AT_ONCE):
            own = new[start : start + _TEXTS_AT_ONCE]
            self._known.update(zip(own, self._measure(own), strict=True))
        return np.array([self._known[text] for text in texts])

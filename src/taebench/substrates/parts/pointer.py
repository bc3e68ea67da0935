"""A decoder with an open vocabulary: it puts the tokens of a shortlist in order, by pointing at them."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from taebench.substrates.parts.morphemes import PAD, START
from taebench.substrates.parts.network import Architecture, Decoder, with_noise
from taebench.substrates.parts.shortlist import Shortlist, least_squares, regression, weighted_sums

# The commonest tokens have learned embeddings as well. All the others share the last one.
_KNOWN_TOKENS = 512
_EVIDENCE_WIDTH = 96
# Matches are in standard deviations of the noise, and a token that is present has several.
_EVIDENCE_SCALE = 0.3
# A row of the conditions is a key or an addend, and then these two numbers.
_TOKEN, _USES = -2, -1


class _Glimpse(nn.Module):
    """Attention over the candidates, which tells the decoder what is left to say."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.heads, self.norm = shape.heads, nn.LayerNorm(shape.width)
        self.query, self.out = nn.Linear(shape.width, shape.width), nn.Linear(shape.width, shape.width)
        self.dislike_of_used = nn.Parameter(torch.linspace(0, 4, shape.heads))

    def forward(self, states: Tensor, keys: Tensor, uses: Tensor) -> Tensor:
        query, keys = (
            own.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for own in (self.query(self.norm(states)), keys)
        )
        scores = (
            query @ keys.mT / query.shape[-1] ** 0.5 - self.dislike_of_used[:, None, None] * uses[:, None]
        )
        return states + self.out((scores.softmax(-1) @ keys).transpose(1, 2).flatten(2))

    def step(self, states: Tensor, keys: Tensor, uses: Tensor) -> Tensor:
        """Return what `forward` does for one position, as (items, width), with no copy of the keys."""
        width = keys.shape[-1] // self.heads
        of_head = torch.eye(self.heads, device=keys.device).repeat_interleave(width, 1)
        scores = (self.query(self.norm(states)) * of_head) @ keys.mT / width**0.5
        weights = (scores - self.dislike_of_used[:, None] * uses).softmax(-1)
        return states[:, 0] + self.out(((weights @ keys) * of_head).sum(1))


class PointerDecoder(Decoder):
    """A causal transformer that chooses each token from the vector's shortlist.

    A candidate's key is made from its atom, and from what z says about it: its match with z, and with
    `readouts` linear images of z. Those start as estimates of where in the sentence each token stands.
    """

    def __init__(self, shape: Architecture, d_z: int, embeddings: Tensor, readouts: int) -> None:
        super().__init__(shape, d_z, _KNOWN_TOKENS)
        del self.to_logits
        self.shortlist = Shortlist(embeddings, d_z)
        self.readouts = nn.Linear(d_z, readouts * d_z, bias=False)
        self.from_atom = nn.Linear(d_z, shape.width, bias=False)
        self.from_evidence = nn.Sequential(
            nn.Linear(2 * readouts + 3, _EVIDENCE_WIDTH), nn.ReLU(), nn.Linear(_EVIDENCE_WIDTH, shape.width)
        )
        self.glimpses = nn.ModuleList(_Glimpse(shape) for _ in range(shape.layers))
        # Its last output weighs how often a candidate has been used.
        self.to_query = nn.Linear(shape.width, shape.width + 1)

    @torch.no_grad()
    def fit(self, vectors: Tensor, ids: Tensor) -> None:
        """Fit the whitening, the shortlist and the start of each readout."""
        self.mean.copy_(vectors.mean(0))
        self.whitening.copy_(self.shortlist.fit(vectors - self.mean, ids))
        white, present = (vectors - self.mean) @ self.whitening, ids != PAD
        lengths = present.sum(1, keepdim=True)
        place = (torch.arange(ids.shape[1], device=ids.device) + 0.5) / lengths
        for index, readout in enumerate(self.readouts.weight.split(len(self.mean)), 1):
            wave = present * (index * torch.pi * place).cos() / lengths
            found = regression(white, weighted_sums(self.shortlist.atoms, ids, wave)).T
            readout.copy_(found / found.square().sum(1).mean().sqrt())

    def condition(
        self, vectors: Tensor, noise: Tensor | None = None, including: Tensor | None = None
    ) -> Tensor:
        """Return (items, layers + candidates, width + 2): each layer's addend, then each candidate's key.

        A key is followed by the candidate's token ID, and by how often `step` has been fed it.
        """
        white = with_noise((vectors - self.mean) @ self.whitening, noise)
        tokens = self.shortlist(white, including)
        atoms = self.shortlist.atoms[tokens]
        images = torch.cat([white * self.shortlist.gains, self.readouts(white)], 1)
        matches = atoms @ images.unflatten(1, (-1, white.shape[1])).mT * _EVIDENCE_SCALE
        evidence = [matches, least_squares(atoms, matches), self.shortlist.prior[tokens, None]]
        known = functional.embedding(
            self.shortlist.ranks[tokens].clamp(max=_KNOWN_TOKENS - 1), self.embedding.tokens
        )
        keys = self.from_atom(atoms) * 4 + self.from_evidence(torch.cat(evidence, -1)) + known
        addends = (self.from_z(white) + self.unpack(white)).unflatten(-1, (len(self.layers), -1))
        candidates = functional.pad(torch.cat([keys, tokens[..., None]], -1), (0, 1))
        return torch.cat([functional.pad(addends, (0, 2)), candidates], 1)

    def _parts(self, conditions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return views of the addends, the keys and the candidates' token IDs."""
        addends, candidates = conditions[:, : len(self.layers)], conditions[:, len(self.layers) :]
        return addends[..., :_TOKEN], candidates[..., :_TOKEN], candidates[..., _TOKEN]

    def _logits(self, states: Tensor, keys: Tensor, uses: Tensor) -> Tensor:
        query = self.to_query(self.norm(states))
        return query[..., :-1] @ keys.mT * (2 / keys.shape[-1] ** 0.5) + (4 * query[..., -1:] - 2) * uses

    def forward(self, conditions: Tensor, ids: Tensor) -> Tensor:
        """Return the logits (items, positions, candidates) after each of `ids`."""
        addends, keys, tokens = self._parts(conditions)
        fed, keys = (tokens[:, None] == ids[..., None]).float(), keys.contiguous()
        states, uses = fed @ keys + self.embedding.positions[: ids.shape[1]], fed.cumsum(1)
        causal = torch.ones(ids.shape[1], ids.shape[1], dtype=torch.bool, device=ids.device).tril()
        for depth, (glimpse, layer) in enumerate(zip(self.glimpses, self.layers, strict=True)):
            states = layer(glimpse(states + addends[:, depth, None], keys, uses), causal)
        return self._logits(states, keys, uses)

    def step(self, conditions: Tensor, ids: Tensor, cache: Tensor, position: int) -> Tensor:
        """Feed each item one token, update `cache` and `conditions`, and return the candidates' logits."""
        addends, keys, tokens = self._parts(conditions)
        fed = (tokens == ids[:, None]).float()[:, None]
        uses = conditions[:, None, len(self.layers) :, _USES].add_(fed)
        states = fed @ keys + self.embedding.positions[position]
        for depth, (glimpse, layer) in enumerate(zip(self.glimpses, self.layers, strict=True)):
            glimpsed = glimpse.step(states + addends[:, depth, None], keys, uses)  # type: ignore[operator]
            states = layer.step(glimpsed, cache[depth, : position + 1])[:, None]  # type: ignore[operator]
        return self._logits(states, keys, uses)[:, 0]

    def tokens_at(self, conditions: Tensor, columns: Tensor) -> Tensor:
        """Return the token ID of each item's candidate in `columns` (items,)."""
        return self._parts(conditions)[2].gather(1, columns[:, None])[:, 0].long()

    def log_probability_given(self, vectors: Tensor, targets: Tensor, noise: Tensor | None = None) -> Tensor:
        """Return the log-probability of each padded row of `targets`, as (items,).

        The targets' tokens are put on the shortlist. Otherwise one that is missing would give no gradient.
        """
        conditions = self.condition(vectors, noise, targets)
        logits = self(conditions, functional.pad(targets[:, :-1], (1, 0), value=START))
        wanted = (self._parts(conditions)[2][:, None] == targets[..., None]) & (targets != PAD)[..., None]
        return (logits.log_softmax(-1) * wanted).sum((1, 2))

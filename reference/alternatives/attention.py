"""A second right solution, model-written from the docstrings alone."""

import math

import torch
from torch import Tensor, nn


def _softmax(scores: Tensor, mask: Tensor | None) -> Tensor:
    if mask is not None:
        scores = torch.where(mask, scores, torch.full_like(scores, -1e9))
    weights = (scores - scores.amax(-1, keepdim=True).detach()).exp()
    return weights / weights.sum(-1, keepdim=True)


def dot_attention(s: Tensor, states: Tensor, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
    alpha = _softmax((states * s[:, None]).sum(-1), mask)
    a = torch.zeros_like(s)
    for i in range(states.shape[1]):
        a = a + alpha[:, i, None] * states[:, i]
    return alpha, torch.hstack([a, s])


def causal_mask(n: int, device: torch.device | str | None = None) -> Tensor:
    mask = torch.zeros(n, n, dtype=torch.bool, device="cpu" if device is None else device)
    for row in range(n):
        mask[row, : row + 1] = True
    return mask


def scaled_dot_product_attention(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    weights = _softmax(torch.einsum("...qd,...kd->...qk", q / math.sqrt(q.shape[-1]), k), mask)
    return torch.einsum("...qk,...kv->...qv", weights, v), weights


def multi_head_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    Wq: Tensor,
    Wk: Tensor,
    Wv: Tensor,
    Wo: Tensor,
    heads: int,
    mask: Tensor | None = None,
) -> Tensor:
    size = q.shape[-1] // heads
    out = torch.zeros_like(q)
    for i in range(heads):
        part = slice(i * size, (i + 1) * size)
        head, _ = scaled_dot_product_attention(
            q @ Wq[:, part], k @ Wk[:, part], v @ Wv[:, part], mask
        )
        out = out + head @ Wo[part]
    return out


class Seq2Seq(nn.Module):
    def __init__(
        self,
        source_size: int,
        target_size: int,
        dim: int,
        hidden: int,
        attention: bool = True,
        start: int = 0,
    ) -> None:
        super().__init__()
        self.attention, self.start = (attention, start)
        self.source_embedding = nn.Embedding(source_size, dim)
        self.target_embedding = nn.Embedding(target_size, dim)
        self.encoder = nn.LSTM(dim, hidden, batch_first=True)
        self.decoder = nn.LSTM(dim, hidden, batch_first=True)
        self.output = nn.Linear(2 * hidden if attention else hidden, target_size)

    def forward(self, source: Tensor, lengths: Tensor, target: Tensor) -> Tensor:
        states, mask, state = self._encode(source, lengths)
        previous = torch.full_like(lengths, self.start)
        columns = []
        for t in range(target.shape[1]):
            logits, state = self._step(previous, state, states, mask)
            columns.append(logits)
            previous = target[:, t]
        return torch.stack(columns, 1)

    def greedy(self, source: Tensor, lengths: Tensor, steps: int) -> Tensor:
        out = source.new_zeros((len(source), steps))
        with torch.no_grad():
            states, mask, state = self._encode(source, lengths)
            previous = torch.full_like(lengths, self.start)
            for t in range(steps):
                logits, state = self._step(previous, state, states, mask)
                previous = logits.argmax(-1)
                out[:, t] = previous
        return out

    def _encode(
        self, source: Tensor, lengths: Tensor
    ) -> tuple[Tensor, Tensor, tuple[Tensor, Tensor]]:
        embedded = self.source_embedding(source)
        states = embedded.new_zeros((*source.shape, self.encoder.hidden_size))
        mask = torch.zeros_like(source, dtype=torch.bool)
        hs, cs = [], []
        for i in range(len(source)):
            n = int(lengths[i])
            row, (h, c) = self.encoder(embedded[i : i + 1, :n])
            states[i, :n] = row[0]
            mask[i, :n] = True
            hs.append(h)
            cs.append(c)
        return states, mask, (torch.cat(hs, 1), torch.cat(cs, 1))

    def _step(
        self, previous: Tensor, state: tuple[Tensor, Tensor], states: Tensor, mask: Tensor
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        out, state = self.decoder(self.target_embedding(previous[:, None]), state)
        features = out[:, 0]
        if self.attention:
            _, features = dot_attention(features, states, mask)
        return self.output(features), state

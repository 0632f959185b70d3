"""A second right solution, model-written from the docstrings alone."""

import math

import torch
from torch import Tensor, nn


def rnn_cell(x: Tensor, h: Tensor, W: Tensor, V: Tensor, b: Tensor) -> Tensor:
    return torch.addmm(b, torch.cat([x, h], 1), torch.cat([W, V], 0)).tanh()


def rnn_transducer(
    xs: Tensor, W: Tensor, V: Tensor, b_h: Tensor, U: Tensor, b_y: Tensor, h0: Tensor | None = None
) -> Tensor:
    B, T, _ = xs.shape
    h = xs.new_zeros((B, len(V))) if h0 is None else h0
    out = xs.new_empty((B, T, U.shape[1]))
    for t in range(T):
        h = rnn_cell(xs[:, t], h, W, V, b_h)
        out[:, t] = torch.tanh(h @ U + b_y)
    return out


def rnn_acceptor(xs: Tensor, lengths: Tensor, W: Tensor, V: Tensor, b: Tensor) -> Tensor:
    finals = []
    for i in range(len(xs)):
        h = xs.new_zeros((1, len(V)))
        for t in range(int(lengths[i])):
            h = rnn_cell(xs[i : i + 1, t], h, W, V, b)
        finals.append(h)
    return torch.cat(finals)


def rnn_backward(
    grad_h: Tensor, xs: Tensor, W: Tensor, V: Tensor, b: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    B, T, _ = xs.shape
    hs = xs.new_zeros((B, T + 1, len(V)))
    for t in range(T):
        hs[:, t + 1] = rnn_cell(xs[:, t], hs[:, t].clone(), W, V, b)
    deltas = xs.new_zeros((B, T, len(V)))
    dh = grad_h
    for t in range(T - 1, -1, -1):
        delta = dh * (1 - hs[:, t + 1]) * (1 + hs[:, t + 1])
        deltas[:, t] = delta
        dh = delta @ V.T
    dW = torch.einsum("btd,bth->dh", xs, deltas)
    dV = torch.einsum("btg,bth->gh", hs[:, :T], deltas)
    return deltas @ W.T, dW, dV, deltas.sum((0, 1))


def lstm_cell(
    x: Tensor, h: Tensor, c: Tensor, W: Tensor, V: Tensor, b: Tensor
) -> tuple[Tensor, Tensor]:
    H = h.shape[1]

    def block(j: int) -> Tensor:
        columns = slice(j * H, (j + 1) * H)
        return b[columns] + h @ V[:, columns] + x @ W[:, columns]

    new_c = block(0).sigmoid() * block(2).tanh() + block(1).sigmoid() * c
    return block(3).sigmoid() * new_c.tanh(), new_c


def lstm(
    xs: Tensor, W: Tensor, V: Tensor, b: Tensor, state: tuple[Tensor, Tensor] | None = None
) -> tuple[Tensor, tuple[Tensor, Tensor]]:
    B, T, _ = xs.shape
    if state is None:
        state = xs.new_zeros((B, len(V))), xs.new_zeros((B, len(V)))
    hs = xs.new_empty((B, T, len(V)))
    for t in range(T):
        state = lstm_cell(xs[:, t], state[0], state[1], W, V, b)
        hs[:, t] = state[0]
    return hs, state


class RecurrentTagger(nn.Module):
    def __init__(self, vocab_size: int, dim: int, hidden: int, tags: int) -> None:
        super().__init__()
        self.E = nn.Parameter(torch.randn(vocab_size, dim))
        self.W = nn.Parameter(torch.randn(dim, 4 * hidden) / math.sqrt(dim + hidden))
        self.V = nn.Parameter(torch.randn(hidden, 4 * hidden) / math.sqrt(dim + hidden))
        self.b = nn.Parameter(torch.zeros(4 * hidden))
        self.U = nn.Parameter(torch.randn(hidden, tags) / math.sqrt(hidden))
        self.b_y = nn.Parameter(torch.zeros(tags))

    def forward(self, ids: Tensor) -> Tensor:
        hs, _ = lstm(self.E[ids], self.W, self.V, self.b)
        return torch.einsum("bth,hk->btk", hs, self.U) + self.b_y

    def probabilities(self, ids: Tensor) -> Tensor:
        logits = self.forward(ids)
        weights = (logits - logits.amax(-1, keepdim=True)).exp()
        return weights / weights.sum(-1, keepdim=True)


class RecurrentClassifier(nn.Module):
    def __init__(self, vocab_size: int, dim: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.E = nn.Parameter(torch.randn(vocab_size, dim))
        self.W = nn.Parameter(torch.randn(dim, 4 * hidden) / math.sqrt(dim + hidden))
        self.V = nn.Parameter(torch.randn(hidden, 4 * hidden) / math.sqrt(dim + hidden))
        # The forget gates start mostly open, so that early words get a gradient.
        self.b = nn.Parameter(torch.tensor([0.0, 2.0, 0.0, 0.0]).repeat_interleave(hidden))
        self.U = nn.Parameter(torch.randn(hidden, classes) / math.sqrt(hidden))
        self.b_y = nn.Parameter(torch.zeros(classes))

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        h = self.E.new_zeros((len(ids), len(self.V)))
        c = torch.zeros_like(h)
        for t in range(int(lengths.max())):
            new_h, c = lstm_cell(self.E[ids[:, t]], h, c, self.W, self.V, self.b)
            h = torch.where((lengths > t)[:, None], new_h, h)
        return h @ self.U + self.b_y

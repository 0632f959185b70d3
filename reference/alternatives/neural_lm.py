"""A second right solution, model-written from the docstrings alone."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

NONLINEARITIES: dict[str, Callable[[Tensor], Tensor]] = {
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "relu": torch.relu,
}


def _first_layer(ids: Tensor, E: Tensor, W: Tensor, b: Tensor) -> Tensor:
    d = E.shape[1]
    total = b
    for j in range(ids.shape[-1]):
        total = total + E[ids[..., j]] @ W[j * d : (j + 1) * d]
    return total


def new_matrix(rows: int, columns: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(rows, columns)))


class NeuralLM(nn.Module):
    def __init__(
        self, vocab_size: int, k: int, d: int, d1: int, d2: int, activation: str = "tanh"
    ) -> None:
        super().__init__()
        self.g = NONLINEARITIES[activation]
        self.E = nn.Parameter(torch.randn(vocab_size, d))
        self.W1, self.b1 = (new_matrix(k * d, d1), nn.Parameter(torch.zeros(d1)))
        self.W2, self.b2 = (new_matrix(d1, d2), nn.Parameter(torch.zeros(d2)))
        self.W3, self.b3 = (new_matrix(d2, vocab_size), nn.Parameter(torch.zeros(vocab_size)))

    def forward(self, context: Tensor) -> Tensor:
        first = self.g(_first_layer(context, self.E, self.W1, self.b1))
        second = self.g(first @ self.W2 + self.b2)
        return second @ self.W3 + self.b3

    def probabilities(self, context: Tensor) -> Tensor:
        logits = self.forward(context)
        weights = (logits - logits.amax(-1, keepdim=True)).exp()
        return weights / weights.sum(-1, keepdim=True)


def tag_windows(ids: Tensor, radius: int, pad_id: int) -> Tensor:
    out = ids.new_full((len(ids), 2 * radius + 1), pad_id)
    for t in range(len(ids)):
        low, high = max(0, t - radius), min(len(ids), t + radius + 1)
        out[t, low - t + radius : high - t + radius] = ids[low:high]
    return out


class WindowClassifier(nn.Module):
    def __init__(self, vocab_size: int, width: int, d: int, hidden: int, num_labels: int) -> None:
        super().__init__()
        self.width = width
        self.E = nn.Parameter(torch.randn(vocab_size, d))
        self.W1, self.b1 = (new_matrix(width * d, hidden), nn.Parameter(torch.zeros(hidden)))
        self.W2, self.b2 = (new_matrix(hidden, num_labels), nn.Parameter(torch.zeros(num_labels)))

    def forward(self, windows: Tensor) -> Tensor:
        return _first_layer(windows, self.E, self.W1, self.b1).tanh() @ self.W2 + self.b2

    def tag(self, ids: Tensor, pad_id: int) -> Tensor:
        windows = tag_windows(ids, (self.width - 1) // 2, pad_id)
        return torch.stack([self.forward(window) for window in windows])


def transfer_embeddings(
    E_target: Tensor, target_vocab: dict[str, int], E_source: Tensor, source_vocab: dict[str, int]
) -> Tensor:
    out = E_target.detach().clone()
    for word, row in source_vocab.items():
        if word in target_vocab:
            out[target_vocab[word]] = E_source[row].detach()
    return out

"""A second right solution, model-written from the docstrings alone."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "hard_tanh": F.hardtanh,
    "relu": torch.relu,
}


def mlp_forward(
    x: Tensor, weights: list[Tensor], biases: list[Tensor | None], activation: str = "relu"
) -> Tensor:
    h = x
    for i, (W, b) in enumerate(zip(weights, biases, strict=False)):
        if i > 0:
            h = ACTIVATIONS[activation](h)
        h = torch.einsum("...i,io->...o", h, W)
        if b is not None:
            h = h + b
    return h


def mlp_backward(
    x: np.ndarray,
    W1: np.ndarray,
    b1: np.ndarray,
    W2: np.ndarray,
    b2: np.ndarray,
    targets: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    dW1, db1, dW2, db2 = (np.zeros_like(p) for p in (W1, b1, W2, b2))
    for row, target in zip(x, targets, strict=False):
        hidden = np.tanh(row @ W1 + b1)
        logits = hidden @ W2 + b2
        error = np.exp(logits - logits.max())
        error /= error.sum()
        error[target] -= 1
        back = (W2 @ error) * (1 - hidden) * (1 + hidden)
        dW2 += np.outer(hidden, error)
        db2 += error
        dW1 += np.outer(row, back)
        db1 += back
    return dW1 / len(x), db1 / len(x), dW2 / len(x), db2 / len(x)


def dense_parameter_count(sizes: Sequence[int], bias: bool = False) -> int:
    total = 0
    for i in range(1, len(sizes)):
        total += (sizes[i - 1] + int(bias)) * sizes[i]
    return total


def xavier_uniform(n: int, m: int, generator: torch.Generator) -> Tensor:
    device = generator.device
    size = torch.rand(n, m, generator=generator, device=device, dtype=torch.float32)
    sign = 2 * torch.randint(2, (n, m), generator=generator, device=device) - 1
    return sign * size * math.sqrt(6 / (n + m))


def dropout_mask(h: Tensor, keep_prob: float, generator: torch.Generator | None) -> Tensor:
    return h.new_empty(h.shape).bernoulli_(keep_prob, generator=generator)


def dropout(
    h: Tensor, keep_prob: float, training: bool, generator: torch.Generator | None
) -> Tensor:
    if not training or keep_prob == 1:
        return h.clone()
    return (h * (1 / keep_prob)).masked_fill(dropout_mask(h, keep_prob, generator) == 0, 0)


def step_network(xs: Tensor, ys: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    # Unit 0 is the constant 1/2, and unit i steps from ys[i - 1] to ys[i].
    n = len(xs)
    W1, b1, w2 = xs.new_zeros(1, n), xs.new_zeros(n), xs.new_zeros(n)
    w2[0] = 2 * ys[0]
    for i in range(1, n):
        gap = xs[i] - xs[i - 1]
        W1[0, i] = 60 / gap
        b1[i] = -60 * xs[i - 1] / gap - 20
        w2[i] = ys[i] - ys[i - 1]
    return W1, b1, w2, xs.new_zeros(())


class MLP(nn.Module):
    def __init__(
        self,
        sizes: Sequence[int],
        bias: bool = True,
        activations: Sequence[str] | None = None,
        keep_probs: Sequence[float] | None = None,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        self.activations = list(activations or ["relu"] * (len(sizes) - 2))
        self.keep_probs = list(keep_probs or [1.0] * (len(sizes) - 2))
        self.weights = nn.ParameterList((torch.empty(n, m) for n, m in itertools.pairwise(sizes)))
        self.biases = nn.ParameterList(torch.empty(m) for m in sizes[1:] if bias)
        with torch.no_grad():
            self.reset_parameters(generator or torch.default_generator)

    def reset_parameters(self, generator: torch.Generator) -> None:
        for W in self.weights:
            W.data.copy_(xavier_uniform(W.shape[0], W.shape[1], generator))
        for b in self.biases:
            b.data.fill_(0)

    def forward(self, x: Tensor, generator: torch.Generator | None = None) -> Tensor:
        h = x.reshape(-1, x.shape[-1])
        for i, W in enumerate(self.weights):
            h = torch.addmm(self.biases[i], h, W) if len(self.biases) else torch.mm(h, W)
            if i < len(self.weights) - 1:
                h = ACTIVATIONS[self.activations[i]](h)
                h = dropout(h, self.keep_probs[i], self.training, generator)
        return h.reshape(*x.shape[:-1], -1)

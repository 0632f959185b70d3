"""A second right solution, model-written from the docstrings alone."""

import torch
from torch import Tensor


def sigmoid(x: Tensor) -> Tensor:
    return torch.exp(-torch.logaddexp(torch.zeros_like(x), -x))


def tanh(x: Tensor) -> Tensor:
    grown = torch.expm1(2 * x.clamp(-20, 20))
    return grown / (grown + 2)


def hard_tanh(x: Tensor) -> Tensor:
    out = x.clone()
    out[x < -1] = -1
    out[x > 1] = 1
    return out


def relu(x: Tensor) -> Tensor:
    return (x + x.abs()) / 2


def softmax(x: Tensor, dim: int = -1) -> Tensor:
    rows = x.transpose(dim, -1)
    powers = torch.exp(rows - rows.max(-1, keepdim=True).values)
    return (powers * powers.sum(-1, keepdim=True).reciprocal()).transpose(dim, -1)


def log_softmax(x: Tensor, dim: int = -1) -> Tensor:
    shifted = x - x.detach().amax(dim, keepdim=True)
    return shifted - torch.logsumexp(shifted, dim, keepdim=True)


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    total = logits.new_zeros(())
    for row, target in zip(logits, targets, strict=False):
        total = total + torch.logsumexp(row - row[target], 0)
    return total / len(targets)

"""A second right solution, model-written from the docstrings alone."""

import math

import torch
from torch import Tensor


def affine(x: Tensor, W: Tensor, b: Tensor) -> Tensor:
    return torch.stack([(x * W[:, j]).sum(-1) + b[j] for j in range(W.shape[1])], dim=-1)


def predict_probability(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
    score = (x * w).sum(-1) + b
    return 1 / (1 + torch.exp(-score.clamp(min=-80)))


def predict_sign(scores: Tensor) -> Tensor:
    signs = torch.ones_like(scores, dtype=torch.int64)
    signs[scores < 0] = -1
    return signs


def predict_class(scores: Tensor) -> Tensor:
    best = scores[..., 0]
    winner = torch.zeros_like(best, dtype=torch.int64)
    for c in range(1, scores.shape[-1]):
        winner = winner.masked_fill(scores[..., c] > best, c)
        best = torch.maximum(best, scores[..., c])
    return winner


def xor_features(x: Tensor) -> Tensor:
    out = x.new_empty(x.shape)
    out[:, 0] = x.prod(1)
    out[:, 1] = x.sum(1)
    return out


def xor_separator() -> tuple[Tensor, Tensor]:
    return torch.tensor([-5.0, 2.0], dtype=torch.float32), torch.tensor(-2.0, dtype=torch.float32)


def xor_network() -> tuple[Tensor, Tensor, Tensor, Tensor]:
    # The two units add up to |x1 - x2|.
    W1 = torch.tensor([[1, -1], [-1, 1]]).float()
    return W1, torch.zeros(2).float(), torch.ones(2).float(), torch.tensor(-1).float()


def letter_bigram_counts(text: str) -> Tensor:
    table = torch.zeros(28, 28, dtype=torch.float32)
    previous = None
    for character in text.lower():
        symbol = "abcdefghijklmnopqrstuvwxyz ".find(character) % 28
        if previous is not None:
            table[previous, symbol] += 1
        previous = symbol
    return table.flatten()


def naive_bayes_fit(
    X: Tensor, y: Tensor, num_classes: int, alpha: float = 1.0
) -> tuple[Tensor, Tensor]:
    log_prior = X.new_empty(num_classes)
    pixel_prob = X.new_empty(num_classes, X.shape[1])
    for c in range(num_classes):
        rows = X.detach()[y == c]
        log_prior[c] = math.log(len(rows)) - math.log(len(X))
        pixel_prob[c] = (rows.sum(0) + alpha) / (len(rows) + 2 * alpha)
    return log_prior, pixel_prob


def naive_bayes_log_posterior(X: Tensor, log_prior: Tensor, pixel_prob: Tensor) -> Tensor:
    joint = X.new_empty(len(X), len(log_prior))
    for c, p in enumerate(pixel_prob):
        joint[:, c] = log_prior[c] + torch.where(X > 0.5, p, 1 - p).log().sum(1)
    return joint - joint.logsumexp(1, keepdim=True)

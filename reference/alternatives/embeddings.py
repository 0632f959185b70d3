"""A second right solution, model-written from the docstrings alone."""

import math

import torch
from torch import Tensor, nn


def _cosines(E: Tensor, v: Tensor) -> list[float]:
    rows, v = E.detach().double(), v.detach().double()
    return [float(row @ v) / math.sqrt(float(row @ row) * float(v @ v)) for row in rows]


def one_hot(ids: Tensor, size: int) -> Tensor:
    flat = ids.reshape(-1)
    out = torch.zeros(len(flat), size, dtype=torch.float32, device=ids.device)
    out[torch.arange(len(flat), device=ids.device), flat] = 1.0
    return out.reshape(*ids.shape, size)


def encode_sum(ids: Tensor, size: int) -> Tensor:
    out = torch.zeros(*ids.shape[:-1], size, dtype=torch.float32, device=ids.device)
    for j in range(ids.shape[-1]):
        out += one_hot(ids[..., j], size)
    return out


def encode_concat(ids: Tensor, size: int) -> Tensor:
    k = ids.shape[-1]
    out = torch.zeros(*ids.shape[:-1], k * size, dtype=torch.float32, device=ids.device)
    return out.scatter_(-1, ids + size * torch.arange(k, device=ids.device), 1.0)


def embed_sum(ids: Tensor, E: Tensor) -> Tensor:
    return encode_sum(ids, len(E)).to(E.dtype) @ E


def embed_concat(ids: Tensor, E: Tensor) -> Tensor:
    k, d = ids.shape[-1], E.shape[1]
    out = E.new_empty((*ids.shape[:-1], k * d))
    for j in range(k):
        out[..., j * d : (j + 1) * d] = E[ids[..., j]]
    return out


def nearest_words(E: Tensor, index: int, k: int) -> list[int]:
    cosines = _cosines(E, E[index])
    others = [i for i in range(len(E)) if i != index]
    others.sort(key=lambda i: cosines[i])
    return others[::-1][:k]


def analogy(E: Tensor, a: int, b: int, c: int) -> int:
    cosines = _cosines(E, E[c].double() + E[b].double() - E[a].double())
    return max((cosines[i], i) for i in range(len(E)) if i not in (a, b, c))[1]


def pca_project(E: Tensor, dims: int = 2) -> Tensor:
    rows = E.detach().double()
    centred = rows - rows.sum(0) / len(rows)
    _, vectors = torch.linalg.eigh(centred.T @ centred / (len(rows) - 1))
    out = E.new_empty((len(E), dims))
    for j in range(dims):
        out[:, j] = centred @ vectors[:, -1 - j]
    return out


def vector_quantize(z: Tensor, codebook: Tensor) -> tuple[Tensor, Tensor]:
    with torch.no_grad():
        indices = torch.zeros(z.shape[:-1], dtype=torch.int64, device=z.device)
        best = ((z - codebook[0]) ** 2).sum(-1)
        for i in range(1, len(codebook)):
            distance = ((z - codebook[i]) ** 2).sum(-1)
            indices = indices.masked_fill(distance < best, i)
            best = torch.minimum(best, distance)
    return indices, codebook.index_select(0, indices.reshape(-1)).reshape(z.shape)


class DeepAveragingNetwork(nn.Module):
    def __init__(self, vocab_size: int, dim: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.E = nn.Parameter(torch.randn(vocab_size, dim))
        self.W1 = nn.Parameter(torch.randn(dim, hidden) / math.sqrt(dim))
        self.b1 = nn.Parameter(torch.zeros(hidden))
        self.W2 = nn.Parameter(torch.randn(hidden, classes) / math.sqrt(hidden))
        self.b2 = nn.Parameter(torch.zeros(classes))

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        x = self.E.new_zeros((len(ids), self.E.shape[1]))
        for i in range(len(ids)):
            n = int(lengths[i])
            x[i] = self.E[ids[i, :n]].sum(0) / n
        return (x @ self.W1 + self.b1).clamp(min=0) @ self.W2 + self.b2

"""A second right solution, model-written from the docstrings alone."""

import math

import torch
from torch import Tensor, nn


def _attend(
    layer: nn.MultiheadAttention, x: Tensor, memory: Tensor, allowed: Tensor | None
) -> Tensor:
    Wq, Wk, Wv = layer.in_proj_weight.chunk(3)
    bq, bk, bv = layer.in_proj_bias.chunk(3)
    q, k, v = x @ Wq.T + bq, memory @ Wk.T + bk, memory @ Wv.T + bv
    size = layer.head_dim
    heads = []
    for i in range(layer.num_heads):
        part = slice(i * size, (i + 1) * size)
        scores = q[..., part] @ k[..., part].mT / math.sqrt(size)
        if allowed is not None:
            scores = scores.masked_fill(~allowed, -math.inf)
        heads.append(scores.softmax(-1) @ v[..., part])
    out: Tensor = layer.out_proj(torch.cat(heads, -1))
    return out


def positional_encoding(length: int, dim: int) -> Tensor:
    rows = []
    for pos in range(length):
        row = []
        for column in range(0, dim, 2):
            angle = pos * math.exp(-math.log(10000) * column / dim)
            row += [math.sin(angle), math.cos(angle)]
        rows.append(row)
    return torch.tensor(rows, dtype=torch.float32, device="cpu")


def layer_norm(x: Tensor, gain: Tensor, bias: Tensor, eps: float = 1e-05) -> Tensor:
    D = x.shape[-1]
    shifted = x - x[..., :1]
    centred = shifted - shifted.sum(-1, keepdim=True) / D
    variance = (centred * centred).sum(-1, keepdim=True) / D
    return bias + centred * torch.rsqrt(variance + eps) * gain


def feed_forward(x: Tensor, W1: Tensor, b1: Tensor, W2: Tensor, b2: Tensor) -> Tensor:
    hidden = torch.addmm(b1, x.reshape(-1, x.shape[-1]), W1).clamp(min=0)
    return torch.addmm(b2, hidden, W2).reshape(x.shape)


class EncoderLayer(nn.Module):
    def __init__(self, dim: int, heads: int, hidden: int) -> None:
        super().__init__()
        self.self_attn = nn.MultiheadAttention(dim, heads, batch_first=True)
        self.linear1, self.linear2 = (nn.Linear(dim, hidden), nn.Linear(hidden, dim))
        self.norm1, self.norm2 = (nn.LayerNorm(dim), nn.LayerNorm(dim))

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        x = self.norm1(x + _attend(self.self_attn, x, x, None if mask is None else mask[:, None]))
        one, two = self.linear1, self.linear2
        out: Tensor = self.norm2(
            x + feed_forward(x, one.weight.T, one.bias, two.weight.T, two.bias)
        )
        return out


class DecoderLayer(nn.Module):
    def __init__(self, dim: int, heads: int, hidden: int) -> None:
        super().__init__()
        self.self_attn = nn.MultiheadAttention(dim, heads, batch_first=True)
        self.cross_attn = nn.MultiheadAttention(dim, heads, batch_first=True)
        self.linear1, self.linear2 = (nn.Linear(dim, hidden), nn.Linear(hidden, dim))
        self.norm1, self.norm2, self.norm3 = (nn.LayerNorm(dim) for _ in range(3))

    def forward(self, y: Tensor, memory: Tensor, mask: Tensor | None = None) -> Tensor:
        positions = torch.arange(y.shape[1], device=y.device)
        y = self.norm1(y + _attend(self.self_attn, y, y, positions[:, None] >= positions))
        allowed = None if mask is None else mask[:, None]
        y = self.norm2(y + _attend(self.cross_attn, y, memory, allowed))
        out: Tensor = self.norm3(y + self.linear2(self.linear1(y).clamp(min=0)))
        return out


class Transformer(nn.Module):
    def __init__(
        self,
        source_size: int,
        target_size: int,
        dim: int,
        heads: int,
        hidden: int,
        layers: int,
        start: int = 0,
    ) -> None:
        super().__init__()
        self.dim, self.start = (dim, start)
        self.source_embedding = nn.Embedding(source_size, dim)
        self.target_embedding = nn.Embedding(target_size, dim)
        self.encoder = nn.ModuleList(EncoderLayer(dim, heads, hidden) for _ in range(layers))
        self.decoder = nn.ModuleList(DecoderLayer(dim, heads, hidden) for _ in range(layers))
        self.output = nn.Linear(dim, target_size)

    def forward(self, source: Tensor, lengths: Tensor, target: Tensor) -> Tensor:
        memory, mask = self._encode(source, lengths)
        inputs = target.roll(1, 1)
        inputs[:, 0] = self.start
        return self._decode(inputs, memory, mask)

    def greedy(self, source: Tensor, lengths: Tensor, steps: int) -> Tensor:
        tokens = source.new_full((len(source), steps + 1), self.start)
        with torch.no_grad():
            memory, mask = self._encode(source, lengths)
            for t in range(1, steps + 1):
                tokens[:, t] = self._decode(tokens[:, :t], memory, mask)[:, -1].argmax(-1)
        return tokens[:, 1:]

    def _encode(self, source: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        longest = int(lengths.max())
        mask = torch.arange(longest, device=source.device) < lengths[:, None]
        x = self.source_embedding(source[:, :longest])
        x = x + positional_encoding(longest, self.dim).to(x)
        for layer in self.encoder:
            x = layer(x, mask)
        return x, mask

    def _decode(self, inputs: Tensor, memory: Tensor, mask: Tensor) -> Tensor:
        y = self.target_embedding(inputs)
        y = y + positional_encoding(inputs.shape[1], self.dim).to(y)
        for layer in self.decoder:
            y = layer(y, memory, mask)
        logits: Tensor = self.output(y)
        return logits

"""The Transformer: positions, layer normalisation, both kinds of layer, and the whole model.

In this course a mask's True means "may attend". In the boolean masks that nn.MultiheadAttention
takes, `attn_mask` and `key_padding_mask`, it means the opposite.
"""

import torch
from torch import Tensor, nn


def positional_encoding(length: int, dim: int) -> Tensor:
    """Return the (length, dim) float32 table whose row `pos` encodes that position, from 0.

    Column 2i holds sin(pos / 10000^(2i / dim)), and column 2i + 1 the cosine of the same angle.
    Moving on by k positions then rotates each pair of columns by an angle that depends on k alone.
    length ≥ 1, and dim ≥ 2 is even.

    Off limits: nothing.

    >>> positional_encoding(2, 4).round(decimals=2)
    tensor([[0.0000, 1.0000, 0.0000, 1.0000],
            [0.8400, 0.5400, 0.0100, 1.0000]])
    """
    raise NotImplementedError


def layer_norm(x: Tensor, gain: Tensor, bias: Tensor, eps: float = 1e-5) -> Tensor:
    """Return gain · (x − μ) / √(σ² + eps) + bias, with μ and σ² taken over the last axis.

    x and the result: (..., D). gain, bias: (D,). eps > 0. σ² is the mean of (x − μ)², so it divides
    by D, where `torch.var` by default divides by D − 1. A row may be constant, or nearly so,
    but in float32 |μ| is at most 20 √(σ² + eps).

    Off limits: the library's layer, group, instance, batch and RMS norms.

    >>> layer_norm(torch.tensor([[1.0, 7.0], [5.0, 5.0]]), torch.ones(2), torch.zeros(2), eps=16)
    tensor([[-0.6000,  0.6000],
            [ 0.0000,  0.0000]])
    """
    raise NotImplementedError


def feed_forward(x: Tensor, W1: Tensor, b1: Tensor, W2: Tensor, b2: Tensor) -> Tensor:
    """Return relu(x @ W1 + b1) @ W2 + b2: the same small network at each position by itself.

    x and the result: (..., D). W1: (D, H). b1: (H,). W2: (H, D). b2: (D,).

    Off limits: nothing.

    >>> W1, W2 = torch.tensor([[1.0, -1.0]]), torch.ones(2, 1)
    >>> feed_forward(torch.tensor([[-3.0], [2.0]]), W1, torch.zeros(2), W2, torch.zeros(1))  # |x|
    tensor([[3.],
            [2.]])
    """
    raise NotImplementedError


class EncoderLayer(nn.Module):
    """Self-attention and a feed-forward network, each followed by "Add & Norm". Write `forward`.

        x ← norm1(x + self_attn(queries, keys and values from x))
        x ← norm2(x + linear2(relu(linear1(x))))

    There is no dropout. Unlike `multi_head_attention`, the attention's projections have biases.
    nn.MultiheadAttention returns a pair whose first item is the output. In its masks True means
    "may not attend", the opposite of this course's. Its scores, masked or not, are within ±1e4.

    Off limits: nn.Transformer's layers and stacks.

    >>> layer = EncoderLayer(dim=512, heads=8, hidden=2048)
    >>> sum(p.numel() for p in layer.parameters()), layer(torch.zeros(2, 3, 512)).shape
    (3152384, torch.Size([2, 3, 512]))
    """

    def __init__(self, dim: int, heads: int, hidden: int) -> None:
        super().__init__()
        self.self_attn = nn.MultiheadAttention(dim, heads, batch_first=True)
        self.linear1, self.linear2 = nn.Linear(dim, hidden), nn.Linear(hidden, dim)
        self.norm1, self.norm2 = nn.LayerNorm(dim), nn.LayerNorm(dim)

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        """Map (B, N, dim) to (B, N, dim).

        mask: (B, N), boolean, with a True in every row. True marks the positions that may be
        attended to, and None allows all. It hides keys only: a masked position still asks its
        query, and gets its output like any other.
        """
        raise NotImplementedError


class DecoderLayer(nn.Module):
    """Causal self-attention, attention to the encoder, and a feed-forward network. Write `forward`.

        y ← norm1(y + self_attn(queries, keys and values from y))
        y ← norm2(y + cross_attn(queries from y, keys and values from memory))
        y ← norm3(y + linear2(relu(linear1(y))))

    The self-attention is always causal: a position attends to itself and to earlier ones. There is
    no dropout. In nn.MultiheadAttention's masks True means "may not attend", the opposite of this
    course's. The attention scores, masked or not, are within ±1e4.

    Off limits: nn.Transformer's layers and stacks.

    >>> layer = DecoderLayer(dim=512, heads=8, hidden=2048)
    >>> y, memory = torch.zeros(2, 3, 512), torch.zeros(2, 5, 512)
    >>> sum(p.numel() for p in layer.parameters()), layer(y, memory).shape
    (4204032, torch.Size([2, 3, 512]))
    """

    def __init__(self, dim: int, heads: int, hidden: int) -> None:
        super().__init__()
        self.self_attn = nn.MultiheadAttention(dim, heads, batch_first=True)
        self.cross_attn = nn.MultiheadAttention(dim, heads, batch_first=True)
        self.linear1, self.linear2 = nn.Linear(dim, hidden), nn.Linear(hidden, dim)
        self.norm1, self.norm2, self.norm3 = (nn.LayerNorm(dim) for _ in range(3))

    def forward(self, y: Tensor, memory: Tensor, mask: Tensor | None = None) -> Tensor:
        """Map y (B, T, dim) and the encoder's output, memory (B, N, dim), to (B, T, dim).

        mask: (B, N), boolean, with a True in every row. True marks the positions of `memory` that
        may be attended to, and None allows all.
        """
        raise NotImplementedError


class Transformer(nn.Module):
    """The whole encoder-decoder model. Write `forward` and `greedy`.

    The source is embedded, `positional_encoding` is added, and the encoder's layers are applied in
    order. What the last one gives is the memory, for every layer of the decoder. The decoder reads
    the target one step late: first the token `start`, at position 0, then each target token but the
    last. These are embedded, get their positions too, and pass through the decoder's layers and
    `output`. The embeddings are not scaled, and there is no dropout and no further norm.

    source: (B, N) ids. lengths: (B,), from 1 to N, in any order. The first lengths[b] tokens of
    row b are real. The rest are padding, which may hold any valid ids and must have no effect.

    Off limits: nn.Transformer, nn.TransformerEncoder and nn.TransformerDecoder.

    >>> model = Transformer(source_size=5, target_size=7, dim=8, heads=2, hidden=16, layers=2)
    >>> source, lengths = torch.tensor([[1, 2, 3], [4, 0, 0]]), torch.tensor([3, 1])
    >>> target = model.greedy(source, lengths, steps=4)
    >>> logits = model(source, lengths, target)
    >>> logits.shape, torch.equal(logits.argmax(-1), target)
    (torch.Size([2, 4, 7]), True)
    """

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
        self.dim, self.start = dim, start
        self.source_embedding = nn.Embedding(source_size, dim)
        self.target_embedding = nn.Embedding(target_size, dim)
        self.encoder = nn.ModuleList(EncoderLayer(dim, heads, hidden) for _ in range(layers))
        self.decoder = nn.ModuleList(DecoderLayer(dim, heads, hidden) for _ in range(layers))
        self.output = nn.Linear(dim, target_size)

    def forward(self, source: Tensor, lengths: Tensor, target: Tensor) -> Tensor:
        """Map target ids (B, T) to logits (B, T, target_size).

        Step t scores the choices for target[:, t], given the source and target[:, :t]. The target
        comes as it is, without `start`: the shift is yours to make.
        """
        raise NotImplementedError

    def greedy(self, source: Tensor, lengths: Tensor, steps: int) -> Tensor:
        """Return (B, steps) target ids, each with the highest logit given those before it.

        steps ≥ 1. The result does not begin with an added `start`. Any id may be chosen, that of
        `start` too, and none ends the decoding early. At a tie, any of the best will do.
        """
        raise NotImplementedError

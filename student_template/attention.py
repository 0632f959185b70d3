"""Attention: weighted sums whose weights come from the input itself.

A mask is boolean, and True means "may attend". Masked entries get the weight 0, and the other
weights still sum to 1. Every query may attend to something. Scores, masked or not, are within ±1e4.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


def dot_attention(s: Tensor, states: Tensor, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """Let the decoder's state s attend to the encoder's states h₁ … h_N. Return (α, [a; s]).

    The scores are eᵢ = s · hᵢ, unscaled and within ±1e4. Then α = softmax(e) and a = Σ αᵢ hᵢ.
    s: (B, H). states: (B, N, H). α: (B, N). [a; s]: (B, 2H), with a first.

    mask: (B, N), boolean, with a True in every row. True means "may attend": the softmax is over
    those states alone, and the others get the weight 0. None allows all.

    Off limits: the library's attention routines and layers.

    >>> s, states = torch.tensor([[1.0, 0.0]]), torch.tensor([[[2.0, 0.0], [2.0, 6.0], [9.0, 9.0]]])
    >>> dot_attention(s, states, torch.tensor([[True, True, False]]))
    (tensor([[0.5000, 0.5000, 0.0000]]), tensor([[2., 3., 1., 0.]]))
    """
    raise NotImplementedError


def causal_mask(n: int, device: torch.device | str | None = None) -> Tensor:
    """Return the (n, n) boolean mask that lets each position attend to itself and to earlier ones.

    Rows are queries and columns are keys, and True means "may attend". n ≥ 1. The mask is on
    `device`, or on the CPU if that is None.

    Off limits: nn.Transformer.generate_square_subsequent_mask.

    >>> causal_mask(2)
    tensor([[ True, False],
            [ True,  True]])
    """
    raise NotImplementedError


def scaled_dot_product_attention(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Return (output, weights), where weights = softmax(q kᵀ / √dk) and output = weights @ v.

    q: (..., Tq, dk). k: (..., Tk, dk). v: (..., Tk, dv). All three have the same leading axes.
    output: (..., Tq, dv). weights: (..., Tq, Tk), and each query's weights sum to 1. The scores
    q kᵀ / √dk are within ±1e4.

    mask: boolean, of any shape that broadcasts to the weights', such as (Tk,), (Tq, Tk) or
    (B, 1, Tk). True means "may attend": the softmax is over those keys alone, and the others get
    the weight 0. Every query may attend to at least one key. None allows all.

    Off limits: the library's attention routines and layers.

    >>> q, k, v = torch.ones(2, 4), torch.ones(2, 4), torch.tensor([[2.0], [6.0]])
    >>> output, weights = scaled_dot_product_attention(q, k, v, causal_mask(2))
    >>> output.tolist(), weights.tolist()
    ([[2.0], [4.0]], [[1.0, 0.0], [0.5, 0.5]])
    """
    raise NotImplementedError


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
    """Return [head₁; …; head_h] @ Wo, where headᵢ = Attention(q @ Wqᵢ, k @ Wkᵢ, v @ Wvᵢ).

    q and the result: (B, Tq, D). k, v: (B, Tk, D). Each W is (D, D), and `heads` divides D. Wqᵢ is
    the i-th block of D / heads neighbouring columns of Wq, and likewise for Wk and Wv. Attention is
    the output of `scaled_dot_product_attention`, so each head divides its scores by √(D / heads).
    The scores are within ±1e4.

    mask: (Tq, Tk) or (B, Tq, Tk), boolean, the same for all heads. True means "may attend", which
    is the opposite of nn.MultiheadAttention's convention. Every query may attend to at least one
    key. None allows all.

    Off limits: nn.MultiheadAttention and F.multi_head_attention_forward.

    >>> q, k = torch.tensor([[[99.0, -99.0]]]), torch.tensor([[[1.0, 2.0], [3.0, 4.0]]])
    >>> I = torch.eye(2)
    >>> multi_head_attention(q, k, k, I, I, I, I, heads=2)  # The heads pick different keys.
    tensor([[[3., 2.]]])
    """

    raise NotImplementedError


class Seq2Seq(nn.Module):
    """An LSTM encoder and decoder, with or without attention. Write `forward` and `greedy`.

    The encoder starts from zeros and reads the embedded source. The decoder starts from the
    encoder's h and c after the source's last real token. It reads the embedded target one step
    late: first the token `start`, then each target token but the last. Call its h at step t sₜ.

    Without attention, the logits at step t are output(sₜ), so all that the decoder knows of the
    source has passed through one state: the bottleneck. With attention they are output([aₜ; sₜ]),
    from `dot_attention` over the encoder's h at each real token. aₜ is not fed back to the decoder.

    source: (B, N) ids. lengths: (B,), from 1 to N, in any order. The first lengths[b] tokens of
    row b are real. The rest are padding, which may hold any valid ids and must have no effect.

    Off limits: nothing.

    >>> model = Seq2Seq(source_size=5, target_size=7, dim=4, hidden=6)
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
        hidden: int,
        attention: bool = True,
        start: int = 0,
    ) -> None:
        super().__init__()
        self.attention, self.start = attention, start
        self.source_embedding = nn.Embedding(source_size, dim)
        self.target_embedding = nn.Embedding(target_size, dim)
        self.encoder = nn.LSTM(dim, hidden, batch_first=True)
        self.decoder = nn.LSTM(dim, hidden, batch_first=True)
        self.output = nn.Linear(2 * hidden if attention else hidden, target_size)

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

"""Recurrent networks: the basic RNN, its gradients through time, and the LSTM.

The slides write Wx for column vectors. Here vectors are rows, so it is x @ W.
"""

import math

import torch
from torch import Tensor, nn


def rnn_cell(x: Tensor, h: Tensor, W: Tensor, V: Tensor, b: Tensor) -> Tensor:
    """Return the next state, tanh(x @ W + h @ V + b).

    x: (B, D). h: (B, H). W: (D, H). V: (H, H). b: (H,). The result is (B, H).

    Off limits: nn.RNNCell and nn.RNN.

    >>> x, h = torch.tensor([[1.0, 2.0]]), torch.tensor([[0.5]])
    >>> rnn_cell(x, h, torch.tensor([[1.0], [-1.0]]), torch.tensor([[2.0]]), torch.tensor([1.0]))
    tensor([[0.7616]])
    """
    # BEGIN SOLUTION
    return torch.tanh(x @ W + h @ V + b)
    # END SOLUTION


def rnn_transducer(
    xs: Tensor, W: Tensor, V: Tensor, b_h: Tensor, U: Tensor, b_y: Tensor, h0: Tensor | None = None
) -> Tensor:
    """Read a sequence, and return one output for each step. All steps share the same weights.

    Step t computes h ← tanh(xs[:, t] @ W + h @ V + b_h), and then from that new state the output
    tanh(h @ U + b_y). The state starts as h0, or as zeros if h0 is None.
    xs: (B, T, D). W: (D, H). V: (H, H). b_h: (H,). U: (H, O). b_y: (O,). h0: (B, H).
    The result is (B, T, O).

    The tanh on the output is the slide's. Scores for a softmax would go without it.

    Off limits: nn.RNN.

    >>> one, zero = torch.ones(1, 1), torch.zeros(1)
    >>> rnn_transducer(torch.tensor([[[1.0], [0.0]]]), one, one, zero, one, zero)
    tensor([[[0.6420],
             [0.5663]]])
    """
    # BEGIN SOLUTION
    h = xs.new_zeros(len(xs), len(V)) if h0 is None else h0
    ys = []
    for x in xs.unbind(dim=1):
        h = rnn_cell(x, h, W, V, b_h)
        ys.append(torch.tanh(h @ U + b_y))
    return torch.stack(ys, dim=1)
    # END SOLUTION


def rnn_acceptor(xs: Tensor, lengths: Tensor, W: Tensor, V: Tensor, b: Tensor) -> Tensor:
    """Read each sequence of a padded batch, and return the state after its own last step.

    The state starts as zeros, and each step is `rnn_cell`. Sequence i is xs[i, :lengths[i]]. The
    rest of the row is padding: any values up to 1e4 in size, which affect neither the result nor
    the gradients. xs: (B, T, D). lengths: (B,), int64, each from 1 to T, in any order.
    W: (D, H). V: (H, H). b: (H,). The result is (B, H).

    Off limits: nn.RNN.

    >>> xs, one = torch.tensor([[[1.0], [99.0]], [[1.0], [0.0]]]), torch.ones(1, 1)
    >>> rnn_acceptor(xs, torch.tensor([1, 2]), one, one, torch.zeros(1))
    tensor([[0.7616],
            [0.6420]])
    """
    # BEGIN SOLUTION
    h = xs.new_zeros(len(xs), len(V))
    for t, x in enumerate(xs.unbind(dim=1)):
        running = t < lengths[:, None]
        h = torch.where(running, rnn_cell(x, h, W, V, b), h)
    return h
    # END SOLUTION


def rnn_backward(
    grad_h: Tensor, xs: Tensor, W: Tensor, V: Tensor, b: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return (dxs, dW, dV, db) by backpropagation through time, worked out by hand.

    The network starts from a state of zeros and applies `rnn_cell` to all T steps of xs. `grad_h`
    is the gradient of a loss at the last state, and the loss depends on nothing else. Each result
    is the loss's gradient for that argument, and has its shape. Those of W, V and b are sums over
    the steps and the batch. grad_h: (B, H). xs: (B, T, D). W: (D, H). V: (H, H). b: (H,).

    Each step back goes through V once more, so that the gradient vanishes if V is small and can
    explode if it is large. Let it: do not clip or truncate.

    Off limits: autograd.

    >>> one, xs = torch.ones(1, 1), torch.zeros(1, 3, 1)
    >>> dxs, dW, dV, db = rnn_backward(one, xs, one, 0.5 * one, torch.zeros(1))
    >>> dxs.flatten(), db
    (tensor([0.2500, 0.5000, 1.0000]), tensor([1.7500]))
    """
    # BEGIN SOLUTION
    T = xs.shape[1]
    hs = [torch.zeros_like(grad_h)]  # Step t turns hs[t] into hs[t + 1].
    for t in range(T):
        hs.append(rnn_cell(xs[:, t], hs[t], W, V, b))

    dxs, dW, dV, db = (torch.zeros_like(each) for each in (xs, W, V, b))
    dh = grad_h
    for t in reversed(range(T)):
        dz = dh * (1 - hs[t + 1] ** 2)
        dxs[:, t] = dz @ W.T
        dW += xs[:, t].T @ dz
        dV += hs[t].T @ dz
        db += dz.sum(dim=0)
        dh = dz @ V.T
    return dxs, dW, dV, db
    # END SOLUTION


def lstm_cell(
    x: Tensor, h: Tensor, c: Tensor, W: Tensor, V: Tensor, b: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the next hidden state and cell state of an LSTM, as (h, c).

    x @ W + h @ V + b has four blocks of H columns, in the order i, f, g, o: the input gate, the
    forget gate, the candidate and the output gate. Then

        c ← σ(f) ⊙ c + σ(i) ⊙ tanh(g)
        h ← σ(o) ⊙ tanh(c), with the new c.

    x: (B, D). h, c: (B, H). W: (D, 4H). V: (H, 4H). b: (4H,). Despite its name, an open forget gate
    (σ(f) = 1) keeps the cell. With the input gate shut as well the token is skipped, and with both
    open the cell adds up a bag of words. A gate may be open or shut hard, by a value of ±1,000
    before the σ, and the gradients must still be right.

    Off limits: nn.LSTMCell and nn.LSTM.

    >>> one, zeros = torch.ones(1, 1), torch.zeros(1, 4)
    >>> lstm_cell(one, one, 2 * one, zeros, zeros, torch.tensor([0.0, 20.0, 20.0, 0.0]))
    (tensor([[0.4933]]), tensor([[2.5000]]))
    """
    # BEGIN SOLUTION
    i, f, g, o = (x @ W + h @ V + b).chunk(4, dim=1)
    new_c = f.sigmoid() * c + i.sigmoid() * g.tanh()
    new_h = o.sigmoid() * new_c.tanh()
    return new_h, new_c
    # END SOLUTION


def lstm(
    xs: Tensor, W: Tensor, V: Tensor, b: Tensor, state: tuple[Tensor, Tensor] | None = None
) -> tuple[Tensor, tuple[Tensor, Tensor]]:
    """Apply `lstm_cell` to each step of xs in turn, and return (hs, (h, c)).

    xs: (B, T, D). W: (D, 4H). V: (H, 4H). b: (4H,). `state` is the pair (h, c) to start from, each
    (B, H), or None for zeros. hs is (B, T, H) and holds the hidden state after each step. (h, c) is
    the state after the last, from which another call can go on. Gradients flow through both the
    state that is given and the one that is returned: detaching is the caller's choice.

    Off limits: nn.LSTM.

    >>> zeros, b = torch.zeros(1, 4), torch.full((4,), 20.0)  # Every step adds 1 to the cell.
    >>> hs, (h, c) = lstm(torch.zeros(1, 3, 1), zeros, zeros, b)
    >>> hs.flatten(), c
    (tensor([0.7616, 0.9640, 0.9951]), tensor([[3.]]))
    """
    # BEGIN SOLUTION
    zeros = xs.new_zeros(len(xs), len(V))
    h, c = (zeros, zeros) if state is None else state
    hs = []
    for x in xs.unbind(dim=1):
        h, c = lstm_cell(x, h, c, W, V, b)
        hs.append(h)
    return torch.stack(hs, dim=1), (h, c)
    # END SOLUTION


class RecurrentTagger(nn.Module):
    """A transducer: a score for each tag at each step. Write `forward` and `probabilities`.

    Look each id up in E, run `lstm` over the embeddings with W, V and b from a state of zeros, and
    map each step's hidden state h to the logits h @ U + b_y. No id is special. If the tags are the
    words themselves and each step's target is the next word, this is a language model.

    Off limits: nothing.

    >>> model = RecurrentTagger(vocab_size=10, dim=4, hidden=8, tags=3)
    >>> ids = torch.tensor([[3, 0, 6, 2]])
    >>> model(ids).shape, round(model.probabilities(ids)[0, 0].sum().item(), 4)
    (torch.Size([1, 4, 3]), 1.0)
    """

    def __init__(self, vocab_size: int, dim: int, hidden: int, tags: int) -> None:
        super().__init__()
        self.E = nn.Parameter(torch.randn(vocab_size, dim))
        self.W = nn.Parameter(torch.randn(dim, 4 * hidden) / math.sqrt(dim + hidden))
        self.V = nn.Parameter(torch.randn(hidden, 4 * hidden) / math.sqrt(dim + hidden))
        self.b = nn.Parameter(torch.zeros(4 * hidden))
        self.U = nn.Parameter(torch.randn(hidden, tags) / math.sqrt(hidden))
        self.b_y = nn.Parameter(torch.zeros(tags))

    def forward(self, ids: Tensor) -> Tensor:
        """Map ids (B, T) to logits (B, T, tags)."""
        # BEGIN SOLUTION
        hs, _ = lstm(self.E[ids], self.W, self.V, self.b)
        return hs @ self.U + self.b_y
        # END SOLUTION

    def probabilities(self, ids: Tensor) -> Tensor:
        """Map ids (B, T) to (B, T, tags): the softmax of each step's logits, which may be large."""
        # BEGIN SOLUTION
        return self(ids).softmax(dim=-1)
        # END SOLUTION


class RecurrentClassifier(nn.Module):
    """An acceptor: one label for a whole sentence. Write `forward`.

    Look each id up in E, run `lstm` over the embeddings with W, V and b from a state of zeros, and
    map the hidden state h after the sentence's own last word to the logits h @ U + b_y.

    Off limits: nothing.

    >>> model = RecurrentClassifier(vocab_size=10, dim=4, hidden=8, classes=3)
    >>> logits = model(torch.tensor([[3, 6, 0], [3, 6, 9]]), torch.tensor([2, 2]))
    >>> logits.shape, torch.allclose(logits[0], logits[1], atol=1e-6)
    (torch.Size([2, 3]), True)
    """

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
        """Map ids (B, T) and lengths (B,), each from 1 to T in any order, to logits (B, classes).

        Sentence i is ids[i, :lengths[i]]. The rest of the row is padding, which may hold any ids of
        the vocabulary. No id is special: 0 is a word like the others.
        """
        # BEGIN SOLUTION
        hs, _ = lstm(self.E[ids], self.W, self.V, self.b)
        h = hs[torch.arange(len(ids), device=ids.device), lengths - 1]
        return h @ self.U + self.b_y
        # END SOLUTION

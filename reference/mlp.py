"""Multi-layer perceptrons: both passes, their size, initialisation and dropout."""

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
    """Apply each layer, h ← g(h @ W + b), starting from h = x. The last layer has no g.

    x: (..., d_in). `weights` and `biases` have one entry a layer, and there is at least one. Each W
    is (inputs, outputs), and each b is (outputs,) or None for no bias. `activation` names g, and is
    a key of ACTIVATIONS. The result is (..., d_out). Layers may share one W or b.

    Off limits: nothing.

    >>> W1, b1, W2 = torch.ones(2, 2), torch.tensor([0.0, -1.0]), torch.tensor([[1.0], [-2.0]])
    >>> mlp_forward(torch.tensor([[0.0, 1.0], [1.0, 1.0]]), [W1, W2], [b1, None])
    tensor([[1.],
            [0.]])
    """
    # BEGIN SOLUTION
    h = x
    for layer, (W, b) in enumerate(zip(weights, biases, strict=True), start=1):
        h = h @ W if b is None else h @ W + b
        if layer < len(weights):
            h = ACTIVATIONS[activation](h)
    return h
    # END SOLUTION


def mlp_backward(
    x: np.ndarray,
    W1: np.ndarray,
    b1: np.ndarray,
    W2: np.ndarray,
    b2: np.ndarray,
    targets: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return (dW1, db1, dW2, db2), worked out by hand in NumPy.

    They are the gradients of the mean cross-entropy between `targets` and the logits
    tanh(x @ W1 + b1) @ W2 + b2, and each has the shape and dtype of its parameter.
    x: (B, D). W1: (D, H). b1: (H,). W2: (H, C). b2: (C,). targets: (B,), int64.
    Logits may be as large as 1e3.

    Off limits: autograd.

    >>> x, W1, W2 = np.array([[2.0]]), np.zeros((1, 1)), np.array([[1.0, -1.0]])
    >>> mlp_backward(x, W1, np.zeros(1), W2, np.zeros(2), np.array([0]))
    (array([[-2.]]), array([-1.]), array([[0., 0.]]), array([-0.5,  0.5]))
    """
    # BEGIN SOLUTION
    h = np.tanh(x @ W1 + b1)
    logits = h @ W2 + b2
    e = np.exp(logits - logits.max(axis=1, keepdims=True))
    p = e / e.sum(axis=1, keepdims=True)

    one_hot = np.eye(len(b2), dtype=x.dtype)[targets]
    dlogits = (p - one_hot) / len(x)
    dz = (dlogits @ W2.T) * (1 - h**2)
    return x.T @ dz, dz.sum(axis=0), h.T @ dlogits, dlogits.sum(axis=0)
    # END SOLUTION


def dense_parameter_count(sizes: Sequence[int], bias: bool = False) -> int:
    """Return the number of weights, and of biases if `bias`, in a fully connected network.

    `sizes` has at least two entries: the input's size, then each layer's output size.

    The slide gives 1,777,152 for 28×28 → 768 → 768 → 768 → 10, but its four terms add up to
    1,789,440. The slide's total is right for 768 inputs, and 28×28 is 784.

    Off limits: nothing.

    >>> dense_parameter_count([784, 768, 768, 768, 10])
    1789440
    >>> dense_parameter_count([768, 768, 768, 768, 10])
    1777152
    """
    # BEGIN SOLUTION
    return sum(n * m + (m if bias else 0) for n, m in itertools.pairwise(sizes))
    # END SOLUTION


def xavier_uniform(n: int, m: int, generator: torch.Generator) -> Tensor:
    """Return an (n, m) float32 matrix of independent draws, uniform on [−ε, ε], ε = √6 / √(m + n).

    Draw from `generator` alone, and put the result on `generator.device`. Only the distribution
    counts: no particular numbers are expected from a seed.

    Off limits: nn.init.xavier_* and nn.init.kaiming_*.

    >>> W = xavier_uniform(2, 4, torch.Generator().manual_seed(0))  # ε = 1
    >>> W.shape, bool(W.abs().max() <= 1)
    (torch.Size([2, 4]), True)
    """
    # BEGIN SOLUTION
    epsilon = math.sqrt(6) / math.sqrt(m + n)
    u = torch.rand(n, m, generator=generator, device=generator.device)
    return epsilon * (2 * u - 1)
    # END SOLUTION


def dropout_mask(h: Tensor, keep_prob: float, generator: torch.Generator | None) -> Tensor:
    """Return a mask with the shape, dtype and device of h, whose entries are independent.

    Each is 1 with probability `keep_prob` (the slide's r, 0 < r ≤ 1) and 0 otherwise. Draw from
    `generator` alone; to PyTorch, None means the global one. Only the distribution counts: no
    particular mask is expected from a seed. The mask needs no gradient.

    Off limits: the library's dropout.

    >>> dropout_mask(torch.zeros(3), 1.0, torch.Generator())
    tensor([1., 1., 1.])
    """
    # BEGIN SOLUTION
    u = torch.rand(h.shape, generator=generator, device=h.device)
    return (u < keep_prob).to(h.dtype)
    # END SOLUTION


def dropout(
    h: Tensor, keep_prob: float, training: bool, generator: torch.Generator | None
) -> Tensor:
    """Return mask · h / keep_prob in training, with a mask as `dropout_mask` draws it; else h.

    The slide has mask ⊙ h alone. Practice also divides by the chance to keep, so that each unit
    keeps its expected value and evaluation needs no change. Note that PyTorch's own `p` is the
    chance to drop. Here too only the mask's distribution counts, and `generator` may be None.

    Off limits: the library's dropout.

    >>> set(dropout(torch.ones(100), 0.25, True, torch.Generator().manual_seed(0)).tolist())
    {0.0, 4.0}
    """
    # BEGIN SOLUTION
    if not training:
        return h
    return dropout_mask(h, keep_prob, generator) * h / keep_prob
    # END SOLUTION


def step_network(xs: Tensor, ys: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Build by hand a network f(x) = σ(x @ W1 + b1) @ w2 + b2 that passes through given points.

    xs, ys: (N,), float64, N ≥ 1. xs lies within ±1e3 and rises by at least 1e-3 from each point to
    the next. ys lies within ±10. Return (W1, b1, w2, b2) in float64, with shapes (1, H), (H,), (H,)
    and (), for any H from 1 to N.

    f(xs[i]) must be within 1e-3 of ys[i]. Between two neighbouring points, f must stay within 1e-3
    of the interval between their values. A steep enough sigmoid is a step, and steps can follow
    any continuous function: that is the universal approximation theorem. No gradient is needed.

    Off limits: nothing.

    >>> xs, ys = torch.tensor([[0.0, 1.0, 2.0], [5.0, -1.0, 3.0]], dtype=torch.float64)
    >>> W1, b1, w2, b2 = step_network(xs, ys)
    >>> (torch.sigmoid(xs[:, None] @ W1 + b1) @ w2 + b2).round(decimals=2).tolist()
    [5.0, -1.0, 3.0]
    """
    # BEGIN SOLUTION
    # Unit i steps from the previous value to ys[i], just before xs[i].
    steepness = 1e5
    W1 = torch.full_like(xs, steepness)[None]
    b1 = -steepness * (xs - 5e-4)
    w2 = torch.diff(ys, prepend=ys.new_zeros(1))
    return W1, b1, w2, ys.new_zeros(())
    # END SOLUTION


class MLP(nn.Module):
    """A multi-layer perceptron with dropout. Write `reset_parameters` and `forward`.

    `sizes` lists the input's size, then each layer's output size. Hidden layer i computes
    dropout(g(h @ weights[i] + biases[i])), where g is ACTIVATIONS[activations[i]] and the chance to
    keep is keep_probs[i]. The last layer has neither g nor dropout, and gives the logits. Without
    `bias`, `biases` is empty.

    Masks and initial weights need only the right distribution: no particular numbers are expected
    from a seed, and you may draw them in any order.

    Off limits: nn.init.xavier_*, and the library's dropout, which takes no generator.

    >>> model = MLP([784, 30, 6], bias=False)
    >>> sum(p.numel() for p in model.parameters()), model(torch.zeros(5, 784)).shape
    (23700, torch.Size([5, 6]))
    """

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
        self.weights = nn.ParameterList(torch.empty(n, m) for n, m in itertools.pairwise(sizes))
        self.biases = nn.ParameterList(torch.empty(m) for m in sizes[1:] if bias)
        with torch.no_grad():
            self.reset_parameters(generator or torch.default_generator)

    def reset_parameters(self, generator: torch.Generator) -> None:
        """Fill each weight matrix in place as `xavier_uniform` would, and each bias with zeros.

        This is always called under `torch.no_grad()`, also on a model that has been used. The
        parameters may hold anything beforehand, even NaN, as `torch.empty` leaves them.
        """
        # BEGIN SOLUTION
        for W in self.weights:
            W.copy_(xavier_uniform(W.shape[0], W.shape[1], generator))
        for b in self.biases:
            b.zero_()
        # END SOLUTION

    def forward(self, x: Tensor, generator: torch.Generator | None = None) -> Tensor:
        """Map (..., sizes[0]) to (..., sizes[-1]).

        Dropout acts only if `self.training`, and draws from `generator`. Pass it on as it is:
        to PyTorch, None means the global one.
        """
        # BEGIN SOLUTION
        h = x
        for i, W in enumerate(self.weights):
            h = h @ W + self.biases[i] if self.biases else h @ W
            if i < len(self.activations):
                h = ACTIVATIONS[self.activations[i]](h)
                h = dropout(h, self.keep_probs[i], self.training, generator)
        return h
        # END SOLUTION

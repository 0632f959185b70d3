"""Activation functions, softmax and the cross-entropy loss."""

import torch
from torch import Tensor


def sigmoid(x: Tensor) -> Tensor:
    """Return σ(x) = 1 / (1 + exp(−x)) for each element of x, which has any shape.

    Values and gradients must be finite and right for |x| up to 1e4, and at 0. Mind that exp(−x)
    overflows for very negative x, and that the slope of abs(x) at 0 is not ±1.

    Off limits: the libraries' sigmoid, logsigmoid and tanh.

    >>> sigmoid(torch.tensor([-1e4, 0.0, 2.0]))
    tensor([0.0000, 0.5000, 0.8808])
    """
    raise NotImplementedError


def tanh(x: Tensor) -> Tensor:
    """Return tanh(x) = (exp(2x) − 1) / (exp(2x) + 1) for each element of x, which has any shape.

    Values and gradients must be finite and right for |x| up to 1e4, and at 0.

    Off limits: the libraries' tanh.

    >>> tanh(torch.tensor([-1e4, 0.0, 1.0]))
    tensor([-1.0000,  0.0000,  0.7616])
    """
    raise NotImplementedError


def hard_tanh(x: Tensor) -> Tensor:
    """Return −1 where x < −1, 1 where x > 1, and x elsewhere. x has any shape, and |x| ≤ 1e4.

    Off limits: the library's hardtanh.

    >>> hard_tanh(torch.tensor([-3.0, 0.5, 2.0]))
    tensor([-1.0000,  0.5000,  1.0000])
    """
    raise NotImplementedError


def relu(x: Tensor) -> Tensor:
    """Return max(0, x) for each element of x. x has any shape, and |x| ≤ 1e4.

    The only kink is at 0 itself: the gradient must be right for x as near to it as ±1e-30.

    Off limits: the library's relu and its relatives (leaky_relu, prelu, threshold).

    >>> relu(torch.tensor([-2.0, 0.0, 3.0]))
    tensor([0., 0., 3.])
    """
    raise NotImplementedError


def softmax(x: Tensor, dim: int = -1) -> Tensor:
    """Return exp(x) / Σ exp(x), where the sum runs along axis `dim`. The shape stays.

    `dim` is any axis, counted from either end. Magnitudes reach 1e4 and differ from one slice to
    the next. An entry of −inf gets probability 0, and gradients stay finite; every slice has a
    finite entry.

    Off limits: the libraries' softmax, log_softmax and softmin.

    >>> softmax(torch.tensor([[1.0, 2.0, 3.0], [1e4, 1e4, -torch.inf]]))
    tensor([[0.0900, 0.2447, 0.6652],
            [0.5000, 0.5000, 0.0000]])
    """
    raise NotImplementedError


def log_softmax(x: Tensor, dim: int = -1) -> Tensor:
    """Return log(softmax(x, dim)), also where the probability is too small for a float.

    The inputs are as for `softmax`. An entry of −inf stays −inf, and gradients stay finite.

    Off limits: the libraries' log_softmax, cross_entropy, softmax and softmin.

    >>> log_softmax(torch.tensor([0.0, -1000.0]))
    tensor([    0., -1000.])
    """
    raise NotImplementedError


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """Return the mean over the batch of −log softmax(logits[i])[targets[i]].

    logits: (B, C), finite, with magnitudes up to 1e4. targets: (B,), int64 from 0 to C − 1.
    The result is a tensor of shape ().

    Off limits: the library's cross_entropy and nll_loss.

    >>> cross_entropy(torch.zeros(2, 4), torch.tensor([0, 3]))  # log 4
    tensor(1.3863)
    """
    raise NotImplementedError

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
    # BEGIN SOLUTION
    negative = x < 0
    e = torch.exp(torch.where(negative, x, -x))  # at most 1, so it cannot overflow
    return torch.where(negative, e, 1.0) / (1 + e)
    # END SOLUTION


def tanh(x: Tensor) -> Tensor:
    """Return tanh(x) = (exp(2x) − 1) / (exp(2x) + 1) for each element of x, which has any shape.

    Values and gradients must be finite and right for |x| up to 1e4, and at 0.

    Off limits: the libraries' tanh.

    >>> tanh(torch.tensor([-1e4, 0.0, 1.0]))
    tensor([-1.0000,  0.0000,  0.7616])
    """
    # BEGIN SOLUTION
    return 2 * torch.sigmoid(2 * x) - 1
    # END SOLUTION


def hard_tanh(x: Tensor) -> Tensor:
    """Return −1 where x < −1, 1 where x > 1, and x elsewhere. x has any shape, and |x| ≤ 1e4.

    Off limits: the library's hardtanh.

    >>> hard_tanh(torch.tensor([-3.0, 0.5, 2.0]))
    tensor([-1.0000,  0.5000,  1.0000])
    """
    # BEGIN SOLUTION
    return x.clamp(-1, 1)
    # END SOLUTION


def relu(x: Tensor) -> Tensor:
    """Return max(0, x) for each element of x. x has any shape, and |x| ≤ 1e4.

    The only kink is at 0 itself: the gradient must be right for x as near to it as ±1e-30.

    Off limits: the library's relu and its relatives (leaky_relu, prelu, threshold).

    >>> relu(torch.tensor([-2.0, 0.0, 3.0]))
    tensor([0., 0., 3.])
    """
    # BEGIN SOLUTION
    return x.clamp(min=0)
    # END SOLUTION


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
    # BEGIN SOLUTION
    e = torch.exp(x - x.amax(dim, keepdim=True))
    return e / e.sum(dim, keepdim=True)
    # END SOLUTION


def log_softmax(x: Tensor, dim: int = -1) -> Tensor:
    """Return log(softmax(x, dim)), also where the probability is too small for a float.

    The inputs are as for `softmax`. An entry of −inf stays −inf, and gradients stay finite.

    Off limits: the libraries' log_softmax, cross_entropy, softmax and softmin.

    >>> log_softmax(torch.tensor([0.0, -1000.0]))
    tensor([    0., -1000.])
    """
    # BEGIN SOLUTION
    shifted = x - x.amax(dim, keepdim=True)
    return shifted - shifted.exp().sum(dim, keepdim=True).log()
    # END SOLUTION


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """Return the mean over the batch of −log softmax(logits[i])[targets[i]].

    logits: (B, C), finite, with magnitudes up to 1e4. targets: (B,), int64 from 0 to C − 1.
    The result is a tensor of shape ().

    Off limits: the library's cross_entropy and nll_loss.

    >>> cross_entropy(torch.zeros(2, 4), torch.tensor([0, 3]))  # log 4
    tensor(1.3863)
    """
    # BEGIN SOLUTION
    log_p = torch.log_softmax(logits, dim=1)
    return -log_p.gather(1, targets[:, None]).mean()
    # END SOLUTION

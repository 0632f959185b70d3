"""Linear classifiers, the xor problem, features of text, and Naive Bayes."""

import itertools
import string

import torch
import torch.nn.functional as F
from torch import Tensor


def affine(x: Tensor, W: Tensor, b: Tensor) -> Tensor:
    """Return the scores x @ W + b.

    x: (..., Din). W: (Din, Dout). b: (Dout,). The result is (..., Dout).

    The slides write both W·x and x·W. Here vectors are always rows, so column j of W belongs to
    output j. PyTorch's own layers store the transpose.

    Off limits: the library's linear and nn.Linear.

    >>> W = torch.tensor([[1.0, 0.0, 1.0], [0.0, 1.0, 1.0]])
    >>> affine(torch.tensor([2.0, 3.0]), W, torch.tensor([0.0, 0.0, 10.0]))
    tensor([ 2.,  3., 15.])
    """
    raise NotImplementedError


def predict_probability(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
    """Return σ(x @ w + b), the probability that a binary classifier gives the positive class.

    x: (..., D). w: (D,). b: (). The result is (...). Values must be right for scores x @ w + b up
    to ±1e4, and gradients for scores up to ±30.

    Off limits: nothing.

    >>> x = torch.tensor([[1.0, 1.0], [3.0, 1.0]])
    >>> predict_probability(x, torch.tensor([1.0, -2.0]), torch.tensor(1.0))
    tensor([0.5000, 0.8808])
    """
    raise NotImplementedError


def predict_sign(scores: Tensor) -> Tensor:
    """Return +1 where the score is ≥ 0 and −1 elsewhere, as int64 in the shape of `scores`.

    The scores are finite floats of any shape, and may be as near to 0 as a float can be. A
    classifier has to choose: unlike the sign of mathematics, it gives +1 at 0, and at −0.0 too.

    Off limits: nothing.

    >>> predict_sign(torch.tensor([-0.1, 0.0, 2.5]))
    tensor([-1,  1,  1])
    """
    raise NotImplementedError


def predict_class(scores: Tensor) -> Tensor:
    """Return the index of the highest score along the last axis, and the first one if several tie.

    scores: (..., C), floats with magnitudes up to 1e4. The result is (...), int64. Only equal
    scores tie: the smallest gap decides. A prediction needs no softmax, whose rounding can merge
    close scores.

    Off limits: nothing.

    >>> predict_class(torch.tensor([[-3.0, -2.0, -1.0], [0.0, 7.0, 7.0]]))
    tensor([2, 1])
    """
    raise NotImplementedError


def xor_features(x: Tensor) -> Tensor:
    """Map each row (x1, x2) to φ(x1, x2) = [x1·x2, x1 + x2].

    x: (B, 2), any real numbers. The result is (B, 2). No line separates the four points of xor,
    but one separates their features.

    Off limits: nothing.

    >>> xor_features(torch.tensor([[0.0, 1.0], [1.0, 1.0], [2.0, -3.0]]))
    tensor([[ 0.,  1.],
            [ 1.,  2.],
            [-6., -1.]])
    """
    raise NotImplementedError


def xor_separator() -> tuple[Tensor, Tensor]:
    """Return (w, b) of a linear classifier that computes xor from `xor_features`.

    w: (2,). b: (). Both are float32 tensors. The score xor_features(x) @ w + b, computed in
    float32, must be ≥ 0 at x = (0, 1) and (1, 0), and < 0 at (0, 0) and (1, 1). Any such answer is
    right, and pencil and paper will find one.

    Off limits: nothing.

    >>> w, b = xor_separator()
    >>> x = torch.tensor([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])
    >>> xor_features(x) @ w + b >= 0
    tensor([False,  True,  True, False])
    """
    raise NotImplementedError


def xor_network() -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return (W1, b1, w2, b2) of a network that computes xor, with two hidden units as features.

    W1: (2, 2). b1: (2,). w2: (2,). b2: (). All are float32 tensors. The score
    relu(x @ W1 + b1) @ w2 + b2, computed in float32, must be ≥ 0 at x = (0, 1) and (1, 0), and < 0
    at (0, 0) and (1, 1). Any such answer is right.

    Off limits: nothing.

    >>> W1, b1, w2, b2 = xor_network()
    >>> x = torch.tensor([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])
    >>> torch.relu(x @ W1 + b1) @ w2 + b2 >= 0
    tensor([False,  True,  True, False])
    """
    raise NotImplementedError


def letter_bigram_counts(text: str) -> Tensor:
    """Count the pairs of neighbouring characters in `text.lower()`, as a (784,) float32 tensor.

    There are 28 symbols: a to z are 0 to 25, the space " " is 26, and any other character is 27,
    be it a digit, a tab or an é. A pair counts at index 28·first + second. Pairs overlap, and
    nothing is padded, stripped or dropped, so a text of fewer than two characters gives zeros.

    The result x is a sum of one-hot vectors, so x @ W adds up one row of W for each pair.

    Off limits: nothing.

    >>> x = letter_bigram_counts("Aaab!")  # aa, aa, ab, b!
    >>> {index: count for index, count in enumerate(x.tolist()) if count}
    {0: 2.0, 1: 1.0, 55: 1.0}
    """
    raise NotImplementedError


def naive_bayes_fit(
    X: Tensor, y: Tensor, num_classes: int, alpha: float = 1.0
) -> tuple[Tensor, Tensor]:
    """Estimate Naive Bayes for binary pixels by counting, and return (log_prior, pixel_prob).

    X: (N, D), floats that are 0 or 1. y: (N,), int64 from 0 to C − 1, where C = `num_classes`, and
    every class occurs. alpha > 0. If class c has n_c rows, and pixel d is 1 in `on` of them:

        log_prior[c] = log(n_c / N)                  shape (C,), natural log, not smoothed
        pixel_prob[c, d] = (on + α) / (n_c + 2α)     shape (C, D)

    Both have the dtype of X and its full precision. Mind that an int64 tensor becomes float32 when
    it is divided or meets a Python float. α may be as small as 1e-20, and a tiny probability must
    be right relative to its own size, since its log is taken later. No gradient is needed.

    Off limits: nothing.

    >>> X = torch.tensor([[1.0, 0.0], [1.0, 1.0], [0.0, 1.0]])
    >>> log_prior, pixel_prob = naive_bayes_fit(X, torch.tensor([0, 0, 1]), 2)
    >>> log_prior.exp()
    tensor([0.6667, 0.3333])
    >>> pixel_prob
    tensor([[0.7500, 0.5000],
            [0.3333, 0.6667]])
    """
    raise NotImplementedError


def naive_bayes_log_posterior(X: Tensor, log_prior: Tensor, pixel_prob: Tensor) -> Tensor:
    """Return log P(class c | row n of X) under Naive Bayes, with shape (N, C).

    X: (N, D), floats that are 0 or 1. log_prior: (C,), the natural logs of probabilities that sum
    to 1. pixel_prob: (C, D), strictly between 0 and 1, though it may be as small as 1e-30.

    Given the class, pixels are independent: pixel d is 1 with probability pixel_prob[c, d], and 0
    otherwise. P(c | x) is proportional to the prior times the probability of every pixel's value,
    on or off, and sums to 1 over the classes. With 784 pixels that product is too small for a
    float, but the result must stay finite and right. X needs no gradient; the other two do.

    Off limits: nothing.

    >>> log_prior = torch.tensor([0.5, 0.5]).log()
    >>> pixel_prob = torch.tensor([[0.8, 0.5], [0.4, 0.75]])
    >>> X = torch.tensor([[1.0, 0.0]])  # 0.8 · 0.5 against 0.4 · 0.25
    >>> naive_bayes_log_posterior(X, log_prior, pixel_prob).exp()
    tensor([[0.8000, 0.2000]])
    """
    raise NotImplementedError

"""Filters for signals and images, and the convolution and pooling layers of a CNN."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor


def moving_average(a: np.ndarray, r: int) -> np.ndarray:
    """Return the mean of each run of 2r + 1 neighbours: c[i] = mean(a[i], ..., a[i + 2r]).

    NumPy. a: (n,), with r ≥ 0 and n > 2r. Only whole runs count, so the result is (n − 2r,).

    Off limits: the libraries' convolutions, correlations, uniform filters and average pooling.

    >>> moving_average(np.array([1.0, 2.0, 6.0, 4.0]), 1)
    array([3., 4.])
    """
    raise NotImplementedError


def convolve1d(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the full convolution (a ⋆ b)[i] = Σ_j a[j] · b[i − j], with zeros outside a and b.

    NumPy. a: (n,). b: (m,), which may be the longer one. The result is (n + m − 1,). The index
    i − j flips b as it slides along a. A CNN's layer, `conv2d` below, does not flip.

    Off limits: the libraries' convolutions, correlations and polynomial products.

    >>> convolve1d(np.array([1.0, 2.0, 3.0]), np.array([1.0, 10.0]))
    array([ 1., 12., 23., 30.])
    """
    raise NotImplementedError


def box_filter(r: int) -> np.ndarray:
    """Return 2r + 1 equal taps that sum to 1, as a NumPy float64 array. 0 ≤ r ≤ 30.

    Off limits: nothing.

    >>> box_filter(2)
    array([0.2, 0.2, 0.2, 0.2, 0.2])
    """
    raise NotImplementedError


def gaussian_filter(r: int) -> np.ndarray:
    """Return row 2r of Pascal's triangle, scaled to sum to 1: 2r + 1 taps in NumPy float64.

    0 ≤ r ≤ 30. These binomial coefficients are the slide's version of a Gaussian.

    Off limits: nothing.

    >>> gaussian_filter(2) * 16
    array([1., 4., 6., 4., 1.])
    """
    raise NotImplementedError


def filter_image(image: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """Convolve an image with a kernel, keeping its size.

    NumPy. image: (H, W). kernel: (2p + 1, 2q + 1), which may be larger than the image.
    result[i, j] = Σ_{u,v} kernel[u, v] · image[i + p − u, j + q − v], with zeros outside the image.
    So the kernel is flipped on both axes, and a single bright pixel turns into a copy of it.

    Off limits: SciPy's and PyTorch's convolutions and correlations.

    >>> filter_image(np.array([[0.0, 1.0, 0.0, 0.0]]), np.array([[1.0, 2.0, 3.0]]))
    array([[1., 2., 3., 0.]])
    """
    raise NotImplementedError


def conv_output_size(size: int, kernel: int, stride: int = 1, padding: int = 0) -> int:
    """Return how many places a window of width `kernel` takes along one axis, as an int.

    The axis has `size` entries, and `padding` more on each side. The window moves by `stride` and
    must fit whole. Raise ValueError if it does not fit even once: kernel > size + 2 · padding.

    Off limits: nothing.

    >>> conv_output_size(28, 5), conv_output_size(28, 5, stride=2), conv_output_size(28, 5, 1, 2)
    (24, 12, 28)
    """
    raise NotImplementedError


def same_padding(kernel: int) -> int:
    """Return the padding on each side that keeps the size at stride 1, as an int.

    Raise ValueError for an even `kernel`, which has no such padding.

    Off limits: nothing.

    >>> same_padding(5)  # a 28×28 image is padded to 32×32
    2
    """
    raise NotImplementedError


def conv2d(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, stride: int = 1, padding: int = 0
) -> Tensor:
    """Apply a convolutional layer.

    x: (B, C, H, W). weight: (O, C, KH, KW). bias: (O,) or None. With xp for x after `padding` zeros
    are added on all four sides, and s for `stride`:

        y[b, o, i, j] = bias[o] + Σ_{c,u,v} weight[o, c, u, v] · xp[b, c, s·i + u, s·j + v]

    The result is (B, O, OH, OW), with sizes as `conv_output_size` gives them; the kernel fits at
    least once. Unlike the slide's Σ a[j] · b[i − j], a CNN's layer does not flip its kernel: the
    weights are learned, so a flip would change nothing.

    Off limits: the libraries' convolutions and correlations. `pad`, `unfold` and `einsum` are fine.

    >>> conv2d(torch.tensor([[[[1.0, 2.0, 3.0]]]]), torch.tensor([[[[1.0, 10.0]]]]))
    tensor([[[[21., 32.]]]])
    """
    raise NotImplementedError


def conv2d_backward(
    grad_out: Tensor, x: Tensor, weight: Tensor, stride: int = 1, padding: int = 0
) -> tuple[Tensor, Tensor, Tensor]:
    """Return (dx, dweight, dbias) for `conv2d`, worked out by hand.

    grad_out: (B, O, OH, OW), the gradient of the loss at the layer's output. The results have the
    shapes of x, of weight, and (O,). A border that no window reaches gets a gradient of 0.

    Off limits: autograd, and the libraries' convolutions, their transposes and their gradients.
    `unfold`, `fold` and `einsum` are fine.

    >>> x, weight = torch.tensor([[[[1.0, 2.0, 3.0]]]]), torch.tensor([[[[1.0, 10.0]]]])
    >>> conv2d_backward(torch.ones(1, 1, 1, 2), x, weight)
    (tensor([[[[ 1., 11., 10.]]]]), tensor([[[[3., 5.]]]]), tensor([2.]))
    """
    raise NotImplementedError


def max_pool2d(x: Tensor, kernel: int, stride: int | None = None) -> Tensor:
    """Return the largest value in each kernel × kernel window, channel by channel.

    x: (B, C, H, W), with H, W ≥ kernel. The window moves by `stride`, which defaults to `kernel`.
    There is no padding, and a window that does not fit whole is dropped.
    The result is (B, C, OH, OW).

    Off limits: the library's max pooling.

    >>> max_pool2d(torch.tensor([[[[1.0, 5.0, -2.0, -3.0, 9.0], [4.0, 2.0, -1.0, -4.0, 9.0]]]]), 2)
    tensor([[[[ 5., -1.]]]])
    """
    raise NotImplementedError


def avg_pool2d(x: Tensor, kernel: int, stride: int | None = None) -> Tensor:
    """Return the mean of each window. Shapes and windows are as for `max_pool2d`.

    Off limits: the library's average and power-average pooling.

    >>> avg_pool2d(torch.tensor([[[[1.0, 5.0, -2.0, -3.0, 9.0], [4.0, 2.0, -1.0, -4.0, 9.0]]]]), 2)
    tensor([[[[ 3.0000, -2.5000]]]])
    """
    raise NotImplementedError


def conv_parameter_count(
    in_channels: int, out_channels: int, kernel: int, bias: bool = True
) -> int:
    """Return the number of parameters of a layer with a kernel × kernel window, as an int.

    Each output channel has one window of weights for each input channel, and one bias if `bias`.

    Off limits: nothing.

    >>> conv_parameter_count(1, 6, 5), conv_parameter_count(6, 16, 5)
    (156, 2416)
    """
    raise NotImplementedError

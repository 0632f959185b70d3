"""A second right solution, model-written from the docstrings alone."""

import numpy as np
import torch
from torch import Tensor


def _padded(x: Tensor, padding: int) -> Tensor:
    B, C, H, W = x.shape
    out = x.new_zeros(B, C, H + 2 * padding, W + 2 * padding)
    out[:, :, padding : padding + H, padding : padding + W] = x
    return out


def _taps(x: Tensor, kernel: int, stride: int) -> list[Tensor]:
    height, width = x.shape[2] - kernel + 1, x.shape[3] - kernel + 1
    return [
        x[:, :, u : u + height : stride, v : v + width : stride]
        for u in range(kernel)
        for v in range(kernel)
    ]


def moving_average(a: np.ndarray, r: int) -> np.ndarray:
    sums = np.zeros(len(a) + 1)
    sums[1:] = np.cumsum(a, dtype=np.float64)
    width = 2 * r + 1
    return ((sums[width:] - sums[:-width]) / width).astype(a.dtype)


def convolve1d(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    out = np.zeros(len(a) + len(b) - 1, dtype=a.dtype)
    for j in range(len(a)):
        for k in range(len(b)):
            out[j + k] += a[j] * b[k]
    return out


def box_filter(r: int) -> np.ndarray:
    return np.array([1 / (2 * r + 1)] * (2 * r + 1))


def gaussian_filter(r: int) -> np.ndarray:
    row = [1.0]
    for _ in range(2 * r):
        row = [(left + right) / 2 for left, right in zip([0.0, *row], [*row, 0.0], strict=False)]
    return np.array(row)


def filter_image(image: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    (H, W), (KH, KW) = image.shape, kernel.shape
    canvas = np.zeros((H + KH - 1, W + KW - 1), dtype=image.dtype)
    for i in range(H):
        for j in range(W):
            canvas[i : i + KH, j : j + KW] += image[i, j] * kernel
    return canvas[KH // 2 : KH // 2 + H, KW // 2 : KW // 2 + W]


def conv_output_size(size: int, kernel: int, stride: int = 1, padding: int = 0) -> int:
    places = len(range(-padding, size + padding - kernel + 1, stride))
    if places == 0:
        raise ValueError("the window does not fit")
    return places


def same_padding(kernel: int) -> int:
    half, odd = divmod(kernel, 2)
    if not odd:
        raise ValueError("the kernel must be odd")
    return half


def conv2d(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, stride: int = 1, padding: int = 0
) -> Tensor:
    channels, _, KH, KW = weight.shape
    OH = conv_output_size(x.shape[2], KH, stride, padding)
    OW = conv_output_size(x.shape[3], KW, stride, padding)
    xp = _padded(x, padding)
    out = x.new_empty(len(x), channels, OH, OW)
    for i in range(OH):
        for j in range(OW):
            patch = xp[:, :, i * stride : i * stride + KH, j * stride : j * stride + KW]
            out[:, :, i, j] = patch.flatten(1) @ weight.flatten(1).T
    if bias is not None:
        out += bias[:, None, None]
    return out


def conv2d_backward(
    grad_out: Tensor, x: Tensor, weight: Tensor, stride: int = 1, padding: int = 0
) -> tuple[Tensor, Tensor, Tensor]:
    KH, KW = weight.shape[2:]
    xp = _padded(x, padding)
    dxp, dweight = torch.zeros_like(xp), torch.zeros_like(weight)
    dbias = weight.new_zeros(len(weight))
    for i in range(grad_out.shape[2]):
        for j in range(grad_out.shape[3]):
            rows, columns = slice(i * stride, i * stride + KH), slice(j * stride, j * stride + KW)
            g = grad_out[:, :, i, j]
            dxp[:, :, rows, columns] += torch.einsum("bo,ocuv->bcuv", g, weight)
            dweight += torch.einsum("bo,bcuv->ocuv", g, xp[:, :, rows, columns])
            dbias += g.sum(0)
    H, W = x.shape[2:]
    return dxp[:, :, padding : padding + H, padding : padding + W], dweight, dbias


def max_pool2d(x: Tensor, kernel: int, stride: int | None = None) -> Tensor:
    best, *rest = _taps(x, kernel, stride or kernel)
    for tap in rest:
        best = torch.where(tap >= best, tap, best)
    return best


def avg_pool2d(x: Tensor, kernel: int, stride: int | None = None) -> Tensor:
    taps = _taps(x, kernel, stride or kernel)
    total = torch.zeros_like(taps[0])
    for tap in taps:
        total += tap / len(taps)
    return total


def conv_parameter_count(
    in_channels: int, out_channels: int, kernel: int, bias: bool = True
) -> int:
    return out_channels * (in_channels * kernel**2 + int(bias))

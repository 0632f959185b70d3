"""Observers for vision.py, and the fixed weights that its worked values rest on."""

import functools
import math
import zlib

import numpy as np
import torch
import torch.nn.functional as F

from nnspec.sandbox.observers import gradients, observer, slopes


def pattern(label, shape):
    """Irregular float64 values within ±1, the same on every machine for the same label."""
    a, b = divmod(zlib.crc32(label.encode()), 65521)
    i = np.arange(1, math.prod(shape) + 1)
    return torch.from_numpy((i * i % 65521 * (a + 9973) + i * b) % 65521 / 32760 - 1).view(shape)


def weights(shapes, seed=0):
    """A `state_dict` of these shapes, under which signals neither die out nor blow up."""
    state = {}
    for name, shape in shapes.items():
        values = pattern(f"{seed}/{name}", shape)
        if name.endswith("num_batches_tracked"):
            state[name] = torch.tensor(0)
        elif len(shape) > 1:
            state[name] = values * math.sqrt(6 / math.prod(shape[1:]))
        else:
            state[name] = values / 2 + (1 if name.endswith(("weight", "running_var")) else 0)
    return state


def blocks_of(resnet):
    return [module for module in resnet.blocks.modules() if hasattr(module, "W_shortcut")]


def marker(index, in_channels, out_channels, stride, x):
    """Takes a block's place: it has the block's shapes and sign, and marks what goes through it."""
    x = x[:, :, ::stride, ::stride]
    if in_channels != out_channels or x.shape[1] != in_channels:
        mixing = pattern(f"block {index}", (out_channels, in_channels, 1, 1))
        x = F.conv2d(x, mixing.to(x.dtype) * math.sqrt(3 / in_channels))
    return (x + torch.sin(x + index) / 4).abs()


def _mark(resnet, seed):
    for index, block in enumerate(blocks_of(resnet)):
        sizes = block.in_channels, block.out_channels, block.stride
        block.forward = functools.partial(marker, index, *sizes)
        block.requires_grad_(False)
    for name in ("stem", "bn", "head"):
        layer = getattr(resnet, name)
        shapes = {key: value.shape for key, value in layer.state_dict().items()}
        layer.load_state_dict(weights(shapes, f"{seed}/{name}"))
    return resnet


@observer
def with_markers(resnet, x, /, seed=0):
    """A ResNet's logits under fixed weights, with a `marker` for each block's `forward`.

    So a mistake in a block is not charged to the ResNet as well.
    """
    return _mark(resnet, seed)(x)


@observer
def slopes_with_markers(resnet, x, /, seed=0):
    """The `slopes` of `with_markers`."""
    return slopes(_mark(resnet, seed), 1e-7, x)


@observer
def block_list(cls, /, *args, **kwargs):
    """(class, in_channels, out_channels, stride) of each of a ResNet's blocks, unallocated."""
    with torch.device("meta"):
        blocks = blocks_of(cls(*args, **kwargs))
    return [(type(b).__name__, b.in_channels, b.out_channels, b.stride) for b in blocks]


@observer
def with_frozen_norms(block, earlier, x, /):
    """The output of a block that trains while its batch norms evaluate, after an earlier call."""
    block.train()
    for layer in block.children():
        layer.eval()
    block(earlier)
    return block(x)


@observer
def gradient_through(block, times, x, /):
    """The gradient at x after going through the block so many times, and after none."""

    def stack(h):
        for _ in range(times):
            h = block(h)
        return h

    return gradients(stack, x)[0], gradients(torch.clone, x)[0]

import itertools

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from nnspec.testing import assert_close, assert_equal, oracle, randn, seeds

from ..observers.vision import block_list, marker, weights, with_markers
from ..test_vision import (
    CNN,
    KERNEL_SIZES,
    NORM,
    BottleneckBlock,
    ResidualBlock,
    ResNet,
    block,
    blocks,
    cnn,
    cnns,
    magnitudes,
    narrow,
)

STAGES = {
    18: [2, 2, 2, 2],
    34: [3, 4, 6, 3],
    50: [3, 4, 6, 3],
    101: [3, 4, 23, 3],
    152: [3, 8, 36, 3],
}


def library_cnn(state, x):
    network = nn.Sequential(
        *(nn.Conv2d(1, 6, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()),
        *(nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU()),
        nn.Linear(84, len(state["fc3.bias"])),
    ).to(x.dtype)
    places = {"conv1": 0, "conv2": 3, "fc1": 7, "fc2": 9, "fc3": 11}
    for name, i in places.items():
        network[i].load_state_dict({part: state[f"{name}.{part}"] for part in ("weight", "bias")})
    return network(x)


@CNN.property
@settings(max_examples=6)
@given(case=cnns(), training=st.booleans())
def test_CNN_any_weights(solution, case, training):
    """The logits are right for any weights, images and number of classes.

    Hint: Use each step of the table once, in its order, and no other.
    """
    state, x = case
    assert_close(cnn(state).train(training)(x), oracle(library_cnn, state, x), scale=100 * x)


def library_block(kind, stride, state, x, training):
    def unit(name, stride):
        out, in_, size, _ = state[f"W{name}"].shape
        conv = nn.Conv2d(in_, out, size, stride, size // 2, bias=False, dtype=x.dtype)
        norm = nn.BatchNorm2d(out, dtype=x.dtype)
        conv.load_state_dict({"weight": state[f"W{name}"]})
        norm.load_state_dict({part: state[f"bn{name}.{part}"] for part in NORM})
        return nn.Sequential(conv, norm).train(training)

    branch = nn.Sequential(unit(1, stride))
    for layer in range(2, len(KERNEL_SIZES[kind]) + 1):
        branch.extend([nn.ReLU(), unit(layer, 1)])
    shortcut = unit("_shortcut", stride) if "W_shortcut" in state else nn.Identity()
    return (branch(x) + shortcut(x)).relu()


def check_block(kind, training, config, state, x):
    result = block(kind, config, state).train(training)(x)
    expected = oracle(library_block, kind, config[2], state, x, training)
    assert_close(result, expected, scale=1e8 if training else 30 * x)


def in_both_modes(kind):
    return st.tuples(blocks(kind), blocks(kind, training=True))


@ResidualBlock.property
@settings(max_examples=10)
@given(cases=in_both_modes("ResidualBlock"))
def test_ResidualBlock_any_weights(solution, cases):
    """The output is right for any weights, sizes and stride, in evaluation and in training.

    Hint: Compare your steps with the docstring's, one by one.
    """
    for training, case in zip((False, True), cases, strict=True):
        check_block("ResidualBlock", training, *case)


@BottleneckBlock.property
@settings(max_examples=10)
@given(cases=in_both_modes("BottleneckBlock"))
def test_BottleneckBlock_any_weights(solution, cases):
    """The output is right for any weights, sizes and stride, in evaluation and in training.

    Hint: Compare your steps with the docstring's, one by one.
    """
    for training, case in zip((False, True), cases, strict=True):
        check_block("BottleneckBlock", training, *case)


def layout(depth, width):
    kind, expansion = ("ResidualBlock", 1) if depth in (18, 34) else ("BottleneckBlock", 4)
    outs = [expansion * width << i for i, count in enumerate(STAGES[depth]) for _ in range(count)]
    strides = [1, *(after // before for before, after in itertools.pairwise(outs))]
    return [(kind, *each) for each in zip([width, *outs], outs, strides, strict=False)]


def library_resnet(depth, classes, width, x, seed, training):
    stages = layout(depth, width)
    layers = {
        "stem": nn.Conv2d(3, width, 7, 2, 3, bias=False),
        "bn": nn.BatchNorm2d(width),
        "head": nn.Linear(stages[-1][2], classes),
    }
    for name, layer in layers.items():
        shapes = {key: value.shape for key, value in layer.state_dict().items()}
        layer.to(x.dtype).train(training).load_state_dict(weights(shapes, f"{seed}/{name}"))
    x = nn.Sequential(layers["stem"], layers["bn"], nn.ReLU(), nn.MaxPool2d(3, 2, 1))(x)
    for index, (_, *sizes) in enumerate(stages):
        x = marker(index, *sizes, x)
    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), layers["head"])(x)


@st.composite
def images(draw):
    H, W = draw(st.permutations([draw(st.integers(1, 40)), draw(st.integers(41, 80))]))
    return randn(draw(st.integers(1, 2)), 3, H, W, dtype=torch.float64, scale=draw(magnitudes))


@ResNet.property
@settings(max_examples=2)
@pytest.mark.parametrize(("depth", "training"), [(18, True), (18, False), (50, False)])
@given(classes=st.integers(1, 7), width=st.integers(1, 6), x=images(), seed=seeds())
def test_ResNet_any_weights(solution, depth, training, classes, width, x, seed):
    """The logits are right for any weights, width and image size, with markers for the blocks.

    Hint: Compare your steps with the docstring's, one by one.
    """
    result = with_markers(narrow(depth, classes, width).train(training), x, seed=seed)
    expected = oracle(library_resnet, depth, classes, width, x, seed, training)
    assert_close(result, expected, scale=1e6)


@ResNet.property
@settings(max_examples=1)
@pytest.mark.parametrize("depth", [34, 101, 152])
@given(width=st.integers(1, 99))
def test_ResNet_every_block(solution, depth, width):
    """Every block has the right class, channels and stride, at any width.

    Hint: The docstring gives the number of blocks in each stage, and where the strides are.
    """
    what = "(class, in_channels, out_channels, stride) of block"
    assert_equal(block_list(solution.ResNet, depth, width=width), layout(depth, width), what=what)

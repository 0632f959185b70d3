import itertools

import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from torch import nn

from nnspec.testing import assert_close, assert_equal, oracle, randn, seeds

from ..observers.vision import block_list, marker, pattern, weights, with_markers
from ..test_vision import (
    CNN,
    EXPANSION,
    KERNEL_SIZES,
    NORM,
    BottleneckBlock,
    ResidualBlock,
    ResNet,
    block,
    blocks,
    cnn,
    cnn_shapes,
    cnns,
    fixed_block,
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


def flat_and_loud():
    """Weights, and a batch that holds a blank, a flat and an ordinary image, then a loud one."""
    x = pattern("x", (4, 1, 28, 28))
    x[0], x[1] = 0, 255
    x[3] *= 1e6
    return weights(cnn_shapes(4)), x


@CNN.property
@settings(max_examples=6)
@given(case=cnns(), training=st.booleans())
@example(case=flat_and_loud(), training=False)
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


def in_both_modes_fixed(kind, stride, shape, factor):
    """The channels stay as they are. The factor is for evaluation alone."""
    config = 2 * EXPANSION[kind], 2, stride
    return fixed_block(kind, config, shape, factor), fixed_block(kind, config, shape)


@ResidualBlock.property
@settings(max_examples=10)
@given(cases=in_both_modes("ResidualBlock"))
@example(cases=in_both_modes_fixed("ResidualBlock", 1, (2, 2, 2), 0))
@example(cases=in_both_modes_fixed("ResidualBlock", 2, (5, 1, 1), 1))
@example(cases=in_both_modes_fixed("ResidualBlock", 5, (2, 40, 6), 1e12))
def test_ResidualBlock_any_weights(solution, cases):
    """The output is right for any weights, sizes and stride, in evaluation and in training.

    Hint: Compare your steps with the docstring's, one by one.
    """
    for training, case in zip((False, True), cases, strict=True):
        check_block("ResidualBlock", training, *case)


@BottleneckBlock.property
@settings(max_examples=10)
@given(cases=in_both_modes("BottleneckBlock"))
@example(cases=in_both_modes_fixed("BottleneckBlock", 1, (2, 2, 2), 0))
@example(cases=in_both_modes_fixed("BottleneckBlock", 2, (5, 1, 1), 1))
@example(cases=in_both_modes_fixed("BottleneckBlock", 5, (2, 40, 6), 1e12))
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
@example(classes=1, width=1, x=torch.zeros(2, 3, 8, 8, dtype=torch.float64), seed=0)
@example(classes=3, width=3, x=1e3 * pattern("x", (1, 3, 300, 3)), seed=0)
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
@example(width=1)
def test_ResNet_every_block(solution, depth, width):
    """Every block has the right class, channels and stride, at any width.

    Hint: The docstring gives the number of blocks in each stage, and where the strides are.
    """
    what = "(class, in_channels, out_channels, stride) of block"
    assert_equal(block_list(solution.ResNet, depth, width=width), layout(depth, width), what=what)

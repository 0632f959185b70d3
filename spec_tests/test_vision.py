import math

import pytest
import torch
import torch.nn.functional as F
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nnspec.testing import (
    Exercise,
    assert_close,
    assert_equal,
    assert_shape,
    build,
    call,
    fit,
    float_dtypes,
    parameter_count,
    parameter_shapes,
    randint,
    randn,
    seeds,
    sizes,
    tensors,
)

from .observers.vision import (
    block_list,
    gradient_through,
    pattern,
    slopes_with_markers,
    weights,
    with_frozen_norms,
    with_markers,
)

magnitudes = st.sampled_from([0.1, 1.0, 30.0])
factors = st.sampled_from([0.5, 2.0, 3.0])


def cast(state, dtype):
    return {name: x.to(dtype) if x.is_floating_point() else x for name, x in state.items()}


def centred(matrix, size):
    """Kernels that look at one pixel only, and mix its channels by this matrix."""
    return F.pad(matrix[:, :, None, None], [size // 2] * 4)


def worked(text, *shape):
    return torch.tensor([float(each) for each in text.split()], dtype=torch.float64).view(shape)


CNN = Exercise("CNN", points=2)


def cnn_shapes(classes):
    layers = {"conv1": (6, 1, 5, 5), "conv2": (16, 6, 5, 5)}
    layers |= {"fc1": (120, 400), "fc2": (84, 120), "fc3": (classes, 84)}
    shapes = {f"{name}.weight": shape for name, shape in layers.items()}
    return shapes | {f"{name}.bias": shape[:1] for name, shape in layers.items()}


def cnn(state):
    return build("CNN", len(state["fc3.bias"])).load(state)


def averaging_cnn(classes):
    """Weights under which each unit is the mean of its inputs, and each kernel sees one pixel."""
    state = {name: torch.zeros(shape) for name, shape in cnn_shapes(classes).items()}
    for name, W in state.items():
        if W.ndim > 1:
            mean = torch.full(W.shape[:2], 1 / W.shape[1])
            state[name] = centred(mean, 5) if W.ndim == 4 else mean
    return state


@st.composite
def cnns(draw, batches=(1, 3)):
    """The weights of a CNN, and images for it."""
    dtype, classes = draw(float_dtypes()), draw(st.sampled_from([1, 4, 10, 13]))
    x = randn(draw(st.integers(*batches)), 1, 28, 28, dtype=dtype, scale=draw(magnitudes))
    return cast(weights(cnn_shapes(classes), draw(seeds())), dtype), x


@CNN.basic
@settings(max_examples=3)
@given(values=tensors((3, 10), torch.float32, decimals=1))
def test_CNN_basic(solution, values):
    """If every layer averages, a flat grey image reaches fc3 as its grey level.

    Hint: Follow the table row by row. The last layer gives logits, with nothing after it.
    """
    grey, slopes, biases = values[0, :2].abs() + 0.5, values[1], values[2]
    state = averaging_cnn(10) | {"fc3.weight": slopes[:, None].repeat(1, 84) / 84}
    result = cnn(state | {"fc3.bias": biases})(grey.view(2, 1, 1, 1).repeat(1, 1, 28, 28))
    assert_close(result, torch.outer(grey, slopes) + biases, scale=100)


@CNN.property
@settings(max_examples=3)
@given(
    x=tensors((2, 1, 28, 28), torch.float32),
    picks=st.builds(lambda _: randint(0, 400, 84), seeds()),
)
def test_CNN_pools_and_flattens(solution, x, picks):
    """If the kernels copy their input, fc1 gets the maxima of 4×4 squares, channel after channel.

    Hint: Both poolings take the maximum of 2×2 windows. Flatten (16, 5, 5) as it stands.
    """
    x, gains = x.abs(), torch.arange(1.0, 17)
    state = averaging_cnn(84) | {"fc2.weight": torch.eye(84, 120), "fc3.weight": torch.eye(84)}
    state["conv2.weight"] *= gains.view(16, 1, 1, 1)
    state["fc1.weight"] = torch.eye(120, 84) @ F.one_hot(picks, 400).float()
    maxima = F.max_pool2d(x[:, 0, 4:24, 4:24], 4).flatten(1)
    assert_close(cnn(state)(x), gains[picks // 25] * maxima[:, picks % 25])


@CNN.property
@pytest.mark.parametrize("layer", ["conv1", "conv2", "fc1", "fc2"])
def test_CNN_cuts_off_negatives(solution, layer):
    """What a hidden layer makes negative is cut off at 0, before the next layer can see it.

    Hint: A ReLU follows each of the four hidden layers.
    """
    order = ["conv1", "conv2", "fc1", "fc2", "fc3"]
    state = averaging_cnn(1)
    for name in (layer, order[order.index(layer) + 1]):
        state[f"{name}.weight"] *= -1
    state[f"{layer}.bias"] += 20
    x = torch.tensor([5.0, 23.0]).view(2, 1, 1, 1).repeat(1, 1, 28, 28)
    state[f"{name}.bias"] += 30
    expected = torch.tensor([[15.0], [30.0]])
    assert_close(cnn(state)(x), expected, what=f"with {layer} at 15 and at -3, result")


@CNN.property
@pytest.mark.parametrize("training", [False, True])
def test_CNN_worked_values(solution, training):
    """Fixed weights and images give known logits, in training as in evaluation.

    Hint: Use each step of the table once, in its order, and no other.
    """
    result = cnn(weights(cnn_shapes(3))).train(training)(5 * pattern("x", (2, 1, 28, 28)))
    assert_close(
        result, worked("13.39921 2.70696 3.96164 14.39958 7.52763 5.13907", 2, 3), rough=True
    )


@CNN.property
@settings(max_examples=3)
@given(case=cnns(batches=(2, 5)))
def test_CNN_examples_are_independent(solution, case):
    """An image gets the same logits in a batch as it does alone.

    Hint: Keep the batch axis when you flatten, also when its size is 1.
    """
    state, x = case
    together, alone = cnn(state)(x), cnn(state)(x[-1:])
    assert_shape(together, (len(x), len(state["fc3.bias"])))
    assert_close(alone, together[-1:], scale=100 * x, what="logits of the last image alone")


@CNN.property
def test_CNN_of_the_lecture(solution):
    """It has 156 + 2,416 + 48,120 + 10,164 + 850 = 61,706 parameters.

    Hint: Keep the layers that `__init__` makes, and add none.
    """
    assert_equal(parameter_count(build(solution.CNN)), 61_706)


@CNN.property
@settings(max_examples=1)
@given(seed=seeds())
def test_CNN_learns(solution, seed):
    """It learns to tell a horizontal bar, a vertical bar and a diagonal line apart.

    Hint: Use the layers of `self`, and keep the graph whole from the image to the logits.
    """
    x, labels = torch.zeros(3, 1, 28, 28), torch.arange(3)
    x[0, 0, 10:18, :] = x[1, 0, :, 10:18] = 2
    x[2, 0] = 2 * torch.eye(28)
    result = fit(build(solution.CNN).seeded(seed), (x,), labels, steps=60, lr=0.003)
    assert_equal(result["logits"].argmax(1), labels, what="predictions after training")


test_CNN_rules = settings(max_examples=4)(
    CNN.rules(
        cnns().map(lambda case: call(cnn(case[0]), case[1])),
        examples=[
            call(cnn(cast(weights(cnn_shapes(3)), dtype)), pattern("x", (1, 1, 28, 28)).to(dtype))
            for dtype in (torch.float32, torch.float64)
        ],
        scale=lambda model, x: 100 * x,
    )
)

KERNEL_SIZES = {"ResidualBlock": (3, 3), "BottleneckBlock": (1, 3, 1)}
EXPANSION = {"ResidualBlock": 1, "BottleneckBlock": 4}
NORM = ("weight", "bias", "running_mean", "running_var")


def block_shapes(kind, in_channels, channels, stride):
    out = EXPANSION[kind] * channels
    widths = [in_channels, *[channels] * (len(KERNEL_SIZES[kind]) - 1), out]
    kernels = {i + 1: (widths[i + 1], widths[i], k, k) for i, k in enumerate(KERNEL_SIZES[kind])}
    if (in_channels, stride) != (out, 1):
        kernels["_shortcut"] = (out, in_channels, 1, 1)
    shapes = {}
    for i, shape in kernels.items():
        shapes |= {f"W{i}": shape, f"bn{i}.num_batches_tracked": ()}
        shapes |= {f"bn{i}.{part}": shape[:1] for part in NORM}
    return shapes


def plain_block(kind, *config):
    """Weights under which each kernel averages one pixel's channels, and no norm does anything."""
    state = weights(block_shapes(kind, *config))
    neutral = dict(zip(NORM, (1, 0, 0, 1 - 1e-5), strict=True))
    for name, value in state.items():
        if value.ndim == 4:
            state[name] = centred(torch.ones_like(value[:, :, 0, 0]), value.shape[2]) / len(
                value[0]
            )
        elif value.ndim == 1:
            value.fill_(neutral[name.partition(".")[2]])
    return state


def block(kind, config, state):
    return build(kind, *config).load(state)


def last_norm(kind):
    return f"bn{len(KERNEL_SIZES[kind])}"


@st.composite
def blocks(draw, kind, change=None, training=False):
    """A block's arguments, its weights and an input. `change` is what differs in the output."""
    change = change or draw(st.sampled_from(["nothing", "channels", "size", "both"]))
    B, channels, H, W = draw(sizes(4, 1, 7))
    out = EXPANSION[kind] * channels
    others = [n for n in (1, 2, 3, channels, 2 * out) if n != out]
    in_channels = out if change in ("nothing", "size") else draw(st.sampled_from(others))
    config = in_channels, channels, draw(st.integers(2, 3)) if change in ("size", "both") else 1
    # A batch's statistics over few values magnify rounding errors.
    B, dtype = (B + 3, torch.float64) if training else (B, draw(float_dtypes()))
    x = randn(B, in_channels, H, W, dtype=dtype, scale=draw(magnitudes))
    return config, cast(weights(block_shapes(kind, *config), draw(seeds())), dtype), x


def projections(kind):
    """A block for each reason to project, with an input that suits training too."""
    return st.tuples(*(blocks(kind, each, training=True) for each in ("channels", "size", "both")))


def fixed_block(kind, config, shape, factor=1):
    """Like a draw of `blocks`, for an input of shape (B, H, W)."""
    x = factor * pattern("x", (shape[0], config[0], *shape[1:]))
    return config, weights(block_shapes(kind, *config)), x


def pixel_projections(kind):
    """Like a draw of `projections`, for images of one pixel, whose size no stride changes."""
    configs = (3, 2, 1), (2 * EXPANSION[kind], 2, 2), (3, 2, 2)
    return tuple(fixed_block(kind, config, (5, 1, 1)) for config in configs)


def check_block_basic(kind, x, factor):
    x, config = x.abs() + 0.5, (EXPANSION[kind], 1, 1)
    state = plain_block(kind, *config)
    state["W1"] *= factor
    state["W2"] *= 2
    expected = x + 2 * factor * x.mean(1, keepdim=True)
    assert_close(block(kind, config, state)(x), expected, rough=True)


def check_zero_branch(kind, config, state, x):
    for part in ("weight", "bias"):
        state[f"{last_norm(kind)}.{part}"].zero_()
    assert_close(block(kind, config, state)(x), x.clamp(min=0))


def check_projection(kind, training, config, state, x):
    for part in ("weight", "bias"):
        state[f"{last_norm(kind)}.{part}"].zero_()
    result = block(kind, config, state).train(training)(x)
    gain, bias, mean, variance = (state[f"bn_shortcut.{part}"].clone() for part in NORM)
    projected = F.conv2d(x, state["W_shortcut"], stride=config[2])
    expected = F.batch_norm(projected, mean, variance, gain, bias, training).relu()
    assert_close(result, expected, scale=1e5 * x)


def check_one_convolution(kind, layer, stride, seed):
    """On positive values, with the shortcut silenced and the other kernels only averaging."""
    config, x = (3, 1, stride), pattern(str(seed), (2, 3, 7, 6)).abs()
    state = plain_block(kind, *config)
    state["W_shortcut"].zero_()
    W = state[f"W{layer}"] = pattern(f"W{seed}", state[f"W{layer}"].shape).abs()
    seen, step = (x, stride) if layer == 1 else (x.mean(1, True)[..., ::stride, ::stride], 1)
    expected = F.conv2d(seen, W, stride=step, padding=W.shape[2] // 2)
    expected = expected.expand(-1, EXPANSION[kind], -1, -1)
    assert_close(block(kind, config, state)(x), expected, what=f"with W{layer} alone, result")


def check_signs(kind):
    """One kernel at a time has its sign changed, and the next has too, if there is one."""
    config, last = (EXPANSION[kind], 1, 1), len(KERNEL_SIZES[kind])
    x = torch.tensor([-3.0, 10.0], dtype=torch.float64).repeat(1, config[0], 1, 1)
    for layer in range(1, last):
        state = plain_block(kind, *config)
        state[f"W{layer}"] *= -1
        state[f"W{layer + 1}"] *= -1
        state[f"bn{layer + 1}.bias"] += 20
        state[f"bn{layer}.bias"] += 4
        expected = x.new_tensor([10.0 if layer == 1 else 13.0, 30.0]).expand_as(x)
        what = f"with a negative value after bn{layer}, result"
        assert_close(block(kind, config, state)(x), expected, what=what)
    for gain, values in [(-0.25, [0.0, 7.5]), (-2, [0.0, 0.0])]:
        state = plain_block(kind, *config)
        state[f"bn{last}.weight"] *= gain
        what = f"with the branch at {gain} times the positive inputs, result"
        assert_close(block(kind, config, state)(x), x.new_tensor(values).expand_as(x), what=what)


def check_worked_values(kind, config, training, text):
    state = weights(block_shapes(kind, *config))
    x = 3 * pattern("x", (2, config[0], 2 * config[2] - 1, 2 * config[2]))
    result = block(kind, config, state).train(training)(x)
    assert_shape(result, (2, EXPANSION[kind] * config[1], -(-x.shape[2] // config[2]), 2))
    expected = worked(text, -1)
    assert_close(result.sum((0, 2, 3)), expected, rough=True, what="sum of each channel")


def check_deep_stack(kind, seed):
    config = (2 * EXPANSION[kind], 2, 1)
    state = weights(block_shapes(kind, *config), seed)
    for part in ("weight", "bias"):
        state[f"{last_norm(kind)}.{part}"] *= 1e-7
    x = pattern(str(seed), (2, config[0], 3, 4)) + 2
    deep, direct = gradient_through(block(kind, config, state), 50, x)
    kept = float(deep.norm() / direct.norm())
    assert 0.9 < kept < 1.1, f"After 50 blocks the gradient is {kept:.3g} times as large."


def check_frozen_norms(kind):
    for config in [(2 * EXPANSION[kind], 2, 1), (3, 2, 2)]:
        _, state, x = fixed_block(kind, config, (2, 3, 4))
        model = block(kind, config, state)
        assert_close(with_frozen_norms(model, -x[:1, :, 1:], x), model(x))


def block_rules(exercise):
    """Each kind of shortcut has an example of its own, so that no draw can miss it."""
    kind, examples = exercise.name, []
    for config in [(EXPANSION[kind], 1, 1), (3, 2, 2)]:
        state = cast(weights(block_shapes(kind, *config)), torch.float32)
        examples.append(
            call(block(kind, config, state), pattern("x", (2, config[0], 3, 4)).float())
        )
    # A branch that starts at 0, as is common, still needs its gradient.
    config, state, x = fixed_block(kind, (3, 2, 2), (2, 3, 4))
    for part in ("weight", "bias"):
        state[f"{last_norm(kind)}.{part}"].zero_()
    examples.append(call(block(kind, config, state), x))
    calls = blocks(kind).map(lambda case: call(block(kind, *case[:2]), case[2]))
    return settings(max_examples=6)(exercise.rules(calls, examples, scale=lambda model, x: 30 * x))


ResidualBlock = Exercise("ResidualBlock", points=2)


@ResidualBlock.basic
@settings(max_examples=5)
@given(x=tensors((1, 1, 2, 3), torch.float64, decimals=1), factor=factors)
def test_ResidualBlock_basic(solution, x, factor):
    """On positive values, with kernels that see one pixel, it gives x plus the branch.

    Hint: The branch is a chain: each convolution takes what the step before it gave.
    """
    check_block_basic("ResidualBlock", x, factor)


@ResidualBlock.property
@settings(max_examples=8)
@given(case=blocks("ResidualBlock", "nothing"))
@example(case=fixed_block("ResidualBlock", (1, 1, 1), (1, 1, 1)))
@example(case=fixed_block("ResidualBlock", (1, 1, 1), (1, 2, 2), 1e30))
def test_ResidualBlock_zero_branch(solution, case):
    """A branch that gives 0 leaves relu(x).

    Hint: Where the shape stays, the shortcut is x itself. A ReLU follows the addition.
    """
    check_zero_branch("ResidualBlock", *case)


@ResidualBlock.property
@settings(max_examples=2)
@pytest.mark.parametrize("training", [False, True])
@given(cases=projections("ResidualBlock"))
@example(cases=pixel_projections("ResidualBlock"))
def test_ResidualBlock_projection(solution, training, cases):
    """Where the channels or the size change, a branch that gives 0 leaves the projection's ReLU.

    Hint: The projection has the block's stride and a batch norm of its own.
    """
    for case in cases:
        check_projection("ResidualBlock", training, *case)


@ResidualBlock.property
@settings(max_examples=1)
@pytest.mark.parametrize("layer", [1, 2])
@pytest.mark.parametrize("stride", [1, 2, 3])
@given(seed=seeds())
def test_ResidualBlock_each_convolution(solution, layer, stride, seed):
    """Each convolution of the branch has its own input, stride and padding.

    Hint: Only the first one is strided, and a 3×3 one is padded with zeros.
    """
    check_one_convolution("ResidualBlock", layer, stride, seed)


@ResidualBlock.property
def test_ResidualBlock_places_of_the_relus(solution):
    """Negative values are cut off inside the branch and after the addition, but not between.

    Hint: The branch must be able to lower x, so it ends with its batch norm.
    """
    check_signs("ResidualBlock")


@ResidualBlock.property
@pytest.mark.parametrize(
    ("config", "training", "sums"),
    [
        ((3, 3, 1), False, "5.73543 2.54993 1.77833"),
        ((2, 3, 2), False, "21.13976 14.06234 14.81419"),
        ((2, 3, 2), True, "4.29511 6.02371 4.47926"),
    ],
)
def test_ResidualBlock_worked_values(solution, config, training, sums):
    """Fixed weights and inputs give known values, in evaluation and in training.

    Hint: Each convolution has its own batch norm, which comes before the ReLU.
    """
    check_worked_values("ResidualBlock", config, training, sums)


@ResidualBlock.property
@settings(max_examples=1)
@given(seed=seeds())
def test_ResidualBlock_gradient_survives(solution, seed):
    """The gradient comes through 50 blocks with faint branches at its full size.

    Hint: It travels along the shortcut, which must be neither scaled nor detached.
    """
    check_deep_stack("ResidualBlock", seed)


@ResidualBlock.property
def test_ResidualBlock_frozen_norms(solution):
    """With its batch norms alone in evaluation mode it gives what `eval()` gives, call after call.

    Hint: Call each batch norm as a layer. It has a mode of its own, which is not yours to set.
    """
    check_frozen_norms("ResidualBlock")


test_ResidualBlock_rules = block_rules(ResidualBlock)

BottleneckBlock = Exercise("BottleneckBlock", points=2)


@BottleneckBlock.basic
@settings(max_examples=5)
@given(x=tensors((1, 4, 2, 3), torch.float64, decimals=1), factor=factors)
def test_BottleneckBlock_basic(solution, x, factor):
    """On positive values, with kernels that see one pixel, it gives x plus the branch.

    Hint: The branch is a chain: each convolution takes what the step before it gave.
    """
    check_block_basic("BottleneckBlock", x, factor)


@BottleneckBlock.property
@settings(max_examples=8)
@given(case=blocks("BottleneckBlock", "nothing"))
@example(case=fixed_block("BottleneckBlock", (4, 1, 1), (1, 1, 1)))
@example(case=fixed_block("BottleneckBlock", (4, 1, 1), (1, 2, 2), 1e30))
def test_BottleneckBlock_zero_branch(solution, case):
    """A branch that gives 0 leaves relu(x).

    Hint: Where the shape stays, the shortcut is x itself. A ReLU follows the addition.
    """
    check_zero_branch("BottleneckBlock", *case)


@BottleneckBlock.property
@settings(max_examples=2)
@pytest.mark.parametrize("training", [False, True])
@given(cases=projections("BottleneckBlock"))
@example(cases=pixel_projections("BottleneckBlock"))
def test_BottleneckBlock_projection(solution, training, cases):
    """Where the channels or the size change, a branch that gives 0 leaves the projection's ReLU.

    Hint: The projection has the block's stride and a batch norm of its own.
    """
    for case in cases:
        check_projection("BottleneckBlock", training, *case)


@BottleneckBlock.property
@settings(max_examples=1)
@pytest.mark.parametrize("layer", [1, 2, 3])
@pytest.mark.parametrize("stride", [1, 2, 3])
@given(seed=seeds())
def test_BottleneckBlock_each_convolution(solution, layer, stride, seed):
    """Each convolution of the branch has its own input, stride and padding.

    Hint: Only the first one is strided, and a 3×3 one is padded with zeros.
    """
    check_one_convolution("BottleneckBlock", layer, stride, seed)


@BottleneckBlock.property
def test_BottleneckBlock_places_of_the_relus(solution):
    """Negative values are cut off inside the branch and after the addition, but not between.

    Hint: The branch must be able to lower x, so it ends with its batch norm.
    """
    check_signs("BottleneckBlock")


@BottleneckBlock.property
@pytest.mark.parametrize(
    ("config", "training", "sums"),
    [
        ((8, 2, 1), False, "2.29429 2.99090 0.00000 5.54330 2.67735 2.39303 2.37481 2.71361"),
        ((2, 2, 1), False, "0.00000 0.35188 7.97361 3.18057 0.00000 9.16749 2.67032 0.00000"),
        ((3, 2, 2), False, "9.19804 15.28631 9.17411 4.36314 5.76804 5.81128 10.08911 0.68997"),
        ((3, 2, 2), True, "3.10802 7.47701 6.50111 5.13929 4.51526 2.44428 5.78436 2.04113"),
    ],
)
def test_BottleneckBlock_worked_values(solution, config, training, sums):
    """Fixed weights and inputs give known values, in evaluation and in training.

    Hint: Each convolution has its own batch norm, which comes before the ReLU.
    """
    check_worked_values("BottleneckBlock", config, training, sums)


@BottleneckBlock.property
@settings(max_examples=1)
@given(seed=seeds())
def test_BottleneckBlock_gradient_survives(solution, seed):
    """The gradient comes through 50 blocks with faint branches at its full size.

    Hint: It travels along the shortcut, which must be neither scaled nor detached.
    """
    check_deep_stack("BottleneckBlock", seed)


@BottleneckBlock.property
def test_BottleneckBlock_frozen_norms(solution):
    """With its batch norms alone in evaluation mode it gives what `eval()` gives, call after call.

    Hint: Call each batch norm as a layer. It has a mode of its own, which is not yours to set.
    """
    check_frozen_norms("BottleneckBlock")


test_BottleneckBlock_rules = block_rules(BottleneckBlock)

ResNet = Exercise("ResNet", points=3)


def narrow(depth, classes=3, width=2):
    return build("ResNet", depth, num_classes=classes, width=width).to(torch.float64)


@ResNet.basic
@pytest.mark.parametrize(
    ("classes", "logits"),
    [
        (2, "-0.60367 -0.08171 -0.26454 0.08615"),
        (3, "-0.60367 -0.08171 0.73561 -0.26454 0.08615 -0.24088"),
    ],
)
def test_ResNet_basic(solution, classes, logits):
    """A narrow ResNet-18 with fixed weights gives known logits for two images of one pixel.

    Hint: It has eight blocks, between the stem's three layers and the mean. Markers stand in for
    the blocks' own `forward` here.
    """
    result = with_markers(narrow(18, classes, 4), 9 * pattern("x", (2, 3, 1, 1)))
    assert_close(result, worked(logits, 2, classes), rough=True)


@ResNet.property
@pytest.mark.parametrize(
    ("depth", "count"),
    [(18, 11_689_512), (34, 21_797_672), (50, 25_557_032), (101, 44_549_160), (152, 60_192_808)],
)
def test_ResNet_parameter_counts(solution, depth, count):
    """The five networks have their known sizes at width 64 and 1,000 classes.

    Hint: Every block is a new instance: `[block] * n` holds the same one n times.
    """
    shapes = parameter_shapes(solution.ResNet, depth)
    assert_equal(sum(map(math.prod, shapes)), count, what=f"parameters of ResNet({depth})")


@ResNet.property
def test_ResNet_stages(solution):
    """The stages of ResNet-18 and ResNet-50 have the right blocks, channels and strides.

    Hint: The first stage keeps the size. A bottleneck puts out four times its `channels`.
    """
    small, large = (block_list(solution.ResNet, depth, width=5) for depth in (18, 50))
    firsts = [(5, 5, 1), (5, 10, 2), (10, 20, 2), (20, 40, 2)]
    what = "(class, in_channels, out_channels, stride) of the first block of each stage"
    assert_equal([len(small), len(large)], [8, 16], what="numbers of blocks")
    assert_equal(small[::2], [("ResidualBlock", *each) for each in firsts], what=what)
    firsts = [(5, 20, 1), (20, 40, 2), (40, 80, 2), (80, 160, 2)]
    found = [large[i] for i in (0, 3, 7, 13)]
    assert_equal(found, [("BottleneckBlock", *each) for each in firsts], what=what)
    strides = [sum(each[3] != 1 for each in blocks) for blocks in (small, large)]
    assert_equal(strides, [3, 3], what="numbers of blocks with a stride")


@ResNet.property
@pytest.mark.parametrize(
    ("depth", "training", "shape", "logits"),
    [
        (18, False, (1, 3, 70, 37), "-2.21380 -0.61897 -5.24573"),
        (18, True, (2, 3, 33, 8), "-0.42847 0.40368 -0.74838 -0.41341 0.29117 -0.45900"),
        (34, False, (1, 3, 5, 66), "-0.01081 2.76726 -11.94375"),
        (50, False, (1, 3, 40, 35), "-4.31792 13.87948 8.60666"),
    ],
)
def test_ResNet_worked_values(solution, depth, training, shape, logits):
    """Fixed weights give known logits for images of any size, with markers for the blocks.

    Hint: Check the order of the stem's steps, the pooling's kernel, stride and padding, and that
    the mean is over all that is left of the image.
    """
    result = with_markers(narrow(depth).train(training), 9 * pattern("x", shape))
    assert_close(result, worked(logits, shape[0], 3), rough=True)


@ResNet.property
@settings(max_examples=2)
@given(x=tensors((2, 3, 9, 34), torch.float64), seed=seeds())
def test_ResNet_gradient(solution, x, seed):
    """Autograd gives the right gradients, from the logits back to the stem and the image.

    Hint: `.detach()`, `.data` and `torch.no_grad()` cut the graph.
    """
    slope = slopes_with_markers(narrow(18), x, seed=seed)
    error = min(abs(slope["autograd"] - slope[side]) for side in ("left", "right"))
    assert error <= 1e-4 * (slope["size"] + 1), (
        f"Along one direction autograd gives the slope {slope['autograd']:.6g}, "
        f"but the logits really change at the rate {slope['right']:.6g}."
    )


# With its own blocks and fresh weights many units sit on a kink, so the gradient is checked above.
test_ResNet_rules = settings(max_examples=1)(
    ResNet.rules(
        tensors((2, 3, 9, 34), torch.float32).map(lambda x: call(narrow(18).to(x.dtype), x)),
        examples=[call(narrow(50, 1, 1), pattern("x", (1, 3, 40, 5)))],
        skip=("gradient",),
        scale=lambda model, x: 1e3,
    )
)

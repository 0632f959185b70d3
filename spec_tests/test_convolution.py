import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import example, given, settings
from hypothesis import strategies as st
from torch import nn

from nnspec.testing import (
    Exercise,
    assert_close,
    assert_equal,
    assert_shape,
    call,
    float_dtypes,
    gradients,
    oracle,
    randn,
    rng,
    sizes,
)

from .forbidden import AUTOGRAD, NUMPY_CONVOLUTIONS, SCIPY_CONVOLUTIONS, TORCH_CONVOLUTIONS
from .observers.convolution import with_itself

ALL_CONVOLUTIONS = (*NUMPY_CONVOLUTIONS, *SCIPY_CONVOLUTIONS, *TORCH_CONVOLUTIONS)
NUMPY_RULES = ("dtype", "unchanged", "layout", "stateless")
EASY = {"dtype": torch.float64, "decimals": 1}


def ripple(*shape):
    """Fixed float64 values within ±1 that all differ, for examples."""
    return torch.arange(1, math.prod(shape) + 1, dtype=torch.float64).square().sin().view(shape)


def examples(name, values, **others):
    """An `@example` for each of these values of one argument."""

    def decorate(test):
        for value in values:
            test = example(**{name: value}, **others)(test)
        return test

    return decorate


@st.composite
def signals(draw, count, longest=9, easy=False):
    """NumPy vectors of one dtype and different lengths."""
    look = EASY if easy else {"dtype": draw(float_dtypes())}
    return tuple(randn(n, **look).numpy() for n in draw(sizes(count, 1 + easy, longest)))


moving_average = Exercise(
    "moving_average", forbidden=(*ALL_CONVOLUTIONS, "scipy.uniform_filter*", "torch.avg_pool*")
)


@st.composite
def runs(draw):
    r = draw(st.integers(0, 4))
    length = 2 * r + draw(st.sampled_from([1, 2, 3, 5, 8, 20]))
    return randn(length, dtype=draw(float_dtypes())).numpy(), r


def by_box_filter(a, r):
    return np.convolve(a, np.ones(2 * r + 1) / (2 * r + 1), "valid").astype(a.dtype)


@moving_average.basic
@given(a=st.integers(4, 6).map(lambda n: randn(n, **EASY).numpy()))
def test_moving_average_basic(solution, a):
    """With r = 1, each value is the mean of three neighbours.

    Hint: A run has 2r + 1 entries, and only whole runs count.
    """
    assert_close(solution.moving_average(a, 1), oracle(by_box_filter, a, 1), rough=True)


@moving_average.property
@given(case=runs())
@example(case=(np.zeros(4), 1))
@example(case=(np.array([2.0, 2, 2, 0, 0, 0, 2]), 1))
@example(case=(ripple(6).numpy() * 1e30, 1))
@example(case=(ripple(6).numpy() * 1e-7, 1))
@example(case=(ripple(6).numpy() - 1e6, 1))
@example(case=(ripple(300).numpy(), 130))
def test_moving_average_is_a_box_convolution(solution, case):
    """For any r, it equals the convolution with a box filter wherever that fits whole.

    Hint: Try r = 0, where `a[r:-r]` is empty, and n = 2r + 1, which gives one value.
    """
    assert_close(solution.moving_average(*case), oracle(by_box_filter, *case))


test_moving_average_rules = moving_average.rules(runs().map(lambda c: call(*c)), only=NUMPY_RULES)

convolve1d = Exercise(
    "convolve1d", forbidden=ALL_CONVOLUTIONS, stand_in="lambda a, b: np.convolve(a, b)"
)


@convolve1d.basic
@given(pair=signals(2, longest=4, easy=True))
def test_convolve1d_basic(solution, pair):
    """A short signal and a shorter filter give Σ a[j]·b[i - j], at all n + m - 1 places.

    Hint: As j rises, the index into b falls: the filter is flipped.
    """
    b, a = sorted(pair, key=len)
    assert_close(solution.convolve1d(a, b), oracle(np.convolve, a, b), rough=True)


@convolve1d.property
@given(pair=signals(2))
@example(pair=(np.array([2.0]), np.array([3.0])))
@example(pair=(np.array([2.0, -1.0]), np.array([3.0])))
@example(pair=(np.array([2.0, -1.0, 4.0]), np.array([3.0, 0.5, 1.0])))
@example(pair=(np.array([0.0, 2, 2, 0]), np.zeros(2)))
@example(pair=(np.array([0.0, 2, 2, 0]), np.ones(3)))
@example(pair=(ripple(3).numpy() * 1e-30, ripple(4).numpy() * 1e30))
@example(pair=(ripple(3).numpy() * 1e15, ripple(4).numpy() * 1e15))
@example(pair=(ripple(130).numpy(), ripple(35).numpy()))
def test_convolve1d_commutes(solution, pair):
    """Any two lengths are right, in either order.

    Hint: b may be longer than a, or a single number. A negative index wraps round in Python.
    """
    a, b = pair
    forwards, backwards = solution.convolve1d(a, b), solution.convolve1d(b, a)
    assert_close(forwards, oracle(np.convolve, a, b))
    assert_close(backwards, forwards, what="b ⋆ a, against a ⋆ b")


@convolve1d.property
@given(triple=signals(3, longest=6))
def test_convolve1d_associates(solution, triple):
    """(a ⋆ b) ⋆ c = a ⋆ (b ⋆ c).

    Hint: This needs the flip and the full length.
    """
    a, b, c = triple
    ab, bc = solution.convolve1d(a, b), solution.convolve1d(b, c)
    assert_close(solution.convolve1d(ab, c), solution.convolve1d(a, bc), scale=100)


@convolve1d.property
@given(pair=signals(1), before=st.integers(0, 3), after=st.integers(0, 3))
def test_convolve1d_with_an_impulse(solution, pair, before, after):
    """An impulse copies the signal to where the impulse is.

    Hint: If the copy lands at the mirrored place, the filter is not flipped.
    """
    impulse = np.pad(np.ones(1, pair[0].dtype), (before, after))
    assert_close(solution.convolve1d(pair[0], impulse), np.pad(pair[0], (before, after)))


@convolve1d.property
@settings(max_examples=3)
@given(signal=signals(1, easy=True))
def test_convolve1d_with_itself(solution, signal):
    """a and b may be the same array.

    Hint: Whatever you do to b in place, you then do to a.
    """
    [a] = signal
    assert_close(with_itself(solution.convolve1d, a), oracle(np.convolve, a, a))


test_convolve1d_rules = convolve1d.rules(signals(2).map(lambda c: call(*c)), only=NUMPY_RULES)

radii = st.integers(0, 30).map(call)
box_filter = Exercise("box_filter")


@box_filter.basic
@pytest.mark.parametrize("taps", [[1, 1, 1], [1, 1, 1, 1, 1]])
def test_box_filter_basic(solution, taps):
    """r = 1 gives [1, 1, 1] / 3, and r = 2 gives [1, 1, 1, 1, 1] / 5.

    Hint: There are 2r + 1 taps.
    """
    assert_close(solution.box_filter(len(taps) // 2), np.array(taps) / len(taps), rough=True)


@box_filter.property
@pytest.mark.parametrize("r", range(31))
def test_box_filter_any_radius(solution, r):
    """For every r, the 2r + 1 taps are equal and sum to 1.

    Hint: r = 0 gives a single tap.
    """
    taps = solution.box_filter(r)
    assert_shape(taps, (2 * r + 1,))
    assert_close(taps, np.full_like(taps, taps[0]), what="taps, against the first")
    assert_close(np.array(taps.sum()), np.array(1.0), what="sum")


test_box_filter_rules = box_filter.rules(radii, returns=np.float64, only=("dtype", "stateless"))

gaussian_filter = Exercise("gaussian_filter")


@gaussian_filter.basic
@pytest.mark.parametrize("row", [[1, 2, 1], [1, 4, 6, 4, 1], [1, 6, 15, 20, 15, 6, 1]])
def test_gaussian_filter_basic(solution, row):
    """r = 2 gives [1, 4, 6, 4, 1] / 16, and r = 1 and r = 3 their rows of Pascal's triangle.

    Hint: These are binomial coefficients, not samples of exp(-x²).
    """
    assert_close(solution.gaussian_filter(len(row) // 2), np.array(row) / sum(row), rough=True)


@gaussian_filter.property
@pytest.mark.parametrize("r", range(31))
def test_gaussian_filter_any_radius(solution, r):
    """For every r, the taps are the chances of 0 to 2r heads in 2r tosses of a coin.

    Hint: 60! does not fit into NumPy's integers, but Python's own have no limit.
    """
    heads = torch.arange(2 * r + 1, dtype=torch.float64)
    tosses = torch.distributions.Binomial(2 * r, heads.new_tensor(0.5))
    assert_close(solution.gaussian_filter(r), oracle(tosses.log_prob, heads).exp().numpy())


test_gaussian_filter_rules = gaussian_filter.rules(
    radii, returns=np.float64, only=("dtype", "stateless")
)

filter_image = Exercise("filter_image", forbidden=(*SCIPY_CONVOLUTIONS, *TORCH_CONVOLUTIONS))


@st.composite
def pictures(draw):
    (H, W), dtype = draw(sizes(2)), draw(float_dtypes())
    kernel = [2 * draw(st.integers(0, 3)) + 1 for _ in range(2)]
    return randn(H, W, dtype=dtype).numpy(), randn(*kernel, dtype=dtype).numpy()


def library_filter(image, kernel):
    x, weight = torch.tensor(image)[None, None], torch.tensor(kernel)[None, None]
    return F.conv_transpose2d(x, weight, padding=[n // 2 for n in kernel.shape])[0, 0].numpy()


RARE_PICTURES = [
    (ripple(1, 1), -ripple(1, 1)),
    (ripple(1, 1), ripple(3, 3)),
    (ripple(3, 3), ripple(1, 1)),
    (ripple(2, 3), ripple(11, 9)),
    (ripple(34, 33), ripple(3, 1)),
    (ripple(2, 3), 0 * ripple(3, 3)),
    (0 * ripple(2, 3), ripple(3, 3)),
    (0 * ripple(2, 3) + 7, 0 * ripple(3, 3) + 2),
    (1e30 * ripple(2, 3), 1e-30 * ripple(3, 3)),
    (1e-30 * ripple(2, 3), 1e30 * ripple(3, 3)),
    (1e30 * ripple(2, 3), ripple(3, 3)),
]


@filter_image.basic
@given(arrays=st.booleans().map(lambda _: (randn(3, 3, **EASY), randn(3, 3, **EASY))))
def test_filter_image_basic(solution, arrays):
    """A 3×3 image and a 3×3 kernel give their convolution, at the image's size.

    Hint: Flip the kernel on both axes, and treat everything outside the image as 0.
    """
    image, kernel = (each.numpy() for each in arrays)
    result = solution.filter_image(image, kernel)
    assert_close(result, oracle(library_filter, image, kernel), rough=True)


@filter_image.property
@given(case=pictures())
@examples("case", [(image.numpy(), kernel.numpy()) for image, kernel in RARE_PICTURES])
def test_filter_image_any_sizes(solution, case):
    """Any image and any odd kernel are right, also one that is not square or exceeds the image.

    Hint: Height and width each have their own padding, and it may be 0.
    """
    assert_close(solution.filter_image(*case), oracle(library_filter, *case))


@filter_image.property
@pytest.mark.parametrize(
    ("kernel", "row"),
    [
        (np.ones((3, 3)) / 9, [0, 0, 3, 6, 9, 6]),
        (np.array([[0.0, -1, 0], [-1, 5, -1], [0, -1, 0]]), [0, 0, -9, 18, 9, 18]),
        (np.array([[1.0, 0, -1], [2, 0, -2], [1, 0, -1]]), [0, 0, 36, 36, 0, -36]),
    ],
)
def test_filter_image_blurs_sharpens_and_finds_edges(solution, kernel, row):
    """Across an edge, a blur makes a ramp, sharpening overshoots, and an edge kernel spikes.

    Hint: Neither normalise the kernel nor clip the result.
    """
    result = solution.filter_image(np.array([[0.0, 0, 0, 9, 9, 9]] * 3), kernel)
    assert_close(result[1], np.array(row, dtype=float), what="middle row")


@filter_image.property
def test_filter_image_with_itself(solution):
    """The image and the kernel may be the same array.

    Hint: Whatever you do to the kernel in place, you then do to the image.
    """
    image = ripple(3, 5).numpy()
    assert_close(with_itself(solution.filter_image, image), oracle(library_filter, image, image))


test_filter_image_rules = filter_image.rules(pictures().map(lambda c: call(*c)), only=NUMPY_RULES)

conv_output_size = Exercise("conv_output_size")


@conv_output_size.basic
@given(size=st.integers(5, 40), kernel=st.integers(1, 5))
@example(size=28, kernel=5)
def test_conv_output_size_basic(solution, size, kernel):
    """Without stride or padding it counts the window's places: 28 with 5 gives 24.

    Hint: A window as wide as the input has one place, not none. Return an int.
    """
    assert_equal(
        solution.conv_output_size(size, kernel), len(torch.zeros(size).unfold(0, kernel, 1))
    )


@conv_output_size.property
@given(
    size=st.integers(1, 40),
    room=st.integers(0, 12),
    stride=st.integers(1, 5),
    padding=st.integers(0, 4),
)
@example(size=28, room=23, stride=2, padding=0)
@example(size=28, room=27, stride=1, padding=2)
@example(size=3, room=0, stride=2, padding=1)
@example(size=1, room=0, stride=1, padding=0)
@example(size=1, room=2, stride=1, padding=1)
@example(size=5, room=4, stride=9, padding=0)
@example(size=70_001, room=69_999, stride=1000, padding=300)
def test_conv_output_size_counts_the_places(solution, size, room, stride, padding):
    """With any stride and padding it counts the places where the window fits whole.

    Hint: Padding is added on both sides. Round down.
    """
    padded = F.pad(torch.zeros(size), [padding, padding])
    kernel = max(len(padded) - room, 1)
    result = solution.conv_output_size(size, kernel, stride=stride, padding=padding)
    assert_equal(result, len(padded.unfold(0, kernel, stride)))


@conv_output_size.property
@given(
    size=st.integers(1, 9),
    excess=st.integers(1, 4),
    stride=st.integers(1, 4),
    padding=st.integers(0, 3),
)
@example(size=1, excess=1, stride=1, padding=0)
@example(size=3, excess=1, stride=4, padding=1)
def test_conv_output_size_refuses_a_large_kernel(solution, size, excess, stride, padding):
    """A kernel wider than the padded input raises ValueError.

    Hint: Test for it before you divide, since the formula then gives 0 or less.
    """
    with pytest.raises(ValueError):
        solution.conv_output_size(size, size + 2 * padding + excess, stride, padding)


same_padding = Exercise("same_padding")


@same_padding.basic
@pytest.mark.parametrize(("kernel", "padding"), [(3, 1), (5, 2), (7, 3)])
def test_same_padding_basic(solution, kernel, padding):
    """A kernel of 5 needs 2, which pads 28 to 32. Those of 3 and 7 need 1 and 3.

    Hint: It is the padding on one side, as an int.
    """
    assert_equal(solution.same_padding(kernel), padding)


@same_padding.property
@pytest.mark.parametrize("kernel", [*range(1, 32, 2), 101])
def test_same_padding_keeps_the_size(solution, kernel):
    """With that padding, a convolution keeps the size.

    Hint: A kernel of 1 needs none.
    """
    padding = solution.same_padding(kernel)
    assert type(padding) is int and 0 <= padding <= kernel, "That is not a possible padding."
    y = F.conv1d(torch.zeros(1, 1, 128), torch.zeros(1, 1, kernel), padding=padding)
    assert_equal(y.shape[2], 128, what="size after convolving 128 entries")


@same_padding.property
@pytest.mark.parametrize("kernel", [2, 4, 6, 8, 10, 100])
def test_same_padding_refuses_an_even_kernel(solution, kernel):
    """An even kernel raises ValueError.

    Hint: It would need more padding on one side than on the other.
    """
    with pytest.raises(ValueError):
        solution.same_padding(kernel)


conv2d = Exercise(
    "conv2d",
    points=3,
    forbidden=ALL_CONVOLUTIONS,
    stand_in="lambda x, weight, bias=None, stride=1, padding=0: "
    "F.conv2d(x, weight, bias, stride, padding)",
)


@st.composite
def layers(draw, strides=(1, 2, 3), paddings=(0, 1, 2)):
    """Arguments for conv2d. The output is at most 3×3, so that plain loops are quick enough."""
    (B, C, O), (KH, KW), (OH, OW) = draw(sizes(3, 1, 3)), draw(sizes(2, 1, 4)), draw(sizes(2, 1, 3))
    stride, padding = draw(st.sampled_from(strides)), draw(st.sampled_from(paddings))
    H, W = (
        max((out - 1) * stride + kernel + draw(st.integers(0, stride - 1)) - 2 * padding, 1)
        for out, kernel in ((OH, KH), (OW, KW))
    )
    dtype = draw(float_dtypes())
    bias = randn(O, dtype=dtype) if draw(st.integers(0, 2)) else None
    return randn(B, C, H, W, dtype=dtype), randn(O, C, KH, KW, dtype=dtype), bias, stride, padding


def fixed_layer(image, kernel, stride=1, padding=0, factors=(1, 1, 1)):
    """Arguments for conv2d, with the shapes of x and weight, and a factor for each tensor."""
    tensors = ripple(*image), ripple(*kernel).flip(0), ripple(kernel[0])
    return *(factor * each for factor, each in zip(factors, tensors, strict=True)), stride, padding


def scaled_layer(*factors):
    return fixed_layer((2, 2, 3, 2), (3, 2, 2, 2), factors=factors)


ZERO_LAYERS = [scaled_layer(0, 1, 1), scaled_layer(1, 0, 1), scaled_layer(1, 1, 0)]
RARE_LAYERS = [
    *(fixed_layer((1, 2, 3, 2), (2, 2, 1, 1), s, p) for s in (1, 2) for p in (0, 1)),
    fixed_layer((1, 1, 1, 1), (1, 1, 1, 1)),
    fixed_layer((2, 2, 1, 1), (1, 2, 3, 3), 2, 1),
    fixed_layer((2, 2, 2, 2), (2, 2, 2, 2)),
    fixed_layer((2, 2, 2, 2), (2, 2, 2, 2), 2, 1),
    fixed_layer((1, 1, 3, 3), (1, 1, 3, 3), 1, 1),
    fixed_layer((1, 1, 9, 8), (1, 1, 11, 7), 6, 5),
    fixed_layer((1, 1, 70, 1), (1, 1, 2, 1)),
    fixed_layer((35, 1, 1, 2), (1, 1, 1, 2)),
    fixed_layer((1, 35, 1, 1), (2, 35, 1, 1)),
    fixed_layer((1, 1, 1, 2), (35, 1, 1, 2)),
    *ZERO_LAYERS,
    scaled_layer(1e-30, 1e30, 1),
    scaled_layer(1e30, 1e-30, 1),
    scaled_layer(1e15, 1e15, 1e30),
]
easy_layers = st.integers(1, 2).map(
    lambda C: (randn(1, C, 3, 3, decimals=1), randn(1, C, 2, 2, decimals=1))
)


@conv2d.basic
@given(layer=easy_layers)
def test_conv2d_basic(solution, layer):
    """A 2×2 kernel slides over a 3×3 image, and the channels are summed.

    Hint: Do not flip the kernel. By default there is no bias, no stride and no padding.
    """
    assert_close(solution.conv2d(*layer), oracle(F.conv2d, *layer))


@conv2d.property
@given(layer=layers())
@examples("layer", RARE_LAYERS)
def test_conv2d_any_layer(solution, layer):
    """Shapes and values are right for any sizes, bias, stride and padding.

    Hint: Keep height and width apart, stride over the padded image, and add the bias once.
    """
    x, weight, bias, stride, padding = layer
    result = solution.conv2d(x, weight, bias=bias, stride=stride, padding=padding)
    assert_close(result, oracle(F.conv2d, *layer))


@conv2d.property
@settings(max_examples=15)
@given(layer=layers(paddings=(0, 1)), a=st.sampled_from([-2, 0.5, 3]))
def test_conv2d_is_linear(solution, layer, a):
    """Without a bias, conv(a·x + z) = a·conv(x) + conv(z).

    Hint: The layer has no activation, and it pads with zeros.
    """
    x, weight, _, stride, padding = layer
    mixed, first, second = (
        solution.conv2d(each, weight, None, stride, padding)
        for each in (a * x + x.cos(), x, x.cos())
    )
    assert_close(mixed, a * first + second, scale=30)


@conv2d.property
@settings(max_examples=15)
@given(layer=layers(strides=(1,), paddings=(0,)))
def test_conv2d_moves_with_the_image(solution, layer):
    """Moving the image down and right moves the output with it.

    Hint: The same weights apply at every place.
    """
    x, weight, bias, _, _ = layer
    y, moved = (
        solution.conv2d(x, weight, bias),
        solution.conv2d(F.pad(x, [1, 0, 1, 0]), weight, bias),
    )
    assert_close(moved[:, :, 1:, 1:], y, what="output for the moved image")


@conv2d.property
@settings(max_examples=15)
@given(layer=layers(strides=(1,), paddings=(0, 1)), stride=st.integers(2, 3))
def test_conv2d_stride_subsamples(solution, layer, stride):
    """A stride keeps every stride-th row and column of the output at stride 1.

    Hint: Output i starts at row stride · i of the padded image.
    """
    x, weight, bias, _, padding = layer
    full, sparse = (solution.conv2d(x, weight, bias, each, padding) for each in (1, stride))
    assert_close(sparse, full[:, :, ::stride, ::stride])


test_conv2d_rules = conv2d.rules(
    layers().map(lambda layer: call(*layer)),
    examples=[call(*layer) for layer in ZERO_LAYERS],
    oracle=F.conv2d,
)

conv2d_backward = Exercise("conv2d_backward", points=3, forbidden=(*AUTOGRAD, *ALL_CONVOLUTIONS))


def with_gradient(x, weight, bias=None, *options):
    """Arguments for conv2d_backward."""
    shape = F.conv2d(x, weight, None, *options).shape
    return randn(*shape, dtype=x.dtype, decimals=None if options else 1), x, weight, *options


def by_autograd(grad_out, x, weight, stride=1, padding=0):
    def loss(x, weight, bias):
        return (F.conv2d(x, weight, bias, stride, padding) * grad_out).sum()

    return gradients(loss, x, weight, weight.new_zeros(len(weight)))


def backward_problems(**options):
    return layers(**options).map(lambda layer: with_gradient(*layer))


def fixed_problem(layer, factor=1):
    """Arguments for conv2d_backward, with a factor for grad_out."""
    x, weight, _, stride, padding = layer
    return factor * ripple(*F.conv2d(*layer).shape).flip(1), x, weight, stride, padding


RARE_PROBLEMS = [
    *map(fixed_problem, RARE_LAYERS),
    fixed_problem(scaled_layer(1, 1, 1), 0),
    fixed_problem(scaled_layer(1, 1, 1), 1e30),
    fixed_problem(scaled_layer(1e30, 1e30, 1), 1e-30),
]


@conv2d_backward.basic
@given(problem=easy_layers.map(lambda layer: with_gradient(*layer)))
def test_conv2d_backward_basic(solution, problem):
    """(dx, dweight, dbias) of a 2×2 kernel on a 3×3 image agree with autograd.

    Hint: A pixel that lies in several windows collects a gradient from each.
    """
    assert_close(solution.conv2d_backward(*problem), oracle(by_autograd, *problem))


@conv2d_backward.property
@given(problem=backward_problems(strides=(1,)))
@examples("problem", [each for each in RARE_PROBLEMS if each[3] == 1])
def test_conv2d_backward_with_padding(solution, problem):
    """At stride 1, the gradients agree with autograd for any sizes and padding.

    Hint: Cut the padding off dx again. `[p:-p]` is empty when p is 0.
    """
    assert_close(solution.conv2d_backward(*problem), oracle(by_autograd, *problem))


@conv2d_backward.property
@given(problem=backward_problems(strides=(2, 3)))
@examples("problem", [each for each in RARE_PROBLEMS if each[3] > 1])
def test_conv2d_backward_with_a_stride(solution, problem):
    """With a stride they agree too, also where it leaves a border unused.

    Hint: Take the size of dx from x: the output's size does not tell it.
    """
    *tensors, stride, padding = problem
    result = solution.conv2d_backward(*tensors, stride=stride, padding=padding)
    assert_close(result, oracle(by_autograd, *problem))


test_conv2d_backward_rules = conv2d_backward.rules(
    backward_problems().map(lambda problem: call(*problem)), skip=("gradient",)
)

SLIDE = [
    [-19, 22, -20, -12, -17, 11],
    [16, -30, -1, 23, -7, -14],
    [-14, 24, 7, -2, 1, -7],
    [-15, -10, -1, -1, -15, 1],
    [-13, 13, -11, -5, 13, -7],
    [-18, 9, -18, 13, -3, 4],
]
easy_maps = st.sampled_from([2, 4]).map(lambda H: randn(1, 1, H, 4, decimals=1).abs())


def feature_maps(draw, H, W):
    """Values that all differ clearly, so that each window has one maximum."""
    B, C = draw(sizes(2, 1, 3))
    order = torch.tensor(rng().permutation(B * C * H * W).reshape(B, C, H, W))
    return ((order - order.numel() / 2) / 37).to(draw(float_dtypes()))


@st.composite
def poolings(draw):
    kernel, stride = draw(st.integers(1, 4)), draw(st.sampled_from([None, 1, 2, 3, 5]))
    step = stride or kernel
    H, W = (kernel + (n - 1) * step + draw(st.integers(0, step - 1)) for n in draw(sizes(2, 1, 3)))
    return feature_maps(draw, H, W), kernel, stride


TILES = ripple(1, 2, 2, 4)
RARE_POOLINGS = [
    (ripple(1, 1, 1, 1), 1, None),
    (ripple(1, 1, 3, 3), 1, 2),
    (ripple(1, 1, 3, 5), 2, None),
    (ripple(2, 2, 2, 2), 2, None),
    (ripple(1, 2, 4, 4), 3, 1),
    (ripple(1, 1, 9, 9), 9, None),
    (ripple(1, 1, 2, 70), 2, 1),
    (ripple(1, 1, 2, 20), 2, 9),
    (ripple(35, 1, 2, 2), 2, None),
    (0 * TILES, 2, None),
    (0 * TILES - 3, 2, 1),
    (TILES.round(), 2, 1),
    (1e-7 * TILES, 2, None),
    (1e30 * TILES.float(), 2, None),
    (1e30 * (TILES.float() - 2), 2, None),
    (1e300 * (TILES - 2), 2, None),
]


@st.composite
def tiled_maps(draw):
    return feature_maps(draw, *(4 * n for n in draw(sizes(2, 1, 2))))


def assert_pools_compose(pool, x):
    halved, quartered = pool(x, 2), pool(x, 4)
    turned = pool(x.unflatten(2, (-1, 2)).unflatten(4, (-1, 2)).flip(3, 5).reshape(x.shape), 2)
    assert_close(turned, halved, what="result with each window turned round")
    assert_close(pool(halved, 2), quartered, what="pooling by 2 twice, against by 4")


max_pool2d = Exercise(
    "max_pool2d",
    forbidden=("torch.*max_pool*",),
    stand_in="lambda x, kernel, stride=None: F.max_pool2d(x, kernel, stride)",
)


@max_pool2d.basic
@given(x=easy_maps)
def test_max_pool2d_basic(solution, x):
    """Each 2×2 tile of a small image gives its maximum.

    Hint: The stride defaults to the kernel's size, so the windows do not overlap.
    """
    assert_close(solution.max_pool2d(x, 2), oracle(F.max_pool2d, x, 2))


@max_pool2d.property
@given(case=poolings(), sign=st.sampled_from([0, -1]))
@examples("case", RARE_POOLINGS, sign=0)
def test_max_pool2d_any_window(solution, case, sign):
    """Any size, kernel and stride is right, also where all values are negative.

    Hint: Drop a window that does not fit, and do not start a running maximum from 0.
    """
    x, kernel, stride = case
    x = x + sign * 1e4
    result = solution.max_pool2d(x, kernel, stride=stride)
    assert_close(result + sign * -1e4, oracle(F.max_pool2d, x, kernel, stride) + sign * -1e4)


@max_pool2d.property
def test_max_pool2d_of_the_slide(solution):
    """The slide's 6×6 image pools to [[22, 23, 11], [24, 7, 1], [13, 13, 13]].

    Hint: It is the largest value, not the largest magnitude.
    """
    result = solution.max_pool2d(torch.tensor([[SLIDE]]).float(), 2)
    assert_close(result, torch.tensor([[[[22.0, 23, 11], [24, 7, 1], [13, 13, 13]]]]))


@max_pool2d.property
@settings(max_examples=15)
@given(x=tiled_maps())
def test_max_pool2d_equivalences(solution, x):
    """It commutes with ReLU, ignores the order inside a window, and by 2 twice is by 4.

    Hint: A window may hold its maximum more than once.
    """
    rectified, pooled = solution.max_pool2d(x.relu(), 2), solution.max_pool2d(x, 2)
    assert_pools_compose(solution.max_pool2d, x)
    assert_close(rectified, pooled.relu(), what="pooling after ReLU, against before")


test_max_pool2d_rules = max_pool2d.rules(
    poolings().map(lambda c: call(*c)),
    # However narrowly a value wins, it is no tie, and gets the window's whole gradient.
    examples=[call(1e-30 * TILES, 2), call(1 + 1e-12 * TILES, 2)],
    oracle=F.max_pool2d,
)

avg_pool2d = Exercise(
    "avg_pool2d",
    forbidden=("torch.*avg_pool*", "torch.lp_pool*"),
    stand_in="lambda x, kernel, stride=None: F.avg_pool2d(x, kernel, stride)",
)


@avg_pool2d.basic
@given(x=easy_maps)
def test_avg_pool2d_basic(solution, x):
    """Each 2×2 tile of a small image gives its mean.

    Hint: The stride defaults to the kernel's size, so the windows do not overlap.
    """
    assert_close(solution.avg_pool2d(x, 2), oracle(F.avg_pool2d, x, 2))


@avg_pool2d.property
@given(case=poolings())
@examples("case", RARE_POOLINGS)
def test_avg_pool2d_is_a_box_convolution(solution, case):
    """For any size, kernel and stride it equals a box filter over each channel alone.

    Hint: Divide by kernel², whatever the stride, and drop a window that does not fit.
    """
    x, kernel, stride = case
    box = x.new_ones(x.shape[1], 1, kernel, kernel) / kernel**2
    result = solution.avg_pool2d(x, kernel, stride=stride)
    assert_close(
        result, oracle(F.conv2d, x, box, stride=stride or kernel, groups=len(box)), scale=x
    )


@avg_pool2d.property
@settings(max_examples=15)
@given(x=tiled_maps())
def test_avg_pool2d_equivalences(solution, x):
    """It ignores the order inside a window, and by 2 twice is by 4.

    Hint: Every entry of a window has the same weight.
    """
    assert_pools_compose(solution.avg_pool2d, x)


test_avg_pool2d_rules = avg_pool2d.rules(
    poolings().map(lambda c: call(*c)), examples=[call(0 * TILES, 2)], oracle=F.avg_pool2d
)

conv_parameter_count = Exercise("conv_parameter_count")


@conv_parameter_count.basic
@pytest.mark.parametrize(
    ("layer", "count"), [((1, 6, 5), 156), ((6, 16, 5), 2416), ((2, 4, 3), 76)]
)
def test_conv_parameter_count_basic(solution, layer, count):
    """LeNet's two layers have 156 and 2,416 parameters, and a small one has 76.

    Hint: There is one bias for each output channel, and biases count by default.
    """
    assert_equal(solution.conv_parameter_count(*layer), count)


@conv_parameter_count.property
@given(channels=sizes(2, 1, 512), kernel=st.integers(1, 11), bias=st.booleans())
@example(channels=(1, 1), kernel=1, bias=True)
@example(channels=(3, 3), kernel=3, bias=False)
@example(channels=(4099, 4099), kernel=13, bias=True)
def test_conv_parameter_count_any_layer(solution, channels, kernel, bias):
    """Any layer is counted as PyTorch counts it, with or without biases.

    Hint: The window has kernel × kernel weights for each pair of channels.
    """

    def count():
        layer = nn.Conv2d(*channels, kernel, bias=bias, device="meta")
        return sum(p.numel() for p in layer.parameters())

    assert_equal(solution.conv_parameter_count(*channels, kernel, bias=bias), oracle(count))

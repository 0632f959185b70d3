import itertools
import math

import pytest
import torch
import torch.nn.functional as F
from hypothesis import example, given, settings
from hypothesis import strategies as st
from torch import nn

from nnspec.testing import (
    Exercise,
    Seeded,
    assert_close,
    assert_distribution,
    assert_equal,
    assert_mean,
    assert_rate,
    assert_shape,
    build,
    call,
    fit,
    float_dtypes,
    generators,
    gradients,
    oracle,
    parameter_count,
    randint,
    randn,
    repeat,
    rng,
    seeds,
    shapes,
    sizes,
    state,
    tensors,
)

from .forbidden import AUTOGRAD, DROPOUTS
from .observers.mlp import after_reset, after_use, with_tied_layers

LAYERS = {"sigmoid": nn.Sigmoid, "tanh": nn.Tanh, "hard_tanh": nn.Hardtanh, "relu": nn.ReLU}
activations = st.sampled_from(list(LAYERS))
LECTURE_COUNTS = [
    ([768, 768, 768, 768, 10], False, 1_777_152),
    ([784, 768, 768, 768, 10], False, 1_789_440),
    ([784, 768, 768, 768, 10], True, 1_791_754),
    ([784, 30, 6], False, 23_700),
]


def library_mlp(x, weights, biases, names):
    """The same network from PyTorch's own layers."""
    network = nn.Sequential()
    for W, b, name in itertools.zip_longest(weights, biases, names):
        layer = nn.Linear(*W.shape, bias=b is not None, dtype=W.dtype)
        layer.load_state_dict({"weight": W.T} if b is None else {"weight": W.T, "bias": b})
        network.extend([layer, LAYERS.get(name, nn.Identity)()])
    return network(x)


@st.composite
def networks(draw, layers=(1, 4), easy=False):
    """An input, weights and biases. Only an easy network is sure to have all its biases."""
    widths = draw(sizes(draw(st.integers(*layers)) + 1, 1, 3 if easy else 6))
    if not easy and not draw(st.integers(0, 4)):
        widths = widths[:1] * len(widths)
    look = {"decimals": 1} if easy else {"dtype": draw(float_dtypes())}
    x = randn(*((2,) if easy else draw(shapes(0, 2))), widths[0], **look)
    weights = [randn(n, m, **look) for n, m in itertools.pairwise(widths)]
    biases = [randn(m, **look) if easy or draw(st.integers(0, 2)) else None for m in widths[1:]]
    return x, weights, biases


def waves(*shape):
    """Fixed, unequal float64 values."""
    return torch.arange(1, math.prod(shape) + 1, dtype=torch.float64).square().sin().reshape(shape)


def fixed_network(*widths, x=1.0, W=1.0, b=1.0):
    """An input, weights and biases in float64, each kind multiplied by its own factor."""
    pairs = list(enumerate(itertools.pairwise(widths)))
    weights = [W * waves(n, m).roll(i) * math.sqrt(2 / n) for i, (n, m) in pairs]
    return x * waves(2, widths[0]), weights, [b * waves(m).roll(i) for i, (_, m) in pairs]


UNUSUAL_NETWORKS = [
    fixed_network(3, 3, 3, 3),
    fixed_network(1, 1, 1),
    fixed_network(*[4] * 14),
    fixed_network(130, 70, 2),
    fixed_network(3, 4, 2, x=1e9),
    fixed_network(3, 4, 2, x=1e-8, W=1e4, b=0),
]
ZEROED_NETWORKS = [fixed_network(3, 4, 2, **{part: 0}) for part in "xWb"]


def examples(name, values, **others):
    """One `@example` for each of the values."""

    def decorate(test):
        for value in values:
            test = example(**{name: value}, **others)(test)
        return test

    return decorate


mlp_forward = Exercise("mlp_forward")


@mlp_forward.basic
@given(network=networks(layers=(2, 2), easy=True))
def test_mlp_forward_basic(solution, network):
    """Two layers give relu(x @ W1 + b1) @ W2 + b2.

    Hint: The last layer has no activation.
    """
    assert_close(solution.mlp_forward(*network), oracle(library_mlp, *network, ["relu"]))


@mlp_forward.property
@given(network=networks(), activation=activations)
@examples("network", UNUSUAL_NETWORKS, activation="relu")
def test_mlp_forward_any_network(solution, network, activation):
    """Any depth, activation and number of leading axes is right, with or without each bias.

    Hint: Test each bias with `is None`, and use `activation` after every layer but the last.
    """
    names = [activation] * (len(network[1]) - 1)
    result = solution.mlp_forward(*network, activation=activation)
    assert_close(result, oracle(library_mlp, *network, names), scale=100)


@mlp_forward.property
@pytest.mark.parametrize("activation", LAYERS)
@given(network=networks(layers=(3, 3)))
def test_mlp_forward_is_the_slides_mlp2(solution, network, activation):
    """Three layers, the last without a bias, are the slides' MLP2.

    Hint: A layer without a bias is still a layer.
    """
    x, weights, (b1, b2, _) = network
    result = solution.mlp_forward(x, weights, [b1, b2, None], activation)
    expected = oracle(library_mlp, x, weights, [b1, b2, None], [activation] * 2)
    assert_close(result, expected, scale=100)


@mlp_forward.property
@given(network=networks(layers=(1, 1)), activation=activations)
def test_mlp_forward_one_layer_is_affine(solution, network, activation):
    """One layer is an affine map, whatever the activation.

    Hint: The first layer is then also the last.
    """
    x, [W], [b] = network
    assert_close(solution.mlp_forward(*network, activation), oracle(F.linear, x, W.T, b))


@mlp_forward.property
@pytest.mark.parametrize("bias", [False, True])
def test_mlp_forward_tied_layers(solution, bias):
    """Several layers may share the very same W and b.

    Hint: Tell the last layer by its position, not by its tensors.
    """
    x, [W], [b] = fixed_network(3, 3)
    b = b if bias else None
    result = with_tied_layers(solution.mlp_forward, x, W, b, 3, "tanh")
    assert_close(result, oracle(library_mlp, x, [W] * 3, [b] * 3, ["tanh"] * 2))


test_mlp_forward_rules = mlp_forward.rules(
    st.builds(lambda network, name: call(*network, name), networks(), activations),
    examples=[call(*network, "tanh") for network in ZEROED_NETWORKS],
    scale=lambda *arguments: 100,
)

mlp_backward = Exercise("mlp_backward", points=2, forbidden=AUTOGRAD)


@st.composite
def problems(draw, easy=False, loud=False):
    """NumPy arguments for mlp_backward. If `loud`, the logits are in the hundreds."""
    B, D, H, C = (2, 1, 3, 2) if easy else draw(sizes(4))
    look = {"dtype": torch.float64, "decimals": 1} if easy else {"dtype": draw(float_dtypes())}
    x, W1, b1, W2, b2 = (randn(*shape, **look) for shape in [(B, D), (D, H), (H,), (H, C), (C,)])
    if loud:
        W2, b2 = (40 * W2).clamp(-100, 100), b2 + draw(st.sampled_from([-390, 0, 390]))
    return tuple(each.numpy() for each in (x, W1, b1, W2, b2, randint(0, C, B)))


def fixed_problem(B, D, H, C, **factors):
    """Arguments in float64, of which the named ones are multiplied by a factor."""
    parts = {"x": (B, D), "W1": (D, H), "b1": (H,), "W2": (H, C), "b2": (C,)}
    arrays = [
        factors.get(name, 1) * waves(*shape).roll(i)
        for i, (name, shape) in enumerate(parts.items())
    ]
    return tuple(each.numpy() for each in (*arrays, torch.arange(1, B + 1) % C))


UNUSUAL_PROBLEMS = [
    fixed_problem(3, 3, 3, 3),
    fixed_problem(1, 1, 1, 1),
    fixed_problem(1, 1, 1, 2),
    fixed_problem(270, 2, 40, 35),
    fixed_problem(2, 3, 4, 5, x=0),
    fixed_problem(2, 3, 4, 5, W1=0, b1=0),
    fixed_problem(2, 3, 4, 5, W2=0, b2=0),
    fixed_problem(2, 3, 4, 5, x=1e6, W1=1e-6),
    fixed_problem(2, 3, 4, 5, x=1e-7),
    fixed_problem(2, 3, 4, 5, b1=10),
    fixed_problem(2, 3, 4, 5, b1=1e3),
]


def by_autograd(*arrays):
    def loss(x, W1, b1, W2, b2, targets):
        return F.cross_entropy(F.linear(torch.tanh(F.linear(x, W1.T, b1)), W2.T, b2), targets)

    return [each.numpy() for each in gradients(loss, *map(torch.from_numpy, arrays))[1:]]


@mlp_backward.basic
@given(problem=problems(easy=True))
def test_mlp_backward_basic(solution, problem):
    """(dW1, db1, dW2, db2) of a tiny network agree with autograd.

    Hint: Start from (p - onehot) / B at the logits. The slope of tanh is 1 - tanh².
    """
    assert_close(solution.mlp_backward(*problem), oracle(by_autograd, *problem), rough=True)


@mlp_backward.property
@given(problem=problems())
@examples("problem", UNUSUAL_PROBLEMS)
def test_mlp_backward_any_sizes(solution, problem):
    """The gradients agree with autograd for any sizes, including 1, and for any magnitudes.

    Hint: A bias's gradient sums over the batch, and has the bias's shape. Nothing is clipped.
    """
    assert_close(solution.mlp_backward(*problem), oracle(by_autograd, *problem))


@mlp_backward.property
@given(problem=problems(loud=True))
def test_mlp_backward_large_logits(solution, problem):
    """The gradients stay right when the logits are in the hundreds.

    Hint: Subtract each row's own maximum before the exponential.
    """
    assert_close(solution.mlp_backward(*problem), oracle(by_autograd, *problem), scale=1e5)


test_mlp_backward_rules = mlp_backward.rules(
    problems().map(lambda problem: call(*problem)), skip=("device", "gradient")
)

dense_parameter_count = Exercise("dense_parameter_count")


def library_count(widths, bias):
    layers = [nn.Linear(n, m, bias, device="meta") for n, m in itertools.pairwise(widths)]
    return sum(p.numel() for p in nn.Sequential(*layers).parameters())


@dense_parameter_count.basic
@given(widths=sizes(3, 2, 9).map(list))
def test_dense_parameter_count_basic(solution, widths):
    """A small network has as many weights as its matrices have entries.

    Hint: Each neighbouring pair of sizes is one matrix. By default there are no biases.
    """
    assert_equal(solution.dense_parameter_count(widths), oracle(library_count, widths, False))


@dense_parameter_count.property
@pytest.mark.parametrize(("widths", "bias", "count"), LECTURE_COUNTS)
def test_dense_parameter_count_of_the_lecture(solution, widths, bias, count):
    """The lectures' networks have their true sizes.

    Hint: 28×28 is 784, not 768.
    """
    assert_equal(solution.dense_parameter_count(widths, bias=bias), count)


@dense_parameter_count.property
@given(widths=st.lists(st.integers(1, 2000), min_size=2, max_size=6), bias=st.booleans())
@examples("widths", [[1, 1], (3, 3, 3), [2] * 40, [100_003, 70_001, 3]], bias=True)
def test_dense_parameter_count_any_network(solution, widths, bias):
    """Any depth is counted as PyTorch counts it, with or without biases.

    Hint: Every layer has one bias for each output. The input has none.
    """
    assert_equal(solution.dense_parameter_count(widths, bias), oracle(library_count, widths, bias))


test_dense_parameter_count_rules = dense_parameter_count.rules(
    st.builds(call, sizes(4).map(list), st.booleans()), only=("unchanged", "stateless")
)

xavier_uniform = Exercise(
    "xavier_uniform",
    forbidden=("torch.xavier_*", "torch.kaiming_*"),
    stand_in="lambda n, m, generator: torch.nn.init.xavier_uniform_("
    "torch.empty(n, m, device=generator.device), generator=generator)",
)


def in_units_of_the_bound(W):
    """Scale an (..., n, m) draw so that it should be uniform on [-1, 1]."""
    return W.double() * math.sqrt(sum(W.shape[-2:]) / 6)


def assert_fills_the_bound(W, what):
    """Of 3,000 or more draws, none is within 1% of the bound less than once in 10^13 times."""
    largest = in_units_of_the_bound(W).abs().max().item()
    assert 0.99 < largest <= 1 + 1e-6, f"The largest magnitude in {what} is {largest:.3g} ε."


@xavier_uniform.basic
@settings(max_examples=10)
@given(shape=sizes(2, 55, 90), generator=generators())
def test_xavier_uniform_basic(solution, shape, generator):
    """The result is (n, m), and its values reach from -ε to ε.

    Hint: ε = √6 / √(m + n), and `torch.rand` is uniform on [0, 1).
    """
    W = solution.xavier_uniform(*shape, generator)
    assert_shape(W, shape)
    assert_fills_the_bound(W, "the result")
    assert_rate(W < 0, 0.5, what="negative values")


@xavier_uniform.property
@settings(max_examples=6)
@given(shape=st.permutations([40, 500]).map(tuple), generator=generators())
@examples("shape", [(140, 140), (20_000, 1)], generator=Seeded(1))
def test_xavier_uniform_distribution(solution, shape, generator):
    """The values are uniform, with mean 0 and variance ε² / 3.

    Hint: Scale and shift uniform draws. Normal ones, clipped or not, have another shape.
    """
    u = in_units_of_the_bound(solution.xavier_uniform(*shape, generator))
    assert_mean(u, 0, low=-1, high=1, what="mean, in units of ε")
    assert_mean(u**2, 1 / 3, low=0, high=1, what="variance, in units of ε²")
    assert_distribution(u, lambda value: (value.clip(-1, 1) + 1) / 2, what="in units of ε")


@xavier_uniform.property
@settings(max_examples=8)
@given(shape=sizes(2, 1, 6), generator=generators())
@examples("shape", [(1, 30), (1, 1), (3, 3)], generator=Seeded(1))
def test_xavier_uniform_small_matrices(solution, shape, generator):
    """Small matrices have their own bound too, and every call draws new values.

    Hint: Use both n and m in ε, and do not seed the generator yourself.
    """
    times = -(-120 // math.prod(shape))
    W = torch.stack(repeat(solution.xavier_uniform, times, *shape, generator))
    assert_shape(W[0], shape)
    largest = in_units_of_the_bound(W).abs().max().item()
    assert 0.78 < largest <= 1 + 1e-6, f"The largest magnitude is {largest:.3g} ε."
    assert W.unique().numel() > 0.9 * W.numel(), "The same values come again and again."


test_xavier_uniform_rules = xavier_uniform.rules(
    st.builds(lambda shape, generator: call(*shape, generator), sizes(2), generators()),
    returns=torch.float32,
    only=("dtype", "device", "stateless"),
)

keep_probs = st.sampled_from([0.1, 0.25, 0.5, 0.7, 0.9])
EXTREME_RATES = [1e-6, 0.005, 0.995, 1 - 1e-6]
dropout_mask = Exercise("dropout_mask", forbidden=DROPOUTS)


def assert_independent(first, second, keep_prob):
    """Check two boolean masks of shape (2a, 2b, 2c), drawn one after the other."""
    assert_rate(first, keep_prob, what="entries kept")
    assert_rate(first & second, keep_prob**2, what="entries kept in both of two calls")
    for axis in range(first.ndim):
        pairs = first.unflatten(axis, (-1, 2)).all(axis + 1)
        assert_rate(pairs, keep_prob**2, what=f"neighbours along axis {axis} both kept")


@dropout_mask.basic
@settings(max_examples=10)
@given(keep_prob=keep_probs, generator=generators())
@example(keep_prob=0.8, generator=Seeded(1))
def test_dropout_mask_basic(solution, keep_prob, generator):
    """The mask holds zeros and ones, and ones at the rate keep_prob.

    Hint: keep_prob is the chance of a 1. Compare it with uniform draws, not normal ones.
    """
    mask = solution.dropout_mask(torch.ones(40, 60), keep_prob, generator)
    assert_shape(mask, (40, 60))
    assert ((mask == 0) | (mask == 1)).all(), "The mask holds values other than 0 and 1."
    assert_rate(mask == 1, keep_prob, what="entries kept")


@dropout_mask.property
@settings(max_examples=8)
@given(h=tensors((12, 20, 30)), keep_prob=keep_probs, generator=generators())
@examples("keep_prob", EXTREME_RATES, h=torch.ones(12, 20, 30), generator=Seeded(1))
@example(h=torch.zeros(20, 20, 20), keep_prob=0.5, generator=None)
def test_dropout_mask_independent(solution, h, keep_prob, generator):
    """Entries are independent along every axis, of the values in h, and from call to call.

    Hint: Draw one float for each element of h, and do not round keep_prob. Pass the generator on
    as it is, even None, and do not seed it.
    """
    masks = repeat(solution.dropout_mask, 2, h.relu(), keep_prob, generator)
    assert_independent(masks[0] == 1, masks[1] == 1, keep_prob)


@dropout_mask.property
@given(h=tensors(), generator=generators())
def test_dropout_mask_keeps_everything_at_1(solution, h, generator):
    """With keep_prob = 1 the mask is all ones, in any shape of h.

    Hint: h may have any number of axes, or none.
    """
    assert_equal(solution.dropout_mask(h, 1.0, generator), torch.ones_like(h))


@dropout_mask.property
@settings(max_examples=5)
@given(generator=generators())
def test_dropout_mask_count_varies(solution, generator):
    """Each entry is drawn by itself, so the number of ones varies.

    Hint: Do not pick a fixed number of entries to keep.
    """
    masks = torch.stack(repeat(solution.dropout_mask, 100, torch.ones(2), 0.5, generator))
    assert_rate(masks[:, 0] == masks[:, 1], 0.5, what="masks of two entries that are equal")


test_dropout_mask_rules = dropout_mask.rules(
    st.builds(call, tensors(), keep_probs, generators()), skip=("layout", "gradient")
)

dropout = Exercise("dropout", forbidden=DROPOUTS)


@dropout.basic
@settings(max_examples=10)
@given(keep_prob=keep_probs, generator=generators())
@example(keep_prob=0.8, generator=Seeded(1))
def test_dropout_basic(solution, keep_prob, generator):
    """In training, ones become 1 / keep_prob at the rate keep_prob, and otherwise 0.

    Hint: Divide the survivors by the chance to keep, not the chance to drop.
    """
    result = solution.dropout(torch.ones(40, 60), keep_prob, True, generator)
    assert_shape(result, (40, 60))
    assert_close(result, (result != 0) / keep_prob)
    assert_rate(result != 0, keep_prob, what="entries kept")


@dropout.property
@given(h=tensors(), keep_prob=st.one_of(keep_probs, st.just(1.0)), generator=generators())
@example(h=torch.ones(6000), keep_prob=0.005, generator=Seeded(1))
@example(h=1e12 * waves(8, 8), keep_prob=0.5, generator=Seeded(1))
@example(h=1e-8 * waves(8, 8), keep_prob=0.5, generator=Seeded(1))
@example(h=torch.zeros(1, 1), keep_prob=0.5, generator=Seeded(1))
def test_dropout_scales_the_survivors(solution, h, keep_prob, generator):
    """In training each entry is h / keep_prob or 0, and with keep_prob = 1 none is dropped.

    Hint: Scale by keep_prob itself, not by the share that happened to survive.
    """
    result = solution.dropout(h, keep_prob, True, generator)
    assert_close(result, h if keep_prob == 1 else (result != 0) * h / keep_prob)


@dropout.property
@settings(max_examples=8)
@given(keep_prob=keep_probs, generator=generators())
@examples("keep_prob", EXTREME_RATES, generator=Seeded(1))
@example(keep_prob=0.5, generator=None)
def test_dropout_keeps_the_expectation(solution, keep_prob, generator):
    """The expected value stays the same, and entries are dropped independently.

    Hint: Every element needs its own draw, in every call, for any keep_prob below 1 and also if
    the generator is None.
    """
    results = repeat(solution.dropout, 2, torch.full((12, 20, 30), 3.0), keep_prob, True, generator)
    assert_mean(results[0], 3, low=0, high=3 / keep_prob, what="mean")
    assert_independent(results[0] != 0, results[1] != 0, keep_prob)


@dropout.property
@given(h=tensors(), keep_prob=keep_probs, generator=generators())
def test_dropout_does_nothing_in_evaluation(solution, h, keep_prob, generator):
    """Outside training, h comes back as it is.

    Hint: The scaling was done in training, so none is needed here.
    """
    assert_close(solution.dropout(h, keep_prob, False, generator), h)


# Which entry gets which draw may depend on the memory layout, so that check does not apply.
test_dropout_rules = dropout.rules(
    st.builds(call, tensors(), keep_probs, st.sampled_from([True, True, False]), generators()),
    examples=[call(torch.zeros(8, 8), 0.5, True, Seeded(1)), call(waves(3), 1.0, True, Seeded(1))],
    skip=("layout",),
)

step_network = Exercise("step_network", points=2)


@st.composite
def points(draw, most=12):
    """Points with gaps from 1e-3 to 50, anywhere within ±1e3."""
    count = draw(st.integers(1, most))
    gaps = rng().choice(draw(st.sampled_from([[1.0], [1.001e-3], [1.001e-3, 0.1, 50]])), count)
    xs = draw(st.sampled_from([-1000, -3, 390])) + torch.tensor(gaps).cumsum(0)
    return xs, randn(count, dtype=torch.float64, scale=8).clamp(-10, 10)


def packed(ys, start=0.0):
    """Points with these values, about as close together as is allowed."""
    xs = start + 1.001e-3 * torch.arange(len(ys), dtype=torch.float64)
    return xs, torch.tensor(ys, dtype=torch.float64)


UNUSUAL_POINTS = [
    packed([3, 3, 3]),
    packed([0, 0]),
    packed([0, 2, 2, 0, 0, -1, -1]),
    packed([9e-5 * i for i in range(40)]),
    packed([-10, 10] * 150, start=999.6),
    (torch.tensor([-1e3, 0, 1.001e-3, 1e3]).double(), torch.tensor([10, -10, 10, -10]).double()),
]


def evaluate(network, x, most):
    """Check the network's shapes, and return its value at each x."""
    W1, b1, w2, b2 = network
    H = W1.shape[-1]
    assert 1 <= H <= most, f"There are {H} hidden units for {most} points."
    for name, part, shape in [
        ("W1", W1, (1, H)),
        ("b1", b1, (H,)),
        ("w2", w2, (H,)),
        ("b2", b2, ()),
    ]:
        assert_shape(part, shape, what=name)
    return torch.sigmoid(x[..., None] @ W1.double() + b1) @ w2.double() + b2


def assert_within(f, low, high, x):
    outside = ~((low - 1e-3 <= f) & (f <= high + 1e-3))
    assert not outside.any(), (
        f"f({x[outside][0]:.8g}) is {f[outside][0]:.6g}, but should be within 1e-3 of "
        f"[{low.expand_as(f)[outside][0]:.6g}, {high.expand_as(f)[outside][0]:.6g}]."
    )


@step_network.basic
@given(ys=tensors(shapes(1, 1).map(lambda n: (n[0] + 1,)), torch.float64, decimals=1))
def test_step_network_basic(solution, ys):
    """The network passes through a few points at x = 0, 1, 2, ...

    Hint: Let each hidden unit be one step between two points, as high as their difference.
    """
    xs = torch.arange(len(ys), dtype=torch.float64)
    assert_within(evaluate(solution.step_network(xs, ys), xs, len(xs)), ys, ys, xs)


@step_network.property
@given(data=points())
@example(data=(torch.tensor([2.0]).double(), torch.tensor([-7.0]).double()))
@examples("data", UNUSUAL_POINTS)
def test_step_network_hits_every_point(solution, data):
    """It passes through points that are close together, far apart, or alone.

    Hint: The steps must be steep enough for the smallest gap, and tiny steps add up. One point, or
    equal values, still need H ≥ 1.
    """
    xs, ys = data
    assert_within(evaluate(solution.step_network(xs, ys), xs, len(xs)), ys, ys, xs)


@step_network.property
@given(data=points().filter(lambda data: len(data[0]) > 1))
@examples("data", UNUSUAL_POINTS)
def test_step_network_does_not_overshoot(solution, data):
    """Between two points it stays between their values.

    Hint: Only one step should be under way between two neighbouring points.
    """
    xs, ys = data
    x = torch.lerp(xs[:-1], xs[1:], torch.linspace(0, 1, 17, dtype=torch.float64)[:, None])
    f = evaluate(solution.step_network(xs, ys), x, len(xs))
    assert_within(f, torch.minimum(ys[:-1], ys[1:]), torch.maximum(ys[:-1], ys[1:]), x)


@step_network.property
@settings(max_examples=5)
@given(phase=st.floats(0, 6))
def test_step_network_approximates(solution, phase):
    """More units approximate a continuous function better.

    Hint: This follows once the network passes through the points and does not overshoot.
    """
    coarse, fine, x = (torch.linspace(0, 12, n, dtype=torch.float64) for n in (4, 200, 333))
    built = [solution.step_network(xs, (xs + phase).sin()) for xs in (coarse, fine)]
    rough, close = ((evaluate(net, x, 200) - (x + phase).sin()).abs().max() for net in built)
    assert close < 0.07 < rough, f"The error is {rough:.3g} on 4 points and {close:.3g} on 200."


test_step_network_rules = step_network.rules(
    points().map(lambda data: call(*data)), skip=("gradient",)
)

MLP = Exercise("MLP", points=2, forbidden=("torch.xavier_*", *DROPOUTS))


def loaded(weights, biases, **options):
    widths = [len(weights[0]), *(W.shape[1] for W in weights)]
    parameters = {f"weights.{i}": W for i, W in enumerate(weights)}
    parameters |= {f"biases.{i}": b for i, b in enumerate(biases)}
    return build("MLP", widths, bias=bool(biases), **options).load(parameters)


@st.composite
def models(draw):
    """A model with known weights, an input, and the network's description for the oracle."""
    x, weights, _ = draw(networks())
    biases = [randn(W.shape[1], dtype=x.dtype) for W in weights] if draw(st.booleans()) else []
    names = [draw(activations) for _ in weights[1:]]
    rates = [draw(keep_probs) for _ in weights[1:]]
    return loaded(weights, biases, activations=names, keep_probs=rates), x, (weights, biases, names)


def fixed_model(network, activation):
    """Like `models`, for a given network."""
    x, weights, biases = network
    names = [activation] * (len(weights) - 1)
    model = loaded(weights, biases, activations=names, keep_probs=[0.5] * len(names))
    return model, x, (weights, biases, names)


@MLP.basic
@given(network=networks(layers=(2, 2), easy=True))
def test_MLP_basic(solution, network):
    """With given weights, two layers give relu(x @ W1 + b1) @ W2 + b2.

    Hint: Write both methods. The last layer has no activation.
    """
    x, weights, biases = network
    assert_close(loaded(weights, biases)(x), oracle(library_mlp, *network, ["relu"]))


@MLP.property
@given(case=models())
@examples("case", [fixed_model(network, "relu") for network in UNUSUAL_NETWORKS])
def test_MLP_in_evaluation(solution, case):
    """In evaluation mode each layer uses its own activation, and nothing is dropped.

    Hint: `self.training` follows `train()` and `eval()`. `self.biases` may be empty.
    """
    model, x, network = case
    assert_close(model(x), oracle(library_mlp, x, *network), scale=100)


@MLP.property
@settings(max_examples=3)
@given(case=models())
@example(case=fixed_model(fixed_network(3, 8, 2), "tanh"))
def test_MLP_after_use(solution, case):
    """Earlier runs, in either mode and with other weights, leave no trace.

    Hint: Read the mode and the parameters anew in every call, and change neither.
    """
    model, x, network = case
    assert_close(after_use(model, x), oracle(library_mlp, x, *network), scale=100)


@MLP.property
@settings(max_examples=8)
@given(rates=st.permutations([1.0, 0.8, 0.4]).map(lambda rates: rates[:2]), generator=generators())
@example(rates=[0.8, 0.4], generator=None)
@examples("rates", [[1.0, 0.4], [0.4, 1.0], [0.5, 0.5]], generator=Seeded(1))
def test_MLP_in_training(solution, rates, generator):
    """In training mode each hidden layer's output is dropped at its own rate, and nothing else is.

    Hint: Dropout comes after the activation, and neither the input nor the logits get any.
    Every call draws new masks, also if the generator is None.
    """
    eye, ones, zeros = torch.eye(6), torch.ones(6), torch.zeros(6)
    options = {"activations": ["sigmoid", "tanh"], "keep_probs": rates}
    model = loaded([eye] * 3, [zeros, ones, ones], **options).train()
    y = torch.stack(repeat(model, 2, torch.ones(500, 6), generator)) - 1
    both, second = torch.tanh(torch.stack([ones.sigmoid() / rates[0], zeros]) + 1) / rates[1]
    is_both, is_second, is_dropped = ((y - value).abs() < 1e-4 for value in (both, second, zeros))
    assert (is_both | is_second | is_dropped).all(), "Some outputs arise from no choice of masks."
    assert_rate(~is_dropped, rates[1], what="units kept by the second layer")
    assert_rate(is_both, rates[0] * rates[1], what="units kept by both layers")
    assert_rate(is_both.all(0), math.prod(rates) ** 2, what="units kept by both, in two calls")


@MLP.property
@settings(max_examples=5)
@given(widths=sizes(3, 55, 99), generator=generators())
def test_MLP_initialisation(solution, widths, generator):
    """Weights start as Xavier's uniform draws from the given generator, and biases as zeros.

    Hint: Write into the existing parameters, as `copy_` does. Each matrix has its own ε.
    """
    model = build(solution.MLP, widths, generator=generator)
    first, again = state(model), state(model.seeded(1))
    for i in range(2):
        W = first[f"weights.{i}"]
        assert_fills_the_bound(W, f"weights[{i}]")
        assert_distribution(
            in_units_of_the_bound(W), lambda u: (u + 1) / 2, what=f"weights[{i}] / ε"
        )
        assert_equal(first[f"biases.{i}"], torch.zeros(widths[i + 1]), what=f"biases[{i}]")
    assert_equal(again, first, what="from the same generator, parameter")


@MLP.property
@pytest.mark.parametrize(("value", "bias"), [(math.nan, True), (5.0, True), (math.nan, False)])
@settings(max_examples=1)
@given(generator=generators())
def test_MLP_reset(solution, value, bias, generator):
    """`reset_parameters` overwrites whatever is there, and equal layers get their own draws.

    Hint: NaN times 0 is NaN. Write into the existing parameters, and do not seed the generator.
    """
    after = after_reset(build(solution.MLP, [60, 60, 60], bias=bias), value, generator)
    for i in range(2):
        assert_fills_the_bound(after[f"weights.{i}"], f"weights[{i}]")
        if bias:
            assert_equal(after[f"biases.{i}"], torch.zeros(60), what=f"biases[{i}]")
    same_sign = after["weights.0"].sign() == after["weights.1"].sign()
    assert_rate(same_sign, 0.5, what="weights with the same sign in both layers")


@MLP.property
@pytest.mark.parametrize(("widths", "bias", "count"), LECTURE_COUNTS)
def test_MLP_of_the_lecture(solution, widths, bias, count):
    """The lectures' networks have their true sizes when they are built.

    Hint: Keep the parameters that `__init__` makes, and add none.
    """
    assert_equal(parameter_count(build(solution.MLP, widths, bias=bias)), count)


@MLP.property
@settings(max_examples=1)
@given(seed=seeds())
def test_MLP_learns_xor(solution, seed):
    """With a hidden layer it learns xor, which one layer cannot.

    Hint: Without an activation, layers collapse into one affine map.
    """
    x, xor = (
        torch.tensor([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]]),
        torch.tensor([0, 1, 1, 0]),
    )
    deep = build(solution.MLP, [2, 64, 2], activations=["tanh"]).seeded(seed)
    flat = build(solution.MLP, [2, 2]).seeded(seed)
    deep, flat = fit(deep, (x,), xor, steps=60, lr=0.05), fit(flat, (x,), xor, steps=20, lr=0.05)
    assert_equal(deep["logits"].argmax(1), xor, what="predictions with a hidden layer")
    assert flat["last"] > math.log(2) - 1e-3, "One layer does better than an affine map can."


test_MLP_rules = MLP.rules(
    st.builds(
        lambda case, training, generator: call(case[0].train(training), case[1], generator),
        models(),
        st.booleans(),
        generators(),
    ),
    examples=[
        call(model.train(), x, Seeded(1))
        for model, x, _ in (fixed_model(network, "tanh") for network in ZEROED_NETWORKS)
    ],
    skip=("layout",),
)

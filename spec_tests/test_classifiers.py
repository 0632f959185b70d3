import itertools
import math
import string

import numpy as np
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
    call,
    float_dtypes,
    oracle,
    randint,
    randn,
    rng,
    shapes,
    sizes,
    tensors,
)

from .observers.classifiers import slopes_for_fixed_pixels

affine = Exercise(
    "affine", forbidden=("torch.linear",), stand_in="lambda x, W, b: F.linear(x, W.T, b)"
)


def waves(*shape):
    """Fixed, unequal float64 values."""
    return torch.arange(1, math.prod(shape) + 1, dtype=torch.float64).sin().reshape(shape)


def each_zeroed(*arguments):
    """One call for each argument, in which that argument is all zeros."""
    return [
        call(*arguments[:i], torch.zeros_like(each), *arguments[i + 1 :])
        for i, each in enumerate(arguments)
    ]


def library_affine(x, W, b):
    return F.linear(x, W.T, b)


@st.composite
def layers(draw, shape=None):
    """(x, W, b). A `shape` gives the leading axes, then Din and Dout."""
    *batch, d_in, d_out = shape or draw(shapes(2, 5))
    dtype = draw(float_dtypes())
    return tuple(randn(*each, dtype=dtype) for each in [(*batch, d_in), (d_in, d_out), (d_out,)])


@affine.basic
@given(
    x=tensors((4, 2), torch.float32, decimals=1),
    W=tensors((2, 3), torch.float32, decimals=1),
    b=tensors((3,), torch.float32, decimals=1),
)
def test_affine_basic(solution, x, W, b):
    """A small batch gives x @ W + b.

    Hint: Each row of x is one example, and each column of W is one output.
    """
    assert_close(solution.affine(x, W, b), oracle(library_affine, x, W, b))


@affine.property
@given(layer=layers(), size=st.sampled_from([1e-2, 1.0, 1e3]))
@example(layer=(waves(2, 3), waves(3, 2), waves(2)), size=1e12)
@example(layer=(waves(2, 3), waves(3, 2), 1e-8 * waves(2)), size=1e-8)
@example(layer=(waves(70, 130), waves(130, 40), waves(40)), size=1.0)
def test_affine_any_shape(solution, layer, size):
    """It is right for any sizes and magnitudes, and any number of leading axes.

    Hint: Only the last axis of x meets W. There may be no other.
    """
    x, W, b = layer
    expected = oracle(library_affine, size * x, W, b)
    assert_close(solution.affine(size * x, W, b), expected, scale=30 * size)


@affine.property
@pytest.mark.parametrize("shape", [(3, 2), (3, 3, 3), (2, 2, 2, 2), (1, 3, 2), (2, 3, 1), (1, 1)])
@given(values=layers((3, 3, 3, 3)))
def test_affine_special_shapes(solution, shape, values):
    """A lone vector, a square W and axes of size 1 are no exceptions.

    Hint: W is always (Din, Dout), and an axis of size 1 stays.
    """
    *batch, d_in, d_out = shape
    x, W, b = values
    x = x.flatten()[: math.prod(batch) * d_in].reshape(*batch, d_in)
    layer = x, W[:d_in, :d_out].contiguous(), b[:d_out]
    assert_close(solution.affine(*layer), oracle(library_affine, *layer), scale=30)


@affine.property
@given(layer=layers(), k=st.sampled_from([-2.0, 0.0, 3.0]))
def test_affine_is_linear_but_for_the_bias(solution, layer, k):
    """With f(x) = affine(x, W, b) - b, f(k·x + y) is k·f(x) + f(y).

    Hint: The bias is added once, after the product, and nothing else is applied.
    """
    x, W, b = layer
    y = x.cos()
    mixed, of_x, of_y = [solution.affine(each, W, b) for each in (k * x + y, x, y)]
    assert_close(mixed - b, k * (of_x - b) + (of_y - b), scale=100, what="f(k·x + y)")


@affine.property
@settings(max_examples=15)
@given(layer=layers((2, 3, 4)), W2=tensors((4, 5)), b2=tensors((5,)))
def test_affine_maps_collapse(solution, layer, W2, b2):
    """Two affine maps in a row are one, which is why networks need activations.

    Hint: An affine map has no activation of its own.
    """
    x, W1, b1 = layer
    W2, b2 = W2.to(x.dtype), b2.to(x.dtype)
    result = solution.affine(solution.affine(x, W1, b1), W2, b2)
    assert_close(result, oracle(library_affine, x, W1 @ W2, library_affine(b1, W2, b2)), scale=200)


test_affine_rules = affine.rules(
    layers().map(lambda layer: call(*layer)),
    oracle=library_affine,
    examples=each_zeroed(waves(2, 3), waves(3, 2), waves(2)),
    scale=lambda *arguments: 100,
)

predict_probability = Exercise("predict_probability")


def two_class_softmax(x, w, b):
    """The positive class has the score, and the negative class has 0."""
    return F.pad(F.linear(x, w[None], b[None]), (0, 1)).softmax(-1)[..., 0]


@st.composite
def binary_classifiers(draw):
    *batch, D = draw(shapes(1, 4))
    dtype = draw(float_dtypes())
    return randn(*batch, D, dtype=dtype), randn(D, dtype=dtype).clamp(-2, 2), randn(dtype=dtype)


@predict_probability.basic
@given(
    x=tensors((3, 2), torch.float32, decimals=1),
    w=tensors((2,), torch.float32, decimals=1),
    b=tensors((), torch.float32, decimals=1),
)
def test_predict_probability_basic(solution, x, w, b):
    """A small batch gives σ(x @ w + b), one number for each row.

    Hint: The bias is part of the score, so it goes inside the sigmoid.
    """
    assert_close(solution.predict_probability(x, w, b), oracle(two_class_softmax, x, w, b))


@predict_probability.property
@given(case=binary_classifiers())
@example(case=(torch.tensor([1.0, 2.0]), torch.tensor([0.5, -1.0]), torch.tensor(1.0)))
@example(case=(torch.tensor([[2.0]]), torch.tensor([0.5]), torch.tensor(1.0)))
@example(case=(torch.arange(8.0).reshape(2, 2, 2), torch.tensor([0.5, -1.0]), torch.tensor(1.0)))
@example(case=(1e8 * waves(3, 3), 1e-8 * waves(3), waves()))
@example(case=(1e-8 * waves(3, 3), 1e8 * waves(3), waves()))
@example(case=(waves(3, 300), waves(300) / 100, waves()))
def test_predict_probability_is_a_two_class_softmax(solution, case):
    """For any leading axes, or none, it equals a softmax over the score and 0.

    Hint: Only the last axis of x disappears. Others of size 1 stay.
    """
    assert_close(solution.predict_probability(*case), oracle(two_class_softmax, *case), scale=30)


@predict_probability.property
@given(b=tensors(()), size=st.sampled_from([5.0, 40.0, 300.0]))
def test_predict_probability_when_confident(solution, b, size):
    """Scores far from 0, up to ±1e4, give probabilities at or very near 0 and 1.

    Hint: The exponential of a large score is inf, and inf / inf is NaN. Do not clamp either.
    """
    x = torch.tensor([[-9000.0], [-size], [-16.0], [0.0], [16.0], [size], [9000.0]], dtype=b.dtype)
    w = x.new_ones(1)
    assert_close(solution.predict_probability(x, w, b), oracle(two_class_softmax, x, w, b))


test_predict_probability_rules = predict_probability.rules(
    binary_classifiers().map(lambda case: call(*case)),
    oracle=two_class_softmax,
    examples=[
        *each_zeroed(waves(2, 3), waves(3), waves()),
        call(waves(2, 3), 0 * waves(3), 0 * waves()),
        call(torch.linspace(-29, 29, 7, dtype=torch.float64)[:, None], waves(1), waves()),
    ],
    scale=lambda *arguments: 100,
)

predict_sign = Exercise("predict_sign")


def nonzero(scores):
    return scores.masked_fill(scores == 0, 0.5)


@predict_sign.basic
@given(scores=tensors((5,), torch.float32, decimals=1).map(nonzero))
@example(scores=torch.tensor([-2.0, 3.0]))
def test_predict_sign_basic(solution, scores):
    """Positive scores give +1, and negative ones -1.

    Hint: The two labels are +1 and -1, not 1 and 0.
    """
    assert_equal(solution.predict_sign(scores), scores.sign().long())


@predict_sign.property
@given(scores=tensors(scale=st.sampled_from([1e-12, 1e-3, 1.0, 1e30])).map(nonzero))
@example(scores=torch.tensor(-0.3))
@example(scores=torch.tensor([[0.3]]))
@example(scores=torch.tensor([-1e-30, 1e-30]))
@example(scores=torch.tensor([-1e-200, 1e-200], dtype=torch.float64))
@example(scores=torch.tensor([-3e38, -1e-45, 1e-45, 3e38]))
@example(scores=torch.tensor([-1e308, -5e-324, 5e-324, 1e308], dtype=torch.float64))
def test_predict_sign_any_scores(solution, scores):
    """Scores of any shape keep their sign, however small or large they are.

    Hint: Look at the score itself. A sigmoid, a small added number or a cast can lose its sign.
    """
    assert_equal(solution.predict_sign(scores), scores.sign().long())


@predict_sign.property
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_predict_sign_of_zero(solution, dtype):
    """A score of 0, or of -0.0, gives +1.

    Hint: The library's sign is 0 at 0, which is not a label.
    """
    scores = torch.tensor([0.0, -1.0, -0.0, 1.0], dtype=dtype)
    assert_equal(solution.predict_sign(scores), torch.tensor([1, -1, 1, 1]))


test_predict_sign_rules = predict_sign.rules(
    tensors().map(call),
    examples=[call(torch.tensor([0.0, -2.0, 3.0]))],
    returns=torch.int64,
    skip=("gradient",),
)

predict_class = Exercise("predict_class")


def library_argmax(scores):
    return torch.as_tensor(np.argmax(scores.numpy(), axis=-1))


@st.composite
def class_scores(draw, shape=None, ties=False):
    """Scores that differ clearly within a row, or with `ties` take only three values."""
    shape = shape or draw(shapes(1, 4))
    ranks = randint(0, 3, *shape) if ties else randn(*shape).argsort(-1)
    return (ranks * draw(st.sampled_from([0.25, 1.0, 3.0])) - 0.5).to(draw(float_dtypes()))


def narrow_wins(dtype):
    """Rows whose middle score wins by next to nothing, at several levels."""
    low = torch.tensor([-1e4, -1.0, 1e-30, 0.1, 50.0, 9999.0], dtype=dtype)
    return torch.stack([low, low.nextafter(low + 1), low], 1)


@predict_class.basic
@given(scores=class_scores((4, 3)))
def test_predict_class_basic(solution, scores):
    """Each row gives the position of its highest score.

    Hint: Return the index, not the score, and one for each row.
    """
    assert_equal(solution.predict_class(scores), oracle(library_argmax, scores))


@predict_class.property
@given(scores=class_scores(), shift=st.sampled_from([-9000, -20, 0, 9000]))
@example(scores=torch.tensor([1.0, 3.0, 2.0]), shift=-9000)
@example(scores=torch.tensor([[[1.0, 3.0, 2.0]]]), shift=9000)
@example(scores=torch.tensor([[1.0], [2.0]]), shift=0)
@example(scores=narrow_wins(torch.float32), shift=0)
@example(scores=narrow_wins(torch.float64), shift=0)
@example(scores=F.pad(narrow_wins(torch.float32), (1, 0), value=-1e4), shift=0)
@example(scores=F.pad(narrow_wins(torch.float64), (0, 1), value=-1e4), shift=0)
@example(scores=torch.arange(1100.0)[None], shift=-9000)
def test_predict_class_any_scores(solution, scores, shift):
    """It is right for any leading axes, or none, and for scores of any size and any gap.

    Hint: The classes are on the last axis, and the best score may be far below 0. A softmax or a
    cast can merge close scores.
    """
    assert_equal(solution.predict_class(scores + shift), oracle(library_argmax, scores))


@predict_class.property
@given(scores=class_scores((4, 6), ties=True) | class_scores((2, 40), ties=True))
@example(scores=torch.zeros(2, 3))
@example(scores=torch.tensor([[-1e4, -1e4, -1e4], [-1.0, -0.0, 0.0], [0.0, 1e4, 1e4]]))
def test_predict_class_first_of_ties(solution, scores):
    """Of several highest scores, the first wins.

    Hint: `topk` and an unstable sort promise no order among equals.
    """
    assert_equal(solution.predict_class(scores), oracle(library_argmax, scores))


@predict_class.property
@given(scores=class_scores())
def test_predict_class_needs_no_softmax(solution, scores):
    """Scores and their softmax give the same prediction.

    Hint: The highest probability need not be above one half.
    """
    assert_equal(solution.predict_class(scores.softmax(-1)), oracle(library_argmax, scores))


test_predict_class_rules = predict_class.rules(
    class_scores().map(call), returns=torch.int64, skip=("gradient",)
)

xor_features = Exercise("xor_features")
CORNERS = [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]]
CORNER_FEATURES = [[0.0, 0.0], [0.0, 1.0], [0.0, 1.0], [1.0, 2.0]]
pairs_of_reals = tensors(
    st.tuples(st.integers(1, 6), st.just(2)), scale=st.sampled_from([0.1, 1.0, 100.0])
)


def coefficients(x):
    """For each row, the constant and the linear coefficient of (t + x1)(t + x2)."""
    return torch.from_numpy(np.stack([np.poly(-row)[[2, 1]] for row in x.double().numpy()]))


@xor_features.basic
def test_xor_features_basic(solution):
    """The four points of xor become (0, 0), (0, 1), (0, 1) and (1, 2).

    Hint: The product comes first, and each point stays a row.
    """
    assert_close(solution.xor_features(torch.tensor(CORNERS)), torch.tensor(CORNER_FEATURES))


@xor_features.property
@given(x=pairs_of_reals)
@example(x=torch.tensor([[2.0, -3.0]]))
@example(x=torch.tensor([[2.0, -3.0], [0.5, 4.0]]))
@example(x=torch.tensor([[0.0, 0.0], [3.0, 3.0], [3.0, 3.0], [-2.0, 2.0], [0.0, 5.0]]))
@example(x=1e12 * waves(3, 2))
@example(x=1e-8 * waves(3, 2))
@example(x=waves(130, 2))
def test_xor_features_of_any_reals(solution, x):
    """Any number of rows of any real numbers give their products and sums.

    Hint: The inputs need not be 0 or 1, and a batch of one row is still a matrix.
    """
    assert_close(solution.xor_features(x), oracle(coefficients, x), scale=x)


test_xor_features_rules = xor_features.rules(
    tensors(st.tuples(st.integers(1, 6), st.just(2))).map(call),
    examples=[call(torch.zeros(2, 2)), call(torch.tensor([[0.0, 2.0], [3.0, 3.0]]))],
)


def in_float32(parts, part_shapes):
    """The parameters as they were meant. Their types and shapes are checked by themselves."""
    assert_count(parts, part_shapes)
    return [
        torch.as_tensor(part, dtype=torch.float32).reshape(shape)
        for part, shape in zip(parts, part_shapes.values(), strict=True)
    ]


def assert_count(parts, part_shapes):
    is_whole = isinstance(parts, list | tuple) and len(parts) == len(part_shapes)
    assert is_whole, f"The result should be a tuple ({', '.join(part_shapes)})."


def assert_tensors(parts, part_shapes):
    assert_count(parts, part_shapes)
    for part, (name, shape) in zip(parts, part_shapes.items(), strict=True):
        assert_shape(part, shape, what=name)
        assert torch.is_tensor(part), f"{name} should be a tensor, not a NumPy array."


def assert_computes_xor(scores):
    for (x1, x2), score in zip(CORNERS, scores.tolist(), strict=True):
        holds, wanted = (score >= 0, "≥ 0") if x1 != x2 else (score < 0, "< 0")
        assert holds, f"At ({x1:g}, {x2:g}) the score should be {wanted}, but it is {score:.6g}."


xor_separator = Exercise("xor_separator")
SEPARATOR = {"w": (2,), "b": ()}


@xor_separator.basic
def test_xor_separator_basic(solution):
    """The score is at least 0 where xor is 1, and below 0 where it is 0.

    Hint: Write one inequality for each point's features. A score of exactly 0 counts as 1.
    """
    w, b = in_float32(solution.xor_separator(), SEPARATOR)
    assert_computes_xor(torch.tensor(CORNER_FEATURES) @ w + b)


@xor_separator.property
def test_xor_separator_shapes(solution):
    """w and b are tensors of shapes (2,) and ().

    Hint: A tensor of shape () is made from a number, not from a list of one.
    """
    assert_tensors(solution.xor_separator(), SEPARATOR)


test_xor_separator_rules = xor_separator.rules(
    st.just(call()), returns=torch.float32, only=("dtype", "stateless")
)

xor_network = Exercise("xor_network", points=2)
NETWORK = {"W1": (2, 2), "b1": (2,), "w2": (2,), "b2": ()}


@xor_network.basic
def test_xor_network_basic(solution):
    """The score is at least 0 where xor is 1, and below 0 where it is 0.

    Hint: Each column of W1 is one hidden unit. The ReLU has to cut something off at some point.
    """
    W1, b1, w2, b2 = in_float32(solution.xor_network(), NETWORK)
    assert_computes_xor(torch.relu(torch.tensor(CORNERS) @ W1 + b1) @ w2 + b2)


@xor_network.property
def test_xor_network_shapes(solution):
    """W1, b1, w2 and b2 are tensors of shapes (2, 2), (2,), (2,) and ().

    Hint: w2 is a vector, not a column, and b2 has no axis.
    """
    assert_tensors(solution.xor_network(), NETWORK)


test_xor_network_rules = xor_network.rules(
    st.just(call()), returns=torch.float32, only=("dtype", "stateless")
)

letter_bigram_counts = Exercise("letter_bigram_counts", points=2)
texts = st.text("aabZz  .7\né", max_size=12)


def vector(counts):
    """A (784,) vector from its entries that are not 0."""
    x = torch.zeros(784)
    x[list(counts)] = torch.tensor(list(counts.values()), dtype=x.dtype)
    return x


@letter_bigram_counts.basic
@pytest.mark.parametrize(
    ("text", "counts"),
    [("ab", {1: 1}), ("ba", {28: 1}), ("cab", {56: 1, 1: 1}), ("the", {539: 1, 200: 1})],
)
def test_letter_bigram_counts_basic(solution, text, counts):
    """Each pair of letters in a short word counts at index 28·first + second.

    Hint: a is 0, and a word of three letters has two pairs.
    """
    assert_equal(solution.letter_bigram_counts(text), vector(counts))


@letter_bigram_counts.property
@pytest.mark.parametrize(
    ("c", "symbol"),
    [
        *zip(string.ascii_letters, itertools.cycle(range(26))),
        ("\N{KELVIN SIGN}", 10),
        (" ", 26),
        *((c, 27) for c in "09.!_@[`{\t\n\r\0\xa0éÉßſאя😀"),
    ],
)
def test_letter_bigram_counts_symbols(solution, c, symbol):
    """Letters of either case are 0 to 25, the space is 26, and everything else is 27.

    Hint: Use `lower`. `isalpha` is true of more than a to z, and `isspace` of more than " ".
    """
    for text, index in [(f"{c}b", 28 * symbol + 1), (f"b{c}", 28 + symbol)]:
        result = solution.letter_bigram_counts(text)
        assert_equal(result, vector({index: 1}), what=f"counts of {text!r}")


@letter_bigram_counts.property
@pytest.mark.parametrize("text", ["", "a", " ", "?"])
def test_letter_bigram_counts_without_a_pair(solution, text):
    """A text of fewer than two characters gives 784 zeros.

    Hint: Nothing is padded. A tensor made from an empty list is a float tensor unless you say so.
    """
    assert_equal(solution.letter_bigram_counts(text), torch.zeros(784))


@letter_bigram_counts.property
@given(text=texts)
@example(text="  a  b?! ")
@example(text="İstanbul")
@example(text="a" * 2500)
def test_letter_bigram_counts_total(solution, text):
    """The counts add up to one less than the length of `text.lower()`.

    Hint: Repeated and overlapping pairs all count, and nothing is stripped or dropped.
    """
    total = float(solution.letter_bigram_counts(text).double().sum())
    assert_equal(total, float(max(len(text.lower()) - 1, 0)), what="sum of the counts")


@letter_bigram_counts.property
@settings(max_examples=20)
@given(text=st.text("abZ .", min_size=2, max_size=10), W=tensors((784, 2), torch.float32))
@example(text="aaa abab", W=torch.arange(784.0)[:, None])
def test_letter_bigram_counts_is_a_sum_of_one_hots(solution, text, W):
    """The vector x is the sum of its pairs' one-hot vectors, so x @ W adds up their rows of W.

    Hint: A pair counts the same wherever it stands, and as often as it occurs.
    """
    x = solution.letter_bigram_counts(text)
    pairs = [solution.letter_bigram_counts(a + b) for a, b in itertools.pairwise(text)]
    assert_equal(x, torch.stack(pairs).sum(0))
    rows = W[torch.stack(pairs).argmax(1)]
    assert_close(x.float() @ W, rows.sum(0), scale=30, what="x @ W")


test_letter_bigram_counts_rules = letter_bigram_counts.rules(
    texts.map(call), examples=[call("")], returns=torch.float32, only=("dtype", "stateless")
)

naive_bayes_fit = Exercise("naive_bayes_fit", points=2)
alphas = st.sampled_from([0.01, 0.1, 0.5, 2, 7.3])


@st.composite
def planted(draw, shape=None, dtype=None):
    """Shuffled data (X, y, C), made to order from the counts (n, on) that come with it."""
    C, D = shape or draw(sizes(2, 1, 5))
    n = randint(1, 7, C)
    on = torch.from_numpy(rng().integers(0, n.numpy()[:, None] + 1, (C, D)))
    blocks = [
        rng().permuted((torch.arange(n[c])[:, None] < on[c]).numpy(), axis=0) for c in range(C)
    ]
    X = torch.from_numpy(np.concatenate(blocks)).to(dtype or draw(float_dtypes()))
    order = torch.from_numpy(rng().permutation(len(X)))
    return (X[order], torch.arange(C).repeat_interleave(n)[order], C), (n.double(), on.double())


def library_estimates(n, on, alpha=1.0):
    """Smoothing by α gives the mean of the posterior under a Beta(α, α) prior."""
    pixels = torch.distributions.Beta(on + alpha, n[:, None] - on + alpha)
    return n.log().log_softmax(0), pixels.mean


@naive_bayes_fit.basic
@pytest.mark.parametrize(
    ("X", "y", "prior", "pixel_prob"),
    [
        ([[1], [1], [0]], [0, 0, 1], [2 / 3, 1 / 3], [[3 / 4], [1 / 3]]),
        (
            [[0, 1, 1], [1, 0, 1], [1, 0, 0], [1, 0, 1]],
            [0, 1, 1, 1],
            [1 / 4, 3 / 4],
            [[1 / 3, 2 / 3, 2 / 3], [4 / 5, 1 / 5, 3 / 5]],
        ),
    ],
)
def test_naive_bayes_fit_basic(solution, X, y, prior, pixel_prob):
    """A few rows give the estimates that you get by hand, with α = 1.

    Hint: The prior is a log and is not smoothed. The pixel probabilities are smoothed, not logs.
    """
    result = solution.naive_bayes_fit(torch.tensor(X).float(), torch.tensor(y), 2, 1.0)
    assert_close(result, (torch.tensor(prior).log(), torch.tensor(pixel_prob)))


@naive_bayes_fit.property
@given(case=st.one_of(planted(), planted(), planted((3, 3))))
def test_naive_bayes_fit_any_data(solution, case):
    """Any sizes are right, with the rows in any order, and α is 1 unless it is given.

    Hint: Row c of the result belongs to label c. A pixel has two values, whatever C is.
    """
    data, counts = case
    assert_close(solution.naive_bayes_fit(*data), oracle(library_estimates, *counts), rough=True)


@naive_bayes_fit.property
@given(case=planted(), alpha=alphas)
def test_naive_bayes_fit_smoothing(solution, case, alpha):
    """Any α smooths the pixels, and none smooths the prior.

    Hint: α is added once for "on" and once for "off".
    """
    data, counts = case
    result = solution.naive_bayes_fit(*data, alpha=alpha)
    assert_close(result, oracle(library_estimates, *counts, alpha), rough=True)


@naive_bayes_fit.property
@pytest.mark.parametrize(
    ("n", "D"), [([1], 1), ([3], 2), ([1, 1, 1], 3), ([2, 300], 1), ([1] * 40, 2)]
)
@pytest.mark.parametrize("pixel", [0.0, 1.0])
def test_naive_bayes_fit_extremes(solution, n, D, pixel):
    """One class, one row, one pixel, many rows and pixels that never change are no exceptions.

    Hint: Axes of size 1 stay, and smoothing alone keeps the probabilities away from 0 and 1.
    """
    n = torch.tensor(n)
    y = torch.arange(len(n)).repeat_interleave(n)
    result = solution.naive_bayes_fit(torch.full((len(y), D), pixel), y, len(n), 0.01)
    on = pixel * n.double()[:, None].expand(-1, D)
    assert_close(result, oracle(library_estimates, n.double(), on, 0.01))


@naive_bayes_fit.property
@pytest.mark.parametrize("alpha", [1e-20, 1e-8, 1e6])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_naive_bayes_fit_extreme_smoothing(solution, dtype, alpha):
    """A tiny α gives tiny probabilities, right relative to their own size, and a huge one about ½.

    Hint: Follow the formula, with no clamp and no epsilon.
    """
    X, y = torch.tensor([[0, 1], [0, 0], [1, 0]], dtype=dtype), torch.tensor([0, 0, 1])
    n, on = torch.tensor([2, 1]).double(), torch.tensor([[0, 1], [1, 0]]).double()
    result = solution.naive_bayes_fit(X, y, 2, alpha)
    expected = oracle(library_estimates, n, on, alpha)
    assert_close(result, expected)
    assert_close(result[1].log(), expected[1].log(), rough=True, what="log of pixel_prob")


@naive_bayes_fit.property
@settings(max_examples=15)
@given(case=planted((3, 2), dtype=torch.float64), alpha=st.sampled_from([0.1, 7.3]))
def test_naive_bayes_fit_in_float64(solution, case, alpha):
    """Data in float64 gives estimates with the precision of float64.

    Hint: Convert the counts to X's dtype before you divide them or add α, not afterwards.
    """
    data, counts = case
    assert_close(solution.naive_bayes_fit(*data, alpha), oracle(library_estimates, *counts, alpha))


test_naive_bayes_fit_rules = naive_bayes_fit.rules(
    st.builds(lambda case, alpha: call(*case[0], alpha), planted(), alphas), skip=("gradient",)
)

naive_bayes_log_posterior = Exercise("naive_bayes_log_posterior", points=2)


@st.composite
def bayes_models(draw, shape=None, dtype=None):
    """(X, log_prior, pixel_prob). A `shape` gives N, C and D."""
    N, C, D = shape or draw(sizes(3, 1, 5))
    dtype = dtype or draw(float_dtypes())
    pixel_prob = torch.from_numpy(rng().uniform(0.02, 0.98, (C, D))).to(dtype)
    return randint(0, 2, N, D).to(dtype), randn(C, dtype=dtype).log_softmax(0), pixel_prob


def one_pixel(prior, pixel_prob, dtype):
    """A model of one pixel, with a row in which it is off and one in which it is on."""
    X, prior, p = (torch.tensor(each, dtype=dtype) for each in ([[0], [1]], prior, pixel_prob))
    return X, prior.log(), p[:, None]


def rounding_scale(X, log_prior, pixel_prob):
    """Large enough for the logs of all pixels, on and off, to be added up one at a time."""
    total = -(pixel_prob * (1 - pixel_prob)).log().sum(1).min().item()
    return (total + 5) * max(4, X.shape[1] / 16)


@naive_bayes_log_posterior.basic
@pytest.mark.parametrize(
    ("X", "prior", "pixel_prob", "posterior"),
    [
        ([[1]], [0.5, 0.5], [[0.6], [0.2]], [[0.75, 0.25]]),
        (
            [[1, 0], [0, 0], [1, 1]],
            [0.2, 0.8],
            [[0.8, 0.5], [0.4, 0.75]],
            [[1 / 2, 1 / 2], [1 / 7, 6 / 7], [1 / 4, 3 / 4]],
        ),
    ],
)
def test_naive_bayes_log_posterior_basic(solution, X, prior, pixel_prob, posterior):
    """Two classes and a pixel or two give the logs of what Bayes' rule gives by hand.

    Hint: Use the prior and every pixel, on or off, and normalise each row over the classes.
    """
    model = torch.tensor(prior).log(), torch.tensor(pixel_prob)
    result = solution.naive_bayes_log_posterior(torch.tensor(X).float(), *model)
    assert_close(result, torch.tensor(posterior).log())


@naive_bayes_log_posterior.property
@given(case=bayes_models(), small=st.sampled_from([1.0, 1e-4]))
@example(case=(torch.ones(1, 1), torch.zeros(1), torch.tensor([[0.5]])), small=1.0)
@example(
    case=(torch.ones(1, 1), torch.tensor([0.5, 0.5]).log(), torch.tensor([[0.9], [0.1]])),
    small=1e-29,
)
@example(case=one_pixel([0.5, 0.5], [1 - 2**-22, 0.5], torch.float32), small=1.0)
@example(case=one_pixel([0.5, 0.5], [1 - 2**-45, 0.5], torch.float64), small=1.0)
@example(case=one_pixel([1e-30, 1.0], [0.5, 0.5], torch.float64), small=1.0)
def test_naive_bayes_log_posterior_of_one_pixel(solution, case, small):
    """A pixel weighs each prior by p if it is on and by 1 - p if it is off, however near 0 that is.

    Hint: p is never 0 or 1, so the logs need no added epsilon and no clamp.
    """
    X, log_prior, pixel_prob = case
    X, p = X[:, :1].contiguous(), pixel_prob[:, :1] * small
    weights = torch.cat([1 - p, p], 1).T[X.long().flatten()] * log_prior.exp()
    expected = F.normalize(weights.double(), p=1, eps=0).log().to(X.dtype)
    result = solution.naive_bayes_log_posterior(X, log_prior, p)
    assert_close(result, expected, scale=rounding_scale(X, log_prior, p))


@naive_bayes_log_posterior.property
@settings(max_examples=25)
@given(case=bayes_models((2, 3, 5)) | bayes_models((3, 3, 3)), cut=st.integers(1, 2))
def test_naive_bayes_log_posterior_pixel_by_pixel(solution, case, cut):
    """The posterior after some pixels, used as the prior for the rest, gives that after all.

    Hint: The prior enters once, and each pixel's evidence is added to that of the others.
    """
    X, log_prior, p = case
    posterior = solution.naive_bayes_log_posterior
    whole, early = posterior(*case), posterior(X[:, :cut].clone(), log_prior, p[:, :cut].clone())
    assert_shape(early, (len(X), len(p)))
    early = early.to(X.dtype)
    late = [posterior(x[None, cut:], early[i], p[:, cut:].clone()) for i, x in enumerate(X)]
    assert_close(whole, torch.cat(late), scale=rounding_scale(*case))


@naive_bayes_log_posterior.property
@given(case=bayes_models())
def test_naive_bayes_log_posterior_off_pixels_count(solution, case):
    """Each row is normalised, and swapping "on" with "off" in data and model changes nothing.

    Hint: A pixel that is off is evidence too.
    """
    X, log_prior, p = case
    result = solution.naive_bayes_log_posterior(*case)
    swapped = solution.naive_bayes_log_posterior(1 - X, log_prior, 1 - p)
    scale = rounding_scale(*case) + 100
    assert_shape(result, (len(X), len(p)))
    assert_close(result.exp().sum(1), X.new_ones(len(X)), scale=scale, what="sum over the classes")
    assert_close(swapped, result, scale=scale, what="with on and off swapped, result")


@naive_bayes_log_posterior.property
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_naive_bayes_log_posterior_of_784_pixels(solution, dtype):
    """Nothing underflows with 784 pixels, even for a class whose log posterior is near -2,000.

    Hint: Stay with logs from start to finish, also when you normalise, and treat each row alone.
    """
    X = torch.tensor([[1.0], [0.0]], dtype=dtype).repeat(1, 784)
    p = torch.tensor([[1 / 8], [1 / 128]], dtype=dtype).repeat(1, 784)
    log_prior = X.new_full((2,), math.log(0.5))
    odds = X.new_tensor([784 * math.log(16), 784 * math.log(112 / 127)])
    expected = torch.stack([F.logsigmoid(odds), F.logsigmoid(-odds)], 1)
    result = solution.naive_bayes_log_posterior(X, log_prior, p)
    assert_close(result, expected, scale=rounding_scale(X, log_prior, p))


@naive_bayes_log_posterior.property
@settings(max_examples=10)
@given(case=bayes_models((2, 3, 4), torch.float64))
@example(case=one_pixel([0.5, 0.5], [0.5, 0.5], torch.float64))
def test_naive_bayes_log_posterior_gradient(solution, case):
    """Autograd gives the right gradients for log_prior and pixel_prob.

    Hint: `.detach()`, `.item()`, `math.log` and NumPy cut the graph.
    """
    slope = slopes_for_fixed_pixels(solution.naive_bayes_log_posterior, *case)
    assert abs(slope["autograd"] - slope["right"]) <= 1e-4 * (slope["size"] + 1), (
        f"Along one direction autograd gives the slope {slope['autograd']:.6g}, "
        f"but the result really changes at the rate {slope['right']:.6g}."
    )


test_naive_bayes_log_posterior_rules = naive_bayes_log_posterior.rules(
    bayes_models().map(lambda case: call(*case)), skip=("gradient",), scale=rounding_scale
)

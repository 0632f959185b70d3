import math

import torch
import torch.nn.functional as F
from hypothesis import example, given
from hypothesis import strategies as st

from nnspec.testing import (
    Exercise,
    assert_close,
    assert_equal,
    call,
    float_dtypes,
    gradients,
    oracle,
    randint,
    randn,
    rng,
    shapes,
    sizes,
    tensors,
)

from .forbidden import SOFTMAXES

MAGNITUDES = [1e-30, 1e-8, 1e-3, 6.0, 11.0, 20.0, 50.0, 100.0, 400.0, 800.0, 1e4]
EXTREMES = sorted([0.0, *MAGNITUDES, *(-size for size in MAGNITUDES)])
easy = tensors(shapes(1, 2, high=3), torch.float32, scale=2, decimals=1)
moderate = tensors(scale=3)
wide = tensors(scale=st.sampled_from([1e-3, 1, 3, 10, 100, 3000])).map(lambda x: x.clamp(-1e4, 1e4))


def extremes(dtype):
    return torch.tensor(EXTREMES, dtype=dtype)


def waves(*shape):
    """Fixed, unequal float64 values."""
    return 3 * torch.arange(math.prod(shape), dtype=torch.float64).sin().reshape(shape)


def off_the_kinks(x):
    """The slope at -1, 0 and 1 is the student's choice, so keep clear of them."""
    return torch.where((x - x.round()).abs() < 1e-5, x - 0.25 * x.sign() + 0.125, x)


smooth_calls = [
    call(x) for x in (extremes(torch.float32), extremes(torch.float64), torch.zeros(2, 2))
]
kinked_calls = [
    call(torch.tensor([-1e4, -1.001, -0.999, -1e-30, 1e-30, 0.999, 1.001, 1e4], dtype=dtype))
    for dtype in (torch.float32, torch.float64)
] + [call(torch.full((2, 2), level)) for level in (-2.0, 0.5)]


sigmoid = Exercise(
    "sigmoid",
    forbidden=("torch.*sigmoid*", "*.expit", "scipy.log_expit", "*.tanh"),
    stand_in="torch.sigmoid",
)


@sigmoid.basic
@given(x=easy)
def test_sigmoid_basic(solution, x):
    """Small inputs give 1 / (1 + exp(-x)).

    Hint: Check the sign in the exponent.
    """
    assert_close(solution.sigmoid(x), oracle(torch.sigmoid, x))


@sigmoid.property
@given(x=wide)
@example(x=extremes(torch.float32))
@example(x=extremes(torch.float64))
@example(x=torch.zeros(1, 1))
@example(x=waves(40, 40))
def test_sigmoid_any_magnitude(solution, x):
    """Values are right for any shape, and for magnitudes up to 1e4.

    Hint: inf / inf is NaN. Arrange for exp to see only numbers that are at most 0.
    """
    assert_close(solution.sigmoid(x), oracle(torch.sigmoid, x))


@sigmoid.property
@given(x=wide)
def test_sigmoid_range_and_symmetry(solution, x):
    """Values lie between 0 and 1, and σ(-x) = 1 - σ(x).

    Hint: If positive and negative inputs take different formulas, check both.
    """
    y, mirrored = solution.sigmoid(x), solution.sigmoid(-x)
    assert_close(y, y.clamp(0, 1), what="result, against itself clamped to [0, 1]")
    assert_close(mirrored, 1 - y, what="σ(-x), against 1 - σ(x)")


test_sigmoid_rules = sigmoid.rules(wide.map(call), oracle=torch.sigmoid, examples=smooth_calls)

tanh = Exercise("tanh", forbidden=("*.tanh", "torch.tanhshrink"), stand_in="torch.tanh")


@tanh.basic
@given(x=easy)
def test_tanh_basic(solution, x):
    """Small inputs give (exp(2x) - 1) / (exp(2x) + 1).

    Hint: Mind the factor 2 in the exponent.
    """
    assert_close(solution.tanh(x), oracle(torch.tanh, x))


@tanh.property
@given(x=wide)
@example(x=extremes(torch.float32))
@example(x=extremes(torch.float64))
@example(x=torch.zeros(1, 1))
@example(x=waves(40, 40))
def test_tanh_any_magnitude(solution, x):
    """tanh(x) = 2σ(2x) - 1 for any shape, and for magnitudes up to 1e4.

    Hint: exp(2x) overflows above x = 44 in float32, and inf / inf is NaN.
    """
    assert_close(solution.tanh(x), 2 * oracle(torch.sigmoid, 2 * x) - 1)


@tanh.property
@given(x=wide)
def test_tanh_range_and_symmetry(solution, x):
    """Values lie between -1 and 1, and tanh(-x) = -tanh(x).

    Hint: If positive and negative inputs take different formulas, check both.
    """
    y, mirrored = solution.tanh(x), solution.tanh(-x)
    assert_close(y, y.clamp(-1, 1), what="result, against itself clamped to [-1, 1]")
    assert_close(mirrored, -y, what="tanh(-x), against -tanh(x)")


test_tanh_rules = tanh.rules(wide.map(call), oracle=torch.tanh, examples=smooth_calls)

hard_tanh = Exercise("hard_tanh", forbidden=("torch.hardtanh",), stand_in="F.hardtanh")


@hard_tanh.basic
@given(x=easy)
def test_hard_tanh_basic(solution, x):
    """Values between -1 and 1 stay, and the others move to the nearer of the two.

    Hint: There are three cases: below -1, above 1, and between.
    """
    assert_close(solution.hard_tanh(x), oracle(F.hardtanh, x))


@hard_tanh.property
@given(x=wide)
@example(x=torch.tensor([-1.0, 0.0, 1.0, -1e4, 1e4]))
@example(x=torch.zeros(1, 1))
@example(x=waves(40, 40))
@example(x=torch.tensor([-1 - 1e-8, -1 + 1e-8, 1e-8, 1 - 1e-8, 1 + 1e-8], dtype=torch.float64))
def test_hard_tanh_any_magnitude(solution, x):
    """Values are right for any shape and magnitude, and at exactly -1 and 1.

    Hint: If you multiply by masks, every x must belong to exactly one of them.
    """
    assert_close(solution.hard_tanh(x), oracle(F.hardtanh, x), scale=x)


@hard_tanh.property
@given(x=moderate)
def test_hard_tanh_idempotent(solution, x):
    """Applying it twice is the same as applying it once.

    Hint: Check the inputs -1 and 1 themselves.
    """
    once = solution.hard_tanh(x)
    assert_close(solution.hard_tanh(once), once)


test_hard_tanh_rules = hard_tanh.rules(
    moderate.map(off_the_kinks).map(call), oracle=F.hardtanh, examples=kinked_calls
)

relu = Exercise("relu", forbidden=("torch.*relu*", "torch.threshold"), stand_in="torch.relu")


@relu.basic
@given(x=easy)
def test_relu_basic(solution, x):
    """Negative values become 0, and the others stay.

    Hint: The maximum is taken element by element, not over the tensor.
    """
    assert_close(solution.relu(x), oracle(torch.relu, x))


@relu.property
@given(x=wide)
@example(x=extremes(torch.float64))
@example(x=torch.zeros(1, 1))
@example(x=waves(40, 40))
def test_relu_any_magnitude(solution, x):
    """Values are right for any shape and magnitude, and at 0.

    Hint: There is no upper bound, and 0 / 0 is NaN.
    """
    assert_close(solution.relu(x), oracle(torch.relu, x))


@relu.property
@given(x=moderate)
def test_relu_idempotent(solution, x):
    """Applying it twice is the same as applying it once.

    Hint: Check the input 0 itself.
    """
    once = solution.relu(x)
    assert_close(solution.relu(once), once)


test_relu_rules = relu.rules(
    moderate.map(off_the_kinks).map(call), oracle=torch.relu, examples=kinked_calls
)


@st.composite
def scores(draw, large=False, masked=False):
    """A tensor and one of its axes. If `large`, slices differ in their level and their spread."""
    shape, dtype = draw(shapes(1, 4)), draw(float_dtypes())
    dim = draw(st.integers(-len(shape), len(shape) - 1))
    x = randn(*shape, dtype=dtype, scale=2)
    if large:
        per_slice = x.sum(dim, keepdim=True).shape
        spread = torch.tensor(rng().choice([1, 1, 30, 1000], per_slice), dtype=dtype)
        level = torch.tensor(rng().choice([-9900, -300, 0, 300, 9900], per_slice), dtype=dtype)
        x = (x * spread + level).clamp(-1e4, 1e4)
    if masked:
        lot = randn(*shape)
        x = x.masked_fill((lot < 0) & (lot < lot.amax(dim, keepdim=True)), -math.inf)
    return x, dim


easy_rows = tensors(sizes(2, 2, 3), torch.float32, decimals=1)
hard_scores = st.one_of(scores(large=True), scores(masked=True), scores(large=True, masked=True))
AT_THE_LIMITS = torch.tensor(
    [[-1e4, -math.inf, -1e4], [1e4, 1e4, -1e4], [-math.inf, 0, -math.inf], [0, 1e-8, -20]],
    dtype=torch.float64,
)
score_rules = {
    "calls": st.one_of(scores(), hard_scores).map(lambda case: call(*case)),
    "scale": lambda x, dim: 4 * x,
    "examples": [
        call(torch.tensor([[0.5, -math.inf, 1.5], [1e4, 9999, -1e4]], dtype=torch.float64), -1),
        call(torch.tensor([[-1e4, -math.inf, -9999], [0, -1, -2]], dtype=torch.float64), -1),
    ],
}

softmax = Exercise(
    "softmax", forbidden=SOFTMAXES, stand_in="lambda x, dim=-1: torch.softmax(x, dim)"
)


@softmax.basic
@given(x=easy_rows)
def test_softmax_basic(solution, x):
    """Each row of a small matrix becomes exp(x) / Σ exp(x).

    Hint: Each row has its own sum. `keepdim=True` lets it broadcast back over the row.
    """
    assert_close(solution.softmax(x), oracle(torch.softmax, x, -1))


@softmax.property
@given(case=scores())
@example(case=(torch.arange(24.0).reshape(2, 3, 4).sin(), None))
@example(case=(waves(3, 3, 3), 1))
@example(case=(waves(1, 1), 0))
@example(case=(waves(2, 1500), 1))
@example(case=(torch.tensor([[0.0, 0.0, 0.0], [2.0, 2.0, 1.0], [0.0, -1.0, 0.0]]), 1))
def test_softmax_any_axis(solution, case):
    """Values are right along any axis, the last by default.

    Hint: Pass `dim` to every reduction.
    """
    x, dim = case
    result = solution.softmax(x) if dim is None else solution.softmax(x, dim=dim)
    assert_close(result, oracle(torch.softmax, x, -1 if dim is None else dim))


@softmax.property
@given(case=hard_scores)
@example(case=(AT_THE_LIMITS, 1))
def test_softmax_extreme_scores(solution, case):
    """Scores up to 1e4 give the right probabilities, and -inf gives 0.

    Hint: Subtracting a slice's own maximum changes nothing, and keeps exp from overflowing.
    """
    x, dim = case
    assert_close(solution.softmax(x, dim), oracle(torch.softmax, x, dim), scale=x)


@softmax.property
@given(case=scores(), shift=st.integers(-30, 30))
def test_softmax_is_a_distribution(solution, case, shift):
    """Each slice sums to 1, keeps its argmax, and ignores a constant added to its scores.

    Hint: Divide by the sum along `dim` alone, and add no epsilon to it.
    """
    x, dim = case
    x = x.scatter_add(dim, x.argmax(dim, keepdim=True), torch.full_like(x, 0.1))  # a clear winner
    p, shifted = solution.softmax(x, dim), solution.softmax(x + shift, dim)
    assert_close(p.sum(dim), torch.ones_like(x.sum(dim)), what="sum of each slice")
    assert_equal(p.argmax(dim), x.argmax(dim), what="argmax")
    assert_close(shifted, p, scale=shift, what="result after a shift")


test_softmax_rules = softmax.rules(oracle=torch.softmax, **score_rules)

log_softmax = Exercise(
    "log_softmax",
    forbidden=(*SOFTMAXES, "torch.cross_entropy*"),
    stand_in="lambda x, dim=-1: torch.log_softmax(x, dim)",
)


@log_softmax.basic
@given(x=easy_rows)
def test_log_softmax_basic(solution, x):
    """Each row of a small matrix becomes x - log Σ exp(x).

    Hint: Each row has its own sum, and the logarithm is the natural one.
    """
    assert_close(solution.log_softmax(x), oracle(torch.log_softmax, x, -1))


@log_softmax.property
@given(case=scores())
@example(case=(torch.arange(24.0).reshape(2, 3, 4).sin(), None))
@example(case=(waves(3, 3, 3), 1))
@example(case=(waves(1, 1), 0))
@example(case=(waves(2, 1500), 1))
@example(case=(torch.tensor([[0.0, 0.0, 0.0], [2.0, 2.0, 1.0], [0.0, -1.0, 0.0]]), 1))
def test_log_softmax_any_axis(solution, case):
    """Values are right along any axis, the last by default.

    Hint: Pass `dim` to every reduction.
    """
    x, dim = case
    result = solution.log_softmax(x) if dim is None else solution.log_softmax(x, dim=dim)
    assert_close(result, oracle(torch.log_softmax, x, -1 if dim is None else dim))


@log_softmax.property
@given(case=hard_scores)
@example(case=(AT_THE_LIMITS, 1))
def test_log_softmax_extreme_scores(solution, case):
    """Scores up to 1e4 give the right logarithms, and -inf stays -inf.

    Hint: A tiny probability rounds to 0 before you can take its log. Stay in log space.
    """
    x, dim = case
    assert_close(solution.log_softmax(x, dim), oracle(torch.log_softmax, x, dim), scale=x)


@log_softmax.property
@given(case=scores(), shift=st.integers(-30, 30))
def test_log_softmax_is_a_distribution(solution, case, shift):
    """The exponentials of each slice sum to 1, and a constant added to the scores is ignored.

    Hint: Whatever you subtract before the exponential must be subtracted from x as well.
    """
    x, dim = case
    log_p, shifted = solution.log_softmax(x, dim), solution.log_softmax(x + shift, dim)
    assert_close(log_p.exp().sum(dim), torch.ones_like(x.sum(dim)), what="sum of exponentials")
    assert_close(shifted, log_p, scale=shift, what="result after a shift")


test_log_softmax_rules = log_softmax.rules(oracle=torch.log_softmax, **score_rules)

cross_entropy = Exercise(
    "cross_entropy",
    forbidden=("torch.cross_entropy*", "torch.nll_loss*"),
    stand_in="lambda logits, targets: F.cross_entropy(logits, targets)",
)


@st.composite
def batches(draw, scales=(1, 3)):
    B, C = draw(sizes(2, 1, 7))
    logits = randn(B, C, dtype=draw(float_dtypes()), scale=draw(st.sampled_from(scales)))
    if max(scales) > 100:
        logits += torch.tensor(rng().choice([-9000, 0, 9000], (B, 1)))
    return logits.clamp(-1e4, 1e4), randint(0, C, B)


@cross_entropy.basic
@given(logits=easy_rows, label=st.integers(0, 1))
def test_cross_entropy_basic(solution, logits, label):
    """A small batch gives the mean of -log softmax(logits)[target].

    Hint: The inputs are logits, not probabilities, and the result is a mean, not a sum.
    """
    targets = (torch.arange(len(logits)) + label) % 2
    assert_close(solution.cross_entropy(logits, targets), oracle(F.cross_entropy, logits, targets))


@cross_entropy.property
@given(batch=batches(scales=(1, 30, 3000)))
@example(batch=(torch.tensor([[1e4, -1e4], [-1e4, -1e4]]), torch.tensor([1, 0])))
@example(batch=(torch.tensor([[18.0, 0.0]], dtype=torch.float64), torch.tensor([0])))
@example(batch=(waves(1, 1), torch.tensor([0])))
@example(batch=(waves(3, 3), torch.tensor([1, 2, 0])))
@example(batch=(waves(270, 260), torch.arange(270) % 260))
def test_cross_entropy_extreme_logits(solution, batch):
    """Logits up to 1e4 give the right loss, however confident the error.

    Hint: Do not take the log of a probability, and add no epsilon: it would cap the loss.
    """
    assert_close(solution.cross_entropy(*batch), oracle(F.cross_entropy, *batch), scale=batch[0])


@cross_entropy.property
@given(batch=batches(), level=st.integers(-5, 5))
def test_cross_entropy_of_uniform_logits(solution, batch, level):
    """Equal logits give log C, whatever the targets.

    Hint: Average over the B examples, not over all B·C entries.
    """
    logits, targets = batch
    loss = solution.cross_entropy(torch.full_like(logits, level), targets)
    assert_close(loss, logits.new_tensor(math.log(logits.shape[1])))


@cross_entropy.property
@given(batch=batches())
@example(batch=(waves(3, 3), torch.tensor([1, 1, 1])))
@example(
    batch=(torch.tensor([[18.0, 0.0], [-1e4, 1e4]], dtype=torch.float64), torch.tensor([0, 0]))
)
def test_cross_entropy_gradient_formula(solution, batch):
    """The gradient at the logits is (p - onehot) / B.

    Hint: Keep to tensor operations, so that autograd can follow them.
    """
    (B, C), (logits, targets) = batch[0].shape, batch
    found = gradients(solution.cross_entropy, logits, targets)
    expected = (oracle(torch.softmax, logits, 1) - F.one_hot(targets, C)) / B
    assert_close(found, [expected], what="gradient")


test_cross_entropy_rules = cross_entropy.rules(
    st.one_of(batches(), batches(scales=(1, 3000))).map(lambda batch: call(*batch)),
    oracle=F.cross_entropy,
    scale=lambda logits, targets: logits,
)

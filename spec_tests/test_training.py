import itertools
import math

import pytest
import torch
import torch.nn.functional as F
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nnspec.testing import (
    Exercise,
    Seeded,
    assert_close,
    assert_equal,
    assert_rate,
    call,
    float_dtypes,
    generators,
    gradients,
    oracle,
    randint,
    randn,
    repeat,
    rng,
    shapes,
    sizes,
    tensors,
)

from .observers.training import logits, returns_its_argument, watch_training, with_lists_doubled


def some_tensors(count, dtype):
    """Tensors with up to three axes each, whose sizes differ."""
    axes = [rng().permutation(4)[: rng().integers(4)] + 1 for _ in range(count)]
    return [randn(*shape.tolist(), dtype=dtype) for shape in axes]


def waves(*shape):
    """Fixed, unequal float64 values."""
    return torch.arange(1, math.prod(shape) + 1, dtype=torch.float64).square().sin().reshape(shape)


tensor_lists = st.builds(some_tensors, st.integers(1, 4), float_dtypes())
easy_lists = st.tuples(
    tensors((2, 3), torch.float32, decimals=1), tensors((2,), torch.float32, decimals=1)
).map(list)

sgd_step = Exercise(
    "sgd_step", forbidden=("torch.SGD", "torch.sgd", "torch.*_sgd", "torch.Optimizer")
)
rates = st.sampled_from([0.0, 1e-3, 0.1, 0.7, 1, 2.5])


@st.composite
def params_and_grads(draw):
    params, size = draw(tensor_lists), draw(st.sampled_from([1e-3, 1.0, 1e3]))
    return params, [randn(*p.shape, dtype=p.dtype, scale=size) for p in params]


def library_step(params, grads, lr):
    return [torch.sub(p, g, alpha=lr) for p, g in zip(params, grads, strict=True)]


@sgd_step.basic
@given(params=easy_lists, grads=easy_lists, lr=st.sampled_from([0.1, 0.5]))
def test_sgd_step_basic(solution, params, grads, lr):
    """Each parameter moves against its gradient, by lr times that gradient.

    Hint: The gradient points uphill. Return the new parameters.
    """
    assert_close(solution.sgd_step(params, grads, lr), oracle(library_step, params, grads, lr))


@sgd_step.property
@given(lists=params_and_grads(), lr=rates)
@example(lists=([], []), lr=0.1)
@example(lists=([torch.tensor(1.0)], [torch.tensor(3.0)]), lr=0.0)
@example(lists=([torch.ones(1, 1), torch.tensor(1.0)], [torch.ones(1, 1), torch.tensor(9e2)]), lr=1)
@example(lists=([0 * waves(2), waves(2), waves(2)], [waves(2), 0 * waves(2), -waves(2)]), lr=0.1)
@example(lists=([waves(3)], [1e12 * waves(3)]), lr=1e-12)
@example(lists=([waves(3)], [1e-12 * waves(3)]), lr=1e6)
@example(lists=(list(1e9 * waves(40, 2)), list(1e9 * waves(40, 2).flip(0))), lr=0.7)
def test_sgd_step_any_lists(solution, lists, lr):
    """It is right for any number of tensors, of any shapes and magnitudes, and for any lr.

    Hint: The tensors differ in shape, some have no axis, and nothing is clipped or averaged.
    """
    assert_close(solution.sgd_step(*lists, lr=lr), oracle(library_step, *lists, lr))


@sgd_step.property
@settings(max_examples=20)
@given(params=tensor_lists, k=st.sampled_from([0.5, 3.0, 10.0]))
def test_sgd_step_on_a_quadratic(solution, params, k):
    """On the loss k/2 · (θ - 1)², one step with lr = 1/k lands on the minimum, and stays there.

    Hint: A step depends on nothing but its arguments. There is no momentum and no decay.
    """
    minimum = [torch.ones_like(p) for p in params]
    landed = solution.sgd_step(params, [k * (p - 1) for p in params], 1 / k)
    stayed = solution.sgd_step(minimum, [torch.zeros_like(p) for p in params], 1 / k)
    assert_close(landed, minimum, what="after one step, parameter")
    assert_close(stayed, minimum, what="after a step from the minimum, parameter")


@sgd_step.property
def test_sgd_step_same_tensor_twice(solution):
    """A tensor that stands in a list twice takes one step in each place.

    Hint: `copy.deepcopy` makes only one copy of it, and a dict only one entry.
    """
    params, grads = [waves(2, 2), waves(3)], [waves(2, 2).cos(), waves(3).cos()]
    result = with_lists_doubled(solution.sgd_step, params, grads, 0.5)
    assert_close(result, oracle(library_step, params * 2, grads * 2, 0.5))


@sgd_step.property
@pytest.mark.parametrize(("count", "lr"), [(2, 0.5), (2, 0.0), (0, 0.5)])
def test_sgd_step_returns_a_new_list(solution, count, lr):
    """The result is a new list, even when there is nothing to do.

    Hint: The caller may change the result and still want the old parameters.
    """
    params = list(waves(2, 3))[:count]
    assert_equal(returns_its_argument(solution.sgd_step, params, params, lr), False)


test_sgd_step_rules = sgd_step.rules(
    st.builds(lambda lists, lr: call(*lists, lr), params_and_grads(), rates), skip=("gradient",)
)

clip_gradients = Exercise("clip_gradients", points=2, forbidden=("torch.clip_grad*",))
max_norms = st.sampled_from([0.01, 0.3, 1, 5.0, 200.0])


def flat(grads):
    return torch.cat([g.flatten() for g in grads]).double()


def with_norm(grads, norm):
    """The same direction at another length."""
    length = flat(grads).norm().item()
    return [g * (norm / length) for g in grads]


def library_clip(grads, max_norm):
    holders = [torch.zeros_like(g) for g in grads]
    for holder, g in zip(holders, grads, strict=True):
        holder.grad = g.clone()
    torch.nn.utils.clip_grad_norm_(holders, max_norm)
    return [holder.grad for holder in holders]


@clip_gradients.basic
@pytest.mark.parametrize(
    ("grads", "max_norm", "expected"),
    [
        ([[3.0, -4.0]], 1.0, [[0.6, -0.8]]),
        ([[6.0, 0.0], [-8.0]], 5.0, [[3.0, 0.0], [-4.0]]),
        ([[2.0], [4.0, -4.0]], 1.5, [[0.5], [1.0, -1.0]]),
    ],
)
def test_clip_gradients_basic(solution, grads, max_norm, expected):
    """Gradients that are too long shrink together, until their joint norm is max_norm.

    Hint: There is one norm and one factor for the whole list.
    """
    result = solution.clip_gradients([torch.tensor(g) for g in grads], max_norm)
    assert_close(result, [torch.tensor(g) for g in expected])


@clip_gradients.property
@given(grads=tensor_lists, max_norm=max_norms, excess=st.sampled_from([1, 1.02, 2, 50]))
@example(grads=[torch.tensor(-2.0), torch.eye(3), torch.ones(1, 1, 1)], max_norm=0.01, excess=1.5)
@example(grads=[torch.zeros(2), torch.ones(3, 3)], max_norm=5.0, excess=1.02)
@example(grads=[torch.tensor([1.0, -1.0])] * 2, max_norm=200.0, excess=1.0005)
@example(grads=[*waves(40, 2), waves(1500)], max_norm=1e6, excess=2)
def test_clip_gradients_any_lists(solution, grads, max_norm, excess):
    """It agrees with PyTorch for any shapes, whether the norm is at max_norm or far above it.

    Hint: Square every entry of every tensor, add them all up, and take one root.
    """
    grads = with_norm(grads, excess * max_norm)
    result = solution.clip_gradients(grads, max_norm=max_norm)
    assert_close(result, oracle(library_clip, grads, max_norm), rough=True)


@clip_gradients.property
@given(grads=tensor_lists, max_norm=max_norms, norm=st.sampled_from([1e7, 1e9]))
@example(grads=[waves(3), 1e-8 * waves(2)], max_norm=1e-4, norm=1e9)
@example(grads=[waves(3)], max_norm=0.3, norm=123456789.123)
def test_clip_gradients_keeps_the_direction(solution, grads, max_norm, norm):
    """An exploding gradient keeps its direction and gets the norm max_norm, to full precision.

    Hint: Every entry is multiplied by the same factor, which is computed in the gradients' dtype.
    """
    result = solution.clip_gradients(with_norm(grads, norm), max_norm)
    assert_close(result, with_norm(grads, max_norm))


@clip_gradients.property
@given(grads=tensor_lists, max_norm=max_norms, share=st.sampled_from([1e-4, 0.5, 0.98]))
@example(grads=[torch.ones(4), torch.ones(2, 2)], max_norm=5.0, share=0.98)
@example(grads=[waves(3)], max_norm=1e9, share=0.9995)
@example(grads=[waves(3)], max_norm=1.0, share=1e-8)
def test_clip_gradients_leaves_small_ones(solution, grads, max_norm, share):
    """Gradients whose joint norm is below max_norm stay as they are.

    Hint: The factor is never above 1.
    """
    grads = with_norm(grads, share * max_norm)
    assert_close(solution.clip_gradients(grads, max_norm), grads)


@clip_gradients.property
@settings(max_examples=10)
@given(grads=tensor_lists, max_norm=max_norms)
@example(grads=[], max_norm=1.0)
def test_clip_gradients_of_norm_zero(solution, grads, max_norm):
    """All-zero gradients stay zero, and an empty list stays empty.

    Hint: Do not divide by a norm of 0. `cat` and `stack` refuse an empty list.
    """
    zeros = [torch.zeros_like(g) for g in grads]
    assert_equal(solution.clip_gradients(zeros, max_norm), zeros)


@clip_gradients.property
def test_clip_gradients_same_tensor_twice(solution):
    """A tensor that stands in the list twice counts twice, and is scaled once in each place.

    Hint: `copy.deepcopy` makes only one copy of it, and a set only one entry.
    """
    grads = [5 * waves(2, 2), 5 * waves(3)]
    result = with_lists_doubled(solution.clip_gradients, grads, 2.0)
    assert_close(result, oracle(library_clip, grads * 2, 2.0), rough=True)


test_clip_gradients_rules = clip_gradients.rules(
    st.builds(call, tensor_lists, max_norms),
    examples=[
        call([torch.ones(2, 3, dtype=dtype), torch.tensor(2.0, dtype=dtype)], max_norm)
        for dtype in (torch.float32, torch.float64)
        for max_norm in (1.0, 10.0)
    ],
    skip=("gradient",),
)

minibatches = Exercise(
    "minibatches", forbidden=("torch.DataLoader", "torch.*Sampler", "torch.random_split")
)


def assert_partition(batches, n, batch_size):
    assert isinstance(batches, list | tuple), "The result should be a list of tensors."
    assert all(map(torch.is_tensor, batches)), "Every batch should be a tensor."
    full, rest = divmod(n, batch_size)
    expected = [(batch_size,)] * full + [(rest,)] * (rest > 0)
    assert_equal([tuple(batch.shape) for batch in batches], expected, what="shapes of the batches")
    assert_equal(torch.cat(batches).sort().values, torch.arange(n), what="all indices, sorted")


@minibatches.basic
@settings(max_examples=15)
@given(count=st.integers(2, 4), batch_size=st.integers(2, 5), generator=generators())
def test_minibatches_basic(solution, count, batch_size, generator):
    """If batch_size divides n, the batches are all full and hold each index once.

    Hint: Draw without replacement, and return a list.
    """
    n = count * batch_size
    assert_partition(solution.minibatches(n, batch_size, generator), n, batch_size)


@minibatches.property
@given(n=st.integers(1, 40), batch_size=st.integers(1, 12), generator=generators())
@example(n=1, batch_size=1, generator=Seeded(1))
@example(n=3, batch_size=8, generator=Seeded(1))
@example(n=9, batch_size=4, generator=Seeded(1))
@example(n=5, batch_size=5, generator=Seeded(1))
@example(n=4, batch_size=1, generator=Seeded(1))
@example(n=1, batch_size=5000, generator=Seeded(1))
@example(n=259, batch_size=2, generator=Seeded(1))
def test_minibatches_partition(solution, n, batch_size, generator):
    """For any sizes the batches hold each index once, and only the last may be short.

    Hint: What is left over makes a batch of its own, even if it is a single index.
    """
    assert_partition(solution.minibatches(n, batch_size, generator), n, batch_size)


@minibatches.property
@pytest.mark.parametrize("batch_size", [1, 2, 4])
@settings(max_examples=1)
@given(generator=generators())
def test_minibatches_every_order(solution, batch_size, generator):
    """Over many calls with one generator, each order of three indices is equally likely.

    Hint: Shuffle all the indices, not the batches, and do not seed the generator yourself.
    """
    calls = repeat(solution.minibatches, 400, 3, batch_size, generator)
    orders = [tuple(torch.cat(batches).tolist()) for batches in calls]
    for order in itertools.permutations(range(3)):
        assert_rate([each == order for each in orders], 1 / 6, what=f"calls that give {order}")


@minibatches.property
@settings(max_examples=1)
@given(generator=generators())
def test_minibatches_mix_well(solution, generator):
    """Each batch of a large data set draws evenly from all of it, and neighbours are parted.

    Hint: Rotating the indices, shuffling in blocks or swapping at random gives no uniform order.
    """
    n = 32_000
    batches = solution.minibatches(n, n // 5, generator)
    assert_partition(batches, n, n // 5)
    # The bound for independent draws holds for draws without replacement too.
    for i, part in itertools.product(range(5), repeat=2):
        inside = batches[i] // (n // 5) == part
        assert_rate(inside, 1 / 5, what=f"indices of batch {i} from fifth {part} of the data")
    order = torch.cat(batches)
    assert_rate(order[0::2] < order[1::2], 0.5, what="neighbouring indices that rise")
    # Their number is Eulerian, which is distributed as a sum of independent trials.
    assert_rate(order[:-1] > torch.arange(n - 1), 0.5, what="indices that moved towards the front")


test_minibatches_rules = minibatches.rules(
    st.builds(call, st.integers(1, 20), st.integers(1, 6), generators()),
    returns=torch.int64,
    only=("dtype", "device", "stateless"),
)

train_epoch = Exercise("train_epoch", points=3, preload=("torch._dynamo",))


@st.composite
def tasks(draw, batch_sizes=(2, 2), kind="vectors", dtype=None):
    """The weights of a small classifier, and batches of these sizes and this kind of input."""
    D, H, C = draw(sizes(3, 3, 6))
    dtype = dtype or draw(float_dtypes())
    weights = [randn(*shape, dtype=dtype) for shape in [(D, H), (H, C), (C,)]]
    shape = (2, D) if kind == "sequences" else (D,)
    inputs = [
        randint(0, D, B, 2) if kind == "ids" else randn(B, *shape, dtype=dtype) for B in batch_sizes
    ]
    return weights, [(x, randint(0, C, len(x))) for x in inputs]


def fixed_task(batch_sizes, width=3, loudness=1.0):
    """A task in float64 whose layers are square. `loudness` scales inputs and first gradients."""
    weights = [waves(width, width) / loudness, waves(width, width).flip(0), waves(width)]
    inputs = (loudness * waves(sum(batch_sizes), width)).split(batch_sizes)
    return weights, [(x.clone(), (torch.arange(len(x)) + i) % width) for i, x in enumerate(inputs)]


def uneven_tasks():
    """Two to four batches, all of different sizes."""
    return shapes(2, 4).flatmap(tasks)


def assert_trained(seen, task, epochs=1, lr=0.5, momentum=0.0, scale=100):
    """Check each step from the weights that the one before it left, so that no rounding builds up.

    With `lr=None`, how the optimizer moves the weights is not checked.
    """
    weights, batches = task
    assert_equal(len(seen["weights"]), epochs * len(batches), what="calls of optimizer.step()")
    velocity = [torch.zeros_like(W) for W in weights]
    for epoch, result in enumerate(seen["results"]):
        scores = []
        for i, (inputs, targets) in enumerate(batches):
            step = epoch * len(batches) + i
            found, after = seen["gradients"][step], seen["weights"][step]
            scores.append(logits(inputs, weights))
            expected = gradients(batch_loss, weights, inputs, targets)[: len(weights)]
            assert_close(found, expected, scale=scale, what=f"at step {step + 1}, gradient")
            if lr is not None:
                velocity = [momentum * v + g for v, g in zip(velocity, found, strict=True)]
                expected = library_step(weights, velocity, lr)
                assert_close(after, expected, what=f"after step {step + 1}, parameter")
            weights = after
        loss = F.cross_entropy(torch.cat(scores), torch.cat([targets for _, targets in batches]))
        assert result is not None, "The mean loss is not returned."
        assert_close(float(result), loss.item(), scale=scale, rough=True, what="mean loss")
    assert_equal(seen["final"], weights, what="at the end, parameter")


def batch_loss(weights, inputs, targets):
    return F.cross_entropy(logits(inputs, weights), targets)


@train_epoch.basic
@settings(max_examples=5)
@given(task=tasks([2], dtype=torch.float32))
def test_train_epoch_basic(solution, task):
    """One batch gives one step down its mean cross-entropy, and the loss from before that step.

    Hint: The model gives logits. The optimizer steps on the gradients that `backward` has left.
    """
    assert_trained(watch_training(solution.train_epoch, *task), task)


@train_epoch.property
@pytest.mark.parametrize("stale", [False, True])
@settings(max_examples=3)
@given(task=tasks([2, 2, 2]))
def test_train_epoch_clears_gradients(solution, stale, task):
    """Every step uses its own batch's gradient alone, even if the model arrives with gradients.

    Hint: `backward` adds to what is there, also in the first batch.
    """
    assert_trained(watch_training(solution.train_epoch, *task, stale=stale), task)


@train_epoch.property
@pytest.mark.parametrize("batch_sizes", [(1,), (4, 4, 1), (1, 5, 2, 3), (2,) * 11 + (5,)])
@settings(max_examples=2)
@given(task=tasks([5] * 12))
def test_train_epoch_uneven_batches(solution, batch_sizes, task):
    """With batches of different sizes, every example weighs the same in the result.

    Hint: The mean of the batches' means is not the mean of the examples.
    """
    weights, batches = task
    task = weights, [(x[:B], y[:B]) for (x, y), B in zip(batches, batch_sizes, strict=False)]
    assert_trained(watch_training(solution.train_epoch, *task), task)


@train_epoch.property
@pytest.mark.parametrize(
    ("batch_sizes", "width", "loudness", "copies"),
    [([3, 3], 3, 1e6, 1), ([1, 300], 3, 1, 1), ([1], 1, 1, 2), ([2, 1], 3, 1, 17)],
)
def test_train_epoch_unusual_batches(solution, batch_sizes, width, loudness, copies):
    """Huge gradients, a large batch, a single class and batches that recur are no exceptions.

    Hint: Nothing is clipped, and no batch is skipped or cut short.
    """
    weights, batches = fixed_task(batch_sizes, width, loudness)
    seen = watch_training(solution.train_epoch, weights, batches, copies=copies)
    assert_trained(seen, (weights, batches * copies))


@train_epoch.property
@pytest.mark.parametrize("start", [(False, False), (True, False), (False, True)])
@settings(max_examples=2)
@given(task=tasks())
def test_train_epoch_in_training_mode(solution, start, task):
    """The model runs once on each batch, with all its layers in training mode.

    Hint: The model, or just one layer, may arrive in evaluation mode. A second run would draw
    other dropout masks.
    """
    modes = watch_training(solution.train_epoch, *task, modes=start)["modes"]
    assert all(modes), "The model, or a layer inside it, ran in evaluation mode."
    assert_equal(len(modes), len(task[1]), what="runs of the model")


@train_epoch.property
@pytest.mark.parametrize("name", ["SGD", "Adam"])
@settings(max_examples=2)
@given(task=uneven_tasks(), lr=st.sampled_from([0.03, 0.2]))
def test_train_epoch_any_optimizer(solution, name, task, lr):
    """It works with momentum and with Adam, and a second epoch goes on where the first ended.

    Hint: Leave the update and its state to the optimizer, and keep no totals between calls.
    """
    options = {"lr": lr, "momentum": 0.9} if name == "SGD" else {"lr": lr}
    seen = watch_training(solution.train_epoch, *task, optimizer=(name, options), epochs=2)
    assert_trained(seen, task, epochs=2, lr=lr if name == "SGD" else None, momentum=0.9)


@train_epoch.property
@settings(max_examples=2)
@given(
    cases=st.tuples(
        tasks(kind="sequences", dtype=torch.float32),
        tasks(kind="ids"),
        tasks(dtype=torch.float64),
    )
)
def test_train_epoch_any_inputs(solution, cases):
    """The inputs may have more than two axes, and may be ids or float64.

    Hint: Hand the inputs to the model as they are.
    """
    runs = [watch_training(solution.train_epoch, *task) for task in cases]
    for seen, task in zip(runs, cases, strict=True):
        assert_trained(seen, task)


@train_epoch.property
@settings(max_examples=3)
@given(task=tasks([3, 3, 3]))
def test_train_epoch_large_logits(solution, task):
    """It stays right when logits in the hundreds make the model confidently right, or wrong.

    Hint: The log of a softmax can be the log of 0, and an added epsilon caps the loss. A batch
    whose loss is 0 still gets its step.
    """
    (first, second, bias), batches = task
    weights = [first, second, bias + torch.linspace(-450, 450, len(bias))]
    (inputs, targets), *others = batches
    right = inputs, torch.full_like(targets, len(bias) - 1)
    task = weights, [right, *((x, y.index_fill(0, torch.tensor(0), 0)) for x, y in others)]
    assert_trained(watch_training(solution.train_epoch, *task), task, scale=1e4)


@train_epoch.property
@settings(max_examples=2)
@given(task=uneven_tasks())
def test_train_epoch_keeps_the_rules(solution, task):
    """It returns a Python float, takes non-contiguous inputs, and leaves `batches` as it was.

    Hint: A loss is a tensor until you take its `item()`. Do not shuffle or empty the list.
    """
    weights, batches = task
    batches = [(x.T.contiguous().T, y) for x, y in batches]
    seen = watch_training(solution.train_epoch, weights, batches)
    [result] = seen["results"]
    assert type(result) is float, f"The result should be a float, not a {type(result).__name__}."
    assert_equal(seen["batches"], batches, what="after the call, batches")


@train_epoch.property
@settings(max_examples=2)
@given(task=tasks())
def test_train_epoch_on_a_gpu(solution, task):
    """It works when the model and the batches are on a GPU. (The GPU is emulated.)

    Hint: Move nothing. A GPU tensor mixes with neither a CPU tensor nor NumPy.
    """
    assert_trained(watch_training(solution.train_epoch, *task, gpu=True), task)

import itertools

import pytest
import torch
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
    randint,
    randn,
    rng,
    seeds,
    shapes,
    sizes,
)

from .observers.neural_lm import within_one_table

activations = st.sampled_from(["sigmoid", "tanh", "relu"])


def matrix(*rows):
    return torch.tensor(rows, dtype=torch.float64)


def random_state(vocab_size, d, widths, dtype):
    """An embedding table, and the weights and biases of layers of these widths."""
    state = {"E": randn(vocab_size, d, dtype=dtype)}
    for i, (n, m) in enumerate(itertools.pairwise(widths), start=1):
        state |= {f"W{i}": randn(n, m, dtype=dtype, scale=n**-0.5), f"b{i}": randn(m, dtype=dtype)}
    return state


def zeroed(state, prefix):
    """The weights, with zeros for those whose names start so."""
    return {name: 0 * x if name.startswith(prefix) else x for name, x in state.items()}


def saturated(state):
    """The weights, with one hidden unit far beyond where an exponential overflows."""
    return [state | {"b1": matrix(bias, 0.5)} for bias in (-2000, 2000)]


def window_length(state):
    return len(state["W1"]) // state["E"].shape[1]


def reordered(state, order):
    """The weights that read a window in this order."""
    blocks = state["W1"].unflatten(0, (len(order), -1))
    return state | {"W1": blocks[order].flatten(0, 1)}


def check_each_alone(model, state, ids):
    """The last window, alone and without leading axes, gets what it gets among the others."""
    last = (-1,) * (ids.ndim - 1)
    together, alone = model(ids), model(ids[last])
    assert_shape(together, (*ids.shape[:-1], len(state["b3" if "b3" in state else "b2"])))
    assert_close(alone, together[last], scale=30, what="logits of the last window alone")


NeuralLM = Exercise("NeuralLM", points=2)


def lm(state, *activation):
    (V, d), (d1, d2) = state["E"].shape, state["W2"].shape
    return build("NeuralLM", V, window_length(state), d, d1, d2, *activation).load(state)


@st.composite
def lms(draw, low=1, high=6, dims=(0, 3)):
    """The weights of a language model, and contexts for it."""
    V, k, d, d1, d2 = draw(sizes(5, low, high))
    state = random_state(V, d, [k * d, d1, d2, V], draw(float_dtypes()))
    return state, randint(0, V, *draw(shapes(*dims)), k)


def tiny_lm():
    return {
        "E": matrix([1, 0], [-1, 2], [0.5, -1]),
        "W1": matrix([1, 0.5], [-1, 0], [0, 2], [0.5, -1]),
        "b1": matrix(0.5, -0.5),
        "W2": matrix([1, -2], [0.5, 1]),
        "b2": matrix(-0.5, 1),
        "W3": matrix([1, 0, -2], [3, -1, 1]),
        "b3": matrix(0, 0.5, -1),
    }


@NeuralLM.basic
@pytest.mark.parametrize(
    ("context", "logits"),
    [
        ([[0, 1], [2, 0]], [[-2.89916, 1.46204, -1.93594], [0.77274, 0.48668, -2.45225]]),
        ([[1, 1], [0, 2]], [[1.88694, -0.44787, 1.86122], [1.87434, 0.08566, -1.8483]]),
    ],
)
def test_NeuralLM_basic(solution, context, logits):
    """A tiny model with tanh gives known logits for two contexts of two tokens.

    Hint: Lay the embeddings side by side. The last layer has no g and no softmax.
    """
    assert_close(lm(tiny_lm())(torch.tensor(context)), matrix(*logits), rough=True)


@NeuralLM.property
@pytest.mark.parametrize(
    ("activation", "logits"),
    [
        ("relu", [[2.0, 0.5, -5.0], [6.0, -1.5, 1.0]]),
        ("sigmoid", [[1.51737, 0.19642, -1.90966], [2.97269, -0.32911, -1.14159]]),
    ],
)
@pytest.mark.parametrize("training", [False, True])
def test_NeuralLM_activation(solution, activation, logits, training):
    """Both hidden layers use the chosen activation, in training as in evaluation.

    Hint: It is `self.g`.
    """
    result = lm(tiny_lm(), activation).train(training)(torch.tensor([[0, 1], [1, 0]]))
    assert_close(result, matrix(*logits), rough=True)


@NeuralLM.property
@settings(max_examples=15)
@given(case=lms(dims=(1, 3)), activation=activations)
def test_NeuralLM_any_leading_axes(solution, case, activation):
    """A context gets the same logits alone as among others, with any number of leading axes.

    Hint: Count axes from the end: the first may be missing, or may not be the only batch axis.
    """
    check_each_alone(lm(case[0], activation), *case)


@NeuralLM.property
@settings(max_examples=10)
@given(case=lms(low=2))
def test_NeuralLM_positions_own_rows_of_W1(solution, case):
    """Moving the tokens, and their blocks of d rows of W1 with them, changes nothing.

    Hint: x holds all of the first token's embedding, then all of the second's, and so on.
    """
    state, context = case
    order = torch.arange(context.shape[-1]).roll(1)
    moved = lm(reordered(state, order))(context[..., order])
    assert_close(moved, lm(state)(context), scale=30, what="logits after the move")


@NeuralLM.property
@settings(max_examples=10)
@given(case=lms(low=2))
def test_NeuralLM_words_own_columns_of_W3(solution, case):
    """Renumbering the words, with their rows of E and columns of W3, renumbers the logits.

    Hint: No id is special, and W3 is a matrix of its own, apart from E.
    """
    state, context = case
    moved = {name: state[name].roll(1, axis) for name, axis in [("E", 0), ("W3", 1), ("b3", 0)]}
    before, after = lm(state)(context), lm(state | moved)((context + 1) % len(state["E"]))
    assert_close(after, before.roll(1, -1), scale=30, what="logits after renumbering")


@NeuralLM.property
@settings(max_examples=10)
@pytest.mark.parametrize("loudness", [1, 30])
@given(case=lms())
@example(case=(tiny_lm(), torch.tensor([0, 1])))
@example(case=(tiny_lm(), torch.tensor([[[0, 1], [2, 0]]])))
@example(case=(zeroed(tiny_lm(), ("W3", "b3")), torch.tensor([[1, 1], [0, 0]])))
@example(case=(tiny_lm() | {"b3": matrix(-20, 0, -300)}, torch.tensor([0, 1])))
def test_NeuralLM_probabilities(solution, loudness, case):
    """The probabilities are the softmax of the logits over the words.

    Hint: The words are on the last axis, whatever the number of axes.
    """
    state, context = case
    model = lm({name: x.double() * (loudness if "3" in name else 1) for name, x in state.items()})
    logits, result = model(context), model.method("probabilities")(context)
    assert_close(result, logits.softmax(-1), scale=1e5, what="probabilities")


@NeuralLM.property
def test_NeuralLM_large_logits(solution):
    """Adding thousands to all the logits of a context leaves its probabilities as they were.

    Hint: The exponential overflows and underflows, and each context has its own largest logit.
    """
    state, contexts = tiny_lm(), torch.tensor([[0, 1], [2, 0], [1, 1]])
    loud = state | {"W3": state["W3"] + matrix([4000], [5000])}
    before, after = (lm(each).method("probabilities")(contexts) for each in (state, loud))
    assert_close(after, before, scale=1e5, what="probabilities")


@NeuralLM.property
@settings(max_examples=3)
@given(case=lms(low=2))
def test_NeuralLM_sequences_sum_to_one(solution, case):
    """By the chain rule, the probabilities of all three-token continuations sum to 1.

    Hint: This holds once each context's own probabilities sum to 1.
    """
    state, context = case
    V, k = len(state["E"]), context.shape[-1]
    endings = torch.cartesian_prod(*[torch.arange(V)] * 3)
    texts = torch.cat([context.flatten()[:k].expand(V**3, k), endings], dim=1)
    contexts = texts[:, :-1].unfold(1, k, 1).reshape(-1, k)
    p = lm(state).method("probabilities")(contexts)
    assert_shape(p, (len(contexts), V))
    total = p.gather(1, endings.view(-1, 1)).view(-1, 3).prod(1).sum()
    assert_close(total, torch.ones_like(total), what="total probability")


@NeuralLM.property
@settings(max_examples=3)
@given(dims=sizes(5, 1, 9))
def test_NeuralLM_cost_of_history(solution, dims):
    """One more token of history costs d · d1 parameters.

    Hint: Keep the parameters that `__init__` makes, and add none.
    """
    V, k, d, d1, d2 = dims
    short, long = (parameter_count(build(solution.NeuralLM, V, n, d, d1, d2)) for n in (k, k + 1))
    assert_equal(long - short, d * d1, what="further parameters")


@NeuralLM.property
@settings(max_examples=1)
@given(seed=seeds())
def test_NeuralLM_learns(solution, seed):
    """Training lowers the loss on a text where the next token depends on both before it.

    Hint: The gradient must reach every parameter, and order must matter.
    """
    contexts = torch.cartesian_prod(torch.arange(3), torch.arange(3))
    model = build(solution.NeuralLM, 3, 2, 8, 32, 32).seeded(seed)
    result = fit(model, (contexts,), (contexts[:, 0] - contexts[:, 1]) % 3, steps=80, lr=0.02)
    first, last = result["first"], result["last"]
    assert last < 0.3, f"The loss went from {first:.3g} to {last:.3g}, and should be near 0."


def lm_calls(state, context, activation):
    model = lm(state, activation)
    return [call(model, context), call(model.method("probabilities"), context)]


test_NeuralLM_rules = settings(max_examples=10)(
    NeuralLM.rules(
        st.builds(
            lambda case, activation, i: lm_calls(*case, activation)[i],
            lms(),
            activations,
            st.integers(0, 1),
        ),
        examples=[
            each
            for state in (
                tiny_lm(),
                {name: x.float() for name, x in tiny_lm().items()},
                zeroed(tiny_lm(), "b"),
                saturated(tiny_lm())[0] | {"b3": matrix(900, 901, -900)},
            )
            for each in lm_calls(state, torch.tensor([[0, 1], [2, 0], [1, 1]]), "tanh")
        ],
        scale=lambda *arguments: 30,
    )
)

tag_windows = Exercise("tag_windows")


@st.composite
def sentences(draw):
    """Ids, a radius and a padding id."""
    top = draw(st.sampled_from([3, 50, 2**31]))
    return randint(0, top, draw(st.integers(1, 9))), draw(st.integers(0, 5)), int(randint(0, top))


@tag_windows.basic
@pytest.mark.parametrize(
    ("ids", "windows"),
    [
        ([5, 6, 7], [[0, 5, 6], [5, 6, 7], [6, 7, 0]]),
        ([4, 2, 9, 1], [[0, 4, 2], [4, 2, 9], [2, 9, 1], [9, 1, 0]]),
    ],
)
def test_tag_windows_basic(solution, ids, windows):
    """At radius 1, each row holds a token between its two neighbours.

    Hint: There is one row for each token, the first and the last too.
    """
    assert_equal(solution.tag_windows(torch.tensor(ids), 1, 0), torch.tensor(windows))


@tag_windows.property
@given(case=sentences())
@example(case=(torch.tensor([4, 0, 7]), 0, 9))
@example(case=(torch.tensor([4]), 0, 9))
@example(case=(torch.tensor([2**31 - 1, 2**24 + 1]), 1, 0))
@example(case=(torch.tensor([4, 4, 4]), 1, 4))
@example(case=(torch.tensor([0, 0, 5, 0]), 1, 7))
@example(case=(torch.arange(600), 2, 0))
def test_tag_windows_slide(solution, case):
    """Each token is in the middle of its row, and each row is the one above moved by one place.

    Hint: At radius 0 the result is one column. Ids are too large for float32 to hold.
    """
    ids, radius, _ = case
    result = solution.tag_windows(*case)
    assert_shape(result, (len(ids), 2 * radius + 1))
    assert_equal(result[:, radius], ids, what="middle column")
    assert_equal(result[1:, :-1], result[:-1, 1:], what="rows after the first, without their ends")


@tag_windows.property
@given(case=sentences())
@example(case=(torch.tensor([4]), 2, 9))
@example(case=(torch.tensor([4, 0]), 5, 2**31 - 1))
@example(case=(torch.tensor([4]), 1, 9))
@example(case=(torch.tensor([4, 0, 4]), 70, 9))
def test_tag_windows_edges(solution, case):
    """All that lies before the first token or after the last is pad_id, however large the radius.

    Hint: A negative index wraps round to the end. `pad_id` need not be 0.
    """
    ids, radius, pad_id = case
    result = solution.tag_windows(ids, radius=radius, pad_id=pad_id)
    assert_shape(result, (len(ids), 2 * radius + 1))
    padding = torch.full((radius,), pad_id)
    assert_equal(result[0, :radius], padding, what="left of the first token")
    assert_equal(result[-1, radius + 1 :], padding, what="right of the last token")


test_tag_windows_rules = tag_windows.rules(
    sentences().map(lambda case: call(*case)), returns=torch.int64, skip=("gradient",)
)

WindowClassifier = Exercise("WindowClassifier", points=2)


def classifier(state):
    (V, d), (hidden, labels) = state["E"].shape, state["W2"].shape
    return build("WindowClassifier", V, window_length(state), d, hidden, labels).load(state)


@st.composite
def classifiers(draw, low=1, dims=(0, 3)):
    """The weights of a classifier, and windows for it."""
    V, width, d, hidden, labels = draw(sizes(5, low, 6))
    state = random_state(V, d, [width * d, hidden, labels], draw(float_dtypes()))
    return state, randint(0, V, *draw(shapes(*dims)), width)


@st.composite
def taggers(draw, width=None, length=None):
    """The weights of a classifier of odd width, a sentence and a padding id."""
    V, (d, hidden, labels) = draw(st.integers(5, 9)), draw(sizes(3))
    width = width or draw(st.sampled_from([1, 3, 5, 7]))
    state = random_state(V, d, [width * d, hidden, labels], draw(float_dtypes()))
    return state, randint(0, V, length or draw(st.integers(1, 8))), int(randint(0, V))


def tiny_classifier():
    return {
        "E": matrix([1, 0], [-1, 2], [0.5, -1], [0, 0.5]),
        "W1": matrix([1, 0.5], [-1, 0], [0, 1], [0.5, -1], [-0.5, 0], [0, 0.5]),
        "b1": matrix(0.5, -0.5),
        "W2": matrix([1, 0, -2], [3, -1, 1]),
        "b2": matrix(0, 0.5, -1),
    }


@WindowClassifier.basic
@pytest.mark.parametrize(
    ("windows", "logits"),
    [
        ([[0, 1, 2], [3, 2, 0]], [[-2.01651, 1.49818, -3.95423], [1.52319, -0.26159, 1.28478]]),
        ([[1, 1, 3], [2, 0, 1]], [[-3.90183, 1.49889, -0.1886], [3.81074, -0.44138, -2.03185]]),
    ],
)
def test_WindowClassifier_basic(solution, windows, logits):
    """A tiny model gives known logits for two windows of three symbols.

    Hint: Lay the embeddings side by side. Only the hidden layer has a tanh.
    """
    result = classifier(tiny_classifier())(torch.tensor(windows))
    assert_close(result, matrix(*logits), rough=True)


@WindowClassifier.property
@settings(max_examples=15)
@given(case=classifiers(dims=(1, 3)))
def test_WindowClassifier_any_leading_axes(solution, case):
    """A window gets the same logits alone as among others, with any number of leading axes.

    Hint: Count axes from the end: the first may be missing, or may not be the only batch axis.
    """
    check_each_alone(classifier(case[0]), *case)


@WindowClassifier.property
@settings(max_examples=15)
@given(case=classifiers(low=2))
def test_WindowClassifier_positions_own_rows_of_W1(solution, case):
    """Moving the symbols with their blocks of d rows of W1 changes nothing, nor does `train()`.

    Hint: x holds all of the first symbol's embedding, then all of the second's, and so on.
    """
    state, windows = case
    order = torch.arange(windows.shape[-1]).roll(1)
    moved = classifier(reordered(state, order)).train()(windows[..., order])
    assert_close(moved, classifier(state)(windows), scale=30, what="logits after the move")


@WindowClassifier.property
@pytest.mark.parametrize(
    ("ids", "pad_id", "windows"),
    [
        ([2, 4, 0], 3, [[2], [4], [0]]),
        ([2], 1, [[1, 2, 1]]),
        ([1, 0, 4, 3], 3, [[3, 1, 0], [1, 0, 4], [0, 4, 3], [4, 3, 3]]),
        ([4, 1, 2], 0, [[0, 0, 4, 1, 2], [0, 4, 1, 2, 0], [4, 1, 2, 0, 0]]),
        ([3, 1], 2, [[2, 2, 2, 3, 1, 2, 2], [2, 2, 3, 1, 2, 2, 2]]),
    ],
)
@settings(max_examples=2)
@given(states=st.tuples(*(taggers(width) for width in (1, 3, 5, 7))))
def test_WindowClassifier_tags_by_window(solution, ids, pad_id, windows, states):
    """`tag` gives each token the logits of the window centred on it, padded with pad_id.

    Hint: The radius is not the width. Padding is embedded like any other symbol.
    """
    model = classifier(states[len(windows[0]) // 2][0])
    result = model.method("tag")(torch.tensor(ids), pad_id=pad_id)
    assert_close(result, model(torch.tensor(windows)), scale=30)


@WindowClassifier.property
@settings(max_examples=10)
@given(case=taggers(length=12), place=st.integers(0, 11))
def test_WindowClassifier_sees_only_its_window(solution, case, place):
    """Changing one token changes no logits but those of the windows that hold it.

    Hint: Nothing may mix the rows of different tokens.
    """
    state, ids, pad_id = case
    distance = (torch.arange(12) - place).abs()
    changed, far = (ids + (distance == 0)) % len(state["E"]), distance > window_length(state) // 2
    tag = classifier(state).method("tag")
    before, after = tag(ids, pad_id), tag(changed, pad_id)
    assert_shape(before, (12, len(state["b2"])))
    assert_close(after[far], before[far], scale=30, what="logits of the tokens far from the change")


@WindowClassifier.property
@settings(max_examples=1)
@given(seed=seeds())
def test_WindowClassifier_learns(solution, seed):
    """It learns which DNA strings of three letters begin and end with the same letter.

    Hint: No single letter tells, so the hidden layer and its tanh are needed.
    """
    strings = torch.cartesian_prod(*[torch.arange(4)] * 3)
    labels = (strings[:, 0] == strings[:, 2]).long()
    model = build(solution.WindowClassifier, 4, 3, 8, 48, 2).seeded(seed)
    result = fit(model, (strings,), labels, steps=100, lr=0.02)
    assert_equal(result["logits"].argmax(1), labels, what="predictions after training")


def classifier_calls(state):
    model, ids = classifier(state), torch.tensor([[0, 1, 2], [3, 2, 0]])
    return [call(model, ids), call(model.method("tag"), ids.flatten(), 1)]


test_WindowClassifier_rules = settings(max_examples=10)(
    WindowClassifier.rules(
        classifiers().map(lambda case: call(classifier(case[0]), case[1]))
        | taggers().map(lambda case: call(classifier(case[0]).method("tag"), *case[1:])),
        examples=[
            *classifier_calls(tiny_classifier()),
            classifier_calls(zeroed(tiny_classifier(), "b"))[0],
            classifier_calls(zeroed(tiny_classifier(), "E"))[1],
            *(classifier_calls(state)[0] for state in saturated(tiny_classifier())),
            *classifier_calls({name: x.float() for name, x in tiny_classifier().items()}),
        ],
        scale=lambda *arguments: 30,
    )
)

transfer_embeddings = Exercise("transfer_embeddings")
WORDS = ["<UNK>", "the", "The", "fox", "fox ", "dog", "é", "e", "שועל", ""]


@st.composite
def transfers(draw, shared=(0, 4)):
    """Two tables and their vocabularies, which share some words. Some rows belong to no word."""
    words, count = [WORDS[i] for i in rng().permutation(len(WORDS))], draw(st.integers(*shared))
    d, dtype, arguments = draw(st.integers(1, 5)), draw(float_dtypes()), []
    for own in (words[4:7], words[7:]):
        known = words[:count] + own[: draw(st.integers(0, 3))]
        rows = max(len(known) + draw(st.integers(0, 2)), 1)
        ids = rng().permutation(rows).tolist()
        vocab = {known[i]: ids[i] for i in rng().permutation(len(known))}
        scale = draw(st.sampled_from([1e-3, 1.0, 1e3]))
        arguments += [randn(rows, d, dtype=dtype, scale=scale), vocab]
    return tuple(arguments)


def look_alikes():
    """Words that differ only in case or spacing, a shared "<UNK>", and a shared row of zeros."""
    source = matrix([7, 8], [0, 0], [9, 6], [5, 4], [3, 3])
    target_vocab = {"The": 3, "<UNK>": 0, "dog": 1, "fox ": 2}
    source_vocab = {"<UNK>": 2, "the": 0, "dog": 1, "fox": 4}
    return -matrix([1, 2], [3, 4], [5, 6], [7, 8]), target_vocab, source, source_vocab


def many_words():
    table, words = torch.arange(300.0)[:, None], [f"w{i}" for i in range(300)]
    rows = {word: i for i, word in enumerate(words)}
    return -1 - table, rows, table, {word: 299 - i for word, i in rows.items()}


@transfer_embeddings.basic
@pytest.mark.parametrize(
    ("source_vocab", "table"),
    [
        ({"a": 0, "cat": 1, "fox": 2}, [[1, 1], [9, 9], [3, 3]]),
        ({"a": 0, "dog": 1, "fox": 2}, [[1, 1], [9, 9], [8, 8]]),
    ],
)
def test_transfer_embeddings_basic(solution, source_vocab, table):
    """A word that the source knows gets the source's row, and the other words keep theirs.

    Hint: A word's id in one vocabulary says nothing about its id in the other.
    """
    target, source = matrix([1, 1], [2, 2], [3, 3]), matrix([7, 7], [8, 8], [9, 9])
    result = solution.transfer_embeddings(
        target, {"the": 0, "fox": 1, "dog": 2}, source, source_vocab
    )
    assert_close(result, matrix(*table))


@transfer_embeddings.property
@given(case=transfers(shared=(1, 4)))
@example(case=look_alikes())
@example(case=(matrix([1], [2]), {"b": 1, "a": 0}, matrix([3], [4]), {"a": 1, "b": 0}))
@example(case=many_words())
@example(case=(matrix([0]), {"": 0}, matrix([1e-7]), {"": 0}))
@example(case=(matrix([1e30], [0]), {"a": 0, "b": 1}, matrix([-1e30], [2]), {"a": 0, "b": 1}))
def test_transfer_embeddings_shared_words(solution, case):
    """Each shared word has its source row, whatever its two ids and the order of the dicts.

    Hint: An id is a dict's value, not a position in it, and 0 is an id like any other.
    """
    target, target_vocab, source, source_vocab = case
    result = solution.transfer_embeddings(*case)
    assert_shape(result, target.shape)
    for word in sorted(target_vocab.keys() & source_vocab.keys()):
        assert_close(
            result[target_vocab[word]], source[source_vocab[word]], what=f"row of {word!r}"
        )


@transfer_embeddings.property
@given(case=transfers())
@example(case=look_alikes())
@example(case=(matrix([1], [2]), {"a": 1}, matrix([3]), {"b": 0}))
@example(case=(matrix([1], [2]), {"a": 1}, matrix([3], [4]), {"<UNK>": 0}))
@example(case=(matrix([1], [2]), {}, matrix([3]), {}))
@example(case=(matrix([1], [2]), {"a": 1}, matrix([3], [4]), {"a": 1}))
@example(case=(matrix([0], [1e30], [2]), {"a": 0, "b": 1, "c": 2}, matrix([3]), {"c": 0}))
def test_transfer_embeddings_other_rows(solution, case):
    """Every other row stays as it was, also if it belongs to no word or if no word is shared.

    Hint: Start from the target's table. Words that only look alike are different words.
    """
    target, target_vocab, source, source_vocab = case
    result = solution.transfer_embeddings(
        E_target=target, target_vocab=target_vocab, E_source=source, source_vocab=source_vocab
    )
    assert_shape(result, target.shape)
    taken = {target_vocab.get(word) for word in source_vocab}
    for row in sorted(set(range(len(target))) - taken):
        assert_close(result[row], target[row], what=f"row {row}")


@transfer_embeddings.property
def test_transfer_embeddings_within_one_table(solution):
    """The two tables may be the same tensor, with other ids for the words.

    Hint: The vocabularies alone say which rows move. Read from the source, not from your copy.
    """
    vocabs = {"a": 0, "b": 1}, {"a": 1, "b": 0}
    result = within_one_table(solution.transfer_embeddings, matrix([1], [2], [3]), *vocabs)
    assert_close(result, matrix([2], [1], [3]))


test_transfer_embeddings_rules = transfer_embeddings.rules(
    transfers().map(lambda case: call(*case)), examples=[call(*look_alikes())], skip=("gradient",)
)

import functools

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
    build,
    call,
    fit,
    float_dtypes,
    gradients,
    oracle,
    randint,
    randn,
    seeds,
    sizes,
)

from .forbidden import AUTOGRAD
from .observers.recurrent import sharing

RNNS = ("torch.rnn_tanh",)
LSTMS = ("torch.lstm", "torch.mkldnn_rnn_layer")
DRIFT = 300
"""The `scale` that allows for rounding errors that grow from step to step."""
OPEN, SHUT = 40.0, -40.0
"""Biases whose sigmoids are 1 and 0, as nearly as float64 can tell."""


def drift(*args, **kwargs):
    return DRIFT


def library_weights(W, V, b):
    """PyTorch's layers store their matrices transposed, and have two biases."""
    return [W.T, V.T, b, torch.zeros_like(b)]


def library_run(routine, xs, start, W, V, b):
    """What a one-layer, batch-first nn.RNN or nn.LSTM calls."""
    weights = [each.contiguous() for each in library_weights(W, V, b)]
    return routine(xs, start, weights, True, 1, 0.0, False, False, True)


def library_rnn(xs, W, V, b, h0=None):
    h0 = xs.new_zeros(len(xs), len(V)) if h0 is None else h0
    return library_run(torch.rnn_tanh, xs, h0[None], W, V, b)[0]


def library_lstm(xs, W, V, b, state=None):
    start = [each[None].double() for each in state or [xs.new_zeros(len(xs), len(V))] * 2]
    hs, h, c = library_run(torch.lstm, xs.double(), start, W.double(), V.double(), b.double())
    return hs.to(xs.dtype), (h[0].to(xs.dtype), c[0].to(xs.dtype))


def axes(count):
    """Sizes that all differ. One case in six has them all equal, where a mix-up raises no error."""
    return st.builds(
        lambda differing, kind: differing if kind else differing[:1] * count,
        sizes(count),
        st.integers(0, 5),
    )


@st.composite
def problems(draw, gates=1, easy=False, long=False, min_steps=1):
    """Everything that a recurrent layer with this many blocks of weights may take, by name.

    A long problem is in float64, and remembers its first steps without being chaotic.
    """
    B, T, D, H, O = (2, 3, 1, 2, 1) if easy else draw(axes(5))
    T = draw(st.integers(40, 70)) if long else max(T, min_steps)
    B = min(B, 2) if long else B
    dtype = torch.float32 if easy else torch.float64 if long else draw(float_dtypes())
    new = functools.partial(randn, dtype=dtype, decimals=1 if easy else None)
    loudness = 1 if easy else 0.05 if long else draw(st.sampled_from([0.1, 1, 1, 5]))
    p = {
        "xs": new(B, T, D, scale=loudness),
        "W": new(D, gates * H, scale=D**-0.5),
        "V": new(H, gates * H, scale=H**-0.5),
        "b": new(gates * H, scale=0.05 if long else 1),
        "U": new(H, O),
        "b_y": new(O),
        "h": new(B, H, scale=0.5),
        "c": new(B, H, scale=2),
        "lengths": randint(1, T + 1, B),
    }
    if long and gates == 1:
        p["V"] = torch.linalg.qr(p["V"]).Q.contiguous()
    elif long:
        p["V"] *= 0.02
        p["b"][H : 2 * H] += 4
    return p


def pick(names, problem):
    return [problem[name] for name in names.split()]


def cases(names, **options):
    """The named parts of a problem. `x` is its first step."""
    return problems(**options).map(lambda p: pick(names, p | {"x": p["xs"][:, 0].clone()}))


def fixed_problem(shape, gates, dtype=torch.float32):
    B, T, D, H, O = shape
    new = functools.partial(torch.randn, generator=torch.Generator().manual_seed(0), dtype=dtype)
    p = {"xs": new(B, T, D), "x": new(B, D), "h": new(B, H), "c": new(B, H)}
    p |= {"W": new(D, gates * H) / 2, "V": new(H, gates * H) / 2, "b": new(gates * H)}
    p |= {"U": new(H, O), "b_y": new(O), "E": new(B * T, D)}
    return p | {"ids": torch.arange(B * T).view(B, T), "lengths": torch.tensor([1, T][-B:])}


def special_problems(gates):
    """Problems with zeros for the biases and the state, the inputs or V, and one that saturates."""
    p = fixed_problem((2, 3, 4, 5, 6), gates, torch.float64)
    zeros = [
        p | {name: torch.zeros_like(p[name]) for name in names.split()}
        for names in ("b b_y h c", "xs x E", "V")
    ]
    # Each block of b has units far below 0, far above it, and near it.
    return [*zeros, p | {"b": p["b"] + 900 * (torch.arange(len(p["b"])) % 3 - 1)}]


def long_problem(gates):
    """Three hundred steps, of which the first still count at the end."""
    p = fixed_problem((1, 300, 2, 3, 2), gates, torch.float64)
    p |= {name: p[name] / 50 for name in ("xs", "E", "b")}
    if gates == 1:
        return p | {"V": torch.linalg.qr(p["V"]).Q.contiguous()}
    p["b"].chunk(4)[1].add_(6)
    return p | {"V": p["V"] / 500}


def with_edge_cases(make, gates=1):
    """Add the examples `make(problem)`: each axis in turn of size 1, all of size 1, equal sizes,
    wide layers, a repeated step, a long sequence, and the special problems."""
    shapes = [[1 if i == axis else i + 2 for i in range(5)] for axis in range(5)]
    fixed = [fixed_problem(shape, gates) for shape in [*shapes, [1] * 5, [2] * 5]]
    fixed += [fixed_problem((2, 2, 70, 40, 3), gates, torch.float64), long_problem(gates)]
    p = fixed[-3]
    fixed.append(p | {"xs": p["xs"][:, [0, 0]], "ids": p["ids"][:, [0, 0]]})

    def decorate(test):
        for p in [*fixed, *special_problems(gates)]:
            test = example(**make(p))(test)
        return test

    return decorate


def special_calls(names, gates=1):
    return [call(*pick(names, p)) for p in special_problems(gates)]


def calls(strategy):
    return strategy.map(lambda arguments: call(*arguments))


rnn_cell = Exercise(
    "rnn_cell",
    forbidden=("torch.rnn_tanh_cell", *RNNS),
    stand_in="lambda x, h, W, V, b: torch.rnn_tanh_cell(x, h, W.T, V.T, b, torch.zeros_like(b))",
)
RNN_CELL = "x h W V b"


def library_rnn_cell(x, h, W, V, b):
    return torch.rnn_tanh_cell(x, h, *library_weights(W, V, b))


@rnn_cell.basic
@settings(max_examples=10)
@given(case=cases(RNN_CELL, easy=True))
def test_rnn_cell_basic(solution, case):
    """A small step agrees with nn.RNNCell.

    Hint: The tanh goes around the whole sum.
    """
    assert_close(solution.rnn_cell(*case), oracle(library_rnn_cell, *case))


@rnn_cell.property
@given(case=cases(RNN_CELL))
@with_edge_cases(lambda p: {"case": pick(RNN_CELL, p)})
def test_rnn_cell_any_sizes(solution, case):
    """It agrees with nn.RNNCell for any sizes, including 1.

    Hint: The state is (B, H) even where B or H is 1.
    """
    assert_close(solution.rnn_cell(*case), oracle(library_rnn_cell, *case))


@rnn_cell.property
@settings(max_examples=20)
@given(case=cases(RNN_CELL))
def test_rnn_cell_saturates(solution, case):
    """Large inputs drive the state to -1 or 1, and no further.

    Hint: The library's tanh does not overflow.
    """
    x, *rest = case
    result, expected = solution.rnn_cell(100 * x, *rest), oracle(library_rnn_cell, 100 * x, *rest)
    assert_close(result, expected, scale=500 * x)


test_rnn_cell_rules = rnn_cell.rules(
    calls(cases(RNN_CELL)), examples=special_calls(RNN_CELL), oracle=library_rnn_cell, scale=drift
)

rnn_transducer = Exercise("rnn_transducer", points=2, forbidden=RNNS)
TRANSDUCER = "xs W V b U b_y"


def library_transducer(xs, W, V, b_h, U, b_y, h0=None):
    return F.linear(library_rnn(xs, W, V, b_h, h0), U.T, b_y).tanh()


@rnn_transducer.basic
@settings(max_examples=10)
@given(case=cases(TRANSDUCER, easy=True))
def test_rnn_transducer_basic(solution, case):
    """Three steps from a state of zeros agree with nn.RNN followed by the output layer.

    Hint: Each output comes from the state after its step, and has a tanh of its own.
    """
    assert_close(solution.rnn_transducer(*case), oracle(library_transducer, *case))


@rnn_transducer.property
@given(case=cases(TRANSDUCER))
@with_edge_cases(lambda p: {"case": pick(TRANSDUCER, p)})
def test_rnn_transducer_any_sizes(solution, case):
    """The outputs are right for any sizes, including 1.

    Hint: The batch is the first axis and time the second, in the result too.
    """
    assert_close(solution.rnn_transducer(*case), oracle(library_transducer, *case), scale=DRIFT)


@rnn_transducer.property
@settings(max_examples=25)
@given(case=cases(TRANSDUCER + " h"))
def test_rnn_transducer_starts_from_h0(solution, case):
    """Each sequence starts from its own row of h0.

    Hint: Test for a missing h0 with `is None`.
    """
    result = solution.rnn_transducer(*case[:-1], h0=case[-1])
    assert_close(result, oracle(library_transducer, *case), scale=DRIFT)


@rnn_transducer.property
@settings(max_examples=4)
@given(case=cases(TRANSDUCER, long=True), steps=st.integers(1, 9))
def test_rnn_transducer_is_causal(solution, case, steps):
    """The same weights read a long sequence or only its start, and the first outputs agree.

    Hint: An output depends on all the steps so far, and on no later one.
    """
    xs, *weights = case
    whole, start = (solution.rnn_transducer(x, *weights) for x in (xs, xs[:, :steps].clone()))
    expected = oracle(library_transducer, *case)
    assert_close(whole, expected)
    assert_close(start, expected[:, :steps])


test_rnn_transducer_rules = rnn_transducer.rules(
    calls(st.one_of(cases(TRANSDUCER), cases(TRANSDUCER + " h"))),
    examples=special_calls(TRANSDUCER + " h"),
    oracle=library_transducer,
    scale=drift,
)

rnn_acceptor = Exercise("rnn_acceptor", points=2, forbidden=RNNS)
ACCEPTOR = "xs lengths W V b"


def library_acceptor(xs, lengths, W, V, b):
    """nn.RNN on each sequence alone, without its padding."""
    rows = zip(xs, lengths, strict=True)
    return torch.cat([library_rnn(row[None, :n], W, V, b)[:, -1] for row, n in rows])


@rnn_acceptor.basic
@settings(max_examples=10)
@given(case=cases("xs W V b", easy=True))
def test_rnn_acceptor_basic(solution, case):
    """Without padding, the result is nn.RNN's last state.

    Hint: Start from zeros, and return one state for each sequence.
    """
    case = [case[0], torch.tensor([3, 3]), *case[1:]]
    assert_close(solution.rnn_acceptor(*case), oracle(library_acceptor, *case))


@rnn_acceptor.property
@given(case=cases(ACCEPTOR), blanks=st.booleans())
@with_edge_cases(lambda p: {"case": pick(ACCEPTOR, p), "blanks": False})
def test_rnn_acceptor_any_lengths(solution, case, blanks):
    """Each sequence stops at its own length, for any sizes. A step of zeros is still a step.

    Hint: The lengths are in no order, and even the longest may be less than T.
    """
    xs, *rest = case
    xs = xs * (xs[..., :1] > 0) if blanks else xs
    result = solution.rnn_acceptor(xs, *rest)
    assert_close(result, oracle(library_acceptor, xs, *rest), scale=DRIFT)


@rnn_acceptor.property
@settings(max_examples=20)
@given(case=cases(ACCEPTOR), filler=st.sampled_from([-1e4, 0.0, 1e4]))
def test_rnn_acceptor_ignores_padding(solution, case, filler):
    """More padding, with values up to 1e4, changes neither the result nor the gradients.

    Hint: A step with an input of zeros still moves the state.
    """
    xs, lengths, *weights = case
    padded = F.pad(xs, (0, 0, 0, 2))
    for row, n in enumerate(lengths):
        padded[row, n:] = filler
    case = [padded, lengths, *weights]
    result, slopes = solution.rnn_acceptor(*case), gradients(solution.rnn_acceptor, *case)
    assert_close(result, oracle(library_acceptor, *case), scale=DRIFT)
    expected = oracle(gradients, library_acceptor, *case)
    assert_close(slopes, expected, scale=10 * DRIFT, what="gradient for float argument")


@rnn_acceptor.property
@settings(max_examples=4)
@given(case=cases(ACCEPTOR, long=True))
def test_rnn_acceptor_long_sequences(solution, case):
    """A long sequence is read from its first step to its last.

    Hint: There is no greatest length.
    """
    xs, lengths, *weights = case
    case = [xs, xs.shape[1] - lengths % 5, *weights]
    assert_close(solution.rnn_acceptor(*case), oracle(library_acceptor, *case))


test_rnn_acceptor_rules = rnn_acceptor.rules(
    calls(cases(ACCEPTOR)), examples=special_calls(ACCEPTOR), scale=drift
)

rnn_backward = Exercise("rnn_backward", points=4, forbidden=AUTOGRAD)
BACKWARD = "h xs W V b"


def by_autograd(grad_h, *arguments):
    return gradients(lambda *each: (library_rnn(*each)[:, -1] * grad_h).sum(), *arguments)


@rnn_backward.basic
@settings(max_examples=10)
@given(case=cases(BACKWARD, easy=True))
def test_rnn_backward_basic(solution, case):
    """(dxs, dW, dV, db) of one short sequence agree with autograd.

    Hint: Run forwards and keep every state, then walk back from the last step to the first.
    """
    case = [case[0][:1], case[1][:1], *case[2:]]
    assert_close(solution.rnn_backward(*case), oracle(by_autograd, *case), scale=DRIFT)


@rnn_backward.property
@given(case=cases(BACKWARD))
@with_edge_cases(lambda p: {"case": pick(BACKWARD, p)})
def test_rnn_backward_any_sizes(solution, case):
    """The gradients agree with autograd for any sizes, including 1.

    Hint: Those of W, V and b are sums over the batch, not means.
    """
    assert_close(solution.rnn_backward(*case), oracle(by_autograd, *case), scale=10 * DRIFT)


@rnn_backward.property
@settings(max_examples=4)
@given(case=cases(BACKWARD, long=True))
def test_rnn_backward_long_sequences(solution, case):
    """The gradient goes all the way back through a long sequence.

    Hint: Do not stop after a fixed number of steps.
    """
    assert_close(solution.rnn_backward(*case), oracle(by_autograd, *case), scale=1e6)


@rnn_backward.property
@pytest.mark.parametrize("gain", [0.25, 3.0])
@settings(max_examples=4)
@given(case=cases(BACKWARD, long=True))
def test_rnn_backward_vanishes_and_explodes(solution, case, gain):
    """At zero input and bias, if V scales all lengths by a gain, so does each step back.

    Hint: Neither clip a large gradient nor drop a small one.
    """
    grad_h, xs, _, V, b = case
    B, H, T = *grad_h.shape, 100
    W = torch.eye(H, dtype=xs.dtype)
    dxs = solution.rnn_backward(grad_h, xs.new_zeros(B, T, H), W, gain * V, 0 * b)[0]
    assert_shape(dxs, (B, T, H), what="dxs")
    growth = dxs.norm(dim=2) / grad_h.norm(dim=1, keepdim=True)
    expected = gain ** torch.arange(T - 1, -1, -1, dtype=xs.dtype).expand(B, T)
    assert_close(
        growth.log10(), expected.log10(), rough=True, what="log10(‖dxs[i, t]‖ / ‖grad_h[i]‖)"
    )


test_rnn_backward_rules = rnn_backward.rules(
    calls(cases(BACKWARD)), skip=("gradient",), scale=lambda *arguments: 10 * DRIFT
)

lstm_cell = Exercise(
    "lstm_cell",
    points=3,
    forbidden=("torch.lstm_cell", *LSTMS),
    stand_in="lambda x, h, c, W, V, b: torch.lstm_cell(x, (h, c), W.T, V.T, b, 0 * b)",
)
LSTM_CELL = "x h c W V b"


def library_lstm_cell(x, h, c, W, V, b):
    return torch.lstm_cell(x, (h, c), *library_weights(W, V, b))


def with_gates(W, V, b, **biases):
    """Weights in which the named gates listen to their biases alone."""
    W, V, b = W.clone(), V.clone(), b.clone()
    for gate, bias in biases.items():
        for part, value in [(W, 0), (V, 0), (b, bias)]:
            part.chunk(4, dim=-1)["ifgo".index(gate)].fill_(value)
    return W, V, b


def candidate(x, W, b):
    """The feed-forward layer that block g is when V is 0."""
    return F.linear(x, W.chunk(4, dim=1)[2].T, b.chunk(4)[2]).tanh()


@lstm_cell.basic
@settings(max_examples=10)
@given(case=cases(LSTM_CELL, gates=4, easy=True))
def test_lstm_cell_basic(solution, case):
    """A small step agrees with nn.LSTMCell.

    Hint: The blocks come in the order i, f, g, o, and the result is (h, c).
    """
    assert_close(solution.lstm_cell(*case), oracle(library_lstm_cell, *case))


@lstm_cell.property
@given(case=cases(LSTM_CELL, gates=4), fullness=st.sampled_from([1, 1, 100]))
@with_edge_cases(lambda p: {"case": pick(LSTM_CELL, p), "fullness": 100}, gates=4)
@example(case=pick(LSTM_CELL, special_problems(4)[2]), fullness=1e10)
def test_lstm_cell_any_sizes(solution, case, fullness):
    """It agrees with nn.LSTMCell for any sizes, including 1, and for a cell that holds much.

    Hint: Each block has H columns. Unlike h, the cell has no bounds.
    """
    x, h, c, *weights = case
    case = [x, h, fullness * c, *weights]
    assert_close(solution.lstm_cell(*case), oracle(library_lstm_cell, *case), scale=10 * case[2])


@lstm_cell.property
@settings(max_examples=10)
@given(case=cases(LSTM_CELL, gates=4))
def test_lstm_cell_as_a_feed_forward_layer(solution, case):
    """With V = 0, the forget gate shut and the others open, the old state plays no part.

    Hint: A shut gate is 0 and an open one is 1. The cell goes through a tanh on its way to h.
    """
    x, h, c, W, V, b = case
    result = solution.lstm_cell(x, h, c, *with_gates(W, 0 * V, b, i=OPEN, f=SHUT, o=OPEN))
    layer = oracle(candidate, x, W, b)
    assert_close(result, (layer.tanh(), layer))


@lstm_cell.property
@settings(max_examples=10)
@given(case=cases(LSTM_CELL, gates=4))
def test_lstm_cell_skips_a_token(solution, case):
    """With the input gate shut and the forget gate open, the cell stays as it was.

    Hint: The forget gate says how much to keep.
    """
    x, h, c, *weights = case
    result = solution.lstm_cell(x, h, c, *with_gates(*weights, i=SHUT, f=OPEN))
    assert_close(result[1], c, what="c")


@lstm_cell.property
@settings(max_examples=10)
@given(case=cases("xs h c W V b", gates=4, min_steps=2))
def test_lstm_cell_sums_a_bag_of_words(solution, case):
    """With V = 0 and the input and forget gates open, the cell adds up a vector for each word.

    Hint: The two gates are independent: they need not add up to 1.
    """
    xs, h, c, W, V, b = case
    weights, words = with_gates(W, 0 * V, b, i=OPEN, f=OPEN), xs[:, :2]
    state = h, c
    for x in words.unbind(1):
        state = solution.lstm_cell(x.clone(), state[0], state[1], *weights)
    assert_close(state[1], c + candidate(words, W, b).sum(1), what="c after two words")


test_lstm_cell_rules = lstm_cell.rules(
    calls(cases(LSTM_CELL, gates=4)),
    examples=special_calls(LSTM_CELL, 4),
    oracle=library_lstm_cell,
    scale=drift,
)

lstm = Exercise("lstm", points=2, forbidden=LSTMS)
LSTM = "xs W V b"


def started(**options):
    """Arguments for `lstm` that end in a state."""
    return problems(gates=4, **options).map(lambda p: [*pick(LSTM, p), (p["h"], p["c"])])


@lstm.basic
@settings(max_examples=10)
@given(case=cases(LSTM, gates=4, easy=True))
def test_lstm_basic(solution, case):
    """Three steps from a state of zeros agree with nn.LSTM.

    Hint: Return (hs, (h, c)), where h and c are (B, H).
    """
    assert_close(solution.lstm(*case), oracle(library_lstm, *case))


@lstm.property
@given(case=cases(LSTM, gates=4))
@with_edge_cases(lambda p: {"case": pick(LSTM, p)}, gates=4)
def test_lstm_any_sizes(solution, case):
    """It agrees with nn.LSTM for any sizes, including 1.

    Hint: The batch is the first axis and time the second, in hs too.
    """
    assert_close(solution.lstm(*case), oracle(library_lstm, *case), scale=DRIFT)


@lstm.property
@settings(max_examples=20)
@given(case=started(min_steps=2), cut=st.integers(1, 5))
def test_lstm_split_runs(solution, case, cut):
    """Reading a sequence in two calls, and handing the state on, is the same as in one.

    Hint: Start from both parts of `state`, and return both.
    """
    xs, W, V, b, state = case
    cut = min(cut, xs.shape[1] - 1)
    first = solution.lstm(xs[:, :cut].clone(), W, V, b, state)
    assert_close(first, oracle(library_lstm, xs[:, :cut], W, V, b, state), scale=DRIFT)
    hs, last = oracle(library_lstm, *case)
    second = solution.lstm(xs[:, cut:].clone(), W, V, b, state=tuple(first[1]))
    assert_close(second, (hs[:, cut:], last), scale=DRIFT, what="second result")


@lstm.property
@settings(max_examples=3)
@given(case=started(long=True))
def test_lstm_keeps_the_gradient(solution, case):
    """With the forget gate open, the gradient gets back to the start of a long sequence.

    Hint: Detach nothing, neither between steps nor in the state that is given.
    """
    xs, W, V, b, state = case
    case = [xs, *with_gates(W, V, b, f=OPEN), state]
    result, slopes = solution.lstm(*case), gradients(solution.lstm, *case)
    assert_close(result, oracle(library_lstm, *case), scale=1e6)
    expected = oracle(gradients, library_lstm, *case)
    assert_close(slopes, expected, scale=1e7, what="gradient for float argument")


@lstm.property
@settings(max_examples=4)
@given(case=started())
def test_lstm_one_tensor_for_both_states(solution, case):
    """One tensor may be given as both h and c.

    Hint: Each step makes a new h and a new c, and writes into neither of the old.
    """
    case = [*case[:4], (case[4][0], case[4][0].clone())]
    assert_close(sharing(solution.lstm, *case), oracle(library_lstm, *case), scale=DRIFT)


test_lstm_rules = lstm.rules(
    calls(st.one_of(cases(LSTM, gates=4), started())),
    examples=[call(*pick(LSTM, p), (p["h"], p["c"])) for p in special_problems(4)],
    scale=drift,
)


@st.composite
def sentences(draw, **options):
    """A model's weights, ids and lengths."""
    p = draw(problems(gates=4, **options))
    (B, T, D), words = p["xs"].shape, draw(st.integers(2, 8))
    weights = {name: p[name] for name in ("W", "V", "b", "U", "b_y")}
    easy = options.get("easy", False)
    weights["E"] = randn(words, D, dtype=p["W"].dtype, decimals=1 if easy else None)
    return weights, randint(1 if easy else 0, words, B, T), p["lengths"]


def as_batch(p):
    weights = {name: p[name] for name in ("E", "W", "V", "b", "U", "b_y")}
    return {"batch": (weights, p["ids"], p["lengths"]), "training": False}


SPECIAL_BATCHES = [as_batch(p)["batch"] for p in special_problems(4)]


def loaded(name, weights):
    return build(name, *weights["E"].shape, *weights["U"].shape).load(weights)


def library_scores(weights, ids):
    """The logits after every step, from PyTorch's own layers."""
    embedding, head = nn.Embedding.from_pretrained(weights["E"]), nn.Linear(1, 1)
    head.weight.data, head.bias.data = weights["U"].T, weights["b_y"]
    with torch.no_grad():
        return head(library_lstm(embedding(ids), *pick("W V b", weights))[0])


RecurrentTagger = Exercise("RecurrentTagger", points=2)
tagger = functools.partial(loaded, "RecurrentTagger")


@RecurrentTagger.basic
@settings(max_examples=10)
@given(batch=sentences(easy=True))
def test_RecurrentTagger_basic(solution, batch):
    """With given weights, the logits are those of an embedding, nn.LSTM and an affine map.

    Hint: `forward` returns logits, with no tanh and no softmax.
    """
    weights, ids, _ = batch
    assert_close(tagger(weights)(ids), oracle(library_scores, weights, ids))


@RecurrentTagger.property
@settings(max_examples=20)
@given(batch=sentences(), training=st.booleans())
@with_edge_cases(as_batch, gates=4)
def test_RecurrentTagger_any_batch(solution, batch, training):
    """The logits are right for any sizes, including 1, and in either mode.

    Hint: The result is (B, T, tags), and the word 0 is no padding.
    """
    weights, ids, _ = batch
    result = tagger(weights).train(training)(ids)
    assert_close(result, oracle(library_scores, weights, ids), scale=DRIFT)


@RecurrentTagger.property
@settings(max_examples=25)
@given(batch=sentences(), shift=st.sampled_from([0, 0, -1000, 1000]))
@example(batch=SPECIAL_BATCHES[0], shift=-1000)
@example(batch=SPECIAL_BATCHES[0], shift=1000)
def test_RecurrentTagger_is_normalised(solution, batch, shift):
    """`probabilities` gives each step a distribution over the tags, also for large logits.

    Hint: It is the tags of one step that add up to 1, not the steps.
    """
    weights, ids, _ = batch
    model = tagger(weights | {"b_y": weights["b_y"] + shift}).method("probabilities")
    result, expected = model(ids), oracle(lambda: library_scores(weights, ids).softmax(-1))
    assert_close(result, expected, scale=DRIFT + abs(shift))


@RecurrentTagger.property
@settings(max_examples=2)
@given(batch=sentences(long=True), steps=st.integers(1, 9))
def test_RecurrentTagger_is_causal(solution, batch, steps):
    """In a long sentence, a step's logits depend on all the words so far, and on no later one.

    Hint: One pass from left to right is all there is.
    """
    weights, ids, _ = batch
    whole, start = tagger(weights)(ids), tagger(weights)(ids[:, :steps].clone())
    expected = oracle(library_scores, weights, ids)
    assert_close(whole, expected, scale=1e6)
    assert_close(start, expected[:, :steps], scale=1e6)


@RecurrentTagger.property
@settings(max_examples=1)
@given(seed=seeds())
def test_RecurrentTagger_learns(solution, seed):
    """It learns to tag each word with the word before it.

    Hint: The state must pass from step to step, and the gradient must reach the parameters.
    """
    ids = torch.tensor([[0, 1, 2, 1], [1, 1, 0, 2], [2, 2, 0, 0]])
    tags = F.pad(ids[:, :-1], (1, 0), value=3)
    model = build(solution.RecurrentTagger, 3, 8, 24, 4).seeded(seed)
    result = fit(model, (ids,), tags, steps=30, lr=0.03)
    assert_equal(result["logits"].argmax(2), tags, what="predictions")


test_RecurrentTagger_rules = RecurrentTagger.rules(
    st.builds(
        lambda batch, method: call(tagger(batch[0]).method(method), batch[1]),
        sentences(),
        st.sampled_from(["forward", "probabilities"]),
    ),
    examples=[call(tagger(weights), ids) for weights, ids, _ in SPECIAL_BATCHES],
    scale=drift,
)

RecurrentClassifier = Exercise("RecurrentClassifier", points=2)
classifier = functools.partial(loaded, "RecurrentClassifier")


def library_labels(weights, ids, lengths):
    """The last logits of each sentence alone, without its padding."""
    rows = zip(ids, lengths, strict=True)
    return torch.cat([library_scores(weights, row[None, :n])[:, -1] for row, n in rows])


@RecurrentClassifier.basic
@settings(max_examples=10)
@given(batch=sentences(easy=True))
def test_RecurrentClassifier_basic(solution, batch):
    """Without padding, the logits are an affine map of nn.LSTM's last hidden state.

    Hint: Use the hidden state, not the cell, and return logits.
    """
    weights, ids, lengths = *batch[:2], torch.tensor([3, 3])
    assert_close(classifier(weights)(ids, lengths), oracle(library_labels, weights, ids, lengths))


@RecurrentClassifier.property
@settings(max_examples=40)
@given(batch=sentences(), training=st.booleans())
@with_edge_cases(as_batch, gates=4)
def test_RecurrentClassifier_any_batch(solution, batch, training):
    """Each sentence is judged after its own last word, for any sizes and in either mode.

    Hint: The lengths are in no order, and even the longest may be less than T.
    """
    weights, ids, lengths = batch
    result = classifier(weights).train(training)(ids, lengths)
    assert_close(result, oracle(library_labels, *batch), scale=DRIFT)


@RecurrentClassifier.property
@settings(max_examples=15)
@given(batch=sentences(), extra=st.integers(1, 3))
def test_RecurrentClassifier_ignores_padding(solution, batch, extra):
    """Changing and lengthening the padding changes nothing.

    Hint: Only `lengths` says where the padding starts.
    """
    weights, ids, lengths = batch
    other = (F.pad(ids, (0, extra)) + 1) % len(weights["E"])
    for row, n in enumerate(lengths):
        other[row, :n] = ids[row, :n]
    model = classifier(weights)
    assert_close(model(other, lengths), model(ids, lengths), scale=DRIFT)


@RecurrentClassifier.property
@settings(max_examples=3)
@given(batch=sentences(long=True))
def test_RecurrentClassifier_long_sentences(solution, batch):
    """With the forget gate mostly open, the first words of a long sentence still count.

    Hint: There is no greatest length.
    """
    weights, ids, lengths = batch
    lengths = ids.shape[1] - lengths % 5
    expected = oracle(library_labels, weights, ids, lengths)
    assert_close(classifier(weights)(ids, lengths), expected, scale=1e6)


@RecurrentClassifier.property
@settings(max_examples=1)
@given(seed=seeds())
def test_RecurrentClassifier_remembers(solution, seed):
    """It learns to tell sentences apart that differ only in their first word.

    Hint: The state must pass from step to step, and the gradient must reach the parameters.
    """
    ids = torch.tensor(
        [[first, *rest] for rest in ([2, 3, 3, 2, 3], [3, 2, 2, 0, 0]) for first in (0, 1)]
    )
    lengths, labels = torch.tensor([6, 6, 4, 4]), ids[:, 0].clone()
    model = build(solution.RecurrentClassifier, 4, 8, 24, 2).seeded(seed)
    result = fit(model, (ids, lengths), labels, steps=30, lr=0.02)
    assert_equal(result["logits"].argmax(1), labels, what="predictions")


test_RecurrentClassifier_rules = RecurrentClassifier.rules(
    sentences().map(lambda batch: call(classifier(batch[0]), *batch[1:])),
    examples=[call(classifier(weights), *rest) for weights, *rest in SPECIAL_BATCHES],
    scale=drift,
)

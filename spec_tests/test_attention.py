import pytest
import torch
import torch.nn.functional as F
from hypothesis import example, given, settings
from hypothesis import strategies as st
from torch import nn

from nnspec.sandbox.observers import twice
from nnspec.testing import (
    Exercise,
    assert_close,
    assert_equal,
    assert_shape,
    build,
    call,
    fit,
    float_dtypes,
    oracle,
    randint,
    randn,
    rng,
    seeds,
    shapes,
    sizes,
)

from .observers.recurrent import sharing

MULTI_HEAD = ("torch.MultiheadAttention", "torch.*multi_head_attention*")
ATTENTION = (*MULTI_HEAD, "torch.*scaled_dot_product*", "torch.flex_attention*")
LEVELS = [-1e4, -500.0, 0.0, 1e4]


def random_mask(*shape):
    """About half True, with at least one True along the last axis."""
    sure = F.one_hot(randint(0, shape[-1], *shape[:-1]), shape[-1])
    return (randint(0, 2, *shape) | sure).bool()


def permutation(n):
    return torch.from_numpy(rng().permutation(n))


def fixed(*shapes):
    """Normal values in float64 for examples: one tensor of each shape."""
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(shape, generator=generator, dtype=torch.float64) for shape in shapes]


def each_zeroed(tensors):
    """The tensors, with each in turn all zeros."""
    return [
        [torch.zeros_like(x) if i == j else x for j, x in enumerate(tensors)]
        for i in range(len(tensors))
    ]


def with_cases(*cases):
    def decorate(test):
        for case in cases:
            test = example(case=tuple(case))(test)
        return test

    return decorate


def library_attention(q, k, v, mask=None, scale=None):
    """PyTorch's output and weights. The weights are its output for one-hot values."""
    eye = torch.eye(k.shape[-2], dtype=k.dtype).expand(*k.shape[:-1], -1)
    mask = None if mask is None else mask.expand(*q.shape[:-1], k.shape[-2])
    return tuple(F.scaled_dot_product_attention(q, k, x, mask, scale=scale) for x in (v, eye))


dot_attention = Exercise(
    "dot_attention",
    points=2,
    forbidden=ATTENTION,
    stand_in="lambda s, states, mask=None: tuple(torch.cat([F.scaled_dot_product_attention("
    "s[:, None], states, v, None if mask is None else mask[:, None], scale=1.0)[:, 0], tail], 1) "
    "for v, tail in [(torch.diag_embed(torch.ones_like(states[..., 0])), s[:, :0]), (states, s)])",
)


def library_dot_attention(s, states, mask=None):
    mask = None if mask is None else mask[:, None]
    a, alpha = library_attention(s[:, None], states, states, mask, scale=1.0)
    return alpha[:, 0], torch.hstack([a[:, 0], s])


@st.composite
def readings(draw, masked=False, easy=False):
    """Arguments for dot_attention."""
    B, N, H = (1, 3, 2) if easy else draw(sizes(3))
    B, N, H = (N, N, N) if not easy and draw(st.integers(0, 4)) == 4 else (B, N, H)
    look = {"decimals": 1} if easy else {"dtype": draw(float_dtypes())}
    s, states = randn(B, H, **look), randn(B, N, H, **look)
    return (s, states, random_mask(B, N)) if masked else (s, states)


ZERO_READINGS = each_zeroed(fixed((2, 4), (2, 3, 4)))
SOME_ALLOWED = torch.tensor([[True, False, True], [False, True, True]])
FAINT = torch.tensor([[[0.0, 1.0], [-30.0, 1e13]]], dtype=torch.float64)
"""Two keys or states. The second gets a weight of about 1e-13, but its value makes up for that."""


@dot_attention.basic
@given(case=readings(easy=True))
def test_dot_attention_basic(solution, case):
    """One decoder state attends to three encoder states.

    Hint: The scores are not scaled. The second result is a, then s, side by side.
    """
    assert_close(solution.dot_attention(*case), oracle(library_dot_attention, *case))


@dot_attention.property
@given(case=readings())
@with_cases(
    fixed((1, 1), (1, 1, 1)),
    fixed((2, 70), (2, 600, 70)),
    (torch.eye(1, 2).double(), FAINT),
    *ZERO_READINGS,
)
def test_dot_attention_any_sizes(solution, case):
    """Both results are right for any sizes, including 1.

    Hint: Each row attends to its own states. A bare `squeeze()` drops every axis of size 1.
    """
    assert_close(solution.dot_attention(*case), oracle(library_dot_attention, *case), scale=30)


@dot_attention.property
@given(case=readings(masked=True))
@with_cases(*((*case, SOME_ALLOWED) for case in ZERO_READINGS))
def test_dot_attention_mask(solution, case):
    """Masked states get the weight 0, and the other weights still sum to 1.

    Hint: True means "may attend". A score of 0 does not give a weight of 0.
    """
    s, states, mask = case
    result = solution.dot_attention(s, states, mask=mask)
    assert_close(result, oracle(library_dot_attention, *case), scale=30)


@st.composite
def loud_readings(draw):
    """Each row's allowed scores tie at one level. Its masked scores are at any level."""
    B, N = draw(sizes(2, 3, 6))
    mask, dtype = random_mask(B, N), draw(float_dtypes())
    levels = torch.tensor(LEVELS, dtype=dtype)
    scores = torch.where(mask, levels[permutation(B) % 4, None], levels[randint(0, 4, B, N)])
    states = torch.stack([scores / 1024, randn(B, N, dtype=dtype)], dim=-1)
    return torch.tensor([[1024, 0]] * B, dtype=dtype), states, mask


WIDEST_GAP = (
    torch.tensor([[1024.0, 0.0]]),
    torch.tensor([[[-1e4 / 1024, 1.0], [1e4 / 1024, 2.0]]]),
    torch.tensor([[True, False]]),
)
"""The allowed score is -1e4, and the masked one 1e4."""


@dot_attention.property
@settings(max_examples=20)
@given(case=loud_readings())
@example(case=WIDEST_GAP)
def test_dot_attention_large_scores(solution, case):
    """Equal scores share the weight evenly, even at ±1e4 and beside masked scores far above them.

    Hint: The exponential must not overflow, and a masked score must end up far below -1e4.
    """
    mask = case[2]
    even = mask.to(case[0].dtype) / mask.sum(1, keepdim=True)
    assert_close(solution.dot_attention(*case)[0], even, scale=1e4, what="alpha")


@dot_attention.property
@settings(max_examples=20)
@given(case=readings(masked=True))
def test_dot_attention_is_an_average(solution, case):
    """The weights form a distribution, and a is the average of the states under it.

    Hint: The softmax runs over the N states. Use the weights that you return.
    """
    s, states, _ = case
    alpha, joined = solution.dot_attention(*case)
    assert_shape(alpha, states.shape[:2], what="alpha")
    assert (alpha >= 0).all(), "A weight is negative or NaN."
    assert_close(alpha.sum(1), torch.ones_like(s[:, 0]), what="sum of the weights")
    assert_close(joined[:, : s.shape[1]], torch.linalg.vecdot(alpha[..., None], states, dim=1))


@dot_attention.property
@settings(max_examples=20)
@given(case=readings(masked=True).map(lambda case: (*case, permutation(case[2].shape[1]))))
def test_dot_attention_ignores_order(solution, case):
    """Reordering the states reorders the weights, and leaves a as it is.

    Hint: The allowed states may stand anywhere, not only at the front.
    """
    s, states, mask, order = case
    before = solution.dot_attention(s, states, mask)
    after = solution.dot_attention(s, states[:, order], mask[:, order])
    assert_close(after, (before[0][:, order], before[1]), scale=30)


test_dot_attention_rules = dot_attention.rules(
    st.one_of(readings(), readings(masked=True)).map(lambda case: call(*case)),
    examples=[call(*case, SOME_ALLOWED) for case in ZERO_READINGS],
    oracle=library_dot_attention,
    scale=lambda *arguments: 300,
)

causal_mask = Exercise(
    "causal_mask",
    forbidden=("torch.generate_square_subsequent_mask",),
    stand_in="lambda n, device=None: "
    "torch.nn.Transformer.generate_square_subsequent_mask(n, device) == 0",
)


@causal_mask.basic
def test_causal_mask_basic(solution):
    """Each of three positions may attend to itself and to those before it.

    Hint: Rows are queries, and True means "may attend". The diagonal is allowed.
    """
    expected = torch.tensor([[True, False, False], [True, True, False], [True, True, True]])
    assert_equal(solution.causal_mask(3), expected)


@causal_mask.property
@settings(max_examples=20)
@given(n=st.integers(1, 40))
@example(n=1)
@example(n=300)
@example(n=1100)
def test_causal_mask_any_size(solution, n):
    """For any n, it allows just what PyTorch's causal mask allows.

    Hint: One position alone still gets a (1, 1) mask.
    """
    assert_equal(solution.causal_mask(n), nn.Transformer.generate_square_subsequent_mask(n) == 0)


test_causal_mask_rules = causal_mask.rules(
    st.builds(call, st.integers(1, 6), st.sampled_from([None, "cpu"])),
    returns=torch.bool,
    only=("dtype", "stateless"),
)
test_causal_mask_on_a_gpu = causal_mask.rules(
    st.builds(call, st.integers(1, 6), device=st.just("cuda")), only=("device",)
)

sdpa = Exercise(
    "scaled_dot_product_attention",
    points=2,
    forbidden=ATTENTION,
    stand_in="lambda q, k, v, mask=None: tuple(F.scaled_dot_product_attention(q, k, x, "
    "None if mask is None else mask.expand(*q.shape[:-1], k.shape[-2])) "
    "for x in (v, torch.diag_embed(torch.ones_like(k[..., 0]))))",
)


@st.composite
def lookups(draw, masked=False, easy=False):
    """Arguments for scaled_dot_product_attention. A mask may lack axes, or have them of size 1."""
    Tq, Tk, dk, dv = (2, 3, 4, 4) if easy else draw(sizes(4))
    lead = (1,) if easy else draw(shapes(0, 3, high=3))
    if not easy and draw(st.integers(0, 4)) == 4:
        lead, Tq, Tk, dk, dv = (3,) * len(lead), 3, 3, 3, 3
    look = {"decimals": 1} if easy else {"dtype": draw(float_dtypes())}
    q, k, v = (randn(*lead, *shape, **look) for shape in [(Tq, dk), (Tk, dk), (Tk, dv)])
    if not masked:
        return q, k, v
    shape = [size if rng().integers(3) else 1 for size in (*lead, Tq)]
    return q, k, v, random_mask(*shape[rng().integers(len(shape) + 1) :], Tk)


ZERO_LOOKUPS = [(*case, SOME_ALLOWED) for case in each_zeroed(fixed((2, 4), (3, 4), (3, 5)))]


@sdpa.basic
@given(case=lookups(easy=True))
def test_scaled_dot_product_attention_basic(solution, case):
    """Two queries attend to three keys, and give (output, weights).

    Hint: Divide the scores by √dk. The softmax runs over the keys.
    """
    assert_close(solution.scaled_dot_product_attention(*case), oracle(library_attention, *case))


@sdpa.property
@given(case=lookups())
@with_cases(
    fixed(*[(1, 1, 1)] * 3),
    fixed((2, 70), (600, 70), (600, 3)),
    fixed((600, 2), (3, 2), (3, 1)),
    (torch.ones(1, 1).double(), *FAINT[0].split(1, dim=1)),
)
def test_scaled_dot_product_attention_any_sizes(solution, case):
    """It is right with any leading axes, and where Tq ≠ Tk and dk ≠ dv.

    Hint: Count axes from the end. The scale comes from the keys' width, not the values'.
    """
    result = solution.scaled_dot_product_attention(*case)
    assert_close(result, oracle(library_attention, *case), scale=30)


@sdpa.property
@given(case=lookups(masked=True))
@example(case=(*[torch.eye(3)] * 3, torch.tensor([True, False, True])))
@with_cases(*ZERO_LOOKUPS)
def test_scaled_dot_product_attention_mask(solution, case):
    """A mask of any shape that broadcasts gives masked keys the weight 0. Rows still sum to 1.

    Hint: True means "may attend". Mask before the softmax, and leave the mask's axes as they are.
    """
    result = solution.scaled_dot_product_attention(*case[:3], mask=case[3])
    assert_close(result, oracle(library_attention, *case), scale=30)


@st.composite
def loud_lookups(draw):
    """Each query's scores lie near its own level, anywhere within ±1e4."""
    Tk, dtype = draw(st.integers(2, 5)), draw(float_dtypes())
    q, k, v = (randn(*shape, dtype=dtype) for shape in [(4, 4), (Tk, 4), (Tk, 3)])
    q[:, 0], k[:, 0] = 0.99 * torch.tensor(LEVELS)[permutation(4)], 2
    return q, k, v


@sdpa.property
@settings(max_examples=20)
@given(case=loud_lookups())
def test_scaled_dot_product_attention_large_scores(solution, case):
    """It stays right when some queries' scores are near 1e4 and others' near -1e4.

    Hint: A softmax of your own must subtract each row's own maximum.
    """
    result = solution.scaled_dot_product_attention(*case)
    assert_close(result, oracle(library_attention, *case), scale=5e4)


@sdpa.property
@settings(max_examples=20)
@given(case=loud_readings(), root=st.just(1))
@example(case=WIDEST_GAP, root=1)
@example(case=WIDEST_GAP, root=128)
def test_scaled_dot_product_attention_masks_large_scores(solution, case, root):
    """A masked key gets the weight 0, even with a score of 1e4 beside allowed ones of -1e4.

    Hint: A masked score must end up far below -1e4, after the scaling and before the softmax.
    """
    s, states, mask = case
    q, k, mask = s[:, None, :1], root * states[..., :1], mask[:, None]
    q, k = (F.pad(x, (0, root**2 - 1)) for x in (q, k))
    even = mask.to(s.dtype) / mask.sum(-1, keepdim=True)
    weights = solution.scaled_dot_product_attention(q, k, states, mask)[1]
    assert_close(weights, even, scale=1e4, what="weights")


def repeats(x, y):
    """Each way for q, k and v to coincide."""
    return [(x, x, x), (x, x, y), (x, y, x), (y, x, x)]


@sdpa.property
@pytest.mark.parametrize("way", range(4))
def test_scaled_dot_product_attention_same_tensor(solution, way):
    """One tensor may be given as two or all of q, k and v.

    Hint: Each keeps its own part, and self-attention is not causal unless the mask says so.
    """
    case = repeats(*fixed((2, 3, 4), (2, 3, 4)))[way]
    result = sharing(solution.scaled_dot_product_attention, *case)
    assert_close(result, oracle(library_attention, *case), scale=30)


test_scaled_dot_product_attention_rules = sdpa.rules(
    st.one_of(lookups(), lookups(masked=True)).map(lambda case: call(*case)),
    examples=[call(*case) for case in ZERO_LOOKUPS],
    oracle=library_attention,
    scale=lambda *arguments: 100,
)

multi_head_attention = Exercise(
    "multi_head_attention",
    points=3,
    forbidden=MULTI_HEAD,
    stand_in="lambda q, k, v, Wq, Wk, Wv, Wo, heads, mask=None: F.multi_head_attention_forward("
    "*(x.transpose(0, 1) for x in (q, k, v)), len(Wq), heads, torch.cat([Wq.T, Wk.T, Wv.T]), "
    "None, None, None, False, 0.0, Wo.T, None, attn_mask=None if mask is None else "
    "~mask.expand(len(q), -1, -1).repeat_interleave(heads, 0))[0].transpose(0, 1)",
)


def library_heads(q, k, v, Wq, Wk, Wv, Wo, heads, mask=None):
    """What nn.MultiheadAttention computes, for one example at a time."""
    projections = (torch.cat([Wq.T, Wk.T, Wv.T]), None, None, None, False, 0.0, Wo.T, None)
    blocked = [None] * len(q) if mask is None else ~mask.expand(len(q), -1, -1)
    rows = [
        F.multi_head_attention_forward(*row, len(Wq), heads, *projections, attn_mask=block)[0]
        for *row, block in zip(q, k, v, blocked, strict=True)
    ]
    return torch.stack(rows)


@st.composite
def head_cases(draw, mask=None, easy=False, equal=False):
    """Arguments for multi_head_attention. `mask` is its number of axes, and `equal` ties sizes."""
    B, Tq, Tk, heads, width = (1, 2, 3, 1, 2) if easy else draw(sizes(5, 1, 5))
    if equal:
        B = Tq = Tk = heads = draw(st.integers(2, 3))
    D = heads * width
    look = {"decimals": 1} if easy else {"dtype": draw(float_dtypes())}
    q, k, v = (randn(B, T, D, **look) for T in (Tq, Tk, Tk))
    case = (q, k, v, *(randn(D, D, scale=D**-0.5, **look) for _ in range(4)), heads)
    return (*case, random_mask(*(B, Tq, Tk)[-mask:])) if mask else case


def fixed_heads(B, Tq, Tk, D):
    """The seven tensors that multi_head_attention takes."""
    q, k, v, *weights = fixed((B, Tq, D), (B, Tk, D), (B, Tk, D), *[(D, D)] * 4)
    return [q, k, v, *(W / D**0.5 for W in weights)]


ZERO_HEADS = [(*case, 2, SOME_ALLOWED) for case in each_zeroed(fixed_heads(1, 2, 3, 4))]


@multi_head_attention.basic
@given(case=head_cases(easy=True))
def test_multi_head_attention_basic(solution, case):
    """One head is attention on the projected q, k and v, followed by Wo.

    Hint: Vectors are rows, so each projection is x @ W. Return the output alone.
    """
    assert_close(solution.multi_head_attention(*case), oracle(library_heads, *case))


@multi_head_attention.property
@given(case=head_cases())
@with_cases(
    (*fixed_heads(1, 1, 1, 1), 1), (*fixed_heads(1, 2, 600, 4), 2), (*fixed_heads(2, 70, 3, 48), 24)
)
def test_multi_head_attention_any_sizes(solution, case):
    """Any number of heads agrees with nn.MultiheadAttention.

    Hint: A reshape alone does not move an axis, neither to split the heads nor to join them. The
    scale comes from one head's width.
    """
    result = solution.multi_head_attention(*case[:7], heads=case[7])
    assert_close(result, oracle(library_heads, *case), scale=30)


@multi_head_attention.property
@settings(max_examples=12)
@pytest.mark.parametrize("equal", [False, True])
@given(cases=st.tuples(head_cases(mask=2), head_cases(mask=2, equal=True)))
def test_multi_head_attention_shared_mask(solution, cases, equal):
    """A (Tq, Tk) mask applies to every example and every head.

    Hint: True means "may attend", and the mask's rows are queries.
    """
    case = cases[equal]
    result = solution.multi_head_attention(*case[:8], mask=case[8])
    assert_close(result, oracle(library_heads, *case), scale=30)


@multi_head_attention.property
@settings(max_examples=15)
@pytest.mark.parametrize("equal", [False, True])
@given(cases=st.tuples(head_cases(mask=3), head_cases(mask=3, equal=True)))
def test_multi_head_attention_mask_per_example(solution, cases, equal):
    """A (B, Tq, Tk) mask gives each example its own, whether or not B equals `heads`.

    Hint: Broadcasting lines axes up from the end. Which axis does the mask's B meet?
    """
    case = cases[equal]
    assert_close(solution.multi_head_attention(*case), oracle(library_heads, *case), scale=30)


@multi_head_attention.property
@settings(max_examples=10)
@given(case=loud_readings(), root=st.just(1))
@example(case=WIDEST_GAP, root=1)
@example(case=WIDEST_GAP, root=12)
def test_multi_head_attention_large_scores(solution, case, root):
    """Scores of ±1e4 do no harm, and the mask still holds against them.

    Hint: The exponential must not overflow, and a masked score must end up far below -1e4.
    """
    s, states, mask = case
    D, heads = (2, 2) if root == 1 else (root**2, 1)
    q, k, v = (F.pad(x, (0, D - 2)) for x in (s[:, None], root * states, states.flip(-1)))
    arguments = (q, k, v, *[torch.eye(D, dtype=s.dtype)] * 4, heads, mask[:, None])
    result = solution.multi_head_attention(*arguments)
    assert_close(result, oracle(library_heads, *arguments), scale=1e4)


@multi_head_attention.property
@pytest.mark.parametrize("way", range(4))
def test_multi_head_attention_same_tensor(solution, way):
    """One tensor may be given as two or all of q, k and v, and one matrix as several.

    Hint: Each of q, k and v goes through its own matrix, even where they are one tensor.
    """
    x, y, _, Wq, Wk, Wv, Wo = fixed_heads(2, 3, 3, 4)
    for weights in [(Wq, Wk, Wv, Wo), (Wq, Wq, Wq, Wq)]:
        case = (*repeats(x, y)[way], *weights, 2)
        result = sharing(solution.multi_head_attention, *case)
        assert_close(result, oracle(library_heads, *case), scale=30)


test_multi_head_attention_rules = multi_head_attention.rules(
    st.one_of(head_cases(), head_cases(mask=2), head_cases(mask=3)).map(lambda case: call(*case)),
    examples=[call(*case) for case in ZERO_HEADS],
    oracle=library_heads,
    scale=lambda *arguments: 100,
)

Seq2Seq = Exercise("Seq2Seq", points=4)


def sentences(B, N, T, source_size, target_size):
    """(source, lengths, target). Half of all batches have no row of full length."""
    longest = max(N - int(rng().integers(2)), 1)
    lengths = (longest - torch.arange(B) % longest)[permutation(B)]
    return randint(0, source_size, B, N), lengths, randint(0, target_size, B, T)


def part(weights, name):
    """The state_dict of one submodule."""
    prefix = f"{name}."
    return {key.removeprefix(prefix): W for key, W in weights.items() if key.startswith(prefix)}


@st.composite
def translations(draw, attention=None, encoder="own", dtype=None, easy=False, shape=None):
    """A Seq2Seq with known weights, and its inputs.

    The encoder has weights of its "own", the "same" as the decoder's, or "zero". `shape` is
    (B, N, T).
    """
    B, N, T = (2, 3, 1) if easy else shape or draw(sizes(3, 1, 5))
    source_size, target_size, dim, H = (5, 4, 2, 3) if easy else draw(sizes(4, 3, 7))
    attention = draw(st.booleans()) if attention is None else attention
    look = {"decimals": 1} if easy else {"dtype": dtype or draw(float_dtypes())}
    weights = {
        "source_embedding.weight": randn(source_size, dim, **look),
        "target_embedding.weight": randn(target_size, dim, **look),
        "output.weight": randn(target_size, 2 * H if attention else H, **look),
        "output.bias": randn(target_size, scale=0.1, **look),
    }
    for name, *shape in [("weight_ih", dim), ("weight_hh", H), ("bias_ih",), ("bias_hh",)]:
        own, same = (randn(4 * H, *shape, scale=0.8 if shape else 0.3, **look) for _ in range(2))
        weights[f"decoder.{name}_l0"] = same
        weights[f"encoder.{name}_l0"] = {"own": own, "same": same, "zero": 0 * own}[encoder]
    start = 0 if easy else int(rng().integers(target_size))
    model = build("Seq2Seq", source_size, target_size, dim, H, attention=attention, start=start)
    source, lengths, target = sentences(B, N, T, source_size, target_size)
    if easy:
        lengths, target = torch.full((B,), N), 0 * target
    return model.load(weights).train(not easy and draw(st.booleans())), source, lengths, target


def library_lstm(weights):
    W = weights["weight_ih_l0"]
    lstm = nn.LSTM(W.shape[1], len(W) // 4, dtype=W.dtype)
    lstm.load_state_dict(weights)
    return lstm.requires_grad_(False)


def one_lstm(model, source, lengths, target):
    """The logits where the decoder's LSTM alone reads one sentence after the other."""
    weights, rows = model.state, []
    lstm = library_lstm(part(weights, "decoder"))
    for ids, n, wanted in zip(source.tolist(), lengths.tolist(), target.tolist(), strict=True):
        first = weights["source_embedding.weight"][ids[:n]]
        second = weights["target_embedding.weight"][[model.kwargs["start"], *wanted]]
        h, s, _ = lstm(torch.cat([first, second]))[0].split([n, len(wanted), 1])
        if model.kwargs["attention"]:
            s = torch.hstack([F.scaled_dot_product_attention(s, h, h, scale=1.0), s])
        rows.append(F.linear(s, **part(weights, "output")))
    return torch.stack(rows)


@Seq2Seq.basic
@settings(max_examples=10)
@given(case=translations(attention=False, encoder="same", easy=True))
def test_Seq2Seq_basic(solution, case):
    """Without attention or padding, the logits for the first target token are right.

    Hint: The decoder takes over both h and c from the encoder, and first reads `start`.
    """
    model, *inputs = case
    assert_close(model(*inputs), oracle(one_lstm, *case))


@Seq2Seq.property
@settings(max_examples=15)
@given(case=translations(attention=False, encoder="same"))
def test_Seq2Seq_without_attention(solution, case):
    """An encoder and decoder with equal weights act as one LSTM that reads source, then target.

    Hint: Take each row's h and c after its own last real token. The decoder reads the target one
    step late, beginning with `self.start`.
    """
    model, *inputs = case
    assert_close(model(*inputs), oracle(one_lstm, *case), scale=100)


@Seq2Seq.property
@settings(max_examples=15)
@given(case=translations(attention=True, encoder="same"))
def test_Seq2Seq_with_attention(solution, case):
    """With attention, each step's logits come from [a; s], over the real source tokens.

    Hint: The query is the decoder's state after this step's input. A state of zeros at the padding
    would still get some weight.
    """
    model, *inputs = case
    assert_close(model(*inputs), oracle(one_lstm, *case), scale=100)


@Seq2Seq.property
@settings(max_examples=8)
@given(case=translations(attention=False, encoder="zero"))
def test_Seq2Seq_silent_encoder(solution, case):
    """An encoder whose weights are all 0 leaves the decoder a plain language model.

    Hint: `self.encoder` reads the source, and `self.decoder` the target.
    """
    model, source, lengths, target = case
    result = model(source, lengths, target)
    assert_close(result, oracle(one_lstm, model, source, 0 * lengths, target), scale=100)


@Seq2Seq.property
@settings(max_examples=1)
@given(case=translations(attention=True, encoder="same", dtype=torch.float64, shape=(1, 300, 130)))
def test_Seq2Seq_long_sentences(solution, case):
    """A long source and a long target are read to their ends.

    Hint: There is no greatest length.
    """
    model, *inputs = case
    # Strong recurrent weights would let rounding errors grow from step to step.
    model = model.load({key: W / 20 if "_hh" in key else W for key, W in model.state.items()})
    assert_close(model(*inputs), oracle(one_lstm, model, *inputs), rough=True)


def assert_forgets(model, earlier, later):
    """Check that a call with the `earlier` inputs leaves no trace in one with the `later`."""
    used, fresh = twice(model, call(*earlier), call(*later)), model(*later)
    assert_close(used[1], fresh, scale=300, rough=True, what="result of the second call")


def assert_forgets_sentences(model, source, lengths, target):
    inputs = source, lengths, target
    shorter = source[:1, :1], torch.tensor([1]), target[:1, :1]
    assert_forgets(model, shorter, inputs)
    assert_forgets(model, ((source + 1) % model.args[0], lengths.flip(0), target), inputs)


@Seq2Seq.property
@settings(max_examples=1)
@given(case=translations(attention=True, dtype=torch.float64, shape=(2, 4, 3)))
def test_Seq2Seq_used_again(solution, case):
    """A model that has read other sentences gives the same logits as a new one.

    Hint: Keep neither the encoder's states nor a mask between calls.
    """
    assert_forgets_sentences(*case)


def assert_ignores_padding(model, source, lengths, target):
    together = model(source, lengths, target)
    alone = [
        model(source[b, None, :n], lengths[b, None], target[b, None])
        for b, n in enumerate(lengths.tolist())
    ]
    for b, logits in enumerate(alone):
        assert_close(together[b], logits[0], rough=True, what=f"logits of row {b} in the batch")


@Seq2Seq.property
@settings(max_examples=8)
@given(case=translations(dtype=torch.float64))
def test_Seq2Seq_ignores_padding(solution, case):
    """Each row of a padded batch gets the logits that it gets alone, without its padding.

    Hint: Only `lengths` says what is padding. It affects neither the last state nor the attention.
    """
    assert_ignores_padding(*case)


@Seq2Seq.property
@settings(max_examples=4)
@pytest.mark.parametrize("attention", [False, True])
@given(cases=st.tuples(*(translations(each, dtype=torch.float64) for each in (False, True))))
def test_Seq2Seq_bottleneck(solution, cases, attention):
    """Once the encoder has forgotten a token, the decoder can only reach it through attention.

    Hint: Without attention, the encoder's last state is all that the decoder gets.
    """
    model, _, _, target = cases[attention]
    H = model.args[3]
    weights = {name: W.clone() for name, W in model.state.items()}
    weights["encoder.weight_hh_l0"].zero_()
    weights["encoder.bias_hh_l0"][H : 2 * H] = -100  # The forget gate is shut.
    model, lengths = model.load(weights), torch.tensor([3])
    first, second = (model(torch.tensor([[i, i, 2]]), lengths, target[:1]) for i in (0, 1))
    if attention:
        assert (first - second).abs().max() > 1e-9, "Early source tokens have no effect."
    else:
        assert_close(second, first, what="logits after changing the forgotten tokens")


def assert_normalised(model, source, lengths, _):
    targets = torch.cartesian_prod(*[torch.arange(model.args[1])] * 2)
    count = len(targets)
    logits = model(source[:1].repeat(count, 1), lengths[:1].repeat(count), targets)
    assert_shape(logits, (count, 2, model.args[1]), what="logits")
    losses = F.cross_entropy(logits.mT, targets, reduction="none")
    total = losses.sum(1).neg().exp().sum()
    assert_close(total, torch.ones_like(total), rough=True, what="total probability")


@Seq2Seq.property
@settings(max_examples=2)
@given(case=translations(dtype=torch.float64))
def test_Seq2Seq_is_normalised(solution, case):
    """The probabilities of all targets of one length sum to 1.

    Hint: They do not if a step can see the token that it is to predict.
    """
    assert_normalised(*case)


def assert_greedy(model, source, lengths, steps):
    """A token within 1e-6 of the best counts as the best, so that a near tie decides nothing."""
    tokens = model.method("greedy")(source, lengths, steps=steps)
    assert_shape(tokens, (len(source), steps), what="tokens")
    tokens = tokens.long()
    assert ((tokens >= 0) & (tokens < model.args[1])).all(), "A token is not a target id."
    logits = model(source, lengths, tokens)
    best, chosen = logits.max(-1), logits.take_along_dim(tokens[..., None], -1)[..., 0]
    assert_equal(tokens, tokens.where(chosen >= best.values - 1e-6, best.indices), what="tokens")


def decoding_cases(cases, *parts):
    """Cases whose choices depend on context: much padding, and any named weights tripled."""

    def sharpen(case):
        model, source, lengths, target = case
        weights = {key: 3 * W if key.endswith(parts) else W for key, W in model.state.items()}
        return model.load(weights), source, lengths % 3 + 1, target

    return cases.map(sharpen)


decodings = decoding_cases(translations(dtype=torch.float64, shape=(3, 6, 1)), "weight_hh_l0")


@Seq2Seq.property
@settings(max_examples=10)
@given(case=decodings, steps=st.sampled_from([4, 7]))
def test_Seq2Seq_greedy(solution, case, steps):
    """Each token from `greedy` is the one that `forward` scores highest after those before it.

    Hint: Each choice is the decoder's next input. Return exactly `steps` choices, without `start`.
    """
    assert_greedy(*case[:3], steps)


@Seq2Seq.property
@settings(max_examples=2)
@given(case=translations(dtype=torch.float64, shape=(1, 1, 1)))
def test_Seq2Seq_greedy_one_step(solution, case):
    """One step for one sentence of one token gives a (1, 1) result.

    Hint: A bare `squeeze()` drops every axis of size 1.
    """
    assert_greedy(*case[:3], 1)


def blank(model):
    """The model's `state_dict`, all zeros."""
    return {key: torch.zeros_like(W) for key, W in model.state.items()}


def assert_takes_the_highest(model, source, lengths, _):
    """With no weights, the logits at every step are the output's bias."""
    size, weights = model.args[1], blank(model)
    ranks = torch.arange(size, dtype=torch.float64).roll(-1)
    for level, gap, steps in [(1000, 1, 2), (-1e12, 1e9, 2), (1, 1e-5, 2), (0, 1, 70)]:
        biased = model.load(weights | {"output.bias": level + gap * ranks})
        tokens = biased.method("greedy")(source, lengths, steps)
        assert_equal(tokens, torch.full((len(source), steps), size - 2), what="tokens")


@Seq2Seq.property
@settings(max_examples=1)
@given(case=translations(attention=False, dtype=torch.float64, shape=(2, 2, 1)))
def test_Seq2Seq_greedy_any_logits(solution, case):
    """The highest logit wins, whether the logits are huge or close, and however often it has won.

    Hint: Compare the logits themselves. A sigmoid or a tanh makes large ones equal.
    """
    assert_takes_the_highest(*case)


@Seq2Seq.property
@settings(max_examples=1)
@given(case=translations(attention=False, dtype=torch.float64, shape=(2, 2, 1)))
def test_Seq2Seq_greedy_counts(solution, case):
    """A decoder whose cell counts the steps chooses the ids 0, 1, 2 and so on.

    Hint: The decoder's state carries on from each choice to the next.
    """
    model, source, lengths, _ = case
    size, weights = model.args[1], blank(model)
    bias = torch.tensor([40, 40, 0.2, 40], dtype=torch.float64)
    weights["decoder.bias_ih_l0"] = bias.repeat_interleave(model.args[3])
    # Id t has the highest logit where the state is nearest to that of step t.
    states = (bias[2].tanh() * torch.arange(1, size + 1)).tanh()
    weights["output.weight"][:, 0], weights["output.bias"] = 2 * states, -(states**2)
    tokens = model.load(weights).method("greedy")(source, lengths, size)
    assert_equal(tokens, torch.arange(size).repeat(2, 1), what="tokens")


def assert_learns(model, rewrite, lr):
    """Train on four sentences. Without the source, the loss cannot fall below log(4) / 3."""
    source = torch.tensor([[1, 2, 2], [2, 3, 3], [3, 4, 4], [4, 1, 1]])
    target = rewrite(source)
    loss = fit(model, (source, torch.full((4,), 3), target), target, steps=20, lr=lr)["last"]
    assert loss < 0.4, f"After 20 steps on four sentences, the loss is still {loss:.3g}."


@Seq2Seq.property
@settings(max_examples=1)
@given(seed=seeds())
def test_Seq2Seq_learns_to_reverse(solution, seed):
    """It learns to reverse short sentences.

    Hint: The gradient must reach the encoder, through the decoder's first state and the attention.
    """
    assert_learns(build(solution.Seq2Seq, 5, 5, 8, 32).seeded(seed), torch.fliplr, 0.02)


def rules_of(exercise, cases, count, examples=()):
    """The shared checks of `forward`."""
    calls = cases.map(lambda case: call(*case))
    rules = exercise.rules(calls, examples=examples, scale=lambda *arguments: 100)
    return settings(max_examples=count)(rules)


def greedy_rules_of(exercise, cases, count):
    """The shared checks of `greedy`, whose result is ids."""
    calls = cases.map(lambda case: call(case[0].method("greedy"), *case[1:3], 3))
    rules = exercise.rules(calls, returns=torch.int64, skip=("gradient",))
    return settings(max_examples=count)(rules)


ONE_TOKEN = torch.tensor([[0]]), torch.tensor([1]), torch.tensor([[0]])
test_Seq2Seq_rules = rules_of(
    Seq2Seq, translations(attention=True), 8, [call(build("Seq2Seq", 1, 1, 1, 1), *ONE_TOKEN)]
)
test_Seq2Seq_rules_without_attention = rules_of(Seq2Seq, translations(attention=False), 5)
test_Seq2Seq_greedy_rules = greedy_rules_of(Seq2Seq, translations(dtype=torch.float64), 4)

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
    build,
    call,
    float_dtypes,
    oracle,
    parameter_shapes,
    randn,
    rng,
    seeds,
    shapes,
    sizes,
)

from .observers.recurrent import sharing
from .test_attention import (
    ONE_TOKEN,
    SOME_ALLOWED,
    assert_forgets,
    assert_forgets_sentences,
    assert_greedy,
    assert_ignores_padding,
    assert_learns,
    assert_normalised,
    assert_takes_the_highest,
    blank,
    decoding_cases,
    each_zeroed,
    fixed,
    greedy_rules_of,
    part,
    permutation,
    random_mask,
    rules_of,
    sentences,
    with_cases,
)

positional_encoding = Exercise("positional_encoding", points=2)
even_dims = st.integers(1, 32).map(lambda half: 2 * half)


def worked_positions(length, dim):
    """The table for the two widths whose divisors are round numbers."""
    divisors = {4: [1, 100], 8: [1, 10, 100, 1000]}[dim]
    waves = [wave(np.arange(length) / each) for each in divisors for wave in (np.sin, np.cos)]
    return torch.from_numpy(np.column_stack(waves))


@positional_encoding.basic
def test_positional_encoding_basic(solution):
    """With dim = 2, row pos is [sin(pos), cos(pos)].

    Hint: Positions start at 0, and the sine comes first.
    """
    expected = torch.tensor([[0.0, 1.0], [0.841471, 0.540302], [0.909297, -0.416147]])
    assert_close(solution.positional_encoding(3, 2), expected)


@positional_encoding.property
@pytest.mark.parametrize(("length", "dim"), [(1, 4), (3, 4), (4, 4), (1, 8), (20, 8), (6000, 8)])
def test_positional_encoding_worked_tables(solution, length, dim):
    """With dim = 4 the pairs divide pos by 1 and 100; with dim = 8, by 1, 10, 100 and 1000.

    Hint: Sines and cosines alternate, and each cosine has the angle of the sine before it.
    """
    result = solution.positional_encoding(length, dim)
    assert_close(result, worked_positions(length, dim).float(), scale=length)


@positional_encoding.property
@settings(max_examples=20)
@given(dim=even_dims)
@example(dim=6)
@example(dim=512)
@example(dim=4100)
def test_positional_encoding_frequencies(solution, dim):
    """From pair to pair, the angle at position 1 falls by a constant factor, from 1 towards 1e-4.

    Hint: The exponent is 2i / dim, where 2i is already the number of the sine's column.
    """
    table = solution.positional_encoding(2, dim)
    assert_shape(table, (2, dim))
    angles = torch.atan2(table[1, ::2], table[1, 1::2])
    expected = torch.from_numpy(np.geomspace(1, 1e-4, dim // 2, endpoint=False)).float()
    assert_close(angles, expected, what="angles at position 1")


@positional_encoding.property
@settings(max_examples=20)
@given(dim=even_dims, shift=st.integers(1, 40), rest=st.integers(2, 40))
def test_positional_encoding_shift_is_a_rotation(solution, dim, shift, rest):
    """Moving on by k positions rotates each pair of columns by its angle at position k.

    Hint: Each pair is a point on the unit circle, whose angle grows in step with pos.
    """
    table = solution.positional_encoding(shift + rest, dim)
    assert_shape(table, (shift + rest, dim))
    points = torch.complex(table[:, 1::2].float(), table[:, ::2].float())
    assert_close(points.abs(), torch.ones(points.shape), what="length of each pair")
    moved, rotated = (
        torch.view_as_real(z) for z in (points[shift:], points[:rest] * points[shift])
    )
    assert_close(moved, rotated, scale=4 * len(table), what="(cos, sin) after the shift")


# With no tensor among the arguments, there is no device to follow.
test_positional_encoding_rules = settings(max_examples=10)(
    positional_encoding.rules(
        st.builds(call, st.integers(1, 9), even_dims),
        returns=torch.float32,
        only=("dtype", "stateless"),
    )
)

layer_norm = Exercise(
    "layer_norm",
    points=2,
    forbidden=tuple(
        f"torch.*{kind}_norm*" for kind in ("layer", "group", "instance", "batch", "rms")
    ),
    stand_in="lambda x, gain, bias, eps=1e-5: F.layer_norm(x, gain.shape, gain, bias, eps)",
)


def library_norm(x, gain, bias, eps=1e-5):
    return F.layer_norm(x.double(), gain.shape, gain.double(), bias.double(), eps).to(x.dtype)


@st.composite
def rows(draw):
    """Arguments for layer_norm. No row is nearly constant, which float32 could not normalise."""
    *lead, D = draw(shapes(1, 4))
    dtype = torch.float64 if D == 1 else draw(float_dtypes())
    x = 2 * permutation(D) + randn(*lead, D, dtype=dtype).tanh() / 2 + randn(*lead, 1, dtype=dtype)
    x = (x - D) * draw(st.sampled_from([1, 0.01, 1000]))
    return x, randn(D, dtype=dtype), randn(D, dtype=dtype)


def cancellation(x, usual):
    """A row of one entry is divided by √eps, and PyTorch's own rounding with it."""
    return usual if x.shape[-1] > 1 else 1e8


def fixed_rows(scale=1, B=3, D=4):
    x, gain, bias = fixed((B, D), (D,), (D,))
    return scale * x, gain, bias


@layer_norm.basic
@given(gain=st.integers(1, 3), bias=st.integers(-2, 2))
def test_layer_norm_basic(solution, gain, bias):
    """Each row gets mean 0 and variance 1, and then the gain and the bias.

    Hint: The variance divides by D, not by D - 1.
    """
    x = torch.tensor([[10.0, 30.0], [90.0, -10.0], [0.0, 40.0]])
    result = solution.layer_norm(x, torch.full((2,), float(gain)), torch.full((2,), float(bias)))
    assert_close(result, gain * torch.tensor([[-1.0, 1.0], [1.0, -1.0], [-1.0, 1.0]]) + bias)


@layer_norm.property
@given(case=rows())
@example(case=(torch.tensor([[3.0], [-1.0]]).double(), *torch.tensor([[2.0], [5.0]]).double()))
@with_cases(fixed_rows(1e12), fixed_rows(B=4), fixed_rows(D=1100), *each_zeroed(fixed_rows()))
def test_layer_norm_any_shape(solution, case):
    """Any number of leading axes and any magnitude agrees with F.layer_norm.

    Hint: Only the last axis is normalised, and eps is inside the root.
    """
    scale = cancellation(case[0], 100)
    assert_close(solution.layer_norm(*case), oracle(library_norm, *case), scale=scale)


@layer_norm.property
@settings(max_examples=20)
@given(case=rows(), eps=st.sampled_from([1.0, 1e-2, 1e-8]))
@example(case=fixed_rows(1e-10), eps=1e-20)
@example(case=fixed_rows(), eps=100.0)
def test_layer_norm_eps(solution, case, eps):
    """The given eps is added to the variance.

    Hint: Use the argument, and add it before taking the root.
    """
    result = solution.layer_norm(*case, eps=eps)
    assert_close(
        result, oracle(library_norm, *case, eps), scale=cancellation(case[0], 100), rough=eps < 1e-5
    )


@st.composite
def flat_rows(draw):
    """Rows in float64 that vary by 0, 1e-5, 1e-3 and 1e-2 around their means."""
    D = draw(st.integers(2, 6))
    noise, means, gain, bias = (
        randn(*shape, dtype=torch.float64) for shape in [(4, D), (4, 1), (D,), (D,)]
    )
    return means + noise * torch.tensor([[0], [1e-5], [1e-3], [1e-2]]), gain, bias


@layer_norm.property
@settings(max_examples=20)
@given(case=flat_rows())
def test_layer_norm_constant_rows(solution, case):
    """A constant row gives the bias, and a nearly constant one is damped by eps.

    Hint: √(σ² + eps) is neither σ + eps nor the root of the larger of the two.
    """
    assert_close(solution.layer_norm(*case), oracle(library_norm, *case), rough=True)


test_layer_norm_rules = layer_norm.rules(
    rows().map(lambda case: call(*case)),
    examples=[
        call(*(torch.ones(shape, dtype=torch.float64) for shape in [(2, 4), (4,), (4,)])),
        *(call(*case) for case in each_zeroed(fixed_rows())),
    ],
    oracle=library_norm,
    scale=lambda x, gain, bias: cancellation(x, 3000),
)

feed_forward = Exercise("feed_forward")


def library_feed_forward(x, W1, b1, W2, b2):
    network = nn.Sequential(nn.Linear(*W1.shape), nn.ReLU(), nn.Linear(*W2.shape))
    weights = {"0.weight": W1.T, "0.bias": b1, "2.weight": W2.T, "2.bias": b2}
    network.load_state_dict(weights, assign=True)
    return network(x)


@st.composite
def networks(draw, lead=None, easy=False):
    """Arguments for feed_forward."""
    D, H = (2, 3) if easy else draw(sizes(2))
    H = D if not easy and draw(st.integers(0, 4)) == 4 else H
    look = {"decimals": 1} if easy else {"dtype": draw(float_dtypes())}
    x = randn(*(lead or draw(shapes())), D, scale=1 if easy else 5, **look)
    return x, *(randn(*shape, **look) for shape in [(D, H), (H,), (H, D), (D,)])


def fixed_network(B, D, H, scale=1):
    x, *weights = fixed((B, D), (D, H), (H,), (H, D), (D,))
    return scale * x, *weights


@feed_forward.basic
@given(case=networks(lead=(4,), easy=True))
def test_feed_forward_basic(solution, case):
    """Two affine maps have a ReLU between them.

    Hint: Nothing follows the second map. The residual and the norm belong to the layer.
    """
    assert_close(solution.feed_forward(*case), oracle(library_feed_forward, *case))


@feed_forward.property
@given(case=networks())
@with_cases(
    fixed_network(1, 1, 1),
    fixed_network(3, 3, 3),
    fixed_network(600, 2, 3),
    fixed_network(2, 3, 600),
    fixed_network(2, 3, 4, scale=1e12),
)
def test_feed_forward_any_shape(solution, case):
    """It is right for any sizes, and any number of leading axes.

    Hint: `@` takes leading axes as they come.
    """
    assert_close(solution.feed_forward(*case), oracle(library_feed_forward, *case), scale=100)


@feed_forward.property
@settings(max_examples=15)
@given(case=networks(lead=(2, 3)), t=st.integers(0, 2))
def test_feed_forward_each_position_alone(solution, case, t):
    """A position's output is the same without the other positions.

    Hint: Only the last axis is mixed.
    """
    x, *weights = case
    together, alone = (solution.feed_forward(each, *weights) for each in (x, x[:, t : t + 1]))
    assert_close(alone, together[:, t : t + 1], scale=100)


test_feed_forward_rules = feed_forward.rules(
    networks().map(lambda case: call(*case)),
    examples=[call(*case) for case in each_zeroed(fixed_network(2, 3, 4))],
    scale=lambda *arguments: 100,
)

LIBRARY_LAYERS = (
    "torch.TransformerEncoder*",
    "torch.TransformerDecoder*",
    "torch.transformer_encoder_layer*",
)
# nn.MultiheadAttention imports this, and SymPy with it, to check a key_padding_mask.
SHAPE_CHECKS = ("torch.fx.experimental.symbolic_shapes",)


def layer_weights(name, dim, hidden, dtype):
    """A state_dict in which no bias is 0, no gain is 1 and no two parts are alike."""
    attentions = ["self_attn", "cross_attn"] if name == "DecoderLayer" else ["self_attn"]
    maps = {"linear1.": (hidden, dim), "linear2.": (dim, hidden)}
    for each in attentions:
        maps |= {f"{each}.in_proj_": (3 * dim, dim), f"{each}.out_proj.": (dim, dim)}
    weights = {}
    for prefix, shape in maps.items():
        weights[f"{prefix}weight"] = randn(*shape, dtype=dtype, scale=shape[1] ** -0.5)
        weights[f"{prefix}bias"] = randn(shape[0], dtype=dtype, scale=0.2)
    for i in range(1, len(attentions) + 2):
        weights[f"norm{i}.weight"] = 1 + randn(dim, dtype=dtype, scale=0.2)
        weights[f"norm{i}.bias"] = randn(dim, dtype=dtype, scale=0.2)
    return weights


def library_layer(kind, weights, heads):
    """PyTorch's layer of this kind, with these weights."""
    hidden, dim = weights["linear1.weight"].shape
    layer = kind(dim, heads, hidden, dropout=0.0, batch_first=True)
    renamed = {name.replace("cross_attn", "multihead_attn"): W for name, W in weights.items()}
    layer.load_state_dict(renamed, assign=True)
    return layer


def library_encoder_layer(model, x, mask=None):
    layer = library_layer(nn.TransformerEncoderLayer, model.state, model.args[1])
    return layer(x, src_key_padding_mask=None if mask is None else ~mask)


def library_decoder_layer(model, y, memory, mask=None):
    layer = library_layer(nn.TransformerDecoderLayer, model.state, model.args[1])
    causal = nn.Transformer.generate_square_subsequent_mask(y.shape[1], dtype=y.dtype)
    return layer(y, memory, causal, memory_key_padding_mask=None if mask is None else ~mask)


@st.composite
def layers(draw, name, masked=False, shape=None, dtype=None):
    """A layer with known weights, and its inputs. `shape` is (B, T, N)."""
    dim, heads = draw(st.sampled_from([(6, 2), (6, 3), (5, 1), (8, 4)]))
    B, T, N = shape or draw(sizes(3, 1, 5))
    B, T, N = (heads,) * 3 if not shape and draw(st.integers(0, 4)) == 4 else (B, T, N)
    hidden, dtype = draw(st.sampled_from([7, 3, dim])), dtype or draw(float_dtypes())
    model = build(name, dim, heads, hidden).load(layer_weights(name, dim, hidden, dtype))
    lengths = (T, N) if name == "DecoderLayer" else (N,)
    inputs = [randn(B, length, dim, dtype=dtype) for length in lengths]
    model = model.train(draw(st.booleans()))
    return (model, *inputs, random_mask(B, N)) if masked else (model, *inputs)


def loud(model, attention):
    """The layer, with the first head of that attention scoring each key 9,900 times its entry 0."""
    dim, heads, _ = model.args
    W, b = (model.state[f"{attention}.in_proj_{kind}"].clone() for kind in ("weight", "bias"))
    W[: 2 * dim], b[: 2 * dim] = 0, 0
    W[dim, 0], b[0] = 1, 9900 * (dim // heads) ** 0.5
    changed = {f"{attention}.in_proj_weight": W, f"{attention}.in_proj_bias": b}
    return model.load(model.state | changed)


def with_entry_0(x, values):
    x = x.clone()
    x[..., 0] = values
    return x


def unusual(x):
    """Sequences like x: with a position of zeros, with one repeated, very short and very long."""
    gap = x.clone()
    gap[:, 1] = 0
    long = fixed((1, 300, x.shape[2]))[0]
    return [gap, x[:, [0, 0, 1]], x[:1, :1].clone(), long]


def new_layer(name, count):
    """A call of a layer as `__init__` leaves it, with biases of 0 and gains of 1."""
    return call(build(name, 4, 2, 5).to(torch.float64), *fixed(*[(2, 3, 4)] * count), SOME_ALLOWED)


def assert_size(cls, count):
    found = parameter_shapes(cls, 512, 8, 2048)
    assert_equal(sum(int(np.prod(shape)) for shape in found), count, what="number of parameters")


EncoderLayer = Exercise(
    "EncoderLayer",
    points=2,
    forbidden=LIBRARY_LAYERS,
    stand_in="""(lambda Layer: type("EncoderLayer", (Layer,), {
        "__init__": lambda self, dim, heads, hidden:
            Layer.__init__(self, dim, heads, hidden, 0.0, batch_first=True),
        "forward": lambda self, x, mask=None:
            Layer.forward(self, x, None, None if mask is None else ~mask),
    }))(torch.nn.TransformerEncoderLayer)""",
    preload=SHAPE_CHECKS,
)


@EncoderLayer.basic
@settings(max_examples=5)
@given(case=layers("EncoderLayer", shape=(1, 2, 2)))
def test_EncoderLayer_basic(solution, case):
    """With given weights, two positions give what nn.TransformerEncoderLayer gives.

    Hint: Add, then normalise, twice. The second sum starts from the first norm's result.
    """
    model, x = case
    assert_close(model(x), oracle(library_encoder_layer, *case), scale=100, rough=True)


@EncoderLayer.property
@settings(max_examples=15)
@given(case=layers("EncoderLayer"))
def test_EncoderLayer_any_sizes(solution, case):
    """It agrees with PyTorch's layer for any sizes, in training and in evaluation.

    Hint: The batch comes first, every position sees every other, and there is no dropout.
    """
    model, x = case
    assert_close(model(x), oracle(library_encoder_layer, *case), scale=100)


@EncoderLayer.property
@settings(max_examples=20)
@given(case=layers("EncoderLayer", masked=True))
def test_EncoderLayer_mask(solution, case):
    """Masked positions are not attended to, but still get their own outputs.

    Hint: Here True means "may attend". To nn.MultiheadAttention it means the opposite.
    """
    model, x, mask = case
    assert_close(model(x, mask=mask), oracle(library_encoder_layer, *case), scale=100)


@EncoderLayer.property
@settings(max_examples=5)
@given(case=layers("EncoderLayer", masked=True, shape=(2, 4, 4)))
def test_EncoderLayer_ignores_order(solution, case):
    """Reordering the positions only reorders the outputs.

    Hint: A layer knows nothing of positions. The model adds them once, to the embeddings.
    """
    (model, x, mask), order = case, [2, 0, 3, 1]
    assert_close(model(x[:, order], mask[:, order]), model(x, mask)[:, order], scale=100)


@EncoderLayer.property
@settings(max_examples=2)
@given(case=layers("EncoderLayer", shape=(2, 3, 3), dtype=torch.float64))
def test_EncoderLayer_large_scores(solution, case):
    """The mask holds where masked positions score nearly 1e4, and the others nearly -1e4.

    Hint: A masked score must end up far below -1e4. nn.MultiheadAttention takes boolean masks.
    """
    model, x = loud(case[0], "self_attn"), with_entry_0(case[1], 1 - 2 * SOME_ALLOWED.int())
    expected = oracle(library_encoder_layer, model, x, SOME_ALLOWED)
    assert_close(model(x, SOME_ALLOWED), expected, rough=True)


@EncoderLayer.property
@settings(max_examples=1)
@given(case=layers("EncoderLayer", shape=(2, 3, 3), dtype=torch.float64))
def test_EncoderLayer_unusual_inputs(solution, case):
    """Zeros, repeats and sequences of any length are read like others, also after another call.

    Hint: Only this call's `mask` says what is hidden.
    """
    model, x = case
    for each in unusual(x):
        assert_close(model(each), oracle(library_encoder_layer, model, each), scale=100)
    assert_forgets(model, (-x, SOME_ALLOWED), (x,))


@EncoderLayer.property
def test_EncoderLayer_of_the_paper(solution):
    """At width 512, with 8 heads and 2,048 hidden units, it has 3,152,384 parameters.

    Hint: Keep the parameters that `__init__` makes, and add none.
    """
    assert_size(solution.EncoderLayer, 3_152_384)


test_EncoderLayer_rules = rules_of(
    EncoderLayer,
    st.one_of(layers("EncoderLayer", masked=True), layers("EncoderLayer")),
    12,
    [new_layer("EncoderLayer", 1)],
)

DecoderLayer = Exercise(
    "DecoderLayer",
    points=3,
    forbidden=LIBRARY_LAYERS,
    stand_in="""(lambda Layer: type("DecoderLayer", (Layer,), {
        "__init__": lambda self, dim, heads, hidden:
            Layer.__init__(self, dim, heads, hidden, 0.0, batch_first=True)
            or self.add_module("cross_attn", self._modules.pop("multihead_attn")),
        "multihead_attn": property(lambda self: self.cross_attn),
        "forward": lambda self, y, memory, mask=None: Layer.forward(
            self, y, memory,
            torch.nn.Transformer.generate_square_subsequent_mask(y.shape[1], y.device, y.dtype),
            memory_key_padding_mask=None if mask is None else ~mask),
    }))(torch.nn.TransformerDecoderLayer)""",
    preload=SHAPE_CHECKS,
)


@DecoderLayer.basic
@settings(max_examples=5)
@given(case=layers("DecoderLayer", shape=(1, 1, 2)))
def test_DecoderLayer_basic(solution, case):
    """With given weights, one position gives what nn.TransformerDecoderLayer gives.

    Hint: Add, then normalise, three times. Each step starts from the result of the one before.
    """
    model, *inputs = case
    assert_close(model(*inputs), oracle(library_decoder_layer, *case), scale=100, rough=True)


@DecoderLayer.property
@settings(max_examples=15)
@given(case=layers("DecoderLayer"))
def test_DecoderLayer_any_sizes(solution, case):
    """It agrees with PyTorch's layer for any sizes, in training and in evaluation.

    Hint: The self-attention is causal even with no `mask`. The attention to the memory never is.
    """
    model, *inputs = case
    assert_close(model(*inputs), oracle(library_decoder_layer, *case), scale=100)


@DecoderLayer.property
@settings(max_examples=15)
@given(case=layers("DecoderLayer", masked=True))
def test_DecoderLayer_mask(solution, case):
    """Masked positions of the memory are not attended to.

    Hint: Here True means "may attend". To nn.MultiheadAttention it means the opposite.
    """
    model, y, memory, mask = case
    assert_close(model(y, memory, mask=mask), oracle(library_decoder_layer, *case), scale=100)


@DecoderLayer.property
@settings(max_examples=6)
@given(case=layers("DecoderLayer", masked=True, shape=(2, 4, 4)), t=st.integers(1, 3))
def test_DecoderLayer_is_causal(solution, case, t):
    """A position's output is the same without the positions after it.

    Hint: A position attends to itself and to earlier ones. `mask` is for the memory alone.
    """
    model, y, memory, mask = case
    assert_close(model(y, memory, mask)[:, :t], model(y[:, :t], memory, mask), scale=100)


@DecoderLayer.property
@settings(max_examples=2)
@given(case=layers("DecoderLayer", shape=(2, 2, 3), dtype=torch.float64))
def test_DecoderLayer_large_scores(solution, case):
    """Both masks hold where hidden positions score nearly 1e4, and the others nearly -1e4.

    Hint: A masked score must end up far below -1e4. nn.MultiheadAttention takes boolean masks.
    """
    model, y, memory = case
    model = loud(loud(model, "self_attn"), "cross_attn")
    y = with_entry_0(y, torch.tensor([-1, 1]))
    inputs = y, with_entry_0(memory, 1 - 2 * SOME_ALLOWED.int()), SOME_ALLOWED
    assert_close(model(*inputs), oracle(library_decoder_layer, model, *inputs), rough=True)


@DecoderLayer.property
@settings(max_examples=1)
@given(case=layers("DecoderLayer", shape=(2, 3, 3), dtype=torch.float64))
def test_DecoderLayer_unusual_inputs(solution, case):
    """Zeros, repeats, any length and y as its own memory are fine, also after another call.

    Hint: Only this call's `mask` says which positions of the memory are hidden.
    """
    model, y, memory = case
    for inputs in zip(unusual(y), unusual(memory), strict=True):
        assert_close(model(*inputs), oracle(library_decoder_layer, model, *inputs), scale=100)
    assert_close(sharing(model, y, y), oracle(library_decoder_layer, model, y, y), scale=100)
    assert_forgets(model, (y[:, :1], -memory, SOME_ALLOWED), (y, memory))


@DecoderLayer.property
def test_DecoderLayer_of_the_paper(solution):
    """At width 512, with 8 heads and 2,048 hidden units, it has 4,204,032 parameters.

    Hint: Keep the parameters that `__init__` makes, and add none.
    """
    assert_size(solution.DecoderLayer, 4_204_032)


test_DecoderLayer_rules = rules_of(
    DecoderLayer,
    st.one_of(layers("DecoderLayer", masked=True), layers("DecoderLayer")),
    12,
    [new_layer("DecoderLayer", 2)],
)

Transformer = Exercise(
    "Transformer",
    points=4,
    forbidden=("torch.TransformerEncoder", "torch.TransformerDecoder"),
    preload=SHAPE_CHECKS,
)


@st.composite
def translations(draw, dims=(8,), depths=(1, 2), dtype=None, shape=None):
    """A Transformer with known weights, and its inputs. `shape` is (B, N, T)."""
    B, N, T = shape or draw(sizes(3, 1, 5))
    source_size, target_size = draw(sizes(2, 4, 6))
    dim, depth = draw(st.sampled_from(dims)), draw(st.sampled_from(depths))
    heads, dtype = draw(st.sampled_from([2, 1, dim // 2])), dtype or draw(float_dtypes())
    weights = {
        "source_embedding.weight": randn(source_size, dim, dtype=dtype),
        "target_embedding.weight": randn(target_size, dim, dtype=dtype),
        "output.weight": randn(target_size, dim, dtype=dtype),
        "output.bias": randn(target_size, dtype=dtype, scale=0.1),
    }
    for stack, name in [("encoder", "EncoderLayer"), ("decoder", "DecoderLayer")]:
        for i in range(depth):
            layer = layer_weights(name, dim, 7, dtype)
            weights |= {f"{stack}.{i}.{key}": W for key, W in layer.items()}
    start = int(rng().integers(target_size))
    model = build("Transformer", source_size, target_size, dim, heads, 7, depth, start=start)
    model = model.load(weights).train(draw(st.booleans()))
    return model, *sentences(B, N, T, source_size, target_size)


def library_transformer(model, positions=worked_positions):
    """A function from the inputs to the logits of PyTorch's stacks, for one row at a time."""
    weights, (_, _, dim, heads, _, depth) = model.state, model.args
    start = model.kwargs.get("start", 0)
    encoder = nn.TransformerEncoder(nn.Identity(), depth, enable_nested_tensor=False)
    decoder = nn.TransformerDecoder(nn.Identity(), depth)
    for i in range(depth):
        first, second = part(weights, f"encoder.{i}"), part(weights, f"decoder.{i}")
        encoder.layers[i] = library_layer(nn.TransformerEncoderLayer, first, heads)
        decoder.layers[i] = library_layer(nn.TransformerDecoderLayer, second, heads)

    def embedded(side, ids):
        x = weights[f"{side}_embedding.weight"][ids]
        return x + positions(len(ids), dim).to(x.dtype)

    def row(ids, n, wanted):
        x, y = embedded("source", ids[:n]), embedded("target", [start, *wanted])
        causal = nn.Transformer.generate_square_subsequent_mask(len(y), dtype=y.dtype)
        return F.linear(decoder(y, encoder(x), causal)[:-1], **part(weights, "output"))

    return lambda *inputs: torch.stack(list(map(row, *(each.tolist() for each in inputs))))


def library_logits(model, *inputs):
    return library_transformer(model)(*inputs)


@Transformer.basic
@settings(max_examples=3)
@given(case=translations(depths=(1,), shape=(1, 3, 1)))
def test_Transformer_basic(solution, case):
    """With one layer each and no padding, the logits for the first target token are right.

    Hint: Both sides get their positions added, and the embeddings are not scaled.
    """
    model, source, _, _ = case
    model = build(solution.Transformer, *model.args).load(model.state)
    inputs = source, torch.tensor([3]), torch.tensor([[0]])
    assert_close(model(*inputs), oracle(library_logits, model, *inputs), scale=300, rough=True)


@Transformer.property
@settings(max_examples=4)
@pytest.mark.parametrize("deep", [False, True])
@given(cases=st.tuples(translations(depths=(1,)), translations(depths=(2, 3))))
def test_Transformer_any_sizes(solution, cases, deep):
    """The logits agree with PyTorch's stacks for any sizes, lengths and number of layers.

    Hint: The decoder reads the target one step late, beginning with `self.start`. Each of its
    layers attends to the output of the encoder's last layer.
    """
    model, *inputs = cases[deep]
    assert_close(model(*inputs), oracle(library_logits, *cases[deep]), scale=300, rough=True)


@Transformer.property
@settings(max_examples=3)
@given(case=translations(dtype=torch.float64, shape=(3, 4, 2)))
def test_Transformer_ignores_padding(solution, case):
    """Each row of a padded batch gets the logits that it gets alone, without its padding.

    Hint: Only `lengths` says what is padding. Both the encoder and the decoder need the mask.
    """
    assert_ignores_padding(*case)


@Transformer.property
@settings(max_examples=3)
@given(case=translations(dtype=torch.float64, shape=(2, 3, 4)))
def test_Transformer_is_causal(solution, case):
    """The logits at step t depend on neither target[:, t] nor anything after it.

    Hint: Shift the target, or each step sees the very token that it is to predict.
    """
    model, source, lengths, target = case
    changed = torch.hstack([target[:, :2], (target[:, 2:] + 1) % model.args[1]])
    before, after = (model(source, lengths, each)[:, :3] for each in (target, changed))
    assert_close(after, before, rough=True, what="logits up to step 2, where the target changes")


@Transformer.property
@settings(max_examples=1)
@given(case=translations(depths=(1,), dtype=torch.float64, shape=(1, 3, 3)))
def test_Transformer_is_normalised(solution, case):
    """The probabilities of all targets of one length sum to 1.

    Hint: They do not if a step can see the token that it is to predict.
    """
    assert_normalised(*case)


@Transformer.property
@settings(max_examples=3)
@given(case=translations(dtype=torch.float64, shape=(1, 4, 2)))
def test_Transformer_order_comes_from_positions(solution, case):
    """Reordering the source changes nothing if the embeddings make up for the new positions.

    Hint: Add the positions once, before the first layer. The encoder's attention is not causal.
    """
    model, _, _, target = case
    source, order, lengths = torch.arange(4), torch.tensor([2, 0, 3, 1]), torch.tensor([4])
    E, positions = model.state["source_embedding.weight"].clone(), worked_positions(4, 8)
    E[order] += positions[order] - positions
    adjusted = model.load(model.state | {"source_embedding.weight": E})
    before, after = model(source[None], lengths, target), adjusted(order[None], lengths, target)
    assert_close(after, before, rough=True, what="logits after reordering")


@Transformer.property
@settings(max_examples=1)
@given(case=translations(depths=(1,), dtype=torch.float64, shape=(1, 530, 530)))
def test_Transformer_long_sentences(solution, case):
    """A long source and a long target are read to their ends.

    Hint: There is no greatest length, for the positions either.
    """
    model, *inputs = case
    assert_close(model(*inputs), oracle(library_logits, *case), scale=2000, rough=True)


@Transformer.property
@settings(max_examples=1)
@given(case=translations(depths=(1,), dtype=torch.float64, shape=(2, 4, 3)))
def test_Transformer_used_again(solution, case):
    """A model that has read other sentences gives the same logits as a new one.

    Hint: Keep neither the memory, a mask nor the positions between calls.
    """
    assert_forgets_sentences(*case)


decodings = decoding_cases(translations(depths=(1,), dtype=torch.float64, shape=(3, 6, 1)))


@Transformer.property
@settings(max_examples=6)
@given(case=decodings, steps=st.sampled_from([5, 4]))
def test_Transformer_greedy(solution, case, steps):
    """Each token from `greedy` is the one that `forward` scores highest after those before it.

    Hint: The decoder needs all choices so far, at their positions. Return exactly `steps` of them,
    without `start`.
    """
    assert_greedy(*case[:3], steps)


@Transformer.property
@settings(max_examples=1)
@given(case=translations(dtype=torch.float64, shape=(1, 1, 1)))
def test_Transformer_greedy_one_step(solution, case):
    """One step for one sentence of one token gives a (1, 1) result.

    Hint: A bare `squeeze()` drops every axis of size 1.
    """
    assert_greedy(*case[:3], 1)


@Transformer.property
@settings(max_examples=1)
@given(case=translations(depths=(1,), dtype=torch.float64, shape=(2, 2, 1)))
def test_Transformer_greedy_any_logits(solution, case):
    """The highest logit wins, whether the logits are huge or close, and however often it has won.

    Hint: Compare the logits themselves. A sigmoid or a tanh makes large ones equal.
    """
    assert_takes_the_highest(*case)


def averaging(model, attention=None):
    """Weights under which the layers only normalise, but for one attention that takes a mean."""
    weights, eye = blank(model), torch.eye(8, dtype=torch.float64)
    for key, W in weights.items():
        if ".norm" in key and key.endswith("weight"):
            W.fill_(1)
    if attention:
        weights[f"decoder.0.{attention}.in_proj_weight"][16:] = eye
        weights[f"decoder.0.{attention}.out_proj.weight"] = 100 * eye
    return weights


@Transformer.property
@settings(max_examples=1)
@given(case=translations(depths=(1,), dtype=torch.float64, shape=(2, 3, 1)))
def test_Transformer_greedy_worked_models(solution, case):
    """Models that name their position, avoid all earlier choices or copy the source do just that.

    Hint: The decoder needs all choices so far, at their positions, and the source's mask.
    """
    model, source, lengths, _ = case
    (source_size, size), start = model.args[:2], model.kwargs["start"]
    eye = torch.eye(8, dtype=torch.float64)

    def check(weights, source, lengths, expected, what):
        tokens = model.load(weights).method("greedy")(source, lengths, len(expected))
        assert_equal(tokens, torch.tensor([expected] * 2), what=f"tokens of the model that {what}")

    weights = averaging(model)
    weights["output.weight"] = F.layer_norm(worked_positions(size, 8), (8,))
    check(weights, source, lengths, list(range(size)), "names its position")

    weights = averaging(model, "self_attn")
    weights["target_embedding.weight"], weights["output.weight"] = 1e3 * eye[:size], -eye[:size]
    weights["output.bias"] -= 0.1 * torch.arange(size)
    check(weights, source, lengths, [i for i in range(size) if i != start], "takes unused ids")

    weights = averaging(model, "cross_attn")
    weights["source_embedding.weight"] = 1e3 * eye[:source_size]
    weights["output.weight"] = eye[:size]
    source, lengths = torch.tensor([[1, 2, 2], [1, 1, 1]]), torch.tensor([1, 3])
    check(weights, source, lengths, [1, 1], "copies the commonest source token")


@Transformer.property
@settings(max_examples=1)
@given(seed=seeds())
def test_Transformer_learns_to_copy(solution, seed):
    """It learns to copy short sentences.

    Hint: The decoder needs the memory, and the gradient must flow through the whole model.
    """
    model = build(solution.Transformer, 5, 5, 32, 2, 32, 1).seeded(seed)
    assert_learns(model, torch.clone, 0.01)


test_Transformer_rules = rules_of(
    Transformer,
    translations(depths=(1,), shape=(2, 3, 4)),
    4,
    [call(build("Transformer", 1, 1, 4, 4, 1, 1), *ONE_TOKEN)],
)
test_Transformer_greedy_rules = greedy_rules_of(
    Transformer, translations(depths=(1,), dtype=torch.float64, shape=(2, 4, 1)), 1
)

import random
from collections import Counter, namedtuple

import msgspec
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from nnspec.sandbox import wire
from nnspec.sandbox.recipes import Seeded, Table, build, call

quick = settings(max_examples=150, derandomize=True, database=None, deadline=None)
scalars = st.one_of(
    st.none(), st.booleans(), st.integers(-(2**63), 2**63), st.floats(), st.text(), st.binary()
)
arrays = hnp.arrays(
    st.sampled_from(["bool", "int64", "float32", "float64"]),
    hnp.array_shapes(min_dims=0, max_side=3),
)
keys = st.one_of(st.text(), st.integers(0, 9), st.lists(st.text(), max_size=2).map(tuple))
values = st.recursive(
    scalars | arrays | arrays.map(torch.from_numpy),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(keys, inner),
    max_leaves=8,
)


def exactly(value):
    """A form in which equality tells apart types, dtypes, shapes and bits."""
    if isinstance(value, torch.Tensor | np.ndarray):
        array = np.asarray(value)
        return type(value), array.dtype, array.shape, array.tobytes()
    if isinstance(value, dict):
        return dict, [(exactly(key), exactly(item)) for key, item in value.items()]
    return type(value), list(map(exactly, value)) if isinstance(value, list | tuple) else repr(
        value
    )


@quick
@given(values)
def test_values_arrive_as_they_left(value):
    assert exactly(wire.decode(wire.encode(value))) == exactly(value)
    assert exactly(wire.decode_result(wire.encode_result(value))) == exactly(value)


@quick
@given(st.permutations(range(3)), st.tuples(*[st.sampled_from([-2, -1, 1, 2])] * 3))
def test_arguments_keep_their_strides(order, steps):
    view = (
        np.arange(120.0)
        .reshape(4, 5, 6)
        .transpose(order)[tuple(slice(None, None, s) for s in steps)]
    )
    arrived = wire.decode(wire.encode(view))
    assert (arrived.strides, arrived.tolist()) == (view.strides, view.tolist())


def test_the_gaps_of_a_view_do_not_travel():
    pairs = torch.tensor([[1.0, 12345.678]] * 3, dtype=torch.float64)
    assert wire.decode(wire.encode(pairs[:, 0])).stride() == (2,)
    assert np.float64(12345.678).tobytes() not in wire.encode(pairs[:, 0])


def test_recipes_travel_as_arguments_but_not_as_results():
    recipe = call(build("MLP", [2, 3]).to(torch.float64).train(), Seeded(3), lm=Table({("a",): 1}))
    assert wire.decode(wire.encode(recipe)) == recipe
    with pytest.raises(wire.WireError):
        wire.decode_result(wire.encode(recipe))


def test_subclasses_and_numpy_scalars_become_plain():
    result = Counter("aa"), namedtuple("Pair", "a b")(np.int64(1), np.float32(0.5)), torch.Size([2])
    assert exactly(wire.decode_result(wire.encode_result(result))) == exactly(
        ({"a": 2}, (1, 0.5), (2,))
    )


@quick
@given(values, st.integers(0, 2**32))
def test_damaged_bytes_raise_nothing_but_a_wire_error(value, seed):
    data, draw = bytearray(wire.encode_result(value)), random.Random(seed)
    for _ in range(20):
        data[draw.randrange(len(data))] = draw.randrange(256)
        try:
            decoded = wire.decode_result(bytes(data))
        except wire.WireError:
            continue
        assert isinstance(wire.encode_result(decoded), bytes)


def tensor(*fields):
    pack = msgspec.msgpack.encode
    return pack(msgspec.msgpack.Ext(wire.TENSOR, pack(fields)))


def nested_tuples(depth):
    data = b"\x90"
    for _ in range(depth):
        data = b"\x91" + msgspec.msgpack.encode(msgspec.msgpack.Ext(wire.TUPLE, data))
    return data


HOSTILE = {
    "deep lists": b"\x91" * 100_000 + b"\xc0",
    "lists past the limit": b"\x91" * 40 + b"\xc0",
    "deep tuples": nested_tuples(5000),
    "a length that is a lie": b"\xdd\xff\xff\xff\xff",
    "too many items": b"\xdd\x00\x10\x00\x00" + b"\xc0" * 2**20,
    "a huge view of four bytes": tensor(7, (1000, 1000), (0, 0), 0, bytes(4)),
    "a huge empty tensor": tensor(7, (0, 2**40), None, 0, b""),
    "too few bytes": tensor(7, (3,), None, 0, bytes(4)),
    "an unknown dtype": tensor(99, (), None, 0, bytes(4)),
    "a timestamp": b"\xd6\xff\x00\x00\x00\x00",
}


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_results_are_refused(name):
    with pytest.raises(wire.WireError):
        wire.decode_result(HOSTILE[name])

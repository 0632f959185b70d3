import math

import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from nnspec.testing import assert_close, assert_equal, oracle

from ..test_transformer import (
    Transformer,
    even_dims,
    library_transformer,
    positional_encoding,
    translations,
)
from .test_attention import clear_decodings


def by_entries(length, dim):
    def entry(pos, column):
        return (math.cos if column % 2 else math.sin)(pos / 10000 ** (column // 2 * 2 / dim))

    table = [[entry(pos, column) for column in range(dim)] for pos in range(length)]
    return torch.tensor(table, dtype=torch.float64)


def logits_function(model):
    return library_transformer(model, by_entries)


@positional_encoding.property
@settings(max_examples=20)
@given(length=st.integers(1, 60), dim=even_dims)
def test_positional_encoding_any_size(solution, length, dim):
    """Every entry is right, for any length and any even width.

    Hint: Columns 2i and 2i + 1 share the angle pos / 10000^(2i / dim).
    """
    result = solution.positional_encoding(length=length, dim=dim)
    assert_close(result, oracle(by_entries, length, dim), scale=length)


@Transformer.property
@settings(max_examples=3)
@given(case=translations(dims=(6, 10)))
def test_Transformer_any_width(solution, case):
    """The logits are right at other widths too.

    Hint: The table of positions is as wide as the embeddings.
    """
    model, *inputs = case
    expected = oracle(lambda: logits_function(model)(*inputs))
    assert_close(model(*inputs), expected, scale=300, rough=True)


@Transformer.property
@settings(max_examples=2)
@given(
    case=clear_decodings(
        translations(dims=(6, 8), depths=(2,), shape=(3, 5, 1)), logits_function, steps=4
    )
)
def test_Transformer_greedy_tokens(solution, case):
    """With given weights, greedy decoding gives exactly the right tokens.

    Hint: The decoder needs all choices so far, at their positions, and the source's mask.
    """
    model, source, lengths, tokens = case
    assert_equal(model.method("greedy")(source, lengths, 4), tokens, what="tokens")

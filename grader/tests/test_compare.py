import math

import numpy as np
import pytest
import torch

from nnspec.sandbox.wire import Opaque
from nnspec.testing import assert_close, assert_distribution, assert_equal, assert_mean, assert_rate
from nnspec.testing.compare import Mismatch

one, inf, nan = (
    torch.ones(2, dtype=torch.float64),
    torch.tensor([math.inf]),
    torch.tensor([math.nan]),
)


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (one + 1e-12, one),
        (one.float() + 1e-6, one),
        (one.long(), one),
        (-inf, -inf),
        ([one, None], (one, None)),
        ({"b": 1, "a": 0.1 + 0.2}, {"a": 0.3, "b": 1}),
        (1, 1.0),
    ],
)
def test_close(actual, expected):
    assert_close(actual, expected)


@pytest.mark.parametrize(
    ("actual", "expected", "words"),
    [
        (one + 1e-8, one, "2 of 2 values differ"),
        (one.half() + 1e-3, one, "2 of 2 values differ"),
        (one[:1], one, "shape (2,), got a tensor of shape (1,)"),
        (one.numpy(), one, "expected a tensor of shape (2,), got a NumPy array"),
        (nan, nan, "got nan"),
        (torch.tensor([1e38]), inf, "expected inf"),
        (torch.tensor([math.inf, 2.0]), torch.tensor([math.inf, 1.0]), "at [1] expected 1.0"),
        (one.long() + 1, one.long(), "differ"),
        (24.0, 24, "expected the int 24, got the float 24.0"),
        (True, 1, "got the bool True"),
        (math.nan, 1.0, "got the float nan"),
        ([1], [1, 2], "length 2"),
        ({"a": 1, "b": 0}, {"a": 1}, "too many"),
        ({}, {"a": 1}, "lacks the key 'a'"),
        ([[1, 2]], [[1, 3]], "result[0][1]"),
        (Opaque("x"), Opaque("x"), "<x>"),
    ],
)
def test_not_close(actual, expected, words):
    with pytest.raises(Mismatch) as caught:
        assert_close(actual, expected)
    assert words in str(caught.value)


def test_options():
    assert_close(one.float() + 5e-4, one, scale=torch.tensor([1e4, -math.inf]))
    assert_close(one + 1e-7, one, rough=True)
    with pytest.raises(Mismatch):
        assert_equal(one + 1e-12, one)


@pytest.mark.parametrize(
    "check",
    [
        lambda u: assert_rate(u < 0.3, 0.3, what="rate"),
        lambda u: assert_mean(u, 0.5, low=0, high=1, what="mean"),
        lambda u: assert_distribution(u, lambda x: x, what="values"),
    ],
)
def test_statistics_accept_the_truth_and_refuse_a_bias(check):
    for uniform in np.random.default_rng(0).random((50, 20_000)):
        check(uniform)
        for wrong in (uniform**1.25, uniform * np.nan):
            with pytest.raises(Mismatch):
                check(wrong)

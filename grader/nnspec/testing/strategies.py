"""Strategies. Hypothesis draws the structure, and the values are filled in from the seed.

`rng`, `randn` and `randint` are plain functions, to be called inside a strategy. Strategies are
cached because a composite asks for them at every draw, and Hypothesis validates each new one.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from hypothesis import strategies as st

from nnspec.sandbox.recipes import Seeded
from nnspec.testing.provider import values as rng

__all__ = ["rng"]
Strategy = st.SearchStrategy


def randn(
    *shape: int,
    dtype: torch.dtype = torch.float32,
    scale: float = 1.0,
    decimals: int | None = None,
) -> torch.Tensor:
    """Normal values. Rounding them to `decimals` makes a failing case easy to read."""
    values = rng().standard_normal(shape) * scale
    values = values if decimals is None else np.round(values, decimals) + 0.0
    return torch.from_numpy(np.asarray(values)).to(dtype)


def randint(low: int, high: int, *shape: int) -> torch.Tensor:
    """Uniform int64 values from `low` up to but not including `high`."""
    return torch.from_numpy(np.asarray(rng().integers(low, high, shape)))


@functools.cache
def float_dtypes() -> Strategy[torch.dtype]:
    return st.sampled_from([torch.float32, torch.float64])


@functools.cache
def seeds() -> Strategy[int]:
    return st.builds(lambda _: int(rng().integers(2**31)), st.booleans())


@functools.cache
def generators() -> Strategy[Seeded]:
    """Values that reach the student's code as a `torch.Generator`."""
    return seeds().map(Seeded)


@functools.cache
def sizes(count: int, low: int = 1, high: int = 6) -> Strategy[tuple[int, ...]]:
    """Sizes for `count` axes. They all differ, so that no two axes can be mistaken."""
    choices = np.arange(low, max(high, low + count - 1) + 1)
    return st.builds(lambda _: tuple(rng().permutation(choices)[:count].tolist()), st.booleans())


@functools.cache
def shapes(min_dims: int = 0, max_dims: int = 3, high: int = 5) -> Strategy[tuple[int, ...]]:
    """Shapes whose axes all differ in size."""
    return st.builds(
        lambda dims, shape: shape[:dims], st.integers(min_dims, max_dims), sizes(max_dims, 1, high)
    )


def tensors(
    shape: Sequence[int] | Strategy[tuple[int, ...]] | None = None,
    dtype: torch.dtype | None = None,
    scale: float | Strategy[float] = 1.0,
    decimals: int | None = None,
) -> Strategy[torch.Tensor]:
    """Tensors of normal values: by default of up to three axes, in float32 or float64."""
    return st.builds(
        lambda shape, dtype, scale: randn(*shape, dtype=dtype, scale=scale, decimals=decimals),
        shapes() if shape is None else _strategy(shape),
        float_dtypes() if dtype is None else st.just(dtype),
        _strategy(scale),
    )


def _strategy(value: Any) -> Strategy[Any]:
    return value if isinstance(value, Strategy) else st.just(value)

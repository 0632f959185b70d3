"""What a test file imports. docs/writing-exercises.md explains each name."""

from nnspec.sandbox.observers import (
    fit,
    gradients,
    parameter_count,
    parameter_shapes,
    repeat,
    state,
)
from nnspec.sandbox.recipes import Seeded, SeededRandom, Table, build, call
from nnspec.testing.compare import assert_close, assert_equal, assert_shape
from nnspec.testing.exercise import Exercise
from nnspec.testing.replay import oracle
from nnspec.testing.statistics import assert_distribution, assert_mean, assert_rate
from nnspec.testing.strategies import (
    float_dtypes,
    generators,
    randint,
    randn,
    rng,
    seeds,
    shapes,
    sizes,
    tensors,
)

__all__ = [
    "Exercise",
    "Seeded",
    "SeededRandom",
    "Table",
    "assert_close",
    "assert_distribution",
    "assert_equal",
    "assert_mean",
    "assert_rate",
    "assert_shape",
    "build",
    "call",
    "fit",
    "float_dtypes",
    "generators",
    "gradients",
    "oracle",
    "parameter_count",
    "parameter_shapes",
    "randint",
    "randn",
    "repeat",
    "rng",
    "seeds",
    "shapes",
    "sizes",
    "state",
    "tensors",
]

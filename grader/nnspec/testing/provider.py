"""Where a property's cases come from: a Hypothesis backend that depends on the seed alone.

Hypothesis's own backend borrows literals from whichever modules are imported, and spends many
cases on near-copies of earlier ones. A grade needs independent cases that a seed reproduces.
"""

import contextlib
import hashlib
import math
import random
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

import numpy as np
from hypothesis.internal.conjecture.providers import AVAILABLE_PROVIDERS, PrimitiveProvider

BACKEND = "nnspec"
_STREAMS: ContextVar[tuple[random.Random, np.random.Generator]] = ContextVar("streams")


@contextlib.contextmanager
def seeded(seed: int, label: str) -> Iterator[None]:
    """Draw from hashes of the seed and the label, so that no case gives the seed away."""
    structure, values = (
        int.from_bytes(hashlib.sha256(f"{seed}/{label}/{use}".encode()).digest())
        for use in ("structure", "values")
    )
    token = _STREAMS.set((random.Random(structure), np.random.default_rng(values)))
    try:
        yield
    finally:
        _STREAMS.reset(token)


def values() -> np.random.Generator:
    try:
        return _STREAMS.get()[1]
    except LookupError:
        raise RuntimeError("random values can be made only inside a strategy") from None


class _Provider(PrimitiveProvider):
    lifetime = "test_function"

    @property
    def _random(self) -> random.Random:
        return _STREAMS.get()[0]

    def draw_boolean(self, p: float = 0.5) -> bool:
        return self._random.random() < p

    def draw_integer(
        self,
        min_value: int | None = None,
        max_value: int | None = None,
        *,
        weights: dict[int, float] | None = None,
        shrink_towards: int = 0,
    ) -> int:
        draw = self._random
        if min_value is None or max_value is None:
            distance = draw.getrandbits(draw.choice([2, 4, 8, 16, 31]))
            if min_value is not None:
                return min_value + distance
            return (
                max_value - distance if max_value is not None else draw.choice([-1, 1]) * distance
            )
        if max_value - min_value > 16 and draw.random() < 0.1:
            return draw.choice([min_value, max_value])
        return draw.randint(min_value, max_value)

    def draw_float(
        self,
        *,
        min_value: float = -math.inf,
        max_value: float = math.inf,
        allow_nan: bool = True,
        smallest_nonzero_magnitude: float,
    ) -> float:
        draw = self._random
        low, high = max(min_value, -sys.float_info.max), min(max_value, sys.float_info.max)
        if draw.random() < 0.2:
            value = draw.choice([min_value, max_value, 0.0, 1.0, -1.0] + [math.nan] * allow_nan)
        elif high - low < 1e30:
            value = draw.uniform(low, high)
        else:
            value = draw.gauss() * 10 ** draw.uniform(-3, 6)
        allowed = min_value < value < max_value and not 0 < abs(value) < smallest_nonzero_magnitude
        return value if allowed or math.isnan(value) else draw.choice([min_value, max_value])

    def _length(self, low: int, high: int) -> int:
        return self._random.randint(low, high if high - low <= 100 else low + 20)

    def draw_string(self, intervals: Any, *, min_size: int = 0, max_size: int = 10**10) -> str:
        draw = self._random
        # Half of the strings keep to the alphabet's start, which is ASCII if it has any.
        reach = draw.choice([min(len(intervals), 128), len(intervals)])
        length = self._length(min_size, max_size) if reach else 0
        return "".join(chr(intervals[draw.randrange(reach)]) for _ in range(length))

    def draw_bytes(self, min_size: int = 0, max_size: int = 10**10) -> bytes:
        return self._random.randbytes(self._length(min_size, max_size))


AVAILABLE_PROVIDERS[BACKEND] = _Provider

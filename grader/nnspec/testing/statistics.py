"""Checks of random results. Each refuses a right solution less than once in 10^12 times."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from nnspec.testing.compare import Mismatch

_EVIDENCE = math.log(2 / 1e-12)


def assert_rate(events: Any, probability: float, *, what: str) -> None:
    """Fail unless independent true-or-false `events` occur at this rate (Chernoff's bound)."""
    outcomes = np.asarray(events, dtype=bool)
    rate = float(outcomes.mean())
    divergence = sum(
        seen * math.log(seen / true) if true else math.inf
        for seen, true in ((rate, probability), (1 - rate, 1 - probability))
        if seen
    )
    if not outcomes.size * divergence <= _EVIDENCE:
        raise Mismatch(
            f"{what}: expected a rate near {probability:.4g}, got {rate:.4g} in {outcomes.size:,}"
        )


def assert_mean(values: Any, mean: float, *, low: float, high: float, what: str) -> None:
    """Fail unless independent `values` within [low, high] have this mean (Hoeffding's bound)."""
    sample = np.asarray(values, dtype=np.float64)
    margin = (high - low) * math.sqrt(_EVIDENCE / (2 * sample.size))
    if not abs(sample.mean() - mean) <= margin:
        raise Mismatch(f"{what}: expected {mean:.4g} ± {margin:.2g}, got {sample.mean():.4g}")


def assert_distribution(values: Any, cdf: Callable[[np.ndarray], Any], *, what: str) -> None:
    """Fail unless independent `values` follow a continuous `cdf` (Dvoretzky-Kiefer-Wolfowitz)."""
    sample = np.sort(np.asarray(values, dtype=np.float64), axis=None)
    expected, seen = cdf(sample), (np.arange(sample.size) + 0.5) / sample.size
    worst = int(np.abs(expected - seen).argmax())
    if not abs(expected[worst] - seen[worst]) <= math.sqrt(_EVIDENCE / (2 * sample.size)):
        raise Mismatch(
            f"{what}: {expected[worst]:.1%} should lie below {sample[worst]:.4g}, "
            f"but {seen[worst]:.1%} do"
        )

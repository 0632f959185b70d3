"""Turn the verdicts on an exercise's properties into its status and score."""

import dataclasses
from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction

from nnspec.testing.exercise import Property

NOT_RUN = "not run"
_GRAVITY = {"ungraded": 4, "forbidden": 3, "memory": 2, "timeout": 1}
"""These speak for an exercise before an earlier failure does."""


@dataclasses.dataclass(frozen=True)
class Verdict:
    status: str
    message: str = ""


PASSED = Verdict("passed")


def settle(points: float, verdicts: Mapping[Property, Verdict]) -> tuple[Verdict, float]:
    """Return the verdict that speaks for the exercise, and its score.

    Each property weighs one, and the shared checks weigh one together.
    """
    lost = {prop: verdict for prop, verdict in verdicts.items() if verdict.status != "passed"}
    if not lost:
        return PASSED, points
    ran = [verdict for verdict in lost.values() if verdict.status != NOT_RUN]
    worst = max(ran, key=lambda v: _GRAVITY.get(v.status, 0), default=Verdict(NOT_RUN))
    if any(prop.basic for prop in lost) or worst.status in ("ungraded", "forbidden"):
        return worst, 0
    if worst.status == "missing":
        worst = Verdict("error", worst.message)  # The basic check passed, so it is half written.
    shared = sum(prop.shared for prop in verdicts)
    weights = {prop: Fraction(1, shared if prop.shared else 1) for prop in verdicts}
    earned = 1 - Fraction(sum(weights[prop] for prop in lost), sum(weights.values()))
    full = Fraction(str(points))
    # Rounding never turns a failure into full marks.
    return worst, float(min(round(full * earned, 2), max(full - Fraction(1, 100), Fraction(0))))


def total(scores: Iterable[float]) -> float:
    """Add scores as decimals, so that 0.1 + 0.2 is 0.3."""
    return float(sum(Decimal(str(score)) for score in scores))

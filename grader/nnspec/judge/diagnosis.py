"""Name the known mistake that a failing solution behaves like."""

from collections.abc import Mapping
from typing import Any

import msgspec

from nnspec.authoring.mistakes import Mistake, read_mistakes
from nnspec.authoring.template import read_reference
from nnspec.intake.assignment import Limits
from nnspec.judge.check import Check, Outcome
from nnspec.judge.launch import Launcher
from nnspec.judge.session import Session
from nnspec.sandbox import wire
from nnspec.sandbox.protocol import RETURNED, Raised, Work
from nnspec.sandbox.recipes import map_leaves
from nnspec.testing.compare import Mismatch, assert_close, dtype_name, is_array, without_nan
from nnspec.testing.course import Course

_MOST_PROPERTIES = 3


class Diagnoser:
    """Runs each known mistake in a sandbox of its own, at most once for each property."""

    def __init__(self, course: Course, exercises: Mapping[str, Any], limits: Limits) -> None:
        self._homes, self._limits = course.homes, limits
        self._reference = read_reference(course.reference)
        modules = list(dict.fromkeys(course.homes[name] for name in exercises))
        self._mistakes = read_mistakes(course.reference, modules)
        self._replies: dict[tuple[str, Check], list[bytes]] = {}

    def diagnose(self, launcher: Launcher, outcomes: Mapping[Check, Outcome]) -> Mistake | None:
        """The one mistake that fails where this solution does, with the same reply to each call."""
        failed = {
            check: outcome.replies
            for check, outcome in outcomes.items()
            if outcome.failure and outcome.failure.status in ("failed", "error") and outcome.replies
        }
        checks = list(failed)[:_MOST_PROPERTIES]
        matches = [
            mistake
            for mistake in self._mistakes
            if checks
            and mistake.exercise == checks[0].prop.exercise.name
            and self._agrees(launcher, mistake, {check: failed[check] for check in checks})
        ]
        return matches[0] if len(matches) == 1 else None

    def _agrees(
        self, launcher: Launcher, mistake: Mistake, failed: dict[Check, list[bytes]]
    ) -> bool:
        session = None
        try:
            for check, replies in failed.items():
                if (mistake.name, check) not in self._replies:
                    session = session or self._open(launcher, mistake)
                    outcome = check.run(session, self._limits.cpu_seconds)
                    self._replies[mistake.name, check] = outcome.replies if outcome.failure else []
                known = self._replies[mistake.name, check]
                if len(known) != len(replies) or not all(map(_alike, replies, known)):
                    return False
            return True
        finally:
            if session:
                session.close()

    def _open(self, launcher: Launcher, mistake: Mistake) -> Session:
        sources = {mistake.file: mistake.apply(self._reference)[mistake.file]}
        return Session(launcher, Work(sources, self._homes), self._limits)


def _alike(reply: bytes, known: bytes) -> bool:
    if reply == known or reply[:1] != known[:1]:
        return reply == known
    try:
        if reply[:1] != RETURNED:
            causes = (msgspec.msgpack.decode(each[1:], type=Raised).text for each in (reply, known))
            return len({cause.partition("\n")[0] for cause in causes}) == 1
        ours, theirs = (map_leaves(_comparable, wire.decode_result(r[1:])) for r in (reply, known))
        assert_close(ours, theirs)
    except (Mismatch, wire.WireError, msgspec.MsgspecError, ValueError):
        return False
    return True


def _comparable(leaf: Any) -> Any:
    return (dtype_name(leaf), without_nan(leaf)) if is_array(leaf) else without_nan(leaf)

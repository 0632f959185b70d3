"""Judge one property: send all its cases' calls together, then replay the body on the replies."""

import dataclasses
import hashlib

from nnspec.judge.meter import Ended
from nnspec.judge.session import Session
from nnspec.sandbox.protocol import Watch
from nnspec.testing.cases import blaming
from nnspec.testing.exercise import Property
from nnspec.testing.replay import Case, Exchange, Failure, replay

_REMEMBERED_PER_CASE = 32


@dataclasses.dataclass
class _Progress:
    index: int
    wanted: list[bytes]
    known: list[Exchange]
    digest: bytes = bytes(32)


@dataclasses.dataclass(frozen=True)
class Outcome:
    failure: Failure | None
    """The smallest one."""
    seconds: float
    replies: list[bytes]
    """After a failure: the replies to the first batch, which is the same for every student."""


class Check:
    def __init__(self, prop: Property, cases: list[Case], watched: frozenset[int]) -> None:
        self.prop, self.cases, self._watched = prop, cases, watched
        # A body is a function of its case and the replies, and right solutions often agree to the
        # last bit. So what follows from the same replies is worked out once.
        self._next: dict[tuple[int, bytes], list[bytes]] = {}

    def run(self, session: Session, seconds: float) -> Outcome:
        exercise, used = self.prop.exercise, 0.0
        open_ = [_Progress(index, case.requests, []) for index, case in enumerate(self.cases)]
        failure = None
        first: list[bytes] = []
        while open_:
            calls: list[bytes] = []
            watched: list[int] = []
            for case in open_:
                if case.index in self._watched:
                    watched += range(len(calls), len(calls) + len(case.wanted))
                calls += case.wanted
            watch = Watch(exercise.name, exercise.forbidden, frozenset(watched))
            try:
                replies, cost = session.call(calls, watch, seconds - used)
            except Ended as ended:
                culprit = calls[ended.call : ended.call + 1] if ended.call >= 0 else []
                return Outcome(Failure(ended.status, session.describe(ended), culprit), used, [])
            used, first = used + cost, first or replies
            open_, found = self._advance(open_, replies)
            failure = found or failure
        return Outcome(failure, used, first if failure else [])

    def _advance(
        self, cases: list[_Progress], replies: list[bytes]
    ) -> tuple[list[_Progress], Failure | None]:
        """Return the cases that need more calls, up to the first that fails."""
        still_open: list[_Progress] = []
        position = 0
        for case in cases:
            answers = replies[position : position + len(case.wanted)]
            position += len(answers)
            if answers:
                outcome = self._step(case, answers)
                if isinstance(outcome, Failure):
                    return still_open, outcome
                case.wanted = outcome
            if case.wanted:
                still_open.append(case)
        return still_open, None

    def _step(self, case: _Progress, answers: list[bytes]) -> list[bytes] | Failure:
        case.known += zip(case.wanted, answers, strict=False)
        for answer in answers:
            case.digest = hashlib.sha256(case.digest + answer).digest()
        key = case.index, case.digest
        if key in self._next:
            return self._next[key]
        with blaming(self.prop):
            outcome = replay(self.prop.body, self.cases[case.index], case.known)
        has_room = len(self._next) < _REMEMBERED_PER_CASE * len(self.cases)
        if has_room and not isinstance(outcome, Failure):
            self._next[key] = outcome
        return outcome

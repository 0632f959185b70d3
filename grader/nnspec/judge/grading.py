"""Grade one submission."""

import contextlib
import dataclasses
import time
from collections.abc import Sequence

from nnspec.errors import NnspecError, Unreadable
from nnspec.intake.folders import Submission
from nnspec.judge.check import Check
from nnspec.judge.launch import Launcher
from nnspec.judge.plan import Plan
from nnspec.judge.session import Session
from nnspec.reports.results import ExerciseResult, PropertyResult, Result
from nnspec.testing.exercise import Property
from nnspec.testing.feedback import explain, printable
from nnspec.testing.scoring import NOT_RUN, PASSED, Verdict, settle, total


@dataclasses.dataclass(frozen=True)
class Task:
    submission: Submission
    only: Sequence[str] | None = None
    """The exercises to grade, if not all."""
    stop_early: bool = False
    """End each exercise at its first failure, where only pass or fail matters."""


def grade(plan: Plan, launcher: Launcher, task: Task) -> Result:
    """Never raises for anything that a submission holds or does."""
    submission = task.submission
    began = time.perf_counter()
    try:
        work = submission.work(plan.course.homes, plan.points)
    except Unreadable as error:
        return ungraded(plan, submission, str(error))
    exercises = {}
    session = Session(launcher, work, plan.assignment.limits)
    for name in task.only or plan.points:
        try:
            verdicts = _judge(session, plan.checks[name], task.stop_early)
            exercises[name] = _summarise(plan.points[name], verdicts)
        except Exception as error:
            cause = str(error) if isinstance(error, NnspecError) else repr(error)
            exercises[name] = _not_graded(plan.points[name], f"The grader failed: {cause}")
            with contextlib.suppress(NnspecError):
                session.close()
    with contextlib.suppress(NnspecError):
        session.close()
    notes = [printable(str(note)) for note in session.notes]
    return _result(submission, exercises, notes, time.perf_counter() - began)


def ungraded(plan: Plan, submission: Submission, why: str) -> Result:
    exercises = {name: _not_graded(points, why) for name, points in plan.points.items()}
    return _result(submission, exercises, [], 0)


def _not_graded(points: float, why: str) -> ExerciseResult:
    return ExerciseResult("ungraded", None, points, printable(why))


def _result(
    submission: Submission, exercises: dict[str, ExerciseResult], notes: list[str], seconds: float
) -> Result:
    scores = [each.score for each in exercises.values() if each.score is not None]
    return Result(
        id=submission.id,
        score=total(scores) if len(scores) == len(exercises) else None,
        max_score=total(each.max_score for each in exercises.values()),
        exercises=exercises,
        notes=notes,
        seconds=round(seconds, 3),
    )


def _judge(session: Session, checks: list[Check], stop_early: bool) -> dict[Property, Verdict]:
    """Run an exercise's properties, which share its CPU limit."""
    verdicts = {check.prop: Verdict(NOT_RUN) for check in checks}
    seconds = session.limits.cpu_seconds
    for check in checks:
        prop = check.prop
        is_shared = bool(session.served - {prop.exercise.name})
        failure, used = check.run(session, seconds)
        if failure is None:
            verdicts[prop] = PASSED
        elif is_shared and failure.status not in ("missing", "timeout"):
            # Another exercise may have left the process in disorder: only a fresh one convicts.
            session.close()
            return _judge(session, checks, stop_early)
        else:
            verdicts[prop] = Verdict(failure.status, explain(prop, failure))
            if failure.status == "memory":
                session.close()
            if prop.basic or stop_early or failure.status == "forbidden":
                break
        # A property that ran out of time is lost, but does not use up the time of the others.
        if failure is None or failure.status != "timeout":
            seconds -= used
    return verdicts


def _summarise(points: float, verdicts: dict[Property, Verdict]) -> ExerciseResult:
    verdict, score = settle(points, verdicts)
    properties = [
        PropertyResult(prop.name, prop.title, each.status, each.message)
        for prop, each in verdicts.items()
    ]
    return ExerciseResult(verdict.status, score, points, verdict.message, properties)

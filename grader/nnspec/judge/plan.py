"""What a class is graded on: the chosen exercises, their points, and their cases."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path

from nnspec.intake.assignment import Assignment
from nnspec.judge.check import Check
from nnspec.judge.diagnosis import Diagnoser
from nnspec.sandbox.protocol import Warmup
from nnspec.testing.cases import Deck
from nnspec.testing.course import Course


@dataclasses.dataclass(frozen=True)
class Plan:
    course: Course
    assignment: Assignment
    points: dict[str, float]
    checks: dict[str, list[Check]]
    diagnoser: Diagnoser | None


def warmup(
    course: Course,
    exercises: Iterable[str],
    confined: bool,
    private: Iterable[Path] = (),
    gpu: bool = False,
) -> Warmup:
    preload = {module for name in exercises for module in course.exercises[name].preload}
    paths = [str(path.resolve()) for path in (course.tests, course.reference, *private)]
    return Warmup(confined, course.observers(), sorted(preload), paths, gpu)


def make_plan(course: Course, assignment: Assignment, deck: Deck, diagnose: bool = False) -> Plan:
    points = course.points(assignment)
    checks: dict[str, list[Check]] = {name: [] for name in points}
    for name in points:
        for prop in course.graded(name, assignment):
            cases = deck.cases(prop)
            checks[name].append(Check(prop, cases, deck.watched(prop, cases)))
    diagnoser = Diagnoser(course, points, assignment.limits) if diagnose else None
    return Plan(course, assignment, points, checks, diagnoser)

"""What a class is graded on: the chosen exercises, their points, and their cases."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path

from nnspec.intake.assignment import Assignment
from nnspec.judge.check import Check
from nnspec.sandbox.protocol import Warmup
from nnspec.testing.cases import Deck
from nnspec.testing.course import Course


@dataclasses.dataclass(frozen=True)
class Plan:
    course: Course
    assignment: Assignment
    points: dict[str, float]
    checks: dict[str, list[Check]]


def warmup(
    course: Course, exercises: Iterable[str], confined: bool, private: Iterable[Path] = ()
) -> Warmup:
    preload = {module for name in exercises for module in course.exercises[name].preload}
    paths = [str(path.resolve()) for path in (course.tests, course.reference, *private)]
    return Warmup(confined, course.observers(), sorted(preload), paths)


def make_plan(course: Course, assignment: Assignment, deck: Deck, hidden: bool = True) -> Plan:
    points = course.points(assignment)
    checks: dict[str, list[Check]] = {name: [] for name in points}
    for name in points:
        for prop in course.properties[name]:
            if hidden or not prop.hidden:
                cases = deck.cases(prop)
                checks[name].append(Check(prop, cases, deck.watched(prop, cases)))
    return Plan(course, assignment, points, checks)

"""The table that ends a run: where each exercise stands, and what to do next."""

import dataclasses
from collections.abc import Iterator, Mapping

from nnspec.testing.course import Course
from nnspec.testing.exercise import Property
from nnspec.testing.scoring import NOT_RUN, Verdict, settle, total

_WORDS = {"missing": "not started", NOT_RUN: "partly run"}
_COLOURS = {"passed": "green", "missing": None, NOT_RUN: None}


@dataclasses.dataclass
class Standing:
    course: Course
    name: str
    points: float
    verdicts: Mapping[Property, Verdict]
    """For every property that carries points, including those that were not run."""
    seconds: float = 0

    def __post_init__(self) -> None:
        verdict, self.score = settle(self.points, self.verdicts)
        self.status = verdict.status
        self.file = f"{self.course.homes[self.name]}.py"


def lines(standings: list[Standing], cpu_limit: float) -> Iterator[tuple[str, str | None]]:
    """Yield each line with its colour."""
    width = max(len(each.name) for each in standings)
    for file in dict.fromkeys(each.file for each in standings):
        in_file = [each for each in standings if each.file == file]
        if in_file[1:] and all(each.status == "missing" for each in in_file):
            yield f"{file}: {len(in_file)} exercises not started", None
            continue
        yield file, None
        for each in in_file:
            passed = sum(verdict.status == "passed" for verdict in each.verdicts.values())
            checks = "" if each.status == "missing" else f"{passed} of {len(each.verdicts)} checks"
            word, points = _WORDS.get(each.status, each.status), f"{each.score:g} / {each.points:g}"
            row = f"  {each.name:<{width}}  {word:<11}  {points:>11}  {checks}"
            yield row.rstrip(), _COLOURS.get(each.status, "red")
    yield "", None
    score, most = total(s.score for s in standings), total(s.points for s in standings)
    yield f"Score on these tests: {score:g} / {most:g}", None
    if hidden := [each.name for each in standings if each.name in each.course.withheld]:
        names = ", ".join(hidden) if len(hidden) <= 6 else f"{len(hidden)} of these exercises"
        yield f"Hidden tests will also count towards the grade for {names}.", None
    for each in standings:
        if each.seconds > cpu_limit / 2:
            used = f"{each.seconds:.1f} s of its {cpu_limit:g} s of CPU time"
            yield f"{each.name} used {used}, and may time out on a slower machine.", "yellow"


def next_step(standings: list[Standing]) -> tuple[str, Standing] | None:
    """What to do, and to which exercise: mend what is broken before starting something new."""
    broken = [("fix", each) for each in standings if each.status not in _COLOURS]
    unwritten = [("write", each) for each in standings if each.status == "missing"]
    return next(iter(broken + unwritten), None)

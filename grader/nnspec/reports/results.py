"""result.json and grades.csv."""

import csv
import io
from collections import Counter
from pathlib import Path
from typing import Any

import msgspec

from nnspec.reports.files import write_atomically


class PropertyResult(msgspec.Struct):
    name: str
    title: str
    status: str
    message: str = ""


class ExerciseResult(msgspec.Struct):
    status: str
    score: float | None
    """`None` if it is ungraded, which is never the same as 0."""
    max_score: float
    message: str = ""
    properties: list[PropertyResult] = []
    mistake: str | None = None
    """The name of the known mistake that it behaves like."""
    builds_on: list[str] = []
    """The student's failing exercises that it calls."""


class Result(msgspec.Struct, kw_only=True):
    format: int = 1
    id: str
    score: float | None
    max_score: float
    exercises: dict[str, ExerciseResult]
    notes: list[str] = []
    """Top-level code that failed or was skipped."""
    flags: list[str] = []
    """What the instructor should look at."""
    seconds: float = 0


def write_result(out: Path, result: Result) -> None:
    data = msgspec.json.format(msgspec.json.encode(result)) + b"\n"
    write_atomically(out / "students" / result.id / "result.json", data)


def read_result(path: Path) -> Result:
    return msgspec.json.decode(path.read_bytes(), type=Result)


def number(score: float | None) -> str:
    return "" if score is None else f"{score:.15g}"


class Row(msgspec.Struct):
    """The little of a result that is kept in memory for the whole class."""

    id: str
    score: float | None
    max_score: float
    scores: list[float | None]
    statuses: list[str]
    seconds: float
    problem: str
    """Why it is ungraded, if it is."""
    mistakes: list[tuple[str, str]]
    flags: list[str]

    @classmethod
    def of(cls, result: Result) -> "Row":
        parts = result.exercises.values()
        problem = next((each.message for each in parts if each.status == "ungraded"), "")
        scores, statuses = [each.score for each in parts], [each.status for each in parts]
        mistakes = [(name, each.mistake) for name, each in result.exercises.items() if each.mistake]
        return cls(
            result.id,
            result.score,
            result.max_score,
            scores,
            statuses,
            result.seconds,
            problem,
            mistakes,
            result.flags,
        )


def count_mistakes(rows: list[Row]) -> list[tuple[tuple[str, str], int]]:
    """How many students made each known mistake, the commonest first."""
    return Counter(mistake for row in rows for mistake in row.mistakes).most_common()


def write_mistakes(out: Path, rows: list[Row]) -> None:
    counts = [[*mistake, count] for mistake, count in count_mistakes(rows)]
    _write_csv(out / "mistakes.csv", [["exercise", "mistake", "students"], *counts])


def _write_csv(path: Path, table: list[list[Any]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows(table)
    write_atomically(path, text.getvalue().encode())


def write_grades(out: Path, exercises: list[str], rows: list[Row]) -> None:
    table = [["id", "score", "max_score", "status", *exercises]]
    for row in rows:
        # A spreadsheet would run a cell that starts like a formula.
        name = "'" * row.id.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r", "\n")) + row.id
        status = "ungraded" if row.score is None else "graded"
        table.append(
            [name, number(row.score), number(row.max_score), status, *map(number, row.scores)]
        )
    _write_csv(out / "grades.csv", table)

"""`nnspec grade`: from a folder of submissions to a folder of results."""

import os
import time
from pathlib import Path

from rich.console import Console

from nnspec.cli.common import default_jobs, progress_bar
from nnspec.errors import NnspecError
from nnspec.intake import assignment as assignments
from nnspec.intake.folders import Submission
from nnspec.judge import protection
from nnspec.judge.launch import ONE_CPU_THREAD, Sandboxes
from nnspec.reports.results import Row, write_grades, write_result
from nnspec.reports.terminal import print_summary


def grade_class(
    console: Console,
    students: list[Submission],
    submissions: Path,
    out: Path,
    assignment_file: Path | None = None,
    course_root: Path | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    trusted: bool = False,
) -> list[Row]:
    """Grade the `students` that were found in the folder `submissions`."""
    began = time.perf_counter()
    assignment = assignments.read(assignment_file)
    if out.resolve() == submissions.resolve():
        raise NnspecError("--out must be another folder than the submissions.")
    os.environ.update(ONE_CPU_THREAD)
    with Sandboxes(min(jobs or default_jobs(), len(students))) as sandboxes:
        if not trusted and (gaps := protection.gaps()):
            causes = "; ".join(f"{gap.name}: {gap.detail}" for gap in gaps)
            raise NnspecError(f"This machine has no sandbox ({causes}).\n{protection.WAYS_OUT}")

        # These import PyTorch, which the warm process is already doing on another core.
        from nnspec.judge.grading import Task
        from nnspec.judge.plan import make_plan, warmup
        from nnspec.judge.pool import grade_all
        from nnspec.judge.store import Store
        from nnspec.testing import course as courses

        course = courses.load(course_root)
        course.points(assignment)  # Refuse a mistaken assignment before anything is written.
        store = Store(out, course.fingerprint())
        deck = store.open(seed, assignment.cases)
        plan = make_plan(course, assignment, deck)
        store.save(deck)

        private = [submissions, out, *filter(None, [assignment_file])]
        launchers = sandboxes.launchers(warmup(course, plan.points, not trusted, private))
        rows = []
        with progress_bar(console, "Grading", len(students)) as advance:
            for result in grade_all(plan, launchers, map(Task, students)):
                write_result(out, result)
                rows.append(Row.of(result))
                advance()
    rows.sort(key=lambda row: row.id)
    write_grades(out, list(plan.points), rows)
    print_summary(console, rows, time.perf_counter() - began)
    console.print(f"Results are in {out}. Keep {out / 'secret'} to yourself.")
    return rows

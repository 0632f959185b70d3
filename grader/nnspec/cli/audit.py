"""`nnspec audit`: a table of what the tests catch and accept, and every exception to it."""

import os
from pathlib import Path

from rich.console import Console
from rich.table import Table

from nnspec.cli.common import default_jobs, progress_bar
from nnspec.judge.launch import ONE_CPU_THREAD, Sandboxes


def run_audit(
    console: Console,
    course_root: Path | None,
    names: list[str] | None,
    seeds: range,
    jobs: int | None,
) -> bool:
    """Return whether every verdict was right."""
    os.environ.update(ONE_CPU_THREAD)
    with Sandboxes(jobs or default_jobs()) as sandboxes:
        from nnspec.authoring import audit
        from nnspec.intake.assignment import Assignment
        from nnspec.judge import protection
        from nnspec.judge.plan import make_plan, warmup
        from nnspec.testing import course as courses
        from nnspec.testing.cases import Deck

        course = courses.load(course_root)
        assignment = Assignment(exercises=course.select(names or None))
        chosen = course.select(assignment.exercises)
        subjects = audit.subjects(course, chosen)
        confined = not protection.gaps()
        launchers = sandboxes.launchers(warmup(course, chosen, confined))
        with progress_bar(console, "Auditing", len(subjects) * len(seeds)) as advance:
            for seed in seeds:
                plan = make_plan(course, assignment, Deck(seed, assignment.cases))
                for _ in audit.examine(plan, launchers, subjects, seed):
                    advance()

    table = Table("Exercise", "Right accepted", "Mistakes caught", "By public tests", box=None)
    for name in [*chosen, "Total"]:
        mine = [each for each in subjects if name in (each.exercise, "Total")]
        right = [each for each in mine if each.kind == "right"]
        wrong = [each for each in mine if each.kind == "mistake"]
        table.add_row(
            name,
            f"{sum(not each.misjudged for each in right)} of {len(right)}",
            f"{sum(not each.misjudged for each in wrong)} of {len(wrong)}",
            f"{sum(not each.slipped_past_public for each in wrong)} of {len(wrong)}",
        )
    console.print(table)
    console.print(f"A solution counts only if its verdict was right on all {len(seeds)} seed(s).")
    for each in subjects:
        if each.misjudged:
            word = "Refused" if each.kind == "right" else "Survived"
            console.print(f"\n{word}: {each}, on seed(s) {list(each.misjudged)}", style="red")
            if message := next(iter(each.misjudged.values())):
                console.print(message)
    return not any(each.misjudged for each in subjects)

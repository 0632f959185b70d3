"""Grade many submissions, one on each core."""

import gc
import multiprocessing
import os
import signal
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from nnspec.intake.folders import Submission
from nnspec.judge.grading import Task, grade, ungraded
from nnspec.judge.launch import CAN_FORK, Launcher
from nnspec.judge.plan import Plan
from nnspec.reports.results import Result
from nnspec.sandbox.confine import die_with_parent, limit_memory

_JUDGE_MEMORY_MB = 4096
"""Two small results of the wrong shape can broadcast to a huge one in a test's own arithmetic."""
_worker: tuple[Plan, Launcher]


def _begin(plan: Plan, launchers: list[Launcher], slots: Any, parent: int) -> None:
    global _worker
    die_with_parent(parent)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    limit_memory(_JUDGE_MEMORY_MB)
    gc.freeze()
    _worker = plan, launchers[slots.get()]


def _work(task: Task) -> Result:
    return grade(*_worker, task)


def grade_all(plan: Plan, launchers: list[Launcher], tasks: Iterable[Task]) -> Iterator[Result]:
    """Yield each result as it is ready. The judges are forked, so they share the plan."""
    if not CAN_FORK:
        yield from (grade(plan, launchers[0], task) for task in tasks)
        return
    context = multiprocessing.get_context("fork")
    slots = context.SimpleQueue()
    for slot in range(len(launchers)):
        slots.put(slot)
    before = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(
        len(launchers), context, _begin, (plan, launchers, slots, os.getpid())
    )
    running: dict[Future[Result], Submission] = {}

    def lost(submission: Submission) -> Result:
        return ungraded(plan, submission, "The grader failed: a judging process was killed.")

    def finished(leave: int) -> Iterator[Result]:
        while len(running) > leave:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                submission = running.pop(future)
                is_lost = isinstance(future.exception(), BrokenProcessPool)
                yield lost(submission) if is_lost else future.result()

    try:
        for task in tasks:
            try:
                running[pool.submit(_work, task)] = task.submission
            except BrokenProcessPool:
                yield lost(task.submission)
            yield from finished(leave=2 * len(launchers))
        yield from finished(leave=0)
    finally:
        if running:  # Interrupted: do not wait for submissions that may run for minutes.
            for judge in set(multiprocessing.active_children()) - before:
                judge.kill()
        pool.shutdown(cancel_futures=True)

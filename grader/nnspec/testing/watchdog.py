"""End an endless loop in this very process, on any operating system."""

import contextlib
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from nnspec.sandbox.hazards import Stopped, timed_out

_TICK = 0.05


class Watchdog:
    """A thread watches the clock and interrupts the main thread as Ctrl-C would."""

    def __init__(self, limit: float, is_students: Callable[[str], bool]) -> None:
        self.paused = False
        """Set for good once a debugger has been entered."""
        self._limit, self._is_students = limit, is_students
        self._deadline: float | None = None
        self._asleep = self._asleep_before = 0.0
        self._fired = False
        self._tracer: Any = None

    def clock(self) -> float:
        """Seconds of CPU time and of sleep. Waiting for a busy machine is neither."""
        return time.process_time() + self._asleep

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        if threading.current_thread() is not threading.main_thread():
            yield  # Only the main thread can be interrupted.
            return
        done = threading.Event()
        thread = threading.Thread(target=self._watch, args=(done,), daemon=True)
        self._tracer = sys.gettrace()
        previous = signal.signal(signal.SIGINT, self._interrupted)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
            signal.signal(signal.SIGINT, previous)

    @contextlib.contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        outer, began = self._deadline, self.clock()
        self._deadline, self._asleep_before = began + seconds, self._asleep
        try:
            yield
        finally:
            self._deadline = None if outer is None else outer + self.clock() - began
            if sys.gettrace() in (None, self._insist):
                sys.settrace(self._tracer)

    def _is_late(self) -> bool:
        deadline = self._deadline
        return deadline is not None and not self.paused and self.clock() > deadline

    def _watch(self, done: threading.Event) -> None:
        cpu = time.process_time()
        while not done.wait(_TICK):
            before, cpu = cpu, time.process_time()
            self._asleep += _TICK * (cpu - before < _TICK / 50)
            if self._is_late():
                self._fired = True
                if sys.platform == "win32":
                    signal.raise_signal(signal.SIGINT)
                else:
                    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

    def _interrupted(self, number: int, frame: FrameType | None) -> None:
        fired, self._fired = self._fired, False
        if not fired:
            raise KeyboardInterrupt
        stack = [
            f for f, _ in traceback.walk_stack(frame) if self._is_students(f.f_code.co_filename)
        ]
        if stack and self._is_late():
            # In case the code catches everything, raise again from the first line of its handler.
            for each in stack:
                each.f_trace = self._insist
            sys.settrace(self._insist)
            raise self._stop()

    def _insist(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "line" and self._is_late():
            raise self._stop()
        return self._insist if self._is_students(frame.f_code.co_filename) else None

    def _stop(self) -> Stopped:
        asleep = self._asleep - self._asleep_before > self._limit / 2
        return Stopped(timed_out(self._limit, asleep), "timeout")

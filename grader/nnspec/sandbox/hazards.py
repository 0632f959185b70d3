"""Calls that make no sense under a grader, turned into plain messages."""

import builtins
import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, NoReturn, Self

from nnspec.sandbox.protocol import Fault


class Stopped(BaseException):
    """Ends student code with a message of ours. `except Exception` does not catch it."""

    def __init__(self, text: str, status: Fault = "error") -> None:
        super().__init__(text)
        self.status = status


def timed_out(limit: float, asleep: bool) -> str:
    if asleep:
        return f"Timed out after {limit:g} s, asleep or waiting"
    return f"Timed out after {limit:g} s of CPU time: an endless loop, or too slow"


def _refuse(text: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise Stopped(text)

    return refuse


_REFUSED = [
    (builtins, "input", _refuse("input() was called, and nobody is there to answer")),
    (os, "_exit", _refuse("os._exit() was called, which ends the program")),
    (os, "abort", _refuse("os.abort() was called, which ends the program")),
]
no_debugger = _refuse("breakpoint() was called, and the grader has no debugger")


@contextlib.contextmanager
def refused() -> Iterator[None]:
    """Make `input`, `os._exit` and `os.abort` raise `Stopped`."""
    originals = [(owner, name, getattr(owner, name)) for owner, name, _ in _REFUSED]
    for owner, name, replacement in _REFUSED:
        setattr(owner, name, replacement)
    try:
        yield
    finally:
        for owner, name, original in originals:
            setattr(owner, name, original)


class Plots(ModuleType):
    """Stands in for all of matplotlib and draws nothing, so a grade never depends on having it."""

    def __init__(self, on_show: Callable[[], None]) -> None:
        super().__init__("matplotlib")
        self.__path__: list[str] = []
        self.show = lambda *args, **kwargs: on_show()

    def __getattr__(self, name: str) -> Self:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *args: Any, **kwargs: Any) -> Self:
        return self

    __getitem__ = __setitem__ = __call__

    def __iter__(self) -> Iterator[Self]:
        return iter((self, self))


def mute() -> None:
    """Make printing free, so that it cannot cost a student their time limit."""
    sink = open(1, "w", encoding="utf-8", closefd=False)  # noqa: SIM115
    sink.write = sink.buffer.write = len  # type: ignore[method-assign]
    sys.stdout = sys.stderr = sink
    real_print = print

    def quiet_print(*args: Any, file: Any = None, **kwargs: Any) -> None:
        if (sys.stdout if file is None else file) is not sink:
            real_print(*args, file=file, **kwargs)

    builtins.print = quiet_print

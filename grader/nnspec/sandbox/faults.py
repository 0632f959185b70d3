"""Describe an exception in the student's terms: the cause, then their own line."""

import itertools
import traceback
from collections.abc import Iterable, Mapping
from types import FrameType

from nnspec.sandbox.hazards import Stopped
from nnspec.sandbox.protocol import Fault

MAX_TEXT = 600
_OUT_OF_MEMORY = ("can't allocate memory", "not enough memory", "bad_alloc", "Cannot allocate mem")

Frames = list[tuple[FrameType, int]]


def own_frames(frames: Iterable[tuple[FrameType, int]], sources: Mapping[str, str]) -> Frames:
    """Keep the frames that run the student's code."""
    return [(frame, line) for frame, line in frames if frame.f_code.co_filename in sources]


def frames_of(error: BaseException, sources: Mapping[str, str]) -> Frames:
    """The student's frames in a traceback, outermost first."""
    return own_frames(traceback.walk_tb(error.__traceback__), sources)


def owner(frame: FrameType) -> str:
    """The top-level function or class that a frame belongs to."""
    return frame.f_code.co_qualname.partition(".")[0]


def source_line(sources: Mapping[str, str], file: str, line: int) -> str:
    lines = sources[file].split("\n")
    return next(itertools.islice(lines, max(line - 1, 0), None), "").strip()[:200]


def place(sources: Mapping[str, str], file: str, line: int, function: str) -> str:
    """Two lines: where, and what stands there."""
    inside = "" if function == "<module>" else f", in {function}"
    return f"{file}, line {line}{inside}:\n    {source_line(sources, file, line)}"


def cause(error: BaseException) -> tuple[Fault, str]:
    """The status that an exception earns, and one sentence about it."""
    if isinstance(error, Stopped):
        return error.status, str(error)
    if isinstance(error, SystemExit):
        return "error", "sys.exit() was called (SystemExit), which ends the program"
    if isinstance(error, RecursionError):
        return "error", "RecursionError: the recursion does not end"
    try:
        detail = (error.msg if isinstance(error, SyntaxError) else str(error))[:MAX_TEXT]
    except Exception:
        detail = ""
    detail = detail.encode(errors="replace").decode()
    text = f"{type(error).__name__}: {detail}".removesuffix(": ")
    if isinstance(error, MemoryError) or any(sign in detail for sign in _OUT_OF_MEMORY):
        return "memory", f"Ran out of memory ({text})"
    if "can't start new thread" in detail:
        return "error", f"{text} (graded code runs in one thread)"
    return "error", text

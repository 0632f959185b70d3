"""One running sandbox, seen from outside: its channel, its clock and its scratch folder."""

import contextlib
import itertools
import os
import re
import secrets
import shutil
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
import psutil

from nnspec.errors import GraderFault
from nnspec.intake.assignment import Limits
from nnspec.judge.launch import Launcher
from nnspec.sandbox import protocol
from nnspec.sandbox.hazards import timed_out
from nnspec.sandbox.protocol import HEADER, MAX_FRAME, PROGRESS, Fault, Request, Setup, Work

TICK = 0.05
MAX_FILES = 1000
MAX_THREADS = 64
_START_SECONDS = 120
_WALL_FACTOR = 100
"""If a request takes this many times its CPU limit, the machine is at fault."""
_FRAME = re.compile(r'File "(.+)", line (\d+) in (.+)')
_encode = msgspec.msgpack.Encoder().encode


class Ended(Exception):
    """The sandbox died or had to be stopped."""

    def __init__(self, status: Fault, text: str) -> None:
        super().__init__(text)
        self.status, self.text = status, text
        self.statement: tuple[str, int] | None = None
        """The top-level statement that was running, if it is to blame."""
        self.call = 0
        self.frame: tuple[str, int, str] | None = None
        """The student's innermost file, line and function."""


class Sandbox:
    def __init__(self, launcher: Launcher, work: Work, limits: Limits) -> None:
        self._launcher, self._limits, self._files = launcher, limits, list(work.sources)
        self._scratch, self._progress = launcher.folder / "scratch", launcher.folder / "progress"
        for entry in list(os.scandir(self._scratch)):
            shutil.rmtree(entry) if entry.is_dir(follow_symlinks=False) else os.unlink(entry)
        self._progress.write_bytes(bytes(PROGRESS.size))
        self.pid, self._channel = launcher.start()
        self._running = True
        self._channel.settimeout(TICK)
        try:
            self._process = psutil.Process(self.pid)
            setup = Setup(work, limits.memory_mb, limits.disk_mb)
            if failure := self._exchange(setup, self._starting()):
                raise Ended("error", failure.decode())
            self._cpu = self._read_cpu()
        except (Ended, psutil.Error) as error:
            self.close()
            raise GraderFault(f"The sandbox could not be set up: {error}") from error

    def close(self) -> int:
        """End the process, and return its exit code."""
        if self._running:
            self._running = False
            self._code = self._launcher.stop()
            self._channel.close()
        return self._code

    def ask(
        self, request: Request, seconds: float, per_statement: float = 0
    ) -> tuple[bytes, float]:
        """Return the reply and the CPU time that it took. If `Ended` is raised, all is closed."""
        meter = _Meter(self, seconds, per_statement)
        try:
            reply = self._exchange(request, meter.check)
            meter.check(waited=False)
        except Ended as ended:
            self._investigate(ended)
            raise
        return reply, meter.used

    def _starting(self) -> Callable[[bool], None]:
        deadline = time.monotonic() + _START_SECONDS

        def check(waited: bool) -> None:
            if time.monotonic() > deadline:
                raise Ended("timeout", "it did not answer")

        return check

    def _exchange(self, request: Request, check: Callable[[bool], None]) -> bytes:
        """Send a frame and read its reply. Whatever else the student wrote is passed over."""
        token, payload = secrets.token_bytes(protocol.TOKEN_BYTES), _encode(request)
        unsent = memoryview(HEADER.pack(token, len(payload)) + payload)
        received, checked = bytearray(), time.monotonic()
        while True:
            waited = False
            try:
                if unsent:
                    unsent = unsent[self._channel.send(unsent) :]
                else:
                    chunk = self._channel.recv(1 << 18)
                    if not chunk:
                        raise ConnectionError
                    received += chunk
            except TimeoutError:
                waited = True
            except ConnectionError:
                raise self._death() from None
            if not received.startswith(token):
                start = received.find(token)
                del received[: start if start >= 0 else -len(token)]
            if len(received) >= HEADER.size:
                size = HEADER.unpack_from(received)[1]
                if size > MAX_FRAME:
                    raise Ended("error", "The code wrote to the grader's channel")
                if len(received) >= HEADER.size + size:
                    return bytes(memoryview(received)[HEADER.size : HEADER.size + size])
            if waited or time.monotonic() - checked > TICK:
                check(True)
                checked = time.monotonic()

    def _death(self) -> Ended:
        """Say how the process ended, now that its channel is closed."""
        with contextlib.suppress(psutil.Error):
            for _ in range(1000):
                if self._process.status() == psutil.STATUS_ZOMBIE:
                    break
                time.sleep(0.001)
            else:
                return Ended("error", "The code closed the grader's channel")
        code = self.close()
        if code == protocol.OUT_OF_MEMORY:
            return Ended("memory", f"Ran out of memory (the limit is {self._limits.memory_mb} MB)")
        if code >= 0:
            return Ended("error", f"The process ended in the middle, with exit code {code}")
        if -code in (signal.SIGKILL, signal.SIGTERM):
            # Confined code cannot send signals, so the machine or a person did this.
            raise GraderFault(
                "The sandbox was killed from outside. Is the machine short of memory?"
            )
        return Ended("error", f"The process crashed ({signal.strsignal(-code)})")

    def _read_cpu(self) -> float:
        times = self._process.cpu_times()
        return times.user + times.system

    def _read_progress(self) -> tuple[tuple[str, int] | None, int, str]:
        with self._progress.open("rb") as file:
            data = file.read(1 << 16).ljust(PROGRESS.size, b"\0")
        index, line, call = PROGRESS.unpack_from(data)
        statement = (self._files[index], line) if line and 0 <= index < len(self._files) else None
        return statement, call, data[PROGRESS.size :].decode(errors="replace")

    def _check_disk(self, thorough: bool) -> None:
        with os.scandir(self._scratch) as listing:
            entries = list(itertools.islice(listing, MAX_FILES + 1))
        size = 0
        for entry in entries:
            with contextlib.suppress(FileNotFoundError):
                size += entry.stat(follow_symlinks=False).st_size
        if thorough and sys.platform == "linux":
            # A deleted file takes up room while it is open, or mapped into memory.
            with contextlib.suppress(OSError):
                for entry in os.scandir(f"/proc/{self.pid}/fd"):
                    status = entry.stat()
                    size += status.st_size if status.st_nlink == 0 else 0
                if b"(deleted)" in (maps := Path(f"/proc/{self.pid}/maps").read_bytes()):
                    pinned = re.findall(re.escape(bytes(self._scratch)) + rb"/.* \(deleted\)", maps)
                    size += len(pinned) * (self._limits.disk_mb << 20)
        if len(entries) > MAX_FILES or size > self._limits.disk_mb << 20:
            limit = f"{self._limits.disk_mb} MB or {MAX_FILES:,} files"
            raise Ended("error", f"The code wrote more than {limit} to disk")

    def _investigate(self, ended: Ended) -> None:
        """Find out where the process was, then close it."""
        ended.statement, ended.call, _ = self._read_progress()
        if self._running and sys.platform != "win32":
            with contextlib.suppress(psutil.Error):
                self._process.send_signal(signal.SIGUSR1)  # It answers by writing out its stack.
                for _ in range(200):
                    if " in serve" in self._read_progress()[2]:
                        break
                    time.sleep(0.005)
        self.close()
        frames = [(f, int(n), name) for f, n, name in _FRAME.findall(self._read_progress()[2])]
        ended.frame = next((frame for frame in frames if frame[0] in self._files), None)


class _Meter:
    """Holds one request to its limits. Waiting for a busy machine never counts; sleeping does."""

    def __init__(self, sandbox: Sandbox, seconds: float, per_statement: float) -> None:
        self._sandbox, self._seconds, self._per_statement = sandbox, seconds, per_statement
        self._deadline = time.monotonic() + _WALL_FACTOR * max(seconds, 1)
        self._statement: tuple[str, int] | None = None
        self._statement_began = self._asleep = self.used = 0.0

    def check(self, waited: bool) -> None:
        sandbox, before = self._sandbox, self.used
        try:
            cpu = sandbox._read_cpu()
            threads = sandbox._process.num_threads() if waited else 0
            is_idle = waited and cpu == sandbox._cpu and self._is_blocked()
        except psutil.Error:
            return
        self._asleep += TICK * is_idle
        self.used += cpu - sandbox._cpu + TICK * is_idle
        sandbox._cpu = cpu
        sandbox._check_disk(thorough=waited)
        if threads > MAX_THREADS:
            raise Ended("error", f"The code started more than {MAX_THREADS} threads")
        if waited and self._per_statement:
            if (statement := sandbox._read_progress()[0]) != self._statement:
                self._statement, self._statement_began = statement, before
            if self.used - self._statement_began > self._per_statement:
                raise Ended("timeout", self._why())
        if self.used > self._seconds:
            raise TooSlowOverall("timeout", self._why())
        if waited and time.monotonic() > self._deadline:
            raise GraderFault("The machine was too busy to give the code its CPU time.")

    def _is_blocked(self) -> bool:
        return sys.platform == "win32" or self._sandbox._process.status() in (
            psutil.STATUS_SLEEPING,
            psutil.STATUS_STOPPED,
        )

    def _why(self) -> str:
        return timed_out(self._sandbox._limits.cpu_seconds, self._asleep > self.used / 2)


class TooSlowOverall(Ended):
    """The request as a whole ran out of time, not one statement of it."""

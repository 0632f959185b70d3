"""Find each student's folder and read the Python files in it."""

import dataclasses
import os
from collections.abc import Collection, Iterator
from pathlib import Path

from nnspec.errors import NnspecError

MAX_FILE_BYTES = 1 << 20
MAX_TOTAL_BYTES = 16 << 20
MAX_ENTRIES = 20_000
MAX_DEPTH = 8
_NOT_WORK = {"__MACOSX", "__pycache__", "node_modules", "site-packages"}
_FROM_HANDOUT = {"nnspec", "spec_tests", "failures"}
_PACKED = (".zip", ".ipynb", ".tar", ".gz", ".tgz", ".rar", ".7z")


class Unreadable(NnspecError):
    """Work that cannot be graded as it stands. It needs a person, and is not a zero."""


@dataclasses.dataclass(frozen=True)
class Submission:
    id: str
    origin: Path | dict[str, str]
    """A folder, or the text of each file."""

    def sources(self, modules: Collection[str]) -> dict[str, str]:
        return self.origin if isinstance(self.origin, dict) else read(self.origin, modules)


def find(folder: Path, single: bool, leave_out: Path) -> list[Submission]:
    """One submission for each entry of `folder` that could be a student's."""
    if not folder.is_dir():
        problem = "is not a folder. Unpack it first" if folder.exists() else "does not exist"
        raise NnspecError(f"{folder} {problem}.")
    if single:
        return [Submission(_text(folder.resolve().name), folder)]
    entries = [
        entry
        for entry in sorted(folder.iterdir())
        if not _is_clutter(entry.name)
        and entry.resolve() != leave_out.resolve()
        and (entry.is_dir() or entry.name.lower().endswith((".py", *_PACKED)))
    ]
    if not any(entry.is_dir() for entry in entries):
        raise NnspecError(
            f"{folder} holds no student folders. Give each student a folder, "
            "or add --single if this is one student's work."
        )
    return [Submission(_text(entry.name), entry) for entry in entries]


def _text(name: str) -> str:
    return name.encode(errors="backslashreplace").decode()


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name in _NOT_WORK


def _walk(folder: Path) -> Iterator[Path]:
    """Every file, the shallowest first. Links are listed but never followed."""
    level, seen = [folder], 0
    for _ in range(MAX_DEPTH):
        parents, level = level, []
        for parent in parents:
            for entry in sorted(parent.iterdir()):
                if (seen := seen + 1) > MAX_ENTRIES:
                    raise Unreadable(f"The folder holds more than {MAX_ENTRIES:,} files.")
                if _is_clutter(entry.name) or entry.name in _FROM_HANDOUT:
                    continue
                if entry.is_symlink() or not entry.is_dir():
                    yield entry
                elif not os.path.lexists(entry / "pyvenv.cfg"):
                    level.append(entry)


def read(folder: Path, modules: Collection[str]) -> dict[str, str]:
    """Read the work in `folder`, or in the subfolder where the files of `modules` are."""
    if not folder.is_dir():
        raise Unreadable("This is a file. Unpack it or put it into a folder of its own.")
    try:
        return _read(folder, {f"{module}.py".lower(): f"{module}.py" for module in modules})
    except OSError as error:
        raise Unreadable(f"Cannot read {error.filename}: {error.strerror}.") from error


def _read(folder: Path, expected: dict[str, str]) -> dict[str, str]:
    files = list(_walk(folder))
    chosen: dict[str, Path] = {}
    for path in files:
        if name := expected.get(path.name.lower()):
            other = chosen.setdefault(name, path)
            is_rival = other != path and len(other.parts) == len(path.parts)
            if is_rival and _source(other) != _source(path):
                first, second = other.relative_to(folder), path.relative_to(folder)
                raise Unreadable(f"Both {first} and {second} could be {name}. Remove one.")
    others = [path for path in files if path not in chosen.values()]
    for path in others:
        name = path.name.lower()
        meant = [e for key, e in expected.items() if name.startswith(key.removesuffix(".py"))]
        misnamed = ".py" in name and meant and not any(e in chosen for e in meant)
        if misnamed or (not chosen and name.endswith((".py", *_PACKED))):
            raise Unreadable(
                f"There is no {(meant or [*expected.values()])[0]}, but there is "
                f"{path.relative_to(folder)}. Unpack, export or rename it."
            )
    root = next(iter(chosen.values()), folder / "nothing").parent
    for path in others:
        is_helper = path.suffix == ".py" and path.is_relative_to(root) and not path.is_symlink()
        if is_helper and path.is_file() and path.stat().st_size <= MAX_FILE_BYTES:
            chosen.setdefault(_text(path.relative_to(root).as_posix()), path)
    if sum(path.lstat().st_size for path in chosen.values()) > MAX_TOTAL_BYTES:
        raise Unreadable(f"The Python files come to more than {MAX_TOTAL_BYTES >> 20} MB.")
    return {name: _source(path) for name, path in chosen.items()}


def _source(path: Path) -> str:
    if path.is_symlink() or not path.is_file():
        raise Unreadable(f"{path.name} is a link or a special file, and those are never read.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise Unreadable(f"{path.name} is larger than {MAX_FILE_BYTES >> 20} MB.")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise Unreadable(
            f"{path.name} is not UTF-8 text, so Python cannot run it. Save it as UTF-8."
        )
    return text

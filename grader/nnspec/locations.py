"""Where nnspec's own files are."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent


def default_course() -> Path:
    """The course that ships with nnspec: inside an installed package, or around a checkout's."""
    return PACKAGE / "course" if (PACKAGE / "course").is_dir() else PACKAGE.parents[1]

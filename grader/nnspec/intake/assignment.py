"""assignment.toml."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from nnspec.errors import NnspecError, unknown

FILE_NAME = "assignment.toml"


class Limits(msgspec.Struct, frozen=True):
    cpu_seconds: Annotated[float, Meta(gt=0, le=3600)] = 10
    memory_mb: Annotated[int, Meta(ge=64, le=1 << 20)] = 2048
    disk_mb: Annotated[int, Meta(ge=1, le=1 << 20)] = 64


class Assignment(msgspec.Struct, frozen=True):
    title: str = "Assignment"
    exercises: Annotated[list[str], Meta(min_length=1)] | None = None
    cases: Annotated[int, Meta(ge=1, le=10_000)] = 50
    gpu: bool = False
    """Whether the tests on a real GPU carry points."""
    points: dict[str, Annotated[float, Meta(ge=0, le=1e6)]] = {}
    limits: Limits = Limits()


def read(path: Path | None) -> Assignment:
    """Read the file, or return the defaults if there is none to read."""
    if path is None:
        return Assignment()
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        _refuse_unknown(table, Assignment, "key")
        _refuse_unknown(table.get("limits"), Limits, "key in [limits]:")
        for name, value in _as_table(table.get("points")).items():
            if isinstance(value, bool) or not isinstance(value, int | float) or not value >= 0:
                raise NnspecError(
                    f"In [points], {name} must be a number, 0 or more, not {value!r}. "
                    "Keys that are not points belong above the [points] line."
                )
        return msgspec.convert(table, Assignment)
    except OSError as error:
        raise NnspecError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise NnspecError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, NnspecError) as error:
        raise NnspecError(f"{path}: {str(error).replace('`$.', '`')}") from error


def _as_table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _refuse_unknown(table: Any, struct: type[msgspec.Struct], kind: str) -> None:
    for key in _as_table(table):
        if key not in struct.__struct_fields__:
            if key in Limits.__struct_fields__:
                raise NnspecError(f"{key} belongs under [limits].")
            if key in Assignment.__struct_fields__:
                raise NnspecError(f"{key} belongs at the top, above [limits].")
            raise unknown(kind, key, struct.__struct_fields__)

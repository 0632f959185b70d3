"""A notebook's code cells as one Python file."""

import re
from pathlib import Path

import msgspec

from nnspec.errors import Unreadable

MAX_BYTES = 64 << 20
_OURS = re.compile(r"""^(check\(["']\w+["']\)|[ \t]*(%%?|!)[a-z]+( .*)?)$""", re.MULTILINE)
"""The handout's own lines and IPython's commands, which mean nothing to the grader."""


class _Cell(msgspec.Struct):
    cell_type: str
    source: str | list[str] = ""


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


def code_of(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise Unreadable(f"{path.name} is larger than {MAX_BYTES >> 20} MB. Clear its outputs.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        cells = msgspec.json.decode(text, type=_Notebook).cells
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise Unreadable(f"{path.name} is not a notebook of format 4: {error}") from error
    texts = ["".join(cell.source) for cell in cells if cell.cell_type == "code"]
    code = "\n\n\n".join(text for text in texts if "nnspec.testing.notebook" not in text)
    return _OURS.sub(lambda line: _passed_over(line[0]), code.replace("\r\n", "\n")) + "\n"


def _passed_over(line: str) -> str:
    return line[: len(line) - len(line.lstrip())] + "pass"

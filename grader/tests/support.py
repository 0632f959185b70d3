"""Submissions for the engine's tests."""

import textwrap
from pathlib import Path

from nnspec.authoring.template import read_reference

ROOT = Path(__file__).parents[2]
REFERENCE = read_reference(ROOT / "reference")
HOMEWORK = ["hard_tanh", "relu", "softmax"]
IMPORTS = "import os, sys, time, ctypes\nimport torch\n"


def submission(relu="return x.clamp(min=0)", before="", between="", after=""):
    """activations.py with three right answers, unless the arguments spoil it."""
    return f"""{IMPORTS}{before}


def hard_tanh(x):
    return x.clamp(-1, 1)


{between}


def relu(x):
{textwrap.indent(relu, "    ")}


def softmax(x, dim=-1):
    return (x - x.logsumexp(dim, keepdim=True)).exp()


{after}
"""


def line_of(text, source):
    return source[: source.rindex(text)].count("\n") + 1


def statuses(result):
    return {name: exercise.status for name, exercise in result.exercises.items()}


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder

"""A made-up class of 30 for `nnspec demo`: edits of the reference, none of it anyone's work."""

import random
from pathlib import Path

from nnspec.authoring.mistakes import read_mistakes
from nnspec.authoring.template import read_reference, stubs, with_body

MODULES = ["activations", "mlp", "convolution"]
ASSIGNMENT = """\
title = "nnspec demo"
exercises = ["activations", "mlp", "convolution"]

[limits]
cpu_seconds = 2
"""
_RELU_BODIES = {
    "endless-loop": "while True:\n    pass",
    "exits": "import os\nos._exit(0)",
    "huge-allocation": "return torch.empty(10**15)",
    "syntax-error": "return x.clamp(min=0",
    "equals-everything": "from unittest.mock import ANY\nreturn ANY",
    "prints-a-lot": "print('debug ' * 200_000)\nreturn x.clamp(min=0)",
}
_OPENINGS = {
    "absent-package": "import a_package_that_is_not_installed",
    "waits-for-input": "name = input('Your name? ')",
}


def sample_class(folder: Path) -> dict[str, dict[str, str]]:
    """The files of each student, whose id says what they did."""
    every_file = read_reference(folder)
    reference = {f"{module}.py": every_file[f"{module}.py"] for module in MODULES}
    activations, blank = reference["activations.py"], stubs(reference)
    work = [("right", reference)] * 6 + [("blank", blank), ("empty-folder", {})]
    work.append(("first-file-only", blank | {"activations.py": activations}))
    for mistake in random.Random(0).sample(read_mistakes(folder, MODULES), 13):
        work.append((f"{mistake.exercise}-{mistake.name}", mistake.apply(reference)))
    for name, body in _RELU_BODIES.items():
        work.append((name, reference | {"activations.py": with_body(activations, "relu", body)}))
    for name, opening in _OPENINGS.items():
        work.append((name, reference | {"activations.py": f"{opening}\n{activations}"}))
    return {f"{number:02}-{name}": files for number, (name, files) in enumerate(work, 1)}

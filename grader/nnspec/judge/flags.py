"""Signs that code interferes with the watch for forbidden calls. They never change a grade."""

import re
from collections.abc import Mapping

SWITCHED_OFF = "The watch for forbidden calls was switched off while {} ran."
_SUSPECT = re.compile(
    r"^[^#\n]*?\b([gs]etprofile|DisableTorchFunction\w*|_?(?:pop|len)_torch_function_stack"
    r"|_pop_mode\w*|nnspec\.sandbox)\b",
    re.MULTILINE,
)


def suspect_lines(sources: Mapping[str, str]) -> list[str]:
    """The first such line of each file."""
    flags = []
    for file, text in sources.items():
        if found := _SUSPECT.search(text):
            line = text.count("\n", 0, found.end()) + 1
            flags.append(f"{file}, line {line} uses {found[1]}, which can hide forbidden calls.")
    return flags

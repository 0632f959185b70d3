"""Decide which of a submission's files holds each exercise."""

import re
from collections.abc import Collection, Mapping

from nnspec.errors import Unreadable
from nnspec.sandbox.protocol import Work

_DEFINITION = re.compile(r"^(?:def[ \t]+|class[ \t]+|(?=\w+[ \t]*=))(\w+)", re.MULTILINE)
_DOCSTRING = re.compile(r'''""".*?"""''', re.DOTALL)


def _is_stub(definition: str) -> bool:
    """Whether it, or a method of it, has the stub's raise and returns nothing."""
    functions = _DOCSTRING.sub("", definition).split("\n    def ")
    return any(
        re.search(r" raise NotImplementedError$", code, re.MULTILINE)
        and not re.search(r"\breturn\b", code)
        for code in functions
    )


def written(source: str) -> dict[str, str]:
    """The text of each top-level definition that is not a stub. Nothing is parsed or run."""
    _, *parts = _DEFINITION.split(source)
    last = dict(zip(parts[::2], parts[1::2], strict=True))
    return {name: text for name, text in last.items() if not _is_stub(text)}


def arrange(sources: dict[str, str], homes: Mapping[str, str], wanted: Collection[str]) -> Work:
    """An exercise counts where it belongs. If it is not written there, it counts where it is."""
    found = {file: written(text) for file, text in sources.items() if "/" not in file}
    actual = dict(homes)
    for name in wanted:
        home = f"{homes[name]}.py"
        # Elsewhere, `name = ...` is more likely an experiment's variable than the exercise.
        others = [f for f in found if found[f].get(name, "").lstrip().startswith(("(", ":"))]
        if name in found.get(home, ()) or any(
            _imports(sources.get(home, ""), file) for file in others
        ):
            continue
        if len({found[file][name].strip() for file in others}) > 1:
            raise Unreadable(f"{name} is written in {' and in '.join(others)}. Keep one.")
        if others:
            actual[name] = others[0].removesuffix(".py")
    return Work(sources, actual)


def _imports(source: str, file: str) -> bool:
    module = re.escape(file.removesuffix(".py"))
    return re.search(rf"^from {module} import", source, re.MULTILINE) is not None

"""Known mistakes: small named edits of the reference, kept in `reference/mistakes/*.toml`."""

import tomllib
from pathlib import Path

import msgspec

from nnspec.authoring.template import spans
from nnspec.errors import AuthoringError


class Mistake(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    when: str
    """Completes the sentence "This is what you get when ...". It gives no solution away."""
    edits: list[tuple[str, str]]
    """Pairs of old and new text. The old stands exactly once in the exercise's solution."""
    exercise: str = ""
    file: str = ""

    def __str__(self) -> str:
        return f"{self.exercise}/{self.name}"

    def apply(self, reference: dict[str, str]) -> dict[str, str]:
        """The reference, with this mistake made."""
        source = reference[self.file]
        span = spans(source).get(self.exercise)
        if span is None:
            raise AuthoringError(f"The mistake {self} is for no exercise of {self.file}.")
        cut = span.start + max(source[span].find("# BEGIN SOLUTION"), 0)
        code = source[cut : span.stop]
        for old, new in self.edits:
            if code.count(old) != 1:
                raise AuthoringError(
                    f"The mistake {self} finds {old!r} {code.count(old)} times, not once."
                )
            code = code.replace(old, new)
        edited = source[:cut] + code + source[span.stop :]
        try:
            compile(edited, self.file, "exec")
        except SyntaxError as error:
            raise AuthoringError(f"The mistake {self} is not valid Python: {error}") from error
        return {**reference, self.file: edited}


def read_mistakes(reference: Path, modules: list[str]) -> list[Mistake]:
    mistakes = []
    for module in modules:
        path = reference / "mistakes" / f"{module}.toml"
        try:
            table = tomllib.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
            for exercise, found in msgspec.convert(table, dict[str, list[Mistake]]).items():
                if len({mistake.name for mistake in found}) < len(found):
                    raise AuthoringError(f"{path}: two mistakes of {exercise} have one name.")
                for mistake in found:
                    mistake.exercise, mistake.file = exercise, f"{module}.py"
                mistakes += found
        except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
            raise AuthoringError(f"{path}: {error}") from error
    return mistakes

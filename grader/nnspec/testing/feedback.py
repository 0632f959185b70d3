"""Put a failure into words: the property, the call, what went wrong, and the hint."""

import re
import textwrap

from nnspec.testing.compare import show
from nnspec.testing.exercise import Property
from nnspec.testing.replay import Failure
from nnspec.testing.reproduce import call_source

MAX_CALL = 500
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Show control characters as escapes, so that a student's text cannot drive a terminal."""
    text = _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
    return text.encode(errors="backslashreplace").decode()


def explain(prop: Property, failure: Failure) -> str:
    if failure.status == "missing":
        return printable(failure.text)
    parts = [prop.title]
    for request in failure.requests[:2]:
        code = call_source(request)
        code = code if len(code) <= MAX_CALL else call_source(request, brief=True)
        parts.append(f">>> {code[:MAX_CALL]}{'...' * (len(code) > MAX_CALL)}")
    parts += [f"returned  {show(result)}" for result in failure.results[:2]]
    parts.append(failure.text)
    if prop.hint and failure.wants_hint:
        parts.append(textwrap.fill(f"Hint: {prop.hint}", 96))
    return printable("\n".join(parts))

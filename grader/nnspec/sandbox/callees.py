"""Find out which other exercises a student's exercise builds on."""

import functools
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from nnspec.sandbox.loader import Loader

_MAX_OBJECTS = 10_000


def exercises_used(loader: Loader, name: str) -> list[str]:
    """The earlier exercises that `name` refers to, directly or not, under whatever alias."""
    homes = list(loader.work.homes)
    defined = {each: loader.defined(each) for each in homes[: homes.index(name)]}
    queue = [loader.defined(name)]
    seen = {id(queue[0])}
    absent: set[str] = set()
    for value in queue:
        for other in _refers_to(value, loader, absent):
            if id(other) not in seen and len(queue) < _MAX_OBJECTS:
                seen.add(id(other))
                queue.append(other)
    return [
        each
        for each, value in defined.items()
        if (each in absent if value is None else id(value) in seen)
    ]


def _refers_to(value: Any, loader: Loader, absent: set[str]) -> Iterator[Any]:
    if isinstance(value, FunctionType) and value.__code__.co_filename in loader.work.sources:
        names = set(_names(value.__code__))
        absent |= {n for n in names if loader.why_unbound(value.__code__.co_filename, n)}
        found = [value.__globals__[n] for n in names if n in value.__globals__]
        modules = [*found, *(loader.modules.get(n) for n in names)]
        for module in modules:
            if isinstance(module, ModuleType) and module in loader.modules.values():
                found += [vars(module)[n] for n in names if n in vars(module)]
        yield from [*found, *(value.__defaults__ or ())]
    elif isinstance(value, type) and value.__module__ in loader.modules:
        yield from [*vars(value).values(), *value.__bases__]
    elif type(value) in (dict, list, tuple):
        yield from value.values() if isinstance(value, dict) else value
    elif isinstance(value, functools.partial):
        yield value.func
    elif isinstance(value, staticmethod | classmethod):
        yield value.__func__


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)

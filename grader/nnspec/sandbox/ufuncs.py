"""Make calls of NumPy's and SciPy's ufuncs visible: no hook of Python's reports them."""

import fnmatch
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

import numpy as np

listeners: list[Callable[[str, str], None]] = []
"""Each is told the library and the name."""


class _Announced:
    def __init__(self, library: str, name: str, ufunc: np.ufunc) -> None:
        self._library, self._name, self._ufunc = library, name, ufunc

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        for listener in listeners:
            listener(self._library, self._name)
        return self._ufunc(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_ufunc"), name)


def announce(module: ModuleType | None, forbidden: Sequence[str]) -> None:
    """Wrap those of the module's ufuncs that some exercise forbids."""
    if module is None:
        return
    library = module.__name__.partition(".")[0]
    names = [name for name, value in vars(module).items() if isinstance(value, np.ufunc)]
    for pattern in (
        each.partition(".")[2] for each in forbidden if each.startswith((library, "*"))
    ):
        for name in fnmatch.filter(names, pattern):
            if isinstance(ufunc := vars(module)[name], np.ufunc):
                setattr(module, name, _Announced(library, name, ufunc))


def announce_loaded(forbidden: Sequence[str]) -> None:
    announce(np, forbidden)
    announce(sys.modules.get("scipy.special"), forbidden)


def announcing_spec(name: str, path: Any, forbidden: Sequence[str]) -> ModuleSpec | None:
    """The module's usual spec, with `announce` to follow its import."""
    spec = PathFinder.find_spec(name, path)
    if spec and spec.loader:
        run = spec.loader.exec_module

        def exec_module(module: ModuleType) -> None:
            run(module)
            announce(module, forbidden)

        spec.loader.exec_module = exec_module  # type: ignore[method-assign]
    return spec

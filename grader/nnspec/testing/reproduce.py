"""Write a recorded call as Python that a student can run."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from nnspec.sandbox import wire
from nnspec.sandbox.recipes import Call, Model, Seeded, SeededRandom, Table, Target, leaves
from nnspec.testing.compare import dtype_name, is_array


def strided(leaf: Any) -> Any:
    """The same values, with the axes reversed in memory and a gap after each element."""
    if not is_array(leaf) or leaf.ndim == 0:
        return leaf
    values = leaf.numpy() if isinstance(leaf, torch.Tensor) else leaf
    view = np.zeros((*values.shape[::-1], 2), values.dtype)[..., 0].T
    view[...] = values
    return torch.from_numpy(view) if isinstance(leaf, torch.Tensor) else view


def loaded(model: torch.nn.Module, state: dict[str, torch.Tensor]) -> torch.nn.Module:
    model.load_state_dict(state)
    return model


def script(requests: Sequence[bytes], homes: Mapping[str, str]) -> str:
    """A program that repeats the calls and prints their results."""
    imports, calls = {}, []
    for request in requests:
        observer, *parts = wire.decode(request)
        for part in leaves(parts):
            if isinstance(part, Target | Model):
                imports[part.name] = homes[part.name]
            if isinstance(part, Model):
                calls.append(f"torch.manual_seed({part.seed})")
        if observer is not None:
            module, _, name = observer.partition(".")
            is_ours = module in ("observers", "device", "gpu")
            imports[name] = f"{'nnspec.sandbox' if is_ours else 'spec_tests.observers'}.{module}"
        calls.append(f"print({call_source(request)})")
    lines = ["import random", "", "import numpy as np", "import torch", ""]
    lines += ["from nnspec.testing import Table, call", f"from {__name__} import loaded, strided"]
    lines += [f"from {module} import {name}" for name, module in imports.items()]
    return "\n".join([*lines, "", *calls, ""])


def call_source(request: bytes, brief: bool = False) -> str:
    """Python that repeats a call. If `brief`, large arrays are given by shape only."""
    observer, callee, args, kwargs = wire.decode(request)
    if observer is None:
        return _called(_literal(callee, brief), args, kwargs, brief)
    return _called(observer.partition(".")[2], (callee, *args), kwargs, brief)


def is_plain(request: bytes, longest: int) -> bool:
    """Whether the call is short, and runs when pasted below the student's own imports."""
    code = call_source(request)
    needs_ours = any(f"{name}(" in code for name in ("loaded", "strided", "Table"))
    return wire.decode(request)[0] is None and len(code) <= longest and not needs_ours


def _called(name: str, args: Any, kwargs: dict[str, Any], brief: bool) -> str:
    parts = [_literal(value, brief) for value in args]
    parts += [f"{key}={_literal(value, brief)}" for key, value in kwargs.items()]
    return f"{name}({', '.join(parts)})"


def _literal(value: Any, brief: bool) -> str:
    match value:
        case Target():
            return value.name
        case Model():
            return _model(value, brief)
        case Seeded():
            return f"torch.Generator().manual_seed({value.seed})"
        case SeededRandom():
            return f"random.Random({value.seed})"
        case Call():
            return _called("call", value.args, value.kwargs, brief)
        case Table():
            return "<table>" if brief else _called("Table", dataclasses.astuple(value), {}, brief)
        case list() | tuple():
            items = ", ".join(_literal(item, brief) for item in value)
            return (
                f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
            )
        case dict():
            pairs = (f"{_literal(k, brief)}: {_literal(v, brief)}" for k, v in value.items())
            return f"{{{', '.join(pairs)}}}"
        case float() if not math.isfinite(value):
            return f"float('{value}')"
    return _array(value, brief) if is_array(value) else repr(value)


def _model(model: Model, brief: bool) -> str:
    code = _called(model.name, model.args, model.kwargs, brief)
    if model.dtype != torch.float32:
        code += f".to({model.dtype})"
    if model.state is not None:
        code = f"loaded({code}, {'<weights>' if brief else _literal(model.state, brief)})"
    code += ".train()" if model.training else ".eval()"
    return f"{code}.{model.attribute}" if model.attribute else code


def _array(array: Any, brief: bool) -> str:
    is_tensor, dtype = isinstance(array, torch.Tensor), dtype_name(array)
    values = array.numpy() if is_tensor else array
    if brief and values.size > 6:
        layout = "" if values.flags.c_contiguous else ", non-contiguous"
        return f"<{dtype} of shape {values.shape}{layout}>"

    def digits(part: Any) -> str:
        if part.ndim:
            return f"[{', '.join(map(digits, part))}]"
        return str(part) if math.isfinite(part) else f"float('{part}')"

    library, default = ("torch", "float32") if is_tensor else ("np", "float64")
    suffix = "" if dtype in (default, "int64", "bool") else f", dtype={library}.{dtype}"
    code = f"{'torch.tensor' if is_tensor else 'np.array'}({digits(values)}{suffix})"
    return code if values.flags.c_contiguous else f"strided({code})"

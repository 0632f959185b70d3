"""A GPU's rules without a GPU: tensors keep their values but are tagged as being on one."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from nnspec.sandbox.observers import Function, module_of, observer
from nnspec.sandbox.recipes import leaves, map_leaves

GPU = torch.device("cuda", 0)
_CPU = torch.device("cpu")
_TAG = "_on_emulated_gpu"
_MOVES = frozenset({"to", "cuda", "cpu", "type_as"})
_INDEXING = frozenset({"__getitem__", "__setitem__", "index_put", "index_put_"})
_FOLLOW_FIRST = frozenset(
    {"copy_", "expand_as", "view_as", "reshape_as", "new_tensor", "tensor_split", "__set__"}
    | {"_pack_padded_sequence", "_pad_packed_sequence", "tensor", "as_tensor"}
)
"""Operations that accept tensors on both devices."""
_NEED_CPU = frozenset({"numpy", "__array__"})
_PACKED = frozenset({"_pack_padded_sequence", "_pad_packed_sequence"})
_RECURRENT = frozenset({"lstm", "gru", "rnn_tanh", "rnn_relu"})


class _Generator(torch.Generator):
    device = GPU


def _on_gpu(tensor: Any) -> bool:
    return _TAG in getattr(tensor, "__dict__", ())


def _tag(value: Any) -> Any:
    for leaf in leaves(value):
        if isinstance(leaf, Tensor):
            leaf.__dict__[_TAG] = True
    return value


def _names_gpu(device: Any) -> bool:
    return isinstance(device, int) or str(device).startswith("cuda")


class EmulatedGpu(TorchFunctionMode):
    """Applies CUDA's rules for mixing devices: only 0-d and index tensors may stay on the CPU."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        name, kwargs = getattr(func, "__name__", ""), dict(kwargs or {})
        if name == "__get__":
            return _read(func, args[0])
        if name in _MOVES:
            return _move(name, args, kwargs)
        if name == "type" and _on_gpu(args[0]) and len(args) + len(kwargs) == 1:
            return func(*args).replace("torch.", "torch.cuda.")
        if name == "type" and args[1:] and isinstance(args[1], str):
            moved = _move("cuda" if "cuda" in args[1] else "cpu", args[:1], {})
            with_dtype = func(moved, args[1].replace("cuda.", ""))
            return _tag(with_dtype) if _on_gpu(moved) else with_dtype
        tensors = [leaf for leaf in leaves((args, kwargs)) if isinstance(leaf, Tensor)]
        on_gpu = any(map(_on_gpu, tensors))
        if name in _FOLLOW_FIRST:
            on_gpu = bool(args) and _on_gpu(args[0])
        elif on_gpu:
            _check_mixing(name, args, kwargs, tensors)
        if kwargs.get("device") is not None:
            on_gpu = _names_gpu(kwargs["device"])
            if on_gpu:
                kwargs["device"] = _CPU
        generator = kwargs.get("generator")
        if generator is not None and isinstance(generator, _Generator) != on_gpu:
            wanted = "cuda" if on_gpu else "cpu"
            raise RuntimeError(
                f"Expected a '{wanted}' generator but found '{generator.device.type}'"
            )
        result = func(*args, **kwargs)
        if name in ("tensor", "as_tensor") and result is args[0] and _on_gpu(result) != on_gpu:
            result = result.clone()
        if on_gpu:
            _tag(result[0] if name in _PACKED else result)
        return result


def _read(getter: Any, tensor: Tensor) -> Any:
    if not _on_gpu(tensor):
        return getter(tensor)
    answers = {"device": GPU, "is_cuda": True, "is_cpu": False}
    attribute = getattr(getter.__self__, "__name__", "")
    return answers[attribute] if attribute in answers else _tag(getter(tensor))


def _move(name: str, args: Any, kwargs: dict[str, Any]) -> Tensor:
    tensor, dtype = args[0], None
    to_gpu = {"cuda": True, "cpu": False}.get(name, _on_gpu(tensor))
    for option in [*args[1:], *kwargs.values()]:
        if isinstance(option, Tensor):
            to_gpu, dtype = _on_gpu(option), option.dtype
        elif isinstance(option, torch.dtype):
            dtype = option
        elif isinstance(option, str | int | torch.device) and not isinstance(option, bool):
            to_gpu = _names_gpu(option)
    moved = tensor.to(dtype or tensor.dtype, copy=to_gpu != _on_gpu(tensor) or "copy" in kwargs)
    return _tag(moved) if to_gpu else moved


def _check_mixing(name: str, args: Any, kwargs: dict[str, Any], tensors: list[Tensor]) -> None:
    if name in _NEED_CPU and not kwargs.get("force"):
        raise TypeError("can't convert cuda:0 device type tensor to numpy")
    if name in _INDEXING and _on_gpu(args[0]):
        return
    if name in _RECURRENT and isinstance(args[1], Tensor) and args[1].dtype == torch.int64:
        tensors = [tensor for tensor in tensors if tensor is not args[1]]  # packed batch sizes
    if any(tensor.ndim and not _on_gpu(tensor) for tensor in tensors):
        raise RuntimeError(
            f"Expected all tensors to be on the same device, but {name} got cuda:0 and cpu"
        )


def _moved(leaf: Any) -> Any:
    if isinstance(leaf, torch.Generator):
        return _Generator().manual_seed(leaf.initial_seed())
    return _tag(leaf)


@observer
def result_devices(function: Function, /, *args: Any, **kwargs: Any) -> list[str]:
    """Where each result tensor is when the model, arguments and generators are on a GPU."""
    if (module := module_of(function)) is not None:
        _tag([*module.parameters(), *module.buffers()])
    args, kwargs = map_leaves(_moved, (args, kwargs))
    with EmulatedGpu():
        result = function(*args, **kwargs)
        return [leaf.device.type for leaf in leaves(result) if isinstance(leaf, Tensor)]

"""Observers for a real GPU."""

from typing import Any

import torch
from torch import Tensor

from nnspec.sandbox.observers import Function, gradients, is_float, module_of, observer
from nnspec.sandbox.recipes import leaves, map_leaves

_STEPS = 5


def warm_up() -> None:
    """Start CUDA and its libraries, on nobody's CPU time. Raises if they do not work."""
    x = torch.ones(1, 1, 3, 3, device="cuda")
    gradients(lambda a: (torch.conv2d(a, a) @ a[..., :1, :]).sum(), x)[0].cpu()


def _moved(function: Function, device: str, arguments: Any) -> Any:
    def move(leaf: Any) -> Any:
        if isinstance(leaf, torch.Generator):
            return torch.Generator(device).manual_seed(leaf.initial_seed())
        return leaf.to(device) if isinstance(leaf, Tensor) else leaf

    if (module := module_of(function)) is not None:
        module.to(device)
    return map_leaves(move, arguments)


@observer
def run_on(
    function: Function, device: str, differentiable: bool, /, *args: Any, **kwargs: Any
) -> dict[str, Any]:
    """The result on `device` and where it lies. Also gradients, and for a model a few losses."""
    args, kwargs = _moved(function, device, (args, kwargs))
    result = function(*args, **kwargs)
    devices = [leaf.device.type for leaf in leaves(result) if isinstance(leaf, Tensor)]
    seen = {"devices": devices, "result": map_leaves(_copied, result)}
    if differentiable and any(map(is_float, leaves((args, kwargs)))):
        seen["gradients"] = gradients(function, *args, **kwargs)
    if differentiable and (module := module_of(function)) is not None:
        seen["losses"] = [_descend(function, module, args, kwargs) for _ in range(_STEPS)]
    return seen


def _copied(leaf: Any) -> Any:
    return leaf.detach().clone() if isinstance(leaf, Tensor) else leaf


def _descend(function: Function, module: torch.nn.Module, args: Any, kwargs: Any) -> float:
    """One small step towards outputs of 0."""
    module.zero_grad()
    outputs = filter(is_float, leaves(function(*args, **kwargs)))
    loss = torch.stack([output.square().mean() for output in outputs]).sum()
    loss.backward()
    for parameter in module.parameters():
        if parameter.grad is not None:
            parameter.data.sub_(parameter.grad.tanh(), alpha=1e-3)
    return loss.item()


@observer
def run_in_half(function: Function, device: str, /, *args: Any, **kwargs: Any) -> list[Tensor]:
    """The float tensors of the result, computed under float16 autocast."""
    args, kwargs = _moved(function, device, (args, kwargs))
    with torch.autocast(device, torch.float16):
        return [leaf.float() for leaf in leaves(function(*args, **kwargs)) if is_float(leaf)]

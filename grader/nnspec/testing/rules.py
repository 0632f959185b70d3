"""The rules for all exercises, checked once here. Together they weigh as one property."""

import dataclasses
from collections.abc import Callable
from typing import Any

import torch

from nnspec.sandbox import observers
from nnspec.sandbox.device import result_devices
from nnspec.sandbox.gpu import run_in_half, run_on
from nnspec.sandbox.recipes import Call, Model, Remote, Seeded, Target, leaves, map_leaves
from nnspec.testing.compare import (
    Mismatch,
    assert_close,
    assert_equal,
    dtype_name,
    is_array,
    without_nan,
)
from nnspec.testing.replay import oracle
from nnspec.testing.reproduce import strided

GPU = "cuda"
_STEP = 1e-7
_MODEST = 20
"""Inputs and results below this leave float16 room for the products in between."""


@dataclasses.dataclass(frozen=True)
class Rules:
    """For a class, each call starts with the model: `call(build("MLP", [2, 3]), x)`."""

    exercise: str
    oracle: Callable[..., Any] | None = None
    """A library routine with the same signature, for dtypes and gradients. Without one,
    gradients are compared with finite differences of the student's own function."""
    returns: Any = None
    """Without an oracle: the result's dtype, or a tuple with one for each array in it.
    `None` means the dtype of the first float argument."""
    skip: tuple[str, ...] = ()
    """The checks that do not apply, by name."""
    only: tuple[str, ...] = ()
    """The checks that apply, where few do."""
    scale: Callable[..., Any] | None = None
    """Takes a call's arguments and gives the `scale` for comparisons, if inputs can be large."""

    def checks(self) -> list[Callable[..., None]]:
        every: list[Callable[..., None]] = [
            self.dtype,
            self.device,
            self.unchanged,
            self.layout,
            self.stateless,
            self.gradient,
            self.gpu,
        ]
        names = [check.__name__ for check in every]
        if strange := {*self.skip, *self.only} - set(names):
            raise ValueError(f"no shared check is called {strange.pop()!r}; they are {names}")
        return [check for check in every if self._applies(check.__name__)]

    def _applies(self, name: str) -> bool:
        if name in self.skip:
            return False
        return self._applies("device") if name == "gpu" else name in (self.only or [name])

    def _split(self, call: Call) -> tuple[Remote, tuple[Any, ...], dict[str, Any]]:
        if call.args and isinstance(call.args[0], Model):
            return call.args[0], call.args[1:], call.kwargs
        return Target(self.exercise), call.args, call.kwargs

    def _scale(self, call: Call) -> Any:
        return self.scale(*call.args, **call.kwargs) if self.scale else 0

    def dtype(self, solution: Any, call: Call) -> None:
        """The result has the right dtype.

        Hint: A float result keeps its inputs' dtype. Give new arrays `dtype=x.dtype`.
        """
        callee, args, kwargs = self._split(call)
        result = callee(*args, **kwargs)
        if self.oracle:
            wanted = [x.dtype for x in leaves(oracle(self.oracle, *args, **kwargs)) if is_array(x)]
        else:
            floats = [x.dtype for x in leaves((args, kwargs)) if _is_float(x)]
            default = callee.dtype if isinstance(callee, Model) else next(iter(floats), None)
            given = self.returns if isinstance(self.returns, tuple) else (self.returns,)
            wanted = [default if dtype is None else dtype for dtype in given]
        arrays = [leaf for leaf in leaves(result) if is_array(leaf)]
        if not arrays:
            raise Mismatch(f"expected an array in the result, got {result!r:.200}")
        for index, array in enumerate(arrays):
            expected, actual = dtype_name(wanted[min(index, len(wanted) - 1)]), dtype_name(array)
            if actual != expected:
                which = f"array {index} of the result" if arrays[1:] else "result"
                raise Mismatch(f"{which}: expected dtype {expected}, got {actual}")

    def device(self, solution: Any, call: Call) -> None:
        """It works on a GPU, and the result stays there. (The GPU is emulated.)

        Hint: Give new tensors `device=x.device`, or make them with `x.new_zeros(...)`.
        """
        callee, args, kwargs = self._split(call)
        devices = result_devices(callee, *args, **kwargs)
        assert_equal(devices, ["cuda"] * len(devices), what="device of the result")

    def unchanged(self, solution: Any, call: Call) -> None:
        """The arguments are left as they were.

        Hint: `x += y`, `x[i] = y`, `list.sort()` and methods ending in `_` change their object.
        """
        callee, args, kwargs = self._split(call)
        after = observers.arguments_after(callee, *args, **kwargs)
        before = map_leaves(observers.contents, (args, kwargs))
        assert_equal(after[0], before[0], what="after the call, argument")
        assert_equal(after[1], before[1], what="after the call, argument")

    def layout(self, solution: Any, call: Call) -> None:
        """Non-contiguous inputs, such as a transposed or sliced tensor, give the same result.

        Hint: `view` needs contiguous memory and `reshape` does not.
        """
        callee, args, kwargs = self._split(call)
        strided_args, strided_kwargs = map_leaves(strided, (args, kwargs))
        results = callee(*strided_args, **strided_kwargs), callee(*args, **kwargs)
        assert_close(*map_leaves(without_nan, results), scale=self._scale(call))

    def stateless(self, solution: Any, call: Call) -> None:
        """The same arguments, with the same seed if there is one, give the same result again.

        Hint: Keep nothing between calls, and draw random numbers only from the given generator.
        """
        callee, args, kwargs = self._split(call)
        results = observers.twice(callee, Call(args, kwargs), Call(args, kwargs))
        results = map_leaves(without_nan, results)
        assert_close(results[1], results[0], scale=self._scale(call), what="second result")

    def gradient(self, solution: Any, call: Call) -> None:
        """Autograd gives the right gradients, shown here for a fixed weighted sum of the result.

        Hint: `.detach()`, `.item()`, `.data`, `torch.tensor(x)` and NumPy cut the graph. A branch
        of `torch.where` that overflows gives NaN even where it is not chosen.
        """
        callee, args, kwargs = self._split(call)
        if self.oracle:
            assert_close(
                observers.gradients(callee, *args, **kwargs),
                oracle(observers.gradients, self.oracle, *args, **kwargs),
                scale=self._scale(call),
                what="gradient for float argument",
            )
            return
        callee, args, kwargs = map_leaves(_in(torch.float64), (callee, args, kwargs))
        slope = observers.slopes(callee, _STEP, *args, **kwargs)
        # A kink within one step spoils the difference on that side only.
        errors = [abs(slope["autograd"] - slope[side]) for side in ("left", "right")]
        if not min(errors) <= 1e-4 * (slope["size"] + 1):
            raise Mismatch(
                f"Along one direction autograd gives the slope {slope['autograd']:.6g}, "
                f"but the result really changes at the rate {slope['right']:.6g}."
            )

    def gpu(self, solution: Any, call: Call) -> None:
        """On a real GPU, results, gradients and a few training steps agree with the CPU's, and
        results stay finite in half precision.

        Hint: float16 ends at 65,504, so a constant such as -1e9 does not fit into it.
        """
        callee, args, kwargs = map_leaves(_in(torch.float64), self._split(call))
        # Agreement is checked in float64, which a GPU never rounds to TF32.
        here, there = (
            run_on(callee, device, self._applies("gradient"), *args, **kwargs)
            for device in ("cpu", GPU)
        )
        assert_equal(there["devices"], [GPU] * len(here["devices"]), what="device of the result")
        # The two devices draw different numbers from the same seed.
        if not any(isinstance(leaf, Seeded) for leaf in leaves((args, kwargs))):
            for part in sorted(here.keys() - {"devices"}):
                assert_close(there[part], here[part], rough=True, what=f"{part} on the GPU")
        floats = filter(observers.is_float, leaves((args, kwargs, here["result"])))
        if all(each.abs().max() < _MODEST for each in floats):
            callee, args, kwargs = map_leaves(_in(torch.float32), (callee, args, kwargs))
            for result in run_in_half(callee, GPU, *args, **kwargs):
                assert result.isfinite().all(), "The result is not finite under float16 autocast."


def _is_float(leaf: Any) -> bool:
    return is_array(leaf) and dtype_name(leaf).startswith("float")


def _in(dtype: torch.dtype) -> Callable[[Any], Any]:
    return lambda x: x.to(dtype) if isinstance(x, Model) or observers.is_float(x) else x

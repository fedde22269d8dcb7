"""Runs a kernel on NumPy arrays, with no GPU."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native


@dataclass(frozen=True)
class Shared:
    """An argument that points to so many bytes of LDS, as OpenCL's `local` ones do."""

    size: int


Passed = NDArray[Any] | np.generic | bytes | Shared


def run(
    code: bytes,
    kernel: str,
    arguments: Sequence[Passed],
    *,
    grid: int | Sequence[int],
    group: int | Sequence[int],
    dynamic_shared: int = 0,
) -> None:
    """Runs a kernel of a loadable code object in the simulator. `grid` and `group` both count work-items.

    An array is a buffer, in C order, and gets its new contents if the run succeeds. A NumPy scalar or `bytes` is a value.
    """
    passed = [_convert(index, argument) for index, argument in enumerate(arguments)]
    left = _native.simulate(code, kernel, _axes(grid), _axes(group), dynamic_shared, passed)
    arrays = {index: argument for index, argument in enumerate(arguments) if isinstance(argument, np.ndarray)}
    changed = {index: array for index, array in arrays.items() if passed[index] != (left[index], True)}
    for index, array in changed.items():
        if not array.flags.writeable:
            raise _native.Invalid(f"the kernel writes argument {index}, which is read-only")
        # Each buffer was a copy, so a store through one was not seen through another.
        if sum(np.shares_memory(array, other) for other in arrays.values()) > 1:
            raise _native.Invalid(f"the kernel writes argument {index}, which overlaps another")
    for index, array in changed.items():
        array[...] = np.frombuffer(left[index], array.dtype).reshape(array.shape)


def _convert(index: int, argument: Passed) -> int | tuple[bytes, bool]:
    if isinstance(argument, Shared):
        return argument.size
    if isinstance(argument, bytes):
        return argument, False
    if not isinstance(argument, np.ndarray | np.generic):
        raise TypeError(f"argument {index} has no size: pass an array, or a scalar such as numpy.int32(1)")
    if argument.dtype.hasobject or not argument.dtype.isnative:
        raise TypeError(f"argument {index} has elements of {argument.dtype}, which a GPU cannot read")
    return argument.tobytes(), isinstance(argument, np.ndarray)


def _axes(sizes: int | Sequence[int]) -> list[int]:
    given = list(sizes) if isinstance(sizes, Sequence) else [sizes]
    return given + [1] * (3 - len(given))

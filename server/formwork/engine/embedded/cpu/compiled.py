"""How numba compiles this package's kernels, and how they read and write tensors of either precision.

numba's cache notices changes only to a kernel's own file. After changing this one or `lanes`, delete `__pycache__`.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
import torch
from numba.extending import overload
from numpy.typing import NDArray
from torch import Tensor

Array: TypeAlias = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

DTYPES = (torch.float32, torch.bfloat16)
# Sums may be taken in any order, but infinities and NaN keep their meaning.
OPTIONS = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy", "nogil": True}


def kernel(function: Function) -> Function:
    return _compiled(function, forceinline=True)


def parallel_kernel(function: Function) -> Function:
    return _compiled(function, parallel=True)


def _compiled(function: Function, **options: bool) -> Function:
    compiled = numba.njit(function, **OPTIONS, **options)
    with suppress(RuntimeError):  # no folder can be written, so each start compiles
        compiled.enable_caching()
    return cast(Function, compiled)


def array_of(tensor: Tensor) -> Array:
    """The same memory. numpy has no bfloat16, so that is seen as its bits."""
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


def widened(element: Any) -> Any:
    """An element of such an array as float32."""
    raise NotImplementedError("only kernels call this")


def narrowed(number: Any, array: Array) -> Any:
    """A float32 as an element of such an array."""
    raise NotImplementedError("only kernels call this")


def _widened(element: Any) -> Any:
    if element == numba.uint16:
        return lambda element: np.uint32(np.uint32(element) << 16).view(np.float32)
    return lambda element: element


def _narrowed(number: Any, array: Any) -> Any:
    def nearest_even(number: Any, array: Any) -> Any:
        bits = np.float32(number).view(np.uint32)
        return np.uint16(np.uint32(bits + 0x7FFF + (bits >> 16 & 1)) >> 16)

    return nearest_even if array.dtype == numba.uint16 else lambda number, array: number


overload(widened, strict=False)(_widened)
overload(narrowed, strict=False)(_narrowed)

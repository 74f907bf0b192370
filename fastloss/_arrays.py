"""Array intake beyond the quick cases of _arguments.pxi: conversion, bfloat16 and overlap."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ._types import Array, Input

BFLOAT16 = np.dtype([("bfloat16", np.uint16)])
"""NumPy has no bfloat16. This stand-in survives slicing and refuses arithmetic."""


def convert(value: Input, name: str) -> Array:
    """The slow way of `as_array`, for what is neither a plain array of reals nor a tensor."""
    if isinstance(value, np.ndarray) and hasattr(value, "mask") and np.ma.is_masked(value):
        first = tuple(map(int, np.argwhere(np.ma.getmaskarray(value))[0]))
        raise ValueError(f"{name} is masked at {first}; fill it, or use sample_weight")
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not an array: {error}") from None

    dtype = array.dtype
    if dtype.kind in "fiub" and dtype.isbuiltin != 2:  # 2 marks another library's type
        return array
    if dtype.type.__name__ == "bfloat16" or dtype == BFLOAT16:
        return array.view(BFLOAT16)
    raise TypeError(f"{name} has dtype {dtype}; expected real numbers")


def widen(array: Array) -> Array:
    """The array in a type that NumPy computes with. Copies bfloat16."""
    if array.dtype != BFLOAT16:
        return array
    return np.asarray(array.view(np.uint16).astype(np.uint32) << np.uint32(16)).view(np.float32)


def result_dtype(*arrays: Array) -> np.dtype[Any]:
    """float32 if the floating arrays have 32 bits or fewer, else float64."""
    sizes = [array.dtype.itemsize for array in arrays if array.dtype.kind in "fV"]
    return np.dtype(np.float32 if max(sizes, default=8) <= 4 else np.float64)


def check_output(array: Array, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    if array.shape != shape:
        raise ValueError(f"out has shape {array.shape}; expected {shape}")
    if array.dtype != dtype:
        raise TypeError(f"out has dtype {array.dtype}; expected {dtype}")
    flags = array.flags
    if not flags.writeable:
        raise ValueError("out is read-only")
    if not flags.forc and _may_overlap_itself(array):
        raise ValueError(f"out has strides {array.strides}, so its elements may share memory")


def _may_overlap_itself(array: Array) -> bool:
    reach = array.itemsize
    for stride, size in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if size > 1 and stride < reach:
            return True
        reach += stride * (size - 1)
    return False


def overwrites(out: Array, rows: Iterable[Array | None], others: Iterable[Array | None]) -> bool:
    """Whether `out` is one of `rows`, element for element. Any other overlap is refused."""
    found = False
    for may_be_out, arrays in ((True, rows), (False, others)):
        for array in arrays:
            if array is None or not np.may_share_memory(out, array):
                continue
            if may_be_out and _same_elements(out, array):
                found = True
            elif np.may_share_memory(out, array, max_work=100_000):  # type: ignore[arg-type]
                raise ValueError("out overlaps an input; it must be that input itself, or apart")
    return found


def _same_elements(a: Array, b: Array) -> bool:
    steps = zip(a.shape, a.strides, b.strides, strict=True)
    same_steps = all(size == 1 or of_a == of_b for size, of_a, of_b in steps)
    return a is b or (same_steps and a.dtype == b.dtype and a.ctypes.data == b.ctypes.data)

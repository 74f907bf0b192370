"""Array intake beyond the quick cases of the binding: conversion, bfloat16 and overlap."""

import importlib.util
from collections.abc import Iterable
from typing import Any

import numpy as np

from .errors import Advice, BadValueError, advised
from .frames import library_of, numbers_of
from .types import Array

BFLOAT16 = np.dtype({"names": ["bfloat", "16"], "formats": [np.uint8, np.uint8]})
"""NumPy has no bfloat16. This stand-in survives slicing; its two fields make it refuse a cast."""

_OTHER_LIBRARIES = 256  # where NumPy starts to number their types


def first_position(marks: Array) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(marks.argmax(), marks.shape)))


def convert(value: Any, name: str) -> Array:
    """The slow way of `as_array`, for what is neither a plain array of reals nor a tensor."""
    if isinstance(value, np.ndarray) and hasattr(value, "mask") and np.ma.is_masked(value):
        raise ValueError(
            f"{name} is masked at {first_position(np.ma.getmaskarray(value))}; "
            "pass its .filled(0), "
            "and leave samples out with sample_weight= (in evaluation, mask=)"
        )
    if type(value).__module__.startswith(("scipy.sparse", "sparse.")):
        raise TypeError(f"{name} is a sparse matrix; pass its .toarray(), or a few rows at a time")
    try:
        array, nulls = numbers_of(value) if library_of(value) else (np.asarray(value), None)
    except ValueError as error:
        raise ValueError(f"{name} is not an array: {error}") from None
    if nulls is not None:
        raise BadValueError(name, first_position(nulls), "is null; expected a number")

    dtype = array.dtype
    if dtype.kind in "fiub" and 0 <= dtype.num < _OTHER_LIBRARIES:
        return array
    if dtype == BFLOAT16:
        return array.view(BFLOAT16)
    if dtype.type.__name__ == "bfloat16":
        bits = array.view(np.uint16)
        return (bits if dtype.isnative else bits.byteswap()).view(BFLOAT16)
    if dtype.kind in "SUT" or (dtype.kind == "O" and array.size and isinstance(array.flat[0], str)):
        how = Advice(
            "Evaluation takes the names of classes with classes=, and "
            "np.unique(..., return_inverse=True) makes them indices",
            "Labels need --classes",
        )
        raise advised(
            TypeError, t"{name} has dtype {dtype} and holds text; expected numbers. {how}"
        )
    advice = (
        "; convert it with .astype('float32')" if dtype.type.__name__.startswith("float") else ""
    )
    raise TypeError(f"{name} has dtype {dtype}; expected real numbers{advice}")


def widen(array: Array) -> Array:
    """The array in a type that NumPy computes with. Copies bfloat16."""
    if array.dtype != BFLOAT16:
        return array
    return np.asarray(np.left_shift(array.view(np.uint16), 16, dtype=np.uint32)).view(np.float32)


def exported(array: Array) -> Array:
    """For users, who must never meet our stand-in for bfloat16."""
    if array.dtype != BFLOAT16:
        return array
    if importlib.util.find_spec("ml_dtypes") is None:
        return widen(array)
    return np.asarray(array.view(importlib.import_module("ml_dtypes").bfloat16))


def flat(array: Array) -> Array:
    """The values in C order, contiguous and in native byte order; a copy only if need be."""
    dtype = array.dtype
    return (array if dtype.isnative else array.astype(dtype.newbyteorder())).ravel()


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
            elif np.may_share_memory(out, array, max_work=100_000):
                raise ValueError("out overlaps an input; it must be that input itself, or apart")
    return found


def _same_elements(a: Array, b: Array) -> bool:
    steps = zip(a.shape, a.strides, b.strides, strict=True)
    same_steps = all(size == 1 or of_a == of_b for size, of_a, of_b in steps)
    return a is b or (same_steps and a.dtype == b.dtype and a.ctypes.data == b.ctypes.data)

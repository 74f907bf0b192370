"""Inputs as Dask arrays, and chunkings in which every row is whole."""

import sys
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from .._base.extras import require
from .._base.types import Array
from .._binding.arrays import as_array, is_tensor


def is_dask(value: object) -> bool:
    return "dask.array" in sys.modules and isinstance(value, sys.modules["dask.array"].Array)


def check_chunks(array: Any, name: str) -> Any:
    if any(size != size for size in array.shape):
        raise ValueError(f"{name} has unknown chunk sizes; call its compute_chunk_sizes()")
    return array


def computed(value: Any) -> Any:
    return np.asarray(value) if is_dask(value) else value


def converted(
    function: Callable[[Any], Array], array: Any, dtype: Any, drops_last_axis: bool = False
) -> Any:
    """`function` of an array, or lazily of each chunk of a Dask array."""
    if not is_dask(array):
        return function(array)
    dropped = [array.ndim - 1] if drops_last_axis else []
    meta = np.empty((0,) * (array.ndim - len(dropped)), dtype)
    whole_rows = with_whole_rows(array, dropped)
    return whole_rows.map_blocks(function, drop_axis=dropped, dtype=dtype, meta=meta)


class _Slices:
    """An array for `from_array`, which would copy anything that has a `copy` method."""

    def __init__(self, value: Any, name: str) -> None:
        array = as_array(value, name)
        # A tensor may be resized before Dask gets to it, which moves its memory.
        self.value, self.name = value.detach() if is_tensor(value) else array, name
        self.shape, self.ndim, self.dtype = array.shape, array.ndim, array.dtype

    def __getitem__(self, index: Any) -> Array:
        return np.asarray(as_array(self.value, self.name)[index])


def as_dask(value: Any, name: str) -> Any:
    da = require("dask.array", "dask")
    if is_dask(value):
        return check_chunks(value, name)
    slices = _Slices(value, name)
    chunks = -1 if 0 in slices.shape else "auto"
    return da.from_array(
        slices, chunks, name=False, meta=np.empty((0,) * slices.ndim, slices.dtype)
    )


def with_whole_rows(array: Any, class_axes: Collection[int]) -> Any:
    """Joins the chunks along the class axes, and cuts the samples if blocks grow large."""
    joined = {axis: -1 for axis in class_axes if array.numblocks[axis] > 1}
    if not joined or not array.size:
        return array.rechunk(joined)
    as_they_are, limited = (
        array.rechunk(joined),
        array.rechunk(dict.fromkeys(range(array.ndim), "auto") | dict.fromkeys(class_axes, -1)),
    )
    return as_they_are if as_they_are.npartitions >= limited.npartitions else limited


def chunked_as(array: Any, chunks: tuple[tuple[int, ...], ...]) -> Any:
    """Dask leaves the chunks of an empty array alone, so that one is made anew."""
    return (
        array.rechunk(chunks)
        if array.size
        else require("dask.array", "dask").empty(array.shape, dtype=array.dtype, chunks=chunks)
    )

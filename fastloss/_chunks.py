"""Chunkings of Dask arrays in which every row is whole."""

from collections.abc import Collection
from typing import Any

from ._core import as_array
from ._extras import require
from ._types import Input

da = require("dask.array", "dask")


def as_dask(value: Input, name: str) -> Any:
    if isinstance(value, da.Array):
        if any(size != size for size in value.shape):
            raise ValueError(f"{name} has unknown chunk sizes; call its compute_chunk_sizes()")
        return value
    array = as_array(value, name)
    return da.from_array(array, "auto" if array.size else -1, name=False)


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
        else da.empty(array.shape, dtype=array.dtype, chunks=chunks)
    )

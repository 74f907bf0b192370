"""Cuts arrays into parts of whole rows, and lines other arrays up so that the same cuts fit."""

import itertools
import math
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np


def sample_slices(
    shape: tuple[int, ...], whole_axes: Collection[int], max_elements: int
) -> Iterator[tuple[slice, ...]]:
    """Index tuples, in C order, for parts of at most `max_elements` or else of one row."""
    room = max_elements // max(math.prod(shape[axis] for axis in whole_axes), 1)
    cuts = []
    for axis, size in reversed(list(enumerate(shape))):
        step = max(size if axis in whole_axes else min(size, room), 1)
        if axis not in whole_axes:
            room //= max(size, 1)
        cuts.append(
            [slice(start, min(start + step, size)) for start in range(0, max(size, 1), step)]
        )
    return itertools.product(*reversed(cuts))


def broadcast(array: Any, shape: tuple[int, ...], name: str, *, leading: bool) -> Any:
    """A NumPy or Dask array spread over `shape`, lined up with its leading or its last axes."""
    padding = (1,) * (len(shape) - array.ndim)
    padded = array.shape + padding if leading else padding + array.shape
    if len(padded) > len(shape) or any(a not in (1, b) for a, b in zip(padded, shape, strict=True)):
        which = "leading" if leading else "last"
        raise ValueError(f"{name} has shape {array.shape}; expected the {which} axes of {shape}")
    return np.broadcast_to(array.reshape(padded), shape)

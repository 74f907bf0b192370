"""Picks a few of many samples, without a random generator."""

import functools
import math

import numpy as np

from ..._base.types import Array

_GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples fall in step with no period


@functools.lru_cache(4)
def spread_out(size: int, most: int) -> Array:
    """Ascending places below `size`: one from each of `most` equal stretches, or all of them.

    The array is shared, and must not be changed.
    """
    if size <= most:
        return np.arange(size)
    steps = np.arange(most + 1)
    edges = steps * size // most
    return edges[:-1] + (steps[:-1] * _GOLDEN % 1 * np.diff(edges)).astype(np.intp)

"""Cuts arrays into parts of whole rows, so that temporaries stay small."""

import itertools
import math
from collections.abc import Collection, Iterator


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

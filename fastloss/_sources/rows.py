"""Rows of classes, held or lazy, behind one set of functions."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .._base.arrays import widen
from .._base.errors import BadValueError
from .._base.types import Array, Index
from .._binding.arrays import as_array, empty_like
from .._binding.options import axis_index
from .linear import LinearLogits, LinearRows, is_recorded, resolved

BLOCK_BYTES = 192 << 20  # of logits
MAX_ROWS = 1024  # per block; from here on, reading the weights costs next to nothing
ROWS_TOGETHER = 16  # the product takes rows a vector at a time

type Rows = Array | LinearRows


def is_lazy(value: object) -> bool:
    return isinstance(value, LinearLogits | LinearRows)


def rows_of(value: object, name: str) -> Rows:
    """For a loss, which refuses what autograd is recording."""
    if not isinstance(value, LinearLogits):
        return as_array(value, name)
    if is_recorded(value):
        raise TypeError(
            f"{name} are LinearLogits that autograd is recording, and the result would drop out of "
            "backward(); use fastloss.torch to train, or else make them under torch.no_grad()"
        )
    return resolved(value)


def classes_last(rows: Any, axis: int) -> Any:
    if axis_index(axis, rows.ndim) == rows.ndim - 1:
        return rows
    if isinstance(rows, LinearRows):
        raise ValueError(f"axis is {axis!r}; a linear layer's logits have their classes last")
    return np.moveaxis(rows, axis, -1)


def values_at(rows: Rows, index: Index, classes: Array) -> Array:
    """One class of each of these rows."""
    if isinstance(rows, LinearRows):
        return rows.at(index, classes)
    return widen(rows[(*index, classes)])


def _rows_per_block(sources: Sequence[Rows], count: int, budget: int) -> int:
    """Blocks are about equal, so that none is left with a few rows."""
    row_bytes = sum(max(rows.dtype.itemsize, 4) * rows.shape[-1] for rows in sources)
    most = min(max(budget // max(row_bytes, 1), 1), MAX_ROWS)
    step = ROWS_TOGETHER if most >= ROWS_TOGETHER else 1
    blocks = max(math.ceil(count / (most - most % step)), 1)
    return max(min(math.ceil(count / blocks / step) * step, count), 1)


def count_blocks(sources: Sequence[Rows], counted: Array, budget_share: float) -> int:
    count = int(np.count_nonzero(counted))
    return math.ceil(count / _rows_per_block(sources, count, int(BLOCK_BYTES * budget_share)))


def map_blocks[Result](
    function: Callable[[Index, list[Array]], Result],
    sources: Sequence[Rows],
    counted: Array,
    budget_share: float = 1,
) -> Iterator[tuple[Index, Result]]:
    """`function` of the rows that count, in blocks that it may overwrite.

    There is at least one block, which may be empty. An error names a position in the whole.
    """
    places = np.flatnonzero(counted)
    size = _rows_per_block(sources, len(places), int(BLOCK_BYTES * budget_share))
    memories = [
        empty_like(np.broadcast_to(False, size * rows.shape[-1]), rows.dtype)
        if isinstance(rows, LinearRows)
        else np.empty(0)
        for rows in sources
    ]
    for first in range(0, max(len(places), 1), size):
        index = np.unravel_index(places[first : first + size], counted.shape)
        block = [
            rows.form(index, memory) if isinstance(rows, LinearRows) else rows[index]
            for rows, memory in zip(sources, memories, strict=True)
        ]
        try:
            yield index, function(index, block)
        except BadValueError as error:
            raise error.among(index) from None
        del block  # before the next is copied


def map_rows(
    function: Callable[[Any, list[Array], Array | None], Sequence[Array]],
    sources: Sequence[Rows],
    counted: Array | None,
    blanks: Sequence[float],
) -> Sequence[Array]:
    """Results with an entry for each row, which is `blanks` where a row does not count.

    `function` gets the index of some rows, those rows of each source, and which of them count.
    """
    if not any(isinstance(rows, LinearRows) for rows in sources):
        return function(..., list(sources), counted)  # type: ignore[arg-type]
    shape = sources[0].shape[:-1]
    if not shape:  # a block needs an axis to index
        first = map_blocks(lambda _, rows: rows, [rows[None] for rows in sources], np.ones(1, bool))
        single = [rows[0] for rows in next(first)[1]]
        return function(..., single, counted)
    wholes: list[Array] = []
    every = np.ones(shape, bool) if counted is None else counted
    for index, results in map_blocks(lambda at, rows: function(at, rows, None), sources, every):
        if not wholes:
            for result, blank in zip(results, blanks, strict=False):
                wholes.append(np.full(shape + result.shape[1:], blank, result.dtype))
        for whole, result in zip(wholes, results, strict=True):
            whole[index] = result
    return wholes

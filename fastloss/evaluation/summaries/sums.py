"""Sums, maxima and the few largest values."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from ..._base.types import Array
from .base import MAX_CELLS, Move, Summary, share_of, summary


def load_of_bins(cells: int, bins: int) -> float:
    return share_of(
        MAX_CELLS,
        cells * bins,
        lambda: (
            f"the figures per bin would have {cells * bins:,} cells over {cells:,} groups; "
            f"the limit is {MAX_CELLS:,}"
        ),
    )


@summary
class Sum(Summary):
    total: Array  # by cell, and maybe by bin

    @classmethod
    def combine(cls, parts: Sequence[Self], move: Move) -> Self:
        return cls(move.add(np.concatenate([part.total for part in parts])))

    def left_out(self, pools: Move) -> Self:
        return type(self)(pools.add(self.total)[pools.joined] - self.total)


@summary
class Maximum(Summary):
    """Of values that are not negative. NaN wins."""

    value: Array

    @classmethod
    def combine(cls, parts: Sequence[Self], move: Move) -> Self:
        return cls(move.largest(np.concatenate([part.value for part in parts]), 0))


@summary
class Largest(Summary):
    """Each cell's few largest values, in order; NaN comes first, and ties go by position."""

    kept: int
    cells: Array
    values: Array
    positions: Array  # a row for each value, padded with -1 if batches had more axes

    @classmethod
    def of(cls, kept: int, cells: Array, values: Array, positions: Array) -> Self:
        order = np.lexsort((*positions.T[::-1], -values, ~np.isnan(values), cells))
        ranks = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
        best = order[ranks < kept]
        return cls(kept, cells[best], values[best], positions[best])

    @classmethod
    def combine(cls, parts: Sequence[Self], move: Move) -> Self:
        held = [pair for pair in zip(parts, move.places, strict=True) if len(pair[0].cells)]
        if not held:
            return parts[0]
        ndim = max(part.positions.shape[1] for part, _ in held)
        positions = [
            np.hstack(
                [part.positions, np.full((len(part.cells), ndim - part.positions.shape[1]), -1)]
            )
            for part, _ in held
        ]
        return cls.of(
            parts[0].kept,
            np.concatenate([places[part.cells] for part, places in held]),
            np.concatenate([part.values for part, _ in held]),
            np.concatenate(positions),
        )

    def shifted(self, sequences: int) -> Self:
        positions = self.positions.copy()
        positions[:, 0] += sequences
        return type(self)(self.kept, self.cells, self.values, positions)

    def of_cell(self, cell: int) -> list[tuple[float, tuple[int, ...]]]:
        start, end = np.searchsorted(self.cells, [cell, cell + 1])
        positions = [tuple(i for i in at if i >= 0) for at in self.positions[start:end].tolist()]
        return list(zip(self.values[start:end].tolist(), positions, strict=True))


@summary
class Subset(Summary):
    """Some samples at random, for a plot: those with the lowest of their random priorities."""

    KEPT = 2048

    priorities: Array
    points: Array  # a row for each sample

    @classmethod
    def combine(cls, parts: Sequence[Self], move: Move) -> Self:
        priorities = np.concatenate([part.priorities for part in parts])
        points = np.concatenate([part.points for part in parts])
        if len(priorities) <= cls.KEPT:
            return cls(priorities, points)
        kept = np.argpartition(priorities, cls.KEPT)[: cls.KEPT]
        return cls(priorities[kept], points[kept])

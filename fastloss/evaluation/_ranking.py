"""The scores of negative and positive samples in order: what AUC and average precision need.

Each class of each group is a cell, numbered 2·group + is_positive. A cell keeps its scores until it
has more than EXACT, or twice that without weights. They are then thinned to a weighted few, whose
share above any score is off by about 2^-22, and by less near the top, where precision is
decided.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._base.arrays import flat, widen
from .._base.types import Array
from .._binding import ranking

EXACT = 1 << 22
STEP, STEP_NEAR_TOP = 2.0**-21, 2.0**-15
MAX_PIECES = 1024


class Sorted(NamedTuple):
    scores: Array  # ascending
    weights: Array | None

    def merged(self, other: Sorted) -> Sorted:
        real = np.result_type(self.scores, other.scores)
        a, b = (each.scores.astype(real, copy=False) for each in (self, other))
        return Sorted(*ranking.merge(a, self.weights, b, other.weights))

    def _strided(self) -> Sorted:
        """Scores without weights are thinned by keeping the middle one of every few."""
        stride = int(len(self.scores) * STEP)
        if self.weights is not None or stride < 2:
            return self
        strides = max(len(self.scores) // stride - int(1 / STEP_NEAR_TOP), 0)
        end = strides * stride
        scores = np.concatenate([self.scores[stride // 2 : end : stride], self.scores[end:]])
        weights = np.ones(len(scores))
        weights[:strides] = stride
        return Sorted(scores, weights)

    def thinned_with(self, other: Sorted) -> Sorted:
        mine, theirs = self._strided(), other._strided()
        if mine is not self and not len(theirs.scores):
            return mine
        scores, weights = mine.merged(theirs)
        assert weights is not None
        first = ranking.thin(scores, weights, STEP, STEP_NEAR_TOP)
        return Sorted(scores[first:].copy(), weights[first:].copy())

    def without_nan(self) -> Sorted:
        end = np.searchsorted(self.scores, np.inf, "right")
        return Sorted(self.scores[:end], None if self.weights is None else self.weights[:end])

    def weight_up_to(self, limits: Array, values: Array | None = None) -> Array:
        """The summed weight, or weighted `values`, of the scores that are at most each limit."""
        ends = np.searchsorted(self.scores, limits, "right")
        if values is None and self.weights is None:
            return ends.astype(np.float64)
        terms = (
            self.weights
            if values is None
            else values * (1 if self.weights is None else self.weights)
        )
        return np.asarray(np.r_[0, np.cumsum(terms, dtype=np.float64)][ends])  # type: ignore[arg-type]


class Piece(NamedTuple):
    """Scores that lie cell after cell, in no order within one."""

    scores: Array
    weights: Array | None
    cells: Array
    sizes: Array


def _has_weights(pieces: Sequence[Piece]) -> bool:
    return any(piece.weights is not None for piece in pieces)


def _join(pieces: Sequence[Piece], sizes: Array) -> Piece:
    """A new piece with every cell, whose sizes are known."""
    real = np.result_type(np.float32, *{piece.scores.dtype for piece in pieces})
    scores = np.empty(sizes.sum(), real)
    weights = np.empty(sizes.sum()) if _has_weights(pieces) else None
    ends = np.tile(np.cumsum(sizes) - sizes, (2, 1))
    for piece in pieces:
        ranking.copy_runs(
            piece.scores.astype(real, copy=False), piece.cells, piece.sizes, scores, ends[0]
        )
        if weights is not None:
            own = np.ones(len(piece.scores)) if piece.weights is None else piece.weights
            ranking.copy_runs(own, piece.cells, piece.sizes, weights, ends[1])
    return Piece(scores, weights, np.arange(len(sizes), dtype=np.int64), sizes)


def _runs(piece: Piece) -> Iterator[tuple[Array, Array | None]]:
    for end, size in zip(np.cumsum(piece.sizes).tolist(), piece.sizes.tolist(), strict=True):
        run = slice(end - size, end)
        yield piece.scores[run], None if piece.weights is None else piece.weights[run]


def _sort(scores: Array, weights: Array | None) -> Sorted:
    """May reorder the scores in place."""
    if weights is None:
        scores.sort()
        return Sorted(scores, None)
    order = scores.argsort()
    return Sorted(scores[order], weights[order])


@dataclass(frozen=True)
class Ranking:
    pieces: tuple[Piece, ...]
    sizes: Array  # of each cell, over all the pieces
    thinned: dict[int, Sorted]

    @staticmethod
    def of(
        scores: Array,
        positive: Array,
        weights: Array | None,
        groups: Array | None,
        group_count: int,
    ) -> Ranking:
        scores = widen(scores)
        real = np.float32 if scores.dtype.kind == "f" and scores.itemsize <= 4 else np.float64
        scores, positive = flat(scores).astype(real, copy=False), flat(positive).view(np.uint8)
        if weights is not None and not weights.all():
            kept = np.flatnonzero(weights)
            scores, positive, weights = scores[kept], positive[kept], weights[kept]
            groups = None if groups is None else groups[kept]
        if groups is None:
            positives = np.count_nonzero(positive)
            sizes = np.array([len(scores) - positives, positives], np.int64)
        else:
            sizes = ranking.cell_sizes(positive, groups, group_count)

        def ordered(values: Array) -> Array:
            return ranking.partition(values, positive, groups, sizes)

        cells = np.flatnonzero(sizes).astype(np.int64)
        weights = (
            None
            if weights is None or weights.dtype == bool
            else ordered(weights.astype(np.float64))
        )
        return Ranking((Piece(ordered(scores), weights, cells, sizes[cells]),), sizes, {})

    @staticmethod
    def exact(scores: Array, positive: Array, weights: Array | None) -> tuple[Sorted, Sorted]:
        """The negative and the positive scores of whole arrays, none of them thinned."""
        (piece,) = Ranking.of(scores, positive, weights, None, 1).pieces
        runs = dict(zip(piece.cells.tolist(), itertools.starmap(_sort, _runs(piece)), strict=True))
        nothing = Sorted(piece.scores[:0], None)
        return runs.get(0, nothing), runs.get(1, nothing)

    def __add__(self, other: Ranking) -> Ranking:
        thinned = self.thinned | other.thinned
        for cell in self.thinned.keys() & other.thinned.keys():
            thinned[cell] = self.thinned[cell].thinned_with(other.thinned[cell])
        return Ranking(self.pieces + other.pieces, self.sizes + other.sizes, thinned)._bounded()

    def _bounded(self) -> Ranking:
        is_full = self.sizes > (EXACT if _has_weights(self.pieces) else 2 * EXACT)
        if not is_full.any():
            return (
                self
                if len(self.pieces) <= MAX_PIECES
                else Ranking((_join(self.pieces, self.sizes),), self.sizes, self.thinned)
            )
        joined, thinned = _join(self.pieces, self.sizes), dict(self.thinned)
        staying = [(joined.scores[:0], np.empty(0))]
        for cell, (scores, weights) in enumerate(_runs(joined)):
            if is_full[cell]:
                earlier = thinned.get(cell, Sorted(scores[:0], None))
                thinned[cell] = _sort(scores, weights).thinned_with(earlier)
            else:
                staying.append((scores, staying[0][1] if weights is None else weights))
        scores, weights = map(np.concatenate, zip(*staying, strict=True))
        sizes = np.where(is_full, 0, self.sizes)
        rest = Piece(scores, None if joined.weights is None else weights, joined.cells, sizes)
        return Ranking((rest,), sizes, thinned)

    def regrouped(self, places: Array, count: int) -> Ranking:
        cells = (2 * places[:, None] + (0, 1)).reshape(-1)
        sizes = np.zeros(2 * count, np.int64)
        sizes[cells] = self.sizes
        pieces = tuple(piece._replace(cells=cells[piece.cells]) for piece in self.pieces)
        return Ranking(pieces, sizes, {int(cells[cell]): x for cell, x in self.thinned.items()})

    def by_group(self) -> Iterator[tuple[Sorted, Sorted]]:
        """Each group's negative and positive scores, in one type."""
        held: list[Piece | Sorted] = [*self.pieces, *self.thinned.values()]
        real = np.result_type(np.float32, *{x.scores.dtype for x in held})

        def cells() -> Iterator[Sorted]:
            for cell, (scores, weights) in enumerate(_runs(_join(self.pieces, self.sizes))):
                own = _sort(scores.astype(real, copy=False), weights)
                yield own.merged(self.thinned[cell]) if cell in self.thinned else own

        each = cells()
        return zip(each, each, strict=True)


def areas(negatives: Sorted, positives: Sorted) -> tuple[float, float]:
    """AUC and average precision."""
    return ranking.areas(*negatives, *positives)


def quantiles(negatives: Sorted, positives: Sorted, shares: Array) -> tuple[Array, Array, Array]:
    """The scores on either side of each quantile, and how far it is between the two."""
    scores, weights = negatives.merged(positives)
    if negatives.weights is None and positives.weights is None:  # as np.quantile has it
        places = shares * (len(scores) - 1)
        below = np.round(places, 6).astype(np.intp)
        above = np.minimum(below + 1, len(scores) - 1)
        return scores[below], scores[above], np.maximum(places - below, 0)
    reached = np.cumsum(weights)  # type: ignore[arg-type]
    found = scores[np.minimum(np.searchsorted(reached, shares * reached[-1]), len(scores) - 1)]
    return found, found, np.zeros(len(shares))

"""The scores of negative and positive samples in order: what AUC and average precision need.

Scores lie in runs, numbered 2·cell + is_positive. All are kept until there are more than MAX_SCORES
in all cells together. Long runs are then thinned to a weighted few, whose share above any score is
off by about runs / KEPT_SCORES, and by less near the top, where precision is decided.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ..._base.arrays import flat, widen
from ..._base.types import Array
from ..._binding import ranking
from .base import Move, Summary, summary

MAX_SCORES = 1 << 24
KEPT_SCORES = 1 << 22
MIN_QUOTA = 16  # entries of a thinned run
MAX_PIECES = 1024
SHORT_RUN = 24
MIN_POINTS = 24  # of a short curve: 2 runs × 2 scales × 2 ends, each with 2 neighbours


class Areas(NamedTuple):
    auc: Array
    average_precision: Array


def _order_of(scores: Array) -> Array:
    """As float64, a float32 has room for its index in 29 spare bits; and sorting beats argsort."""
    spare = (1 << 29) - 1
    if scores.itemsize > 4 or not 1000 < len(scores) <= spare:
        return scores.argsort()
    keys = np.clip(scores, -(2.0**200), 2.0**200, dtype=np.float64)  # an infinity would turn NaN
    bits = keys.view(np.int64)
    bits |= np.arange(len(scores))
    keys.sort()
    return np.bitwise_and(bits, spare, out=bits)


def _weight_of_top(scores: Array, weights: Array | None) -> Array:
    """Entry i is the weight of the i highest scores of a sorted run."""
    if weights is None:
        return np.arange(len(scores) + 1.0)
    return np.asarray(np.cumulative_sum(weights[::-1], include_initial=True))


class Runs(NamedTuple):
    """Run i is scores[bounds[i]:bounds[i + 1]]. Without weights, each is 1."""

    scores: Array
    weights: Array | None
    bounds: Array

    def run(self, i: int) -> tuple[Array, Array | None]:
        own = slice(self.bounds[i], self.bounds[i + 1])
        return self.scores[own], None if self.weights is None else self.weights[own]

    def sort(self) -> Self:
        """Each run, in place."""
        ranking.sort_short_runs(self.scores, self.weights, self.bounds, SHORT_RUN)
        for i in np.flatnonzero(np.diff(self.bounds) > SHORT_RUN).tolist():
            scores, weights = self.run(i)
            if weights is None:
                scores.sort()
            else:
                order = _order_of(scores)
                scores[:], weights[:] = scores[order], weights[order]
        return self

    def merged(self, other: Runs) -> Runs:
        real = np.result_type(self.scores, other.scores)
        a, b = (x._replace(scores=x.scores.astype(real, copy=False)) for x in (self, other))
        return Runs(*ranking.merge(*a, *b))

    def areas(self) -> Areas:
        return Areas(*ranking.areas(*self))

    def curve(self, cell: int) -> tuple[Array, Array, Array]:
        return ranking.curve(self.scores, self.weights, self.bounds[2 * cell : 2 * cell + 3])

    def short_curve(self, cell: int, points: int) -> tuple[Array, Array, Array]:
        """Some points of `curve`, spread over each run's weight on linear and log scales."""
        runs = self.run(2 * cell), self.run(2 * cell + 1)
        if sum(len(scores) for scores, _ in runs) <= points:
            return self.curve(cell)
        ranked = [(scores, _weight_of_top(scores, weights)) for scores, weights in runs]
        filled = [(scores, of_top) for scores, of_top in ranked if len(scores)]
        count = 2 * points // MIN_POINTS
        shares = np.concatenate([np.linspace(0, 1, count), np.geomspace(1e-7, 1, count)])
        picks = []
        for scores, of_top in filled:
            from_top = np.maximum(of_top.searchsorted(shares * of_top[-1]), 1)
            picks.append(scores[-from_top])
        picked = np.concatenate(picks)
        for scores, _ in filled:  # the next score up is where a jump starts
            picks.append(scores.take(scores.searchsorted(picked, "right"), mode="clip"))
        falling = np.unique(np.concatenate(picks))[::-1]
        false, true = (of_top[len(x) - x.searchsorted(falling)] for x, of_top in ranked)
        return falling, false, true


class Piece(NamedTuple):
    """Scores in stretches of these sizes, which belong to these runs."""

    scores: Array
    weights: Array | None
    runs: Array
    sizes: Array

    @staticmethod
    def of(
        scores: Array, positive: Array, weights: Array | None, cells: Array | None, cell_count: int
    ) -> Piece:
        """`positive` is a flag, or the share of each sample that is. NaN is left out."""
        scores, positive = flat(widen(scores)), flat(positive)
        real = np.float32 if scores.dtype.kind == "f" and scores.itemsize <= 4 else np.float64
        scores = scores.astype(real, copy=False)
        if positive.dtype != bool:  # each sample is a negative and a positive
            shares = np.stack([1 - positive.astype(np.float64), positive])
            weights = (
                shares if weights is None else np.where(weights, shares * weights, 0)
            ).ravel()
            scores, positive = np.tile(scores, 2), np.repeat([False, True], len(scores))
            cells = None if cells is None else np.tile(cells, 2)
        if np.isnan(scores.min(initial=0)):
            weights = ~np.isnan(scores) * (True if weights is None else weights)
        if weights is not None and not weights.all():
            kept = np.flatnonzero(weights)
            scores, positive, weights = scores[kept], positive[kept], weights[kept]
            cells = None if cells is None else cells[kept]

        flags = positive.view(np.uint8)
        if cells is None:
            positives = np.count_nonzero(positive)
            sizes = np.array([len(scores) - positives, positives], np.int64)
        else:
            sizes = ranking.run_sizes(flags, cells, cell_count)
        ordered = None
        if weights is not None and weights.dtype != bool:
            ordered = ranking.partition(weights.astype(np.float64), flags, cells, sizes)
        return Piece.filled(ranking.partition(scores, flags, cells, sizes), ordered, sizes)

    @staticmethod
    def filled(scores: Array, weights: Array | None, sizes: Array) -> Piece:
        """With a stretch for each run."""
        runs = np.flatnonzero(sizes).astype(np.int64, copy=False)
        return Piece(scores, weights, runs, sizes[runs])

    def moved(self, places: Array) -> Piece:
        return self._replace(runs=2 * places[self.runs // 2].astype(np.int64) + self.runs % 2)


def join(pieces: Sequence[Piece], cell_count: int) -> Runs:
    """In new arrays."""
    sizes = np.zeros(2 * cell_count, np.int64)
    for piece in pieces:
        np.add.at(sizes, piece.runs, piece.sizes)
    bounds = np.concatenate([[0], np.cumsum(sizes)])
    real = np.result_type(np.float32, *{piece.scores.dtype for piece in pieces})
    scores, ends = np.empty(bounds[-1], real), bounds.copy()
    for piece in pieces:
        ranking.copy_runs(
            piece.scores.astype(real, copy=False), piece.runs, piece.sizes, scores, ends
        )
    if all(piece.weights is None for piece in pieces):
        return Runs(scores, None, bounds)
    weights, ends = np.empty(bounds[-1]), bounds.copy()
    for piece in pieces:
        own = np.ones(len(piece.scores)) if piece.weights is None else piece.weights
        ranking.copy_runs(own, piece.runs, piece.sizes, weights, ends)
    return Runs(scores, weights, bounds)


def as_piece(runs: Runs) -> Piece:
    return Piece.filled(runs.scores, runs.weights, np.diff(runs.bounds))


def moved(pieces: Sequence[Piece], places: Array) -> Sequence[Piece]:
    if (places == np.arange(len(places))).all():  # as for all that an accumulator has so far
        return pieces
    return [piece.moved(places) for piece in pieces]


def fewer(pieces: list[Piece], cell_count: int) -> list[Piece]:
    """Joins the shorter pieces, once there are many."""
    if len(pieces) <= MAX_PIECES:
        return pieces
    pieces = sorted(pieces, key=lambda piece: -len(piece.scores))
    kept = MAX_PIECES // 4
    return [*pieces[:kept], as_piece(join(pieces[kept:], cell_count))]


def entries(pieces: Sequence[Piece]) -> int:
    return sum(len(piece.scores) for piece in pieces)


@summary
class Ranking(Summary):
    cell_count: int
    pieces: Sequence[Piece]  # in no order
    thinned: Sequence[Piece] = ()  # each stretch is sorted

    @classmethod
    def combine(cls, parts: Sequence[Self], move: Move) -> Self:
        pieces: list[Piece] = []
        thinned: list[Piece] = []
        for part, places in zip(parts, move.places, strict=True):
            pieces += moved(part.pieces, places)
            thinned += moved(part.thinned, places)
        whole = cls(move.count, fewer(pieces, move.count), thinned)
        if whole.load() <= 1 and len(thinned) <= 1:
            return whole
        runs = whole._merged(max(KEPT_SCORES / (2 * move.count), MIN_QUOTA))
        assert runs.weights is not None
        compact = Runs(runs.scores.copy(), runs.weights.copy(), runs.bounds)  # were ends of buffers
        return cls(move.count, (), [as_piece(compact)])

    def load(self) -> float:
        thinned = entries(self.thinned)
        return (entries(self.pieces) + thinned) / max(MAX_SCORES, 2 * thinned)

    def _merged(self, quota: float) -> Runs:
        runs = join(self.pieces, self.cell_count).sort()
        earlier_pieces = self.thinned or [as_piece(join([], self.cell_count))]
        if runs.weights is None and quota < math.inf:
            runs = Runs(*ranking.condense(runs.scores, runs.bounds, quota))
            earlier_pieces = self.thinned
        for piece in earlier_pieces:
            if (np.diff(piece.runs) > 0).all():  # then it needs no copy
                sizes = np.bincount(piece.runs + 1, piece.sizes, 2 * self.cell_count + 1)
                earlier = Runs(piece.scores, piece.weights, np.cumsum(sizes, dtype=np.int64))
            else:
                earlier = join([piece], self.cell_count)
            runs = runs.merged(earlier)
            if quota < math.inf:
                runs = Runs(*ranking.thin(*runs, quota))
        return runs

    @functools.cached_property
    def sorted(self) -> Runs:
        return self._merged(math.inf) if self.thinned else join(self.pieces, self.cell_count).sort()

    @functools.cached_property
    def areas(self) -> Areas:
        return self.sorted.areas()

    @property
    def has_positives(self) -> Array:
        return np.diff(self.sorted.bounds)[1::2] > 0

    def __getstate__(self) -> dict[str, object]:
        return {"cell_count": self.cell_count, "pieces": self.pieces, "thinned": self.thinned}

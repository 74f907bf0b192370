"""Scores by draw, for the intervals of figures that rank.

Each score shares its weight between the two nearest of a few hundred knots, which lie at quantiles.
That makes a ranking a table of sums, from which a draw can be left out. It is too coarse for a
figure itself, but ample for how much each draw moves it.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from ..._base.types import Array
from ..._binding import ranking
from .base import Move, Summary, summary
from .ranking import Areas, Piece, Runs, entries, fewer, join, moved
from .spacing import spread_out

MAX_SCORES = 1 << 24
KNOTS, MIN_KNOTS = 256, 16
PROBED = 1 << 14  # scores of a class, to place the knots
MIN_DRAWS_OF_A_CLASS = 10
# With fewer rare positives, the top few decide average precision, and it is biased.
RARE, MIN_DRAWS_OF_A_RARE_CLASS = 0.1, 100


def _quantiles(runs: Runs, is_positive: int, shares: Array) -> Array:
    """Of the scores of one class."""
    starts, ends = runs.bounds[is_positive:-1:2], runs.bounds[is_positive + 1 :: 2]
    passed = np.cumsum(ends - starts)
    picks = spread_out(int(passed[-1]), PROBED)
    if not len(picks):
        return runs.scores[:0]
    run = np.searchsorted(passed, picks, "right")
    places = ends[run] - (passed[run] - picks)
    places = places[np.argsort(runs.scores[places])]
    reached = np.cumsum(np.ones(len(places)) if runs.weights is None else runs.weights[places])
    found = np.searchsorted(reached, shares * reached[-1])
    return np.asarray(runs.scores[places[np.minimum(found, len(places) - 1)]])


def _knots(runs: Runs, count: int) -> Array:
    """Half follow the positives. A quarter follow the top negatives, which decide precision."""
    near_top = 1 - np.geomspace(1 / PROBED, 0.5, count // 4)
    of_negatives = _quantiles(runs, 0, np.concatenate([np.linspace(0, 1, count // 4), near_top]))
    knots = np.sort(
        np.concatenate([of_negatives, _quantiles(runs, 1, np.linspace(0, 1, count // 2))])
    )
    return knots[np.concatenate([[True], knots[1:] > knots[:-1]])]


def _tables(
    pieces: Sequence[Piece], pools: Array, knot_count: int
) -> Iterator[tuple[Array, Array, Array]]:
    """For each pool: its cells, its knots, and the weights by cell, class and knot."""
    order = np.argsort(pools, kind="stable")
    whole = join(moved(pieces, np.argsort(order)), len(pools))
    first = 0
    for size in np.bincount(pools).tolist():
        runs = whole._replace(bounds=whole.bounds[2 * first : 2 * (first + size) + 1])
        if runs.bounds[-1] > runs.bounds[0]:
            knots = _knots(runs, knot_count)
            table = ranking.spread(*runs, knots).reshape(size, 2, len(knots))
            yield order[first : first + size], knots, table
        first += size


@summary
class DrawnScores(Summary):
    pieces: Sequence[Piece]
    room: int = MAX_SCORES

    @classmethod
    def combine(cls, parts: Sequence[Self], move: Move) -> Self:
        pieces: list[Piece] = []
        for part, places in zip(parts, move.places, strict=True):
            pieces += moved(part.pieces, places)
        whole = cls(fewer(pieces, move.count), max(part.room for part in parts))
        if whole.load() <= 1:
            return whole
        knot_count = min(max(MAX_SCORES // 4 // move.count, MIN_KNOTS), KNOTS)
        coarse = []
        for cells, knots, table in _tables(whole.pieces, move.pools, knot_count):
            is_held = table > 0
            runs = (2 * cells[:, None] + np.arange(2)).ravel()
            scores = np.broadcast_to(knots, table.shape)[is_held]
            coarse.append(Piece(scores, table[is_held], runs, is_held.sum(2).ravel()))
        return cls(coarse, max(MAX_SCORES, 2 * entries(coarse)))

    def load(self) -> float:
        return entries(self.pieces) / self.room

    def left_out(self, pools: Move) -> _LeftOut:  # type: ignore[override]
        return _LeftOut(self.pieces, pools.joined)


class _LeftOut:
    """Stands for the ranking of each cell's pool without that cell."""

    def __init__(self, pieces: Sequence[Piece], pools: Array) -> None:
        self.pieces, self.pools = pieces, pools

    @functools.cached_property
    def has_positives(self) -> Array:
        pools = [self.pools[piece.runs[piece.runs % 2 == 1] // 2] for piece in self.pieces]
        return np.bincount(np.concatenate(pools), minlength=len(self.pools))[self.pools] > 0

    @functools.cached_property
    def areas(self) -> Areas:
        areas = np.full((2, len(self.pools)), np.nan)
        for cells, knots, table in _tables(self.pieces, self.pools, KNOTS):
            draws, whole = np.count_nonzero(table.any(2), 0), table.sum(0)
            if draws.min() < MIN_DRAWS_OF_A_CLASS:
                continue
            bounds = np.arange(2 * len(cells) + 1) * len(knots)
            others = Runs(np.tile(knots, 2 * len(cells)), (whole - table).ravel(), bounds)
            areas[:, cells] = others.areas()
            if draws[1] < MIN_DRAWS_OF_A_RARE_CLASS and whole[1].sum() < RARE * whole.sum():
                areas[1, cells] = np.nan
        return Areas(*areas)

"""Turns the per-sample values of a part into summaries, for all its samples and for each group."""

from collections.abc import Callable, Sequence

import numpy as np

from .._base.arrays import flat, widen
from .._base.types import Array
from .._binding.tally import tally
from ._ranking import Ranking
from ._samples import Samples
from ._summaries import Column, Draws, Grouped, Key, Mean, State, Table, Undefined


class Cells:
    """Where a part's samples go: each to its group, or all to one."""

    def __init__(self, part: Samples, weights: Array | None, by_group: bool) -> None:
        self.part, self.weights = part, weights
        self.groups = flat(part["groups"]) if by_group else None
        self.group_count = len(part.group_names or ()) if by_group else 1
        self.keys = [] if self.groups is None else [Key(self.groups, self.group_count)]

    def table(self, columns: Sequence[Column], *keys: Key) -> Table:
        cells = tally(self.part.size, self.weights, [*self.keys, *keys], columns)
        return Table(cells if self.keys else cells[:, None], columns[0].is_maximum)

    def mean(self, values: Array) -> Mean | Draws:
        """If samples have several axes, each sequence along the first is one draw."""
        shape, first = self.part.shape, self.part.start[0]
        if len(shape) == 1 or not self.part.size:
            return Mean.of(values, self.weights, self.keys)
        sequences = np.arange(first, first + shape[0], dtype=np.int64)[:, None]
        groups = 0 if self.groups is None else self.groups.reshape(shape[0], -1)
        return Draws.of(
            values.reshape(shape[0], -1), self.weights, sequences, groups, self.group_count
        )

    def variance(self, values: Array) -> Mean:
        return Mean.of(values, self.weights, self.keys, weight_power=1)

    def ranking(self, scores: Array, positive: Array) -> Ranking:
        return Ranking.of(scores, positive, self.weights, self.groups, self.group_count)

    def undefined(self, values: Array) -> Undefined:
        if not np.isnan(values.min(initial=0)):
            return Undefined({})
        is_nan = np.isnan(values).reshape(-1)
        places = np.flatnonzero(is_nan if self.weights is None else is_nan & (self.weights != 0))
        groups = np.zeros(len(places), int) if self.groups is None else self.groups[places]
        found, firsts, counts = np.unique(groups, return_index=True, return_counts=True)
        positions = (
            np.transpose(np.unravel_index(places[firsts], self.part.shape)) + self.part.start
        )
        entries = zip(counts.tolist(), map(tuple, positions.tolist()), strict=True)
        return Undefined(dict(zip(found.tolist(), entries, strict=True)))


def summarise(part: Samples, counted: Array | None, of: Callable[[Cells], State]) -> State:
    """`counted` says which samples count, or is None if all do."""
    weights = None if counted is None or counted.all() else flat(counted)
    if "sample_weight" in part:
        given = flat(widen(part["sample_weight"]))
        weights = given if weights is None else given * weights

    def state_of(cells: Cells) -> State:
        return of(cells) | {"count": cells.table([Column(None, 0)])}

    state = state_of(Cells(part, weights, False))
    if part.group_names is not None:
        state["groups"] = Grouped(part.group_names, state_of(Cells(part, weights, True)))
    return state


def bins_of(probabilities: Array, bins: int) -> Key:
    """A value that is a rounding error above an edge is taken to be on it, in every dtype."""
    slack = 1e-6 if probabilities.dtype.itemsize <= 4 else 1e-14
    return Key(probabilities, bins, bins * (1 - slack))

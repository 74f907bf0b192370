"""Bounded summaries of per-sample values. None is ever changed, and each adds to its kind with `+`.

Those that can be kept by group have an entry per group, and `regrouped(places, count)` moves group
i to places[i] among `count`.
"""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array
from .._binding.distinct import bucket_edges, count_by_size, factorize
from .._binding.tally import tally

type State = dict[str, Any]
"""Summaries and counts by name."""

type Position = tuple[int, ...]


class Key(NamedTuple):
    """A sample's place along one axis of a table; see fl_key in src/fastloss.h."""

    values: Array
    size: int
    bins_per_unit: float = 0


class Column(NamedTuple):
    """The sum of weight^weight_power·(values − centre)^power; by default, of the weights."""

    values: Array | None = None
    weight_power: int = 1
    power: int = 1
    centres: Array | None = None
    is_maximum: bool = False


def add(a: State, b: State) -> State:
    return a | {name: a[name] + each if name in a else each for name, each in b.items()}


def each_with(method: str, state: State, *arguments: Any) -> State:
    """Calls a method of the summaries that have it."""
    return {
        name: getattr(each, method)(*arguments) if hasattr(each, method) else each
        for name, each in state.items()
    }


def _spread(values: Array, places: Array, count: int) -> Array:
    """Along axis 1, which holds the groups."""
    spread = np.zeros((len(values), count, *values.shape[2:]), values.dtype)
    spread[:, places] = values
    return spread


def _later(position: Position, sequences: int) -> Position:
    return (position[0] + sequences, *position[1:])


@dataclass(frozen=True)
class Table:
    """Sums or maxima by column, group and any further keys. It widens to take a wider one."""

    cells: Array
    is_maximum: bool = False

    def __add__(self, other: Table) -> Table:
        a, b = self.cells, other.cells
        if a.shape != b.shape:
            shape = np.maximum(a.shape, b.shape)
            a, b = (np.pad(x, [(0, more) for more in shape - x.shape]) for x in (a, b))
        return Table(np.maximum(a, b) if self.is_maximum else a + b, self.is_maximum)

    def regrouped(self, places: Array, count: int) -> Table:
        return Table(_spread(self.cells, places, count), self.is_maximum)


@dataclass(frozen=True)
class Mean:
    """A weighted mean of independent draws, with what its standard error needs.

    With d a draw's distance from the mean and v its weight squared, the sums are those of the
    weighted values, the weights, 1, v·d², v·d and v. With v the weight, they give a variance.
    """

    sums: Array

    @staticmethod
    def of(
        values: Array, weights: Array | None, groups: Sequence[Key], weight_power: int = 2
    ) -> Mean:
        is_plain = weights is None or weights.dtype == bool  # then all powers of a weight agree
        columns = [Column(values), Column(), *[Column(None, 0)] * (not is_plain)]
        total, weight, *draws = tally(values.size, weights, groups, columns).reshape(
            len(columns), -1
        )
        mean = total / weight
        columns = [Column(values, weight_power, power, mean) for power in (2, 1)]
        columns += [Column(None, weight_power)] * (not is_plain)
        dd, d, *v = tally(values.size, weights, groups, columns).reshape(len(columns), -1)
        return Mean(np.array([total, weight, *(draws or [weight]), dd, d, *(v or [weight])]))

    @property
    def total(self) -> Array:
        return np.asarray(self.sums[0])

    @property
    def weight(self) -> Array:
        return np.asarray(self.sums[1])

    @property
    def mean(self) -> Array:
        return np.asarray(self.sums[0] / self.sums[1])

    @property
    def stderr(self) -> Array:
        total, weight, draws, dd, _, _ = self.sums
        error = np.sqrt(np.maximum(dd, 0) * draws / (draws - 1)) / weight
        return np.where((draws > 1) & np.isfinite(total), error, np.nan)

    @property
    def squared_deviations(self) -> Array:
        _, _, _, dd, d, v = self.sums
        return np.asarray(np.maximum(dd - d * d / v, 0))

    def _about(self, mean: Array) -> Array:
        total, weight, draws, dd, d, v = self.sums
        shift = np.where(weight > 0, mean - total / weight, 0)
        return np.array([total, weight, draws, dd - shift * (2 * d - shift * v), d - shift * v, v])

    def __add__(self, other: Mean) -> Mean:
        total, weight = self.sums[:2] + other.sums[:2]
        return Mean(self._about(total / weight) + other._about(total / weight))

    def regrouped(self, places: Array, count: int) -> Mean:
        return Mean(_spread(self.sums, places, count))


@dataclass(frozen=True)
class Draws:
    """What each sequence has added to each group so far. Together they are one draw of a `Mean`."""

    sequences: Array
    groups: Array
    sums: Array  # of the weighted values, and of the weights
    group_count: int
    may_repeat: bool = False

    @staticmethod
    def of(
        values: Array,
        weights: Array | None,
        sequences: Array,
        groups: Array | int,
        group_count: int,
    ) -> Draws:
        columns, first = [Column(values), Column()], int(sequences.flat[0])
        cells = np.broadcast_to((sequences - first) * group_count + groups, values.shape)
        size = (int(sequences.flat[-1]) - first + 1) * group_count
        ids, cells = (np.arange(size), cells) if size <= values.size else _factorize(cells)
        sums = tally(values.size, weights, [Key(cells, len(ids))], columns)
        return Draws(ids // group_count + first, ids % group_count, sums, group_count)

    def __add__(self, other: Draws) -> Draws:
        joined = (
            np.concatenate([getattr(x, name) for x in (self, other)], -1)
            for name in ("sequences", "groups", "sums")
        )
        return Draws(*joined, self.group_count, True)  # type: ignore[call-arg, arg-type]

    def regrouped(self, places: Array, count: int) -> Draws:
        return dataclasses.replace(self, groups=places[self.groups], group_count=count)

    def finished(self) -> Mean:
        """Once it has seen the whole of each of its sequences."""
        (total, weight), groups = self.sums, self.groups
        if self.may_repeat:
            ids, cells = _factorize(self.sequences * self.group_count + groups)
            total, weight = (np.bincount(cells, each, len(ids)) for each in (total, weight))
            groups = ids % self.group_count
        return Mean.of(
            total / weight, weight, [Key(groups, self.group_count)] * (self.group_count != 1)
        )


def _factorize(cells: Array) -> tuple[Array, Array]:
    found = factorize(cells, cells.size)
    assert found is not None
    return found


@dataclass(frozen=True)
class Undefined:
    """For each group that has NaN samples: how many, and where the first is."""

    found: dict[int, tuple[int, Position]]

    def __add__(self, other: Undefined) -> Undefined:
        found = dict(self.found)
        for group, (count, first) in other.found.items():
            earlier = found.get(group, (0, first))
            found[group] = earlier[0] + count, min(earlier[1], first)
        return Undefined(found)

    def regrouped(self, places: Array, count: int) -> Undefined:
        return Undefined({int(places[group]): each for group, each in self.found.items()})

    def after(self, sequences: int) -> Undefined:
        return Undefined({g: (n, _later(first, sequences)) for g, (n, first) in self.found.items()})

    def figures(self, groups: int) -> dict[str, list[Any]]:
        found = [self.found.get(group, (0, None)) for group in range(groups)]
        return {"undefined": [n for n, _ in found], "first_undefined": [at for _, at in found]}


@dataclass(frozen=True)
class Histogram:
    """Values counted in buckets under 1% wide, so that quantiles are within 0.5%."""

    first: int
    counts: Array  # from the first bucket on, of positive and of negative values
    zeros: int
    infinities: int

    @staticmethod
    def of(values: Array, count: int) -> Histogram:
        """Of the `count` samples that count; the others must be 0. None may be −inf."""
        first, counts = count_by_size(values.reshape(-1))
        others = int(np.count_nonzero(~np.isfinite(values)))
        infinities = int(np.count_nonzero(np.isinf(values))) if others else 0
        return Histogram(first, counts, count - others - int(counts.sum()), infinities)

    def __add__(self, other: Histogram) -> Histogram:
        parts = [part for part in (self, other) if len(part.counts)] or [self]
        first = min(part.first for part in parts)
        counts = np.zeros((max(p.first + len(p.counts) for p in parts) - first, 2), np.int64)
        for part in parts:
            counts[part.first - first :][: len(part.counts)] += part.counts
        return Histogram(
            first, counts, self.zeros + other.zeros, self.infinities + other.infinities
        )

    def edges(self) -> Array:
        return bucket_edges(self.first + np.arange(len(self.counts) + 1))

    def quantile(self, q: float) -> float:
        """Interpolates between neighbouring values, as `np.quantile` does."""
        edges = self.edges()
        middles = edges[:-1] / 2 + edges[1:] / 2
        values = np.r_[-middles[::-1], 0, middles, np.inf]
        counts = np.r_[self.counts[::-1, 1], self.zeros, self.counts[:, 0], self.infinities]
        place = q * (counts.sum() - 1)
        low, high = values[
            np.searchsorted(counts.cumsum(), [math.floor(place), math.ceil(place)], "right")
        ]
        return float(low if low == high else low + (high - low) * (place % 1))

    def floor_under(self, count: int) -> float:
        """A value that at least `count` reach, or 0."""
        reached = np.flatnonzero(self.counts[::-1, 0].cumsum() + self.infinities >= count)
        return (
            float(bucket_edges(self.first + len(self.counts) - 1 - reached[0]))
            if reached.size
            else 0
        )


@dataclass(frozen=True)
class Largest:
    """The few largest values with their positions; NaN comes first, and ties by position."""

    entries: tuple[tuple[float, Position], ...] = ()

    KEPT = 10

    @staticmethod
    def of(values: Array, candidates: Array, start: Position) -> Largest:
        places = np.flatnonzero(candidates)
        found = values.reshape(-1)[places]
        best = np.lexsort((-found, ~np.isnan(found)))[: Largest.KEPT]
        positions = np.transpose(np.unravel_index(places[best], values.shape)) + start
        return Largest(
            tuple(zip(found[best].tolist(), map(tuple, positions.tolist()), strict=True))
        )

    def __add__(self, other: Largest) -> Largest:
        def order(entry: tuple[float, Position]) -> tuple[bool, float, Position]:
            is_number = not math.isnan(entry[0])
            return is_number, -entry[0] if is_number else 0, entry[1]

        return Largest(tuple(sorted(self.entries + other.entries, key=order)[: self.KEPT]))

    def after(self, sequences: int) -> Largest:
        """The same samples, behind so many others along the first axis."""
        return Largest(tuple((value, _later(at, sequences)) for value, at in self.entries))


@dataclass(frozen=True)
class Grouped:
    """A state whose summaries have an entry for each of these groups."""

    names: tuple[Any, ...]
    state: State

    def __add__(self, other: Grouped) -> Grouped:
        if self.names is other.names or self.names == other.names:
            return Grouped(self.names, add(self.state, other.state))
        known = {name: i for i, name in enumerate(self.names)}
        places = np.array([known.setdefault(name, len(known)) for name in other.names], np.int64)
        own = self.state
        if len(known) > len(self.names):
            own = each_with("regrouped", own, np.arange(len(self.names)), len(known))
        return Grouped(
            tuple(known), add(own, each_with("regrouped", other.state, places, len(known)))
        )

    def finished(self) -> Grouped:
        return Grouped(self.names, each_with("finished", self.state))

    def after(self, sequences: int) -> Grouped:
        return Grouped(self.names, each_with("after", self.state, sequences))

"""Summaries by a key, such as a group, a draw or a class. Only the keys that occur take room."""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from ..._base.types import Array
from ..._binding.distinct import buckets_of, factorize
from ..._sources.columns import Dictionary, distinct
from .base import MAX_CELLS, OMITTED, Move, Summary, combine, share_of, summary

BUCKET_BITS = 10
BUCKETS = 1 << BUCKET_BITS
MAX_DRAW_CELLS = 1 << 20  # over all groups


def distinct_pairs(first: Array, second: Array) -> tuple[Array, Array, Array]:
    """The two halves of each distinct pair, and each pair's index among them."""
    pairs = np.empty((len(first), 2), np.int64)
    pairs[:, 0], pairs[:, 1] = first, second
    found, places = distinct(pairs.view("V16").reshape(-1))
    halves = found.view(np.int64).reshape(-1, 2)
    return halves[:, 0].copy(), halves[:, 1].copy(), places


@summary
class ByKey[S: Summary](Summary):
    """`sums` has an entry for each pair of one of the `cell_count` cells and a key."""

    cell_count: int
    cells: Array
    keys: Array
    sums: S

    def _with(self, cell_count: int, cells: Array, keys: Array, sums: S) -> Self:
        return type(self)(cell_count, cells, keys, sums)

    def _pools(self, of_cells: Array, keys: Array) -> Array:
        return distinct_pairs(of_cells, keys)[2]

    @classmethod
    def combine(cls, parts: Sequence[Self], move: Move) -> Self:
        moved = [places[part.cells] for part, places in zip(parts, move.places, strict=True)]
        given_keys = np.concatenate([part.keys for part in parts])
        cells, keys, places = distinct_pairs(np.concatenate(moved), given_keys)
        ends = np.cumsum([len(part.keys) for part in parts])
        inner = Move(
            np.split(places.astype(np.intp), ends[:-1]),
            len(keys),
            lambda: parts[0]._pools(move.pools[cells], keys),
        )
        return parts[0]._with(move.count, cells, keys, combine([x.sums for x in parts], inner))

    def map(self, function: Callable[[Any], Any]) -> Self:
        return self._with(self.cell_count, self.cells, self.keys, function(self.sums))

    def left_out(self, pools: Move) -> Self:
        """Each cell gets every key of its pool."""
        pool_of_key, keys, key_of_entry = distinct_pairs(pools.joined[self.cells], self.keys)
        sizes = np.bincount(pool_of_key, minlength=pools.count)
        widths = sizes[pools.joined]
        if widths.sum() > MAX_CELLS:
            return OMITTED  # type: ignore[no-any-return]
        in_order = np.argsort(pool_of_key, kind="stable")
        first_of_pool, first_of_cell = np.cumsum(sizes) - sizes, np.cumsum(widths) - widths
        rank_in_pool = np.argsort(in_order) - first_of_pool[pool_of_key]

        cells = np.repeat(np.arange(self.cell_count), widths)
        ranks = np.arange(len(cells)) - first_of_cell[cells]
        own_keys = in_order[first_of_pool[pools.joined[cells]] + ranks]
        places = first_of_cell[self.cells] + rank_in_pool[key_of_entry]
        padded = combine([self.sums], Move([places], len(cells), lambda: own_keys))
        sums = padded.left_out(Move([own_keys], len(keys)))
        return self._with(self.cell_count, cells, keys[own_keys], sums)

    def load(self) -> float:
        complaint = "a table by group and class has more than {:,} cells, which is the limit"
        return max(
            share_of(MAX_CELLS, len(self.keys), lambda: complaint.format(MAX_CELLS)),
            self.sums.load(),
        )

    def sum(self, values: Array) -> Array:
        """For each cell, over its keys."""
        return np.bincount(self.cells, values, self.cell_count).astype(np.float64, copy=False)

    def mean(self, values: Array, where: Array) -> Array:
        """For each cell, over some of its keys."""
        return self.sum(np.where(where, values, 0)) / self.sum(where)

    @functools.cached_property
    def _entries_in_order(self) -> tuple[Array, Array]:
        order = np.argsort(self.cells, kind="stable")
        return order, np.searchsorted(self.cells[order], np.arange(self.cell_count + 1))

    def entries_of(self, cell: int) -> Array:
        order, bounds = self._entries_in_order
        return order[bounds[cell] : bounds[cell + 1]]


@summary
class ByDraw[S: Summary](ByKey[S]):
    """A key is a cluster's id or a position. Past BUCKETS of them, it is a hash of that instead.

    A bucket of whole draws is itself an independent draw, so little is lost. It must be a hash,
    because rows may be sorted or periodic.
    """

    is_position: bool = False
    is_hashed: bool = False

    def _with(self, cell_count: int, cells: Array, keys: Array, sums: S) -> Self:
        return type(self)(cell_count, cells, keys, sums, self.is_position, self.is_hashed)

    def _pools(self, of_cells: Array, keys: Array) -> Array:
        return of_cells

    def _hashed(self) -> Self:
        if self.is_hashed:
            return self
        hashed = copy.copy(self)
        hashed.keys, hashed.is_hashed = buckets_of(self.keys, BUCKET_BITS).astype(np.int64), True
        return hashed

    @classmethod
    def combine(cls, parts: Sequence[Self], move: Move) -> Self:
        is_hashed = any(part.is_hashed for part in parts)
        if is_hashed or factorize(np.concatenate([x.keys for x in parts]), BUCKETS) is None:
            parts = [part._hashed() for part in parts]
        return super().combine(parts, move)

    def shifted(self, sequences: int) -> Self:
        moved = super().shifted(sequences)
        if self.is_position and self.is_hashed:  # so that equal positions do not share a bucket
            turn = buckets_of(np.array([sequences], np.int64), BUCKET_BITS)
            moved.keys = (self.keys + turn) % BUCKETS
        elif self.is_position:
            moved.keys = self.keys + sequences
        return moved

    def load(self) -> float:
        def complaint() -> str:
            return (
                f"intervals and clusters keep up to {BUCKETS:,} cells for each group, and these "
                f"groups need more than {MAX_DRAW_CELLS:,}, which is the limit"
            )

        return max(share_of(MAX_DRAW_CELLS, len(self.keys), complaint), self.sums.load())

    @property
    def pools(self) -> Move:
        return Move([self.cells], self.cell_count)


@summary
class Names(Summary):
    """The labels that some keys stand for."""

    LIMIT = 100_000

    what: str
    ids: Array
    labels: Array
    orders: tuple[tuple[Any, ...], ...]
    limit: int = LIMIT

    @classmethod
    def of(cls, what: str, ids: Array, dictionary: Dictionary | None) -> Self:
        if dictionary is None:
            names = cls(what, ids, ids.astype(object), ())
        else:
            names = cls(what, ids, dictionary.labels_of(ids), dictionary.orders)
        names.load()  # refuses too many before any table is made
        return names

    @classmethod
    def combine(cls, parts: Sequence[Self], move: Move) -> Self:
        ids, places = distinct(np.concatenate([part.ids for part in parts]))
        labels = np.empty(len(ids), object)
        labels[places] = np.concatenate([part.labels for part in parts])
        orders = max(
            (part.orders for part in parts), key=lambda each: (len(each), sum(map(len, each)))
        )
        return cls(parts[0].what, ids, labels, orders, parts[0].limit)

    def load(self) -> float:
        complaint = "{} has more than {:,} distinct values, which is the limit"
        return share_of(self.limit, len(self.ids), lambda: complaint.format(self.what, self.limit))

    def in_order(self, ids: Array) -> list[tuple[int, Any]]:
        """The index and label of each id, in the order that a reader expects."""
        known = dict(zip(self.ids.tolist(), self.labels, strict=True))
        labels = list(enumerate(known[each] for each in ids.tolist()))
        ranks = [{label: rank for rank, label in enumerate(order)} for order in self.orders]
        if not ranks:  # plain integers
            return sorted(labels, key=lambda pair: pair[1])

        def key(pair: tuple[int, Any]) -> list[tuple[Any, ...]]:
            parts = pair[1] if len(ranks) > 1 and isinstance(pair[1], tuple) else (pair[1],)
            return [_sort_key(part, own) for part, own in zip(parts, ranks, strict=False)]

        return sorted(labels, key=key)


def _sort_key(label: Any, ranks: dict[Any, int]) -> tuple[int, float, str]:
    """Ordered categories, then numbers and text that spells one, then other text, then the null."""
    if label in ranks:
        return 0, ranks[label], ""
    if label is None:
        return 3, 0, ""
    try:
        number = label if isinstance(label, int) else float(label)
    except TypeError, ValueError:
        return 2, 0, str(label)
    return (1, number, repr(label)) if number == number else (2, 0, str(label))

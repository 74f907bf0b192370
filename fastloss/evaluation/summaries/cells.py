"""Turns per-sample values into summaries."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._base.arrays import flat
from ..._base.types import Array, Shape
from ..._binding.distinct import buckets_of, factorize
from ..._binding.tally import tally
from ..._sources.columns import distinct
from .base import OMITTED, Record, Summary, summary
from .drawn_scores import DrawnScores
from .keyed import BUCKET_BITS, BUCKETS, ByDraw, ByKey
from .means import NO_EXPONENT, Mean, OpenDraws, Spread
from .ranking import Piece, Ranking
from .spacing import spread_out
from .sums import Largest, Maximum, Subset, Sum, load_of_bins
from .tally import Column, Key

SMALL_TABLE = 1024  # cells that cost next to nothing, however few samples there are
TAME = 1e50  # between this and its inverse, fourth powers stay within float64


class Place(NamedTuple):
    """Where some samples are among all that an accumulator has seen."""

    shape: Shape
    start: Shape
    has_whole_sequences: bool


@summary
class Census(Record):
    """What every report knows of its samples."""

    count: Sum
    weight: Sum
    undefined: Sum  # samples that are NaN
    infinite: Sum
    first_undefined: Largest

    def load(self) -> float:
        return 0


@summary
class Bins(Record):
    """Sums by bin of a probability, and of what came true."""

    count: Sum
    weight: Sum
    stated: Sum
    true: Sum
    squared_weight: Sum
    true_by_squared_weight: Sum

    def load(self) -> float:
        return load_of_bins(*self.count.total.shape)


class Cells:
    """Some samples with their weights, and the cell of each. Values are flat arrays."""

    def __init__(
        self,
        place: Place,
        weights: Array | None,
        keys: Sequence[Key] = (),
        *,
        is_by_draw: bool = False,
        ranks: bool = True,
    ) -> None:
        self.place, self.weights, self.keys = place, weights, keys
        self.is_by_draw, self.ranks = is_by_draw, ranks
        self.size, self.count = math.prod(place.shape), math.prod(key.size for key in keys)
        self.is_weighted = weights is not None and weights.dtype != bool

    def _with(self, weights: Array | None, keys: Sequence[Key]) -> Cells:
        return Cells(self.place, weights, keys, is_by_draw=self.is_by_draw, ranks=self.ranks)

    def _tally(self, columns: Sequence[Column], *more: Key) -> Array:
        table = tally(self.size, self.weights, [*self.keys, *more], columns)
        return table.reshape(len(columns), self.count, *(key.size for key in more))

    @functools.cached_property
    def codes(self) -> Array:
        """Each sample's cell. One that does not count may be in any."""
        codes = np.zeros(self.size, np.int32)
        for key in self.keys:
            codes *= key.size
            codes += np.clip(key.values.astype(np.int32, copy=False), 0, key.size - 1)
        return codes

    @functools.cached_property
    def samples(self) -> Array:
        if not self.keys:
            counted = self.size if self.weights is None else np.count_nonzero(self.weights)
            return np.array([counted], np.float64)
        return np.asarray(self._tally([Column(None, 0)])[0])

    @functools.cached_property
    def weight(self) -> Array:
        return np.asarray(self._tally([Column()])[0]) if self.is_weighted else self.samples

    # Finer cells

    def _split(self, codes: Array, size: int) -> tuple[Cells, Array, Array]:
        """Cells by a further key; and the old cell and the code of each."""
        if self.count * size <= max(self.size, SMALL_TABLE):
            pairs, keys = np.arange(self.count * size), [*self.keys, Key(codes, size)]
        else:
            valid = np.clip(codes.astype(np.int64), 0, size - 1)
            pairs, places = distinct(self.codes * np.int64(size) + valid if self.keys else valid)
            keys = [Key(places, len(pairs))]
        cells, own = np.divmod(pairs, max(size, 1))
        return self._with(self.weights, keys), cells, own

    def by_key[S: Summary](
        self, codes: Array, ids: Array, summarise: Callable[[Cells], S]
    ) -> ByKey[S]:
        """`codes` index `ids`, which are the keys."""
        finer, cells, own = self._split(codes, len(ids))
        return ByKey(self.count, cells, ids[own], summarise(finer))

    def by_draw[S: Summary](
        self, draws: Draws, summarise: Callable[[Cells], S], ranks: bool
    ) -> ByDraw[S]:
        finer, cells, own = self._split(draws.codes, len(draws.ids))
        finer.is_by_draw, finer.ranks = True, ranks
        sums = summarise(finer)
        return ByDraw(self.count, cells, draws.ids[own], sums, draws.is_position, draws.is_hashed)

    def repeated(self, times: int) -> Cells:
        """For values that hold all the samples once for each of some classes."""
        weights = None if self.weights is None else np.tile(self.weights, times)
        keys = [Key(np.tile(self.codes, times), self.count)] if self.keys else []
        place = Place((times * self.size,), (0,), True)
        return Cells(place, weights, keys, is_by_draw=self.is_by_draw, ranks=self.ranks)

    # Summaries

    def sums(self, *values: Array) -> list[Sum]:
        return [Sum(total) for total in self._tally([Column(each) for each in values])]

    def sums_by_flag(self, flags: Array, *values: Array | None) -> list[tuple[Sum, Sum]]:
        """Of each array: where the flag is false, and where it is true."""
        tables = self._tally([Column(each) for each in values], Key(flags, 2))
        return [(Sum(table[:, 0]), Sum(table[:, 1])) for table in tables]

    def table(self, *keys: Key) -> Array:
        """The weight by cell and by each key."""
        return np.asarray(self._tally([Column()], *keys)[0])

    def counts(self, flags: Array) -> Sum:
        return Sum(self._tally([Column(flags, 0)])[0])

    def census(self, losses: Array | None) -> Census:
        undefined = infinite = Sum(np.zeros(self.count))
        places = np.empty(0, np.intp)
        if losses is not None and not np.isfinite(losses.max(initial=0)):
            undefined, infinite = self.counts(np.isnan(losses)), self.counts(np.isinf(losses))
            places = np.flatnonzero(np.isnan(losses))
        first = self._largest(1, places, np.zeros(len(places)))
        return Census(Sum(self.samples), Sum(self.weight), undefined, infinite, first)

    def means(self, *values: Array) -> list[Mean]:
        totals = self._tally([Column(each) for each in values])
        return [
            self._in_range(each, 1, total)[2] for each, total in zip(values, totals, strict=True)
        ]

    def mean_square(self, values: Array) -> Mean:
        return self._in_range(values, 2, self._tally([Column(values, power=2)])[0])[2]

    def mean_with_error(self, values: Array, power: int = 1) -> Mean:
        """Of the values or their squares. Each sequence along the first axis is one draw."""
        terms = values if power == 1 else np.square(values, dtype=np.float64)
        cells, scaled, mean = self._in_range(values, power, self._tally([Column(terms)])[0])
        terms = terms if scaled is None else scaled
        if self.is_by_draw:  # where a cell is itself a draw
            return mean
        if len(self.place.shape) == 1 or not self.size:
            mean.spread = cells._spread(terms, mean, 2)
            return mean
        mean.spread = cells._open_draws(terms)
        return mean.finished() if self.place.has_whole_sequences else mean

    def _open_draws(self, terms: Array) -> OpenDraws:
        finer, own, sequences = self._split(sequence_codes(self.place.shape), self.place.shape[0])
        return OpenDraws(
            own, sequences + self.place.start[0], finer.sums(terms)[0].total, finer.weight
        )

    def variance(self, values: Array) -> Mean:
        cells, scaled, mean = self._in_range(values, 1, self._tally([Column(values)])[0])
        mean.spread = cells._spread(values if scaled is None else scaled, mean, 1)
        return mean

    def _spread(self, values: Array, mean: Mean, weight_power: int) -> Spread:
        keys = [Key(self.codes, self.count)] if len(self.keys) > 1 else self.keys
        centre = mean.total / mean.weight
        return Spread.of(values, self.weights, keys, centre, self.samples, weight_power)

    def _is_tame(self, sizes: Array) -> bool:
        return bool((((sizes > 1 / TAME) & (sizes < TAME)) | (self.weight == 0)).all())

    def _in_range(
        self, values: Array, power: int, total: Array
    ) -> tuple[Cells, Array | None, Mean]:
        """The mean with this plain total; or one in other units, with its weights and its terms."""
        zeros, is_wide = np.zeros(self.count, np.int32), values.dtype.char in "dg"
        has_tame_weights = not self.is_weighted or self._is_tame(self.weight)
        if has_tame_weights and (not is_wide or self._is_tame(np.abs(total / self.weight))):
            return self, None, Mean(total, self.weight, zeros, zeros, None)

        values = values.astype(np.float64, copy=False)
        cells, of_weights, of_values = self, zeros, self._exponents(values)
        if self.is_weighted and self.weights is not None:
            weights = self.weights.astype(np.float64, copy=False)
            of_weights = self._exponents(weights)
            cells = self._with(np.ldexp(weights, -of_weights[self.codes]), self.keys)
        terms = np.ldexp(values, -of_values[self.codes]) ** power
        (total,) = cells._tally([Column(terms)])
        return cells, terms, Mean(total, cells.weight, of_weights, power * of_values, None)

    def _exponents(self, values: Array) -> Array:
        largest = self._tally([Column(np.abs(values), 0, is_maximum=True)])[0]
        return np.asarray(np.where(largest == 0, NO_EXPONENT, np.frexp(largest)[1]), np.int32)

    def ranking(self, scores: Array, positive: Array) -> Ranking:
        if not self.ranks:
            return OMITTED  # type: ignore[no-any-return]
        piece = Piece.of(
            scores, positive, self.weights, self.codes if self.keys else None, self.count
        )
        drawn: Any = DrawnScores([piece])
        return drawn if self.is_by_draw else Ranking(self.count, [piece])

    def unweighted(self) -> Cells:
        return self._with(None if self.weights is None else self.weights != 0, self.keys)

    # These are not kept by draw, so the figures that need them have no interval.

    def maximum(self, sizes: Array) -> Maximum:
        if self.is_by_draw:
            return OMITTED  # type: ignore[no-any-return]
        if not self.keys and self.weights is None:
            return Maximum(sizes.max(initial=0, keepdims=True))
        return Maximum(self._tally([Column(sizes, 0, is_maximum=True)])[0])

    def largest(self, values: Array, kept: int) -> Largest:
        """Of values that are not negative, and are 0 where a sample does not count."""
        if self.is_by_draw:
            return OMITTED  # type: ignore[no-any-return]
        if self.keys or self.size <= kept:
            places = np.arange(self.size)
        else:  # a floor from some of the values spares the sort
            floor = np.partition(values[:: max(self.size // 4096, 1)], -kept)[-kept]
            is_tied = (
                values == floor if self.weights is None else (values == floor) & (self.weights != 0)
            )
            places = np.concatenate(
                [np.flatnonzero(~(values <= floor)), np.flatnonzero(is_tied)[:kept]]
            )
        return self._largest(kept, places, values[places])

    def _largest(self, kept: int, places: Array, values: Array) -> Largest:
        if self.is_by_draw:
            return OMITTED  # type: ignore[no-any-return]
        if not len(places):
            return Largest(kept, places, values, np.empty((0, 1), np.intp))
        if self.weights is not None:
            counts = self.weights[places] != 0
            places, values = places[counts], values[counts]
        positions = np.transpose(np.unravel_index(places, self.place.shape)) + self.place.start
        cells = self.codes[places] if self.keys else np.zeros(len(places), np.intp)
        return Largest.of(kept, cells, values, positions)

    def bins(self, probabilities: Array, true: Array, count: int) -> Bins:
        """A value that is a rounding error above an edge is taken to be on it, in every dtype."""
        if self.is_by_draw:
            return OMITTED  # type: ignore[no-any-return]
        load_of_bins(self.count, count)
        slack = 1e-6 if probabilities.dtype.itemsize <= 4 else 1e-14
        columns = [Column(), Column(probabilities), Column(true)]
        if self.is_weighted:
            columns += [Column(None, 0), Column(None, 2), Column(true, 2)]
        table = self._tally(columns, Key(probabilities, count, count * (1 - slack)))
        weight, stated, came_true, *others = map(Sum, table)
        samples, squared, true_squared = others or (weight, weight, came_true)
        return Bins(samples, weight, stated, came_true, squared, true_squared)

    def subset(self, *columns: Array) -> Subset:
        """Only of all samples together."""
        if self.keys:
            return OMITTED  # type: ignore[no-any-return]
        if self.weights is None:
            count, places = self.size, spread_out(self.size, Subset.KEPT)
        else:
            counted = np.flatnonzero(self.weights)
            count, places = len(counted), counted[spread_out(len(counted), Subset.KEPT)]
        # A pick that stands for many samples must be as many times as likely to stay.
        chances = buckets_of(places + hash(self.place.start) // 2, 30) * (
            len(places) / max(count, 1)
        )
        return Subset(chances, np.stack([each[places] for each in columns], 1, dtype=np.float64))


@functools.lru_cache(1)
def sequence_codes(shape: Shape) -> Array:
    return np.repeat(np.arange(shape[0], dtype=np.int32), math.prod(shape[1:]))


class Draws(NamedTuple):
    """Each sample's draw, as an index into `ids`."""

    codes: Array
    ids: Array
    is_position: bool
    is_hashed: bool

    @staticmethod
    def of(place: Place, clusters: Array | None) -> Draws:
        is_position = clusters is None
        if clusters is None:
            first, length = place.start[0], math.prod(place.shape[1:])
            given = np.arange(first, first + place.shape[0], dtype=np.int64)
        else:
            given, length = flat(clusters).astype(np.int64, copy=False), 1
        few = factorize(given, BUCKETS)
        ids, codes = few or (np.arange(BUCKETS), buckets_of(given, BUCKET_BITS))
        return Draws(codes if length == 1 else np.repeat(codes, length), ids, is_position, not few)

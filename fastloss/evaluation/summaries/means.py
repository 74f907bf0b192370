"""Weighted means with their spread, in units that keep squares within float64."""

from collections.abc import Sequence
from typing import NamedTuple, Self, final

import numpy as np

from ..._base.types import Array
from ..._binding.tally import tally
from ..._sources.columns import distinct
from .base import Move, Summary, summary
from .tally import Column, Key

NO_EXPONENT = -5000  # of a cell that has only zeros; any other outweighs it


class Scaled(NamedTuple):
    """fraction·2^exponent, which may be beyond float64."""

    fraction: Array
    exponent: Array

    @property
    def value(self) -> Array:
        return np.asarray(np.ldexp(self.fraction, self.exponent))

    def root(self) -> Scaled:
        return Scaled(np.sqrt(np.ldexp(self.fraction, self.exponent % 2)), self.exponent // 2)

    def over(self, other: Scaled) -> Array:
        return Scaled(self.fraction / other.fraction, self.exponent - other.exponent).value


class Spread(NamedTuple):
    """The sums of v·d², v·d and v, where d is a draw's distance from the centre.

    v is its weight for a variance, and its weight squared for a standard error.
    """

    weight_power: int
    centre: Array
    draws: Array
    squares: Array
    offsets: Array
    concentration: Array

    @staticmethod
    def of(
        values: Array,
        weights: Array | None,
        keys: Sequence[Key],
        centre: Array,
        draws: Array,
        weight_power: int,
    ) -> Spread:
        columns = [Column(values, weight_power, power, centre) for power in (2, 1)]
        is_plain = weights is None or weights.dtype == bool  # then each v is 1
        if not is_plain:
            columns.append(Column(None, weight_power))
        sums = tally(values.size, weights, keys, columns).reshape(len(columns), -1)
        return Spread(weight_power, centre, draws, sums[0], sums[1], draws if is_plain else sums[2])

    def scaled(self, by_weight: Array, by_value: Array) -> Spread:
        """By those powers of two."""
        of_v = self.weight_power * by_weight
        return self._replace(
            centre=np.ldexp(self.centre, by_value),
            squares=np.ldexp(self.squares, of_v + 2 * by_value),
            offsets=np.ldexp(self.offsets, of_v + by_value),
            concentration=np.ldexp(self.concentration, of_v),
        )

    def about(self, centre: Array) -> Spread:
        shift = np.where(self.draws > 0, centre - self.centre, 0)
        offsets = self.offsets - shift * self.concentration
        squares = self.squares - shift * (self.offsets + offsets)
        return self._replace(centre=centre, squares=squares, offsets=offsets)


class OpenDraws(NamedTuple):
    """What each sequence has added to each cell so far. It is one draw once it is whole."""

    cells: Array
    sequences: Array
    total: Array
    weight: Array

    def scaled(self, by_weight: Array, by_value: Array) -> OpenDraws:
        total = np.ldexp(self.total, (by_weight + by_value)[self.cells])
        return self._replace(total=total, weight=np.ldexp(self.weight, by_weight[self.cells]))

    def spread(self, centre: Array) -> Spread:
        """If no pair of a cell and a sequence repeats."""
        keys = [Key(self.cells, len(centre))] if len(centre) > 1 else []
        draws = tally(len(self.cells), self.weight, keys, [Column(None, 0)]).reshape(-1)
        return Spread.of(self.total / self.weight, self.weight, keys, centre, draws, 2)


@final
@summary
class Mean(Summary):
    """Weights are in units of 2^weight_exponent, and values in units of 2^value_exponent."""

    total: Array
    weight: Array
    weight_exponent: Array
    value_exponent: Array
    spread: Spread | OpenDraws | None

    @property
    def scaled(self) -> Scaled:
        return Scaled(self.total / self.weight, self.value_exponent)

    @property
    def mean(self) -> Array:
        return self.scaled.value

    @property
    def sum(self) -> Array:
        return Scaled(self.total, self.weight_exponent + self.value_exponent).value

    @property
    def stderr(self) -> Array:
        """NaN if the draws agree to rounding, which says nothing of others; but 0 if all are 0."""
        assert isinstance(self.spread, Spread)
        draws, size = self.spread.draws, np.abs(self.total / self.weight)
        error = np.sqrt(np.maximum(self.spread.squares, 0) * draws / (draws - 1)) / self.weight
        is_known = (draws > 1) & np.isfinite(size) & (error >= 1e-15 * size)
        return Scaled(np.where(is_known, error, np.nan), self.value_exponent).value

    @property
    def variance(self) -> Scaled:
        assert isinstance(self.spread, Spread)
        _, centre, _, squares, offsets, weight = self.spread
        variance = squares / weight - (offsets / weight) ** 2
        is_constant = variance <= (1e-22 * centre) ** 2
        return Scaled(np.where(is_constant, 0, variance), 2 * self.value_exponent)

    @property
    def has_stderr(self) -> bool:
        return isinstance(self.spread, Spread) and self.spread.weight_power == 2

    def without_spread(self) -> Self:
        return self._with(None)

    def _in_units(self, weight_exponent: Array, value_exponent: Array) -> Self:
        by_weight = self.weight_exponent - weight_exponent
        by_value = self.value_exponent - value_exponent
        return type(self)(
            np.ldexp(self.total, by_weight + by_value),
            np.ldexp(self.weight, by_weight),
            weight_exponent,
            value_exponent,
            None if self.spread is None else self.spread.scaled(by_weight, by_value),
        )

    @classmethod
    def combine(cls, parts: Sequence[Self], move: Move) -> Self:
        weight_exponent = value_exponent = np.zeros(move.count, np.int32)
        if any(part.weight_exponent.any() or part.value_exponent.any() for part in parts):
            is_empty = np.concatenate([part.weight for part in parts]) == 0
            weight_exponent, value_exponent = (
                move.largest(np.where(is_empty, NO_EXPONENT, np.concatenate(each)), NO_EXPONENT)
                for each in ([x.weight_exponent for x in parts], [x.value_exponent for x in parts])
            )
            parts = [
                part._in_units(weight_exponent[places], value_exponent[places])
                for part, places in zip(parts, move.places, strict=True)
            ]
        total = move.add(np.concatenate([part.total for part in parts]))
        weight = move.add(np.concatenate([part.weight for part in parts]))
        spreads = [part.spread for part in parts if isinstance(part.spread, Spread)]
        opened = [part.spread for part in parts if isinstance(part.spread, OpenDraws)]
        spread: Spread | OpenDraws | None = None
        if spreads:
            spread = _add_spreads(spreads, move, total / weight)
        elif opened:
            spread = _add_open_draws(opened, move)
        return cls(total, weight, weight_exponent, value_exponent, spread)

    def _with(self, spread: Spread | OpenDraws | None) -> Self:
        return type(self)(
            self.total, self.weight, self.weight_exponent, self.value_exponent, spread
        )

    def finished(self) -> Self:
        if not isinstance(self.spread, OpenDraws):
            return self
        return self._with(self.spread.spread(self.total / self.weight))

    def with_cells_as_draws(self, pools: Move) -> Self:
        """The mean of each pool, with each of its cells as one draw."""
        zeros, draws = np.zeros(len(self.weight)), (self.weight > 0).astype(np.float64)
        spread = Spread(2, self.total / self.weight, draws, zeros, zeros, self.weight**2)
        return self.combine([self._with(spread)], pools)

    def left_out(self, pools: Move) -> Self:
        whole, pool = self.combine([self], pools), pools.joined
        own = self._in_units(whole.weight_exponent[pool], whole.value_exponent[pool])
        spread = None
        if isinstance(own.spread, Spread) and isinstance(whole.spread, Spread):
            part = own.spread.about(whole.spread.centre[pool])
            spread = part._replace(
                draws=whole.spread.draws[pool] - part.draws,
                squares=whole.spread.squares[pool] - part.squares,
                offsets=whole.spread.offsets[pool] - part.offsets,
                concentration=whole.spread.concentration[pool] - part.concentration,
            )
        total, weight = whole.total[pool] - own.total, whole.weight[pool] - own.weight
        return type(self)(total, weight, own.weight_exponent, own.value_exponent, spread)


def _add_spreads(parts: Sequence[Spread], move: Move, centre: Array) -> Spread:
    joined = Spread(
        parts[0].weight_power,
        np.concatenate([part.centre for part in parts]),
        np.concatenate([part.draws for part in parts]),
        np.concatenate([part.squares for part in parts]),
        np.concatenate([part.offsets for part in parts]),
        np.concatenate([part.concentration for part in parts]),
    ).about(centre[move.joined])
    return joined._replace(
        centre=centre,
        draws=move.add(joined.draws),
        squares=move.add(joined.squares),
        offsets=move.add(joined.offsets),
        concentration=move.add(joined.concentration),
    )


def _add_open_draws(parts: Sequence[OpenDraws], move: Move) -> OpenDraws:
    cells = np.concatenate([places[x.cells] for x, places in zip(parts, move.places, strict=True)])
    sequences = np.concatenate([part.sequences for part in parts])
    pairs, places = distinct(sequences * move.count + cells)
    draws = Move([places], len(pairs))
    total = draws.add(np.concatenate([part.total for part in parts]))
    weight = draws.add(np.concatenate([part.weight for part in parts]))
    return OpenDraws(pairs % move.count, pairs // move.count, total, weight)

"""Bounded summaries of per-sample values. Each combines with another of its kind by `+`."""

import math
from dataclasses import dataclass

import numpy as np

from .._types import Array


@dataclass(frozen=True)
class Stretch:
    """Numbers at the consecutive indices from `first` on, and zeros elsewhere."""

    first: int
    values: Array

    def __add__(self, other: "Stretch") -> "Stretch":
        parts = [part for part in (self, other) if len(part.values)] or [self]
        first = min(part.first for part in parts)
        end = max(part.first + len(part.values) for part in parts)
        values = np.zeros(end - first, self.values.dtype)
        for part in parts:
            values[part.first - first :][: len(part.values)] += part.values
        return Stretch(first, values)


@dataclass(frozen=True)
class Mean:
    """A mean over samples, with a standard error that treats each sequence as one draw.

    A sequence of n samples with sum s has the residual r = s − n·mean.
    """

    total: float = 0.0
    count: int = 0
    sequences: int = 0
    rr: float = 0.0  # Σ r²
    rn: float = 0.0  # Σ r·n
    nn: float = 0.0  # Σ n²

    @property
    def mean(self) -> float:
        return self.total / self.count if self.count else math.nan

    @property
    def stderr(self) -> float:
        if self.sequences < 2 or not math.isfinite(self.total):
            return math.nan
        return math.sqrt(max(self.rr, 0) * self.sequences / (self.sequences - 1)) / self.count

    def __add__(self, other: "Mean") -> "Mean":
        total, count = self.total + other.total, self.count + other.count
        rr = rn = 0.0
        for part in (self, other):
            if part.count:
                shift = total / count - part.mean
                rr += part.rr - 2 * shift * part.rn + shift * shift * part.nn
                rn += part.rn - shift * part.nn
        return Mean(total, count, self.sequences + other.sequences, rr, rn, self.nn + other.nn)


@dataclass(frozen=True)
class Sequences:
    """The sums and counts of sequences that may continue in another part of the array."""

    sums: Stretch
    counts: Stretch

    @staticmethod
    def of(values: Array, valid: Array, first: int) -> "Sequences":
        within = tuple(range(1, values.ndim))
        sums, counts = (
            np.atleast_1d(x.sum(within, np.float64) if within else x.astype(np.float64))
            for x in (values, valid)
        )
        return Sequences(Stretch(first, sums), Stretch(first, counts))

    def __add__(self, other: "Sequences") -> "Sequences":
        return Sequences(self.sums + other.sums, self.counts + other.counts)

    def finished(self) -> Mean:
        sums, counts = self.sums.values, self.counts.values
        total, count = float(sums.sum()), int(counts.sum())
        if not count:
            return Mean()
        residuals = sums - total / count * counts
        pairs = (residuals, residuals), (residuals, counts), (counts, counts)
        # Not BLAS, whose threads would spin against the kernel's.
        rr, rn, nn = (float(np.einsum("i,i", a, b)) for a, b in pairs)
        return Mean(total, count, int(np.count_nonzero(counts)), rr, rn, nn)


@dataclass(frozen=True)
class Histogram:
    """Non-negative values counted in buckets 1% wide, so quantiles are within 0.5%."""

    buckets: Stretch
    zeros: int
    infinities: int

    GROWTH = 1.01

    @staticmethod
    def of(values: Array) -> "Histogram":
        regular = values[(values > 0) & (values < np.inf)].astype(np.float64)
        indices = np.floor(np.log(regular) / math.log(Histogram.GROWTH)).astype(np.int64)
        first = int(indices.min()) if indices.size else 0
        zeros, infinities = (int(np.count_nonzero(values == end)) for end in (0, np.inf))
        return Histogram(Stretch(first, np.bincount(indices - first)), zeros, infinities)

    def __add__(self, other: "Histogram") -> "Histogram":
        return Histogram(
            self.buckets + other.buckets,
            self.zeros + other.zeros,
            self.infinities + other.infinities,
        )

    def values_and_counts(self) -> tuple[Array, Array]:
        middles = self.GROWTH ** (self.buckets.first + 0.5 + np.arange(len(self.buckets.values)))
        return np.r_[0, middles, np.inf], np.r_[self.zeros, self.buckets.values, self.infinities]

    def quantile(self, q: float) -> float:
        """Interpolates between neighbouring values, as `np.quantile` does."""
        values, counts = self.values_and_counts()
        place = q * (counts.sum() - 1)
        low, high = values[
            np.searchsorted(counts.cumsum(), [math.floor(place), math.ceil(place)], "right")
        ]
        return float(low if low == high else low + (high - low) * (place % 1))


@dataclass(frozen=True)
class Largest:
    """The few largest values with their positions; NaN comes first, and ties by position."""

    entries: tuple[tuple[float, tuple[int, ...]], ...] = ()

    KEPT = 10

    @staticmethod
    def of(values: Array, valid: Array, offset: tuple[int, ...]) -> "Largest":
        candidates = np.flatnonzero(valid)
        sizes = np.nan_to_num(
            values.ravel()[candidates], nan=np.inf, posinf=np.finfo(values.dtype).max
        )
        if len(sizes) > Largest.KEPT:
            in_reach = sizes >= np.partition(sizes, -Largest.KEPT)[-Largest.KEPT]
            candidates, sizes = candidates[in_reach], sizes[in_reach]
        best = candidates[np.argsort(-sizes, kind="stable")[: Largest.KEPT]]
        places = (np.unravel_index(i, values.shape) for i in best)
        return Largest(
            tuple(
                (float(values[at]), tuple(int(i + o) for i, o in zip(at, offset, strict=True)))
                for at in places
            )
        )

    def __add__(self, other: "Largest") -> "Largest":
        def order(entry: tuple[float, tuple[int, ...]]) -> tuple[bool, float, tuple[int, ...]]:
            is_number = not math.isnan(entry[0])
            return is_number, -entry[0] if is_number else 0, entry[1]

        return Largest(tuple(sorted(self.entries + other.entries, key=order)[: self.KEPT]))

    def after(self, sequences: int) -> "Largest":
        """The same samples, behind so many others along the first axis."""
        return Largest(
            tuple((value, (sum(at[:1]) + sequences, *at[1:])) for value, at in self.entries)
        )

"""What every summary can do, and summaries that are made of others."""

import abc
import dataclasses
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn, Self, dataclass_transform

import numpy as np

from ..._base.types import Array

MAX_CELLS = 1 << 24  # of one table, over all groups


def share_of(limit: int, size: int, complaint: Callable[[], str]) -> float:
    if size > limit:
        raise ValueError(complaint())
    return size / limit


class Move:
    """Where the cells of some summaries go, among the `count` cells of their sum."""

    def __init__(
        self, places: Sequence[Array], count: int, find_pools: Callable[[], Array] | None = None
    ) -> None:
        self.places, self.count, self._find_pools = places, count, find_pools

    @functools.cached_property
    def joined(self) -> Array:
        return np.concatenate(self.places)

    @functools.cached_property
    def pools(self) -> Array:
        """The same number for cells that differ only in their draw."""
        return self._find_pools() if self._find_pools else np.arange(self.count)

    def add(self, values: Array) -> Array:
        """The sums of values that have an entry for each cell of each summary."""
        if values.ndim == 1:
            return np.bincount(self.joined, values, self.count).astype(np.float64, copy=False)
        width = values.shape[1]
        places = self.joined[:, None] * width + np.arange(width)
        sums = np.bincount(places.ravel(), values.ravel(), self.count * width)
        return sums.reshape(self.count, width)

    def largest(self, values: Array, lowest: float) -> Array:
        largest = np.full(self.count, lowest, values.dtype)
        np.maximum.at(largest, self.joined, values)
        return largest


class Summary(abc.ABC):
    """A bounded account of some samples, with an entry for each cell. It is never changed.

    A cell is all samples, a group, or one draw of either. Figures work along that axis.
    """

    __slots__ = ()

    @classmethod
    @abc.abstractmethod
    def combine(cls, parts: Sequence[Self], move: Move) -> Self:
        """The summary of the samples of all the parts."""

    def left_out(self, pools: Move) -> Self:
        """For each cell, the summary of all the other cells of its pool."""
        return OMITTED  # type: ignore[no-any-return]

    def map(self, function: Callable[[Any], Any]) -> Self:
        """With `function` of each summary that this one holds."""
        return self

    def finished(self) -> Self:
        """Once it has seen the whole of each of its sequences."""
        return self.map(lambda each: each.finished())

    def shifted(self, sequences: int) -> Self:
        """For the same samples, behind so many others along the first axis."""
        return self.map(lambda each: each.shifted(sequences))

    def load(self) -> float:
        """How full it is, as a share of its limit; beyond that, it raises or is due to be thinned.

        Adding summaries never gives more than the sum of their loads.
        """
        return 0


class NotKeptError(AttributeError):
    """A figure asked for a summary that is not kept by draw, so it has no interval."""


class _Omitted(Summary):
    @classmethod
    def combine(cls, parts: Sequence[Self], move: Move) -> Self:
        return parts[0]

    def __getattr__(self, name: str) -> NoReturn:
        raise NotKeptError(name)

    def __reduce__(self) -> str:
        return "OMITTED"


OMITTED: Any = _Omitted()


def combine[S: Summary | None](parts: Sequence[S], move: Move) -> S:
    first: Any = parts[0]
    if first is None:
        return parts[0]
    if any(part is OMITTED for part in parts):
        return OMITTED  # type: ignore[no-any-return]
    return type(first).combine(parts, move)  # type: ignore[no-any-return]


class Record(Summary):
    """A dataclass whose fields are summaries, or None where a report has no use for one."""

    __slots__ = ()

    def _values(self) -> Iterable[Any]:
        return vars(self).values()

    @classmethod
    def combine(cls, parts: Sequence[Self], move: Move) -> Self:
        fields = zip(*(part._values() for part in parts), strict=True)
        return cls(*(combine(each, move) for each in fields))

    def map(self, function: Callable[[Any], Any]) -> Self:
        return type(self)(*[None if each is None else function(each) for each in self._values()])

    def zip(self, other: Self, function: Callable[[Any, Any], Any]) -> Self:
        return type(self)(*map(function, self._values(), other._values(), strict=True))

    def left_out(self, pools: Move) -> Self:
        return self.map(lambda each: each.left_out(pools))

    def load(self) -> float:
        return max([each.load() for each in self._values() if each is not None], default=0)


class Models[S: Summary](Record):
    """The same summaries for each of several models."""

    def __init__(self, *each: S) -> None:
        self.each = each

    def _values(self) -> Iterable[Any]:
        return self.each


@dataclass_transform(eq_default=False)
def summary[T](cls: type[T]) -> type[T]:
    """A dataclass without the methods that no summary needs, and that would slow the import."""
    return dataclasses.dataclass(cls, eq=False, repr=False, match_args=False)

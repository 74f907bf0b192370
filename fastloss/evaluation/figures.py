"""What a figure is: a short function of a report's summaries, along their axis of cells."""

import math
from collections.abc import Callable
from typing import Any, Self, overload

import numpy as np

from .._base.types import Array

UNBOUNDED = (-math.inf, math.inf)


class Figure[T]:
    """An attribute of a result. Its print, JSON, frame, groups, baseline and interval follow."""

    def __init__(
        self, function: Callable[[Any], Array | None], bounds: tuple[float, float] | None
    ) -> None:
        """Without `bounds` it has no interval."""
        self.function, self.bounds, self.name = function, bounds, function.__name__
        self.__doc__ = function.__doc__

    @overload
    def __get__(self, result: None, owner: type) -> Self: ...
    @overload
    def __get__(self, result: object, owner: type) -> T: ...
    def __get__(self, result: Any, owner: type) -> Any:
        return self if result is None else result._value(self.name)


class Detail[T](Figure[T]):
    """Like a figure, but not a number, and worked out for one cell at a time."""

    def __init__(self, function: Callable[[Any], T]) -> None:
        super().__init__(function, None)  # type: ignore[arg-type]

    def __get__(self, result: Any, owner: type) -> Any:
        if result is None:
            return self
        with np.errstate(all="ignore"):
            result.__dict__[self.name] = value = self.function(result)
        return value


def detail[T](function: Callable[[Any], T]) -> Figure[T]:
    return Detail(function)


class _Declare:
    """The bounds of a figure set the scale of its interval."""

    def __init__(self, bounds: tuple[float, float] | None) -> None:
        self.bounds = bounds

    @overload
    def __call__(self, function: Callable[[Any], Array]) -> Figure[float]: ...
    @overload
    def __call__(self, function: Callable[[Any], Array | None]) -> Figure[float | None]: ...
    def __call__(self, function: Callable[[Any], Array | None]) -> Figure[Any]:
        return Figure(function, self.bounds)


class _Declarations(_Declare):
    share = _Declare((0, 1))
    size = _Declare((0, math.inf))
    correlation = _Declare((-1, 1))
    up_to_one = _Declare((-math.inf, 1))
    without_interval = _Declare(None)

    @staticmethod
    def count(function: Callable[[Any], Array]) -> Figure[int]:
        return Figure(function, None)


figure = _Declarations(UNBOUNDED)


def share(part: Array, whole: Array) -> Array:
    """0 where the whole is, as scikit-learn has it."""
    return np.where(whole == 0, 0, part / whole)

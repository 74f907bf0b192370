"""A drop-in translates the calls that a kernel serves. Every other call goes to the original, which
thereby also raises the errors and gives the warnings."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from .._base.frames import library_of, numbers_of
from .._base.types import Array

NOT_SERVED = (ValueError, TypeError, OverflowError, IndexError)
"""What a translation or a kernel raises for a call that the original must handle."""

NUMBERS = "?bBhHiIlLqQefd"
_ORDINARY = (np.ndarray, np.memmap, list, tuple, float, int)


def falls_back_to[Function: Callable[..., Any]](
    original: Callable[..., Any],
) -> Callable[[Function], Function]:
    def decorate(served: Function) -> Function:
        @functools.wraps(served)
        def drop_in(*args: Any, **kwargs: Any) -> Any:
            try:
                return served(*args, **kwargs)
            except NOT_SERVED:
                pass
            return original(*args, **kwargs)

        drop_in.__signature__ = inspect.signature(original)  # type: ignore[attr-defined]
        drop_in.__doc__ = served.__doc__ or original.__doc__
        return cast(Function, drop_in)

    return decorate


def ordinary(value: Any) -> Array:
    """Subclasses and other libraries' arrays have conventions of their own."""
    kind = type(value)
    if kind in _ORDINARY or issubclass(kind, np.generic) or library_of(value) == "pandas":
        return np.asarray(value)
    raise TypeError


def tabular(value: Any) -> Any:
    """A column or table of pandas, polars or Arrow as an array; scikit-learn takes them all."""
    if not library_of(value):
        return value
    values, nulls = numbers_of(value)
    require(nulls is None)
    return values


def reals(value: Any, kinds: str = NUMBERS) -> Array:
    """A non-empty array with at least one axis, whose type code is among `kinds`."""
    array = value if type(value) is np.ndarray else ordinary(value)
    if array.dtype.char not in kinds or not array.size or not array.ndim:
        raise TypeError
    return array


def as_given(result: Any, x: Array) -> Any:
    """The originals answer float16 with float16."""
    return result.astype(np.float16) if x.dtype.char == "e" else result


def require(condition: object) -> None:
    if not condition:
        raise ValueError

"""Drop-ins for `numpy.linalg.norm` and `numpy.linalg.vector_norm`."""

import math
from typing import Any

import numpy as np

from .._base.types import Array, Axes
from .._binding.options import number
from .._losses.norms import NORMS, needs_float64
from ._shared import NOT_SERVED, as_given, reals, require

__all__ = ["norm", "vector_norm"]

_EUCLIDEAN = NORMS[2]
_ndarray = np.ndarray
_NATIVE = frozenset(map(np.dtype, "fd"))

# These two catch NOT_SERVED themselves: on small arrays a wrapper would lose to NumPy.


def norm(x: Any, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> Any:
    """`numpy.linalg.norm`."""
    try:
        if ord is None and axis is None and type(x) is _ndarray and x.dtype in _NATIVE:
            return _EUCLIDEAN.reduce_rows(x, axis=None, keepdims=keepdims, finite=True)
        array = reals(x)
        axes = _listed(axis, array.ndim)
        if ord is None and (axis is None or 0 < len(axes) <= 2):
            return _vector(array, 2, axis, keepdims)
        if len(axes) == 1:
            return _vector(array, ord, axis, keepdims)
        return _matrix(array, ord, axes, keepdims)
    except NOT_SERVED:
        pass
    return np.linalg.norm(x, ord, axis, keepdims)  # type: ignore[arg-type]


def vector_norm(x: Any, /, *, axis: Any = None, keepdims: bool = False, ord: float = 2) -> Any:
    """`numpy.linalg.vector_norm`, also on NumPy 1.26, which has none."""
    try:
        return _vector(reals(x), ord, axis, keepdims)
    except NOT_SERVED:
        pass
    if hasattr(np.linalg, "vector_norm"):
        return np.linalg.vector_norm(x, axis=axis, keepdims=keepdims, ord=ord)
    array = np.asarray(x)
    axes = _listed(axis, array.ndim)
    rows = np.moveaxis(array, axes, range(len(axes)))
    result = np.linalg.norm(
        rows.reshape(math.prod(rows.shape[: len(axes)]), *rows.shape[len(axes) :]), ord, 0
    )
    return np.expand_dims(result, axes) if keepdims else result


def _listed(axis: Any, ndim: int) -> tuple[int, ...]:
    return tuple(range(ndim)) if axis is None else axis if isinstance(axis, tuple) else (axis,)


def _vector(x: Array, ord: float, axis: Axes, keepdims: bool) -> Any:
    ord = number("ord", ord)
    kernel = NORMS.get(ord) or NORMS[None]
    result = kernel.reduce_rows(
        x, axis=axis, keepdims=keepdims, order=ord, in_float64=needs_float64(ord), finite=True
    )
    if -math.inf < ord < 0:
        require(result.all())  # NumPy warns of the division by zero
    return as_given(result, x)


def _matrix(x: Array, ord: Any, axes: tuple[int, ...], keepdims: bool) -> Any:
    """The Frobenius norm, and the extreme column or row sums."""
    rows, columns = axes
    if ord in ("fro", "f"):
        return _vector(x, 2, axes, keepdims)
    require(abs(ord) in (1, math.inf) and rows % x.ndim != columns % x.ndim)
    sums = _vector(x, 1, rows if abs(ord) == 1 else columns, True)
    return _vector(sums, math.copysign(math.inf, ord), axes, keepdims)

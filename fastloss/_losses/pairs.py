"""The cosine distance, and distances between all pairs of rows."""

from typing import Any, Literal

import numpy as np

from .._base.arrays import result_dtype
from .._base.frames import check_same_order
from .._base.slices import sample_slices
from .._base.types import Array, Axes, Input
from .._binding.arrays import as_array
from .._binding.kernel import Kernel
from .._binding.options import number
from .._binding.pairs import all_pairs
from .declaration import Accuracy, declare
from .norms import between, distance

_COSINE = Kernel("cosine_distance", "a", "b", shares_scale=True)
_FLOAT64 = np.dtype(np.float64)
_STRIP, _PART = 256, 1 << 17  # rows and distances at a time


@declare(_COSINE, differentiable=["a"], gradient_accuracy=Accuracy.OF_OPERANDS, broadcasts=True)
def cosine_distance(a: Input, b: Input, axis: Axes = -1, *, keepdims: bool = False) -> Any:
    """How far the directions of vectors are apart, as for embeddings.

    1 − a·b / (‖a‖·‖b‖), from 0 to 2; NaN for a vector of zeros. `a` and `b` broadcast.

    Parameters
    ----------
    axis
        The axis or the tuple of axes along which the vectors lie. With None, all the values are one
        vector.

    Returns
    -------
    np.float64 or ndarray
        The distance of each pair of vectors.

    Examples
    --------
    >>> cosine_distance([[3, 0], [0, 1], [-1, 0]], [1, 0])
    array([0., 1., 2.])
    """

    def of_rows(x: object, y: object, keepdims: bool) -> Any:
        return _COSINE.reduce_rows(x, y, axis=axis, keepdims=keepdims, is_loss=True)

    return between(of_rows, a, b, axis, keepdims)


def cdist(a: Input, b: Input, metric: float | Literal["cosine"] = 2) -> Array:
    """The distance of each row of `a` to each row of `b`.

    It works from differences, so close points keep their relative accuracy.

    Parameters
    ----------
    a
        Points, of shape (M, D).
    b
        Other points, of shape (N, D).
    metric
        An order of `distance`, or "cosine".

    Returns
    -------
    ndarray
        The distances, of shape (M, N).

    Examples
    --------
    >>> cdist([[0, 0], [3, 4]], [[0, 0], [3, 0]])
    array([[0., 3.],
           [5., 4.]])
    """
    first, second = as_array(a, "a"), as_array(b, "b")
    if first.ndim != 2 or second.ndim != 2 or first.shape[1] != second.shape[1]:
        raise ValueError(
            f"a has shape {first.shape} and b has shape {second.shape}; expected (M, D) and (N, D)"
        )
    check_same_order(("a", "b"), a, b)
    if not isinstance(metric, str):
        metric = number("metric", metric)
    elif metric != "cosine":
        raise ValueError(f"metric is {metric!r}; expected an order, such as 1 or 2, or 'cosine'")

    if metric in (1, 2, "cosine") and first.size and second.size:
        dtype = result_dtype(first, second)
        has_wide_integers = any(x.dtype.kind in "iu" and x.itemsize >= 4 for x in (first, second))
        found = (
            None
            if has_wide_integers and dtype != _FLOAT64
            else _in_blocks(first, second, metric, dtype)
        )
        if found is None and dtype != _FLOAT64:
            found = _by_way_of_float64(first, second, metric)
        if found is not None:
            return found
    if isinstance(metric, str):
        return np.asarray(cosine_distance(first[:, None], second))
    return np.asarray(distance(first[:, None], second, metric))


def _in_blocks(a: Array, b: Array, metric: float | str, dtype: np.dtype[Any]) -> Array | None:
    """None where the values are too extreme for that type."""
    if metric != "cosine":
        return all_pairs(a, b, metric, dtype, None, None)
    lengths = [_lengths_of(x, dtype) for x in (a, b)]
    tiny = np.finfo(dtype).tiny
    if any((np.isinf(each) | ((each > 0) & (each < tiny))).any() for each in lengths):
        return None
    return all_pairs(a, b, metric, dtype, lengths[0], lengths[1])


def _by_way_of_float64(a: Array, b: Array, metric: float | str) -> Array | None:
    """A float32 result, a little at a time."""
    out = np.empty((len(a), len(b)), np.float32)
    for first in range(0, len(a), _STRIP):
        rows = slice(first, first + _STRIP)
        for (columns,) in sample_slices((len(b),), (), _PART // len(a[rows])):
            if (found := _in_blocks(a[rows], b[columns], metric, _FLOAT64)) is None:
                return None
            with np.errstate(over="ignore"):
                out[rows, columns] = found
    return out


def _lengths_of(rows: Array, dtype: np.dtype[Any]) -> Array:
    """With a zero of that type to subtract, the result has the type too."""
    return np.asarray(distance(rows, np.zeros((), dtype)))

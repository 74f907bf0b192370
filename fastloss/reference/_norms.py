from typing import Any, Literal

import numpy as np

from .._base.types import Array, Axes, Input
from ._shared import floats, plain, quiet, reduce


@quiet
def norm(x: Input, ord: float = 2, axis: Axes = None, *, keepdims: bool = False) -> Any:
    """(Σ |x|^ord)^(1 / ord), with the dominant element taken out so that no power overflows."""
    size = np.abs(floats(x)[0])
    order = size.dtype.type(ord)
    if ord in (0, 1):
        result = np.sum(size if ord else np.sign(size), axis, keepdims=True)
    elif ord > 0:
        result = np.max(size, axis, keepdims=True, initial=0)
    else:
        result = np.min(size, axis, keepdims=True, initial=np.inf)
    if ord not in (0, 1, np.inf, -np.inf):
        factor = np.sum((size / result) ** order, axis, keepdims=True) ** (1 / order)
        result = np.where((result == 0) | (result == np.inf), result, result * factor)
    if keepdims:
        return result
    result = np.squeeze(result, axis)
    return result if result.ndim else reduce(result, None, "sum")


@quiet
def distance(a: Input, b: Input, ord: float = 2, axis: Axes = -1, *, keepdims: bool = False) -> Any:
    """norm(a − b)."""
    a, b = floats(*np.broadcast_arrays(plain(a), plain(b)))
    return norm(a - b, ord, axis, keepdims=keepdims)


@quiet
def cosine_distance(a: Input, b: Input, axis: Axes = -1, *, keepdims: bool = False) -> Any:
    """Half the squared distance between the directions."""
    a, b = floats(*np.broadcast_arrays(plain(a), plain(b)))
    lengths = [norm(x, 2, axis, keepdims=True) for x in (a, b)]
    squares = np.sum((a / lengths[0] - b / lengths[1]) ** 2, axis, keepdims=True)
    result = np.where(lengths[0] == 0, np.nan, np.minimum(squares / 2, 2))
    return norm(result, 1, axis, keepdims=keepdims)


def cdist(a: Input, b: Input, metric: float | Literal["cosine"] = 2) -> Array:
    """Every row of `a` against every row of `b`."""
    rows = plain(a)[:, None]
    return np.asarray(cosine_distance(rows, b) if metric == "cosine" else distance(rows, b, metric))


@quiet
def lp_penalty(weights: Input, p: float = 2, *, strength: float = 1.0) -> Any:
    """strength·Σ |weights|^p."""
    size = np.abs(floats(weights)[0])
    return reduce(size ** size.dtype.type(p) if p else np.sign(size), strength, "sum")

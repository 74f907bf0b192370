"""Vector norms, distances and the Lp penalty."""

import math
import sys
from collections.abc import Callable
from typing import Any, Literal, overload
lazy from decimal import Context, Decimal

import numpy as np

from .._base.arrays import overwrites, result_dtype
from .._base.frames import check_same_order
from .._base.slices import sample_slices
from .._base.types import Array, Axes, Input, Options
from .._binding.arrays import as_array, as_output
from .._binding.job import Variable, is_intact, value_of
from .._binding.kernel import Kernel
from .._binding.options import number
from .._binding.total import Total
from .declaration import declare

_KERNELS = {
    0: "norm_0",
    1: "norm_1",
    2: "norm_2",
    math.inf: "norm_extreme",
    -math.inf: "norm_extreme",
    None: "norm_p",
}
NORMS = {order: Kernel(name, "x", saturates=order is None) for order, name in _KERNELS.items()}
_DISTANCES = {
    order: Kernel(name, "a", "b", shares_scale=True, saturates=order is None)
    for order, name in _KERNELS.items()
}
_PENALTIES: dict[float | None, Kernel] = {
    order: Kernel(f"penalty_{order or 'p'}", "weights", saturates=order is None)
    for order in (1, 2, None)
}
_PART = 1 << 16  # elements
_LARGEST = sys.float_info.max

type RowDistance = Callable[[object, object, bool], Any]  # of two arrays, and keepdims


def needs_float64(order: float) -> bool:
    """A power's error grows with |p| and a root's with 1 / |p|."""
    return order not in _KERNELS and not 0.25 <= abs(order) <= 8


def _norm(
    kernels: dict[float | None, Kernel],
    x: object,
    y: object,
    ord: float,
    axis: Axes,
    keepdims: bool,
) -> Any:
    order = number("ord", ord)
    wide = needs_float64(order) or (
        order == 0 and axis is None
    )  # float32 cannot hold a large count
    kernel = kernels.get(order) or kernels[None]
    return kernel.reduce_rows(
        x, y, axis=axis, keepdims=keepdims, order=order, is_loss=True, in_float64=wide
    )


def _norm_of_norms(options: Options) -> tuple[Callable[..., Any], Options]:
    return norm, {"ord": options["ord"] or 1}


@overload
def norm(
    x: Input, ord: float = 2, axis: None = None, *, keepdims: Literal[False] = False
) -> np.float64: ...
@overload
def norm(x: Input, ord: float = 2, axis: Axes = None, *, keepdims: bool = False) -> Array: ...
@declare(NORMS[2], differentiable=["x"], combine=_norm_of_norms)
def norm(x: Input, ord: float = 2, axis: Axes = None, *, keepdims: bool = False) -> Any:
    """The length of vectors.

    (Σ |x|^ord)^(1 / ord) over `axis`, without overflow or underflow on the way.

    Order 0 counts the non-zeros, and ±inf gives the largest or smallest |x|. Several axes are
    treated as one vector, never as a matrix.

    Parameters
    ----------
    x
        The vectors.
    axis
        The axis or the tuple of axes along which the vectors lie. With None, all the values are one
        vector.

    Returns
    -------
    np.float64 or ndarray
        The norm of each vector.

    Examples
    --------
    >>> print(norm([3, 0, -4]), norm([3, 0, -4], 1))
    5.0 7.0
    """
    return _norm(NORMS, x, None, ord, axis, keepdims)


@declare(_DISTANCES[2], differentiable=["a"], combine=_norm_of_norms, broadcasts=True)
def distance(a: Input, b: Input, ord: float = 2, axis: Axes = -1, *, keepdims: bool = False) -> Any:
    """The distance between vectors, pair by pair.

    norm(a − b, ord, axis), without forming a − b. `a` and `b` broadcast.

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
    >>> distance([[3, 4], [0, 1]], [0, 0])
    array([5., 1.])
    """
    return between(
        lambda x, y, keepdims: _norm(_DISTANCES, x, y, ord, axis, keepdims), a, b, axis, keepdims
    )


def between(of_rows: RowDistance, a: Input, b: Input, axis: Axes, keepdims: bool) -> Any:
    """A distance whose arrays broadcast, from one whose arrays do not."""
    first, second = as_array(value_of(a), "a"), as_array(b, "b")
    if second is not b:
        check_same_order(("a", "b"), value_of(a), b)
    if first.shape == second.shape:
        return of_rows(a if isinstance(a, Variable) else first, second, keepdims)
    try:
        whole_a, whole_b = np.broadcast_arrays(first, second)
    except ValueError:
        raise ValueError(
            f"a has shape {first.shape} and b has shape {second.shape}, which do not broadcast"
        ) from None
    if isinstance(a, Variable) and first.shape == whole_a.shape:
        return of_rows(a, whole_b, keepdims)
    value = of_rows(whole_a, whole_b, keepdims)
    if isinstance(a, Variable):
        dtype = result_dtype(first, second)
        out = np.empty(first.shape, dtype) if a.out is None else as_output(a.out, first, dtype)
        overwrites(out, [first], [second])  # refuses any overlap but `a` itself
        lined_up = np.expand_dims(out, tuple(range(whole_a.ndim - out.ndim)))
        _sum_gradient_over_copies(lined_up, whole_a, whole_b, of_rows, axis)
        a.gradient = out if a.out is None else a.out
    return value


def _sum_gradient_over_copies(
    out: Array, a: Array, b: Array, of_rows: RowDistance, axis: Axes
) -> None:
    """`a` repeats along the axes where `out` has size 1. Takes a few rows at a time."""
    repeated = tuple(i for i in range(a.ndim) if out.shape[i] != a.shape[i])
    reduced = range(a.ndim) if axis is None else np.mod(axis, a.ndim).reshape(-1).tolist()
    for own in sample_slices(out.shape, reduced, _PART):
        copies = tuple(slice(None) if i in repeated else cut for i, cut in enumerate(own))
        total = np.zeros(out[own].shape)
        for part in sample_slices(a[copies].shape, reduced, _PART):
            rows = Variable(a[copies][part])
            of_rows(rows, b[copies][part], True)
            into = tuple(slice(None) if i in repeated else cut for i, cut in enumerate(part))
            total[into] += rows.gradient.sum(repeated, np.float64, keepdims=True)
        out[own] = total


def _penalty_total(**arguments: Any) -> Total:
    return Total(lp_penalty(**arguments))


@declare(
    _PENALTIES[2],
    differentiable=["weights"],
    total=_penalty_total,
    finish=Total.sum,
)
def lp_penalty(weights: Input, p: float = 2, *, strength: float = 1.0) -> np.float64:
    """A penalty on the size of a model's weights.

    strength·Σ |weights|^p: neither rooted nor halved.

    Parameters
    ----------
    weights
        The weights, of any shape.
    p
        The exponent, of at least 0. With 1 it is the lasso, and with 2 weight decay.
    strength
        The factor on the sum.

    Returns
    -------
    np.float64
        The penalty.

    Examples
    --------
    >>> print(lp_penalty([3.0, 0.0, -4.0], strength=0.5))
    12.5
    """
    order = number("p", p, 0, _LARGEST)
    strength = number("strength", strength, 0, _LARGEST)
    options = {"strength": strength}
    if order not in _PENALTIES:  # above 2, the gradient's power could overflow without the strength
        divides = order > 2 and strength > 0
        options = {
            "strength": 1 if divides else strength,
            "divisor": strength ** (1 / (1 - order)) if divides else 1,
        }
    total: np.float64 = _PENALTIES.get(order, _PENALTIES[None]).element_loss(
        weights,
        order=order,
        in_float64=needs_float64(order),
        sample_weight=None,
        reduction="sum",
        options=options,
    )
    if strength == 1:
        return total
    out_of_range = total == math.inf if strength < 1 else total < 1e-30
    if not (out_of_range and order and is_intact(weights)):
        return np.float64(strength * float(total))
    # The norm is in range where the sum is not, and a decimal's range is all but unlimited.
    size = NORMS[None].reduce_rows(
        value_of(weights), axis=None, order=order, is_loss=True, in_float64=True
    )
    wide = Context(traps=[])
    return np.float64(
        float(wide.multiply(wide.power(Decimal(size), Decimal(order)), Decimal(strength)))
    )

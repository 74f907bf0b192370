"""Vector norms, distances and the Lp penalty."""

import math
import sys

import numpy as np

from ._arrays import overwrites, result_dtype
from ._core import Kernel, Variable, as_array, as_output, is_intact, number, value_of
from ._slices import sample_slices
from ._types import Array, Axes, Input, Loss

_KERNELS = {
    0: "norm_0",
    1: "norm_1",
    2: "norm_2",
    math.inf: "norm_extreme",
    -math.inf: "norm_extreme",
    None: "norm_p",
}
NORMS = {order: Kernel(name, "x") for order, name in _KERNELS.items()}
_DISTANCES = {order: Kernel(name, "a", "b", subtracts=True) for order, name in _KERNELS.items()}
_PENALTIES: dict[float | None, Kernel] = {
    order: Kernel(f"penalty_{order or 'p'}", "weights") for order in (1, 2, None)
}
_PART = 1 << 16  # elements
_LARGEST = sys.float_info.max


def needs_float64(order: float) -> bool:
    """A power's error grows with |p| and a root's with 1 / |p|."""
    return order not in _KERNELS and not 0.25 <= abs(order) <= 8


def _norm(
    kernels: dict[float | None, Kernel], x: Input, y: Input, ord: float, axis: Axes, keepdims: bool
) -> Loss:
    order = number("ord", ord)
    if order and order in kernels:
        return kernels[order].reduce_rows(x, axis, keepdims, order, y, True)
    # float32 cannot hold a large count.
    wide = needs_float64(order) or (order == 0 and axis is None)
    return kernels[None if order else 0].reduce_rows(
        x, axis, keepdims, order, y, True, in_float64=wide
    )


def norm(x: Input, ord: float = 2, axis: Axes = None, *, keepdims: bool = False) -> Loss:
    """(Σ |x|^ord)^(1 / ord) over `axis`, without overflow or underflow on the way.

    Order 0 counts the non-zeros, and ±inf gives the largest or smallest |x|. Several axes are
    treated as one vector, never as a matrix.

    >>> print(norm([3, 0, -4]), norm([3, 0, -4], 1))
    5.0 7.0
    """
    return _norm(NORMS, x, None, ord, axis, keepdims)


def distance(
    a: Input, b: Input, ord: float = 2, axis: Axes = -1, *, keepdims: bool = False
) -> Loss:
    """norm(a − b, ord, axis), without forming a − b. `a` and `b` broadcast.

    >>> distance([[3, 4], [0, 1]], [0, 0])
    array([5., 1.])
    """
    first = as_array(value_of(a), "a")
    second = as_array(b, "b")
    if first.shape == second.shape:
        return _norm(
            _DISTANCES, a if isinstance(a, Variable) else first, second, ord, axis, keepdims
        )
    try:
        whole_a, whole_b = np.broadcast_arrays(first, second)
    except ValueError:
        raise ValueError(
            f"a has shape {first.shape} and b has shape {second.shape}, which do not broadcast"
        ) from None
    if isinstance(a, Variable) and first.shape == whole_a.shape:
        return _norm(_DISTANCES, a, whole_b, ord, axis, keepdims)
    value = _norm(_DISTANCES, whole_a, whole_b, ord, axis, keepdims)
    if isinstance(a, Variable):
        dtype = result_dtype(first, second)
        out = np.empty(first.shape, dtype) if a.out is None else as_output(a.out, first, dtype)
        overwrites(out, [first], [second])  # refuses any overlap but `a` itself
        lined_up = np.expand_dims(out, tuple(range(whole_a.ndim - out.ndim)))
        _sum_gradient_over_copies(lined_up, whole_a, whole_b, ord, axis)
        a.gradient = out if a.out is None else a.out
    return value


def _sum_gradient_over_copies(out: Array, a: Array, b: Array, ord: float, axis: Axes) -> None:
    """`a` repeats along the axes where `out` has size 1. Takes a few rows at a time."""
    repeated = tuple(i for i in range(a.ndim) if out.shape[i] != a.shape[i])
    reduced = range(a.ndim) if axis is None else np.mod(axis, a.ndim).reshape(-1).tolist()
    for own in sample_slices(out.shape, reduced, _PART):
        copies = tuple(slice(None) if i in repeated else cut for i, cut in enumerate(own))
        total = np.zeros(out[own].shape)
        for part in sample_slices(a[copies].shape, reduced, _PART):
            rows = Variable(a[copies][part])
            _norm(_DISTANCES, rows, b[copies][part], ord, axis, True)
            into = tuple(slice(None) if i in repeated else cut for i, cut in enumerate(part))
            total[into] += rows.gradient.sum(repeated, np.float64, keepdims=True)
        out[own] = total


def lp_penalty(weights: Input, p: float = 2, *, strength: float = 1.0) -> Loss:
    """strength·Σ |weights|^p: neither rooted nor halved.

    >>> print(lp_penalty([3.0, 0.0, -4.0], strength=0.5))
    12.5
    """
    order = number("p", p, 0, _LARGEST)
    strength = number("strength", strength, 0, _LARGEST)
    total = _PENALTIES.get(order, _PENALTIES[None]).element_loss(
        weights, None, None, "sum", order, strength, in_float64=needs_float64(order)
    )
    if strength == 1:
        return total
    out_of_range = total == math.inf if strength < 1 else total < 1e-30
    if not (out_of_range and order and is_intact(weights)):
        return np.float64(strength * float(total))
    # The norm is in range where the sum is not.
    size = NORMS[None].reduce_rows(
        value_of(weights), None, False, order, is_loss=True, in_float64=True
    )
    with np.errstate(all="ignore"):
        return np.float64(np.longdouble(size) ** order * strength)

"""Drop-ins for functions of `scipy.special`, and for `scipy.stats.entropy`."""

import math
from typing import Any

import numpy as np
import scipy.special

from .._core import Kernel, accelerate
from .._softmax import LOG_SOFTMAX, LOGSUMEXP, SOFTMAX
from .._types import Array, Axes, Input
from ._shared import NOT_SERVED, as_given, falls_back_to, ordinary, reals, require

__all__ = [
    "entropy",
    "expit",
    "log_expit",
    "log_softmax",
    "logit",
    "logsumexp",
    "rel_entr",
    "softmax",
]

_WEIGHTED_LOGSUMEXP = Kernel("weighted_logsumexp", "a", "b")
_ENTROPY = Kernel("entropy", "pk")
_KL = Kernel("kl_divergence", "pk", "qk")
_SCALARS_ARE_WEAK = np.lib.NumpyVersion(np.__version__) >= "2.0.0"
_PROMOTE_TO_FLOAT64 = "ilq"  # SciPy computes smaller and unsigned integers in other types


def _pair(first: Input, second: Input) -> tuple[Array, Array]:
    """Broadcast, where promotion gives the type that the kernels would."""
    a, b = reals(first, "fd" + _PROMOTE_TO_FLOAT64), ordinary(second)
    if type(second) in (int, float):
        b = b.astype(np.result_type(a, 1.0))
    require(b.dtype.char in "?fd" + _PROMOTE_TO_FLOAT64 and b.size)
    if a.dtype != b.dtype and "f" in (a.dtype.char, b.dtype.char):
        a, b = (x.astype(np.result_type(a, b), copy=False) for x in (a, b))
    if a.shape != b.shape:
        a, b = np.broadcast_arrays(a, b)
    return a, b


@falls_back_to(scipy.special.softmax)
def softmax(x: Input, axis: Axes = None) -> Any:
    """`scipy.special.softmax`."""
    x = reals(x, "efd" + _PROMOTE_TO_FLOAT64)
    return as_given(SOFTMAX.map_rows(x, axis, 1.0, None, 1.0), x)


@falls_back_to(scipy.special.log_softmax)
def log_softmax(x: Input, axis: Axes = None) -> Any:
    """`scipy.special.log_softmax`."""
    x = reals(x, "efd" + _PROMOTE_TO_FLOAT64)
    return as_given(LOG_SOFTMAX.map_rows(x, axis, 1.0, None, 1.0), x)


@falls_back_to(scipy.special.logsumexp)
def logsumexp(
    a: Input, axis: Axes = None, b: Input = None, keepdims: bool = False, return_sign: bool = False
) -> Any:
    """`scipy.special.logsumexp`."""
    if b is None:
        a = reals(a, "efd" + _PROMOTE_TO_FLOAT64)
        value = as_given(LOGSUMEXP.reduce_rows(a, axis, keepdims, finite=return_sign), a)
        return (value, np.ones_like(value)[()]) if return_sign else value
    a, b = _pair(a, b)
    value, sign = _WEIGHTED_LOGSUMEXP.reduce_rows(a, axis, keepdims, 0.0, b, with_second=True)
    return (value, sign) if return_sign else np.where(sign < 0, value.dtype.type(np.nan), value)[()]


def _has_whole_rows(given: Input, spread: Array, axis: Axes) -> bool:
    """SciPy has rules of its own for what broadcasts along the axis."""
    shape = np.shape(given)
    return shape == spread.shape or (
        type(axis) is int and len(shape) == spread.ndim and shape[axis] == spread.shape[axis]
    )


def entropy(
    pk: Input,
    qk: Input = None,
    base: float | None = None,
    axis: Axes = 0,
    *,
    nan_policy: str = "propagate",
    keepdims: bool = False,
) -> Any:
    """`scipy.stats.entropy`."""
    try:
        require(
            nan_policy in ("propagate", "omit", "raise")
            and axis != ()
            and isinstance(keepdims, bool)
        )
        unit = 1.0 if base is None else math.log(base)
        require(unit)
        # Before NumPy 2, the type of that result depends on how SciPy reshapes a scalar.
        require(_SCALARS_ARE_WEAK or base is None or not keepdims)
        if qk is None:
            nats = _ENTROPY.reduce_rows(
                reals(pk, "fd" + _PROMOTE_TO_FLOAT64), axis, keepdims, finite=True
            )
        else:
            p, q = _pair(pk, qk)
            require(_has_whole_rows(pk, p, axis) and _has_whole_rows(qk, p, axis))
            nats = _KL.reduce_rows(p, axis, keepdims, 0.0, q, finite=True)
        return nats if base is None else nats / unit
    except NOT_SERVED:
        pass
    import scipy.stats  # slow to import, and seldom needed

    return scipy.stats.entropy(pk, qk, base, axis, nan_policy=nan_policy, keepdims=keepdims)


expit = accelerate(scipy.special.expit, "sigmoid")
log_expit = accelerate(scipy.special.log_expit, "log_sigmoid")
logit = accelerate(scipy.special.logit, "logit")
rel_entr = accelerate(scipy.special.rel_entr, "relative_entropy")

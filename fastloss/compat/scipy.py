"""Drop-ins for functions of `scipy.special`, and for `scipy.stats.entropy` and `cdist`."""

import math
from typing import Any

import numpy as np

from .._base import extras
from .._base.types import Array, Axes
from .._binding.kernel import Kernel
from .._binding.ufunc import accelerate
from .._losses import pairs
from .._losses.norms import norm
from .._losses.softmax import LOG_SOFTMAX, LOGSUMEXP, SOFTMAX
from ._shared import NOT_SERVED, as_given, falls_back_to, ordinary, reals, require

__all__ = [
    "cdist",
    "entropy",
    "expit",
    "log_expit",
    "log_softmax",
    "logit",
    "logsumexp",
    "rel_entr",
    "softmax",
]

special = extras.require("scipy.special", "scipy")

_WEIGHTED_LOGSUMEXP = Kernel("weighted_logsumexp", "a", "b")
_ENTROPY = Kernel("entropy", "pk")
_KL = Kernel("kl_divergence", "pk", "qk")
_PROMOTE_TO_FLOAT64 = "ilq"  # SciPy computes smaller and unsigned integers in other types


def _pair(first: Any, second: Any) -> tuple[Array, Array]:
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


@falls_back_to(special.softmax)
def softmax(x: Any, axis: Axes = None) -> Any:
    """`scipy.special.softmax`."""
    x = reals(x, "efd" + _PROMOTE_TO_FLOAT64)
    return as_given(SOFTMAX.map_rows(x, axis=axis, options={"needs_finite_top": True}), x)


@falls_back_to(special.log_softmax)
def log_softmax(x: Any, axis: Axes = None) -> Any:
    """`scipy.special.log_softmax`."""
    x = reals(x, "efd" + _PROMOTE_TO_FLOAT64)
    return as_given(LOG_SOFTMAX.map_rows(x, axis=axis, options={"needs_finite_top": True}), x)


@falls_back_to(special.logsumexp)
def logsumexp(
    a: Any, axis: Axes = None, b: Any = None, keepdims: bool = False, return_sign: bool = False
) -> Any:
    """`scipy.special.logsumexp`."""
    if b is None:
        a = reals(a, "efd" + _PROMOTE_TO_FLOAT64)
        value = as_given(
            LOGSUMEXP.reduce_rows(a, axis=axis, keepdims=keepdims, finite=return_sign), a
        )
        return (value, np.ones_like(value)[()]) if return_sign else value
    a, b = _pair(a, b)
    value, sign = _WEIGHTED_LOGSUMEXP.reduce_rows(
        a, b, axis=axis, keepdims=keepdims, with_second=True
    )
    return (value, sign) if return_sign else np.where(sign < 0, value.dtype.type(np.nan), value)[()]


def _has_whole_rows(given: Any, spread: Array, axis: Axes) -> bool:
    """SciPy has rules of its own for what broadcasts along the axis."""
    shape = np.shape(given)
    return shape == spread.shape or (
        type(axis) is int and len(shape) == spread.ndim and shape[axis] == spread.shape[axis]
    )


def entropy(
    pk: Any,
    qk: Any = None,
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
        if qk is None:
            nats = _ENTROPY.reduce_rows(
                reals(pk, "fd" + _PROMOTE_TO_FLOAT64), axis=axis, keepdims=keepdims, finite=True
            )
        else:
            p, q = _pair(pk, qk)
            require(_has_whole_rows(pk, p, axis) and _has_whole_rows(qk, p, axis))
            nats = _KL.reduce_rows(p, q, axis=axis, keepdims=keepdims, finite=True)
        return nats if base is None else nats / unit
    except NOT_SERVED:
        pass
    import scipy.stats  # slow to import, and seldom needed

    return scipy.stats.entropy(pk, qk, base, axis, nan_policy=nan_policy, keepdims=keepdims)


_METRICS: dict[str, Any] = {
    "euclidean": 2,
    "cityblock": 1,
    "chebyshev": math.inf,
    "cosine": "cosine",
    "minkowski": 2,
}


def cdist(XA: Any, XB: Any, metric: Any = "euclidean", *, out: Any = None, **kwargs: Any) -> Any:
    """`scipy.spatial.distance.cdist`."""
    try:
        require(metric in _METRICS and out is None)
        require(not kwargs or (metric == "minkowski" and set(kwargs) == {"p"}))
        order = kwargs.get("p", _METRICS[metric])
        require(not kwargs or (type(order) in (int, float) and order >= 1))
        a, b = (np.asarray(reals(x), np.float64) for x in (XA, XB))
        # SciPy has rules of its own for NaN, and for sums that leave the range.
        require(all(norm(x) < 1e100 for x in (a, b)))
        return pairs.cdist(a, b, order)
    except NOT_SERVED:
        pass
    import scipy.spatial.distance  # slow to import

    return scipy.spatial.distance.cdist(XA, XB, metric, out=out, **kwargs)


def _reports_errors() -> bool:
    """Whether `scipy.special.errstate` or `seterr` asks for what only SciPy's loops report."""
    actions = special.geterr()
    actions.pop("memory", None)
    return set(actions.values()) != {"ignore"}


expit = accelerate(special.expit, "sigmoid", _reports_errors)
log_expit = accelerate(special.log_expit, "log_sigmoid", _reports_errors)
logit = accelerate(special.logit, "logit", _reports_errors)
rel_entr = accelerate(special.rel_entr, "relative_entropy", _reports_errors)

from typing import Any

import numpy as np

from .._base.types import Array, Input, Reduction
from ._shared import floats, quiet, reduce


def _exp_remainder(v: Array) -> Array:
    """e^v − 1 − v, by its series where that would cancel."""
    result = np.asarray(np.where(v == np.inf, v, np.expm1(v) - v))
    small = np.abs(v) < 1 / 16
    near, series = v[small], 0
    for n in range(13, 1, -1):
        series = (1 + series) * near / n
    result[small] = near * series
    return result


@quiet
def tweedie_loss(
    log_mean: Input,
    target: Input,
    *,
    power: float = 1.5,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """y^a·(g(a·u) / a + g(−b·u) / b): a = 2 − power, b = power − 1, u = log_mean − log y."""
    x, y = floats(log_mean, target)
    a, u = 2 - x.dtype.type(power), x - np.log(np.where(y == 0, 1, y))
    terms = sum(_exp_remainder(np.asarray(c * u)) / abs(c) for c in (a, a - 1) if c)
    return reduce(np.where(y == 0, np.exp(a * x) / a, y**a * terms), sample_weight, reduction)


def poisson_loss(
    log_mean: Input,
    target: Input,
    *,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """`tweedie_loss` at power 1."""
    return tweedie_loss(log_mean, target, power=1, sample_weight=sample_weight, reduction=reduction)

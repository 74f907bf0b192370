from typing import Any

import numpy as np

from .._base.types import Array, Input, Reduction
from ._shared import floats, plain, quiet, reduce


def _residual(pred: Input, target: Input) -> Array:
    pred, target = floats(pred, target)
    return np.asarray(pred - target)


@quiet
def mae_loss(
    pred: Input, target: Input, *, sample_weight: Input | None = None, reduction: Reduction = "mean"
) -> Any:
    """|pred − target|."""
    return reduce(np.abs(_residual(pred, target)), sample_weight, reduction)


@quiet
def mse_loss(
    pred: Input, target: Input, *, sample_weight: Input | None = None, reduction: Reduction = "mean"
) -> Any:
    """(pred − target)²."""
    return reduce(_residual(pred, target) ** 2, sample_weight, reduction)


def rmse_loss(pred: Input, target: Input, *, sample_weight: Input | None = None) -> Any:
    """√mean((pred − target)²)."""
    return np.sqrt(mse_loss(pred, target, sample_weight=sample_weight))


@quiet
def huber_loss(
    pred: Input,
    target: Input,
    *,
    delta: float = 1.0,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """r² / 2 for r = |pred − target| up to delta, and delta·(r − delta / 2) beyond."""
    size = np.abs(_residual(pred, target))
    return reduce(
        np.where(size <= delta, size**2 / 2, delta * (size - delta / 2)), sample_weight, reduction
    )


@quiet
def pinball_loss(
    pred: Input,
    target: Input,
    *,
    quantile: float = 0.5,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """max(−quantile·r, (1 − quantile)·r) for r = pred − target."""
    r = _residual(pred, target)
    level = r.dtype.type(quantile)
    return reduce(np.where(r < 0, level, 1 - level) * np.abs(r), sample_weight, reduction)


@quiet
def log_cosh_loss(
    pred: Input, target: Input, *, sample_weight: Input | None = None, reduction: Reduction = "mean"
) -> Any:
    """log(1 + 2·sinh²(r / 2)) for r = |pred − target|, or its asymptote."""
    r = np.abs(_residual(pred, target))
    losses = np.where(r < 40, np.log1p(2 * np.sinh(r / 2) ** 2), r - np.log(r.dtype.type(2)))
    return reduce(losses, sample_weight, reduction)


@quiet
def gaussian_nll_loss(
    mean: Input,
    target: Input,
    var: Input = 1.0,
    *,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """(log(2π·var) + (mean − target)² / var) / 2."""
    residual = _residual(mean, target)
    if type(var) is not float:
        residual, var = floats(residual, np.broadcast_to(plain(var), residual.shape))
    var = np.asarray(var, residual.dtype)
    two_pi = 8 * np.arctan(residual.dtype.type(1))
    return reduce((np.log(two_pi * var) + residual**2 / var) / 2, sample_weight, reduction)

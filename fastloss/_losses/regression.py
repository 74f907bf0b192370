"""Losses of the residual, pred − target."""

import math
import sys
from typing import Any

import numpy as np

from .._base.domains import (
    VARIANCE,
    Argument,
)
from .._base.types import Input, Reduction
from .._binding.job import Variable, is_intact, value_of
from .._binding.kernel import Kernel
from .._binding.options import number
from .._binding.total import Total
from .declaration import Accuracy, declare, declare_loss

_ABSOLUTE = Kernel("absolute_error", "pred", "target", shares_scale=True)
_SQUARED = Kernel("squared_error", "pred", "target", shares_scale=True)
_HUBER = Kernel("huber", "pred", "target", shares_scale=True)
_PINBALL = Kernel("pinball", "pred", "target", shares_scale=True)
_LOG_COSH = Kernel("log_cosh", "pred", "target", shares_scale=True)
_GAUSSIAN = Kernel("gaussian_nll", "mean", "target", Argument("var", VARIANCE), shares_scale=True)


def _total_of_squares(pred: object, target: object, sample_weight: object, **_: object) -> Total:
    """Where the squares leave the compute type's range, tries float64 and then scaled residuals."""

    def scaled_by(exponent: int, in_float64: bool) -> Total:
        total: Total = _SQUARED.element_loss(
            value_of(pred),
            target,
            in_float64=in_float64,
            sample_weight=sample_weight,
            reduction=Total,
            options={"scale": 2.0**exponent},
        )
        return total.scaled(-2 * exponent)

    total = scaled_by(0, False)
    if total.is_weightless() or not (total.mean() < 1e-30 or total.mean() == math.inf):
        return total
    if total.mean() == 0 and not _ABSOLUTE.element_loss(
        value_of(pred), target, sample_weight=None, reduction="sum"
    ):
        return total
    total = scaled_by(0, True)
    if total.mean() < 1e-280:
        return scaled_by(600, True)
    return scaled_by(-600, True) if total.mean() == math.inf else total


@declare_loss(_ABSOLUTE)
def mae_loss(
    pred: Input, target: Input, *, sample_weight: Input | None = None, reduction: Reduction = "mean"
) -> Any:
    """The absolute error, which the median minimises.

    |pred − target|.

    Returns
    -------
    np.float64 or ndarray
        The loss, or with reduction="none" that of each sample.

    Examples
    --------
    >>> print(mae_loss([1.0, 2.0], [0.0, 4.0]))
    1.5
    """
    return _ABSOLUTE.element_loss(pred, target, sample_weight=sample_weight, reduction=reduction)


@declare_loss(_SQUARED, total=_total_of_squares)
def mse_loss(
    pred: Input, target: Input, *, sample_weight: Input | None = None, reduction: Reduction = "mean"
) -> Any:
    """The squared error, which the mean minimises.

    (pred − target)².

    Returns
    -------
    np.float64 or ndarray
        The loss, or with reduction="none" that of each sample.

    Examples
    --------
    >>> print(mse_loss([1.0, 2.0], [0.0, 4.0]))
    2.5
    """
    loss = _SQUARED.element_loss(
        pred, target, sample_weight=sample_weight, reduction=reduction, options={"scale": 1}
    )
    if reduction == "mean" and math.isinf(loss) and is_intact(pred):  # one square may be too large
        return _total_of_squares(pred, target, sample_weight).mean()
    return loss


@declare(_SQUARED, differentiable=["pred"], total=_total_of_squares, finish=Total.root_mean)
def rmse_loss(pred: Input, target: Input, *, sample_weight: Input | None = None) -> np.float64:
    """The root mean squared error, which has the target's unit.

    √mean((pred − target)²).

    Returns
    -------
    np.float64
        One root over all the elements.

    Examples
    --------
    >>> print(rmse_loss([3.0, 3.0], [0.0, 6.0]))
    3.0
    """
    root = _total_of_squares(pred, target, sample_weight).root_mean()
    if isinstance(pred, Variable):
        # The gradient is that of the mean of (s·residual)², with s² = 1 / (2·root).
        scale = math.sqrt(0.5) / math.sqrt(root) if root else 0.0
        _SQUARED.element_loss(
            pred, target, sample_weight=sample_weight, reduction=Total, options={"scale": scale}
        )
    return root


@declare_loss(_HUBER)
def huber_loss(
    pred: Input,
    target: Input,
    *,
    delta: float = 1.0,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """A squared error that grows only linearly for outliers.

    r² / 2 for r = |pred − target| up to `delta`, and delta·(r − delta / 2) beyond.

    Parameters
    ----------
    delta
        The size of error at which the square gives way to a line.

    Returns
    -------
    np.float64 or ndarray
        The loss, or with reduction="none" that of each sample.

    Examples
    --------
    >>> huber_loss([0.5, 3.0], [0.0, 0.0], reduction="none")
    array([0.125, 2.5  ])
    """
    delta = number("delta", delta, sys.float_info.min)
    return _HUBER.element_loss(
        pred, target, sample_weight=sample_weight, reduction=reduction, options={"delta": delta}
    )


@declare_loss(_PINBALL)
def pinball_loss(
    pred: Input,
    target: Input,
    *,
    quantile: float = 0.5,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """The loss of a predicted quantile.

    |pred − target|, times `quantile` where `pred` is too low and 1 − `quantile` elsewhere.

    Parameters
    ----------
    quantile
        The quantile that is predicted, from 0 to 1.

    Returns
    -------
    np.float64 or ndarray
        The loss, or with reduction="none" that of each sample.

    Examples
    --------
    >>> pinball_loss([0.0, 2.0], [1.0, 1.0], quantile=0.75, reduction="none")
    array([0.75, 0.25])
    """
    quantile = number("quantile", quantile, 0, 1)
    return _PINBALL.element_loss(
        pred,
        target,
        sample_weight=sample_weight,
        reduction=reduction,
        options={"of_shortfall": quantile, "of_excess": 1 - quantile},
    )


@declare_loss(_LOG_COSH)
def log_cosh_loss(
    pred: Input, target: Input, *, sample_weight: Input | None = None, reduction: Reduction = "mean"
) -> Any:
    """A smooth loss that tolerates outliers.

    log cosh(pred − target): half the square near 0, and about the size further out.

    Returns
    -------
    np.float64 or ndarray
        The loss, or with reduction="none" that of each sample.

    Examples
    --------
    >>> print(round(log_cosh_loss([1e-20], [0.0]) * 1e40, 9))
    0.5
    """
    return _LOG_COSH.element_loss(pred, target, sample_weight=sample_weight, reduction=reduction)


@declare_loss(_GAUSSIAN, accuracy=Accuracy.OF_OPERANDS, gradient_accuracy=Accuracy.OF_OPERANDS)
def gaussian_nll_loss(
    mean: Input,
    target: Input,
    var: Input = 1.0,
    *,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """The loss of a model that predicts a number and its uncertainty.

    (log(2π·var) + (mean − target)² / var) / 2. `var` broadcasts against `mean`.

    Parameters
    ----------
    mean
        The predicted means. Each element is a sample.
    var
        The predicted variances, which are above 0.

    Returns
    -------
    np.float64 or ndarray
        The loss, or with reduction="none" that of each sample.

    Examples
    --------
    >>> print(gaussian_nll_loss([0.0], [0.0]).round(6))
    0.918939
    """
    if type(var) is float and 1e-300 < var < 1e300:
        return _GAUSSIAN.element_loss(
            mean,
            target,
            sample_weight=sample_weight,
            reduction=reduction,
            options={"precision": 1 / var, "log_variance": math.log(var)},
        )
    if var is None:
        raise TypeError("var is None; expected variances")
    return _GAUSSIAN.element_loss(
        mean, target, var, sample_weight=sample_weight, reduction=reduction
    )

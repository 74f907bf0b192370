"""Drop-ins for the metrics of predicted numbers."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

import fastloss as fl

from ..._base.types import Array
from .._shared import falls_back_to, reals, require, tabular
from ._arguments import NO_HALVES, finite, metrics, weights_of

_POWERS: dict[Callable[..., Any], int] = {fl.mae_loss: 1, fl.mse_loss: 2}


def _column_sums(pred: Array, truth: Array, power: int) -> Array:
    """Σ |pred − truth|^power down each column."""
    outputs = pred.shape[1]
    side_by_side = 512 // outputs  # rows, so that a few columns still fill the vectors
    if side_by_side > 1 and len(pred) > 16 * side_by_side and pred.flags.c_contiguous:
        cut = len(pred) - len(pred) % side_by_side
        wide = [y[:cut].reshape(-1, side_by_side * outputs) for y in (pred, truth)]
        sums = _column_sums(wide[0], wide[1], power).reshape(-1, outputs).sum(0)
        return np.asarray(sums + _column_sums(pred[cut:], truth[cut:], power))
    return np.asarray(fl.distance(pred, truth, power, 0), np.float64) ** power


class _Problem(NamedTuple):
    """A column for each output."""

    pred: Array
    truth: Array
    weights: Array | None
    multioutput: Any
    are_all_float32: bool

    @classmethod
    def of(cls, y_true: Any, y_pred: Any, sample_weight: Any, multioutput: Any) -> Self:
        truth, pred = (reals(tabular(y), NO_HALVES) for y in (y_true, y_pred))
        require(truth.ndim <= 2 and pred.ndim <= 2)
        truth, pred = truth.reshape(len(truth), -1), pred.reshape(len(pred), -1)
        require(truth.shape == pred.shape)
        if isinstance(multioutput, str):
            require(multioutput in ("raw_values", "uniform_average"))
        given = [x for x in (y_true, y_pred, sample_weight) if x is not None]
        are_all_float32 = all(getattr(x, "dtype", None) == np.float32 for x in given)
        return cls(pred, truth, weights_of(sample_weight, len(pred)), multioutput, are_all_float32)

    def pooled(self, loss: Callable[..., Any]) -> float:
        return finite(lambda w: loss(self.pred, self.truth, sample_weight=w), self.weights)

    def by_column(self, loss: Callable[..., Any]) -> Array:
        pred, truth, weights = self.pred, self.truth, self.weights
        if pred.shape[1] == 1:
            return np.array([self.pooled(loss)])
        if weights is None and loss in _POWERS:
            means = _column_sums(pred, truth, _POWERS[loss]) / len(pred)
        else:
            finite(lambda w: 0 if w is weights else loss(pred, truth), weights)
            each = loss(pred, truth, sample_weight=weights, reduction="none")
            total = len(pred) if weights is None else weights.sum(dtype=np.float64)
            means = np.asarray(fl.norm(each, 1, 0), np.float64) / total
        require(math.isfinite(means.sum()))
        return means

    def over_outputs(self, values: Array) -> Any:
        if not isinstance(self.multioutput, str):
            shares = reals(self.multioutput)
            require(len(values) > 1 and shares.shape == values.shape)
            require(np.isfinite(shares).all() and shares.sum())
            return float(np.average(values, weights=shares))
        if self.multioutput == "uniform_average":
            return float(values.sum()) / len(values)
        if all(x is None or x.dtype.char != "f" for x in (self.truth, self.pred, self.weights)):
            return values
        require(self.are_all_float32)  # a mix has promotion rules of scikit-learn's own
        return values.astype(np.float32)

    def mean(self, loss: Callable[..., Any]) -> Any:
        if isinstance(self.multioutput, str) and self.multioutput == "uniform_average":
            return self.pooled(loss)
        return self.over_outputs(self.by_column(loss))


@falls_back_to(metrics.mean_absolute_error)
def mean_absolute_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Any:
    return _Problem.of(y_true, y_pred, sample_weight, multioutput).mean(fl.mae_loss)


@falls_back_to(metrics.mean_squared_error)
def mean_squared_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Any:
    return _Problem.of(y_true, y_pred, sample_weight, multioutput).mean(fl.mse_loss)


@falls_back_to(metrics.root_mean_squared_error)
def root_mean_squared_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Any:
    problem = _Problem.of(y_true, y_pred, sample_weight, multioutput)
    return problem.over_outputs(np.sqrt(problem.by_column(fl.mse_loss)))


@falls_back_to(metrics.mean_pinball_loss)
def mean_pinball_loss(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    alpha: Any = 0.5,
    multioutput: Any = "uniform_average",
) -> Any:
    require(
        type(alpha) in (int, float) or (type(alpha) is np.float64 and multioutput != "raw_values")
    )
    problem = _Problem.of(y_true, y_pred, sample_weight, multioutput)
    return problem.mean(functools.partial(fl.pinball_loss, quantile=alpha))


@falls_back_to(metrics.r2_score)
def r2_score(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: Any = "uniform_average",
    force_finite: bool = True,
) -> Any:
    require(isinstance(force_finite, bool))
    is_pooled = isinstance(multioutput, str) and multioutput == "variance_weighted"
    problem = _Problem.of(y_true, y_pred, sample_weight, "raw_values" if is_pooled else multioutput)
    errors, truth, weights = problem.by_column(fl.mse_loss), problem.truth, problem.weights
    if weights is None:
        means = np.einsum("ij->j", truth, dtype=np.float64) / len(truth)
    else:
        means = np.einsum("i,ij->j", weights, truth, dtype=np.float64) / weights.sum(dtype=float)
    variances = problem._replace(pred=np.broadcast_to(means, truth.shape)).by_column(fl.mse_loss)
    require((np.sqrt(variances) > 1e-8 * np.abs(means)).all())  # a constant has rules of its own
    if is_pooled:
        return float(1 - errors.sum() / variances.sum())
    return problem.over_outputs(1 - errors / variances)

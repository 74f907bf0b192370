"""Drop-ins for functions of `sklearn.metrics`."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import sklearn.metrics

import fastloss as fl

from .._core import Kernel
from .._types import Array, Input
from ._labels import as_column, class_indices
from ._shared import NUMBERS, falls_back_to, ordinary, reals, require

__all__ = [
    "hinge_loss",
    "log_loss",
    "mean_absolute_error",
    "mean_squared_error",
    "root_mean_squared_error",
]

_LOG_LOSS = Kernel("clipped_log_loss", "y_proba", "y_true")
_NO_HALVES = NUMBERS.replace("e", "")
_NOTHING_IGNORED: Any = None


def _weights(sample_weight: Input, count: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = reals(sample_weight, _NO_HALVES)
    require(weights.shape == (count,) and weights.any())
    return weights


def _finite(loss: Callable[[Array | None], Any], weights: Array | None) -> float:
    """scikit-learn refuses bad values even in samples of weight 0, which the kernels skip."""
    value = float(loss(weights))
    require(
        math.isfinite(value) and (weights is None or weights.all() or math.isfinite(loss(None)))
    )
    return value


@falls_back_to(sklearn.metrics.log_loss)
def log_loss(
    y_true: Input,
    y_proba: Input = None,
    *,
    normalize: bool = True,
    sample_weight: Input = None,
    labels: Input = None,
) -> float:
    """`sklearn.metrics.log_loss`."""
    y, probs = as_column(y_true), reals(y_proba, "fd")
    require(probs.ndim <= 2 and len(probs) == len(y) and isinstance(normalize, bool | np.bool_))
    weights, eps = _weights(sample_weight, len(y)), float(np.finfo(probs.dtype).eps)
    reduction: Any = "mean" if normalize else "sum"
    if probs.size == len(y):
        target = class_indices(y, labels, 2)
        return _finite(
            lambda w: fl.binary_cross_entropy(
                probs.reshape(-1), target, eps=eps, sample_weight=w, reduction=reduction
            ),
            weights,
        )

    indices = class_indices(y, labels, probs.shape[1])

    def within(tolerance: float) -> float:
        return _finite(
            lambda w: _LOG_LOSS.class_loss(
                probs, indices, -1, None, None, w, reduction, eps, tolerance
            ),
            weights,
        )

    try:
        return within(math.sqrt(eps) + 1e-8)
    except ValueError:
        value = within(math.inf)
    warnings.warn("some rows of probabilities do not sum to one", UserWarning, stacklevel=3)
    return value


@falls_back_to(sklearn.metrics.hinge_loss)
def hinge_loss(
    y_true: Input, pred_decision: Input, *, labels: Input = None, sample_weight: Input = None
) -> float:
    """`sklearn.metrics.hinge_loss`."""
    y, scores = ordinary(y_true), reals(pred_decision, "fd")
    require(y.ndim == 1 and scores.ndim <= 2 and len(scores) == len(y))
    require(math.isfinite(fl.norm(scores, 1)))  # an infinite score can cost nothing
    weights = _weights(sample_weight, len(y))
    if scores.ndim == 1:
        require(labels is None or len(labels) == 2)
        target = class_indices(y, None, 2)
        require(target.dtype.kind != "i" or target.min() >= 0)
        return _finite(lambda w: fl.hinge_loss(scores, target, sample_weight=w), weights)
    require(scores.shape[1] > 2)
    indices = class_indices(y, None if labels is None else np.unique(labels), scores.shape[1])
    return _finite(
        lambda w: fl.multiclass_hinge_loss(
            scores, indices, variant="max", ignore_index=_NOTHING_IGNORED, sample_weight=w
        ),
        weights,
    )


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


def _regression(
    y_true: Input,
    y_pred: Input,
    sample_weight: Input,
    multioutput: Any,
    power: int,
    rooted: bool = False,
) -> Any:
    truth, pred = (reals(y, _NO_HALVES) for y in (y_true, y_pred))
    require(truth.ndim <= 2 and pred.ndim <= 2)
    truth, pred = truth.reshape(len(truth), -1), pred.reshape(len(pred), -1)
    require(truth.shape == pred.shape)
    weights, loss = _weights(sample_weight, len(pred)), fl.mse_loss if power == 2 else fl.mae_loss
    is_named = isinstance(multioutput, str)
    require(not is_named or multioutput in ("raw_values", "uniform_average"))

    if pred.shape[1] == 1 or (is_named and multioutput == "uniform_average" and not rooted):
        errors = np.array([_finite(lambda w: loss(pred, truth, sample_weight=w), weights)])
    elif weights is None:
        errors = _column_sums(pred, truth, power) / len(pred)
    else:
        _finite(lambda w: 0 if w is weights else loss(pred, truth), weights)
        weighted = loss(pred, truth, sample_weight=weights, reduction="none")
        errors = fl.norm(weighted, 1, 0) / weights.sum(dtype=np.float64)
    require(math.isfinite(errors.sum()))
    errors = np.sqrt(errors) if rooted else errors

    if not is_named:
        per_output = reals(multioutput)
        require(
            pred.shape[1] > 1
            and per_output.shape == errors.shape
            and np.isfinite(per_output).all()
            and per_output.sum()
        )
        return float(np.average(errors, weights=per_output))
    if multioutput == "uniform_average":
        return float(errors.sum()) / len(errors)
    # What float32 gives when mixed with anything else varies with scikit-learn's version.
    if all(x is None or x.dtype.char != "f" for x in (truth, pred, weights)):
        return errors
    given = [x for x in (y_true, y_pred, sample_weight) if x is not None]
    require(all(getattr(x, "dtype", None) == np.float32 for x in given))
    return errors.astype(np.float32)


@falls_back_to(sklearn.metrics.mean_absolute_error)
def mean_absolute_error(
    y_true: Input,
    y_pred: Input,
    *,
    sample_weight: Input = None,
    multioutput: Any = "uniform_average",
) -> Any:
    """`sklearn.metrics.mean_absolute_error`."""
    return _regression(y_true, y_pred, sample_weight, multioutput, 1)


@falls_back_to(sklearn.metrics.mean_squared_error)
def mean_squared_error(
    y_true: Input,
    y_pred: Input,
    *,
    sample_weight: Input = None,
    multioutput: Any = "uniform_average",
) -> Any:
    """`sklearn.metrics.mean_squared_error`."""
    return _regression(y_true, y_pred, sample_weight, multioutput, 2)


@falls_back_to(sklearn.metrics.root_mean_squared_error)
def root_mean_squared_error(
    y_true: Input,
    y_pred: Input,
    *,
    sample_weight: Input = None,
    multioutput: Any = "uniform_average",
) -> Any:
    """`sklearn.metrics.root_mean_squared_error`."""
    return _regression(y_true, y_pred, sample_weight, multioutput, 2, rooted=True)

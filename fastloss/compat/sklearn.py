"""Drop-ins for functions of `sklearn.metrics`."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import fastloss as fl

from .._base import extras
from .._base.types import Array
from .._binding.kernel import Kernel
from ..evaluation.summaries.ranking import Piece, join
from ._labels import as_column, as_labels, class_indices
from ._shared import NUMBERS, falls_back_to, ordinary, reals, require, tabular

__all__ = [
    "average_precision_score",
    "hinge_loss",
    "log_loss",
    "mean_absolute_error",
    "mean_squared_error",
    "roc_auc_score",
    "root_mean_squared_error",
]

metrics = extras.require("sklearn.metrics", "sklearn")

_LOG_LOSS = Kernel("clipped_log_loss", "y_proba", "y_true")
_NO_HALVES = NUMBERS.replace("e", "")
_NOTHING_IGNORED: Any = None


def _weights(sample_weight: Any, count: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = reals(tabular(sample_weight), _NO_HALVES)
    require(weights.shape == (count,) and weights.any())
    return weights


def _finite(loss: Callable[[Array | None], Any], weights: Array | None) -> float:
    """scikit-learn refuses bad values even in samples of weight 0, which the kernels skip."""
    value = float(loss(weights))
    require(
        math.isfinite(value) and (weights is None or weights.all() or math.isfinite(loss(None)))
    )
    return value


@falls_back_to(metrics.log_loss)
def log_loss(
    y_true: Any,
    y_proba: Any = None,
    *,
    normalize: bool = True,
    sample_weight: Any = None,
    labels: Any = None,
) -> float:
    """`sklearn.metrics.log_loss`."""
    y, probs = as_column(as_labels(y_true, labels)), reals(tabular(y_proba), "fd")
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
    tolerance = math.sqrt(eps) + 1e-8  # beyond it, scikit-learn warns
    return _finite(
        lambda w: _LOG_LOSS.class_loss(
            probs,
            indices,
            axis=-1,
            sample_weight=w,
            reduction=reduction,
            options={"eps": eps, "tolerance": tolerance},
        ),
        weights,
    )


@falls_back_to(metrics.hinge_loss)
def hinge_loss(
    y_true: Any, pred_decision: Any, *, labels: Any = None, sample_weight: Any = None
) -> Any:
    """`sklearn.metrics.hinge_loss`."""
    y, scores = ordinary(as_labels(y_true, labels)), reals(tabular(pred_decision), "fd")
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


def _areas(positive: Array, y_score: Any, sample_weight: Any, average: Any) -> Any:
    """AUC and average precision: of one column, or averaged over those of an indicator matrix."""
    scores, weights = reals(tabular(y_score), _NO_HALVES), _weights(sample_weight, len(positive))
    require(scores.shape == positive.shape and average in (None, "macro", "micro", "weighted"))
    require(fl.norm(scores, np.inf) < (math.inf if scores.dtype.kind == "f" else 2**53))
    require(weights is None or 0 <= weights.min() <= weights.max() < math.inf)
    if positive.ndim == 2 and average != "micro":
        each = np.array(
            [_areas(positive[:, i], scores[:, i], weights, None) for i in range(positive.shape[1])]
        )
        shares = np.average(positive, 0, weights) if average == "weighted" else None
        return each.T if average is None else np.average(each, 0, shares).tolist()
    weights = None if weights is None else np.repeat(weights, positive.size // len(weights))
    areas = join([Piece.of(scores, positive, weights, None, 1)], 1).sort().areas()
    found = float(areas.auc[0]), float(areas.average_precision[0])
    require(not math.isnan(found[0]))  # one class, for which scikit-learn warns
    return found


def _indicators(y: Array) -> Array:
    positive = np.asarray(y == 1)
    require(y.dtype.kind in "biuf" and np.count_nonzero(positive) == np.count_nonzero(y))
    require(y.ndim == 1 or (y.ndim == 2 and y.shape[1] > 1))
    return positive


@falls_back_to(metrics.roc_auc_score)
def roc_auc_score(
    y_true: Any,
    y_score: Any,
    *,
    average: Any = "macro",
    sample_weight: Any = None,
    max_fpr: Any = None,
    multi_class: str = "raise",
    labels: Any = None,
) -> Any:
    """`sklearn.metrics.roc_auc_score`."""
    require(max_fpr is None and multi_class in ("raise", "ovr", "ovo") and labels is None)
    y = ordinary(as_labels(y_true))
    positive = _indicators(class_indices(y, None, 2) if y.ndim == 1 else y)
    return _areas(positive, y_score, sample_weight, average)[0]


@falls_back_to(metrics.average_precision_score)
def average_precision_score(
    y_true: Any,
    y_score: Any,
    *,
    average: Any = "macro",
    pos_label: Any = 1,
    sample_weight: Any = None,
) -> Any:
    """`sklearn.metrics.average_precision_score`."""
    y = ordinary(tabular(y_true))
    require(isinstance(pos_label, int | str) and (y.ndim == 1 or pos_label == 1))
    if y.ndim == 1:
        _indicators(class_indices(y, None, 2))  # two classes, of which pos_label must be one
    positive = np.asarray(y == pos_label) if y.ndim == 1 else _indicators(y)
    return _areas(positive, y_score, sample_weight, average)[1]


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
    y_true: Any,
    y_pred: Any,
    sample_weight: Any,
    multioutput: Any,
    power: int,
    rooted: bool = False,
) -> Any:
    truth, pred = (reals(tabular(y), _NO_HALVES) for y in (y_true, y_pred))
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
    # float32 mixed with anything else has promotion rules of scikit-learn's own.
    if all(x is None or x.dtype.char != "f" for x in (truth, pred, weights)):
        return errors
    given = [x for x in (y_true, y_pred, sample_weight) if x is not None]
    require(all(getattr(x, "dtype", None) == np.float32 for x in given))
    return errors.astype(np.float32)


@falls_back_to(metrics.mean_absolute_error)
def mean_absolute_error(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: Any = "uniform_average",
) -> Any:
    """`sklearn.metrics.mean_absolute_error`."""
    return _regression(y_true, y_pred, sample_weight, multioutput, 1)


@falls_back_to(metrics.mean_squared_error)
def mean_squared_error(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: Any = "uniform_average",
) -> Any:
    """`sklearn.metrics.mean_squared_error`."""
    return _regression(y_true, y_pred, sample_weight, multioutput, 2)


@falls_back_to(metrics.root_mean_squared_error)
def root_mean_squared_error(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: Any = "uniform_average",
) -> Any:
    """`sklearn.metrics.root_mean_squared_error`."""
    return _regression(y_true, y_pred, sample_weight, multioutput, 2, rooted=True)

"""Drop-ins for the ROC and precision-recall curves, and the areas under them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._base.types import Array
from ...evaluation.summaries.ranking import Piece, Runs
from .._shared import falls_back_to, ordinary, require, tabular
from ._arguments import checked_weights, metrics, require_distributions, scores_of
from ._labels import as_labels, class_indices, indicators, indices_among, is_matrix, number_labels

_ROWS_AT_ONCE = 1 << 10  # so that what is transposed stays in cache


def _ranked(scores: Array, positive: Array, weights: Array | None) -> Runs:
    piece = Piece.of(scores, positive, weights, None, 1)
    sizes = np.bincount(piece.runs + 1, piece.sizes, 3)
    return Runs(piece.scores, piece.weights, np.cumsum(sizes, dtype=np.int64)).sort()


def _columns(matrix: Array) -> Array:
    if matrix.flags.f_contiguous:
        return matrix.T
    columns = np.empty(matrix.shape[::-1], matrix.dtype)
    for first in range(0, len(matrix), _ROWS_AT_ONCE):
        columns[:, first : first + _ROWS_AT_ONCE] = matrix[first : first + _ROWS_AT_ONCE].T
    return columns


def _area(name: str, positive: Array, scores: Array, weights: Array | None) -> float:
    """NaN with one class."""
    areas = _ranked(scores, positive, weights).areas()
    return math.nan if math.isnan(areas.auc[0]) else float(getattr(areas, name)[0])


def _averaged_area(
    name: str,
    original: Callable[..., float],
    positive: Array,
    scores: Array,
    sample_weight: Any,
    average: Any,
) -> Any:
    """Of one column, or over those of an indicator matrix."""
    weights = checked_weights(sample_weight, len(positive))
    require(scores.shape == positive.shape and average in (None, "macro", "micro", "weighted"))
    if positive.ndim == 1 or average == "micro":
        repeated = None if weights is None else np.repeat(weights, positive.size // len(weights))
        area = _area(name, positive, scores, repeated)
        require(not math.isnan(area))
        return area

    positive, scores = _columns(positive), _columns(scores)
    areas = np.array([_area(name, *pair, weights) for pair in zip(positive, scores, strict=True)])
    undefined = np.flatnonzero(np.isnan(areas))
    require(len(undefined) < len(areas))
    require((positive[undefined] == positive[undefined, :1]).all())  # and not by its weights
    for column in undefined:  # the original has a value and a warning for one class
        areas[column] = original(positive[column, :2], [0.0, 1.0])
    if average != "weighted":
        return areas if average is None else float(areas.mean())
    shares = np.array([np.average(column, weights=weights) for column in positive])
    return float(np.average(np.where(shares > 0, areas, 0), weights=shares))


def _one_hot(y_true: Any, labels: Any, classes: int) -> Array:
    require(classes > 2)
    return np.asarray(np.arange(classes)[:, None] == indices_among(y_true, labels, classes)).T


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
    require(max_fpr is None and multi_class in ("raise", "ovr", "ovo"))
    scores = scores_of(y_score)
    if scores.ndim == 2 and not is_matrix(y_true):
        require(multi_class == "ovr")
        require_distributions(scores, 9e-6)
        positive = _one_hot(y_true, labels, scores.shape[1])
    else:
        require(labels is None)
        y = ordinary(as_labels(y_true))
        positive = indicators(class_indices(y, None, 2) if y.ndim == 1 else y)
    return _averaged_area("auc", metrics.roc_auc_score, positive, scores, sample_weight, average)


@falls_back_to(metrics.average_precision_score)
def average_precision_score(
    y_true: Any,
    y_score: Any,
    *,
    average: Any = "macro",
    pos_label: Any = 1,
    sample_weight: Any = None,
) -> Any:
    scores = scores_of(y_score)
    require(isinstance(pos_label, int | float | str) and (scores.ndim == 1 or pos_label == 1))
    if scores.ndim == 1:
        numbered = number_labels(y_true)
        require(len(numbered.occurring()) == 2)
        positive = numbered.positives(pos_label)
    elif not is_matrix(y_true):
        positive = _one_hot(y_true, None, scores.shape[1])
    else:
        positive = indicators(ordinary(tabular(y_true)))
    original = metrics.average_precision_score
    return _averaged_area("average_precision", original, positive, scores, sample_weight, average)


def _curve(y_true: Any, scores: Array, pos_label: Any, weights: Array | None) -> tuple[Array, ...]:
    """The distinct scores, falling, and the false and true positives at or above each."""
    positive = number_labels(y_true).positives(pos_label)
    require(scores.shape == positive.shape and scores.dtype != bool)
    thresholds, false, true = _ranked(scores, positive, weights).curve(0)
    require(false[-1] > 0 and true[-1] > 0)
    return thresholds, false, true


def _ends_and(is_kept: Array, *arrays: Array) -> list[Array]:
    """`is_kept` is of the points between the two ends."""
    places = np.flatnonzero(np.concatenate([[True], is_kept, [True]]))
    return [array.take(places) for array in arrays]


@falls_back_to(metrics.roc_curve)
def roc_curve(
    y_true: Any,
    y_score: Any,
    *,
    pos_label: Any = None,
    sample_weight: Any = None,
    drop_intermediate: bool = True,
) -> tuple[Array, Array, Array]:
    scores = scores_of(y_score)
    weights = checked_weights(sample_weight, len(scores))
    require(isinstance(drop_intermediate, bool))
    thresholds, false, true = _curve(y_true, scores, pos_label, weights)
    if drop_intermediate and len(thresholds) > 2:
        false_steps, true_steps = np.diff(false), np.diff(true)
        bends = (false_steps[1:] != false_steps[:-1]) | (true_steps[1:] != true_steps[:-1])
        if weights is not None and len(thresholds) < len(scores) and (weights % 1).any():
            # Tied weights are added in another order, so rounding must not decide what is a bend.
            turns = (
                np.abs(np.diff(false_steps)) / false[-1] + np.abs(np.diff(true_steps)) / true[-1]
            )
            require(turns.min() > 1e-14)
        thresholds, false, true = _ends_and(bends, thresholds, false, true)
    return (
        np.concatenate([[0], false / false[-1]]),
        np.concatenate([[0], true / true[-1]]),
        np.concatenate([[np.inf], thresholds]),
    )


@falls_back_to(metrics.precision_recall_curve)
def precision_recall_curve(
    y_true: Any,
    y_score: Any,
    *,
    pos_label: Any = None,
    sample_weight: Any = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    scores = scores_of(y_score)
    weights = checked_weights(sample_weight, len(scores))
    require(isinstance(drop_intermediate, bool))
    thresholds, false, true = _curve(y_true, scores, pos_label, weights)
    if drop_intermediate and len(thresholds) > 2:
        thresholds, false, true = _ends_and(true[2:] != true[:-2], thresholds, false, true)
    precision, recall = np.ones(len(true) + 1), np.zeros(len(true) + 1)
    np.divide(true[::-1], np.add(true, false, out=false)[::-1], out=precision[:-1])
    np.divide(true[::-1], true[-1], out=recall[:-1])
    return precision, recall, thresholds[::-1].astype(scores.dtype, copy=False)

"""Drop-ins for the metrics of each sample's probabilities or decision values."""

import math
from typing import Any

import numpy as np

import fastloss as fl

from ..._binding.kernel import Kernel
from .._shared import falls_back_to, ordinary, reals, require, tabular
from ._arguments import (
    checked_weights,
    finite,
    metrics,
    require_distributions,
    scores_of,
    weights_of,
)
from ._labels import as_column, as_labels, class_indices, indices_among, number_labels

_LOG_LOSS = Kernel("clipped_log_loss", "y_proba", "y_true")
_NOTHING_IGNORED: Any = None


@falls_back_to(metrics.log_loss)
def log_loss(
    y_true: Any,
    y_proba: Any = None,
    *,
    normalize: bool = True,
    sample_weight: Any = None,
    labels: Any = None,
) -> float:
    y, probs = as_column(as_labels(y_true, labels)), reals(tabular(y_proba), "fd")
    require(probs.ndim <= 2 and len(probs) == len(y) and isinstance(normalize, bool | np.bool_))
    weights, eps = weights_of(sample_weight, len(y)), float(np.finfo(probs.dtype).eps)
    reduction: Any = "mean" if normalize else "sum"
    if probs.size == len(y):
        target = class_indices(y, labels, 2)
        return finite(
            lambda w: fl.binary_cross_entropy(
                probs.reshape(-1), target, eps=eps, sample_weight=w, reduction=reduction
            ),
            weights,
        )

    indices = class_indices(y, labels, probs.shape[1])
    tolerance = math.sqrt(eps) + 1e-8  # beyond it, scikit-learn warns
    return finite(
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
    y, scores = ordinary(as_labels(y_true, labels)), reals(tabular(pred_decision), "fd")
    require(y.ndim == 1 and scores.ndim <= 2 and len(scores) == len(y))
    require(math.isfinite(fl.norm(scores, 1)))  # an infinite score can cost nothing
    weights = weights_of(sample_weight, len(y))
    if scores.ndim == 1:
        require(labels is None or len(labels) == 2)
        target = class_indices(y, None, 2)
        require(target.dtype.kind != "i" or target.min() >= 0)
        return finite(lambda w: fl.hinge_loss(scores, target, sample_weight=w), weights)
    require(scores.shape[1] > 2)
    indices = class_indices(y, None if labels is None else np.unique(labels), scores.shape[1])
    return finite(
        lambda w: fl.multiclass_hinge_loss(
            scores, indices, variant="max", ignore_index=_NOTHING_IGNORED, sample_weight=w
        ),
        weights,
    )


@falls_back_to(metrics.brier_score_loss)
def brier_score_loss(
    y_true: Any,
    y_proba: Any,
    *,
    sample_weight: Any = None,
    pos_label: Any = None,
    labels: Any = None,
    scale_by_half: Any = "auto",
) -> float:
    probs = reals(tabular(y_proba), "fd")
    weights = checked_weights(sample_weight, len(probs))
    require(probs.ndim <= 2 and probs.min() >= 0 and probs.max() <= 1)
    require(scale_by_half == "auto" or isinstance(scale_by_half, bool))
    if probs.ndim == 1:
        numbered, classes = number_labels(y_true), 2
        occurring = numbered.occurring()
        require(labels is None and len(occurring) <= 2)
        if pos_label is None and not numbered.has_usual_labels():
            require(numbered.labels(occurring).dtype.kind in "iuf")
            pos_label = numbered.labels(occurring).max().item()
        target = numbered.positives(pos_label)
    else:
        classes = probs.shape[1]
        require(pos_label is None)
        require_distributions(probs, math.sqrt(np.finfo(probs.dtype).eps) / 2)
        target = indices_among(y_true, labels, classes)[:, None] == np.arange(classes)
    total = classes * float(fl.mse_loss(probs, target, sample_weight=weights))
    is_halved = classes == 2 if scale_by_half == "auto" else scale_by_half
    return total / 2 if is_halved else total


@falls_back_to(metrics.top_k_accuracy_score)
def top_k_accuracy_score(
    y_true: Any,
    y_score: Any,
    *,
    k: Any = 2,
    normalize: bool = True,
    sample_weight: Any = None,
    labels: Any = None,
) -> float:
    scores = scores_of(y_score)
    weights = checked_weights(sample_weight, len(scores))
    require(scores.ndim == 2 and scores.dtype.kind == "f" and isinstance(normalize, bool))
    classes = scores.shape[1]
    require(isinstance(k, int | np.integer) and 1 <= k < classes and classes > 2)
    indices = indices_among(y_true, labels, classes).astype(np.int32, copy=False)
    require(len(indices) == len(scores))
    # Reversed, since scikit-learn gives a tie to the higher index.
    hits = fl.score(scores[:, ::-1], classes - 1 - indices, kind="logits", shift=0).rank < k
    if weights is None:
        return int(np.count_nonzero(hits)) / (len(hits) if normalize else 1)
    total = weights.sum(dtype=np.float64) if normalize else 1
    return float((weights * hits).sum(dtype=np.float64) / total)

"""Many predicted labels as a few weighted ones that a metric cannot tell from them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._base.types import Array
from ..._binding.tally import tally
from ..._losses.norms import norm
from ..._sources.columns import distinct
from ...evaluation.summaries.tally import Column, Key
from .._shared import ordinary, require, tabular
from ._arguments import checked_weights
from ._labels import indicators, number_labels

_SMALL_TABLE = 1 << 12


class Condensed(NamedTuple):
    y_true: Any
    y_pred: Any
    weights: Array
    has_hits: bool  # without any, scikit-learn's counts have another dtype

    def given_to(self, original: Callable[..., Any], **options: Any) -> Any:
        return original(self.y_true, self.y_pred, sample_weight=self.weights, **options)


def _combinations(keys: list[Key], sample_weight: Any) -> tuple[tuple[Array, ...], Array]:
    """The combinations of keys that occur, even with a weight of 0, and the weight of each."""
    count, shape = len(keys[0].values), [key.size for key in keys]
    require(all(len(key.values) == count for key in keys))
    weights = checked_weights(sample_weight, count)
    if np.prod(shape, dtype=float) <= max(min(4 * count, 1 << 24), _SMALL_TABLE):
        (sums,) = tally(count, None, keys, [Column()])
        cells = np.flatnonzero(sums)
        if weights is not None:
            (sums,) = tally(count, weights, keys, [Column()])
        sums = sums.ravel()[cells]
    else:
        cells, codes = distinct(np.ravel_multi_index([key.values for key in keys], shape))
        sums = np.bincount(codes, weights)
    is_whole = weights is None or weights.dtype.kind != "f"
    require(not is_whole or sums.sum() < 2**53)
    return np.unravel_index(cells, shape), sums.astype(np.int64) if is_whole else sums


def by_pair(y_true: Any, y_pred: Any, sample_weight: Any) -> Condensed:
    """One sample for each pair of a label and a prediction."""
    true, pred = number_labels(y_true), number_labels(y_pred)
    keys = [Key(true.codes, true.size), Key(pred.codes, pred.size)]
    (true_codes, pred_codes), weights = _combinations(keys, sample_weight)
    labels, predictions = true.labels(true_codes), pred.labels(pred_codes)
    has_hits = bool((labels.astype(object) == predictions.astype(object)).any())
    return Condensed(labels, predictions, weights, has_hits)


def _matrices(y_true: Any, y_pred: Any) -> tuple[Array, Array]:
    true, pred = (indicators(ordinary(tabular(y))) for y in (y_true, y_pred))
    require(true.shape == pred.shape and true.ndim == 2)
    return true, pred


def by_label(y_true: Any, y_pred: Any, sample_weight: Any) -> Condensed:
    """Of indicator matrices: a hit, a false alarm and a miss for each column."""
    true, pred = _matrices(y_true, y_pred)
    weights = checked_weights(sample_weight, len(true))
    require(3 * true.shape[1] < len(true))
    outcomes = true & pred, pred > true, true > pred
    if weights is None:
        sums = [np.einsum("ij->j", each, dtype=np.int64) for each in outcomes]
    else:
        sums = [np.einsum("i,ij->j", weights, each, dtype=np.float64) for each in outcomes]
    own = np.eye(true.shape[1], dtype=bool)
    none = np.zeros_like(own)
    return Condensed(
        np.vstack([own, none, own]), np.vstack([own, own, none]), np.hstack(sums), True
    )


def by_sample(y_true: Any, y_pred: Any, sample_weight: Any) -> Condensed:
    """Of indicator matrices: a row for each combination of hits, false alarms and misses."""
    true, pred = _matrices(y_true, y_pred)
    counts = [norm(each, 1, 1).astype(np.int32) for each in (true & pred, pred > true, true > pred)]
    keys = [Key(each, int(each.max()) + 1) for each in counts]
    found, weights = _combinations(keys, sample_weight)
    hits, false_alarms, misses = (each[:, None] for each in found)
    place, predicted = np.arange(true.shape[1]), hits + false_alarms
    is_missed = (place >= predicted) & (place < predicted + misses)
    return Condensed((place < hits) | is_missed, place < predicted, weights, True)

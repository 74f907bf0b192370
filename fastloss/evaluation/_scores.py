"""Per-sample statistics from one pass over the logits."""

from dataclasses import dataclass

import numpy as np

from .._core import Kernel, as_array
from .._types import Array, Input
from ._report import Report

_SCORE = Kernel("score", "logits")
_INDEX, _FLAG = np.dtype(np.int64), np.dtype(np.bool_)


@dataclass(frozen=True, repr=False, eq=False)
class Totals(Report):
    """For each group: the summed log-probability, the samples that count, and whether greedy
    decoding would have produced all of them."""

    group: Array
    log_prob: Array
    count: Array
    greedy: Array


@dataclass(frozen=True, repr=False, eq=False)
class Scores(Report):
    """Arrays shaped like the target. An ignored sample has zeros, and -1 as prediction and rank."""

    log_prob: Array
    prediction: Array
    rank: Array
    confidence: Array
    entropy: Array
    brier: Array
    valid: Array
    tied: Array

    def totals(self, groups: Input = None) -> Totals:
        """Sums per sequence (the first axis), or per distinct id in `groups`, in sorted order.

        `groups` lines up with the target's leading axes.
        """
        shape = self.valid.shape or (1,)
        ids = np.arange(shape[0]) if groups is None else as_array(groups, "groups")
        if ids.dtype.kind not in "iub":
            raise TypeError(f"groups has dtype {ids.dtype}; expected integers")
        if ids.shape != shape[: ids.ndim]:
            raise ValueError(f"groups has shape {ids.shape}; expected the leading axes of {shape}")
        names, places = np.unique(ids, return_inverse=True)

        def summed(values: Array) -> Array:
            per_id = values.reshape(shape).sum(tuple(range(ids.ndim, len(shape))), np.float64)
            return np.bincount(places.ravel(), np.ravel(per_id), len(names))

        misses = summed(self.valid & (self.rank != 0))
        return Totals(
            names, summed(self.log_prob), summed(self.valid).astype(np.int64), misses == 0
        )


def score(
    logits: Input,
    target: Input,
    *,
    axis: int = -1,
    ignore_index: int = -100,
    temperature: float = 1.0,
) -> Scores:
    """Statistics of p = softmax(logits / temperature) for each sample with class index `target`.

    `log_prob` is log p[target], `confidence` is max p, and `brier` is Σ (p − one_hot)². `rank` is 0
    for the best class, and ties go to the lower index; `tied` says that the top was shared.

    >>> scores = score([[1.0, 3.0, 2.0]], [2])
    >>> scores.prediction, scores.rank
    (array([1]), array([1]))
    """
    dtypes = None, _INDEX, _INDEX, None, None, None, _FLAG, _FLAG
    labels = as_array(target, "target")
    return Scores(
        *_SCORE.statistics(logits, None, labels, None, axis, ignore_index, temperature, dtypes)
    )

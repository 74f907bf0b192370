"""The numeric arguments that scikit-learn's metrics share."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._base import extras
from ..._base.types import Array
from ..._losses.norms import norm
from .._shared import NUMBERS, reals, require, tabular

metrics = extras.require("sklearn.metrics", "sklearn")

NO_HALVES = NUMBERS.replace("e", "")


def weights_of(sample_weight: Any, count: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = reals(tabular(sample_weight), NO_HALVES)
    require(weights.shape == (count,) and weights.any())
    return weights


def checked_weights(sample_weight: Any, count: int) -> Array | None:
    """For where no kernel looks at them."""
    weights = weights_of(sample_weight, count)
    require(weights is None or 0 <= weights.min() <= weights.max() < math.inf)
    return weights


def scores_of(y_score: Any) -> Array:
    """Finite, and exact in float64."""
    scores = reals(tabular(y_score), NO_HALVES)
    require(norm(scores, np.inf) < (math.inf if scores.dtype.kind == "f" else 2**53))
    return scores


def require_distributions(rows: Array, tolerance: float) -> None:
    sums = np.asarray(norm(rows, 1, 1))
    require(rows.min() >= 0 and 1 - tolerance < sums.min() <= sums.max() < 1 + tolerance)


def finite(loss: Callable[[Array | None], Any], weights: Array | None) -> float:
    """scikit-learn refuses bad values even in samples of weight 0, which the kernels skip."""
    value = float(loss(weights))
    require(
        math.isfinite(value) and (weights is None or weights.all() or math.isfinite(loss(None)))
    )
    return value

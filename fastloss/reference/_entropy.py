from typing import Any

import numpy as np

from .._base.types import Input, Reduction
from ._shared import floats, quiet, reduce, shares, times
from ._softmax import log_softmax


@quiet
def entropy(
    p: Input, *, axis: int = -1, sample_weight: Input | None = None, reduction: Reduction = "mean"
) -> Any:
    """−Σ p·log p."""
    p = shares(floats(p)[0], axis)
    return reduce(0 - times(p, np.log(p)).sum(axis), sample_weight, reduction)


@quiet
def entropy_with_logits(
    logits: Input,
    *,
    axis: int = -1,
    temperature: float = 1.0,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """−Σ softmax(logits)·log_softmax(logits)."""
    log_p = log_softmax(logits, axis, temperature=temperature)
    return reduce(0 - times(np.exp(log_p), log_p).sum(axis), sample_weight, reduction)

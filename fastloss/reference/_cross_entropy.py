from typing import Any

import numpy as np

from .._base.types import Input, Reduction
from ._shared import Classes, quiet, shares
from ._softmax import log_softmax


@quiet
def cross_entropy(
    logits: Input,
    target: Input,
    *,
    axis: int = -1,
    class_weight: Input | None = None,
    ignore_index: int = -100,
    label_smoothing: float = 0.0,
    temperature: float = 1.0,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """−Σ target·log_softmax(logits)."""
    rows = Classes(logits, target, axis, ignore_index)
    log_p = log_softmax(rows.x, temperature=temperature)
    return rows.loss(log_p, class_weight, label_smoothing, sample_weight, reduction)


@quiet
def nll_loss(
    log_probs: Input,
    target: Input,
    *,
    axis: int = -1,
    class_weight: Input | None = None,
    ignore_index: int = -100,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """−Σ target·log_probs."""
    rows = Classes(log_probs, target, axis, ignore_index)
    return rows.loss(rows.x, class_weight, 0, sample_weight, reduction)


@quiet
def cross_entropy_with_probs(
    probs: Input,
    target: Input,
    *,
    axis: int = -1,
    class_weight: Input | None = None,
    ignore_index: int = -100,
    eps: float = 0.0,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """−Σ target·log max(probs / Σ probs, eps)."""
    rows = Classes(probs, target, axis, ignore_index)
    log_p = np.log(np.maximum(shares(rows.x, -1), eps))
    return rows.loss(log_p, class_weight, 0, sample_weight, reduction)

from typing import Any

import numpy as np

from .._base.types import Input, Reduction
from ._binary import binary_cross_entropy_with_logits, sigmoid
from ._shared import Classes, floats, quiet, reduce, times
from ._softmax import log_softmax


@quiet
def focal_loss(
    logits: Input,
    target: Input,
    *,
    gamma: float = 2.0,
    axis: int = -1,
    class_weight: Input | None = None,
    ignore_index: int = -100,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """−(1 − p)^gamma·log p, at the target."""
    rows = Classes(logits, target, axis, ignore_index)
    log_p = log_softmax(rows.x)
    focused = np.abs(np.expm1(log_p)) ** log_p.dtype.type(gamma) * log_p
    return rows.loss(focused, class_weight, 0, sample_weight, reduction)


@quiet
def binary_focal_loss(
    logits: Input,
    target: Input,
    *,
    gamma: float = 2.0,
    alpha: float | None = None,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """Binary cross-entropy times the probability of being wrong to the power gamma."""
    x, t = floats(logits, target)
    focus = (sigmoid(x) * (1 - t) + sigmoid(-x) * t) ** x.dtype.type(gamma)
    if alpha is not None:
        focus = focus * (alpha * t + (1 - x.dtype.type(alpha)) * (1 - t))
    losses = times(focus, binary_cross_entropy_with_logits(x, t, reduction="none"))
    return reduce(losses, sample_weight, reduction)

"""Cross-entropy from logits, log-probabilities and probabilities."""

import math
from typing import Any

import numpy as np

from ._core import Kernel, number
from ._domains import NON_NEGATIVE, Argument
from ._types import Input, Loss, Reduction, Shape

_TARGET = Argument("target", NON_NEGATIVE)
_FROM_LOGITS = Kernel("cross_entropy", "logits", _TARGET, soft="soft_cross_entropy")
FROM_LOG_PROBS = Kernel("nll", "log_probs", _TARGET, soft="soft_nll")
_FROM_PROBS = Kernel(
    "cross_entropy_with_probs",
    Argument("probs", NON_NEGATIVE),
    _TARGET,
    soft="soft_cross_entropy_with_probs",
)


def cross_entropy(
    logits: Input,
    target: Input,
    *,
    axis: int = -1,
    class_weight: Input = None,
    ignore_index: int = -100,
    label_smoothing: float = 0.0,
    temperature: float = 1.0,
    sample_weight: Input = None,
    reduction: Reduction = "mean",
) -> Loss:
    """−Σ w·t·log softmax(logits / temperature), with class weights w and target t.

    `target` holds class indices, or distributions if it has the shape of `logits`. Smoothing by ε
    replaces t with (1 − ε)·t + ε / C. As in torch, the mean divides by the summed class weights of
    the labels, but by the number of samples for distributions.

    >>> print(cross_entropy([[1.0, 2.0, 3.0]], [2]).round(6))
    0.407606
    """
    return _FROM_LOGITS.class_loss(
        logits,
        target,
        axis,
        class_weight,
        ignore_index,
        sample_weight,
        reduction,
        0.0,
        0.0,
        label_smoothing,
        temperature,
    )


def nll_loss(
    log_probs: Input,
    target: Input,
    *,
    axis: int = -1,
    class_weight: Input = None,
    ignore_index: int = -100,
    sample_weight: Input = None,
    reduction: Reduction = "mean",
) -> Loss:
    """−log_probs[target], or −Σ target·log_probs for distributions. Nothing is normalised.

    >>> print(nll_loss([[-2.0, -0.25]], [1]))
    0.25
    """
    return FROM_LOG_PROBS.class_loss(
        log_probs, target, axis, class_weight, ignore_index, sample_weight, reduction
    )


def cross_entropy_with_probs(
    probs: Input,
    target: Input,
    *,
    axis: int = -1,
    class_weight: Input = None,
    ignore_index: int = -100,
    eps: float = 0.0,
    sample_weight: Input = None,
    reduction: Reduction = "mean",
) -> Loss:
    """−Σ target·log max(p, eps), where p is each row of `probs` divided by its sum.

    >>> print(cross_entropy_with_probs([[1, 3]], [0]).round(6))
    1.386294
    """
    cap = -math.log(eps) if number("eps", eps, 0, 1) else math.inf
    return _FROM_PROBS.class_loss(
        probs, target, axis, class_weight, ignore_index, sample_weight, reduction, cap
    )


def weight_of_samples(shape: Shape, target: Input, reduction: Reduction, **options: Any) -> Loss:
    """What samples weigh in a cross-entropy of this shape: their loss at log p = −1."""
    return nll_loss(np.broadcast_to(-1.0, shape), target, reduction=reduction, **options)

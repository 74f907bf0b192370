"""Entropy, in nats."""

from ._core import Kernel
from ._domains import NON_NEGATIVE, Argument
from ._types import Input, Loss, Reduction

_FROM_PROBS = Kernel("entropy", Argument("p", NON_NEGATIVE))
_FROM_LOGITS = Kernel("entropy_with_logits", "logits")


def entropy(
    p: Input, *, axis: int = -1, sample_weight: Input = None, reduction: Reduction = "mean"
) -> Loss:
    """−Σ p·log p, with each row divided by its sum.

    >>> print(entropy([5, 5, 0]).round(6))
    0.693147
    """
    return _FROM_PROBS.row_loss(p, None, axis, sample_weight, reduction)


def entropy_with_logits(
    logits: Input,
    *,
    axis: int = -1,
    temperature: float = 1.0,
    sample_weight: Input = None,
    reduction: Reduction = "mean",
) -> Loss:
    """−Σ p·log p, where p = softmax(logits / temperature).

    >>> print(entropy_with_logits([3.0, 3.0]).round(6))
    0.693147
    """
    return _FROM_LOGITS.row_loss(logits, None, axis, sample_weight, reduction, temperature)

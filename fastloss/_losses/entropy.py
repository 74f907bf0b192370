"""Entropy, in nats."""

from typing import Any

from .._base.domains import (
    NON_NEGATIVE,
    Argument,
)
from .._base.types import Input, Reduction
from .._binding.kernel import Kernel
from .._sources.linear import LinearLogits
from .blocks import BlockedCall
from .declaration import Accuracy, declare_loss

_FROM_PROBS = Kernel("entropy", Argument("p", NON_NEGATIVE))
_FROM_LOGITS = Kernel("entropy_with_logits", "logits")


@declare_loss(
    _FROM_PROBS, accuracy=Accuracy.OF_PROBABILITIES, gradient_accuracy=Accuracy.OF_OPERANDS
)
def entropy(
    p: Input, *, axis: int = -1, sample_weight: Input | None = None, reduction: Reduction = "mean"
) -> Any:
    """How uncertain distributions are.

    −Σ p·log p, with each row divided by its sum.

    Parameters
    ----------
    p
        A row of probabilities or counts for each sample.

    Returns
    -------
    np.float64 or ndarray
        The entropy in nats, or with reduction="none" that of each row.

    Examples
    --------
    >>> print(entropy([5, 5, 0]).round(6))
    0.693147
    """
    return _FROM_PROBS.row_loss(p, axis=axis, sample_weight=sample_weight, reduction=reduction)


@declare_loss(_FROM_LOGITS, takes_lazy_logits=True, gradient_accuracy=Accuracy.OF_OPERANDS)
def entropy_with_logits(
    logits: Input,
    *,
    axis: int = -1,
    temperature: float = 1.0,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """How uncertain a model is, from its logits.

    −Σ p·log p, where p = softmax(logits / temperature).

    Returns
    -------
    np.float64 or ndarray
        The entropy in nats, or with reduction="none" that of each row.

    Examples
    --------
    >>> print(entropy_with_logits([3.0, 3.0]).round(6))
    0.693147
    """
    if type(logits) is LinearLogits:
        return BlockedCall("entropy_with_logits", locals()).value()
    return _FROM_LOGITS.row_loss(
        logits, axis=axis, temperature=temperature, sample_weight=sample_weight, reduction=reduction
    )

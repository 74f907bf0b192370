"""Kullback-Leibler divergence, in nats."""

from ._core import Kernel
from ._domains import NON_NEGATIVE, Argument
from ._types import Input, Loss, Reduction

_FROM_PROBS = Kernel("kl_divergence", Argument("p", NON_NEGATIVE), Argument("q", NON_NEGATIVE))
_FROM_LOGITS = Kernel("kl_divergence_with_logits", "p", "q", subtracts=True)


def kl_divergence(
    p: Input,
    q: Input,
    *,
    axis: int = -1,
    sample_weight: Input = None,
    reduction: Reduction = "mean",
) -> Loss:
    """KL(p‖q) = Σ p·log(p / q), with each row divided by its sum. `p` is the truth.

    >>> print(kl_divergence([0.7, 0.2, 0.1], [0.25, 0.25, 0.5]).round(6))
    0.515161
    """
    return _FROM_PROBS.row_loss(p, q, axis, sample_weight, reduction)


def kl_divergence_with_logits(
    p: Input,
    q: Input,
    *,
    axis: int = -1,
    temperature: float = 1.0,
    sample_weight: Input = None,
    reduction: Reduction = "mean",
) -> Loss:
    """KL(softmax(p / temperature) ‖ softmax(q / temperature)). `p` is the truth.

    The result keeps its relative accuracy for nearly equal rows, and is never negative.

    >>> print(f"{kl_divergence_with_logits([0.0, 0.0], [0.0, 1e-6]):.4g}")
    1.25e-13
    """
    return _FROM_LOGITS.row_loss(p, q, axis, sample_weight, reduction, temperature)

"""Kullback-Leibler divergence, in nats."""

from typing import Any

from .._base.domains import (
    NON_NEGATIVE,
    Argument,
)
from .._base.types import Input, Reduction
from .._binding.kernel import Kernel
from .._binding.options import number
from .._sources.linear import LinearLogits
from .blocks import BlockedCall
from .declaration import Accuracy, declare_loss

_BINARY_LOGITS = "binary_cross_entropy_with_logits, or rows such as np.stack([0 * p, p], -1)"
_FROM_PROBS = Kernel(
    "kl_divergence",
    Argument("p", NON_NEGATIVE),
    Argument("q", NON_NEGATIVE),
    binary="binary_cross_entropy, or rows such as np.stack([1 - p, p], -1)",
    needs_two_classes=True,
)
_FROM_LOGITS = Kernel(
    "kl_divergence_with_logits",
    "p",
    "q",
    shares_scale=True,
    binary=_BINARY_LOGITS,
    needs_two_classes=True,
)


@declare_loss(
    _FROM_PROBS,
    differentiable=["p", "q"],
    accuracy=Accuracy.OF_PROBABILITIES,
    gradient_accuracy=Accuracy.OF_OPERANDS,
)
def kl_divergence(
    p: Input,
    q: Input,
    *,
    axis: int = -1,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """How far one distribution is from another, from their probabilities.

    KL(p‖q) = Σ p·log(p / q), with each row divided by its sum. `p` is the truth.

    Parameters
    ----------
    p
        The true distributions, as a row of probabilities or counts for each sample.
    q
        Their approximations, in the same shape.

    Returns
    -------
    np.float64 or ndarray
        The divergence in nats, or with reduction="none" that of each row.

    Examples
    --------
    >>> print(kl_divergence([0.7, 0.2, 0.1], [0.25, 0.25, 0.5]).round(6))
    0.515161
    """
    return _FROM_PROBS.row_loss(p, q, axis=axis, sample_weight=sample_weight, reduction=reduction)


@declare_loss(
    _FROM_LOGITS,
    differentiable=["p", "q"],
    takes_lazy_logits=True,
    accuracy=Accuracy.OF_DIVERGENCE,
    gradient_accuracy=Accuracy.OF_OPERANDS,
)
def kl_divergence_with_logits(
    p: Input,
    q: Input,
    *,
    axis: int = -1,
    temperature: float = 1.0,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """How far one model is from another, as in distillation or after quantisation.

    KL(softmax(p / temperature) ‖ softmax(q / temperature)). `p` is the truth.

    The result keeps its relative accuracy for nearly equal rows, and is never negative.

    Parameters
    ----------
    p
        The logits of the true distributions, such as a teacher's, or `LinearLogits`.
    q
        The logits of their approximations, in the same shape, or `LinearLogits`.

    Returns
    -------
    np.float64 or ndarray
        The divergence in nats, or with reduction="none" that of each row.

    Examples
    --------
    >>> print(f"{kl_divergence_with_logits([0.0, 0.0], [0.0, 1e-6]):.4g}")
    1.25e-13
    """
    if type(p) is LinearLogits or type(q) is LinearLogits:
        return BlockedCall("kl_divergence_with_logits", locals()).value()
    return _FROM_LOGITS.row_loss(
        p, q, axis=axis, temperature=temperature, sample_weight=sample_weight, reduction=reduction
    )


_JENSEN_SHANNON = Kernel(
    "js_divergence_with_logits",
    "p",
    "q",
    shares_scale=True,
    binary=_BINARY_LOGITS,
    needs_two_classes=True,
)


@declare_loss(
    _JENSEN_SHANNON,
    differentiable=["p", "q"],
    takes_lazy_logits=True,
    accuracy=Accuracy.OF_DIVERGENCE,
    gradient_accuracy=Accuracy.OF_OPERANDS,
)
def js_divergence_with_logits(
    p: Input,
    q: Input,
    *,
    beta: float = 0.5,
    axis: int = -1,
    temperature: float = 1.0,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """The Jensen–Shannon divergence, which is bounded even where a model rules a class out.

    β·KL(p‖m) + (1 − β)·KL(q‖m) of the two rows' softmaxes, where m = β·p + (1 − β)·q.

    The result keeps its relative accuracy for nearly equal rows, and is never negative or infinite.

    Parameters
    ----------
    p
        The logits of the true distributions, such as a teacher's, or `LinearLogits`.
    q
        The logits of their approximations, in the same shape, or `LinearLogits`.
    beta
        The weight β of `p` in the mixture, above 0 and below 1.

    Returns
    -------
    np.float64 or ndarray
        The divergence in nats, or with reduction="none" that of each row.

    Examples
    --------
    >>> print(js_divergence_with_logits([0.0, -99.0], [-99.0, 0.0]).round(6))  # log 2
    0.693147
    """
    if type(p) is LinearLogits or type(q) is LinearLogits:
        return BlockedCall("js_divergence_with_logits", locals()).value()
    beta = number("beta", beta)
    if not 0 < beta < 1:
        raise ValueError(f"beta is {beta}; expected a number above 0 and below 1")
    return _JENSEN_SHANNON.row_loss(
        p,
        q,
        axis=axis,
        temperature=temperature,
        sample_weight=sample_weight,
        reduction=reduction,
        options={"of_p": beta, "of_q": 1 - beta},
    )

"""Cross-entropy from logits, log-probabilities and probabilities."""

import math
from typing import Any

from .._base.domains import (
    CLASS_TARGET,
    NON_NEGATIVE,
    Argument,
)
from .._base.types import Input, Reduction
from .._binding.arrays import detached
from .._binding.kernel import Kernel
from .._binding.options import number
from .._sources.linear import LinearLogits
from .blocks import BlockedCall
from .declaration import Accuracy, declare_loss, reducing

_TARGET = Argument("target", CLASS_TARGET)
_FROM_LOGITS = Kernel(
    "cross_entropy",
    "logits",
    _TARGET,
    soft="soft_cross_entropy",
    binary="binary_cross_entropy_with_logits",
    needs_two_classes=True,
)
_FROM_LOG_PROBS = Kernel(
    "nll", "log_probs", _TARGET, soft="soft_nll", binary="binary_cross_entropy of np.exp(log_probs)"
)
_FROM_PROBS = Kernel(
    "cross_entropy_with_probs",
    Argument("probs", NON_NEGATIVE),
    _TARGET,
    soft="soft_cross_entropy_with_probs",
    binary="binary_cross_entropy",
    needs_two_classes=True,
)


@declare_loss(_FROM_LOGITS, takes_lazy_logits=True)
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
    """−Σ w·t·log softmax(logits / temperature), with class weights w and target t.

    `target` holds class indices, or distributions if it has the shape of `logits`. Smoothing by ε
    replaces t with (1 − ε)·t + ε / C. As in torch, the mean divides by the summed class weights of
    the labels, but by the number of samples for distributions.

    >>> print(cross_entropy([[1.0, 2.0, 3.0]], [2]).round(6))
    0.407606
    """
    if type(logits) is LinearLogits:
        return BlockedCall("cross_entropy", locals()).value()
    return _FROM_LOGITS.class_loss(
        logits,
        target,
        axis=axis,
        class_weight=class_weight,
        ignore_index=ignore_index,
        sample_weight=sample_weight,
        reduction=reduction,
        label_smoothing=label_smoothing,
        temperature=temperature,
    )


@reducing
def linear_cross_entropy(
    features: Input,
    weight: Input,
    target: Input,
    *,
    bias: Input | None = None,
    softcap: float | None = None,
    axis: int = -1,
    class_weight: Input | None = None,
    ignore_index: int = -100,
    label_smoothing: float = 0.0,
    temperature: float = 1.0,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """`cross_entropy(LinearLogits(features, weight, bias, softcap=softcap), target, ...)`.

    >>> print(linear_cross_entropy([[1.0]], [[1.0], [2.0], [3.0]], [2]).round(6))
    0.407606
    """
    return cross_entropy(
        LinearLogits(detached(features), detached(weight), detached(bias), softcap=softcap),
        detached(target),
        axis=axis,
        class_weight=detached(class_weight),
        ignore_index=ignore_index,
        label_smoothing=label_smoothing,
        temperature=temperature,
        sample_weight=detached(sample_weight),
        reduction=reduction,
    )


@declare_loss(_FROM_LOG_PROBS)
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
    """−log_probs[target], or −Σ target·log_probs for distributions. Nothing is normalised.

    >>> print(nll_loss([[-2.0, -0.25]], [1]))
    0.25
    """
    return _FROM_LOG_PROBS.class_loss(
        log_probs,
        target,
        axis=axis,
        class_weight=class_weight,
        ignore_index=ignore_index,
        sample_weight=sample_weight,
        reduction=reduction,
    )


@declare_loss(_FROM_PROBS, accuracy=Accuracy.OF_PROBABILITIES)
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
    """−Σ target·log max(p, eps), where p is each row of `probs` divided by its sum.

    >>> print(cross_entropy_with_probs([[1, 3]], [0]).round(6))
    1.386294
    """
    cap = -math.log(eps) if number("eps", eps, 0, 1) else math.inf
    return _FROM_PROBS.class_loss(
        probs,
        target,
        axis=axis,
        class_weight=class_weight,
        ignore_index=ignore_index,
        sample_weight=sample_weight,
        reduction=reduction,
        options={"cap": cap},
    )

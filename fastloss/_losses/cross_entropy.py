"""Cross-entropy from logits, log-probabilities and probabilities."""

import math
from typing import Any

from .._base.docstrings import described_by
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
from .parameters import MEANINGS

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
    """The loss of a classifier or a language model, from its logits.

    −Σ w·t·log softmax(logits / temperature), with class weights w and target t.

    `target` holds class indices, or distributions if it has the shape of `logits`. Smoothing by ε
    replaces t with (1 − ε)·t + ε / C. As in torch, the mean divides by the summed class weights of
    the labels, but by the number of samples for distributions.

    Parameters
    ----------
    target
        A class index for each sample, or distributions in the shape of the predictions.

    Returns
    -------
    np.float64 or ndarray
        The loss, or with reduction="none" that of each sample.

    Examples
    --------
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
@described_by(MEANINGS)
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
    """The cross-entropy of a linear layer's output, which is never held whole.

    `cross_entropy(LinearLogits(features, weight, bias, softcap=softcap), target, ...)`.

    Parameters
    ----------
    features
        The layer's input, of shape (..., D).
    weight
        The layer's weight, of shape (classes, D).
    target
        A class index for each sample, or distributions in the shape of the predictions.
    bias
        The layer's bias, with a value for each class.
    softcap
        The bound of the logits, for models that cap them.
    axis
        The axis of the classes, which must be the last.

    Returns
    -------
    np.float64 or ndarray
        The loss, or with reduction="none" that of each sample.

    Examples
    --------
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
    """The loss of a classifier, from its log-probabilities.

    −log_probs[target], or −Σ target·log_probs for distributions. Nothing is normalised.

    Parameters
    ----------
    log_probs
        A row of log-probabilities for each sample. With indices, only one of each row is read.
    target
        A class index for each sample, or distributions in the shape of the predictions.

    Returns
    -------
    np.float64 or ndarray
        The loss, or with reduction="none" that of each sample.

    Examples
    --------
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
    """The loss of a classifier, from its probabilities.

    −Σ target·log max(p, eps), where p is each row of `probs` divided by its sum.

    Parameters
    ----------
    probs
        A row of probabilities or counts for each sample.
    target
        A class index for each sample, or distributions in the shape of the predictions.
    eps
        A floor under the probabilities. With 0, a sure and wrong prediction costs infinity.

    Returns
    -------
    np.float64 or ndarray
        The loss, or with reduction="none" that of each sample.

    Examples
    --------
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

"""The sigmoid family and binary cross-entropy."""

import math
from typing import Any

from .._base.domains import (
    BINARY_TARGET,
    UNIT_INTERVAL,
    WEIGHT,
    Argument,
)
from .._base.types import Array, Input, Reduction
from .._binding.kernel import Kernel
from .._binding.options import number
from .declaration import declare, declare_loss

_SIGMOID = Kernel("sigmoid", "x")
_LOG_SIGMOID = Kernel("log_sigmoid", "x")
_LOGIT = Kernel("logit", Argument("p", UNIT_INTERVAL))
_OTHERS = Argument("target", BINARY_TARGET), Argument("pos_weight", WEIGHT)
_FROM_LOGITS = Kernel("binary_cross_entropy_with_logits", "logits", *_OTHERS)
_FROM_PROBS = Kernel("binary_cross_entropy", Argument("probs", UNIT_INTERVAL), *_OTHERS)


@declare(_SIGMOID)
def sigmoid(x: Input, *, out: Input | None = None) -> Array:
    """Turns logits into probabilities.

    1 / (1 + exp(−x)).

    Parameters
    ----------
    x
        The logits.

    Returns
    -------
    ndarray
        The probabilities.

    Examples
    --------
    >>> sigmoid([-1000.0, 0.0, 1000.0])
    array([0. , 0.5, 1. ])
    """
    return _SIGMOID.map_elements(x, out=out)


@declare(_LOG_SIGMOID)
def log_sigmoid(x: Input, *, out: Input | None = None) -> Array:
    """Turns logits into log-probabilities, without overflow.

    −log(1 + exp(−x)).

    Parameters
    ----------
    x
        The logits.

    Returns
    -------
    ndarray
        The log-probabilities.

    Examples
    --------
    >>> log_sigmoid([-1000.0])
    array([-1000.])
    """
    return _LOG_SIGMOID.map_elements(x, out=out)


@declare(_LOGIT)
def logit(p: Input, *, out: Input | None = None) -> Array:
    """Turns probabilities into logits.

    log(p / (1 − p)), the inverse of `sigmoid`.

    Parameters
    ----------
    p
        The probabilities, from 0 to 1.

    Returns
    -------
    ndarray
        The logits.

    Examples
    --------
    >>> logit([0.0, 0.5, 1.0])
    array([-inf,   0.,  inf])
    """
    return _LOGIT.map_elements(p, out=out)


@declare_loss(_FROM_LOGITS)
def binary_cross_entropy_with_logits(
    logits: Input,
    target: Input,
    *,
    pos_weight: Input | None = None,
    label_smoothing: float = 0.0,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """The loss of a binary or multi-label classifier, from its logits.

    −pos_weight·t·log σ(logits) − (1 − t)·log σ(−logits) for each element.

    `pos_weight` lines up with the last axis. Smoothing by ε replaces t with (1 − ε)·t + ε / 2.

    Parameters
    ----------
    logits
        The log-odds of the positive class. Each element is a sample.
    target
        Labels of 0 or 1, or probabilities, in the shape of the predictions.

    Returns
    -------
    np.float64 or ndarray
        The loss, or with reduction="none" that of each sample.

    Examples
    --------
    >>> print(binary_cross_entropy_with_logits([0.0, 0.0], [0, 1]).round(6))
    0.693147
    """
    return _FROM_LOGITS.element_loss(
        logits,
        target,
        pos_weight,
        label_smoothing=label_smoothing,
        sample_weight=sample_weight,
        reduction=reduction,
    )


@declare_loss(_FROM_PROBS)
def binary_cross_entropy(
    probs: Input,
    target: Input,
    *,
    pos_weight: Input | None = None,
    label_smoothing: float = 0.0,
    eps: float = 0.0,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """The loss of a binary or multi-label classifier, from its probabilities.

    −pos_weight·t·log p − (1 − t)·log(1 − p), with p = `probs` clipped to [eps, 1 − eps].

    Parameters
    ----------
    probs
        The probability of the positive class. Each element is a sample.
    target
        Labels of 0 or 1, or probabilities, in the shape of the predictions.
    eps
        The clipping. With 0, a sure and wrong prediction costs infinity.

    Returns
    -------
    np.float64 or ndarray
        The loss, or with reduction="none" that of each sample.

    Examples
    --------
    >>> binary_cross_entropy([0.5, 0.0], [1, 1], reduction="none")
    array([0.69314718,        inf])
    """
    low, high = (
        (math.log(eps), math.log1p(-eps)) if number("eps", eps, 0, 0.5) else (-math.inf, 0.0)
    )
    return _FROM_PROBS.element_loss(
        probs,
        target,
        pos_weight,
        label_smoothing=label_smoothing,
        sample_weight=sample_weight,
        reduction=reduction,
        options={"lowest_log": low, "highest_log": high},
    )

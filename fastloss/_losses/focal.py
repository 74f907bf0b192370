"""Cross-entropies that discount the samples which a model already gets right."""

import sys
from typing import Any

from .._base.domains import BINARY_TARGET, CLASS_INDEX, Argument
from .._base.types import Input, Reduction
from .._binding.kernel import Kernel
from .._binding.options import number
from .._sources.linear import LinearLogits
from .blocks import BlockedCall
from .declaration import declare_loss
from .norms import needs_float64

_FOCAL = Kernel(
    "focal",
    "logits",
    Argument("target", CLASS_INDEX),
    binary="binary_focal_loss",
    needs_two_classes=True,
)
_BINARY = Kernel("binary_focal", "logits", Argument("target", BINARY_TARGET))


def _exponent(gamma: float) -> dict[str, Any]:
    order = number("gamma", gamma, 0, sys.float_info.max)
    return {"order": order, "in_float64": order > 1 and needs_float64(order)}


@declare_loss(_FOCAL, takes_lazy_logits=True)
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
    """A cross-entropy that discounts the samples which a model already gets right.

    −w·(1 − p)^gamma·log p, for the target's probability p and class weight w.

    `target` holds class indices. With `gamma=0` this is `cross_entropy`, its mean included.

    Parameters
    ----------
    target
        A class index for each sample.

    Returns
    -------
    np.float64 or ndarray
        The loss, or with reduction="none" that of each sample.

    Examples
    --------
    >>> print(focal_loss([[0.0, 0.0]], [1]).round(6))
    0.173287
    """
    if type(logits) is LinearLogits:
        return BlockedCall("focal_loss", locals()).value()
    return _FOCAL.class_loss(
        logits,
        target,
        axis=axis,
        class_weight=class_weight,
        ignore_index=ignore_index,
        sample_weight=sample_weight,
        reduction=reduction,
        **_exponent(gamma),
    )


@declare_loss(_BINARY)
def binary_focal_loss(
    logits: Input,
    target: Input,
    *,
    gamma: float = 2.0,
    alpha: float | None = None,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """The focal loss of a binary or multi-label classifier, as for dense detection.

    Binary cross-entropy times (p·(1 − t) + (1 − p)·t)^gamma, for p = σ(logits).

    `alpha` multiplies it by alpha·t + (1 − alpha)·(1 − t).

    Parameters
    ----------
    logits
        The log-odds of the positive class. Each element is a sample.
    target
        Labels of 0 or 1, or probabilities, in the shape of the predictions.
    alpha
        The weight of the positives; the negatives get 1 − alpha. With None both get 1.

    Returns
    -------
    np.float64 or ndarray
        The loss, or with reduction="none" that of each sample.

    Examples
    --------
    >>> print(binary_focal_loss([0.0], [1], alpha=0.25).round(6))
    0.043322
    """
    positives, negatives = (
        (1.0, 1.0) if alpha is None else (number("alpha", alpha, 0, 1), 1 - float(alpha))
    )
    return _BINARY.element_loss(
        logits,
        target,
        sample_weight=sample_weight,
        reduction=reduction,
        options={"of_positives": positives, "of_negatives": negatives},
        **_exponent(gamma),
    )

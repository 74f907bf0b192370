"""Hinge losses."""

import sys
from typing import Any, Literal

from .._base.domains import (
    ONE_HOT,
    SIDE,
    Argument,
)
from .._base.types import Input, Reduction
from .._binding.kernel import Kernel
from .._binding.options import number
from .._sources.linear import LinearLogits
from .blocks import BlockedCall
from .declaration import Accuracy, declare_loss

_BINARY = Kernel("hinge", "scores", Argument("target", SIDE))
_MULTICLASS = {
    name: Kernel(
        f"hinge_{name}",
        "scores",
        Argument("target", ONE_HOT),
        binary="hinge_loss",
        needs_two_classes=True,
    )
    for name in ("sum", "max")
}
_LARGEST = sys.float_info.max


@declare_loss(
    _MULTICLASS["sum"],
    takes_lazy_logits=True,
    accuracy=Accuracy.OF_OPERANDS,
    gradient_accuracy=Accuracy.OF_OPERANDS,
)
def multiclass_hinge_loss(
    scores: Input,
    target: Input,
    *,
    axis: int = -1,
    margin: float = 1.0,
    squared: bool = False,
    variant: Literal["sum", "max"] = "sum",
    ignore_index: int = -100,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """The loss of a support vector machine with several classes.

    Σ over j ≠ y of max(0, s[j] − s[y] + margin), each term squared if `squared`.

    That is the Weston–Watkins loss; `variant="max"` takes the largest term (Crammer–Singer).
    `target` holds class indices or one-hot rows.

    Parameters
    ----------
    scores
        A row of class scores for each sample, or `LinearLogits`.
    target
        A class index or a one-hot row for each sample.
    variant
        "sum" adds the terms of the wrong classes, and "max" takes the largest.

    Returns
    -------
    np.float64 or ndarray
        The loss, or with reduction="none" that of each sample.

    Examples
    --------
    >>> print(multiclass_hinge_loss([[13, -7, 11]], [0], margin=10))
    8.0
    """
    if type(scores) is LinearLogits:
        return BlockedCall("multiclass_hinge_loss", locals()).value()
    if variant not in ("sum", "max"):
        raise ValueError(f"variant is {variant!r}; expected 'sum' or 'max'")
    margin = number("margin", margin, 0, _LARGEST)
    return _MULTICLASS[variant].class_loss(
        scores,
        target,
        axis=axis,
        ignore_index=ignore_index,
        sample_weight=sample_weight,
        reduction=reduction,
        options={"margin": margin, "squared": bool(squared)},
    )


@declare_loss(_BINARY, accuracy=Accuracy.OF_OPERANDS, gradient_accuracy=Accuracy.OF_OPERANDS)
def hinge_loss(
    scores: Input,
    target: Input,
    *,
    margin: float = 1.0,
    squared: bool = False,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """The loss of a binary support vector machine.

    max(0, margin − y·scores), squared if `squared`. A target of 1 is y = 1; 0 or −1 is y = −1.

    Parameters
    ----------
    scores
        The decision values. Each element is a sample.
    target
        1 for a positive, and 0 or −1 for a negative.

    Returns
    -------
    np.float64 or ndarray
        The loss, or with reduction="none" that of each sample.

    Examples
    --------
    >>> hinge_loss([0.25, 0.25], [1, 0], reduction="none")
    array([0.75, 1.25])
    """
    margin = number("margin", margin, 0, _LARGEST)
    return _BINARY.element_loss(
        scores,
        target,
        sample_weight=sample_weight,
        reduction=reduction,
        options={"margin": margin, "squared": bool(squared)},
    )

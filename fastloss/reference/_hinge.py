from typing import Any, Literal

import numpy as np

from .._base.types import Input, Reduction
from ._shared import Classes, floats, quiet, reduce


@quiet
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
    """The sum or the largest, over j ≠ y, of max(0, s[j] − s[y] + margin)."""
    rows = Classes(scores, target, axis, ignore_index)
    labels = rows.labels if rows.soft is None else rows.soft.argmax(-1, keepdims=True)
    own = np.take_along_axis(rows.x, labels, -1)
    terms = np.maximum(np.where(rows.x == -np.inf, rows.x, rows.x - own) + margin, 0)
    np.put_along_axis(terms, labels, np.where(np.isnan(own), own, 0), -1)
    if variant not in ("sum", "max"):
        raise ValueError(f"variant is {variant!r}; expected 'sum' or 'max'")
    terms = terms**2 if squared else terms
    losses = terms.sum(-1) if variant == "sum" else terms.max(-1)
    losses = np.where(own[..., 0] == -np.inf, losses * np.inf, losses)
    if rows.soft is not None:
        return reduce(losses, sample_weight, reduction)
    return reduce(np.where(rows.kept, losses, 0), sample_weight, reduction, rows.kept)


@quiet
def hinge_loss(
    scores: Input,
    target: Input,
    *,
    margin: float = 1.0,
    squared: bool = False,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """max(0, margin − y·scores), where y is 1 or −1."""
    scores, target = floats(scores, target)
    losses = np.maximum(margin - np.where(target == 0, -1, target) * scores, 0)
    return reduce(losses**2 if squared else losses, sample_weight, reduction)

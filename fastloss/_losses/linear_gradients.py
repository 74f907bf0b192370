"""The cross-entropy of `LinearLogits` with its gradients, a block of rows at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.types import Array, Input
from .._binding.arrays import as_array
from .cross_entropy import cross_entropy, row_weights
from .gradients import value_and_grad
from .linear import MAX_ROWS, Index, LinearLogits, map_blocks

_MIN_ROWS = 256  # per block; fewer would spend their time on reading the weights


def value_and_gradients(
    logits: LinearLogits,
    wanted: Sequence[bool],
    upstream: Array | float,
    *,
    target: Input,
    sample_weight: Input | None,
    reduction: Any,
    **options: Any,
) -> tuple[Any, list[Array | None]]:
    """The gradients are by features, weight and bias where `wanted`, and times `upstream`."""
    shapes = [logits.features.shape, logits.weight.shape, logits.weight.shape[:1]]
    gradients = [
        np.zeros(shape, logits.dtype) if wants else None
        for shape, wants in zip(shapes, wanted, strict=True)
    ]
    by_features, by_weight, by_bias = gradients
    targets = as_array(target, "target")
    weights = row_weights(logits, targets, sample_weight, reduction, options["ignore_index"])
    losses, divisor = np.zeros(np.shape(weights)), 1.0
    if reduction == "mean":
        counts = row_weights(
            logits,
            targets,
            sample_weight,
            reduction,
            options["ignore_index"],
            options["class_weight"],
        )
        divisor = counts.sum()
    factors = np.broadcast_to(upstream / (divisor or np.inf), losses.shape)

    # A leading axis lets a single row be a block too.
    def add_block(index: Index, block: list[Array]) -> None:
        losses[None][index], slopes = value_and_grad(cross_entropy, out=block[0])(
            block[0],
            targets[None][index],
            sample_weight=weights[None][index],
            reduction="none",
            **options,
        )
        scales = factors[None][index].astype(logits.dtype)
        rows = logits.real(logits.features[None][index]) * scales[:, None]
        pulled = np.zeros_like(rows)
        for chunk in logits.class_chunks(len(rows)):
            if by_features is not None:
                pulled += slopes[:, chunk] @ logits.real(logits.weight[chunk])
            if by_weight is not None:
                by_weight[chunk] += slopes[:, chunk].T @ rows
        if by_features is not None:
            by_features[None][index] = pulled * scales[:, None]
        if by_bias is not None:
            by_bias[:] += scales @ slopes

    max_rows = min(max(losses.size // 8, _MIN_ROWS), MAX_ROWS)
    with np.errstate(all="ignore"):
        for _ in map_blocks(add_block, [logits[None]], weights[None], max_rows):
            pass
        return (losses if reduction == "none" else losses.sum() / divisor), gradients

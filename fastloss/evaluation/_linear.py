"""Cross-entropy of a linear layer whose logits never exist all at once."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._arrays import result_dtype, widen
from .._core import as_array, number, positive
from .._cross_entropy import FROM_LOG_PROBS, cross_entropy, nll_loss, weight_of_samples
from .._softmax import LOGSUMEXP
from .._types import Array, Input, Loss, Reduction

BLOCK_BYTES = 32 << 20
MAX_ROWS = 2048  # per block: enough that BLAS packs each weight only a few times


def linear_cross_entropy(
    features: Input,
    weight: Input,
    target: Input,
    *,
    bias: Input = None,
    axis: int = -1,
    class_weight: Input = None,
    ignore_index: int = -100,
    label_smoothing: float = 0.0,
    temperature: float = 1.0,
    sample_weight: Input = None,
    reduction: Reduction = "mean",
) -> Loss:
    """`cross_entropy(features @ weight.T + bias, target, ...)`, in blocks and without ignored rows.

    The logits have the accuracy of the matrix product, which NumPy's BLAS computes.

    >>> print(linear_cross_entropy([[1.0]], [[1.0], [2.0], [3.0]], [2]).round(6))
    0.407606
    """
    layer = _Layer(features, weight, bias, positive("temperature", temperature))
    smoothing, target = number("label_smoothing", label_smoothing, 0, 1), as_array(target, "target")
    samples, classes = layer.features.shape[:-1], len(layer.weight)
    if axis not in (-1, len(samples)):
        raise ValueError(f"axis is {axis!r}; the logits of a linear layer have their classes last")

    nll_loss([0], 0, reduction=reduction)  # refuses a bad one before the long wait
    is_soft, shape = target.ndim > len(samples), (*samples, classes)
    skips = {"ignore_index": ignore_index, "sample_weight": sample_weight}
    divisor = weight_of_samples(shape, target, "sum", class_weight=class_weight, **skips)
    labels = np.broadcast_to(0, samples) if is_soft else target
    weights = np.atleast_1d(weight_of_samples(shape, labels, "none", **skips))
    divisor = weights.sum() if is_soft else divisor
    of_class = (
        np.ones(classes) if class_weight is None else widen(as_array(class_weight, "class_weight"))
    )

    losses, counted = np.zeros(weights.shape), np.flatnonzero(weights)
    targets = target if samples else target[None]
    widest = max(classes if is_soft else 1, layer.weight.shape[1], 1)
    rows = max(min(MAX_ROWS, BLOCK_BYTES // 16 // widest), 64)
    for first in range(0, len(counted), rows):
        index = np.unravel_index(counted[first : first + rows], weights.shape)
        losses[index] = weights[index] * layer.losses(
            index, widen(targets[index]), of_class, smoothing
        )

    if reduction == "none":
        dtype = result_dtype(np.empty(0, layer.dtype), *[target] * is_soft)
        return losses.reshape(samples).astype(dtype)[()]
    total = losses.sum()
    # One sample of weight 0 or 1 brings the usual checks and the warning for an empty mean.
    value = total / divisor if divisor and reduction == "mean" else total
    return nll_loss(
        [-value], 0, sample_weight=bool(divisor) or reduction == "sum", reduction=reduction
    )


class _Layer:
    def __init__(self, features: Input, weight: Input, bias: Input, temperature: float) -> None:
        self.features, self.weight = as_array(features, "features"), as_array(weight, "weight")
        self.bias = None if bias is None else as_array(bias, "bias")
        if self.weight.ndim != 2 or self.features.shape[-1:] != self.weight.shape[1:]:
            raise ValueError(
                f"features has shape {self.features.shape} and weight has shape "
                f"{self.weight.shape}; expected (..., D) and (classes, D)"
            )
        if self.bias is not None and self.bias.shape != self.weight.shape[:1]:
            raise ValueError(f"bias has shape {self.bias.shape}; expected {self.weight.shape[:1]}")
        self.dtype = result_dtype(
            *(x for x in (self.features, self.weight, self.bias) if x is not None)
        )
        self.temperature = temperature

    def _real(self, array: Array) -> Array:
        return widen(array).astype(self.dtype, copy=False)

    def logit_blocks(self, index: tuple[Array, ...]) -> Iterator[tuple[slice, Array]]:
        rows = self._real(np.atleast_2d(self.features)[index])
        rows /= self.temperature
        classes = len(self.weight)
        step = max(BLOCK_BYTES // self.dtype.itemsize // max(rows.shape), 1)
        buffer = np.empty(len(rows) * min(step, classes), self.dtype)
        for first in range(0, classes, step):
            part = slice(first, min(first + step, classes))
            logits = buffer[: len(rows) * (part.stop - first)].reshape(len(rows), -1)
            with np.errstate(all="ignore"):
                np.matmul(rows, self._real(self.weight[part]).T, out=logits)
                if self.bias is not None:
                    logits += self._real(self.bias[part]) / self.temperature
            yield part, logits

    def losses(
        self, index: tuple[Array, ...], target: Array, of_class: Array, smoothing: float
    ) -> Array:
        """Each block shrinks to its logsumexp, and the loss follows from those. The kernels run on
        one thread here, because BLAS's threads are still spinning."""

        def minus_dot(logits: Array, target: Array, weights: Array) -> Any:
            target = np.broadcast_to(target, logits.shape)
            return FROM_LOG_PROBS.class_loss(
                logits, target, -1, weights, None, None, "none", serial=True
            )

        is_soft, count = target.ndim == 2, len(target)
        labels = np.full(count, -1) if is_soft else target.astype(np.intp)
        spread = np.asarray(smoothing / max(len(of_class), 1), self.dtype)
        at_label, columns, linear_part = np.full(count, -np.inf), [], np.zeros(count)
        for part, logits in self.logit_blocks(index):
            if is_soft and smoothing < 1:
                linear_part += (1 - smoothing) * minus_dot(logits, target[:, part], of_class[part])
            if smoothing:
                linear_part += minus_dot(logits, spread, of_class[part])
            # The label's logit stays apart, so that a tiny loss is not rounded away.
            here = np.flatnonzero((labels >= part.start) & (labels < part.stop))
            at_label[here] = logits[here, labels[here] - part.start]
            logits[here, labels[here] - part.start] = -np.inf
            columns.append(LOGSUMEXP.reduce_rows(logits, -1, False, serial=True))

        summary = np.column_stack([at_label, *columns])
        mass = smoothing * of_class.mean() + (
            (1 - smoothing) * np.einsum("ij,j", target, of_class, dtype=np.float64)
            if is_soft
            else 0
        )
        shares = np.zeros(count) if is_soft else (1 - smoothing) * of_class[labels]
        losses = cross_entropy(
            summary, np.zeros(count, np.int8), sample_weight=shares, reduction="none"
        )
        if is_soft or smoothing:
            losses += mass * LOGSUMEXP.reduce_rows(summary, -1, False, serial=True) + linear_part
        return np.asarray(losses)

from typing import Any

import numpy as np

from .._base.types import Array, Input, Reduction
from ._shared import floats, plain, quiet, reduce, times, written


@quiet
def sigmoid(x: Input, *, out: Input | None = None) -> Array:
    """1 / (1 + exp(−x))."""
    return written(1 / (1 + np.exp(-floats(x)[0])), out)


@quiet
def log_sigmoid(x: Input, *, out: Input | None = None) -> Array:
    """−log(1 + exp(−x))."""
    (x,) = floats(x)
    return written(np.minimum(x, 0) - np.log1p(np.exp(-np.abs(x))), out)


@quiet
def logit(p: Input, *, out: Input | None = None) -> Array:
    """log(p / (1 − p))."""
    (p,) = floats(p)
    return written(
        np.where(abs(p - 0.5) < 0.25, 2 * np.arctanh(2 * p - 1), np.log(p / (1 - p))), out
    )


def _losses(
    log_yes: Array, log_no: Array, target: Array, pos_weight: Input | None, smoothing: float
) -> Array:
    yes, no = target, 1 - target
    if smoothing:
        share = target.dtype.type(smoothing)
        yes, no = yes * (1 - share) + share / 2, no * (1 - share) + share / 2
    if pos_weight is not None:
        yes = yes * plain(pos_weight).astype(target.dtype)
    return np.asarray(0 - times(yes, log_yes) - times(no, log_no))


@quiet
def binary_cross_entropy_with_logits(
    logits: Input,
    target: Input,
    *,
    pos_weight: Input | None = None,
    label_smoothing: float = 0.0,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """−pos_weight·t·log σ(logits) − (1 − t)·log σ(−logits)."""
    x, target = floats(logits, target)
    losses = _losses(log_sigmoid(x), log_sigmoid(-x), target, pos_weight, label_smoothing)
    return reduce(losses, sample_weight, reduction)


@quiet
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
    """−pos_weight·t·log p − (1 − t)·log(1 − p)."""
    p, target = floats(probs, target)
    logs = [np.log(p), np.log1p(-p)]
    if eps:
        floor = p.dtype.type(eps)
        logs = [np.clip(each, np.log(floor), np.log1p(-floor)) for each in logs]
    return reduce(
        _losses(logs[0], logs[1], target, pos_weight, label_smoothing), sample_weight, reduction
    )

from typing import Any

import numpy as np

from .._base.types import Array, Axes, Input
from ._shared import floats, quiet, written


def _normalize(x: Array, axis: Axes, temperature: float) -> tuple[Array, Array, Array, Array]:
    """The maximum, the gaps to it, log Σ exp(gaps), and how many logits reach it."""
    top = np.max(x, axis, keepdims=True, initial=-np.inf)
    at_top, gaps = x == top, np.asarray(x - top)
    gaps[at_top] = 0  # for an infinite maximum
    gaps /= x.dtype.type(temperature)
    exps = np.asarray(np.exp(gaps))
    exps[at_top] = 0  # leaving the maximum's 1 to log1p keeps tiny losses
    others, ties = exps.sum(axis, keepdims=True), np.sum(at_top, axis, x.dtype, keepdims=True)
    return top, gaps, np.log1p(others + (ties - 1)), ties


@quiet
def log_softmax(
    x: Input, axis: Axes = -1, *, temperature: float = 1.0, out: Input | None = None
) -> Array:
    """z − log Σ exp(z), where z = x / temperature."""
    top, gaps, log_sum, ties = _normalize(floats(x)[0], axis, temperature)
    undefined = (top == -np.inf) | ((top == np.inf) & (ties > 1))
    gaps -= np.where(undefined, np.nan, log_sum)
    return written(gaps, out)


@quiet
def softmax(
    x: Input, axis: Axes = -1, *, temperature: float = 1.0, out: Input | None = None
) -> Array:
    """exp(log_softmax(x))."""
    return written(np.exp(log_softmax(x, axis, temperature=temperature)), out)


@quiet
def logsumexp(x: Input, axis: Axes = -1, *, keepdims: bool = False) -> Any:
    """log Σ exp(x)."""
    top, _, log_sum, _ = _normalize(floats(x)[0], axis, 1)
    return (top + log_sum if keepdims else np.squeeze(top + log_sum, axis))[()]

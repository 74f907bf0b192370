from typing import Any

import numpy as np

from .._base.types import Input, Reduction
from ._shared import floats, quiet, reduce, shares, times
from ._softmax import log_softmax


@quiet
def kl_divergence(
    p: Input,
    q: Input,
    *,
    axis: int = -1,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """Σ p·log(p / q)."""
    p, q = (shares(each, axis) for each in floats(p, q))
    losses = times(p, np.log(p) - np.log(q)).sum(axis) + 0 * q.sum(axis)
    return reduce(np.maximum(losses, 0), sample_weight, reduction)


@quiet
def kl_divergence_with_logits(
    p: Input,
    q: Input,
    *,
    axis: int = -1,
    temperature: float = 1.0,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """Σ p·(eᵘ − 1 − u) with u = log(q / p): the same as Σ p·log(p / q), but no term is negative."""
    log_p, log_q = (log_softmax(each, axis, temperature=temperature) for each in floats(p, q))
    p, u = np.exp(log_p), log_q - log_p
    terms = np.where(np.abs(u) < 1, p * (np.expm1(u) - u), np.exp(log_q) - p - times(p, u))
    return reduce(np.where(u == -np.inf, np.inf, terms).sum(axis), sample_weight, reduction)


@quiet
def js_divergence_with_logits(
    p: Input,
    q: Input,
    *,
    beta: float = 0.5,
    axis: int = -1,
    temperature: float = 1.0,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """β·KL(p‖m) + (1 − β)·KL(q‖m), each as a sum of terms that are not negative."""
    log_p, log_q = (log_softmax(each, axis, temperature=temperature) for each in floats(p, q))
    weights = log_p.dtype.type(beta), 1 - log_p.dtype.type(beta)
    m, losses = weights[0] * np.exp(log_p) + weights[1] * np.exp(log_q), 0
    for log_own, log_other, (own, other) in [
        (log_p, log_q, weights),
        (log_q, log_p, weights[::-1]),
    ]:
        share, odds = np.exp(log_own), log_other - log_own
        u = np.where(
            odds < 1, np.log1p(other * np.expm1(odds)), np.log(m) - log_own
        )  # log(m / own)
        terms = np.where(np.abs(u) < 1, share * (np.expm1(u) - u), m - share - times(share, u))
        losses = losses + own * terms.sum(axis)
    return reduce(np.asarray(losses), sample_weight, reduction)

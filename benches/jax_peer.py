"""Each function as a JAX user would write it, under jit."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from fastloss._base.arrays import BFLOAT16
from fastloss._base.types import Array
from fastloss.cli._bench.workloads import Workload


def picked(x, labels, axis):
    index = jnp.expand_dims(jnp.maximum(labels.astype(jnp.int32), 0), axis)
    return jnp.take_along_axis(x, index, axis, mode="promise_in_bounds").squeeze(axis)


def nll_loss(x, target, axis):
    return -(x * target).sum(axis) if target.shape == x.shape else -picked(x, target, axis)


def cross_entropy(x, target, axis, temperature=1, label_smoothing=0):
    x = x / temperature
    losses = jax.nn.logsumexp(x, axis) + (1 - label_smoothing) * nll_loss(x, target, axis)
    return losses - label_smoothing * x.mean(axis) if label_smoothing else losses


def cross_entropy_with_probs(x, target, axis):
    if target.shape == x.shape:
        return nll_loss(jnp.log(x / x.sum(axis, keepdims=True)), target, axis)
    return jnp.log(x.sum(axis) / picked(x, target, axis))


def multiclass_hinge_loss(x, target, axis, variant="sum"):
    terms = jax.nn.relu(x - jnp.expand_dims(picked(x, target, axis), axis) + 1)
    if variant == "sum":
        return terms.sum(axis) - 1
    return (terms * (1 - jax.nn.one_hot(target, x.shape[axis], axis=axis, dtype=x.dtype))).max(axis)


def kl_with_logits(p, q, axis):
    log_p = jax.nn.log_softmax(p, axis)
    return (jnp.exp(log_p) * (log_p - jax.nn.log_softmax(q, axis))).sum(axis)


def binary(log_yes, log_no):
    return lambda x, t, pos_weight=1: -pos_weight * t * log_yes(x) - (1 - t) * log_no(x)


def binary_with_logits(x, t, pos_weight=None):
    if pos_weight is None:
        return jax.nn.relu(x) - x * t + jnp.log1p(jnp.exp(-abs(x)))
    return (1 - t) * x - (1 + (pos_weight - 1) * t) * jax.nn.log_sigmoid(x)


def js_with_logits(p, q, axis):
    logs = jax.nn.log_softmax(p, axis), jax.nn.log_softmax(q, axis)
    log_m = jnp.log((jnp.exp(logs[0]) + jnp.exp(logs[1])) / 2)
    return sum(jnp.exp(each) * (each - log_m) for each in logs).sum(axis) / 2


def focal_loss(x, target, axis):
    losses = cross_entropy(x, target, axis)
    return (1 - jnp.exp(-losses)) ** 2 * losses


def binary_focal_loss(x, t):
    p = jax.nn.sigmoid(x)
    return (p * (1 - t) + (1 - p) * t) ** 2 * binary_with_logits(x, t)


def huber_loss(x, t):
    inner = jnp.minimum(abs(x - t), 1)
    return inner * (abs(x - t) - inner / 2)


# Losses are per sample here; bind() weighs and reduces them.
FUNCTIONS = {
    "log_softmax": jax.nn.log_softmax,
    "softmax": jax.nn.softmax,
    "logsumexp": jax.nn.logsumexp,
    "sigmoid": jax.nn.sigmoid,
    "log_sigmoid": jax.nn.log_sigmoid,
    "logit": jax.scipy.special.logit,
    "cross_entropy": cross_entropy,
    "nll_loss": nll_loss,
    "cross_entropy_with_probs": cross_entropy_with_probs,
    "binary_cross_entropy_with_logits": binary_with_logits,
    "binary_cross_entropy": binary(jnp.log, lambda p: jnp.log1p(-p)),
    "kl_divergence": lambda p, q, axis: (p * jnp.log(p / q)).sum(axis),
    "kl_divergence_with_logits": kl_with_logits,
    "entropy": lambda p, axis: -(p * jnp.log(p)).sum(axis),
    "entropy_with_logits": lambda x, axis: (
        -(jax.nn.softmax(x, axis) * jax.nn.log_softmax(x, axis)).sum(axis)
    ),
    "multiclass_hinge_loss": multiclass_hinge_loss,
    "hinge_loss": lambda x, t: jax.nn.relu(1 - (2 * t - 1) * x),
    "norm": lambda x, axis, ord=2: jnp.linalg.norm(x, ord, axis),
    "distance": lambda a, b, axis, ord=2: jnp.linalg.norm(a - b, ord, axis),
    "js_divergence_with_logits": js_with_logits,
    "focal_loss": focal_loss,
    "binary_focal_loss": binary_focal_loss,
    "cosine_distance": lambda a, b, axis: (
        1 - (a * b).sum(axis) / jnp.sqrt((a * a).sum(axis) * (b * b).sum(axis))
    ),
    "poisson_loss": lambda x, t: jnp.exp(x) - t + t * (jnp.log(jnp.maximum(t, 1e-30)) - x),
    "tweedie_loss": lambda x, t: 2 * t * jnp.exp(-x / 2) + 2 * jnp.exp(x / 2) - 4 * jnp.sqrt(t),
    "pinball_loss": lambda x, t: jnp.maximum(0.5 * (t - x), 0.5 * (x - t)),
    "log_cosh_loss": lambda x, t: x - t + jax.nn.softplus(2 * (t - x)) - math.log(2),
    "mae_loss": lambda x, t: abs(x - t),
    "mse_loss": lambda x, t: (x - t) ** 2,
    "rmse_loss": lambda x, t: jnp.sqrt(((x - t) ** 2).mean()),
    "huber_loss": huber_loss,
    "gaussian_nll_loss": lambda x, t: ((x - t) ** 2 + math.log(2 * math.pi)) / 2,
    "lp_penalty": lambda x, p=2: (abs(x) ** p).sum(),
}


def bind(work: Workload, arrays: list[Array], options: dict[str, Any]) -> Callable[[], Any]:
    jax.config.update("jax_enable_x64", work.dtype == "float64")
    real = jnp.float64 if work.dtype == "float64" else jnp.float32
    inputs = [jnp.asarray(x.view(jnp.bfloat16) if x.dtype == BFLOAT16 else x) for x in arrays]
    given = {k: jnp.asarray(v) for k, v in options.items() if isinstance(v, np.ndarray)}
    constants = {k: v for k, v in options.items() if k not in given and k != "reduction"}
    reduction = options.get("reduction", "mean") if work.takes("reduction") else "none"

    def loss(x, others, given):
        given = dict(given)
        weights, by_class = given.pop("sample_weight", None), given.pop("class_weight", None)
        others = [y.astype(real) if y.shape == x.shape else y for y in others]
        losses = FUNCTIONS[work.function](x.astype(real), *others, **constants, **given)
        if weights is not None:
            weights = jnp.broadcast_to(weights.reshape(-1, *[1] * (losses.ndim - 1)), losses.shape)
        if by_class is not None:
            weights = by_class[others[0].astype(jnp.int32)]
        if work.target == "ignored":
            weights = (others[0] != -100) * (1 if weights is None else weights)
        if weights is not None:
            losses = losses * weights
        if reduction == "none":
            return losses
        return losses.sum() / (
            1 if reduction == "sum" else losses.size if weights is None else weights.sum()
        )

    def with_gradient(x, *others):
        value, pull_back = jax.vjp(lambda x: loss(x, *others), x)
        return value, pull_back(jnp.ones_like(value))

    compiled = jax.jit(with_gradient if work.gradient else loss)
    return lambda: jax.block_until_ready(compiled(inputs[0], inputs[1:], given))

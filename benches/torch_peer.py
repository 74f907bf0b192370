"""Each function as a torch user would write it, eager or compiled."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from fastloss._base.arrays import BFLOAT16
from fastloss._base.types import Array
from fastloss.cli._bench.workloads import Workload


def tensor(array: Array) -> torch.Tensor:
    if array.dtype == BFLOAT16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def second(x, axis):
    """torch wants classes on axis 1."""
    return x.T if axis == 0 and x.ndim == 2 else x


def labels_or_rows(target, x, axis):
    return second(target, axis) if target.shape == x.shape else target.long()


def cross_entropy(
    x, target, axis, reduction, class_weight=None, temperature=1, label_smoothing=0.0
):
    z = second(x if temperature == 1 else x / temperature, axis)
    target = labels_or_rows(target, x, axis)
    return F.cross_entropy(
        z, target, class_weight, reduction=reduction, label_smoothing=label_smoothing
    )


def reduced(losses, reduction):
    return losses if reduction == "none" else getattr(losses, reduction)()


def nll_loss(x, target, axis, reduction, class_weight=None):
    if target.shape == x.shape:
        return reduced(-(x * target).sum(axis), reduction)
    return F.nll_loss(second(x, axis), target.long(), class_weight, reduction=reduction)


def cross_entropy_with_probs(x, target, axis, reduction, class_weight=None):
    if target.shape == x.shape:
        return nll_loss((x / x.sum(axis, keepdim=True)).log(), target, axis, reduction)
    if class_weight is not None or target.numel() == 0:
        return nll_loss(
            (x / x.sum(axis, keepdim=True)).log(), target, axis, reduction, class_weight
        )
    kept = target != -100
    picked = x.gather(axis, (target.long() * kept).unsqueeze(axis)).squeeze(axis)
    losses = (x.sum(axis) / picked).log() * kept
    return losses.sum() / kept.sum() if reduction == "mean" else reduced(losses, reduction)


def has_bfloat16() -> bool:
    """Without such instructions, torch's bfloat16 products are very slow."""
    return any(has for name, has in torch.cpu.get_capabilities().items() if "bf16" in name)


def multiclass_hinge_loss(x, target, axis, reduction, variant="sum"):
    index = target.long().unsqueeze(axis)
    terms = (x - x.gather(axis, index) + 1).relu()
    losses = terms.sum(axis) - 1 if variant == "sum" else terms.scatter(axis, index, 0).amax(axis)
    return reduced(losses, reduction)


def kl_with_logits(p, q, axis, reduction):
    log_p = p.log_softmax(axis)
    return reduced((log_p.exp() * (log_p - q.log_softmax(axis))).sum(axis), reduction)


def entropy_with_logits(x, axis, reduction):
    log_p = x.log_softmax(axis)
    return reduced(-(log_p.exp() * log_p).sum(axis), reduction)


def js_with_logits(p, q, axis, reduction):
    logs = p.log_softmax(axis), q.log_softmax(axis)
    log_m = ((logs[0].exp() + logs[1].exp()) / 2).log()
    return reduced(sum(each.exp() * (each - log_m) for each in logs).sum(axis) / 2, reduction)


def focal_loss(x, target, axis, reduction):
    losses = cross_entropy(x, target, axis, "none")
    return reduced((1 - (-losses).exp()) ** 2 * losses, reduction)


def binary_focal_loss(x, t, reduction):
    p, losses = x.sigmoid(), F.binary_cross_entropy_with_logits(x, t, reduction="none")
    return reduced((p * (1 - t) + (1 - p) * t) ** 2 * losses, reduction)


def against(function):
    return lambda x, target, **options: function(x, target.to(x.dtype), **options)


# The probability rows of the workloads sum to 1, so these skip the division that fastloss makes.
FUNCTIONS = {
    "log_softmax": lambda x, axis: x.log_softmax(axis),
    "softmax": lambda x, axis: x.softmax(axis),
    "logsumexp": lambda x, axis: x.logsumexp(axis),
    "sigmoid": torch.sigmoid,
    "log_sigmoid": F.logsigmoid,
    "logit": torch.logit,
    "cross_entropy": cross_entropy,
    "nll_loss": nll_loss,
    "cross_entropy_with_probs": cross_entropy_with_probs,
    "binary_cross_entropy_with_logits": against(F.binary_cross_entropy_with_logits),
    "binary_cross_entropy": against(F.binary_cross_entropy),
    "kl_divergence": lambda p, q, axis, reduction: reduced(
        (p * (p / q).log()).sum(axis), reduction
    ),
    "kl_divergence_with_logits": kl_with_logits,
    "entropy": lambda p, axis, reduction: reduced(-(p * p.log()).sum(axis), reduction),
    "entropy_with_logits": entropy_with_logits,
    "multiclass_hinge_loss": multiclass_hinge_loss,
    "hinge_loss": against(lambda x, t, reduction: reduced((1 - (2 * t - 1) * x).relu(), reduction)),
    "norm": lambda x, axis, ord=2: torch.linalg.vector_norm(x, ord, axis),
    "distance": lambda a, b, axis, ord=2: torch.linalg.vector_norm(a - b, ord, axis),
    "js_divergence_with_logits": js_with_logits,
    "focal_loss": focal_loss,
    "binary_focal_loss": against(binary_focal_loss),
    "cosine_distance": lambda a, b, axis: 1 - F.cosine_similarity(a, b, axis),
    "poisson_loss": lambda x, t, reduction: reduced(
        x.exp() - t + t * (t.clamp(min=1e-30).log() - x), reduction
    ),
    "tweedie_loss": lambda x, t, reduction: reduced(
        2 * t * (-x / 2).exp() + 2 * (x / 2).exp() - 4 * t.sqrt(), reduction
    ),
    "pinball_loss": lambda x, t, reduction: reduced(
        torch.maximum(0.5 * (t - x), 0.5 * (x - t)), reduction
    ),
    "log_cosh_loss": lambda x, t, reduction: reduced(
        x - t + F.softplus(2 * (t - x)) - 0.6931471805599453, reduction
    ),
    "mae_loss": F.l1_loss,
    "mse_loss": F.mse_loss,
    "rmse_loss": lambda x, t: F.mse_loss(x, t).sqrt(),
    "huber_loss": F.huber_loss,
    "gaussian_nll_loss": lambda x, t, reduction: reduced(
        (x - t) ** 2 / 2 + 0.9189385332046727, reduction
    ),
    "lp_penalty": lambda x, p=2: (x.square() if p == 2 else x.abs() ** p).sum(),
}


def bind(
    work: Workload, arrays: list[Array], options: dict[str, Any], compiled: bool
) -> Callable[[], Any]:
    options = {k: tensor(v) if isinstance(v, np.ndarray) else v for k, v in options.items()}
    weights, reduction = options.pop("sample_weight", None), options.get("reduction", "mean")
    if work.takes("reduction"):
        options["reduction"] = reduction if weights is None else "none"
    function, tensors = FUNCTIONS[work.function], [tensor(array) for array in arrays]

    def widened(*inputs):
        result = function(
            *(x.float() if x.dtype in (torch.half, torch.bfloat16) else x for x in inputs),
            **options,
        )
        if weights is None:
            return result
        lined_up = weights.reshape(-1, *[1] * (result.ndim - 1)).expand_as(result)
        total = reduced(result * lined_up, "none" if reduction == "none" else "sum")
        return total / lined_up.sum() if reduction == "mean" else total

    forward = widened
    if weights is None and work.dtype in ("float32", "float64"):
        forward = functools.partial(function, **options)
    if compiled:
        torch.compiler.reset()
        forward = torch.compile(widened, dynamic=False)
    if not work.gradient:
        return functools.partial(forward, *tensors)

    def with_gradient():
        value = forward(*tensors)
        return value.detach(), torch.autograd.grad(value.sum() if value.ndim else value, tensors[0])

    tensors[0].requires_grad_()
    return with_gradient

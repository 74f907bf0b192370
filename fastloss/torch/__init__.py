"""Every loss, `log_probs` and `linear_cross_entropy` on CPU tensors, for autograd.

Each has the signature of its namesake in `fastloss`, and returns a tensor.
"""

from .._base.extras import require

require("torch", "torch")

from collections.abc import Callable
from typing import Any

from torch import Tensor

import fastloss as fl

from .._base.types import Loss
from ._losses import for_autograd, log_probs_for_autograd, loss_for_autograd
from ._operator import Parameters, named_like

binary_cross_entropy = loss_for_autograd(fl.binary_cross_entropy)
binary_cross_entropy_with_logits = loss_for_autograd(fl.binary_cross_entropy_with_logits)
binary_focal_loss = loss_for_autograd(fl.binary_focal_loss)
cosine_distance = for_autograd(fl.cosine_distance)
cross_entropy = loss_for_autograd(fl.cross_entropy)
cross_entropy_with_probs = loss_for_autograd(fl.cross_entropy_with_probs)
distance = for_autograd(fl.distance)
entropy = loss_for_autograd(fl.entropy)
entropy_with_logits = loss_for_autograd(fl.entropy_with_logits)
focal_loss = loss_for_autograd(fl.focal_loss)
gaussian_nll_loss = loss_for_autograd(fl.gaussian_nll_loss)
hinge_loss = loss_for_autograd(fl.hinge_loss)
huber_loss = loss_for_autograd(fl.huber_loss)
js_divergence_with_logits = loss_for_autograd(fl.js_divergence_with_logits)
kl_divergence = loss_for_autograd(fl.kl_divergence)
kl_divergence_with_logits = loss_for_autograd(fl.kl_divergence_with_logits)
log_cosh_loss = loss_for_autograd(fl.log_cosh_loss)
lp_penalty = for_autograd(fl.lp_penalty)
mae_loss = loss_for_autograd(fl.mae_loss)
mse_loss = loss_for_autograd(fl.mse_loss)
multiclass_hinge_loss = loss_for_autograd(fl.multiclass_hinge_loss)
nll_loss = loss_for_autograd(fl.nll_loss)
norm = for_autograd(fl.norm)
pinball_loss = loss_for_autograd(fl.pinball_loss)
poisson_loss = loss_for_autograd(fl.poisson_loss)
rmse_loss = for_autograd(fl.rmse_loss)
tweedie_loss = loss_for_autograd(fl.tweedie_loss)
log_probs = log_probs_for_autograd(fl.log_probs)


def _with_layer_first[**P](function: Loss[P]) -> Callable[P, Tensor]:
    parameters = Parameters(function, [])

    def call(*args: Any, **options: Any) -> Tensor:
        given = parameters.bind(args, options)
        layer = given.pop("features"), given.pop("weight"), given.pop("bias")
        logits = fl.LinearLogits(*layer, softcap=given.pop("softcap"))
        return cross_entropy(logits, **given)

    return named_like(function, call)


linear_cross_entropy = _with_layer_first(fl.linear_cross_entropy)

__all__ = [
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "binary_focal_loss",
    "cosine_distance",
    "cross_entropy",
    "cross_entropy_with_probs",
    "distance",
    "entropy",
    "entropy_with_logits",
    "focal_loss",
    "gaussian_nll_loss",
    "hinge_loss",
    "huber_loss",
    "js_divergence_with_logits",
    "kl_divergence",
    "kl_divergence_with_logits",
    "linear_cross_entropy",
    "log_cosh_loss",
    "log_probs",
    "lp_penalty",
    "mae_loss",
    "mse_loss",
    "multiclass_hinge_loss",
    "nll_loss",
    "norm",
    "pinball_loss",
    "poisson_loss",
    "rmse_loss",
    "tweedie_loss",
]

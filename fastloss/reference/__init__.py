"""A pure-NumPy twin of every function: the short, stable formula in the input's precision.

Given `np.longdouble`, the twins are the oracle of the tests. They check shapes and labels, but not
the domain of other values.
"""

from ._binary import (
    binary_cross_entropy,
    binary_cross_entropy_with_logits,
    log_sigmoid,
    logit,
    sigmoid,
)
from ._cross_entropy import cross_entropy, cross_entropy_with_probs, nll_loss
from ._deviance import poisson_loss, tweedie_loss
from ._entropy import entropy, entropy_with_logits
from ._focal import binary_focal_loss, focal_loss
from ._hinge import hinge_loss, multiclass_hinge_loss
from ._kl import js_divergence_with_logits, kl_divergence, kl_divergence_with_logits
from ._norms import cdist, cosine_distance, distance, lp_penalty, norm
from ._regression import (
    gaussian_nll_loss,
    huber_loss,
    log_cosh_loss,
    mae_loss,
    mse_loss,
    pinball_loss,
    rmse_loss,
)
from ._selection import log_probs, top_k
from ._softmax import log_softmax, logsumexp, softmax

__all__ = [
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "binary_focal_loss",
    "cdist",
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
    "log_cosh_loss",
    "log_probs",
    "log_sigmoid",
    "log_softmax",
    "logit",
    "logsumexp",
    "lp_penalty",
    "mae_loss",
    "mse_loss",
    "multiclass_hinge_loss",
    "nll_loss",
    "norm",
    "pinball_loss",
    "poisson_loss",
    "rmse_loss",
    "sigmoid",
    "softmax",
    "top_k",
    "tweedie_loss",
]

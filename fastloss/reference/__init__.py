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
from ._entropy import entropy, entropy_with_logits
from ._hinge import hinge_loss, multiclass_hinge_loss
from ._kl import js_divergence_with_logits, kl_divergence, kl_divergence_with_logits
from ._norms import distance, lp_penalty, norm
from ._regression import gaussian_nll_loss, huber_loss, mae_loss, mse_loss, rmse_loss
from ._selection import log_probs, top_k
from ._softmax import log_softmax, logsumexp, softmax

__all__ = [
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "cross_entropy",
    "cross_entropy_with_probs",
    "distance",
    "entropy",
    "entropy_with_logits",
    "gaussian_nll_loss",
    "hinge_loss",
    "huber_loss",
    "js_divergence_with_logits",
    "kl_divergence",
    "kl_divergence_with_logits",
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
    "rmse_loss",
    "sigmoid",
    "softmax",
    "top_k",
]

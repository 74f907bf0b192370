"""Fast, numerically stable losses for NumPy arrays and CPU tensors."""

from . import reference
from ._binary import (
    binary_cross_entropy,
    binary_cross_entropy_with_logits,
    log_sigmoid,
    logit,
    sigmoid,
)
from ._cross_entropy import cross_entropy, cross_entropy_with_probs, nll_loss
from ._entropy import entropy, entropy_with_logits
from ._gradients import value_and_grad
from ._hinge import hinge_loss, multiclass_hinge_loss
from ._kl import kl_divergence, kl_divergence_with_logits
from ._norms import distance, lp_penalty, norm
from ._regression import gaussian_nll_loss, huber_loss, mae_loss, mse_loss, rmse_loss
from ._runtime import get_num_threads, info, set_num_threads
from ._softmax import log_softmax, logsumexp, softmax
from ._version import __version__
from .evaluation import (
    Comparison,
    Evaluation,
    Scores,
    compare,
    evaluate,
    fit_temperature,
    linear_cross_entropy,
    score,
)

__all__ = [
    "Comparison",
    "Evaluation",
    "Scores",
    "__version__",
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "compare",
    "cross_entropy",
    "cross_entropy_with_probs",
    "distance",
    "entropy",
    "entropy_with_logits",
    "evaluate",
    "fit_temperature",
    "gaussian_nll_loss",
    "get_num_threads",
    "hinge_loss",
    "huber_loss",
    "info",
    "kl_divergence",
    "kl_divergence_with_logits",
    "linear_cross_entropy",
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
    "reference",
    "rmse_loss",
    "score",
    "set_num_threads",
    "sigmoid",
    "softmax",
    "value_and_grad",
]

"""Fast, numerically stable losses and model evaluation for NumPy arrays and CPU tensors."""

from ._binding.runtime import get_num_threads, info, set_num_threads
from ._losses.binary import (
    binary_cross_entropy,
    binary_cross_entropy_with_logits,
    log_sigmoid,
    logit,
    sigmoid,
)
from ._losses.cross_entropy import (
    cross_entropy,
    cross_entropy_with_probs,
    linear_cross_entropy,
    nll_loss,
)
from ._losses.deviance import poisson_loss, tweedie_loss
from ._losses.entropy import entropy, entropy_with_logits
from ._losses.focal import binary_focal_loss, focal_loss
from ._losses.gradients import value_and_grad
from ._losses.hinge import hinge_loss, multiclass_hinge_loss
from ._losses.kl import js_divergence_with_logits, kl_divergence, kl_divergence_with_logits
from ._losses.norms import distance, lp_penalty, norm
from ._losses.pairs import cdist, cosine_distance
from ._losses.regression import (
    gaussian_nll_loss,
    huber_loss,
    log_cosh_loss,
    mae_loss,
    mse_loss,
    pinball_loss,
    rmse_loss,
)
from ._losses.selection import TopK, log_probs, top_k
from ._losses.softmax import log_softmax, logsumexp, softmax
from ._sources.linear import LinearLogits
from ._version import __version__
lazy from . import reference
lazy from ._sources.saved import LogitsWriter, open_logits
lazy from .evaluation import (
    BinaryEvaluation,
    BinaryEvaluationResult,
    Comparison,
    ComparisonResult,
    Curve,
    Evaluation,
    EvaluationResult,
    Interval,
    LabelEvaluation,
    LabelEvaluationResult,
    PerClass,
    RegressionEvaluation,
    RegressionEvaluationResult,
    Reliability,
    Scores,
    Totals,
    compare,
    evaluate,
    evaluate_binary,
    evaluate_labels,
    evaluate_regression,
    fit_temperature,
    score,
)

__all__ = [
    "BinaryEvaluation",
    "BinaryEvaluationResult",
    "Comparison",
    "ComparisonResult",
    "Curve",
    "Evaluation",
    "EvaluationResult",
    "Interval",
    "LabelEvaluation",
    "LabelEvaluationResult",
    "LinearLogits",
    "LogitsWriter",
    "PerClass",
    "RegressionEvaluation",
    "RegressionEvaluationResult",
    "Reliability",
    "Scores",
    "TopK",
    "Totals",
    "__version__",
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "binary_focal_loss",
    "cdist",
    "compare",
    "cosine_distance",
    "cross_entropy",
    "cross_entropy_with_probs",
    "distance",
    "entropy",
    "entropy_with_logits",
    "evaluate",
    "evaluate_binary",
    "evaluate_labels",
    "evaluate_regression",
    "fit_temperature",
    "focal_loss",
    "gaussian_nll_loss",
    "get_num_threads",
    "hinge_loss",
    "huber_loss",
    "info",
    "js_divergence_with_logits",
    "kl_divergence",
    "kl_divergence_with_logits",
    "linear_cross_entropy",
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
    "open_logits",
    "pinball_loss",
    "poisson_loss",
    "reference",
    "rmse_loss",
    "score",
    "set_num_threads",
    "sigmoid",
    "softmax",
    "top_k",
    "tweedie_loss",
    "value_and_grad",
]

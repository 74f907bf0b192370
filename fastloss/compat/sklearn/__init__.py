"""Stands in for `sklearn.metrics`. A name that is not in `__all__` is the original."""

from typing import Any

from ._arguments import metrics as _metrics
from ._losses import brier_score_loss, hinge_loss, log_loss, top_k_accuracy_score
from ._predictions import (
    accuracy_score,
    balanced_accuracy_score,
    classification_report,
    cohen_kappa_score,
    confusion_matrix,
    f1_score,
    fbeta_score,
    jaccard_score,
    matthews_corrcoef,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
)
from ._ranking import average_precision_score, precision_recall_curve, roc_auc_score, roc_curve
from ._regression import (
    mean_absolute_error,
    mean_pinball_loss,
    mean_squared_error,
    r2_score,
    root_mean_squared_error,
)

__all__ = [
    "accuracy_score",
    "average_precision_score",
    "balanced_accuracy_score",
    "brier_score_loss",
    "classification_report",
    "cohen_kappa_score",
    "confusion_matrix",
    "f1_score",
    "fbeta_score",
    "hinge_loss",
    "jaccard_score",
    "log_loss",
    "matthews_corrcoef",
    "mean_absolute_error",
    "mean_pinball_loss",
    "mean_squared_error",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "precision_score",
    "r2_score",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
    "root_mean_squared_error",
    "top_k_accuracy_score",
]


def __getattr__(name: str) -> Any:
    return getattr(_metrics, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_metrics.__all__})

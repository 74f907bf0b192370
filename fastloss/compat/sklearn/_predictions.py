"""Drop-ins for the metrics of predicted labels.

Each counts the samples into a small weighted problem with the same answer, and hands that to the
original, which keeps its rules of averaging, its formatting and its warnings.
"""

import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from .._shared import falls_back_to, require
from ._arguments import metrics
from ._condensed import Condensed, by_label, by_pair, by_sample
from ._labels import is_matrix

MIN_SAMPLES = 1000  # fewer cost the original no more than their counts would


def _condensed(y_true: Any, y_pred: Any, sample_weight: Any, options: dict[str, Any]) -> Condensed:
    require(len(y_true) >= MIN_SAMPLES)
    if not is_matrix(y_true):
        return by_pair(y_true, y_pred, sample_weight)
    if options.get("average", "samples") != "samples":
        return by_label(y_true, y_pred, sample_weight)
    require(options.get("labels") is None)
    return by_sample(y_true, y_pred, sample_weight)


def _drop_in(original: Callable[..., Any]) -> Callable[..., Any]:
    def served(y_true: Any, y_pred: Any, *, sample_weight: Any = None, **options: Any) -> Any:
        return _condensed(y_true, y_pred, sample_weight, options).given_to(original, **options)

    served.__name__ = served.__qualname__ = original.__name__
    return falls_back_to(original)(served)


accuracy_score = _drop_in(metrics.accuracy_score)
balanced_accuracy_score = _drop_in(metrics.balanced_accuracy_score)
confusion_matrix = _drop_in(metrics.confusion_matrix)
f1_score = _drop_in(metrics.f1_score)
fbeta_score = _drop_in(metrics.fbeta_score)
jaccard_score = _drop_in(metrics.jaccard_score)
matthews_corrcoef = _drop_in(metrics.matthews_corrcoef)
precision_score = _drop_in(metrics.precision_score)
recall_score = _drop_in(metrics.recall_score)


@falls_back_to(metrics.cohen_kappa_score)
def cohen_kappa_score(y1: Any, y2: Any, *, sample_weight: Any = None, **options: Any) -> Any:
    return _condensed(y1, y2, sample_weight, {}).given_to(metrics.cohen_kappa_score, **options)


@falls_back_to(metrics.precision_recall_fscore_support)
def precision_recall_fscore_support(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, **options: Any
) -> Any:
    problem = _condensed(y_true, y_pred, sample_weight, {"average": None} | options)
    require(problem.has_hits)
    *figures, support = problem.given_to(metrics.precision_recall_fscore_support, **options)
    if support is not None and sample_weight is None:
        support = support.astype(np.int64)
    return *figures, support


def _report_of_matrices(by_labels: Condensed, by_samples: Condensed, **options: Any) -> Any:
    """The last row, "samples avg", is of one problem, and the others are of the other."""
    warns = options.get("zero_division", "warn") == "warn"
    quietly = options | {"zero_division": 0} if warns else options
    report = by_labels.given_to(metrics.classification_report, **quietly)
    last = by_samples.given_to(metrics.classification_report, **quietly)
    if warns:
        warn = functools.partial(
            Condensed.given_to, original=metrics.precision_recall_fscore_support
        )
        for average in (None, "micro", "macro", "weighted"):
            warn(by_labels, average=average)
        warn(by_samples, average="samples")
    if isinstance(report, dict):
        return report | {"samples avg": last["samples avg"]}
    return "".join([*report.splitlines(True)[:-1], last.splitlines(True)[-1]])


@falls_back_to(metrics.classification_report)
def classification_report(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, **options: Any
) -> Any:
    problem = _condensed(y_true, y_pred, sample_weight, options)
    require(problem.has_hits)
    if is_matrix(y_true):
        report = _report_of_matrices(by_label(y_true, y_pred, sample_weight), problem, **options)
    else:
        report = problem.given_to(metrics.classification_report, **options)
    if isinstance(report, dict) or sample_weight is not None:
        return report
    # Without weights, the last column holds integers.
    return re.sub(r" +(\d+)\.0$", lambda support: f" {support[1]:>9}", report, flags=re.MULTILINE)

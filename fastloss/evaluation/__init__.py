"""Scores, streaming reports and model comparison.

Data goes one way: sources → a `Batch` → parts → per-sample values → summaries → figures.
"""

from .intervals import Interval
from .reports.binary import BinaryEvaluation, BinaryEvaluationResult, Curve, evaluate_binary
from .reports.by_class import PerClass
from .reports.classes import Evaluation, EvaluationResult, evaluate
from .reports.comparison import Comparison, ComparisonResult, compare
from .reports.labels import LabelEvaluation, LabelEvaluationResult, evaluate_labels
from .reports.regression import (
    RegressionEvaluation,
    RegressionEvaluationResult,
    evaluate_regression,
)
from .reports.reliability import Reliability
from .scores import Scores, Totals, score
from .temperature import fit_temperature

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
    "PerClass",
    "RegressionEvaluation",
    "RegressionEvaluationResult",
    "Reliability",
    "Scores",
    "Totals",
    "compare",
    "evaluate",
    "evaluate_binary",
    "evaluate_labels",
    "evaluate_regression",
    "fit_temperature",
    "score",
]

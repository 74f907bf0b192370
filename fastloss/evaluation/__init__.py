"""Scores, streaming reports and model comparison.

Data goes one way: sources → `Samples` → parts → summaries → results. A report is a function from a
part to its summaries, one from those to figures, and a result class.
"""

from ._binary import BinaryEvaluation, BinaryEvaluationResult, evaluate_binary
from ._calibration import fit_temperature
from ._classes import Evaluation, EvaluationResult, PerClass, evaluate
from ._comparison import Comparison, ComparisonResult, compare
from ._regression import RegressionEvaluation, RegressionEvaluationResult, evaluate_regression
from ._report import Reliability
from ._saved import LogitsWriter, open_logits
from ._scores import Scores, Totals, score

__all__ = [
    "BinaryEvaluation",
    "BinaryEvaluationResult",
    "Comparison",
    "ComparisonResult",
    "Evaluation",
    "EvaluationResult",
    "LogitsWriter",
    "PerClass",
    "RegressionEvaluation",
    "RegressionEvaluationResult",
    "Reliability",
    "Scores",
    "Totals",
    "compare",
    "evaluate",
    "evaluate_binary",
    "evaluate_regression",
    "fit_temperature",
    "open_logits",
    "score",
]

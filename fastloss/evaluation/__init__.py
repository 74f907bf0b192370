"""Scores, streaming reports and model comparison."""

from ._calibration import fit_temperature
from ._comparison import Comparison, ComparisonResult, compare
from ._evaluation import Evaluation, EvaluationResult, Reliability, evaluate
from ._linear import linear_cross_entropy
from ._scores import Scores, Totals, score

__all__ = [
    "Comparison",
    "ComparisonResult",
    "Evaluation",
    "EvaluationResult",
    "Reliability",
    "Scores",
    "Totals",
    "compare",
    "evaluate",
    "fit_temperature",
    "linear_cross_entropy",
    "score",
]

"""The errors of a model that predicts numbers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.arrays import flat, widen
from .._base.types import Input
from ._accumulator import NO_QUESTIONS, Accumulator
from ._cells import Cells, summarise
from ._report import GroupedResult
from ._samples import Samples, line_up_elements
from ._streaming import Measure, measure_block
from ._summaries import Column, State


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RegressionEvaluationResult(GroupedResult):
    """Weighted means of the error, pred − target. `loss_difference` is that of its square."""

    mae: float
    mse: float
    mse_stderr: float
    rmse: float
    bias: float
    max_error: float
    r2: float
    loss_difference: float | None = None
    loss_difference_stderr: float | None = None

    _PRINTED_BY_GROUP = ("mae", "rmse", "bias", "r2", "loss_difference", "loss_difference_stderr")

    def _rows(self) -> Iterable[tuple[str, Any]]:
        yield from super()._rows()
        yield from self._rows_of("mae", "mse", "loss_difference", "rmse", "bias", "max_error", "r2")


def _summarise(part: Samples) -> State:
    pred, target = flat(widen(part["pred"])), flat(widen(part["target"]))
    errors = np.subtract(pred, target, dtype=np.float64)
    sizes, squares, differences = np.abs(errors), errors * errors, None
    if "baseline" in part:  # a difference of squares, as a product that does not cancel
        baseline = flat(widen(part["baseline"])).astype(np.float64)
        differences = (pred - baseline) * (errors + (baseline - target))

    def of(cells: Cells) -> State:
        state = {
            "squares": cells.mean(squares),
            "undefined": cells.undefined(squares),
            "sums": cells.table([Column(sizes), Column(errors)]),
            "largest": cells.table([Column(sizes, 0, is_maximum=True)]),
            "target": cells.variance(target),
        }
        return state if differences is None else state | {"difference": cells.mean(differences)}

    return summarise(part, part.counted, of)


def _figures(state: State) -> dict[str, Any]:
    squares, (counts,) = state["squares"], state["count"].cells
    mae, bias = state["sums"].cells / squares.weight
    # As scikit-learn has it, a constant target scores 1 if it is hit and otherwise 0.
    spread, target = state["target"].squared_deviations, state["target"].mean
    is_constant = spread <= squares.weight * (1e-22 * target) ** 2
    r2 = np.where(
        is_constant & (squares.total >= 0), squares.total == 0, 1 - squares.total / spread
    )
    figures = {
        "mae": mae,
        "mse": squares.mean,
        "mse_stderr": squares.stderr,
        "rmse": np.sqrt(squares.mean),
        "bias": bias,
        "max_error": np.where(counts > 0, state["largest"].cells[0], np.nan),
        "r2": np.where(counts > 1, r2, np.nan),
    }
    if "difference" not in state:
        return figures
    difference = state["difference"]
    return figures | {
        "loss_difference": difference.mean,
        "loss_difference_stderr": difference.stderr,
    }


class RegressionEvaluation(Accumulator):
    """Accumulates predictions and targets, each element a sample.

    >>> evaluation = RegressionEvaluation()
    >>> evaluation.update([1.0, 2.0], [1.0, 4.0])
    >>> evaluation.result().bias
    -1.0
    """

    def update(
        self,
        pred: Input,
        target: Input,
        *,
        baseline: Input | None = None,
        mask: Input | None = None,
        sample_weight: Input | None = None,
        groups: Input | None = None,
        progress: bool = False,
    ) -> None:
        """Adds a batch. `baseline` holds another model's predictions."""
        arrays = {"pred": pred, "target": target, "baseline": baseline}
        batch = line_up_elements(arrays, mask=mask, sample_weight=sample_weight, groups=groups)
        self._add(batch, Measure(_summarise), NO_QUESTIONS, progress)

    def _state_of_nothing(self) -> State:
        nothing = Samples(dict.fromkeys(["pred", "target"], np.empty(0)), (0,), (0,))
        return measure_block(Measure(_summarise), nothing)

    def result(self) -> RegressionEvaluationResult:
        return self._result(RegressionEvaluationResult, _figures, self._state)


def evaluate_regression(
    pred: Input,
    target: Input,
    *,
    baseline: Input | None = None,
    mask: Input | None = None,
    sample_weight: Input | None = None,
    groups: Input | None = None,
    progress: bool = False,
) -> RegressionEvaluationResult:
    """The result of a `RegressionEvaluation` of these arrays.

    >>> evaluate_regression([1.0, 2.0, 4.0], [1.0, 2.0, 3.0]).r2
    0.5
    """
    evaluation = RegressionEvaluation()
    evaluation.update(
        pred,
        target,
        baseline=baseline,
        mask=mask,
        sample_weight=sample_weight,
        groups=groups,
        progress=progress,
    )
    return evaluation.result()

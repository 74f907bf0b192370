"""The errors of a model that predicts numbers."""

from typing import NamedTuple, Unpack

import numpy as np

from ..._base.arrays import flat, widen
from ..._base.docstrings import described_by
from ..._base.types import Array, Input
from ..accumulator import Accumulator
from ..figures import figure
from ..inputs import Batch, Part, line_up_numbers
from ..options import Options, RegressionOptions, Settings, options_of, takes
from ..parameters import MEANINGS
from ..report import Result
from ..run import Recipe
from ..summaries.base import OMITTED, Record, summary
from ..summaries.cells import Cells, Census
from ..summaries.keyed import ByKey
from ..summaries.means import Mean
from ..summaries.sums import Maximum, Subset


class _Values(NamedTuple):
    pred: Array
    target: Array
    error: Array
    loss_difference: Array | None = None


def _measure(recipe: Recipe, part: Part) -> list[_Values]:
    target = flat(widen(part.arrays["target"]))
    preds = [flat(widen(part.arrays[model])) for model in recipe.models]
    own, *others = [_Values(x, target, np.subtract(x, target, dtype=np.float64)) for x in preds]
    for other in others:  # a difference of squares, as a product that does not cancel
        gap = np.subtract(own.pred, other.pred, dtype=np.float64)
        own = own._replace(loss_difference=gap * (own.error + other.error))
    return [own, *others]


@summary
class _Column(Record):
    census: Census
    squared_error: Mean
    target: Mean


@summary
class _Sums(Record):
    census: Census
    error: Mean
    absolute_error: Mean
    squared_error: Mean
    largest_error: Maximum
    absolute_target: Mean
    loss_difference: Mean | None
    columns: ByKey[_Column]
    subset: Subset


def _summarise(recipe: Recipe, values: _Values, cells: Cells) -> _Sums:
    sizes, shape = np.abs(values.error), cells.place.shape
    squared_error = cells.mean_with_error(values.error, power=2)

    def of_column(finer: Cells) -> _Column:
        own = squared_error.without_spread() if finer is cells else finer.mean_square(values.error)
        return _Column(finer.census(None), own, finer.variance(values.target))

    if len(shape) == 2:
        ids = np.arange(shape[1]) + cells.place.start[1]
        columns = cells.by_key(
            np.tile(np.arange(shape[1], dtype=np.int32), shape[0]), ids, of_column
        )
    else:
        columns = ByKey(
            cells.count, np.arange(cells.count), np.zeros(cells.count, np.int64), of_column(cells)
        )
    is_signed = values.target.dtype.kind == "i"  # the lowest integer has no absolute value
    targets = np.abs(values.target, dtype=np.float64) if is_signed else np.abs(values.target)
    error, absolute_error, absolute_target = cells.means(values.error, sizes, targets)
    return _Sums(
        cells.census(sizes),
        error,
        absolute_error,
        squared_error,
        cells.maximum(sizes),
        absolute_target,
        None if values.loss_difference is None else cells.mean_with_error(values.loss_difference),
        columns,
        cells.subset(values.pred, values.target),
    )


class RegressionEvaluationResult(Result[_Sums]):
    """The figures of `evaluate_regression`: weighted means of the error, pred − target.

    Examples
    --------
    >>> evaluate_regression([1.0, 2.0], [1.0, 3.0]).wape
    0.25
    """

    _HEADLINE = ("mae", "rmse", "bias", "r2")

    @figure.size
    def mae(self) -> Array:
        """The mean absolute error."""
        return self._sums.absolute_error.mean

    @figure.size
    def mse(self) -> Array:
        """The mean squared error."""
        return self._sums.squared_error.mean

    @figure.without_interval
    def mse_stderr(self) -> Array:
        """The standard error of `mse`."""
        return self._sums.squared_error.stderr

    @figure
    def loss_difference(self) -> Array | None:
        """This model's mean squared error less the baseline's."""
        return self._sums.loss_difference and self._sums.loss_difference.mean

    @figure.without_interval
    def loss_difference_stderr(self) -> Array | None:
        """The paired standard error of `loss_difference`."""
        return self._sums.loss_difference and self._sums.loss_difference.stderr

    @figure.size
    def rmse(self) -> Array:
        """The root of the mean squared error."""
        return self._sums.squared_error.scaled.root().value

    @figure
    def bias(self) -> Array:
        """The mean of pred − target."""
        return self._sums.error.mean

    @figure.without_interval
    def max_error(self) -> Array:
        """The largest absolute error."""
        return self._if_defined(self._sums.largest_error.value)

    @figure.size
    def wape(self) -> Array:
        """Σ|error| / Σ|target|."""
        return self._sums.absolute_error.scaled.over(self._sums.absolute_target.scaled)

    @figure.up_to_one
    def r2(self) -> Array:
        """1 − mse / the target's variance. Of two-dimensional input, the mean over its columns.

        As in scikit-learn, a constant target scores 1 if it is hit, and otherwise 0.
        """
        columns = self._sums.columns
        error, variance = columns.sums.squared_error.scaled, columns.sums.target.variance
        is_constant = (variance.fraction == 0) & ~np.isnan(error.fraction)
        r2 = np.where(is_constant, error.fraction == 0, 1 - error.over(variance))
        return self._if_defined(columns.mean(r2, columns.sums.census.count.total > 1))

    def subset(self) -> tuple[Array, Array]:
        """Up to 2,048 of the samples at random, to plot. A group has none.

        Returns
        -------
        tuple of ndarray
            Their predictions and their targets.

        Examples
        --------
        >>> evaluate_regression([1.0], [3.0]).subset()
        (array([1.]), array([3.]))
        """
        points = np.empty((0, 2)) if self._sums.subset is OMITTED else self._sums.subset.points
        return points[:, 0].copy(), points[:, 1].copy()


@described_by(MEANINGS)
class RegressionEvaluation(Accumulator[RegressionEvaluationResult]):
    """Accumulates what `evaluate_regression` takes.

    Examples
    --------
    >>> evaluation = RegressionEvaluation()
    >>> evaluation.update([1.0, 2.0], [1.0, 4.0])
    >>> evaluation.result().bias
    -1.0
    """

    _RESULT = RegressionEvaluationResult
    _measure, _summarise = staticmethod(_measure), staticmethod(_summarise)

    def __init__(self, *, intervals: bool = False) -> None:
        super().__init__(Settings(intervals=bool(intervals)))

    @takes(RegressionOptions)
    def update(self, pred: Input, target: Input, **options: Unpack[RegressionOptions]) -> None:
        """Adds a batch of predictions.

        Parameters
        ----------
        pred
            The predicted numbers. Each element is a sample.
        target
            The true numbers, in the same shape.
        """
        given = options_of(options, RegressionOptions)
        self._add(line_up_numbers(pred, target, given, is_binary=False), given)

    def _empty_batch(self) -> Batch:
        return line_up_numbers(np.empty(0), np.empty(0), Options(), is_binary=False)


@takes(RegressionOptions)
def evaluate_regression(
    pred: Input, target: Input, *, intervals: bool = False, **options: Unpack[RegressionOptions]
) -> RegressionEvaluationResult:
    """Judges a model that predicts a number for each element.

    Parameters
    ----------
    pred
        The predicted numbers. Each element is a sample.
    target
        The true numbers, in the same shape.

    Returns
    -------
    RegressionEvaluationResult
        The mean errors, the bias and R².

    Examples
    --------
    >>> evaluate_regression([1.0, 2.0, 4.0], [1.0, 2.0, 3.0]).r2
    0.5
    """
    evaluation = RegressionEvaluation(intervals=intervals)
    evaluation.update(pred, target, **options)
    return evaluation.result()

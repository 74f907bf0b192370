"""The loss, ranking and calibration of one score per sample: binary and multi-label models."""

import math
from typing import Any, NamedTuple, Unpack, final

import numpy as np

from ..._base.arrays import flat, widen
from ..._base.docstrings import described_by
from ..._base.errors import BadValueError
from ..._base.types import Array, Input
from ..._binding.job import Variable
from ..._binding.options import integer, number
from ..._losses.binary import binary_cross_entropy, binary_cross_entropy_with_logits, logit, sigmoid
from ..._losses.entropy import entropy
from ..accumulator import Accumulator, checked_bins
from ..checks import Questions
from ..figures import detail, figure, share
from ..inputs import Batch, Part, line_up_numbers
from ..labels import binary_complaint
from ..options import BinaryOptions, Binning, Options, Settings, options_of, takes
from ..parameters import MEANINGS
from ..records import Arrays, record
from ..report import Result
from ..run import Recipe
from ..summaries.base import OMITTED, NotKeptError, Record, summary
from ..summaries.cells import Bins, Cells, Census
from ..summaries.means import Mean
from ..summaries.ranking import MIN_POINTS, Ranking
from ..summaries.sums import Sum
from ..summaries.tally import Key
from .quantile_bins import quantile_bins
from .reliability import Reliability, calibration_error, reliability

_OF_PROBABILITIES = (
    "loss",
    "loss_difference",
    "normalized_loss",
    "brier",
    "mean_prediction",
    "ece",
)
_THRESHOLDS_AT_ONCE = 1 << 16


def _threshold(settings: Settings, kind: str) -> float | None:
    if kind == "scores":
        return settings.threshold
    return 0.5 if settings.threshold is None else number("threshold", settings.threshold, 0, 1)


def _positive_shares(part: Part) -> Array:
    """Flags, unless some targets lie between 0 and 1."""
    target = widen(part.arrays["target"])
    if target.dtype == bool:
        return target.view(np.uint8) != 0
    is_positive = np.asarray(target == 1)
    if np.count_nonzero(is_positive) == np.count_nonzero(target != 0):
        return is_positive
    is_valid = ((target >= 0) & (target <= 1)) | (target == -1)
    part.refuse("target", ~is_valid, lambda at: binary_complaint(target[at]))
    is_soft = (target > 0) & (target < 1)
    return np.where(is_soft, target, is_positive) if is_soft.any() else is_positive


class _Values(NamedTuple):
    scores: Array
    positive: Array
    loss: Array | None = None  # these three are None for raw scores
    probability: Array | None = None
    error: Array | None = None
    loss_difference: Array | None = None


def _values_of(recipe: Recipe, part: Part, model: str, positive: Array) -> _Values:
    scores = widen(part.arrays[model])
    if recipe.kind == "scores":
        return _Values(flat(scores), flat(positive))
    options: dict[str, Any] = {"sample_weight": part.counted, "reduction": "none"}
    try:
        if recipe.kind == "probs":
            loss, probability = (
                binary_cross_entropy(scores, positive, eps=recipe.eps, **options),
                scores,
            )
            error = np.subtract(scores, positive, dtype=loss.dtype)
        else:  # the loss's gradient is p − y, with all its digits
            variable: Any = Variable(scores)
            loss = binary_cross_entropy_with_logits(variable, positive, **options)
            probability, error = sigmoid(scores), variable.gradient
    except BadValueError as bad:
        raise BadValueError(model, bad.position, bad.complaint) from None
    return _Values(*map(flat, (scores, positive, loss, probability, error)))


def _measure(recipe: Recipe, part: Part) -> list[_Values]:
    _threshold(recipe.settings, recipe.kind)
    positive = _positive_shares(part)
    own, *others = [_values_of(recipe, part, model, positive) for model in recipe.models]
    if others and own.loss is not None:
        own = own._replace(loss_difference=own.loss - others[0].loss)
    return [own, *others]


@summary
class Outcomes(Record):
    true_negative: Sum
    false_positive: Sum
    false_negative: Sum
    true_positive: Sum

    @property
    def positive(self) -> Array:
        return self.true_positive.total + self.false_negative.total

    @property
    def negative(self) -> Array:
        return self.true_negative.total + self.false_positive.total

    @property
    def predicted_positive(self) -> Array:
        return self.true_positive.total + self.false_positive.total

    @property
    def predicted_negative(self) -> Array:
        return self.true_negative.total + self.false_negative.total

    @property
    def weight(self) -> Array:
        return self.positive + self.negative


@final
@summary
class _Probabilities(Record):
    loss: Mean
    loss_difference: Mean | None
    squared_error: Mean
    prediction: Sum
    bins: Bins | None  # of equal width
    unweighted: Ranking | None  # for bins of equal weight


@summary
class _Sums(Record):
    census: Census
    positive: Sum  # apart from the outcomes, so that it is the same for the baseline, to the bit
    outcomes: Outcomes
    ranking: Ranking
    probabilities: _Probabilities | None


def _outcomes(cells: Cells, positive: Array, is_above: Array) -> Outcomes:
    if positive.dtype == bool:
        return Outcomes(*map(Sum, cells.table(Key(2 * positive.view(np.uint8) + is_above, 4)).T))
    negatives, positives = cells.sums_by_flag(is_above, 1 - positive.astype(np.float64), positive)
    return Outcomes(*negatives, *positives)


def _summarise(recipe: Recipe, values: _Values, cells: Cells) -> _Sums:
    settings, scores = recipe.settings, values.scores
    threshold = _threshold(settings, recipe.kind) or 0.0
    is_above = scores > (float(logit(threshold)) if recipe.kind == "logits" else threshold)
    outcomes = _outcomes(cells, values.positive, is_above)
    ranking = cells.ranking(scores, values.positive)
    (positive,) = cells.sums(values.positive)
    if values.loss is None or values.probability is None or values.error is None:
        return _Sums(
            cells.census(np.where(scores == scores, 0, np.nan)), positive, outcomes, ranking, None
        )

    bins = unweighted = None
    if settings.binning == "uniform":
        bins = cells.bins(values.probability, values.positive, settings.bins)
    elif not cells.is_by_draw:
        unweighted = cells.unweighted().ranking(scores, np.zeros(cells.size, bool))
    probabilities = _Probabilities(
        cells.mean_with_error(values.loss),
        None if values.loss_difference is None else cells.mean_with_error(values.loss_difference),
        cells.mean_square(values.error),
        cells.sums(values.probability)[0],
        bins,
        unweighted,
    )
    return _Sums(cells.census(values.loss), positive, outcomes, ranking, probabilities)


@record
class Curve(Arrays):
    """What happens if samples at or above each distinct score are called positive.

    Parameters
    ----------
    threshold
        The scores, falling; for logits, their probabilities.
    true_positive, false_positive
        The number, or the weight, of the positive and of the negative samples at or above each.
    precision, recall, false_positive_rate
        At each threshold.
    """

    threshold: Array
    true_positive: Array
    false_positive: Array
    precision: Array
    recall: Array
    false_positive_rate: Array


class BinaryEvaluationResult(Result[_Sums]):
    """The figures of `evaluate_binary`: weighted means over the samples that count.

    With `kind="scores"`, the figures that need probabilities are NaN.

    Examples
    --------
    >>> r = evaluate_binary([0.1, 0.4, 0.5, 0.8], [0, 1, 0, 1], kind="probs")
    >>> r.auc, r.recall
    (0.75, 0.5)
    """

    _HEADLINE = (
        "loss",
        "loss_difference",
        "auc",
        "average_precision",
        "mean_prediction",
        "mean_target",
    )

    def _nothing(self) -> Array:
        return np.full(len(self._weight), np.nan)

    @figure.size
    def loss(self) -> Array:
        """The mean binary cross-entropy, in nats."""
        sums = self._sums.probabilities
        return sums.loss.mean if sums else self._nothing()

    @figure.without_interval
    def loss_stderr(self) -> Array:
        """The standard error of `loss`."""
        sums = self._sums.probabilities
        return sums.loss.stderr if sums else self._nothing()

    @figure
    def loss_difference(self) -> Array | None:
        """This model's loss less the baseline's."""
        sums = self._sums.probabilities
        return sums and sums.loss_difference and sums.loss_difference.mean

    @figure.without_interval
    def loss_difference_stderr(self) -> Array | None:
        """The paired standard error of `loss_difference`."""
        sums = self._sums.probabilities
        return sums and sums.loss_difference and sums.loss_difference.stderr

    @figure.size
    def normalized_loss(self) -> Array:
        """The loss over the entropy of the base rate. NaN with one class."""
        positive, negative = self._sums.outcomes.positive, self._sums.outcomes.negative
        has_both = (positive > 0) & (negative > 0)
        classes = np.where(has_both, [positive, negative], np.nan)
        return self.loss / entropy(classes, axis=0, reduction="none")

    @figure.share
    def auc(self) -> Array:
        """The chance that a positive outranks a negative; a tie counts half. NaN with one class."""
        return self._if_defined(self._sums.ranking.areas.auc)

    @figure.share
    def average_precision(self) -> Array:
        """The mean precision at the score of each positive. NaN without positives."""
        return self._if_defined(self._sums.ranking.areas.average_precision)

    @figure.share
    def brier(self) -> Array:
        """The mean of (probability − target)²."""
        sums = self._sums.probabilities
        return sums.squared_error.mean if sums else self._nothing()

    @property
    def threshold(self) -> float | None:
        """A sample above it is predicted positive. For logits it is a probability."""
        return _threshold(self._settings, self._facts.kind)

    def _at_threshold(self, values: Array) -> Array:
        return self._nothing() if self.threshold is None else self._if_defined(values)

    @figure.share
    def accuracy(self) -> Array:
        """The share of the samples that are on the right side of the threshold."""
        outcomes = self._sums.outcomes
        return self._at_threshold(
            (outcomes.true_positive.total + outcomes.true_negative.total) / outcomes.weight
        )

    @figure.share
    def precision(self) -> Array:
        """The share of the samples above the threshold that are positive."""
        outcomes = self._sums.outcomes
        return self._at_threshold(share(outcomes.true_positive.total, outcomes.predicted_positive))

    @figure.share
    def recall(self) -> Array:
        """The share of the positives that score above the threshold."""
        outcomes = self._sums.outcomes
        return self._at_threshold(share(outcomes.true_positive.total, outcomes.positive))

    @figure.share
    def specificity(self) -> Array:
        """The share of the negatives that do not score above the threshold."""
        outcomes = self._sums.outcomes
        return self._at_threshold(share(outcomes.true_negative.total, outcomes.negative))

    @figure.share
    def f1(self) -> Array:
        """The harmonic mean of precision and recall."""
        outcomes = self._sums.outcomes
        either = outcomes.positive + outcomes.predicted_positive
        return self._at_threshold(share(2 * outcomes.true_positive.total, either))

    @figure.share
    def balanced_accuracy(self) -> Array:
        """The mean of recall and specificity, of the classes that occur."""
        outcomes = self._sums.outcomes
        return np.asarray(
            (self.recall + self.specificity)
            / (np.sign(outcomes.positive) + np.sign(outcomes.negative))
        )

    @figure.correlation
    def mcc(self) -> Array:
        """Matthews' correlation between predictions and labels; 0 if either is constant."""
        outcomes, weight = self._sums.outcomes, self._sums.outcomes.weight
        agreeing = (outcomes.true_positive.total / weight) * (outcomes.true_negative.total / weight)
        differing = (outcomes.false_positive.total / weight) * (
            outcomes.false_negative.total / weight
        )
        of_labels = (outcomes.positive / weight) * (outcomes.negative / weight)
        of_predictions = (outcomes.predicted_positive / weight) * (
            outcomes.predicted_negative / weight
        )
        return self._at_threshold(share(agreeing - differing, np.sqrt(of_labels * of_predictions)))

    @figure.share
    def mean_prediction(self) -> Array:
        """The mean probability of the positive class."""
        sums = self._sums.probabilities
        return sums.prediction.total / self._weight if sums else self._nothing()

    @figure.share
    def mean_target(self) -> Array:
        """The share of the samples that are positive."""
        return np.minimum(self._sums.positive.total / self._weight, 1)

    @figure.without_interval
    def ece(self) -> Array:
        """The expected calibration error: the mean gap between probability and outcome by bin."""
        return self._if_defined(calibration_error(self._binned()[1]))

    @detail
    def reliability(self) -> Reliability:
        """The probability of the positive class against its share, by bin."""
        edges, bins = self._binned()
        return reliability(bins, self._cell, edges[self._cell].copy(), self._facts)

    def _on_scale(self, scores: Array) -> Array:
        return sigmoid(scores) if self._facts.kind == "logits" else scores

    def _binned(self) -> tuple[Array, Bins]:
        return self._stack.shared("bins", self._find_bins)

    def _find_bins(self) -> tuple[Array, Bins]:
        sums, count, cells = self._sums.probabilities, self._settings.bins, len(self._weight)
        if sums and sums.unweighted:
            return quantile_bins(
                self._sums.ranking, sums.unweighted, count, self._on_scale, self._facts.is_weighted
            )
        edges = np.broadcast_to(np.linspace(0, 1, count + 1), (cells, count + 1))
        return edges, sums.bins if sums and sums.bins else Bins(
            *[Sum(np.zeros((cells, count)))] * 6
        )

    def curve(self, max_points: int | None = None) -> Curve:
        """The ROC and precision-recall curves, as arrays. NaN scores are left out.

        Parameters
        ----------
        max_points
            Keeps only so many of the points, at least 24, chosen for drawing on linear or
            logarithmic axes. That is much faster on millions of samples.

        Returns
        -------
        Curve
            Arrays with an entry for each distinct score, from the highest down.

        Examples
        --------
        >>> r = evaluate_binary([0.1, 0.4, 0.5, 0.8], [0, 1, 0, 1], kind="probs")
        >>> r.curve().recall
        array([0.5, 0.5, 1. , 1. ])
        """
        runs = self._sums.ranking.sorted
        if max_points is None:
            scores, false, true = runs.curve(self._cell)
        elif integer("max_points", max_points) < MIN_POINTS:
            raise ValueError(f"max_points is {max_points}; expected at least {MIN_POINTS}")
        else:
            scores, false, true = runs.short_curve(self._cell, max_points)
        with np.errstate(all="ignore"):
            rates = true / (true + false), true / true[-1:], false / false[-1:]
        return Curve(self._on_scale(scores.astype(np.float64)), true, false, *rates)

    def best_threshold(
        self,
        by: str = "f1",
        *,
        min_precision: float = 0,
        min_recall: float = 0,
        min_specificity: float = 0,
    ) -> float:
        """The threshold that maximises a figure, midway between two neighbouring scores.

        Of several that tie, it is the highest. Raises ValueError if none meets the bounds.

        Parameters
        ----------
        by
            The name of any figure that depends on the threshold.
        min_precision
            The lowest precision that is acceptable.
        min_recall
            The lowest recall that is acceptable.
        min_specificity
            The lowest specificity that is acceptable.

        Returns
        -------
        float
            A value for the setting `threshold`.

        Examples
        --------
        >>> r = evaluate_binary([0.1, 0.4, 0.5, 0.8], [0, 1, 0, 1], kind="probs")
        >>> r.best_threshold("recall", min_precision=0.9)
        0.65
        """
        given = {"precision": min_precision, "recall": min_recall, "specificity": min_specificity}
        bounds = {name: number(f"min_{name}", bound, 0, 1) for name, bound in given.items()}
        self._known(by)
        if self.undefined:
            raise ValueError(f"{self.undefined:,} scores are NaN, so no threshold is best")
        scores, false, true = self._sums.ranking.sorted.curve(self._cell)
        best, found = -math.inf, math.nan
        for first in range(0, len(scores), _THRESHOLDS_AT_ONCE):
            some = slice(first, first + _THRESHOLDS_AT_ONCE)
            thresholds = self._thresholds_under(scores, some)
            at_each = self._at_thresholds(false[some], true[some], false[-1], true[-1])
            try:
                values = at_each._value(by)
            except NotKeptError:
                values = None
            if values is None or by in ("count", "undefined"):
                raise ValueError(
                    f"{by} does not depend on the threshold; expected one such as 'f1'"
                )
            is_allowed = ~np.isnan(thresholds)
            for name, bound in bounds.items():
                if bound:
                    is_allowed &= at_each._value(name) >= bound - 1e-12
            top = values.max(initial=-math.inf, where=is_allowed)
            if top > best + 1e-12:  # closer than that is a tie, but for rounding
                best, found = top, thresholds[(is_allowed & (values >= top - 1e-12)).argmax()]
        if math.isnan(found):
            wanted = " and ".join(f"{name} of {bound}" for name, bound in bounds.items() if bound)
            raise ValueError(f"no threshold gives {wanted or 'a prediction'}")
        return float(found)

    def _thresholds_under(self, falling: Array, some: slice) -> Array:
        """For each score, one that it and all before it are above; NaN if there is none."""
        kind, upper = self._facts.kind, falling[some]
        lower = np.concatenate([falling[some.start + 1 : some.stop + 1], [-np.inf]])[: len(upper)]
        with np.errstate(all="ignore"):
            high, low = (self._on_scale(x.astype(np.float64)) for x in (upper, lower))
            floor = np.minimum(high - 1, np.nextafter(upper, -np.inf)) if kind == "scores" else 0
            low = np.where(low == -np.inf, floor, low)
            thresholds = low
            for tried in (low, low / 2 + high / 2):  # the middle may round to the upper score
                cuts = (logit(tried) if kind == "logits" else tried).astype(upper.dtype)
                is_between = (lower <= cuts) & (cuts < upper)
                thresholds = np.where(is_between, tried, np.nan if tried is low else thresholds)
        return thresholds

    def _at_thresholds(
        self, false: Array, true: Array, negative: float, positive: float
    ) -> Result[_Sums]:
        zeros, weight = Sum(np.zeros(len(true))), Sum(np.full(len(true), negative + positive))
        outcomes = Outcomes(Sum(negative - false), Sum(false), Sum(positive - true), Sum(true))
        stack = self._stack.of(
            _Sums(
                Census(weight, weight, zeros, zeros, OMITTED), OMITTED, outcomes, OMITTED, OMITTED
            )
        )
        stack.settings = self._settings._replace(threshold=0.5)  # any: the outcomes are given
        return type(self)(stack, None)

    def _about(self) -> list[tuple[str, str]]:
        rows = [] if self.threshold is None else [("threshold", f"{self.threshold:g}")]
        return rows + (
            [("positive class", str(self._facts.classes[1]))] if self._facts.classes else []
        )

    def _is_printed(self, name: str) -> bool:
        if self._facts.kind != "scores":
            return True
        at_no_threshold = ("auc", "average_precision", "mean_target")
        return name in at_no_threshold if self.threshold is None else name not in _OF_PROBABILITIES

    def _remark(self, name: str) -> str:
        if (
            name in ("auc", "average_precision")
            and self._facts.has_sequences
            and not self._is_group
        ):
            return "pooled over all columns, not their mean"
        return super()._remark(name)


@described_by(MEANINGS)
class BinaryEvaluation(Accumulator[BinaryEvaluationResult]):
    """Accumulates what `evaluate_binary` takes.

    Examples
    --------
    >>> evaluation = BinaryEvaluation()
    >>> evaluation.update([0.1, 0.4], [0, 1], kind="probs")
    >>> evaluation.update([0.5, 0.8], [0, 1])
    >>> evaluation.result().auc
    0.75
    """

    _RESULT, _KINDS = BinaryEvaluationResult, ("logits", "probs", "scores")
    _measure, _summarise = staticmethod(_measure), staticmethod(_summarise)

    def __init__(
        self,
        *,
        threshold: float | None = None,
        bins: int = 15,
        binning: Binning = "uniform",
        intervals: bool = False,
    ) -> None:
        if binning not in ("uniform", "quantile"):
            raise ValueError(f"binning is {binning!r}; expected 'uniform' or 'quantile'")
        threshold = None if threshold is None else number("threshold", threshold)
        super().__init__(
            Settings((), checked_bins(bins), binning, threshold, intervals=bool(intervals))
        )

    @takes(BinaryOptions)
    def update(self, pred: Input, target: Input, **options: Unpack[BinaryOptions]) -> None:
        """Adds a batch of scores.

        Parameters
        ----------
        pred
            A logit, probability or score for each sample. Each element is one, so a multi-label
            model passes its matrix.
        target
            0 and 1, −1 and 1, flags, or the two labels of `classes`. A value between 0 and 1, such
            as a draw or a click rate, counts as that share positive.
        """
        given = options_of(options, BinaryOptions)
        self._add(line_up_numbers(pred, target, given, is_binary=True), given)

    def _questions(self, batch: Batch, *others: Any) -> Questions:
        may_be_negative = (
            batch.classes is None and batch.samples.arrays["target"].dtype.kind in "ifV"
        )
        return super()._questions(batch, *others)._replace(of_negatives=may_be_negative)

    def _empty_batch(self) -> Batch:
        return line_up_numbers(np.empty(0), np.empty(0), Options(), is_binary=True)


@takes(BinaryOptions)
def evaluate_binary(
    pred: Input,
    target: Input,
    *,
    threshold: float | None = None,
    bins: int = 15,
    binning: Binning = "uniform",
    intervals: bool = False,
    **options: Unpack[BinaryOptions],
) -> BinaryEvaluationResult:
    """Judges a binary or multi-label model by its logit, probability or score for each element.

    Parameters
    ----------
    pred
        A logit, probability or score for each sample. Each element is one, so a multi-label model
        passes its matrix.
    target
        0 and 1, −1 and 1, flags, or the two labels of `classes`. A value between 0 and 1, such as a
        draw or a click rate, counts as that share positive.

    Returns
    -------
    BinaryEvaluationResult
        The loss, AUC, calibration, the figures at a threshold, and the curves.

    Examples
    --------
    >>> evaluate_binary([-2.0, 0.5, -1.0, 3.0], [0, 0, 1, 1]).auc
    0.75
    """
    evaluation = BinaryEvaluation(
        threshold=threshold, bins=bins, binning=binning, intervals=intervals
    )
    evaluation.update(pred, target, **options)
    return evaluation.result()

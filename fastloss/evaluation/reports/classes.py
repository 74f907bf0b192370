"""A classifier's or language model's loss, accuracy and calibration."""

import functools
import math
from collections.abc import Iterable
from typing import Any, NamedTuple, Unpack

import numpy as np

from ..._base.arrays import flat, widen
from ..._base.docstrings import described_by
from ..._base.types import Array, Input
from ..._binding.options import integer, positive
from ..._losses.softmax import log_softmax
from ..._sources.columns import objects
from ..._sources.rows import map_rows
from ..accumulator import Accumulator, checked_bins
from ..figures import Figure, detail, figure
from ..inputs import Batch, Part, line_up_rows
from ..options import EvaluationOptions, Options, Settings, options_of, takes
from ..parameters import MEANINGS
from ..rows import FLAG, SCORE, capped
from ..run import Recipe
from ..summaries.base import Models, Record, summary
from ..summaries.cells import Bins, Cells, Census
from ..summaries.keyed import ByKey
from ..summaries.means import Mean
from ..summaries.ranking import Ranking
from ..summaries.sums import Sum
from .by_class import MANY_CLASSES, ClassResult, Coded, Predictions, check_confusion
from .reliability import Reliability, calibration_error, reliability


class _Values(NamedTuple):
    loss: Array
    loss_difference: Array | None
    target: Array
    prediction: Array
    rank: Array
    confidence: Array
    entropy: Array
    brier: Array
    is_tied: Array
    scores: Array | None  # by class and sample, for the setting `auc`


def _scores_by_class(recipe: Recipe, part: Part, model: str) -> Array:
    """They rank as the probabilities do. Rows that sum to 1 stay as they are, ties included."""

    def of_block(_: Any, block: list[Array], counted: Array | None) -> list[Array]:
        rows = widen(block[0])
        if recipe.kind == "logits":
            return [log_softmax(rows, temperature=recipe.temperature)]
        if recipe.temperature != 1:
            return [log_softmax(np.log(rows, dtype=np.float64), temperature=recipe.temperature)]
        sums = rows.sum(-1, np.result_type(rows, np.float32), keepdims=True)
        return [rows / np.where(np.abs(sums - 1) < 1e-4, 1, sums)]

    (scores,) = map_rows(of_block, [part.arrays[model]], part.counted, [0])
    return flat(np.moveaxis(scores, -1, 0))


def _measure(recipe: Recipe, part: Part) -> list[_Values]:
    dtypes = None, None, None, None, None, None, FLAG, FLAG
    found, target = [], flat(widen(part.arrays["target"]))
    for model in recipe.models:
        (results,) = SCORE(
            part, [model], recipe.kind, dtypes, recipe.temperature, ranks_impossible_last=True
        )
        log_prob, prediction, rank, confidence, entropy, brier, _, is_tied = map(
            np.ndarray.ravel, results
        )
        loss = np.subtract(0, capped(log_prob, recipe.eps), out=log_prob)
        scores = _scores_by_class(recipe, part, model) if recipe.settings.auc else None
        found.append(
            _Values(
                loss, None, target, prediction, rank, confidence, entropy, brier, is_tied, scores
            )
        )
    if len(found) > 1:
        found[0] = found[0]._replace(loss_difference=found[0].loss - found[1].loss)
    return found


@summary
class _Sums(Record):
    census: Census
    loss: Mean
    loss_difference: Mean | None
    entropy: Sum
    brier: Sum
    ties: Sum
    top_k: Models[Sum]
    bins: Bins
    predictions: Predictions
    rankings: ByKey[Ranking] | None


def _summarise(recipe: Recipe, values: _Values, cells: Cells) -> _Sums:
    settings, width, is_right = recipe.settings, recipe.width, values.rank == 0
    census, classes = cells.census(values.loss), np.arange(width)
    prediction = Coded(
        values.prediction, classes, may_be_negative=bool(census.undefined.total.any())
    )
    predictions = Predictions.of(
        cells, Coded(values.target, classes), prediction, settings.confusion
    )
    rankings = None
    if (scores := values.scores) is not None:
        is_label = (values.target == classes[:, None]).reshape(-1)
        each_class = cells.repeated(width)
        rankings = each_class.by_key(
            classes.astype(np.int32).repeat(cells.size),
            classes,
            lambda finer: finer.ranking(scores, is_label),
        )
    entropy, brier = cells.sums(values.entropy, values.brier)
    top_k = [
        predictions.right if k == 1 else cells.sums(values.rank < min(k, width))[0]
        for k in settings.top_k
    ]
    return _Sums(
        census,
        cells.mean_with_error(values.loss),
        None if values.loss_difference is None else cells.mean_with_error(values.loss_difference),
        entropy,
        brier,
        cells.counts(values.is_tied),
        Models(*top_k),
        cells.bins(values.confidence, is_right, settings.bins),
        predictions,
        rankings,
    )


class EvaluationResult(ClassResult[_Sums]):
    """The figures of `evaluate`: weighted means over the samples that count, in nats.

    Examples
    --------
    >>> evaluate([[2.0, 0.0], [2.0, 0.0]], [0, 1]).accuracy
    0.5
    """

    _HEADLINE = ("loss", "loss_difference", "perplexity", "accuracy", "macro_f1", "auc", "ece")

    @figure.size
    def loss(self) -> Array:
        """The mean cross-entropy."""
        return self._sums.loss.mean

    @figure.without_interval
    def loss_stderr(self) -> Array:
        """The standard error of `loss`."""
        return self._sums.loss.stderr

    @figure
    def loss_difference(self) -> Array | None:
        """This model's loss less the baseline's."""
        return self._sums.loss_difference and self._sums.loss_difference.mean

    @figure.without_interval
    def loss_difference_stderr(self) -> Array | None:
        """The paired standard error of `loss_difference`."""
        return self._sums.loss_difference and self._sums.loss_difference.stderr

    @figure.without_interval
    def total_loss(self) -> Array:
        """The summed cross-entropy."""
        return self._sums.loss.sum

    @figure.size
    def perplexity(self) -> Array:
        """exp(loss)."""
        return np.exp(self._sums.loss.mean)

    @figure.count
    def ties(self) -> Array:
        """The number of samples whose top is shared, which is common in bfloat16."""
        return self._sums.ties.total.astype(np.int64)

    @figure.size
    def entropy(self) -> Array:
        """The mean entropy of the predicted probabilities."""
        return self._sums.entropy.total / self._weight

    @figure.size
    def brier(self) -> Array:
        """The mean of Σ (p − one-hot)², never halved."""
        return self._sums.brier.total / self._weight

    @figure.without_interval
    def ece(self) -> Array:
        """The expected calibration error: the mean gap between confidence and accuracy by bin."""
        return self._if_defined(calibration_error(self._sums.bins))

    @figure.share
    def auc(self) -> Array | None:
        """With `auc=True`, the mean AUC against the rest of the classes that occur as labels."""
        rankings = self._sums.rankings
        return self._mean_area(rankings.sums.areas.auc) if rankings else None

    @figure.share
    def average_precision(self) -> Array | None:
        """With `auc=True`, the mean average precision of those classes."""
        rankings = self._sums.rankings
        return self._mean_area(rankings.sums.areas.average_precision) if rankings else None

    def _mean_area(self, areas: Array) -> Array:
        assert self._sums.rankings is not None
        return self._if_defined(
            self._sums.rankings.mean(areas, self._sums.rankings.sums.has_positives)
        )

    def _top_k(self, place: int) -> Array:
        return np.minimum(self._sums.top_k.each[place].total / self._weight, 1)

    @classmethod
    def _figures_of_settings(cls, settings: Settings) -> dict[str, Figure[Any]]:
        return {
            f"top_{k}_accuracy": figure.share(lambda result, place=place: result._top_k(place))  # type: ignore[misc]
            for place, k in enumerate(settings.top_k)
        }

    @detail
    def top_k_accuracy(self) -> dict[int, float]:
        """For each k of `top_k`, the share of the samples whose label is among the k best."""
        return {k: self._value(f"top_{k}_accuracy") for k in self._settings.top_k}

    @detail
    def reliability(self) -> Reliability:
        """Confidence against accuracy, over bins of equal width."""
        edges = np.linspace(0, 1, self._settings.bins + 1)
        return reliability(self._sums.bins, self._cell, edges, self._facts)

    def bits_per_byte(self, n_bytes: float) -> float:
        """Compares models whose tokenizers differ: total_loss / (log 2 · n_bytes).

        Parameters
        ----------
        n_bytes
            The size of the text that was scored.

        Returns
        -------
        float
            The bits that the model needs for each byte.

        Examples
        --------
        >>> evaluate([[0.0, 0.0]] * 4, [0, 1, 1, 0]).bits_per_byte(2)
        2.0
        """
        return self.total_loss / math.log(2) / positive("n_bytes", n_bytes)

    @functools.cached_property
    def _names(self) -> Array:
        classes = self._facts.classes
        return np.arange(self._facts.width) if classes is None else objects(classes)

    def _classes(self) -> tuple[Array, Array]:
        return np.arange(self._facts.width), self._names

    def _areas_by_class(self) -> tuple[Array, ...]:
        rankings = self._sums.rankings
        if rankings is None:
            return ()
        unless_undefined = np.nan if self.undefined else 1
        return tuple(
            self._by_class(rankings, x, np.nan) * unless_undefined for x in rankings.sums.areas
        )

    def _is_of_vocabulary(self) -> bool:
        return self._facts.width > MANY_CLASSES

    def _is_printed(self, name: str) -> bool:
        is_language_model = self._is_of_vocabulary() or self._facts.is_shifted
        if name in ("perplexity", "total_loss"):
            return is_language_model
        if name in ("balanced_accuracy", "macro_f1", "mean_iou", "mcc", "kappa"):
            return not is_language_model
        if name.startswith("top_"):
            return 1 < int(name.split("_")[1]) < self._facts.width
        return name != "ties" or self.ties > 0


@described_by(MEANINGS)
class Evaluation(Accumulator[EvaluationResult]):
    """Accumulates what `evaluate` takes, so that every sample weighs the same in any batch.

    Examples
    --------
    >>> evaluation = Evaluation(top_k=(1, 2))
    >>> evaluation.update([[2.0, 1.0, 0.0]], [0])
    >>> evaluation.update([[2.0, 1.0, 0.0]] * 3, [1, 1, 2])
    >>> evaluation.result().top_k_accuracy
    {1: 0.25, 2: 0.75}
    """

    _RESULT, _KINDS = EvaluationResult, ("logits", "probs")
    _measure, _summarise = staticmethod(_measure), staticmethod(_summarise)

    def __init__(
        self,
        top_k: Iterable[int] | int = (1, 5),
        bins: int = 15,
        *,
        confusion: bool = False,
        auc: bool = False,
        intervals: bool = False,
    ) -> None:
        ranks = tuple(
            integer("top_k", k) for k in (top_k if isinstance(top_k, Iterable) else [top_k])
        )
        if min(ranks, default=1) < 1:
            raise ValueError(f"top_k is {ranks}; expected ranks of at least 1")
        super().__init__(
            Settings(
                ranks,
                checked_bins(bins),
                confusion=bool(confusion),
                auc=bool(auc),
                intervals=bool(intervals),
            )
        )

    @takes(EvaluationOptions)
    def update(self, logits: Input, target: Input, **options: Unpack[EvaluationOptions]) -> None:
        """Adds a batch. The first axis of a target with several counts sequences."""
        if target is None:
            raise TypeError("target is None; expected labels")
        given = options_of(options, EvaluationOptions)
        batch = line_up_rows({"logits": logits}, target, given)
        if self._settings.confusion:
            check_confusion(batch.width)
        if self._settings.auc and batch.width > MANY_CLASSES:
            raise ValueError(
                f"auc ranks each of {batch.width:,} classes; the limit is {MANY_CLASSES:,}"
            )
        self._add(batch, given)

    def _empty_batch(self) -> Batch:
        return line_up_rows({"logits": np.empty((0, 0))}, np.empty(0), Options())


@takes(EvaluationOptions)
def evaluate(
    logits: Input,
    target: Input,
    *,
    top_k: Iterable[int] | int = (1, 5),
    bins: int = 15,
    confusion: bool = False,
    auc: bool = False,
    intervals: bool = False,
    **options: Unpack[EvaluationOptions],
) -> EvaluationResult:
    """Judges a classifier or a language model by its logits or probabilities.

    Returns
    -------
    EvaluationResult
        The loss, perplexity, accuracy, calibration, and the figures of each class.

    Examples
    --------
    >>> evaluate([[0.0, 0.0], [0.0, 0.0]], [0, 1]).perplexity
    2.0
    """
    evaluation = Evaluation(top_k, bins, confusion=confusion, auc=auc, intervals=intervals)
    evaluation.update(logits, target, **options)
    return evaluation.result()

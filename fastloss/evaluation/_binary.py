"""The loss, ranking and calibration of one score per sample: binary and multi-label models."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .._base.arrays import widen
from .._base.errors import BadValueError
from .._base.types import Array, Input
from .._binding.job import Variable
from .._binding.options import number
from .._losses.binary import binary_cross_entropy, binary_cross_entropy_with_logits, logit, sigmoid
from .._losses.entropy import entropy
from ._accumulator import Accumulator, checked_bins
from ._cells import Cells, bins_of, summarise
from ._labels import positives_of
from ._ranking import Sorted, areas, quantiles
from ._report import GroupedResult, Reliability, calibration, share
from ._samples import Kind, Samples, line_up_elements
from ._streaming import Measure, measure_block
from ._summaries import Column, Key, State, Table

Binning = Literal["uniform", "quantile"]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class BinaryEvaluationResult(GroupedResult):
    """Weighted means over the samples that count. `reliability` is that of the positive class."""

    loss: float
    loss_stderr: float
    normalized_loss: float
    auc: float
    average_precision: float
    brier: float
    accuracy: float
    precision: float
    recall: float
    f1: float
    mean_prediction: float
    mean_target: float
    ece: float
    reliability: Reliability
    loss_difference: float | None = None
    loss_difference_stderr: float | None = None

    _PRINTED_BY_GROUP = (
        "loss",
        "auc",
        "average_precision",
        "mean_prediction",
        "mean_target",
        "loss_difference",
        "loss_difference_stderr",
    )

    def _rows(self) -> Iterable[tuple[str, Any]]:
        yield from super()._rows()
        yield from self._rows_of(
            "loss", "loss_difference", "normalized_loss", "auc", "average_precision", "brier"
        )
        yield from self._rows_of(
            "accuracy", "precision", "recall", "f1", "mean_prediction", "mean_target", "ece"
        )


def _losses(name: str, scores: Any, positive: Array, counted: Array | None, kind: Kind) -> Array:
    loss = binary_cross_entropy if kind == "probs" else binary_cross_entropy_with_logits
    try:
        return loss(scores, positive, sample_weight=counted, reduction="none")
    except BadValueError as error:
        raise BadValueError(name, *error.args[1:]) from None


def _summarise(threshold: float, bins: int, kind: Kind, part: Samples) -> State:
    positive, counted = positives_of(part["target"], part.counted, part.ignore_index)
    scores = widen(part["pred"])
    if kind == "probs":
        losses, probabilities = _losses("pred", scores, positive, counted, kind), scores
        errors = np.subtract(scores, positive, dtype=losses.dtype)
    else:  # the loss's gradient is p − y, with all its digits
        variable, probabilities = Variable(scores), sigmoid(scores)
        losses, errors = _losses("pred", variable, positive, counted, kind), variable.gradient
    keys = (
        bins_of(probabilities, bins),
        Key(positive, 2),
        Key(scores > (threshold if kind == "probs" else float(logit(threshold))), 2),
    )
    differences = None
    if "baseline" in part:
        differences = losses - _losses("baseline", part["baseline"], positive, counted, kind)

    def of(cells: Cells) -> State:
        counts = [Column(None, 0)] * ("sample_weight" in part)
        outcomes = cells.table([Column(probabilities), Column(), *counts], *keys)
        state = {
            "loss": cells.mean(losses),
            "undefined": cells.undefined(losses),
            "sums": cells.table([Column(errors, power=2), Column(positive)]),
            "outcomes": outcomes if counts else Table(outcomes.cells[[0, 1, 1]]),
            "ranking": cells.ranking(scores, positive),
        }
        return state if differences is None else state | {"difference": cells.mean(differences)}

    return summarise(part, counted, of)


class BinaryEvaluation(Accumulator):
    """Accumulates scores and 0/1 targets. A sample is predicted positive above `threshold`.

    >>> evaluation = BinaryEvaluation()
    >>> evaluation.update([0.1, 0.4], [0, 1], kind="probs")
    >>> evaluation.update([0.5, 0.8], [0, 1])
    >>> evaluation.result().auc
    0.75
    """

    SETTINGS = ("threshold", "bins", "binning")

    def __init__(
        self, *, threshold: float = 0.5, bins: int = 15, binning: Binning = "uniform"
    ) -> None:
        self.threshold, self.bins = number("threshold", threshold, 0, 1), checked_bins(bins)
        if binning not in ("uniform", "quantile"):
            raise ValueError(f"binning is {binning!r}; expected 'uniform' or 'quantile'")
        self.binning = binning
        super().__init__()

    def _measure(self, kind: Kind) -> Measure:
        return Measure(
            functools.partial(_summarise, self.threshold, self.bins, kind),
            4 * self.bins,
            "the figures per bin",
        )

    def update(
        self,
        pred: Input,
        target: Input,
        *,
        kind: Kind | None = None,
        baseline: Input | None = None,
        mask: Input | None = None,
        ignore_index: int = -100,
        sample_weight: Input | None = None,
        groups: Input | None = None,
        progress: bool = False,
    ) -> None:
        """Adds a batch. `baseline` holds another model's scores, of the same kind."""
        arrays = {"pred": pred, "target": target, "baseline": baseline}
        batch = line_up_elements(
            arrays, ignore_index=ignore_index, mask=mask, sample_weight=sample_weight, groups=groups
        )
        questions = self._questions(batch, ["pred", "baseline"], kind, 0)
        self._add(batch, self._measure(questions.kind), questions, progress)

    def _state_of_nothing(self) -> State:
        nothing = Samples(dict.fromkeys(["pred", "target"], np.empty(0)), (0,), (0,))
        return measure_block(self._measure("logits"), nothing)

    def _probabilities(self, scores: Array) -> Array:
        return scores if self._facts.get("kind") == "probs" else sigmoid(scores)

    def _quantile_bins(self, negatives: Sorted, positives: Sorted, count: float) -> list[Array]:
        """The edges, and by bin the samples, weight, weighted probability and positive weight."""
        if not len(negatives.scores) + len(positives.scores):
            return [np.full(self.bins + 1, np.nan), *np.zeros((4, self.bins))]
        below, above, fractions = quantiles(negatives, positives, np.linspace(0, 1, self.bins + 1))
        low, high = (self._probabilities(x.astype(np.float64)) for x in (below, above))
        both = negatives, positives
        false, true = (np.diff(x.weight_up_to(below[1:]), prepend=0) for x in both)
        stated = sum(x.weight_up_to(below[1:], self._probabilities(x.scores)) for x in both)
        kept = np.diff(sum(np.searchsorted(x.scores, below[1:], "right") for x in both), prepend=0)
        # Thinned scores stand for more samples than there are of them.
        counts = (
            kept if kept.sum() == count else np.round((false + true) * count / (false + true).sum())
        )
        return [
            low + (high - low) * fractions,
            counts,
            false + true,
            np.diff(stated, prepend=0),
            true,
        ]

    def _figures(self, state: State) -> dict[str, Any]:
        loss, (squares, positive) = state["loss"], state["sums"].cells
        stated, weights, counts = state["outcomes"].cells  # by group, bin, target and prediction
        (true_negative, false_positive), (false_negative, true_positive) = weights.sum(1).transpose(
            1, 2, 0
        )
        rate, unless_nan = positive / loss.weight, np.where(np.isnan(squares), np.nan, 1)
        bins = [
            np.linspace(0, 1, self.bins + 1),
            *(x.sum((2, 3)) for x in (counts, weights, stated)),
            weights[:, :, 1].sum(2),
        ]
        ranked, quantile_bins = [], []
        for classes, count in zip(
            state["ranking"].by_group(), state["count"].cells[0], strict=True
        ):
            ranked.append(areas(*classes))
            if self.binning == "quantile":
                quantile_bins.append(
                    self._quantile_bins(classes[0].without_nan(), classes[1].without_nan(), count)
                )
        if quantile_bins:
            bins = list(map(np.array, zip(*quantile_bins, strict=True)))
        auc, average_precision = np.transpose(ranked) * unless_nan
        base_rate = np.stack([positive, np.maximum(loss.weight - positive, 0)], -1)
        figures = {
            "loss": loss.mean,
            "loss_stderr": loss.stderr,
            "normalized_loss": np.where(
                rate % 1 > 0, loss.mean / entropy(base_rate, reduction="none"), np.nan
            ),
            "auc": auc,
            "average_precision": average_precision,
            "brier": squares / loss.weight,
            "accuracy": (true_positive + true_negative) / loss.weight,
            "precision": share(true_positive, true_positive + false_positive) * unless_nan,
            "recall": share(true_positive, true_positive + false_negative) * unless_nan,
            "f1": share(2 * true_positive, 2 * true_positive + false_positive + false_negative)
            * unless_nan,
            "mean_prediction": stated.sum((1, 2, 3)) / loss.weight * unless_nan,
            "mean_target": rate,
        }
        if "difference" in state:
            difference = state["difference"]
            figures |= {
                "loss_difference": difference.mean,
                "loss_difference_stderr": difference.stderr,
            }
        return figures | calibration(*bins, unless_nan == 1)  # type: ignore[call-arg]

    def result(self) -> BinaryEvaluationResult:
        return self._result(BinaryEvaluationResult, self._figures, self._state)

    def _curves(self, points: int = 400) -> tuple[Array, Array]:
        """The weight of the false and of the true positives, at thresholds that fall."""
        ((negatives, positives),) = (self._state or self._state_of_nothing())["ranking"].by_group()
        negatives, positives = negatives.without_nan(), positives.without_nan()
        spread = np.r_[np.linspace(0, 1, points), 1 - np.geomspace(1e-4, 1, points)]
        picked = [
            x.scores[(spread * (len(x.scores) - 1)).astype(int)]
            for x in (negatives, positives)
            if len(x.scores)
        ]
        scores = np.unique(np.concatenate([negatives.scores[:0], *picked]))
        limits = np.r_[np.inf, np.nextafter(scores, -np.inf)[::-1]].astype(scores.dtype)
        false, true = (x.weight_up_to(limits) for x in (negatives, positives))
        return false[0] - false, true[0] - true


def evaluate_binary(
    pred: Input,
    target: Input,
    *,
    threshold: float = 0.5,
    bins: int = 15,
    binning: Binning = "uniform",
    kind: Kind | None = None,
    baseline: Input | None = None,
    mask: Input | None = None,
    ignore_index: int = -100,
    sample_weight: Input | None = None,
    groups: Input | None = None,
    progress: bool = False,
) -> BinaryEvaluationResult:
    """The result of a `BinaryEvaluation` of these arrays, which hold one score per element.

    >>> evaluate_binary([-2.0, 0.5, -1.0, 3.0], [0, 0, 1, 1]).auc
    0.75
    """
    evaluation = BinaryEvaluation(threshold=threshold, bins=bins, binning=binning)
    evaluation.update(
        pred,
        target,
        kind=kind,
        baseline=baseline,
        mask=mask,
        ignore_index=ignore_index,
        sample_weight=sample_weight,
        groups=groups,
        progress=progress,
    )
    return evaluation.result()

"""A classifier's or language model's loss, accuracy and calibration."""

import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.arrays import flat
from .._base.types import Array, Input
from .._binding.options import integer, positive
from ._accumulator import Accumulator, checked_bins
from ._cells import Cells, bins_of, summarise
from ._report import GroupedResult, Reliability, Report, calibration, share
from ._rows import FLAG, SCORE
from ._samples import Kind, Samples, line_up_rows, required
from ._streaming import Measure, measure_block
from ._summaries import Column, Key, State, Table


@dataclass(frozen=True, repr=False, eq=False)
class PerClass(Report):
    """An entry for each column. A share of no samples is 0."""

    support: Array
    precision: Array
    recall: Array
    f1: Array
    iou: Array


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class EvaluationResult(GroupedResult):
    """Means over the samples that count, in nats. `ties` counts those with a shared top."""

    loss: float
    loss_stderr: float
    total_loss: float
    perplexity: float
    accuracy: float
    top_k_accuracy: dict[int, float]
    ties: int
    entropy: float
    brier: float
    ece: float
    reliability: Reliability
    macro_f1: float
    mean_iou: float
    per_class: PerClass
    confusion: Array | None = None

    _PRINTED_BY_GROUP = ("loss", "accuracy", "macro_f1", "ece")

    def bits_per_byte(self, n_bytes: float) -> float:
        """The total loss in bits, over the size of the text that was scored."""
        return self.total_loss / math.log(2) / positive("n_bytes", n_bytes)

    def _top_k(self) -> dict[str, float]:
        return {f"top_{k}_accuracy": value for k, value in self.top_k_accuracy.items()}

    def _figures(self) -> dict[str, Any]:
        return super()._figures() | self._top_k()

    def _rows(self) -> Iterable[tuple[str, Any]]:
        yield from super()._rows()
        yield from self._rows_of("loss", "total_loss", "perplexity", "accuracy")
        yield from self._top_k().items()
        yield from self._rows_of("ties", "entropy", "brier", "ece")
        if self.confusion is not None:
            yield from self._rows_of("macro_f1", "mean_iou")
            lines = np.array2string(self.confusion, max_line_width=200).splitlines()
            yield from zip(["confusion", *[""] * len(lines)], lines, strict=False)


def _summarise(
    top_k: tuple[int, ...],
    bins: int,
    confusion: bool,
    kind: Kind,
    temperature: float,
    part: Samples,
) -> State:
    dtypes = None, None, None, None, None, None, FLAG, FLAG
    log_prob, prediction, rank, confidence, entropy, brier, counted, tied = SCORE(
        part, kind, dtypes, temperature=temperature, ranks_impossible_last=True
    )
    width, right = part["logits"].shape[-1], Key(rank == 0, 2)
    label, predicted = Key(flat(part["target"]), width), Key(prediction, width)
    hits = [Column(rank < min(k, width)) for k in top_k]

    def of(cells: Cells) -> State:
        counts = [Column(None, 0)] * ("sample_weight" in part)
        state: State = {
            "log_prob": cells.mean(log_prob),
            "undefined": cells.undefined(log_prob),
            "sums": cells.table([Column(entropy), Column(brier), Column(tied, 0)]),
            "bins": cells.table(
                [Column(confidence), Column(), *counts], bins_of(confidence, bins), right
            ),
            "labels": cells.table([Column()], label, right),
            "predictions": cells.table([Column()], predicted),
        }
        if not counts:
            state["bins"] = Table(state["bins"].cells[[0, 1, 1]])
        state |= {f"top {k}": cells.table([column]) for k, column in zip(top_k, hits, strict=True)}
        return state | (
            {"confusion": cells.table([Column()], label, predicted)} if confusion else {}
        )

    return summarise(part, counted, of)


class Evaluation(Accumulator):
    """Accumulates batches so that every sample weighs the same, however the batches were cut.

    >>> evaluation = Evaluation(top_k=(1, 2))
    >>> evaluation.update([[2.0, 1.0, 0.0]], [0])
    >>> evaluation.update([[2.0, 1.0, 0.0]] * 3, [1, 1, 2])
    >>> evaluation.result().top_k_accuracy
    {1: 0.25, 2: 0.75}
    """

    SETTINGS = ("top_k", "bins", "confusion")

    def __init__(
        self, top_k: Iterable[int] | int = (1, 5), bins: int = 15, *, confusion: bool = False
    ) -> None:
        ranks = top_k if isinstance(top_k, Iterable) else [top_k]
        self.top_k = tuple(integer("top_k", k) for k in ranks)
        self.bins, self.confusion = checked_bins(bins), bool(confusion)
        if min(self.top_k, default=1) < 1:
            raise ValueError(f"top_k is {self.top_k}; expected ranks of at least 1")
        super().__init__()

    def _measure(self, kind: Kind, temperature: float, width: int) -> Measure:
        of_part = functools.partial(
            _summarise, self.top_k, self.bins, self.confusion, kind, temperature
        )
        if self.confusion:
            return Measure(
                of_part, max(width**2, 2 * self.bins), f"the confusion matrix of {width:,} classes"
            )
        return Measure(of_part, 2 * max(width, self.bins), "the figures per class and bin")

    def update(
        self,
        logits: Input,
        target: Input,
        *,
        axis: int = -1,
        ignore_index: int = -100,
        temperature: float = 1.0,
        kind: Kind | None = None,
        shift: int | None = None,
        mask: Input | None = None,
        classes: Input | None = None,
        sample_weight: Input | None = None,
        groups: Input | None = None,
        progress: bool = False,
    ) -> None:
        """Adds a batch. The first axis of a target with several counts sequences."""
        batch = line_up_rows(
            {"logits": logits},
            required(target),
            axis=axis,
            ignore_index=ignore_index,
            shift=shift,
            classes=classes,
            mask=mask,
            sample_weight=sample_weight,
            groups=groups,
        )
        questions = self._questions(batch, ["logits"], kind, shift)
        self._add(
            batch, self._measure(questions.kind, temperature, batch.width), questions, progress
        )

    def _state_of_nothing(self) -> State:
        nothing = Samples({"logits": np.empty((0, 0)), "target": np.empty(0)}, (0,), (0,))
        return measure_block(self._measure("logits", 1.0, 0), nothing)

    def _figures(self, state: State) -> dict[str, Any]:
        log_prob = state["log_prob"]
        weight, (entropy, brier, ties) = log_prob.weight, state["sums"].cells
        confidence, in_bin, count = state["bins"].cells
        (labels,), (predicted,) = state["labels"].cells, state["predictions"].cells
        support, hits = labels.sum(2), labels[..., 1]
        either = support + predicted
        f1, iou, occurring = (
            share(2 * hits, either),
            share(hits, either - hits),
            np.count_nonzero(either, 1),
        )
        whole = np.float64 if self._is_weighted else np.int64
        per_class = support.astype(whole), share(hits, predicted), share(hits, support), f1, iou
        top_k = [(state[f"top {k}"].cells[0] / weight).tolist() for k in self.top_k]
        figures = {
            "loss": 0 - log_prob.mean,
            "loss_stderr": log_prob.stderr,
            "total_loss": 0 - log_prob.total,
            "perplexity": np.exp(-log_prob.mean),
            "accuracy": hits.sum(1) / weight,
            "top_k_accuracy": [
                {k: x[i] for k, x in zip(self.top_k, top_k, strict=True)}
                for i in range(len(weight))
            ],
            "ties": ties.astype(np.int64),
            "entropy": entropy / weight,
            "brier": brier / weight,
            "macro_f1": f1.sum(1) / occurring,
            "mean_iou": iou.sum(1) / occurring,
            "per_class": list(map(PerClass, *per_class, strict=False)),
        }
        if self.confusion:
            figures["confusion"] = list(state["confusion"].cells[0].astype(whole))
        edges, is_defined = np.linspace(0, 1, self.bins + 1), ~np.isnan(entropy)
        return figures | calibration(
            edges, count.sum(2), in_bin.sum(2), confidence.sum(2), in_bin[..., 1], is_defined
        )

    def result(self) -> EvaluationResult:
        return self._result(EvaluationResult, self._figures, self._state)


def evaluate(
    logits: Input,
    target: Input,
    *,
    top_k: Iterable[int] | int = (1, 5),
    bins: int = 15,
    confusion: bool = False,
    axis: int = -1,
    ignore_index: int = -100,
    temperature: float = 1.0,
    kind: Kind | None = None,
    shift: int | None = None,
    mask: Input | None = None,
    classes: Input | None = None,
    sample_weight: Input | None = None,
    groups: Input | None = None,
    progress: bool = False,
) -> EvaluationResult:
    """The result of an `Evaluation` of these arrays. Memory maps stream; Dask arrays run on Dask.

    >>> evaluate([[0.0, 0.0], [0.0, 0.0]], [0, 1]).perplexity
    2.0
    """
    evaluation = Evaluation(top_k, bins, confusion=confusion)
    evaluation.update(
        logits,
        target,
        axis=axis,
        ignore_index=ignore_index,
        temperature=temperature,
        kind=kind,
        shift=shift,
        mask=mask,
        classes=classes,
        sample_weight=sample_weight,
        groups=groups,
        progress=progress,
    )
    return evaluation.result()

"""One model's loss, accuracy and calibration, accumulated over batches."""

import functools
import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._core import integer, positive
from .._types import Array, Input
from ._report import Report, with_error
from ._scores import score
from ._streaming import State, add, measure_all
from ._summaries import Sequences

MAX_BINS = 10_000


@dataclass(frozen=True, repr=False, eq=False)
class Reliability(Report):
    """Bin i holds the confidences in (edges[i], edges[i + 1]]. An empty bin's means are NaN."""

    edges: Array
    count: Array
    confidence: Array
    accuracy: Array

    def _rows(self) -> Iterable[tuple[str, Any]]:
        yield "bin", f"{'count':>10}  confidence  accuracy"
        for i, count in enumerate(self.count):
            means = f"{self.confidence[i]:10.4f}  {self.accuracy[i]:8.4f}" if count else ""
            yield f"{self.edges[i]:.3f}–{self.edges[i + 1]:.3f}", f"{count:10}  {means}"


@dataclass(frozen=True, repr=False, eq=False)
class EvaluationResult(Report):
    """Means over the samples that count, in nats. `ties` counts those with a shared top."""

    count: int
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

    def bits_per_byte(self, n_bytes: float) -> float:
        """The total loss in bits, over the size of the text that was scored."""
        return self.total_loss / math.log(2) / positive("n_bytes", n_bytes)

    def _rows(self) -> Iterable[tuple[str, Any]]:
        yield "count", self.count
        yield "loss", with_error(self.loss, self.loss_stderr)
        yield from (
            (name, getattr(self, name)) for name in ("total_loss", "perplexity", "accuracy")
        )
        yield from ((f"top_{k}_accuracy", value) for k, value in self.top_k_accuracy.items())
        yield from ((name, getattr(self, name)) for name in ("ties", "entropy", "brier", "ece"))


def _measure(
    top_k: tuple[int, ...],
    bins: int,
    options: dict[str, Any],
    arrays: dict[str, Array],
    start: tuple[int, ...],
) -> State:
    scores = score(arrays["logits"], arrays["target"], **options)
    predicts = scores.prediction >= 0
    # Samples without a confidence fall in an extra first bin, which is dropped.
    places = np.ceil(np.fmax(scores.confidence, 0, dtype=np.float64) * bins).astype(np.intp).ravel()
    by_outcome = np.bincount(
        2 * places + (scores.rank == 0).ravel(), minlength=2 * bins + 2
    ).reshape(-1, 2)[1:]
    return {
        "loss": Sequences.of(-scores.log_prob, scores.valid, sum(start[:1])),
        "top_k": np.array(
            [np.count_nonzero(predicts & (scores.rank < k)) for k in top_k], np.int64
        ),
        "ties": int(np.count_nonzero(scores.tied)),
        "entropy": float(scores.entropy.sum(dtype=np.float64)),
        "brier": float(scores.brier.sum(dtype=np.float64)),
        "bin_count": by_outcome.sum(1),
        "bin_right": by_outcome[:, 1],
        "bin_confidence": np.bincount(places, scores.confidence.ravel(), bins + 1)[1:],
    }


class Evaluation:
    """Accumulates batches so that every sample weighs the same, however the batches were cut.

    >>> evaluation = Evaluation(top_k=(1, 2))
    >>> evaluation.update([[2.0, 1.0, 0.0]], [0])
    >>> evaluation.update([[2.0, 1.0, 0.0]] * 3, [1, 1, 2])
    >>> evaluation.result().top_k_accuracy
    {1: 0.25, 2: 0.75}
    """

    def __init__(self, top_k: Iterable[int] | int = (1, 5), bins: int = 15) -> None:
        self.top_k = tuple(
            integer("top_k", k) for k in (top_k if isinstance(top_k, Iterable) else [top_k])
        )
        self.bins = integer("bins", bins)
        if min(self.top_k, default=1) < 1:
            raise ValueError(f"top_k is {self.top_k}; expected ranks of at least 1")
        if not 1 <= self.bins <= MAX_BINS:
            raise ValueError(f"bins is {bins}; expected between 1 and {MAX_BINS}")
        self._state: State = {}
        self.update(np.empty((0, 1)), np.empty(0))

    def update(
        self,
        logits: Input,
        target: Input,
        *,
        axis: int = -1,
        ignore_index: int = -100,
        temperature: float = 1.0,
        progress: bool = False,
    ) -> None:
        """Adds a batch. The first axis of a target with several counts sequences."""
        options = {"axis": axis, "ignore_index": ignore_index, "temperature": temperature}
        measure = functools.partial(_measure, self.top_k, self.bins, options)
        self._state = add(
            self._state, measure_all(measure, {"logits": logits, "target": target}, axis, progress)
        )

    def merge(self, other: "Evaluation") -> Self:
        """Adds what another accumulator with the same settings has seen."""
        if not isinstance(other, Evaluation):
            raise TypeError(f"other is a {type(other).__name__}; expected an Evaluation")
        if (other.top_k, other.bins) != (self.top_k, self.bins):
            raise ValueError(
                f"other has top_k={other.top_k} and bins={other.bins}; "
                f"expected {self.top_k} and {self.bins}"
            )
        self._state = add(self._state, other._state)
        return self

    def result(self) -> EvaluationResult:
        state, loss = self._state, self._state["loss"]
        if not loss.count:
            warnings.warn("the mean of no samples is NaN", RuntimeWarning, stacklevel=2)
        count = loss.count or math.nan
        in_bin, right, confidence = state["bin_count"], state["bin_right"], state["bin_confidence"]
        with np.errstate(all="ignore"):
            return EvaluationResult(
                count=loss.count,
                loss=loss.mean,
                loss_stderr=loss.stderr,
                total_loss=loss.total,
                perplexity=float(np.exp(loss.mean)),
                accuracy=int(right.sum()) / count,
                top_k_accuracy={
                    k: int(n) / count for k, n in zip(self.top_k, state["top_k"], strict=True)
                },
                ties=state["ties"],
                entropy=state["entropy"] / count,
                brier=state["brier"] / count,
                ece=float(np.abs(right - confidence).sum()) / count
                if in_bin.sum() == count
                else math.nan,
                reliability=Reliability(
                    np.linspace(0, 1, self.bins + 1),
                    in_bin.copy(),
                    confidence / in_bin,
                    right / in_bin,
                ),
            )


def evaluate(
    logits: Input,
    target: Input,
    *,
    progress: bool = False,
    top_k: Iterable[int] | int = (1, 5),
    bins: int = 15,
    axis: int = -1,
    ignore_index: int = -100,
    temperature: float = 1.0,
) -> EvaluationResult:
    """The result of an `Evaluation` of these arrays. Memory maps stream; Dask arrays run on Dask.

    >>> evaluate([[0.0, 0.0], [0.0, 0.0]], [0, 1]).perplexity
    2.0
    """
    evaluation = Evaluation(top_k, bins)
    evaluation.update(
        logits,
        target,
        axis=axis,
        ignore_index=ignore_index,
        temperature=temperature,
        progress=progress,
    )
    return evaluation.result()

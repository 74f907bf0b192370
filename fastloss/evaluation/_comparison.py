"""How far a candidate model's logits are from a reference's, accumulated over batches."""

import functools
import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._arrays import widen
from .._core import Kernel, number
from .._types import Array, Input
from ._report import Report, plain, with_error
from ._streaming import State, add, measure_all
from ._summaries import Histogram, Largest, Mean, Sequences

_COMPARE = Kernel("compare", "reference", "candidate", subtracts=True)
_FLAG = np.dtype(np.bool_)
_QUANTILES = (0.5, 0.9, 0.99)


@dataclass(frozen=True, repr=False, eq=False)
class ComparisonResult(Report):
    """KL(reference‖candidate) per sample, in nats. Fields from `reference_loss` on need targets.

    `worst` holds the positions of the largest KLs, which are in `worst_kl`. The first index counts
    on through the batches, as if they were concatenated.
    """

    count: int
    kl: float
    kl_stderr: float
    kl_max: float
    top1_agreement: float
    worst: tuple[tuple[int, ...], ...]
    worst_kl: tuple[float, ...]
    _histogram: Histogram
    reference_loss: float | None = None
    candidate_loss: float | None = None
    loss_difference: float | None = None
    loss_difference_stderr: float | None = None
    probability_change: float | None = None
    probability_change_rms: float | None = None

    def kl_quantile(self, q: float) -> float:
        """The KL that a share `q` of the samples stay below, to within 1%."""
        q = number("q", q, 0, 1)
        if q == 1 or math.isnan(self.kl):
            return self.kl_max
        return min(self._histogram.quantile(q), self.kl_max)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "kl_quantiles": plain({q: self.kl_quantile(q) for q in _QUANTILES})
        }

    def _rows(self) -> Iterable[tuple[str, Any]]:
        yield "count", self.count
        yield "kl", with_error(self.kl, self.kl_stderr)
        yield from ((f"kl_quantile({q})", f"{self.kl_quantile(q):.3g}") for q in _QUANTILES)
        yield "kl_max", self.kl_max
        yield "worst", " ".join(str(list(position)) for position in self.worst[:3])
        yield "top1_agreement", self.top1_agreement
        if self.loss_difference is not None and self.loss_difference_stderr is not None:
            yield "reference_loss", self.reference_loss
            yield "candidate_loss", self.candidate_loss
            yield "loss_difference", with_error(self.loss_difference, self.loss_difference_stderr)
            yield "probability_change", self.probability_change
            yield "probability_change_rms", self.probability_change_rms


def _measure(
    axis: int, ignore_index: int, arrays: dict[str, Array], start: tuple[int, ...]
) -> State:
    target = arrays.get("target")
    mask = widen(arrays["mask"]) != 0 if "mask" in arrays else None
    dtypes = [None, _FLAG, _FLAG] + [None] * (0 if target is None else 3)
    kl, agrees, valid, *losses = _COMPARE.statistics(
        arrays["reference"], arrays["candidate"], target, mask, axis, ignore_index, 1.0, dtypes
    )
    state = {
        "kl": Sequences.of(kl, valid, sum(start[:1])),
        "agreements": int(np.count_nonzero(agrees)),
        "histogram": Histogram.of(kl[valid]),
        "worst": Largest.of(kl, valid, start),
    }
    if losses:
        reference, candidate, difference = (each.astype(np.float64) for each in losses)
        is_small = np.abs(difference) < 1
        change = np.where(
            is_small,
            np.exp(-reference) * np.expm1(-difference),
            np.exp(-candidate) - np.exp(-reference),
        )
        state["difference"] = Sequences.of(difference, valid, sum(start[:1]))
        state["sums"] = np.array([x.sum() for x in (reference, candidate, change, change * change)])
    return state


class Comparison:
    """Accumulates two models' logits so that every sample weighs the same.

    >>> comparison = Comparison()
    >>> comparison.update([[1.0, 0.0], [0.0, 1.0]], [[1.0, 0.0], [1.0, 0.0]])
    >>> comparison.result().worst
    ((1,), (0,))
    """

    def __init__(self) -> None:
        self._state: State = {
            "kl": Mean(),
            "agreements": 0,
            "histogram": Histogram.of(np.empty(0)),
            "worst": Largest(),
            "sequences": 0,
        }

    def update(
        self,
        reference: Input,
        candidate: Input,
        target: Input = None,
        *,
        axis: int = -1,
        ignore_index: int = -100,
        mask: Input = None,
        progress: bool = False,
    ) -> None:
        """Adds a batch. Samples count where `mask` is true and `target` is not `ignore_index`."""
        arrays = {"reference": reference, "candidate": candidate}
        arrays |= {
            name: each for name, each in (("target", target), ("mask", mask)) if each is not None
        }
        self._append(
            measure_all(functools.partial(_measure, axis, ignore_index), arrays, axis, progress)
        )

    def merge(self, other: "Comparison") -> Self:
        """Adds what another accumulator has seen, as later batches."""
        if not isinstance(other, Comparison):
            raise TypeError(f"other is a {type(other).__name__}; expected a Comparison")
        self._append(other._state)
        return self

    def _append(self, later: State) -> None:
        state = add(self._state, later | {"worst": later["worst"].after(self._state["sequences"])})
        if "difference" in state and 0 < state["difference"].count < state["kl"].count:
            raise ValueError("target was given for some batches only; expected it for all or none")
        self._state = state

    def result(self) -> ComparisonResult:
        state, kl = self._state, self._state["kl"]
        if not kl.count:
            warnings.warn("the mean of no samples is NaN", RuntimeWarning, stacklevel=2)
        count, worst = kl.count or math.nan, state["worst"].entries
        with_targets = {}
        if "difference" in state and state["difference"].count == kl.count:
            reference, candidate, change, squared_change = (
                float(total) / count for total in state["sums"]
            )
            with_targets = {
                "reference_loss": reference,
                "candidate_loss": candidate,
                "loss_difference": state["difference"].mean,
                "loss_difference_stderr": state["difference"].stderr,
                "probability_change": change,
                "probability_change_rms": math.sqrt(squared_change),
            }
        return ComparisonResult(
            count=kl.count,
            kl=kl.mean,
            kl_stderr=kl.stderr,
            kl_max=worst[0][0] if worst else math.nan,
            top1_agreement=state["agreements"] / count,
            worst=tuple(position for _, position in worst),
            worst_kl=tuple(value for value, _ in worst),
            _histogram=state["histogram"],
            **with_targets,
        )


def compare(
    reference: Input,
    candidate: Input,
    target: Input = None,
    *,
    progress: bool = False,
    axis: int = -1,
    ignore_index: int = -100,
    mask: Input = None,
) -> ComparisonResult:
    """The result of a `Comparison` of these arrays. Memory maps stream; Dask arrays run on Dask.

    >>> compare([[1.0, 0.0]], [[6.0, 5.0]]).kl
    0.0
    """
    comparison = Comparison()
    comparison.update(
        reference,
        candidate,
        target,
        axis=axis,
        ignore_index=ignore_index,
        mask=mask,
        progress=progress,
    )
    return comparison.result()

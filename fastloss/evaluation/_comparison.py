"""How far a candidate model's predictions are from a reference's."""

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.types import Array, Input
from .._binding.options import number
from ._accumulator import Accumulator
from ._cells import Cells, summarise
from ._report import Result, plain
from ._rows import FLAG, RowStatistics
from ._samples import Kind, Samples, line_up_rows
from ._streaming import Measure, measure_block
from ._summaries import Column, Grouped, Histogram, Largest, State

_COMPARE = RowStatistics("compare", "reference", "candidate")
_QUANTILES = (0.5, 0.9, 0.99)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ComparisonResult(Result):
    """KL(reference‖candidate) per sample, in nats. Fields from `reference_loss` on need targets.

    `worst` holds the positions of the largest KLs, which are in `worst_kl`. The first index counts
    on through the batches, as if they were concatenated.
    """

    kl: float
    kl_stderr: float
    kl_max: float
    top1_agreement: float
    top1_agreement_stderr: float
    worst: tuple[tuple[int, ...], ...]
    worst_kl: tuple[float, ...]
    _kls: Histogram
    reference_loss: float | None = None
    candidate_loss: float | None = None
    loss_difference: float | None = None
    loss_difference_stderr: float | None = None
    perplexity_ratio: float | None = None
    probability_change: float | None = None
    probability_change_rms: float | None = None
    probability_correlation: float | None = None
    _changes: Histogram | None = None

    def kl_quantile(self, q: float) -> float:
        """The KL that a share `q` of the samples stay below, to within 1%."""
        q = number("q", q, 0, 1)
        if q == 1 or math.isnan(self.kl):
            return self.kl_max
        return min(self._kls.quantile(q), self.kl_max)

    def probability_change_quantile(self, q: float) -> float | None:
        """The same for the change in the target's probability, candidate − reference."""
        q = number("q", q, 0, 1)
        if self._changes is None or self.probability_change is None:
            return None
        if math.isnan(self.probability_change):
            return math.nan
        return min(max(self._changes.quantile(q), -1.0), 1.0)

    def to_dict(self) -> dict[str, Any]:
        changes = {q: self.probability_change_quantile(q) for q in (0.01, 0.5, 0.99)}
        return super().to_dict() | {
            "kl_quantiles": plain({q: self.kl_quantile(q) for q in _QUANTILES}),
            "probability_change_quantiles": None if self._changes is None else plain(changes),
        }

    def _rows(self) -> Iterable[tuple[str, Any]]:
        yield from super()._rows()
        yield from self._rows_of("kl")
        yield from ((f"kl_quantile({q})", f"{self.kl_quantile(q):.3g}") for q in _QUANTILES)
        yield "kl_max", self.kl_max
        yield "worst", " ".join(str(list(position)) for position in self.worst[:3])
        yield from self._rows_of(
            "top1_agreement",
            "reference_loss",
            "candidate_loss",
            "loss_difference",
            "perplexity_ratio",
            "probability_change",
            "probability_change_rms",
        )
        for q in (0.01, 0.5, 0.99) if self._changes else ():
            yield f"probability_change_quantile({q})", f"{self.probability_change_quantile(q):.3g}"
        yield from self._rows_of("probability_correlation")


def _summarise(candidates: Sequence[str], kind: Kind, temperature: float, part: Samples) -> State:
    dtypes = [None, FLAG, FLAG] + [None] * (5 if "target" in part else 0)
    results, size = _COMPARE(part, kind, dtypes, temperature=temperature), len(dtypes)
    states = {
        name: Grouped((name,), _summarise_one(part, *results[i * size :][:size]))
        for i, name in enumerate(candidates)
    }
    return states | {"count": states[candidates[0]].state["count"]}


def _summarise_one(
    part: Samples, kl: Array, agrees: Array, counted: Array, *with_target: Array
) -> State:
    count = int(np.count_nonzero(counted))

    def of(cells: Cells) -> State:
        kls = Histogram.of(kl, count)
        floor = kls.floor_under(Largest.KEPT)
        # Of many samples that tie at 0, the first few will do.
        candidates = (
            ~(kl < floor)
            if floor
            else (kl != 0) | (counted & (counted.cumsum().reshape(kl.shape) <= Largest.KEPT))
        )
        state = {
            "kl": cells.mean(kl),
            "undefined": cells.undefined(kl),
            "agreement": cells.mean(agrees),
            "kls": kls,
            "worst": Largest.of(kl, candidates, part.start),
        }
        if not with_target:
            return state
        reference, candidate, difference, probability, change = with_target
        return state | {
            "losses": cells.table([Column(reference), Column(candidate)]),
            "difference": cells.mean(difference),
            "before": cells.variance(probability),
            "after": cells.variance(np.add(probability, change, dtype=np.float64)),
            "change": cells.variance(change),
            "changes": Histogram.of(change, count),
        }

    return summarise(part, counted, of)


def _figures(state: State) -> dict[str, Any]:
    kl, agreement, worst = state["kl"], state["agreement"], state["worst"].entries
    figures = {
        "kl": kl.mean,
        "kl_stderr": kl.stderr,
        "kl_max": [worst[0][0] if worst else math.nan],
        "top1_agreement": agreement.mean,
        "top1_agreement_stderr": agreement.stderr,
        "worst": [tuple(position for _, position in worst)],
        "worst_kl": [tuple(value for value, _ in worst)],
        "_kls": [state["kls"]],
    }
    if "difference" not in state:
        return figures
    difference, (reference, candidate) = state["difference"], state["losses"].cells / kl.weight
    before, after, change = (
        state[name].squared_deviations for name in ("before", "after", "change")
    )
    return figures | {
        "reference_loss": reference,
        "candidate_loss": candidate,
        "loss_difference": difference.mean,
        "loss_difference_stderr": difference.stderr,
        "perplexity_ratio": np.exp(difference.mean),
        "probability_change": state["change"].mean,
        "probability_change_rms": np.sqrt(change / kl.weight + state["change"].mean ** 2),
        "probability_correlation": np.clip(
            (before + after - change) / (2 * np.sqrt(before * after)), -1, 1
        )
        + 0 / (before * after),
        "_changes": [state["changes"]],
    }


class Comparison(Accumulator):
    """Accumulates two models' predictions so that every sample weighs the same.

    >>> comparison = Comparison()
    >>> comparison.update([[2.0, 0.0], [0.0, 2.0]], [[2.0, 0.0], [2.0, 0.0]])
    >>> comparison.result().worst
    ((1,), (0,))
    """

    def update(
        self,
        reference: Input,
        candidate: Input,
        target: Input | None = None,
        *,
        axis: int = -1,
        ignore_index: int = -100,
        temperature: float = 1.0,
        kind: Kind | None = None,
        shift: int | None = None,
        mask: Input | None = None,
        classes: Input | None = None,
        progress: bool = False,
    ) -> None:
        """Adds a batch. Samples count where `mask` is true and `target` is not `ignore_index`."""
        self._update_all(
            {"reference": reference, "candidate": candidate},
            target,
            axis=axis,
            ignore_index=ignore_index,
            temperature=temperature,
            kind=kind,
            shift=shift,
            mask=mask,
            classes=classes,
            progress=progress,
        )

    def _update_all(
        self,
        rows: dict[str, Any],
        target: Any,
        *,
        temperature: float = 1.0,
        kind: Kind | None = None,
        shift: int | None = None,
        progress: bool,
        **options: Any,
    ) -> None:
        """`rows` has the reference, which is computed once, and then any number of candidates."""
        batch = line_up_rows(rows, target, shift=shift, **options)
        questions = self._questions(batch, list(rows), kind, shift)
        of_part = functools.partial(_summarise, list(rows)[1:], questions.kind, temperature)
        self._add(batch, Measure(of_part), questions, progress)

    def _state_of_nothing(self) -> State:
        nothing = Samples(dict.fromkeys(_COMPARE.arrays, np.empty((0, 0))), (0,), (0,))
        state = measure_block(Measure(functools.partial(_summarise, [""], "logits", 1.0)), nothing)
        return dict(state[""].state)

    def _result_of(self, candidate: str) -> ComparisonResult:
        return self._result(
            ComparisonResult, _figures, self._state and self._state[candidate].state
        )

    def result(self) -> ComparisonResult:
        return self._result_of("candidate")


def compare(
    reference: Input,
    candidate: Input,
    target: Input | None = None,
    *,
    axis: int = -1,
    ignore_index: int = -100,
    temperature: float = 1.0,
    kind: Kind | None = None,
    shift: int | None = None,
    mask: Input | None = None,
    classes: Input | None = None,
    progress: bool = False,
) -> ComparisonResult:
    """The result of a `Comparison` of these arrays. Memory maps stream; Dask arrays run on Dask.

    >>> compare([[2.0, 0.0]], [[7.0, 5.0]]).kl
    0.0
    """
    comparison = Comparison()
    comparison.update(
        reference,
        candidate,
        target,
        axis=axis,
        ignore_index=ignore_index,
        temperature=temperature,
        kind=kind,
        shift=shift,
        mask=mask,
        classes=classes,
        progress=progress,
    )
    return comparison.result()

"""How far a candidate model's predictions are from a reference's."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Unpack, final

import numpy as np

from ..._base.arrays import flat, widen
from ..._base.docstrings import described_by
from ..._base.types import Array, Input
from ..._binding.options import number
from ..accumulator import Accumulator
from ..figures import detail, figure
from ..inputs import Batch, Part, line_up_rows
from ..options import ComparisonOptions, Options, Settings, options_of, takes
from ..parameters import MEANINGS
from ..report import Result
from ..rows import RowStatistics
from ..run import Recipe
from ..summaries.base import Record, summary
from ..summaries.cells import Cells, Census
from ..summaries.keyed import ByKey
from ..summaries.means import Mean
from ..summaries.quantiles import histogram, quantile
from ..summaries.sums import Largest

_COMPARE = RowStatistics("compare", "reference", "candidate", blanks=(0, -1, -2, 0, 0, 0, 0, 0))
WORST = 10


class _Values(NamedTuple):
    kl: Array
    reference_top: Array
    candidate_top: Array
    reference_loss: Array | None = None  # from here on, they need targets
    candidate_loss: Array | None = None
    loss_difference: Array | None = None
    probability: Array | None = None
    change: Array | None = None
    target: Array | None = None


def _measure(recipe: Recipe, part: Part) -> list[_Values]:
    target = [flat(widen(part.arrays["target"]))] if "target" in part.arrays else []
    dtypes = [None] * (8 if target else 3)
    pairs = _COMPARE(part, recipe.models, recipe.kind, dtypes, recipe.temperature, recipe.eps)
    return [_Values(*[x.reshape(-1) for x in results], *target) for results in pairs]


@final
@summary
class _OfTargets(Record):
    reference_loss: Mean
    candidate_loss: Mean
    loss_difference: Mean
    reference_accuracy: Mean
    candidate_accuracy: Mean
    before: Mean  # the target's probability
    after: Mean
    change: Mean
    changes: ByKey[Any]


@summary
class _Sums(Record):
    census: Census
    kl: Mean
    agreement: Mean
    kls: ByKey[Any]
    worst: Largest
    of_targets: _OfTargets | None


def _of_targets(values: Any, cells: Cells) -> _OfTargets:
    target = values.target.astype(values.reference_top.dtype)  # or each comparison would convert
    reference_loss, candidate_loss, reference_accuracy, candidate_accuracy = cells.means(
        values.reference_loss,
        values.candidate_loss,
        values.reference_top == target,
        values.candidate_top == target,
    )
    return _OfTargets(
        reference_loss,
        candidate_loss,
        cells.mean_with_error(values.loss_difference),
        reference_accuracy,
        candidate_accuracy,
        cells.variance(values.probability),
        cells.variance(np.add(values.probability, values.change, dtype=np.float64)),
        cells.variance(values.change),
        histogram(cells, values.change),
    )


def _summarise(recipe: Recipe, values: _Values, cells: Cells) -> _Sums:
    return _Sums(
        cells.census(values.kl),
        cells.mean_with_error(values.kl),
        cells.mean_with_error(values.reference_top == values.candidate_top),
        histogram(cells, values.kl),
        cells.largest(values.kl, WORST),
        None if values.target is None else _of_targets(values, cells),
    )


class ComparisonResult(Result[_Sums]):
    """The figures of `compare`, in nats. Those of losses and accuracies are None without targets.

    Examples
    --------
    >>> r = compare([[2.0, 0.0]], [[2.0, 0.0]], [0])
    >>> r.kl, r.perplexity_ratio
    (0.0, 1.0)
    """

    _HEADLINE = ("kl", "top1_agreement", "perplexity_ratio", "accuracy_difference")

    @property
    def _targets(self) -> _OfTargets | None:
        return self._sums.of_targets

    @figure.size
    def kl(self) -> Array:
        """The mean of KL(reference‖candidate)."""
        return self._sums.kl.mean

    @figure.without_interval
    def kl_stderr(self) -> Array:
        """The standard error of `kl`."""
        return self._sums.kl.stderr

    @figure.without_interval
    def kl_max(self) -> Array:
        """The largest KL of one sample."""
        largest, worst = np.zeros(len(self._weight)), self._sums.worst
        np.maximum.at(largest, worst.cells, worst.values)
        return self._if_defined(largest)

    @figure.share
    def top1_agreement(self) -> Array:
        """The share of the samples for which both models have the same top class."""
        return self._sums.agreement.mean

    @figure.without_interval
    def top1_agreement_stderr(self) -> Array:
        """The standard error of `top1_agreement`."""
        return self._sums.agreement.stderr

    @figure.size
    def reference_loss(self) -> Array | None:
        """The reference's mean cross-entropy."""
        return self._targets and self._targets.reference_loss.mean

    @figure.size
    def candidate_loss(self) -> Array | None:
        """The candidate's mean cross-entropy."""
        return self._targets and self._targets.candidate_loss.mean

    @figure
    def loss_difference(self) -> Array | None:
        """The candidate's loss less the reference's."""
        return self._targets and self._targets.loss_difference.mean

    @figure.without_interval
    def loss_difference_stderr(self) -> Array | None:
        """The paired standard error of `loss_difference`."""
        return self._targets and self._targets.loss_difference.stderr

    @figure.size
    def reference_perplexity(self) -> Array | None:
        """exp(reference_loss)."""
        return self._targets and np.exp(self._targets.reference_loss.mean)

    @figure.size
    def candidate_perplexity(self) -> Array | None:
        """exp(candidate_loss)."""
        return self._targets and np.exp(self._targets.candidate_loss.mean)

    @figure.size
    def perplexity_ratio(self) -> Array | None:
        """The candidate's perplexity over the reference's."""
        return self._targets and np.exp(self._targets.loss_difference.mean)

    @figure.share
    def reference_accuracy(self) -> Array | None:
        """The share of the samples whose label is the reference's top class."""
        return self._targets and self._targets.reference_accuracy.mean

    @figure.share
    def candidate_accuracy(self) -> Array | None:
        """The share of the samples whose label is the candidate's top class."""
        return self._targets and self._targets.candidate_accuracy.mean

    @figure
    def accuracy_difference(self) -> Array | None:
        """The candidate's accuracy less the reference's."""
        sums = self._targets
        return sums and sums.candidate_accuracy.mean - sums.reference_accuracy.mean

    @figure
    def probability_change(self) -> Array | None:
        """The mean change in the target's probability, candidate − reference."""
        return self._targets and self._targets.change.mean

    @figure.size
    def probability_change_rms(self) -> Array | None:
        """The root mean square of that change."""
        sums = self._targets
        return sums and np.hypot(sums.change.variance.root().value, sums.change.mean)

    @figure.correlation
    def probability_correlation(self) -> Array | None:
        """The correlation between the two models' probabilities of the target."""
        if (sums := self._targets) is None:
            return None
        before, after, change = (x.variance.value for x in (sums.before, sums.after, sums.change))
        correlation = (before + after - change) / (2 * np.sqrt(before) * np.sqrt(after))
        is_defined = (before > 0) & (after > 0)
        return np.asarray(np.where(is_defined, np.clip(correlation, -1, 1), np.nan))

    @detail
    def worst(self) -> tuple[tuple[int, ...], ...]:
        """The positions of the ten largest KLs. The first index counts on through the batches."""
        return tuple(position for _, position in self._sums.worst.of_cell(self._cell))

    @detail
    def worst_kl(self) -> tuple[float, ...]:
        """The ten largest KLs."""
        return tuple(value for value, _ in self._sums.worst.of_cell(self._cell))

    def kl_quantile(self, q: float) -> float:
        """The KL that a share `q` of the samples stay below, to within 1%.

        Parameters
        ----------
        q
            The share, from 0 to 1.

        Returns
        -------
        float
            The KL, in nats.

        Examples
        --------
        >>> r = compare([[2.0, 0.0]], [[2.0, 0.0]], [0])
        >>> r.kl_quantile(0.99)
        0.0
        """
        if number("q", q, 0, 1) == 1 or math.isnan(self.kl):
            return self.kl_max
        return min(quantile(self._sums.kls, self._cell, q, self._facts.is_weighted), self.kl_max)

    def probability_change_quantile(self, q: float) -> float | None:
        """The change in the target's probability that a share `q` stay below, to within 1%.

        Parameters
        ----------
        q
            The share, from 0 to 1.

        Returns
        -------
        float or None
            The change, candidate − reference. None without targets.

        Examples
        --------
        >>> r = compare([[2.0, 0.0]], [[2.0, 0.0]], [0])
        >>> r.probability_change_quantile(0.5)
        0.0
        """
        q = number("q", q, 0, 1)
        if self._targets is None or self.probability_change is None:
            return None
        if math.isnan(self.probability_change):
            return math.nan
        change = quantile(self._targets.changes, self._cell, q, self._facts.is_weighted)
        return min(max(change, -1.0), 1.0)

    @detail
    def kl_quantiles(self) -> dict[float, float]:
        """The median of the KL, and its 90th and 99th percentiles."""
        return {q: self.kl_quantile(q) for q in (0.5, 0.9, 0.99)}

    @detail
    def probability_change_quantiles(self) -> dict[float, Any] | None:
        """The median of the change in probability, and its 1st and 99th percentiles."""
        return self._targets and {q: self.probability_change_quantile(q) for q in (0.01, 0.5, 0.99)}

    def _more_rows(self) -> list[tuple[str, str]]:
        changes = self.probability_change_quantiles or {}
        return [
            *((f"kl_quantile({q})", f"{value:.3g}") for q, value in self.kl_quantiles.items()),
            *((f"probability_change_quantile({q})", f"{x:.3g}") for q, x in changes.items()),
            ("worst", " ".join(str(list(position)) for position in self.worst[:3])),
        ]


@described_by(MEANINGS)
class Comparison(Accumulator[ComparisonResult]):
    """Accumulates what `compare` takes.

    Examples
    --------
    >>> comparison = Comparison()
    >>> comparison.update([[2.0, 0.0], [0.0, 2.0]], [[2.0, 0.0], [2.0, 0.0]])
    >>> comparison.result().worst
    ((1,), (0,))
    """

    _RESULT, _KINDS = ComparisonResult, ("logits", "probs")
    _measure, _summarise = staticmethod(_measure), staticmethod(_summarise)

    def __init__(self, *, intervals: bool = False) -> None:
        super().__init__(Settings(intervals=bool(intervals)))

    @takes(ComparisonOptions)
    def update(
        self,
        reference: Input,
        candidate: Input | Mapping[str, Input],
        target: Input | None = None,
        **options: Unpack[ComparisonOptions],
    ) -> None:
        """Adds a batch. Give a target for all batches or for none.

        Parameters
        ----------
        target
            The true class of each sample, if the losses and accuracies are to be compared too.
        candidate
            The rows to compare with those, in the same shape; or a dict of several by name, for
            which a lazy reference is formed only once.
        """
        given = options_of(options, ComparisonOptions)
        models: dict[str, Any] = {"reference": reference, "candidate": candidate}
        if isinstance(candidate, Mapping) and candidate:
            models = {"reference": reference} | {
                f"candidate {name}": x for name, x in candidate.items()
            }
        self._add(line_up_rows(models, target, given), given)

    def result(self, candidate: str | None = None) -> ComparisonResult:
        """The figures of all the batches so far. More batches may follow.

        Parameters
        ----------
        candidate
            The name of a candidate, if there are several.

        Returns
        -------
        ComparisonResult
            The comparison with that candidate.
        """
        facts = self._seen.facts
        if facts is None or (candidate is None and len(facts.models) == 2):
            return self._result(0)
        names = [name.removeprefix("candidate ") for name in facts.models[1:]]
        if candidate not in names:
            raise ValueError(
                f"candidate is {candidate!r}; expected one of {', '.join(map(repr, names))}"
            )
        return self._result(names.index(candidate))

    def _empty_batch(self) -> Batch:
        return line_up_rows(dict.fromkeys(_COMPARE.arrays, np.empty((0, 0))), None, Options())


@takes(ComparisonOptions)
def compare(
    reference: Input,
    candidate: Input,
    target: Input | None = None,
    *,
    intervals: bool = False,
    **options: Unpack[ComparisonOptions],
) -> ComparisonResult:
    """Measures how far a candidate's rows are from a reference's, as after quantisation.

    Parameters
    ----------
    target
        The true class of each sample, if the losses and accuracies are to be compared too.

    Returns
    -------
    ComparisonResult
        The KL divergence and the agreement; with a target, also both losses and accuracies.

    Examples
    --------
    >>> compare([[2.0, 0.0]], [[7.0, 5.0]]).kl
    0.0
    """
    comparison = Comparison(intervals=intervals)
    comparison.update(reference, candidate, target, **options)
    return comparison.result()

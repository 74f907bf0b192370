"""Per-sample statistics from one pass over the logits."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.arrays import first_position
from .._base.errors import BadValueError
from .._base.types import Array, Input
from .._binding.arrays import as_array
from .._binding.chunks import is_dask
from ._accumulator import check, questions_about
from ._checks import Evidence
from ._report import Report
from ._rows import FLAG, INDEX, SCORE
from ._samples import Kind, line_up_rows, required


@dataclass(frozen=True, repr=False, eq=False)
class Totals(Report):
    """For each group: the summed log-probability, the samples that count, and whether greedy
    decoding would have produced all of them."""

    group: Array
    log_prob: Array
    count: Array
    greedy: Array


@dataclass(frozen=True, repr=False, eq=False)
class Scores(Report):
    """Arrays shaped like the target. An ignored sample has zeros, and -1 as prediction and rank."""

    log_prob: Array
    prediction: Array
    rank: Array
    confidence: Array
    entropy: Array
    brier: Array
    valid: Array
    tied: Array

    @property
    def undefined(self) -> int:
        """How many samples are NaN."""
        return int(np.count_nonzero(np.isnan(self.log_prob)))

    def _rows(self) -> list[tuple[str, Any]]:
        rows = list(super()._rows())
        if self.undefined:
            first = list(first_position(np.isnan(self.log_prob)))
            rows.append(("undefined", f"{self.undefined}, the first at {first}"))
        return rows

    def totals(self, groups: Input | None = None) -> Totals:
        """Sums per sequence (the first axis), or per distinct id in `groups`, in sorted order.

        `groups` lines up with the target's leading axes.
        """
        shape = self.valid.shape or (1,)
        ids = np.arange(shape[0]) if groups is None else as_array(groups, "groups")
        if ids.dtype.kind not in "iub":
            raise TypeError(f"groups has dtype {ids.dtype}; expected integers")
        if ids.shape != shape[: ids.ndim]:
            raise ValueError(f"groups has shape {ids.shape}; expected the leading axes of {shape}")
        names, places = np.unique(ids, return_inverse=True)

        def summed(values: Array) -> Array:
            per_id = values.reshape(shape).sum(tuple(range(ids.ndim, len(shape))), np.float64)
            return np.bincount(places.ravel(), np.ravel(per_id), len(names))

        misses = summed(self.valid & (self.rank != 0))
        return Totals(
            names, summed(self.log_prob), summed(self.valid).astype(np.int64), misses == 0
        )


def score(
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
) -> Scores:
    """Statistics of p = softmax(logits / temperature) for each sample with class index `target`.

    `log_prob` is log p[target], `confidence` is max p, and `brier` is Σ (p − one_hot)². `rank` is 0
    for the best class, and ties go to the lower index; `tied` says that the top was shared.

    >>> scores = score([[1.0, 3.0, 2.0]], [2])
    >>> scores.prediction, scores.rank
    (array([1]), array([1]))
    """
    logits, target, mask = (np.asarray(x) if is_dask(x) else x for x in (logits, target, mask))  # type: ignore[assignment]
    batch = line_up_rows(
        {"logits": logits},
        required(target),
        axis=axis,
        ignore_index=ignore_index,
        shift=shift,
        classes=classes,
        mask=mask,
    )
    questions = questions_about(batch, ["logits"], kind, shift)
    check(batch, questions, Evidence())
    dtypes = None, INDEX, INDEX, None, None, None, FLAG, FLAG
    try:
        batch.samples.refuse_nulls()
        arrays = SCORE(batch.samples, questions.kind, dtypes, temperature=temperature)
    except BadValueError as error:
        raise batch.as_given(error) from None
    return Scores(*(array.reshape(()) if batch.is_single else array for array in arrays))

"""Per-sample statistics from one pass over the logits."""

from typing import Unpack

import numpy as np

from .._base.arrays import first_position
from .._base.types import Array, Input
from .._binding.arrays import as_array
from .._binding.options import positive
from .._sources.chunks import computed
from ..display.text import Table
from .accumulator import checked_kind, questions_about
from .inputs import Part, line_up_rows
from .options import ScoreOptions, options_of, takes
from .records import Arrays, record
from .rows import FLAG, INDEX, SCORE, capped
from .run import errors_as_given, evidence_of


@record
class Totals(Arrays):
    """Sums over the samples of each sequence or group.

    Parameters
    ----------
    group
        The ids, in order.
    log_prob
        The summed log-probability of the targets.
    count
        The number of samples that count.
    greedy
        Whether greedy decoding would have produced all of them.
    """

    group: Array
    log_prob: Array
    count: Array
    greedy: Array


@record
class Scores(Arrays):
    """Arrays shaped like the target. An ignored sample has zeros, and −1 as prediction and rank.

    Parameters
    ----------
    log_prob
        The log-probability of the target.
    prediction
        The top class; ties go to the lower index. −1 for an undefined row.
    rank
        The rank of the target; 0 is best, and ties go to the lower index.
    confidence
        The top probability.
    entropy
        The entropy of the row, in nats.
    brier
        Σ (p − one-hot)², never halved.
    valid
        Whether the sample counts.
    tied
        Whether its top is shared.
    """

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

    def _table(self, title: str = "") -> Table:
        table = super()._table(title)
        if not self.undefined:
            return table
        first = list(first_position(np.isnan(self.log_prob)))
        return table._replace(
            note=f"{table.note}\nundefined: {self.undefined}, the first at {first}".strip()
        )

    def totals(self, groups: Input | None = None) -> Totals:
        """Adds up the scores of each sequence, as for multiple choice.

        Parameters
        ----------
        groups
            Integers that line up with the leading axes. Without them, the first axis counts the
            sequences.

        Returns
        -------
        Totals
            Arrays with an entry for each sequence or distinct id.

        Examples
        --------
        >>> score([[[0.0, 0.0], [0.0, 0.0]]], [[0, -100]]).totals().count
        array([1])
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


@takes(ScoreOptions)
def score(logits: Input, target: Input, **options: Unpack[ScoreOptions]) -> Scores:
    """Statistics of p = softmax(logits / temperature) for each sample, from one pass.

    Returns
    -------
    Scores
        Arrays shaped like the target, or one position shorter with `shift=1`.

    Examples
    --------
    >>> scores = score([[1.0, 3.0, 2.0]], [2])
    >>> scores.prediction, scores.rank
    (array([1]), array([1]))
    """
    if target is None:
        raise TypeError("target is None; expected labels")
    given = options_of(options, ScoreOptions)
    given = given._replace(mask=computed(given.mask), attention_mask=computed(given.attention_mask))
    batch = line_up_rows({"logits": computed(logits)}, computed(target), given)
    kind = checked_kind(given, ("logits", "probs"))
    questions = questions_about(batch, kind, given.kind is None, given.shift is None)
    evidence_of(batch.samples, batch.ignored, questions).judge()
    dtypes = None, INDEX, INDEX, None, None, None, FLAG, FLAG
    with errors_as_given(batch):
        part = Part(batch.samples, batch.ignored)
        (arrays,) = SCORE(
            part, ["logits"], kind, dtypes, positive("temperature", given.temperature)
        )
    capped(arrays[0], given.eps)
    return Scores(*(array.reshape(()) if batch.is_single else array for array in arrays))

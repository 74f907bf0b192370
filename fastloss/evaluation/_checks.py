"""Looks at a few samples for the two mistakes that would give a believable wrong answer:
probabilities taken for logits, and a causal model's labels that were not shifted.

The evidence is sums, so that chunks and batches add up. A check only ever asks; it never guesses.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._base.arrays import widen
from .._base.types import Array
from .._losses.linear import Index, LinearLogits
from ._rows import SCORE
from ._samples import Kind, Samples

PROBED = 256  # samples of a batch
ENOUGH_PAIRS = 1024  # after so many, an accumulator stops looking for a shift
_GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples fall in step with no sequence length
_SLACK = 1e-3  # probabilities that were rounded or computed as 1 - p stray from [0, 1]
_MAX_GAIN = 10  # nats that one position can add, so that a few cannot raise the alarm


@dataclass(frozen=True)
class Questions:
    kind_of: Sequence[str]  # the arrays that may be probabilities
    shift_of: str | None  # the array that may predict the next label
    kind: Kind


@dataclass(frozen=True)
class Evidence:
    # Per array: rows seen, those outside [0, 1], those that sum to about 1, and those that are 0.
    rows: dict[str, Array] = field(default_factory=dict)
    # Positions, and the sums over them that `_shift_sums` lists.
    shift: Array = field(default_factory=lambda: np.zeros(6))

    def __add__(self, other: Evidence) -> Evidence:
        names = {**self.rows, **other.rows}
        rows: dict[str, Any] = {
            name: self.rows.get(name, 0) + other.rows.get(name, 0) for name in names
        }
        return Evidence(rows, self.shift + other.shift)

    def judge(self) -> None:
        for name, (seen, outside, whole, empty) in self.rows.items():
            if seen and not outside and 2 * whole >= max(seen - empty, 1):
                raise ValueError(
                    f"{name} looks like probabilities: its values are in [0, 1]"
                    f"{'' if name in ('pred', 'baseline') else ' and its rows sum to about 1'}. "
                    'Pass kind="probs" if so, or kind="logits" if they are logits'
                )
        pairs, over_own, over_previous, over_chance, next_hits, own_hits = self.shift
        # By chance, a sum of log-likelihood ratios passes 25 with a probability under e^-25.
        is_better = min(over_own, over_previous) > max(2 * pairs, 25) and over_chance > 25
        if is_better and 3 * own_hits <= next_hits:
            raise ValueError(
                "the predictions match the next label far better than their own, by "
                f"{over_own / pairs:.1f} nats a position, as a causal language model's do. Pass "
                "shift=1 if position t predicts label t + 1, or shift=0 if they line up as given"
            )


def gather(samples: Samples, questions: Questions) -> Evidence:
    arrays = [name for name in questions.kind_of if not isinstance(samples[name], LinearLogits)]
    if not samples.size or not (arrays or questions.shift_of):
        return Evidence()
    index = _some_that_count(samples)
    rows = {name: _row_sums(samples, name, index) for name in arrays}
    if questions.shift_of is None:
        return Evidence(rows)
    return Evidence(rows, _shift_sums(samples, samples[questions.shift_of], index, questions.kind))


def _some_that_count(samples: Samples) -> Index:
    for tried in (PROBED, 64 * PROBED, 4096 * PROBED, samples.size):
        if tried >= samples.size:
            places = np.flatnonzero(samples.counts_at(...))
            break
        places = (np.arange(tried) * _GOLDEN % 1 * samples.size).astype(np.intp)
        places = places[samples.counts_at(np.unravel_index(places, samples.shape))]
        if len(places) >= PROBED // 2:
            break
    if len(places) > PROBED:
        places = places[(np.arange(PROBED) * _GOLDEN % 1 * len(places)).astype(np.intp)]
    return np.unravel_index(places, samples.shape)


def _is_outside_unit(values: Array) -> Array:
    return np.asarray((values < -_SLACK) | (values > 1 + _SLACK))


def _row_sums(samples: Samples, name: str, index: Index) -> Array:
    if samples[name].ndim == len(index):  # a score per sample, of which all must be in [0, 1]
        scores = widen(samples[name][index])
        outside = _is_outside_unit(scores).any() or any(
            (_is_outside_unit(widen(part[name])) & part.counts_at(...)).any()
            for part in samples.parts()
        )
        seen = np.count_nonzero(scores == scores)
        return np.array([seen, outside, seen, 0])
    sums = np.zeros(4, int)
    for at in zip(*index, strict=True):
        row = widen(samples[name][at])
        if _is_outside_unit(row[:64]).any() or _is_outside_unit(row).any():
            return np.array([1, 1, 0, 0])
        total = row.sum(dtype=np.float64)
        sums += total == total, 0, abs(total - 1) < 0.05, total == 0
    return sums


def _shift_sums(samples: Samples, rows: Any, index: Index, kind: Kind) -> Array:
    """The positions that have a next label. Then by how many nats that is likelier than their own
    label, than the previous one and than chance; and how often it and their own are on top."""
    width, length, nothing = rows.shape[-1], samples.shape[-1], np.zeros(6)

    def labels_beside(step: int) -> Array:
        """-1 where there is none."""
        moved = (*index[:-1], (index[-1] + step) % length)
        labels = widen(samples["target"][moved])
        is_there = (moved[-1] - index[-1] == step) & samples.counts_at(moved)
        return np.where(is_there & (labels >= 0) & (labels < width), labels, -1).astype(np.intp)

    def logits_at(labels: Array) -> Array:
        found = rows.at(index, labels) if isinstance(rows, LinearLogits) else rows[(*index, labels)]
        return (
            np.log(widen(found), dtype=np.float64)
            if kind == "probs"
            else widen(found) * np.float64(1)
        )

    def gain_over(labels: Array) -> float:
        gains = np.clip(at_next - logits_at(labels), -_MAX_GAIN, _MAX_GAIN)
        return float(np.nansum(gains[is_pair]))

    if not width or not (is_pair := (following := labels_beside(1)) >= 0).any():
        return nothing
    own, at_next, pairs = labels_beside(0), logits_at(following), np.count_nonzero(is_pair)
    over_own = gain_over(own)
    if over_own < pairs:  # the usual end, which has read two values of each row
        return np.array([pairs, over_own, 0, 0, 0, 0])

    previous = labels_beside(-1)
    over_previous = gain_over(np.where(previous < 0, own, previous))
    probe = Samples({"logits": rows[index], "target": following}, own.shape, (0,), -1)
    probe.arrays["target"] = np.where(is_pair, following, own)
    log_prob, top = SCORE(probe, kind, (None, None), temperature=1.0)
    over_chance = np.nansum(np.maximum(log_prob[is_pair] + math.log(width), -_MAX_GAIN))
    hits = (np.count_nonzero((top == labels) & (labels >= 0)) for labels in (following, own))
    return np.array([pairs, over_own, over_previous, over_chance, *hits])

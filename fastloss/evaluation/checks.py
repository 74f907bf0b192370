"""Looks at a few samples for the mistakes that would give a believable wrong answer: probabilities
or other scores taken for logits, and a causal model's labels that were not shifted.

The evidence is sums, so that chunks and batches add up. A check only ever asks; it never guesses.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import widen
from .._base.errors import advised, option
from .._base.types import Array, Index
from .._sources.columns import distinct
from .._sources.rows import Rows, is_lazy, values_at
from .._sources.samples import Samples
from .inputs import Part, counts_at
from .rows import SCORE
from .summaries.spacing import spread_out

PROBED = 256  # samples of a batch
ENOUGH_PAIRS = 1024  # after so many, an accumulator stops looking for a shift
_SLACK = 1e-3  # probabilities that were rounded or computed as 1 - p stray from [0, 1]
_MAX_GAIN = 10  # nats that one position can add, so that a few cannot raise the alarm
_ENOUGH = 16  # samples, to tell a stray value or another scale from a few logits


def _count(flags: Array) -> int:
    return int(np.count_nonzero(flags))


def _added[Counts: tuple[float, ...]](a: Counts, b: Counts) -> Counts:
    return type(a)(*(x + y for x, y in zip(a, b, strict=True)))  # type: ignore[arg-type]


class RowEvidence(NamedTuple):
    seen: float = 0
    negative: float = 0  # rows, by whether they have such a value
    probabilities: float = 0
    percentages: float = 0
    zeros: float = 0

    def judge(self, name: str) -> None:
        if not self.seen or 5 * self.negative > self.seen:
            return
        half = max(self.seen - self.zeros, 1) / 2
        if self.probabilities >= half:
            looks = "probabilities: its values are in [0, 1] and its rows sum to about 1"
        elif self.percentages >= half:
            looks = "percentages: its rows sum to about 100"
        else:
            return
        probs, logits = option("kind", "probs"), option("kind", "logits")
        raise advised(
            ValueError,
            t"{name} looks like {looks}. Pass {probs} if so, or {logits} if they are logits",
        )


class ScoreEvidence(NamedTuple):
    seen: float = 0
    in_unit: float = 0
    strays: float = 0  # the most distinct values outside [0, 1] in one chunk
    negative: float = 0
    fractions: float = 0
    loss: float = 0  # of the negatives, if the scores were logits

    def judge(self, name: str) -> None:
        logits = option("kind", "logits")
        is_stray = self.in_unit >= max(_ENOUGH, 0.8 * self.seen) and self.strays <= 2
        if self.seen and (self.in_unit == self.seen or is_stray):
            which = (
                "its values are" if self.in_unit == self.seen else "all but a few stray values are"
            )
            probs = option("kind", "probs")
            raise advised(
                ValueError,
                t"{name} looks like probabilities: {which} in [0, 1]. "
                t"Pass {probs} if so, or {logits} if they are logits",
            )
        # Logits that all say "positive" lose less than log 2 a sample, unless they are very wrong.
        is_wrong = self.loss > (2 if self.fractions else math.log(2)) * self.seen
        if self.seen >= _ENOUGH and not self.negative and is_wrong:
            scores = option("kind", "scores")
            raise advised(
                ValueError,
                t"{name} looks like percentages or other raw scores: none is negative, and as "
                t"logits they would be far worse than chance. Pass {scores} if they only rank, "
                t"or {logits}",
            )


class ShiftEvidence(NamedTuple):
    """Over the positions that have a next label: by how many nats it is likelier than their own
    label, than the previous one and than chance; and how often it and their own are on top."""

    pairs: float = 0
    over_own: float = 0
    squared_gains: float = 0
    over_previous: float = 0
    over_chance: float = 0
    next_hits: float = 0
    own_hits: float = 0

    def judge(self) -> None:
        # A gain must be large, or beyond doubt. By chance, a sum of log-likelihood ratios passes 25
        # with a probability under e^-25.
        needed = max(min(2 * self.pairs, 6 * math.sqrt(self.squared_gains)), self.pairs / 4, 25)
        is_better = min(self.over_own, self.over_previous) > needed and self.over_chance > 25
        if is_better and 3 * self.own_hits <= self.next_hits:
            gain, one, zero = (
                round(self.over_own / self.pairs, 1),
                option("shift", 1),
                option("shift", 0),
            )
            raise advised(
                ValueError,
                t"the predictions match the next label far better than their own, by {gain} nats a "
                t"position, as a causal language model's do. "
                t"Pass {one} if position t predicts label "
                t"t + 1, or {zero} if they line up as given",
            )


class Evidence(NamedTuple):
    kinds: frozendict[str, RowEvidence | ScoreEvidence] = frozendict()
    shifts: frozendict[str, ShiftEvidence] = frozendict()
    negatives: frozenset[int] = frozenset()  # the ways in which a binary target spells one

    def plus(self, other: Evidence) -> Evidence:
        if not (other.kinds or other.shifts) and other.negatives <= self.negatives:
            return self
        kinds, shifts = dict(self.kinds), dict(self.shifts)
        for name, own in other.kinds.items():
            earlier = kinds.get(name, type(own)())
            kinds[name] = _added(earlier, own)
            if isinstance(own, ScoreEvidence) and isinstance(earlier, ScoreEvidence):
                kinds[name] = _added(earlier, own)._replace(strays=max(earlier.strays, own.strays))
        for name, shift in other.shifts.items():
            shifts[name] = _added(shifts.get(name, ShiftEvidence()), shift)
        return Evidence(frozendict(kinds), frozendict(shifts), self.negatives | other.negatives)

    def for_later(self) -> Evidence:
        """The first batch has settled the kind."""
        return self._replace(kinds=frozendict()) if self.kinds else self

    def judge(self) -> None:
        for name, evidence in self.kinds.items():
            evidence.judge(name)
        for shift in self.shifts.values():
            shift.judge()
        if len(self.negatives) > 1:
            how = option("ignore_index", -1)
            raise advised(
                ValueError,
                t"target has both -1 and 0; expected the labels 0 and 1, or -1 and 1. If -1 marks "
                t"samples without a label, pass {how}",
            )


class Questions(NamedTuple):
    """What the caller has left open."""

    kind_of: tuple[str, ...] = ()  # the arrays that may not be logits
    shift_of: tuple[str, ...] = ()  # those that may predict the next label
    are_probs: bool = False
    of_negatives: bool = False


def gather(samples: Samples, ignored: int | None, questions: Questions) -> Evidence:
    arrays = samples.arrays
    negatives = _negatives(samples, ignored) if questions.of_negatives else frozenset[int]()
    if not samples.size or not (questions.kind_of or questions.shift_of):
        return Evidence(negatives=negatives)
    index = _some_that_count(samples, ignored)
    kinds: dict[str, RowEvidence | ScoreEvidence] = {}
    for name in questions.kind_of:
        if arrays[name].ndim == len(index):
            kinds[name] = _of_scores(widen(arrays[name][index]), widen(arrays["target"][index]))
        elif not is_lazy(arrays[name]):
            kinds[name] = _of_rows(arrays[name], index)
    shifts = {
        name: _of_shift(samples, ignored, arrays[name], index, questions.are_probs)
        for name in questions.shift_of
    }
    return Evidence(frozendict(kinds), frozendict(shifts), negatives)


def _counts(samples: Samples, ignored: int | None, index: Index) -> Array:
    counts = counts_at(samples, ignored, index)
    return np.ones(len(index[0]), bool) if counts is None else counts


def _some_that_count(samples: Samples, ignored: int | None) -> Index:
    for tried in (PROBED, 64 * PROBED, 4096 * PROBED, samples.size):
        places = spread_out(samples.size, tried)
        places = places[_counts(samples, ignored, np.unravel_index(places, samples.shape))]
        if len(places) >= PROBED // 2 or tried >= samples.size:
            break
    return np.unravel_index(places[spread_out(len(places), PROBED)], samples.shape)


def _negatives(samples: Samples, ignored: int | None) -> frozenset[int]:
    found = set()
    for part in samples.parts():
        target = widen(part.arrays["target"])
        if len(part.arrays) == 2 and ignored != 0 and target.min(initial=1) == 0:  # the usual case
            found.add(0)
            continue
        counts = counts_at(part, ignored, ...)
        counted = target if counts is None else target[counts]
        found.update(label for label in (0, -1) if (counted == label).any())
    return frozenset(found)


def _of_scores(scores: Array, target: Array) -> ScoreEvidence:
    target, scores = target[scores == scores], scores[scores == scores].astype(np.float64)
    is_outside = (scores < -_SLACK) | (scores > 1 + _SLACK)
    return ScoreEvidence(
        seen=len(scores),
        in_unit=len(scores) - _count(is_outside),
        strays=len(distinct(scores[is_outside])[0]),
        negative=_count(scores < 0),
        fractions=_count(scores != np.round(scores)),
        loss=float(scores[target <= 0].sum()),
    )


def _of_rows(rows: Array, index: Index) -> RowEvidence:
    seen = len(index[0])
    starts: Any = (*index, slice(64))
    negative = _count((widen(rows[starts]) < -_SLACK).any(-1))
    if 5 * negative > seen:  # the usual end, which has read the start of each row
        return RowEvidence(seen, negative)
    evidence, step = RowEvidence(), max((1 << 18) // max(rows.shape[-1], 1), 1)
    for first in range(0, seen, step):
        some = widen(rows[tuple(axis[first : first + step] for axis in index)])
        totals, is_signed = some.sum(-1, np.float64), (some < -_SLACK).any(-1)
        totals = np.where(is_signed, -1, totals)
        in_unit = some.max(-1, initial=0) <= 1 + _SLACK
        flags = (
            totals == totals,
            is_signed,
            in_unit & (abs(totals - 1) < 0.05),
            abs(totals - 100) < 0.5,
            totals == 0,
        )
        evidence = _added(evidence, RowEvidence(*map(_count, flags)))
    return evidence


def _of_shift(
    samples: Samples, ignored: int | None, rows: Rows, index: Index, are_probs: bool
) -> ShiftEvidence:
    width, length = rows.shape[-1], samples.shape[-1]

    def labels_beside(step: int) -> Array:
        """-1 where there is none."""
        moved = (*index[:-1], (index[-1] + step) % length)
        labels = widen(samples.arrays["target"][moved]).astype(np.float64)
        is_there = (moved[-1] - index[-1] == step) & _counts(samples, ignored, moved)
        return np.where(is_there & (labels >= 0) & (labels < width), labels, -1).astype(np.intp)

    def logits_at(labels: Array) -> Array:
        values = values_at(rows, index, labels).astype(np.float64)
        return np.log(values) if are_probs else values

    own, following = labels_beside(0), labels_beside(1)
    is_pair = (following >= 0) & (own >= 0)
    pairs = _count(is_pair)
    if not pairs:
        return ShiftEvidence()
    at_next = logits_at(following)

    def gains_over(labels: Array) -> Array:
        gains = np.clip(at_next - logits_at(labels), -_MAX_GAIN, _MAX_GAIN)
        return np.asarray(np.where(is_pair & (gains == gains), gains, 0))

    gains = gains_over(own)
    evidence = ShiftEvidence(pairs, float(gains.sum()), float((gains**2).sum()))
    if evidence.over_own < pairs / 4:  # the usual end, which has read two values of each row
        return evidence

    previous = labels_beside(-1)
    probe = Samples(
        {"logits": rows[index], "target": following, "mask": is_pair}, own.shape, (0,), {}
    )
    kind = "probs" if are_probs else "logits"
    ((log_prob, top),) = SCORE(Part(probe, None), ["logits"], kind, (None, None), 1.0)
    return evidence._replace(
        over_previous=float(gains_over(np.where(previous < 0, own, previous)).sum()),
        over_chance=float(np.nansum(np.maximum(log_prob[is_pair] + math.log(width), -_MAX_GAIN))),
        next_hits=_count(is_pair & (top == following)),
        own_hits=_count(is_pair & (top == own)),
    )

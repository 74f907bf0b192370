"""Adds up batches, so that the result is the same however they were cut."""

import abc
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from .._base.errors import BadValueError, advised, option
from .._binding.options import integer, number, positive
from .checks import ENOUGH_PAIRS, Evidence, Questions
from .inputs import Batch, Part
from .options import Options, Settings
from .report import Facts, Result
from .run import Keys, Pile, Recipe, evidence_of, run, total
from .waiting import SmallBatch, Waiting

MAX_BINS = 10_000
SMALL_BATCH = 1 << 13  # samples, whose summaries would cost more than their values
_OPTIONAL = frozenset(["target", "baseline", "groups", "cluster"])


def checked_bins(bins: int) -> int:
    if not 1 <= integer("bins", bins) <= MAX_BINS:
        raise ValueError(f"bins is {bins}; expected between 1 and {MAX_BINS}")
    return int(bins)


def checked_kind(options: Options, kinds: Sequence[str], settled: str | None = None) -> str:
    if options.kind is not None and options.kind not in kinds:
        raise ValueError(f"kind is {options.kind!r}; expected one of {', '.join(map(repr, kinds))}")
    kind = options.kind or settled or "logits"
    if options.eps != 0 and number("eps", options.eps, 0, 1) and kind != "probs":
        eps, probs = option("eps"), option("kind", "probs")
        raise advised(ValueError, t"{eps} is a floor under probabilities, and needs {probs}")
    return kind


def questions_about(batch: Batch, kind: str, asks_kind: bool, asks_shift: bool) -> Questions:
    samples = batch.samples
    may_be_shifted = asks_shift and "target" in samples.arrays and samples.shape[-1] > 1
    return Questions(
        batch.models if asks_kind else (),
        batch.models if may_be_shifted else (),
        kind == "probs",
    )


class _Seen(NamedTuple):
    """All that an accumulator knows. Replacing it whole is what makes a failed update harmless."""

    pile: Pile = Pile()
    waiting: Waiting | None = None
    sequences: int = 0
    facts: Facts | None = None  # which the first batch with samples settles
    evidence: Evidence = Evidence()

    def settled(self) -> _Seen:
        if self.waiting is None:
            return self
        return self._replace(pile=self.pile.plus(self.waiting.state()), waiting=None)

    def added_up(self) -> _Seen:
        seen = self.settled()
        return seen._replace(pile=Pile().plus(total(seen.pile.states))) if seen.facts else seen


class Accumulator[R: Result[Any]](abc.ABC):
    _RESULT: ClassVar[type[Result[Any]]]
    _KINDS: ClassVar[tuple[str, ...]] = ()
    _measure: Callable[..., Any]
    _summarise: Callable[..., Any]

    def __init__(self, settings: Settings) -> None:
        self._settings, self._lock, self._seen = settings, threading.Lock(), _Seen()

    def __getstate__(self) -> tuple[Settings, _Seen]:
        return self._settings, self._snapshot()

    def __setstate__(self, state: tuple[Settings, _Seen]) -> None:
        (self._settings, self._seen), self._lock = state, threading.Lock()

    def _snapshot(self) -> _Seen:
        with self._lock:
            self._seen = self._seen.added_up()
            return self._seen

    def reset(self) -> None:
        """Forgets every batch."""
        with self._lock:
            self._seen = _Seen()

    def merge(self, other: Self) -> Self:
        """Adds what another accumulator with the same settings has seen, as later batches.

        Parameters
        ----------
        other
            An accumulator of the same class, which stays as it is.

        Returns
        -------
        Self
            This accumulator.

        Examples
        --------
        >>> from fastloss import LabelEvaluation
        >>> first, second = LabelEvaluation(), LabelEvaluation()
        >>> first.update([1], [1])
        >>> second.update([1], [0])
        >>> first.merge(second).result().accuracy
        0.5
        """
        if not isinstance(other, type(self)):
            raise TypeError(f"other is a {type(other).__name__}; expected a {type(self).__name__}")
        for name, own, its in zip(Settings._fields, self._settings, other._settings, strict=True):
            if own != its:
                raise ValueError(f"other has {name}={its}; expected {own}")
        later = other._snapshot()
        with self._lock:
            seen = self._seen.settled()
            evidence = seen.evidence.plus(Evidence(negatives=later.evidence.negatives))
            evidence.judge()
            if later.facts:
                facts = later.facts.after(seen.facts)
                pile = seen.pile.plus(later.pile.states[0].shifted(seen.sequences))
                seen = seen._replace(pile=pile, facts=facts, evidence=evidence)
            self._seen = seen._replace(sequences=seen.sequences + later.sequences)
        return self

    def result(self) -> R:
        """The figures of all the batches so far. More batches may follow."""
        return self._result(0)

    def _result(self, model: int) -> R:
        seen = self._snapshot()
        if seen.facts:
            state, facts = seen.pile.states[0], seen.facts
        else:
            warnings.warn("the mean of no samples is NaN", RuntimeWarning, stacklevel=3)
            batch = self._empty_batch()
            recipe, facts = self._plan(batch, Options(), "logits")
            state, model = run(recipe, batch, Questions(), Evidence())[0], 0
        return self._RESULT._of(state, model, self._settings, facts)  # type: ignore[return-value]

    @abc.abstractmethod
    def _empty_batch(self) -> Batch: ...

    def _questions(self, batch: Batch, options: Options, kind: str, seen: _Seen) -> Questions:
        shift = seen.evidence.shifts.get(batch.models[0])
        asks_shift = options.shift is None and not (shift and shift.pairs >= ENOUGH_PAIRS)
        asks_kind = bool(self._KINDS) and not (options.kind or seen.facts)
        return questions_about(batch, kind, asks_kind, asks_shift and batch.width > 0)

    def _plan(self, batch: Batch, options: Options, kind: str) -> tuple[Recipe, Facts]:
        arrays = batch.samples.arrays
        recipe = Recipe(
            self._measure,
            self._summarise,
            self._settings,
            batch.models,
            batch.ignored,
            batch.classes,
            batch.width,
            kind,
            positive("temperature", options.temperature),
            options.eps,
        )
        facts = Facts(
            kind,
            batch.classes,
            _OPTIONAL.intersection(arrays),
            batch.models,
            batch.ignored_class,
            batch.width,
            "sample_weight" in arrays,
            len(batch.samples.shape) > 1,
            batch.shift > 0,
        )
        return recipe, facts

    def _can_wait(self, batch: Batch, seen: _Seen) -> bool:
        """Only while no limit is near, since it must be `update` that refuses a batch."""
        samples, settings = batch.samples, self._settings
        return (
            0 < samples.size <= SMALL_BATCH
            and seen.pile.first_load + seen.pile.later_load < 0.5
            and not (settings.auc or (samples.dictionaries and settings.bins > 100))
            and not (settings.confusion and not batch.width)
            and not samples.is_distributed
        )

    def _add(self, batch: Batch, options: Options) -> None:
        with self._lock:
            seen = self._seen
            kind = checked_kind(options, self._KINDS, seen.facts and seen.facts.kind)
            recipe, facts = self._plan(batch, options, kind)
            questions = self._questions(batch, options, kind, seen)
            if not options.progress and self._can_wait(batch, seen):
                self._seen = _with_small_batch(seen, recipe, facts, batch, questions)
            else:
                self._seen = _with_batch(seen, recipe, facts, batch, questions, options.progress)


def _with_nothing(seen: _Seen, batch: Batch) -> _Seen:
    """A batch in which no sample counts settles nothing."""
    return seen.settled()._replace(sequences=seen.sequences + batch.samples.shape[0])


def _with_batch(
    seen: _Seen, recipe: Recipe, facts: Facts, batch: Batch, questions: Questions, progress: bool
) -> _Seen:
    state, evidence = run(recipe, batch, questions, seen.evidence, seen.sequences, progress)
    if not state.whole.models.each[0].census.count.total.any():
        return _with_nothing(seen, batch)
    facts = facts.after(seen.facts)
    pile = seen.settled().pile.plus(state)
    return _Seen(pile, None, seen.sequences + batch.samples.shape[0], facts, evidence.for_later())


def _with_small_batch(
    seen: _Seen, recipe: Recipe, facts: Facts, batch: Batch, questions: Questions
) -> _Seen:
    samples, evidence = batch.samples, seen.evidence
    if questions.kind_of or questions.shift_of or questions.of_negatives:
        evidence = evidence.plus(evidence_of(samples, recipe.ignored, questions))
        evidence.judge()
    likeness: list[Any] = [samples.shape[1:]]
    for name, array in samples.arrays.items():
        likeness += name, array.dtype, samples.dictionaries.get(name) is None
        if array.ndim == len(samples.shape):  # the values may be views, and the caller may reuse it
            samples.arrays[name] = array.copy()
    try:
        with np.errstate(all="ignore"):
            part = Part(samples, recipe.ignored)
            values = recipe.measure(recipe, part)
    except BadValueError as error:
        raise batch.as_given(error) from None
    if not part.count:
        return _with_nothing(seen, batch)

    facts, pile, waiting = facts.after(seen.facts), seen.pile, seen.waiting
    if waiting is None or not waiting.has_room(recipe, likeness):
        pile, waiting = seen.settled().pile, Waiting(recipe, likeness, seen.sequences)
    waiting = waiting.plus(
        SmallBatch(values, part.weights, Keys.of(samples), samples.size), samples.shape[0]
    )
    return _Seen(pile, waiting, seen.sequences + samples.shape[0], facts, evidence.for_later())

"""What all reports share: checking a batch, measuring it here or on Dask, and adding it up."""

import abc
import contextlib
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self, TypeVar

import numpy as np

from .._base.errors import BadValueError
from .._base.extras import require
from .._binding.chunks import is_dask
from .._binding.options import integer
from ._checks import ENOUGH_PAIRS, Evidence, Questions, gather
from ._distributed import measure_chunks
from ._samples import Batch, Kind
from ._streaming import Measure, measure_block, total
from ._summaries import State, each_with

Result = TypeVar("Result")
MAX_BINS = 10_000
NO_EVIDENCE = Evidence()
NO_QUESTIONS = Questions((), None, "logits")


def checked_bins(bins: int) -> int:
    if not 1 <= integer("bins", bins) <= MAX_BINS:
        raise ValueError(f"bins is {bins}; expected between 1 and {MAX_BINS}")
    return int(bins)


def questions_about(
    batch: Batch, predictions: Sequence[str], kind: str | None, shift: int | None
) -> Questions:
    """What the caller has left open."""
    if kind not in (None, "logits", "probs"):
        raise ValueError(f'kind is {kind!r}; expected "logits" or "probs"')
    given = [name for name in predictions if name in batch.samples]
    may_be_shifted = shift is None and "target" in batch.samples and batch.samples.shape[-1] > 1
    return Questions(
        given if kind is None else (),
        given[0] if may_be_shifted else None,
        "probs" if kind == "probs" else "logits",
    )


def check(batch: Batch, questions: Questions, earlier: Evidence) -> Evidence:
    try:
        with np.errstate(all="ignore"):
            evidence = earlier + gather(batch.samples, questions)
    except BadValueError:  # the report will name it, in its right place
        return earlier
    evidence.judge()
    return evidence


def measure_batch(
    batch: Batch,
    measure: Measure,
    questions: Questions = NO_QUESTIONS,
    earlier: Evidence = NO_EVIDENCE,
    progress: bool = False,
) -> tuple[State, Evidence]:
    samples = batch.samples
    try:
        if any(map(is_dask, samples.arrays.values())):
            state = measure_chunks(measure, samples, questions, progress)
            evidence = earlier + state.pop("evidence")
            evidence.judge()
            return state, evidence
        evidence = check(batch, questions, earlier)
        if not progress:
            return measure_block(measure, samples), evidence
        tqdm = require("tqdm.auto", "progress").tqdm
        with tqdm(total=samples.size, unit=" samples", unit_scale=True, leave=False) as bar:
            return measure_block(measure, samples, True, bar.update), evidence
    except BadValueError as error:
        raise batch.as_given(error) from None


def count_of(state: State) -> int:
    return int(state["count"].cells.sum()) if state else 0


class Accumulator(abc.ABC):
    """Adds up batches so that the result is the same however they were cut."""

    SETTINGS: tuple[str, ...] = ()  # the attributes on which accumulators must agree to be merged

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forgets every batch."""
        self._state: State = {}
        self._sequences = 0
        self._facts: dict[str, Any] = {}  # that the first batch with samples settled
        self._is_weighted = False
        self._evidence = Evidence()

    def merge(self, other: Self) -> Self:
        """Adds what another accumulator with the same settings has seen, as later batches."""
        if not isinstance(other, type(self)):
            raise TypeError(f"other is a {type(other).__name__}; expected a {type(self).__name__}")
        for name in self.SETTINGS:
            if getattr(other, name) != getattr(self, name):
                raise ValueError(
                    f"other has {name}={getattr(other, name)}; expected {getattr(self, name)}"
                )
        self._append(other._state, other._sequences, other._facts, other._is_weighted, None)
        return self

    def _questions(
        self, batch: Batch, predictions: Sequence[str], kind: Kind | None, shift: int | None
    ) -> Questions:
        has_seen_enough = self._evidence.shift[0] >= ENOUGH_PAIRS
        return questions_about(
            batch, predictions, kind or self._facts.get("kind"), 0 if has_seen_enough else shift
        )

    def _add(self, batch: Batch, measure: Measure, questions: Questions, progress: bool) -> None:
        samples, earlier = batch.samples, Evidence(shift=self._evidence.shift)
        state, evidence = measure_batch(batch, measure, questions, earlier, progress)
        facts: dict[str, Any] = {name: name in samples for name in ("target", "baseline", "groups")}
        facts |= {"kind": questions.kind, "classes": batch.classes}
        self._append(state, samples.shape[0], facts, "sample_weight" in samples, measure)
        self._evidence = evidence

    def _append(
        self,
        later: State,
        sequences: int,
        facts: dict[str, Any],
        is_weighted: bool,
        measure: Measure | None,
    ) -> None:
        if count_of(later):
            for name, value in self._facts.items():
                if facts[name] != value and isinstance(value, bool):
                    raise ValueError(
                        f"{name} was given for some batches only; expected it for all or none"
                    )
                if facts[name] != value:
                    raise ValueError(
                        f"{name} is {facts[name]!r}, but was {value!r} for the first batch"
                    )
            if "groups" in self._state and self._state["groups"].names != later["groups"].names:
                names = {*self._state["groups"].names, *later["groups"].names}
                (measure or Measure(dict)).check_size(len(names))  # type: ignore[arg-type]
            self._state = total(self._state, each_with("after", later, self._sequences))
            self._facts, self._is_weighted = facts, self._is_weighted or is_weighted
        self._sequences += sequences

    @abc.abstractmethod
    def _state_of_nothing(self) -> State:
        """The summaries of a batch without samples."""

    def _result(
        self,
        make: Callable[..., Result],
        figures: Callable[[State], dict[str, Iterable[Any]]],
        state: State,
    ) -> Result:
        """`figures` gives each field of the result, with an entry per group."""

        def fields(state: State) -> list[dict[str, Any]]:
            counts = state["count"].cells[0].astype(np.int64)
            found = figures(state) | state["undefined"].figures(len(counts)) | {"count": counts}
            columns = (
                x.tolist() if isinstance(x, np.ndarray) and x.ndim == 1 else x
                for x in found.values()
            )
            return [dict(zip(found, row, strict=True)) for row in zip(*columns, strict=True)]

        if not state:
            warnings.warn("the mean of no samples is NaN", RuntimeWarning, stacklevel=3)
        with np.errstate(all="ignore"):
            (whole,) = fields(state or self._state_of_nothing())
            if "groups" not in state:
                return make(**whole)
            names = state["groups"].names
            groups = dict(zip(names, fields(state["groups"].state), strict=True))
        with contextlib.suppress(TypeError):  # names of several types have no order
            names = sorted(names)
        by_group = {name: make(**groups[name]) for name in names if groups[name]["count"]}
        return make(**whole, by_group=by_group)

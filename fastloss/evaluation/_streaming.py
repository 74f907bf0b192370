"""Feeds arrays of any size to a measurement, a part at a time, and adds up what it returns."""

import contextlib
import functools
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from .._core import as_array, axis_index
from .._domains import BadValueError
from .._errors import shape_mismatch
from .._extras import require
from .._slices import broadcast, sample_slices
from .._types import Array, Input
from ._summaries import Sequences

State: TypeAlias = dict[str, Any]
"""Summaries by name, which add up."""

Measure: TypeAlias = Callable[[dict[str, Array], tuple[int, ...]], State]
"""Summarises the named arrays of a part, given where its samples start in the whole."""

PER_SAMPLE = ("target", "mask")  # the other arrays have a class axis
MAX_SAMPLES = 1 << 14  # per part, which bounds the per-sample temporaries


@dataclass(frozen=True)
class Stored:
    """An array in a file that cannot be memory-mapped, read by `read(slices)`."""

    shape: tuple[int, ...]
    read: Callable[[tuple[slice, ...]], Array]

    def __getitem__(self, slices: tuple[slice, ...]) -> Array:
        return self.read(slices)


def is_dask(value: Input) -> bool:
    return "dask.array" in sys.modules and isinstance(value, sys.modules["dask.array"].Array)


def line_up(given: dict[str, Input], axis: int) -> tuple[dict[str, Any], int]:
    """Checks the arrays' shapes against the first one's, and gives the class axis from the left."""
    arrays: dict[str, Any] = {
        name: value if isinstance(value, Stored) or is_dask(value) else as_array(value, name)
        for name, value in given.items()
    }
    (first, logits), *others = arrays.items()
    if any(math.isnan(size) for array in arrays.values() for size in array.shape):
        raise ValueError("a Dask array has unknown chunk sizes; call its compute_chunk_sizes()")
    axis = axis_index(axis, len(logits.shape))
    samples = logits.shape[:axis] + logits.shape[axis + 1 :]
    for name, array in others:
        if name == "mask":
            arrays[name] = broadcast(array, samples, name, leading=True)
        elif array.shape != (samples if name == "target" else logits.shape):
            raise shape_mismatch(
                (first, name),
                logits.shape,
                array.shape,
                samples if name == "target" else None,
                False,
            )
    return arrays, axis


def add(*states: State) -> State:
    with np.errstate(all="ignore"):
        return functools.reduce(
            lambda a, b: {**a, **{k: a[k] + v if k in a else v for k, v in b.items()}}, states
        )


def finish(state: State) -> State:
    """For a state that has seen the whole of each of its sequences."""
    with np.errstate(all="ignore"):
        return {k: v.finished() if isinstance(v, Sequences) else v for k, v in state.items()}


def measure_block(
    measure: Measure,
    arrays: dict[str, Any],
    axis: int,
    offset: Sequence[int],
    has_whole_sequences: bool,
    advance: Callable[[int], object] = lambda samples: None,
) -> State:
    """The state of lined-up arrays whose samples start at `offset`."""
    shape = next(iter(arrays.values())).shape
    is_read = any(isinstance(array, Stored) for array in arrays.values())
    limit = min(1 << (22 if is_read else 26), MAX_SAMPLES * max(shape[axis], 1))
    done: State = {}
    current: State = {}
    for part in sample_slices(shape, [axis], limit):
        samples = part[:axis] + part[axis + 1 :]
        if has_whole_sequences and not any(cut.start for cut in samples[1:]):
            done, current = add(done, finish(current)), {}
        start = tuple(cut.start + shift for cut, shift in zip(samples, offset, strict=True))
        pieces = {
            name: as_array(array[samples if name in PER_SAMPLE else part], name)
            for name, array in arrays.items()
        }
        try:
            with np.errstate(all="ignore"):
                current = add(current, measure(pieces, start))
        except BadValueError as error:
            raise error.moved_by(start) from None
        advance(math.prod(cut.stop - cut.start for cut in samples))
    return add(done, finish(current)) if has_whole_sequences else current


@contextlib.contextmanager
def _progress(shown: bool, samples: int) -> Iterator[Callable[[int], object]]:
    if not shown:
        yield lambda samples: None
        return
    with require("tqdm.auto", "progress").tqdm(
        total=samples, unit=" samples", unit_scale=True, leave=False
    ) as bar:
        yield bar.update


def measure_all(measure: Measure, given: dict[str, Input], axis: int, progress: bool) -> State:
    """The state of whole arrays. Its entry "sequences" is the length of their first sample axis."""
    arrays, axis = line_up(given, axis)
    shape = next(iter(arrays.values())).shape
    samples = shape[:axis] + shape[axis + 1 :]
    if any(map(is_dask, arrays.values())):
        from ._distributed import measure_chunks

        state = measure_chunks(measure, arrays, axis, progress)
    else:
        with _progress(progress, math.prod(samples)) as advance:
            state = measure_block(measure, arrays, axis, (0,) * len(samples), True, advance)
    return state | {"sequences": math.prod(samples[:1])}

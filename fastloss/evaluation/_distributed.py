"""Runs a report on the chunks of Dask arrays."""

import contextlib
import dataclasses
import itertools
import math
from typing import Any

import numpy as np

from .._base.extras import require
from .._binding.arrays import as_array
from .._binding.chunks import as_dask, chunked_as, is_dask, with_whole_rows
from .._losses.linear import LinearLogits
from ._checks import Questions, gather
from ._samples import Samples
from ._streaming import Measure, finish, measure_block, total
from ._summaries import State


def _measure_chunk(
    measure: Measure, questions: Questions, place: Samples, is_whole: bool, *chunks: Any
) -> State:
    """`place` has the names of the arrays, and all else about the chunk."""
    arrays = {
        name: chunk
        if name == "groups" or isinstance(chunk, LinearLogits)
        else as_array(chunk, name)
        for name, chunk in zip(place.arrays, chunks, strict=True)
    }
    samples = dataclasses.replace(place, arrays=arrays)
    with np.errstate(all="ignore"):
        return measure_block(measure, samples, is_whole) | {"evidence": gather(samples, questions)}


@dataclasses.dataclass(frozen=True)
class _ChunkTask:
    """Hides its fields from Dask, which would take a dataclass argument apart."""

    arguments: tuple[Measure, Questions, Samples, bool]

    def __call__(self, *chunks: Any) -> State:
        return _measure_chunk(*self.arguments, *chunks)


def measure_chunks(
    measure: Measure, samples: Samples, questions: Questions, progress: bool
) -> State:
    """The state, with the checks' findings under "evidence"."""
    delayed, ndim = require("dask", "dask").delayed, len(samples.shape)
    given = [x for x in samples.arrays.values() if not isinstance(x, LinearLogits)]
    widest = max(given, key=lambda array: (array.ndim, is_dask(array)))
    chunks = with_whole_rows(as_dask(widest, "an array"), range(ndim, widest.ndim)).chunks[:ndim]
    counts = tuple(map(len, chunks))
    starts = [list(itertools.accumulate(sizes, initial=0)) for sizes in chunks]
    blocks = {
        name: chunked_as(as_dask(x, name), (*chunks, *((size,) for size in x.shape[ndim:])))
        .to_delayed()
        .reshape(counts)
        for name, x in samples.arrays.items()
        if not isinstance(x, LinearLogits)
    }

    # Chunks that share their first index hold parts of the same sequences.
    sharing, states = math.prod(counts[1:]), []
    for index in np.ndindex(counts):
        part = samples.part(
            tuple(slice(*s[i : i + 2]) for s, i in zip(starts, index, strict=True)),
            [name for name in samples.arrays if name not in blocks],
        )
        place = dataclasses.replace(part, arrays=dict.fromkeys(samples.arrays))
        task = delayed(_ChunkTask((measure, questions, place, sharing == 1)).__call__)
        states.append(task(*(blocks[n][index] if n in blocks else part[n] for n in samples.arrays)))

    def add_in_tree(states: list[Any]) -> Any:
        while len(states) > 1:
            states = [delayed(total)(*states[i : i + 16]) for i in range(0, len(states), 16)]
        return states[0]

    sequences = (add_in_tree(states[i : i + sharing]) for i in range(0, len(states), sharing))
    whole = add_in_tree([delayed(finish)(each) for each in sequences])
    bar = require("tqdm.dask", "progress").TqdmCallback(leave=False) if progress else None
    with bar or contextlib.nullcontext():
        return dict(whole.compute())

"""Runs a measurement on the chunks of Dask arrays."""

import contextlib
import itertools
import math
from typing import Any

import numpy as np
from dask.delayed import delayed

from .._chunks import as_dask, chunked_as, with_whole_rows
from .._extras import require
from ._streaming import PER_SAMPLE, Measure, State, add, finish, measure_block


def _add_in_tree(states: list[Any]) -> Any:
    while len(states) > 1:
        states = [delayed(add)(*states[i : i + 16]) for i in range(0, len(states), 16)]
    return states[0]


def measure_chunks(measure: Measure, given: dict[str, Any], axis: int, progress: bool) -> State:
    arrays = {name: as_dask(value, name) for name, value in given.items()}
    chunks = with_whole_rows(next(iter(arrays.values())), [axis]).chunks
    of_samples = chunks[:axis] + chunks[axis + 1 :]
    counts = tuple(map(len, of_samples))
    blocks = {
        name: chunked_as(array, of_samples if name in PER_SAMPLE else chunks)
        .to_delayed()
        .reshape(counts)
        for name, array in arrays.items()
    }
    starts = [list(itertools.accumulate(sizes, initial=0)) for sizes in of_samples]

    # Blocks that share their first index hold parts of the same sequences.
    sharing = math.prod(counts[1:])
    states = [
        delayed(measure_block)(
            measure,
            {name: each[index] for name, each in blocks.items()},
            axis,
            [start[i] for start, i in zip(starts, index, strict=True)],
            sharing == 1,
        )
        for index in np.ndindex(counts)
    ]
    whole = _add_in_tree(
        [
            delayed(finish)(_add_in_tree(states[i : i + sharing]))
            for i in range(0, len(states), sharing)
        ]
    )
    with (
        require("tqdm.dask", "progress").TqdmCallback(leave=False)
        if progress
        else contextlib.nullcontext()
    ):
        return dict(whole.compute())

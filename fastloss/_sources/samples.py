"""Arrays that are lined up, so that one set of slices cuts them all into parts."""

import contextlib
import itertools
import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import BadValueError
from .._base.extras import require
from .._base.slices import sample_slices
from .._base.types import Shape
from .._binding.arrays import as_array
from .chunks import as_dask, chunked_as, is_dask, with_whole_rows
from .columns import Dictionary, labels
from .rows import is_lazy

MAX_SAMPLES = 1 << 17  # per part, which bounds the per-sample temporaries
MAX_ELEMENTS = 1 << 26  # per part, so that a progress bar moves
LAZY_SAMPLES = 1 << 14  # enough to fill blocks with the rows that count
FAN_IN = 16  # of the tree in which Dask adds up results


class Samples(NamedTuple):
    """Arrays whose leading axes have this shape. Predictions for classes have one more axis."""

    arrays: dict[str, Any]
    shape: Shape
    start: Shape  # in the whole
    dictionaries: Mapping[str, Dictionary | None]  # of the arrays that hold the ids of labels
    has_whole_sequences: bool = True

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_distributed(self) -> bool:
        return "dask.array" in sys.modules and any(map(is_dask, self.arrays.values()))

    def _cut(self, cuts: tuple[slice, ...], arrays: dict[str, Any]) -> Samples:
        shape = tuple(cut.stop - cut.start for cut in cuts)
        start = tuple(cut.start + first for cut, first in zip(cuts, self.start, strict=True))
        is_whole = self.has_whole_sequences and shape[1:] == self.shape[1:]
        return Samples(arrays, shape, start, self.dictionaries, is_whole)

    def parts(self, growth: float = 1) -> Iterator[Samples]:
        """In C order. Whole sequences, unless one is larger than a part."""
        first = next(iter(self.arrays.values()))
        width = max(math.prod(first.shape[len(self.shape) :]), 1)
        size = min(int(MAX_SAMPLES * growth), MAX_ELEMENTS // width)
        if any(map(is_lazy, self.arrays.values())):
            size = min(int(MAX_SAMPLES * growth), LAZY_SAMPLES)
        if self.size <= size:
            yield self
            return
        for cuts in sample_slices(self.shape, (), max(size, 1)):
            yield self._cut(cuts, {name: array[cuts] for name, array in self.arrays.items()})

    @contextlib.contextmanager
    def placing_errors(self) -> Iterator[None]:
        try:
            yield
        except BadValueError as error:
            raise error.moved_by(self.start) from None


class _ChunkTask:
    """Not a dataclass or a tuple, which Dask would take apart."""

    def __init__(
        self, function: Callable[[Samples], Any], place: Samples, names: list[str]
    ) -> None:
        self.function, self.place, self.names = function, place, names

    def run(self, *chunks: Any) -> Any:
        arrays, dictionaries = dict(self.place.arrays), dict(self.place.dictionaries)
        for name, chunk in zip(self.names, chunks, strict=True):
            if name not in dictionaries:
                arrays[name] = as_array(chunk, name)
            elif dictionaries[name] is None:
                arrays[name], dictionaries[name] = labels(chunk, name)
            else:
                arrays[name] = chunk
        return self.function(self.place._replace(arrays=arrays, dictionaries=dictionaries))


def reduce_chunks[Total](
    samples: Samples,
    of_chunk: Callable[[Samples], Total],
    add: Callable[[Sequence[Total]], Total],
    finish: Callable[[Total], Total],
    progress: bool,
) -> Total:
    """Runs on Dask. `finish` gets totals that have seen the whole of each of their sequences."""
    delayed, ndim = require("dask", "dask").delayed, len(samples.shape)
    held = {name: x for name, x in samples.arrays.items() if not is_lazy(x)}
    widest = max(held.values(), key=lambda array: (array.ndim, is_dask(array)))
    chunks = with_whole_rows(as_dask(widest, "an array"), range(ndim, widest.ndim)).chunks[:ndim]
    counts = tuple(map(len, chunks))
    starts = [list(itertools.accumulate(sizes, initial=0)) for sizes in chunks]
    blocks = []
    for name, array in held.items():
        whole_classes = [(size,) for size in array.shape[ndim:]]
        rechunked = chunked_as(as_dask(array, name), (*chunks, *whole_classes))
        blocks.append(rechunked.to_delayed().reshape(counts))

    totals = []
    for index in np.ndindex(counts):
        cuts = tuple(slice(at[i], at[i + 1]) for at, i in zip(starts, index, strict=True))
        lazy = {name: None if name in held else x[cuts] for name, x in samples.arrays.items()}
        task = _ChunkTask(of_chunk, samples._cut(cuts, lazy), list(held))
        totals.append(delayed(task.run)(*(each[index] for each in blocks)))

    def add_in_tree(totals: list[Any]) -> Any:
        while len(totals) > 1:
            totals = [
                delayed(add)(list(some)) for some in itertools.batched(totals, FAN_IN, strict=False)
            ]
        return totals[0]

    # Chunks that share their first index hold parts of the same sequences.
    sequences = itertools.batched(totals, math.prod(counts[1:]), strict=True)
    whole = add_in_tree([delayed(finish)(add_in_tree(list(each))) for each in sequences])
    bar = require("tqdm.dask", "progress").TqdmCallback(leave=False) if progress else None
    with bar or contextlib.nullcontext():
        total: Total = whole.compute()
    return total

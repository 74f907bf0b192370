"""The memory limit of a workload: a bare read of its inputs, or a copy if it writes as much."""

import ctypes
import functools
import itertools
from collections.abc import Callable

import native
import numpy as np

from fastloss._base.arrays import result_dtype
from fastloss._base.types import Array
from fastloss._binding.arrays import empty_like
from fastloss.cli._bench.measure import seconds_per_call
from fastloss.cli._bench.workloads import Workload


def memory_of(array: Array) -> tuple[ctypes.c_void_p, ctypes.c_int64]:
    """All the bytes from the first element to the last; a slice's gaps share their cache lines."""
    reach = sum(
        (size - 1) * stride for size, stride in zip(array.shape, array.strides, strict=True)
    )
    return array.ctypes.data_as(ctypes.c_void_p), ctypes.c_int64(reach + array.itemsize)


def bind_limit(
    read: list[Array], copied: Array | None, reuses_output: bool, copies: int = 1
) -> Callable[[], None]:
    """The fastest of the ways to read some arrays and copy another."""
    loops, memories = native.load("limit"), [memory_of(array) for array in read]
    if copied is not None:
        source = memory_of(copied)
        spread = copies * max(result_dtype(copied).itemsize // copied.itemsize, 1)
        like = np.broadcast_to(np.uint8(0), source[1].value * spread)
        kept = np.ones_like(like) if reuses_output else None

    def move(ahead: int, streams: bool) -> None:
        for memory in memories:
            loops.bare_read(*memory, ahead)
        if copied is not None:
            out = empty_like(like, like.dtype) if kept is None else kept
            loops.bare_copy(ctypes.c_void_p(out.ctypes.data), *source, spread, ahead, streams)

    ways = itertools.product((0, 4096, 8192), (False, True) if reuses_output else (False,))
    return min(
        (functools.partial(move, *way) for way in ways), key=lambda way: seconds_per_call(way, 0.04)
    )


def needed_part(work: Workload, arrays: list[Array]) -> Array:
    """As many bytes of the prediction as the loss must read: not ignored rows, and for nll_loss
    only a cache line of each row."""
    x, target = arrays[0], arrays[-1]
    if "labels" not in work.kinds or work.target == "soft":
        return x
    per_row = x.size // target.size
    if work.function == "nll_loss":
        per_row = min(per_row, 64 // x.itemsize)
    return np.lib.stride_tricks.as_strided(
        x, (per_row * np.count_nonzero(target >= 0),), (x.itemsize,)
    )


def bind_workload_limit(
    work: Workload, arrays: list[Array], options: dict[str, object]
) -> Callable[[], None]:
    inputs = arrays + [value for value in options.values() if isinstance(value, np.ndarray)]
    unreduced = options.get("reduction") == "none" and not options.keys() & {"axis"}
    writes = work.gradient or work.declaration.is_transform or unreduced
    x = needed_part(work, arrays)
    if not writes:
        return bind_limit([x, *inputs[1:]], None, False)
    return bind_limit(inputs[1:], x, work.out, arrays[0].size // x.size)

"""Time, memory and error of a call. It needs only NumPy, so the benchmarks' rivals can use it."""

import math
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]


def sample_of(result: Any) -> Array:
    """Up to 4096 evenly spread values of a result; of a pair, those of the value."""
    values = np.asarray(result[0] if isinstance(result, tuple | list) else result)
    spread = np.unique(np.linspace(0, values.size - 1, 4096).astype(np.int64))
    return np.asarray(values.flat[spread], np.longdouble)


def relative_error(found: Array, exact: Array) -> float:
    """The largest, over the values that are not too small to be promised."""
    with np.errstate(all="ignore"):
        errors = np.abs(found - exact) / np.maximum(np.abs(exact), 1e-30)
    return float(
        np.where(found == exact, 0, np.nan_to_num(errors, nan=math.inf, posinf=math.inf)).max()
    )


def seconds_per_call(call: Callable[[], Any], budget: float = 0.1) -> float:
    """The median over batches of calls that fill about `budget` seconds."""
    times: list[float] = []
    repeats, deadline = 1, time.perf_counter() + budget
    while not times or time.perf_counter() < deadline:
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        elapsed = time.perf_counter() - start
        if elapsed < 2e-4:  # too short for the clock
            repeats *= 2
        else:
            times.append(elapsed / repeats)
    return statistics.median(times)


def peak_bytes(call: Callable[[], Any]) -> int:
    """What a call adds to the process's peak memory, its result included. Linux only."""

    def kilobytes(field: str) -> int:
        return int(Path("/proc/self/status").read_text().partition(field)[2].split()[0])

    Path("/proc/self/clear_refs").write_text("5")
    before = kilobytes("VmRSS:")
    call()
    return max(kilobytes("VmHWM:") - before, 0) * 1024

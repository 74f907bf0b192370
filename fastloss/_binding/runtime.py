"""Threads and instruction sets."""

import operator
import os
import sys
from typing import TypedDict

from .._version import __version__
from . import core


class Info(TypedDict):
    version: str
    isa: str
    available_isas: list[str]
    threads: int
    openmp: bool


def set_num_threads(n: int) -> None:
    """Lets fastloss use up to `n` threads from now on. Results do not depend on it.

    Parameters
    ----------
    n
        The number of threads. The limit is four per CPU, or 64 if that is more.

    Examples
    --------
    >>> set_num_threads(get_num_threads())
    """
    limit = min(max(64, 4 * (os.cpu_count() or 1)), core.MAX_THREADS)
    if isinstance(n, bool) or not hasattr(n, "__index__"):
        raise TypeError(f"n must be an integer, not {n!r}")
    if not 1 <= n <= limit:
        raise ValueError(f"n is {n}; expected between 1 and {limit} threads")
    core.set_num_threads(operator.index(n))


def get_num_threads() -> int:
    """The most threads that a call will use.

    Until `set_num_threads` is called, this is OpenMP's setting (`OMP_NUM_THREADS`, threadpoolctl),
    capped by the CPU affinity and the cgroup quota. It is 1 in a forked child.

    Returns
    -------
    int
        The number of threads.

    Examples
    --------
    >>> get_num_threads() >= 1
    True
    """
    return core.get_num_threads()


def info() -> Info:
    """Describes this build and this machine.

    Returns
    -------
    dict
        The `version`, the instruction set in use (`isa`), the `available_isas`, the number of
        `threads`, and whether those come from `openmp`.

    Examples
    --------
    >>> info()["isa"] in info()["available_isas"]
    True
    """
    return {
        "version": __version__,
        "isa": core.current_isa(),
        "available_isas": core.available_isas(),
        "threads": core.get_num_threads(),
        "openmp": core.has_openmp(),
    }


if (_forced := os.environ.get("FASTLOSS_ISA")) and not core.select_isa(_forced):
    _problem = f"FASTLOSS_ISA is {_forced!r}; this machine runs {', '.join(core.available_isas())}"
    # The command imports the package before its own code can catch anything.
    if os.path.basename(sys.argv[0]) == "fastloss" or sys.orig_argv[1:3] == ["-m", "fastloss"]:
        sys.exit(f"fastloss: error: {_problem}")
    raise ValueError(_problem)

"""Feeds samples of any size to a report, a part at a time, and adds up its summaries."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._base.errors import BadValueError
from ._labels import MAX_GROUPS
from ._samples import Samples
from ._summaries import State, add, each_with

MAX_CELLS = 1 << 24  # of a report's largest table, over all groups


@dataclass(frozen=True)
class Measure:
    summarise: Callable[[Samples], State]
    cells: int = 1  # of its largest table, per group
    table: str = ""  # what they are for

    def check_size(self, groups: int) -> None:
        if groups > MAX_GROUPS:
            raise ValueError(
                f"groups has more than {MAX_GROUPS:,} distinct values, which is the limit"
            )
        if groups * self.cells > MAX_CELLS and (
            groups > 1 or self.table.startswith("the confusion")
        ):
            raise ValueError(
                f"{self.table} would have {groups * self.cells:,} cells"
                f"{f' over {groups:,} groups' * (groups > 1)}; the limit is {MAX_CELLS:,}"
            )


def total(*states: State) -> State:
    with np.errstate(all="ignore"):
        whole, *others = states
        for state in others:
            whole = add(whole, state)
        return whole


def finish(state: State) -> State:
    """For a state that has seen the whole of each of its sequences."""
    with np.errstate(all="ignore"):
        return each_with("finished", state)


def measure_block(
    measure: Measure,
    samples: Samples,
    has_whole_sequences: bool = True,
    advance: Callable[[int], object] = lambda samples: None,
) -> State:
    samples = samples.with_groups_coded()
    groups = len(samples.group_names or [None])
    measure.check_size(groups)
    done: State = {}
    current: State = {}
    # A part is at least as large as the tables, so that adding those costs less than filling them.
    for part in samples.parts(at_least=groups * measure.cells):
        if has_whole_sequences and not any(part.start[1:]):
            done, current = total(done, finish(current)), {}
        try:
            with np.errstate(all="ignore"):
                part.refuse_nulls()
                current = add(current, measure.summarise(part))
        except BadValueError as error:
            raise error.moved_by([*part.start, 0]) from None
        advance(part.size)
    return total(done, finish(current)) if has_whole_sequences else current

"""The arguments of the C core's tally; see fl_tally in src/fastloss.h."""

from typing import NamedTuple

from ..._base.types import Array


class Key(NamedTuple):
    """A sample's place along one axis of a table."""

    values: Array
    size: int
    bins_per_unit: float = 0


class Column(NamedTuple):
    """The sum of weight^weight_power·(values − centre)^power; by default, of the weights."""

    values: Array | None = None
    weight_power: int = 1
    power: int = 1
    centres: Array | None = None
    is_maximum: bool = False

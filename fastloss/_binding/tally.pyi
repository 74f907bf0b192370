from collections.abc import Sequence

from .._base.types import Array

def tally(
    count: int, weights: Array | None, keys: Sequence[object], columns: Sequence[object]
) -> Array: ...

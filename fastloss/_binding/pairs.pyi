from typing import Any

import numpy as np

from .._base.types import Array

def all_pairs(
    a: Array,
    b: Array,
    metric: float | str,
    dtype: np.dtype[Any],
    a_lengths: Array | None,
    b_lengths: Array | None,
) -> Array | None: ...

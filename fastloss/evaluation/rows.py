"""Runs a kernel that gives statistics per sample, on rows of any source and kind."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.arrays import result_dtype, widen
from .._base.domains import NON_NEGATIVE, Argument
from .._base.errors import BadValueError
from .._base.types import Array
from .._binding.kernel import Kernel
from .._sources.rows import is_lazy, map_rows
from .inputs import Part

FLAG, INDEX = np.dtype(np.bool_), np.dtype(np.int64)

type Dtypes = Sequence[np.dtype[Any] | None]


class RowStatistics:
    """The kernel `name` for logits, and its twin `name`_of_probs. `blanks` are its results for a
    sample that does not count."""

    def __init__(self, name: str, *arrays: str, blanks: tuple[int, ...] = (0,) * 8) -> None:
        self.arrays, self.blanks = arrays, blanks
        of_probs = (Argument(array, NON_NEGATIVE) for array in arrays)
        self.kernels = {
            "logits": Kernel(name, *arrays, shares_scale=True),
            "probs": Kernel(f"{name}_of_probs", *of_probs, shares_scale=True),
        }

    def __call__(
        self,
        part: Part,
        models: Sequence[str],
        kind: str,
        dtypes: Dtypes,
        temperature: float,
        floor: float = 0,
        **options: float,
    ) -> list[Sequence[Array]]:
        """The results for one model, or for each of the others beside the first."""
        sources, labels = [part.arrays[name] for name in models], part.arrays.get("target")
        if kind == "probs" and any(map(is_lazy, sources)):
            raise ValueError('kind is "probs", but LinearLogits are logits')
        pairs: list[tuple[int, ...]] = [(0, i) for i in range(1, len(models))] or [(0,)]

        def of_block(index: Any, rows: list[Array], counted: Array | None) -> list[Array]:
            results = []
            for pair in pairs:
                try:
                    results += self.kernels[kind].statistics(
                        *[_floored(rows[i], floor) if floor else rows[i] for i in pair],
                        labels=None if labels is None else labels[index],
                        mask=counted,
                        dtypes=dtypes,
                        ignore_index=None,
                        temperature=temperature,
                        options=options,
                    )
                except BadValueError as error:
                    names = dict(zip(self.arrays, (models[i] for i in pair), strict=True))
                    name = names.get(error.name, error.name)
                    raise BadValueError(name, error.position, error.complaint) from None
            return results

        size = len(dtypes)
        results = map_rows(of_block, sources, part.counted, self.blanks[:size] * len(pairs))
        return [results[i : i + size] for i in range(0, len(results), size)]


def _floored(probs: Array, eps: float) -> Array:
    """A negative value stays, for the kernel to refuse."""
    real = np.result_type(result_dtype(probs), np.float32 if eps > 1e-30 else np.float64)
    rows = widen(probs).astype(real)
    return np.maximum(rows, eps * rows.sum(-1, keepdims=True), out=rows, where=rows >= 0)


def capped(log_probs: Array, eps: float) -> Array:
    return np.maximum(log_probs, math.log(eps), out=log_probs) if eps else log_probs


SCORE = RowStatistics("score", "logits", blanks=(0, -1, -1, 0, 0, 0, 0, 0))

"""Runs a kernel that gives statistics per sample, on rows of any source and kind."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.domains import NON_NEGATIVE, Argument
from .._base.types import Array
from .._binding.kernel import Kernel
from .._losses.linear import Index, LinearLogits, per_sample
from ._samples import Kind, Samples

FLAG, INDEX = np.dtype(np.bool_), np.dtype(np.int64)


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
        part: Samples,
        kind: Kind,
        dtypes: Sequence[np.dtype[Any] | None],
        temperature: float,
        **options: float,
    ) -> list[Array]:
        """If the part has several candidates, the results of one follow those of another."""
        first, *others = (name for name in part.arrays if name.startswith(self.arrays))
        rows, labels = [part[name] for name in (first, *others)], part.arrays.get("target")

        def run(rows: list[Array], labels: Array | None, mask: Array | None) -> list[Array]:
            seconds: list[Array | None] = [*rows[1:]] or [None]
            return [
                result
                for second in seconds
                for result in self.kernels[kind].statistics(
                    rows[0],
                    second,
                    labels=labels,
                    mask=mask,
                    dtypes=dtypes,
                    ignore_index=part.ignore_index,
                    temperature=temperature,
                    options=options,
                )
            ]

        def on_block(index: Index, rows: list[Array]) -> list[Array]:
            return run(rows, None if labels is None else labels[index], None)

        if not any(isinstance(each, LinearLogits) for each in rows):
            return run(rows, labels, part.counted)
        if kind == "probs":
            raise ValueError('kind is "probs", but LinearLogits are logits')
        blanks = self.blanks[: len(dtypes)] * max(len(others), 1)
        return per_sample(on_block, rows, part.counts_at(...), blanks)


SCORE = RowStatistics("score", "logits", blanks=(0, -1, -1, 0, 0, 0, 0, 0))

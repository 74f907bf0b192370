"""Small batches wait as per-sample values, since summarising costs the same for 100 samples as for
10,000."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array
from .run import NO_KEYS, Keys, Recipe, State, summarise
from .summaries.cells import Place

MAX_SAMPLES = 1 << 15
MAX_BATCHES = 512


class SmallBatch(NamedTuple):
    values: Sequence[Any]  # a record for each model
    weights: Array | None
    keys: Keys
    size: int


class Waiting(NamedTuple):
    """Batches that follow each other, and differ only in their first axis."""

    recipe: Recipe
    likeness: list[Any]  # all else that they share, starting with the other axes
    start: int
    sequences: int = 0
    size: int = 0
    batches: tuple[SmallBatch, ...] = ()

    def has_room(self, recipe: Recipe, likeness: list[Any]) -> bool:
        is_full = self.size >= MAX_SAMPLES or len(self.batches) >= MAX_BATCHES
        return not is_full and likeness == self.likeness and recipe == self.recipe

    def plus(self, batch: SmallBatch, sequences: int) -> Waiting:
        if batch.keys.dictionary is not None and batch.keys.groups is not None:
            batch = batch._replace(
                keys=batch.keys._replace(dictionary=batch.keys.dictionary.of(batch.keys.groups))
            )
        return Waiting(
            self.recipe,
            self.likeness,
            self.start,
            self.sequences + sequences,
            self.size + batch.size,
            (*self.batches, batch),
        )

    def state(self) -> State[Any]:
        batches, shape = self.batches, (self.sequences, *self.likeness[0])
        values = [_joined(records) for records in zip(*(x.values for x in batches), strict=True)]
        weights = None
        if any(batch.weights is not None for batch in batches):
            weights = np.concatenate(
                [np.ones(x.size, bool) if x.weights is None else x.weights for x in batches]
            )
        keys = NO_KEYS if batches[0].keys is NO_KEYS else _joined([x.keys for x in batches])
        place = Place(shape, (self.start,) + (0,) * (len(shape) - 1), True)
        with np.errstate(all="ignore"):
            return summarise(self.recipe, values, place, weights, keys)


def _joined(parts: Sequence[Any]) -> Any:
    """Arrays, or records of them. A record that is more than that joins itself."""
    first = parts[0]
    if first is None or isinstance(first, np.ndarray):
        return None if first is None else np.concatenate(parts)
    if hasattr(first, "joined"):
        return type(first).joined(parts)
    return type(first)(*map(_joined, zip(*parts, strict=True)))

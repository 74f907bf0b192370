"""Plain tables of arrays that print, and convert to JSON and to pandas."""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from typing import Any, dataclass_transform

import numpy as np

from .._base.extras import require
from ..display.text import Table, printable, text_of

MAX_PRINTED_ROWS = 50


@dataclass_transform(frozen_default=True)
def record[T](cls: type[T]) -> type[T]:
    return dataclasses.dataclass(cls, frozen=True, eq=False, repr=False, match_args=False)


class Arrays:
    def _fields(self) -> dict[str, Any]:
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        return {field.name: getattr(self, field.name) for field in fields}

    def _columns(self) -> dict[str, Any]:
        return {name: np.ravel(x) for name, x in self._fields().items() if x is not None}

    def to_dict(self) -> dict[str, Any]:
        """The fields as strict JSON holds them: NaN is None, and infinities are strings."""
        return {name: plain(value) for name, value in self._fields().items()}

    def to_frame(self) -> Any:
        """A pandas DataFrame, with a row for each entry of the arrays."""
        return require("pandas", "frames").DataFrame(self._columns())

    def _table(self, title: str = "") -> Table:
        columns = self._columns()
        shown = [column[:MAX_PRINTED_ROWS].tolist() for column in columns.values()]
        rows = [[text_of(value) for value in row] for row in zip(*shown, strict=True)]
        hidden = len(next(iter(columns.values()))) - len(rows)
        return Table(title, list(columns), rows, f"... and {hidden:,} more" if hidden else "")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.to_dict() == other.to_dict()

    def __repr__(self) -> str:
        return str(self._table())

    def _repr_html_(self) -> str:
        return self._table().html()


def keys_of(names: Iterable[Any]) -> Sequence[str]:
    """For JSON. If two names would be spelt alike, as 1 and "1" are, all text gets its quotes."""
    listed = list(names)
    keys = [str(name) for name in listed]
    return keys if len(set(keys)) == len(keys) else [repr(name) for name in listed]


def labels_for_print(names: Iterable[Any]) -> list[str]:
    listed = list(names)
    texts = [printable(name) for name in listed]
    return texts if len(set(texts)) == len(texts) else [repr(name) for name in listed]


def plain(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if value is None or isinstance(value, int | str):
        return value
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, dict):
        return dict(zip(keys_of(value), map(plain, value.values()), strict=True))
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return str(value)

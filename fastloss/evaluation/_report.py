"""Results that print as a table and convert to JSON."""

import dataclasses
import math
from collections.abc import Iterable
from typing import Any

import numpy as np


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Report:
    def to_dict(self) -> dict[str, Any]:
        """The fields as strict JSON holds them: NaN is None, and infinities are strings."""
        names = (field.name for field in dataclasses.fields(self))
        return {name: plain(getattr(self, name)) for name in names if not name.startswith("_")}

    def _rows(self) -> Iterable[tuple[str, Any]]:
        return ((field.name, getattr(self, field.name)) for field in dataclasses.fields(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.to_dict() == other.to_dict()

    def __repr__(self) -> str:
        rows = [
            (name, f"{value:.6g}" if isinstance(value, float) else str(value))
            for name, value in self._rows()
        ]
        width = max(len(name) for name, _ in rows)
        return "\n".join(f"{name:{width}}  {text}" for name, text in rows)


def with_error(value: float, error: float) -> str:
    return f"{value:.6g} ± {error:.2g}"


def plain(value: Any) -> Any:
    if isinstance(value, Report):
        return value.to_dict()
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value

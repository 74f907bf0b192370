"""Results that print as a table, and convert to JSON and to pandas."""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from .._base.extras import require
from .._base.types import Array

MAX_PRINTED_GROUPS = 50


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Report:
    def _fields(self) -> dict[str, Any]:
        names = (field.name for field in dataclasses.fields(self))
        return {name: getattr(self, name) for name in names if not name.startswith("_")}

    def to_dict(self) -> dict[str, Any]:
        """The fields as strict JSON holds them: NaN is None, and infinities are strings."""
        return {name: plain(value) for name, value in self._fields().items()}

    def to_frame(self) -> Any:
        """A pandas DataFrame, with a row for each entry of the arrays."""
        columns = {name: np.ravel(x) for name, x in self._fields().items() if np.ndim(x)}
        return require("pandas", "frames").DataFrame(columns)

    def _rows(self) -> Iterable[tuple[str, Any]]:
        return self._fields().items()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.to_dict() == other.to_dict()

    def __repr__(self) -> str:
        return table([(name, text_of(value)) for name, value in self._rows()])


@dataclasses.dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Result(Report):
    """Of the samples that count. `undefined` of them are NaN, the first at `first_undefined`."""

    count: int
    undefined: int
    first_undefined: tuple[int, ...] | None

    def _figures(self) -> dict[str, Any]:
        return {name: x for name, x in self._fields().items() if isinstance(x, int | float)}

    def to_frame(self) -> Any:
        """A pandas DataFrame with the single figures in one row."""
        return require("pandas", "frames").DataFrame([self._figures()])

    def _rows(self) -> Iterable[tuple[str, Any]]:
        yield "count", self.count
        if self.first_undefined is not None:
            yield "undefined", f"{self.undefined}, the first at {list(self.first_undefined)}"

    def _rows_of(self, *names: str) -> Iterable[tuple[str, Any]]:
        """Those that have a value, each with its standard error if it has one."""
        for name in names:
            value, error = getattr(self, name), getattr(self, f"{name}_stderr", None)
            if value is not None:
                yield name, value if error is None else f"{value:.6g} ± {error:.2g}"


@dataclasses.dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class GroupedResult(Result):
    by_group: dict[Any, Self] | None = None

    _PRINTED_BY_GROUP: ClassVar[tuple[str, ...]]

    def to_frame(self) -> Any:
        """A pandas DataFrame with the single figures: in one row, or in one for each group."""
        if self.by_group is None:
            return super().to_frame()
        pandas = require("pandas", "frames")
        index = pandas.Index(list(self.by_group), name="group", tupleize_cols=False)
        return pandas.DataFrame([each._figures() for each in self.by_group.values()], index)

    def __repr__(self) -> str:
        if not self.by_group:
            return super().__repr__()
        names = [x for x in ("count", *self._PRINTED_BY_GROUP) if getattr(self, x) is not None]
        names += ["undefined"] * bool(self.undefined)
        rows = [
            [printable(group), *(text_of(getattr(each, name)) for name in names)]
            for group, each in list(self.by_group.items())[:MAX_PRINTED_GROUPS]
        ]
        hidden = len(self.by_group) - len(rows)
        more = f"\n... and {hidden} more groups" * bool(hidden)
        return f"{super().__repr__()}\n\n{table([['group', *names], *rows])}{more}"


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Reliability(Report):
    """Bin i holds the probabilities in (edges[i], edges[i + 1]]. `confidence` is their mean, and
    `accuracy` the share that came true; both are NaN for an empty bin."""

    edges: Array
    count: Array
    confidence: Array
    accuracy: Array

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each bin."""
        columns = {"low": self.edges[:-1], "high": self.edges[1:]} | self._fields()
        del columns["edges"]
        return require("pandas", "frames").DataFrame(columns)

    def _rows(self) -> Iterable[tuple[str, Any]]:
        yield "bin", f"{'count':>10}  confidence  accuracy"
        for i, count in enumerate(self.count):
            means = f"{self.confidence[i]:10.4f}  {self.accuracy[i]:8.4f}" if count else ""
            yield f"{self.edges[i]:.3f}–{self.edges[i + 1]:.3f}", f"{count:10}  {means}"


def calibration(
    edges: Array, count: Array, weight: Array, stated: Array, true: Array, is_defined: Array
) -> dict[str, Any]:
    """`ece` and `reliability`, from sums by group and bin of the weights, the weighted
    probabilities and the weights of those that came true."""
    edges = np.broadcast_to(edges, (len(count), count.shape[1] + 1))
    tables = edges, count.astype(np.int64), stated / weight, true / weight
    ece = np.where(is_defined, np.abs(true - stated).sum(1) / weight.sum(1), np.nan)
    return {"ece": ece, "reliability": list(map(Reliability, *tables, strict=False))}


def share(part: Array, whole: Array) -> Array:
    """0 where the whole is, as scikit-learn has it."""
    return np.where(whole == 0, 0, part / whole)


def text_of(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def printable(name: Any) -> str:
    """A name from the user's data must not move the cursor, or break a table's rows."""
    return str(name) if str(name).isprintable() else repr(name)


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)][:-1]
    return "\n".join(
        "  ".join([*map(str.ljust, row, widths, strict=False), row[-1]]) for row in rows
    )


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
    return value if value is None or isinstance(value, int | float | str) else str(value)

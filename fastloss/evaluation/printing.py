"""A result as tables of text."""

import itertools
import math
from typing import TYPE_CHECKING, Any

from ..display.text import Table, text_of
from .intervals import Interval
from .records import MAX_PRINTED_ROWS, labels_for_print

if TYPE_CHECKING:
    from .report import Result


def _bounds(interval: Interval, sign: str = "") -> str:
    if math.isnan(interval.low):
        return ""
    width = interval.high - interval.low
    size = max(abs(interval.low), abs(interval.high))
    digits = 2 + int(math.log10(size / width)) + 1 if 0 < width < size else 3  # to tell them apart
    return f"[{interval.low:{sign}.{digits}g}, {interval.high:{sign}.{digits}g}]"


def _with_error(result: Result[Any], name: str) -> str:
    value, has_error = result._value(name), f"{name}_stderr" in result._stack.figures
    error = result._value(f"{name}_stderr") if has_error and not result.has_intervals else None
    return f"{text_of(value)} ± {error:.2g}" if error and error > 0 else text_of(value)


def _printed(result: Result[Any]) -> list[str]:
    others = [name for name in result._scalars() if name not in ("count", "undefined")]
    names = [x for x in others if not x.endswith("_stderr") and result._is_printed(x)]
    if result.has_intervals and result.baseline:  # it has a column for that
        names = [name for name in names if name != "loss_difference"]
    return list(dict.fromkeys([*(x for x in result.headline if x in names), *names]))


def _figures(result: Result[Any]) -> Table:
    baseline, header = result.baseline, ["", "model"]
    if result.has_intervals:
        header.append("95% interval")
    if baseline:
        header += ["baseline", "difference"]
    if baseline and result.has_intervals:
        header.append("95% interval")

    rows = [["count", text_of(result.count)]]
    for model, name in ((result, "undefined"), (baseline, "undefined in baseline")):
        if model and model.first_undefined is not None:
            rows.append([name, f"{model.undefined}, the first at {list(model.first_undefined)}"])
    remarks = []
    for name in _printed(result):
        row = [name, _with_error(result, name)]
        if result.has_intervals:
            row.append(_bounds(result.interval(name)))
        if baseline and (theirs := baseline._value(name)) is not None:
            row += [text_of(theirs), f"{result._value(name) - theirs:+.3g}"]
            if result.has_intervals:
                row.append(_bounds(result.difference(name), "+"))
        if remark := result._remark(name):
            remarks.append(f"{name}: {remark}")
        rows.append(row)
    rows += map(list, result._more_rows())
    return Table("Figures", header if len(header) > 2 else None, rows, "\n".join(remarks))


def _groups(result: Result[Any], groups: dict[Any, Result[Any]]) -> Table:
    names = [name for name in result.headline if name != "loss_difference"]
    if result.has_intervals or result.baseline:
        names = names[:2] if result.baseline else names[:3]
    header = ["group", "count"]
    for name in names:
        header += [name, f"{name} difference"] if result.baseline else [name]
    if result.undefined:
        header.append("undefined")

    rows, shown = [], dict(itertools.islice(groups.items(), MAX_PRINTED_ROWS))
    for label, group in zip(labels_for_print(shown), shown.values(), strict=True):
        row = [label, text_of(group.count)]
        for name in names:
            bounds = _bounds(group.interval(name)) if result.has_intervals else ""
            row.append(f"{group._value(name):.4g} {bounds}".strip())
            if group.baseline:
                bounds = _bounds(group.difference(name), "+") if result.has_intervals else ""
                row.append(
                    f"{group._value(name) - group.baseline._value(name):+.3g} {bounds}".strip()
                )
        rows.append([*row, text_of(group.undefined)] if result.undefined else row)
    hidden = len(groups) - len(rows)
    return Table("Groups", header, rows, f"... and {hidden:,} more groups" if hidden else "")


def tables(result: Result[Any]) -> list[Table]:
    found = [_figures(result), *result._more_tables()]
    return [*found, _groups(result, result.by_group)] if result.by_group else found

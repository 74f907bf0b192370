"""Reads CSV and TSV files as text. Only the separator is worked out; quotes are always `"`."""

import csv
import functools
import gzip
import io
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .._base.extras import require

SEPARATORS = "\t,;|"
BLOCK_BYTES = 8 << 20  # also the longest row
_FIRST_ROWS = 20


def _open(path: Path) -> Any:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding="utf-8-sig", newline="")


def _fit(start: str, separator: str) -> tuple[bool, bool, bool, int]:
    """A separator must split the header, and should split the first rows alike."""
    reader = csv.reader(io.StringIO(start, newline=""), delimiter=separator)
    rows = (row for row in reader if "".join(row).strip())
    widths = [len(row) for row in itertools.islice(rows, _FIRST_ROWS)] or [1]
    splits_header = widths[0] > 1
    is_even = splits_header and len(set(widths)) == 1
    return is_even, is_even and separator == "\t", splits_header, widths[0]


class DelimitedFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        with _open(path) as file:
            start = file.read(1 << 20)
        if not start.strip(SEPARATORS + ' "\r\n'):
            raise ValueError("it is empty")
        csv.field_size_limit(max(csv.field_size_limit(), BLOCK_BYTES))
        self.separator = max(SEPARATORS, key=functools.partial(_fit, start))
        if (
            path.name.lower().removesuffix(".gz").endswith(".tsv")
            and "\t" in start.strip().splitlines()[0]
        ):
            self.separator = "\t"
        reader = csv.reader(io.StringIO(start, newline=""), delimiter=self.separator)
        self.lines_above = 0
        while not "".join(header := next(reader)).strip():
            self.lines_above += 1
        self.names = [name.strip() for name in header]
        self.first_rows = list(itertools.islice(reader, 1000))

    def _check_quotes(self) -> None:
        """Arrow lets a stray quote swallow the rows up to the next one, and Python does not."""
        with _open(self.path) as file:
            reader, line = csv.reader(file, delimiter=self.separator, strict=True), 0
            try:
                for _ in reader:
                    line = reader.line_num
            except csv.Error:
                raise ValueError(
                    f"line {line + 1} opens a quote that does not close at the end of a field"
                ) from None

    def batches(self, keeps_empty_rows: bool) -> Iterator[Any]:
        """Of all columns. A row of empty cells is dropped at the end, or unless it must be kept."""
        arrow, reading = require("pyarrow", "tables"), require("pyarrow.csv", "tables")
        compute, bad_rows = require("pyarrow.compute", "tables"), []

        def on_bad_row(row: Any) -> str:
            if not row.text.strip(SEPARATORS + " "):
                return "skip"
            bad_rows.append(row)
            return "error"

        names = [str(i) for i in range(len(self.names))]
        options = (
            reading.ReadOptions(
                use_threads=False,
                block_size=BLOCK_BYTES,
                column_names=names,
                skip_rows=self.lines_above,
            ),
            reading.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=True,
                ignore_empty_lines=len(names) > 1,  # in a single column, that is a missing value
                invalid_row_handler=on_bad_row,
            ),
            reading.ConvertOptions(column_types=dict.fromkeys(names, arrow.string())),
        )
        is_checked, is_first = False, True
        held: list[Any] = []
        try:
            with arrow.input_stream(
                str(self.path), "gzip" if self.path.suffix.lower() == ".gz" else None
            ) as stream:
                for batch in reading.open_csv(stream, *options):
                    if not is_checked and any(map(_has_line_break, batch.columns)):
                        self._check_quotes()
                        is_checked = True
                    batch, is_first = batch[1:] if is_first else batch, False
                    is_filled = _filled_rows(batch, compute)
                    if not keeps_empty_rows:
                        yield batch if is_filled.all() else batch.filter(is_filled)
                        continue
                    end = len(batch) - int(is_filled[::-1].argmax()) if is_filled.any() else 0
                    if end:
                        yield from [*held, batch[:end]]
                        held = []
                    held.append(batch[end:])
        except arrow.ArrowInvalid:
            if not bad_rows:
                raise
            row = bad_rows[0]
            raise ValueError(
                f"row {row.number - self.lines_above - 1} has {row.actual_columns} fields and the "
                f"header has {row.expected_columns}; is its first row the header?"
            ) from None


def _has_line_break(column: Any) -> bool:
    text = column.buffers()[2].to_pybytes()
    return b"\n" in text or b"\r" in text


def _filled_rows(batch: Any, compute: Any) -> Any:
    is_filled = None
    for column in batch.columns:
        has_text = compute.not_equal(compute.utf8_trim_whitespace(column), "").to_numpy(False)
        is_filled = has_text if is_filled is None else is_filled | has_text
        if is_filled.all():
            break
    return is_filled

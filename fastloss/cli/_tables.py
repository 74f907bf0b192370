"""Reads columns of Parquet and CSV files with DuckDB, a batch of rows at a time.

Queries name columns by their position, so that no text from the user or the file becomes SQL.
"""

import contextlib
import glob
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .._base.errors import BadValueError
from .._base.extras import require

SUFFIXES = (".parquet", ".pq", ".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz")
_SETTINGS = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (
        require("duckdb", "tables").Error,
        require("pyarrow", "tables").ArrowException,
        OSError,
    ) as error:
        cause = str(error).partition("Possible")[0].partition("The search space")[0]
        if "sniffing" in cause:
            cause = "its rows differ in their line ends, quotes or number of fields"
        raise ValueError(f"cannot read {path}: {' '.join(cause.split())[:400]}") from None


class Table:
    """A file, and the columns that the command wants of it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.expressions: list[str] = []
        self.is_text = path.suffix.lower() not in (".parquet", ".pq")
        pattern = glob.escape(str(path.absolute()))
        self.connection = require("duckdb", "tables").connect(config=_SETTINGS)
        self.connection.execute("SET temp_directory = ''; SET enable_progress_bar = false")
        with _reading(path):
            if self.is_text:  # types guessed from the first rows would round the later ones
                self.rows = self.connection.read_csv(
                    pattern, header=True, all_varchar=True, comment="", hive_partitioning=False
                )
            else:
                self.rows = self.connection.read_parquet(pattern, hive_partitioning=False)

    def _position(self, name: str) -> int | None:
        for spell in (str, str.strip, lambda text: text.strip().casefold()):
            found = [i for i, each in enumerate(self.rows.columns) if spell(each) == spell(name)]
            if found:
                return found[0]
        return None

    def _positions(self, names: str | None) -> list[int]:
        columns = self.rows.columns
        if names is None and len(columns) == 1:
            return [0]
        wanted = [names] if names is None or self._position(names) is not None else names.split(",")
        positions = [None if name is None else self._position(name) for name in wanted]
        if None not in positions:
            return [i for i in positions if i is not None]
        held = ", ".join(map(repr, columns[:20])) + ", ..." * (len(columns) > 20)
        if names is None:
            raise ValueError(f"{self.path} has the columns {held}; pick with FILE:NAME,NAME")
        advice = "; is its first row the header, and has each row as many fields?" * self.is_text
        raise ValueError(
            f"{self.path} has no column {wanted[positions.index(None)]!r}, only {held}{advice}"
        )

    def select(self, names: str | None, as_numbers: bool | None) -> Columns:
        """One column, or several with commas between their names: as numbers, as stored, or with
        None as text."""
        selected = []
        for i in self._positions(names):
            column, is_text = f"#{i + 1}", str(self.rows.types[i]) == "VARCHAR"
            text = f"nullif(trim(CAST({column} AS VARCHAR)), '')"
            first = len(self.expressions)
            if as_numbers and is_text:  # the number, and the text where it is none
                number = (
                    f"coalesce(TRY_CAST({text} AS DOUBLE), TRY_CAST({text} AS BOOLEAN)::DOUBLE)"
                )
                self.expressions += [number, f"CASE WHEN {number} IS NULL THEN {text} END"]
            else:
                text = f"nfc_normalize({text})"  # an accent has two spellings
                self.expressions += [text if is_text or as_numbers is None else column]
            selected.append((self.rows.columns[i], first, bool(as_numbers and is_text)))
        return Columns(self, selected)

    def batches(self, size: int) -> Iterator[Any]:
        """Arrow tables of the selected columns, each with `size` rows but the last."""
        arrow, rows = require("pyarrow", "tables"), self.rows
        with _reading(self.path):
            if self.is_text:  # spreadsheets save rows that hold only separators
                rows = rows.filter(
                    " OR ".join(f"trim(#{i + 1}) <> ''" for i in range(len(rows.columns)))
                )
            rows = rows.project(", ".join(f"{x} AS c{i}" for i, x in enumerate(self.expressions)))
            reader = arrow.RecordBatchReader.from_stream(rows)
            held = reader.schema.empty_table()
            for batch in reader:
                held = arrow.concat_tables([held, arrow.table(batch)])
                while len(held) >= size:
                    yield held[:size]
                    held = held[size:]
            yield held


class Columns:
    def __init__(self, table: Table, selected: list[tuple[str, int, bool]]) -> None:
        self.table, self.selected = table, selected

    def of(self, batch: Any, role: str) -> Any:
        for column, (_, place, was_parsed) in enumerate(self.selected):
            if was_parsed and (texts := batch.column(place + 1)).null_count < len(batch):
                row = int(texts.is_valid().to_numpy().argmax())
                text = texts[row].as_py()
                advice = (
                    ", with a decimal point"
                    if "," in text
                    else " (labels need --classes)" * (role == "target")
                )
                raise BadValueError(
                    role, (row, column), f"is {text[:40]!r}; expected a number{advice}"
                )
        places = [place for _, place, _ in self.selected]
        return batch.column(places[0]) if len(places) == 1 else batch.select(places)

    def describe(self, position: tuple[int, ...]) -> str:
        row, column = (*position, 0)[:2]
        name = self.selected[min(column, len(self.selected) - 1)][0]
        return f"{self.table.path}: row {row + 1} of the column {name!r}"

"""Reads columns of tables, a batch of rows at a time. No name ever becomes part of a query."""

import contextlib
import glob
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from .._base.errors import BadValueError
from .._base.extras import require
from . import spellings
from .delimited import DelimitedFile

_DELIMITED = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz")
_JSON_LINES = (".jsonl", ".ndjson", ".jsonl.gz", ".ndjson.gz")
_IPC = (".arrow", ".feather", ".ipc")
_PARQUET = (".parquet", ".pq")
_BATCH_ROWS = 1 << 17

type Reading = Literal["numbers", "labels", "names"]


def is_table(path: Path) -> bool:
    if path.is_dir():
        return any(path.rglob("*.parquet", case_sensitive=False))
    return path.name.lower().endswith(_DELIMITED + _JSON_LINES + _IPC + _PARQUET)


class _Parquet:
    """A file, or a folder as Spark writes it."""

    def __init__(self, path: Path) -> None:
        arrow, datasets = require("pyarrow", "tables"), require("pyarrow.dataset", "tables")
        self.dataset = datasets.dataset(path, partitioning="hive" if path.is_dir() else None)
        schemas = [part.physical_schema for part in self.dataset.get_fragments()]
        if len(schemas) > 1:  # or all would be cast to the types of the first
            schema = arrow.unify_schemas(
                [self.dataset.schema, *schemas], promote_options="permissive"
            )
            self.dataset = datasets.dataset(path, schema, partitioning="hive")
        self.names = self.dataset.schema.names

    def batches(self, places: list[int]) -> Iterator[Any]:
        names = [self.names[place] for place in places]
        options = require("pyarrow.dataset", "tables").ParquetFragmentScanOptions(pre_buffer=False)
        yield from self.dataset.to_batches(
            columns=names,
            batch_size=_BATCH_ROWS,
            batch_readahead=4,
            fragment_readahead=1,
            fragment_scan_options=options,
        )


class _Ipc:
    """Arrow's file format, which is Feather, or its stream format, which Hugging Face saves."""

    def __init__(self, path: Path) -> None:
        arrow = require("pyarrow", "tables")
        file = arrow.memory_map(str(path))
        if file.read_at(6, 0) == b"ARROW1":
            reader = arrow.ipc.open_file(file)
            self.reader = map(reader.get_batch, range(reader.num_record_batches))
        else:
            self.reader = reader = arrow.ipc.open_stream(file)
        self.names = reader.schema.names

    def batches(self, places: list[int]) -> Iterator[Any]:
        return (batch.select(places) for batch in self.reader)


class _JsonLines:
    def __init__(self, path: Path) -> None:
        settings = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
        self.connection = require("duckdb", "tables").connect(config=settings)
        self.connection.execute("SET temp_directory = ''; SET enable_progress_bar = false")
        # Types guessed from the first rows alone would round the later ones.
        self.rows = self.connection.read_json(
            glob.escape(str(path.absolute())),
            format="newline_delimited",
            records="true",
            sample_size=2**62,
            hive_partitioning=False,
            map_inference_threshold=-1,
        )
        self.names = self.rows.columns
        self.mixed = {i for i, kind in enumerate(self.rows.types) if str(kind) == "JSON"}

    def batches(self, places: list[int]) -> Iterator[Any]:
        rows = self.rows.project(", ".join(f"#{place + 1} AS c{place}" for place in places))
        yield from rows.to_arrow_reader(_BATCH_ROWS)


class Table:
    """A file, and the columns that are wanted of it."""

    def __init__(self, path: Path) -> None:
        self.path, name = path, path.name.lower()
        self.wanted: list[int] = []
        with self._reading():
            if path.is_file() and not path.stat().st_size:
                raise ValueError("it is empty")
            self.source: Any
            if path.is_dir() or name.endswith(_PARQUET):
                self.source = _Parquet(path)
            elif name.endswith(_IPC):
                self.source = _Ipc(path)
            else:
                self.source = (
                    _JsonLines(path) if name.endswith(_JSON_LINES) else DelimitedFile(path)
                )
        self.names: list[str] = self.source.names
        self.is_delimited = isinstance(self.source, DelimitedFile)

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except ImportError:
            raise
        except Exception as error:  # each library has error types of its own
            cause = " ".join(str(error).partition("\n\n")[0].split())[:300]
            if isinstance(error, UnicodeError) or "UTF8" in cause:
                cause = "it is not text in UTF-8; save it with that encoding"
            raise ValueError(f"cannot read {self.path}: {cause}") from None

    def _place(self, name: str) -> int | None:
        """An exact name wins."""
        for spell in (
            str,
            spellings.name_of,
            lambda text: (spellings.name_of(text) or "").casefold(),
        ):
            found = [i for i, each in enumerate(self.names) if spell(each) == spell(name)]
            if len(found) > 1:
                alike = " and ".join(repr(self.names[i]) for i in found[:4])
                raise ValueError(f"{self.path} has several columns that {name!r} may mean: {alike}")
            if found:
                return found[0]
        return None

    def _only_column(self) -> int:
        (name,) = self.names
        if self.is_delimited:
            try:
                is_data = spellings.number_of(name) is not None
            except ValueError:
                is_data = [name] in self.source.first_rows
            if is_data:
                raise ValueError(
                    f"{self.path} starts with {name!r}, which looks like a sample; "
                    f"add a header row, or if that is the header, write {self.path}:{name}"
                )
        return 0

    def _places(self, names: str | None) -> list[int]:
        held = ", ".join(map(repr, self.names[:20])) + (", ..." if len(self.names) > 20 else "")
        if names is None and len(self.names) == 1:
            return [self._only_column()]
        if names is None:
            raise ValueError(f"{self.path} has the columns {held}; pick with FILE:NAME,NAME")
        places = []
        for name in [names] if self._place(names) is not None else names.split(","):
            if (place := self._place(name)) is None:
                advice = "; is its first row the header?" if self.is_delimited else ""
                raise ValueError(f"{self.path} has no column {name!r}, only {held}{advice}")
            places.append(place)
        return places

    def select(self, names: str | None, reading: Reading) -> Columns:
        """One column, or several with commas between their names."""
        places = self._places(names)
        self.wanted += [place for place in dict.fromkeys(places) if place not in self.wanted]
        return Columns(self, places, reading)

    def batches(self, size: int, is_alone: bool) -> Iterator[Any]:
        """Arrow tables of the wanted columns, each with `size` rows but the last."""
        arrow, held, rows = require("pyarrow", "tables"), [], 0
        with self._reading():
            for batch in (
                self._text_batches(is_alone)
                if self.is_delimited
                else self.source.batches(self.wanted)
            ):
                held.append(batch)
                rows += len(batch)
                while rows >= size:
                    table = arrow.Table.from_batches(held)
                    yield table[:size]
                    held, rows = table[size:].to_batches(), rows - size
            if rows:
                yield arrow.Table.from_batches(held)

    def _text_batches(self, is_alone: bool) -> Iterator[Any]:
        compute, done = require("pyarrow.compute", "tables"), 0
        # Beside another file, dropping an empty row would shift the rows against each other.
        for batch in self.source.batches(keeps_empty_rows=not is_alone):
            for row in (
                np.flatnonzero(compute.equal(batch[0], self.names[0]).to_numpy(False))
                if len(self.names) > 1
                else ()
            ):
                if [column[row].as_py().strip() for column in batch.columns] == self.names:
                    raise ValueError(f"row {done + row + 1} repeats the header")
            done += len(batch)
            yield batch.select(self.wanted)


class Columns(NamedTuple):
    table: Table
    places: list[int]
    reading: Reading

    def of(self, batch: Any, role: str) -> list[Any]:
        return [
            self._read(batch.column(self.table.wanted.index(place)), role, number)
            for number, place in enumerate(self.places)
        ]

    def _read(self, column: Any, role: str, number: int) -> Any:
        arrow, kind = require("pyarrow", "tables"), column.type
        if arrow.types.is_dictionary(kind) and self.reading != "names":
            column = column.cast(kind := kind.value_type)
        if arrow.types.is_null(kind):
            return column.cast(arrow.float64())
        if kind not in (arrow.string(), arrow.large_string(), arrow.string_view()):
            return column
        if self.places[number] in getattr(self.table.source, "mixed", ()):
            values = spellings.respelt(column, _of_json)
            if self.reading == "names":
                return values
            column = arrow.array(
                [None if each is None else str(each) for each in values], arrow.string()
            )
        if self.reading == "numbers":
            return spellings.numbers_of_text(column, role, number)
        if self.reading == "labels":
            return spellings.respelt(column, spellings.label_of)
        return spellings.names_of(column) if self.table.is_delimited else column

    def describe(self, error: BadValueError) -> str:
        row, number = (*error.position, 0)[:2]
        name = self.table.names[self.places[min(number, len(self.places) - 1)]]
        return f"{self.table.path}: row {row + 1} of the column {name!r}"


def _of_json(text: str) -> Any:
    value = json.loads(text)
    return text if isinstance(value, list | dict) else value

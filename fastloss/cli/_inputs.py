"""Feeds what the command line names to a report, in batches whose rows line up."""

import contextlib
import itertools
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from .._base.arrays import first_position
from .._base.errors import BadValueError, for_command_line
from .._base.extras import require
from .._sources import spellings
from .._sources.columns import side_by_side
from .._sources.files import open_array, split
from .._sources.saved import open_logits
from .._sources.tables import Columns, Reading, Table, is_table

BATCH_VALUES = 1 << 22  # of the columns that are read from tables

type Batch = dict[str, Any]


def can_show_progress() -> bool:
    try:
        return sys.stderr.isatty() and bool(require("tqdm", "progress"))
    except ImportError as error:
        print(f"fastloss: no progress bar: {error}", file=sys.stderr)
        return False


class Inputs:
    """The arrays, columns and folders of one command, by their role in the report."""

    def __init__(
        self, arguments: Mapping[str, str | list[str] | None], labels: Sequence[str]
    ) -> None:
        """Text in the roles of `labels` is read as labels, and in the others as numbers."""
        self.arguments: dict[str, str] = {}
        self.arrays: list[tuple[str, str, Any]] = []
        self.columns: list[tuple[str, Columns]] = []
        self.folders: dict[str, Sequence[Any]] = {}
        self.tables: dict[Path, Table] = {}
        self.first: Path | None = None
        for role, given in arguments.items():
            for text in [given] if isinstance(given, str) else given or []:
                reading: Reading = "labels" if role in labels else "numbers"
                self._open(role, text, "names" if role in ("groups", "cluster") else reading)
        if self.folders and self.tables:
            raise ValueError("a folder of saved logits cannot be combined with a table")

    def _open(self, role: str, text: str, reading: Reading) -> None:
        self.arguments[role] = text
        path, name = split(text, self.first)
        self.first = self.first or path
        if is_table(path):
            if path not in self.tables:
                self.tables[path] = Table(path)
            self.columns.append((role, self.tables[path].select(name, reading)))
        elif path.is_dir():
            if (
                name
                or reading == "names"
                or role in ("target", "mask", "attention_mask", "sample_weight")
            ):
                raise ValueError(
                    f"{text}: a folder of saved logits gives predictions, and brings its own labels"
                )
            self.folders[role] = open_logits(path)
        else:
            array = open_array(path, name)
            if reading == "labels" and array.dtype.kind in "SU":
                array = spellings.respelt(array.astype(str), spellings.label_of)
            self.arrays.append((role, text, array))

    def feed(self, update: Callable[[Batch, bool], None]) -> None:
        """Calls `update(batch, progress)` for each batch."""
        shows_progress = can_show_progress()
        if not (self.tables or self.folders):
            return update(
                _joined([(role, array) for role, _, array in self.arrays]), shows_progress
            )
        bar = None
        if shows_progress:
            bar = require("tqdm", "progress").tqdm(leave=False, unit=" rows", unit_scale=True)
        self.done = 0
        with bar if bar is not None else contextlib.nullcontext(), self._placing_errors():
            for given, rows in self._of_tables() if self.tables else self._of_folders():
                for role, text, array in self.arrays:
                    if not array.ndim or len(array) < self.done + rows:
                        raise ValueError(
                            f"{text} has {len(array) if array.ndim else 0} rows; others have more"
                        )
                    given.append((role, array[self.done : self.done + rows]))
                update(_joined(given), False)
                self.done += rows
                if bar is not None:
                    bar.update(rows)
        for _, text, array in self.arrays:
            if len(array) != self.done:
                raise ValueError(f"{text} has {len(array)} rows, and the others {self.done}")
        if not self.done and self.tables:
            raise ValueError(f"{next(iter(self.tables))} has no rows")

    @contextlib.contextmanager
    def _placing_errors(self) -> Iterator[None]:
        try:
            yield
        except BadValueError as error:
            moved, role = (
                error.moved_by([self.done]),
                "pred" if error.name == "logits" else error.name,
            )
            for own, columns in self.columns:
                if own == role:
                    raise ValueError(
                        f"{columns.describe(moved)} {for_command_line(error.complaint)}"
                    ) from None
            raise moved from None

    def _of_tables(self) -> Iterator[tuple[list[tuple[str, Any]], int]]:
        tables, paths = self.tables.values(), list(self.tables)
        size = max(BATCH_VALUES // sum(len(table.wanted) for table in tables), 1)
        is_alone = len(tables) == 1 and not self.arrays
        for read in itertools.zip_longest(*(table.batches(size, is_alone) for table in tables)):
            lengths = [0 if each is None else len(each) for each in read]
            if min(lengths) != max(lengths):
                short, long = paths[lengths.index(min(lengths))], paths[lengths.index(max(lengths))]
                raise ValueError(f"{short} has fewer rows than {long}")
            by_path, given = dict(zip(paths, read, strict=True)), []
            for role, columns in self.columns:
                found = columns.of(by_path[columns.table.path], role)
                if columns.reading == "numbers" and len(found) > 1:
                    names = [columns.table.names[place] for place in columns.places]
                    found = [require("pyarrow", "tables").table(found, names=names)]
                given += [(role, column) for column in found]
            yield given, lengths[0]

    def _of_folders(self) -> Iterator[tuple[list[tuple[str, Any]], int]]:
        (first, batches), *others = self.folders.items()
        for role, folder in others:
            if len(folder) != len(batches):
                raise ValueError(
                    f"{self.arguments[first]} has {len(batches)} batches, and "
                    f"{self.arguments[role]} has {len(folder)}"
                )
        for number in range(len(batches)):
            batch: Batch = {}
            for role, folder in self.folders.items():
                batch[role], target = folder[number]
                if target is not None and (
                    how := _difference(batch.setdefault("target", target), target)
                ):
                    raise ValueError(
                        f"batch {number} of {self.arguments[role]} has other tokens than "
                        f"{self.arguments[first]}: {how}"
                    )
            if "target" in self.arguments:  # labels that are named take the place of the folder's
                batch.pop("target", None)
            yield list(batch.items()), batch[first].shape[0]


def _difference(tokens: Any, others: Any) -> str:
    if tokens.shape != others.shape:
        return f"shapes {tokens.shape} and {others.shape}"
    return f"first at {list(first_position(tokens != others))}" if (tokens != others).any() else ""


def _joined(given: list[tuple[str, Any]]) -> Batch:
    by_role: dict[str, list[Any]] = {}
    for role, value in given:
        by_role.setdefault(role, []).append(value)
    for role, values in by_role.items():
        if len(values) > 1 and role not in ("groups", "cluster"):
            raise ValueError(f"{role} names {len(values)} columns of labels; expected one")
    return {
        role: side_by_side(values) if len(values) > 1 else values[0]
        for role, values in by_role.items()
    }

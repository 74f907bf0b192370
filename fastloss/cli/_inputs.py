"""Feeds what the command line names to a report, in batches whose rows line up."""

import itertools
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from .._base.arrays import first_position
from .._base.errors import BadValueError
from .._base.extras import require
from ..evaluation import open_logits
from ._files import open_array, split
from ._tables import SUFFIXES, Columns, Table

BATCH_VALUES = 1 << 21  # of the columns that are read from tables

Batch = dict[str, Any]


def _bar(**options: Any) -> Any:
    return require("tqdm", "progress").tqdm(leave=False, **options)


def can_show_progress() -> bool:
    try:
        return sys.stderr.isatty() and bool(require("tqdm", "progress"))
    except ImportError as error:
        print(f"fastloss: no progress bar: {error}", file=sys.stderr)
        return False


class Inputs:
    """The arrays, columns and folders of one command, by their role in the report."""

    def __init__(self, arguments: dict[str, str | None], has_named_classes: bool) -> None:
        self.arguments = {role: text for role, text in arguments.items() if text is not None}
        self.arrays: Batch = {}
        self.columns: dict[str, Columns] = {}
        self.folders: dict[str, Sequence[Any]] = {}
        self.tables: dict[Path, Table] = {}
        for role, text in self.arguments.items():
            if Path(text).is_dir():
                self.folders[role] = open_logits(text)
                continue
            path, name = split(text)
            if not path.name.lower().endswith(SUFFIXES):
                array = open_array(path, name)
                self.arrays[role] = (
                    array.astype(str) if role == "target" and has_named_classes else array
                )
                continue
            if path not in self.tables:
                self.tables[path] = Table(path)
            as_numbers = None if role == "target" and has_named_classes else role != "groups"
            self.columns[role] = self.tables[path].select(name, as_numbers)
        if self.folders and self.tables:
            raise ValueError("a folder of saved logits cannot be combined with a table")

    def feed(self, update: Callable[..., None]) -> None:
        """Calls `update(batch, progress)` for each batch."""
        shows_progress = can_show_progress()
        if not (self.tables or self.folders):
            return update(self.arrays, shows_progress)
        bar, done = _bar(unit=" rows", unit_scale=True) if shows_progress else None, 0
        try:
            for number, (batch, rows) in enumerate(
                self._of_tables() if self.tables else self._of_folders()
            ):
                for role, array in self.arrays.items():
                    batch[role] = array[done : done + rows]
                    if len(batch[role]) < rows:
                        raise ValueError(
                            f"{self.arguments[role]} has {len(array)} rows, and the others more"
                        )
                try:
                    update(batch, False)
                except ValueError as error:
                    if self.tables:
                        raise
                    raise ValueError(f"in batch {number}: {error}") from None
                done += rows
                if bar is not None:
                    bar.update(rows)
        except BadValueError as error:
            role, (row, *others), complaint = error.args
            columns = self.columns.get("pred" if role == "logits" else role)
            if columns is None:
                raise BadValueError(role, (done + row, *others), complaint) from None
            raise ValueError(f"{columns.describe((done + row, *others))} {complaint}") from None
        finally:
            if bar is not None:
                bar.close()
        for role, array in self.arrays.items():
            if len(array) != done:
                raise ValueError(
                    f"{self.arguments[role]} has {len(array)} rows, and the others {done}"
                )

    def _of_tables(self) -> Iterator[tuple[Batch, int]]:
        size = max(BATCH_VALUES // sum(len(table.expressions) for table in self.tables.values()), 1)
        for read in itertools.zip_longest(*(table.batches(size) for table in self.tables.values())):
            lengths = [-1 if each is None else len(each) for each in read]
            if min(lengths) != max(lengths):
                short, long = (list(self.tables)[lengths.index(f(lengths))] for f in (min, max))
                raise ValueError(f"{short} has fewer rows than {long}")
            by_path = dict(zip(self.tables, read, strict=True))
            if lengths[0]:
                yield (
                    {role: x.of(by_path[x.table.path], role) for role, x in self.columns.items()},
                    lengths[0],
                )

    def _of_folders(self) -> Iterator[tuple[Batch, int]]:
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
                if target is None:
                    continue
                tokens: Any = batch.setdefault("target", target)
                if tokens.shape != target.shape or (tokens != target).any():
                    how = (
                        f"shapes {tokens.shape} and {target.shape}"
                        if tokens.shape != target.shape
                        else f"first at {list(first_position(tokens != target))}"
                    )
                    raise ValueError(
                        f"batch {number} of {self.arguments[role]} has other tokens than "
                        f"{self.arguments[first]}: {how}"
                    )
            yield batch, batch[first].shape[0]

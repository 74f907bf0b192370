"""A folder of saved logits. docs/saved-logits.md describes the format."""

import json
import os
import threading
import warnings
import zlib
from collections.abc import Sequence
from pathlib import Path
from types import TracebackType
from typing import Any, Self, overload

import numpy as np

from .._base.arrays import exported, widen
from .._base.errors import target_mismatch
from .._base.extras import require
from .._base.safetensors import TensorFile, save
from .._base.slices import sample_slices
from .._base.types import Array, Input
from .._binding.arrays import as_array, detached
from .._binding.kernel import Kernel
from .linear import LinearLogits, LinearRows, resolved

FORMAT, VERSION = "fastloss-logits", 1
MANIFEST, UNFINISHED = "manifest.json", "manifest.unfinished"
_PIECE = 1 << 22  # values or bytes at a time

_LOG_SOFTMAX = Kernel("log_softmax", "logits")

type SavedBatch = tuple[Array | LinearLogits, Array | None]


def _fingerprint(path: Path) -> dict[str, int]:
    checksum = 0
    with path.open("rb") as file:
        while piece := file.read(_PIECE):
            checksum = zlib.crc32(piece, checksum)
        return {"bytes": file.tell(), "crc32": checksum}


def _checksum(manifest: dict[str, Any]) -> int:
    listed = json.dumps([manifest["batches"], manifest["files"]], sort_keys=True)
    return zlib.crc32(listed.encode())


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _compacted(logits: Array) -> Array:
    compact, lowest = np.empty(logits.shape, np.float16), np.finfo(np.float16).min
    for part in sample_slices(logits.shape, [logits.ndim - 1], _PIECE):
        log_probs = _LOG_SOFTMAX.map_rows(logits[part], axis=-1)
        # A class that is only unlikely must not become impossible.
        compact[part] = np.maximum(log_probs, lowest, out=log_probs, where=log_probs > -np.inf)
    return compact


def _looks_like_probabilities(logits: Array) -> bool:
    """By its first rows: most lie in [0, 1] and sum to about 1."""
    rows = widen(logits[next(sample_slices(logits.shape, [logits.ndim - 1], _PIECE // 4))])
    with np.errstate(all="ignore"):
        sums = rows.sum(-1, np.float64)
        are_whole = (np.abs(sums - 1) < 0.05) & (rows >= -1e-3).all(-1)
    return bool(2 * are_whole.sum() >= max(int(np.count_nonzero(sums)), 1))


def _have_same_bits(a: Array, b: Array) -> bool:
    if (a.shape, a.dtype) != (b.shape, b.dtype):
        return False
    bits = f"u{a.itemsize}"
    parts = sample_slices(a.shape, (), _PIECE)
    return all(np.array_equal(a[part].view(bits), b[part].view(bits)) for part in parts)


class LogitsWriter:
    """Saves batches of logits, with their targets, in a new or empty folder.

    For `LinearLogits` it saves the features, and the head once. The folder opens once `close()` has
    been called, or a `with` block has ended without an error.

    Parameters
    ----------
    folder
        A new or empty folder. Nothing is ever overwritten.
    compact
        Whether plain logits are saved as float16 log-probabilities, which halves their size and
        blurs a small KL.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder, LogitsWriter(folder) as writer:
    ...     writer.add([[2.0, 0.0]], [1])
    """

    def __init__(self, folder: str | os.PathLike[str], *, compact: bool = False) -> None:
        self._is_open = self._has_failed = False
        require("safetensors", "safetensors")
        self.folder, self.compact = Path(folder).absolute(), compact
        self.folder.mkdir(parents=True, exist_ok=True)
        if any(self.folder.iterdir()):
            raise FileExistsError(f"{folder} is not empty; choose another folder, or delete it")
        (self.folder / UNFINISHED).touch(exist_ok=False)  # of two writers, one fails here
        self._files: dict[str, dict[str, int]] = {}
        self._batches: list[dict[str, Any]] = []
        self._head: str | None = None
        self._lock, self._process, self._is_open = threading.Lock(), os.getpid(), True

    def __del__(self) -> None:
        if self._is_open and self._process == os.getpid():
            message = f"the writer of {self.folder} was never closed, so that folder will not open"
            warnings.warn(message, ResourceWarning, stacklevel=2, source=self)

    def __enter__(self) -> Self:
        return self

    def add(self, logits: Input, target: Input | None = None) -> None:
        """Saves a batch. Several threads may call it at once.

        Parameters
        ----------
        logits
            Logits with their classes on the last axis, or `LinearLogits`.
        target
            The class of each sample, to be saved with them.
        """
        self._refuse_a_child()
        source = (
            resolved(logits)
            if isinstance(logits, LinearLogits)
            else as_array(detached(logits), "logits")
        )
        if not source.ndim:
            raise ValueError("logits is a single number; expected classes on the last axis")
        arrays = {} if target is None else {"target": as_array(detached(target), "target")}
        if arrays and arrays["target"].shape != source.shape[:-1]:
            raise target_mismatch(
                ("logits", "target"), source.shape, arrays["target"].shape, -1, False
            )

        if not isinstance(source, LinearRows):
            if self.compact and _looks_like_probabilities(source):
                raise ValueError(
                    "logits looks like probabilities, which compact=True would store as "
                    "logits; pass their np.log, or save them without compact"
                )
            arrays["logits"] = _compacted(source) if self.compact else source

        with self._lock:
            if not self._is_open:
                raise ValueError(f"the writer of {self.folder} is closed, or has failed to write")
            entry: dict[str, Any] = {"file": f"batch-{len(self._batches):06}.safetensors"}
            if isinstance(source, LinearRows):
                entry |= {"head": self._save_head(source), "softcap": source.softcap}
                arrays["features"] = source.features
            self._save(entry["file"], arrays)
            self._batches.append(entry)

    def _refuse_a_child(self) -> None:
        if os.getpid() != self._process:
            raise RuntimeError(
                f"the writer of {self.folder} belongs to the process that made it, and would never "
                "learn of a forked child's batches; give each process its own folder"
            )

    def _save_head(self, logits: LinearRows) -> str:
        """Unless it is the last one, by its values: weights may have changed in place."""
        arrays = {"weight": logits.weight} | ({} if logits.bias is None else {"bias": logits.bias})
        if self._head is not None:
            saved = TensorFile(self.folder / self._head)
            if {*saved.names} == {*arrays} and all(
                _have_same_bits(saved[x], arrays[x]) for x in arrays
            ):
                return self._head
        name = f"head-{len(self._batches):06}.safetensors"
        self._save(name, arrays)
        self._head = name
        return name

    def _save(self, name: str, arrays: dict[str, Array]) -> None:
        try:
            save(self.folder / name, arrays)
            # The library makes its files private. The marker has the mode that the umask gives.
            (self.folder / name).chmod((self.folder / UNFINISHED).stat().st_mode)
            _sync(self.folder / name)
            self._files[name] = _fingerprint(self.folder / name)
        except OSError:  # even if the caller goes on, the folder lacks a batch
            self._is_open, self._has_failed = False, True
            raise

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if error is None:
            self.close()
        elif self._is_open:
            self._is_open, self._has_failed = False, True

    def close(self) -> None:
        """Finishes the folder, so that it opens. A second call does nothing."""
        self._refuse_a_child()
        with self._lock:
            if self._has_failed:
                raise OSError(f"{self.folder} is unfinished, because a batch could not be written")
            if self._is_open:
                self._is_open, self._has_failed = False, True
                self._write_manifest()
                self._has_failed = False

    def _write_manifest(self) -> None:
        manifest = {
            "format": FORMAT,
            "version": VERSION,
            "batches": self._batches,
            "files": self._files,
        }
        manifest["crc32"] = _checksum(manifest)
        (self.folder / UNFINISHED).write_text(json.dumps(manifest, indent=1) + "\n", "utf-8")
        _sync(self.folder / UNFINISHED)
        (self.folder / UNFINISHED).rename(self.folder / MANIFEST)
        _sync(self.folder)


class SavedLogits(Sequence[SavedBatch]):
    """The (logits, target) batches of a folder. A file is checked when it is first read."""

    def __init__(self, folder: Path) -> None:
        self.folder, path = folder, folder / MANIFEST
        if not folder.is_dir():
            raise FileNotFoundError(f"{folder}: no such folder")
        if not path.exists():
            cause = (
                "is unfinished: its writer failed or still runs"
                if (folder / UNFINISHED).exists()
                else "is not a folder of saved logits"
            )
            raise ValueError(f"{folder} {cause}, and it has no {MANIFEST}")
        try:
            manifest = json.loads(path.read_bytes())
            is_known = manifest["format"] == FORMAT and manifest["version"] <= VERSION
            if is_known and manifest["crc32"] != _checksum(manifest):
                raise ValueError("its checksum has changed")
            if is_known:
                self._batches, self._files = list(manifest["batches"]), manifest["files"]
                used = {
                    entry[x] for entry in self._batches for x in {"file", *entry.keys() & {"head"}}
                }
                sizes = {name: int(self._files[name]["bytes"]) for name in used}
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ValueError(f"{path} is damaged: {error!r}") from None
        if not is_known:
            raise ValueError(
                f"{path} has version {manifest.get('version')} of the format "
                f"{manifest['format']!r}. "
                f"This fastloss reads {FORMAT!r} up to version {VERSION}; a newer one may read it"
            )
        for name, size in sorted(sizes.items()):
            if Path(name).name != name or not (folder / name).is_file():
                raise ValueError(f"{folder / name} is missing")
            if (found := (folder / name).stat().st_size) != size:
                raise ValueError(f"{folder / name} is damaged: it has {found} bytes, not {size}")
        self._checked: set[str] = set()

    def _open(self, name: str) -> TensorFile:
        if name not in self._checked and _fingerprint(self.folder / name) != self._files[name]:
            raise ValueError(f"{self.folder / name} is damaged: its checksum has changed")
        self._checked.add(name)
        return TensorFile(self.folder / name)

    def __len__(self) -> int:
        return len(self._batches)

    @overload
    def __getitem__(self, index: int) -> SavedBatch: ...
    @overload
    def __getitem__(self, index: slice) -> list[SavedBatch]: ...
    def __getitem__(self, index: int | slice) -> SavedBatch | list[SavedBatch]:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        entry = self._batches[index]
        batch = self._open(entry["file"])
        target = exported(batch["target"]) if "target" in batch.names else None
        if "head" not in entry:
            return exported(batch["logits"]), target
        head = self._open(entry["head"])
        bias = head["bias"] if "bias" in head.names else None
        return LinearLogits(
            batch["features"], head["weight"], bias, softcap=entry["softcap"]
        ), target


def open_logits(folder: str | os.PathLike[str]) -> Sequence[SavedBatch]:
    """Opens what a `LogitsWriter` saved.

    Parameters
    ----------
    folder
        The folder. One that is unfinished, damaged or of a newer format is refused.

    Returns
    -------
    Sequence
        The (logits, target) of each batch, read as they are needed.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with LogitsWriter(folder) as writer:
    ...         writer.add([[2.0, 0.0]], [1])
    ...     print(*open_logits(folder)[0])
    [[2. 0.]] [1]
    """
    return SavedLogits(Path(folder).absolute())

"""Opens arrays in files. Nothing is ever unpickled."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from .._base.arrays import BFLOAT16
from .._base.safetensors import TensorFile
from .._base.types import Array


def open_array(path: Path, name: str | None) -> Array:
    """Only an .npz member is read whole."""
    opener = {".npy": _npy, ".npz": _npz, ".safetensors": _safetensors}.get(path.suffix.lower())
    if opener is None:
        raise ValueError(
            f"{path}: expected a .npy, .npz, .safetensors, .parquet, .csv, .tsv, .jsonl or "
            ".arrow file"
        )
    try:
        array: Array = opener(path, name)
    except ImportError:
        raise
    except Exception as error:  # each library has error types of its own
        raise ValueError(
            f"cannot read {path}: {getattr(error, 'strerror', None) or error}"
        ) from None
    if array.dtype.kind == "V" and array.dtype != BFLOAT16 and not array.dtype.names:
        raise ValueError(
            f"{path} does not say what its {array.itemsize}-byte values are, as when NumPy saves "
            "bfloat16 or float8; save them as float32, or bfloat16 in a .safetensors file"
        )
    return array


def split(argument: str, first: Path | None) -> tuple[Path, str | None]:
    """Both a path and a name may hold colons, so the split is where a file ends."""
    ends = [i for i, character in enumerate(argument) if character == ":"]
    for end in [len(argument), *reversed(ends)]:
        if end and os.path.exists(argument[:end]):
            return Path(argument[:end]), argument[end + 1 :] or None
    if argument.startswith(":") and first is not None:
        return first, argument[1:]
    raise ValueError(f"{argument}: no such file")


def _choose(names: Collection[str], name: str | None) -> str:
    if name is None and len(names) == 1:
        return next(iter(names))
    if name is None or name not in names:
        held = ", ".join(map(repr, list(names)[:20])) or "no arrays"
        raise ValueError(f"it holds {held}; pick one with FILE:NAME")
    return name


def _npy(path: Path, name: str | None) -> Any:
    if name is not None:
        raise ValueError(f"it holds one array, with no name; drop ':{name}'")
    try:
        return np.lib.format.open_memmap(path, "r")
    except ValueError as error:
        raise ValueError(f"it is truncated, or not an array of numbers ({error})") from None


def _npz(path: Path, name: str | None) -> Any:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        return archive[_choose(archive.files, name)]


def _safetensors(path: Path, name: str | None) -> Any:
    file = TensorFile(path)
    return file[_choose(file.names, name)]

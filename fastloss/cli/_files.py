"""Opens the arrays that the command line names. Nothing is ever unpickled."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from .._extras import require
from ..evaluation._streaming import Stored


def open_array(argument: str) -> Any:
    """The array of FILE or FILE:NAME. Only an .npz member is read whole."""
    path, name = _split(argument)
    opener = {".npy": _npy, ".npz": _npz, ".safetensors": _safetensors}.get(path.suffix.lower())
    if opener is None:
        raise ValueError(f"{path}: expected a .npy, .npz or .safetensors file")
    try:
        return opener(path, name)
    except ModuleNotFoundError:
        raise
    except Exception as error:  # each library has error types of its own
        raise ValueError(
            f"cannot read {path}: {getattr(error, 'strerror', None) or error}"
        ) from None


def _split(argument: str) -> tuple[Path, str | None]:
    """Both a path and a name may hold colons, so the split is where a file ends."""
    ends = [i for i, character in enumerate(argument) if character == ":"]
    for end in [len(argument), *reversed(ends)]:
        if Path(argument[:end]).is_file():
            return Path(argument[:end]), argument[end + 1 :] or None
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
        return np.lib.format.open_memmap(path, "r")  # type: ignore[no-untyped-call, unused-ignore]
    except ValueError as error:
        raise ValueError(f"it is truncated, or not an array of numbers ({error})") from None


def _npz(path: Path, name: str | None) -> Any:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        return archive[_choose(archive.files, name)]


def _safetensors(path: Path, name: str | None) -> Any:
    library = require("safetensors", "safetensors")
    require("ml_dtypes", "safetensors")  # teaches NumPy bfloat16
    file = library.safe_open(path, "numpy")
    name = _choose(file.keys(), name)
    tensor = file.get_slice(name)
    shape = tuple(tensor.get_shape())
    if not shape or 0 in shape:
        return file.get_tensor(name)
    tensor[(slice(0, 1),) * len(shape)]  # fails here for a type that NumPy lacks
    return Stored(shape, tensor.__getitem__)

"""Arrays in safetensors files."""

import json
import mmap
from pathlib import Path

import numpy as np

from .arrays import BFLOAT16
from .extras import require
from .types import Array

_DTYPES = {"BOOL": np.dtype(bool), "BF16": BFLOAT16} | {
    f"{kind}{bits}": np.dtype(f"<{kind.lower()}{bits // 8}")
    for kind in "FIU"
    for bits in (8, 16, 32, 64)
    if (kind, bits) != ("F", 8)
}


class TensorFile:
    """Maps its arrays into memory, where the library would copy them."""

    def __init__(self, path: Path) -> None:
        with require("safetensors", "safetensors").safe_open(path, "numpy") as file:  # checks it
            self.names: list[str] = file.keys()
        with path.open("rb") as file:  # a map that kept its descriptor would use up the process's
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ, trackfd=False)
        self._bytes = np.frombuffer(mapped, np.uint8)
        self._start = 8 + int.from_bytes(self._bytes[:8].tobytes(), "little")
        self._header = json.loads(self._bytes[8 : self._start].tobytes())

    def __getitem__(self, name: str) -> Array:
        entry = self._header[name]
        if entry["dtype"] not in _DTYPES:
            raise ValueError(f"{name!r} has dtype {entry['dtype']}; save it in 16 bits or more")
        first, end = (self._start + offset for offset in entry["data_offsets"])
        return self._bytes[first:end].view(_DTYPES[entry["dtype"]]).reshape(entry["shape"])


def save(path: Path, arrays: dict[str, Array]) -> None:
    def storable(array: Array) -> Array:
        if array.dtype == BFLOAT16:
            array = array.view(require("ml_dtypes", "safetensors").bfloat16)
        elif array.dtype.char == "g":
            raise TypeError("long doubles cannot be saved; convert them to float64")
        # The library takes the bytes as they lie, whatever the strides.
        return np.asarray(
            array, array.dtype if array.dtype.isnative else array.dtype.newbyteorder(), "C"
        )

    library = require("safetensors.numpy", "safetensors")
    given = {name: storable(array) for name, array in arrays.items()}
    try:
        library.save_file(given, path)
    except require("safetensors", "safetensors").SafetensorError as error:
        raise OSError(f"cannot write {path}: {error}") from None

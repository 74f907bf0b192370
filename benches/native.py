"""Builds and loads the benchmarks' own C files, for this machine alone."""

import ctypes
import functools
import subprocess
import tempfile
from pathlib import Path


@functools.cache
def load(name: str) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        library, source = Path(folder, f"{name}.so"), Path(__file__).with_name(f"{name}.c")
        flags = ["-O3", "-march=native", "-fopenmp", "-shared", "-fPIC"]
        subprocess.run(["cc", *flags, source, "-o", library], check=True)
        return ctypes.CDLL(str(library))

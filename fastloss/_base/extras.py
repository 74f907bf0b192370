"""Optional libraries."""

import importlib
import re
import sys
from types import ModuleType

OLDEST = frozendict(
    dask="2027.1",
    duckdb="2.0",
    matplotlib="3.11",
    ml_dtypes="0.7",
    pandas="3.1",
    pyarrow="27",
    safetensors="0.8",
    scipy="1.18",
    sklearn="1.10",
    torch="2.16",
    tqdm="4.70",
)
"""The releases that the tests run on. pyproject.toml says the same."""


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)[:3]]


def require(module: str, extra: str) -> ModuleType:
    """Import an optional library that is recent enough, or say how to install it."""
    advice, library = f"run: pip install 'fastloss[{extra}]'", module.partition(".")[0]
    try:
        imported = importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{error.name} is not installed; {advice}", name=error.name
        ) from None
    version = sys.modules[library].__version__
    if _numbers(version) < _numbers(OLDEST[library]):
        raise ImportError(f"{library} {version} is older than {OLDEST[library]}; {advice}")
    return imported

"""Optional libraries."""

import importlib
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        message = f"{error.name} is not installed; run: pip install 'fastloss[{extra}]'"
        raise ModuleNotFoundError(message, name=error.name) from None

"""Numbers and labels that a file or a command line holds as text."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.errors import BadValueError
from .._base.extras import require
from .._base.types import Array
from .columns import categories, objects

_MISSING = frozenset(["", "na", "n/a", "#n/a", "<na>", "null", "none", "\\n"])
_FLAGS = frozendict(true=True, false=False)


def name_of(text: str) -> str | None:
    """An accent and a space each have two spellings. NA is no null, since it is also Namibia."""
    return unicodedata.normalize("NFC", text.strip().replace("\N{NO-BREAK SPACE}", " ")) or None


def label_of(text: str) -> Any:
    """1 and 1.0 are one label, and so are True and TRUE. 007 stays text."""
    name = name_of(text)
    if name is None or name.lower() in _FLAGS:
        return name and _FLAGS[name.lower()]
    if not re.fullmatch(r"[-+]?(0|[1-9][0-9]{0,17})(\.[0-9]+([eE][-+]?[0-9]+)?)?", name):
        return name
    number = float(name) if "." in name else int(name)
    return int(number) if number.is_integer() else number


def number_of(text: str) -> float | None:
    """Raises ValueError for text that is neither a number nor missing."""
    word = text.strip().lower()
    if "_" in word:  # which only Python reads as a separator of digits
        raise ValueError(word)
    return None if word in _MISSING else float(_FLAGS.get(word, word))


def respelt(column: Any, spell: Callable[[str], Any]) -> Array:
    """`spell` of each piece of text, worked out once for each distinct one."""
    names, codes, _ = categories(column, "a column")
    spelt = [spell(name) if isinstance(name, str) else name for name in names]
    are_integers = all(type(each) is int and abs(each) < 2**63 for each in spelt)
    distinct = np.array(spelt, np.int64) if are_integers else objects(spelt)
    return np.asarray(distinct[codes])


def names_of(column: Any) -> Any:
    """An Arrow column of text, with `name_of` each cell."""
    arrow, (names, codes, _) = require("pyarrow", "tables"), categories(column, "a column")
    spelt = [name_of(name or "") for name in names]
    is_null = np.array([name is None for name in spelt], bool)[codes]
    dictionary = arrow.array([name or "" for name in spelt], arrow.string())
    return arrow.DictionaryArray.from_arrays(codes, dictionary, mask=is_null)


def numbers_of_text(column: Any, role: str, place: int) -> Any:
    """An Arrow column of text as numbers."""
    arrow = require("pyarrow", "tables")
    try:
        return column.cast(arrow.float64())
    except arrow.ArrowInvalid:
        names, codes, _ = categories(column, role)
    numbers = []
    for code, name in enumerate(names):
        try:
            numbers.append(None if name is None else number_of(name))
        except ValueError:
            advice = " (labels need --classes)" if role == "target" else ""
            advice = ", with a decimal point" if "," in name else advice
            position = int((codes == code).argmax()), place
            raise BadValueError(
                role, position, f"is {name.strip()[:40]!r}; expected a number{advice}"
            ) from None
    return arrow.array(numbers, arrow.float64()).take(codes)

"""Parameters that many functions share are described once, and join each docstring from there."""

import re
from collections.abc import Callable, Mapping
from typing import Any

_SECTION = "\n\nParameters\n----------\n"


def _parameters_of(owner: Any) -> list[str]:
    function = vars(owner)["__init__"] if isinstance(owner, type) else owner
    if signature := getattr(function, "__signature__", None):
        return [name for name in signature.parameters if name != "self"]
    code = function.__code__  # `inspect` would add a tenth to the time of importing
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return [name for name in names if name != "self"]


def described_by[Owner](shared: Mapping[str, str]) -> Callable[[Owner], Owner]:
    """Completes the section Parameters. An entry that the docstring has itself wins."""

    def complete(owner: Owner) -> Owner:
        if owner.__doc__ is None:  # python -OO
            return owner
        text, *rest = re.split(r"(?=\n\n(?:Returns|Examples)\n---)", owner.__doc__, maxsplit=1)
        text, _, section = text.rstrip().partition(_SECTION)
        own = dict(re.findall(r"^(\w+)\n((?: .*\n?)+)", section, re.MULTILINE))
        entries = [
            f"{name}\n    {(own.get(name) or shared[name]).strip()}"
            for name in _parameters_of(owner)
            if name in own or name in shared
        ]
        owner.__doc__ = "".join([text, _SECTION, "\n".join(entries), *rest])
        return owner

    return complete

"""The `fastloss` command."""

import argparse
import io
import json
import os
import sys
import warnings
from collections.abc import Sequence

from .. import info
from .._base.errors import for_command_line
from . import _reports
from ._arguments import parse
lazy from ._bench import run as run_bench


def _run(arguments: argparse.Namespace) -> None:
    if arguments.command == "evaluate":
        _reports.evaluate(arguments)
    elif arguments.command == "compare":
        _reports.compare(arguments)
    elif arguments.command == "bench":
        run_bench(arguments.only or "", arguments.json)
    elif arguments.json:
        print(json.dumps(info()))
    else:
        for name, value in info().items():
            print(f"{name:15} {' '.join(value) if isinstance(value, list) else value}")


def _say(kind: str, message: str) -> None:
    """On one line, where a name from a file or a path cannot steer the terminal."""
    text = "".join(each if each.isprintable() else repr(each)[1:-1] for each in message)
    print(f"fastloss: {kind}: {text}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # an ASCII locale has no ±
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings(record=True, action="default") as caught:
        warnings.simplefilter("ignore", DeprecationWarning)  # those are for programmers
        try:
            _run(parse(list(sys.argv[1:] if argv is None else argv)))
            sys.stdout.flush()
        except BrokenPipeError:  # the reader has seen enough; Python would flush again as it exits
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0
        except (ValueError, TypeError, OSError, MemoryError, ImportError) as error:
            _say("error", for_command_line(error) or type(error).__name__)
            return 1
        except KeyboardInterrupt:
            return 130
    for warning in caught:
        _say("warning", str(warning.message))
    return 0

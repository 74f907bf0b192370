"""The `fastloss` command."""

import argparse
import json
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import fastloss as fl

from .._extras import require
from . import _bench, _plots
from ._files import open_array

_FILES = "Arrays come from .npy, .npz or .safetensors files; FILE:NAME picks one of several."


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("fastloss", description=fl.__doc__)
    parser.add_argument("--version", action="version", version=fl.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, run: Any, summary: str, epilog: str | None = None
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, epilog=epilog)
        sub.add_argument("--json", action="store_true", help="print JSON instead of a table")
        sub.set_defaults(run=run)
        return sub

    evaluate = command(
        "evaluate", _evaluate, "loss, perplexity, accuracy and calibration of logits", _FILES
    )
    evaluate.add_argument("logits", metavar="LOGITS")
    evaluate.add_argument("labels", metavar="LABELS")
    evaluate.add_argument(
        "--top-k", type=int, nargs="+", default=[1, 5], metavar="K", help="default: 1 5"
    )
    evaluate.add_argument("--bins", type=int, default=15, help="of confidence (default: 15)")
    evaluate.add_argument("--temperature", type=float, default=1.0, help="divides the logits")

    compare = command(
        "compare", _compare, "KL divergence and agreement of two models' logits", _FILES
    )
    compare.add_argument("reference", metavar="REFERENCE")
    compare.add_argument("candidate", metavar="CANDIDATE")
    compare.add_argument("--labels", help="compare the losses too")

    for sub, picture in ((evaluate, "reliability diagram"), (compare, "distribution of KL")):
        sub.add_argument("--axis", type=int, default=-1, help="of the classes (default: -1)")
        sub.add_argument(
            "--ignore-index", type=int, default=-100, metavar="LABEL", help="default: -100"
        )
        sub.add_argument("--plot", metavar="FILE", help=f"draw the {picture} (.png, .svg, .pdf)")

    bench = command(
        "bench", _run_bench, "this machine's speed and error against the NumPy reference"
    )
    bench.add_argument(
        "--only", default="", metavar="TEXT", help="the cases whose name contains this"
    )
    command("info", _info, "version, instruction set and threads")
    return parser


def _shared_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Checks what the end of the run will need before it starts."""
    if arguments.plot:
        _plots.check(arguments.plot)
    progress = sys.stderr.isatty()
    try:
        if progress:
            require("tqdm", "progress")
    except ModuleNotFoundError as error:
        print(f"fastloss: no progress bar: {error}", file=sys.stderr)
        progress = False
    return {"axis": arguments.axis, "ignore_index": arguments.ignore_index, "progress": progress}


def _show(result: Any, arguments: argparse.Namespace) -> None:
    print(json.dumps(result.to_dict()) if arguments.json else result)
    if arguments.plot:
        _plots.draw(result, arguments.plot)


def _evaluate(arguments: argparse.Namespace) -> None:
    options = _shared_options(arguments) | {
        name: getattr(arguments, name) for name in ("top_k", "bins", "temperature")
    }
    _show(
        fl.evaluate(open_array(arguments.logits), open_array(arguments.labels), **options),
        arguments,
    )


def _compare(arguments: argparse.Namespace) -> None:
    options = _shared_options(arguments)
    labels = None if arguments.labels is None else open_array(arguments.labels)
    _show(
        fl.compare(
            open_array(arguments.reference), open_array(arguments.candidate), labels, **options
        ),
        arguments,
    )


def _run_bench(arguments: argparse.Namespace) -> None:
    _bench.run(arguments.only, arguments.json)


def _info(arguments: argparse.Namespace) -> None:
    info = fl.info()
    rows = (
        f"{name:15} {' '.join(value) if isinstance(value, list) else value}"
        for name, value in info.items()
    )
    print(json.dumps(info) if arguments.json else "\n".join(rows))


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    with warnings.catch_warnings(record=True, action="default") as caught:
        try:
            arguments.run(arguments)
        except (ValueError, TypeError, OSError, MemoryError, ModuleNotFoundError) as error:
            print("fastloss: error:", *str(error).splitlines(), file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            return 130
    for warning in caught:
        print(f"fastloss: warning: {warning.message}", file=sys.stderr)
    return 0

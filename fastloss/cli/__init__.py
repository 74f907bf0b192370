"""The `fastloss` command."""

import argparse
import io
import itertools
import json
import re
import sys
import unicodedata
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from .._binding.runtime import info
from .._version import __version__
from . import _bench, _reports

_FILES = (
    "Inputs are .npy, .npz or .safetensors files, where FILE:NAME picks one of several arrays; "
    "columns of Parquet or CSV files, as FILE:NAME or FILE:NAME,NAME; or folders of saved logits."
)
# How the options that errors name are spelt here.
_SPELLINGS = {
    r'\bkind="(probs|logits)"': r"--\1",
    r"\b(shift|axis)=(\d+)": r"--\1 \2",
    r"use evaluate_binary\b(\(baseline=\))?": "use fastloss evaluate --task binary",
    r"with classes=": "with --classes",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}; see {self.prog} --help")


def _add_shared(command: argparse.ArgumentParser, picture: str) -> None:
    add, kind = command.add_argument, command.add_mutually_exclusive_group().add_argument
    kind(
        "--probs",
        dest="kind",
        action="store_const",
        const="probs",
        help="the predictions are probabilities",
    )
    kind(
        "--logits",
        dest="kind",
        action="store_const",
        const="logits",
        help="they are logits, even if they lie in [0, 1]",
    )
    add("--shift", type=int, help="1: position t predicts label t + 1, as in a causal model")
    add("--mask", help="0 for the samples to leave out, and 1 for the others")
    add(
        "--classes",
        type=lambda text: [x.strip() for x in unicodedata.normalize("NFC", text).split(",")],
        metavar="A,B",
        help="the label of each column",
    )
    add("--vocab-size", type=int, metavar="N", help="keep the first N classes")
    add("--axis", type=int, help="of the classes (default: -1)")
    add("--ignore-index", type=int, metavar="LABEL", help="default: -100")
    add("--temperature", type=float, help="divides the logits")
    add("--plot", metavar="FILE", help=f"draw {picture} (.png, .svg, .pdf)")


def _integers(text: str) -> list[int]:
    return [int(word) for word in unicodedata.normalize("NFC", text).split(",")]


def _parser() -> argparse.ArgumentParser:
    parser = _Parser("fastloss", description="Fast, numerically stable losses and evaluation.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Any, summary: str, epilog: str | None = None) -> Any:
        sub = commands.add_parser(name, help=summary, description=summary, epilog=epilog)
        sub.add_argument("--json", action="store_true", help="print JSON instead of a table")
        sub.set_defaults(run=run)
        return sub

    evaluate = command(
        "evaluate", _reports.evaluate, "a model's loss, accuracy and calibration", _FILES
    )
    add = evaluate.add_argument
    add("pred", metavar="PREDICTIONS")
    add("target", metavar="LABELS", nargs="?", help="a folder brings its own")
    add(
        "--task",
        choices=["classes", "binary", "regression"],
        default="classes",
        help="default: classes",
    )
    _add_shared(
        evaluate, "reliability, with ROC and precision-recall curves if binary; or residuals"
    )
    add("--weight", dest="sample_weight", metavar="WEIGHTS", help="one for each sample")
    add("--by", dest="groups", metavar="GROUPS", help="report each group too")
    add("--baseline", help="another model's predictions, for a paired difference")
    add("--top-k", type=_integers, metavar="K [K ...]", help="default: 1 5")
    add("--confusion", action="store_true", default=None, help="add the confusion matrix")
    add("--threshold", type=float, help="positive above this probability (default: 0.5)")
    add("--bins", type=int, help="of the reliability table (default: 15)")
    add("--binning", choices=["uniform", "quantile"], help="quantile suits rare events")

    compare = command(
        "compare", _reports.compare, "KL divergence and agreement between models", _FILES
    )
    compare.add_argument("reference", metavar="REFERENCE")
    compare.add_argument("candidates", metavar="CANDIDATE", nargs="+")
    compare.add_argument("--labels", dest="target", metavar="LABELS", help="compare the losses too")
    _add_shared(compare, "the distribution of KL")

    bench = command(
        "bench", _run_bench, "this machine's speed and error against the NumPy reference"
    )
    bench.add_argument(
        "--only", default="", metavar="TEXT", help="the cases whose name contains this"
    )
    command("info", _info, "version, instruction set and threads")
    return parser


def _run_bench(arguments: argparse.Namespace) -> None:
    _bench.run(arguments.only, arguments.json)


def _info(arguments: argparse.Namespace) -> None:
    rows = (
        f"{name:15} {' '.join(value) if isinstance(value, list) else value}"
        for name, value in info().items()
    )
    print(json.dumps(info()) if arguments.json else "\n".join(rows))


def _parse(words: list[str]) -> argparse.Namespace:
    if "--top-k" in words:  # it takes the numbers that follow, and leaves the file names
        at = words.index("--top-k") + 1
        ranks = list(itertools.takewhile(str.isdecimal, words[at:]))
        words[at : at + len(ranks)] = [",".join(ranks)] * bool(ranks)
    parser = _parser()
    arguments, left = parser.parse_known_args(words)
    # argparse gives up on a file name once an option has come between it and the one before.
    if left and not any(word.startswith("-") for word in left):
        if hasattr(arguments, "candidates"):
            arguments.candidates, left = arguments.candidates + left, []
        elif getattr(arguments, "target", "") is None:
            arguments.target = left.pop(0)
    if left:
        parser.error(f"unrecognized arguments: {' '.join(left)}")
    return arguments


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # an ASCII locale has no ±
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings(record=True, action="default") as caught:
        warnings.simplefilter("ignore", DeprecationWarning)  # those are for programmers
        try:
            arguments = _parse(list(sys.argv[1:] if argv is None else argv))
            arguments.run(arguments)
        except (ValueError, TypeError, OSError, MemoryError, ImportError) as error:
            message = " ".join(str(error).splitlines()) or type(error).__name__
            for pattern, spelling in _SPELLINGS.items():
                message = re.sub(pattern, spelling, message)
            print("fastloss: error:", message, file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            return 130
    for warning in caught:
        print(f"fastloss: warning: {warning.message}", file=sys.stderr)
    return 0

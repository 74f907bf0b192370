"""The words of the `fastloss` command."""

import argparse
import itertools
from typing import Any, NoReturn

from .._sources.spellings import label_of
from .._version import __version__
from ._reports import TASKS

_FILES = (
    "Inputs are .npy, .npz or .safetensors files, where FILE:NAME picks one of several arrays; "
    "columns of Parquet, CSV, JSON Lines or Arrow files and of Spark's folders, as FILE:NAME or "
    "FILE:NAME,NAME; or folders of saved logits. :NAME is a column of the first file."
)


class _Once(argparse.Action):
    """A second value would silently replace the first."""

    def __call__(self, parser: Any, namespace: Any, values: Any, flag: str | None = None) -> None:
        if flag and getattr(namespace, self.dest) not in (None, values):
            parser.error(f"{flag} is given twice")
        setattr(namespace, self.dest, values)


class _Parser(argparse.ArgumentParser):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.register("action", None, _Once)

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}; see {self.prog} --help")


def _integers(text: str) -> list[int]:
    return [int(word) for word in text.split(",")]


def _labels(text: str) -> list[Any]:
    return [label_of(word) for word in text.split(",")]


def _add_switch(command: Any, flag: str, text: str) -> None:
    command.add_argument(flag, action="store_true", default=None, help=text)


def _add_shared(command: argparse.ArgumentParser, *kinds: str) -> None:
    meanings = {
        "probs": "the predictions are probabilities",
        "logits": "they are logits, whatever they look like",
        "scores": "they are raw scores that only rank, for --task binary",
    }
    exclusive = command.add_mutually_exclusive_group()
    for kind in kinds:
        exclusive.add_argument(
            f"--{kind}", dest="kind", action="store_const", const=kind, help=meanings[kind]
        )
    add = command.add_argument
    add("--eps", type=float, help="a floor under probabilities (default: 0)")
    add(
        "--classes",
        type=_labels,
        metavar="A,B",
        help="the label of each column; if binary, negative,positive",
    )
    add("--ignore-index", type=label_of, metavar="LABEL", help="default: -100")
    add("--shift", type=int, help="1: position t predicts label t + 1, as in a causal model")
    add("--mask", help="0 for the samples to leave out, and 1 for the others")
    add(
        "--attention-mask", metavar="MASK", help="0 for padding; other numbers tell documents apart"
    )
    add("--weight", dest="sample_weight", metavar="WEIGHTS", help="one for each sample")
    add(
        "--by",
        dest="groups",
        action="append",
        metavar="GROUPS",
        help="report each group too; may be repeated",
    )
    add("--cluster", metavar="IDS", help="samples with one id are one draw")
    _add_switch(command, "--intervals", "add 95%% confidence intervals")
    add("--vocab-size", type=int, metavar="N", help="keep the first N classes")
    add("--axis", type=int, help="of the classes (default: -1)")
    add("--temperature", type=float, help="divides the logits")
    add("--plot", metavar="FILE", help="draw the report (.png, .svg, .pdf)")
    add("--html", metavar="FILE", help="write one page of its tables and plots")


def _add_evaluate(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("pred", metavar="PREDICTIONS")
    add("target", metavar="LABELS", nargs="?", help="a folder of saved logits brings its own")
    add("--task", choices=list(TASKS), help="default: classes")
    add("--baseline", help="another model's predictions, for paired differences")
    _add_shared(command, "probs", "logits", "scores")
    add("--top-k", type=_integers, metavar="K [K ...]", help="default: 1 5")
    _add_switch(command, "--confusion", "add the confusion matrix")
    _add_switch(command, "--auc", "add the AUC and average precision of each class")
    _add_switch(command, "--per-class", "list every class, even of a vocabulary")
    add("--threshold", type=float, help="positive above this (default: a probability of 0.5)")
    add(
        "--best-threshold",
        metavar="FIGURE",
        help="find the threshold that maximises this, such as f1",
    )
    for name in ("precision", "recall", "specificity"):
        add(f"--min-{name}", type=float, metavar="SHARE", help="a bound for --best-threshold")
    add("--bins", type=int, help="of the reliability table (default: 15)")
    add("--binning", choices=["uniform", "quantile"], help="quantile suits rare events")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser("fastloss", description="Fast, numerically stable losses and evaluation.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, epilog: str | None = None) -> Any:
        sub = commands.add_parser(name, help=summary, description=summary, epilog=epilog)
        sub.add_argument("--json", action="store_true", help="print JSON instead of a table")
        return sub

    _add_evaluate(command("evaluate", "a model's loss, accuracy and calibration", _FILES))
    compare = command("compare", "KL divergence and agreement between models", _FILES)
    compare.add_argument("reference", metavar="REFERENCE")
    compare.add_argument("candidates", metavar="CANDIDATE", nargs="+")
    compare.add_argument("--labels", dest="target", metavar="LABELS", help="compare the losses too")
    _add_shared(compare, "probs", "logits")
    bench = command("bench", "this machine's speed and error against the NumPy reference")
    bench.add_argument("--only", metavar="TEXT", help="the cases whose name contains this")
    command("info", "version, instruction set and threads")
    return parser


def parse(words: list[str]) -> argparse.Namespace:
    if "--top-k" in words:  # it takes the numbers that follow, and leaves the file names
        at = words.index("--top-k") + 1
        if ranks := list(itertools.takewhile(str.isdecimal, words[at:])):
            words[at : at + len(ranks)] = [",".join(ranks)]
    if "--classes" in words[:-1]:  # argparse would take -1,1 for an option
        at = words.index("--classes")
        if not words[at + 1].startswith("--"):
            words[at : at + 2] = [f"--classes={words[at + 1]}"]
    parser = _parser()
    arguments, left = parser.parse_known_args(words)
    # argparse gives up on a candidate once an option has come between it and the one before.
    if arguments.command == "compare" and not any(word.startswith("-") for word in left):
        arguments.candidates, left = arguments.candidates + left, []
    if left:
        parser.error(f"unrecognized arguments: {' '.join(left)}")
    if arguments.command == "evaluate":
        arguments.task = arguments.task or "classes"
    return arguments

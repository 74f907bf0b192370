"""`fastloss evaluate` and `fastloss compare`."""

import argparse
import inspect
import json
from pathlib import Path
from typing import Any

from .. import BinaryEvaluation, Comparison, Evaluation, LabelEvaluation, RegressionEvaluation
from .._sources.columns import first_classes, width_of
from ..display import page, plots
from ..display.text import Table, printable
from ._inputs import Batch, Inputs

TASKS: frozendict[str, Any] = frozendict(
    classes=Evaluation,
    binary=BinaryEvaluation,
    regression=RegressionEvaluation,
    labels=LabelEvaluation,
)
_ARRAYS = ("target", "baseline", "mask", "attention_mask", "sample_weight", "groups", "cluster")
_BOUNDS = ("min_precision", "min_recall", "min_specificity")
# The options that only the command line has, and their tasks. Signatures give the others.
_OWN_OPTIONS = {
    "vocab_size": ["classes"],
    "per_class": ["classes", "labels"],
    "best_threshold": ["binary"],
    **{name: ["binary"] for name in _BOUNDS},
}


def _given(arguments: argparse.Namespace, function: Any) -> dict[str, Any]:
    """The values that the command has for a function's parameters, other than arrays."""
    names = inspect.signature(function).parameters.keys() - {*_ARRAYS, "pred", "reference"}
    return {name: x for name in names if (x := getattr(arguments, name, None)) is not None}


def _refuse_other_options(arguments: argparse.Namespace) -> None:
    tasks = {name: list(own) for name, own in _OWN_OPTIONS.items()}
    for task, report in TASKS.items():
        for name in [
            *inspect.signature(report).parameters,
            *inspect.signature(report.update).parameters,
        ]:
            tasks.setdefault(name, []).append(task)
    del tasks["pred"]  # which `evaluate` calls logits
    if arguments.kind == "scores":
        tasks["kind"] = ["binary"]
    for name, own in tasks.items():
        if getattr(arguments, name, None) is not None and arguments.task not in own:
            flag = arguments.kind if name == "kind" else name.replace("_", "-")
            raise ValueError(f"--{flag} does not apply to --task {arguments.task}")
    if not arguments.best_threshold and any(
        getattr(arguments, name) is not None for name in _BOUNDS
    ):
        raise ValueError(
            "--min-precision, --min-recall and --min-specificity need --best-threshold"
        )


def _check_outputs(arguments: argparse.Namespace) -> None:
    """Before the long wait."""
    if arguments.plot or arguments.html:
        formats = plots.formats()
    if arguments.plot and Path(arguments.plot).suffix[1:].lower() not in formats:
        raise ValueError(
            f"--plot {arguments.plot}: expected a picture's name, such as .png, .svg or .pdf"
        )
    if arguments.html and Path(arguments.html).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"--html {arguments.html}: expected a name that ends in .html")
    for flag, file in (("--plot", arguments.plot), ("--html", arguments.html)):
        if file and not Path(file).parent.is_dir():
            raise ValueError(f"{flag} {file}: there is no folder {Path(file).parent}")


def _trimmed(rows: Any, role: str, arguments: argparse.Namespace) -> Any:
    """Models pad their vocabularies to different sizes."""
    count, axis = arguments.vocab_size, -1 if arguments.axis is None else arguments.axis
    if count is None:
        return rows
    if not 2 <= count <= (width := width_of(rows, axis) or 0):
        raise ValueError(f"--vocab-size is {count}; expected from 2 to {width}")
    return first_classes(rows, count, axis, role)


def _described(arguments: argparse.Namespace, *roles: str) -> list[tuple[str, str]]:
    words = {"pred": "predictions", "target": "labels", "sample_weight": "weights"}
    given = {words.get(role, role): getattr(arguments, role, None) for role in (*roles, *_ARRAYS)}
    return [(role, x if isinstance(x, str) else ", ".join(x)) for role, x in given.items() if x]


def evaluate(arguments: argparse.Namespace) -> None:
    _refuse_other_options(arguments)
    _check_outputs(arguments)
    report: Any = TASKS[arguments.task]
    labels = ["target"] if arguments.classes is not None else []
    if arguments.task == "labels":
        labels = ["pred", "target", "baseline"]
    inputs = Inputs({role: getattr(arguments, role) for role in ("pred", *_ARRAYS)}, labels)
    evaluation, options = report(**_given(arguments, report)), _given(arguments, report.update)

    def update(batch: Batch, progress: bool) -> None:
        if "target" not in batch:
            raise ValueError(f"{arguments.pred} brings no labels; name a file of them after it")
        for role in batch.keys() & {"pred", "baseline"}:
            batch[role] = _trimmed(batch[role], role, arguments)
        evaluation.update(
            batch.pop("pred"), batch.pop("target"), **batch, **options, progress=progress
        )

    inputs.feed(update)
    result, more, about = evaluation.result(), {}, _described(arguments, "pred")
    if arguments.best_threshold:
        bounds = {name: getattr(arguments, name) or 0 for name in _BOUNDS}
        more["best_threshold"] = result.best_threshold(arguments.best_threshold, **bounds)
        about.append(
            (f"best threshold for {arguments.best_threshold}", repr(more["best_threshold"]))
        )
    if arguments.plot:
        result.plot().savefig(arguments.plot)
    if arguments.html:
        Path(arguments.html).write_text(result.to_html(about=about), "utf-8")
    if arguments.json:
        print(json.dumps(result.to_dict(per_class=bool(arguments.per_class)) | more))
        return
    print(result)
    if arguments.per_class:
        print(f"\n{result.per_class.to_frame().to_string(index=False)}")
    for name, value in more.items():
        print(f"\n{name}  {value!r}")


def _side_by_side(names: list[str], results: list[Any]) -> str:
    columns = [{row[0]: " ".join(row[1:]).strip() for row in x.tables()[0].rows} for x in results]
    figures = dict.fromkeys(name for column in columns for name in column)
    rows = [[name, *(column.get(name, "0") for column in columns)] for name in figures]
    notes = [
        f"{printable(name)}: {note}"
        for name, x in zip(names, results, strict=True)
        if (note := x.tables()[0].note)
    ]
    texts = [str(Table("", ["", *map(printable, names)], rows, "\n".join(notes)))]
    for name, result in zip(names, results, strict=True):
        texts += [f"{printable(name)}\n{table}" for table in result.tables()[1:]]
    return "\n\n".join(texts)


def compare(arguments: argparse.Namespace) -> None:
    _check_outputs(arguments)
    files, comparison = arguments.candidates, Comparison(**_given(arguments, Comparison))
    numbers = [str(i + 1) for i in range(len(files))]
    roles = ["candidate"] if len(files) == 1 else [f"candidate {number}" for number in numbers]
    models = {"reference": arguments.reference} | dict(zip(roles, files, strict=True))
    others = {role: getattr(arguments, role, None) for role in _ARRAYS}
    inputs = Inputs(models | others, ["target"] if arguments.classes is not None else [])
    options, axis = (
        _given(arguments, Comparison.update),
        -1 if arguments.axis is None else arguments.axis,
    )

    def update(batch: Batch, progress: bool) -> None:
        reference, *rows = [_trimmed(batch.pop(role), role, arguments) for role in models]
        for file, each in zip(files, rows, strict=True):
            widths = width_of(reference, axis), width_of(each, axis)
            if (
                all(widths)
                and widths[0] != widths[1]
                and getattr(each, "ndim", 0) == getattr(reference, "ndim", 0)
            ):
                raise ValueError(
                    f"{arguments.reference} has {widths[0]} classes and {file} has {widths[1]}; "
                    "if one only pads its vocabulary, pass --vocab-size"
                )
        candidate = rows[0] if len(files) == 1 else dict(zip(numbers, rows, strict=True))
        comparison.update(reference, candidate, **batch, **options, progress=progress)

    inputs.feed(update)
    results = [comparison.result()] if len(files) == 1 else [comparison.result(x) for x in numbers]
    named = list(zip(files, results, strict=True))
    if arguments.plot:
        plots.plot_comparisons(named).savefig(arguments.plot)
    if arguments.html:
        about = _described(arguments, "reference", "candidates")
        Path(arguments.html).write_text(page.page_of_comparisons(named, about), "utf-8")
    if arguments.json:
        print(
            json.dumps(results[0].to_dict() if len(files) == 1 else [x.to_dict() for x in results])
        )
    else:
        print(results[0] if len(files) == 1 else _side_by_side(files, results))

"""`fastloss evaluate` and `fastloss compare`."""

import argparse
import json
from typing import Any

import numpy as np

from .._base.arrays import widen
from .._base.types import Array
from .._binding.options import axis_index
from .._losses.linear import LinearLogits
from ..evaluation import BinaryEvaluation, Comparison, Evaluation, RegressionEvaluation
from ..evaluation._labels import numbers
from ..evaluation._report import printable, table, text_of
from ..evaluation._samples import line_up_elements
from . import _plots
from ._inputs import Batch, Inputs

# The options that are not for every task.
_ONLY_FOR = {
    "classes": ("top_k", "temperature", "axis", "shift", "classes", "vocab_size", "confusion",
                "bins", "kind", "ignore_index"),
    "binary": ("baseline", "threshold", "binning", "bins", "kind", "ignore_index"),
    "regression": ("baseline",),
}  # fmt: skip
_OF_ROWS = ("axis", "ignore_index", "temperature", "kind", "shift", "classes")
MAX_DRAWN = 20_000  # residuals


def _given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: x for name in names if (x := getattr(arguments, name, None)) is not None}


def _first_classes(logits: Any, arguments: argparse.Namespace) -> Any:
    """Models pad their vocabularies to different sizes."""
    count = arguments.vocab_size
    if count is None:
        return logits
    logits = logits if isinstance(logits, LinearLogits) else numbers(logits, "logits").values
    axis = axis_index(-1 if arguments.axis is None else arguments.axis, logits.ndim)
    if not 2 <= count <= logits.shape[axis]:
        raise ValueError(f"--vocab-size is {count}; expected from 2 to {logits.shape[axis]}")
    if not isinstance(logits, LinearLogits):
        return logits[(slice(None),) * axis + (slice(count),)]
    bias = None if logits.bias is None else logits.bias[:count]
    return LinearLogits(logits.features, logits.weight[:count], bias, softcap=logits.softcap)


class _Residuals:
    """A uniform random subset of the samples that count."""

    def __init__(self) -> None:
        self.kept: Array = np.empty((3, 0))  # a random key, the prediction and the error
        self.rng = np.random.default_rng(0)

    def add(self, pred: Any, target: Any, mask: Any, sample_weight: Any) -> None:
        batch = line_up_elements(
            {"pred": pred, "target": target}, mask=mask, sample_weight=sample_weight, groups=None
        )
        for part in batch.samples.parts():
            counts = part.counts_at(...)
            pred, target = (
                widen(part[name])[counts].astype(np.float64) for name in ("pred", "target")
            )
            with np.errstate(all="ignore"):
                kept = np.hstack([self.kept, [self.rng.random(len(pred)), pred, pred - target]])
            self.kept = (
                kept[:, np.argpartition(kept[0], min(MAX_DRAWN, kept.shape[1]) - 1)[:MAX_DRAWN]]
                if kept.size
                else kept
            )


def evaluate(arguments: argparse.Namespace) -> None:
    task = arguments.task
    for name in _given(arguments, *(x for each in _ONLY_FOR.values() for x in each)):
        if name not in _ONLY_FOR[task]:
            option = arguments.kind if name == "kind" else name.replace("_", "-")
            raise ValueError(f"--{option} does not apply to --task {task}")
    if arguments.plot:
        _plots.check(arguments.plot)
    roles = ("pred", "target", "baseline", "mask", "sample_weight", "groups")
    inputs = Inputs(
        {role: getattr(arguments, role) for role in roles}, arguments.classes is not None
    )
    make: Any = {
        "classes": Evaluation,
        "binary": BinaryEvaluation,
        "regression": RegressionEvaluation,
    }[task]
    evaluation = make(**_given(arguments, "top_k", "bins", "confusion", "threshold", "binning"))
    residuals = _Residuals()

    def update(batch: Batch, progress: bool) -> None:
        if "target" not in batch:
            raise ValueError(f"{arguments.pred} brings no labels; name a file of them after it")
        pred, target = _first_classes(batch.pop("pred"), arguments), batch.pop("target")
        evaluation.update(pred, target, **batch, **_given(arguments, *_OF_ROWS), progress=progress)
        if arguments.plot and task == "regression":
            residuals.add(pred, target, batch.get("mask"), batch.get("sample_weight"))

    inputs.feed(update)
    result = evaluation.result()
    print(json.dumps(result.to_dict()) if arguments.json else result)
    if arguments.plot and task == "classes":
        _plots.draw_classes(arguments.plot, result)
    elif arguments.plot and task == "binary":
        _plots.draw_binary(arguments.plot, result, *evaluation._curves())
    elif arguments.plot:
        _plots.draw_regression(arguments.plot, result, *residuals.kept[1:])


def compare(arguments: argparse.Namespace) -> None:
    if arguments.plot:
        _plots.check(arguments.plot)
    files, comparison = arguments.candidates, Comparison()
    roles = ["candidate"] if len(files) == 1 else [f"candidate {i + 1}" for i in range(len(files))]
    models = {"reference": arguments.reference} | dict(zip(roles, files, strict=True))
    inputs = Inputs(models | _given(arguments, "target", "mask"), arguments.classes is not None)

    def update(batch: Batch, progress: bool) -> None:
        rows = {role: _first_classes(batch[role], arguments) for role in models}
        shape, axis = rows["reference"].shape, -1 if arguments.axis is None else arguments.axis
        for role, each in rows.items():
            if (
                len(each.shape) == len(shape) > 1
                and each.shape[axis_index(axis, len(shape))] != shape[axis]
            ):
                raise ValueError(
                    f"{arguments.reference} has {shape[axis]} classes and {models[role]} has "
                    f"{each.shape[axis]}; if one only pads its vocabulary, pass --vocab-size"
                )
        options = _given(arguments, *_OF_ROWS)
        comparison._update_all(
            rows, batch.get("target"), mask=batch.get("mask"), progress=progress, **options
        )

    inputs.feed(update)
    results = [comparison._result_of(role) for role in roles]
    if arguments.json:
        print(
            json.dumps(results[0].to_dict() if len(files) == 1 else [x.to_dict() for x in results])
        )
    elif len(files) == 1:
        print(results[0])
    else:
        columns = [dict(result._rows()) for result in results]
        names = sorted(columns, key=len)[-1]
        rows = [[name, *(text_of(column.get(name, 0)) for column in columns)] for name in names]
        print(table([["", *map(printable, files)], *rows]))
    if arguments.plot:
        _plots.draw_comparisons(arguments.plot, files, results)

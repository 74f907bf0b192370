"""The accuracy of predicted labels and masks."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Unpack

import numpy as np

from ..._base.arrays import flat
from ..._base.docstrings import described_by
from ..._base.errors import Advice, advised
from ..._base.types import Array, Input
from ..._binding.distinct import ids_of
from ..._sources.columns import distinct, numbered, objects
from ..accumulator import Accumulator
from ..inputs import Batch, Part, line_up_labels
from ..labels import listed
from ..options import LabelOptions, Options, Settings, options_of, takes
from ..parameters import MEANINGS
from ..run import Recipe
from ..summaries.base import Move, Record, summary
from ..summaries.cells import Cells, Census
from ..summaries.keyed import Names
from .by_class import MANY_CLASSES, ClassResult, Coded, Predictions, check_confusion

_OF_SCORES = Advice("evaluate or evaluate_binary", "--task classes or --task binary")


class _Named(NamedTuple):
    codes: Array
    ids: Array
    names: Names

    @staticmethod
    def joined(parts: Sequence[_Named]) -> _Named:
        ids, codes = distinct(np.concatenate([part.ids[part.codes] for part in parts]))
        return _Named(codes, ids, Names.combine([part.names for part in parts], Move([], 1)))


def _coded(part: Part, name: str) -> _Named:
    values, dictionary = flat(part.arrays[name]), part.samples.dictionaries[name]
    ids, codes = numbered(values) if dictionary is None else distinct(values)
    ids = ids.astype(np.int64, copy=False)
    return _Named(codes, ids, Names.of(name, ids, dictionary))


def _check(recipe: Recipe, part: Part, name: str, coded: _Named) -> None:
    def refuse(is_bad: list[bool], complaint: Any) -> None:
        if any(is_bad):
            codes = coded.codes.reshape(part.samples.shape)
            part.refuse(
                name, np.array(is_bad)[codes], lambda at: complaint(coded.names.labels[codes[at]])
            )

    if recipe.classes is not None:
        known, expected = (
            {*ids_of(list(recipe.classes)).tolist(), recipe.ignored},
            listed(recipe.classes),
        )
        refuse(
            [each not in known for each in coded.ids.tolist()],
            lambda label: f"is {label!r}; expected one of the classes {expected}",
        )
    elif part.samples.dictionaries[name] is not None:
        refuse(
            [isinstance(x, float) and not x.is_integer() for x in coded.names.labels],
            lambda label: t"is {label}, which looks like a score and not a label; use {_OF_SCORES}",
        )


def _holds_text(names: Names, ignored: int | None) -> set[bool]:
    labels = names.labels[names.ids != ignored]
    return {isinstance(label, str) for label in labels if label is not None}


class _Values(NamedTuple):
    target: _Named
    prediction: _Named


def _measure(recipe: Recipe, part: Part) -> list[_Values]:
    target, found = _coded(part, "target"), []
    _check(recipe, part, "target", target)
    for model in recipe.models:
        prediction = _coded(part, model)
        _check(recipe, part, model, prediction)
        if any(part.samples.dictionaries[name] is not None for name in (model, "target")):
            own, true = (_holds_text(x.names, recipe.ignored) for x in (prediction, target))
            if own and true and not own & true:
                text, numbers = (model, "target") if True in own else ("target", model)
                raise advised(
                    ValueError, t"{text} holds text and {numbers} does not, so no label would match"
                )
        found.append(_Values(target, prediction))
    return found


@summary
class _Sums(Record):
    census: Census
    predictions: Predictions
    names: Names | None  # only of all samples together


def _summarise(recipe: Recipe, values: _Values, cells: Cells) -> _Sums:
    target, prediction = values.target, values.prediction
    predictions = Predictions.of(
        cells,
        Coded(target.codes, target.ids),
        Coded(prediction.codes, prediction.ids),
        recipe.settings.confusion,
    )
    names = None if cells.keys else Names.combine([target.names, prediction.names], Move([], 1))
    if names and recipe.settings.confusion:
        names.limit = MANY_CLASSES + 1  # the ignored label may be among them
        names.what = "the confusion matrix's axis of classes"
    return _Sums(cells.census(None), predictions, names)


class LabelEvaluationResult(ClassResult[_Sums]):
    """The figures of `evaluate_labels`: weighted shares of the samples that count.

    Examples
    --------
    >>> evaluate_labels(["cat", "dog"], ["cat", "cat"]).mean_iou
    0.25
    """

    _HEADLINE = ("accuracy", "macro_f1", "balanced_accuracy", "mean_iou")

    def _occurring(self) -> tuple[Array, Array]:
        """In any model or group, so that all have the same classes."""
        keys, models = set[int](), self._stack.whole.each
        for sums in models:
            table = sums.predictions.classes
            keys.update(
                table.keys[table.sums.support.total + table.sums.predicted.total > 0].tolist()
            )
        names = Names.combine([sums.names for sums in models], Move([], 1))
        found = names.in_order(np.array(sorted(keys), np.int64))
        labels = [label for _, label in found]
        if (classes := self._facts.classes) is not None:
            labels = [*classes, *(label for label in labels if label not in classes)]
        return ids_of(labels), objects(labels)

    def _classes(self) -> tuple[Array, Array]:
        return self._stack.shared("classes", self._occurring)

    def _is_of_vocabulary(self) -> bool:
        return len(self._stack.whole.each[0].names.ids) > MANY_CLASSES + 1


@described_by(MEANINGS)
class LabelEvaluation(Accumulator[LabelEvaluationResult]):
    """Accumulates what `evaluate_labels` takes.

    Examples
    --------
    >>> evaluation = LabelEvaluation()
    >>> evaluation.update(["cat", "dog"], ["cat", "cat"])
    >>> evaluation.update(["emu"], ["emu"])
    >>> evaluation.result().per_class.recall
    array([0.5, 0. , 1. ])
    """

    _RESULT = LabelEvaluationResult
    _measure, _summarise = staticmethod(_measure), staticmethod(_summarise)

    def __init__(self, *, confusion: bool = False, intervals: bool = False) -> None:
        super().__init__(Settings(confusion=bool(confusion), intervals=bool(intervals)))

    @takes(LabelOptions)
    def update(self, pred: Input, target: Input, **options: Unpack[LabelOptions]) -> None:
        """Adds a batch of labels.

        Parameters
        ----------
        pred
            The predicted labels, of any shape: integers, strings or categories.
        target
            The true labels, in the same shape.
        """
        given = options_of(options, LabelOptions)
        batch = line_up_labels(pred, target, given)
        if self._settings.confusion:
            check_confusion(len(batch.classes or ()))
        self._add(batch, given)

    def _empty_batch(self) -> Batch:
        return line_up_labels(np.empty(0, int), np.empty(0, int), Options())


@takes(LabelOptions)
def evaluate_labels(
    pred: Input,
    target: Input,
    *,
    confusion: bool = False,
    intervals: bool = False,
    **options: Unpack[LabelOptions],
) -> LabelEvaluationResult:
    """Judges predicted labels or segmentation masks.

    Parameters
    ----------
    pred
        The predicted labels, of any shape: integers, strings or categories.
    target
        The true labels, in the same shape.

    Returns
    -------
    LabelEvaluationResult
        The accuracy, its relatives, and the figures of each class.

    Examples
    --------
    >>> evaluate_labels([[0, 1], [1, 1]], [[0, 0], [1, 1]]).accuracy
    0.75
    """
    evaluation = LabelEvaluation(confusion=confusion, intervals=intervals)
    evaluation.update(pred, target, **options)
    return evaluation.result()

"""The figures of predicted classes, whether they come from logits or are labels already."""

import abc
import copy
import functools
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from ..._base.types import Array
from ...display.text import Table, text_of
from ..figures import detail, figure, share
from ..records import MAX_PRINTED_ROWS, Arrays, labels_for_print, record
from ..report import Result, Sums
from ..summaries.base import OMITTED, Move, Record, Summary, summary
from ..summaries.cells import Cells
from ..summaries.keyed import ByKey
from ..summaries.sums import Sum
from ..summaries.tally import Key

MANY_CLASSES = 4096  # beyond it: a vocabulary, with no confusion matrix and no intervals by class
FEW_PAIRS = 64 * 64
MAX_PRINTED_CONFUSION = 20


def check_confusion(classes: int) -> None:
    if classes > MANY_CLASSES:
        raise ValueError(
            f"the confusion matrix of {classes:,} classes would have {classes**2:,} cells; "
            f"the limit is {MANY_CLASSES**2:,}"
        )


class Coded(NamedTuple):
    """Each sample's class, as an index into `ids`."""

    codes: Array
    ids: Array
    may_be_negative: bool = False


@summary
class ClassCounts(Record):
    support: Sum
    predicted: Sum
    hits: Sum


@summary
class Predictions(Record):
    right: Sum
    classes: ByKey[ClassCounts]
    confusion: ByKey[ByKey[Sum]]  # by the true class, and then the predicted one

    @staticmethod
    def of(cells: Cells, target: Coded, prediction: Coded, with_confusion: bool) -> Predictions:
        """A negative code of a prediction says that there is none."""
        pairs = len(target.ids) * len(prediction.ids)
        # A small matrix costs next to nothing, and a plot shows it without being asked.
        keeps_pairs = (
            with_confusion or (pairs <= FEW_PAIRS and not cells.keys)
        ) and not cells.is_by_draw
        if (
            cells.count * pairs <= max(cells.size // 4, FEW_PAIRS)
            and not prediction.may_be_negative
        ):
            halves, confusion = _from_pairs(cells, target, prediction)
        else:
            is_right = target.codes == prediction.codes
            if target.ids is not prediction.ids:
                is_right = target.ids[target.codes] == prediction.ids[prediction.codes]
            if cells.is_by_draw and len(target.ids) > MANY_CLASSES:
                return Predictions(cells.sums(is_right)[0], OMITTED, OMITTED)
            halves, confusion = _from_samples(cells, target, prediction, is_right, keeps_pairs)
        classes = ByKey.combine(halves, Move([np.arange(cells.count)] * 2, cells.count))
        return Predictions(
            Sum(classes.sum(classes.sums.hits.total)),
            classes,
            confusion if keeps_pairs else OMITTED,
        )


type _Halves = tuple[list[ByKey[ClassCounts]], ByKey[ByKey[Sum]]]


def _of_labels(support: Array, hits: Array) -> ClassCounts:
    return ClassCounts(Sum(support), Sum(np.zeros(len(support))), Sum(hits))


def _of_predictions(predicted: Array) -> ClassCounts:
    zeros = Sum(np.zeros(len(predicted)))
    return ClassCounts(zeros, Sum(predicted), zeros)


def _each_pair[S: Summary](cells: int, ids: Array, sums: S) -> ByKey[S]:
    return ByKey(cells, np.arange(cells).repeat(len(ids)), np.tile(ids, cells), sums)


def _from_pairs(cells: Cells, target: Coded, prediction: Coded) -> _Halves:
    """One pass over the samples, where there are few classes."""
    table = cells.table(
        Key(target.codes, len(target.ids)), Key(prediction.codes, len(prediction.ids))
    )
    hits = np.where(target.ids[:, None] == prediction.ids, table, 0).sum(2)
    halves = [
        _each_pair(cells.count, target.ids, _of_labels(table.sum(2).ravel(), hits.ravel())),
        _each_pair(cells.count, prediction.ids, _of_predictions(table.sum(1).ravel())),
    ]
    rows, columns = np.nonzero(table.reshape(hits.size, len(prediction.ids)))
    pairs = ByKey(hits.size, rows, prediction.ids[columns], Sum(table[table != 0]))
    return halves, _each_pair(cells.count, target.ids, pairs)


def _from_samples(
    cells: Cells, target: Coded, prediction: Coded, is_right: Array, keeps_pairs: bool
) -> _Halves:
    def of_labels(finer: Cells) -> ClassCounts:
        ((wrong, right),) = finer.sums_by_flag(is_right, None)
        return _of_labels(wrong.total + right.total, right.total)

    def weight_of(finer: Cells) -> Sum:
        return (
            finer.sums(prediction.codes >= 0)[0]
            if prediction.may_be_negative
            else Sum(finer.weight)
        )

    def by_prediction(finer: Cells) -> ByKey[Sum]:
        return finer.by_key(prediction.codes, prediction.ids, weight_of)

    halves = [
        cells.by_key(target.codes, target.ids, of_labels),
        by_prediction(cells).map(lambda each: _of_predictions(each.total)),
    ]
    return halves, cells.by_key(target.codes, target.ids, by_prediction) if keeps_pairs else OMITTED  # type: ignore[return-value]


@record
class PerClass(Arrays):
    """Arrays with an entry for each class. A share of no samples is 0.

    Parameters
    ----------
    names
        The labels: those of `classes`, or else the indices.
    support
        The number, or the weight, of the samples that have this label.
    precision, recall, f1, iou
        Of this class against the rest.
    auc, average_precision
        The same, with the setting `auc=True`. NaN for a class that is never the label.
    """

    names: Array
    support: Array
    precision: Array
    recall: Array
    f1: Array
    iou: Array
    auc: Array | None = None
    average_precision: Array | None = None


class ClassSums(Sums, Protocol):
    @property
    def predictions(self) -> Predictions: ...


class ClassResult[S: ClassSums](Result[S], abc.ABC):
    @abc.abstractmethod
    def _classes(self) -> tuple[Array, Array]:
        """The key and the name of each class, in order."""

    @functools.cached_property
    def _table(self) -> ByKey[ClassCounts]:
        return self._sums.predictions.classes

    def _mean_over_classes(self, values: Array, occurs: Array) -> Array:
        return self._table.mean(values, occurs & (self._table.keys != self._facts.ignored_class))

    def _shares(self) -> tuple[Array, Array, Array]:
        """The share that is right; and each class's share of the labels and of the predictions."""
        table, counts = self._table, self._table.sums
        weight = table.sum(counts.support.total)
        right = table.sum(counts.hits.total) / weight
        return (
            right,
            counts.support.total / weight[table.cells],
            counts.predicted.total / weight[table.cells],
        )

    @figure.share
    def accuracy(self) -> Array:
        """The share of the samples whose predicted class is the label."""
        return np.minimum(self._sums.predictions.right.total / self._weight, 1)

    @figure.share
    def balanced_accuracy(self) -> Array:
        """The mean recall of the classes that occur as labels."""
        counts = self._table.sums
        return self._mean_over_classes(
            counts.hits.total / counts.support.total, counts.support.total > 0
        )

    @figure.share
    def macro_f1(self) -> Array:
        """The mean F1 score of the classes that occur as label or as prediction."""
        counts = self._table.sums
        either = counts.support.total + counts.predicted.total
        return self._mean_over_classes(2 * counts.hits.total / either, either > 0)

    @figure.share
    def mean_iou(self) -> Array:
        """The mean intersection over union of the classes that occur as label or as prediction."""
        counts = self._table.sums
        union = counts.support.total + counts.predicted.total - counts.hits.total
        return self._mean_over_classes(counts.hits.total / union, union > 0)

    @figure.correlation
    def mcc(self) -> Array:
        """Matthews' correlation between predictions and labels; 0 if either is constant."""
        right, true, predicted = self._shares()
        table = self._table
        by_chance = table.sum(true * predicted)
        are_mixed = (table.sum(true > 0) > 1) & (table.sum(predicted > 0) > 1)
        variances = table.sum(true * (1 - true)) * table.sum(predicted * (1 - predicted))
        mcc = np.clip(share(right - by_chance, np.sqrt(variances) * are_mixed), -1, 1)
        return np.asarray(np.where(np.isnan(right), np.nan, mcc))

    @figure.correlation
    def kappa(self) -> Array:
        """Cohen's kappa: the accuracy beyond chance, as a share of what chance leaves."""
        right, true, predicted = self._shares()
        table = self._table
        by_chance = table.sum(true * predicted)
        has_one_class = (table.sum((true > 0) | (predicted > 0)) < 2) & (right == 1)
        return np.asarray(np.where(has_one_class, np.nan, (right - by_chance) / (1 - by_chance)))

    def _places(self, keys: Array) -> tuple[Array, Array]:
        """Where each key is among the classes, and whether it is."""
        known = self._classes()[0]
        if not len(known):
            return keys[:0], np.zeros(len(keys), bool)
        order = np.argsort(known, kind="stable")
        places = order[np.minimum(np.searchsorted(known[order], keys), len(known) - 1)]
        return places[known[places] == keys], known[places] == keys

    def _by_class(self, table: ByKey[Any], values: Array, fill: float = 0) -> Array:
        entries = table.entries_of(self._cell)
        places, is_known = self._places(table.keys[entries])
        spread = np.full(len(self._classes()[0]), fill, np.float64)
        spread[places] = values[entries[is_known]]
        return spread

    def _as_counts(self, weights: Array) -> Array:
        return weights if self._facts.is_weighted else weights.astype(np.int64)

    def _areas_by_class(self) -> tuple[Array, ...]:
        return ()

    @detail
    def per_class(self) -> PerClass:
        """The figures of each class against the rest."""
        table = self._table
        support = self._by_class(table, table.sums.support.total)
        predicted = self._by_class(table, table.sums.predicted.total)
        hits = self._by_class(table, table.sums.hits.total)
        return PerClass(
            self._classes()[1],
            self._as_counts(support),
            share(hits, predicted),
            share(hits, support),
            share(2 * hits, support + predicted),
            share(hits, support + predicted - hits),
            *self._areas_by_class(),
        )

    @detail
    def confusion(self) -> Array | None:
        """With the setting `confusion=True`, the samples by [true, predicted] class."""
        return self._confusion() if self._settings.confusion else None

    def _for_display(self) -> Self:
        if self._sums.predictions.confusion is OMITTED:
            return self
        shown = copy.copy(self)
        shown.__dict__["confusion"] = self._confusion()
        return shown

    def _confusion(self) -> Array:
        by_true = self._sums.predictions.confusion
        pairs, size = by_true.sums, len(self._classes()[0])
        check_confusion(size)
        entries = np.flatnonzero(
            (by_true.cells[pairs.cells] == self._cell) & (pairs.sums.total > 0)
        )
        rows = self._places(by_true.keys[pairs.cells[entries]])[0]
        matrix = np.zeros((size, size))
        matrix[rows, self._places(pairs.keys[entries])[0]] = pairs.sums.total[entries]
        return self._as_counts(matrix)

    def _more_tables(self) -> list[Table]:
        if self._is_of_vocabulary() or not self.count:
            return []
        tables, size = [], len(self._classes()[0])
        is_of_labels = self._facts.classes is not None or not self._facts.width
        if size <= MAX_PRINTED_ROWS and (
            is_of_labels or self._settings.confusion or self._settings.auc
        ):
            table = self.per_class._table("Classes")
            tables.append(table._replace(header=["class", *list(table.header or ())[1:]]))
        if (
            self._settings.confusion
            and size <= MAX_PRINTED_CONFUSION
            and self.confusion is not None
        ):
            names = labels_for_print(self._classes()[1].tolist())
            rows = [
                [name, *map(text_of, row)]
                for name, row in zip(names, self.confusion.tolist(), strict=True)
            ]
            tables.append(Table("Confusion", ["true \\ predicted", *names], rows))
        elif self._settings.confusion:
            tables.append(
                Table(
                    "Confusion", None, [["confusion", f"of {size:,} classes, too large to print"]]
                )
            )
        return tables

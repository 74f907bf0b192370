"""The settings and options of the reports, for type checkers and at run time."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NamedTuple, TypedDict

from .._base.docstrings import described_by
from .._base.types import Input
from .parameters import MEANINGS

type Kind = Literal["logits", "probs"]
type BinaryKind = Literal["logits", "probs", "scores"]
type Binning = Literal["uniform", "quantile"]
type Classes = Input | Iterable[Any]


class Settings(NamedTuple):
    """What an accumulator keeps. Two must agree on it to be merged."""

    top_k: tuple[int, ...] = ()
    bins: int = 15
    binning: Binning = "uniform"
    threshold: float | None = None
    confusion: bool = False
    auc: bool = False
    intervals: bool = False


class Options(NamedTuple):
    """What a batch may come with, and the defaults."""

    axis: int = -1
    ignore_index: Any = -100
    temperature: float = 1.0
    kind: BinaryKind | None = None
    eps: float = 0.0
    shift: int | None = None
    attention_mask: Any = None
    mask: Any = None
    classes: Any = None
    baseline: Any = None
    sample_weight: Any = None
    groups: Any = None
    cluster: Any = None
    progress: bool = False


class _Masked(TypedDict, total=False):
    mask: Input | None


class _Labelled(_Masked, total=False):
    classes: Classes | None
    ignore_index: int | str


class _Reported(_Masked, total=False):
    sample_weight: Input | None
    groups: Input | None
    cluster: Input | None
    progress: bool


class RowOptions(_Labelled, total=False):
    axis: int
    kind: Kind | None
    eps: float
    shift: int | None
    attention_mask: Input | None


class ScoreOptions(RowOptions, total=False):
    temperature: float


class ComparisonOptions(ScoreOptions, _Reported, total=False):
    pass


class RegressionOptions(_Reported, total=False):
    baseline: Input | None


class EvaluationOptions(ScoreOptions, RegressionOptions, total=False):
    pass


class LabelOptions(_Labelled, RegressionOptions, total=False):
    pass


class BinaryOptions(LabelOptions, total=False):
    kind: BinaryKind | None
    eps: float


def options_of(given: Mapping[str, Any], allowed: Any) -> Options:
    if not given.keys() <= allowed.__optional_keys__:
        unknown = min(given.keys() - allowed.__optional_keys__)
        expected = ", ".join(name for name in Options._fields if name in allowed.__optional_keys__)
        raise TypeError(f"unexpected keyword argument {unknown!r}; the options are {expected}")
    return Options(**given)


def takes[Function: Callable[..., Any]](allowed: Any) -> Callable[[Function], Function]:
    """Spells out a function's `**options` in its signature and docstring, for help()."""

    def spell_out(function: Function) -> Function:
        *own, _ = inspect.signature(function).parameters.values()
        options = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
            for name, default in Options._field_defaults.items()
            if name in allowed.__optional_keys__
        ]
        function.__signature__ = inspect.Signature([*own, *options])  # type: ignore[attr-defined]
        return described_by(MEANINGS)(function)

    return spell_out

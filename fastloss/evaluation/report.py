"""A report's result: its figures, and all that follows from them."""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, NoReturn, Protocol, Self

import numpy as np

from .._base.docstrings import described_by
from .._base.errors import advised, option
from .._base.extras import require
from .._base.types import Array
from .._binding.options import number
from ..display.text import Table
from . import intervals, printing
from .figures import UNBOUNDED, Detail, Figure, detail, figure
from .intervals import Errors, Interval
from .options import Settings
from .parameters import MEANINGS
from .records import keys_of, plain
from .run import Level, State
from .summaries.base import NotKeptError
from .summaries.cells import Census
lazy from ..display import page, plots


class Facts(NamedTuple):
    """What the batches were. They must agree on the first four."""

    kind: str
    classes: tuple[Any, ...] | None
    given: frozenset[str]
    models: tuple[str, ...]
    ignored_class: int | None
    width: int
    is_weighted: bool
    has_sequences: bool
    is_shifted: bool

    def after(self, earlier: Facts | None) -> Facts:
        if earlier is None or earlier == self:
            return self
        for name in sorted(self.given ^ earlier.given):
            raise ValueError(f"{name} was given for some batches only; expected it for all or none")
        for name, own, first in zip(self._fields[:4], self, earlier, strict=False):
            if own != first:
                raise ValueError(f"{name} is {own!r}, but was {first!r} for the first batch")
        return self._replace(
            ignored_class=self.ignored_class
            if self.ignored_class == earlier.ignored_class
            else None,
            width=max(self.width, earlier.width),
            is_weighted=self.is_weighted or earlier.is_weighted,
            has_sequences=self.has_sequences or earlier.has_sequences,
            is_shifted=self.is_shifted or earlier.is_shifted,
        )


class Sums(Protocol):
    @property
    def census(self) -> Census: ...


class Stack:
    """One model's figures along an axis of cells: the whole, the groups, draws or thresholds."""

    def __init__(
        self, kind: type[Result[Any]], sums: Any, settings: Settings, facts: Facts, whole: Any
    ) -> None:
        self.kind, self.sums, self.settings, self.facts = kind, sums, settings, facts
        self.whole = whole  # the summaries of all samples
        self.level: Level[Any] | None = None
        self.model, self.is_of_groups = 0, False
        self.baseline: Stack | None = None
        self._values: dict[str, Array | None] = {}
        self._shared: dict[str, object] = {}
        self._errors: dict[tuple[str, bool], Errors] = {}

    def of(self, sums: Any) -> Stack:
        return Stack(self.kind, sums, self.settings, self.facts, self.whole)

    def at(self, level: Level[Any], model: int) -> Stack:
        is_of_groups = level.models is not self.whole
        if "cluster" in self.facts.given:
            with np.errstate(all="ignore"):
                level = level.with_clustered_errors()
        stacks = [self.of(sums) for sums in level.models.each]
        for place, stack in enumerate(stacks):
            stack.level, stack.model, stack.is_of_groups = level, place, is_of_groups
        if "baseline" in self.facts.given:
            stacks[0].baseline = stacks[1]
        return stacks[model]

    @property
    def figures(self) -> dict[str, Figure[Any]]:
        return self.kind._figures(self.settings)

    def values(self, name: str) -> Array | None:
        if name not in self._values:
            with np.errstate(all="ignore"):
                self._values[name] = self.figures[name].function(self.kind(self, None))
        return self._values[name]

    def shared[T](self, name: str, find: Callable[[], T]) -> T:
        """For what several figures or cells need."""
        if name not in self._shared:
            self._shared[name] = find()
        return self._shared[name]  # type: ignore[return-value]

    @functools.cached_property
    def _left_out(self) -> Stack:
        assert self.level is not None
        assert self.level.draws is not None
        return self.of(self.level.draws.sums.each[self.model].left_out(self.level.draws.pools))

    def errors(self, name: str, is_paired: bool) -> Errors:
        if (name, is_paired) not in self._errors:
            with np.errstate(all="ignore"):
                self._errors[name, is_paired] = self._jackknife(name, is_paired)
        return self._errors[name, is_paired]

    def _jackknife(self, name: str, is_paired: bool) -> Errors:
        assert self.level is not None
        assert self.level.draws is not None
        draws = self.level.draws
        nothing = Errors(*np.full((2, draws.cell_count), np.nan))
        if self.figures[name].bounds is None:
            return nothing
        try:
            values: Any = self.values(name)
            left_out: Any = self._left_out.values(name)
            if is_paired and self.baseline:
                values = values - self.baseline.values(name)
                left_out = left_out - self.baseline._left_out.values(name)
        except NotKeptError:
            return nothing
        is_drawn = draws.sums.each[0].census.count.total > 0
        is_difference = is_paired or name.endswith("_difference")
        errors = intervals.jackknife(values, left_out, draws.pools, is_drawn, is_difference)
        if is_paired and self.baseline:  # one of the two figures must have enough draws behind it
            own, theirs = self.errors(name, False), self.baseline.errors(name, False)
            is_unknown = np.isnan(own.stderr) & np.isnan(theirs.stderr)
            errors = errors._replace(stderr=np.where(is_unknown, np.nan, errors.stderr))
        return errors


class Result[S: Sums]:
    """The figures of the samples that count. It cannot be changed."""

    _HEADLINE: ClassVar[tuple[str, ...]]  # printed first, and for each group
    _stack: Stack
    _cell: Any  # None while a figure is worked out, for all the cells at once
    _groups: Groups | None

    def __init__(self, stack: Stack, cell: int | None, groups: Groups | None = None) -> None:
        self.__dict__.update(_stack=stack, _cell=cell, _groups=groups)

    @classmethod
    def _of(cls, state: State[Any], model: int, settings: Settings, facts: Facts) -> Self:
        base = Stack(cls, None, settings, facts, state.whole.models)
        groups = Groups(base.at(state.groups.sums, model), state) if state.groups else None
        return cls(base.at(state.whole, model), 0, groups)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise dataclasses.FrozenInstanceError(f"cannot assign to {name!r}")

    def __delattr__(self, name: str) -> NoReturn:
        raise dataclasses.FrozenInstanceError(f"cannot delete {name!r}")

    # What figures see

    @property
    def _sums(self) -> S:
        return self._stack.sums  # type: ignore[no-any-return]

    @property
    def _facts(self) -> Facts:
        return self._stack.facts

    @property
    def _settings(self) -> Settings:
        return self._stack.settings

    @property
    def _weight(self) -> Array:
        return self._sums.census.weight.total

    def _if_defined(self, values: Array) -> Array:
        """NaN for cells that have a NaN sample, or none at all."""
        census = self._sums.census
        return np.where((census.undefined.total > 0) | (census.count.total == 0), np.nan, values)

    @figure.count
    def count(self) -> Array:
        """The number of samples that count."""
        return self._sums.census.count.total.astype(np.int64)

    @figure.count
    def undefined(self) -> Array:
        """How many of the samples are NaN."""
        return self._sums.census.undefined.total.astype(np.int64)

    @detail
    def first_undefined(self) -> tuple[int, ...] | None:
        """The position of the first sample that is NaN."""
        found = self._sums.census.first_undefined.of_cell(self._cell)
        return found[0][1] if found else None

    # The figures by name

    @classmethod
    @functools.cache
    def _declared(cls) -> dict[str, Figure[Any]]:
        owners = [Result, *(each for each in cls.__mro__ if each is not Result)]
        found = [x for owner in owners for x in vars(owner).values() if isinstance(x, Figure)]
        return {each.name: getattr(cls, each.name) for each in found}

    @classmethod
    @functools.cache
    def _figures(cls, settings: Settings) -> dict[str, Figure[Any]]:
        scalars = {name: x for name, x in cls._declared().items() if not isinstance(x, Detail)}
        return scalars | cls._figures_of_settings(settings)

    @classmethod
    def _figures_of_settings(cls, settings: Settings) -> dict[str, Figure[Any]]:
        return {}

    def _value(self, name: str) -> Any:
        values = self._stack.values(name)
        return values if values is None or self._cell is None else values[self._cell].item()

    def _scalars(self) -> dict[str, Any]:
        values = {name: self._value(name) for name in self._stack.figures}
        return {name: value for name, value in values.items() if value is not None}

    def _known(self, name: str, stack: Stack | None = None) -> Array:
        stack = stack or self._stack
        values = stack.values(name) if name in stack.figures else None
        if values is None:
            known = [each for each in stack.figures if stack.values(each) is not None]
            raise ValueError(f"there is no figure {name!r}; expected one of {', '.join(known)}")
        return values

    def metrics(self, prefix: str = "") -> dict[str, float]:
        """The figures that are single numbers, by name, for trackers and `cross_validate`.

        Parameters
        ----------
        prefix
            Text to put before each name.

        Returns
        -------
        dict
            A float for each figure.

        Examples
        --------
        >>> from fastloss import evaluate_regression
        >>> r = evaluate_regression([1.0, 2.0, 5.0], [2.0, 3.0, 2.0], groups=["a", "a", "b"])
        >>> r.metrics("val/")["val/max_error"]
        3.0
        """
        return {prefix + name: float(value) for name, value in self._scalars().items()}

    # Groups and the baseline

    @functools.cached_property
    def by_group(self) -> dict[Any, Self] | None:
        """With `groups`, the result of each group that has samples."""
        if self._groups is None:
            return None
        return {
            name: type(self)(self._groups.stack, cell) for cell, name in self._groups.in_order()
        }

    @described_by(MEANINGS)
    def macro(self, name: str) -> float:
        """A figure's plain mean over the groups where it is defined.

        Returns
        -------
        float
            The mean, in which each group has the same weight.

        Examples
        --------
        >>> from fastloss import evaluate_regression
        >>> r = evaluate_regression([1.0, 2.0, 5.0], [2.0, 3.0, 2.0], groups=["a", "a", "b"])
        >>> r.macro("mae")
        2.0
        """
        if self._groups is None:
            raise advised(ValueError, t"a mean over groups needs {option('groups')}")
        stack = self._groups.stack
        values = self._known(name, stack)[stack.sums.census.count.total > 0]
        defined = values[values == values]
        with np.errstate(all="ignore"):
            return float(defined.mean()) if len(defined) else math.nan

    @functools.cached_property
    def baseline(self) -> Self | None:
        """With `baseline`, the result of that model on the same samples."""
        if self._stack.baseline is None:
            return None
        return type(self)(
            self._stack.baseline, self._cell, self._groups and self._groups.of_baseline()
        )

    # Intervals

    @property
    def has_intervals(self) -> bool:
        """Whether the report was made with `intervals=True`."""
        return self._settings.intervals

    @described_by(MEANINGS)
    def interval(self, name: str, level: float = 0.95) -> Interval:
        """A figure with its confidence interval. It needs the setting `intervals=True`.

        Returns
        -------
        Interval
            The value, the bounds and the standard error.

        Examples
        --------
        >>> from fastloss import evaluate_regression
        >>> pred, target = np.arange(200) % 5, np.zeros(200)
        >>> r = evaluate_regression(pred, target, intervals=True)
        >>> np.round(r.interval("mae"), 1)
        array([2. , 1.8, 2.2, 0.1])
        """
        value = float(self._known(name)[self._cell])
        return self._interval(name, value, level, False)

    @described_by(MEANINGS)
    def difference(self, name: str, level: float = 0.95) -> Interval:
        """This model's figure less the baseline's, with a paired confidence interval.

        Returns
        -------
        Interval
            The difference, its bounds and its standard error.

        Examples
        --------
        >>> from fastloss import evaluate_regression
        >>> pred, target = np.arange(200) % 5, np.zeros(200)
        >>> r = evaluate_regression(pred, target, baseline=2 * pred, intervals=True)
        >>> r.difference("mae").high < 0
        True
        """
        if self._stack.baseline is None:
            raise advised(ValueError, t"a difference needs another model as {option('baseline')}")
        theirs = float(self._known(name, self._stack.baseline)[self._cell])
        return self._interval(name, float(self._known(name)[self._cell]) - theirs, level, True)

    def _interval(self, name: str, value: float, level: float, is_paired: bool) -> Interval:
        if not self.has_intervals:
            raise ValueError("this report has no intervals; make it with intervals=True")
        if not 0 < number("level", level) < 1:
            raise ValueError(
                f"level is {level}; expected a share above 0 and below 1, such as 0.95"
            )
        stderr, freedom = (float(x[self._cell]) for x in self._stack.errors(name, is_paired))
        bounds = None if is_paired else self._stack.figures[name].bounds
        return intervals.interval(value, stderr, freedom, level, bounds or UNBOUNDED)

    def _each_interval(self, find: Callable[[str], Interval], of: Result[Any]) -> dict[str, Any]:
        names = [name for name in of._scalars() if self._stack.figures[name].bounds]
        return {name: plain(find(name)._asdict()) for name in names}

    # Other forms

    def to_dict(self, *, per_class: bool = False) -> dict[str, Any]:
        """The result as strict JSON holds it: NaN is None, and infinities are strings.

        Parameters
        ----------
        per_class
            Whether to list the classes even if there are more than 4,096.

        Returns
        -------
        dict
            Each figure by name, with the groups, the baseline and the intervals.

        Examples
        --------
        >>> from fastloss import evaluate_regression
        >>> r = evaluate_regression([1.0, 2.0, 5.0], [2.0, 3.0, 2.0], groups=["a", "a", "b"])
        >>> r.to_dict()["by_group"]["b"]["mae"]
        3.0
        """
        is_left_out = self._is_of_vocabulary() and not per_class
        found = {
            name: None if name == "per_class" and is_left_out else plain(getattr(self, name))
            for name in self._declared()
        }
        found["by_group"] = found["baseline"] = None
        if self.by_group is not None:
            groups = [each.to_dict(per_class=per_class) for each in self.by_group.values()]
            found["by_group"] = dict(zip(keys_of(self.by_group), groups, strict=True))
        if self._stack.baseline:
            baseline = type(self)(self._stack.baseline, self._cell)  # each group has its own
            found["baseline"] = baseline.to_dict(per_class=per_class)
        if self.has_intervals:
            found["intervals"] = self._each_interval(self.interval, self)
            if self.baseline:
                found["differences"] = self._each_interval(self.difference, self.baseline)
        return found

    def to_frame(self) -> Any:
        """The figures that are single numbers, as a table. It needs the extra `frames`.

        Returns
        -------
        pandas.DataFrame
            One row, or one for each group.

        Examples
        --------
        >>> from fastloss import evaluate_regression
        >>> r = evaluate_regression([1.0, 2.0, 5.0], [2.0, 3.0, 2.0], groups=["a", "a", "b"])
        >>> r.to_frame().mae.tolist()
        [1.0, 3.0]
        """
        pandas = require("pandas", "frames")
        if self._groups is None:
            return pandas.DataFrame([self._scalars()])
        groups, stack = self._groups.in_order(), self._groups.stack
        cells = np.array([cell for cell, _ in groups], np.intp)
        index = pandas.Index(
            [name for _, name in groups],
            name="group",
            tupleize_cols=False,
            dtype=object if any(name is None for _, name in groups) else None,
        )
        columns = {name: self._known(name, stack)[cells] for name in self._scalars()}
        return pandas.DataFrame(columns, index)

    def tables(self) -> list[Table]:
        """What is printed, for a layout of your own.

        Returns
        -------
        list
            Tables of text, each with a `title`, a `header`, `rows` and a `note`.

        Examples
        --------
        >>> from fastloss import evaluate_regression
        >>> r = evaluate_regression([1.0, 2.0, 5.0], [2.0, 3.0, 2.0], groups=["a", "a", "b"])
        >>> [table.title for table in r.tables()]
        ['Figures', 'Groups']
        """
        return printing.tables(self)

    def plot(self) -> Any:
        """Draws the plots that suit the report. It needs the extra `plot`.

        Returns
        -------
        matplotlib.figure.Figure
            A notebook shows it, and its `savefig` writes it.

        Examples
        --------
        >>> from fastloss import evaluate_regression
        >>> r = evaluate_regression([1.0, 2.0, 5.0], [2.0, 3.0, 2.0], groups=["a", "a", "b"])
        >>> r.plot().axes[0].get_title()
        'Predicted against actual'
        """
        return plots.plot(self._for_display())

    def to_html(self, title: str = "Model review", about: Sequence[tuple[str, str]] = ()) -> str:
        """One page of the report's tables and plots. It needs the extra `plot`.

        Parameters
        ----------
        title
            The heading of the page.
        about
            Pairs of a name and a text, which say what was evaluated.

        Returns
        -------
        str
            The page, which fetches nothing and has no script.

        Examples
        --------
        >>> from fastloss import evaluate_regression
        >>> r = evaluate_regression([1.0, 2.0, 5.0], [2.0, 3.0, 2.0], groups=["a", "a", "b"])
        >>> "<h1>Prices</h1>" in r.to_html("Prices")
        True
        """
        facts = self._facts
        draw = "each cluster" if "cluster" in facts.given else "each sample"
        if facts.has_sequences and "cluster" not in facts.given:
            draw = "each sequence along the first axis"
        rows = [("samples", f"{self.count:,}" + (", weighted" if facts.is_weighted else ""))]
        if self.has_intervals:
            rows.append(("intervals", f"95%, with {draw} as one draw"))
        return page.page(self._for_display(), title, [*about, *rows, *self._about()])

    def _about(self) -> list[tuple[str, str]]:
        return []

    def _for_display(self) -> Self:
        return self

    @property
    def headline(self) -> tuple[str, ...]:
        """The names of the main figures, which are printed first and for each group."""
        return tuple(
            name
            for name in self._HEADLINE
            if self._value(name) is not None and self._is_printed(name)
        )

    @property
    def _is_group(self) -> bool:
        return self._stack.is_of_groups

    def _is_of_vocabulary(self) -> bool:
        return False

    def _is_printed(self, name: str) -> bool:
        return True

    def _remark(self, name: str) -> str:
        """What a reader must know about a printed figure."""
        infinite = int(self._sums.census.infinite.total[self._cell])
        if name in ("loss", "kl") and infinite:
            return (
                f"{infinite:,} {'sample was' if infinite == 1 else 'samples were'} sure and wrong"
            )
        return ""

    def _more_rows(self) -> list[tuple[str, str]]:
        return []

    def _more_tables(self) -> list[Table]:
        return []

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.to_dict() == other.to_dict()

    def __repr__(self) -> str:
        return "\n\n".join(map(str, self.tables()))

    def _repr_html_(self) -> str:
        return "".join(table.html() for table in self.tables())


class Groups(NamedTuple):
    stack: Stack
    state: State[Any]

    def of_baseline(self) -> Groups:
        assert self.stack.baseline is not None
        return Groups(self.stack.baseline, self.state)

    def in_order(self) -> list[tuple[int, Any]]:
        """The cell and the name of each group that has samples."""
        assert self.state.groups is not None
        assert self.state.group_names is not None
        has_samples = (self.stack.sums.census.count.total > 0).tolist()
        groups = self.state.group_names.in_order(self.state.groups.keys)
        return [(cell, name) for cell, name in groups if has_samples[cell]]

"""From a batch's blocks to its summaries, here or on Dask."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from .._base.arrays import flat
from .._base.errors import BadValueError
from .._base.extras import require
from .._base.types import Array
from .._sources.columns import Dictionary, distinct
from .._sources.samples import MAX_SAMPLES, Samples, reduce_chunks
from .checks import Evidence, Questions, gather
from .inputs import Batch, Part
from .options import Settings
from .summaries.base import Models, Move, Record, Summary, summary
from .summaries.cells import Cells, Draws, Place
from .summaries.keyed import ByDraw, ByKey, Names
from .summaries.means import Mean

RANKED_AT_ONCE = 1 << 22  # scores of all classes


class Recipe(NamedTuple):
    """All that is needed to summarise any part of a batch."""

    measure: Callable[[Recipe, Part], Sequence[Any]]  # each model's record of per-sample values
    summarise: Callable[[Recipe, Any, Cells], Summary]  # one such record
    settings: Settings
    models: tuple[str, ...]
    ignored: int | None
    classes: tuple[Any, ...] | None
    width: int
    kind: str
    temperature: float
    eps: float


class Keys(NamedTuple):
    """The ids of each sample's group and cluster, if there are any."""

    groups: Array | None
    cluster: Array | None
    dictionary: Dictionary | None  # of the groups

    @staticmethod
    def of(samples: Samples) -> Keys:
        if not samples.dictionaries:
            return NO_KEYS
        groups, cluster = samples.arrays.get("groups"), samples.arrays.get("cluster")
        return Keys(
            None if groups is None else flat(groups),
            None if cluster is None else flat(cluster),
            samples.dictionaries.get("groups"),
        )


NO_KEYS = Keys(None, None, None)


@summary
class Level[S: Summary](Record):
    """Each model's summaries for some cells, and for each draw of those cells if that is needed."""

    models: Models[S]
    draws: ByDraw[Models[S]] | None

    def with_clustered_errors(self) -> Self:
        assert self.draws is not None
        pools = self.draws.pools

        def clustered(own: Any, by_draw: Any) -> Any:
            if isinstance(own, Mean) and own.has_stderr:
                return by_draw.with_cells_as_draws(pools)
            is_nested = isinstance(own, Record) and isinstance(by_draw, Record)
            return own.zip(by_draw, clustered) if is_nested else own

        return type(self)(clustered(self.models, self.draws.sums), self.draws)


@summary
class State[S: Summary](Record):
    whole: Level[S]
    group_names: Names | None
    groups: ByKey[Level[S]] | None


def total[S: Summary](states: Sequence[State[S]]) -> State[S]:
    if len(states) == 1:
        return states[0]
    with np.errstate(all="ignore"):
        return State.combine(states, Move([np.zeros(1, np.intp)] * len(states), 1))


class Pile(NamedTuple):
    """States that wait to be added, so that a small one does not cost a pass over a large one."""

    states: tuple[State[Any], ...] = ()
    first_load: float = 0
    later_load: float = 0

    def plus(self, state: State[Any]) -> Pile:
        if not self.states:
            return Pile((state,), state.load())
        states, later_load = (*self.states, state), self.later_load + state.load()
        has_doubled = later_load >= self.first_load and (len(states) > 16 or later_load > 0.02)
        if has_doubled or len(states) > 1024 or self.first_load + later_load > 1:
            return Pile().plus(total(states))
        return Pile(states, self.first_load, later_load)


def summarise(
    recipe: Recipe, values: Sequence[Any], place: Place, weights: Array | None, keys: Keys
) -> State[Any]:
    draws = None
    if recipe.settings.intervals or keys.cluster is not None:
        draws = Draws.of(place, keys.cluster)

    def models_of(cells: Cells) -> Models[Any]:
        return Models(*(recipe.summarise(recipe, each, cells) for each in values))

    def level_of(cells: Cells) -> Level[Any]:
        by_draw = draws and cells.by_draw(draws, models_of, recipe.settings.intervals)
        return Level(models_of(cells), by_draw)

    cells, names, groups = Cells(place, weights), None, None
    if keys.groups is not None:
        ids, codes = distinct(keys.groups)
        ids = ids.astype(np.int64)
        names = Names.of("groups", ids, keys.dictionary)
        groups = cells.by_key(codes, ids, level_of)
    return State(level_of(cells), names, groups)


def _state_of(
    recipe: Recipe, samples: Samples, sequences: int, advance: Callable[[int], object] | None = None
) -> State[Any]:
    """For samples that come behind so many sequences."""
    growth = 8.0 if "groups" in samples.arrays else 1.0  # so that samples outnumber cells
    if "target" in samples.dictionaries:  # labels need no temporaries
        growth = max(growth, 4)
    if recipe.settings.auc:
        growth = min(growth, RANKED_AT_ONCE / MAX_SAMPLES / max(recipe.width, 1))
    pile = Pile()
    for some in samples.parts(growth):
        with some.placing_errors(), np.errstate(all="ignore"):
            part = Part(some, recipe.ignored)
            start = (some.start[0] + sequences, *some.start[1:])
            place = Place(some.shape, start, some.has_whole_sequences)
            state = summarise(
                recipe, recipe.measure(recipe, part), place, part.weights, Keys.of(some)
            )
        pile = pile.plus(state)
        if advance:
            advance(some.size)
    return total(pile.states)


def evidence_of(samples: Samples, ignored: int | None, questions: Questions) -> Evidence:
    with contextlib.suppress(BadValueError), np.errstate(all="ignore"):
        return gather(samples, ignored, questions)
    return Evidence()  # the report will name that value, in its right place


class _Findings:
    """Of some chunks. Not a tuple, which Dask would take apart."""

    def __init__(self, state: State[Any], evidence: Evidence) -> None:
        self.state, self.evidence = state, evidence

    @staticmethod
    def of(recipe: Recipe, questions: Questions, sequences: int, samples: Samples) -> _Findings:
        evidence = evidence_of(samples, recipe.ignored, questions)
        return _Findings(_state_of(recipe, samples, sequences), evidence)

    @staticmethod
    def add(parts: Sequence[_Findings]) -> _Findings:
        evidence = functools.reduce(Evidence.plus, [part.evidence for part in parts])
        return _Findings(total([part.state for part in parts]), evidence)

    def finished(self) -> _Findings:
        with np.errstate(all="ignore"):
            return _Findings(self.state.finished(), self.evidence)


@contextlib.contextmanager
def errors_as_given(batch: Batch) -> Iterator[None]:
    try:
        yield
    except BadValueError as error:
        raise batch.as_given(error) from None


def run(
    recipe: Recipe,
    batch: Batch,
    questions: Questions,
    earlier: Evidence,
    sequences: int = 0,
    progress: bool = False,
) -> tuple[State[Any], Evidence]:
    samples = batch.samples
    with errors_as_given(batch):
        if samples.is_distributed:
            of_chunk = functools.partial(_Findings.of, recipe, questions, sequences)
            found = reduce_chunks(samples, of_chunk, _Findings.add, _Findings.finished, progress)
            evidence = earlier.plus(found.evidence)
            evidence.judge()
            return found.state, evidence

        evidence = earlier.plus(evidence_of(samples, recipe.ignored, questions))
        evidence.judge()
        if progress:
            tqdm = require("tqdm.auto", "progress").tqdm
            with tqdm(total=samples.size, unit=" samples", unit_scale=True, leave=False) as bar:
                state = _state_of(recipe, samples, sequences, bar.update)
        else:
            state = _state_of(recipe, samples, sequences)
        if len(samples.shape) > 1:
            state = _Findings(state, evidence).finished().state
        return state, evidence

"""An itinerary as saved state, and back. Cells are their numbers as nodes of level 0."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from orbway.base import _checks, _saved
from orbway.base._arrays import Array, Ints
from orbway.base._errors import DamagedStateError
from orbway.base._saved import State
from orbway.routing._land import LOAD
from orbway.routing._status import Status
from orbway.routing.journeys._atlas import Atlas
from orbway.routing.journeys._blocks import PART_BITS
from orbway.routing.journeys._chart import Chart
from orbway.routing.journeys._itinerary import LOOK, Itinerary
from orbway.routing.journeys._searches import Way
from orbway.routing.journeys._sheets import BARRED, DEARNESS, FIRST_SPOKE, TRAITS
from orbway.routing.journeys._surveys import Survey
from orbway.store._layout import CHUNK, SIDE

_LEVELS, _COUNTS, _FLAGS = ("head", "final", "refuted"), ("searches", "in_vain"), ("is_listed", "is_last_try")
_HUGE = 1e60
# The type of each column of a table, and the shape of an entry.
_WAY = {"anchors": (np.int64,), "exact": (np.bool_,), "points": (np.float64, 3), "rates": (np.float64,)}
_SURVEY = {
    **dict.fromkeys(("members", "parts", "anchors"), (np.int64,)),
    "traits": (np.float64, TRAITS),
    "edges": (np.int64, 2),
    "tolls": (np.float64,),
}
_KEYS = {"keys": (np.int64,)}
_TABLES: dict[str, Mapping[str, Any]] = {"ways": _WAY, "surveys": _SURVEY, "corridors": _KEYS, "surveyed": _KEYS}
ITINERARY_KEYS = (
    *("goal", "status", "ahead", "chores", "outdated", "has_news", *_LEVELS, *_COUNTS, *_FLAGS),
    *(f"{name}.{column}" for name, columns in _TABLES.items() for column in ("sizes", *columns)),
)


def itinerary_state(itinerary: Itinerary) -> State:
    chart = itinerary.chart
    chart.notice_edits()
    state: State = {name: getattr(itinerary, name) for name in ("goal", *_LEVELS, *_COUNTS, *_FLAGS)}
    return state | {
        "status": itinerary.status.name,
        "ahead": itinerary.ahead.copy(),
        "chores": itinerary.chores.copy(),
        "outdated": _sorted(chart.outdated),
        "has_news": chart.has_news,
        **_table_state("ways", itinerary.ways.values()),
        **_table_state("corridors", ([tiles] for tiles in itinerary.corridors.values())),
        **_table_state("surveyed", ([_sorted(chart.surveyed[level])] for level in itinerary.ways)),
        **_table_state("surveys", (chart.patches[patch] for patch in sorted(chart.patches))),
    }


def _sorted(keys: Iterable[int]) -> Ints:
    return np.array(sorted(keys), np.int64)


def _table_state(name: str, entries: Iterable[Any]) -> State:
    """Entries of several arrays each, end to end."""
    listed, columns = list(entries), _TABLES[name]
    state = {"sizes": np.array([list(map(len, entry)) for entry in listed], np.int64).reshape(-1, len(columns))}
    for index, (column, (dtype, *shape)) in enumerate(columns.items()):
        state[column] = np.concatenate([np.empty((0, *shape), dtype), *(entry[index] for entry in listed)])
    return _saved.prefixed(name, state)


def _saved_table(state: Mapping[str, Any], name: str, count: int) -> list[tuple[Array, ...]]:
    columns, parts = _TABLES[name], []
    sizes = _saved.array(state, f"{name}.sizes", np.int64, (count, len(columns)), 0, 2**31)
    for ends, (column, (dtype, *shape)) in zip(np.cumsum(sizes, axis=0).T, columns.items(), strict=True):
        values = _saved.array(state, f"{name}.{column}", dtype, (int(ends.max(initial=0)), *shape), -_HUGE, _HUGE)
        parts.append(np.split(values, ends)[:-1])
    return list(zip(*parts, strict=True))


def _require(holds: object, what: str) -> None:
    if not holds:
        raise DamagedStateError(f"a journey's {what} doesn't fit its world.")


def _check_keys(atlas: Atlas, level: int, keys: Array) -> None:
    _require(((keys >= 0) & (keys < atlas.levels[level].count)).all(), "block")


def _checked_cells(atlas: Atlas, numbers: Array) -> Ints:
    shape, (patches, places) = atlas.store.shape, np.divmod(numbers.ravel(), 1 << PART_BITS)
    _check_keys(atlas, 1, patches)
    _, left, top = atlas.levels[1].corners(patches).T
    inside = (left + places % SIDE < shape.width) & (top + places % CHUNK // SIDE < shape.height)
    _require((inside & (places < shape.levels * CHUNK)).all(), "cell")
    return numbers


def saved_cell(atlas: Atlas, state: Mapping[str, Any], key: str) -> int:
    return int(_checked_cells(atlas, np.array(_checks.whole(key, _saved.entry(state, key), 0, 2**63 - 1))))


def restore_itinerary(atlas: Atlas, state: Mapping[str, Any]) -> Itinerary:
    """Within `_saved.reading`."""
    root, ahead = atlas.root, _checked_cells(atlas, _saved.array(state, "ahead", np.int64, (None,)))
    _require(len(ahead), "way")
    itinerary = Itinerary(atlas, ahead.item(0), saved_cell(atlas, state, "goal"))
    itinerary.ahead = ahead
    itinerary.status = Status[_checks.choice("status", _saved.entry(state, "status"), Status.__members__)]
    for name in (*_LEVELS, *_COUNTS):
        most = 2**31 if name in _COUNTS else root if name == "head" else itinerary.head
        setattr(itinerary, name, _checks.whole(name, _saved.entry(state, name), int(name == "head"), most))
    for name in _FLAGS:
        setattr(itinerary, name, _checks.flag(name, _saved.entry(state, name)))
    itinerary.chores = _saved.array(state, "chores", np.int64, (None, 2))
    for kind in np.unique(itinerary.chores[:, 0]).tolist():
        _require(LOAD <= kind <= root or (kind == LOOK and not atlas.store.shape.is_planet), "chore")
        _check_keys(atlas, 2 if kind == LOOK else max(kind, 0) + 1, itinerary.chores[itinerary.chores[:, 0] == kind, 1])
    for level, columns in enumerate(_saved_table(state, "ways", root), 1):
        way = itinerary.ways[level] = Way(*columns)
        _require(len(set(map(len, way))) == 1 and len(_checked_cells(atlas, way.anchors)), "way")
    for level, (tiles,) in enumerate(_saved_table(state, "corridors", root + 1)):
        _check_keys(atlas, level + 1, tiles)
        itinerary.corridors[level] = tiles
    _restore_chart(itinerary.chart, state)
    return itinerary


def _restore_chart(chart: Chart, state: Mapping[str, Any]) -> None:
    atlas = chart.atlas
    surveyed = [keys for (keys,) in _saved_table(state, "surveyed", atlas.root)]
    for level, keys in enumerate(surveyed, 1):
        _check_keys(atlas, level, keys)
    traits = _saved.array(state, "surveys.traits", np.float64, (None, None))
    if traits.shape[1] == FIRST_SPOKE:
        # Saves of version 2 have no spokes.
        state = {**state, "surveys.traits": np.pad(traits, ((0, 0), (0, TRAITS - FIRST_SPOKE)), constant_values=1)}
    surveys = [_checked_survey(atlas, Survey(*columns)) for columns in _saved_table(state, "surveys", len(surveyed[0]))]
    chart.enter(dict(zip(surveyed[0].tolist(), surveys, strict=True)))
    for level, keys in enumerate(surveyed[1:], 2):
        chart.mark_surveyed(level, keys)
    chart.outdated = chart.patches.keys() & _saved.array(state, "outdated", np.int64, (None,)).tolist()
    chart.has_news = _checks.flag("has_news", _saved.entry(state, "has_news"))


def _checked_survey(atlas: Atlas, survey: Survey) -> Survey:
    """A search's heap has room only if no cost is negative."""
    members, parts, anchors, traits, edges, tolls = survey
    _checked_cells(atlas, np.concatenate([members, anchors, edges.ravel()]))
    _require((len(members), len(anchors), len(edges)) == (len(parts), len(traits), len(tolls)), "survey")
    _require(np.array_equal(np.unique(parts), np.arange(len(anchors))), "survey")
    _require((np.abs(traits) < math.inf).all() and not traits[:, BARRED].any(), "survey")
    _require((traits[:, DEARNESS] > 0).all() and (traits[:, FIRST_SPOKE:] > 0).all() and not (tolls < 0).any(), "cost")
    return survey

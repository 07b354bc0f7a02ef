"""The plan of one journey on every level, and the steps that carry it forward.

Each level keeps a way that begins where the level below is aiming. When that runs short, it is searched again to a
node farther along the way of the level above, within a corridor round both. The head level's way leads to the goal.
A search that fails has its corridor surveyed, and the level above then plans again from where the walker stands.

So every search either moves an aim forward or adds to what is known, and a journey can't loop.

A step is some chores and then one search. Each has a price that doesn't depend on what is cached, so a simulation can
spread them over ticks.
"""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import NO_INTS, Floats, Ints, distinct
from orbway.geometry._cubesphere import components
from orbway.geometry._shape import distance_between
from orbway.routing._budget import Budget
from orbway.routing._land import BUILD, LOAD
from orbway.routing._status import Status
from orbway.routing.journeys._atlas import Atlas
from orbway.routing.journeys._blocks import PART_BITS, cells_between, numbers_to_nodes, numbers_to_points
from orbway.routing.journeys._chart import Chart
from orbway.routing.journeys._guide import Guide, blocks_to_look_at, find_guide
from orbway.routing.journeys._searches import Way, search_blocks, search_cells
from orbway.store._layout import SIDE
from orbway.store._slots import StoreFullError

_STRIDE = 6
"""The nodes of the level above by which a way grows."""
_MARGIN = 24
"""A coarse way's last nodes are bent toward its aim, so the level below doesn't follow them until it has grown."""
_HEAD_BLOCKS = 32
"""The head is the first level on which the goal is within so many blocks."""
_RINGS_FOR_ROADS = 3
"""The tiles round the straight line to a near goal. A road can be worth a long way round."""
_MOST_SEARCHES, _MOST_IN_VAIN = 4000, 32
"""Between two stretches, and of those the failures that teach nothing, as while the world keeps changing."""
_SURVEYS_AT_ONCE = 4
_MOST_ASTRAY, _ASTRAY_STEPS = 4 * SIDE, 4
"""In cell widths. A walker that cuts the corners of a way stays within this of it, and so many cells on the way
back to it keep a corridor in one piece."""

SURVEY = 0
"""A chore is this, LOAD or BUILD and a patch, or a level and a tile whose sheet is to be drawn."""
LOOK = 13
"""A chore may also be this and a tile of level 1, all of whose cells are to be read. No level has so high a number."""
_SURVEY_PRICE, _BLOCKS_PRICE, _CELLS_PRICE = 700, 2500, 1500
_REDRAW_PRICE = 100
"""For each surveyed node of a sheet."""


class Until(Enum):
    """How far `work` goes."""

    OUTLINED = auto()
    """Every coarse level has a way."""
    READY = auto()
    """The land for the next stretch is made too."""
    MENDED = auto()
    """There is a new stretch. If much of the last was left, it leads no farther."""
    FOUND = auto()


class Stretch(NamedTuple):
    """True cells from where the walker stands, and the cost up to each."""

    cells: Ints
    costs: Floats
    is_last: bool


def _chores(kind: int, keys: Ints) -> Ints:
    return np.stack([np.full(len(keys), kind), keys], 1)


class Itinerary:
    """Its cells are nodes of level 0. The caller holds the store's lock."""

    def __init__(self, atlas: Atlas, start: int, goal: int, chart: Chart | None = None) -> None:
        self.atlas, self.chart, self.goal = atlas, chart or Chart(atlas), goal
        self._levels, self._store = atlas.levels, atlas.store
        self.status = Status.FOUND
        self.ahead = np.array([start])
        """The way of level 0. The walker stands in its first cell."""
        self.head = self._level_of_goal()
        self.is_last_try = False
        self.ways = dict.fromkeys(range(1, atlas.root + 1), self._way_from_walker(NO_INTS))
        self.final = self.head
        """From this level up, the ways lead to the goal."""
        self.refuted = self.head
        """The level that has to plan again from where the walker stands, or 0."""
        self.corridors = dict.fromkeys(range(atlas.root + 1), NO_INTS)
        """By level, the tiles whose chores were last listed."""
        self.chores = self._surveying_ends()
        self.is_listed = False
        """Whether the chores for the next search have been listed."""
        self.searches = self.in_vain = 0

    @property
    def metres_to_goal(self) -> float:
        """In a straight line."""
        here, there = map(components, numbers_to_points(self._store, np.array([self.ahead[0], self.goal])))
        return float(distance_between(self._store.shape, here, there))

    @property
    def is_ready(self) -> bool:
        """Whether nothing is left to do before the next search of true cells."""
        return self.is_listed and not len(self.chores) and not self._due_level()

    def outline(self) -> tuple[Ints, float]:
        """The coarse way from the walker to the goal, and its cost. Every level must have one."""
        ways = [self.ways[level].since(1) for level in range(1, self.head + 1)]
        anchors, _, points, rates = map(np.concatenate, zip(*ways, strict=True))
        ends = numbers_to_points(self._store, np.array([self.ahead[0], self.goal]))
        points, rates = np.concatenate([ends[:1], points[:-1], ends[1:]]), rates if len(rates) else self.ways[1].rates
        runs = distance_between(self._store.shape, components(points[:-1]), components(points[1:]))
        return np.concatenate([self.ahead[:1], anchors[:-1], [self.goal]]), float(runs @ rates)

    def move_to(self, cell: int) -> bool:
        """Note that the walker has come to a cell, if that is on the way or near it. Tells whether it is."""
        points = numbers_to_points(self._store, np.append(cell, self.ahead))
        metres = distance_between(self._store.shape, components(points[1:]), components(points[0]))
        passed = int(np.argmin(metres - (self.ahead == cell)))
        if metres[passed] > _MOST_ASTRAY * self._store.shape.cell_width:
            return False
        back = (
            []
            if self.ahead[passed] == cell
            else [[cell], cells_between(self._store, cell, self.ahead.item(passed), _ASTRAY_STEPS)]
        )
        self.ahead = np.concatenate([*back, self.ahead[passed:]])
        return True

    def work(self, budget: Budget, until: Until = Until.FOUND) -> Stretch | None:
        """Go on `until` some point, unless the budget is spent or the status changes first."""
        self.chart.notice_edits()
        stretch = None
        try:
            while stretch is None and self.status is Status.FOUND:
                level = self._due_level()
                if len(self.chores):
                    if not self._do_chores(budget):
                        break
                elif level == 0 and (until is Until.OUTLINED or (until is Until.READY and self.is_listed)):
                    break
                elif not self.is_listed:
                    self._list_chores(level, self._corridor(level, _STRIDE)[0])
                elif not budget.pay(_BLOCKS_PRICE if level else _CELLS_PRICE):
                    break
                else:
                    self.searches, self.is_listed = self.searches + 1, False
                    is_long = until is Until.MENDED and level == 0 and len(self.ahead) > _STRIDE * SIDE
                    stretch = self._search(level, *self._corridor(level, 0 if is_long else _STRIDE))
                if self.searches > _MOST_SEARCHES or self.in_vain > _MOST_IN_VAIN:
                    self.status = Status.OUT_OF_BUDGET
        except StoreFullError:
            self.status = Status.OUT_OF_BUDGET
        return stretch

    def _level_of_goal(self) -> int:
        metres, root = self.metres_to_goal, self.atlas.root
        return next((level for level in range(1, root) if metres <= _HEAD_BLOCKS * self._levels[level].width), root)

    def _due_level(self) -> int:
        level = self.refuted
        while not self.refuted and level + 1 < self.final and len(self.ways[level + 1].anchors) <= _STRIDE + _MARGIN:
            level += 1
        return level

    def _corridor(self, level: int, stride: int) -> tuple[Ints, int]:
        """The tiles for the next search on a level, and the index of its aim in the way above."""
        tiles, own = self._levels[level + 1], self.ways[level].anchors if level else self.ahead
        if level == self.atlas.root:
            return np.arange(tiles.count), 0
        if level == self.head:
            ends = self.ahead.item(0), self.goal
            beeline = self.chart.blocks_of(level + 1, np.append(ends, cells_between(self._store, *ends, _HEAD_BLOCKS)))
            beeline = tiles.widened(beeline, _RINGS_FOR_ROADS if level == 1 and self.chart.sees_roads else 1)
            return tiles.widened(np.append(self.chart.blocks_of(level + 1, own), beeline)), 0
        above = self.ways[level + 1].anchors
        stride = 0 if self.refuted else min(stride, len(above) - 1)
        # Level 1 can't tell which of two roads that run close together is the better.
        rings = 2 if level == 0 and self.chart.sees_roads else 1
        return tiles.widened(self.chart.blocks_of(level + 1, np.append(own, above[: stride + 1])), rings), stride

    def _list_chores(self, level: int, tiles: Ints) -> None:
        """List what a corridor needs that the last one on its level didn't."""
        before = self.corridors[level]
        new = np.setdiff1d(tiles, before, assume_unique=True)
        if level == 0:
            chores = [self._loading(new, before), _chores(BUILD, new)]
        else:
            chores = [self._surveying(self.chart.unseen_edits(level, tiles), level), _chores(level, new)]
            if level == 2 and self.chart.sees_roads:
                chores.append(_chores(LOOK, blocks_to_look_at(self.atlas, new, self.ahead.item(0), self.goal)))
            elif level == 1 and self.atlas.has_costs:
                chores.insert(0, _chores(LOOK, new))
        self.chores, self.corridors[level], self.is_listed = np.concatenate(chores), tiles, True

    def _loading(self, patches: Ints, built: Ints) -> Ints:
        """The chores that load all that building patches rests on, when some others have just been built."""
        wanted, there = (self._levels[1].widened(keys, self.atlas.cache.tables.rings) for keys in (patches, built))
        return _chores(LOAD, np.setdiff1d(wanted, there, assume_unique=True))

    def _surveying(self, patches: Ints, below: int = 0) -> Ints:
        """The chores that survey patches, and then draw the sheets over them on the levels `below` one."""
        chores = [_chores(SURVEY, patches)]
        for level in range(1, below):
            chores.append(_chores(level, np.unique(self._levels[level + 1].over(self._levels[1], patches))))
        return np.concatenate(chores)

    def _surveying_ends(self) -> Ints:
        return self._surveying(distinct(np.array([self.ahead[0], self.goal]) >> PART_BITS), self.head)

    def _redrawing(self, level: int, blocks: Ints) -> Ints:
        """The chores that draw anew the sheets in and beside which blocks have been surveyed."""
        tiles = self._levels[level + 1].over(self._levels[level], self._levels[level].widened(blocks))
        return _chores(level, np.intersect1d(tiles, self.corridors[level]))

    def _do_chores(self, budget: Budget) -> bool:
        """Do the next few of one kind, and tell whether the budget allowed any."""
        kind, cache, store = self.chores.item(0, 0), self.atlas.cache, self._store
        keys, count = self.chores[: np.append(self.chores[:, 0] == kind, False).argmin(), 1].copy(), 0
        if kind == SURVEY and budget.left < math.inf:
            # Listed only now, since doing so for all of many patches would take a long tick.
            under = self.atlas.land.around(keys[:_SURVEYS_AT_ONCE], cache.tables.rings)
            store.slots.require_room(len(under))
            if len(unpaid := self.atlas.land.unpaid(LOAD, under)):
                self.chores = np.concatenate([_chores(LOAD, unpaid), self.chores])
                return True
        if kind == SURVEY:
            while count < min(len(keys), _SURVEYS_AT_ONCE) and budget.pay(_SURVEY_PRICE):
                count += 1
        else:
            count = self.atlas.land.afford(kind, keys, budget)
        if not len(keys := keys[:count]):
            return False
        if kind == SURVEY:
            saw_roads = self.chart.sees_roads
            self.chart.enter(self.atlas.surveyor.survey(keys))
            if self.chart.sees_roads and not saw_roads:
                self.corridors |= dict.fromkeys(self.corridors.keys() & (1, 2), NO_INTS)
                self.is_listed = False
        elif kind == LOOK:
            self.atlas.looks(keys)
        elif kind == BUILD:
            cache.query(lambda _: cache.prepare(numbers_to_nodes(store, keys << PART_BITS)))
        elif kind != LOAD:
            self.atlas.prepare(kind, keys)
            count = 0
            while count < len(keys) and not (count and budget.left < 0):
                budget.spent += _REDRAW_PRICE * int(self.chart.sheet(kind, keys.item(count)).surveyed.sum())
                count += 1
        elif budget.left < math.inf:
            # Building would load them too, and all at once.
            store.begin_use()
            store.load(keys)
        self.chores = self.chores[count:]
        return True

    def _search(self, level: int, tiles: Ints, stride: int) -> Stretch | None:
        if self.refuted and not self._ends_are_open():
            return None
        is_final = level >= self.final or (level + 1 >= self.final and stride == len(self.ways[level + 1].anchors) - 1)
        if is_final:
            targets = self.chart.nodes_at(level, self.goal)
        else:
            above = self.ways[level + 1]
            targets = self.chart.nodes_under(level + 1, above.anchors.item(stride), above.exact.item(stride))
        stretch = None if level else self._search_cells(tiles, targets, is_final)
        if stretch is not None or (level and self._search_blocks(level, tiles, targets)):
            self.final = min(self.final, level) if is_final else self.final
            if stride:
                self.ways[level + 1] = self.ways[level + 1].since(stride)
        return stretch

    def _search_cells(self, tiles: Ints, targets: Ints, is_final: bool) -> Stretch | None:
        cells, costs = search_cells(self.atlas.cache, tiles, self.ahead.item(0), targets)
        if not len(cells):
            self._report_dead_end(0, tiles)
            return None
        self.ahead, self.searches = cells, 0
        return Stretch(cells, costs, is_final)

    def _search_blocks(self, level: int, tiles: Ints, targets: Ints) -> bool:
        """Tells whether the level has a new way."""
        chart, first, is_exact = self.chart, self.ways[level].anchors.item(0), self.ways[level].exact.item(0)
        starts = chart.nodes_at(level, first) if is_exact else chart.nodes_of(level, first)
        guide = self._guide(tiles, targets) if level == 2 and chart.sees_roads else None
        way, doubts, is_enclosed, pen = search_blocks(
            chart, level, tiles, starts, targets, 1 < level == self.head, guide
        )
        is_penned = len(pen) and first == self.ahead[0] and not np.isin(chart.nodes_at(level, self.goal), pen).any()
        if is_penned or (is_enclosed and level >= self.final):
            self._try_last(level)
        elif len(doubts):
            self._survey(level, doubts)
        elif way is None:
            self._report_dead_end(level, tiles)
        else:
            self.ways[level], self.refuted = way, 0
            return True
        return False

    def _guide(self, tiles: Ints, targets: Ints) -> Guide | None:
        """From the end of the way of level 1 to the goal, or to nodes of level 2 that are short of it."""
        blocks, ends = np.unique(targets >> PART_BITS), np.array([self.goal >> PART_BITS])
        if self.chart.blocks_of(2, np.array([self.goal])).item() not in blocks:
            ends = np.concatenate([NO_INTS, *(self._levels[1].within(self._levels[2], key) for key in blocks.tolist())])
        within = blocks_to_look_at(self.atlas, tiles, self.ahead.item(0), self.goal)
        return find_guide(self.chart, within, self.ways[1].anchors.item(-1) >> PART_BITS, ends) if len(within) else None

    def _ends_are_open(self) -> bool:
        cache, ends = self.atlas.cache, np.array([self.ahead[0], self.goal])
        start_is_open, goal_is_open = cache.query(lambda _: cache.walkable(numbers_to_nodes(self._store, ends)))
        if not (start_is_open and goal_is_open):
            self.status = Status.GOAL_BLOCKED if start_is_open else Status.START_BLOCKED
        return self.status is Status.FOUND

    def _survey(self, level: int, blocks: Ints) -> None:
        if level == 1:
            chores = self._surveying(blocks)
        else:
            self.chart.mark_surveyed(level, blocks)
            chores = _chores(level - 1, blocks)
        self.chores = np.concatenate([chores, self._redrawing(level, blocks)])

    def _report_dead_end(self, level: int, tiles: Ints) -> None:
        """Have the level above learn a corridor that doesn't lead through, and plan again."""
        if level == (1 if self.is_last_try else self.atlas.root):
            self._try_last(level)
            return
        unknown = self.chart.unsurveyed(level + 1, tiles)
        self.in_vain = 0 if len(unknown) else self.in_vain + 1
        self._survey(level + 1, unknown if level else tiles)
        if level:
            self.chores = np.concatenate([self._surveying(self.ahead[:1] >> PART_BITS, level + 1), self.chores])
        lost = [self.ahead[1:], *(self.ways[at].anchors for at in range(1, level + 2))]
        self.ahead, self.refuted = self.ahead[:1], level + 1
        self.ways |= dict.fromkeys(range(1, level + 1), self._way_from_walker(NO_INTS))
        self.ways[level + 1] = self._way_from_walker(np.concatenate(lost))
        self.head, self.final = max(self.head, level + 1), max(self.final, level + 1)

    def _try_last(self, level: int) -> None:
        """Samples miss what is thin, such as a causeway. To a goal that is near, level 1 looks for that on its own."""
        if level == 1 or self._level_of_goal() > 2:
            self.status = Status.UNREACHABLE
            return
        self.is_last_try, self.ahead = True, self.ahead[:1]
        self.head = self.final = self.refuted = 1
        self.ways[1], self.chores = self._way_from_walker(NO_INTS), self._surveying(self.ahead >> PART_BITS)

    def _way_from_walker(self, through: Ints) -> Way:
        """It is no way yet, and only tells the next search where to begin and to look."""
        cells = np.append(self.ahead[:1], through)
        return Way(cells, np.ones(len(cells), np.bool_), numbers_to_points(self._store, cells), np.ones(len(cells)))

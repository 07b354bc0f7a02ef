"""Keeping one walker's Graph in step with a world that changes."""

import math
from typing import Any

import numpy as np

from orbway._arrays import Array, Ints
from orbway.geometry._shape import DIRECTIONS, STEP_U, STEP_V
from orbway.routing._walker import Walker
from orbway.routing.graph._graph import Graph, make_offsets
from orbway.routing.graph._rules import factor_at, make_rules
from orbway.routing.graph._walking import AROUND, BuildState, connect_chunks, measure_patches, price_chunks
from orbway.store._patches import with_patches_around
from orbway.store._terrain import CHUNK, CHUNK_BITS
from orbway.store._tiles import AIR
from orbway.world._cost import BLOCKED, MAX_CELL_COST, PLAIN_COST
from orbway.world._world import World

_SLICE = 1024
"""Chunks for one kernel call, so that Ctrl-C is seen."""
_NO_LINKS = np.empty((0, 3), np.int64)


def slices(items: Ints) -> list[Ints]:
    return [items[start : start + _SLICE] for start in range(0, len(items), _SLICE)]


class Tables:
    """A Graph, and what it takes to repair it. An update that is interrupted is finished by the next.

    With `lag`, walls and floods still apply at once, but other costs wait for `catch_up`.
    """

    def __init__(self, world: World, walker: Walker, *, uniform: bool = False, lag: bool = False) -> None:
        self._world, self._lag = world, lag
        self.store = store = world._store
        self.rules = rules = make_rules(walker, store.shape, uniform)
        self.epoch = store.epoch
        self.version = 0
        """Grows with every update."""
        chunks = store.nodes // CHUNK
        pace_out = np.zeros((store.columns + 1, DIRECTIONS), np.int32)
        pace_in = np.zeros(pace_out.shape, np.int32) if rules.uphill_differs else pace_out
        pace_out[0] = pace_in[0] = np.hypot(STEP_U, STEP_V) * rules.unit * factor_at(rules, 0.0) + 0.5
        self.graph = Graph(
            store.layout,
            ground=np.zeros(store.columns),
            pace_out=pace_out,
            pace_in=pace_in,
            offsets=make_offsets(store.shape),
            cost=np.zeros(store.nodes, np.uint8),
            ways=np.zeros(store.nodes, np.uint32),
            links_out=_NO_LINKS,
            links_in=_NO_LINKS,
            ready=np.full(store.patches, not store.lazy),
            missed=np.zeros(store.patches, np.bool_),
            lazy=store.lazy,
            diagonals=rules.diagonals,
            unit=rules.unit,
            ramp_pace=round(math.sqrt(2) * rules.unit),
            least_step=1,
        )
        self.survey = BuildState(
            column_ways=np.zeros(store.columns, np.int32),
            stairs=np.zeros(store.nodes, np.uint8),
            clearance=np.zeros(store.nodes, np.int16),
            least_cost=np.full(chunks, MAX_CELL_COST, np.uint8),
            reshaped=np.zeros(chunks, np.uint8),
            lagging=np.zeros(chunks, np.bool_),
            revision=np.zeros(chunks, np.int64),
            way_revision=np.zeros(chunks, np.int64),
            visited=np.zeros(store.columns, np.bool_),
            frontier=np.zeros(2 * walker.width**2, np.int64),
        )
        # Two patches one cell wide can meet at a seam, so a wide walker's reach takes three rings to cover.
        self._reach_rings = 0 if rules.reach == 0 else 3 if store.shape.is_planet else 1
        self._ready_rings = max(2, self._reach_rings)
        self._seen_version = -1
        self._seen_links = 0
        self._seen_stamp = np.zeros(chunks, np.int64)
        self._seen_ground = np.zeros(store.patches, np.int64)

    @property
    def is_current(self) -> bool:
        return bool(self._seen_version == self.store.terrain.version[0])

    def in_metres(self, cost: Any) -> Any:
        """Integer costs as metres of plain level ground."""
        return cost / (PLAIN_COST * self.rules.unit) * self.store.shape.cell_width

    def in_units(self, metres: float) -> int:
        return round(metres / self.store.shape.cell_width * PLAIN_COST * self.rules.unit)

    def update(self) -> None:
        """Apply whatever changed in the world."""
        store, terrain = self.store, self.store.terrain
        if store.lazy and self._seen_links != self._world._links.version:
            self._load_around(np.array(list(self._world._links.costs), np.int64).ravel())
        # Stamps are read first, so that an edit from another thread is at worst applied twice.
        version, stamp, ground_stamp = int(terrain.version[0]), terrain.stamp.copy(), terrain.ground_stamp.copy()
        moved = np.flatnonzero(ground_stamp != self._seen_ground)
        changed = self._around(np.flatnonzero(stamp != self._seen_stamp), 0, -self.rules.headroom - self.rules.climb, 1)
        if len(moved):
            measured = self._measure(moved)
            self.survey.reshaped[measured] = AROUND
            changed = np.union1d(changed, measured)
        self._price(self._around(changed, self._reach_rings, 0, 0), self._lag)
        self._connect()
        if store.lazy and len(moved):
            self._mark_ready(moved)
        self._seen_version, self._seen_stamp, self._seen_ground = version, stamp, ground_stamp

    def catch_up(self, chunks: Ints) -> None:
        """Give lagging chunks their true costs. The tables must be current."""
        self._price(chunks, lag=False)

    def restore_costs(self, chunks: Ints, costs: Array) -> None:
        """Put back the lagging costs of `chunks`, one row each, into tables that are new and current."""
        held = self.graph.cost.reshape(-1, CHUNK)
        held[chunks] = np.where((costs != BLOCKED) & (held[chunks] != BLOCKED), costs, held[chunks])
        self._price(chunks, lag=True)

    def prepare(self, nodes: Array, rings: int = 0) -> None:
        """On a lazy world, load enough to make the patches of `nodes`, and `rings` round them, ready."""
        if rings or not self.graph.ready[nodes % self.store.columns >> CHUNK_BITS].all():
            self._load_around(nodes, rings)
            if not self.is_current:
                self.update()

    def prepare_missed(self) -> bool:
        """Make ready the patches at which lines stopped, and tell whether there were any."""
        missed = np.flatnonzero(self.graph.missed) if self.store.lazy else ()
        if len(missed):
            self.graph.missed[:] = False
            self.prepare(np.asarray(missed) << CHUNK_BITS, rings=1)
        return len(missed) > 0

    def snapshot(self, patches: Ints) -> Graph:
        """A graph that holds `patches` as they are now, whatever happens to the world."""
        graph, count = self.graph, self.store.patches

        def copied(array: Array) -> Array:
            copy = np.zeros(array.shape, array.dtype)
            copy.reshape(-1, count, CHUNK)[:, patches] = array.reshape(-1, count, CHUNK)[:, patches]
            return copy

        def copied_paces(paces: Array) -> Array:
            copy = np.zeros(paces.shape, paces.dtype)
            copy[0] = paces[0]
            copy[1:].reshape(count, -1)[patches] = paces[1:].reshape(count, -1)[patches]
            return copy

        pace_out = copied_paces(graph.pace_out)
        pace_in = copied_paces(graph.pace_in) if self.rules.uphill_differs else pace_out
        cost, ways, ground = copied(graph.cost), copied(graph.ways), copied(graph.ground)
        return graph._replace(lazy=False, ground=ground, pace_out=pace_out, pace_in=pace_in, cost=cost, ways=ways)

    def _load_around(self, nodes: Array, rings: int = 0) -> None:
        patches = np.unique(nodes % self.store.columns >> CHUNK_BITS).astype(np.int64)
        self.store.load_around(patches, self._ready_rings + rings)

    def _around(self, chunks: Ints, rings: int, below: int, above: int) -> Ints:
        """`chunks`, with those within `rings` beside them and from `below` to `above` levels over them."""
        patches, levels = self.store.patches, self.store.shape.levels
        if levels == 1:
            return with_patches_around(self.store.layout, chunks, rings)
        marked = np.zeros((levels, patches), np.bool_)
        level_of, patch_of = np.divmod(chunks, patches)
        for level in np.unique(level_of).tolist():
            beside = with_patches_around(self.store.layout, patch_of[level_of == level], rings)
            marked[max(0, level + below) : level + above + 1, beside] = True
        return np.flatnonzero(marked)

    def _measure(self, moved: Ints) -> Ints:
        """Take in new ground, and return the chunks that it can affect."""
        store = self.store
        for patches in slices(moved):
            ground = store.terrain.ground.reshape(-1, CHUNK)[patches]
            self.graph.ground.reshape(-1, CHUNK)[patches] = ground * 0 if self.rules.afloat else ground
        measured = with_patches_around(store.layout, moved)
        for patches in slices(measured):
            measure_patches(self.graph, self.rules, self.survey, patches)
        return (np.arange(store.shape.levels)[:, None] * store.patches + measured).ravel()

    def _price(self, chunks: Ints, lag: bool) -> None:
        rules = self.rules
        self.version += 1
        for part in slices(chunks):
            price_chunks(self.store.terrain, self.graph, rules, self.survey, part, lag)
        least = int(self.survey.least_cost.min())
        if self.store.lazy:
            least = min(least, PLAIN_COST if rules.uniform else int(rules.table.tile[AIR]))
        # Ladders pay no slope factor, and paces are rounded: neither may undercut the heuristic.
        least_step = least * (int(rules.unit * min(1.0, rules.factors.min())) - 2)
        if least_step != self.graph.least_step:
            self.graph = self.graph._replace(least_step=least_step)

    def _connect(self) -> None:
        survey, links = self.survey, self._world._links
        if self._seen_links != links.version or (links.costs and survey.reshaped.any()):
            self._take_links()
        reshaped = np.flatnonzero(survey.reshaped)
        if len(reshaped):
            chunks = self._around(reshaped, 0, -1, 1)
            if len(bordering := reshaped[survey.reshaped[reshaped] == AROUND]):
                chunks = np.union1d(chunks, self._around(bordering, 1, -1, 1))
            for part in slices(chunks):
                connect_chunks(self.graph, self.rules, survey, part)
            survey.reshaped[:] = 0

    def _take_links(self) -> None:
        """List the links whose ends are both walkable, and revise the chunks of those that differ."""
        version, cost = self._world._links.version, self.graph.cost
        usable = {
            (a, b, max(1, self.in_units(metres)))
            for (a, b), metres in list(self._world._links.costs.items())
            if cost[a] != BLOCKED and cost[b] != BLOCKED
        }
        differing = usable.symmetric_difference(map(tuple, self.graph.links_out.tolist()))
        if differing:
            chunks = np.array(list(differing))[:, :2].ravel() >> CHUNK_BITS
            self.survey.reshaped[chunks] = AROUND
            self.survey.revision[chunks] += 1
            rows = np.array(list(usable), np.int64).reshape(-1, 3)
            self.graph = self.graph._replace(links_out=self._sorted(rows), links_in=self._sorted(rows[:, [1, 0, 2]]))
        self._seen_links = version

    def _sorted(self, links: Ints) -> Ints:
        return np.ascontiguousarray(links[np.lexsort((*self.store.cells_of(links[:, 1]).T, links[:, 0]))])

    def _mark_ready(self, moved: Ints) -> None:
        layout = self.store.layout
        patches = with_patches_around(layout, moved, 2 * self._ready_rings)
        # The last entry stands for the -1 that pads `around`.
        ready = np.append(layout.surrounded, True)
        for _ in range(self._ready_rings - 1):
            ready[patches] &= ready[layout.around[patches]].all(axis=1)
        near = with_patches_around(layout, moved, self._ready_rings)
        self.graph.ready[near] = ready[near]

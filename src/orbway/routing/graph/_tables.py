"""Making one walker's Graph where it is wanted, and keeping that in step with a world that changes."""

import functools
import math
import operator
from typing import Any

import numpy as np

from orbway.base._arrays import Array, Ints, distinct, slices, sparse_zeros
from orbway.geometry._shape import SIDES, STEP_U, STEP_V
from orbway.routing._walker import Walker, hazard_limit
from orbway.routing.graph._avoidance import Avoidance
from orbway.routing.graph._build_state import make_build_state
from orbway.routing.graph._floors import UNKNOWN, Floors
from orbway.routing.graph._graph import MEASURED, PRICED, READY, UNBUILT, UNIT, Graph, make_offsets, pace_of
from orbway.routing.graph._limits import make_limits
from orbway.routing.graph._rules import SHORTEST_STEP, least_costs, levels_fallen, make_rules, slope_factors_of
from orbway.routing.graph._seats import SEAT, by_seat, make_seating
from orbway.routing.graph._slope_factor import SlopeFactors
from orbway.routing.graph._standing import measure_patches, price_chunks
from orbway.routing.graph._stepping import connect_chunks
from orbway.routing.graph._terraces import connect_terraces
from orbway.routing.graph._timetable import NO_TIMETABLE
from orbway.runtime._worklist import Feed, make_worklist, take_all
from orbway.store._layout import CHUNK, with_patches_around
from orbway.store._links import LinkLists
from orbway.store._past import Past
from orbway.store._terrain import Ground, Terrain
from orbway.store._zones import Zones
from orbway.world._core import Core
from orbway.world._cost import BLOCKED, MAX_CELL_COST
from orbway.world.water_state._hazard import MOST_HAZARD

_NO_FRICTION = np.zeros(0, np.uint32)
_LENGTHS = np.hypot(STEP_U, STEP_V).tolist()
_FEW_CHUNKS = 64
"""A world of so few is built at once, in the time that it takes to ask for some of them."""


@functools.lru_cache(32)
def _level_paces(slopes: SlopeFactors) -> list[float]:
    return [pace_of(slopes, length, 0.0) for length in _LENGTHS]


class Tables:
    """A Graph of the world as it is or, given a `past`, as it was.

    With `lag`, walls, floods and zones still apply at once, but other costs wait for `catch_up`. `obstacles` holds
    cells that are blocked in these tables alone.
    """

    def __init__(
        self,
        core: Core,
        walker: Walker,
        *,
        uniform: bool = False,
        lag: bool = False,
        past: Past | None = None,
        obstacles: Zones | None = None,
    ) -> None:
        store, limits = core.store, make_limits(walker)
        self.water, self.max_hazard = core.water, hazard_limit(walker, core.is_real)
        self.store, self.draft, self._lag, self._past = store, walker.draft, lag, past
        self.sounding = None if walker.draft is None else core.water.sounding(walker.draft)
        self.rules = rules = make_rules(walker, store.shape, store.is_voxel, uniform)
        if self.max_hazard < MOST_HAZARD:
            self.sounding = core.water.safe_ground(self.max_hazard)
        deep = np.zeros(0, np.bool_) if self.sounding is None else self.sounding.deep
        deep = sparse_zeros(len(deep), np.bool_) if past else deep
        self.avoidance = Avoidance(store, walker, obstacles, past.number if past else None)
        self.state = make_build_state(store.layout, walker.width, deep, self.avoidance.barred)
        self.rewired, self.reweighted, self.forgotten = Feed(), Feed(), Feed()
        """Chunks in which an edge came or went; in or beside which a step changed; and that ceased to be READY."""
        self.revision = 0
        """Grows whenever a step that was known changes."""
        # Two patches one cell wide can meet at a seam, so a wide walker's reach takes three rings to cover.
        self._reach_rings = 0 if rules.width == 1 else 3 if store.shape.is_planet else 1
        self.rings = 2 + self._reach_rings
        """What is known of a READY patch rests on so many rings of patches round it."""
        store.slots.margin = max(store.slots.margin, self.rings + 1)
        self._ready, self._is_at_hand = 0, store.is_whole and past is None
        """The second tells that nothing has to be loaded."""
        self._least_costs = least_costs(rules)
        self._level_ground = Ground(sparse_zeros(store.columns if rules.afloat else 0, np.float32), np.zeros(0))
        if past is None:
            self._changed, self._moved = store.changed.subscribe(), store.moved.subscribe()
            self._sounded = (self.sounding.changed if self.sounding else Feed()).subscribe()
        self._dropped = store.dropped.subscribe()
        zeros: Any = sparse_zeros if past or rules.climb else np.zeros
        ground, friction, links = self._world_arrays()
        falls = (store.nodes, 1 + levels_fallen(walker, store.shape)) if rules.max_drop else (0, 0)
        terraced = store.nodes if rules.climb else 0
        seating, self._connect = make_seating(terraced), connect_terraces if terraced else connect_chunks
        self.graph = Graph(
            store.layout,
            ground,
            friction,
            penalty=self.avoidance.penalty,
            links=links,
            slopes=slope_factors_of(walker),
            limits=limits,
            timetable=NO_TIMETABLE,
            paces=np.zeros(0),
            offsets=make_offsets(store.shape),
            cost=zeros(store.nodes, np.uint8),
            edge_mask=zeros(store.nodes, np.uint16),
            other_edges=sparse_zeros(store.nodes, np.uint16),
            drops=sparse_zeros(falls, np.uint8),
            seating=seating,
            seats=by_seat(seating, terraced, SEAT),
            forks=sparse_zeros((terraced, 2 * rules.climb + 1 if terraced else 0), np.uint8),
            stage=np.zeros(store.patches, np.uint8),
            last_used=store.slots.last_used,
            wanted=make_worklist(store.patches),
            no_profile=np.zeros((0, 2)),
            complete=False,
            diagonals=walker.diagonals,
            lone_diagonals=walker.cut_corners or limits.by_heading,
            stepped=rules.climb > 0,
            climb=rules.climb,
            level_rise=0.0 if rules.afloat else store.shape.level_height,
            least_step=0.0,
        )
        floored = store.patches if self._is_at_hand else 0
        self.floors = Floors(
            self.terrain,
            self._least_costs,
            np.zeros(floored, np.uint8),
            np.zeros(floored, np.float32),
            self._least_pace(),
        )
        self._refresh_graph()

    @property
    def terrain(self) -> Terrain:
        return (self._past or self.store).terrain

    @property
    def has_dropped(self) -> bool:
        """Whether `forget_dropped` has anything to do."""
        return bool(self._dropped)

    def build(self, patches: Ints, use: bool = True) -> None:
        """Make patches READY. Without `use`, a paged world may drop them again at any time."""
        stage, layout, source = self.graph.stage, self.store.layout, self._past or self.store
        if len(patches) and self._is_at_hand and self.store.nodes <= _FEW_CHUNKS * CHUNK:
            self.build_all()
            return
        self._take_in_arrays()
        for part in slices(patches):
            if not len(part := part[stage[part] != READY]):
                continue
            # The loading comes first, and whole, since it may drop other patches.
            if not self._is_at_hand:
                source.load_around(part, self.rings, use)
            priced = with_patches_around(layout, part)
            if len(source.links.costs):
                priced = distinct(priced, source.links.partners(part))
                source.load_around(priced, self.rings - 1, use)
            if not self._is_at_hand:
                self.forget_dropped()
                self._refresh_graph()
            priced = priced[stage[priced] < PRICED]
            measured = with_patches_around(layout, priced, self._reach_rings)
            self._advance(measured[stage[measured] < MEASURED], priced, part)
        self._refresh_graph()

    def _advance(self, measured: Ints, priced: Ints, ready: Ints) -> None:
        """Take some patches to each stage in turn."""
        graph, rules, state, chunks_of = self.graph, self.rules, self.state, self.store.chunks_of
        for part in slices(measured):
            chunks = chunks_of(part)
            if self._past and self.sounding:
                self._past.restore(self.sounding.name, [state.deep], [self.sounding.deep], chunks)
            self.avoidance.mark(chunks)
            self._measure(part)
        graph.stage[measured] = MEASURED
        for part in slices(chunks_of(priced)):
            price_chunks(self.terrain, graph, rules, state, part, False, False)
        graph.stage[priced] = PRICED
        for part in slices(chunks_of(ready)):
            self._connect(graph, rules, state, part, False)
        graph.stage[ready] = READY
        self._ready += len(ready)

    def load_ahead(self, patches: Ints, rings: int, spare_rings: int = 0) -> Ints:
        """The patches within `rings` of some. A paged world gives none if building them would drop others."""
        store = self.store
        if not store.is_whole and len(patches) * (2 * (rings + spare_rings + self.rings) + 3) ** 2 > store.slots.free:
            return patches[:0]
        return store.load_around(patches, rings, use=False)

    def build_all(self) -> None:
        if not self._is_at_hand:
            self.build(self.store.loaded_patches())
        elif not self.graph.complete:
            self._take_in_arrays()
            self._advance(*(np.flatnonzero(self.graph.stage < stage) for stage in (MEASURED, PRICED, READY)))
            self._refresh_graph()

    def forget_dropped(self) -> None:
        """Take back what rested on patches that the store has dropped."""
        if not self._dropped:
            return
        stage, patches = self.graph.stage, self._dropped.take()
        for highest, rings in ((UNBUILT, self._reach_rings), (MEASURED, 1), (PRICED, 0)):
            self.forgotten.post(self.store.chunks_of(patches[stage[patches] == READY]))
            stage[patches] = np.minimum(stage[patches], highest)
            patches = with_patches_around(self.store.layout, patches, rings)

    def update(self) -> None:
        """Apply what the store has published to the patches that are built."""
        store, stage = self.store, self.graph.stage
        self.forget_dropped()
        self._take_in_arrays()
        if not (self._changed or self._moved or self._sounded or self.avoidance.has_changes):
            return
        changed = self._around(self._changed.take(), 0, -self.rules.most_clearance, 1)
        if self._sounded:
            changed = distinct(changed, self._sounded.take())
        moved = self._moved.take()
        if len(moved):
            measured = with_patches_around(store.layout, moved)
            for patches in slices(measured[stage[measured] >= MEASURED]):
                self._measure(patches)
            changed = distinct(changed, moved := store.chunks_of(measured))
            if self.graph.limits.across < math.inf:
                # The tilt at a step's far end reads ground two cells away, which may be past a patch one cell wide.
                moved = store.chunks_of(with_patches_around(store.layout, measured))
        if len(rezoned := self.avoidance.take_changes()):
            banned, weighted = self.avoidance.mark(self._having_reached(MEASURED, rezoned))
            changed = distinct(changed, banned)
            if len(patches := distinct(weighted % store.patches)):
                entered_from = distinct(with_patches_around(store.layout, patches), store.links.partners(patches))
                moved = distinct(moved, store.chunks_of(entered_from))
        spread = self.rules.spread
        self._price(self._around(changed, self._reach_rings, -spread, spread), self._lag, moved)

    def catch_up(self, chunks: Ints) -> None:
        """Give lagging chunks their true costs. The tables must be current."""
        self._price(chunks, False, chunks[:0])

    def restore_costs(self, chunks: Ints, costs: Array) -> None:
        """Put back the lagging costs of `chunks`, one row each, into tables that are new and complete."""
        held = self.graph.cost.reshape(-1, CHUNK)
        held[chunks] = np.where((costs != BLOCKED) & (held[chunks] != BLOCKED), costs, held[chunks])
        self._price(chunks, True, chunks[:0])
        # Pricing sees no change, but a hierarchy may have been built on the true costs.
        self.reweighted.post(self.store.chunks_of(with_patches_around(self.store.layout, chunks % self.store.patches)))
        self.revision += 1

    def _price(self, chunks: Ints, lag: bool, moved: Ints) -> None:
        """Price chunks again, and connect again those that this affects and those whose steps have `moved`."""
        state, stage, patches = self.state, self.graph.stage, self.store.patches
        if len(self.floors.cost):
            self.floors.cost.put(chunks, UNKNOWN, "wrap")
        for part in slices(self._having_reached(PRICED, chunks)):
            price_chunks(self.terrain, self.graph, self.rules, state, part, True, lag)
        reshaped = take_all(state.reshaped)
        if len(moved):
            reshaped = distinct(reshaped, moved)
            partners = self.store.links.partners(self._having_reached(READY, moved) % patches)
            self.build(partners[stage[partners] < PRICED])
            self.rewired.post(moved)
            self.reweighted.post(moved)
        for part in slices(self._having_reached(READY, reshaped)):
            self._connect(self.graph, self.rules, state, part, True)
        self.rewired.post(take_all(state.rewired))
        self.reweighted.post(reweighted := take_all(state.reweighted))
        self.revision += len(reweighted) + len(moved) > 0
        self._refresh_graph()

    def _having_reached(self, stage: int, chunks: Ints) -> Ints:
        return chunks if self.graph.complete else chunks[self.graph.stage.take(chunks, mode="wrap") >= stage]

    def _around(self, chunks: Ints, rings: int, below: int, above: int) -> Ints:
        """`chunks`, with those within `rings` beside them and from `below` to `above` levels over them."""
        patches, levels = self.store.patches, self.store.shape.levels
        if levels == 1:
            return with_patches_around(self.store.layout, chunks, rings)
        found = [chunks]
        level_of, patch_of = np.divmod(chunks, patches)
        for level in distinct(level_of).tolist():
            beside = with_patches_around(self.store.layout, patch_of[level_of == level], rings)
            found += [
                other * patches + beside for other in range(max(0, level + below), min(level + above + 1, levels))
            ]
        return distinct(*found)

    def _world_arrays(self) -> tuple[Ground, Array, LinkLists]:
        source, rules = self._past or self.store, self.rules
        friction = source.terrain.friction
        return (
            self._level_ground if rules.afloat else source.terrain.ground,
            _NO_FRICTION if rules.afloat or rules.uniform else friction,
            source.links.lists,
        )

    def _measure(self, patches: Ints) -> None:
        measure_patches(self.graph, self.rules, self.state, patches)
        if self.water.bridges:
            # The drop beside a deck doesn't make it steep, nor the ground at its ends.
            decks = self.water.decked
            beside = self.store.neighbors_of(decks)[:, :SIDES]
            self.state.steep[decks] = self.state.steep[beside[beside >= 0]] = False

    def _least_pace(self) -> float:
        """Ladders pay no slope factor, and paces are rounded: neither may undercut a heuristic."""
        return float(UNIT * min(1.0, self.graph.slopes.factors.min()) - 2)

    def _take_in_arrays(self) -> None:
        if not all(map(operator.is_, self._world_arrays(), (self.graph.ground, self.graph.friction, self.graph.links))):
            self._refresh_graph()

    def _refresh_graph(self) -> None:
        """Take in the world's arrays, which an edit may replace, and the least that a step can now weigh."""
        graph, store = self.graph, self.store
        ground, friction, links = self._world_arrays()
        complete = store.is_whole and self._ready == store.patches
        priced = self.state.least_counts[1:].nonzero()[0]
        least = 1 + priced.item(0) if len(priced) else MAX_CELL_COST
        if not complete:
            least = min([least, *self._least_costs[store.kinds_present()].tolist()])
        least_friction = (self._past or store).least_friction() if len(friction) else 1.0
        least_pace = self.floors.pace * least_friction
        if self.floors.terrain is not self.terrain:
            self.floors = self.floors.replaced(terrain=self.terrain)
        least_step = least * least_pace
        has_arrays = ground is graph.ground and friction is graph.friction and links is graph.links
        if not (has_arrays and least_step == graph.least_step and complete == graph.complete):
            bounds = [least_pace * (SHORTEST_STEP if store.shape.is_planet else length) for length in _LENGTHS]
            paces = np.array([*_level_paces(graph.slopes), *bounds])
            self.graph = graph.replaced(
                ground=ground, friction=friction, links=links, paces=paces, complete=complete, least_step=least_step
            )

"""Keeping the movers that have a radius, and driving the kernels that move them."""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from orbway.base._arrays import NO_INTS, Array, Floats, Ints, grown, sparse_zeros
from orbway.routing._cache import GraphCache
from orbway.simulation._clock import GAME_TICK
from orbway.simulation.movers._crowd import AGENT, NO_CLAIM
from orbway.simulation.movers._mover_class import MoverClass
from orbway.simulation.movers._roster import Roster
from orbway.simulation.movers.motion._vectors import cell_length, metres_per_unit
from orbway.simulation.movers.motion.bodies._grid import list_discs, move_to_centres
from orbway.simulation.movers.motion.bodies._right_of_way import EPOCH_SECONDS
from orbway.simulation.movers.motion.bodies._room import find_room
from orbway.simulation.movers.motion.bodies._round import move_bodies
from orbway.simulation.movers.motion.bodies._scene import TIERS, Scene, make_scene
from orbway.store._slots import StoreFullError
from orbway.world._core import core_of
from orbway.world._world import World

LEAST_RADIUS = 0.001
_ROUND = 0.15
"""The radii that a body walks in a round. A shove may pass only one body in each, so longer ones clog tunnels."""
_BUCKET = 6
"""In radii."""
_ROOM_CELLS = 1 << 16
"""The most that a search for room looks through."""


class Bodies:
    """They move on one thread, one after another."""

    def __init__(self, world: World, roster: Roster, kinds: list[MoverClass]) -> None:
        self._store, self._roster, self._kinds = core_of(world).store, roster, kinds
        self._rows, self._listed_at = NO_INTS, (0, 0, 0)
        self._scene: Scene | None = None
        self._gathering_at, self._seen, self._cells = np.zeros(0, np.int32), np.zeros(0, np.bool_), NO_INTS

    @property
    def rows(self) -> Ints:
        roster = self._roster
        if len(roster.agents) + len(self._rows) and self._listed_at != (
            now := (roster.next_id, roster.count, len(roster))
        ):
            self._rows, self._listed_at, self._scene = np.flatnonzero(roster.legs["solid"]), now, None
        return self._rows

    def add(self, rows: Ints, radii: Floats, kind: MoverClass, tick: int) -> None:
        """Make bodies of new movers, and move any that is on another."""
        agents = np.zeros(len(rows), AGENT)
        agents["radius"], agents["slope_factor"], agents["misplaced"] = radii, 1, True
        agents["claim"] = agents["rank"] = NO_CLAIM
        self.take_in(rows, agents)
        self._find_room(kind.present, rows, tick)

    def take_in(self, rows: Ints, agents: Array) -> None:
        if not len(rows):
            return
        roster = self._roster
        widths = np.array([kind.walker.width for kind in self._kinds])[roster.orders["kind"][rows]]
        agents["even"], agents["margin"] = widths % 2 == 0, (widths - 1) / 2
        roster.agents = grown(roster.agents, len(roster.crowd.orders))
        roster.agents[rows], roster.legs["solid"][rows] = agents, True
        roster.has_misplaced, self._listed_at = True, (0, 0, 0)

    def centres(self, nodes: Array, points: Array) -> Array:
        """The middles of all movers, given their `points` by row."""
        if len(self.rows):
            points = points.copy()
            move_to_centres(self._store.layout, self._roster.agents, self.rows, nodes.astype(np.int64), points)
        return points

    def make_room(self, tick: int) -> None:
        """Within a tick: move the bodies that were teleported or rescued onto others."""
        roster = self._roster
        if roster.has_misplaced:
            roster.has_misplaced, rows = False, self.rows[roster.agents["misplaced"][self.rows] != 0]
            for kind in self._kinds:
                self._find_room(kind.cache, rows[roster.orders["kind"][rows] == kind.number], tick)

    def move(
        self, tick: int, seconds: float, cross: Callable[[MoverClass, float], tuple[Ints, int]]
    ) -> list[tuple[Ints, int]]:
        """Run a tick, as rounds that are short enough for bodies to heed each other.

        `cross` moves those on ladders, ramps and links. Gives parts like its own: who arrived, and how many moved.
        """
        roster, scene, rounds, parts = self._roster, self._scene_now(), 1, []
        if seconds > GAME_TICK:
            radii = (roster.legs["speed"][scene.members] / roster.agents["radius"][scene.members]).max() * seconds
            rounds = max(math.ceil(min(radii / _ROUND, seconds / GAME_TICK - 1e-9)), 1)
        scene.arrivals[0], most = 0, 0
        for done in range(rounds):
            now, busy = (tick, int((tick + done / rounds) * seconds / EPOCH_SECONDS)), 0
            crossing = list_discs(self._store.layout, roster.crowd, scene, seconds / rounds)
            for kind in self._kinds:
                busy += self._run(kind, scene, now)
            for kind in self._kinds if crossing else ():
                parts.append((cross(kind, seconds / rounds)[0], 0))
            most = max(most, busy)
            if not busy:
                break
        return [*parts, (scene.arrivals[1 : scene.arrivals[0] + 1].copy(), most)]

    def _run(self, kind: MoverClass, scene: Scene, now: tuple[int, int]) -> int:
        cache, crowd, first, busy = kind.cache, self._roster.crowd, 0, 0

        def go_on(_: object = None) -> None:
            nonlocal first, busy
            while first < len(scene.members):
                tables = cache.tables
                first, more = move_bodies(
                    self._store.terrain, tables.graph, tables.rules, crowd, scene, kind.number, now, first
                )
                busy += more
                cache.supply()

        if kind.graph.complete:
            go_on()
        while first < len(scene.members):
            before = first
            try:
                cache.query(go_on)
            except StoreFullError:
                # A new query may drop the patches that this one used. A body that has too few even then waits.
                first += first == before
        return busy

    def _find_room(self, cache: GraphCache, rows: Ints, tick: int) -> None:
        if not len(rows):
            return
        roster, scene, first = self._roster, self._scene_now(), 0
        list_discs(self._store.layout, roster.crowd, scene, 0.0)
        # Those of one cell come together, and the cells in the order of their first bodies.
        _, firsts, cells = np.unique(roster.bodies["node"][rows], return_index=True, return_inverse=True)
        rows = rows[np.lexsort((-roster.agents["radius"][rows], firsts[cells]))]
        # The first of each cell keeps its place, before any other is moved there.
        rows = rows[np.argsort(np.diff(roster.bodies["node"][rows], prepend=-1) == 0, kind="stable")]

        def go_on(_: object) -> None:
            nonlocal first
            while first < len(rows):
                first = find_room(cache.tables.graph, roster.crowd, scene, rows, first, tick, self._seen, self._cells)
                cache.supply()

        with suppress(StoreFullError):
            cache.query(go_on)
        roster.agents["misplaced"][rows] = False

    def _scene_now(self) -> Scene:
        rows, agents, store = self.rows, self._roster.agents, self._store
        if not len(self._gathering_at):
            self._gathering_at, self._seen = sparse_zeros(store.nodes, np.int32), sparse_zeros(store.nodes, np.bool_)
            self._cells = np.zeros(_ROOM_CELLS, np.int64)
        if self._scene is None:
            radii, largest = agents["radius"][rows] / metres_per_unit(store.shape), np.zeros(TIERS)
            limits = radii.max() / 4.0 ** np.arange(TIERS)
            agents["tier"][rows] = tiers = (radii[:, None] <= limits[1:]).sum(axis=1)
            np.maximum.at(largest, tiers, radii)
            buckets = np.maximum(_BUCKET * np.maximum(largest, limits / 2), 1e-9 * cell_length(store.shape))
            self._scene = make_scene(agents, rows, largest, 1 / buckets, self._gathering_at)
        return self._scene

"""Keeping the movers that have a radius or are steered, and driving the kernels that move them."""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from orbway.base._arrays import NO_INTS, Array, Bools, Floats, Ints, grown, sparse_zeros
from orbway.routing._cache import GraphCache
from orbway.runtime._threads import for_each
from orbway.simulation._clock import GAME_TICK
from orbway.simulation.movers._crowd import AGENT, MISPLACED, MOVING, ON_COURSE, STEERED
from orbway.simulation.movers._mover_class import MoverClass
from orbway.simulation.movers._roster import Roster
from orbway.simulation.movers.motion._vectors import cell_length, metres_per_unit
from orbway.simulation.movers.motion.bodies._buckets import make_buckets
from orbway.simulation.movers.motion.bodies._crossing import cross
from orbway.simulation.movers.motion.bodies._discs import list_discs, move_to_centres
from orbway.simulation.movers.motion.bodies._room import find_room
from orbway.simulation.movers.motion.bodies._round import move_bodies
from orbway.simulation.movers.motion.bodies._scene import (
    CROWDED_AFTER,
    HAS_ARRIVED,
    IS_CROWDED,
    Scene,
    make_scenes,
)
from orbway.store._slots import StoreFullError
from orbway.world._core import core_of
from orbway.world._world import World

LEAST_RADIUS = 0.001
_ROUND, _LONGEST_ROUND = 0.15, 0.1
"""In radii that a body walks, and in seconds. A claim passes only one body in a round, so longer ones clog tunnels."""
_MOST_STEPS = 1 << 12
"""For one body in one round."""
_ROOM_CELLS = 1 << 16
"""The most that a search for room looks through."""
_MEMBERS_FOR_THREAD = 1000


def has_agent(orders: Array, legs: Array) -> Bools:
    return np.asarray((legs["solid"] != 0) | (orders["state"] == STEERED) | (orders["resting"] == STEERED + 1))


class Bodies:
    """What it holds can be made anew from the roster."""

    def __init__(self, world: World, roster: Roster, kinds: list[MoverClass], threads: int) -> None:
        self._store, self._roster, self._kinds, self._threads = core_of(world).store, roster, kinds, threads
        self._rows, self._members, self._listed_at = NO_INTS, NO_INTS, (0, 0, 0)
        self._scenes: list[Scene] = []
        self._lasting: tuple[Floats, Bools, Ints] | None = None

    @property
    def rows(self) -> Ints:
        """Those of the bodies."""
        return self._rows if len(self.members) else NO_INTS

    @property
    def members(self) -> Ints:
        """The rows that have an agent, and perhaps some of soft movers that were steered."""
        roster = self._roster
        now = roster.next_id, roster.count, len(roster)
        if len(roster.agents) + len(self._members) and self._listed_at != now:
            self._members, self._listed_at = np.flatnonzero(has_agent(roster.orders, roster.legs)), now
            self._rows, self._scenes = np.flatnonzero(roster.legs["solid"]), []
        return self._members

    def radii(self, rows: Ints) -> Floats:
        """0 for a soft mover."""
        radii, solid = np.zeros(len(rows)), self._roster.legs["solid"][rows] != 0
        radii[solid] = self._roster.agents["radius"][rows[solid]]
        return radii

    def are_crowded(self, rows: Ints) -> Bools:
        """Whether bodies have long been stopped by others."""
        agents, states = self._roster.agents, self._roster.orders["state"]
        return np.asarray(
            (agents["stalled"][rows] >= CROWDED_AFTER) & (agents["rank"][rows] != 0) & (states[rows] == MOVING)
        )

    def add(self, rows: Ints, radii: Floats, teams: Ints, kind: MoverClass, tick: int) -> None:
        """Make bodies of new movers, and move any that is on another."""
        self._roster.legs["solid"][rows] = True
        self.enrol(rows, radius=radii, team=teams, stance=MISPLACED)
        self._find_room(kind.present, rows, tick)

    def enrol(self, rows: Ints, **fields: object) -> None:
        """Give movers new agents."""
        agents = np.zeros(len(rows), AGENT)
        for field, values in {"slope_factor": 1, **fields}.items():
            agents[field] = values
        self.take_in(rows, agents)

    def take_in(self, rows: Ints, agents: Array) -> None:
        if not len(rows):
            return
        roster = self._roster
        widths = np.array([kind.walker.width for kind in self._kinds])[roster.orders["kind"][rows]]
        agents["even"], agents["margin"] = (widths % 2 == 0) & (agents["radius"] > 0), (widths - 1) / 2
        roster.agents = grown(roster.agents, len(roster.crowd.orders))
        roster.agents[rows], roster.has_misplaced, self._listed_at = agents, True, (0, 0, 0)

    def centres(self, points: Array) -> Array:
        """The middles of all movers, given their `points` by row."""
        if len(self.rows):
            points = points.copy()
            move_to_centres(self._store.layout, self._roster.crowd, self._roster.agents, self.rows, points)
        return points

    def make_room(self, tick: int) -> None:
        """Within a tick: move the bodies that were teleported or rescued onto others."""
        roster = self._roster
        if roster.has_misplaced:
            roster.has_misplaced, rows = False, self.rows[roster.agents["stance"][self.rows] == MISPLACED]
            for kind in self._kinds:
                self._find_room(kind.cache, rows[roster.orders["kind"][rows] == kind.number], tick)

    def move(self, tick: int, seconds: float) -> tuple[Ints, Ints, int]:
        """Run a tick, as rounds that are short enough for bodies to heed each other.

        Gives the ids of those that arrived and of those that became crowded, and how many moved.
        """
        roster, scene, rounds, most = self._roster, self._scenes_now()[0], 1, 0
        if seconds > GAME_TICK and len(rows := self.rows):
            speeds, steered = roster.legs["speed"][rows], roster.orders["state"][rows] == STEERED
            speeds[steered] = np.linalg.norm(roster.legs["aim"][rows[steered]], axis=1)
            often = max((speeds / roster.agents["radius"][rows]).max() / _ROUND, 1 / _LONGEST_ROUND)
            rounds = math.ceil(seconds * min(often, 1 / GAME_TICK) - 1e-9)
        for done in range(rounds):
            busy = self._run_round(tick, int((tick + done / rounds) * seconds), seconds / rounds, not done)
            most = max(most, busy)
            if not busy:
                break
        if not scene.news.any():
            return NO_INTS, NO_INTS, most
        arrived, crowded = (roster.ids[np.flatnonzero(scene.news == news)] for news in (HAS_ARRIVED, IS_CROWDED))
        scene.news[:] = 0
        return arrived, crowded, most

    def _run_round(self, tick: int, second: int, seconds: float, is_first: bool) -> int:
        roster, scene, most = self._roster, self._scenes[0], 0
        for step in range(_MOST_STEPS):
            more, busy = 0.0 if step else seconds, 0
            crossers = list_discs(self._store.terrain, roster.crowd, scene, more, is_first and not step)
            if crossers:
                spare = roster.take_waypoints(crossers)
                busy += sum(self._run(cross, kind, scene, (tick, spare), 0, crossers) for kind in self._kinds)
                if not (roster.legs["next"][scene.crossers[:crossers]] >= spare).any():
                    roster.waypoints_used = spare
            most = max(most, busy + sum(self._run_in_parts(kind, (tick, second)) for kind in self._kinds))
            if not scene.seconds.any():
                break
        return most

    def _run_in_parts(self, kind: MoverClass, now: tuple[int, int]) -> int:
        count, parts = len(self._members), len(self._scenes) if kind.graph.complete else 1
        busy = [0] * parts

        def run(part: int) -> None:
            first, end = count * part // parts, count * (part + 1) // parts
            busy[part] = self._run(move_bodies, kind, self._scenes[part], now, first, end)

        for_each(run, parts, parts)
        return sum(busy)

    def _run(
        self,
        job: Callable[..., tuple[int, int]],
        kind: MoverClass,
        scene: Scene,
        now: tuple[int, int],
        first: int,
        end: int,
    ) -> int:
        cache, crowd, terrain, busy = kind.cache, self._roster.crowd, self._store.terrain, 0
        if kind.graph.complete:
            return job(terrain, kind.graph, cache.tables.rules, crowd, scene, kind.number, now, first, end)[1]

        def go_on(_: object) -> None:
            nonlocal first, busy
            while first < end:
                tables = cache.tables
                first, more = job(
                    self._store.terrain, tables.graph, tables.rules, crowd, scene, kind.number, now, first, end
                )
                busy += more
                cache.supply()

        while first < end:
            before = first
            try:
                cache.query(go_on)
            except StoreFullError:
                # A new query may drop the patches that this one used. A body that has too few even then waits.
                if first == before:
                    scene.seconds[(scene.members if job is move_bodies else scene.crossers)[first]] = 0
        return busy

    def _find_room(self, cache: GraphCache, rows: Ints, tick: int) -> None:
        if not len(rows):
            return
        roster, scene, resume = self._roster, self._scenes_now()[0], (0, 0)
        list_discs(self._store.terrain, roster.crowd, scene, 0.0, False)
        # Those of one cell come together, and the cells in the order of their first bodies.
        _, firsts, cells = np.unique(roster.bodies["node"][rows], return_index=True, return_inverse=True)
        rows = rows[np.lexsort((-roster.agents["radius"][rows], firsts[cells]))]
        # The first of each cell keeps its place, before any other is moved there.
        rows = rows[np.argsort(np.diff(roster.bodies["node"][rows], prepend=-1) == 0, kind="stable")]

        def go_on(_: object) -> None:
            nonlocal resume
            while resume[0] < len(rows):
                resume = find_room(cache.tables.graph, roster.crowd, scene, rows, resume, tick)
                cache.supply()

        with suppress(StoreFullError):
            cache.query(go_on)
        roster.agents["stance"][rows] = ON_COURSE

    def _scenes_now(self) -> list[Scene]:
        """One for each thread."""
        rows, agents, store = self.rows, self._roster.agents, self._store
        if self._lasting is None:
            cells = np.zeros((_ROOM_CELLS, 2), np.int64)
            self._lasting = sparse_zeros(store.nodes, np.float64), sparse_zeros(store.nodes, np.bool_), cells
        if not self._scenes:
            shape, terraced = store.shape, any(kind.graph.stepped for kind in self._kinds)
            radii, shortest = agents["radius"][rows] / metres_per_unit(shape), 1e-9 * cell_length(shape)
            buckets, agents["tier"][rows] = make_buckets(radii, 2 * len(agents), shortest, shape.is_planet, terraced)
            count = max(min(self._threads, len(rows) // _MEMBERS_FOR_THREAD), 1)
            self._scenes = make_scenes(count, agents, self._members, buckets, self._lasting)
        return self._scenes

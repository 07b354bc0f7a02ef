"""The sandbox's movers: putting them down, sending them off and letting them roam."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from orbway.base import _saved
from orbway.base._arrays import Ints
from orbway.base._errors import InvalidValueError, LimitError
from orbway.base._saved import State
from orbway.routing._navigator import Navigator
from orbway.routing._status import Status
from orbway.routing._walker import Walker, resolved
from orbway.simulation._simulation import Simulation
from orbway.simulation._tick_events import Events
from orbway.simulation.movers._movers import MoverState
from orbway.viewer._brushes import columns_near
from orbway.viewer._clearings import Clearings
from orbway.viewer._islands import Islands
from orbway.viewer._pace import pace_of
from orbway.viewer._pacer import Pacer
from orbway.viewer._walkers import Walkers
from orbway.world._core import core_of

MOST_MOVERS = 20_000
BUILDS = ("soft", "bodies")
_BODY_RADIUS = 0.35
"""Of its walker's width. It fits the narrowest cells of a planet, and two can't pass in a door."""
_SQUAD, _SQUAD_SPREAD = 20, 9
_SQUAD_LEVELS = 1
"""In a voxel world it spreads so far up and down the terraces."""
_CELLS_A_SECOND = 4.0
"""As it is shown. Movers are quick enough to watch, whatever the size of a cell."""
_MAINLAND_SAMPLES = 4096
_ASKED_WHY = 32
_WHY_STUCK = {
    Status.START_BLOCKED: "they can't stand where they are",
    Status.GOAL_BLOCKED: "their goal is blocked",
    Status.UNREACHABLE: "no way leads to their goal",
}


class Crowd:
    def __init__(self, sim: Simulation, walkers: Walkers) -> None:
        self._sim, self._walkers, self._store = sim, walkers, core_of(sim.world).store
        self._random = np.random.default_rng(0)
        self._ranges: dict[Navigator, Islands | Clearings] = {}
        """Where movers roam, as it last was. Looking is slow, so it waits until a goal turns out to be out of reach."""
        self._pacer, self._cause_pacer = Pacer(), Pacer()
        self._cause: str | None = None
        self.roamers = np.empty(0, np.int64)
        self.build = BUILDS[0]
        """That of new movers."""

    @property
    def speed(self) -> float:
        """That of new movers, in metres a second."""
        return _CELLS_A_SECOND * self._sim.world.cell_size / pace_of(self._sim)

    def of_chosen_walker(self) -> Ints:
        """Their ids, whatever zones they avoid, as those that a program has saved avoid none of the sandbox's."""

        def gait(navigator: Navigator) -> Walker:
            return resolved(replace(navigator.walker, avoid={}), self._sim.world)

        ids, chosen = self._sim.movers.ids, gait(self._walkers.navigator)
        return np.concatenate([ids[:0], *(ids[rows] for each, rows in self._kinds(ids) if gait(each) == chosen)])

    def stop_roaming(self, ids: Ints) -> None:
        self.roamers = np.setdiff1d(self.roamers, ids)

    def mainland(self) -> Ints:
        """Some nodes of the largest island, on every level."""
        islands = Islands(self._walkers.navigator)
        if not islands.count:
            raise InvalidValueError(f"The walker {self._walkers.name!r} can stand nowhere in this world.")
        return islands.sample(np.ones(_MAINLAND_SAMPLES, np.int64), self._random)

    def scatter(self, count: int, middle: int | None = None) -> None:
        """Add movers that roam the largest island, or in a lazy world the land round the node in the view's `middle`.

        With none to add, let everyone roam.
        """
        ids = self._spawn(self._random.choice(self._land(middle), count)) if count else self._sim.movers.ids
        self.roamers = np.union1d(self.roamers, ids)
        self._send_on(ids, fresh=True)

    def spawn_near(self, node: int) -> None:
        self._spawn(self._store.cells_of(self._random.permutation(self._walkable_near(node))[:_SQUAD]))

    def spawn_body(self, node: int) -> int:
        """On the nearest cell that it can stand on. Gives its id."""
        cells, clicked = self._store.cells_of(self._walkable_near(node)), self._store.cells_of(np.array(node))
        gaps = np.linalg.norm(self._sim.world.position(cells) - self._sim.world.position(clicked), axis=1)
        return int(self._spawn(cells[[np.nan_to_num(gaps).argmin()]], "bodies")[0])

    def walk(self, ends: list[int]) -> int:
        """Put a mover at a start and send it to a goal. Gives its id."""
        start, goal = self._store.cells_of(np.array(ends))
        ids = self._spawn(start[None])
        self._sim.movers.send(ids, goal)
        return int(ids[0])

    def remove_near(self, node: int) -> None:
        self._remove(self._sim.movers.ids[np.isin(self.nodes(), self._nodes_near(node))])

    def remove_all(self) -> None:
        self._remove(self._sim.movers.ids)

    def send_to(self, node: int) -> None:
        """Where none of them could stand, they keep their orders."""
        goal = self._store.cells_of(np.array(node))
        obstacles = [navigator.why_blocked(goal) for navigator, _ in self._kinds(self._sim.movers.ids)]
        if not obstacles:
            raise InvalidValueError("There are no movers to send. Put some down with Spawn.")
        if all(obstacles):
            raise InvalidValueError(f"The goal is blocked by {obstacles[0]}. Choose another.")
        self.roamers = self.roamers[:0]
        self._sim.movers.send(self._sim.movers.ids, goal)

    def keep_roaming(self, events: Events) -> None:
        """After a tick, give new goals to the roamers that arrived, and now and then to all that stand."""
        if not len(self.roamers):
            return
        self._send_on(events.arrived[np.isin(events.arrived, self.roamers)], fresh=False)
        if self._pacer.is_due:
            with self._pacer.working():
                movers = self._sim.movers
                self._send_on(np.intersect1d(movers.ids[movers.states != MoverState.MOVING], self.roamers), fresh=True)

    def nodes(self) -> Ints:
        return core_of(self._sim.world).addressing.nodes_of(self._sim.movers.cells)

    def states(self) -> Ints:
        """The movers' states. One at rest where it can't stand counts as stuck, as it may have no way out."""
        movers = self._sim.movers
        states, ids, cells = movers.states, movers.ids, movers.cells
        for navigator, rows in self._kinds(ids[(states == MoverState.IDLE) | (states == MoverState.ARRIVED)]):
            states[rows[~navigator.is_walkable(cells[rows])]] = MoverState.STUCK
        return states

    def why_stuck(self, states: Ints) -> list[str]:
        """The reasons that a sample of the stuck movers give."""
        caught = self._sim.movers.caught
        stuck = np.setdiff1d(self._sim.movers.ids[states == MoverState.STUCK], caught)
        asked = stuck[:: len(stuck) // _ASKED_WHY + 1].tolist()
        found = {self._sim.movers.why_stuck(id) or Status.START_BLOCKED: id for id in asked}
        reasons = {status: reason for status, reason in _WHY_STUCK.items() if status in found}
        if Status.UNREACHABLE in found and (cause := self._what_stops(found[Status.UNREACHABLE])):
            reasons[Status.UNREACHABLE] += f" (one is blocked by {cause})"
        return [*reasons.values(), *["they were caught, and wait for a new order"] * bool(len(caught))]

    def state(self) -> State:
        return {"roamers": self.roamers}

    def restore(self, state: State) -> None:
        self.roamers = np.intersect1d(_saved.array(state, "roamers", np.int64, (None,)), self._sim.movers.ids)

    def _kinds(self, ids: Ints) -> Iterator[tuple[Navigator, Ints]]:
        """For each kind of walker among `ids`, its navigator and its rows in the movers' arrays."""
        if len(ids):
            chosen = np.isin(self._sim.movers.ids, ids)
            for walker, is_of_kind in self._sim.movers._by_walker():
                if len(rows := np.flatnonzero(chosen & is_of_kind)):
                    yield self._walkers.navigator_of(walker), rows

    def _what_stops(self, id: int) -> str | None:
        """It takes a search, so it is asked now and then, and never in a lazy world, where one may take seconds."""
        if self._store.is_whole and self._cause_pacer.is_due:
            movers, ((navigator, (row,)),) = self._sim.movers, self._kinds(np.array([id]))
            with self._cause_pacer.working():
                self._cause = navigator.why_unreachable(movers.cells[row], movers.goals[row])
        return self._cause

    def _land(self, middle: int | None) -> Ints:
        """Rows of cells that are joined."""
        navigator = self._walkers.navigator
        if self._store.is_whole:
            return self._store.cells_of(self.mainland())
        if middle is None or (cell := navigator.snap(self._store.cells_of(np.array(middle)))) is None:
            raise InvalidValueError("Nobody can stand in the middle of the view. Move it over some land.")
        return Clearings(navigator).around(np.array(cell))

    def _send_on(self, ids: Ints, fresh: bool) -> None:
        """Each to somewhere that it can reach."""
        movers = self._sim.movers
        for navigator, rows in self._kinds(ids):
            known = self._ranges.get(navigator)
            if known is None or (fresh and known.version != self._store.version):
                known = self._ranges[navigator] = (Islands if self._store.is_whole else Clearings)(navigator)
            sent, goals = known.goals(movers.cells[rows], self._random)
            movers.send(movers.ids[rows[sent]], goals)

    def _nodes_near(self, node: int) -> Ints:
        store = self._store
        level_index, column = divmod(node, store.columns)
        columns = columns_near(store, np.array([column]), _SQUAD_SPREAD)[0]
        if not store.is_voxel:
            return columns + node - column
        levels = np.arange(store.shape.levels)[max(level_index - _SQUAD_LEVELS, 0) : level_index + _SQUAD_LEVELS + 1]
        return (levels[:, None] * store.columns + columns).ravel()

    def _walkable_near(self, node: int) -> Ints:
        navigator, nodes = self._walkers.navigator, self._nodes_near(node)
        nodes = nodes[navigator.is_walkable(self._store.cells_of(nodes))]
        if not len(nodes):
            obstacle = navigator.why_blocked(self._store.cells_of(np.array(node)))
            raise InvalidValueError(f"Nobody can stand there: it is blocked by {obstacle}.")
        return np.asarray(nodes)

    def _spawn(self, cells: Ints, build: str | None = None) -> Ints:
        if len(self._sim.movers.ids) + len(cells) > MOST_MOVERS:
            raise LimitError(f"The sandbox holds at most {MOST_MOVERS:,} movers.")
        cell, walker = self._sim.world.cell_size, self._walkers.navigator.walker
        radius = _BODY_RADIUS * walker.width * cell if (build or self.build) == "bodies" else None
        return self._sim.movers.spawn(cells, self.speed, walker=walker, radius=radius)

    def _remove(self, ids: Ints) -> None:
        self._sim.movers.remove(ids)
        self.stop_roaming(ids)

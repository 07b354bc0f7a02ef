"""The tick."""

import functools
from collections.abc import Callable, Mapping
from functools import cached_property
from time import perf_counter
from typing import Any, Self

from orbway.base import _checks, _saved
from orbway.base._arrays import NO_INTS
from orbway.base._errors import InvalidValueError, LimitError
from orbway.base._messages import argument, keyword
from orbway.base._public import public
from orbway.base._saved import Part, State
from orbway.routing._navigator import Navigator
from orbway.routing._request import ALGORITHMS
from orbway.routing._walker import Walker
from orbway.runtime._interrupts import abandonable, interrupt_waits, uninterrupted
from orbway.runtime._locking import atomic
from orbway.runtime._threads import thread_count
from orbway.simulation._clock import GAME_TICK, LONGEST_TICK, SHORTEST_TICK, ticks_in
from orbway.simulation._forecast import FloodWatch, Forecast
from orbway.simulation._mark import Mark
from orbway.simulation._profile import Profile
from orbway.simulation._tick_events import Events, joined
from orbway.simulation.movers._marks import TrafficMark
from orbway.simulation.movers._mover_class import REFRESH_MODES
from orbway.simulation.movers._movers import Movers
from orbway.simulation.movers._state import mover_state, restore_movers
from orbway.simulation.movers._traffic import Traffic
from orbway.simulation.weather._weather import Weather
from orbway.store._chunks import ChunkStore
from orbway.water._levelling import PERIOD
from orbway.water._water import FLOWS, Water
from orbway.world._addressing import Cells
from orbway.world._climate import ROUND
from orbway.world._core import core_of
from orbway.world._hashing import WorldSummary
from orbway.world._marks import WorldMarks
from orbway.world._migration import migrated_simulation
from orbway.world._world import World, restore_world
from orbway.world._world_state import world_state

_MOST_TICKS, _MOST_FORECAST_TICKS, _MOST_READINGS = 2**60, 10**7, 5 * 10**7
_ROUNDING = 1e-9
"""Sixty calls of advance(1 / 60) must make sixty ticks, though the floats fall just short."""
_SETTINGS = ("seed", "algorithm", "refresh", "uniform_cost", "flow", "tick_seconds", "rescue", "crowding")
LONG = 160
"""Cells enough for a route to be found over the hierarchy."""
_SHORT = 8


@public
class Simulation:
    """Runs a world's weather, water and movers, in ticks of `tick_seconds`. It changes the world in place.

    The same calls give the same result on any number of `threads`. Nothing in a tick is random: `seed` is a label
    that is saved and hashed with the state, for a program that seeds its own choices from it.

    `algorithm` is how movers plan: "hpa", or "astar" for exact routes.
    `refresh` says when movers' plans learn of changed costs: "on_change", "rolling" or "never". Walls and floods
    apply at once in all three. With `uniform_cost` they plan as if all walkable cells were plain ground.
    Without `rescue`, a mover that is built on or flooded stays where it is, and is stuck.
    With `crowding`, movers are people: they slow down in a crowd, and queue where the way is narrow.

    `flow` is "cellular", which is for games and moves water in cells a tick, or "manning", which moves it in real time.

    A game has the cellular flow and `rescue` by default. A world that `is_real` has Manning's flow with open edges,
    rain that runs off, `crowding`, and no `rescue`.
    """

    def __init__(
        self,
        world: World,
        seed: int = 0,
        algorithm: str = "hpa",
        threads: int | None = None,
        *,
        refresh: str = "on_change",
        uniform_cost: bool = False,
        flow: str | None = None,
        tick_seconds: float = GAME_TICK,
        rescue: bool | None = None,
        crowding: bool | None = None,
    ) -> None:
        self._world = _checks.instance("world", world, World)
        self._seed = _checks.whole("seed", seed, 0)
        algorithm = _checks.choice("algorithm", algorithm, ALGORITHMS)
        self._threads = thread_count(threads)
        refresh, uniform = _checks.choice("refresh", refresh, REFRESH_MODES), _checks.flag("uniform_cost", uniform_cost)
        tick_seconds = _checks.number("tick_seconds", tick_seconds, SHORTEST_TICK, LONGEST_TICK)
        rescue = not world.is_real if rescue is None else _checks.flag("rescue", rescue)
        crowding = world.is_real if crowding is None else _checks.flag("crowding", crowding)
        self._traffic = Traffic(world, algorithm, self._threads, refresh, uniform, tick_seconds, rescue, crowding)
        self._movers = Movers(self._traffic)
        usual_flow = "manning" if world.is_real else "cellular"
        self._flow = flow = usual_flow if flow is None else _checks.choice("flow", flow, FLOWS)
        self._water, self._weather = self._elements(flow)
        self._profile = Profile()
        self._unreported: list[Events] = []
        self._water_rehearsed = False
        self._holds_water = False
        """Whether only the movers go on, as in an evacuation, where another simulation runs the water."""

    def __repr__(self) -> str:
        return f"<Simulation at tick {self._traffic.tick:,} of {self._world!r}>"

    def __getstate__(self) -> tuple[World, State, int]:
        return self._world, self._state(), self._threads

    def __setstate__(self, pickled: tuple[World, State, int]) -> None:
        vars(self).update(vars(self._from_state(*pickled)))

    @property
    def world(self) -> World:
        """The world that it was given, not a copy. Edit it between ticks, and water and movers respond."""
        return self._world

    @property
    def seed(self) -> int:
        """The number that it was given. It is saved and hashed with the state, and changes nothing else."""
        return self._seed

    @property
    def tick(self) -> int:
        """How many ticks have run."""
        return self._traffic.tick

    @property
    def flow(self) -> str:
        """How its water moves: "cellular", which settles in seconds as games want, or "manning", at its true speed."""
        return self._flow

    @property
    def tick_seconds(self) -> float:
        """The simulated time that one tick takes."""
        return self._traffic.tick_seconds

    @property
    def rescue(self) -> bool:
        """Whether movers are moved from where they can't stand."""
        return self._traffic.rescue

    @property
    def crowding(self) -> bool:
        """Whether movers are people, who slow down in a crowd and queue where the way is narrow."""
        return self._traffic.pacing.crowding

    @property
    def water(self) -> Water:
        """Pours water, keeps its sources and drains, and accounts for it."""
        return self._water

    @property
    def weather(self) -> Weather:
        """Sets rain and snow, and the rates at which they act. It is clear at first."""
        return self._weather

    @property
    def movers(self) -> Movers:
        """Spawns movers, gives them orders and tells where they are."""
        return self._movers

    @property
    def profile(self) -> Profile:
        """Where the ticks' time has gone. Print it for a table."""
        return self._profile

    @cached_property
    def navigator(self) -> Navigator:
        """A navigator for your own queries. It sees the current world, and never changes the simulation."""
        return Navigator(self._world)

    def step(self, ticks: int = 1) -> Events:
        """Run a number of ticks. Ctrl-C stops between two, and the next call reports the events of those that ran."""
        return self._run(_checks.whole("ticks", ticks, 0), self._traffic.remainder)

    def advance(self, seconds: float, max_ticks: int = 8) -> Events:
        """Run the ticks that fit in `seconds`, and keep the part of a tick that remains for the next call.

        Whole ticks beyond `max_ticks` are dropped, so that one slow frame doesn't slow the next.
        """
        seconds, max_ticks = _checks.number("seconds", seconds, 0), _checks.whole("max_ticks", max_ticks, 1)
        owed = min(self._traffic.remainder + seconds * (1 / self.tick_seconds), _MOST_TICKS)
        ticks = int(owed + _ROUNDING)
        return self._run(min(ticks, max_ticks), max(owed - ticks, 0.0))

    def forecast(
        self,
        seconds: float,
        walker: Walker | None = None,
        *,
        gauges: Cells | None = None,
        progress: Callable[[int], object] | None = None,
    ) -> Forecast:
        """Run the water and the weather of a copy for the ticks that cover `seconds`, and say when each cell closes.

        Nothing here changes. The water in the cells of `gauges` is recorded at every tick. `progress` is called with
        the number of ticks that have just run.
        """
        store, seconds = core_of(self._world).store, _checks.number("seconds", seconds, 0)
        walker = Walker() if walker is None else _checks.instance("walker", walker, Walker)
        _checks.callback("progress", progress)
        store.require_whole("A forecast", "Load the part that floods as a world of its own.")
        if seconds > _MOST_FORECAST_TICKS * self.tick_seconds:
            raise LimitError(
                argument("seconds")
                + f" is {seconds:g}, which takes over {_MOST_FORECAST_TICKS:,} ticks. Look less far "
                "ahead, or make the Simulation with a longer " + keyword("tick_seconds") + "."
            )
        ticks = ticks_in(seconds, self.tick_seconds)
        nodes = NO_INTS if gauges is None else core_of(self._world).addressing.select("gauges", gauges).nodes
        if ticks * len(nodes) > _MOST_READINGS:
            raise LimitError(
                argument("gauges")
                + f" has {len(nodes):,} cells, which over {ticks:,} ticks make over {_MOST_READINGS:,} "
                "readings. Give fewer, or make the Simulation with a longer " + keyword("tick_seconds") + "."
            )
        with store.lock:
            copy = Simulation(restore_world(world_state(self._world)), threads=self._threads, **self._settings())
            copy._traffic.tick = self.tick
            copy._water._restore(self._water._state())
            copy._weather._restore(self._weather._state())
        watch = FloodWatch(copy.world, walker, copy.tick, self.tick_seconds, nodes)
        done = quiet = 0
        # Once a whole round of the weather has found nothing to do, nothing ever changes again.
        while done < ticks and quiet <= ROUND:
            copy.step()
            done, quiet = done + 1, quiet + 1 if copy._water._is_idle and copy._weather._is_calm else 0
            watch.look(done * self.tick_seconds)
            if progress is not None:
                progress(1)
        if progress is not None and done < ticks:
            progress(ticks - done)
        for tick in range(done + 1 if len(nodes) else ticks, ticks + 1):
            watch.look(tick * self.tick_seconds)
        return watch.forecast()

    @atomic
    def snapshot(self) -> Mark:
        """Mark this moment, of the world too, so that `restore` can go back to it.

        It copies the movers, and of the world only what has changed since the last mark.
        """
        traffic = self._traffic
        world = self._marks.mark(NO_INTS if self._store.is_whole else traffic.patches_in_use())
        return Mark(self.tick, self._marks, world, TrafficMark(traffic), self._parts(), self._unreported)

    @atomic
    def restore(self, mark: Mark) -> None:
        """Go back, or forward, to a mark of this simulation. Marks can be restored in any order, and many times.

        It works in place: the world, its navigators and its routes stay valid, and see it as an edit.
        """
        if _checks.instance("mark", mark, Mark)._owner is not vars(self).get("_marks"):
            raise InvalidValueError(
                argument("mark") + " is of another simulation, and only the one whose snapshot() made it can restore "
                "it. To move a state between simulations, save and load it."
            )
        slots = self._marks.restore(mark._world)
        for part, state in mark._parts:
            part.put_back(state)
        self._water._expect(self._weather._rainfall())
        mark._traffic.restore(slots)
        self._unreported = list(mark._unreported)

    @atomic
    def state_hash(self) -> str:
        """A hash of everything that decides the future. Two simulations with the same hash go on alike."""
        return self._hasher(_saved.prefixed("world", self._summary.state()) | self._state(hashed=True))

    @property
    def _store(self) -> ChunkStore:
        return core_of(self._world).store

    @cached_property
    def _marks(self) -> WorldMarks:
        return WorldMarks(self._world)

    @cached_property
    def _summary(self) -> WorldSummary:
        return WorldSummary(self._world)

    @cached_property
    def _hasher(self) -> _saved.Hasher:
        return _saved.Hasher()

    def _elements(self, flow: str) -> tuple[Water, Weather]:
        traffic = self._traffic

        def now() -> float:
            return traffic.tick * traffic.tick_seconds

        water = Water(self._world, self._threads, flow, traffic.tick_seconds, now)
        return water, Weather(self._world, traffic.tick_seconds, flow == "manning", now)

    def _parts(self) -> list[Part]:
        return [Part(part._state, part._restore) for part in (self._water, self._weather)]

    @uninterrupted
    def _set_flow(self, flow: str) -> None:
        """Go on with the other flow. The water stays where it is, and starts from rest."""
        if flow == self._flow:
            return
        core_of(self._world).water.catch_up()
        water, weather = self._elements(flow)
        weather._restore(self._weather._state())
        water._works.restore(self._water._works.state())
        if (water_store := core_of(self._world).water).used:
            with water_store.changing():
                water_store.arrays.disturbed[water_store.arrays.wet] = True
        self._flow, self._water, self._weather, self._water_rehearsed = flow, water, weather, False
        # Earlier marks are of the other flow.
        vars(self).pop("_marks", None)

    def _run(self, ticks: int, remainder: float) -> Events:
        if ticks:
            self._get_ready()
        # The loop goes on where the program's own handler of Ctrl-C raises nothing.
        while ticks := self._run_until_interrupted(ticks, remainder):
            pass
        events, self._unreported = joined(self._unreported), []
        return events

    def _get_ready(self) -> None:
        """Compile and build what the next tick needs, while Ctrl-C can still end that."""
        traffic = self._traffic
        if not (self._water_rehearsed or (self._water.at_rest and self._weather._rainfall() is None)):
            rehearse_water(self._flow)
            self._water_rehearsed = True
        if traffic.has_new_orders:
            store = core_of(self._world).store
            with store.lock:
                far = traffic.kinds_with_far_searches()
            # The toy world takes locks of its own, so it is played outside this one.
            rehearse_movers(bool(far))
            if self.crowding or traffic.roster.outlooks or traffic.roster.has_departures:
                rehearse_people(bool(traffic.roster.outlooks))
            if len(traffic.roster.agents):
                rehearse_bodies()
            with store.lock:
                for kind in traffic.kinds:
                    kind.build_ahead(hierarchy=kind.number in far)
                traffic.has_new_orders = False

    @uninterrupted
    def _run_until_interrupted(self, ticks: int, remainder: float) -> int:
        """Give the number of ticks that are left."""
        self._traffic.remainder = remainder
        while ticks:
            with core_of(self._world).store.lock:
                if events := self._run_tick():
                    self._unreported.append(events)
            ticks -= 1
            if ticks and interrupt_waits():
                break
        return ticks

    def _run_tick(self) -> Events | None:
        profile, start = self._profile, perf_counter()
        self._traffic.note_edits()
        if not self._holds_water:
            lap = profile._lap("Weather", start, self._weather._step(self._traffic.tick))
            profile._lap("Water", lap, self._water._step(self._traffic.tick, self._weather._rainfall))
        events = self._traffic.step(profile)
        self._traffic.tick += 1
        profile._end_tick(start)
        return events

    def _settings(self) -> State:
        """The arguments that it was made with, except the world and the threads."""
        traffic = self._traffic
        return {
            "seed": self._seed,
            "algorithm": traffic.algorithm,
            "refresh": traffic.refresh,
            "uniform_cost": traffic.uniform,
            "flow": self._flow,
            "tick_seconds": traffic.tick_seconds,
            "rescue": traffic.rescue,
            "crowding": traffic.pacing.crowding,
        }

    def _state(self, hashed: bool = False) -> State:
        """All that isn't in the world. The water, with its springs and its ledger, is the world's."""
        return {
            **self._settings(),
            "tick": self._traffic.tick,
            "remainder": self._traffic.remainder,
            **_saved.prefixed("water", self._water._state()),
            **_saved.prefixed("weather", self._weather._state()),
            **_saved.prefixed("movers", mover_state(self._traffic, hashed)),
        }

    @classmethod
    def _from_state(cls, world: World, state: Mapping[str, Any], threads: int | None = None) -> Self:
        threads, state = thread_count(threads), migrated_simulation(state)
        with _saved.reading():
            simulation = cls(world, threads=threads, **{name: _saved.entry(state, name) for name in _SETTINGS})
            simulation._water._restore(_saved.part(state, "water"))
            known = {*simulation._state(), "water.flows"}
            _saved.refuse_unknown("entry", (key for key in state if not key.startswith("movers.")), known)
            simulation._traffic.tick = _checks.whole("tick", _saved.entry(state, "tick"), 0, _MOST_TICKS)
            simulation._traffic.remainder = _checks.number("remainder", _saved.entry(state, "remainder"), 0, 1)
        simulation._weather._restore(_saved.part(state, "weather"))
        simulation._water._expect(simulation._weather._rainfall())
        restore_movers(simulation._traffic, simulation._movers, _saved.part(state, "movers"))
        return simulation


@functools.cache
@abandonable
def rehearse_water(flow: str) -> None:
    """Compile what a first tick needs on a toy world, where Ctrl-C can end it. The real tick would make it wait."""
    toy = Simulation(World.flat(_SHORT, 1), threads=1, flow=flow)
    toy.water.add_source((0, 0), 1.0)
    for _ in range(PERIOD):
        toy._run_tick()


@functools.cache
@abandonable
def rehearse_movers(over_hierarchy: bool) -> None:
    length = LONG if over_hierarchy else _SHORT
    toy = Simulation(World.flat(length, 1), threads=1)
    toy.movers.send(toy.movers.spawn((0, 0)), (length - 1, 0))
    toy._run_tick()
    toy._run_tick()


@functools.cache
@abandonable
def rehearse_people(heeding: bool) -> None:
    toy = Simulation(World.flat(_SHORT, 1), threads=1, crowding=True)
    toy.movers.send(toy.movers.spawn((0, 0)), (_SHORT - 1, 0), closes={(1, 0): 9.0} if heeding else None)
    toy._run_tick()


@functools.cache
@abandonable
def rehearse_bodies() -> None:
    toy = Simulation(World.flat(_SHORT, 1), threads=1)
    toy.movers.send(toy.movers.spawn((0, 0), radius=0.5), (_SHORT - 1, 0))
    toy._run_tick()

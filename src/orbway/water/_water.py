"""The public face of a simulation's water."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from orbway.base import _checks, _saved
from orbway.base._arrays import Floats
from orbway.base._errors import InvalidValueError, UnknownIdError
from orbway.base._messages import argument, keyword
from orbway.base._public import public
from orbway.base._saved import State
from orbway.geometry._shape import ground_shape
from orbway.runtime._locking import atomic
from orbway.water._manning import ManningSolver
from orbway.water._pumps import Pumps
from orbway.water._rainfall import Rainfall
from orbway.water._solver import Solver
from orbway.world._addressing import Cell, Cells
from orbway.world._core import core_of
from orbway.world._world import World
from orbway.world._world_state import restore_table, table_state

FLOWS = ("cellular", "manning")
_PLAIN_ROUGHNESS, _ROUGHEST = 0.03, 10
_MOST_STEPS = 2**60


@public
class Water:
    """`Simulation.water`: pouring, sources, drains, pumps and the ledger. The water itself is the world's."""

    def __init__(self, world: World, threads: int, flow: str, tick_seconds: float) -> None:
        self._world, self._water_store, self._threads = world, core_of(world).water, threads
        self._store, self._tick_seconds = core_of(world).store, tick_seconds
        self._pumps = Pumps(self._water_store)
        self._solver: Solver | None = None
        self._manning: ManningSolver | None = None
        if flow == "manning":
            self._manning = ManningSolver(self._water_store, self._pumps, threads, tick_seconds)
            self.roughness, self._manning.open_edges = _PLAIN_ROUGHNESS, world.is_real

    @atomic
    def pour(self, cells: Cells, depth: ArrayLike, *, level: int | None = None) -> None:
        """Add `depth` metres of water to cells. It falls to the bed below; solids and doors are passed over."""
        depths = _checks.numbers("depth", depth)
        deepest = self._water_store.deepest
        _checks.refuse(
            "depth", depths, ~((depths >= 0) & (depths <= deepest)), f"it must be from 0 to {deepest:,.0f} m"
        )
        self._water_store.pour(*core_of(self._world).addressing.edit(cells, level, "depth", depths))

    def add_source(self, cell: Cell, rate: float) -> None:
        """Let `rate` cubic metres a second well up in a cell. This is `World.add_spring`."""
        self._world.add_spring(cell, rate)

    def add_drain(self, cell: Cell, rate: float | None = None) -> None:
        """Take away the water that reaches a cell: all of it, or up to `rate` cubic metres a second."""
        self._world.add_drain(cell, rate)

    def remove_source(self, cell: Cell) -> None:
        """Stop the source in a cell; its water stays. Raises `UnknownIdError` if there is none."""
        self._world.remove_spring(cell)

    def remove_drain(self, cell: Cell) -> None:
        """Close the drain in a cell. Raises `UnknownIdError` if there is none."""
        self._world.remove_drain(cell)

    @atomic
    def add_pump(self, a: Cell, b: Cell, rate: float) -> None:
        """Lift up to `rate` cubic metres a second out of cell `a` into cell `b`, in place of any such pump."""
        rate, ends = _checks.positive("rate", rate), (self._world._open_node(a, "a"), self._world._open_node(b, "b"))
        if ends[0] == ends[1]:
            raise InvalidValueError(f"a and b are both {self._named(ends[0])}, but a pump joins two cells.")
        self._pumps.set(ends, rate)

    @atomic
    def remove_pump(self, a: Cell, b: Cell) -> None:
        """Take away the pump that lifts from cell `a` into cell `b`. Raises `UnknownIdError` if there is none."""
        addressing = core_of(self._world).addressing
        ends = addressing.node("a", a), addressing.node("b", b)
        if ends not in self._pumps.rates:
            raise UnknownIdError(f"There is no pump from {self._named(ends[0])} to {self._named(ends[1])}.")
        self._pumps.set(ends, None)

    @property
    def pumps(self) -> dict[tuple[tuple[int, ...], tuple[int, ...]], float]:
        """The most cubic metres a second of every pump, by the cells that it lifts from and to."""
        cell_of = self._world._cell_of
        return dict(sorted(((cell_of(a), cell_of(b)), rate) for (a, b), rate in self._pumps.rates.items()))

    @property
    def roughness(self) -> Any:
        """Manning's n: one number, or a grid shaped like the ground, which is read-only. Assign a new one."""
        self._in_real_time("roughness")
        return self._roughness if self._roughness.ndim else float(self._roughness)

    @roughness.setter
    @atomic
    def roughness(self, roughness: ArrayLike) -> None:
        solver, store = self._in_real_time("roughness"), self._store
        values = np.array(_checks.numbers("roughness", roughness))
        good = (values > 0) & (values <= _ROUGHEST)
        if values.ndim:
            store.require_whole("A grid of roughness", "Give one number.")
            if values.shape != (shape := ground_shape(store.shape)):
                raise InvalidValueError(
                    argument("roughness") + f" has shape {values.shape}, but must be one number or a grid of {shape}."
                )
            holes = np.isnan(store.to_grid(store.ground)) & ~good
            values[holes], good = _PLAIN_ROUGHNESS, good | holes
        allowed = f"Manning's n is above 0 and at most {_ROUGHEST}: about 0.013 for concrete and 0.1 for forest"
        _checks.refuse("roughness", values, ~good, allowed)
        solver.set_roughness(store.from_grid(values) if values.ndim else values)
        values.flags.writeable = False
        self._roughness: Floats = values

    @property
    def open_edges(self) -> bool:
        """Whether water under the sky leaves at the edges of a flat world and into holes, as it does on real ground.

        Otherwise they are walls.
        """
        return self._manning is not None and self._manning.open_edges

    @open_edges.setter
    @atomic
    def open_edges(self, is_open: bool) -> None:
        if _checks.flag("open_edges", is_open) != self.open_edges:
            solver = self._in_real_time("open_edges")
            solver.open_edges = bool(is_open)
            self._water_store.arrays.disturbed[solver.holding_water()] = True

    def velocity(self, cells: Cells | None = None, *, level: int | None = None) -> Any:
        """Metres a second, in the axes of `World.position`, averaged over the depth. It is 0 under a roof."""
        solver = self._in_real_time("velocity")
        with self._store.lock:
            chosen = core_of(self._world).addressing.select("cells", cells, level)
            return chosen.result(solver.velocities(chosen.nodes))

    @property
    def sources(self) -> dict[tuple[int, ...], float]:
        """The cubic metres a second of every source, by cell."""
        return self._world.springs

    @property
    def drains(self) -> dict[tuple[int, ...], float]:
        """The most cubic metres a second of every drain, by cell; inf for one that takes everything."""
        return self._world.drains

    @property
    def volume(self) -> int:
        """All the world's water, in whole units. On a lazy world, that beyond its untouched sea."""
        return self._water_store.volume

    @property
    def unit(self) -> float:
        """The cubic metres in one unit of volume."""
        return self._water_store.unit

    @property
    def ledger(self) -> dict[str, int]:
        """The units that came in, or below 0 went out, by each way. They add up to `volume` exactly."""
        return dict(self._water_store.ledger)

    @property
    def at_rest(self) -> bool:
        """Whether all water has settled, so that nothing moves until something disturbs it."""
        if not self._water_store.used:
            return True
        arrays = self._water_store.arrays
        return not (arrays.awake.any() or arrays.uneven.any() or arrays.disturbed.any())

    def _in_real_time(self, name: str) -> ManningSolver:
        if self._manning is None:
            raise InvalidValueError(
                f"{name} needs water that runs in real time. Make the Simulation with "
                + keyword("flow", "manning")
                + "."
            )
        return self._manning

    def _named(self, node: int) -> tuple[int, ...]:
        return tuple(map(int, self._world._cell_of(node)))

    @property
    def _is_idle(self) -> bool:
        """Whether only the weather or an edit could move any water."""
        return not (self._water_store.springs or self._pumps.rates) and self.at_rest

    def _step(self, tick: int, rainfall: Rainfall | None) -> int:
        """Advance one tick, and return the number of cells visited."""
        if rainfall is None and self._is_idle:
            return 0
        if self._manning is not None:
            return self._manning.run(tick, rainfall)
        if self._solver is None:
            self._solver = Solver(self._water_store, self._pumps, self._threads, self._tick_seconds)
        return self._solver.step()

    def _state(self) -> State:
        """All that isn't the world's."""
        state = table_state("pumps", self._store, self._pumps.rates, 2) if self._pumps.rates else {}
        if self._manning is not None:
            state |= {"roughness": self.roughness, "open_edges": self.open_edges, **self._manning.state()}
        return state

    def _restore(self, state: Mapping[str, Any]) -> None:
        """In place of what it holds, since a mark is restored through this too."""
        pumps = restore_table("pumps", self._world, state, 2) if "pumps.cells" in state else []
        if (rates := {(a, b): _checks.positive("pumps", rate) for (a, b), rate in pumps}) != self._pumps.rates:
            self._pumps.rates = rates
            self._water_store.taps_version += 1
        if self._manning is not None:
            if not _saved.is_same({"n": _saved.entry(state, "roughness")}, {"n": self.roughness}):
                self.roughness = state["roughness"]
            self._manning.open_edges = _checks.flag("open_edges", _saved.entry(state, "open_edges"))
            self._manning.restore(state, _checks.whole("steps", _saved.entry(state, "steps"), 0, _MOST_STEPS))

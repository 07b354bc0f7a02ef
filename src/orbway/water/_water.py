"""The public face of a simulation's water."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from orbway.base import _checks, _saved
from orbway.base._arrays import Floats, Ints, read_only
from orbway.base._errors import InvalidTypeError, InvalidValueError, UnknownIdError
from orbway.base._messages import argument, keyword
from orbway.base._public import public
from orbway.base._saved import State
from orbway.geometry._shape import ground_shape
from orbway.runtime._locking import atomic
from orbway.water._manning import ManningFlow
from orbway.water._rainfall import NO_RAINFALL, Rainfall
from orbway.water._series import VALUE, checked_series, is_series, steady, value_at
from orbway.water._solver import CellularFlow, Flow
from orbway.water._works import MOST, Works
from orbway.world._addressing import Cell, Cells
from orbway.world._core import core_of
from orbway.world._world import World
from orbway.world.water_state._spans import is_open

FLOWS = ("cellular", "manning")
_PLAIN_ROUGHNESS, _ROUGHEST = 0.03, 10
_LARGEST_CULVERT = 1000


@public
class Water:
    """`Simulation.water`: pouring, sources, drains, works and the ledger. The water itself is the world's.

    A series is (seconds, value) pairs, counted from the call. It is linear between them, and held past the ends.
    """

    def __init__(self, world: World, threads: int, flow: str, tick_seconds: float, now: Callable[[], float]) -> None:
        self._world, self._water_store, self._store = world, core_of(world).water, core_of(world).store
        self._works, self._now = Works(world), now
        self._manning: ManningFlow | None = None
        if flow == "manning":
            self._manning = ManningFlow(
                self._water_store, self._works, threads, tick_seconds, world.gravity, world.is_real
            )
            self._set_roughness(_PLAIN_ROUGHNESS)
        self._flow: Flow = self._manning or CellularFlow(self._water_store, self._works, threads, tick_seconds)

    @atomic
    def pour(self, cells: Cells, depth: ArrayLike, *, level: int | None = None) -> None:
        """Add `depth` metres of water to cells. It falls to the bed below; solids and doors are passed over."""
        depths = _checks.numbers("depth", depth)
        deepest = self._water_store.deepest
        _checks.refuse(
            "depth", depths, ~((depths >= 0) & (depths <= deepest)), f"it must be from 0 to {deepest:,.0f} m"
        )
        self._water_store.pour(*core_of(self._world).addressing.edit(cells, level, "depth", depths))

    @atomic
    def add_source(self, cell: Cell | Cells, rate: float | ArrayLike) -> None:
        """Let `rate` cubic metres a second well up in a cell, in place of any source there. Several cells share it.

        `rate` is a number or a series. With a number, the sources are the world's springs.
        """
        works, water_store = self._works, self._water_store
        series = checked_series("rate", rate, self._now(), 0, MOST) if is_series(rate) else None
        total = _checks.positive("rate", rate) if series is None else 0.0
        nodes = self._open_nodes("cell", cell)
        water_store.set_taps(water_store.springs, nodes, total / len(nodes) if series is None else None)
        if series is not None or works.hydrographs:
            shared = None if series is None else series[:, :2] / (1, len(nodes))
            works.set(
                works.hydrographs, nodes, None if shared is None else checked_series("rate", shared, 0.0, 0, MOST)
            )

    @atomic
    def set_stage(self, cells: Cell | Cells, height: float | ArrayLike | None) -> None:
        """Keep the surface in cells at a `height` in metres, a number or a series: a tide, a surge or a lake.

        They give and take what that needs, which the ledger has as "stages". None lets them go.
        """
        if is_series(height):
            series: Floats | None = checked_series("height", height, self._now(), -MOST, MOST)
        else:
            series = None if height is None else steady(_checks.number("height", height, -MOST, MOST))
        nodes = self._nodes("cells", cells) if series is None else self._open_nodes("cells", cells)
        if series is not None:
            peak, lowest = series[:, VALUE].max(), self._store.elevations_of(np.array(nodes)).min()
            if peak - lowest > (deepest := self._water_store.deepest):
                raise InvalidValueError(
                    argument("height") + f" reaches {peak:g}, over ground at {lowest:g} m, but water is at most "
                    f"{deepest:,.0f} m deep."
                )
            sea, columns = self._water_store.endless_sea, np.array(nodes) % self._store.columns
            if sea is not None and peak > sea and self._water_store.in_sea(columns, self._world.is_real).all():
                raise InvalidValueError(
                    "A lazy world's sea keeps its level, so it can carry no tide or surge. Load the coast whole, with "
                    + argument("bounds")
                    + "."
                )
        self._works.set(self._works.stages, nodes, series)

    def add_drain(self, cell: Cell, rate: float | None = None) -> None:
        """Take away the water that reaches a cell: all of it, or up to `rate` cubic metres a second."""
        self._world.add_drain(cell, rate)

    @atomic
    def remove_source(self, cell: Cell | Cells) -> None:
        """Stop the sources in cells; their water stays. Raises `UnknownIdError` if there is none."""
        nodes, springs, hydrographs = self._nodes("cell", cell), self._water_store.springs, self._works.hydrographs
        if not any(node in springs or node in hydrographs for node in nodes):
            where = f"cell {self._named(nodes[0])}" if len(nodes) == 1 else "these cells"
            raise UnknownIdError(f"There is no spring in {where}.")
        self._water_store.set_taps(springs, nodes, None)
        self._works.set(hydrographs, nodes, None)

    def remove_drain(self, cell: Cell) -> None:
        """Close the drain in a cell. Raises `UnknownIdError` if there is none."""
        self._world.remove_drain(cell)

    @atomic
    def add_pump(self, a: Cell, b: Cell, rate: float) -> None:
        """Lift up to `rate` cubic metres a second out of cell `a` into cell `b`, in place of any such pump."""
        rate = _checks.positive("rate", rate)
        self._works.set(self._works.pumps, [self._ends("pump", a, b)], rate)

    @atomic
    def remove_pump(self, a: Cell, b: Cell) -> None:
        """Take away the pump that lifts from cell `a` into cell `b`. Raises `UnknownIdError` if there is none."""
        addressing = core_of(self._world).addressing
        ends = addressing.node("a", a), addressing.node("b", b)
        if ends not in self._works.pumps:
            raise UnknownIdError(f"There is no pump from {self._named(ends[0])} to {self._named(ends[1])}.")
        self._works.set(self._works.pumps, [ends], None)

    @atomic
    def add_culvert(self, a: Cell, b: Cell, width: float, height: float) -> None:
        """Join the bottoms of two cells by a concrete box of so many metres, in place of any earlier one.

        Water runs through it either way, as fast as its inlet or its barrel allows.
        """
        size = tuple(
            _checks.number(name, _checks.positive(name, metres), 0, _LARGEST_CULVERT)
            for name, metres in (("width", width), ("height", height))
        )
        self._works.set(self._works.culverts, [self._in_order(self._ends("culvert", a, b))], size)

    @atomic
    def remove_culvert(self, a: Cell, b: Cell) -> None:
        """Block the culvert between two cells. Raises `UnknownIdError` if there is none."""
        addressing = core_of(self._world).addressing
        ends = self._in_order((addressing.node("a", a), addressing.node("b", b)))
        if ends not in self._works.culverts:
            raise UnknownIdError(f"There is no culvert between {self._named(ends[0])} and {self._named(ends[1])}.")
        self._works.set(self._works.culverts, [ends], None)

    @property
    def pumps(self) -> dict[tuple[tuple[int, ...], tuple[int, ...]], float]:
        """The most cubic metres a second of every pump, by the cells that it lifts from and to."""
        return self._by_ends(self._works.pumps)

    @property
    def culverts(self) -> dict[tuple[tuple[int, ...], tuple[int, ...]], tuple[float, float]]:
        """The width and the height of every culvert, by its two cells, the lesser first."""
        return self._by_ends(self._works.culverts)

    @property
    def stages(self) -> dict[tuple[int, ...], float]:
        """The present height of every stage, by cell."""
        return self._world._taps(self._values_now(self._works.stages))

    @property
    def roughness(self) -> Any:
        """Manning's n: one number, or a grid shaped like the ground, which is read-only. Assign a new one."""
        self._in_real_time("roughness")
        return self._roughness if self._roughness.ndim else float(self._roughness)

    @roughness.setter
    @atomic
    def roughness(self, roughness: ArrayLike) -> None:
        self._set_roughness(roughness, self._water_store.catch_up)

    def _set_roughness(self, roughness: ArrayLike, once_checked: Callable[[], None] = lambda: None) -> None:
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
        once_checked()
        solver.frames.set_roughness(store.from_grid(values) if values.ndim else values)
        self._roughness: Floats = read_only(values)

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
            self._water_store.catch_up()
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
        """The cubic metres a second of every source at present, by cell."""
        rates = self._values_now(self._works.hydrographs)
        rates |= {node: rate + rates.get(node, 0.0) for node, rate in self._water_store.springs.items()}
        return self._world._taps(rates)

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

    def _in_real_time(self, name: str) -> ManningFlow:
        if self._manning is None:
            raise InvalidValueError(
                f"{name} needs water that runs in real time. Make the Simulation with "
                + keyword("flow", "manning")
                + "."
            )
        return self._manning

    def _named(self, node: int) -> tuple[int, ...]:
        return tuple(map(int, self._world._cell_of(node)))

    def _nodes(self, name: str, cells: Cell | Cells) -> list[int]:
        if cells is None:
            raise InvalidTypeError(argument(name) + " is None. For every cell, pass np.ones(world.shape, bool).")
        nodes: Ints = core_of(self._world).addressing.select(name, cells).nodes
        if not len(nodes):
            raise InvalidValueError(argument(name) + " names no cell.")
        return list(dict.fromkeys(nodes.tolist()))

    def _open_nodes(self, name: str, cells: Cell | Cells) -> list[int]:
        """Solids, doors and holes are passed over, unless that leaves none."""
        nodes = self._nodes(name, cells)
        found = [node for node in nodes if is_open(self._store.terrain, node)]
        return found or [self._world._open_node(self._named(nodes[0]), name)]

    def _ends(self, kind: str, a: Cell, b: Cell) -> tuple[int, int]:
        ends = self._world._open_node(a, "a"), self._world._open_node(b, "b")
        if ends[0] == ends[1]:
            raise InvalidValueError(f"a and b are both {self._named(ends[0])}, but a {kind} joins two cells.")
        return ends

    def _in_order(self, ends: tuple[int, int]) -> tuple[int, int]:
        return ends if self._named(ends[0]) < self._named(ends[1]) else (ends[1], ends[0])

    def _by_ends(self, table: dict[tuple[int, int], Any]) -> dict[tuple[tuple[int, ...], tuple[int, ...]], Any]:
        cell_of = self._world._cell_of
        return dict(sorted(((cell_of(a), cell_of(b)), value) for (a, b), value in table.items()))

    def _values_now(self, table: dict[int, Floats]) -> dict[int, float]:
        return {node: float(value_at(series, self._now())) for node, series in table.items()}

    @property
    def _is_idle(self) -> bool:
        """Whether only the weather or an edit could move any water."""
        return not self._works.drives_water and self.at_rest

    def _step(self, tick: int, rainfall: Callable[[], Rainfall | None]) -> int:
        """Advance one tick, and return the number of cells visited."""
        if self._manning is not None and self._manning.waits(tick):
            return 0
        falling = rainfall()
        return 0 if falling is None and self._is_idle else self._flow.step(tick, falling)

    def _expect(self, rainfall: Rainfall | None) -> None:
        """After a restore: the weather of the ticks that it is behind."""
        if self._manning is not None:
            self._manning.frames.rainfall = rainfall or NO_RAINFALL

    def _state(self) -> State:
        """All that isn't the world's."""
        settings = {} if self._manning is None else {"roughness": self.roughness, "open_edges": self.open_edges}
        return self._works.state() | settings | self._flow.state()

    def _restore(self, state: Mapping[str, Any]) -> None:
        """In place of what it holds, since a mark is restored through this too."""
        self._works.restore(state)
        if self._manning is not None:
            if not _saved.is_same({"n": _saved.entry(state, "roughness")}, {"n": self.roughness}):
                self._set_roughness(state["roughness"])
            self._manning.open_edges = _checks.flag("open_edges", _saved.entry(state, "open_edges"))
        self._flow.restore(state)

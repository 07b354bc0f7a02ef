"""The public face of a simulation's water."""

from numpy.typing import ArrayLike

from orbway import _checks
from orbway._locking import atomic
from orbway.water._solver import Solver
from orbway.world._addressing import Cell, Cells
from orbway.world._core import core_of
from orbway.world._world import World


class Water:
    """`Simulation.water`: pouring, sources, drains and the ledger. The water itself is the world's."""

    def __init__(self, world: World, threads: int, tick_seconds: float) -> None:
        self._world, self._water_store, self._threads = world, core_of(world).water, threads
        self._store, self._tick_seconds = core_of(world).store, tick_seconds
        self._solver: Solver | None = None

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

    def _step(self) -> int:
        """Advance one tick, and return the number of cells visited."""
        if not self._water_store.springs and self.at_rest:
            return 0
        if self._solver is None:
            self._solver = Solver(self._water_store, self._threads, self._tick_seconds)
        return self._solver.step()

"""The part of World that opens and closes ways across its cells."""

from collections.abc import Mapping

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import Ints
from orbway.base._errors import InvalidTypeError, InvalidValueError
from orbway.runtime._locking import atomic
from orbway.store._links import Link
from orbway.store._zones import Masks, cells_to_masks
from orbway.world import _between
from orbway.world._addressing import Cell, Cells
from orbway.world._world_cells import WorldCells
from orbway.world._zones import ZoneCells, checked_zone_name, remove_zone


class WorldWays(WorldCells):
    """Links, fences and zones."""

    @atomic
    def add_link(self, a: Cell, b: Cell, cost: float, both_ways: bool = True) -> Link:
        """Join two cells by a step that costs `cost` metres of plain ground, in place of any earlier link.

        It can be used while both cells are walkable.
        """
        both_ways = _checks.flag("both_ways", both_ways)
        ends = self._link_ends(a, b)
        _between.add_link(self._store, *ends, cost, both_ways)
        return self._link(*ends, both_ways)

    @atomic
    def remove_link(self, a: Cell | Link, b: Cell | None = None, both_ways: bool = True) -> None:
        """Remove the link between two cells, or one that `add_link` returned."""
        if isinstance(a, Link):
            a, b, _, both_ways = a
        if b is None:
            raise InvalidTypeError("b is missing: remove_link takes two cells, or a Link.")
        _between.remove_link(self._store, *self._link_ends(a, b), _checks.flag("both_ways", both_ways))

    @property
    def links(self) -> list[Link]:
        """Every link, in the order of their cells."""
        costs = self._store.links.costs
        found = [self._link(a, b, costs.get((b, a)) == cost) for (a, b), cost in costs.items()]
        return sorted(link for link in found if not link.both_ways or link.a < link.b)

    @atomic
    def add_fence(self, a: Cells, b: Cells) -> None:
        """Stop walkers between two cells that share a side, or between each of many pairs. Water passes."""
        _between.set_fences(self._store, *self._fence_ends(a, b), True)

    @atomic
    def remove_fence(self, a: Cells, b: Cells) -> None:
        """Take down the fence between two cells, or between each of many pairs."""
        _between.set_fences(self._store, *self._fence_ends(a, b), False)

    @property
    def fences(self) -> list[tuple[tuple[int, ...], tuple[int, ...]]]:
        """The two cells at every fence, the lesser first, in the order of their cells."""
        named = self._addressing.named
        pairs = [(named(a), named(b)) for a, b in self._store.cells_of(_between.fenced_pairs(self._store))]
        return sorted({(min(pair), max(pair)) for pair in pairs})

    @atomic
    def add_zone(self, name: str, cells: Cells, *, level: int | None = None) -> None:
        """Add cells to the zone of this name, which walkers may `avoid`. A cell may be in many zones."""
        self._store.write_zone(checked_zone_name("name", name), self._zone_masks(cells, level), True)

    @atomic
    def remove_zone(self, name: str, cells: Cells | None = None, *, level: int | None = None) -> None:
        """Take cells out of a zone, or with none remove it all. A zone goes with its last cell."""
        if cells is None and level is not None:
            raise InvalidValueError("level is given without cells. To clear a level, pass np.ones(world.shape, bool).")
        remove_zone(self._store, name, None if cells is None else self._zone_masks(cells, level))

    @property
    def zones(self) -> Mapping[str, list[tuple[int, ...]]]:
        """The cells of each zone, by its name. Both are in order."""
        with self._store.lock:
            return ZoneCells(self._store)

    def _zone_masks(self, cells: Cells, level: int | None) -> Masks:
        return cells_to_masks(self._store.shape, np.atleast_2d(self._addressing.rows("cells", cells, level)))

    def _fence_ends(self, a: Cells, b: Cells) -> tuple[Ints, Ints]:
        firsts, seconds = (np.atleast_2d(self._addressing.rows(name, cells)) for name, cells in (("a", a), ("b", b)))
        if len(firsts) != len(seconds):
            raise InvalidValueError(f"a has {len(firsts)} cells and b has {len(seconds)}, but they must pair up.")
        nodes = self._select(np.concatenate([firsts, seconds]), None).nodes
        return nodes[: len(firsts)], nodes[len(firsts) :]

    def _link_ends(self, a: Cell, b: Cell) -> tuple[int, int]:
        first, second = self._addressing.node("a", a), self._addressing.node("b", b)
        if self.is_lazy:
            # Selecting them together keeps it from dropping one end to load the other.
            first, second = self._select([a, b], None).nodes.tolist()
        return first, second

    def _link(self, a: int, b: int, both_ways: bool) -> Link:
        first, second = map(self._addressing.named, self._store.cells_of(np.array([a, b])))
        return Link(first, second, self._store.links.costs[a, b], both_ways)

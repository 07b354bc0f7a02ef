"""What a simulation adds to its world's springs and drains: hydrographs, stages, pumps and culverts."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from orbway.base import _checks, _saved
from orbway.base._arrays import Floats, read_only
from orbway.base._errors import DamagedStateError
from orbway.base._saved import State
from orbway.geometry._shape import cells_to_surface_points, distance_between
from orbway.store._layout import CHUNK
from orbway.water._series import SUM, VALUE, saved_series, steady
from orbway.water._taps import CONDUIT, DRAIN, SPRING, STAGE, TAP, Taps
from orbway.world._core import core_of
from orbway.world._world import World
from orbway.world._world_state import restore_table, table_state

MOST = 1e15
"""Of any value in a series."""
_FASTEST = 1e15
"""Units a second, which fill any span in the shortest tick."""
_UNIT_RATE = steady(1)


class Works:
    """The tables are by node, or by the nodes of two ends. Change them through `set`."""

    def __init__(self, world: World) -> None:
        self._world, self._water_store, self._store = world, core_of(world).water, core_of(world).store
        self.hydrographs: dict[int, Floats] = {}
        """The series of each cell's cubic metres a second. Cells that share one have the same array."""
        self.stages: dict[int, Floats] = {}
        self.pumps: dict[tuple[int, int], float] = {}
        """Cubic metres a second."""
        self.culverts: dict[tuple[int, int], tuple[float, float]] = {}
        """Widths and heights."""
        self._state: State | None = None

    @property
    def drives_water(self) -> bool:
        """Whether any may move water that is at rest."""
        return bool(self._water_store.springs or self.hydrographs or self.stages or self.pumps)

    def set(self, table: dict[Any, Any], keys: list[Any], value: Any) -> None:
        """Put in some of a kind, or with None take them out."""
        self._water_store.set_taps(table, keys, value)
        self._state = None

    def taps(self) -> Taps:
        """These and the world's, for kernels."""
        water_store, store, unit = self._water_store, self._store, self._water_store.unit
        knots, places, rows = [_UNIT_RATE], {}, []
        for kind, rates in (SPRING, water_store.springs), (DRAIN, water_store.drains):
            rows += [(kind, node, 0, 1, min(rate / unit, _FASTEST), 1) for node, rate in rates.items()]
        end = 1
        for kind, table in (SPRING, self.hydrographs), (STAGE, self.stages):
            for node, series in table.items():
                if id(series) not in places:
                    places[id(series)] = end, end + len(series), 1 / unit, series[:, VALUE].max()
                    knots.append(series)
                    end += len(series)
                rows.append((kind, node, *places[id(series)]))
        taps = np.array(rows, TAP)
        patches = store.patches_of(taps["node"])
        order = np.lexsort((taps["kind"], taps["node"] // store.columns, taps["node"] % CHUNK, store.key[patches]))
        by_patch = np.zeros((store.patches, 2), np.int32)
        found, first, count = np.unique(patches[order], return_index=True, return_counts=True)
        by_patch[found] = np.stack([first, first + count], 1)
        left = np.zeros(len(taps), np.int64)
        return Taps(taps[order], np.concatenate(knots), by_patch, left, self._conduits(), self._world.gravity, unit)

    def state(self) -> State:
        if self._state is None:
            store = self._store
            state: State = {}
            for name, table in ("hydrographs", self.hydrographs), ("stages", self.stages):
                state |= _saved.prefixed(name, self._series_state(table)) if table else {}
            state |= table_state("pumps", store, self.pumps, 2) if self.pumps else {}
            for index, name in enumerate(("widths", "heights") if self.culverts else ()):
                state |= table_state(
                    f"culverts.{name}", store, {at: size[index] for at, size in self.culverts.items()}, 2
                )
            self._state = {key: read_only(array) for key, array in state.items()}
        return self._state

    def restore(self, state: Mapping[str, Any]) -> None:
        """In place of what it holds."""
        own = {key: state[key] for key in state if key.startswith(("hydrographs.", "stages.", "pumps.", "culverts."))}
        if _saved.is_same(own, self.state()):
            return

        def pairs(name: str) -> dict[tuple[int, int], float]:
            table = restore_table(name, self._world, own, 2) if f"{name}.cells" in own else []
            return {(a, b): _checks.positive(name, value) for (a, b), value in table}

        self.hydrographs = self._saved_series(_saved.part(own, "hydrographs"), 0)
        self.stages = self._saved_series(_saved.part(own, "stages"), -MOST)
        self.pumps, widths, heights = pairs("pumps"), pairs("culverts.widths"), pairs("culverts.heights")
        if widths.keys() != heights.keys():
            raise DamagedStateError("culverts has widths and heights for different cells.")
        self.culverts = {ends: (width, heights[ends]) for ends, width in widths.items()}
        self._water_store.taps_version, self._state = self._water_store.taps_version + 1, None

    def _conduits(self) -> Any:
        store, unit = self._store, self._water_store.unit
        rows = [(*ends, min(rate / unit, _FASTEST), 0, 0, 0) for ends, rate in self.pumps.items()]
        conduits = np.array(rows + [(*ends, 0, *size, 0) for ends, size in self.culverts.items()], CONDUIT)
        a, b = store.cells_of(conduits["a"]), store.cells_of(conduits["b"])
        points = (tuple(cells_to_surface_points(store.shape, cells).T) for cells in (a, b))
        conduits["length"] = distance_between(store.shape, *points)
        return conduits[np.lexsort((*b.T, *a.T))]

    def _series_state(self, table: dict[int, Floats]) -> State:
        """Each cell has the number of its series, from 1, in the order of the first cells that have them."""
        numbers: dict[bytes, int] = {}
        nodes = np.array(list(table))
        in_order = nodes[np.argsort(self._store.lasting_numbers(nodes))].tolist()
        contents = {id(series): series[:, :SUM].tobytes() for series in table.values()}
        by_node = {node: numbers.setdefault(contents[id(table[node])], len(numbers) + 1) for node in in_order}
        pairs = [np.frombuffer(content).reshape(-1, 2) for content in numbers]
        ends = np.cumsum([len(each) for each in pairs], dtype=np.int64)
        return table_state("of", self._store, by_node, 1) | {"knots": np.concatenate(pairs), "ends": ends}

    def _saved_series(self, state: Mapping[str, Any], low: float) -> dict[int, Floats]:
        if not state:
            return {}
        ends = _saved.array(state, "ends", np.int64, (None,), 1, math.inf).tolist()
        series = [saved_series(state, "knots", slice(*rows), low, MOST) for rows in zip([0, *ends], ends, strict=False)]
        table = restore_table("of", self._world, state, 1)
        return {
            node: series[_checks.whole("a series' number", number, 1, len(series)) - 1] for (node,), number in table
        }

"""The route that the user asked for, kept up with the terrain."""

import time
from typing import Any

import numpy as np

from orbway._arrays import Array
from orbway.routing._navigator import Navigator
from orbway.viewer._pacer import Pacer
from orbway.viewer._stage import Stage
from orbway.world._core import core_of

ALGORITHMS = ("hpa", "astar")
_WALKING_SPEED = 1.4


class Trip:
    def __init__(self, navigator: Navigator, stage: Stage) -> None:
        self._navigator, self._stage, self._store = navigator, stage, core_of(navigator.world).store
        self._ends: list[int] = []
        self._algorithm = ALGORITHMS[0]
        self._version, self._pacer = -1, Pacer()
        self.revision = 0
        self.report: dict[str, Any] = {}
        self.arrays: dict[str, Array] = {}

    def choose_end(self, node: int) -> None:
        """Set the goal if there is a start alone, or else begin a new route."""
        self.set_ends([*self._ends, node] if len(self._ends) == 1 else [node])

    def set_ends(self, nodes: list[int]) -> None:
        self._ends, self._version = nodes, -1
        self._pacer.hurry()

    def set_algorithm(self, algorithm: str) -> None:
        self._algorithm = algorithm
        self.set_ends(self._ends)

    def refresh(self) -> None:
        version = self._store.version
        if version == self._version or not self._pacer.is_due or (self._version >= 0 and not self._ends):
            return
        asked_anew = self._version < 0
        self._version = version
        with self._pacer.working():
            report, arrays = self._search()
        same_way = all(np.array_equal(points, self.arrays.get(name, ())) for name, points in arrays.items())
        if asked_anew or not same_way or any(report.get(key) != self.report.get(key) for key in ("status", "cost")):
            self.report, self.arrays = report, arrays
            self.revision += 1

    def _search(self) -> tuple[dict[str, Any], dict[str, Array]]:
        world, cells = self._navigator.world, self._store.cells_of(np.array(self._ends, np.int64))
        nowhere = np.empty((0, 3), np.float32)
        ends = np.column_stack([self._stage.points(world.position(cells)), np.arange(len(cells))])
        arrays = {"ends": np.nan_to_num(ends).astype(np.float32), "raw": nowhere, "smooth": nowhere}
        report: dict[str, Any] = {"algorithm": self._algorithm, "ends": cells.tolist(), "status": None}
        if len(cells) < 2:
            return report, arrays
        # The navigator takes in the edits first, so that the time shown is that of the search.
        self._navigator.reachable(*cells)
        if self._algorithm == "hpa":
            self._navigator._rebuild_counts()
        started = time.perf_counter()
        route = self._navigator.route(cells[0], cells[1], algorithm=self._algorithm)
        report |= {"status": route.status.name, "seconds": time.perf_counter() - started, "expanded": route.expanded}
        if not route:
            return report | {"blocked": next(filter(None, map(self._navigator.why_blocked, cells)), None)}, arrays
        report |= {"cost": route.cost, "smoothCost": route.smooth_cost, "length": route.length, "climb": route.climb}
        report["walk"] = route.smooth_cost / _WALKING_SPEED
        arrays["raw"] = self._stage.points(route.positions)
        arrays["smooth"] = self._stage.points(route.sample(0.4 * world.cell_size), evened=True)
        return report, arrays

"""The route that the user asked for, kept up with the terrain."""

import time
from typing import Any

import numpy as np

from orbway._arrays import Array
from orbway.routing._query import Status
from orbway.routing._route import Route, time_cost
from orbway.routing._walker import WALKING_SPEED
from orbway.viewer._pacer import Pacer
from orbway.viewer._stage import Stage
from orbway.viewer._walkers import Walkers
from orbway.world._core import core_of

ALGORITHMS = ("hpa", "astar")
_SAMPLE_CELLS = 0.4
_NEWS = ("status", "cost", "reason")
_APART = "No way joins the start and the goal. The Islands overlay shows what each can reach."


class Trip:
    def __init__(self, walkers: Walkers, stage: Stage) -> None:
        self._walkers, self._stage, self._store = walkers, stage, core_of(walkers.navigator.world).store
        self.ends: list[int] = []
        self.algorithm = ALGORITHMS[0]
        self._version, self._pacer = -1, Pacer()
        self.revision = 0
        self.report: dict[str, Any] = {}
        self.arrays: dict[str, Array] = {}

    def choose_end(self, node: int) -> None:
        """Set the goal if there is a start alone that can be stood on, or else begin a new route."""
        wants_goal = len(self.ends) == 1 and self._why_blocked() is None
        self.set_ends([*self.ends, node] if wants_goal else [node])

    def set_ends(self, nodes: list[int]) -> None:
        self.ends, self._version = nodes, -1
        self._pacer.hurry()

    def set_algorithm(self, algorithm: str) -> None:
        self.algorithm = algorithm
        self.set_ends(self.ends)

    def refresh(self) -> None:
        version = self._store.version
        if version == self._version or not self._pacer.is_due or (self._version >= 0 and not self.ends):
            return
        asked_anew = self._version < 0
        self._version = version
        with self._pacer.working():
            report, arrays = self._search()
        same_way = all(np.array_equal(points, self.arrays.get(name, ())) for name, points in arrays.items())
        if asked_anew or not same_way or any(report.get(key) != self.report.get(key) for key in _NEWS):
            self.report, self.arrays = report, arrays
            self.revision += 1

    def _why_blocked(self) -> str | None:
        for role, node in zip(("start", "goal"), self.ends, strict=False):
            if obstacle := self._walkers.navigator.why_blocked(self._store.cells_of(np.array(node))):
                return f"The {role} is blocked by {obstacle}."
        return None

    def _search(self) -> tuple[dict[str, Any], dict[str, Array]]:
        navigator, stage, nodes = self._walkers.navigator, self._stage, np.array(self.ends, np.int64)
        cells, nowhere, blocked = self._store.cells_of(nodes), np.empty((0, 4), np.float32), self._why_blocked()
        arrays = {"ends": stage.marks_at(nodes, np.arange(len(nodes))), "raw": nowhere, "smooth": nowhere}
        report: dict[str, Any] = {"algorithm": self.algorithm, "ends": cells.tolist(), "status": None}
        if len(cells) < 2:
            return report | ({"status": Status.START_BLOCKED.name, "reason": blocked} if blocked else {}), arrays
        # The navigator takes in the edits first, so that the time shown is that of the search.
        navigator.reachable(*cells)
        if self.algorithm == "hpa":
            navigator._rebuild_counts()
        started = time.perf_counter()
        route = navigator.route(cells[0], cells[1], algorithm=self.algorithm)
        report |= {"status": route.status.name, "seconds": time.perf_counter() - started, "expanded": route.expanded}
        if not route:
            return report | {"reason": blocked or _APART}, arrays
        report |= {"cost": route.cost, "smoothCost": route.smooth_cost, "length": route.length, "climb": route.climb}
        report["walk"] = time_cost(route, smoothed=True) / WALKING_SPEED
        arrays["raw"] = stage.marks(stage.points(route.positions), route.cells[:, -1])
        arrays["smooth"] = self._smooth_marks(route)
        return report, arrays

    def _smooth_marks(self, route: Route) -> Array:
        spacing = _SAMPLE_CELLS * route.world.cell_size
        points = self._stage.points(route.sample(spacing), evened=True)
        # A sample is on the level of the last waypoint that it has passed.
        passed = np.searchsorted(route._smoothing().distances, spacing * np.arange(len(points)), "right") - 1
        return self._stage.marks(points, route.waypoints[:, -1].take(passed, mode="clip"))

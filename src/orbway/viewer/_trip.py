"""The route that the user asked for, or in a lazy world the journey, kept up with the terrain."""

import itertools
import time
from typing import Any, NamedTuple

import numpy as np

from orbway.base._arrays import Array, Ints
from orbway.base._errors import InvalidValueError
from orbway.formats._route_lines import climb_of
from orbway.routing._journey_time import journey_time_cost, outline_length
from orbway.routing._route import Route, time_cost
from orbway.routing._status import Status
from orbway.routing._walker import WALKING_SPEED
from orbway.viewer._pacer import Pacer
from orbway.viewer._stage import Stage
from orbway.viewer._walkers import Walkers
from orbway.world._core import core_of

ALGORITHMS = ("hpa", "astar")
_SAMPLE_CELLS = 0.4
_LEGS_SHOWN = 6
_NEWS = ("status", "cost", "estimate", "reason")
_APART = "No way joins the start and the goal.{} The Islands overlay shows what each can reach."
_GAVE_UP = "The search gave up: the way is too tangled, or needs more memory than the budget."


class _Way(NamedTuple):
    facts: dict[str, Any]
    legs: list[Route]
    """Empty where there is no way."""
    ahead: Ints
    """The cells of the outline, from the end of the legs on."""


def _totals(legs: list[Route]) -> dict[str, float]:
    def figures(leg: Route) -> dict[str, float]:
        return {
            "cost": leg.cost,
            "length": leg.length,
            "climb": climb_of(leg.world, leg.elevations),
            "walk": time_cost(leg) / WALKING_SPEED,
            "smoothCost": leg.smooth_cost,
            "smoothLength": leg.smooth_length,
            "smoothWalk": time_cost(leg, smoothed=True) / WALKING_SPEED,
        }

    rows = [figures(leg) for leg in legs]
    return {name: sum(row[name] for row in rows) for name in rows[0]}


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

    def walkable_ends(self) -> list[int]:
        """Those of a way that was found."""
        self.refresh()
        if self.report["status"] != Status.FOUND.name:
            raise InvalidValueError("There is no route to walk. Click a start and a goal with the Route tool.")
        return self.ends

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
        nodes = np.array(self.ends, np.int64)
        cells, nowhere, blocked = self._store.cells_of(nodes), np.empty((0, 4), np.float32), self._why_blocked()
        arrays = dict.fromkeys(("raw", "smooth", "outline"), nowhere)
        arrays["ends"] = self._stage.marks_at(nodes, np.arange(len(nodes)))
        report: dict[str, Any] = {"algorithm": self.algorithm, "ends": cells.tolist(), "status": None}
        if len(cells) < 2:
            return report | ({"status": Status.START_BLOCKED.name, "reason": blocked} if blocked else {}), arrays
        facts, legs, ahead = self._route(*cells) if self._store.is_whole else self._journey(*cells)
        if not legs:
            return report | facts | ({"reason": blocked} if blocked else {}), arrays
        arrays["raw"] = np.concatenate([self._raw_marks(leg) for leg in legs])
        arrays["smooth"] = np.concatenate([self._smooth_marks(leg) for leg in legs])
        if len(ahead) > 1:
            arrays["outline"] = self._stage.line_through(ahead)
            return report | facts, arrays
        return report | facts | _totals(legs), arrays

    def _route(self, start: Ints, goal: Ints) -> _Way:
        navigator = self._walkers.navigator
        # The navigator takes in the edits first, so that the time shown is that of the search.
        navigator.reachable(start, goal)
        if self.algorithm == "hpa":
            navigator._rebuild_counts()
        started = time.perf_counter()
        route = navigator.route(start, goal, algorithm=self.algorithm)
        facts = {"status": route.status.name, "seconds": time.perf_counter() - started, "expanded": route.expanded}
        if route:
            return _Way(facts, [route], route.cells[:0])
        cause = navigator.why_unreachable(start, goal) if route.status is Status.UNREACHABLE else None
        reason = _APART.format(f" The closest approach is blocked by {cause}." if cause else "")
        return _Way(facts | {"reason": reason}, [], route.cells)

    def _journey(self, start: Ints, goal: Ints) -> _Way:
        started = time.perf_counter()
        journey = self._walkers.navigator.journey(start, goal)
        # These are the command's figures, which the legs would refine a little.
        facts: dict[str, Any] = {"estimate": journey.estimate}
        if journey:
            facts |= {"length": outline_length(journey), "walk": journey_time_cost(journey) / WALKING_SPEED}
        legs = list(itertools.islice(journey.legs(), _LEGS_SHOWN))
        facts |= {"status": journey.status.name, "seconds": time.perf_counter() - started}
        if not journey:
            return _Way(facts | {"reason": self._why_no_journey(journey.status)}, [], journey.outline)
        return _Way(facts, legs, journey.outline[len(legs) :])

    def _why_no_journey(self, status: Status) -> str:
        """To find the very cell that stops it would take another search, perhaps to the end of the budget."""
        if status is Status.OUT_OF_BUDGET:
            return _GAVE_UP
        navigator = self._walkers.navigator
        causes = ["land", "shallows"] if navigator.walker.boat else ["water", "cliffs", "walls"]
        if any(navigator.walker.avoid.get(name, 1) is None for name in navigator.world.zones):
            causes.append("forbidden zones")
        return f"No way was found: {', '.join(causes[:-1])} or {causes[-1]} part the start from the goal."

    def _raw_marks(self, route: Route) -> Array:
        return self._stage.marks(self._stage.points(route.positions), route.cells[:, -1])

    def _smooth_marks(self, route: Route) -> Array:
        spacing = _SAMPLE_CELLS * route.world.cell_size
        points = self._stage.points(route.sample(spacing), evened=True)
        if self._store.is_voxel:
            heights = self._stage.taken_apart(points.astype(np.float64))[1]
            return self._stage.marks(points, np.rint(heights / self._stage.storey))
        # A sample is on the level of the last waypoint that it has passed.
        passed = np.searchsorted(route._smoothing().distances, spacing * np.arange(len(points)), "right") - 1
        return self._stage.marks(points, route.waypoints[:, -1].take(passed, mode="clip"))

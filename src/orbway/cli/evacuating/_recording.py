"""What is noted as people walk, and the files that are made of it."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from orbway.base._arrays import Array, Floats, Ints
from orbway.cli._grids import write_grid
from orbway.cli._output import clock_time, working
from orbway.cli._places import NamedCell, labels_of
from orbway.cli.evacuating._drill import Drill, Fate, Plan, grid_index
from orbway.cli.evacuating._options import EvacuationOutputs
from orbway.cli.evacuating._summary import names_of, write_curve, write_table
from orbway.cli.evacuating._what_if import LEAD, departures_to, walks_to
from orbway.cli.flooding._summary import closed_in
from orbway.formats._geojson import write_geojson
from orbway.formats._route_lines import Course, line_geometry
from orbway.geometry._shape import cells_to_surface_points, running_distances
from orbway.render._evacuation import EvacuationPainter, People, arrivals_picture
from orbway.render._files import save_animation, save_picture
from orbway.routing._navigator import Navigator
from orbway.simulation.movers._crowd import MOVING
from orbway.world._core import core_of
from orbway.world.shapes._placing import collection

_MOST_WAYS, _MOST_FRAMES, _FRAME_WIDTH = 5000, 96, 720
_QUEUEING = 0.25
"""The share of a tick that one must lose to be drawn as queueing."""
_LOST = {Fate.ON_THE_WAY: "walking", Fate.CUT_OFF: "cut off", Fate.CAUGHT: "caught"}


class _Frame(NamedTuple):
    seconds: float
    depths: Array
    nodes: Array
    is_waiting: Array
    is_queueing: Array


class Recording:
    def __init__(self, plan: Plan, outputs: EvacuationOutputs) -> None:
        self._plan, self._outputs, self._store, count = plan, outputs, core_of(plan.dry).store, len(plan.homes.starts)
        self._queues, self._delays = np.zeros(self._store.columns), np.zeros(count)
        self._tracked = np.unique(np.linspace(0, count - 1, min(count, _MOST_WAYS)).round().astype(np.int64))
        self._targets, self._turns = np.full(len(self._tracked), -1), list[Ints]()
        self._frames, self._every = list[_Frame](), 1

    @property
    def queues(self) -> Floats:
        """The seconds that all have lost to crowding in each cell of the ground."""
        return np.asarray(self._store.to_grid(self._queues))

    def look(self, drill: Drill) -> None:
        nodes, delays = drill.nodes, drill.column("legs", "delay")
        lost, self._delays = delays - self._delays, delays.copy()
        slowed = np.flatnonzero(lost)
        np.add.at(self._queues, nodes[slowed] % self._store.columns, lost[slowed])

        # A way is kept as the cells in which its walker took up a new waypoint.
        waypoints = drill.sim.movers._roster.crowd.waypoints["node"]
        places = drill.column("legs", "next")[self._tracked]
        targets = waypoints.take(places, mode="clip") if len(waypoints) else np.full(len(places), -2)
        if len(turned := self._tracked[targets != self._targets]):
            self._turns.append(np.stack([turned, nodes[turned]]))
        self._targets = targets

        if self._outputs.animation:
            self.film(drill, lost)

    def film(self, drill: Drill, lost: Floats | float = 0.0) -> None:
        if drill.sim.tick % self._every == 0:
            self._frames.append(self._frame(drill, lost))
            if len(self._frames) > _MOST_FRAMES:
                self._frames, self._every = self._frames[::2], 2 * self._every

    def _frame(self, drill: Drill, lost: Floats | float) -> _Frame:
        is_waiting = (drill.departures > drill.now) | (drill.column("orders", "state") != MOVING)
        is_queueing = ~is_waiting & (lost > _QUEUEING * drill.sim.tick_seconds)
        depths = drill.sim.world.water_depth().astype(np.float16)
        return _Frame(drill.now, depths, drill.nodes.copy(), is_waiting, is_queueing)

    def write(self, drill: Drill, earlier: list[Drill], navigator: Navigator) -> None:
        outputs, plan, world = self._outputs, self._plan, self._plan.dry
        ways = self._ways(drill) if outputs.output or outputs.plot or outputs.queue_plot else []
        is_mapped = outputs.departures or outputs.plot
        latest_at = _latest_at(navigator, plan) if outputs.table or is_mapped else lambda _: np.zeros(0)
        if outputs.table:
            write_table(drill, latest_at(plan.homes.starts), outputs.table)
        if outputs.output:
            with working(f"Writing {outputs.output}"):
                write_geojson(collection(world, self._features(drill, ways)), outputs.output)
        latest = latest_at(None) if is_mapped else np.zeros(0)
        for path, grid in (outputs.departures, latest), (outputs.queues, self.queues):
            if path:
                # A GeoTIFF has no data for both infinities, and ground with no way out mustn't look like safe ground.
                grid = grid if path.suffix.lower() == ".npy" else np.maximum(grid, -LEAD)
                write_grid(np.where(np.isnan(world.ground()), np.nan, grid), path, world, outputs.like)
        if outputs.curve and outputs.curve_is_table:
            write_curve(drill, outputs.curve)
        elif outputs.curve:
            with working(f"Drawing {outputs.curve}"):
                save_picture(outputs.curve, _curve(drill, earlier))
        self._draw(drill, navigator, latest, [cells for _, cells in ways])

    def _draw(self, drill: Drill, navigator: Navigator, latest: Floats, ways: list[Ints]) -> None:
        outputs, plan, world = self._outputs, self._plan, self._plan.dry
        labels = labels_of([NamedCell(shelter.cell, shelter.name, "") for shelter in plan.shelters])
        cells = np.array([shelter.cell for shelter in plan.shelters])
        shelters = {"shelter": cells[~drill.is_flooded], "flooded shelter": cells[drill.is_flooded]}
        areas = np.zeros(world.shape, bool)
        for shelter, floods in zip(plan.shelters, drill.is_flooded, strict=True):
            areas[grid_index(world, shelter.cells)] |= len(shelter.cells) > 1 and not floods
        closed = np.zeros(world.shape, bool) if plan.forecast is None else closed_in(plan.forecast)
        areas &= ~closed
        if outputs.plot or outputs.queue_plot:
            painter = EvacuationPainter(world, shelters, areas, labels)
        if outputs.plot:
            with working(f"Drawing {outputs.plot}"):
                ends = self._store.cells_of(drill.nodes)
                lost = {name: ends[drill.fates == fate] for fate, name in _LOST.items()}
                picture = (
                    painter.departures(latest, closed, ways, lost)
                    if plan.forecast
                    else painter.walks(walks_to(navigator, plan, plan.shelters, None), ways, lost)
                )
                save_picture(outputs.plot, picture)
        if outputs.queue_plot:
            with working(f"Drawing {outputs.queue_plot}"):
                save_picture(outputs.queue_plot, painter.queues(self.queues, closed, ways))
        if outputs.animation:
            with working(f"Drawing {outputs.animation}"):
                painter, frames = EvacuationPainter(world, shelters, areas, labels, _FRAME_WIDTH), []
                for frame in [*self._frames, self._frame(drill, 0.0)]:
                    water = (frame.depths, closed & (plan.forecast.closes <= frame.seconds)) if plan.forecast else None
                    when = clock_time(abs(frame.seconds)) + " before the flood" * (frame.seconds < 0)
                    safe = np.count_nonzero((drill.fates == Fate.SAFE) & (drill.times <= frame.seconds))
                    title = f"{when}: {safe:,} of {len(drill.fates):,} safe"
                    frames.append(painter.moment(water, self._people(drill, frame), title))
                save_animation(outputs.animation, frames, 8)

    def _people(self, drill: Drill, frame: _Frame) -> People:
        is_over = drill.times <= frame.seconds
        is_waiting = frame.is_waiting & (~is_over | (drill.fates == Fate.NO_ROOM))
        is_cut_off = is_waiting & (drill.fates == Fate.CUT_OFF) & (drill.departures <= frame.seconds)
        groups = {"waiting": is_waiting & ~is_cut_off, "walking": ~frame.is_waiting & ~frame.is_queueing}
        groups["queueing"] = frame.is_queueing
        if drill.count(Fate.CUT_OFF):
            groups["cut off"] = is_cut_off
        if self._plan.forecast:
            groups["caught"] = is_over & (drill.fates == Fate.CAUGHT)
        return {name: self._store.cells_of(np.unique(frame.nodes[chosen])) for name, chosen in groups.items()}

    def _ways(self, drill: Drill) -> list[tuple[Ints, Ints]]:
        """Those who took each way, and its cells. One who went nowhere has none."""
        people, nodes = np.concatenate([*self._turns, [self._tracked, drill.nodes[self._tracked]]], axis=1)
        order, ways = np.argsort(people, kind="stable"), dict[Any, tuple[list[int], Ints]]()
        tracks = np.split(nodes[order], np.flatnonzero(np.diff(people[order])) + 1)
        for person, track in zip(self._tracked.tolist(), tracks, strict=True):
            if len(track := track[np.diff(track, prepend=-1) != 0]) > 1:
                key = self._plan.homes.owners[person], drill.fates[person], track.tobytes()
                ways.setdefault(key, ([], track))[0].append(person)
        return [(np.array(takers), self._store.cells_of(track)) for takers, track in ways.values()]

    def _features(self, drill: Drill, ways: list[tuple[Ints, Ints]]) -> list[dict[str, Any]]:
        plan, shape, features = self._plan, self._store.shape, []
        names = names_of(plan, plan.homes.owners[[takers[0] for takers, _ in ways]])
        for (takers, cells), name in zip(ways, names, strict=True):
            distances, shelter = (
                running_distances(shape, cells_to_surface_points(shape, cells)),
                drill.shelters[takers[0]],
            )
            properties = {
                "from": name,
                "to": plan.shelters[shelter].name if shelter >= 0 else None,
                "fate": Fate(drill.fates[takers[0]]).name.lower(),
                "people": round(len(takers) * len(drill.fates) / len(self._tracked), 2),
                "leaves": round(drill.departures[takers].mean(), 1),
                "ends": round(drill.times[takers].mean(), 1),
                "queued": round(float(self._delays[takers].mean()), 1),
                "length": round(distances[-1], 1),
            }
            heights = plan.dry.ground(cells) + cells[:, -1] * plan.dry.level_height
            geometry = line_geometry(plan.dry, Course(cells, distances, heights), None)
            features.append({"type": "Feature", "properties": properties, "geometry": geometry})
        return features


def _latest_at(navigator: Navigator, plan: Plan) -> Callable[[Ints | None], Floats]:
    """Gives the last seconds to leave some cells, or all of level 0. A flood's are searched for once."""
    if plan.forecast is None:
        return lambda cells: np.where(np.isfinite(walks_to(navigator, plan, plan.shelters, cells)), math.inf, -math.inf)
    departures = departures_to(navigator, plan, plan.shelters)
    return lambda cells: np.asarray(departures.times_at(cells) - LEAD)


def _curve(drill: Drill, earlier: list[Drill]) -> Any:
    def times(run: Drill, fate: Fate) -> Floats:
        return np.sort(run.times[run.fates == fate])

    lines = {"Have left": np.sort(drill.set_out), "Safe": times(drill, Fate.SAFE)}
    lines |= {"No room": times(drill, Fate.NO_ROOM), "Caught": times(drill, Fate.CAUGHT)}
    for run in earlier:
        lines[f"Safe, if warned {clock_time(drill.plan.warning - run.plan.warning)} earlier"] = times(run, Fate.SAFE)
    return arrivals_picture(lines, len(drill.fates), drill.plan.forecast is not None)

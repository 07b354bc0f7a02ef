"""From a command's options to a simulation that is ready to flood. Nothing here knows what is done with it."""

import dataclasses
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import NO_INTS, Floats, Ints
from orbway.base._errors import InvalidValueError, LimitError
from orbway.cli._features import shapes_on, without_features
from orbway.cli._grids import require_whole
from orbway.cli._output import check_inputs, clock_time, counted, long_progress, note
from orbway.cli._places import Cell, NamedCell, PlaceOptions, describe_cell, place_files
from orbway.cli._report import MM_AN_HOUR
from orbway.cli._world_options import WorldSource
from orbway.cli.flooding._covering import Covering
from orbway.cli.flooding._forcing import Forcing, check_stage
from orbway.cli.flooding._land import Land
from orbway.cli.flooding._options import FloodOptions
from orbway.cli.flooding._sections import shares_across
from orbway.files._options import Options
from orbway.files.vector._reading import is_vector_file, read_shapes
from orbway.files.vector._shapes import LINE, POINT
from orbway.formats.tables._series import Series
from orbway.geometry._shape import cells_to_surface_points, distance_between
from orbway.routing._walker import Walker, hazard_limit
from orbway.simulation._clock import ticks_in
from orbway.simulation._forecast import FloodWatch, Forecast
from orbway.simulation._simulation import Simulation
from orbway.store._tiles import Tile
from orbway.world._core import core_of
from orbway.world._world import World
from orbway.world.shapes._cells import as_cells, cells_by_feature

_EDGES = {"west": (1, False), "east": (1, True), "north": (0, False), "south": (0, True)}
"""The axis that leads inland from each, and whether it is at that axis's end."""
_MOST_READINGS = 10**7


class Study:
    """All that can be checked and read of a flood before its world is loaded."""

    def __init__(self, source: WorldSource, options: FloodOptions, placing: PlaceOptions) -> None:
        self.source, self.options, self.placing, self.tick_seconds = source, options, placing, options.tick
        self.forcing = Forcing(options, Options(encoding=source.encoding))
        self.roughness, self.soak = Covering("roughness", options), Covering("soak", options)
        if options.cover is not None and not (options.roughness_table or options.soak_table):
            raise InvalidValueError("--cover needs --roughness-table or --soak-table.")
        if options.inflow_radius is not None:
            _checks.number("inflow_radius", options.inflow_radius, 0)
            if not options.inflow:
                raise InvalidValueError("--inflow-radius needs --inflow.")
        structures = [*(options.buildings or []), *(options.bridges or []), *(options.culverts or [])]
        check_inputs(structures)
        self.layers = source.layers(has_other_shapes=True)
        wheres = [each.where for each in self.forcing.inflows + self.forcing.stages] + (options.drain or [])
        self.files: list[str | Path | None] = [*source.files(), *structures, *place_files(wheres)]
        """All that it is made from."""
        self.files += [*self.roughness.files, *self.soak.files, *(table.name for table in self.forcing.tables)]


class Flood:
    """`sim` has all of a study's water to come, so that it may be stepped or asked for a forecast."""

    def __init__(self, study: Study, walker: Walker, needs_water: bool = True) -> None:
        self._study, self.start, self.duration = study, study.forcing.start, study.options.duration
        source, options, forcing = study.source, study.options, study.forcing
        self.world = world = without_features(source).load_world(shares_encoding=True)
        require_whole(world, "A flood")
        self.has_water, self.threads = bool(forcing.brings_water or world.springs), options.threads
        """Whether any comes."""
        if not (needs_water or self.has_water):
            options = dataclasses.replace(options, raw_dem=True)
        elif not (self.has_water or world.water_depth().any()):
            raise InvalidValueError("There is no water. Give --rain in mm an hour, --inflow PLACE=RATE or --stage.")
        # A flood is real water even on a bare grid of heights, unless its user says that this is a game.
        is_real = source.real is not False
        self.walker = dataclasses.replace(walker, max_hazard=hazard_limit(walker, is_real))
        self.places: list[NamedCell] = []
        """Those at which water comes or goes."""
        land, radius = Land(world, source, options, study.layers), options.inflow_radius or 0
        inflows = [part for at, flow in forcing.inflows for part in self._inflow(at, flow, radius)]
        stages = [(cells, stage) for at, stage in forcing.stages for cells in self._cells(at, "--stage")]
        drains = [cell for at in options.drain or [] for cells in self._cells(at, "--drain") for cell in cells]
        has_open_edges = is_real and not options.closed_edges
        land.finish(drains + [cell for cells, _ in stages for cell in cells], has_open_edges)
        self.mended = land.mended

        self._inflows, self._stages, self._drains, self._culverts = inflows, stages, drains, land.culverts
        self._has_open_edges = has_open_edges
        self._roughness, self._soak = study.roughness.on(world, source), study.soak.on(world, source)
        for cells, stage in stages:
            check_stage(world, cells, stage, self.start)

    @cached_property
    def sim(self) -> Simulation:
        tick = self._study.tick_seconds
        sim = Simulation(self.world, threads=self.threads, flow="manning", tick_seconds=tick, rescue=False)
        self.bring_water(sim)
        return sim

    def bring_water(self, sim: Simulation) -> None:
        """From now on, to a simulation of `world` as it is before the flood, or of a copy."""
        forcing = self._study.forcing
        sim.water.open_edges, sim.water.roughness = self._has_open_edges, self._roughness
        sim.weather.soak_rate = self._soak * MM_AN_HOUR
        forcing.set_rain(sim)
        forcing.add_inflows(sim, self._inflows)
        for cells, stage in self._stages:
            forcing.set_stage(sim, cells, stage)
        for cell in self._drains:
            sim.water.add_drain(cell)
        for culvert in self._culverts:
            sim.water.add_culvert(*culvert)

    @property
    def ticks(self) -> int:
        return ticks_in(self.duration, self.sim.tick_seconds)

    def read(self, text: str, flag: str) -> list[NamedCell]:
        source = self._study.source
        return self._study.placing.read(self.world, text, flag, source.encoding, source.vector_crs)

    def run(self, gauges: Sequence[Cell], each_tick: Callable[[FloodWatch, int], None]) -> Forecast:
        """Step `sim` to the end. `each_tick` gets the number that have run, from 0."""
        if self.ticks * len(gauges) > _MOST_READINGS:
            raise LimitError(
                f"These gauges make over {_MOST_READINGS:,} readings. Give fewer, or raise --tick-seconds."
            )
        sim, nodes = self.sim, core_of(self.world).addressing.select("gauges", gauges).nodes if gauges else NO_INTS
        watch = FloodWatch(self.world, self.walker, self.sim.tick, self.sim.tick_seconds, nodes)
        each_tick(watch, 0)

        def worded(ticks: int) -> str:
            return f"{clock_time(ticks * sim.tick_seconds)} of {clock_time(self.duration)}"

        with long_progress("Flooding", self.ticks, worded) as advance:
            for tick in range(1, self.ticks + 1):
                sim.step()
                watch.look(tick * sim.tick_seconds)
                each_tick(watch, tick)
                advance(1)
        return watch.forecast()

    def _inflow(self, where: str, flow: Series, radius: float) -> list[tuple[list[Cell], Series]]:
        """Cells, with the series that they share evenly."""
        world, groups, parts = self.world, self._cells(where, "--inflow", radius), []
        if self._is_edge(where):
            lines = groups
        elif not radius and is_vector_file(Path(where)) and (read_shapes(where).kinds == LINE).all():
            shapes, is_open = shapes_on(world, where, self._study.source.vector_crs)[0], set(groups[0])
            drawn = ([(*cell, 0) for cell in cells.tolist()] for cells in cells_by_feature(world, shapes).values())
            lines = [line for cells in drawn if (line := [cell for cell in cells if cell in is_open])]
        else:
            return [(cells, flow) for cells in groups]
        for line in lines:
            values = flow.values * len(line) / sum(map(len, lines))
            if (shares := shares_across(world, line, values.max())) is None:
                parts.append((line, flow._replace(values=values)))
                continue
            wet = np.flatnonzero(shares)
            parts += [([line[at]], flow._replace(values=values * shares[at])) for at in wet]
            note(
                f"--inflow {where} crosses a valley, so it comes in by {counted(len(wet), 'cell')} "
                f"of its {len(line):,}, the lowest at {describe_cell(world, line[shares.argmax()])}."
            )
        return parts

    def _is_edge(self, where: str) -> bool:
        return where.lower() in _EDGES and where not in self.world.places and not self.world.is_planet

    def _cells(self, where: str, flag: str, radius: float = 0) -> list[list[Cell]]:
        """The open cells of each place, or of all the lines and areas of a file, or along an edge."""
        world, source = self.world, self._study.source
        if self._is_edge(where):
            return [self._open(_edge(world, *_EDGES[where.lower()]), f"{flag} {where}")]
        if is_vector_file(Path(where)) and (read_shapes(where).kinds != POINT).any():
            return [self._open(shapes_on(world, where, source.vector_crs, radius)[1], f"{flag} {where}")]
        found = []
        for place in self.read(where, flag):
            subject, tile = f"{place.subject} {describe_cell(world, place.cell)}", world.tile(place.cell)
            if np.isnan(world.ground(place.cell)):
                raise InvalidValueError(f"{subject} is where the map has no data.")
            if radius:
                found.append(self._open(np.flatnonzero(distances_from(world, place) <= radius), subject))
            elif tile in (Tile.WALL, Tile.DOOR):
                raise InvalidValueError(f"{subject} is in a building or a wall, which holds no water.")
            else:
                found.append([place.cell])
            self.places.append(place)
        return found

    def _open(self, indices: Ints, subject: str) -> list[Cell]:
        cells = as_cells(self.world, indices)
        if len(cells):
            cells = cells[~np.isin(self.world.tile(cells), (Tile.WALL, Tile.DOOR, Tile.ROCK, Tile.SOIL))]
        if not len(cells):
            raise InvalidValueError(f"{subject} covers no open ground of this map.")
        return [(*cell, 0) for cell in cells.tolist()]


def distances_from(world: World, place: NamedCell) -> Floats:
    """Level metres from a place's cell to every cell."""
    shape, rows = core_of(world).store.shape, as_cells(world, np.arange(np.prod(world.shape)))
    points, own = (cells_to_surface_points(shape, np.array(cells)) for cells in (rows, [place.cell[:-1]]))
    return np.reshape(distance_between(shape, tuple(points.T), tuple(own.T)), world.shape)


def _edge(world: World, axis: int, is_at_end: bool) -> Ints:
    """The outermost cell with data in each row or column."""
    has_data = ~np.isnan(np.flip(world.ground(), axis) if is_at_end else world.ground())
    is_first = has_data & (np.cumsum(has_data, axis) == 1)
    return np.flatnonzero(np.flip(is_first, axis) if is_at_end else is_first)

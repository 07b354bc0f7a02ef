"""Running a flood, and writing its grids, gauges and pictures."""

from contextlib import ExitStack
from typing import Any

import numpy as np

from orbway.base._arrays import Array
from orbway.base._errors import InvalidValueError, LimitError
from orbway.cli._grids import write_grid
from orbway.cli._output import clock_time, metres, note, working
from orbway.cli._places import NamedCell, describe_cell, labels_of
from orbway.cli.flooding._outputs import FloodOutputs
from orbway.cli.flooding._study import Flood, distances_from
from orbway.cli.flooding._summary import closed_in, level_under, name_of
from orbway.files._files import write_text
from orbway.formats.raster._netcdf_depths import depth_writer
from orbway.formats.raster._targets import ground_of, on_raster, on_world
from orbway.formats.tables._series import gauges_csv
from orbway.render._files import save_animation, save_picture
from orbway.render._flood import FloodPainter
from orbway.render._gauges import gauge_picture
from orbway.routing._route import Route
from orbway.simulation._forecast import FloodWatch, Forecast
from orbway.store._tiles import Tile
from orbway.world._world import World
from orbway.world.shapes._cells import as_cells

_FRAMES, _MOST_FRAMES, _FRAME_WIDTH = 48, 1000, 720


class Recording:
    """`places` are named on the pictures, with the flood's own and the gauges."""

    def __init__(self, flood: Flood, outputs: FloodOutputs, places: list[NamedCell]) -> None:
        self._flood, self._outputs, world = flood, outputs, flood.world
        self.gauges = [
            _gauge_at(world, place) for text in outputs.gauges or [] for place in flood.read(text, "--gauges")
        ]
        self._labels = labels_of([*places, *flood.places, *self.gauges])
        self._every = -(-flood.ticks // _FRAMES)
        if outputs.frame_minutes is not None:
            self._every = max(round(min(60 * outputs.frame_minutes / flood.sim.tick_seconds, flood.ticks)), 1)
        if outputs.animation and flood.ticks > _MOST_FRAMES * self._every:
            raise LimitError(f"--animation would have over {_MOST_FRAMES:,} frames. Raise --frame-minutes.")
        self._still = FloodPainter(world) if outputs.plot else None
        self._moving = FloodPainter(world, _FRAME_WIDTH) if outputs.animation else None
        self._frames: list[Any] = []

    def run(self) -> Forecast:
        flood, outputs, world, add_depths = self._flood, self._outputs, self._flood.world, None

        def each_tick(watch: FloodWatch, tick: int) -> None:
            elapsed, is_frame = tick * flood.sim.tick_seconds, tick % self._every == 0 or tick == flood.ticks
            if is_frame and add_depths:
                add_depths(elapsed, world.water_depth())
            if is_frame and self._moving:
                closed, title = closed_in(watch.forecast()), f"Depth at {clock_time(elapsed)}"
                self._frames.append(self._moving.picture(world.water_depth(), closed, title, [], self._labels))

        with ExitStack() as files:
            if outputs.netcdf:
                ground = ground_of(world)
                target = on_raster(outputs.like, ground, world.shape) if outputs.like else on_world(ground)
                add_depths = files.enter_context(depth_writer(outputs.netcdf, target, world.ground(), flood.start))
            return flood.run([gauge.cell for gauge in self.gauges], each_tick)

    def write(self, forecast: Forecast, routes: list[Route]) -> None:
        outputs, world, start = self._outputs, self._flood.world, self._flood.start
        hazard = forecast.max_hazard.astype(np.int32)
        grids: list[Array] = [forecast.max_depth, forecast.max_speed, hazard, forecast.arrival, forecast.closes]
        for path, grid in zip(outputs.grids, grids, strict=True):
            if path:
                values = np.where(np.isnan(world.ground()), -1 if grid is hazard else np.nan, grid)
                write_grid(values, path, world, outputs.like)
        names = [name_of(world, gauge) for gauge in self.gauges]
        if outputs.gauge_table:
            levels = forecast.gauges + [level_under(world, gauge) for gauge in self.gauges]
            readings = {"depth": forecast.gauges, "level": levels, "speed": forecast.gauge_speeds}
            write_text(outputs.gauge_table, gauges_csv(names, forecast.times, start, **readings))
        if outputs.gauge_plot:
            with working(f"Drawing {outputs.gauge_plot}"):
                save_picture(outputs.gauge_plot, gauge_picture(forecast, names, start))
        if outputs.plot and self._still:
            with working(f"Drawing {outputs.plot}"):
                picture = self._still.picture(
                    forecast.max_depth, closed_in(forecast), "Greatest depth", routes, self._labels
                )
                save_picture(outputs.plot, picture)
        if outputs.animation:
            with working(f"Drawing {outputs.animation}"):
                save_animation(outputs.animation, self._frames, 8)


def _gauge_at(world: World, place: NamedCell) -> NamedCell:
    """One that is fixed to a wall or a bridge reads the water beside it."""
    subject = f"{place.subject} {describe_cell(world, place.cell)}"
    if np.isnan(world.ground(place.cell)):
        raise InvalidValueError(f"{subject} is where the map has no data.")
    bridges = world.bridges
    if place.cell[-1] or (world.tile(place.cell) != Tile.WALL and place.cell not in bridges):
        return place
    distances = np.where(np.isin(world.tile(), (Tile.WALL, Tile.ROCK)), np.inf, distances_from(world, place)).ravel()
    order = np.lexsort((world.ground().ravel(), distances.round(6)))[: len(bridges) + 1]
    cells = ((index, (*cell, 0)) for index, cell in zip(order, as_cells(world, order).tolist(), strict=True))
    index, cell = next(((index, cell) for index, cell in cells if cell not in bridges), (order[0], place.cell))
    what = "on a bridge" if place.cell in bridges else "in a building"
    note(f"{subject} is {what}, and moves {metres(distances[index])} to {describe_cell(world, cell)}.")
    return place._replace(cell=cell)

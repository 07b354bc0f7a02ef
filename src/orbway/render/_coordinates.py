"""The coordinates of a map's axes, and those that its margins give."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.ticker import MaxNLocator

from orbway.base._arrays import Floats
from orbway.geometry._cubesphere import directions_to_latlons
from orbway.geometry._georeference import described
from orbway.render._labels import exact
from orbway.render._views import FlatView, View, WorldMap
from orbway.world._core import core_of
from orbway.world._world import World

_DEGREES = "Longitude and latitude"


def extent_of(world: World, view: View) -> tuple[float, float, float, float]:
    """Left, right, bottom and top: in `world.crs` or cells, in degrees on a planet's whole map, or else in pixels."""
    if isinstance(view, WorldMap):
        return -180, 180, -90, 90
    if not isinstance(view, FlatView):
        return 0, view.width, view.height, 0
    corners = view.points_at(np.array([0.0, view.width]), np.array([view.height, 0.0]))[:, :2] + world.origin
    if (georeference := core_of(world).addressing.georeference) is not None:
        corners = georeference.cells_to_grid(corners)
    (left, bottom), (right, top) = corners.tolist()
    return left, right, bottom, top


def system_of(world: World) -> str:
    """The margins give coordinates as the world's file does."""
    georeference = core_of(world).addressing.georeference
    if world.is_planet:
        return _DEGREES
    if georeference is None:
        return f"Cells of {world.cell_size:.4g} m"
    if (wkt := georeference.source_crs or georeference.crs) is None:
        return "Map coordinates"
    crs = described(wkt)
    return _DEGREES if crs.is_geographic else "Map coordinates" if crs.name == "unknown" else str(crs.name)


def mark_margins(chart: Axes, world: World, view: View) -> bool:
    """Label the bottom and the left edge. Gives whether either could be."""
    georeference, in_degrees = core_of(world).addressing.georeference, system_of(world) == _DEGREES
    is_linear = isinstance(view, WorldMap) or not (world.is_planet or (georeference and georeference.source_crs))
    extent, axes = extent_of(world, view), {}
    for index, name in enumerate("xy"):
        if is_linear:
            axes[name] = getattr(chart, name + "axis")
            continue
        getattr(chart, name + "axis").set_ticks([])
        along, values = (
            np.linspace(extent[2 * index], extent[2 * index + 1], 257),
            _along_edge(world, view, index, in_degrees),
        )
        along, values = along[np.isfinite(values)], values[np.isfinite(values)]
        # Round a pole a coordinate turns back.
        if len(values) > 1 and abs(np.sign(np.diff(values)).sum()) == len(values) - 1:
            functions = _Through(along, values), _Through(values, along)
            second = getattr(chart, f"secondary_{name}axis")(("bottom", "left")[index], functions=functions)
            axes[name] = getattr(second, name + "axis")
    for name, axis in axes.items():
        _label(axis, {"x": "EW", "y": "NS"}[name] * in_degrees, isinstance(view, WorldMap), georeference is None)
    return bool(axes)


class _Through:
    """The line through some points, which goes straight on past its ends."""

    def __init__(self, xs: Floats, ys: Floats) -> None:
        self._xs, self._ys = xs[np.argsort(xs)], ys[np.argsort(xs)]

    def __call__(self, at: Floats) -> Floats:
        beyond = at - np.clip(at, self._xs[0], self._xs[-1])
        slope = (self._ys[-1] - self._ys[0]) / (self._xs[-1] - self._xs[0])
        return np.asarray(np.interp(at, self._xs, self._ys) + slope * beyond)


def _along_edge(world: World, view: View, index: int, in_degrees: bool) -> Floats:
    """The file's x along the bottom edge, or its y up the left one."""
    share = np.linspace(0, 1, 257)
    pixels = (
        (share * view.width, 0 * share + view.height - 0.5)
        if index == 0
        else (0 * share + 0.5, (1 - share) * view.height)
    )
    points, georeference = view.points_at(*pixels), core_of(world).addressing.georeference
    if world.is_planet or georeference is None:
        values = directions_to_latlons(points)[:, 1 - index]
    else:
        values = georeference.cells_to_map_points(points[:, :2] + world.origin)[:, index]
    if in_degrees:
        values[np.isfinite(values)] = np.unwrap(values[np.isfinite(values)], period=360)
    return values


def _label(axis: Axis, hemispheres: str, is_whole_globe: bool, in_cells: bool) -> None:
    def degrees(value: float, _: object) -> str:
        value = round((value + 180) % 360 - 180, 9)
        return f"{exact(abs(value))}°" + ("" if value in (0, -180) else hemispheres[int(value < 0)])

    length = axis.axes.bbox.width if isinstance(axis, XAxis) else axis.axes.bbox.height
    count = max(
        int(
            length
            * 72
            / axis.figure.dpi
            / axis.label.get_fontproperties().get_size_in_points()
            / (5 if is_whole_globe else 8)
        ),
        1,
    )
    steps = [1, 1.5, 3, 4.5, 6, 9, 10] if is_whole_globe else [1, 2, 5, 10]
    is_integer = in_cells and not hemispheres
    axis.set_major_locator(
        MaxNLocator(count, steps=steps, integer=is_integer, min_n_ticks=1, prune="both" if is_whole_globe else None)
    )
    axis.set_major_formatter(degrees if hemispheres else lambda value, _: exact(round(value, 6)))
    if not isinstance(axis, XAxis):
        axis.set_tick_params(labelrotation=90)
        for label in axis.get_ticklabels():
            label.set(verticalalignment="center")

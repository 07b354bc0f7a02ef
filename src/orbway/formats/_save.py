"""Writing worlds, simulations, routes, cost fields, grids and GeoJSON."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import orbway
from orbway.base import _checks
from orbway.base._errors import InapplicableOptionError, InvalidTypeError
from orbway.files._files import PathLike, checked_path

if TYPE_CHECKING:
    from orbway.base._arrays import Array
    from orbway.routing._field import CostField
    from orbway.routing._route import Route
    from orbway.routing.journeys._journey import Journey
    from orbway.simulation._simulation import Simulation
    from orbway.world._world import World


def save(
    subject: "World | Simulation | Route | Journey | Iterable[Route] | Mapping[str, Any] | CostField | Array",
    path: PathLike,
    *,
    like: Any = None,
    world: "World | None" = None,
    smooth: bool | None = None,
) -> None:
    """Write a result, in the format that the end of `path` names. An earlier file is replaced only by a whole one.

    A World or a Simulation is saved as .orbway; a Route, or a list or a dict of them, as .geojson, .csv or .json;
    a CostField, or an array shaped like the ground, as .tif or .npy; and a dict of isochrones as .geojson.
    A Journey's outline is saved as a route is.

    - like: the World whose map a grid is to lie on, or a raster, whose own pixels then take the cells at their centres.
    - world: the world of an array that is saved like a raster. By default, what the raster loads as without options.
    - smooth: whether routes run from waypoint to waypoint, and not through every cell. By default any-angle ones do.
      The totals in GeoJSON are then that line's, and it has further vertices that keep it on its great circles.

    A route in GeoJSON is a feature with `status`, `cost`, `length` and `climb`, and heights in its positions. In CSV
    it has a row for each cell: the cell, `lat`, `lon`, `map_x` and `map_y` where known, `distance`, `elevation`, and
    the `slope` of the step to it in degrees. JSON has its attributes by their names, both `cells` and `waypoints`, and
    `latlons` where known; an infinite cost is null. Each of several routes has its index or key as `route`.

    Results carry the horizontal coordinate system alone, which GeoJSON of a body other than Earth names in `crs`.
    Without a map, y grows with the rows.

    A GeoTIFF is uncompressed, and a planet's pixels are as wide as a cell at the equator. Floats have NaN for no data
    and for inf. Whole numbers are int32 with -1 for no data, or -2³¹ if any is under -1, and are float64 past that
    range. A mask is bytes, with 255. The overviews, masks and world files of an earlier GeoTIFF are removed.
    """
    if isinstance(subject, str | os.PathLike):
        raise InvalidTypeError("save takes the subject first and the path second.")
    file, options = checked_path("path", path), {"like": like, "world": world, "smooth": smooth}

    def allow_only(nature: str, *names: str) -> None:
        for name, value in options.items():
            if value is not None and name not in names:
                raise InapplicableOptionError(name, nature)

    # Each writer is imported when it is needed, so that saving a route doesn't load the simulation.
    if isinstance(subject, orbway.CostField):
        from orbway.formats.raster._grid_files import write_field

        allow_only("a cost field", "like")
        write_field(subject, file, like)
    elif isinstance(subject, orbway.Journey):
        from orbway.formats._journey_files import write_journey

        allow_only("a journey")
        write_journey(subject, file)
    elif hasattr(subject, "__array__"):
        from orbway.formats.raster._grid_files import write_grid

        allow_only("a grid", "like", "world")
        write_grid(subject, file, like, world)
    elif isinstance(subject, Mapping) and isinstance(subject.get("type"), str):
        from orbway.formats._geojson import write_geojson

        allow_only("GeoJSON")
        write_geojson(subject, file)
    elif isinstance(subject, orbway.Route | Iterable):
        from orbway.formats._route_files import write_routes

        routes = subject if isinstance(subject, orbway.Route) else _labelled(subject)
        allow_only("routes", "smooth")
        write_routes(routes, file, None if smooth is None else _checks.flag("smooth", smooth))
    elif isinstance(subject, orbway.World) or isinstance(subject, orbway.Simulation):  # noqa: SIM101
        from orbway.formats._archive import write_archive

        allow_only("a world or a simulation")
        write_archive(subject, file)
    else:
        raise _refusal(subject)


def _labelled(routes: Iterable[Any]) -> "dict[int | str, Route]":
    """By their names in a dict, and otherwise by their numbers from 0."""
    labelled: dict[int | str, Route] = {}
    for key, route in routes.items() if isinstance(routes, Mapping) else enumerate(routes):
        if not isinstance(route, orbway.Route):
            raise _refusal(routes)
        labelled[key if isinstance(key, int) else str(key)] = route
    return labelled


def _refusal(subject: object) -> InvalidTypeError:
    return InvalidTypeError(
        "save takes a World, Simulation, Journey, Route or CostField, a list or a dict of routes, a NumPy array or a "
        f"GeoJSON dict, not {_checks.shown(subject)}."
    )

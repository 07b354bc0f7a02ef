"""`orbway viewshed`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import orbway
from orbway.base import _checks
from orbway.base._errors import InvalidValueError
from orbway.base._progress import progress_bar
from orbway.cli._grids import (
    LikeOption,
    check_grids,
    check_like,
    check_polygons,
    describe_extent,
    output_option,
    require_whole,
    write_grid,
)
from orbway.cli._output import JsonFlag, ThreadsOption, check_picture, draw, note, protect_inputs, seconds, working
from orbway.cli._places import PLACE_HELP, NamedCell, PlaceOptions, describe_cell, labels_of, place_files
from orbway.cli._report import Report
from orbway.cli._world_options import WorldSource

if TYPE_CHECKING:
    from orbway.base._arrays import Array, Ints
    from orbway.world._world import World


def viewshed(
    source: WorldSource,
    observers: Annotated[
        list[str], typer.Option("--from", metavar="PLACES", help=f"The observers; may be repeated: {PLACE_HELP}")
    ],
    targets: Annotated[
        list[str] | None, typer.Option("--to", metavar="PLACES", help="Places to say of whether each is seen.")
    ] = None,
    height: Annotated[float, typer.Option(help="The eye's metres over the ground.")] = 1.7,
    target_height: Annotated[float, typer.Option(help="The metres over the ground at which it looks.")] = 0.0,
    max_distance: Annotated[float | None, typer.Option(metavar="METRES", help="Look no farther than this.")] = None,
    name_column: Annotated[
        str | None, typer.Option(metavar="HEADING", help="The column that names a file's places.")
    ] = None,
    output: Annotated[
        list[Path] | None, output_option("Write how many observers see each cell as .tif or .npy.", "--output", "-o")
    ] = None,
    polygons: Annotated[Path | None, output_option("Write the area that is seen as .geojson, for --zone.")] = None,
    like: LikeOption = None,
    plot: Annotated[Path | None, output_option("Draw what is seen.")] = None,
    threads: ThreadsOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Work out what can be seen from some places."""
    import numpy as np

    from orbway.routing.maps._isochrones import grid_isochrones
    from orbway.world._extents import extent_of

    for name, value in ("height", height), ("target_height", target_height), ("max_distance", max_distance or 0):
        _checks.number(name, value, 0)
    files = place_files([*observers, *(targets or [])])
    check_grids(output or [], like)
    check_polygons(polygons)
    check_picture(plot)
    protect_inputs([*source.files(), *files, like], [*(output or []), polygons, plot])
    world, placing = source.load_world(shares_encoding=bool(files)), PlaceOptions(name_column=name_column)
    out = Report.of(source.world, source, world, orbway.Walker())
    if world.is_lazy and max_distance is None:
        raise InvalidValueError("This world is too large to look over whole. Give --max-distance in metres.")
    if polygons or (output and world.is_planet):
        require_whole(world, "--polygons" if polygons else "A planet's -o")
    check_like(world, like)
    reading = source.encoding, source.vector_crs
    eyes, marks = (
        [_on_the_ground(world, place) for text in texts for place in placing.read(world, text, flag, *reading)]
        for flag, texts in (("--from", observers), ("--to", targets or []))
    )
    for eye in (eye for eye in eyes if not len(_cells(world, eye))):
        raise InvalidValueError(f"{eye.subject} is in a hole, which has no ground to look from.")

    began, terms = time.perf_counter(), (height, max_distance, target_height)
    cells, counts = _look(world, eyes, terms, threads)
    seen_by = [[_name(world, eye) for eye in eyes if _sees(world, eye, mark, *terms)] for mark in marks]
    duration = time.perf_counter() - began

    for path in output or []:
        holes = np.ma.nomask if world.is_lazy else np.isnan(world.ground())
        write_grid(np.ma.array(counts, mask=holes), path, world, like)
    if polygons:
        with working(f"Writing {polygons}"):
            areas = grid_isochrones(world, 1.0 * (counts == 0), world.origin, np.array([0.5]))
            areas["features"][0]["properties"] = {"height": height, "target_height": target_height}
            orbway.save(areas, polygons)
    named = [eye._replace(name=eye.name or "observer") for eye in eyes]
    draw(world, plot, viewshed=counts > 0 if cells is None else cells, places=labels_of([*named, *marks]))
    extent = extent_of(world, counts > 0)
    if as_json:
        found = [
            {"name": _name(world, mark), "cell": mark.cell, "seen_by": names}
            for mark, names in zip(marks, seen_by, strict=True)
        ]
        out.print_json({"observers": [eye.cell for eye in eyes], **extent, "targets": found, "seconds": duration})
        return
    fields = {"seen": describe_extent(extent)}
    for number, (mark, names) in enumerate(zip(marks, seen_by, strict=True), 1):
        fields[f"target {number}"] = f"{_name(world, mark)}: " + (
            f"seen from {'; '.join(names)}" if names else "hidden"
        )
    out.print_fields(fields | {"time": seconds(duration)})


def _name(world: "World", place: NamedCell) -> str:
    return place.name or describe_cell(world, place.cell)


def _on_the_ground(world: "World", place: NamedCell) -> NamedCell:
    """A place that names no level is in the rock of a voxel world."""
    if not world.is_voxel or place.cell[-1] or world.move_cost(place.cell):
        return place
    if place.area is not None:
        place = place._replace(area=world.floor_under(place.area))
    if (cell := tuple(map(int, world.floor_under(place.cell)))) != place.cell:
        note(f"{place.subject} moves up to the ground, at {describe_cell(world, cell)}.")
    return place._replace(cell=cell)


def _cells(world: "World", place: NamedCell) -> "Ints":
    """A line or an area sees, and is seen, by any of its cells that has ground."""
    import numpy as np

    cells = np.array([place.cell]) if place.area is None else place.area
    return np.asarray(cells[~np.isnan(world.ground(cells))])


def _sees(
    world: "World", eye: NamedCell, mark: NamedCell, height: float, radius: float | None, target_height: float
) -> bool:
    from orbway.geometry._cubesphere import components
    from orbway.geometry._shape import cells_to_surface_points, distance_between
    from orbway.world._core import core_of
    from orbway.world.sight._line import SAME

    shape, marks = core_of(world).store.shape, _cells(world, mark)
    for cell in _cells(world, eye):
        apart = distance_between(shape, *(components(cells_to_surface_points(shape, ends)) for ends in (cell, marks)))
        if world.sees(cell, marks if radius is None else marks[apart <= radius * SAME], height, target_height).any():
            return True
    return False


def _look(
    world: "World", eyes: list[NamedCell], terms: tuple[Any, ...], threads: int | None
) -> "tuple[Ints | None, Array]":
    """The cells that are seen, where a mask won't do, and how many see each column. A lazy planet's are a list."""
    import numpy as np

    is_listed, has_grid = world.is_lazy or world.is_voxel, not (world.is_lazy and world.is_planet)
    counts: Array = np.zeros(world.shape if has_grid else 0, np.int32 if len(eyes) > 1 else np.bool_)
    lists = []
    level, stations = None if world.is_voxel else 0, [_cells(world, eye) for eye in eyes]
    with progress_bar("Viewsheds", sum(map(len, stations))) as advance:
        for station in stations:
            eye = orbway.Place("", station)
            seen = world.viewshed(eye, *terms, sparse=is_listed, level=level, threads=threads, progress=advance)
            if not is_listed:
                counts += seen
                continue
            lists.append(seen[world.move_cost(seen) > 0] if world.is_voxel else seen)
            *face, u, v, _ = lists[-1].T
            if has_grid:
                counts[*face, v - world.origin[1], u - world.origin[0]] += True
    cells = np.concatenate(lists) if is_listed else None
    return cells, counts if cells is None or has_grid else np.ones(len(np.unique(cells[:, :-1], axis=0)))

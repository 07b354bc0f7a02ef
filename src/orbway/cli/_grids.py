"""What `field` and `corridor` share: grids as files, bands, and areas."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import orbway
from orbway.base._errors import InvalidValueError, LimitError
from orbway.cli._output import check_inputs, check_outputs, counted, working
from orbway.cli._values import numbers

if TYPE_CHECKING:
    from orbway.base._arrays import Array, Floats
    from orbway.world._world import World


def output_option(help: str, *names: str, metavar: str = "FILE") -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Outputs", show_default=False)


AnyAngleFlag = Annotated[bool, typer.Option("--any-angle", help="Go in every direction, not only the grid's eight.")]
LikeOption = Annotated[
    Path | None, output_option("Write grids on this raster's own grid, such as WORLD's.", metavar="RASTER")
]


def check_grids(paths: Sequence[Path | None], like: Path | None) -> None:
    """Refuse grids that couldn't be written, before the work that would be lost."""
    from orbway.formats.raster._grid_files import is_npy

    given = list(filter(None, paths))
    for path in given:
        is_npy(path, like)
    check_outputs(*given)
    if like is not None:
        if not given:
            raise InvalidValueError("--like says where grids lie, and none is written. Give -o.")
        check_inputs([like])


def check_like(world: "World", like: Path | None) -> None:
    """Refuse a raster that the world can't be laid on, before the search."""
    from orbway.formats.raster._targets import ground_of, on_raster

    if like is not None:
        on_raster(like, ground_of(world), world.shape)


def check_polygons(path: Path | None) -> None:
    from orbway.formats._geojson import check_geojson_path

    if path is not None:
        check_geojson_path(path)
        check_outputs(path)


def require_whole(world: "World", subject: str) -> None:
    if world.is_lazy:
        remedy = "Give fewer --cells" if world.is_planet else "Read a part with --bounds, or raise --memory-budget"
        raise LimitError(f"{subject} needs the whole world in memory, and this one is too large. {remedy}.")


def write_grid(grid: "Array | orbway.CostField", path: Path, world: "World", like: Path | None) -> None:
    with working(f"Writing {path}"):
        orbway.save(grid, path, like=like, world=None if isinstance(grid, orbway.CostField) else world)


def write_polygons(document: dict[str, Any], columns: Mapping[str, "Floats"], path: Path) -> None:
    """Isochrones, with further `columns` that have a value for each."""
    for index, feature in enumerate(document["features"]):
        feature["properties"] |= {name: float(f"{values[index]:.12g}") for name, values in columns.items()}
    orbway.save(document, path)


def parse_breaks(flag: str, text: str, positive: bool = True) -> "Floats":
    from orbway.render._bands import checked_breaks

    if (found := numbers(text)) is None:
        raise InvalidValueError(f"{flag} must be numbers with commas between them, as 1,2.5,4, not {text!r}.")
    return checked_breaks(flag, found, positive)


def describe_extent(extent: dict[str, Any]) -> str:
    cells, area = counted(extent["cells"], "cell"), extent["area"]
    if area is None:
        return cells
    size, unit = (area / 1e6, "km²") if area >= 1e5 else (area, "m²")
    return f"{size:,.{0 if size >= 1000 else 2}f} {unit} in {cells}"

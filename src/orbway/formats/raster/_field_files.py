"""Cost fields as rasters."""

from functools import partial
from pathlib import Path

import numpy as np

from orbway._arrays import Floats
from orbway._errors import InvalidValueError
from orbway.formats.raster._crs import Body, parse_crs
from orbway.formats.raster._geotiff import write_geotiff
from orbway.formats.raster._globe import whole_globe
from orbway.formats.raster._grid import Placement
from orbway.formats.raster._npy import write_array
from orbway.geometry._cubesphere import directions_to_cells, latlons_to_directions
from orbway.routing._field import CostField, cost_rows
from orbway.world._core import core_of


def write_field(field: CostField, path: Path) -> None:
    """A .npy file holds `costs` as they are. A GeoTIFF lies on the world's map, with no data where there is no way."""
    suffix, world = path.suffix.lower(), field.world
    if suffix == ".npy":
        write_array(path, field.costs)
        return
    if suffix not in (".tif", ".tiff"):
        raise InvalidValueError(f"A cost field is saved as .tif or .npy, and {path} is neither.")
    georeference, shape, strip = core_of(world).addressing.georeference, world.shape, partial(cost_rows, field)
    if world.radius is not None:
        # Pixels of longitude and latitude, as wide as a cell at the equator.
        shape, strip = (2 * shape[1], 4 * shape[1]), partial(_unrolled, field.costs)
        placement, crs = whole_globe(*shape[::-1]), Body(world.radius, world.radius).crs()
    elif georeference is not None:
        placement = Placement(georeference.left, georeference.top, georeference.step, georeference.step)
        crs = georeference.crs and parse_crs(georeference.crs)
    else:
        # A map's y grows northward, so it is the negative of the world's.
        (x, y), size = world.origin, world.cell_size
        placement, crs = Placement((x - 0.5) * size, (0.5 - y) * size, size, size), None
    write_geotiff(path, strip, (shape[0], shape[1]), placement, crs)


def _unrolled(faces: Floats, rows: slice) -> Floats:
    cells = faces.shape[1]
    left, top, step, _ = whole_globe(4 * cells, 2 * cells)
    lats, lons = top - (np.arange(2 * cells)[rows, None] + 0.5) * step, left + (np.arange(4 * cells) + 0.5) * step
    face, u, v = directions_to_cells(latlons_to_directions(lats, lons), cells)
    return faces[face, v, u]

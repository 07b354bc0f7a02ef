"""A .npy file of voxels."""

from pathlib import Path

from orbway.base._errors import InvalidValueError
from orbway.base._messages import keyword
from orbway.files._options import WORLD_OPTIONS, Options
from orbway.formats.raster._npy import mapped
from orbway.world._voxels import checked_volume, levels_of
from orbway.world._world import World


def read_voxels(path: Path, options: Options) -> World:
    name, is_planet = str(path), options.radius is not None
    allowed = {"kind", "radius"} | WORLD_OPTIONS - ({"cell_size"} if is_planet else set())
    options.allow_only(allowed, "a planet's voxels" if is_planet else "voxels")
    sizes = set(options.given({"cell_size", "level_height"}).values())
    if len(sizes) > 1:
        raise InvalidValueError(
            keyword("cell_size") + " and " + keyword("level_height") + " differ, but a voxel is a cube. Give one."
        )
    array = mapped(path)
    options.limit_cells(name, array.size // max(1, len(array)) if array.ndim else 1)
    options.limit_bytes(name, array.nbytes)
    volume = checked_volume(name, array, is_planet)
    return World.from_voxels(
        volume,
        min(sizes, default=None),
        levels=levels_of(name, volume, options.levels),
        **options.given({"radius", "sea_level", "real"}),
    )

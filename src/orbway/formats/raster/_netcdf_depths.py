"""Writing a flood's depths over time as CF NetCDF, a time at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import Floats
from orbway.base._errors import FileAccessError, InvalidValueError
from orbway.base._messages import keyword
from orbway.files._files import replacing, require_writable
from orbway.formats.raster._targets import Target
from orbway.geometry._georeference import described


def _netcdf_module() -> Any:
    return _checks.optional_module("netCDF4", "geo", "Writing NetCDF")


def check_netcdf(path: Path) -> None:
    if path.suffix.lower() != ".nc":
        raise InvalidValueError(f"Depths over time are saved as .nc, and {path} isn't that.")
    require_writable(path)
    _netcdf_module()


@contextmanager
def _written(path: Path) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise FileAccessError(f"{path} can't be written: {error}. Is the disk full?") from None


@contextmanager
def depth_writer(
    path: Path, target: Target, ground: Floats, start: datetime | None
) -> Iterator[Callable[[float, Floats], None]]:
    """Call what this yields with the seconds since `start` and the depths then. The file appears at the end."""
    if target.transform.b or target.transform.d:
        raise InvalidValueError(f"{path} can't lie on the raster of " + keyword("like") + ", whose rows are turned.")
    index, inside = target.cells_under(slice(0, target.shape[0])) if target.cells_under else (..., True)
    has_data = inside & ~np.isnan(ground[index])

    def add(seconds: float, depths: Floats) -> None:
        with _written(path):
            count = len(file["time"])
            file["time"][count], file["depth"][count] = seconds, np.where(has_data, depths[index], np.nan)

    with replacing(path) as scratch:
        file = _netcdf_module().Dataset(scratch, "w")
        try:
            with _written(path):
                _define(file, target, start)
                file["ground"][:] = np.where(has_data, ground[index], np.nan)
            yield add
            with _written(path):
                file.close()
        finally:
            with suppress(RuntimeError):
                file.close()


def _define(file: Any, target: Target, start: datetime | None) -> None:
    file.setncatts({"Conventions": "CF-1.8", "title": "Depths of a flood", "source": "Orbway"})
    units = f"seconds since {start.isoformat(' ')}" if start else "seconds"
    file.createDimension("time", None)
    file.createVariable("time", "f8", ("time",)).setncatts({"long_name": "time", "axis": "T", "units": units})
    system, transform = described(target.crs) if target.crs else None, target.transform
    stated = {axis.get("axis"): axis for axis in system.cs_to_cf()} if system else {}
    for name, count, first, step in (
        ("y", target.shape[0], transform.f, transform.e),
        ("x", target.shape[1], transform.c, transform.a),
    ):
        file.createDimension(name, count)
        axis = file.createVariable(name, "f8", (name,))
        axis.setncatts(stated.get(name.upper(), {"axis": name.upper(), "units": "m"}))
        axis[:] = first + (np.arange(count) + 0.5) * step
    if system:
        file.createVariable("crs", "i4").setncatts(system.to_cf())
    for name, axes, meaning in ("ground", (), "height of the ground"), ("depth", ("time",), "depth of the water"):
        grid = file.createVariable(name, "f4", (*axes, "y", "x"), zlib=True, complevel=1, fill_value=np.nan)
        grid.setncatts({"long_name": meaning, "units": "m"} | ({"grid_mapping": "crs"} if system else {}))

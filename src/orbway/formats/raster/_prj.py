"""The .prj file beside a raster: WKT, or ArcInfo's older list of keywords."""

import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from orbway.base._errors import FormatError, MissingExtraError
from orbway.base._messages import keyword
from orbway.files._files import read_text
from orbway.files._network import require_local_crs
from orbway.files._options import Options
from orbway.geometry._crs import gdal_errors
from orbway.geometry._georeference import rasterio_module

_ONE_PIXEL = "ncols 1\nnrows 1\nxllcorner 0\nyllcorner 0\ncellsize 1\n0\n"


class Projection(NamedTuple):
    crs: Any = None
    height_unit: str | float | None = None
    """Its name, or its metres."""
    scale: float = 1.0
    """What brings the raster's coordinates to the unit of `crs`, as from seconds of arc to degrees."""


def projection_beside(path: Path, options: Options) -> Projection:
    """A file that can't be read is no fault where `crs` overrides it."""
    folder = path if path.is_dir() else path.parent
    names = ["prj.adf"] if path.is_dir() or path.suffix == ".adf" else [f"{path.stem}.prj", f"{path.stem}.PRJ"]
    file = next((folder / name for name in names if (folder / name).is_file()), None)
    try:
        return Projection() if file is None else _read(file, options)
    except (FormatError, MissingExtraError):
        if options.crs is None:
            raise
        return Projection()


def _read(file: Path, options: Options) -> Projection:
    text, fault = read_text(file, options).strip(), f"{file} holds no coordinate system that can be read"
    if not options.allow_network:
        require_local_crs(str(file), text)
    with gdal_errors(f"{fault}; " + keyword("crs") + " overrides it"):
        rasterio = rasterio_module()
        if not text.lower().startswith("projection"):
            return Projection(rasterio.CRS.from_wkt(text))
        lines = [line.split() for line in text.splitlines() if line.strip()]
        # GDAL reads this form only beside a grid, and leaves out the shifts and the unit of the heights.
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "a.prj").write_text("".join(" ".join(line) + "\n" for line in lines), "utf-8")
            Path(folder, "a.asc").write_text(_ONE_PIXEL)
            with rasterio.open(Path(folder, "a.asc")) as dataset:
                crs, scale = dataset.crs, dataset.transform.a
    entries = {line[0].lower(): line[1] for line in lines if len(line) > 1}
    for key in ("xshift", "yshift"):
        if _number(entries.get(key, "0")) != 0:
            raise FormatError(
                f"{file} has the {key} {entries[key]}, which Orbway doesn't apply. Give the whole "
                + keyword("crs")
                + "."
            )
    unit = entries.get("zunits", "no")
    # A number counts the units in a metre.
    per_metre = _number(unit)
    return Projection(crs, None if unit.lower() == "no" else 1 / per_metre if per_metre else unit, scale)


def _number(text: str) -> float | None:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return None

"""Heightmaps and cost maps in PNG pictures of 8 or 16 bits."""

import struct
from pathlib import Path

import numpy as np

from orbway.base._arrays import Array
from orbway.base._errors import FormatError, InvalidValueError
from orbway.base._messages import keyword
from orbway.files._files import read_start
from orbway.files._options import Options
from orbway.formats.raster._gdal import open_raster
from orbway.formats.raster._grid import Grid

MAGIC = b"\x89PNG\r\n\x1a\n"
_GREY = 0
_SIDECARS = (".pgw", ".pngw", ".wld", ".png.aux.xml")


def open_png(path: Path, options: Options, holds_classes: bool) -> Grid:
    """A picture has the same values with and without the side files that put it on a map."""
    width, height, depth, colour_type = _header(path)
    is_placed = any(path.with_suffix(end).is_file() for suffix in _SIDECARS for end in (suffix, suffix.upper()))
    # Pillow cuts 16-bit colour or transparency to 8 bits. GDAL agrees with it on plain grey, and reads by window.
    if (depth == 16 and colour_type != _GREY) or (is_placed and depth >= 8 and colour_type == _GREY):
        return open_raster(path, options)
    options.limit_cells(str(path), width * height)
    values = _values(path, options, holds_classes)
    return open_raster(path, options, values) if is_placed else Grid.of(str(path), values, options)


def _values(path: Path, options: Options, holds_classes: bool) -> Array:
    # Its class is used directly, since Image.open has a limit of its own.
    from PIL.PngImagePlugin import PngImageFile

    try:
        with PngImageFile(path) as image:
            image.verify()
        with PngImageFile(path) as image:
            if image.mode.startswith("I"):
                values: Array = np.asarray(image)
                hidden = values == image.info.get("transparency", -1)
            else:
                channels = np.asarray(image.convert("RGBA"))
                hidden = channels[..., 3] == 0
                values = np.asarray(image) if holds_classes and image.mode == "P" else channels[..., :3]
    except (OSError, SyntaxError, ValueError, IndexError, struct.error) as error:
        raise FormatError(f"{path} is cut short or damaged: {error}") from None
    if (options.band or 1) > (3 if values.ndim == 3 else 1):
        raise InvalidValueError(keyword("band", options.band) + f" isn't in {path}.")
    if values.ndim == 3:
        if options.band is None and (values != values[..., :1])[~hidden].any():
            raise FormatError(
                f"{path} is in colour, but a heightmap is grey. To read one channel, give " + keyword("band") + "."
            )
        values = values[..., (options.band or 1) - 1]
    return np.ma.MaskedArray(values, hidden)


def _header(path: Path) -> tuple[int, int, int, int]:
    """Width, height, bits and colour type."""
    start = read_start(path)
    if len(start) < 26 or start[12:16] != b"IHDR":
        raise FormatError(f"{path} is cut short or damaged: it has no PNG header.")
    return struct.unpack(">IIBB", start[16:26])

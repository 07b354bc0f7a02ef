"""A grid inside a .zip file, as elevation services deliver them."""

import os
import re
import shutil
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path, PurePosixPath

from orbway.base._errors import FileAccessError, FormatError, InvalidValueError, MissingFileError, OrbwayError
from orbway.files._options import Options
from orbway.formats.raster._grid import Grid

_GRIDS = (
    r".*\.vrt",
    r".*\.(tiff?|asc|hgt|nc4?|img|bil|flt|dem|dt[012]|grd|jp2|sdat|rst|bt|cub|xyz|npy)|hdr\.adf",
    r".*\.(png|csv|tsv)",
    r".*\.txt",
)
"""The first of these that any member matches. Beside a raster, the later ones are its preview and its notes."""
_SCRATCH = "orbway-unpacked-"
_LISTED = 8


def archive_of(path: Path) -> Path | None:
    """The .zip file that `path` is, or leads into as dem.zip/north.tif does."""
    return next(
        (each for each in (path, *path.parents) if each.suffix.lower() == ".zip" and os.path.isfile(each)), None
    )


def is_unpacked(path: Path) -> bool:
    return any(part.startswith(_SCRATCH) for part in path.parts)


def open_zipped(path: Path, options: Options, open_file: Callable[[Path], Grid]) -> Grid:
    """The grid is unpacked with its side files, into a folder that lasts for as long as it can be read."""
    file = archive_of(path)
    assert file is not None
    scratch = Path(tempfile.mkdtemp(prefix=_SCRATCH))
    try:
        member, unpacked = _unpack(file, PurePosixPath(path.relative_to(file).as_posix()), scratch / file.name, options)
        grid = open_file(unpacked)
    except BaseException:
        shutil.rmtree(scratch, ignore_errors=True)
        raise
    weakref.finalize(grid.stored.read, _remove, scratch, os.getpid())
    return replace(grid, name=str(file / member))


def _unpack(file: Path, wanted: PurePosixPath, folder: Path, options: Options) -> tuple[PurePosixPath, Path]:
    try:
        with zipfile.ZipFile(file) as archive:
            entries = {PurePosixPath(entry.filename): entry for entry in archive.infolist() if not entry.is_dir()}
            # macOS adds a hidden twin of each file.
            main = _chosen(file, [each for each in entries if not each.name.startswith(".")], wanted)
            is_spread = main.suffix.lower() in (".vrt", ".adf", ".lbl")
            parts = [each for each in entries if is_spread or str(each).startswith(f"{main.with_suffix('')}.")]
            options.limit_bytes(f"{file}, unpacked,", sum(entries[each].file_size for each in {main, *parts}))
            return main, {each: Path(archive.extract(entries[each], folder)) for each in {main, *parts}}[main]
    except OrbwayError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise FormatError(f"{file} can't be unpacked: {error}.") from None
    except OSError as error:
        raise FileAccessError(f"{file} can't be unpacked into {folder}: {error.strerror or error}.") from None


def _chosen(file: Path, members: Collection[PurePosixPath], wanted: PurePosixPath) -> PurePosixPath:
    if wanted in members:
        return wanted
    matches = ([each for each in members if re.fullmatch(names, each.name.lower())] for names in _GRIDS)
    grids = next(filter(None, matches), [])
    listed = ", ".join(map(str, (grids or list(members))[:_LISTED])) or "nothing"
    if wanted.name:
        raise MissingFileError(f"{file} has no {wanted}. It holds {listed}.")
    if not grids:
        raise FormatError(f"{file} is an archive with no raster or grid in it. It holds {listed}.")
    if len(grids) > 1:
        raise InvalidValueError(f"{file} holds {len(grids):,} grids: {listed}. Name one, as in {file / grids[0]}.")
    return grids[0]


def _remove(folder: Path, owner: int) -> None:
    """A forked process leaves it to its parent."""
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)

"""The .orbway file: a ZIP archive of one JSON manifest and plain arrays, each with its CRC-32.

    orbway.json         `format` ("orbway"), `version`, `written_by`, the section `world`, and where they apply
                        `simulation`, `raster` and the sandbox's `scene`
    SECTION/NAME        the bytes of one array, little-endian and in C order, deflated
    raster/ROW-COLUMN   one tile of 256 × 256 cells, or fewer at the edges, as a zlib stream

Each section but `raster` has `values`, which maps names to JSON values, and `arrays`, which gives each array's NumPy
`dtype` and `shape`. In `world`, `ground` is indexed like the ground, and is float32 where that loses nothing. `tile`,
`base_cost`, `water_level`, `wetness`, `snow`, `fence`, `friction` and `water.volume` have the level first, from the
lowest. In a lazy world they hold a block of 16 × 16 for each row of `patches`. `barriers.*` are the edges of the shapes
that walls were drawn from, by which places snap to their own bank.

`raster` has `layers`, the `dtype` of each of `ground`, `costs` and `friction` that it has, and their lower bounds
`least_cost` and `least_friction`. A tile holds the layers in that order, each as the first byte of every value, then
the second, and so on.

A new feature adds entries and keeps the version. `world/_migration.py` says what each means where an older state lacks
it. A pickle names only public classes.
"""

import io
import json
import math
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

import orbway
from orbway.base._checks import shown
from orbway.base._errors import DamagedStateError, FormatError, InapplicableOptionError, InvalidValueError, OrbwayError
from orbway.base._saved import State, as_json, refuse_unknown
from orbway.files._files import reading, replacing
from orbway.files._options import Options
from orbway.formats._saved_raster import (
    COMPRESSION_LEVEL,
    DAMAGE,
    SECTION,
    SavedRaster,
    describe,
    open_saved_raster,
    packed_tiles,
)
from orbway.world._construction import PagedRaster, checked_budget
from orbway.world._core import core_of
from orbway.world._world import World, restore_world
from orbway.world._world_state import check_world_state, world_state

if TYPE_CHECKING:
    from orbway.simulation._simulation import Simulation

VERSION = 3
SUFFIX = ".orbway"
MANIFEST = "orbway.json"
_DTYPE = re.compile(r"\|[biu]1|<[iuf][248]")
_MOST_DEFLATION = 1040
"""Deflate can't pack more than this many bytes into one."""
_SECTIONS = ("world", "simulation")
_SCENE = "scene"
"""What the sandbox showed when it saved. `load` passes over it."""


def check_archive_path(path: Path) -> None:
    # Any other name could be that of the map which the world was read from.
    if path.suffix.lower() != SUFFIX:
        raise InvalidValueError(f"A world or a simulation is saved as {SUFFIX}, and {path} doesn't end in that.")


def write_archive(subject: "World | Simulation", path: Path, scene: State | None = None) -> None:
    check_archive_path(path)
    states = _loadable_states(subject, path) | ({_SCENE: scene} if scene else {})
    manifest: dict[str, Any] = {"format": "orbway", "version": VERSION, "written_by": orbway.__version__}
    members: dict[str, memoryview] = {}
    for section, state in states.items():
        manifest[section] = {"values": {}, "arrays": {}}
        for key, value in state.items():
            if isinstance(value, np.ndarray):
                array = np.asarray(value, value.dtype.newbyteorder("<"), order="C")
                manifest[section]["arrays"][key] = {"dtype": array.dtype.str, "shape": array.shape}
                members[f"{section}/{key}"] = array.reshape(-1).view(np.uint8).data
            else:
                manifest[section]["values"][key] = value
    source = core_of(subject if isinstance(subject, World) else subject.world).heights
    if isinstance(source, PagedRaster):
        manifest[SECTION] = describe(source)
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        # A ZipInfo has a fixed date, so the same state gives the same file.
        for name, content in {MANIFEST: memoryview(json.dumps(manifest).encode()), **members}.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, COMPRESSION_LEVEL)
        if isinstance(source, PagedRaster):
            # Tiles are packed before they go in, so that load can check their checksums without unpacking them.
            for name, tile in packed_tiles(source):
                archive.writestr(zipfile.ZipInfo(name), tile)


def _loadable_states(subject: "World | Simulation", path: Path) -> dict[str, State]:
    """The states to write, once they have passed the checks of `read_archive`."""
    world = subject if isinstance(subject, World) else subject.world
    with core_of(world).store.lock:
        states = {"world": _as_read(world_state(world))}
        try:
            check_world_state(world, states["world"])
            if not isinstance(subject, World):
                states["simulation"] = _as_read(subject._state())
                # This shares the world, and builds no tables before its first tick.
                subject._from_state(world, states["simulation"], 1)
        except FormatError as error:
            reason = error.reason if isinstance(error, DamagedStateError) else error
            raise InvalidValueError(f"{path} is left as it was, since this save couldn't be loaded: {reason}") from None
    return states


def _as_read(state: State) -> State:
    """`state` with its values as JSON gives them back."""
    return {
        key: value if isinstance(value, np.ndarray) else json.loads(as_json(key, value)) for key, value in state.items()
    }


@contextmanager
def _opened(path: Path) -> Iterator[io.BufferedReader]:
    with reading(path), path.open("rb") as file:
        try:
            yield file
        except OrbwayError:
            raise
        except DAMAGE as error:
            raise FormatError(f"{path} is cut short, damaged or not an Orbway file: {error}.") from None


def read_scene(path: Path, max_bytes: int | None = None) -> State | None:
    """The sandbox's part of a save, if it has one."""
    with _opened(path) as file:
        return _read_states(path, file, Options(max_bytes=max_bytes), [_SCENE])[0].get(_SCENE)


def read_archive(path: Path, options: Options) -> "World | Simulation":
    options.allow_only({"heights", "voxels", "threads", "memory_budget"}, "a saved world")
    with _opened(path) as file:
        states, manifest = _read_states(path, file, options, _SECTIONS)
        raster = _read_raster(path, file, options, states["world"], manifest)
    function = "voxels" if states["world"].get("is_voxel") else "heights"
    for name in options.given({"heights", "voxels"}):
        if states["world"].get("heights") != "function":
            raise InapplicableOptionError(name, f"{path}, which holds its own ground")
        if name != function:
            raise InapplicableOptionError(name, f"{path}, whose function is its {function}")
    if options.memory_budget is not None:
        if "memory_budget" not in states["world"]:
            raise InapplicableOptionError("memory_budget", f"{path}, which holds a whole world")
        states["world"]["memory_budget"] = checked_budget(options.memory_budget)
    elif isinstance(budget := states["world"].get("memory_budget"), int) and (options.max_bytes or not raster):
        options.limit_bytes(f"The memory budget of {path}", budget)
    try:
        world = restore_world(states["world"], raster or getattr(options, function))
        if "simulation" not in states:
            return world
        return orbway.Simulation._from_state(world, states["simulation"], options.threads)
    except FormatError as error:
        raise FormatError(f"{path}: {error}") from None


def _read_states(
    path: Path, file: io.BufferedReader, options: Options, sections: Sequence[str]
) -> tuple[dict[str, State], dict[str, Any]]:
    """Those of `sections` that the file has, and its manifest."""
    with zipfile.ZipFile(file) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
        held = [size for name, size in sizes.items() if options.max_bytes or not name.startswith(f"{SECTION}/")]
        options.limit_bytes(f"{path}, unpacked,", sum(held))
        if sum(sizes.values()) > _MOST_DEFLATION * path.stat().st_size:
            raise ValueError("it claims more data than it could hold")

        def content(name: str) -> bytes:
            if name not in sizes or archive.getinfo(name).compress_type not in (
                zipfile.ZIP_STORED,
                zipfile.ZIP_DEFLATED,
            ):
                raise ValueError(f"it has no readable {name}")
            # Asking for one byte more bounds the memory, and still reaches the checksum at the end.
            with archive.open(name) as member:
                return member.read(sizes[name] + 1)

        manifest = _checked_manifest(path, json.loads(content(MANIFEST)))
        states: dict[str, State] = {}
        for section in (name for name in sections if name in manifest or name == "world"):
            refuse_unknown("part", _table(manifest, section), ("values", "arrays"))
            states[section] = _table(manifest[section], "values")
            arrays = _table(manifest[section], "arrays")
            layouts = {key: _layout(key, _table(arrays, key)) for key in arrays}
            if section == "world" and "ground" in layouts and SECTION not in manifest:
                options.limit_cells(str(path), math.prod(layouts["ground"][1]))
            for key, (dtype, shape) in layouts.items():
                if sizes.get(f"{section}/{key}") != dtype.itemsize * math.prod(shape):
                    raise ValueError(f"{section}/{key} is missing or isn't of its stated size")
                states[section][key] = np.frombuffer(content(f"{section}/{key}"), dtype).reshape(shape).copy()
    return states, manifest


def _read_raster(
    path: Path, file: io.BufferedReader, options: Options, world: State, manifest: dict[str, Any]
) -> PagedRaster | None:
    if SECTION not in manifest:
        return None
    if world.get("heights") != "raster" or world.get("is_planet") is not False:
        raise ValueError("it has a raster, and a world that isn't made of one")
    from orbway.formats._recipes import with_recipe

    raster = open_saved_raster(path, file, world.get("size"), _table(manifest, SECTION))
    if options.max_cells is not None:
        options.limit_cells(str(path), math.prod(raster.raster.shape))
    return with_recipe(raster, cast(SavedRaster, raster.raster))


def _checked_manifest(path: Path, manifest: Any) -> dict[str, Any]:
    if not isinstance(manifest, dict) or manifest.get("format") != "orbway":
        raise ValueError(f"{MANIFEST} isn't Orbway's")
    version = manifest.get("version")
    if type(version) is not int or version < 1:
        raise ValueError(f"its version is {shown(version)}")
    if version > VERSION:
        raise FormatError(
            f"{path} has format version {version}, from a newer Orbway, and this one reads up to {VERSION}. "
            "Upgrade Orbway to open it."
        )
    refuse_unknown("section", manifest, ("format", "version", "written_by", SECTION, _SCENE, *_SECTIONS))
    return manifest


def _table(entries: dict[str, Any], key: str) -> dict[str, Any]:
    found = entries.get(key)
    if not isinstance(found, dict):
        raise ValueError(f"its {key} is {shown(found)}")
    return found


def _layout(key: str, entry: dict[str, Any]) -> tuple[np.dtype[Any], list[int]]:
    dtype, shape = entry.get("dtype"), entry.get("shape")
    is_shape = isinstance(shape, list) and all(type(side) is int and side >= 0 for side in shape)
    if not (is_shape and isinstance(dtype, str) and _DTYPE.fullmatch(dtype)):
        raise ValueError(f"its {key} is {shown(entry)}")
    return np.dtype(dtype), entry["shape"]

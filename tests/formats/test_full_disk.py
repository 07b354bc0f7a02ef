"""Every writer survives a disk that fills near a file's end, where buffers hide it: an error, and the old files whole.

A limit on the size of files stands in for the disk. The system then writes what fits, and fails the rest.
"""

from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import xarray

import orbway as ow
from orbway.cli import main
from orbway.render._files import save_animation, save_picture

resource = pytest.importorskip("resource")

LAST = 8192
TURNED = "+proj=ob_tran +o_proj=longlat +o_lat_p=39.25 +o_lon_p=0 +lon_0=18 +datum=WGS84"


@contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def shortfalls(size, count):
    """The last byte, and with a `count`, the first, each side of a buffer's edge and so many more."""
    edges = {size % block + step for block in (512, 4096) for step in (0, 1)}
    spread = np.random.default_rng(size).permutation(min(size, LAST))[:count] + 1
    return sorted({1, min(size, LAST), *spread.tolist(), *edges} & set(range(1, size + 1))) if count else [1]


def assert_survives(path, fails, write, count):
    write()
    size = max(map(len, contents(path.parent).values()))
    side_files = [".ovr", ".aux.xml"] if path.suffix == ".tif" else []
    for ending in ["", *side_files]:
        path.with_name(path.name + ending).write_text(f"earlier{ending}")
    earlier = contents(path.parent)
    for missing in shortfalls(size, count):
        with room_for(size - missing):
            has_failed = fails()
        assert has_failed, f"{missing} bytes short"
        assert contents(path.parent) == earlier, f"{missing} bytes short"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    heights = np.random.default_rng(0).random((40, 50))
    world = ow.World.flat(50, 40, heights=heights)
    navigator = ow.Navigator(world)
    route, field = navigator.route((0, 0), (49, 39)), navigator.cost_field([(0, 0)])
    axes = {"y": -0.01 * np.arange(40), "x": 0.01 * np.arange(50)}
    turned = xarray.DataArray(heights, axes, attrs={"crs": TURNED})
    np.save(large := tmp_path_factory.mktemp("large") / "a.npy", np.full((600, 600), 10, np.uint8))
    pictures = [ow.plot(each, width=64) for each in (world, field)]
    return SimpleNamespace(
        world=world,
        simulation=ow.Simulation(world),
        lazy=ow.load(large, memory_budget=2**24),
        route=route,
        routes={"there": route, "again": route},
        journey=navigator.journey((0, 0), (49, 39)),
        field=field,
        isochrones=field.isochrones([20, 40]),
        turned=turned,
        picture=pictures[0],
        frames=[each.resize(pictures[0].size) for each in pictures],
    )


def saving(subject, **options):
    return lambda made, path: ow.save(getattr(made, subject), path, **options)


WRITERS = {
    **{f"{name}.orbway": saving(name) for name in ("world", "simulation", "lazy")},
    **{f"{name}.{end}": saving(name) for name in ("route", "routes", "journey") for end in ("geojson", "csv", "json")},
    "field.npy": saving("field"),
    "field.tif": saving("field"),
    "isochrones.geojson": saving("isochrones"),
    "mask.npy": lambda made, path: ow.save(made.field.costs < 9, path),
    "nothing.tif": lambda made, path: ow.save(np.full((40, 50), np.nan), path, like=made.world),
    "planet.tif": lambda made, path: ow.save(np.ones((6, 9, 9)), path, like=ow.World.planet(1000, 9)),
    "side.tif": lambda made, path: ow.save(np.ones((40, 50)), path, like=made.turned),
    "larger side.tif": lambda made, path: ow.save(np.ones((2, 2)), path, like=made.turned[:2, :2]),
    **{
        f"picture.{end}": lambda made, path: save_picture(path, made.picture)
        for end in ("png", "jpg", "webp", "gif", "tiff", "bmp", "pdf")
    },
    **{f"frames.{end}": lambda made, path: save_animation(path, made.frames) for end in ("gif", "webp", "png")},
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_writer_survives_a_full_disk(made, tmp_path, name):
    write = partial(WRITERS[name], made, tmp_path / name)

    def fails():
        try:
            write()
        except ow.FileAccessError as error:
            return f"{name} can't be written" in str(error)
        return False

    assert_survives(tmp_path / name, fails, write, 24)


ROUTE, FIELD = "route {map} --from 0,0 --to 19,19", "field {map} --from 0,0"
CORRIDOR, FLOOD = "corridor {map} --from 0,0 --to 19,19 --within 5", "flood {map} --rain 60 --hours 0.001"
COMMANDS = [
    *(f"{ROUTE} {output}" for output in ("-o a.geojson", "-o a.csv", "-o a.json", "--plot a.png")),
    *(f"{FIELD} {output}" for output in ("-o a.tif", "-o a.npy", "--allocation a.tif", "--plot a.jpg")),
    f"{FIELD} --breaks 90 --isochrones a.geojson",
    *(f"{CORRIDOR} {output}" for output in ("-o a.tif", "--polygons a.geojson", "--route a.csv")),
    *(f"{FLOOD} {output}" for output in ("--depth a.tif", "--closes a.npy", "--animation a.gif", "--netcdf a.nc")),
    *(f"{FLOOD} --gauges 3,3 {output}" for output in ("--gauge-table a.csv", "--gauge-plot a.png")),
    "matrix {map} {places} -o a.csv",
    "info {map} --plot a.png",
    "simulate {map} --ticks 1 --save a.orbway",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_survives_a_full_disk(write, raster, tmp_path, monkeypatch, capsys, command):
    dem = raster(np.add.outer(np.arange(20.0), np.arange(20.0)), (500_000, 4_400_000, 10, 10), "EPSG:32613")
    places = write("places.csv", "name,x,y\na,0,0\nb,9,9\n")
    words = [word.format(map=dem, places=places) for word in command.split()]
    (folder := tmp_path / "out").mkdir()
    monkeypatch.chdir(folder)

    def fails():
        return main(words) == 2 and "can't be written" in capsys.readouterr().err

    assert_survives(folder / words[-1], fails, partial(main, words), 0)

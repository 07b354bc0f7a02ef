"""Rasters read a window at a time, and fields written a strip at a time."""

import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
import rasterio
import rasterio.shutil

import orbway as ow
from benchmarks.memory import peak_bytes
from orbway.files._options import checked_options
from orbway.formats._detection import format_of
from orbway.formats._opening import _open_grid, open_overlays
from orbway.formats.raster._layers import lay_out

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

UTM, PLACE = "EPSG:32613", (500_000, 4_400_000, 10, 10)
WHOLE = slice(None), slice(None)


def open_flat(path, **options):
    """The FlatRaster that `load` would read."""
    options = checked_options(options)
    return lay_out(_open_grid(path, format_of(path), options), open_overlays(options), options)


def rough(shape, seed, dtype):
    """Noise with specks, and lines of 0 and of 1."""
    random = np.random.default_rng(seed)
    values = random.integers(20, 200, shape)
    values[:, 5::23], values[7::31], values[random.random(shape) < 0.03] = 1, 0, 0
    return values.astype(dtype)


@pytest.mark.parametrize(
    ("transform", "crs", "cell_size"),
    [
        (PLACE, UTM, None),
        (PLACE, UTM, 27),
        ((500_000, 4_398_500, 10, -10), UTM, 7),
        (rasterio.Affine(8, 6, 500_000, 6, -8, 4_400_000), UTM, 13),
        ((179.5, 61, 0.01, 0.01), "EPSG:4326", None),
        ((0, 90, 2, 0.05), "EPSG:4326", 9000),
    ],
    ids=["as stored", "coarser", "finer", "turned", "degrees", "polar cap"],
)
def test_cells_dont_depend_on_the_windows_that_they_are_read_in(raster, transform, crs, cell_size):
    heights = raster(rough((150, 180), 1, np.float32), transform, crs, nodata=0)
    costs = raster(rough((150, 180), 2, np.uint8), transform, crs, "costs.tif")
    cells = open_flat(heights, costs=costs, cell_size=cell_size)
    world, random = ow.load(heights, costs=costs, cell_size=cell_size), np.random.default_rng(3)
    whole, cells = cells.read(*WHOLE), pickle.loads(pickle.dumps(cells))
    assert (whole.ground.dtype, whole.costs.dtype, whole.friction) == (np.float32, np.uint8, None)
    np.testing.assert_array_equal(whole.ground, world.ground())
    np.testing.assert_array_equal(np.where(np.isnan(whole.ground), 0, whole.costs), world.move_cost())
    cuts = [sorted({0, 1, size, *random.integers(0, size, 6).tolist()}) for size in cells.shape]
    for rows in pairwise(cuts[0]):
        for columns in pairwise(cuts[1]):
            window = slice(*rows), slice(*columns)
            part = cells.read(*window)
            np.testing.assert_array_equal(part.ground, whole.ground[window])
            np.testing.assert_array_equal(part.costs, whole.costs[window])


def test_a_window_of_a_vast_raster_is_read_alone(write):
    band = '<GeoTransform>7, 1e-5, 0, 46, 0, -1e-5</GeoTransform><VRTRasterBand dataType="Int16" band="1"/>'
    cells = open_flat(write("a.vrt", f'<VRTDataset rasterXSize="200000" rasterYSize="200000">{band}</VRTDataset>'))
    assert min(cells.shape) > 190_000
    assert cells.read(slice(99_840, 100_096), slice(99_840, 100_096)).ground.tolist() == [[0] * 256] * 256


@pytest.mark.parametrize("name", ["a.npy", "a.csv", "a.asc"])
def test_every_kind_of_grid_can_be_pickled(write, name):
    content = {"a.npy": np.array([[1, 2], [3, 4]]), "a.csv": "1,2\n3,4"}
    path = write(name, content.get(name, "ncols 2\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 1\n1 2\n3 4"))
    cells = pickle.loads(pickle.dumps(open_flat(path, kind="costs", bounds=(1, 0, 2, 2))))
    assert cells.read(*WHOLE).costs.tolist() == [[2], [4]]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("driver", ["GTiff", "netCDF"])
def test_threads_and_forked_children_read_at_the_same_time(raster, tmp_path, driver):
    values = np.random.default_rng(0).random((600, 600), np.float32)
    rasterio.shutil.copy(raster(values, PLACE, UTM), tmp_path / "copy", driver=driver)
    cells = open_flat(tmp_path / "copy")

    def read_all(first=0):
        for row in range(first, 600, 7):
            np.testing.assert_array_equal(cells.read(slice(row, row + 3), WHOLE[1]).ground, values[row : row + 3])

    cells.read(slice(1), slice(1))
    children = [multiprocessing.get_context("fork").Process(target=read_all, args=(first,)) for first in (1, 4)]
    for child in children:
        child.start()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(read_all, (0, 3)))
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0, 0]


def test_a_copy_refuses_a_file_that_has_changed(raster):
    pickled = pickle.dumps(open_flat(raster(np.zeros((2, 2)), PLACE, UTM)))
    raster(np.zeros((3, 3)), PLACE, UTM)
    with pytest.raises(ow.FormatError, match="has changed"):
        pickle.loads(pickled).read(*WHOLE)


@pytest.mark.parametrize(
    ("stored", "options", "dtype"),
    [
        ("int16", {}, "float32"),
        ("float32", {"height_scale": -1}, "float32"),
        ("int32", {}, "float64"),
        ("float64", {}, "float64"),
        ("int16", {"height_scale": 0.1}, "float64"),
    ],
)
def test_ground_is_float32_where_that_loses_nothing(raster, stored, options, dtype):
    ground = open_flat(raster(np.full((2, 2), 8847, stored), PLACE, UTM), **options).read_whole().ground
    assert (ground.dtype, float(ground[0, 0])) == (dtype, 8847 * options.get("height_scale", 1))


def test_a_whole_raster_is_read_with_no_second_copy(raster):
    values = np.ones((2000, 2000), np.float32)
    assert peak_bytes(open_flat(raster(values, PLACE, UTM, nodata=-9999)).read_whole) < 1.3 * values.nbytes


def test_classes_that_are_missing_anywhere_are_listed_together(write):
    classes = np.full((1000, 600), 41, np.uint8)
    classes[0, 0], classes[-1, -1] = 11, 82
    with pytest.raises(ow.InvalidValueError, match="no cost for class 11, 82"):
        ow.load(write("a.npy", classes), cost_table={41: 14})


def test_a_refused_cost_is_named_by_its_cell_in_any_strip(write):
    costs = np.full((1000, 600), 10.0)
    costs[900, 7] = 2.5
    with pytest.raises(ow.FormatError, match=r"cell \(7, 900\) holds 2.5"):
        ow.load(write("a.npy", costs))


def test_a_field_is_written_with_no_second_copy(tmp_path):
    field, path = ow.Navigator(ow.World.flat(1100, 900)).cost_field([(0, 0)], max_cost=900), tmp_path / "field.tif"
    costs = field.costs
    ow.save(field, path)
    assert peak_bytes(lambda: ow.save(field, path)) < costs.nbytes / 2
    with rasterio.open(path) as dataset:
        np.testing.assert_array_equal(dataset.read(1, masked=True).filled(np.inf), costs)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on a file's size")
@pytest.mark.parametrize("room", [100, 100_000, 8 * 400 * 400])
def test_a_full_disk_leaves_the_earlier_geotiff(tmp_path, room):
    script = f"""if True:
        import resource, numpy, pathlib, orbway
        from orbway.formats.raster._geotiff import write_geotiff
        resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))
        try:
            write_geotiff(pathlib.Path("a.tif"), numpy.ones((400, 400)).__getitem__, (400, 400), (0, 0, 2, 2), None)
        except orbway.FileAccessError as error:
            print(error)
        """
    (tmp_path / "a.tif").write_text("earlier")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    done = subprocess.run(
        [sys.executable, "-Bc", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("a.tif can't be written: File too large.\n", "")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]

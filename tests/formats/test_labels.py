"""What stored values mean: missing data, units, depths and variables, in files and in DataArrays alike."""

import shutil
import zipfile

import numpy as np
import pytest
import rasterio
import rioxarray
import xarray

import orbway as ow

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore::PendingDeprecationWarning")

UTM, PLACE = "EPSG:32613", (500_000, 4_400_000, 10, 10)
AXES = {"y": ("y", [25.0, 15.0, 5.0], {"units": "m"}), "x": ("x", [5.0, 15.0, 25.0, 35.0], {"units": "m"})}


def gapped(fill, height=100.0):
    values = np.full((3, 4), height, np.float32)
    values[1, 2] = fill
    return values


def array_of(values, name="z", **attributes):
    return xarray.DataArray(values, AXES, ("y", "x"), name, attributes)


@pytest.fixture(params=["file", "open", "in memory"])
def source(request, tmp_path):
    """A DataArray as a NetCDF file, as xarray opens that, or as it is."""

    def source(array, name="a.nc", **options):
        array.to_netcdf(tmp_path / name, engine="scipy", **options)
        if request.param == "file":
            return tmp_path / name
        if request.param == "in memory":
            return xarray.load_dataset(tmp_path / name, engine="scipy")
        request.addfinalizer((dataset := xarray.open_dataset(tmp_path / name, engine="scipy")).close)
        return dataset

    return source


@pytest.mark.parametrize(
    ("fill", "attributes"),
    [
        (-9999, {}),
        (-32768, {}),
        (-999.9, {}),
        (65535, {}),
        (-8888, {}),
        (1e20, {}),
        (-1e30, {}),
        (-77, {"missing_value": np.float32(-77)}),
        (-700, {"valid_min": np.float32(-500)}),
        (7000, {"valid_max": np.float32(5000)}),
        (7000, {"valid_range": np.float32([0, 100])}),
    ],
)
def test_missing_data_is_a_hole(source, fill, attributes):
    np.testing.assert_array_equal(ow.load(source(array_of(gapped(fill), **attributes))).ground(), gapped(np.nan))


def test_a_missing_value_counts_beside_a_fill_value(tmp_path):
    array = array_of(gapped(-77), missing_value=np.float32(-77), _FillValue=np.float32(-88))
    array[0, 0] = -88
    array.to_netcdf(tmp_path / "a.nc", engine="scipy")
    for each in (array, tmp_path / "a.nc"):
        assert np.argwhere(np.isnan(ow.load(each).ground())).tolist() == [[0, 0], [1, 2]]


def test_a_valid_range_is_in_packed_values(source):
    array = array_of(gapped(-1010, -20), valid_min=np.int16(0))
    packing = {"z": {"dtype": "int16", "scale_factor": 0.5, "add_offset": -1000.0, "_FillValue": -32767}}
    np.testing.assert_array_equal(ow.load(source(array, encoding=packing)).ground(), gapped(np.nan, -20))


def test_an_undeclared_fill_is_a_hole_in_every_format(write, raster):
    values = gapped(-9999)
    rows = "\n".join(" ".join(map(str, row)) for row in values)
    header = "ncols 4\nnrows 3\nxllcorner 0\nyllcorner 0\ncellsize 10\nnodata_value -1\n"
    for path in write("a.npy", values), write("a.csv", rows), write("a.asc", header + rows), raster(values, PLACE, UTM):
        np.testing.assert_array_equal(ow.load(path, kind="heights").ground(), gapped(np.nan))
    faces = np.stack([values[:, :3]] * 6)
    assert np.isnan(ow.load(write("b.npy", faces), kind="heights", radius=1000).ground()).sum() == 6


def test_the_same_number_is_ground_in_a_trench(raster):
    values = gapped(-9999, -9800)
    np.testing.assert_array_equal(ow.load(raster(values, PLACE, UTM)).ground(), values)


def test_undeclared_fills_are_the_same_in_every_window(raster):
    values = np.random.default_rng(0).integers(-200, 200, (700, 900)).astype(np.int16)
    values[::7, ::5], values[600, 801], values[:300, :300] = -9999, -9990, -9999
    whole = ow.load(path := raster(values, PLACE, UTM)).ground()
    assert (np.isnan(whole[:500]) == (values[:500] == -9999)).all()
    assert whole[602, 800] == -9999
    lazy = ow.load(path, memory_budget=2**24)
    for y in range(0, 700, 43):
        np.testing.assert_array_equal(lazy.ground([(x, y) for x in range(900)]), whole[y])
    part = ow.load(path, bounds=(507_900, 4_393_900, 508_100, 4_393_990)).ground()
    np.testing.assert_array_equal(part, whole[601:610, 790:810])


@pytest.mark.parametrize(
    "attributes", [{"standard_name": "sea_floor_depth"}, {"positive": "down"}, {"long_name": "Water depth"}]
)
def test_depths_lie_below(source, attributes):
    assert ow.load(source(array_of(gapped(100), units="m", **attributes))).ground((0, 0)) == -100


def test_depths_are_not_turned_twice():
    depth = array_of(gapped(100), standard_name="sea_floor_depth")
    with xarray.set_options(keep_attrs=True):
        assert ow.load(-depth).ground((0, 0)) == -100
    for doubtful in array_of(gapped(-5), "depth"), array_of(gapped(5), "bathymetry"):
        with pytest.raises(ow.FormatError, match="height_scale=-1"):
            ow.load(doubtful)
    assert ow.load(array_of(gapped(5), long_name="Topography and bathymetry")).ground((0, 0)) == 100
    assert ow.load(array_of(gapped(-5), "bathymetry")).ground((0, 0)) == 100


def test_feet_are_not_converted_twice(raster):
    path = raster(gapped(1000, 1000), PLACE, UTM, units="ft")
    with rioxarray.open_rasterio(path) as feet, xarray.set_options(keep_attrs=True):
        metres, in_place = feet * 0.3048, feet.copy()
        in_place *= 0.3048
        assert ow.load(feet).ground((0, 0)) == ow.load(feet[:, 1:]).ground((0, 0)) == pytest.approx(304.8)
    for array in metres, in_place:
        with pytest.raises(ow.FormatError, match=r"height_scale=0.3048.*height_scale=1 "):
            ow.load(array)
        assert ow.load(array, height_scale=1).ground((0, 0)) == pytest.approx(304.8)


def test_packing_is_not_undone_twice(raster):
    path = raster(np.ones((2, 2), np.int16), PLACE, UTM, scales=0.5)
    with rioxarray.open_rasterio(path) as packed, xarray.set_options(keep_attrs=True):
        assert ow.load(packed.load()).ground((0, 0)) == 0.5
        with pytest.raises(ow.FormatError, match="mask_and_scale"):
            ow.load(packed * 0.5)


def test_a_doubtful_unit_is_refused(source):
    with pytest.raises(ow.FormatError, match=r"'toise'.*height_scale="):
        ow.load(source(array_of(gapped(1), units="toise")))
    in_feet = array_of(gapped(1))
    in_feet.x.attrs["units"] = in_feet.y.attrs["units"] = "ft"
    with pytest.raises(ow.FormatError, match="laid out in feet"):
        ow.load(source(in_feet, "b.nc"))
    assert ow.load(source(in_feet, "c.nc"), height_scale=0.5).ground((0, 0)) == 50


def test_each_grid_has_its_own_nodata(raster):
    heights, friction = np.array([[0.0, 0, 5, 7]]), np.array([[1.0, 0, 5, 2]])
    dem, over = raster(heights, PLACE, UTM), raster(friction, PLACE, UTM, "friction.tif")

    def gaps(friction=over, **options):
        world = ow.load(dem, friction=friction, **options)
        return [np.flatnonzero(np.isnan(grid)).tolist() for grid in (world.ground(), world.friction())]

    assert gaps(nodata=0) == gaps(friction_nodata=0) == gaps(friction, nodata=0) == [[], [1]]
    assert gaps(friction + 1, nodata=0)[0] == gaps(nodata=0, friction_nodata=0)[0] == [0, 1]
    assert gaps(friction + 2, nodata=7) == [[3], []]
    assert ow.load(dem, costs=friction + 9, cost_nodata=9).move_cost().tolist() == [[10, 0, 14, 11]]
    with pytest.raises(ow.InvalidValueError, match="friction_nodata= doesn't apply"):
        ow.load(dem, friction_nodata=0)


def test_the_edges_of_pixels_are_no_variable_to_choose(source):
    dataset = array_of(gapped(1)).to_dataset().assign(edges=(("x", "side"), np.zeros((4, 2))))
    dataset.x.attrs["bounds"] = "edges"
    assert ow.load(source(dataset)).shape == (3, 4)


def test_a_name_may_have_colons(tmp_path):
    path = tmp_path / "run 12:00:00.nc"
    xarray.Dataset({"top": array_of(gapped(1)), "bed": array_of(gapped(2))}).to_netcdf(path, engine="scipy")
    assert ow.load(path, variable="bed").ground((2, 1)) == 2


def test_a_tree_of_groups_needs_the_group():
    groups = {"surface": array_of(gapped(1)).to_dataset(), "bed": array_of(gapped(2)).to_dataset()}
    tree = xarray.DataTree.from_dict(groups)
    assert ow.load(tree, variable="surface/z").ground((2, 1)) == 1
    with pytest.raises(ow.InvalidValueError, match="surface/z, bed/z"):
        ow.load(tree, variable="z")


def test_a_file_of_groups_needs_the_group(data, tmp_path):
    path = shutil.copy(data / "cases" / "groups.nc", tmp_path / "a:b.nc")
    for variable in (None, "z"):
        with pytest.raises(ow.InvalidValueError, match="surface/z, bed/z"):
            ow.load(path, variable=variable)
    for name in ("surface/z", "/bed/z"):
        with rasterio.open(f'NETCDF:"{path}":/{name.lstrip("/")}') as dataset:
            for world in ow.load(path, variable=name), ow.load(dataset):
                assert world.ground(ow.LatLon(45.005, 10.005)) == pytest.approx(dataset.read(1).mean())


@pytest.mark.parametrize(
    "form", ["{x} {y} {z}", "x,y,z\n{x},{y},{z}", "ID;Northing;Easting;Z (m)\n1;{y};{x};{z}", "npy"]
)
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_points_that_fill_a_grid_are_that_grid(write, form, is_shuffled):
    heights = np.arange(20.0).reshape(4, 5) * 1.5
    points = [(500_000 + 10 * x, 4_400_000 - 10 * y, z) for (y, x), z in np.ndenumerate(heights) if (x, y) != (1, 2)]
    points = np.random.default_rng(0).permutation(points) if is_shuffled else np.array(points)
    heading, _, line = form.rpartition("\n")
    text = "\n".join([heading, *(line.format(x=x, y=y, z=z) for x, y, z in points)])
    world = ow.load(write("a.npy", points) if form == "npy" else write("a.txt" if not heading else "a.csv", text))
    heights[2, 1] = np.nan
    np.testing.assert_array_equal(world.ground(), heights)
    assert world.cell_at(ow.MapPoint(500_040, 4_399_990)) == (4, 1, 0)


def test_scattered_points_are_refused_and_narrow_grids_are_not(write):
    random = np.random.default_rng(0)
    with pytest.raises(ow.FormatError, match="list of points"):
        ow.load(write("a.npy", random.random((50, 3)) + np.array([7, 46, 900])), kind="heights")
    with pytest.raises(ow.FormatError, match="point 2 lacks a coordinate"):
        ow.load(write("a.csv", "x,y,z\n0,0,1\n,0,1\n"))
    grids = [np.add.outer(np.arange(30.0), steps) for steps in ([0, 1, 2], [0, 100, 200])]
    grids += [random.choice([0.0, 10, 20], (rows, 3)) for rows in range(1, 40)]
    for grid in grids:
        np.testing.assert_array_equal(ow.load(write("a.npy", grid), kind="heights").ground(), grid)


def test_column_numbers_are_not_taken_for_heights(write):
    with pytest.raises(ow.FormatError, match="column numbers"):
        ow.load(write("a.csv", "0,1,2\n500,510,505\n"), kind="heights")
    for text in ("0.0,1,2\n500,510,505\n", "0,1,2\n1,2,3\n"):
        assert ow.load(write("a.csv", text), kind="heights").shape == (2, 3)


def test_a_zipped_raster_loads_as_it_does_unpacked(raster, write, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    values = np.arange(490_000, dtype=np.float32).reshape(700, 700)
    text = "ncols 2\nnrows 1\nxllcorner 500000\nyllcorner 4400000\ncellsize 10\n1,5 2,5\n"
    with zipfile.ZipFile(path := tmp_path / "dem.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(raster(values, PLACE, UTM), "tile/dem.tif")
        for name in ("readme.txt", "preview.png", "__MACOSX/tile/._dem.tif"):
            archive.writestr(name, "notes")
    np.testing.assert_array_equal(ow.load(path).ground(), values)
    assert not list(scratch.iterdir())
    assert ow.load(path, memory_budget=2**24).ground((699, 699)) == values[-1, -1]
    with pytest.raises(ow.LimitError, match="unpacked"):
        ow.load(path, max_bytes=1000)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("b.asc", text)
        archive.writestr("b.prj", rasterio.CRS.from_string(UTM).to_wkt())
    with pytest.raises(ow.InvalidValueError, match=r"2 grids.*dem.zip.tile.dem.tif"):
        ow.load(path)
    world = ow.load(path / "b.asc")
    assert (world.ground().tolist(), world.crs) == ([[1.5, 2.5]], UTM)
    with pytest.raises(ow.MissingFileError, match=r"has no c\.tif"):
        ow.load(path / "c.tif")
    with pytest.raises(ow.FormatError, match="no raster or grid"):
        ow.load(path / "readme.txt")
    with pytest.raises(ow.FormatError, match="can't be unpacked"):
        ow.load(write("cut.zip", path.read_bytes()[:-200]))

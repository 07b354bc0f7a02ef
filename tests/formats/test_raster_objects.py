"""DataArrays and open datasets give the worlds that their files do."""

import pickle

import numpy as np
import pytest
import rasterio
import rioxarray
import xarray
from PIL import Image
from rasterio.vrt import WarpedVRT

import orbway as ow

UTM, LEFT, TOP = "EPSG:32613", 500_000, 4_400_000
VALUES = np.arange(1, 121, dtype=np.int16).reshape(10, 12)


def assert_same(world, expected):
    assert (world.shape, world.crs, world.cell_size) == (
        expected.shape,
        expected.crs,
        pytest.approx(expected.cell_size),
    )
    assert world.transform == expected.transform or world.transform.almost_equals(expected.transform, 1e-3)
    np.testing.assert_allclose(world.ground(), expected.ground(), atol=1e-4)
    np.testing.assert_array_equal(world.friction(), expected.friction())


@pytest.mark.parametrize(
    ("transform", "crs"),
    [
        ((LEFT, TOP, 30, 30), UTM),
        ((LEFT, TOP, 30, -20), UTM),
        ((7, 46, 0.001, 0.001), "EPSG:4326"),
        (rasterio.Affine(24, 18, LEFT, 18, -24, TOP), UTM),
        pytest.param(
            rasterio.Affine.identity(), None, marks=pytest.mark.filterwarnings("ignore:.*(geotransform|identity)")
        ),
    ],
)
def test_objects_load_as_their_file_does(raster, transform, crs):
    path = raster(VALUES, transform, crs, nodata=17, units="ft", scales=2.0, offsets=100.0)
    expected = ow.load(path)
    with rasterio.open(path) as dataset, rasterio.MemoryFile(path.read_bytes()) as memory, memory.open() as held:
        assert_same(ow.load(dataset), expected)
        assert_same(ow.load(held), expected)
        assert not dataset.closed
    for options in ({}, {"masked": True}, {"mask_and_scale": True}):
        with rioxarray.open_rasterio(path, **options) as array:
            assert_same(ow.load(array), expected)


@pytest.mark.filterwarnings("ignore:.*geotransform")
def test_an_open_palette_picture_gives_its_greys(tmp_path):
    picture = Image.fromarray(np.array([[0, 1]], np.uint8))
    picture.putpalette([200] * 3 + [50] * 3)
    picture.save(tmp_path / "map.png")
    with rasterio.open(tmp_path / "map.png") as dataset:
        assert ow.load(dataset).ground().tolist() == [[200, 50]]


def test_a_cut_turned_or_computed_array_keeps_its_place(raster):
    path = raster(VALUES, (LEFT, TOP, 30, 30), UTM)
    with rioxarray.open_rasterio(path) as array:
        part = (array[0, 2:7, 3:] + 0).T[:, ::-1]
    assert_same(ow.load(part), ow.load(path, bounds=(LEFT + 90, TOP - 210, LEFT + 360, TOP - 60)))


def test_a_plain_array_is_placed_by_its_coordinates(raster):
    axes = {"lat": 46 - 0.001 * (np.arange(10) + 0.5), "lon": 7 + 0.001 * (np.arange(12) + 0.5)}
    array = xarray.DataArray(VALUES, axes, ("lat", "lon"), "depth", {"positive": "down", "missing_value": 5})
    expected = ow.load(raster(-VALUES, (7, 46, 0.001, 0.001), "EPSG:4326", nodata=-5))
    assert_same(ow.load(array), expected)
    assert_same(ow.load(array.to_dataset()), expected)
    with pytest.raises(ow.InvalidValueError, match=r"2 bands: along time.*band="):
        ow.load(array.expand_dims(time=2))
    assert_same(ow.load(array.expand_dims(time=2), band=2), expected)
    np.testing.assert_array_equal(ow.load(xarray.DataArray(VALUES), kind="costs").move_cost(), VALUES)
    with pytest.raises(ow.FormatError, match="grid of numbers"):
        ow.load(array[0])


def test_a_global_array_is_a_planet():
    axes = {"lat": np.arange(-85, 90, 10), "lon": np.arange(5, 360, 10)}
    world = ow.load(xarray.DataArray(np.tile(axes["lat"], (36, 1)).T, axes), radius=1000)
    assert world.ground(ow.LatLon(40, -100)) == pytest.approx(world.latlon(ow.LatLon(40, -100))[0], abs=0.1)


def test_objects_serve_as_friction(raster):
    dem = raster(VALUES, (LEFT, TOP, 30, 30), UTM)
    cover = raster(VALUES, (LEFT - 60, TOP, 45, 45), UTM, "cover.tif", nodata=4)
    with rasterio.open(cover) as dataset, rioxarray.open_rasterio(cover) as array:
        for friction in (dataset, array):
            assert_same(ow.load(dem, friction=friction), ow.load(dem, friction=cover))


def test_a_warped_dataset_lies_where_it_says(raster):
    with (
        rasterio.open(raster(VALUES, (-105, 39.7, 0.001, 0.001), "EPSG:4326", nodata=0)) as dataset,
        WarpedVRT(dataset, crs=UTM) as warped,
    ):
        world, values = ow.load(warped), warped.read(1, masked=True)
        assert (world.crs, world.transform) == (warped.crs, warped.transform)
    np.testing.assert_array_equal(world.ground(), values.astype(float).filled(np.nan))
    with pytest.raises(ow.FileAccessError, match="is closed"):
        ow.load(dataset)


def test_a_paged_world_needs_its_dataset_and_not_its_array(raster):
    with rasterio.open(raster(np.ones((600, 600), np.float32), (LEFT, TOP, 30, 30), UTM)) as dataset:
        world, array = ow.load(dataset, memory_budget=2**24), xarray.DataArray(dataset.read(1))
        assert (world.is_lazy, world.ground((5, 5))) == (True, 1)
        with pytest.raises(ow.InvalidValueError, match="can't be pickled"):
            pickle.dumps(world)
    with pytest.raises(ow.FileAccessError, match="is closed"):
        world.ground((599, 599))
    world = ow.load(array, memory_budget=2**24)
    array[:] = 2
    assert pickle.loads(pickle.dumps(world)).ground((599, 599)) == 1


def test_a_field_as_a_data_array_lies_on_the_map(raster, tmp_path):
    world = ow.load(raster(VALUES, (LEFT, TOP, 30, 30), UTM))
    field = ow.Navigator(world).cost_field([(2, 1)])
    array = field.to_xarray()
    assert array.sel(x=LEFT + 75, y=TOP - 45) == 0
    array.rio.to_raster(tmp_path / "out.tif")
    with rasterio.open(tmp_path / "out.tif") as dataset:
        assert (dataset.crs, dataset.transform) == (world.crs, world.transform)
        np.testing.assert_array_equal(dataset.read(1), field.costs)
    assert ow.load(array).transform == world.transform
    assert ow.Navigator(ow.World.flat(3, 3, origin=(5, 5))).cost_field([(6, 7)]).to_xarray().sel(x=6, y=7) == 0
    planet = ow.World.planet(1000, 4)
    nearest = (array := ow.Navigator(planet).cost_field([(2, 1, 3)]).to_xarray()).sel(face=2, u=1, v=3)
    assert (array.shape, nearest, (nearest.lat, nearest.lon)) == (planet.shape, 0, planet.latlon((2, 1, 3)))

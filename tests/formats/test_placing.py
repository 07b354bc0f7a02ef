"""Where a raster's values lie and what they measure: axes, control points, units, bands and side files."""

import numpy as np
import pyproj
import pytest
import rasterio
import xarray
from PIL import Image
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC
from scipy.io import netcdf_file

import orbway as ow

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning", "error::RuntimeWarning", "ignore::rasterio.errors.NotGeoreferencedWarning"
)

UTM, PLACE = "EPSG:32613", (500_000, 4_400_000, 10, 10)
NORTH, EAST = {"units": "degrees_north"}, {"units": "degrees_east"}
ASCII = "ncols 2\nnrows 2\nxllcorner 500000\nyllcorner 4500000\ncellsize 10\n1000 1000\n1000 1000\n"
ARCINFO = "Projection UTM\nZone 10\nDatum NAD83\nZunits {}\nUnits METERS\nXshift 0.0\nYshift 0.0\nParameters\n"


@pytest.fixture
def netcdf(tmp_path):
    """Writes `z` over `axes` of (values, attributes), in order. `more` are (dimensions, values, attributes)."""

    def netcdf(z, axes, attributes=None, **more):
        variables = {name: ((name,), *axis) for name, axis in axes.items() if axis} | more
        with netcdf_file(tmp_path / "a.nc", "w") as file:
            for name, size in zip(axes, z.shape, strict=True):
                file.createDimension(name, size)
            for name, (over, values, tags) in (variables | {"z": (tuple(axes), z, attributes or {})}).items():
                variable = file.createVariable(name, "f" if np.asarray(values).dtype == np.float32 else "d", over)
                variable[:] = values
                for key, value in tags.items():
                    setattr(variable, key, np.float64(value) if isinstance(value, float) else value)
        return tmp_path / "a.nc"

    return netcdf


@pytest.fixture
def bands(tmp_path):
    def bands(values, names=None, **profile):
        count, height, width = values.shape
        with rasterio.open(
            tmp_path / "b.tif", "w", "GTiff", width, height, count, dtype=values.dtype, **profile
        ) as file:
            file.write(values)
            file.descriptions = names or [None] * count
        return tmp_path / "b.tif"

    return bands


@pytest.mark.parametrize("falling", [False, True])
@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize("rows", [4, 5])
@pytest.mark.parametrize(
    ("attributes", "metres"), [({}, 1), ({"units": "m"}, 1), ({"units": "km"}, 1000), ({"units": "feet"}, 0.3048)]
)
def test_netcdf_axes_give_the_cells_size_and_place(netcdf, attributes, metres, rows, swapped, falling):
    xs, ys = 2000 + 30.0 * np.arange(5), (4000 + 30.0 * np.arange(rows))[:: -1 if falling else 1]
    z, axes = xs + 10 * ys[:, None], {"y": (ys, attributes), "x": (xs, attributes)}
    world = ow.load(netcdf(z.T, dict(reversed(axes.items()))) if swapped else netcdf(z, axes), height_scale=1)
    assert (world.shape, world.cell_size) == ((rows, 5), pytest.approx(30 * metres))
    assert world.ground((0, rows - 1)) == 42_000
    assert world.ground(ow.MapPoint(2120, 4030)) == 42_420


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize(
    ("lats", "lons"),
    [
        (np.linspace(45, 45.2, 21), np.linspace(7, 7.4, 41)),
        (np.linspace(45.4, 45, 41), np.linspace(7, 7.4, 41)),
        (np.degrees(np.arctan(np.sinh(np.linspace(0.7, 0.9, 60)))), np.linspace(0, 10, 70)),
        (np.degrees(np.arctan(np.sinh(np.linspace(0.7, 0.9, 60)))), np.linspace(0, 10, 60)),
        (np.linspace(45, 46, 60), 7 + np.linspace(0.5, 1.5, 60) ** 2),
        (np.linspace(45, 46, 50), 7 + np.linspace(0.5, 1.5, 60) ** 2),
        (np.linspace(45, 46, 50), (np.linspace(179, 181, 60) + 180) % 360 - 180),
        (np.linspace(45, 45.02, 73, dtype=np.float32), np.linspace(170, 170.03, 109, dtype=np.float32)),
    ],
    ids=[
        "even",
        "square",
        "Mercator rows",
        "square Mercator",
        "square and uneven",
        "uneven columns",
        "over the antimeridian",
        "float32",
    ],
)
def test_netcdf_heights_lie_at_their_latitude_and_longitude(netcdf, lats, lons, swapped):
    z, axes = 100 * lats[:, None] + 10 * (lons % 360), {"lat": (lats, NORTH), "lon": (lons, EAST)}
    world = ow.load(netcdf(z.T, dict(reversed(axes.items()))) if swapped else netcdf(z, axes))
    lat, lon = np.moveaxis(world.latlon(), -1, 0)
    lon %= 360
    inner = (np.abs(lat - lats.mean()) < 0.4 * np.ptp(lats)) & (lon > lons[3] % 360) & (lon < lons[-4] % 360)
    assert inner.mean() > 0.5
    np.testing.assert_allclose(world.ground()[inner], (100 * lat + 10 * lon)[inner], atol=0.1)


@pytest.mark.parametrize("dimensions", [("y", "x"), ("x", "y"), ("time", "x", "y")])
@pytest.mark.parametrize("ys", [[0, 10, 20, 30], [30, 20, 10, 0], [0, 9, 20, 30]], ids=["same", "falling", "uneven"])
@pytest.mark.parametrize("group", [None, "land"])
def test_a_square_grid_goes_by_the_names_of_its_dimensions(tmp_path, dimensions, ys, group):
    x, y = (xarray.DataArray(values, {name: values}) for name, values in (("x", [0, 10, 20, 30]), ("y", ys)))
    z = (x + 10.0 * y).expand_dims(dimensions[:-2]).transpose(*dimensions)
    z.to_dataset(name="z").to_netcdf(tmp_path / "a.nc", group=group)
    world = ow.load(tmp_path / "a.nc", cell_size=10)
    assert world.ground(ow.MapPoint(20, 10)) == pytest.approx(120, abs=15)


def test_a_square_grid_whose_axes_share_a_dimension_is_refused(netcdf):
    axis = (("j",), [0, 10, 20], {"units": "m"})
    path = netcdf(np.zeros((3, 3)), {"j": None, "i": None}, x=axis, y=axis)
    with pytest.raises(ow.FormatError, match=r"is square.*\(j, i\).*axes x and y.*cell_size"):
        ow.load(path)
    assert ow.load(path, cell_size=5).shape == (3, 3)


def test_a_gaussian_grid_is_a_planet(netcdf):
    lats, lons = np.degrees(np.arcsin(np.linspace(-0.999, 0.999, 90))), np.arange(0.0, 360, 4)
    world = ow.load(netcdf(lats[:, None] + 0 * lons, {"lat": (lats, NORTH), "lon": (lons, EAST)}), radius=1000)
    lat = world.latlon()[..., 0]
    np.testing.assert_allclose(world.ground()[np.abs(lat) < 60], lat[np.abs(lat) < 60], atol=0.02)
    assert not np.isnan(world.ground()).any()


@pytest.mark.parametrize(
    "mapping",
    [
        {"crs_wkt": pyproj.CRS(32633).to_wkt("WKT1_GDAL")},
        {
            "grid_mapping_name": "transverse_mercator",
            "longitude_of_central_meridian": 15.0,
            "scale_factor_at_central_meridian": 0.9996,
            "false_easting": 500.0,
        },
        None,
    ],
    ids=["WKT", "CF", "crs="],
)
def test_kilometre_axes_lie_in_their_projection(netcdf, mapping):
    axes = {
        name: (first + np.arange(4.0), {"units": "km", "standard_name": f"projection_{name}_coordinate"})
        for name, first in (("y", 4400), ("x", 500))
    }
    more = {"attributes": {"grid_mapping": "crs"}, "crs": (("x",), 0.0, mapping)} if mapping else {}
    world = ow.load(netcdf(np.zeros((4, 4)), axes, **more), crs=None if mapping else 32633)
    assert world.cell_size == 1000
    assert world.latlon((0, 3)) == pytest.approx(pyproj.Transformer.from_crs(32633, 4326).transform(500e3, 4400e3))


def test_a_grid_with_a_rotated_pole_lies_where_it_belongs(netcdf):
    axes = {
        name: (np.linspace(-1, 1, 21), {"units": "degrees", "standard_name": standard})
        for name, standard in (("rlat", "grid_latitude"), ("rlon", "grid_longitude"))
    }
    mapping = {"grid_mapping_name": "rotated_latitude_longitude"}
    mapping |= {"grid_north_pole_latitude": 39.25, "grid_north_pole_longitude": -162.0}
    world = ow.load(netcdf(np.zeros((21, 21)), axes, {"grid_mapping": "pole"}, pole=(("rlon",), 0.0, mapping)))
    assert world.latlon((10, 10)) == pytest.approx((50.75, 18), abs=0.06)


def test_arrays_of_longitude_and_latitude_place_a_grid_unless_they_bend_it(netcdf):
    def swath(bend):
        rows, columns = np.indices((30, 40))
        lats, lons = 45 + 0.01 * rows + 0.003 * columns + bend * columns**2, 7 + 0.01 * columns - 0.003 * rows
        arrays = {"lat": (("j", "i"), lats, NORTH), "lon": (("j", "i"), lons, EAST)}
        return netcdf(100 * lats, {"j": None, "i": None}, {"coordinates": "lon lat"}, **arrays)

    world = ow.load(swath(0), variable="z")
    cell = world.cell_at(ow.LatLon(45.2, 7.15))
    assert world.ground(cell) == pytest.approx(100 * world.latlon(cell)[0], abs=0.05)
    with pytest.raises(ow.FormatError, match=r"longitude and latitude that bend it.*gdalwarp"):
        ow.load(swath(1e-4), variable="z")
    assert ow.load(swath(1e-4), variable="z", cell_size=5).shape == (30, 40)


@pytest.mark.parametrize(
    ("xs", "units", "message"), [([0, 2, 1], "m", "neither rises nor falls"), ([0, 1, 2], "rad", "neither lengths")]
)
def test_axes_that_place_nothing_are_refused(netcdf, xs, units, message):
    with pytest.raises(ow.FormatError, match=message):
        ow.load(netcdf(np.zeros((2, 3)), {"y": ([0, 1], {"units": units}), "x": (xs, {"units": units})}))


def test_a_file_that_was_refused_is_read_afresh_once_it_is_mended(netcdf):
    with pytest.raises(ow.FormatError) as caught:
        ow.load(netcdf(np.zeros((2, 3)), {"y": ([0, 1], {}), "x": ([0, 2, 1], {})}))
    mended = ow.load(netcdf(np.ones((3, 4)), {"y": ([0, 5, 10], {}), "x": ([0, 5, 10, 15], {})}))
    assert (mended.ground().tolist(), mended.cell_size) == ([[1] * 4] * 3, 5)
    assert caught.traceback


def test_control_points_place_a_raster_unless_they_bend_it(bands):
    def placed(shift):
        corners = [(0, 0, 0), (0, 4, 0), (3, 0, 0), (3, 4, shift)]
        points = [GroundControlPoint(r, c, 500_000 + 30 * c + off, 4_400_000 - 30 * r) for r, c, off in corners]
        return bands(np.arange(12.0).reshape(1, 3, 4), gcps=points, crs=UTM)

    world = ow.load(placed(0))
    assert (world.cell_size, world.ground(ow.MapPoint(500_100, 4_399_950))) == (30, 7)
    assert world.latlon((0, 0)) == pytest.approx((39.75, -105), abs=0.001)
    with pytest.raises(ow.FormatError, match="control points that bend it"):
        ow.load(placed(200))


def test_a_raster_placed_by_rpcs_is_refused(bands):
    terms = {f"{name}_{part}": 1 for name in ("height", "lat", "line", "long", "samp") for part in ("off", "scale")}
    terms |= {f"{name}_{part}_coeff": [1] * 20 for name in ("line", "samp") for part in ("num", "den")}
    with pytest.raises(ow.FormatError, match=r"RPCs.*gdalwarp"):
        ow.load(bands(np.zeros((1, 3, 3)), rpcs=RPC(**terms)))


@pytest.mark.parametrize(
    ("crs", "metres"),
    [("EPSG:32613+5715", -1000), ("EPSG:26913+6360", 304.8006), ("EPSG:26913+6358", -304.8006), (UTM, 1000)],
)
def test_a_vertical_coordinate_system_gives_the_unit_and_the_sense(raster, write, crs, metres):
    values = np.full((2, 2), 1000, np.int16)
    path = raster(values, PLACE, crs)
    assert ow.load(path).ground((0, 0)) == pytest.approx(metres)
    assert ow.load(path, height_scale=-2).ground((0, 0)) == -2000
    assert ow.load(path, kind="costs", cost_scale=0.01).move_cost((0, 0)) == 10
    assert ow.load(raster(values, PLACE), crs=crs).ground((0, 0)) == pytest.approx(metres)
    for dialect in ("WKT1_ESRI", "WKT1_GDAL", "WKT2_2019"):
        write("a.prj", pyproj.CRS(crs).to_wkt(dialect))
        world = ow.load(write("a.asc", ASCII))
        assert (world.cell_size, world.ground((0, 0))) == pytest.approx((10, metres))


@pytest.mark.parametrize(("unit", "metres"), [("FEET", 304.8), ("METERS", 1000), ("NO", 1000), ("100", 10)])
def test_arcinfos_zunits_are_the_unit_of_heights(write, unit, metres):
    write("a.prj", ARCINFO.format(unit))
    world = ow.load(write("a.asc", ASCII.encode("utf-16")))
    assert (world.ground((0, 0)), world.latlon((0, 0))[1]) == pytest.approx((metres, -123), abs=0.001)
    write("a.hdr", "ncols 2\nnrows 2\nxllcorner 500000\nyllcorner 4500000\ncellsize 10\nbyteorder LSBFIRST\n")
    assert ow.load(write("a.flt", np.full(4, 1000, "<f4").tobytes())).ground((0, 0)) == pytest.approx(metres)


def test_arcinfos_seconds_of_arc_are_read_and_its_shifts_refused(write):
    write("a.prj", "Projection GEOGRAPHIC\nDatum WGS84\nZunits NO\nUnits DS\nParameters\n")
    path = write("a.asc", ASCII.replace("4500000", "162000").replace("500000", "25200"))
    assert ow.load(path).latlon((0, 0)) == pytest.approx((45, 7), abs=0.01)
    write("a.prj", ARCINFO.format("NO").replace("Yshift 0.0", "Yshift -4000000"))
    with pytest.raises(ow.FormatError, match=r"yshift -4000000.*crs="):
        ow.load(path)


@pytest.mark.parametrize(
    ("attributes", "metres"),
    [
        ({"positive": "down"}, -10),
        ({"positive": "Down", "units": "fathoms"}, -18.288),
        ({"standard_name": "sea_floor_depth_below_geoid"}, -10),
        ({"positive": "up", "units": "feet above sea level"}, 3.048),
        ({"units": "m a.s.l."}, 10),
    ],
)
def test_cf_attributes_give_the_unit_and_the_sense(netcdf, attributes, metres):
    path = netcdf(np.full((2, 2), 10.0), {"y": ([50, 60], {}), "x": ([0, 10], {})}, attributes)
    assert ow.load(path).ground((0, 0)) == pytest.approx(metres)


def test_a_unit_that_is_no_length_is_refused(raster):
    with pytest.raises(ow.FormatError, match=r"'degree'.*height_scale="):
        ow.load(raster(np.ones((2, 2)), PLACE, UTM, units="degree"))


def test_one_of_several_bands_is_not_taken_in_silence(bands, netcdf):
    path = bands(np.arange(3.0).reshape(3, 1, 1), ["slope", "height", "rocks"])
    with pytest.raises(ow.InvalidValueError, match=r"1 \(slope\), 2 \(height\), 3 \(rocks\).*band="):
        ow.load(path)
    assert ow.load(path, band=2).ground((0, 0)) == 1
    years = netcdf(np.zeros((2, 2, 3)), {"year": ([1990, 2020], {}), "y": ([0, 10], {}), "x": ([0, 10, 20], {})})
    with pytest.raises(ow.InvalidValueError, match=r"1 \(year 1990\), 2 \(year 2020\)"):
        ow.load(years)


@pytest.mark.parametrize("mode", ["P", "1", "L", "LA", "RGB", "RGBA", "I;16"])
def test_a_world_file_changes_no_value_of_a_png(tmp_path, write, mode):
    picture = Image.fromarray(np.array([[0, 1], [2, 3]], np.uint8)).convert("P")
    picture.putpalette([grey for grey in (200, 0, 255, 90) for _ in range(3)])
    picture = picture.convert("L").convert(mode) if mode != "P" else picture
    picture.save(tmp_path / "a.png", **({"transparency": 3} if mode == "P" else {}))
    bare = ow.load(tmp_path / "a.png")
    write("a.pgw", "10\n0\n0\n-10\n500005\n4399995\n")
    write("a.prj", pyproj.CRS(UTM).to_wkt("WKT1_ESRI"))
    placed = ow.load(tmp_path / "a.png")
    np.testing.assert_array_equal(placed.ground(), bare.ground())
    assert (placed.cell_size, placed.ground((0, 1))) == (10, 255)
    assert placed.latlon((0, 0)) == pytest.approx((39.75, -105), abs=0.001)


@pytest.mark.parametrize(
    ("name", "content", "nature"),
    [
        ("a.ldtk", '{"levels": []}', "LDtk"),
        ("a.json", '{"__header__": {"fileType": "LDtk Project JSON"}}', "LDtk"),
        ("a.json", '{"ogmoVersion": "3.4.0"}', "Ogmo"),
        ("a.json", '{"type": "FeatureCollection", "features": []}', "vector data"),
        ("a.tscn", "[gd_scene format=3]", "Godot"),
        ("a.laz", "LASF\0\0", "point cloud"),
        ("a.r16", "\0\1\0\2", "raw numbers"),
        ("a.asc.gz", "\x1f\0", "Unpack"),
    ],
)
def test_a_known_format_that_is_not_read_is_named(write, name, content, nature):
    with pytest.raises(ow.FormatError, match=nature) as caught:
        ow.load(write(name, content))
    assert "damaged" not in str(caught.value)

"""Vector files and objects as users have them."""

import json
import sqlite3
import struct
import zipfile
from contextlib import closing

import geopandas
import numpy as np
import pyogrio
import pytest
import shapely

import orbway as ow
from orbway.files._options import Options
from orbway.formats.tables._places import places_for

UTM, LEFT, TOP = "EPSG:32613", 500_000, 4_400_000
MARS = "IAU_2015:49900"
RIVER = shapely.LineString([(LEFT + 10, TOP - 40, 5), (LEFT + 110, TOP - 50, 6)])
LAKE = shapely.box(LEFT + 130, TOP - 290, LEFT + 290, TOP - 130) - shapely.Point(LEFT + 195, TOP - 195).buffer(25)
EXPECTED = np.zeros((10, 10), bool)
EXPECTED[1, :4] = EXPECTED[4:, 4:] = True
EXPECTED[6, 6] = False


@pytest.fixture
def region(raster):
    return ow.load(raster(np.zeros((10, 10)), (LEFT, TOP, 30, 30), UTM))


@pytest.fixture
def water():
    return geopandas.GeoDataFrame({"name": ["river", "none", "lake"]}, geometry=[RIVER, None, LAKE], crs=UTM)


def zipped(folder, name="all.zip"):
    with zipfile.ZipFile(folder / name, "w") as archive:
        for file in sorted(set(folder.glob("*.*")) - {folder / name}):
            archive.write(file, f"data/{file.name}")
            archive.writestr(f"__MACOSX/data/._{file.name}", "junk")
    return folder / name


@pytest.mark.parametrize("crs", [UTM, "EPSG:4326", "EPSG:2232"])
def test_every_format_gives_the_same_cells(region, water, tmp_path, crs):
    water = water.to_crs(crs)
    for name in ("water.geojson", "wet! & wild; #1.GPKG"):
        water.to_file(tmp_path / f"new{name[name.index('.') :].lower()}")
        next(tmp_path.glob("new.*")).rename(tmp_path / name)
        np.testing.assert_array_equal(region.cells_in(tmp_path / name), EXPECTED)
    for each in (water, water.geometry, json.loads((tmp_path / "water.geojson").read_text())):
        np.testing.assert_array_equal(region.cells_in(each), EXPECTED)


def test_shapefiles_zipped_or_not(region, water, tmp_path):
    water[:1].to_file(tmp_path / "river.shp")
    river = region.cells_in(str(tmp_path / "river.shp"))
    np.testing.assert_array_equal(region.cells_in(zipped(tmp_path)), river)
    water[1:].to_file(tmp_path / "lake.shp")
    with pytest.raises(ow.InvalidValueError, match=r"several layers. Choose one of 'lake', 'river' with layer="):
        region.cells_in(zipped(tmp_path))
    np.testing.assert_array_equal(region.cells_in(tmp_path / "all.zip", layer="lake") | river, EXPECTED)


def test_a_shapefile_that_lacks_a_part(region, water, tmp_path):
    water[:1].to_file(path := tmp_path / "river.shp")
    path.with_suffix(".prj").unlink()
    with pytest.raises(ow.FormatError, match=r"\.prj file.*crs="):
        region.cells_in(path)
    assert region.cells_in(path, crs=32613).sum() == 4
    path.with_suffix(".shx").unlink()
    with pytest.raises(ow.FormatError, match=r"lacks its \.shx"):
        region.cells_in(path)


def test_a_geopackages_layers_are_chosen_by_name(region, water, tmp_path):
    water[:1].to_file(path := tmp_path / "water.gpkg", layer="river")
    water[1:].to_file(path, layer="lake")
    with pytest.raises(ow.InvalidValueError, match=r"has no layer 'sea'. Choose one of 'river', 'lake'"):
        region.cells_in(path, layer="sea")
    np.testing.assert_array_equal(
        region.cells_in(path, layer="river") | region.cells_in(f"{path}|layername=lake"), EXPECTED
    )


def test_wrong_coordinates_are_named(region, water):
    with pytest.raises(ow.FormatError, match=r"holds \(500010, 4399960\). If it is projected"):
        region.cells_in(RIVER)
    with pytest.raises(ow.FormatError, match="swapped"):
        region.cells_in(shapely.Point(39.7, -105))
    with pytest.raises(ow.FormatError, match=r"wholly off this map.*swapped"):
        region.cells_in(shapely.Point(TOP - 5, LEFT + 5), crs=UTM)
    with pytest.warns(UserWarning, match="wholly off this map.*Check"):
        assert not region.cells_in(shapely.box(-20, -10, 80, 10)).any()
    with pytest.warns(UserWarning, match="holds no shapes"):
        assert not region.cells_in(water[:0]).any()
    with pytest.raises(ow.InvalidValueError, match=r'this world has no coordinate system.*crs="metres"'):
        ow.World.flat(3, 3).cells_in(shapely.Point(1, 1))


def test_earths_coordinates_on_mars(water, raster):
    crater = geopandas.GeoSeries([shapely.Point(77.5, 18.4)])
    jezero = ow.load(raster(np.zeros((10, 10)), (77, 19, 0.1, 0.1), MARS))
    for mars in (ow.World.planet(3_389_500, 16), jezero):
        expected = [list(mars.cell_at(ow.LatLon(18.4, 77.5))[:-1])]
        for shapes in (crater, crater.set_crs(MARS), crater.set_crs(MARS).to_crs("IAU_2015:49910")):
            assert mars.cells_in(shapes, sparse=True).tolist() == expected
        with pytest.warns(UserWarning, match="on Earth .* taken as they are"):
            assert mars.cells_in(crater.set_crs(4326), sparse=True).tolist() == expected
        with pytest.raises(ow.InvalidValueError, match="UTM zone 13N, on Earth"):
            mars.cells_in(water)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.geojson", '{"type": "Point",\n"coordinates": [1, 2],}', "line 2"),
        ("a.geojson", '{"type": "Point"}', "feature 1 .* no 'coordinates'"),
        ("a.geojson", '{"type": "Point", "coordinates": [NaN, 2]}', "finite"),
        ("a.geojson", '{"type": "Point", "coordinates": [1, 2], "crs": {"type": "link"}}', "Links aren't followed"),
        ("a.geojson", '{"type": "Point", "coordinates": [1, 2], "crs": "EPSG:1"}', "no known coordinate system"),
        ("a.geojson", '{"type": "Point", "coordinates": "10.5, 3"}', "is text"),
        (
            "a.geojson",
            '{"type": "Point", "coordinates": [1, 2], "crs": "+proj=longlat +nadgrids=http://127.0.0.1:0/a.tif"}',
            "no known",
        ),
        ("a.json", '{"type": "Topology"}', "TopoJSON"),
        ("a.shp", "<OGRVRTDataSource></OGRVRTDataSource>", "isn't a shapefile"),
        ("a.gpkg", "SQLite format 3\0 and no more", "can't be read"),
        ("a.zip", "PK", "can't be unpacked"),
        ("a.dxf", "0", "ogr2ogr"),
        ("a.kml", "<OGRVRTDataSource></OGRVRTDataSource>", "neither GPX nor KML"),
        ("a.kml", "<kml><NetworkLink/></kml>", "links to other files"),
        ("a.gpx", "<gpx><wpt", "cut short"),
        ("a.gpx", '<gpx><wpt lat="1"/></gpx>', "feature 1"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(region, write, name, content, message):
    with pytest.raises(ow.FormatError, match=message):
        region.cells_in(write(name, content))


def test_only_local_files_are_read(region, tmp_path):
    for address in (f"file://{tmp_path}/a.geojson", f"/vsizip/{tmp_path}/a.zip/a.shp"):
        with pytest.raises(ow.InvalidValueError, match="isn't a local file"):
            region.cells_in(address)


@pytest.mark.parametrize("name", ["huts.geojson", "huts.gpkg", "huts.shp"])
def test_point_files_give_named_places(region, water, tmp_path, name):
    points = [shapely.Point(LEFT + 45, TOP - 75, 1200), shapely.Point(LEFT + 5, TOP - 5, 1300)]
    table = {"lat": [1, 2], "beds": [8, 12], "hut_name": ["Hütte", None]}
    geopandas.GeoDataFrame(table, geometry=points, crs=UTM).to_crs(4326).to_file(path := tmp_path / name)
    places = places_for(region, path, Options())
    assert [(place.name, place.system) for place in places] == [("Hütte", "map"), ("place 2", "map")]
    assert places[0].coordinates == pytest.approx([LEFT + 45, TOP - 75], abs=0.01)
    on_planet = places_for(ow.World.planet(6_371_000, 4), path, Options(), "beds")[0]
    assert (on_planet.name, on_planet.coordinates) == ("8", pytest.approx(list(region.latlon((1, 2)))))
    water[:1].to_file(path)
    (line,) = places_for(region, path, Options())
    np.testing.assert_array_equal(line.area, region.cells_in(path, sparse=True))


def test_kml_and_gpx_as_gdal_writes_them(region, water, tmp_path):
    water = water.to_crs(4326)
    water.to_file(tmp_path / "water.kml", driver="KML", layer="wet")
    np.testing.assert_array_equal(region.cells_in(tmp_path / "water.kml"), EXPECTED)
    np.testing.assert_array_equal(region.cells_in(zipped(tmp_path, "water.kmz")), EXPECTED)
    np.testing.assert_array_equal(region.cells_in(tmp_path / "water.kml", layer="wet"), EXPECTED)
    for name, line in ("route.gpx", water.geometry[0]), ("track.gpx", shapely.MultiLineString([water.geometry[0]])):
        geopandas.GeoSeries([line], crs=4326).to_file(tmp_path / name, driver="GPX")
        np.testing.assert_array_equal(region.cells_in(tmp_path / name), region.cells_in(line))


def test_waypoints_and_placemarks_are_places(region, write):
    gpx = '<gpx xmlns="http://www.topografix.com/GPX/1/1"><wpt lat="10" lon="20"><name>Hütte</name></wpt>{}</gpx>'
    kml = "<kml><Placemark><name>Hütte</name><Point><coordinates>\n20, 10, 5 </coordinates></Point></Placemark></kml>"
    earth, both = ow.World.planet(6_371_000, 4), write("b.gpx", gpx.format('<rte><rtept lat="1" lon="2"/></rte>'))
    for path in write("a.gpx", gpx.format("")), write("a.kml", kml), both.with_name("b.gpx|layername=waypoints"):
        assert [(place.name, place.coordinates) for place in places_for(earth, path, Options())] == [
            ("Hütte", [10, 20])
        ]
    with pytest.raises(ow.InvalidValueError, match="Choose one of 'waypoints', 'routes'"):
        earth.cells_in(both)


def test_a_multipatch_covers_the_ground_under_it(region, tmp_path):
    corners = [(LEFT + 10, TOP - 20, 0), (LEFT + 280, TOP - 50, 4), (LEFT + 100, TOP - 250, 9)]
    triangle = struct.pack("<BIII12d", 1, 1017, 1, 4, *np.ravel([*corners, corners[0]]))
    tin = np.array([struct.pack("<BII", 1, 1016, 1) + triangle], object)
    path = tmp_path / "roof.shp"
    pyogrio.raw.write(path, tin, [], [], crs=UTM, geometry_type="Unknown", layer_options={"SHPT": "MULTIPATCH"})
    np.testing.assert_array_equal(region.cells_in(path), region.cells_in(shapely.Polygon(corners), crs=UTM))


def test_a_damaged_geometry_is_refused_and_a_missing_one_is_not(region, water, tmp_path):
    lakes = water.iloc[[2, 1, 2]]
    for name in "lakes.shp", "lakes.gpkg":
        lakes.to_file(tmp_path / name, SPATIAL_INDEX="NO")
        assert region.cells_in(tmp_path / name).sum() == 35
    (tmp_path / "lakes.shp").write_bytes((tmp_path / "lakes.shp").read_bytes()[:-200])
    with closing(sqlite3.connect(tmp_path / "lakes.gpkg")) as database, database:
        database.execute("UPDATE lakes SET geom = substr(geom, 1, 90) WHERE fid = 3")
    for name in "lakes.shp", "lakes.gpkg":
        with pytest.raises(ow.FormatError, match=r"feature 3 is damaged\. Repair or delete|be read: .*geometry"):
            region.cells_in(tmp_path / name)


def test_a_place_without_a_point_is_refused(region, tmp_path):
    huts = geopandas.GeoDataFrame({"name": ["a", "b"]}, geometry=[shapely.Point(LEFT + 5, TOP - 5), None], crs=UTM)
    huts.to_file(tmp_path / "huts.gpkg")
    with pytest.raises(ow.FormatError, match="feature 2 has no point"):
        places_for(region, tmp_path / "huts.gpkg", Options())


def test_x_and_y_are_cells_degrees_or_the_maps_own_as_they_fit(region, write):
    lat, lon = region.latlon((1, 2))
    for x, y, expected in (
        (1, 2, ("cell", [1, 2])),
        (lon, lat, ("geo", [lat, lon])),
        (LEFT + 45, TOP - 75, ("map", [LEFT + 45, TOP - 75])),
    ):
        (place,) = places_for(region, write("huts.csv", f"name,x,y\nhut,{x},{y}"), Options())
        assert (place.system, place.coordinates) == expected


@pytest.mark.parametrize(
    "headings", ["Region Name,Main Port Name", "City,Site name", "Region,Port", "Region Name,Port", "Region,id"]
)
def test_places_are_named_by_the_column_whose_values_differ(region, write, headings):
    path = write("ports.csv", f"depth,{headings},x,y\n5,North,A,0,0\n6,North,B,1,0\n7,North,C,2,0\n8,South,D,3,0")
    assert [place.name for place in places_for(region, path, Options())] == list("ABCD")

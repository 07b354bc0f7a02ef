"""Friction from files: as the main grid, and over heights."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import orbway as ow
from orbway.cli._world_options import WorldOptions

UTM, MOON, PLACE = "EPSG:32613", "+proj=longlat +R=1737400", (500_000, 4_400_000, 10, 10)
FRICTION = np.array([[1, 1.25, 1000], [0.001, np.nan, 3.7]])
ASCII = "ncols 3\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 1\n1 1.25 1000\n0.001 -9999 3.7\n"


def test_every_kind_of_grid_holds_friction_unrounded(write, raster):
    paths = [
        write("a.npy", np.nan_to_num(FRICTION, nan=np.inf)),
        write("a.csv", "1,1.25,1000\n0.001,NA,3.7"),
        write("a.asc", ASCII),
        raster(np.nan_to_num(FRICTION, nan=-1), PLACE, UTM, nodata=-1, units="ft"),
    ]
    heights = write("heights.npy", np.full((2, 3), 7.0))
    for path in paths:
        for world, ground in ((ow.load(path, kind="friction"), 0), (ow.load(heights, friction=path), 7)):
            np.testing.assert_array_equal(world.friction(), FRICTION.astype(np.float32))
            assert world.ground((0, 0)) == ground


def test_a_table_gives_the_friction_of_classes_also_in_a_palette(tmp_path):
    picture = Image.fromarray(np.array([[1, 2, 2]], np.uint8)).convert("P")
    picture.putpalette([0, 0, 0, 0, 0, 255, 0, 128, 0])
    picture.save(tmp_path / "a.png")
    world = ow.load(tmp_path / "a.png", kind="friction", friction_table={1: None, 2: 2.5})
    np.testing.assert_array_equal(world.friction(), [[np.nan, 2.5, 2.5]])
    with pytest.raises(ow.InvalidValueError, match="friction_table= has no friction for class 1 "):
        ow.load(tmp_path / "a.png", kind="friction", friction_table={2: 2.5})
    with pytest.raises(ow.FormatError, match="friction_table=, for class 1, holds 0"):
        ow.load(tmp_path / "a.png", kind="friction", friction_table={1: 0, 2: 2.5})


def test_costs_and_friction_go_together(write):
    costs, friction = np.array([[10, 20]]), np.array([[1.5, 2.5]])
    for world in (
        ow.load(write("a.npy", np.zeros((1, 2))), costs=costs, friction=friction),
        ow.load(write("b.npy", costs), kind="costs", friction=friction),
        ow.load(write("c.npy", friction), kind="friction", costs=costs),
    ):
        assert (world.move_cost().tolist(), world.friction().tolist()) == (costs.tolist(), friction.tolist())


def test_friction_lies_on_a_planet(raster, write):
    path = raster(np.array([[1.5, 2000]]), (-180, 90, 180, 180), MOON, "friction.tif")
    heights = raster(np.zeros((18, 36)), (0, 90, 10, 10), MOON)
    for world in (ow.load(heights, friction=path), ow.load(path, kind="friction", cells=8)):
        assert world.friction([ow.LatLon(10, -90), ow.LatLon(10, 90)]).tolist() == [1.5, 2000]
    faces = np.arange(1, 25).reshape(6, 2, 2) / 4
    np.testing.assert_array_equal(ow.load(write("a.npy", faces), kind="friction", radius=100).friction(), faces)


@pytest.mark.parametrize("value", [0, -9999])
def test_friction_of_zero_or_less_names_its_place_and_nodata(write, value):
    path, heights = write("a.csv", f"1,2\n{value},3"), write("a.npy", np.ones((2, 2)))
    for main, options in ((path, {"kind": "friction"}), (heights, {"friction": path})):
        with pytest.raises(ow.FormatError, match=f"line 2, column 1 holds {value}.*nodata="):
            ow.load(main, **options)
        np.testing.assert_array_equal(ow.load(main, nodata=value, **options).friction(), [[1, 2], [np.nan, 3]])


@pytest.mark.parametrize("column", range(30, 35))
def test_thin_barriers_and_roads_of_friction_outlast_resampling(raster, column):
    friction = np.full((60, 60), 500, np.float32)
    friction[:, column], friction[:, column - 20] = np.inf, 0.01
    world = ow.load(raster(friction, PLACE, UTM), kind="friction", cell_size=50)
    assert ndimage.label(~np.isnan(world.friction()))[1] == 2
    assert (world.friction() < 1).sum(axis=1).tolist() == [1] * 12
    friction[:, column] = 0
    with pytest.raises(ow.FormatError, match="nodata="):
        ow.load(raster(friction, PLACE, UTM), kind="friction", cell_size=50)


@pytest.mark.parametrize("value", [1.25, 1000])
def test_a_refusal_of_costs_names_friction(write, value):
    path = write("a.npy", np.array([[value]]))
    with pytest.raises(ow.FormatError, match='kind="friction"'):
        ow.load(path)
    with pytest.raises(ow.FormatError, match="friction= in place of costs="):
        ow.load(path, costs=path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"friction_table": {1: 2}}, "friction_table= needs friction"),
        ({"kind": "friction", "friction": [[1]]}, "friction= is for heights"),
        ({"kind": "friction", "cost_scale": 2}, "cost_scale= needs costs"),
        ({"friction": [[1, 2]]}, "friction= is 2 x 1"),
        ({"friction": [[1e25]]}, r"1e\+20"),
    ],
)
def test_friction_that_cant_be_used_is_refused(write, options, message):
    with pytest.raises(ow.InvalidValueError, match=message):
        ow.load(write("a.npy", np.ones((1, 1))), **options)


def test_the_commands_flags_give_friction(write):
    flags = WorldOptions(friction=str(write("cover.csv", "11,41")), friction_table=["11=wall,41=2.5"])
    np.testing.assert_array_equal(flags.load_named(str(write("a.npy", np.ones((1, 2))))).friction(), [[np.nan, 2.5]])

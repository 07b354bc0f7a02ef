"""The slope of GDAL and ArcGIS."""

import math
import shutil
import subprocess

import numpy as np
import pytest
import rasterio
from scipy import ndimage

import orbway as ow
from tests.routing.reference import all_columns, centres

HEIGHTS = np.random.default_rng(0).normal(2000, 12, (37, 50)).astype(np.float32)
INSIDE = np.s_[1:-1, 1:-1]


def test_slopes_follow_the_three_by_three_formula():
    x, y = (ndimage.sobel(HEIGHTS.astype(float), axis) / (8 * 30) for axis in (0, 1))
    slopes = ow.World.flat(50, 37, heights=HEIGHTS, cell_size=30).slope(rule="horn")
    np.testing.assert_allclose(slopes[INSIDE], np.arctan(np.hypot(x, y))[INSIDE], atol=1e-12)


@pytest.mark.skipif(shutil.which("gdaldem") is None, reason="gdaldem isn't installed (Debian: gdal-bin)")
def test_slopes_equal_those_of_gdaldem(tmp_path):
    grid = {"width": 50, "height": 37, "crs": "EPSG:32613", "transform": rasterio.Affine(30, 0, 5e5, 0, -30, 4e6)}
    with rasterio.open(tmp_path / "dem.tif", "w", count=1, dtype="float32", **grid) as file:
        file.write(HEIGHTS, 1)
    subprocess.run(["gdaldem", "slope", "-q", "dem.tif", "slope.tif"], cwd=tmp_path, check=True)
    with rasterio.open(tmp_path / "slope.tif") as file:
        expected = file.read(1)
    slopes = np.degrees(ow.load(tmp_path / "dem.tif").slope(rule="horn"))
    # GDAL adds up heights as float32.
    np.testing.assert_allclose(slopes[INSIDE], expected[INSIDE], atol=1e-3)


def test_a_plane_has_its_own_slope_at_edges_and_beside_holes():
    heights = np.tensordot([0.3, 0.4], np.mgrid[:9, :9], 1)
    heights[4, 3:6] = np.nan
    slopes = ow.World.flat(9, 9, heights=heights).slope(rule="horn")
    np.testing.assert_allclose(slopes, np.where(np.isnan(heights), np.nan, math.atan(0.5)))
    assert ow.World.flat(3, 1, heights=[[0, 1, 2]]).slope(rule="horn") == pytest.approx(math.pi / 4)


def test_slopes_on_a_planet_are_true_across_seams_and_at_corners():
    toward = np.array([1, 2, 2]) / 3
    cosines = (centres(all_columns(ow.World.planet(100, 60)), 60) @ toward).reshape(6, 60, 60)
    slopes = ow.World.planet(100, 60, heights=30 * cosines).slope(rule="horn")
    np.testing.assert_allclose(slopes, np.arctan(0.3 * np.sqrt(1 - cosines**2)), atol=3e-3)


@pytest.mark.parametrize("cells", [3, 50])
def test_a_walker_on_a_rough_planet_stands_just_where_the_slope_is_within_its_limit(cells):
    world = ow.World.planet(10 * cells, cells, heights=np.random.default_rng(0).integers(0, 2, (6, cells, cells)))
    slopes = world.slope(rule="horn")
    for limit in np.linspace(0.3, 1.01, 12) * slopes.max():
        nav = ow.Navigator(world, ow.Walker(max_slope=limit, max_step=0, slope_rule="horn"))
        np.testing.assert_array_equal(nav.is_walkable(), slopes <= limit)


def test_a_walker_may_not_stand_beside_a_peak_that_only_a_diagonal_shows():
    world = ow.World.flat(3, 3, heights=[[0, 0, 0], [0, 0, 0], [0, 0, 4]])
    assert ow.Navigator(world, ow.Walker(max_slope=0.5, slope_rule="steepest")).is_walkable((1, 1))
    nav = ow.Navigator(world, ow.Walker(max_slope=0.5, slope_rule="horn"))
    assert nav.why_blocked((1, 1)) == "a slope of 35.3°, over the limit of 28.6°"


def test_an_unknown_rule_is_refused_with_the_known_ones():
    with pytest.raises(ow.OrbwayError, match=r"rule.*horn"):
        ow.World.flat(2, 2).slope(rule="zevenbergen")

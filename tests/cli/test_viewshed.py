import json

import numpy as np
import pytest
import rasterio
from PIL import Image

import orbway as ow


@pytest.fixture
def ridge(tmp_path):
    """ridge.tif: a ridge along row 15 with a gap at each end, and a hole in one corner."""
    heights = np.zeros((30, 40), np.float32)
    heights[15, 5:35], heights[29, 39] = 8, np.nan
    transform = rasterio.Affine(30, 0, 400_000, 0, -30, 4_500_000)
    with rasterio.open(
        tmp_path / "ridge.tif", "w", "GTiff", 40, 30, 1, "EPSG:32613", transform, "float32", np.nan
    ) as file:
        file.write(heights, 1)
    return ow.load(tmp_path / "ridge.tif")


def test_the_grid_counts_observers_and_the_report_names_them(orbway, ridge, tmp_path):
    (tmp_path / "masts.csv").write_text("name,x,y\nNorth,20,2\nWest,0,16\n")
    command = "viewshed ridge.tif --from masts.csv --height 3 --max-distance 700"
    report = orbway(command, "--to 20,22 --to 38,25 --to 10,5 -o seen.tif --plot seen.png --json").json
    expected = sum(ridge.viewshed(cell, 3, 700).astype(int) for cell in [(20, 2), (0, 16)])
    with rasterio.open(tmp_path / "seen.tif") as file:
        counts = file.read(1, masked=True)
    assert np.array_equal(counts.filled(0), expected)
    assert np.argwhere(counts.mask).tolist() == [[29, 39]]
    assert report["area"] == 900 * np.count_nonzero(expected)
    assert [target["seen_by"] for target in report["targets"]] == [["West"], [], ["North", "West"]]
    assert Image.open(tmp_path / "seen.png").width > 400
    assert "38,25: hidden" in orbway(command, "--to 38,25").out


def test_its_polygons_are_a_zone_to_keep_out_of(orbway, ridge):
    assert orbway("viewshed ridge.tif --from 20,2 --max-distance 520 --polygons seen.geojson").status == 0
    seen = ridge.viewshed((20, 2), radius=520)
    assert np.array_equal(ridge.cells_in("seen.geojson"), seen)
    command = "route ridge.tif --from 0,2 --to 39,2 --zone seen=seen.geojson --avoid seen=wall --json"
    x, y, _ = np.transpose(orbway(command).json["cells"])
    assert not seen[y, x].any()


def test_a_line_sees_from_all_its_cells(orbway, ridge, tmp_path):
    line = {"type": "LineString", "coordinates": [ridge.latlon(cell)[::-1] for cell in [(10, 12), (10, 18)]]}
    (tmp_path / "path.geojson").write_text(json.dumps(line))
    expected = np.any([ridge.viewshed((10, y), radius=300) for y in range(12, 19)], 0)
    assert orbway("viewshed ridge.tif --from path.geojson --max-distance 300 -o seen.npy").status == 0
    assert np.array_equal(np.load(tmp_path / "seen.npy"), expected)


def test_an_observer_among_voxels_stands_on_top(orbway, tmp_path):
    solid = np.zeros((9, 1, 9), bool)
    solid[:2], solid[:8, :, 5] = True, True
    np.save(tmp_path / "blocks.npy", solid)
    assert orbway("viewshed blocks.npy --kind voxels --from 0,0 --json").json["cells"] == 5


def test_a_lazy_planet_needs_a_distance(orbway):
    assert "--max-distance" in orbway("viewshed earth --from 0,45").error
    assert 0 < orbway("viewshed earth --from 0,45 --max-distance 20 --json").json["cells"] < 2000


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--from 39,29", "--from is in a hole"),
        ("--from 1,1 --height -2", "--height must be"),
        ("--from 1,1 --max-distance nan", "--max-distance must be"),
        ("--from 1,1 -o ridge.tif", "is an input"),
    ],
)
def test_bad_input_is_refused(orbway, ridge, flags, message):
    assert message in orbway("viewshed ridge.tif", flags).error

"""The sandbox on voxel worlds: the sheets that are cut open, the pointer, and the brushes that dig and build."""

import time

import numpy as np
import pytest

import orbway as ow
from orbway import Tile
from orbway.viewer._pyramid import SIDE
from tests.routing.worlds import caves, lazy_planets
from tests.viewer.driving import PATIENCE, Driver, viewing

TOP = 7


def hill():
    """A plain on level 2, with a plateau on level 5 from x = 8, and a cave in that on level 2."""
    level, y, x = np.indices((TOP + 1, 12, 20))
    return ow.World.from_voxels((level < np.where(x < 8, 2, 5)) & ~((level == 2) & (y == 3)))


def cut(driver, level, face=0, u=0, v=0):
    """A sheet's arrays, indexed [v, u]."""
    driver.do("watch", sheets=[[face, u, v, 1, 0]], level=level)
    deadline = time.monotonic() + PATIENCE
    while "sheets" not in (frame := driver.frame()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    names = ("ground", "cells", "depth", "strata")
    return {name: frame[name].reshape(SIDE + 2, SIDE + 2, -1)[1:-1, 1:-1].squeeze() for name in names}


@pytest.mark.parametrize("level", [0, 5, 19])
def test_a_sheet_holds_the_top_and_the_strata_of_what_is_left_under_the_cut(level):
    solid = caves(3, (20, 30), 20)
    sheet = cut(Driver(ow.World.from_voxels(solid)), level)
    for y, x in np.ndindex(solid.shape[1:]):
        top = max(np.flatnonzero(solid[: level + 1, y, x]), default=-1) + 1
        blocks = [int(sheet["strata"][y, x, depth // 16]) >> 2 * (depth % 16) & 3 for depth in range(top + 1)]
        assert sheet["ground"][y, x] == top
        assert blocks == [*(solid[:top, y, x][::-1] * Tile.ROCK), Tile.SOIL]


def test_a_lazy_planet_is_shown_as_a_whole_one_is():
    with lazy_planets():
        worlds = [ow.generate_planet(2, 40, voxels=True)]
    worlds.append(ow.generate_planet(2, 40, voxels=True))
    drivers = [Driver(world) for world in worlds]
    for world in worlds:
        world.paint((1, 5, 5, -3), Tile.AIR)
    for level in (-3, 0, worlds[0].levels[-1]):
        lazy, whole = (cut(driver, level, face=1) for driver in drivers)
        for sheet in (lazy, whole):
            # The wetness of the sea's bed doesn't show.
            sheet["cells"] = np.where(sheet["depth"] > 0, sheet["cells"] & ~np.uint32(3 << 8), sheet["cells"])
        for name in lazy:
            np.testing.assert_allclose(lazy[name][:40, :40], whole[name][:40, :40], atol=0.01, err_msg=name)


def test_the_pointer_finds_the_top_the_cut_and_the_caves_floor():
    driver = Driver(hill())
    assert driver.hover((12, 3, 5), TOP)["cell"] == [12, 3, 5]
    assert driver.hover((12, 3, 5), 2)["cell"] == [12, 3, 2]
    assert "rock" in driver.hover((12, 6, 5), 3)["blocked"]
    driver.at("choose_end", (2, 8, 2), TOP)
    driver.at("choose_end", (15, 3, 2), 2)
    assert driver.frame()["route"]["status"] == "FOUND"


def test_a_stroke_digs_or_builds_along_one_level_and_is_undone():
    driver = Driver(world := hill())
    before = [world.tile(level=level) for level in world.levels]
    driver.drag("dig", (15, 8, 2), (12, 8, 2), (4, 8, 2), level=2)
    driver.drag("rock", (2, 1, 2), (5, 1, 2), (9, 1, 2), level=TOP)
    driver.drag("dig", (15, 10, 5), (17, 10, 5), level=TOP)
    changed = {
        (x, y, level) for level in world.levels for y, x in np.argwhere(world.tile(level=level) != before[level])
    }
    assert changed == {(x, 8, 2) for x in range(8, 16)} | {(x, 1, 2) for x in range(2, 8)} | {
        (x, 10, 4) for x in (15, 16, 17)
    }
    for _ in range(3):
        driver.do("undo")
    assert np.array_equal([world.tile(level=level) for level in world.levels], before)


def test_other_brushes_and_new_movers_follow_the_surface():
    driver = Driver(world := hill())
    driver.drag("bush", (6, 8, 2), (9, 8, 5), level=TOP)
    assert world.tile([(7, 8, 2), (8, 8, 5), (8, 8, 2)]).tolist() == [Tile.BUSH, Tile.BUSH, Tile.ROCK]
    driver.drag("water", (12, 3, 2), level=2, size=5)
    assert world.water_depth([(12, 3, 2), (12, 3, 5)]).tolist() == pytest.approx([0.3, 0], abs=0.01)
    driver.at("spawn", (15, 8, 5), TOP)
    assert set(driver.sim.movers.cells[:, 2]) == {5}


@pytest.mark.parametrize("overlay", ["cost", "walkability", "islands", "flow", "reach"])
def test_overlays_are_of_the_cells_that_are_seen(overlay):
    driver = Driver(hill())
    driver.at("reach", (2, 3, 2), TOP)
    driver.do("overlay", name=overlay)
    closed, opened = (cut(driver, level)["cells"] >> 24 for level in (TOP, 2))
    if overlay == "flow":
        assert closed[6, 8] != 0 == opened[6, 8]
    else:
        assert opened[3, 15] != opened[6, 15]
        assert closed[3, 15] == closed[6, 15]


def test_the_command_shows_a_generated_voxel_planet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with viewing("--voxels", "--cells", "24") as served:
        assert served.world.is_voxel
        assert served.ask(lambda: len(served.sim.movers.ids))

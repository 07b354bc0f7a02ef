"""Lazy worlds in the sandbox, without a browser. Sheets are checked against the world's public readers."""

import json
import time
from pathlib import Path

import numpy as np
import pytest

import orbway as ow
from orbway.cli import main
from orbway.formats._archive import read_scene
from orbway.viewer._pacer import Pacer
from orbway.viewer._pyramid import SIDE
from tests.viewer.driving import PATIENCE, Driver, viewing

CELLS = 10_000_000
HOME = (4, 5_000_100, 5_000_100)


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch, tmp_path):
    monkeypatch.setattr(Pacer, "is_due", True)
    monkeypatch.chdir(tmp_path)


def hills(directions):
    """Gentle hills 600 m up round HOME, and a sea where z is below a half."""
    return 1200 * (directions[:, 2] - 0.5) + 2 * np.sin(3e5 * directions[:, 0]) * np.sin(2e5 * directions[:, 1])


def planet(**options):
    return ow.World.planet(6_371_000, CELLS, heights=hills, sea_level=0, **options)


@pytest.fixture
def earth():
    return Driver(planet())


def near(across, down):
    return HOME[0], HOME[1] + across, HOME[2] + down


def frame_with(driver, *place):
    """As a tab that has no copy of a sheet is sent it."""
    driver.do("watch", sheets=[[*place, 0]], level=0)
    deadline = time.monotonic() + PATIENCE
    while "sheets" not in (frame := driver.frame()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return frame


def sheet(driver, *place):
    """The ground, and the cells and depths by level. They have a rim of one."""
    frame = frame_with(driver, *place)
    ground, cells, depth = (frame[name].reshape(-1, SIDE + 2, SIDE + 2) for name in ("ground", "cells", "depth"))
    return ground[0], cells, depth


def sampled(face, u, v, stride):
    """Rows of the cells that a sheet stands for, without its rim."""
    down, across = np.indices((SIDE, SIDE)).reshape(2, -1) * stride + stride // 2
    return np.column_stack([np.full(SIDE**2, face), u + across, v + down])


@pytest.mark.parametrize("place", [(*HOME, 1), (*HOME, 64), (0, 0, 4_000_000, 65536)])
def test_a_sheet_has_the_worlds_ground_and_sea_and_loads_nothing(earth, place):
    loaded = earth.world.loaded_chunks
    ground, _, depth = sheet(earth, *place)
    assert earth.world.loaded_chunks == loaded
    cells, chosen = sampled(*place), slice(None, None, 37)
    assert ground[1:-1, 1:-1].ravel()[chosen] == pytest.approx(earth.world.ground(cells[chosen]), abs=1e-3)
    assert depth[0, 1:-1, 1:-1].ravel()[chosen] == pytest.approx(earth.world.water_depth(cells[chosen]), abs=0.02)


def test_a_rim_past_a_seam_has_the_next_faces_ground(earth):
    ground = sheet(earth, 4, 0, 3_000_000, 1)[0]
    here, inner = earth.world.position([(4, 0, 3_000_010), (4, 1, 3_000_010)])
    beyond = earth.world.cell_at(ow.Point(*2 * here - inner))
    assert beyond[0] != 4
    assert ground[11, 0] == pytest.approx(earth.world.ground(beyond), abs=1e-3)


@pytest.mark.parametrize(
    "row", [[6, 0, 0, 1, 0], [0, CELLS, 0, 1, 0], [0, 0, 0, 0, 0], [0, 0, 0, 2**20, 0], [0, -1, 0, 1, 0]]
)
def test_a_sheet_that_the_world_lacks_is_refused(earth, row):
    with pytest.raises(ow.InvalidValueError, match="sheets"):
        earth.do("watch", sheets=[row], level=0)


def test_a_watched_sheet_is_sent_again_only_when_it_changes(earth):
    sheet(earth, *HOME, 1)
    earth.drag("wall", near(500, 500))
    assert "sheets" not in earth.frame()
    earth.drag("wall", near(5, 7))
    cells = earth.frame()["cells"].reshape(SIDE + 2, SIDE + 2)
    assert np.argwhere(cells & 15 == ow.Tile.WALL).tolist() == [[8, 6]]


def test_a_thin_wall_shows_whole_between_the_samples(earth):
    earth.drag("wall", near(9, 0), near(9, 99))
    walls = sheet(earth, *HOME, 4)[1][0] & 15 == ow.Tile.WALL
    assert np.argwhere(walls).tolist() == [[row, 3] for row in range(1, 26)]


def test_untouched_land_is_drawn_as_loaded_land_is(tmp_path):
    random = np.random.default_rng(0)
    for name, grid in (("costs", random.integers(0, 40, (700, 900))), ("heights", random.normal(1, 1, (700, 900)))):
        np.save(f"{name}.npy", grid)
    options = {"kind": "heights", "costs": "costs.npy", "sea_level": 0.0, "levels": range(-1, 2)}
    driver = Driver(ow.load("heights.npy", memory_budget=2**24, **options))
    assert driver.world.is_lazy
    driver.world.add_zone("closed", [(850, 650), (851, 650, 1)])
    untouched = sheet(driver, 0, 840, 640, 1)
    corners = [(x, y) for x in range(832, 900, 16) for y in range(624, 700, 16)]
    driver.world.set_ground(corners, driver.world.ground(corners))
    loaded = sheet(driver, 0, 840, 640, 1)
    assert np.array_equal(untouched[0], loaded[0])
    assert untouched[2][1] == pytest.approx(loaded[2][1], abs=0.02)
    # Support is left out: off level 0 the page asks for it only beside an edit.
    assert np.array_equal(untouched[1] | 1 << 12, loaded[1] | 1 << 12)
    assert np.argwhere(loaded[1] >> 14 & 3).tolist() == [[1, 11, 11], [2, 11, 12]]


def test_a_polder_is_drawn_dry_and_water_poured_into_it_can_be_undone():
    heights = np.where(np.indices((700, 900))[1] < 20, -3, 1).astype(np.float32)
    heights[30:40, 30:40] = -2
    np.save("coast.npy", heights)
    driver = Driver(ow.load("coast.npy", kind="heights", cell_size=10, sea_level=0, memory_budget=2**24))
    depths = sheet(driver, 0, 0, 0, 1)[2][0]
    assert (driver.world.is_lazy, depths[35, 10], depths[35, 35]) == (True, 3, 0)
    driver.drag("water", (35, 35))
    assert driver.world.water_depth((35, 35)) > 0
    driver.do("undo")
    assert driver.world.water_depth([(10, 35), (35, 35)]).tolist() == [3, 0]


def test_snow_lies_on_land_that_was_never_made(earth):
    earth.do("weather", kind="snow", intensity=1)
    while not earth.world.snow(HOME):
        earth.sim.step(100)
    earth.sim.step(32)
    _, cells, depth = sheet(earth, 0, 0, 4_000_000, 65536)
    assert 0 < (depth > 0).mean() < 1
    assert np.array_equal(cells >> 10 & 3 > 0, depth == 0)


@pytest.mark.parametrize("height", [20, 5_000, 2e7])
def test_the_pointer_finds_its_cell_from_any_height(earth, height):
    assert earth.at("hover", near(3, 4), height=height, in_air=False)["hover"]["cell"] == [*near(3, 4), 0]


def test_a_far_goal_gets_a_journey_and_a_near_one_its_legs(earth):
    goal = (4, 9_000_000, 2_000_000)
    for end in (HOME, goal):
        earth.at("choose_end", end)
    frame, journey = earth.frame(), ow.Navigator(earth.world).journey(HOME, goal)
    assert frame["route"]["estimate"] == pytest.approx(journey.estimate, rel=0.02)
    # To a centimetre, on a planet of six million metres.
    ends = earth.world.position([HOME, goal]) / earth.world.cell_size
    assert np.linalg.norm(frame["ends"].reshape(2, 4)[:, :3] - ends, axis=1).max() < 0.01
    assert np.linalg.norm(frame["outline"][-4:-1] - ends[1]) < 1000
    for end in (HOME, near(150, 0)):
        earth.at("choose_end", end)
    frame = earth.frame()
    assert frame["route"]["cost"] == pytest.approx(ow.Navigator(earth.world).route(HOME, near(150, 0)).cost, rel=0.02)
    assert not len(frame["outline"])


def test_a_click_from_afar_may_miss_by_a_few_cells(earth):
    earth.world.paint(HOME, ow.Tile.WALL)
    earth.at("choose_end", HOME)
    assert earth.frame()["route"]["reason"] == "The start is blocked by a wall."
    earth.at("choose_end", HOME, height=5000)
    assert earth.frame()["route"]["status"] is None
    with pytest.raises(ow.InvalidValueError, match="Zoom in to paint"):
        earth.at("paint", HOME, height=5000, brush="wall", size=1, facing=0, remove=True, dragging=False)


def test_overlays_match_the_navigator(earth):
    earth.drag("wall", near(5, 5), near(5, 25))
    cells, navigator = sampled(*HOME, 1), ow.Navigator(earth.world)
    earth.do("overlay", name="walkability")
    assert np.array_equal(sheet(earth, *HOME, 1)[1][0, 1:-1, 1:-1].ravel() >> 24 == 1, navigator.is_walkable(cells))
    earth.at("reach", HOME)
    seconds = navigator.cost_field(HOME, 150, direction="from", any_angle=True).cost_at(cells) / 1.4
    band = earth.frame()["settings"]["legend"]["band"]
    bands = np.where(np.isfinite(seconds), np.maximum(np.ceil(seconds / band), 1), 0)
    assert np.array_equal(sheet(earth, *HOME, 1)[1][0, 1:-1, 1:-1].ravel() >> 24, bands)
    assert earth.hover(near(20, 30))["reach"] == pytest.approx(seconds[30 * SIDE + 20])
    for name, fact in (("flow", "heading"), ("cost", "cost")):
        earth.do("overlay", name=name)
        assert (sheet(earth, *HOME, 1)[1] >> 24).any()
        assert earth.hover(near(20, 30))[fact] is not None
    with pytest.raises(ow.InvalidValueError, match="walkability"):
        earth.do("overlay", name="islands")


def test_movers_roam_round_the_middle_of_the_view(earth):
    def look_at(cell):
        focus = earth.sandbox.stage.points(earth.world.position([cell]))[0].tolist()
        earth.do("look", focus=focus, north=[0, 1, 0], distance=70, tilt=0, level=0)

    look_at((5, 100, 100))
    with pytest.raises(ow.InvalidValueError, match="over some land"):
        earth.do("scatter", count=20)
    look_at(HOME)
    earth.do("scatter", count=20)
    goals = earth.sim.movers.goals
    for _ in range(3000):
        earth.do("step")
    assert (earth.sim.movers.goals != goals).any(axis=1).all()
    # They begin within 80 steps of it, and roam within as many of where one began.
    assert np.abs(earth.sim.movers.cells[:, :3] - HOME).max() <= 160


def test_the_scene_outlasts_paging_and_a_save():
    driver = Driver(planet(memory_budget=2**26))
    world = driver.world
    driver.drag("floor", near(1, 1))
    driver.drag("wall", near(1, 1))
    driver.drag("zone", near(2000, 0))
    for end in (near(4000, 0), near(4040, 0)):
        driver.at("choose_end", end)
    driver.do("walk")
    for across in range(10_000, 100_000, 16 * 200):
        world.ground([near(across + 16 * step, 0) for step in range(200)])
    assert world._store.drops
    driver.do("undo")
    assert not world.zones
    driver.do("save")
    sim = ow.load("sandbox-1.orbway", heights=hills)
    resumed = Driver(sim.world, sim, scene=read_scene(Path("sandbox-1.orbway"), None))
    assert resumed.first["route"]["ends"] == [[*near(4000, 0), 0], [*near(4040, 0), 0]]
    assert resumed.first["followed"] == driver.frame()["followed"] is not None
    resumed.drag("wall", near(1, 1), remove=True)
    assert sim.world.tile(near(1, 1)) == ow.Tile.FLOOR


def test_undoing_water_leaves_the_sea():
    world = ow.World.planet(6_371_000, CELLS, heights=lambda d: np.where(d[:, 0] > 2e-5, 1.0, -3.0), sea_level=0)
    driver, shore = Driver(world), [near(across, 0) for across in range(60)]
    depths = world.water_depth(shore)
    assert depths[0] > 0 == depths[-1]
    driver.drag("water", shore[int(np.argmin(depths)) + 2], size=3)
    driver.sim.step(200)
    driver.do("undo")
    assert world.water_depth(shore) == pytest.approx(depths, abs=0.02)


def test_a_file_that_is_gone_is_reported_and_the_sandbox_goes_on(tmp_path):
    np.save("heights.npy", np.zeros((900, 900), np.float32))
    driver = Driver(ow.load("heights.npy", kind="heights", memory_budget=2**24))
    (tmp_path / "heights.npy").unlink()
    assert "heights.npy" in frame_with(driver, 0, 0, 0, 16)["trouble"]


def test_a_raster_too_large_to_show_whole_is_streamed_and_not_autosaved_for_a_route(tmp_path):
    np.lib.format.open_memmap("large.npy", "w+", np.float32, (6000, 6000))
    with viewing("large.npy", "--kind", "heights") as served:
        assert served.world.is_lazy
        tab = served.ask(served.sandbox.open_tab)[0]
        ray = (np.array([9.0, -9, 50]), np.array([0, 0, -1.0]))
        served.ask(lambda: served.sandbox.obey(tab, "choose_end", {"ray": ray, "level": 0}))
    assert [path.name for path in tmp_path.iterdir()] == ["large.npy"]


def test_a_journeys_time_leaves_out_the_factor_of_a_zone(tmp_path, capsys):
    np.save("plain.npy", np.zeros((600, 6000), np.float32))
    world = ow.load("plain.npy", kind="heights", memory_budget=2**26)
    world.add_zone("danger", np.argwhere(np.ones((300, 600))) + np.array([2000, 0]))
    driver = Driver(world)
    for end in ((10, 30), (5900, 30)):
        driver.at("choose_end", end)
    route = driver.frame()["route"]
    assert route["estimate"] > 1.3 * route["length"]
    assert route["walk"] == pytest.approx(route["length"] / 1.4, rel=0.03)
    ow.save(world, "plain.orbway")
    flags = "--journey --from 10,30 --to 5900,30 --avoid danger=10 --speed 1.4 --json"
    assert main(["route", "plain.orbway", *flags.split()]) == 0
    record = json.loads(capsys.readouterr().out)
    assert [record[key] for key in ("estimate", "length", "duration")] == pytest.approx(
        [route[key] for key in ("estimate", "length", "walk")]
    )


def test_a_boat_between_two_seas_is_stopped_by_land():
    heights = np.ones((1200, 3000), np.float32)
    heights[:, :40] = heights[:, -40:] = -9
    np.save("seas.npy", heights)
    driver = Driver(ow.load("seas.npy", kind="heights", sea_level=0, memory_budget=2**26))
    driver.do("walker", name="Boat")
    for end in ((10, 30), (2990, 30)):
        driver.at("choose_end", end)
    assert "land or shallows part the start" in driver.frame()["route"]["reason"]

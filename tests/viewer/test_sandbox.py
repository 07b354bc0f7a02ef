"""The sandbox without a network: commands in, frames out."""

from contextlib import suppress

import numpy as np
import pytest

import orbway as ow
from orbway.viewer._brushes import BRUSHES
from orbway.viewer._pacer import Pacer
from orbway.viewer._sandbox import Sandbox
from orbway.viewer._showcase import start_showcase
from tests.viewer.driving import Driver


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(Pacer, "is_due", True)


@pytest.fixture
def flat():
    return Driver(ow.World.flat(40, 30, levels=range(-1, 2), origin=(-5, 0)))


def test_only_changed_chunks_are_sent(flat):
    assert len(flat.first["places"]) == 4 * 6 * 2
    assert flat.frame() == {}
    flat.drag("bush", (15, 20))
    frame = flat.frame()
    assert frame["places"].tolist() == [0, 16, 16, 1]
    assert np.flatnonzero(frame["cells"] & 255 == ow.Tile.BUSH).tolist() == [4 * 16 + 4]


def test_a_tab_that_fell_behind_gets_one_frame_with_the_present_state(flat):
    for tile in [ow.Tile.BUSH, ow.Tile.FLOOR] * 20:
        flat.world.paint((0, 0), tile)
        flat.sandbox.frame_for(flat.sandbox.open_tab()[0])
    assert (flat.frame()["cells"] & 255).max() == ow.Tile.FLOOR
    assert flat.frame() == {}


@pytest.mark.parametrize("brush", ["bush", "floor", "soil", "wall", "door", "ladder", "ramp"])
def test_a_brush_places_its_tile_and_removes_only_that(flat, brush):
    flat.world.paint((4, 3), ow.Tile.LADDER if brush == "door" else ow.Tile.DOOR)
    flat.drag(brush, (3, 3))
    assert flat.world.tile((3, 3)).name == ("RAMP_E" if brush == "ramp" else brush.upper())
    flat.drag(brush, (3, 3), size=5, remove=True)
    assert np.count_nonzero(flat.world.tile()) == 1


def test_a_quick_drag_over_a_seam_leaves_no_gap():
    planet = Driver(ow.World.planet(20, 32))
    planet.drag("wall", (4, 20, 10), (0, 12, 20), (0, 12, 28), (4, 20, 28), (4, 20, 10))
    assert not ow.Navigator(planet.world).reachable((4, 30, 22), (5, 5, 5))


def test_water_springs_drains_and_ground_come_and_go(flat):
    world = flat.world
    for brush, x in (("water", 0), ("spring", 8), ("drain", 16), ("ground", 24)):
        flat.drag(brush, (x, 9), size=3)
    assert world.water_level((0, 9)) == 2
    assert (list(world.springs), list(world.drains)) == ([(8, 9, 0)], [(16, 9, 0)])
    assert world.ground((24, 9)) > world.ground((25, 9)) > 0
    assert flat.frame()["taps"].reshape(2, 4).tolist() == [[13, -9, 0, 0], [21, -9, 0, 1]]
    for brush, x in (("water", 0), ("spring", 9), ("drain", 17), ("ground", 24)):
        flat.drag(brush, (x, 9), size=3, remove=True)
    assert (flat.sim.water.volume, world.springs, world.drains, world.ground().any()) == (0, {}, {}, False)


def test_the_pointer_finds_what_is_seen_and_a_brush_its_own_level(flat):
    flat.world.paint((2, 2, 1), ow.Tile.FLOOR)
    assert flat.hover((2, 2), level=1)["cell"] == [2, 2, 1]
    assert flat.hover((2, 2), level=0)["cell"] == [2, 2, 0]
    assert flat.hover((3, 2), level=1)["cell"] == [3, 2, 0]
    assert flat.hover((3, 2), level=1, in_air=True)["cell"] == [3, 2, 1]
    assert flat.hover((3, 2), level=-1)["cell"] == [3, 2, -1]
    assert flat.do("hover", ray=[[0, 0, 9], [0, 0, 1]], level=0, in_air=False) == {"hover": None}


def test_the_pointer_finds_every_cell_of_a_hilly_planet():
    planet = Driver(ow.generate_planet(0, 24, radius=1e6))
    for cell in np.random.default_rng(0).integers((6, 24, 24), size=(40, 3)).tolist():
        assert planet.hover(cell)["cell"] == [*cell, 0]


def test_hovering_says_why_a_cell_costs_what_it_does(flat):
    flat.world.paint([(1, 1), (2, 1)], [ow.Tile.BUSH, ow.Tile.WALL])
    flat.world.set_wetness((1, 1), 2)
    hover = flat.hover((1, 1))
    assert (hover["cost"], hover["parts"], hover["blocked"]) == (17, [("bush", 14), ("mud", 17)], None)
    assert "wall" in flat.hover((2, 1))["blocked"]


def overlay_bytes(frame):
    grid = np.zeros((16, 32), int)
    for u, chunk in zip(frame["places"][1::4], frame["cells"].reshape(-1, 16, 16), strict=True):
        grid[:, u : u + 16] = chunk >> 24
    return grid


def test_overlays_mark_the_cells_that_they_are_about():
    heights = np.tile(np.where(np.arange(32) < 28, 0.2, 3) * np.arange(32), (16, 1))
    driver = Driver(ow.World.flat(32, 16, heights=heights))
    driver.world.paint([(4, y) for y in range(16)], ow.Tile.WALL)
    rows = {}
    for name in ("cost", "walkability", "islands", "flow", "chunks"):
        driver.do("overlay", name=name)
        rows[name] = overlay_bytes(driver.frame())
    assert rows["cost"][8, [2, 4, 10, 30]].tolist() == [10, 0, 10, 0]
    assert rows["walkability"][8, [2, 4, 30]].tolist() == [1, 3, 2]
    assert rows["islands"][8, [2, 4, 10]].tolist() == [2, 0, 1]
    assert rows["flow"][8, 10] == pytest.approx(128.5, abs=1)
    assert set(np.nonzero(rows["chunks"])[1]) == {15, 16}
    driver.drag("bush", (20, 8))
    assert (overlay_bytes(driver.frame())[:, 16:] & 7).all()


def test_movers_are_spawned_sent_and_removed(flat):
    flat.at("spawn", (5, 10))
    assert len(flat.frame()["movers"]) == 4 * 20
    flat.at("send", (30, 10))
    for _ in range(120):
        flat.do("step")
    assert flat.sim.tick == 120
    assert flat.sim.movers.cells[:, 0].mean() > 9
    flat.at("despawn", flat.sim.movers.cells[0])
    assert 0 <= len(flat.sim.movers.ids) < 20
    flat.do("clear_movers")
    assert not len(flat.frame()["movers"])


def test_the_showcase_has_a_route_and_a_roaming_crowd():
    planet = Driver(ow.generate_planet(0, 32))
    start_showcase(planet.sandbox)
    before = planet.sim.movers.positions
    planet.sim.step(30)
    assert (planet.sim.movers.positions != before).any(axis=1).mean() > 0.9
    assert planet.frame()["route"]["status"] == "FOUND"


def test_each_save_is_a_new_file_that_loads(flat, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flat.drag("wall", (1, 1))
    assert [flat.do("save")["notice"] for _ in range(2)] == ["Saved to sandbox-1.orbway", "Saved to sandbox-2.orbway"]
    assert ow.load("sandbox-2.orbway").state_hash() == flat.sim.state_hash()


def contents(world):
    grids = [read(level=level) for read in (world.tile, world.move_cost, world.water_depth) for level in world.levels]
    return [grid.tolist() for grid in (*grids, world.ground())], world.springs, world.drains, dict(world.zones)


def test_every_stroke_is_undone_and_redone_exactly():
    random = np.random.default_rng(0)
    driver = Driver(ow.World.from_costs(random.integers(1, 99, (12, 12)), levels=range(-1, 2)))
    states = [contents(driver.world)]
    for brush in random.choice(BRUSHES, 80).tolist():
        options = {"size": 3, "remove": bool(random.random() < 0.3), "level": int(random.integers(-1, 2))}
        with suppress(ow.InvalidValueError):
            driver.drag(brush, *random.integers(12, size=(2, 2)).tolist(), **options)
        if len(driver.sandbox._painter.history.done) == len(states):
            states.append(contents(driver.world))
    assert len(states) > 40
    for name, expected in (("undo", states[-2::-1]), ("redo", states[1:])):
        for state in expected:
            driver.do(name)
            assert contents(driver.world) == state
        assert driver.do(name)["notice"] == f"There is nothing to {name}."
    assert sum(driver.sim.water.ledger.values()) == driver.sim.water.volume


def test_undoing_a_pour_takes_back_the_water_that_has_run_off(flat):
    flat.drag("water", (9, 9), size=5)
    flat.sim.step(30)
    flat.do("undo")
    assert flat.sim.water.volume == 0


def test_tiles_come_off_in_the_order_that_they_went_on(flat):
    flat.world.set_cost((3, 3), 90)
    for brush in ("floor", "bush", "wall", "wall"):
        flat.drag(brush, (3, 3))
    costs = []
    for brush in ("wall", "bush", "floor"):
        flat.drag(brush, (3, 3), (3, 3), remove=True)
        costs.append(flat.world.move_cost((3, 3)))
    assert costs == [14, 8, 90]


def test_roamers_that_are_walled_in_roam_inside(flat):
    flat.do("scatter", count=50)
    flat.world.paint([(15, y) for y in range(30)], ow.Tile.WALL)
    for _ in range(10):
        flat.do("step")
    movers = flat.sim.movers
    assert ((movers.cells[:, 0] < 15) == (movers.goals[:, 0] < 15)).all()
    assert (movers.states == ow.MoverState.MOVING).all()


def test_an_autosave_comes_in_a_lull_and_goes_with_the_next_save(flat, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "test.autosave-1.orbway").write_text("another run's")
    flat.drag("wall", (1, 1))
    flat.sandbox.advance()
    assert flat.frame()["work"]["autosave"] is None
    monkeypatch.setattr("orbway.viewer._saves._QUIET_SECONDS", 0)
    flat.sandbox.advance()
    assert ow.load(flat.frame()["work"]["autosave"]).world.tile((1, 1)) == ow.Tile.WALL
    flat.do("save")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["sandbox-1.orbway", "test.autosave-1.orbway"]


def test_an_autosave_that_fails_is_reported_and_stops_nothing(tmp_path):
    sandbox = Sandbox(ow.Simulation(ow.World.flat(4, 4)), "test", tmp_path / "gone" / "game.orbway")
    sandbox.saves.autosave()
    assert "doesn't exist" in sandbox.saves.trouble


def test_a_save_keeps_the_flow_that_was_chosen_and_goes_on_alike(flat, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flat.drag("water", (9, 9), size=5)
    for name in ("manning", "cellular", "manning"):
        flat.sim.step(5)
        flat.do("flow", name=name)
    flat.do("save")
    resumed = ow.load("sandbox-1.orbway")
    flat.sim.step(20), resumed.step(20)
    assert (resumed.flow, resumed.state_hash()) == ("manning", flat.sim.state_hash())


@pytest.mark.parametrize("flow", ["cellular", "manning"])
@pytest.mark.parametrize(
    ("brush", "cell", "remove"), [("wall", (3, 3), False), ("ground", (3, 3), False), ("ground", (5, 3), True)]
)
def test_undo_and_redo_bring_back_the_water_that_a_stroke_moved(flow, brush, cell, remove):
    heights = np.zeros((12, 12))
    heights[2:5, 2:5] = -0.5
    world = ow.World.flat(12, 12, heights=heights, sea_level=-0.1)
    driver, pond = Driver(world, ow.Simulation(world, threads=1, flow=flow)), world.water_depth()
    driver.drag(brush, cell, cell, size=3, remove=remove)
    driver.sim.step(60)
    moved = world.water_depth()
    assert (moved != pond).any()
    for command, depths in (("undo", pond), ("redo", moved), ("undo", pond)):
        driver.do(command)
        assert (world.water_depth() == depths).all()


def test_undoing_a_wall_on_dry_land_leaves_the_water_alone():
    driver = Driver(world := ow.World.flat(12, 12))
    driver.drag("wall", (9, 9))
    world.set_water((1, 1), 3)
    driver.do("undo")
    assert world.water_level((1, 1)) == 3

"""The page in a real browser. Every test also checks for console errors and outside requests."""

import json
import math
import queue
import shutil

import numpy as np
import pytest

import orbway as ow
from orbway.cli import main
from orbway.formats._archive import read_scene
from orbway.viewer._sandbox import Sandbox
from tests.viewer.driving import PATIENCE, WINDOW, User, serving, viewing, watched_page


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright isn't installed")
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("there is no chromium on PATH, so the sandbox's page isn't tested")
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=path, args=["--enable-unsafe-swiftshader"])
        yield launched
        launched.close()


@pytest.fixture
def open_page(browser):
    with watched_page(browser, scale=0.25) as open_page:
        yield open_page


@pytest.fixture
def visit(browser, serve):
    with watched_page(browser, scale=0.5) as open_page:
        yield lambda world, title="test": open_page(serve(world, title))


def meadow(**options):
    world = ow.World.flat(20, 20, **options)
    world.paint((0, 0), ow.Tile.BUSH)
    return world


def is_grass(red, green, blue):
    return green > 135 and green > red + 25 and green > blue + 40


def is_route(red, green, blue):
    return red > green > blue + 50 and red > 170


def test_a_wall_painted_across_a_route_moves_it(visit):
    user = visit(meadow())
    user.click((3, 10))
    user.click((16, 10))
    user.read("#route-facts", "Cost13.0 m")
    user.see((6, 10), is_route, share=0.03)
    user.press("s", "w", "[")
    user.drag((10, 4), (10, 14))
    user.served.wait_until(lambda: (user.served.world.tile()[4:15, 10] == ow.Tile.WALL).all())
    user.read("#route-facts", "Cost17.1 m")
    user.see((7, 10), is_grass)
    user.see((10, 15), is_route, share=0.02)
    user.choose("algorithms", "astar")


def test_bushes_are_dragged_on_and_off(visit):
    user = visit(meadow())
    world = user.served.world
    user.press("s", "b")
    user.drag((5, 8), (14, 8))
    user.served.wait_until(lambda: (world.tile()[7:10, 5:15] == ow.Tile.BUSH).all())
    user.see((9, 8), lambda red, green, blue: red < 75 and green > red)
    user.drag((5, 8), (14, 8), "right")
    user.served.wait_until(lambda: np.count_nonzero(world.tile()) == 1)
    user.see((9, 8), is_grass)


def test_rain_turns_the_grass_to_mud(visit):
    user = visit(meadow())
    user.see((10, 10), is_grass)
    user.choose("weather", "rain")
    user.choose("speeds", 16)
    user.see((10, 10), lambda red, green, blue: red > green > blue)
    user.page.mouse.move(*user.pixel((12, 12)))
    user.read("#hover", "Cost17Whythe largest of plain ground 10, mud 17")


def test_names_from_files_stay_text(visit):
    name = "<img src=absent.png><b>camp</b>"
    world = meadow()
    world._addressing.places[name] = (10, 10, 0)
    user = visit(world, title=name)
    user.page.mouse.move(*user.pixel((10, 10)))
    user.read("#hover", name)
    user.read("#title", name)
    assert user.page.locator("b").count() == 0


def test_levels_pausing_stepping_and_saving(visit, tmp_path):
    user = visit(meadow(levels=range(-1, 2)))
    user.press(" ")
    user.read("#pause", "Play")
    tick = user.served.sim.tick
    user.press("n", ".", "s", "f")
    user.read("#tick", f"tick {tick + 1:,}")
    user.click((10, 10))
    user.served.wait_until(lambda: user.served.world.tile(level=1).any())
    user.see((10, 9), lambda red, green, blue: red > green > blue)
    user.choose("levels", -1)
    user.see((5, 5), lambda red, green, blue: 120 > red > green > blue)
    user.page.click("#save")
    user.read("#notice", "Saved to sandbox-1.orbway")
    assert ow.load(tmp_path / "sandbox-1.orbway").tick == tick + 1


def test_a_planet_takes_routes_movers_and_every_overlay(visit):
    user = visit(ow.World.planet(15, 24, heights=lambda directions: directions[:, 0], sea_level=-0.8))
    user.click((4, 8, 14))
    user.click((4, 17, 20))
    user.read("#route-status", "found")
    assert user.served.sandbox.trip.report["ends"] == [[4, 8, 14, 0], [4, 17, 20, 0]]
    for overlay in ("cost", "islands", "flow", "chunks", "walkability"):
        user.choose("overlays", overlay)
    user.see((4, 15, 10), lambda red, green, blue: green > 1.8 * red)
    user.press("m")
    user.click((4, 12, 12))
    user.press("t")
    user.click((4, 20, 12))
    user.read("#mover-counts", "arrived")
    user.read("#profile", "StringPull")


def test_friction_and_fences_are_drawn_and_reported(visit):
    friction = np.full((12, 12), 0.002)
    friction[2:5, 2:5], friction[7:10, 2:5] = 2000, np.nan
    world = ow.World.from_friction(friction)
    world.add_fence([(7, y) for y in range(2, 10)], [(8, y) for y in range(2, 10)])
    user = visit(world)
    user.see((3, 3), lambda red, green, blue: green + 25 < min(red, blue))
    user.see((3, 8), lambda *color: max(color) < 60)
    user.see((7.5, 5), lambda red, green, blue: 130 > red > blue + 25, share=0.1)
    user.page.mouse.move(*user.pixel((7, 5)))
    user.read("#hover-facts", "Friction0.002Fenceeast")


def is_red(red, green, blue):
    return red > 130 and red > 1.6 * green and blue > 0.8 * green


def is_orange(red, green, blue):
    return red > 1.4 * green and red > 2 * blue


def test_unsaved_work_is_marked_autosaved_and_resumed_as_it_was(open_page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "map.txt").write_text(("." * 20 + "\n") * 20)
    command = "map.txt", "--save", "game.orbway"
    with viewing(*command, "--max-slope", "30") as served:
        user = open_page(served)
        user.read("#walkers [aria-pressed=true]", "Custom")
        user.press(" ")
        user.read("#pause", "Play")
        served.ask(lambda: served.world.set_cost((10, 5), 90))
        user.click((3, 10))
        user.click((16, 10))
        user.press("s", "w")
        user.click((10, 5))
        user.page.click("#scatter")
        user.press("+", "+")
        served.wait_until(lambda: (view := served.sandbox._latest.view) and view["distance"] < 30)
        user.page.wait_for_selector("#save[data-unsaved=true]")
        assert user.page.title().startswith("●")
        user.press("Control+s")
        user.page.wait_for_selector("#save[data-unsaved=false]")
        pose, saved = user.page.evaluate("app.camera.pose"), served.sim.state_hash()
        user.click((10, 15))
        user.page.wait_for_selector("#save[data-unsaved=true]")
    assert "orbway view game.autosave-1.orbway --save game.orbway" in capsys.readouterr().err.splitlines()[-1]
    assert ow.load("game.autosave-1.orbway").world.tile((10, 15)) == ow.Tile.WALL

    with viewing(*command) as served:
        user = open_page(served, greeting="unsaved work in game.autosave-1.orbway")
        assert "Going on from game.orbway" in capsys.readouterr().err
        user.read("#route-facts", "Cost13.0 m")
        user.read("#pause", "Play")
        user.read("#walkers [aria-pressed=true]", "Custom")
        user.read("#roam[aria-pressed=true]", "Roam")
        assert (user.page.evaluate("app.camera.pose"), served.sim.state_hash()) == (pose, saved)
        user.press("s", "w")
        user.click((10, 5), above=0.8, button="right")
        served.wait_until(lambda: served.world.move_cost((10, 5)) == 90)

        ow.save(ow.World.flat(3, 3), "game.orbway")
        user.page.click("#save")
        user.read("#replace-question", "game.orbway holds other work")
        user.page.click("text=Save a copy")
        user.read("#notice", "Saved to game-1.orbway")
    assert (ow.load("game.orbway").shape, ow.load("game-1.orbway").world.shape) == ((3, 3), (20, 20))


def test_the_key_lets_in_the_opened_browser_a_reload_and_a_second_tab(browser, serve, tmp_path, monkeypatch):
    served, opened = serve(meadow()), queue.SimpleQueue()
    monkeypatch.setattr("webbrowser.open", opened.put)
    monkeypatch.setenv("HOME", str(tmp_path))
    served.server.open_browser()
    with browser.new_context(viewport=WINDOW, device_scale_factor=0.25) as context:
        context.set_default_timeout(1000 * PATIENCE)
        context.add_cookies([{"name": f"other{n}", "value": "x" * 4000, "url": served.url} for n in range(9)])
        first, second = context.new_page(), context.new_page()
        first.goto(opened.get(timeout=PATIENCE), wait_until="commit")
        first.wait_for_selector("#tick:has-text('tick')")
        first.reload()
        second.goto(first.url)
        second.click("#speeds [data-value='4']")
        first.wait_for_selector("#speeds [data-value='4'][aria-pressed=true]")
        second.goto(served.url.partition("?")[0])
        assert "lacks the sandbox's key" in second.inner_text("body")


def test_each_tab_keeps_its_own_view_through_a_walk_a_save_and_a_reload(serve, open_page, tmp_path):
    served = serve(meadow())
    first = open_page(served)
    second = User(first.page.context.new_page(), served)
    first.press("+", "ArrowLeft", " ")
    first.settle()
    pose = first.page.evaluate("app.camera.pose")
    served.wait_until(lambda: (view := served.sandbox._latest.view) and view["focus"] == pose["focus"])
    second.click((5, 10))
    second.click((14, 10))
    second.page.click("#algorithms [data-value=walk]")
    second.page.wait_for_function("() => app.camera.focus[0] === 5")
    served.wait_until(lambda: served.sandbox._latest.view["focus"][0] == 5)
    first.read("#mover-counts", "1 moving")
    first.press("Control+s")
    first.read("#notice", "Saved")
    assert read_scene(tmp_path / "sandbox-1.orbway", None)["commands"]["look"]["focus"] == pose["focus"]
    second, first = User(second.page, served), User(first.page, served)
    second.page.wait_for_selector("#following")
    assert first.page.evaluate("app.camera.pose") == pose
    assert first.page.is_hidden("#following")


def test_a_raw_route_and_the_near_edge_can_be_seen_on_paper(visit):
    user = visit(ow.World.flat(20, 20))
    user.click((4, 6))
    user.click((15, 11))
    user.read("#route-status", "found")
    cells = user.served.ask(lambda: user.served.sim.navigator.route((4, 6), (15, 11)).cells[:, :2])
    corner = cells[np.abs((cells - (4, 6)) @ (5, -11)).argmax()]
    user.see(corner.tolist(), lambda *color: max(color) < 190, share=0.05, above=0.12)
    user.press("u")
    user.see((10, 19.5), lambda *color: min(color) > 110, share=0.5, above=-0.4)


def test_a_body_is_steered_by_the_keys_and_stops_with_them(visit):
    world = meadow()
    world.paint(cells([13], range(20)), ow.Tile.WALL)
    user = visit(world)
    served, keyboard, movers = user.served, user.page.keyboard, user.served.sim.movers

    def stands_still():
        before = movers.positions
        served.sim.step(30)
        return (movers.positions == before).all()

    user.press("j", "w")
    user.read("#notice", "There is no body to steer")
    user.click((10, 10))
    user.page.wait_for_function("() => app.camera.focus[0] === 10")
    keyboard.down("d")
    user.page.wait_for_function("() => app.camera.focus[0] > 12")
    keyboard.up("d")
    user.page.click("#following")
    user.page.wait_for_selector("#following", state="hidden")
    keyboard.down("ArrowUp")
    user.page.wait_for_selector("#following")
    served.wait_until(lambda: movers.cells[0, 1] < 9)
    keyboard.up("ArrowUp")
    served.wait_until(stands_still)
    assert (movers.cells[0, 0], movers.radii.tolist()) == (12, [0.35])


def test_home_shows_the_corners_between_the_panels_of_a_small_window(visit):
    user = visit(meadow())
    user.page.set_viewport_size({"width": 1000, "height": 640})
    user.press("Home")
    user.settle()
    left, right = (user.page.locator(f"{side} .card").first.bounding_box() for side in ("#left", "#right"))
    assert left["x"] + left["width"] < user.pixel((0, 19))[0] < user.pixel((19, 19))[0] < right["x"]


def test_departures_on_dry_ground_say_that_nothing_closes(visit):
    user = visit(meadow())
    user.choose("tools", "shelter")
    user.click((10, 10))
    user.choose("overlays", "departures")
    user.read("#legend", "Nothing closes in the 60 s")


def test_a_film_of_water_is_told_in_words(visit):
    user = visit(meadow())
    user.press(" ")
    user.read("#pause", "Play")
    user.served.ask(lambda: (user.served.world.add_spring((10, 10), 0.01), user.served.sim.step()))
    user.point_at((10, 10), "Waterunder 1 mm")


def test_an_evacuation_goes_as_its_departures_said(visit):
    x = np.indices((20, 20))[1]
    world = ow.World.flat(20, 20, heights=np.clip(0.4 * (x - 8), 0, None))
    world.paint(cells(range(2, 7), [13, 17]) + cells([2, 6], range(14, 17)), ow.Tile.WALL)
    world.paint(cells(range(15, 19), [13, 17]) + cells([15, 18], range(14, 17)), ow.Tile.WALL)
    user = visit(world)
    served = user.served
    user.press(" ")
    user.read("#pause", "Play")
    served.ask(lambda: [world.add_spring(cell, rate) for cell, rate in (((1, 1), 6), ((3, 14), 1))])
    served.ask(lambda: served.sim.movers.spawn([(4, 8), (7, 4), (4, 15), (17, 15)], served.sandbox.crowd.speed))
    user.page.click("#evacuate")
    user.read("#notice", "There is nowhere to go")
    user.choose("tools", "shelter")
    for cell in ((16, 5), (4, 5), (13, 10)):
        user.click(cell)
    user.click((13, 10), button="right")
    user.choose("overlays", "departures")
    user.read("#shelter-count", "2 shelters, 1 won't last")
    user.read("#legend", "Leave within so many seconds, at the movers' 4 m/s")
    for cell, text in (((4, 8), "within"), ((4, 15), "no way is in time"), ((16, 8), "a way stays open")):
        user.point_at(cell, f"Leave{text}")
    user.see((16, 8), lambda red, green, blue: green > max(red, blue) > 120)
    user.page.click("#evacuate")
    user.read("#fates", "On the way")
    user.press(" ")
    user.read("#fates", "Safe2Cut off1Caught1")


def test_resuming_with_another_flow_says_so(open_page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sim = ow.Simulation(meadow(), threads=1, flow="manning")
    Sandbox(sim, "test", tmp_path / "game.orbway").saves.save()
    with viewing("game.orbway", "--flow", "cellular") as served:
        open_page(served, greeting="saved with manning flow. By --flow, its water goes on as cellular")


def test_real_ground_shows_its_rules_and_runs_in_time_lapse(open_page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("slope.npy", 0.3 * np.indices((20, 20))[1])
    with viewing("slope.npy", "--kind", "heights", "--cell-size", "30") as served:
        user = open_page(served)
        user.read("#kind", "real ground")
        user.read("#rules", "FlowmanningEdgesopenRunoff50 mm/h in full rainRescueoffSlope rulehorn")
        user.read("#speeds [aria-pressed=true]", "60×")
        user.choose("flows", "cellular")
        user.read("#rules", "FlowcellularEdgesclosed")
    assert served.sim.tick_seconds == 1


def test_a_world_too_large_for_the_graphics_gets_a_clear_message(serve, open_page):
    script = """const ask = WebGL2RenderingContext.prototype.getParameter;
    WebGL2RenderingContext.prototype.getParameter = function (name) {
      return name === this.MAX_TEXTURE_SIZE ? 16 : ask.call(this, name);
    };"""
    user = open_page(
        serve(meadow()), script=script, greeting="20 cells across, and this browser's graphics can draw up to 14"
    )
    assert "--cells" in user.page.inner_text("#notice")


def shared_page(browser, folder, world):
    """One load of the page, which is slow without a graphics card, for many tests. The clock stands still."""
    sandbox = Sandbox(ow.Simulation(world, threads=1), "test", folder / "test.orbway")
    with serving(sandbox) as served, watched_page(browser, scale=0.25) as open_page:
        user = open_page(served)
        user.press(" ")
        user.read("#pause", "Play")
        yield user


def cells(xs, ys, level=0):
    return [(x, y, level) for x in xs for y in ys]


def send_squad(user, goal):
    for key, cell, state in (("m", (10, 10), "idle"), ("t", goal, "moving")):
        user.press(key)
        user.click(cell)
        user.read("#mover-counts", f"20 {state}")


def run_ticks(user, count):
    user.served.ask(lambda: [user.served.sandbox._step() for _ in range(count)])


@pytest.fixture(scope="class")
def yard(browser, tmp_path_factory):
    """A road, dear ground, an upper floor with a wall, a door, a hole, a deep pond and a row of nine cells."""
    heights = np.zeros((20, 20))
    heights[15:19, 2:7], heights[2:4, 16:18] = -1.8, np.nan
    world = ow.World.flat(20, 20, heights=heights, levels=range(2), sea_level=0)
    world.paint(cells(range(8, 12), [6]), ow.Tile.FLOOR)
    world.set_cost(cells(range(12, 15), [6]), 90)
    world.set_cost(cells([16], [6]) + cells([17], [6]), [1, 4])
    world.paint(cells(range(2, 6), range(2, 6), 1), ow.Tile.FLOOR)
    world.paint(cells([2, 3], [2, 3], 1), ow.Tile.WALL)
    world.paint((16, 12), ow.Tile.DOOR)
    world.add_drain((4, 16), 1e-9)
    world.add_fence(cells(range(11, 20), [18]), cells(range(11, 20), [19]))
    world.add_fence(cells(range(10, 19), [19]), cells(range(11, 20), [19]))
    yield from shared_page(browser, tmp_path_factory.mktemp("yard"), world)


class TestInAYard:
    @pytest.fixture
    def user(self, yard):
        yield yard
        yard.press("Escape", ",", "Home")
        yard.page.evaluate("app.controls.setLevel(0); document.getElementById('size').value = 3")
        commands = [("undo", {})] * 9 + [("clear_route", {}), ("clear_movers", {}), ("overlay", {"name": "none"})]
        commands += [("walker", {"name": "On foot"}), ("flow", {"name": "cellular"}), ("build", {"name": "soft"})]
        for name, fields in commands:
            yard.served.do(name, **fields)

    def test_removing_a_wall_brings_back_what_it_covered(self, user):
        world, wall = user.served.world, user.served.sandbox.stage.wall
        before = [world.tile(level=1).tolist(), world.tile().tolist(), world.move_cost().tolist()]
        user.press("s", "w", "[")
        for level, first, last in (("0", (7, 6), (15, 6)), ("1", (2, 5), (5, 5))):
            user.choose("levels", level)
            user.drag(first, last, above=wall * int(level))
            assert world.tile((*last, int(level))) == ow.Tile.WALL
            user.drag(first, last, "right", above=wall * (int(level) + 1))
        assert [world.tile(level=1).tolist(), world.tile().tolist(), world.move_cost().tolist()] == before

    def test_strokes_are_undone_and_redone(self, user):
        world = user.served.world
        user.press("s", "b")
        user.drag((8, 10), (12, 10))
        user.press("g")
        user.click((10, 13))
        user.served.wait_until(lambda: world.ground((10, 13)) > 0)
        user.press("Control+z")
        user.read("#notice", "Undid a stroke of ground")
        assert (world.ground((10, 13)), world.tile((10, 10))) == (0, ow.Tile.BUSH)
        user.page.click("#undo")
        user.page.wait_for_selector("#undo:disabled")
        assert world.tile((10, 10)) == ow.Tile.AIR
        user.press("Control+Shift+Z")
        user.read("#notice", "Redid a stroke of bush")
        assert (world.tile()[9:12, 8:13] == ow.Tile.BUSH).all()

    def test_a_wall_dragged_slowly_keeps_to_its_line(self, user):
        user.press("s", "w", "[")
        user.drag((8, 10), (10, 10), steps=12)
        assert np.argwhere(user.served.world.tile() == ow.Tile.WALL).tolist() == [[10, 8], [10, 9], [10, 10]]

    def test_roamers_whose_goals_are_walled_up_roam_on(self, user):
        movers = user.served.sim.movers
        user.page.click("#scatter")
        user.read("#mover-counts", "200 moving")
        user.press("s", "w")
        user.drag((7, 10), (13, 10))
        assert (user.served.world.tile(movers.goals) == ow.Tile.WALL).sum() > 5
        user.served.wait_until(lambda: user.served.sandbox._step() or user.served.world.move_cost(movers.goals).all())
        run_ticks(user, 5)
        assert not (movers.states == ow.MoverState.STUCK).any()

    def test_adding_movers_leaves_the_orders_of_others(self, user):
        send_squad(user, (10, 14))
        user.page.click("#scatter")
        user.read("#mover-counts", "220 moving")
        assert (user.served.sim.movers.goals[:20] == (10, 14, 0)).all()

    def test_every_failed_route_and_order_gives_its_reason(self, user):
        user.click((4, 17))
        user.read("#route-reason", "The start is blocked by deep water")
        user.click((10, 10))
        user.read("#route-status", "click a goal")
        user.click((14, 19))
        user.read("#route-reason", "No way joins the start and the goal. The closest approach is blocked by ")
        user.press("m")
        user.click((10, 10))
        user.press("t")
        user.click((4, 17))
        user.read("#notice", "The goal is blocked by deep water")
        user.click((14, 19))
        user.read("#mover-counts", "20 moving")
        run_ticks(user, 3)
        user.read("#stuck-reason", "no way leads to their goal (one is blocked by ")

    def test_legends_and_the_pointer_say_what_the_overlays_show(self, user):
        user.choose("overlays", "islands")
        user.read("#legend", "so colours repeat")
        user.point_at((10, 10), "Island1 of 1")
        user.choose("overlays", "cost")
        user.read("#legend", "13.089.4929.290Cost, on a logarithmic scale")
        user.see((16, 6), lambda red, green, blue: red >= green > 200, share=0.6)
        user.see((17, 6), lambda red, green, blue: green > red > blue + 20, share=0.6)
        user.choose("overlays", "walkability")
        user.see((16.5, 2.5), is_red)
        user.choose("levels", 1)
        top = 2 * user.served.sandbox.stage.wall
        user.see((2.5, 2.5), is_red, above=top)
        user.point_at((3, 3), "Walkableno, blocked", above=top)

    def test_the_pointer_finds_doors_and_drains_and_keeps_numbers_apart(self, user):
        user.point_at((16, 12), "Cell 16, 12", above=user.served.sandbox.stage.wall)
        user.point_at((4, 16), "Holdsa drain", above=0.7)
        user.served.ask(lambda: user.served.world.set_snow((9, 15), 3))
        user.point_at((9, 15), "snow (level 3) 17")

    def test_movers_keep_to_their_level_and_are_stuck_without_a_floor(self, user):
        served, storey = user.served, user.served.sandbox.stage.storey
        served.ask(lambda: served.sim.movers.spawn([(5, 4, 1), (4, 5, 0)]))
        user.choose("levels", 1)
        user.see((5, 4), is_orange, share=0.2, above=storey + 0.36)
        user.see((4, 5), lambda *color: not is_orange(*color), share=1, above=0.36)
        user.choose("levels", 0)
        user.see((4, 5), is_orange, share=0.3, above=0.36)
        user.see((5, 4), is_grass, above=storey + 0.36)
        user.read("#mover-counts", "2 idle")
        user.press(".", "s", "f")
        user.click((5, 4), above=storey, button="right")
        user.read("#mover-counts", "1 stuck")
        user.read("#stuck-reason", "can't stand")

    def test_the_keys_and_the_panels_fit_a_small_window(self, user):
        page = user.page
        page.set_viewport_size({"width": 640, "height": 420})
        assert page.evaluate("[20, 320, 620].map((x) => document.elementFromPoint(x, 200).id)") == ["scene"] * 3
        page.click("#drawers >> text=Simulation")
        user.read("#scatter", "Add 200")
        page.click("#drawers >> text=Simulation")
        user.press("?")
        box = page.locator("#keys-card").bounding_box()
        assert 0 <= box["y"] < box["y"] + box["height"] <= 420
        user.press("?", "u")
        page.click("text=Show the panels")
        page.set_viewport_size(WINDOW)
        user.read("#scatter", "Add 200")
        page.wait_for_function(f"() => app.camera.width === {WINDOW['width']}")

    def test_a_zone_is_painted_and_routes_go_round_it(self, user):
        user.click((7, 10))
        user.click((13, 10))
        user.read("#route-facts", "Cost6.00 m")
        user.press("s", "z")
        user.page.select_option("#zones", "closed")
        user.drag((10, 9), (10, 11))
        assert set(user.served.world.zones["closed"]) == set(cells(range(9, 12), range(8, 13)))
        user.see((10, 10), is_red, share=0.2)
        user.point_at((10, 10), "the zone 'closed', which this walker may not enter")
        user.read("#route-facts", "Cost10.8 m")

    def test_the_chosen_walker_routes_and_is_spawned(self, user):
        user.choose("walkers", "Boat")
        user.click((2, 17))
        user.click((6, 17))
        user.read("#route-status", "found")
        user.page.click("#scatter")
        user.read("#mover-counts", "200 moving")
        assert (user.served.world.water_level(user.served.sim.movers.cells) > 3).all()
        user.choose("walkers", "Cart")
        user.read("#route-status", "start blocked")

    def test_bodies_gather_round_a_goal_and_are_drawn_at_their_size(self, user):
        movers = user.served.sim.movers
        user.choose("builds", "bodies")
        send_squad(user, (10, 10))
        run_ticks(user, 120)
        gaps = np.linalg.norm(movers.positions[:, None] - movers.positions, axis=2)[np.triu_indices(20, 1)]
        assert 0.65 < gaps.min() < 0.8
        user.served.ask(lambda: movers.spawn((10, 4), walker=ow.Walker(width=3), radius=1.5))
        user.see((10.8, 4), is_orange, above=1.5)

    def test_a_click_draws_isochrones(self, user):
        user.press("c")
        user.click((10, 10))
        user.read("#legend", "Reached in so many seconds")
        user.point_at((3, 10), "Reach5.0 s")
        user.point_at((14, 19), "out of reach")
        user.see((10, 11), lambda red, green, blue: red > green > 170 > blue, share=0.5)

    def test_a_place_is_named_labelled_and_removed(self, user):
        user.press("k")
        user.click((10, 12))
        user.page.keyboard.type("Old well\n")
        user.read("#labels span", "Old well")
        assert user.served.world.places == {"Old well": (10, 12, 0)}
        box = user.page.locator("#labels span").bounding_box()
        assert box["x"] + box["width"] / 2 == pytest.approx(user.pixel((10, 12))[0], abs=1)
        user.click((10, 12), button="right")
        user.served.wait_until(lambda: not user.served.world.places)

    def test_a_refused_name_stays_in_its_dialog_and_any_script_is_taken(self, user):
        page, name = user.page, "東京\u3000駅 👩\u200d🚒"
        user.press("k")
        user.click((10, 12))
        page.keyboard.type("  \n")
        user.read("#name-trouble", "A name needs a letter")
        assert page.input_value("#place-name") == "  "
        page.wait_for_function("() => !app.connection.pending('name_place')")
        page.fill("#place-name", name)
        user.press("Enter")
        page.wait_for_selector("#name-card", state="hidden")
        assert user.served.world.places == {name: (10, 12, 0)}
        user.served.do("remove_place", name=name)
        page.mouse.click(WINDOW["width"] / 2, 70)
        user.read("#notice", "There is no ground there")
        page.wait_for_selector("#name-card", state="hidden")

    def test_undoing_a_wall_on_a_pond_brings_the_pond_back(self, user):
        world = user.served.world
        depths = world.water_depth()
        user.press("s", "w", "]", "]", "]")
        user.drag((3, 16), (5, 17))
        assert not world.water_depth()[15:19, 2:7].any()
        user.press("Control+z")
        user.read("#notice", "Undid a stroke of wall")
        assert (world.water_depth() == depths).all()

    def test_a_routes_figures_are_the_commands(self, user, tmp_path, capsys):
        user.press("s", "z")
        user.page.select_option("#zones", "danger")
        user.drag((14, 12), (14, 14))
        user.press("r")
        user.click((7, 9))
        user.click((14, 13))
        user.served.ask(lambda: ow.save(user.served.world, tmp_path / "yard.orbway"))
        flags = "--from 7,9 --to 14,13 --avoid danger=10 --speed 1.4 --smooth --json"
        assert main(["route", str(tmp_path / "yard.orbway"), *flags.split()]) == 0
        figures = json.loads(capsys.readouterr().out)
        assert figures["cost"] > 2 * figures["length"] > 2 * figures["smooth_length"]
        text = "Length{length:.2f} mClimb0.00 mAt 1.4 m/s{duration:.1f} s"
        text += "Smoothed{smooth_length:.2f} m in {smooth_duration:.1f} s"
        user.read("#route-facts", text.format(**figures))

    def test_the_pointer_gives_the_true_cause(self, user):
        user.press("s", "z")
        user.page.select_option("#zones", "danger")
        user.click((10, 10))
        user.press("a")
        user.click((5, 4))
        user.press("r")
        user.point_at((10, 10), "Cost10 × 10Whyplain ground, × 10 in the zone 'danger'")
        user.point_at((5, 4), "Rampleads nowhere: the floor over it leaves no opening", above=0.4)
        user.choose("levels", 1)
        user.point_at((5, 4), "Rampthe one below is shut", above=user.served.sandbox.stage.storey)
        user.choose("levels", 0)
        user.choose("walkers", "Cart")
        user.point_at((15, 1), "a hole in the map (no data), too close for a walker 2 cells wide")

    def test_a_paused_walk_and_a_spring_in_a_door_get_a_word(self, user):
        user.click((7, 10))
        user.click((13, 10))
        user.read("#route-status", "found")
        user.press("s", "p")
        user.click((16, 12), above=user.served.sandbox.stage.wall)
        user.read("#notice", "A spring can't go in a door")
        user.page.click("#algorithms [data-value=walk]")
        user.read("#notice", "The clock is paused")

    def test_a_low_window_shows_the_legend_and_keeps_the_pointers_card_off_the_panels(self, user):
        page = user.page
        page.set_viewport_size({"width": 1000, "height": 640})
        page.wait_for_function("() => app.camera.width === 1000")
        user.point_at((15, 8), "Cell 15, 8")
        legend, card, left, right = (
            page.locator(each).bounding_box() for each in ("#legend", "#hover", "#left", "#right")
        )
        page.set_viewport_size(WINDOW)
        page.wait_for_function(f"() => app.camera.width === {WINDOW['width']}")
        assert legend["y"] + legend["height"] < 640
        assert left["width"] <= card["x"] <= right["x"] - card["width"]

    def test_a_click_shows_what_is_seen_and_a_higher_eye_sees_over_a_wall(self, user):
        user.press("s", "w", "[")
        user.drag((12, 8), (12, 13))
        user.press("y")
        user.click((9, 10))
        user.read("#legend", "Seen from 1.70 m up")
        user.see((8, 12), lambda red, green, blue: min(red, green) > 170)
        user.see((14, 10), lambda *color: max(color) < 90)
        user.point_at((14, 10), "Sighthidden")
        user.page.select_option("#eyes", "30")
        user.point_at((14, 10), "Sightseen")

    def test_the_hazard_of_water_is_drawn_and_named(self, user):
        user.choose("overlays", "hazard")
        user.point_at((4, 17), "HazardH4, unsafe for everyone")
        user.see((5, 16.5), lambda red, green, blue: min(red, blue) > 1.5 * green, share=0.5)
        user.point_at((10, 10), "Hazarddry")
        user.served.ask(lambda: user.served.sim.water.pour((10, 10), 0.02))
        user.read("#hover", "HazardH1")
        user.served.ask(lambda: user.served.world.set_water((10, 10), 0))

    def test_water_runs_in_real_time(self, user):
        user.choose("flows", "manning")
        user.press("s", "e")
        user.click((10, 12))
        user.served.wait_until(lambda: user.served.world.water_depth((11, 12)) > 0)
        run_ticks(user, 15)
        speed = np.linalg.norm(user.served.sim.water.velocity((12, 12)))
        assert speed > 0.1
        user.press("Escape")
        user.point_at((12, 12), f"Current{speed:.2f} m/s")


@pytest.fixture(scope="class")
def globe(browser, tmp_path_factory):
    """Cells of a metre, on ground that falls toward the south pole."""
    world = ow.World.planet(128 / math.pi, 64, heights=lambda directions: 6 * directions[:, 1])
    world._addressing.places["Far camp"] = (5, 30, 30, 0)
    yield from shared_page(browser, tmp_path_factory.mktemp("planet"), world)


class TestOnAPlanet:
    @pytest.fixture
    def user(self, globe):
        globe.press("Home")
        globe.settle()
        return globe

    def test_the_flow_keeps_its_colour_and_its_name_over_a_seam(self, user):
        user.choose("overlays", "flow")
        user.read("#legend", "NWNNEWESWSSE")
        for cell in ((4, 46, 61), (2, 46, 2), (2, 56, 14)):
            user.see(cell, lambda red, green, blue: blue > red > green, share=0.5)
            user.point_at(cell, "Flowto the south")
        user.choose("overlays", "none")

    def test_zooming_keeps_the_spot_under_the_pointer(self, user):
        cell = 4, 50, 26
        user.page.mouse.move(*(pixel := user.pixel(cell)))
        for _ in range(3):
            user.page.mouse.wheel(0, -300)
        user.page.wait_for_function("() => app.camera.distance < app.camera.home / 5")
        user.settle()
        assert user.pixel(cell) == pytest.approx(pixel, abs=15)
        user.read("#hover", "Face 4, cell 50, 26")

    def test_the_drag_that_painted_a_wall_takes_all_of_it_away(self, user):
        user.press("s", "w", *"++++++")
        user.page.evaluate("app.camera.orbit(0, 0.5); app.redraw()")
        user.settle()
        world, mouse = user.served.world, user.page.mouse
        for button in ("left", "right"):
            assert world.tile().any() == (button == "right")
            mouse.move(450, 300)
            mouse.down(button=button)
            mouse.move(650, 330, steps=3)
            mouse.up(button=button)
            user.settle()
        user.press("Escape")
        assert not world.tile().any()

    def test_the_list_of_places_goes_to_one_on_the_far_side(self, user):
        assert user.page.locator("#labels span").count() == 0
        user.page.select_option("#places", label="Far camp")
        user.read("#labels span", "Far camp")


def test_a_region_has_exact_coordinates_and_peaks_that_are_not_snow(serve, open_page, tmp_path):
    rasterio = pytest.importorskip("rasterio")
    heights = np.tile(np.interp(np.arange(20), [4, 8, 11, 15], [0, 30, 30, 60]), (20, 1))
    grid = {"width": 20, "height": 20, "count": 1, "dtype": "float64", "crs": "EPSG:32633"}
    with rasterio.open(tmp_path / "hill.tif", "w", transform=rasterio.Affine(5, 0, 5e5, 0, -5, 5e6), **grid) as file:
        file.write(heights, 1)
    user = open_page(serve(ow.load(tmp_path / "hill.tif")))
    lat, lon = user.served.world.latlon((2, 10))
    user.point_at((2, 10), f"{lat:.5f}° N, {lon:.5f}° E")
    user.see((17, 10), lambda red, green, blue: red < 180 and blue > green)
    user.see((9.5, 10), lambda red, green, blue: green > red)
    user.read("#legend", "0.00 m60.0 m")


def test_an_earth_is_crossed_from_orbit_and_painted_at_one_metre(open_page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    start, goal = (4, 4_560_357, 9_109_329), (4, 2_410_361, 5_975_153)
    with viewing("earth") as served:
        user, movers = open_page(served), served.sim.movers
        user.read("#title", "10,000,000² cells of 1")
        user.see((4, 5_000_000, 7_000_000), lambda red, green, blue: blue > green > red)
        user.click(start)
        user.click(goal)
        user.read("#route-facts", "Estimate10,")
        user.page.click("#algorithms [data-value=walk]")
        served.wait_until(lambda: len(movers) and len(movers.waypoints(0)))
        user.press(" ")
        user.read("#pause", "Play")
        user.page.wait_for_function("() => app.camera.distance <= 70 && app.world.isSharp")
        user.settle()
        face, u, v, _ = served.ask(lambda: movers.cells[0].tolist())
        assert math.dist(user.pixel((face, u, v)), (WINDOW["width"] / 2, WINDOW["height"] / 2)) < 50
        user.press("s", "w", "]")
        user.drag((face, u - 6, v + 9), (face, u + 6, v + 9))
        served.wait_until(lambda: served.world.tile((face, u, v + 9)) == ow.Tile.WALL)
        user.see((face, u, v + 9), lambda red, green, blue: blue > green > red, above=0.8)
        user.press("ArrowLeft")
        user.page.wait_for_selector("#following", state="hidden")
        user.press("c")
        user.click((face, u, v))
        user.read("#legend", "by any-angle ways")
        user.page.evaluate("app.camera.distance = 1500; app.redraw()")
        user.settle()
        user.point_at((face, u, v - 230), "Reachmore than 2 min")


def test_the_camera_follows_a_clicked_mover_up_a_level_until_it_is_removed(visit):
    world = meadow(levels=range(2))
    world.paint([(12, 10, 0), (12, 10, 1)], ow.Tile.LADDER)
    world.paint([(x, 10, 1) for x in range(13, 18)], ow.Tile.FLOOR)
    user = visit(world)
    movers = user.served.sim.movers
    user.served.ask(lambda: movers.spawn((4, 4), speed=8))
    user.press("v")
    user.click((15, 15))
    user.read("#notice", "There is no mover there")
    user.click((4, 4))
    user.read("#following", "Stop following")
    user.served.ask(lambda: movers.send(movers.ids, (17, 10, 1)))
    user.page.wait_for_function("() => app.camera.focus[0] > 16.5 && app.controls.level === 1")
    user.page.click("#clear-movers")
    user.page.wait_for_selector("#following", state="hidden")


def test_the_eye_keeps_far_enough_above_a_hill_not_to_see_into_it(visit):
    heights = np.zeros((200, 60))
    heights[140:] = 40
    user = visit(ow.World.flat(60, 200, heights=heights))
    eye, near = user.page.evaluate(
        """() => {
          const { camera } = app;
          camera.pose = { focus: [30, -100, 0], north: [0, 1, 0], distance: 70, tilt: 1 };
          camera.place(0);
          return [camera.eye, camera.near];
        }"""
    )
    assert eye[1] < -140
    assert eye[2] - 40 > near


def test_a_voxel_world_is_cut_open_and_a_tunnel_is_dug(visit):
    level, _, x = np.indices((8, 20, 20))
    user = visit(ow.World.from_voxels((level < np.where(x < 8, 2, 5)) * ow.Tile.SOIL))
    user.see((13, 10), lambda red, green, blue: green > red > blue)
    user.press(*"<<<<<")
    user.read("#cut-shown", "2")
    user.see((13, 10), lambda red, green, blue: 90 > red > green > blue)
    user.press("s", "g")
    user.drag((16, 10), (6, 10))
    user.served.wait_until(lambda: not user.served.world.tile(level=2)[9:12, 8:17].any())
    assert user.served.ask(lambda: user.served.world.tile(level=3)[9:12, 8:17].all())
    user.see((12, 10), lambda red, green, blue: red > 160 and red > green > blue, share=0.6)

"""The page in a real browser. Every test also checks for console errors and outside requests."""

import io
import shutil
import time

import numpy as np
import pytest
from PIL import Image

import orbway as ow

PATIENCE = 120

_PIXEL_OF = """([face, u, v]) => {
  const { camera, world } = app;
  const point = world.point(face, u, v, world.surfaceUnder(world.point(face, u, v, 0)));
  const [right, up, ahead] = [camera.right, camera.up, camera.forward].map((axis) =>
    axis.reduce((sum, part, index) => sum + part * (point[index] - camera.eye[index]), 0));
  return [camera.width / 2 + camera.focalLength * right / ahead, camera.height / 2 - camera.focalLength * up / ahead];
}"""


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


class User:
    def __init__(self, page, served):
        self.page, self.served = page, served
        page.goto(served.url)
        page.wait_for_selector("#notice", state="hidden")
        page.evaluate("import('./main.js').then((main) => { window.app = main.app; })")

    def pixel(self, cell):
        return self.page.evaluate(_PIXEL_OF, [0, *cell][-3:])

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def choose(self, row, value):
        self.page.click(f"#{row} [data-value='{value}']")
        self.page.wait_for_selector(f"#{row} [data-value='{value}'][aria-pressed=true]")

    def click(self, cell):
        self.page.mouse.click(*self.pixel(cell))

    def drag(self, first, last, button="left"):
        mouse = self.page.mouse
        mouse.move(*self.pixel(first))
        mouse.down(button=button)
        mouse.move(*self.pixel(last), steps=2)
        mouse.up(button=button)

    def read(self, selector, text):
        self.page.locator(selector, has_text=text).wait_for()

    def see(self, cell, looks_right, share=0.8):
        """Wait until a share of the pixels on the screen at a cell has a colour that `looks_right`."""
        deadline = time.monotonic() + PATIENCE
        while True:
            x, y = self.pixel(cell)
            shot = self.page.screenshot(clip={"x": x - 8, "y": y - 8, "width": 16, "height": 16})
            colors = np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"), int).reshape(-1, 3)
            if np.mean([looks_right(*color) for color in colors]) >= share:
                return
            assert time.monotonic() < deadline, colors.mean(axis=0)


@pytest.fixture
def visit(browser, serve):
    # A fraction of a pixel to each CSS pixel keeps drawing without a graphics card quick.
    context = browser.new_context(viewport={"width": 1100, "height": 680}, device_scale_factor=0.5)
    context.set_default_timeout(1000 * PATIENCE)
    page, errors, requests, urls = context.new_page(), [], [], []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    page.on("websocket", lambda socket: requests.append(socket.url.replace("ws:", "http:")))

    def open_page(world, title="test"):
        served = serve(world, title)
        urls.append(served.url)
        return User(page, served)

    yield open_page
    context.close()
    assert errors == []
    assert [url for url in requests if not url.startswith(tuple(urls))] == []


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

"""Ways to drive a sandbox: by its commands alone, or on a free port with a user of its page."""

import io
import json
import struct
import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from unittest import mock

import numpy as np
from PIL import Image

import orbway as ow
from orbway.cli import main
from orbway.viewer._protocol import parse_command
from orbway.viewer._sandbox import Sandbox
from orbway.viewer._server import Server

PATIENCE = 120
"""Seconds. Only a failing test waits this long, but a passing one may wait for kernels to compile."""
WINDOW = {"width": 1100, "height": 680}


class Driver:
    """Stands in for the page."""

    def __init__(self, world, sim=None, **options):
        self.world, self.sim = world, sim or ow.Simulation(world, threads=1)
        self.sandbox = Sandbox(self.sim, "test", **options)
        self.tab = self.sandbox.open_tab()[0]
        self.first = self.frame()

    def do(self, name, /, **fields):
        return self.sandbox.obey(self.tab, *parse_command(json.dumps({"do": name, **fields})))

    def at(self, name, cell, level=0, height=50, **fields):
        """A command aimed straight down at a cell."""
        point = self.sandbox.stage.points(self.world.position([cell]))[0].astype(float)
        up = point / np.linalg.norm(point) if self.world.is_planet else np.array([0, 0, 1.0])
        return self.do(name, ray=[(point + height * up).tolist(), (-up).tolist()], level=level, **fields)

    def drag(self, brush, *cells, **options):
        fields = {"brush": brush, "size": 1, "facing": 1, "remove": False} | options
        for index, cell in enumerate(cells):
            self.at("paint", cell, dragging=index > 0, **fields)

    def hover(self, cell, level=0, in_air=False):
        return self.at("hover", cell, level, in_air=in_air)["hover"]

    def frame(self):
        data = self.sandbox.frame_for(self.tab)
        if data is None:
            return {}
        offset = 4 + struct.unpack_from("<I", data)[0]
        frame = json.loads(data[4:offset])
        for name, kind, size in frame["arrays"]:
            frame[name] = np.frombuffer(data, "<f8" if kind == "d" else f"<{kind}4", size, offset)
            offset += frame[name].nbytes
        return frame


class Served:
    """A sandbox that runs on a free port."""

    def __init__(self, server, sandbox):
        self.server, self.url, self.sandbox, self.sim, self.world = (
            server,
            server.url,
            sandbox,
            sandbox.sim,
            sandbox.sim.world,
        )

    def ask(self, question):
        """Call `question` between two ticks."""
        return self.server.submit(question).result(PATIENCE)

    def do(self, name, /, **fields):
        """A command with checked fields, as from a tab that has just been opened."""
        return self.ask(lambda: self.sandbox.obey(self.sandbox.open_tab()[0], name, fields))

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not self.ask(condition):
            assert time.monotonic() < deadline
            time.sleep(0.02)


@contextmanager
def serving(sandbox):
    with Server(0) as server:
        sandbox.warm_up()
        thread = threading.Thread(target=server.run, args=[sandbox])
        thread.start()
        try:
            yield Served(server, sandbox)
        finally:
            server.stop()
            thread.join()


@contextmanager
def viewing(*arguments):
    """`orbway view` on a thread, which ends as it would at Ctrl-C."""
    started, run = Future(), Server.run

    def run_until_interrupted(server, sandbox):
        started.set_result(Served(server, sandbox))
        run(server, sandbox)
        raise KeyboardInterrupt

    with mock.patch.object(Server, "run", run_until_interrupted), ThreadPoolExecutor(1) as pool:
        command = pool.submit(main, ["view", *arguments, "--port", "0", "--no-browser", "--threads", "1"])
        wait([started, command], return_when=FIRST_COMPLETED)
        served = started.result(0)
        try:
            yield served
        finally:
            served.server.stop()
    assert command.result() == 0


_PIXEL_OF = """([face, u, v, above]) => {
  const { camera, world } = app;
  const point = world.point(face, u, v, world.surfaceUnder(world.point(face, u, v, 0)) + above);
  const [right, up, ahead] = [camera.right, camera.up, camera.forward].map((axis) =>
    axis.reduce((sum, part, index) => sum + part * (point[index] - camera.eye[index]), 0));
  return [camera.width / 2 + camera.focalLength * right / ahead, camera.height / 2 - camera.focalLength * up / ahead];
}"""


class User:
    def __init__(self, page, served, greeting=None, script=None):
        self.page, self.served = page, served
        if script:
            page.add_init_script(script)
        page.goto(served.url)
        if greeting:
            self.read("#notice", greeting)
        else:
            page.wait_for_selector("#notice", state="hidden")
        page.evaluate("import('./main.js').then((main) => { window.app = main.app; })")

    def pixel(self, cell, above=0):
        """Where a cell's surface is on the screen, or a point so many cell widths `above` it."""
        return self.page.evaluate(_PIXEL_OF, [*[0, *cell][-3:], above])

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def choose(self, row, value):
        self.page.click(f"#{row} [data-value='{value}']")
        self.page.wait_for_selector(f"#{row} [data-value='{value}'][aria-pressed=true]")

    def click(self, cell, above=0, button="left"):
        self.page.mouse.click(*self.pixel(cell, above), button=button)

    def point_at(self, cell, text, above=0):
        x, y = self.pixel(cell, above)
        self.page.mouse.move(x + 9, y)
        self.page.mouse.move(x, y)
        self.read("#hover", text)

    def settle(self):
        """Wait until the server has answered every dab, and the camera has been placed."""
        self.page.wait_for_function("() => !app.connection.pending('paint')")
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def drag(self, first, last, button="left", above=0, steps=2):
        mouse = self.page.mouse
        mouse.move(*self.pixel(first, above))
        mouse.down(button=button)
        mouse.move(*self.pixel(last, above), steps=steps)
        mouse.up(button=button)
        self.settle()

    def read(self, selector, text):
        self.page.locator(selector, has_text=text).wait_for()

    def see(self, cell, looks_right, share=0.8, above=0):
        """Wait until a share of the pixels on the screen at a cell has a colour that `looks_right`."""
        deadline = time.monotonic() + PATIENCE
        while True:
            x, y = self.pixel(cell, above)
            shot = self.page.screenshot(clip={"x": x - 8, "y": y - 8, "width": 16, "height": 16})
            colors = np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"), int).reshape(-1, 3)
            if np.mean([looks_right(*color) for color in colors]) >= share:
                return
            assert time.monotonic() < deadline, colors.mean(axis=0)


@contextmanager
def watched_page(browser, scale):
    """A function that opens a served sandbox. The page may log no error, and ask for nothing from elsewhere."""
    # A fraction of a pixel to each CSS pixel keeps drawing without a graphics card quick.
    context = browser.new_context(viewport=WINDOW, device_scale_factor=scale)
    context.set_default_timeout(1000 * PATIENCE)
    page, errors, requests, urls = context.new_page(), [], [], []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    page.on("websocket", lambda socket: requests.append(socket.url.replace("ws:", "http:")))

    def open_page(served, **options):
        urls.append(served.url.partition("?")[0])
        return User(page, served, **options)

    yield open_page
    context.close()
    assert errors == []
    assert [url for url in requests if not url.startswith(tuple(urls))] == []

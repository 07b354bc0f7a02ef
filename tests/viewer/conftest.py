import threading
import time
from contextlib import ExitStack

import pytest

import orbway as ow
from orbway.viewer._sandbox import Sandbox
from orbway.viewer._server import Server

PATIENCE = 120
"""Seconds. Only a failing test waits this long, but a passing one may wait for kernels to compile."""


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

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not self.ask(condition):
            assert time.monotonic() < deadline
            time.sleep(0.02)


@pytest.fixture
def serve(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:

        def start(world, title="test"):
            server = stack.enter_context(Server(0))
            sandbox = Sandbox(ow.Simulation(world, threads=1), title)
            sandbox.warm_up()
            thread = threading.Thread(target=server.run, args=[sandbox])
            thread.start()
            stack.callback(thread.join)
            stack.callback(server.stop)
            return Served(server, sandbox)

        yield start

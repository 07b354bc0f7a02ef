from contextlib import ExitStack

import pytest

import orbway as ow
from orbway.viewer._sandbox import Sandbox
from tests.viewer.driving import serving


@pytest.fixture
def serve(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:
        yield lambda world, title="test": stack.enter_context(serving(Sandbox(ow.Simulation(world, threads=1), title)))

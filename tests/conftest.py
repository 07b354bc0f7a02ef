import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Seeded and without deadlines: the first example may wait for a kernel to compile.
settings.register_profile(
    "orbway", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("orbway")

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session", autouse=True)
def _ctrl_c_as_in_a_terminal():
    """A shell starts a background job with Ctrl-C ignored, which the tests and their child processes would inherit."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data():
    """The folder of real maps beside the checkout."""
    if not DATA.is_dir():
        pytest.skip("the real maps in ../shared/data are absent")
    return DATA

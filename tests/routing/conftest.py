import pytest

from orbway.routing.search import _plains


@pytest.fixture
def without_jumps(monkeypatch):
    """Plain ground too is left to the hierarchy and the search over cells."""
    monkeypatch.setattr(_plains, "_LIMITS", (0.0, 0.0))

from collections import defaultdict

import pytest

from orbway.render import _figure


@pytest.fixture
def drawn(monkeypatch):
    """The panels that are drawn, by the name of their kind."""
    panels, draw = defaultdict(list), _figure.draw_panel

    def record(panel, *axes):
        panels[type(panel).__name__].append(panel)
        draw(panel, *axes)

    monkeypatch.setattr(_figure, "draw_panel", record)
    return panels

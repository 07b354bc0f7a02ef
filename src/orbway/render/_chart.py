"""A map that is ready for its words."""

from collections.abc import Mapping
from typing import NamedTuple

from PIL import Image

from orbway.base._arrays import Floats
from orbway.render._marks import Marks
from orbway.render._panels import Panel
from orbway.render._views import View
from orbway.world._world import World


class Chart(NamedTuple):
    picture: Image.Image
    world: World
    view: View
    marks: Marks
    names: Mapping[str, Floats]
    """With their pixels."""
    levels: Mapping[str, Floats]
    """For each line's label, some pixels on that line."""
    panels: list[Panel]

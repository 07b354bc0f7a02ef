"""The internal interface of a world: all that Orbway's other packages may use beyond its public methods."""

from typing import Any, Protocol

from orbway.base import _checks
from orbway.store._chunks import ChunkStore
from orbway.world._addressing import Addressing
from orbway.world._climate import Climate
from orbway.world._construction import PagedRaster
from orbway.world._globe import Globe
from orbway.world.water_state._water_store import WaterStore


class Core:
    """A world's parts. They check no input, and a caller that writes to them holds `store.lock`."""

    def __init__(self, store: ChunkStore) -> None:
        self.store = store
        """The cells, by node."""
        self.addressing = Addressing(store)
        """Users' cells, names and map coordinates, to nodes and back."""
        self.water = WaterStore(store)
        self.climate = Climate(self.water)
        self.heights: Any = None
        """What a paged world makes its ground from."""
        self.is_real = False
        self.gravity: float | None = None
        """In m/s², if it was given."""

    def page_from(self, heights: Any) -> None:
        self.heights = heights
        if isinstance(heights, PagedRaster | Globe):
            self.water.source = heights.sea_bed(self.store.shape) if isinstance(heights, Globe) else heights.raster

    def fill_first_sea(self, sea_level: float | None) -> None:
        """Give a new world its sea, if it is to have one."""
        if sea_level is not None:
            self.water.fill_sea("sea_level", sea_level, self.is_real)


def checked_gravity(gravity: object) -> float | None:
    return None if gravity is None else _checks.number("gravity", gravity, 0.001, 1000)


class _HasCore(Protocol):
    _core: Core


def core_of(world: _HasCore) -> Core:
    return world._core

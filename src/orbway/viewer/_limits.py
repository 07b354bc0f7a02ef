"""The largest world that the sandbox shows whole. A lazy one is streamed, and may have any size."""

from orbway.base._errors import LimitError
from orbway.base._messages import keyword
from orbway.world._core import core_of
from orbway.world._world import World

MOST_CELLS, LONGEST_SIDE = 2**24, 8190
_MOST_VOXELS = 2**27


def too_large(subject: object) -> LimitError:
    return LimitError(
        f"The sandbox shows up to {MOST_CELLS:,} cells over all levels and {LONGEST_SIDE:,} along a side of a world "
        f"that is held whole, and {subject} is larger. Give a smaller " + keyword("cells") + " or " + keyword("bounds")
        + ". A GeoTIFF of any size is streamed, and so is a planet of 3,345 cells or more."
    )  # fmt: skip


def is_viewable(world: World) -> bool:
    if world.is_voxel:
        return world.is_lazy or core_of(world).store.nodes <= _MOST_VOXELS
    return world.is_lazy or (core_of(world).store.nodes <= MOST_CELLS and max(world.shape) <= LONGEST_SIDE)


def require_viewable(world: World) -> None:
    if world.is_voxel and not is_viewable(world):
        raise LimitError(f"The sandbox shows up to {_MOST_VOXELS:,} voxels from an array, and {world} has more.")
    if not is_viewable(world):
        raise too_large(world)

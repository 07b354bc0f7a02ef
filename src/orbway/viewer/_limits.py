"""The largest world that the sandbox shows."""

from orbway._errors import LimitError
from orbway._messages import keyword
from orbway.world._core import core_of
from orbway.world._world import World

MOST_CELLS, LONGEST_SIDE = 2**24, 8190


def too_large(subject: object) -> LimitError:
    return LimitError(
        f"The sandbox shows up to {MOST_CELLS:,} cells over all levels and {LONGEST_SIDE:,} along a side, and "
        f"{subject} is larger. Give a smaller " + keyword("cells") + " or " + keyword("bounds") + "."
    )


def require_viewable(world: World) -> None:
    if world.is_lazy and not world.is_planet:
        remedy = "Read a part with " + keyword("bounds") + "."
        raise LimitError("The sandbox needs the whole map, and this one is read on demand. " + remedy)
    if world.is_lazy or core_of(world).store.nodes > MOST_CELLS or max(world.shape) > LONGEST_SIDE:
        raise too_large(world)

"""The part of World that says what can be seen."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import Array
from orbway.base._errors import InvalidValueError, LimitError
from orbway.base._messages import argument, keyword
from orbway.runtime._threads import thread_count
from orbway.world._addressing import Cell, Cells
from orbway.world._places import Place
from orbway.world._world_cells import WorldCells

if TYPE_CHECKING:
    from orbway.world.sight._sight import Sight

_HIGHEST = 1e9
_LARGEST_MASK = 2**32


class WorldSight(WorldCells):
    """Viewsheds and lines of sight."""

    def viewshed(
        self,
        cell: Cell,
        height: float = 1.7,
        radius: float | None = None,
        target_height: float = 0.0,
        *,
        sparse: bool = False,
        level: int | None = None,
        threads: int | None = None,
        progress: Callable[[int], object] | None = None,
    ) -> Array:
        """A mask of the cells that an eye `height` metres over `cell` sees, by the rule of `sees`.

        - radius: how far it sees, in metres along the ground. A lazy world needs one.
        - target_height: the metres over each cell at which it looks.
        - sparse: give rows of cells in place of a mask, as a world that is too large for one needs.
        - level: the level to look at. By default a mask is of the eye's own, and rows are of all.
        - threads: for a large view; by default one for each core.
        - progress: is called with 1 for each cell of a `Place`, which sees from all of them.

        >>> import orbway as ow
        >>> ow.World.from_costs([[10, 10, 0, 10]]).viewshed((0, 0)).tolist()
        [[True, True, True, False]]
        """
        heights, store, addressing = _checked_heights(height, target_height), self._store, self._addressing
        reach = (
            math.inf
            if radius is None or (type(radius) is float and radius == math.inf)
            else _checks.number("radius", radius, 0)
        )
        level = None if level is None else addressing.checked_level(level)
        threads = None if threads is None else thread_count(threads)
        if reach == math.inf and not store.is_whole:
            raise InvalidValueError(
                "This world is too large to look over whole. Give " + keyword("radius") + " in metres."
            )
        if not _checks.flag("sparse", sparse) and not store.is_whole and math.prod(self.shape) > _LARGEST_MASK:
            raise LimitError(
                f"This world has {math.prod(self.shape):,} cells, and a mask may have {_LARGEST_MASK:,}. "
                "Give " + keyword("sparse", True) + " for a list of the cells."
            )
        _checks.callback("progress", progress)
        look = self._sight.cells if sparse else self._sight.mask
        if isinstance(cell, Place):
            return self._seen_from_any(cell, lambda eye: look(eye, level, heights, reach, threads), sparse, progress)
        with store.lock:
            eye: Any = addressing.plain_node(cell)
            if eye is None and (eye := addressing.rows("cell", cell)).ndim != 1:
                raise InvalidValueError(argument("cell") + f" must be one cell, not {_checks.shown(cell)}.")
            return look(eye, level, heights, reach, threads)

    def sees(self, a: Cells, b: Cells, height: float = 1.7, target_height: float = 0.0) -> Any:
        """Whether an eye `height` metres over `a` sees the point `target_height` over `b`; an array for many.

        Cells pair up, or one goes with each of the others. Solids, floors and the ground block sight, and so does the
        curve of a planet, or of the body that a region lies on.
        """
        heights, addressing = _checked_heights(height, target_height), self._addressing
        with self._store.lock:
            eye, target = addressing.plain_pair(a, b)
            if eye is not None and target is not None:
                seen, is_one = self._sight.between_nodes(np.array([eye]), np.array([target]), heights), True
            else:
                eyes, targets = addressing.rows("a", a), addressing.rows("b", b)
                if eyes.ndim == targets.ndim == 2 and len(eyes) != len(targets):
                    raise InvalidValueError(f"a has {len(eyes)} cells and b has {len(targets)}, but they must pair up.")
                eyes, targets = np.broadcast_arrays(eyes, targets)
                seen, is_one = (
                    self._sight.between(np.atleast_2d(eyes).copy(), np.atleast_2d(targets).copy(), heights),
                    eyes.ndim == 1,
                )
        assert seen is not None
        return seen.item() if is_one else seen

    def _seen_from_any(
        self, place: Place, look: Callable[[Array], Array], sparse: bool, progress: Callable[[int], object] | None
    ) -> Array:
        seen = None
        for eye in np.atleast_2d(self._addressing.rows("cell", place)):
            with self._store.lock:
                more = look(eye)
            seen = more if seen is None else np.unique(np.vstack([seen, more]), axis=0) if sparse else seen | more
            if progress is not None:
                progress(1)
        if seen is None:
            raise InvalidValueError(f"{place!r} has no cells to look from.")
        return seen

    @cached_property
    def _sight(self) -> "Sight":
        from orbway.world.sight._sight import Sight

        return Sight(self._core)


def _checked_heights(height: float, target_height: float) -> tuple[float, float]:
    return _checks.number("height", height, 0, _HIGHEST), _checks.number("target_height", target_height, 0, _HIGHEST)

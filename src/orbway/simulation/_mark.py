"""A moment of a simulation that it can go back to."""

from typing import NoReturn, Self

from orbway.base._errors import InvalidTypeError
from orbway.base._public import public
from orbway.base._saved import Part, State
from orbway.simulation._tick_events import Events
from orbway.simulation.movers._marks import TrafficMark
from orbway.world._marks import WorldMark, WorldMarks


@public
class Mark:
    """What `Simulation.snapshot` gives, and `Simulation.restore` takes. Drop it to free its memory."""

    def __init__(
        self,
        tick: int,
        owner: WorldMarks,
        world: WorldMark,
        traffic: TrafficMark,
        parts: list[Part],
        unreported: list[Events],
    ) -> None:
        self._tick, self._owner, self._world, self._traffic = tick, owner, world, traffic
        self._parts: list[tuple[Part, State]] = [(part, part.state()) for part in parts]
        self._unreported = tuple(unreported)

    def __repr__(self) -> str:
        return f"<Mark of tick {self._tick:,}>"

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __reduce__(self) -> NoReturn:
        raise InvalidTypeError(
            "A Mark holds only what has changed in its simulation, so it can't be pickled. Restore it, and pickle or "
            "save the simulation."
        )

    @property
    def tick(self) -> int:
        """How many ticks had run."""
        return self._tick

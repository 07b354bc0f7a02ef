"""The kinds of walker that the page offers, and the zones that they heed."""

import math
from dataclasses import replace

from orbway.routing._navigator import Navigator
from orbway.routing._walker import Walker, resolved
from orbway.world._world import World

FIRST_ZONE = "danger"
_ZONES = {FIRST_ZONE: 10.0, "closed": None}
_ON_FOOT, _CUSTOM = "On foot", "Custom"


class Walkers:
    """One is chosen for routes, overlays and new movers. `custom` is the command's, and all take on its `avoid`."""

    def __init__(self, world: World, custom: Walker | None = None) -> None:
        self._world, self.custom = world, custom or Walker()
        self.avoid = _ZONES | dict(self.custom.avoid)
        kinds = {
            _ON_FOOT: Walker(),
            "Cart": Walker(math.radians(20), width=2, max_wade=1, costs={"ladder": None, "bush": None, "mud": 40}),
            "Climber": Walker(math.radians(70), max_drop=2 * world.level_height),
            "Boat": Walker(boat=True),
        }
        if resolved(replace(self.custom, avoid={}), world) != resolved(Walker(), world):
            kinds[_CUSTOM] = self.custom
        self.kinds = {name: replace(walker, avoid=self.avoid) for name, walker in kinds.items()}
        self.name = _CUSTOM if _CUSTOM in kinds else _ON_FOOT
        self._navigators: dict[Walker, Navigator] = {}

    @property
    def navigator(self) -> Navigator:
        return self.navigator_of(self.kinds[self.name])

    def navigator_of(self, walker: Walker) -> Navigator:
        if walker not in self._navigators:
            self._navigators[walker] = Navigator(self._world, walker)
        return self._navigators[walker]

    def zones(self) -> dict[str, float | None]:
        """Every zone that can be painted, with its factor: None where it is forbidden, and 1 where it isn't heeded."""
        return self.avoid | {name: 1.0 for name in self._world.zones if name not in self.avoid}

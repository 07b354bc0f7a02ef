"""The time of a journey, which leaves out what a walker's `avoid` adds to its cost."""

from orbway.geometry._shape import cells_to_surface_points, running_distances
from orbway.routing._navigator import Navigator
from orbway.routing._route import time_cost
from orbway.routing._walker import Walker, penalties_of, without_penalties
from orbway.routing.journeys._journey import Journey, _OneLegJourney
from orbway.world._core import core_of
from orbway.world._world import World


def unpenalised(walker: Walker, world: World) -> Walker:
    """The walker whose costs in this world are its times. It keeps out of the same zones."""
    if not penalties_of(walker).keys() & world.zones.keys():
        return walker
    return without_penalties(walker)


def journey_time_cost(journey: Journey) -> float:
    """Its `estimate` without the factors of zones. Divided by a speed, that is a time.

    A coarse way doesn't know its cells, so it is timed at the pace of the quickest journey between its ends.
    """
    world, walker = journey.world, journey._planner.cache.walker
    if (quick := unpenalised(walker, world)) is walker or not len(journey.outline):
        return journey.estimate
    if isinstance(journey, _OneLegJourney):
        return time_cost(journey._route)
    quickest = Navigator(world, quick).journey(journey.outline[0], journey.outline[-1])
    if not quickest or not quickest.estimate:
        return journey.estimate
    return min(quickest.estimate * max(outline_length(journey) / outline_length(quickest), 1), journey.estimate)


def outline_length(journey: Journey) -> float:
    shape = core_of(journey.world).store.shape
    return float(running_distances(shape, cells_to_surface_points(shape, journey.outline))[-1])

"""What goes under the picture of a route or a journey."""

import numpy as np

from orbway.formats._journey_files import outline_course
from orbway.formats._route_lines import climb_of, is_level, profile_of
from orbway.render._labels import cost_label, duration_label, metres
from orbway.render._palette import rgb
from orbway.render._panels import Caption, Key, Panel, Profile
from orbway.render._stops import stops_of
from orbway.routing._journey_time import journey_time_cost
from orbway.routing._route import Route, is_any_angle, time_cost
from orbway.routing.journeys._journey import Journey
from orbway.world._core import core_of


def route_panels(route: Route, speed: float | None) -> list[Panel]:
    if not len(route.cells):
        hint = ". A cross marks what isn't reached." * bool(stops_of(route).missed.any())
        return [Caption(f"No route: {route.status.name.lower().replace('_', ' ')}{hint}")]
    world, by_lines = route.world, is_any_angle(route)
    costs = {"raw route": ("Cost", route.cost), "route": ("Smoothed", route.smooth_cost)}
    in_metres, strokes = not core_of(world).store.has_friction, {}
    for color, (name, cost) in ({"route": ("Cost", route.cost)} if by_lines else costs).items():
        duration = f", {duration_label(time_cost(route, color == 'route') / speed)}" if speed else ""
        strokes[f"{name} {cost_label(cost, in_metres)}{duration}"] = rgb(color)
    distances, heights = profile_of(route, by_lines)
    length, climb = float(distances[-1]), climb_of(world, heights)
    panels: list[Panel] = [Key(strokes, True, f"{metres(length)} long" + f", climbing {metres(climb)}" * (climb > 0))]
    if length > 0 and not is_level(world, heights):
        stops = np.cumsum([leg.length for leg in route.legs[:-1]])
        panels.append(Profile(distances, heights, stops))
    return panels


def journey_panels(journey: Journey, speed: float | None) -> list[Panel]:
    if not journey:
        return [Caption(f"No way: {journey.status.name.lower().replace('_', ' ')}")]
    (_, distances, heights), cost = outline_course(journey), journey.estimate
    key = f"Estimate {cost_label(cost, not core_of(journey.world).store.has_friction)}"
    key += f", {duration_label(journey_time_cost(journey) / speed)}" if speed else ""
    panels: list[Panel] = [Key({key: rgb("route")}, True, f"{metres(float(distances[-1]))} long")]
    if distances[-1] > 0 and not is_level(journey.world, heights):
        panels.append(Profile(distances, heights, np.empty(0)))
    return panels

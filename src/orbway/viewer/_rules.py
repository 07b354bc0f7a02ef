"""The page's panel of the settings whose defaults differ between a game and real ground."""

from orbway.routing._walker import Walker, resolved
from orbway.simulation._simulation import Simulation

_MILLIMETRES_AN_HOUR = 3.6e6
"""In a metre a second."""


def rules_of(sim: Simulation, walker: Walker) -> list[tuple[str, str]]:
    runoff = sim.weather.runoff_rate * _MILLIMETRES_AN_HOUR
    edges = [] if sim.world.is_planet else [("Edges", "open" if sim.water.open_edges else "closed")]
    return [
        ("Flow", sim.flow),
        *edges,
        ("Runoff", f"{runoff:.3g} mm/h in full rain" if runoff else "none"),
        ("Rescue", "on" if sim.rescue else "off"),
        ("Slope rule", str(resolved(walker, sim.world).slope_rule)),
    ]

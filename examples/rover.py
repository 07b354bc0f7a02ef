"""A rover on a planet: it keeps off steep ground, water and bushes, and drives to the highest place within its range.

docs/planet.md goes through it step by step.
"""

import math

import numpy as np

import orbway as ow

world = ow.generate_planet(seed=0, cells=128)

rover = ow.Walker(max_slope=math.radians(30), slope_rule="horn", max_wade=0, costs={"bush": None})
navigator = ow.Navigator(world, rover)
lander = navigator.snap(ow.LatLon(-6, -18))

field = navigator.cost_field(lander, max_cost=120, direction="from")
goal = field.cells[np.argmax(world.ground(field.cells))]
route = navigator.route(lander, goal)
lat, lon = world.latlon(goal)
print(f"The way to latitude {lat:.0f}, longitude {lon:.0f} is {route.length:.0f} m, and climbs {route.climb:.0f} m.")

SPEED = 5.0
sim = ow.Simulation(world)
sim.movers.send(sim.movers.spawn(lander, SPEED, walker=rover), goal)
while not len(sim.step().arrived):
    pass
print(f"The plan said {route.smooth_cost / SPEED:.1f} s, and it took {sim.tick / 60:.1f} s.")

places = {"Lander": lander, "Summit": goal}
ow.plot(field, "rover.png", routes=[route], places=places, view="globe", region=[lander, goal], width=640)

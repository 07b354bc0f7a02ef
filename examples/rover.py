"""A rover on a planet: it keeps off steep ground and out of bushes, and drives to the farthest place that it can."""

import math

import numpy as np

import orbway as ow

SPEED = 5.0

world = ow.generate_planet(seed=2, cells=64, sea_level=None)
rover = ow.Walker(max_slope=math.radians(30), slope_rule="steepest", costs={"bush": None})
navigator = ow.Navigator(world, rover)

face, v, u = np.argwhere(navigator.islands() == 1)[0]
lander = (face, u, v)
field = navigator.cost_field(lander, direction="from")
goal = field.cells[np.argmax(field.cost_at(field.cells))]
route = navigator.route(lander, goal)

sim = ow.Simulation(world)
sim.movers.send(sim.movers.spawn(lander, SPEED, walker=rover), goal)
while not len(sim.step().arrived):
    pass

lat, lon = world.latlon(goal)
print(
    f"The rover drove {route.length:.0f} m to latitude {lat:.1f}, longitude {lon:.1f}, and climbed {route.climb:.0f} m."
)
print(f"The plan said {route.smooth_cost / SPEED:.1f} s, and it took {sim.tick / 60:.1f} s.")
ow.plot(route, "rover.png")

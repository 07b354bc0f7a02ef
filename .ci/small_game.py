"""The start of a game: a generated colony, a smoothed route and 40 ticks, and then a level from real maps."""

import sys

import numpy as np

import orbway as ow

sim = ow.Simulation(ow.generate_colony(seed=1, size=64))
places = np.argwhere(sim.navigator.islands() == 1)[:, ::-1]
route = sim.navigator.route(places[0], places[-1])
sim.movers.send(sim.movers.spawn(places[:50]), places[-1])
sim.step(40)
print(f"{route.status.name} with {len(route.waypoints)} waypoints, at tick {sim.tick}")
if sys.argv[1:] == ["colony"]:
    sys.exit()

level = ow.load("level.tif")
wells = level.cell_at(level.cells_in("well.gpkg"))
route = ow.Navigator(level).route((3, 3), wells[0])
ow.save(ow.Navigator(level).cost_field(wells), "costs.tif")
print(f"{route.status.name} at {level.ground(wells[0]):.0f} m, in {len(wells)} place")

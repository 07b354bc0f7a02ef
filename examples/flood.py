"""A flood that cuts a road: a spring fills the hollow that the road runs through, and a cart goes round the lake."""

import numpy as np

import orbway as ow

WEST, HOLLOW, EAST = (0, 20), (55, 20), (79, 20)

y, x = np.indices((41, 80))
world = ow.World.flat(80, 41, heights=-2.5 * np.exp(-((x - HOLLOW[0]) ** 2 + (y - HOLLOW[1]) ** 2) / 60))
world.paint(y >= 0, ow.Tile.BUSH)
world.paint(y == 20, ow.Tile.FLOOR)

sim = ow.Simulation(world)
road = sim.navigator.route(WEST, EAST)
(cart,) = sim.movers.spawn(WEST, speed=2)
sim.movers.send(cart, EAST)
sim.step(60)
print("At first, the cart heads for", sim.movers.waypoints(cart)[:, :2].tolist())

sim.water.add_source(HOLLOW, rate=8)
sim.step(15 * 60)
print(f"The road is now under {world.water_depth(HOLLOW):.1f} m of water.")
print("The cart heads for", sim.movers.waypoints(cart)[:, :2].tolist())
ow.plot(sim, "flood.png")

sim.water.remove_source(HOLLOW)
while cart not in sim.step().arrived:
    pass
print(f"It arrived after {sim.tick / 60:.0f} s. The dry road would have taken {road.smooth_cost / 2:.0f} s.")

"""Colonists dig a mine into a voxel planet, a river breaks in, and they get out.

docs/mine.md goes through it step by step.
"""

import numpy as np

import orbway as ow

world = ow.generate_planet(seed=0, cells=128, voxels=True)
sim = ow.Simulation(world, rescue=False)
camp = np.array(world.floor_under((2, 86, 49)))


def block(ahead, aside, up):
    return camp + np.array([0, ahead, aside, up])


world.paint([block(17, aside, -1) for aside in range(-6, 10)], ow.Tile.AIR)
world.add_spring(block(17, -6, -1), 3.0)

miners = sim.movers.spawn([block(-1, aside, 0) for aside in (-1, 0, 1)] * 2, speed=3)
for ahead in range(2, 18):
    floor = -min(ahead - 1, 5)
    sim.movers.send(miners, block(ahead, 0, floor + 1), adjacent=True)
    while not len(sim.step().arrived):
        pass
    world.paint([block(ahead, aside, floor + up) for aside in (-1, 0, 1) for up in (0, 1)], ow.Tile.AIR)
print(f"After {sim.tick / 60:.0f} s the miners are on level {sim.movers.cells[:, 3].min()}.")

world.paint([block(17, 0, up) for up in (-3, -2)], ow.Tile.AIR)
while not world.water_level(sim.movers.cells).any():
    sim.step()

sim.movers.send(miners, camp, within=2)
sim.step(60)
ow.plot(sim, "mine.png", level=-4, region=[block(2, -6, 0), block(18, 6, 0)], width=640)
sim.step(15 * 60)
safe = np.count_nonzero(sim.movers.states == ow.MoverState.ARRIVED)
print(f"{safe} of {len(miners)} are out, and the mine is {world.water_depth(block(12, 0, -5)):.1f} m under water.")

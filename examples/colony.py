"""A colony in a game loop: colonists run errands all over a town, up its ladders and ramps, while it starts to snow."""

import numpy as np

import orbway as ow

FRAME = 1 / 50

world = ow.generate_colony(seed=1, size=64)
sim = ow.Simulation(world)
ow.warm_up()

# Every cell of the largest island, on every level, as rows of (x, y, level).
places = np.argwhere([sim.navigator.islands(level) == 1 for level in world.levels])[:, ::-1]
random = np.random.default_rng(0)
colonists = sim.movers.spawn(random.choice(places, 60), speed=3)
sim.movers.send(colonists, random.choice(places, len(colonists)))

errands, highest = 0, 0.0
for frame in range(3000):
    if frame == 1500:
        sim.weather.snow()
    events = sim.advance(FRAME)
    errands += len(events.arrived)
    sim.movers.send(events.arrived, random.choice(places, len(events.arrived)))
    to_draw = sim.movers.interpolated_positions
    highest = max(highest, to_draw[:, 2].max())

print(f"{len(colonists)} colonists ran {errands} errands in {sim.tick / 60:.0f} s, and climbed up to {highest:.1f} m.")
ow.plot(sim, "colony.png")

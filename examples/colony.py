"""A colony in a game loop: colonists run errands all over a town, while the player builds a wall and it starts to snow.

docs/game.md goes through it step by step.
"""

import numpy as np

import orbway as ow

world = ow.generate_colony(seed=1, size=64)
sim = ow.Simulation(world)
ow.warm_up()

places = np.argwhere([sim.navigator.islands(level) == 1 for level in world.levels])[:, ::-1]
random = np.random.default_rng(0)
colonists = sim.movers.spawn(random.choice(places, 30), speed=4)
sim.movers.send(colonists, random.choice(places, len(colonists)))


def handle_input(frame):
    if frame == 500:
        world.paint([(x, 32) for x in range(12, 52)], ow.Tile.WALL)
    if frame == 1000:
        sim.weather.snow(1.0, (14, 50), radius=14)


errands, highest = 0, 0.0
for frame in range(2000):
    handle_input(frame)
    events = sim.advance(1 / 50)
    errands += len(events.arrived)
    free = np.concatenate([events.arrived, events.stuck])
    sim.movers.send(free, random.choice(places, len(free)))
    to_draw = sim.movers.interpolated_positions
    highest = max(highest, to_draw[:, 2].max())

print(f"{len(colonists)} colonists ran {errands} errands in {sim.tick / 60:.0f} s, and climbed up to {highest:.1f} m.")
ow.plot(sim, "colony.png", width=640)

"""10,000 bodies. As a program it times their ticks on request, with whichever Orbway comes first on its path."""

import sys

import numpy as np

import orbway as ow
from benchmarks.report import seconds
from benchmarks.scenes import block

RADIUS, SPEED, TICKS = 0.25, 1.4, 16
WIDTH, HEIGHT = 210, 120
STARTS = block(10, 10, 100, 100)
GOALS = {"marching": STARTS + np.array([90, 0]), "milling": np.random.default_rng(0).permutation(STARTS)}


def throng(how: str, threads: int) -> ow.Simulation:
    """Two seconds after it has set out."""
    sim = ow.Simulation(ow.World.from_costs(np.full((HEIGHT, WIDTH), 10)), threads=threads)
    sim.movers.send(sim.movers.spawn(STARTS, SPEED, radius=RADIUS), GOALS[how])
    budget, sim.movers.plan_budget = sim.movers.plan_budget, 10**9
    sim.step()
    sim.movers.plan_budget = budget
    sim.step(120)
    return sim


if __name__ == "__main__":
    sim = throng(sys.argv[1], 1)
    for _ in sys.stdin:
        print(seconds(lambda: sim.step(TICKS)), flush=True)

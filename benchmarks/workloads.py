"""Prints as JSON the seconds of a workload for each family of kernels."""

import json
from functools import partial

import numpy as np

import orbway as ow
from benchmarks import terrain
from benchmarks.report import mean_seconds


def _flood(flow: str) -> ow.Simulation:
    y, x = np.indices((256, 256))
    sim = ow.Simulation(ow.World.flat(256, 256, heights=np.sin(x / 20) + y / 50), threads=1, flow=flow)
    sim.water.pour(np.ones((256, 256), bool), 0.5)
    return sim


def _crowd(costs: np.ndarray, **options: float) -> ow.Simulation:
    sim = ow.Simulation(ow.World.from_costs(costs), threads=1)
    places = np.argwhere(sim.navigator.islands() == 1)[:, ::-1]
    sim.movers.send(sim.movers.spawn(places[:: len(places) // 10_000], **options), places[len(places) // 2])
    sim.step(30)
    return sim


if __name__ == "__main__":
    ow.warm_up()
    costs = terrain.costs(512)
    navigator, pairs = ow.Navigator(ow.World.from_costs(costs)), terrain.long_routes(costs)
    times = {
        "A*": mean_seconds(partial(navigator.route, algorithm="astar"), pairs),
        "HPA*": mean_seconds(navigator.route, pairs, 10),
        "smoothed routes": mean_seconds(lambda *ends: navigator.route(*ends).waypoints, pairs, 5),
        "a cost field": mean_seconds(partial(navigator.cost_field, threads=1), [pairs[0][:1]], 10),
        "soft movers": mean_seconds(_crowd(costs).step, [[10]], 5),
        "bodies": mean_seconds(_crowd(costs, radius=0.25).step, [[10]], 5),
        "cellular water": mean_seconds(_flood("cellular").step, [[10]], 5),
        "Manning water": mean_seconds(_flood("manning").step, [[10]], 5),
    }
    print(json.dumps(times))

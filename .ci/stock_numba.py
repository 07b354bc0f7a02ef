"""Checks that Orbway's shortened compiler gives the answers of Numba's own `njit`, to the last bit."""

import subprocess
import sys
import zlib

import numba
import numpy as np
from numba.extending import register_jitable

import orbway as ow
from orbway.runtime import _kernels
from orbway.runtime.compiling import _supply


def answers() -> list[str]:
    """Searches, smoothing, both flows and the weather. More would add minutes of compiling."""
    random = np.random.default_rng(0)
    heights = random.normal(0, 0.1, (40, 56)).cumsum(axis=0)
    results = {}
    for flow in ("cellular", "manning"):
        world = ow.World.flat(56, 40, heights=heights)
        cells = random.integers(1, 39, (600, 2))
        world.set_cost(cells, random.integers(5, 60, len(cells)))
        world.paint(cells[:150], ow.Tile.WALL)
        sim = ow.Simulation(world, threads=1, flow=flow)
        sim.water.pour((45, 20), 9.0)
        sim.weather.rain()
        sim.step(200)
        navigator = ow.Navigator(world)
        route = navigator.route((0, 0), (55, 39), algorithm="astar")
        assert route, route
        results |= {
            f"{flow} depths": world.water_depth(),
            f"{flow} costs": world.move_cost(),
            f"{flow} route": route.cells,
            f"{flow} waypoints": route.waypoints,
            f"{flow} totals": [route.cost, route.smooth_cost, route.length, route.climb],
            f"{flow} field": navigator.cost_field((0, 0)).costs,
        }
    return [f"{name}: {zlib.crc32(np.asarray(value).tobytes())}" for name, value in results.items()]


def use_stock_compiler() -> None:
    """Before any kernel is imported. Division by zero gives infinity in both."""
    _kernels._compiled = lambda function, nogil: numba.njit(function, nogil=nogil, error_model="numpy")
    _kernels.register_callee = lambda function, forceinline: register_jitable(error_model="numpy")(function)


if __name__ == "__main__":
    if sys.argv[1:] == ["stock"]:
        use_stock_compiler()
        with _supply.on_each_request(lambda entry: sys.exit(f"{entry.key} went to Orbway's compiler.")):
            print("\n".join(answers()))
    else:
        stock = subprocess.check_output([sys.executable, __file__, "stock"], text=True).splitlines()
        differing = [ours for ours, theirs in zip(answers(), stock, strict=True) if ours != theirs]
        if differing:
            sys.exit(f"These differ from stock Numba's: {differing}")
        print(f"All {len(stock)} answers are those of stock Numba.")

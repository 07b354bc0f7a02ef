import subprocess
import sys

PROGRAM = """
import pkgutil, importlib, sys
import numba, orbway as ow

def kernels():
    for module in pkgutil.walk_packages(ow.__path__, "orbway."):
        if module.name.split(".")[1] in ("world", "routing", "water", "simulation"):
            for name, value in vars(importlib.import_module(module.name)).items():
                if isinstance(value, numba.core.dispatcher.Dispatcher):
                    yield f"{value.__module__.split('.')[-1]}.{name}", len(value.signatures)

ow.warm_up()
before = dict(kernels())
print(*sorted({name.split(".")[0] for name, count in before.items() if not count}))
for world, start, goal in (
    (ow.World.planet(50, 80, levels=range(-1, 2)), (0, 5, 5), (1, 40, 40)),
    (ow.World.planet(6e6, 10**7), (0, 5, 5), (0, 205, 9)),
    (ow.World.from_costs([[10] * 300] * 9, cell_size=3), (0, 0), (299, 8)),
):
    sim = ow.Simulation(world, threads=2)
    sim.movers.send(sim.movers.spawn([start] * 3, 90, walker=ow.Walker(slope_cost=ow.TOBLER, max_step=1)), goal)
    sim.movers.spacing = 0.5
    sim.water.pour(start, 3)
    sim.weather.snow(region=start, radius=5)
    sim.advance(0.1), sim.step(40), sim.state_hash(), sim.movers.interpolated_positions
    sim.navigator.route(sim.movers.cells[0], goal, partial=True).waypoints
print(*(name for name, count in kernels() if count != before[name]))
"""


def test_after_warm_up_a_game_compiles_nothing():
    result = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, check=True)
    left_out, compiled_later = result.stdout.split("\n")[:2]
    # These serve the generators, the pictures and the commands.
    assert set(left_out.split()) <= {"_noise", "_planet_terrain", "_floors", "_conditioning"}
    assert compiled_later == ""

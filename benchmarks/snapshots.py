"""Rolling a simulation back, and hashing it, in the time of its own ticks."""

import numpy as np

import orbway as ow
from benchmarks.report import Report, seconds

_TICKS = 8


def _crowded(world: ow.World, side: int) -> ow.Simulation:
    """With 500 movers on their ways, within the first `side` cells of each axis."""
    sim = ow.Simulation(world, threads=1)
    cells = world.cell_at(sim.navigator.islands() == 1)
    starts, goals = np.random.default_rng(0).choice(cells[(cells[:, :2] < side).all(axis=1)], (2, 500))
    sim.movers.send(sim.movers.spawn(starts), goals)
    sim.step(220)
    return sim


def _rollback_seconds(sim: ow.Simulation) -> tuple[float, float, float, float]:
    """Medians of a tick, a snapshot with its restore, a hash, and the same tick when it is run again."""
    marks, rounds = [sim.snapshot()], []
    for _ in range(60):
        marking = seconds(lambda: marks.append(sim.snapshot()))
        first, hashing = seconds(lambda: sim.step(_TICKS)), seconds(sim.state_hash)
        restoring = seconds(lambda: sim.restore(marks.pop()))
        rounds.append((first / _TICKS, marking + restoring, hashing, seconds(lambda: sim.step(_TICKS)) / _TICKS))
    tick, rollback, hashing, again = np.median(rounds, axis=0)
    return tick, rollback, hashing, again


def run(report: Report) -> None:
    tick, rollback, hashing, again = _rollback_seconds(_crowded(ow.generate_colony(0, 256), 256))
    report.row("A tick of 500 movers on the 256² colony", tick * 1e6, "µs")
    report.row("  a snapshot, and its restore 8 ticks later", rollback / tick, "ticks", at_most=5)
    report.row("  `state_hash` after 8 ticks", hashing / tick, "ticks", at_most=5)
    report.row("  those ticks again after the restore", again / tick, "×", at_most=1.25)
    small, large = (_rollback_seconds(_crowded(ow.World.flat(side, side), 256)) for side in (256, 2048))
    report.row("A snapshot and restore at 2048², against 256²", large[1] / small[1], "×", at_most=2)
    report.row("  `state_hash`", large[2] / small[2], "×", at_most=2)

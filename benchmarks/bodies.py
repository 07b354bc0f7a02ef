"""Bodies at gaps, in crossing armies and in a tunnel, and their tick beside the step of pyrvo's ORCA."""

from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

import orbway as ow
from benchmarks.report import Report, side_by_side

RADIUS, SPEED = 0.25, 1.4
MOST_SECONDS = 400
Cells = NDArray[np.int64]


def block(x: int, y: int, across: int, down: int) -> Cells:
    return np.array([(x + i, y + j) for i in range(across) for j in range(down)])


def sent(costs: Cells, starts: Cells, goals: Cells, radius: float = RADIUS) -> ow.Simulation:
    sim = ow.Simulation(ow.World.from_costs(costs), threads=1)
    sim.movers.send(sim.movers.spawn(starts, SPEED, radius=radius), goals)
    return sim


def play(report: Report, name: str, sim: ow.Simulation) -> NDArray[np.float64]:
    """Run until all have arrived, and look at every pair in every tick. Gives the positions, indexed [tick, body]."""
    trail, diameter = [], 2 * sim.movers.radii[0]
    while (sim.movers.states != ow.MoverState.ARRIVED).any() and sim.tick < MOST_SECONDS * 60:
        sim.step()
        trail.append(sim.movers.positions[:, :2])
    closest = min(KDTree(positions).query(positions, [2])[0].min() for positions in trail)
    report.row(f"{name}: not arrived", (sim.movers.states != ow.MoverState.ARRIVED).sum(), at_most=0)
    report.row(f"{name}: worst overlap", 100 * max(1 - closest / diameter, 0), "%", at_most=10)
    return np.array(trail)


def gaps(report: Report) -> None:
    flow, starts = 0.0, block(8, 11, 15, 20)
    for width in (1, 3, 9):
        costs, name = np.full((41, 70), 10), f"300 through a gap of {width}"
        costs[:, 30] = 0
        costs[20 - width // 2 : 21 + width // 2, 30] = 10
        trail = play(report, name, sent(costs, starts, starts + np.array([40, 0])))
        narrower, flow = flow, len(starts) / np.ptp(np.argmax(trail[..., 0] > 30, axis=0) / 60)
        report.row(f"{name}: flow", flow, "a second", at_least=round(narrower, 2) or None)


def armies(report: Report) -> None:
    first, way = block(10, 33, 10, 15), np.array([50, 0])
    others = {"head-on": (first + way, first), "at right angles": (first[:, ::-1], (first + way)[:, ::-1])}
    for how, (starts, goals) in others.items():
        sim, name = sent(np.full((80, 80), 10), np.r_[first, starts], np.r_[first + way, goals]), f"150 and 150 {how}"
        report.row(f"{name}: the last, against the free time", len(play(report, name, sim)) / 60 * SPEED / 50, "×", 1.3)


def tunnel(report: Report) -> None:
    costs, west, east, way = np.full((15, 40), 10), block(11, 4, 1, 7), block(28, 4, 1, 7), np.array([24, 0])
    costs[:, 14:26] = 0
    costs[7, 14:26] = 10
    sim, name = sent(costs, np.r_[west, east], np.r_[west + way, east - way], 0.4), "7 against 7 in a tunnel"
    report.row(f"{name}: the last", len(play(report, name, sim)) / 60, "s")


def speed(report: Report) -> None:
    if not find_spec("pyrvo"):
        print("  pyrvo is absent, so the tick isn't compared with it")
        return
    import pyrvo

    starts = block(10, 10, 100, 100)
    for how, goals in (
        ("marching", starts + np.array([90, 0])),
        ("milling", np.random.default_rng(0).permutation(starts)),
    ):
        sim = sent(np.full((120, 210), 10), starts, goals)
        budget, sim.movers.plan_budget = sim.movers.plan_budget, 10**9
        sim.step()
        sim.movers.plan_budget = budget
        sim.step(120)
        # The same crowd, which looks as far ahead: 3 m, or two seconds.
        peer, positions = pyrvo.RVOSimulator(), sim.movers.positions[:, :2]
        peer.set_time_step(1 / 60)
        peer.set_agent_defaults(3.0, 10, 2.0, 2.0, RADIUS, SPEED)
        for position, way in zip(positions, goals - positions, strict=True):
            peer.set_agent_pref_velocity(
                peer.add_agent(tuple(position)), tuple(SPEED * way / max(np.hypot(*way), SPEED))
            )
        own, its = side_by_side([sim.step, peer.do_step], [()] * 32)
        report.row(f"10,000 bodies {how}: a whole tick", own * 1000, "ms")
        report.row(f"10,000 bodies {how}: pyrvo's step against that", its / own, "×", at_least=3)


def run(report: Report) -> None:
    ow.warm_up()
    for part in (gaps, armies, tunnel, speed):
        part(report)

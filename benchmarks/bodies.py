"""Bodies at gaps, in crossing armies and in a tunnel, and their tick beside pyrvo, JuPedSim and the last release."""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

import orbway as ow
from benchmarks._throngs import GOALS, HEIGHT, RADIUS, SPEED, TICKS, WIDTH, throng
from benchmarks.report import Report, seconds, side_by_side
from benchmarks.scenes import Cells, block, squeezing

MOST_SECONDS = 400
_RELEASE = "a051b34"
Points = NDArray[np.float64]


def sent(costs: Cells, starts: Cells, goals: Cells, radius: float = RADIUS) -> ow.Simulation:
    sim = ow.Simulation(ow.World.from_costs(costs), threads=1)
    sim.movers.send(sim.movers.spawn(starts, SPEED, radius=radius), goals)
    return sim


def play(report: Report, name: str, sim: ow.Simulation) -> Points:
    """Run until all have arrived, and look at every pair in every tick. Gives the positions, indexed [tick, body]."""
    trail, squeezes, before = [], 0, set()
    while (sim.movers.states != ow.MoverState.ARRIVED).any() and sim.tick < MOST_SECONDS * 60:
        sim.step()
        trail.append(sim.movers.positions[:, :2])
        pairs = squeezing(sim)
        squeezes, before = squeezes + len(pairs - before), pairs
    report.row(f"{name}: not arrived", (sim.movers.states != ow.MoverState.ARRIVED).sum(), at_most=0)
    report.row(f"{name}: squeezes", squeezes)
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


def _pyrvo(positions: Points, goals: Cells) -> Callable[[], object]:
    """It looks as far ahead as bodies do: 3 m, or two seconds."""
    import pyrvo

    peer = pyrvo.RVOSimulator()
    peer.set_time_step(1 / 60)
    peer.set_agent_defaults(3.0, 10, 2.0, 2.0, RADIUS, SPEED)
    for position, way in zip(positions, goals - positions, strict=True):
        peer.set_agent_pref_velocity(peer.add_agent(tuple(position)), tuple(SPEED * way / max(np.hypot(*way), SPEED)))
    return peer.do_step


def _jupedsim(positions: Points, goals: Cells) -> Callable[[], object]:
    """Its quickest model. It refuses agents that touch, so they are 7% smaller than bodies that may brush past."""
    import jupedsim as jps

    ground = [(-1, -1), (WIDTH, -1), (WIDTH, HEIGHT), (-1, HEIGHT)]
    peer = jps.Simulation(model=jps.CollisionFreeSpeedModel(), geometry=ground, dt=1 / 60)
    stage = peer.add_direct_steering_stage()
    alike = {"journey_id": peer.add_journey(jps.JourneyDescription([stage])), "stage_id": stage}
    alike |= {"desired_speed": SPEED, "radius": 0.93 * RADIUS}
    ids = [peer.add_agent(jps.CollisionFreeSpeedModelAgentParameters(position=tuple(at), **alike)) for at in positions]
    targets = dict(zip(ids, goals.tolist(), strict=True))
    for agent in peer.agents():
        agent.target = tuple(targets[agent.id])
    return peer.iterate


def speed(report: Report) -> None:
    for how, goals in GOALS.items():
        for name, make, least in (("pyrvo", _pyrvo, 3), ("JuPedSim", _jupedsim, None)):
            if not find_spec(name.lower()):
                print(f"  {name} is absent, so the tick isn't compared with it")
                continue
            sim = throng(how, 1)
            own, its = side_by_side([sim.step, make(sim.movers.positions[:, :2], goals)], [()] * 32)
            report.row(f"10,000 bodies {how}: a whole tick", own * 1000, "ms")
            report.row(f"  {name}'s step against that", its / own, "×", at_least=least)


def against_release(report: Report) -> None:
    """The release runs in a process of its own, and takes turns with this one. The first time, it has to compile."""
    root = Path(__file__).parents[1]
    archive = subprocess.run(["git", "archive", "--format=zip", _RELEASE, "src"], cwd=root, capture_output=True)
    if archive.returncode:
        print(f"  Commit {_RELEASE} is absent, so the tick isn't compared with it")
        return
    with TemporaryDirectory() as folder:
        ZipFile(BytesIO(archive.stdout)).extractall(folder)
        options = {"cwd": root, "env": os.environ | {"PYTHONPATH": f"{folder}/src"}, "text": True}
        for how in GOALS:
            command, sims, times = (
                [sys.executable, "-m", "benchmarks._throngs", how],
                [throng(how, 1), throng(how, 2)],
                [],
            )
            with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options) as release:
                for _ in range(15):
                    print(file=release.stdin, flush=True)
                    times.append(
                        [float(release.stdout.readline()), *(seconds(partial(sim.step, TICKS)) for sim in sims)]
                    )
            one, two = np.median([[old / new for new in news] for old, *news in times], axis=0)
            report.row(f"10,000 bodies {how}: speed against {_RELEASE}, on one thread", one, "×", at_least=1)
            report.row("  on two", two, "×", at_least=1.5)


def run(report: Report) -> None:
    for part in (gaps, armies, tunnel, speed, against_release):
        part(report)

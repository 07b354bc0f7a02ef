"""Water in real time: against exact solutions, a surveyed flood, Landlab's OverlandFlow and Itzi.

Itzi needs Python 3.12 or later. Name one that has `itzi-core` in ITZI_PYTHON, unless this one has it.
"""

import importlib.util
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import orbway as ow
from benchmarks import _floods
from benchmarks.report import seconds
from benchmarks.terrain import DATA

_SIDE, _CELL, _TICK = 512, 10, 60
_STORMS = ((50, 30, 10), (50, 10, None))
"""Millimetres an hour, minutes, and the percent allowed. The short burst shows Landlab's cap on the Froude number."""


def _exact_solutions(report) -> None:
    for cell_size in (1, 20, 250):
        errors = [
            _floods.flow_down_a_plane(cell_size, slope, discharge).world.water_depth()[1, 20:]
            / _floods.manning_depth(discharge, slope)
            for slope, discharge in ((0.001, 0.1), (0.01, 0.07), (0.1, 0.2))
        ]
        worst = 100 * np.abs(np.subtract(errors, 1)).max()
        report.row(f"Planes of {cell_size} m cells: worst error in Manning's depth", worst, "%", at_most=3)
    for roughness in (0.01, 0.03):
        depths, exact = _floods.wetting_front(25, 1, roughness)
        error = np.count_nonzero(depths > 0.01) / np.count_nonzero(exact > 0.01) - 1
        report.row(f"Hunter's front, n = {roughness}: error in its place", 100 * abs(error), "%", at_most=5)
    world = ow.World.planet(500, 21, heights=np.random.default_rng(0).uniform(-9, 2, (6, 21, 21)), sea_level=0)
    sim, before = ow.Simulation(world, flow="manning", tick_seconds=_TICK), world.water_depth()
    sim.weather.runoff_rate = 1e-15
    sim.weather.rain()
    sim.step(10)
    moved = np.abs(world.water_depth() - before).max()
    report.row("A planet's lakes, kept awake for 10 minutes: greatest change", moved, "m", at_most=0)


def _fronts_and_waves(report) -> None:
    worst = max(abs(_floods.stoker_error(2, downstream)) for downstream in (0.05, 0.2, 1, 1.8))
    report.row("Stoker's bores: worst error in their place", 100 * worst, "%", at_most=3)
    report.row("Ritter's dam break: mean error in depth", 100 * _floods.ritter_error(), "%", at_most=2)
    report.row("Thacker's bowl: error in its period", 100 * abs(_floods.thacker_error()), "%", at_most=2)
    reaches = _floods.ring_wave()
    report.row("A ring wave on a cube corner: range of its radius", 100 * np.ptp(reaches), "%", at_most=3)


def _storms(report) -> None:
    watershed = _floods.read_watershed(DATA / "regions" / "hugo_site.asc")
    for rain, minutes, allowed in _STORMS:
        storm = (*watershed, _CELL, rain / 3.6e6, 2 * minutes, 70, 30)
        ours, theirs = _floods.storm_outflow(*storm), _floods.landlab_storm_outflow(*storm)
        name = f"hugo_site, {rain} mm/h for {minutes} min, against Landlab"
        report.row(f"{name}: peak", 100 * abs(ours.max() / theirs.max() - 1), "%", at_most=allowed)
        lag = (ours.argmax() + 1) / (theirs.argmax() + 1) - 1
        report.row(f"{name}: its time", 100 * abs(lag), "%", at_most=allowed)


def _floodplain() -> np.ndarray:
    """So gentle that it stays wet, and Landlab needs none of its slow guards for steep slopes."""
    y, x = np.mgrid[:_SIDE, :_SIDE]
    return 0.2 * np.sin(x / 20) * np.cos(y / 25) - 0.0002 * x


def _awash(threads: int) -> ow.Simulation:
    sim = _floods.real_time(_floodplain(), _CELL, _TICK, threads)
    sim.water.pour(np.ones(sim.world.shape, bool), 1.0)
    return sim


def _against_itzi(report, python: str) -> None:
    """They take turns, and each counts its best minute of the same three."""
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        np.save(heights := Path(folder, "heights.npy"), _floodplain())
        command = [python, str(Path(__file__).with_name("_itzi.py")), str(heights), str(_CELL), "1", str(_TICK)]
        for _ in range(3):
            theirs = float(subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "1"}))
            sim = _awash(1)
            ratios.append((theirs, min([seconds(sim.step) for _ in range(4)][1:])))
    theirs, ours = np.min(ratios, axis=0)
    report.row("512², all wet: against Itzi, for the same simulated time", theirs / ours, "×", at_least=10)


def _own_steps(report) -> None:
    with_sea, without = np.min([[_floods.seconds_of_a_river(depth) for depth in (50, None)] for _ in range(2)], axis=0)
    report.row("A river that reaches a sea 50 m deep, against none", with_sea.sum() / without.sum(), "×", at_most=2)
    report.row("The same in its last hour alone", with_sea[-1] / without[-1], "×")
    short, long = (min(_floods.seconds_of_water(tick) for _ in range(2)) for tick in (1 / 60, 30))
    report.row("The water's time in an hour of ticks of 1/60 s, against 30 s", short / long, "×")


def _speed(report, has_landlab: bool) -> None:
    one, two = _awash(1), _awash(2)
    runs = [one.step, two.step]
    if has_landlab:
        # At its default of 0.7 a chessboard grows on this plain until depths are NaN.
        flow = _floods.landlab_flow(_floodplain(), _CELL, 1.0, alpha=0.6)
        runs.append(lambda: flow.overland_flow(dt=_TICK))
    times, steps = [], []
    for _ in range(4):
        before = one.water._manning.steps
        times.append([seconds(run) for run in runs])
        steps.append(one.water._manning.steps - before)
    times = np.array(times)[1:]
    each = (times[:, :2] / np.array(steps)[1:, None]).min(axis=0) / _SIDE**2 * 1e9
    report.row("512², all wet: a cell and step", each[0], "ns", at_most=15)
    report.row("512², all wet: a cell and step on two threads", each[1], "ns")
    if has_landlab:
        assert (flow.grid.at_node["surface_water__depth"] > 0).all(), "Landlab's run broke down, and ended early"
        best = times.min(axis=0)
        report.row("512², all wet: against Landlab, for the same simulated time", best[2] / best[0], "×", at_least=30)
        report.row("512², all wet: the same on two threads", best[2] / best[1], "×")
    resumed = pickle.loads(pickle.dumps(one))
    for sim in one, two, resumed:
        sim.step()
    hashes = {sim.state_hash() for sim in (one, two, resumed)}
    report.row("Different hashes among one thread, two, and a resumed save", len(hashes), at_most=1)


def run(report) -> None:
    _exact_solutions(report)
    _fronts_and_waves(report)
    if DATA.is_dir():
        worst = np.abs(_floods.merewether_errors(DATA / "merewether")).max()
        report.row("Merewether: worst error in its five surveyed levels", worst, "m", at_most=0.25)
    _own_steps(report)
    if python := os.environ.get("ITZI_PYTHON") or (importlib.util.find_spec("itzi_core") and sys.executable):
        _against_itzi(report, python)
    else:
        print("  Itzi is absent, so the comparison with it is skipped")
    has_landlab = importlib.util.find_spec("landlab") is not None
    if not has_landlab:
        print("  Landlab is absent, so the comparisons with it are skipped")
    elif not DATA.is_dir():
        print("  hugo_site.asc is absent, so the storms are skipped")
    else:
        _storms(report)
    _speed(report, has_landlab)

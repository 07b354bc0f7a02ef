"""Running movers in tests, and watching where they go."""

import numpy as np

import orbway as ow


def journey(world, start, goal, speed=1.4, walker=None, adjacent=False, **options):
    """A simulation with one mover on its way."""
    sim = ow.Simulation(world, **options)
    sim.movers.send(sim.movers.spawn(start, speed, walker=walker), goal, adjacent=adjacent)
    return sim


def cell(sim, row=0):
    return tuple(sim.movers.cells[row].tolist())


def finish(sim, most=6000):
    """Step until nobody moves. Gives the cells after each tick, indexed [tick, mover]."""
    trail = []
    while (sim.movers.states == ow.MoverState.MOVING).any():
        assert len(trail) < most, f"still under way: {sim.movers}"
        sim.step()
        trail.append(sim.movers.cells)
    return np.array(trail)


def settle(sim, most):
    """Step until nobody has been on the way for three seconds. Gives the second at which the last one was."""
    last, ticks = sim.tick * sim.tick_seconds, max(round(0.25 / sim.tick_seconds), 1)
    deadline = last + most
    while sim.tick * sim.tick_seconds < last + 3:
        sim.step(ticks)
        is_crowded = any(sim.movers.why_stuck(id) is ow.Status.CROWDED for id in sim.movers.ids)
        if is_crowded or ow.MoverState.MOVING in sim.movers.states:
            last = sim.tick * sim.tick_seconds
        assert last < deadline, f"still under way: {sim.movers}"
    return last


def visited(trail):
    """The cells of a trail, without their levels."""
    return {tuple(row[:-1]) for row in trail.reshape(-1, trail.shape[-1]).tolist()}


def all_arrived(sim):
    return (sim.movers.states == ow.MoverState.ARRIVED).all()


def mainland(navigator):
    """The cells of the largest island."""
    world = navigator.world
    level, *face, v, u = np.nonzero([navigator.islands(level) == 1 for level in world.levels])
    return np.stack([*face, u + world.origin[0], v + world.origin[1], level + world.levels[0]], 1)

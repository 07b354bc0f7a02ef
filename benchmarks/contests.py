"""Seeded random scenes in which many can't arrive: two teams, followers and formations want the same few places."""

import numpy as np

import orbway as ow
from benchmarks.scenes import GROUNDS, squeezing, walkable

ENDINGS = "at rest", "at rest with an overlap", "some still stir", "moving without headway"
_TERMS = {}, {"within": 2}, {"adjacent": True}, {"formation": True}
_LOOKS, _QUIET, _LAST = 480, 16, 80
"""In half seconds: the longest that a scene runs, the stillness that ends it, and the last, which are judged."""


def random_contest(seed: int) -> ow.Simulation:
    rng = np.random.default_rng(seed)
    world = GROUNDS[seed % len(GROUNDS)](rng)
    sim = ow.Simulation(world, threads=1, tick_seconds=rng.choice([1 / 30, 0.1, 0.1, 0.5]))
    cells = walkable(sim.navigator)
    places = rng.permutation(cells)[:2]
    for _ in range(rng.integers(2, 5)):
        count = min(rng.choice([1, 3, 6, 12]), max(len(cells) // 8, 1))
        radii, team = np.resize(rng.uniform(0.15, 0.45, rng.choice([1, count])), count), int(rng.random() < 0.3)
        ids = sim.movers.spawn(rng.permutation(cells)[:count], rng.uniform(1, 3), radius=radii, team=team)
        order = rng.integers(-3, len(_TERMS))
        if order >= 0:
            sim.movers.send(ids, rng.choice(places), **_TERMS[order])
        elif order == -1:
            sim.movers.send(ids, rng.permutation(cells)[:count])
        elif order == -2 and ids[0]:
            sim.movers.follow(ids, rng.integers(ids[0]), within=rng.choice([1, 2]))
    return sim


def ending_of(seed: int) -> str:
    """One of ENDINGS. To stir is to move by a millimetre, or to be MOVING for a while."""
    sim, quiet, moving = random_contest(seed), 0, []
    for _ in range(_LOOKS):
        before = sim.movers.positions
        sim.step(round(0.5 / sim.tick_seconds))
        moving.append(sim.movers.states == ow.MoverState.MOVING)
        quiet = 0 if moving[-1].any() or np.abs(sim.movers.positions - before).max() > 1e-3 else quiet + 1
        if quiet == _QUIET:
            return ENDINGS[bool(squeezing(sim))]
    return ENDINGS[2 + np.all(moving[-_LAST:], axis=0).any()]

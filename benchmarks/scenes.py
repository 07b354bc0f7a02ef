"""Scenes for bodies: a fortress, a ladder, and seeded random ones that are judged from public results alone."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

import orbway as ow

Cells = NDArray[np.int64]
MOST_OVERLAP = 0.06
"""Of the smaller diameter. Any more is a squeeze."""
FAULTS = "not arrived", "arrived elsewhere", "moving without headway"
_MOST_SECONDS, _EDIT_AT, _QUIET = 400, 4, 6
_LONGEST_STANDSTILL = 15
"""In seconds, for one that is MOVING."""


def block(x: int, y: int, across: int, down: int) -> Cells:
    return np.array([(x + i, y + j) for i in range(across) for j in range(down)])


def _overlaps(sim: ow.Simulation) -> tuple[Cells, NDArray[np.float64]]:
    """Pairs of rows of bodies, and how far they overlap as a share of the smaller diameter."""
    positions, radii = sim.movers.positions, sim.movers.radii
    pairs = KDTree(positions).query_pairs(2 * radii.max(), output_type="ndarray")
    a, b = (pairs := pairs[radii[pairs].all(axis=1)]).T
    depths = radii[a] + radii[b] - np.linalg.norm(positions[a] - positions[b], axis=1)
    return pairs, depths / (2 * np.minimum(radii[a], radii[b]))


def squeezing(sim: ow.Simulation) -> set[tuple[int, ...]]:
    """The pairs of rows that overlap by more than MOST_OVERLAP."""
    pairs, shares = _overlaps(sim)
    return set(map(tuple, pairs[shares > MOST_OVERLAP].tolist()))


def fortress() -> tuple[ow.World, Cells]:
    """Sixteen rooms off corridors one cell wide, and the cells of the rooms, indexed [room, cell]."""
    costs, corners = np.zeros((27, 27), int), [(x, y) for x in (1, 7, 13, 19) for y in (3, 8, 16, 21)]
    costs[13, 1:26] = costs[1:26, 1::6] = 10
    for x, y in corners:
        costs[y : y + 3, x + 2 : x + 5] = costs[y + 1, x + 1] = 10
    return ow.World.from_costs(costs), np.array([block(x + 2, y, 3, 3) for x, y in corners])


def shaft(levels: int) -> tuple[ow.World, Cells]:
    """Two halls of 9 × 9 and the one ladder between them, and the cells at the halls' sides, indexed [hall, cell]."""
    floors = ["." * 81] + ["#" * 81] * (levels - 2) + ["_" * 81]
    rows = ["\n".join((floor[:40] + "H" + floor[41:])[y : y + 9] for y in range(0, 81, 9)) for floor in floors]
    world = ow.parse_map("\n".join(f"level {level}\n{text}" for level, text in enumerate(rows)))
    sides = np.r_[block(0, 0, 2, 9), block(7, 0, 2, 9)]
    return world, np.array([np.c_[sides, np.full(len(sides), level)] for level in (0, levels - 1)])


def errands(
    world: ow.World, rooms: Cells, count: int, minutes: int, speed: float, radius: Any, seed: int = 0
) -> tuple[list[int], int]:
    """Keep movers going from room to other room. Gives the errands done in each minute, and the squeezes in all."""
    sim, rng = ow.Simulation(world, threads=1, tick_seconds=1 / 30), np.random.default_rng(seed)
    at, done, squeezes, before = np.arange(count) % len(rooms), [0] * minutes, 0, set()
    free = sim.movers.spawn(rooms[at, rng.integers(rooms.shape[1], size=count)], speed, radius=radius)
    for look in range(minutes * 300):
        if len(free):
            at[free] = (at[free] + rng.integers(1, len(rooms), len(free))) % len(rooms)
            sim.movers.send(free, rooms[at[free], rng.integers(rooms.shape[1], size=len(free))])
        free, pairs = sim.step(6).arrived, squeezing(sim)
        done[look // 300] += len(free)
        squeezes, before = squeezes + len(pairs - before), pairs
    return done, squeezes


def _yard(rng: np.random.Generator) -> ow.World:
    costs = np.where(rng.random((16, 16)) < 0.15, 17, 10) * (rng.random((16, 16)) > rng.uniform(0.05, 0.3))
    return ow.World.from_costs(costs)


def _hills(rng: np.random.Generator) -> ow.World:
    y, x = np.mgrid[:16, :16] + rng.uniform(0, 30, (2, 1, 1))
    world = ow.World.flat(16, 16, heights=1.5 * np.sin(x / 4) * np.cos(y / 5))
    world.paint(rng.random((16, 16)) < 0.08, ow.Tile.WALL)
    return world


def _rooms(rng: np.random.Generator) -> ow.World:
    costs = np.full((17, 17), 10)
    costs[5::6] = costs[:, 5::6] = 0
    for wall in (5, 11):
        for first in (0, 6, 12):
            for side in (costs, costs.T):
                door = first + rng.integers(4)
                side[wall, door : door + rng.choice([0, 1, 1, 2])] = 10
    return ow.World.from_costs(costs)


def _shaft(rng: np.random.Generator) -> ow.World:
    if rng.random() < 0.3:
        return ow.parse_map("level 0\n" + ".....#####\n....>#####\n" * 2 + "level 1\n" + "..........\n" * 4)
    world = shaft(int(rng.integers(2, 5)))[0]
    if rng.random() < 0.3:
        world.add_link((0, 0, 0), (8, 8, world.levels[-1]), rng.uniform(1, 9))
    return world


def _planet(rng: np.random.Generator) -> ow.World:
    world = ow.World.planet(16 / np.pi, 8)
    world.paint(rng.random(world.shape) < 0.15, ow.Tile.WALL)
    return world


def _cave(rng: np.random.Generator) -> ow.World:
    level, y, x = np.mgrid[:8, :14, :14] + np.r_[0, rng.uniform(0, 30, 2)][:, None, None, None]
    floor = 2 + 1.6 * np.sin(x / 3) * np.cos(y / 2.5) + (rng.random((14, 14)) < 0.05)
    roof = 6.5 - 6 * np.maximum(np.sin(x / 1.3) * np.sin(y / 1.7), 0) ** 2
    return ow.World.from_voxels((level < floor) | (level > roof))


def _crags(rng: np.random.Generator) -> ow.World:
    """Overhangs, arches and shelves, flat or round, where one column has several floors."""
    ground = (6, 8, 8) if rng.random() < 0.3 else (14, 14)
    noise = gaussian_filter(rng.normal(size=(9, *ground)), (0.7, 0, 1.5, 1.5) if len(ground) == 3 else (0.7, 1.5, 1.5))
    solid = (noise.T / noise.std() > np.linspace(-0.5, 1.5, 9)).T
    return ow.World.from_voxels(solid, radius=16 / np.pi if len(ground) == 3 else None)


GROUNDS: tuple[Callable[[np.random.Generator], ow.World], ...] = (_yard, _rooms, _shaft, _planet, _hills, _cave, _crags)
_WALKERS = ({}, {}, {}, {"cut_corners": True}, {"diagonals": False}, {"max_up": 0.25}, {"width": 2})


class Squad(NamedTuple):
    ids: Cells
    navigator: ow.Navigator
    goals: Cells
    terms: dict[str, Any]


def walkable(navigator: ow.Navigator) -> Cells:
    level, *face, v, u = np.nonzero([navigator.islands(level) > 0 for level in navigator.world.levels])
    return np.stack([*face, u, v, level + navigator.world.levels[0]], 1)


def random_scene(seed: int, rivals: bool = False) -> tuple[ow.Simulation, list[Squad], np.random.Generator]:
    """Up to three squads, each with a goal for every mover or one for all."""
    rng = np.random.default_rng(seed)
    world = GROUNDS[seed % len(GROUNDS)](rng)
    sim, squads = ow.Simulation(world, threads=1, tick_seconds=rng.choice([1 / 60, 1 / 20, 0.1, 0.1, 0.5, 2])), []
    for _ in range(rng.integers(1, 4)):
        walker = ow.Walker(**_WALKERS[rng.integers(len(_WALKERS))])
        cells, count = walkable(navigator := ow.Navigator(world, walker)), rng.choice([1, 3, 6, 10])
        if len(cells) < 8 * count:
            continue
        count = min(count, 3) if walker.width > 1 else count
        radii = rng.uniform(0.15, 0.45, rng.choice([1, count])) * walker.width * (rng.random() > 0.1)
        ids = sim.movers.spawn(
            rng.permutation(cells)[:count],
            rng.uniform(1, 3),
            walker=walker,
            radius=np.resize(radii, count),
            team=(len(sim.movers) + np.arange(count)) * rivals,
        )
        terms = ({}, {}, {}, {"within": 3}, {"adjacent": True})[rng.integers(5)]
        goals = np.resize(rng.permutation(cells)[: rng.choice([1, count])], (count, cells.shape[1]))
        sim.movers.send(ids, goals, **terms)
        squads.append(Squad(ids, navigator, goals, terms))
    return sim, squads, rng


def _verdict(sim: ow.Simulation, squad: Squad, place: int) -> str:
    movers, id, goal = sim.movers, squad.ids[place], squad.goals[place]
    route = squad.navigator.route(movers.cells[id], goal, **squad.terms)
    if movers.states[id] != ow.MoverState.ARRIVED:
        if not route:
            return "without a way"
        # Any body that has arrived may stand where this one would.
        crowd = np.linalg.norm(movers.positions - sim.world.position(route.cells[-1]), axis=1) < 1 + 2 * movers.radii
        is_full = (crowd & (movers.states == ow.MoverState.ARRIVED)).any()
        return "without room" if is_full and movers.why_stuck(id) is ow.Status.CROWDED else "not arrived"
    if not route:
        return "arrived elsewhere"
    near = np.linalg.norm(sim.world.position(np.concatenate([movers.goals, [goal]])) - sim.world.position(goal), axis=1)
    others = movers.radii[(near[:-1] < movers.radii + movers.radii[id]) & (movers.ids != id)]
    reach = 0 if squad.terms or not len(others) else 2 * (others.sum() + movers.radii[id]) + 1
    by_ladder = (~np.diff(route.cells[:, :-1], axis=0).any(axis=1)).any()
    return "arrived" if route.length <= reach and not by_ladder else "arrived elsewhere"


def _guard(sim: ow.Simulation, squads: list[Squad], rng: np.random.Generator) -> None:
    """Have another team stand on the movers' routes for up to a minute."""
    starts = sim.movers.cells
    routes = [squad.navigator.route(starts[squad.ids[0]], squad.goals[0], **squad.terms) for squad in squads]
    cells = [cell for route in routes if route for cell in rng.choice(route.cells, 3)]
    if cells:
        guards = sim.movers.spawn(cells, radius=0.45, team=1)
        sim.step(round(rng.uniform(10, 60) / sim.tick_seconds))
        sim.movers.remove(guards)


def play_scene(
    seed: int, watch: Callable[[ow.Simulation], object] = lambda _: None, guarded: bool = False
) -> Counter[str]:
    """Count what became of a random scene's movers, and the squeezes. Half of the scenes are edited as they run."""
    sim, squads, rng = random_scene(seed)
    if guarded:
        _guard(sim, squads, rng)
    tally, ticks, before, quiet = Counter[str](), max(round(0.5 / sim.tick_seconds), 1), set(), 0.0
    movers, seconds, edits = sim.movers, ticks * sim.tick_seconds, rng.random() < 0.5
    stood_at, stood_for = movers.positions, np.zeros(len(movers))
    places, done = {id: (squad, place) for squad in squads for place, id in enumerate(squad.ids)}, set()
    while len(movers) and quiet < _QUIET + 20 * any(movers.why_stuck(id) is ow.Status.CROWDED for id in movers.ids):
        sim.step(ticks)
        watch(sim)
        if edits and sim.tick * sim.tick_seconds >= _EDIT_AT:
            # A wall that is built afterwards doesn't undo an arrival.
            done = {id for id, place in places.items() if _verdict(sim, *place) == "arrived"}
            cells, edits = rng.permutation(walkable(sim.navigator))[:5], False
            sim.world.paint(cells[sim.world.tile(cells) == ow.Tile.AIR], ow.Tile.WALL)
        moving, pairs = movers.states == ow.MoverState.MOVING, squeezing(sim)
        done &= set(movers.ids[movers.states == ow.MoverState.ARRIVED])
        still = moving & (np.linalg.norm(movers.positions - stood_at, axis=1) < 0.1)
        stood_at, stood_for = np.where(still[:, None], stood_at, movers.positions), (stood_for + seconds) * still
        tally["squeezes"] += len(pairs - before)
        before, quiet = pairs, 0 if moving.any() or edits else quiet + seconds
        if stood_for.max() > _LONGEST_STANDSTILL or sim.tick * sim.tick_seconds > _MOST_SECONDS:
            tally["moving without headway"] += 1
            break
    tally.update("arrived" if id in done else _verdict(sim, *place) for id, place in places.items())
    return tally


def overlap_of_rivals(seed: int) -> float:
    """The worst in a random scene's first 20 s, where each body is a team of its own. Riders share a link's start.

    A scene doesn't count in which some found no room at all where they were spawned.
    """
    sim, worst = random_scene(seed, rivals=True)[0], 0.0
    if len(sim.movers) and squeezing(sim):
        return worst
    while len(sim.movers) and sim.tick * sim.tick_seconds < 20:
        if len(sim.step(max(round(0.1 / sim.tick_seconds), 1)).entered_link):
            break
        worst = _overlaps(sim)[1].max(initial=worst)
    return worst

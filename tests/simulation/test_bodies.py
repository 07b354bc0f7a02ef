"""Movers with a radius. Overlaps are measured from the public positions, with SciPy and plain geometry."""

import pickle

import numpy as np
import pytest
from scipy.spatial import KDTree

import orbway as ow
from tests.simulation.crowds import all_arrived

MOST_OVERLAP = 0.07
"""Of the sum of two radii."""


def block(x, y, across, down):
    return np.array([(x + i, y + j) for i in range(across) for j in range(down)])


def open_ground(width, height):
    return np.full((height, width), 10)


def sent(world, starts, goals, radius=0.4, walker=None, speed=1.4, **options):
    sim = ow.Simulation(world if isinstance(world, ow.World) else ow.World.from_costs(world), **options)
    sim.movers.send(sim.movers.spawn(starts, speed, radius=radius, walker=walker), goals)
    return sim


def overlap(sim):
    positions, radii = sim.movers.positions, sim.movers.radii
    a, b = KDTree(positions).query_pairs(2 * radii.max(), output_type="ndarray").T
    return (1 - np.linalg.norm(positions[a] - positions[b], axis=1) / (radii[a] + radii[b])).max(initial=0)


def play(sim, seconds, every=6, overlaps=False):
    """Run until nobody is on the way, and give the positions, indexed [look, mover]."""
    trail = [sim.movers.positions]
    while (sim.movers.states == ow.MoverState.MOVING).any():
        assert sim.tick * sim.tick_seconds < seconds, f"still under way: {sim.movers}"
        sim.step(every)
        assert overlaps or overlap(sim) <= MOST_OVERLAP
        trail.append(sim.movers.positions)
    return np.array(trail)


def clearance(trail, walls):
    """For each mover, the least distance from its middle to a cell of the mask `walls` or to the map's edge."""
    y, x = np.nonzero(np.pad(walls, 1, constant_values=True))
    corners = np.stack([x, y], 1) - 1
    nearest = corners[KDTree(corners).query(trail[..., :2], k=4)[1]]
    return np.linalg.norm(np.maximum(np.abs(trail[..., None, :2] - nearest) - 0.5, 0), axis=-1).min(axis=(0, 2))


def tunnel(winding=False):
    costs = open_ground(28, 11)
    costs[:, 9:19] = 0
    if winding:
        costs[5, 9:12] = costs[2:6, 11] = costs[2, 11:17] = costs[2:6, 16] = costs[5, 16:19] = 10
    else:
        costs[5, 9:19] = 10
    return costs


def hills(size):
    y, x = np.mgrid[:size, :size]
    return 1.5 * np.sin(x / 4) * np.cos(y / 5)


@pytest.mark.parametrize(
    ("world", "start", "goal", "walker"),
    [
        (lambda: ow.parse_map("..mmm#.../..mmm#.b./..mmm..b./..mmm#..."), (0, 0), (8, 0), None),
        (lambda: ow.World.flat(20, 20, heights=hills(20)), (1, 2), (18, 15), ow.Walker(slope_cost=ow.TOBLER)),
        (lambda: ow.World.flat(20, 20, heights=hills(20)), (1, 2), (18, 15), ow.Walker(max_up=0.2, max_cross=0.3)),
        (lambda: ow.World.from_friction(1 + hills(20) ** 2), (1, 2), (18, 15), None),
        (lambda: ow.parse_map(".###/#.##/##.#/###."), (0, 0), (3, 3), ow.Walker(cut_corners=True)),
        (lambda: ow.parse_map("...#..../.#....../...#...."), (0, 0), (7, 2), ow.Walker(diagonals=False)),
        (lambda: ow.World.planet(10, 16), (4, 9, 9), (2, 12, 3), None),
        (lambda: ow.parse_map("level 0\n..H.\nlevel 1\n__H_"), (0, 0, 0), (0, 0, 1), None),
    ],
)
def test_a_lone_body_takes_about_as_long_as_its_route_costs(world, start, goal, walker):
    sim = sent(world(), start, goal, 0.25, walker)
    seconds = ow.Navigator(sim.world, walker or ow.Walker()).route(start, goal).smooth_cost / 1.4
    play(sim, 1.08 * seconds, every=1)
    assert sim.tick / 60 > (0.8 if walker and not walker.diagonals else 0.93) * seconds
    assert tuple(sim.movers.cells[0][: len(goal)]) == goal


def test_the_wider_a_gap_the_sooner_a_crowd_is_through():
    ticks = []
    for width in (1, 3, 9):
        costs, starts = open_ground(28, 15), block(1, 2, 6, 10)
        costs[:, 10] = 0
        costs[7 - width // 2 : 8 + width // 2, 10] = 10
        sim = sent(costs, starts, starts + np.array([19, 0]), 0.3)
        trail = play(sim, 90, every=12)
        assert all_arrived(sim)
        assert clearance(trail, costs == 0).min() > 0.29
        ticks.append(np.argmax((trail[..., 0] > 10).all(axis=1)))
    assert ticks[0] > 1.5 * ticks[1] > 1.5 * ticks[2]


@pytest.mark.parametrize("head_on", [True, False])
def test_two_armies_cross_in_little_more_than_their_free_time(head_on):
    first, way = block(3, 20, 10, 15), np.array([40, 0])
    second = (first + way, first) if head_on else (first[:, ::-1], (first + way)[:, ::-1])
    sim = sent(open_ground(56, 56), np.r_[first, second[0]], np.r_[first + way, second[1]], 0.25)
    play(sim, 1.3 * 40 / 1.4, every=20)
    assert all_arrived(sim)


@pytest.mark.parametrize(
    ("winding", "radius", "tick_seconds"), [(False, 0.5, 1 / 60), (True, 0.4, 0.1), (False, 0.3, 2)]
)
def test_seven_and_seven_take_turns_in_a_tunnel(winding, radius, tick_seconds):
    costs, west, east = tunnel(winding), block(7, 2, 1, 7), block(20, 2, 1, 7)
    order = np.random.default_rng(0).permutation(14)
    starts, goals = np.r_[west, east][order], np.r_[east + np.array([5, 0]), west - np.array([5, 0])][order]
    sim = sent(costs, starts, goals, radius, tick_seconds=tick_seconds)
    trail = play(sim, 120, every=10 if tick_seconds < 0.1 else 1, overlaps=True)
    assert all_arrived(sim)
    assert np.abs(trail[-1, :, :2] - goals).max() < 3 * radius
    assert clearance(trail, costs == 0).min() > 0.97 * radius


@pytest.mark.parametrize("way", [1, -1])
def test_one_that_leaves_a_dead_end_gets_past_one_that_enters_it(way):
    costs = open_ground(12, 5)
    costs[[0, 1, 3, 4], 5:] = 0
    x = (lambda x: x) if way > 0 else (lambda x: 11 - x)
    sim = sent(costs[:, ::way], [(x(4), 2), (x(10), 2)], [(x(11), 2), (x(0), 2)], tick_seconds=0.05)
    play(sim, 60)
    assert sim.movers.cells[:, 0].tolist() == [x(11), x(0)]


@pytest.mark.parametrize("radii", [0.25, np.random.default_rng(0).uniform(0.15, 0.5, 100)])
def test_a_crowd_gathers_round_its_goal_and_comes_to_rest(radii):
    sim = sent(open_ground(34, 24), block(1, 7, 10, 10), (22, 12), radii, tick_seconds=1 / 30)
    offsets = play(sim, 50)[-1, :, :2] - (22, 12)
    packed = np.sqrt((sim.movers.radii**2).sum() / 0.9)
    assert all_arrived(sim)
    assert np.linalg.norm(offsets, axis=1).max() < (2.1 if np.ndim(radii) else 1.7) * packed
    assert np.linalg.norm(offsets.mean(axis=0)) < (0.55 if np.ndim(radii) else 0.35) * packed
    sim.step(150)
    assert not sim.movers.velocities.any()


@pytest.mark.parametrize(("count", "speed"), [(5, 1.4), (5, 0), (15, 0)])
def test_a_runner_goes_round_a_shield_wall(count, speed):
    sim, wall = sent(open_ground(20, 21), (1, 10), (18, 10), 0.5), block(10, 10 - count // 2, 1, count)
    sim.movers.spawn(wall, speed, radius=0.5)
    trail = play(sim, 25)
    assert np.abs(trail[:, 0, 1] - 10).max() > count / 2
    assert (trail[:, 1:, :2] == wall).all()


def test_an_idle_body_makes_way_in_a_tunnel_and_one_that_has_arrived_goes_back():
    sim = sent(tunnel(), [(2, 5), (17, 5)], [(25, 5), (17, 5)])
    sim.movers.spawn((14, 5), radius=0.4)
    trail = play(sim, 30)
    assert (trail[:, :, 0].max(axis=0) > 18.5).all()
    sim.step(400)
    assert sim.movers.states.tolist() == [ow.MoverState.ARRIVED, ow.MoverState.ARRIVED, ow.MoverState.IDLE]
    assert sim.movers.cells[0, :2].tolist() == [25, 5]


def test_one_that_was_shoved_from_its_goal_goes_back():
    sim = sent(ow.parse_map("####.###/......../####.###"), [(0, 1), (4, 1)], [(7, 1), (4, 1)])
    trail = play(sim, 15)
    sim.step(300)
    assert np.abs(trail[:, 1, :2] - (4, 1)).max() > 0.5
    assert sim.movers.positions[:, :2].tolist() == [[7, 1], [4, 1]]


def test_a_body_with_no_speed_holds_a_tunnel_until_another_opens():
    sim = sent(tunnel(), (6, 5), (22, 5), tick_seconds=0.1)
    guard = sim.movers.spawn((12, 5), 0, radius=0.4)
    sim.step(100)
    assert sim.movers.states[0] == ow.MoverState.MOVING
    assert sim.movers.positions[0, 0] < 11.3
    sim.world.paint(block(9, 0, 10, 1), ow.Tile.AIR)
    assert play(sim, 70)[:, 0, 1].min() < 0.5
    assert sim.movers.positions[guard, :2].tolist() == [[12, 5]]


def test_a_long_jam_sends_some_to_a_farther_gate():
    costs, starts = open_ground(30, 24), block(1, 12, 10, 11)
    costs[:, 13] = 0
    costs[17, 13] = costs[1:3, 13] = 10
    sim = sent(costs, starts, (23, 17), 0.35, tick_seconds=1 / 20)
    assert all(17 in sim.navigator.route(start, (23, 17)).cells[:, 1] for start in starts[::11])
    by_far_gate = (play(sim, 120, overlaps=True)[..., 1] < 3).any(axis=0)
    assert 10 < by_far_gate.sum() < 100


def test_nobody_is_pushed_into_water_over_a_fence_or_off_a_cliff():
    heights = np.zeros((9, 24))
    heights[:3, 8:16], heights[6:, 8:12] = -6, -1.3
    world = ow.World.flat(24, 9, heights=heights)
    world.set_water(block(8, 6, 4, 3), 4)
    for x in range(12, 16):
        world.add_fence((x, 5), (x, 6))
    world.paint(block(16, 6, 1, 3), ow.Tile.WALL)
    west, east, walker = block(2, 1, 3, 6), block(19, 1, 3, 6), ow.Walker(max_drop=8, max_step=1.5)
    sim = sent(world, np.r_[west, east], np.r_[east, west], 0.35, walker, tick_seconds=1 / 30)
    sim.movers.spawn(block(9, 3, 6, 3)[::2], radius=0.35, walker=walker)
    trail = play(sim, 150, overlaps=True)
    beside = (trail[..., 0] > 7.5) & (trail[..., 0] < 15.5)
    assert 2.84 < trail[beside][:, 1].min() < trail[beside][:, 1].max() < 5.16


def test_those_spawned_or_teleported_onto_others_get_the_nearest_room():
    costs = open_ground(16, 16)
    costs[:, 10] = 0
    sim = ow.Simulation(ow.World.from_costs(costs))
    first = sim.movers.spawn((8, 8), radius=0.4)
    sim.movers.spawn([(8, 8)] * 40, radius=np.linspace(0.2, 0.5, 40))
    for _ in range(2):
        positions = sim.movers.positions
        assert positions[first, :2].tolist() == [[8, 8]]
        assert overlap(sim) < 0.002
        assert np.abs(positions[:, :2] - 8).max() < 5.5
        assert (positions[:, 0] + 0.98 * sim.movers.radii < 9.5).all()
        sim.movers.teleport(range(1, 20), (8, 8))
        sim.step()
        assert not sim.movers.velocities.any()


def test_those_rescued_from_a_flood_land_apart():
    sim = ow.Simulation(ow.World.flat(12, 12))
    sim.movers.spawn(block(3, 3, 6, 6), radius=0.45)
    sim.world.paint(block(4, 4, 4, 4), ow.Tile.WALL)
    assert len(sim.step().displaced) == 16
    assert overlap(sim) < 0.002
    assert sim.navigator.is_walkable(sim.movers.cells).all()


def test_with_no_room_left_bodies_overlap_and_part_when_they_can():
    sim = ow.Simulation(ow.parse_map(".#...."))
    ids = sim.movers.spawn([(0, 0)] * 2, radius=0.5)
    sim.world.paint((1, 0), ow.Tile.AIR)
    sim.movers.send(ids, [(5, 0), (0, 0)])
    play(sim, 10, overlaps=True)
    assert overlap(sim) == 0


@pytest.mark.parametrize("width", [2, 3])
def test_a_wide_body_keeps_off_the_walls_and_small_ones_make_way(width):
    costs = open_ground(24, 13)
    costs[:, 9:14] = 0
    costs[5 : 5 + width, 9:14] = 10
    sim = sent(costs, (3, 2), (20, 9), width / 2, ow.Walker(width=width))
    sim.movers.spawn(block(10, 5, 3, 2), radius=0.1)
    trail = play(sim, 40, overlaps=True)
    assert (clearance(trail, costs == 0) > 0.97 * sim.movers.radii).all()


@pytest.mark.parametrize(
    "levels",
    [
        ("...../..H../.....", "_____/__H__/_____"),
        ("...####/..>####/...####", "......./......./......."),
        ("...../..H../.....", "...../..H../.....", "...../..H../.....", "_____/__H__/_____"),
    ],
)
def test_bodies_take_turns_on_ladders_and_ramps(levels):
    world = ow.parse_map("\n".join(f"level {number}\n" + rows.replace("/", "\n") for number, rows in enumerate(levels)))
    top = len(levels) - 1
    low = [(0, y, 0) for y in range(3)]
    high = [(4, y, top) for y in range(3)]
    sim = sent(world, low + high, high + low, 0.3, tick_seconds=1 / 30)
    play(sim, 150, overlaps=top > 1)
    assert all_arrived(sim)
    assert sim.movers.cells[:, 2].tolist() == [top] * 3 + [0] * 3


def test_bodies_leave_a_link_one_by_one():
    world = ow.World.from_costs(np.where(np.arange(11) == 5, 0, open_ground(11, 5)))
    world.add_link((4, 2), (6, 2), 0.5)
    sim = sent(world, block(0, 1, 2, 3), (9, 2), 0.3)
    play(sim, 40)
    assert (sim.movers.cells[:, 0] > 5).all()


def test_followers_crowd_round_a_target_without_shoving_it():
    sim = ow.Simulation(ow.World.flat(16, 9))
    target, pack = sim.movers.spawn((11, 4), radius=0.5), sim.movers.spawn(block(1, 2, 2, 5), radius=0.4)
    sim.movers.follow(pack, target, within=0.5)
    trail = play(sim, 40)
    assert np.abs(trail[:, 0, :2] - (11, 4)).max() == 0
    assert np.linalg.norm(trail[-1, :, :2] - (11, 4), axis=1).max() < 3.2


def on_planet(cells, **options):
    """Two squads that cross over a seam, and a third that is small and fast."""
    world = ow.World.planet(cells * 2 / np.pi, cells, **options)
    here = [(4, cells - 6 + x, cells - 7 + y) for x, y in block(0, 0, 3, 4)]
    there = [(0, 3 + x, cells - 7 + y) for x, y in block(0, 0, 3, 4)]
    sim = sent(world, here + there, there + here, 0.3, threads=1)
    sim.movers.send(sim.movers.spawn(here[:3], 5, radius=0.05), there[-1])
    return sim


@pytest.mark.parametrize("cells", [16, 10_000_000])
def test_squads_cross_at_a_seam_and_a_copy_goes_on_alike(cells):
    sim = on_planet(cells)
    sim.step(150)
    copy = pickle.loads(pickle.dumps(sim))
    sim.step(100), copy.step(100)
    assert copy.state_hash() == sim.state_hash()
    play(sim, 40, every=15)
    assert all_arrived(sim)


def test_a_save_in_a_jam_resumes_exactly_on_any_number_of_threads(tmp_path):
    costs = tunnel()
    costs[0] = 10
    sim = sent(costs, block(2, 3, 5, 7), (24, 6), np.linspace(0.2, 0.5, 35), threads=1, tick_seconds=0.05)
    sim.movers.send(sim.movers.spawn(block(22, 4, 2, 3), radius=[0.3, 0] * 3), (1, 5))
    sim.movers.remove([3, 4])
    for _ in range(4):
        sim.step(70)
        ow.save(sim, tmp_path / "jam.orbway")
        loaded = ow.load(tmp_path / "jam.orbway", threads=2)
        for each in (sim, loaded):
            each.movers.spawn((8, 5), radius=0.2)
            each.step(60)
        assert loaded.state_hash() == sim.state_hash()


def test_a_very_fast_body_goes_through_nobody():
    sim = sent(tunnel(), (1, 5), (26, 5), speed=1e9)
    sim.movers.spawn((14, 5), 0, radius=0.4)
    sim.step(3)
    assert 12.5 < sim.movers.positions[0, 0] < 13.3


def test_velocities_are_the_last_ticks_motion():
    sim = ow.Simulation(ow.World.flat(20, 9, cell_size=2), tick_seconds=0.1)
    ids = sim.movers.spawn([(0, 0), (0, 4), (0, 8)], [1, 2, 3], radius=[0, 1, 0.5])
    sim.movers.send(ids[:2], [(19, 0), (19, 4)])
    sim.step(5)
    assert sim.movers.velocities == pytest.approx(np.array([[1, 0, 0], [2, 0, 0], [0, 0, 0]]))
    assert sim.movers.radii.tolist() == [0, 1, 0.5]


@pytest.mark.parametrize(
    ("radius", "message"),
    [
        (0.51, r"Walker\(width=2\)"),
        (-1, "at least"),
        (np.nan, "at least"),
        ([0.2] * 3, "one for each"),
        ("a", "radius"),
    ],
)
def test_a_bad_radius_is_refused_and_spawns_nobody(radius, message):
    sim = ow.Simulation(ow.World.flat(4, 4))
    with pytest.raises(ow.OrbwayError, match=message):
        sim.movers.spawn([(0, 0), (1, 1)], radius=radius)
    assert len(sim.movers) == 0

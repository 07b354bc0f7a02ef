"""Latest departures, and routes under a forecast, against a walker that meets the flood as it happens."""

import copy
import heapq
import itertools
import math
import pickle

import numpy as np
import pytest

import orbway as ow
from orbway import Status
from tests.routing.test_closes import earliest, rough_world
from tests.routing.worlds import blobs, path

INF = math.inf


def lane(closes):
    """To either end, at a cell a second."""
    return ow.Navigator(ow.World.flat(10, 1)).latest_departures([(0, 0), (9, 0)], closes, 1.0)


def test_the_last_way_out_is_the_long_one():
    out = lane({(1, 0): 10, (8, 0): 30.7})
    assert out.times[0, 1:9] == pytest.approx([9, *np.arange(23.7, 30)], abs=0.01)
    assert out.allocation[0].tolist() == [0, 0] + [1] * 8
    assert (out.route((2, 0)).goal_index, out.route((2, 0)).duration()) == (1, pytest.approx(7))


def test_a_way_may_stay_open_or_be_gone_already():
    assert lane({(1, 0): 10}).times_at((2, 0)) == INF
    late = lane({(1, 0): 0.2, (8, 0): 3})
    assert (late.times_at((2, 0)), late.allocation_at((2, 0))) == (-INF, -1)
    assert late.route((2, 0)).status is Status.UNREACHABLE


def test_a_shelter_that_closes_is_none():
    assert lane({(0, 0): 1e5}).allocation[0].tolist() == [1] * 10
    assert lane({(0, 0): 1e5, (9, 0): 1e5}).route((4, 0)).status is Status.GOAL_BLOCKED


@pytest.mark.parametrize("kind", ["flat", "planet", "one way"])
def test_times_are_the_last_at_which_a_plain_dijkstra_arrives(kind):
    random = np.random.default_rng(0)
    world, walker = rough_world(random, kind)
    nav = ow.Navigator(world, walker)
    closes = np.where(random.random(world.shape) < 0.25, INF, random.uniform(0, 40, world.shape))
    shelters = path(random.choice(world.cell_at(nav.is_walkable() & (closes == INF)), 3))
    out, kinds = pickle.loads(pickle.dumps(nav.latest_departures(shelters, closes, 2.0))), set()
    for start in path(random.choice(world.cell_at(nav.is_walkable()), 40)):
        time = out.times_at(start)
        kinds.add(time if math.isinf(time) else 0)
        for depart, arrives in ((min(time, 99), True), (max(time + 0.01, 0), False)):
            if math.isfinite(depart):
                assert arrives == any(map(earliest(nav, start, closes, 2.0, depart).__contains__, shelters))
    assert len(kinds) > 1


class Flood:
    """A random valley that fills, and what each cell costs in each tick: 0 once it has closed."""

    def __init__(self, seed):
        random, (y, x) = np.random.default_rng(seed), np.indices((24, 30))
        heights = 0.004 * (x - 12.0) ** 2 + 0.01 * y + 0.3 * blobs(random, (24, 30), 6)
        costs = random.choice([0, 8, 10, 10, 10, 10, 10, 10, 10, 14], (24, 30))
        self.world = ow.World.from_costs(costs, heights=heights, cell_size=random.choice([5, 10]))
        self.tick, self.speed = random.choice([1.0, 5.0]), random.choice([0.8, 1.4])
        self.sim = sim = ow.Simulation(self.world, tick_seconds=self.tick, threads=1)
        self.nav, sim.water.open_edges = ow.Navigator(self.world), False
        cells = self.world.cell_at(self.nav.is_walkable())
        by_height = cells[np.argsort(self.world.ground(cells))]
        sim.water.add_source(by_height[:5], [(0, 0), (60, 0.45 * self.world.cell_size**2)])
        if seed % 2:
            sim.weather.rain()
        self.shelters, self.starts = path(by_height[[-1, -9, 0]]), path(random.choice(by_height[:300], 12))
        self.forecast, twin = sim.forecast(500), copy.deepcopy(sim)
        self.costs = [twin.navigator._cell_costs()]
        for _ in range(round(500 / self.tick)):
            twin.step()
            self.costs.append(twin.navigator._cell_costs() * (self.costs[-1] > 0))
        self.steps = {cell: dict(self.nav.neighbors(cell)) for cell in path(cells)}

    def cost(self, cell, time):
        return self.costs[min(int(time / self.tick), len(self.costs) - 1)][cell[1], cell[0]]

    def after(self, a, b, time):
        """Half of a step is in each cell, at its cost of the moment. inf if a cell closes under the walker."""
        part = self.steps[a][b] / self.cost(b, 0) / self.speed / 8
        for cell in [a] * 4 + [b] * 4:
            time += part * self.cost(cell, time)
            if not self.cost(cell, time):
                return INF
        return time if self.cost((a[0], b[1]), time) and self.cost((b[0], a[1]), time) else INF

    def arrival(self, route, time):
        for a, b in itertools.pairwise(path(route.cells)):
            time = self.after(a, b, time)
            assert time < INF
        return time

    def can_leave(self, start, time):
        queue, seen = [(time, start)], set()
        while queue and queue[0][0] < INF:
            time, cell = heapq.heappop(queue)
            if cell in self.shelters[:2]:
                return True
            for other in () if cell in seen else self.steps[cell].keys() - seen:
                heapq.heappush(queue, (self.after(cell, tuple(other), time), tuple(other)))
            seen.add(cell)
        return False


@pytest.mark.parametrize("seed", range(4))
def test_who_leaves_in_time_gets_out_and_could_not_have_left_much_later(seed):
    flood = Flood(seed)
    out, timed = flood.nav.latest_departures(flood.shelters, flood.forecast, flood.speed), 0
    assert 2 not in out.allocation
    for start in flood.starts:
        if 0 <= (time := out.times_at(start)) < INF:
            timed, route = timed + 1, out.route(start)
            soonest = flood.nav.nearest(start, flood.shelters, closes=flood.forecast, speed=flood.speed, depart=time)
            assert flood.arrival(route, time) <= time + route.duration() + 0.01
            assert flood.arrival(soonest, time) - 0.01 <= time + soonest.duration() <= time + route.duration() + 1e-6
            assert flood.arrival(route, time / 2) <= flood.arrival(route, time) + 1
            assert not flood.nav.nearest(
                start, flood.shelters, closes=flood.forecast, speed=flood.speed, depart=time + 0.01
            )
            assert not flood.can_leave(start, time + max(0.1 * time, 2 * flood.tick))
    assert timed > 5


def test_a_forecast_prices_the_wading_to_come_in_every_call():
    flood = Flood(0)
    nav, goal, timing = flood.nav, flood.shelters[0], {"closes": flood.forecast, "depart": 40}
    routes = [route for route in nav.routes(flood.starts, goal, **timing) if route]
    assert max(route.cost / nav.route(route.cells[0], goal, "astar").cost for route in routes) > 1.05
    for route in routes:
        start = route.cells[0]
        assert nav.cost_field(start, direction="from", **timing).cost_at(goal) == pytest.approx(route.cost)
        assert nav.cost_matrix([start], [goal], **timing).item() == pytest.approx(route.cost)
        assert 0.85 * route.cost < nav.route(start, goal, "any_angle", **timing).cost <= route.cost + 1e-6
        assert nav.route(start, goal, via=[route.cells[1]], **timing).cost == pytest.approx(route.cost)
    assert nav.route(goal, flood.shelters[2], **timing).status is Status.GOAL_BLOCKED
    assert not nav.reachable(goal, flood.shelters[2], **timing)


def test_a_forecast_for_another_walker_or_world_is_refused():
    sim = ow.Simulation(ow.World.flat(9, 9))
    forecast = pickle.loads(pickle.dumps(sim.forecast(1)))
    assert ow.Navigator(sim.world, ow.Walker(slope_cost=ow.TOBLER)).route((0, 0), (8, 0), closes=forecast).cost > 7
    with pytest.raises(ow.InvalidValueError, match="another max_hazard"):
        ow.Navigator(sim.world, ow.Walker(max_hazard=1)).latest_departures((0, 0), forecast)
    with pytest.raises(ow.InvalidValueError, match="another world"):
        ow.Navigator(ow.World.flat(9, 8)).route((0, 0), (1, 1), closes=forecast)
    with pytest.raises(ow.InvalidTypeError, match="must be a Forecast"):
        sim.navigator.latest_departures((0, 0), None)

"""Every pair of options in every call, in whole and lazy worlds, against the reference."""

import heapq
import inspect
import math
import pickle
from itertools import combinations, pairwise

import numpy as np
import pytest

import orbway as ow
from orbway import Status
from tests.routing.reference import TOLERANCE, Reference
from tests.routing.worlds import WALKERS, forget_land, lazy_planets, path, random_scene

OPTIONS = ("adjacent", "within", "partial", "via", "blocked", "closes", "speed", "any_angle", "max_cost")
COMBINATIONS = [
    (),
    *combinations(OPTIONS, 1),
    *combinations(OPTIONS, 2),
    ("within", "partial", "blocked", "closes", "via"),
]
SCENES = {
    "flat": (3, (34, 21), range(1), "plain"),
    "storeys": (4, (20, 19), range(2), "jumper"),
    "planet": (5, 9, range(1), "cart"),
}
NEAR = {"rel": 10 * TOLERANCE, "abs": 1e-9}


class Trial:
    """Random values for some options, and the answers that the reference then gives."""

    def __init__(self, scene, nav, names):
        self.scene, self.nav, self.names, random, world = scene, nav, names, scene.random, scene.world
        self.reference = plain = scene.reference(nav.walker)
        self.start, self.stop, *self.goals = path(scene.pick(plain, 5))
        self.speed, self.depart, width = random.uniform(1, 3), random.uniform(0, 5), world.cell_size
        self.closing = np.full(len(plain.cells), math.inf)
        values = {"adjacent": True, "partial": True, "any_angle": True, "via": [self.stop], "speed": self.speed}
        values |= {"within": random.uniform(1, 4) * width, "max_cost": random.uniform(10, 30) * width}
        values["blocked"] = scene.pick(plain, len(plain.cells) // 15)
        if "closes" in names:
            closers = random.choice(len(plain.cells), len(plain.cells) // 3, replace=False)
            self.closing[closers] = random.uniform(0, 40 * width / self.speed, len(closers)) + self.depart / 2
            by_cell = dict(zip(path(plain.cells[closers]), self.closing[closers], strict=True))
            values["closes"] = by_cell if random.integers(2) else self.closing.reshape(-1, *world.shape)
        self.options = {name: values[name] for name in names}
        self.options |= {"speed": self.speed, "depart": self.depart} if "closes" in names else {}
        if "blocked" in names:
            world.add_zone("blocked", values["blocked"])
            banned = ow.Walker(**nav.walker._settings() | {"avoid": {"blocked": None}})
            self.reference = Reference(world, banned, scene.base_costs, scene.grid)
            world.remove_zone("blocked")
        self.open = self.reference.walkable & (self.closing > self.depart)

    def costs_from(self, start, before=0.0):
        """By node. A step must end before either of its cells closes."""
        reference, node = self.reference, self.reference.node(start)
        costs, heap, edges = np.full(len(self.open), math.inf), [(0.0, node)], reference.edges
        if not (reference.walkable[node] and self.depart + before / self.speed < self.closing[node]):
            return costs
        while heap:
            cost, node = heapq.heappop(heap)
            if costs[node] == math.inf:
                costs[node], row = cost, slice(*edges.indptr[node : node + 2])
                for other, step in zip(edges.indices[row], edges.data[row], strict=True):
                    if self.depart + (before + cost + step) / self.speed < min(self.closing[[node, other]]):
                        heapq.heappush(heap, (cost + step, other))
        return costs

    def metres_to(self, goal, with_ground):
        reference, grid, (level, column) = (
            self.reference,
            self.scene.grid,
            divmod(self.reference.node(goal), self.scene.count),
        )
        levels, columns = np.divmod(np.arange(len(self.open)), self.scene.count)
        if not with_ground:
            return np.hypot(grid.distance(columns, column), (levels - level) * self.scene.world.level_height)
        rises = np.nan_to_num(reference.ground[columns] - reference.ground[column])
        return np.where(levels == level, np.hypot(grid.distance(columns, column), rises), math.inf)

    def ends(self, goal):
        if "adjacent" in self.names:
            return self.reference.nodes(self.reference.beside(goal))
        return np.flatnonzero(self.metres_to(goal, True) <= self.options.get("within", 0))

    def cost_to(self, costs, goal):
        return costs[self.ends(goal)].min(initial=math.inf)

    def assert_cost(self, found, best, by_lines=False):
        """At any angle a way is at most a quarter cheaper than by steps, and no dearer.

        But a line pays for the cell that it leaves, where a step pays for the one that it enters.
        """
        limit = self.options.get("max_cost", math.inf)
        if "any_angle" not in self.names:
            assert found == pytest.approx(best if best <= limit else math.inf, **NEAR)
            return
        slack = self.reference.cell_costs.max() / 10 * self.scene.world.cell_size
        assert found >= 0.75 * best - slack
        assert best > limit or found <= (1.1 * best + slack if by_lines else best * (1 + NEAR["rel"]))

    def check_route(self, route, start, goals):
        before = 0.0
        for leg, ends in zip(route.legs, [[self.stop], goals] if "via" in self.names else [goals], strict=True):
            self.check_leg(leg, start, ends, before)
            if not len(leg.cells):
                assert not len(route.cells)
                return
            start, before = tuple(leg.cells[-1]), before + leg.cost
        assert route.cost == pytest.approx(before)
        assert route.duration() == pytest.approx(route.cost / self.options.get("speed", 1.4))
        assert route.goal_index == route.legs[-1].goal_index

    def check_leg(self, leg, start, goals, before):
        costs, reference = self.costs_from(start, before), self.reference
        if costs[reference.node(start)] == math.inf:
            assert leg.status is Status.START_BLOCKED
            return
        each = [self.cost_to(costs, goal) for goal in goals]
        if min(each) < math.inf:
            assert leg.status is Status.FOUND
            assert reference.node(leg.cells[-1]) in self.ends(goals[leg.goal_index])
            self.assert_cost(leg.cost, min(each), True)
        elif "partial" in self.names:
            metres = np.array([np.where(costs < math.inf, self.metres_to(goal, False), math.inf) for goal in goals])
            assert leg.status is Status.PARTIAL
            assert metres[leg.goal_index, reference.node(leg.cells[-1])] == pytest.approx(metres.min())
            self.assert_cost(leg.cost, costs[metres.min(axis=0) <= metres.min() * (1 + 1e-9)].min(), True)
        else:
            is_open = reference.walkable & (self.closing > self.depart + before / self.speed)
            any_open = any(is_open[self.ends(goal)].any() for goal in goals)
            assert leg.status is (Status.UNREACHABLE if any_open else Status.GOAL_BLOCKED)
            assert leg.goal_index is None
            return
        assert tuple(leg.cells[0]) == tuple(start)
        if "any_angle" in self.names:
            assert (leg.cost, leg.length) == pytest.approx((leg.smooth_cost, leg.distances[-1]))
            steps = set(pairwise(path(leg.cells)))
            lines = [reference.line(*ends) for ends in pairwise(path(leg.waypoints)) if ends not in steps]
            on_the_level = sum(lengths @ reference.cell_costs[nodes] / 10 for nodes, lengths in lines)
            assert on_the_level <= leg.cost * (1 + NEAR["rel"])
        else:
            reference.walk(leg)

    def as_route_options(self):
        options = dict(self.options)
        algorithm = "any_angle" if options.pop("any_angle", False) else "astar"
        return options | {"algorithm": algorithm}

    def route(self, options):
        self.check_route(self.nav.route(self.start, self.goals[0], **options), self.start, self.goals[:1])

    def routes(self, options):
        for route, goal in zip(self.nav.routes(self.start, self.goals, threads=2, **options), self.goals, strict=True):
            self.check_route(route, self.start, [goal])

    def nearest(self, options):
        self.check_route(self.nav.nearest(self.start, self.goals, **options), self.start, self.goals)

    def journey(self, options):
        journey, costs = self.nav.journey(self.start, self.goals[0], **options), self.costs_from(self.start)
        legs, best = list(journey.legs()), self.cost_to(costs, self.goals[0])
        assert bool(journey) == (best < math.inf)
        assert (journey.status is Status.PARTIAL) == ("partial" in self.names and not journey and costs.min() == 0)
        for leg in legs:
            self.reference.walk(leg)
            assert leg.duration() == pytest.approx(leg.cost / options.get("speed", 1.4))
        if journey:
            assert self.reference.node(legs[-1].cells[-1]) in self.ends(self.goals[0])
            assert sum(leg.cost for leg in legs) <= 1.1 * best

    def reachable(self, options):
        costs = self.costs_from(self.start)
        for goal in self.goals:
            assert self.nav.reachable(self.start, goal, **options) == (self.cost_to(costs, goal) < math.inf)

    def cost_matrix(self, options):
        origins = [self.start, self.stop]
        for row, origin in zip(self.nav.cost_matrix(origins, self.goals, 2, **options), origins, strict=True):
            costs = self.costs_from(origin)
            for found, goal in zip(row, self.goals, strict=True):
                self.assert_cost(found, self.cost_to(costs, goal))

    def by_goal(self, direction):
        """[goal, node]"""
        cells = [self.reference.cells[self.ends(goal)] for goal in self.goals]
        if "closes" not in self.names:
            return np.array([self.reference.field(ends, direction) for ends in cells])
        nowhere = np.full(len(self.open), math.inf)
        return np.array([np.min([nowhere, *map(self.costs_from, ends)], axis=0) for ends in cells])

    def cost_field(self, options):
        direction = "from" if "closes" in self.names or self.scene.random.integers(2) else "to"
        field, each = self.nav.cost_field(self.goals, direction=direction, **options), self.by_goal(direction)
        # It describes the world as it was, whatever is asked or done later.
        self.nav.route(self.start, self.stop, blocked=self.goals)
        with lazy_planets():
            field = pickle.loads(pickle.dumps(field)) if self.scene.random.random() < 0.2 else field
        cells = self.reference.cells
        costs, owners = field.cost_at(cells), field.allocation_at(cells)
        assert np.array_equal(field.costs.ravel(), costs[cells[:, -1] == 0])
        assert np.array_equal(field.allocation.ravel(), owners[cells[:, -1] == 0])
        assert np.array_equal(owners >= 0, costs < math.inf)
        np.testing.assert_allclose(field.durations(cells=cells), costs / self.options.get("speed", 1.4))
        for node in self.scene.random.choice(len(cells), 12):
            self.assert_cost(costs[node], each[:, node].min())
            route = field.route(cells[node])
            assert bool(route) == (costs[node] < math.inf)
            if route:
                assert route.goal_index == owners[node]
                self.assert_cost(route.cost, each[route.goal_index, node], True)

    def corridor(self, options):
        best = self.reference.field([self.start], "from") + self.by_goal("to").min(axis=0)
        cells, costs = self.nav.corridor(self.start, self.goals, sparse=True, **options)
        found = np.full(len(best), math.inf)
        found[self.reference.nodes(cells)] = costs
        grid = self.nav.corridor(self.start, self.goals, **options)
        assert np.array_equal(grid.ravel(), found[self.reference.cells[:, -1] == 0])
        for node in self.scene.random.choice(len(best), 20):
            self.assert_cost(found[node], best[node])


CALLS = ("route", "routes", "nearest", "journey", "reachable", "cost_matrix", "cost_field", "corridor")
MEANINGLESS = {
    "route": {"max_cost"},
    "routes": {"max_cost"},
    "nearest": {"max_cost"},
    "journey": {"via", "closes", "any_angle", "max_cost"},
    "reachable": {"partial", "via", "any_angle", "max_cost"},
    "cost_matrix": {"partial", "via"},
    "cost_field": {"partial", "via"},
    "corridor": {"partial", "via", "closes", "speed"},
}


def at_fault(call, names):
    """The options of which a refusal must name one."""
    if wrong := MEANINGLESS[call] & set(names):
        return wrong | {"depart"}
    if {"adjacent", "within"} <= set(names):
        return {"within"}
    if call in ("cost_matrix", "cost_field") and {"any_angle", "closes"} <= set(names):
        return {"closes"}
    return {"speed"} if call == "cost_matrix" and "speed" in names and "closes" not in names else set()


@pytest.mark.parametrize("lazy", [False, True], ids=["whole", "lazy"])
@pytest.mark.parametrize("kind", SCENES)
def test_every_pair_of_options_works_in_every_call_or_is_refused_by_name(kind, lazy):
    seed, size, levels, walker = SCENES[kind]
    scene = random_scene(seed, size, levels, relief=0.3, clutter=0.08, links=2, lazy=lazy)
    nav = ow.Navigator(scene.world, WALKERS[walker])
    for names in COMBINATIONS:
        scene.edit()
        trial = Trial(scene, nav, names)
        for call in CALLS:
            forget_land(scene.world)
            takes_algorithm = "algorithm" in inspect.signature(getattr(nav, call)).parameters
            options = trial.as_route_options() if takes_algorithm else trial.options
            if wrong := at_fault(call, names):
                with pytest.raises((TypeError, ow.InvalidValueError), match="|".join(wrong)):
                    getattr(trial, call)(options)
            else:
                getattr(trial, call)(options)

"""The same world gives the same route, whatever edits and queries came before."""

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

import orbway as ow
from tests.routing.worlds import ALGORITHMS, WALKERS, Scene, countryside, path, random_scene

SCENES = {
    # Open ground is nothing but ties.
    "open": lambda seed: Scene(ow.World.flat(230, 40), seed),
    "storeys": lambda seed: random_scene(seed, (200, 20), range(2), relief=0.2, clutter=0.02, links=seed % 3),
    "planet": lambda seed: random_scene(seed, 17, relief=0.2),
}


def answer(route):
    return route.status, route.cost, path(route.cells), path(route.waypoints), route.smooth_cost


class EditsAndQueries(RuleBasedStateMachine):
    @initialize(
        scene=st.sampled_from(list(SCENES)),
        kind=st.sampled_from(["plain", "square", "wide", "tall", "hiker", "cutter", "crawler"]),
        seed=st.integers(0, 1000),
    )
    def start(self, scene, kind, seed):
        self.scene = SCENES[scene](seed)
        self.nav = ow.Navigator(self.scene.world, WALKERS[kind])
        self.trail = self.ends()

    def ends(self):
        """A cell from each end of the world, so that the route is long."""
        cells = self.scene.world.cell_at(self.nav.is_walkable())
        cells = cells[np.argsort(cells[:, 0], kind="stable")]
        return np.array([self.scene.random.choice(part) for part in np.array_split(cells, 8)[::7]])

    @rule(count=st.integers(1, 5))
    def edit_anywhere(self, count):
        for _ in range(count):
            self.scene.edit()

    @rule()
    def edit_on_the_last_route(self):
        self.scene.edit(near=self.scene.random.choice(self.trail))

    @rule(snow=st.integers(0, 3))
    def change_every_chunk(self, snow):
        self.scene.world.set_snow(np.ones(self.scene.world.shape, bool), snow)

    @rule()
    def ask_other_questions(self):
        start, goal = self.ends()
        assert self.nav.reachable(start, goal) == np.isfinite(self.nav.cost_field(goal).cost_at(start))
        self.nav.route(start, goal, max_nodes=30)

    @rule(partial=st.booleans(), adjacent=st.booleans())
    def compare_with_a_fresh_navigator(self, **options):
        fresh, ends = ow.Navigator(self.scene.world, self.nav.walker), self.ends()
        for algorithm in ALGORITHMS:
            for start, goal in (ends[::-1], ends):
                route = self.nav.route(start, goal, algorithm, **options)
                assert answer(route) == answer(fresh.route(start, goal, algorithm, **options))
        assert sorted(path(self.nav._entrances())) == sorted(path(fresh._entrances()))
        self.trail = np.concatenate([ends, route.cells])

    def teardown(self):
        if hasattr(self, "nav"):
            self.compare_with_a_fresh_navigator()


TestEditsAndQueries = EditsAndQueries.TestCase
TestEditsAndQueries.settings = settings(max_examples=20, stateful_step_count=20)


@pytest.mark.parametrize("seed", range(2))
def test_hundreds_of_edits_on_the_routes_leave_no_trace(seed):
    scene = Scene(ow.World.from_costs(countryside(seed, 192)), seed)
    nav = ow.Navigator(scene.world)
    starts, goals = scene.random.integers(0, 30, (20, 2)), scene.random.integers(160, 192, (20, 2))
    for _ in range(4):
        for start, goal in list(zip(starts, goals, strict=True)) * 3:
            cells = nav.route(start, goal).cells[10:-10]
            scene.edit(near=scene.random.choice(cells) if len(cells) else None)
        routes = nav.routes(starts, goals)
        assert any(routes)
        assert list(map(answer, routes)) == list(map(answer, ow.Navigator(scene.world).routes(starts, goals)))

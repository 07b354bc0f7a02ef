"""Whole cost fields."""

import numpy as np
from scipy.sparse.csgraph import dijkstra
from skimage.graph import MCP_Geometric

import orbway as ow
from benchmarks import peers, terrain
from benchmarks.report import Report, mean_seconds


def run(report: Report) -> None:
    costs = terrain.costs(1024)
    goals = [(goal,) for _, goal in terrain.long_routes(costs, 5)]
    nav, inward = ow.Navigator(ow.World.from_costs(costs)), peers.grid_graph(costs).T.tocsr()
    skimage = MCP_Geometric(np.where(costs == 0, np.inf, costs / 10))

    def scipy_field(goal: tuple[int, ...]) -> np.ndarray:
        return dijkstra(inward, indices=goal[1] * len(costs) + goal[0]).reshape(costs.shape)

    np.testing.assert_allclose(nav.cost_field(*goals[0]).costs, scipy_field(*goals[0]), rtol=1e-9)
    ours = mean_seconds(lambda goal: nav.cost_field(goal).costs, goals)
    report.row("A whole field at 1024²", ours * 1000, "ms")
    report.row("The field against SciPy's Dijkstra", mean_seconds(scipy_field, goals) / ours, "×", at_least=3)
    theirs = mean_seconds(lambda goal: skimage.find_costs([goal[::-1]]), goals)
    report.row("The field against scikit-image's MCP_Geometric", theirs / ours, "×", at_least=3)

"""The table of slope factors, against interpolation by angle."""

import math

import numpy as np
import pytest

import orbway as ow
from orbway.routing.graph._slope_factor import make_slope_factors, slope_factor

TABLES = {
    "penalty": ((-math.pi / 2, 3), (0, 1), (math.pi / 2, 3)),
    "greatest penalty": ((-math.pi / 2, 20_001), (0, 1), (math.pi / 2, 20_001)),
    "tobler": ow.TOBLER,
    "constant": ((0.2, 0.01),),
    "cliff": ((0.3, 0.01), (0.3001, 20_000)),
    "spike": ((0.1, 1), (0.10001, 500), (0.10002, 1)),
    "bends at the ends": ((-math.atan(2), 9), (math.atan(1 / 1024), 1), (math.atan(2), 4)),
}


@pytest.mark.parametrize("name", TABLES)
def test_factors_are_right_to_a_few_millionths_at_any_gradient(name):
    angles, factors = np.transpose(TABLES[name])
    bends = np.tan(angles)[:, None] + [-1e-4, -1e-7, 0, 1e-7, 1e-4]
    spread = np.random.default_rng(0).uniform(-2.5, 2.5, 20_000)
    gradients = np.concatenate([bends.ravel(), spread, [0, -2, 2, np.nextafter(2, 0), -1e9, 1e9]])
    slopes = make_slope_factors(TABLES[name])
    found = [slope_factor(slopes, gradient) for gradient in gradients.tolist()]
    np.testing.assert_allclose(found, np.interp(np.arctan(gradients), angles, factors), rtol=2e-6)


@pytest.mark.parametrize("name", TABLES)
def test_steps_pay_the_factor_of_their_own_slope(name):
    rises = np.random.default_rng(0).uniform(-3, 3, 300)
    world = ow.World.flat(301, 1, heights=[np.cumsum([0, *rises])])
    nav = ow.Navigator(world, ow.Walker(max_slope=math.pi / 2, slope_cost=TABLES[name]))
    for direction, sign in (("from", 1), ("to", -1)):
        steps = np.diff(nav.cost_field((0, 0), direction=direction).costs[0])
        np.testing.assert_allclose(steps, np.interp(np.arctan(sign * rises), *np.transpose(TABLES[name])), rtol=1e-4)

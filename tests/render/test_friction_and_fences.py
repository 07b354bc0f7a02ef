import numpy as np
import pytest

import orbway as ow
from orbway.render._palette import rgb


def cell_colors(picture, side=20):
    return np.asarray(picture)[side // 2 :: side, side // 2 :: side] / 255


def fence_pixels(world, **options):
    """The x and y of the pixels that a world's fences change."""
    fenced = np.asarray(ow.plot(world, **options), int)
    for a, b in world.fences:
        world.remove_fence(a, b)
    return np.nonzero(np.abs(fenced - np.asarray(ow.plot(world, **options))).max(axis=2) > 30)[::-1]


def legends(drawn):
    return [(scale.title, list(scale.labels.values())) for scale in drawn["ColorScale"]]


@pytest.mark.parametrize("unit", [1e-9, 2.0])
@pytest.mark.parametrize("heights", [None, np.arange(9.0)[None] / 10])
def test_each_decade_of_friction_is_darker_and_impassable_cells_are_darkest(unit, heights):
    world = ow.World.from_friction([[*unit * 10.0 ** np.arange(7), np.nan, np.inf]], heights=heights)
    colors = cell_colors(ow.plot(world, width=180))[0]
    assert (np.diff(colors[:8].sum(axis=1)) < -0.08).all()
    assert np.abs(colors[7:] - rgb("hole")).max() < 0.03


def test_plain_ground_lies_between_cheaper_and_dearer_cells():
    brightness = cell_colors(ow.plot(ow.World.from_costs([[8, 10, 14]]), width=60))[0].sum(axis=1)
    assert brightness[0] > brightness[1] > brightness[2]


def test_the_cost_overlay_shows_cost_times_friction(drawn):
    world = ow.World.from_friction([[0.001, 2, 1, 1000]])
    world.set_cost((2, 0), 20)
    colors = cell_colors(ow.plot(world, overlay="cost", width=80))[0]
    assert np.allclose(colors[1], colors[2], atol=0.01)
    assert legends(drawn) == [("Cell cost times friction", ["0.01", "1", "100", "10,000"])]


@pytest.mark.parametrize(("friction", "initial"), [(1e-12, 0), (1e15, 0), (1, -500), (1, 1e6)])
def test_a_fields_legend_spans_its_costs(drawn, friction, initial):
    navigator = ow.Navigator(ow.World.from_friction(np.full((1, 41), friction)))
    ow.plot(navigator.cost_field([(0, 0)], initial=[initial]))
    values = np.array([float(label.replace(",", "").removesuffix(" m")) for label in legends(drawn)[0][1]])
    steps = (values - initial) / friction
    assert (np.diff(steps) > 0).all()
    assert -5 <= steps[0] <= 0
    assert 25 <= steps[-1] <= 45


@pytest.mark.parametrize("side", [0.25, 1, 20])
def test_a_fence_is_an_unbroken_line_on_the_edge_at_any_zoom(side):
    world = ow.World.flat(80, 80, origin=(5, 5))
    world.add_fence([(44, y) for y in range(25, 65)], [(45, y) for y in range(25, 65)])
    x, y = fence_pixels(world, width=round(80 * side))
    assert np.abs(x + 0.5 - 40 * side).max() <= 3
    assert set(range(round(20 * side), round(60 * side))) <= set(y.tolist())
    assert np.ptp(y) <= 40 * side + 3


@pytest.mark.parametrize("longitude", [0, 45, 180])
def test_a_planets_fence_lies_on_its_meridian_also_at_seams(longitude):
    def fenced():
        world = ow.World.planet(100, 16)
        world.add_fence(*(world.cell_at(ow.LatLon(1, (longitude + turn + 180) % 360 - 180)) for turn in (-1, 1)))
        return world

    x, y = fence_pixels(fenced(), width=720)
    assert np.abs((((x + 0.5) / 2 - 180) - longitude + 180) % 360 - 180).max() < 1.5
    assert 167 <= y.min() < y.max() <= 181
    x, _ = fence_pixels(fenced(), view="globe", region=ow.LatLon(0, 0), width=200)
    assert (len(x) > 0) == (longitude != 180)


def test_an_overlays_colours_are_those_of_its_scale():
    colors = cell_colors(ow.plot(ow.World.from_friction([[1, 1, 1, 1e6]]), overlay="cost", width=80))[0]
    assert np.allclose(colors[3], rgb("#57275f"), atol=0.01)

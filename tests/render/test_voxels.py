"""Pictures of voxel worlds."""

import numpy as np
import pytest

import orbway as ow
from orbway import Tile


@pytest.fixture
def hill():
    """Grass on level 2, and from x = 8 on level 5, over a cave on level 2 along y = 3."""
    level, y, x = np.indices((8, 12, 20))
    return ow.World.from_voxels(((level < np.where(x < 8, 2, 5)) & ~((level == 2) & (y >= 2) & (y <= 4))) * Tile.SOIL)


def colors(picture, *cells):
    return [picture.getpixel((10 * x + 5, 10 * y + 5)) for x, y in cells]


def test_a_cave_shows_only_when_the_world_is_cut_open(hill):
    over, beside, plain = colors(ow.plot(hill, width=200), (14, 3), (14, 8), (3, 8))
    assert over == beside != plain
    cave, section, grass = colors(ow.plot(hill, level=3, width=200), (14, 3), (14, 8), (3, 8))
    assert cave == section
    cave, section, grass = colors(ow.plot(hill, level=2, width=200), (14, 3), (14, 8), (3, 8))
    assert sum(cave) > 2 * sum(section)
    assert grass == plain


@pytest.mark.parametrize("overlay", ["islands", "cost", "allocation", None])
def test_overlays_are_of_the_cells_that_are_seen(hill, overlay):
    field = ow.Navigator(hill).cost_field((1, 3, 2))
    cave, section = colors(ow.plot(field, overlay=overlay, level=2, width=200), (14, 3), (14, 8))
    assert max(cave) > 2 * max(section)
    assert max(*colors(ow.plot(field, overlay=overlay, width=200), (3, 8))) > 2 * max(section)


def test_a_mover_in_a_cave_is_hidden_by_its_roof(hill):
    sim = ow.Simulation(hill)
    sim.movers.spawn((14, 3, 2))
    assert ow.plot(sim, width=200) == ow.plot(hill, width=200)
    assert ow.plot(sim, level=2, width=200) != ow.plot(hill, level=2, width=200)


def test_a_lazy_planet_is_drawn_from_afar_and_cut_open_close_up():
    world = ow.generate_planet(1, 10_000_000, radius=6_371_000, voxels=True)
    far, near = ([ow.LatLon(10, 20), ow.LatLon(10 + span, 20 + span)] for span in (30, 0.001))
    assert len(ow.plot(world, region=far, width=64).getcolors(10**4)) > 20
    assert ow.plot(world, region=near, width=300) != ow.plot(world, region=near, level=-5, width=300)

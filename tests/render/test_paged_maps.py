import io

import numpy as np
import pytest
from PIL import Image

import orbway as ow
from orbway.render._palette import rgb
from orbway.simulation._errands import errands
from orbway.world._construction import PagedRaster, flat_shape
from orbway.world._core import core_of
from orbway.world._world import make_world


class Hills:
    """Waves of ground, with a hole in the south-east quarter."""

    def __init__(self, side):
        self.shape, self.cells_read = (side, side), 0

    def read(self, rows, columns):
        y, x = np.ogrid[rows, columns]
        self.cells_read += y.size * x.size
        ground = (20 * np.sin(x / 90) + 20 * np.cos(y / 70)).astype(np.float32)
        return np.where(np.minimum(x, y) >= self.shape[0] // 2, np.nan, ground), None, None


def paged(side, budget=2**28):
    return make_world(flat_shape(side, side, 1.0, (0, 0), None, 1.0), PagedRaster(Hills(side)), memory_budget=budget)


def has(picture, color, within=0.05):
    return np.abs(np.asarray(picture) / 255 - rgb(color)).max(axis=2) < within


@pytest.mark.parametrize("side", [1500, 1_000_000])
def test_an_overview_shows_the_whole_map_from_bounded_reading(side):
    world = paged(side)
    holes = has(Image.open(io.BytesIO(world._repr_png_())), "hole")
    assert holes.shape == (800, 800)
    assert holes[410:, 410:].all()
    assert not holes[:390].any()
    assert not holes[:, :390].any()
    assert core_of(world).heights.raster.cells_read <= 1500**2


@pytest.mark.parametrize("budget", [2**24, 2**28])
def test_a_region_of_a_paged_map_looks_as_it_does_when_held_whole(budget):
    picture = ow.plot(paged(5000, budget), region=[(0, 0), (399, 399)], width=400)
    whole = ow.plot(ow.World.flat(400, 400, heights=Hills(5000).read(slice(0, 400), slice(0, 400))[0]), width=400)
    assert np.abs(np.asarray(picture, int) - np.asarray(whole)).mean() < 3


def test_a_picture_closes_in_on_a_long_route_a_field_and_movers():
    world = paged(20_000)
    navigator = ow.Navigator(world)
    picture = ow.plot(navigator.route((100, 300), (2600, 330), algorithm="astar"), width=600)
    start, goal = (np.nonzero(has(picture, end))[1].mean() for end in ("start", "goal"))
    assert goal - start == pytest.approx(500, abs=5)
    y, x = np.nonzero(has(ow.plot(navigator.cost_field((900, 900), 50), width=300), "goal"))
    assert (np.median(x), np.median(y)) == pytest.approx((150, 120), abs=20)
    sim = ow.Simulation(world)
    sim.movers.spawn(errands(navigator, 5, np.random.default_rng(0))[0], 1.0)
    assert has(ow.plot(sim, width=300), "mover").any()


@pytest.mark.parametrize("options", [{"overlay": "cost"}, {"overlay": "islands"}, {"view": "globe"}])
def test_what_a_paged_map_cant_show_is_refused_before_reading(options):
    world = paged(20_000)
    with pytest.raises(ow.OrbwayError, match=r"this map|is flat"):
        ow.plot(world, **options)
    assert core_of(world).heights.raster.cells_read == 0


@pytest.mark.parametrize("view", ["map", "globe"])
def test_a_thin_wall_shows_from_afar(view):
    world = ow.World.planet(6_371_000, 4000)
    region = {"map": [ow.LatLon(-9, -9), ow.LatLon(9, 9)], "globe": None}[view]
    before = np.array(ow.plot(world, region=region, view=view, width=200))
    world.paint([(face, 2001, v) for face in range(6) for v in range(1700, 2300)], ow.Tile.WALL)
    changed = (np.array(ow.plot(world, region=region, view=view, width=200)) != before).any(axis=2)
    assert changed.any(axis=1).sum() > 2 * changed.any(axis=0).sum() > 0


def test_catchments_on_a_lazy_map_are_those_on_a_whole_one(tmp_path):
    np.save(path := tmp_path / "plain.npy", np.full((1400, 1400), 10, np.uint8))
    worlds = [ow.load(path, memory_budget=size) for size in (None, 2**24)]
    assert [world.is_lazy for world in worlds] == [False, True]
    fields = [ow.Navigator(world).cost_field([(5, 5), (30, 9)], 30) for world in worlds]
    whole, lazy = (np.array(ow.plot(field, overlay="allocation", region=[(0, 0), (60, 40)])) for field in fields)
    assert (whole != lazy).mean() < 0.01

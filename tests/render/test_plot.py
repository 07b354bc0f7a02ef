import io

import numpy as np
import pytest
from PIL import Image

import orbway as ow
from orbway.render._files import save_animation
from orbway.render._palette import rgb


def pixels_of(picture):
    return np.asarray(picture) / 255


def where(picture, color):
    """The x and y of the pixels that have a colour of the palette."""
    return np.nonzero(np.abs(pixels_of(picture) - rgb(color)).max(axis=2) < 0.12)[::-1]


def cell_colors(picture, side=20):
    return pixels_of(picture)[side // 2 :: side, side // 2 :: side]


def all_differ(colors):
    gaps = np.abs(colors[:, None] - colors).max(axis=2)
    return (gaps + np.eye(len(colors)) > 0.08).all()


@pytest.fixture(scope="module")
def ball():
    return ow.Navigator(ow.World.planet(100, 48))


def test_every_tile_and_condition_looks_different():
    world = ow.World.flat(24, 1)
    for x, tile in enumerate([ow.Tile.BUSH, ow.Tile.FLOOR, ow.Tile.WALL, ow.Tile.DOOR, ow.Tile.RAMP_N], 1):
        world.paint((2 * x, 0), tile)
    world.set_water([(12, 0), (14, 0)], [1, 7])
    world.set_wetness((16, 0), 3)
    world.set_snow((18, 0), 3)
    world.set_ground((20, 0), np.nan)
    assert all_differ(cell_colors(ow.plot(world, width=480))[0, :22:2])


def test_slopes_that_face_the_north_west_are_the_brighter():
    y, x = np.indices((41, 41))
    hill = ow.World.flat(41, 41, heights=-0.4 * np.hypot(x - 20, y - 20))
    brightness = cell_colors(ow.plot(hill, width=410), 10).sum(axis=2)
    assert brightness[12, 12] > 1.3 * brightness[28, 28]


def test_a_region_is_in_the_maps_own_coordinates():
    world = ow.World.flat(30, 30, origin=(-10, 5))
    world.paint((-4, 12), ow.Tile.WALL)
    colors = cell_colors(ow.plot(world, region=[(-3, 13), (-6, 11)], width=80))
    assert colors.shape == (3, 4, 3)
    assert np.argwhere(colors.sum(axis=2) < 1.2).tolist() == [[1, 2]]


def test_an_upper_level_shows_the_ground_dimmed():
    world = ow.World.flat(3, 1, levels=range(2))
    world.paint([(0, 0, 0), (2, 0, 1)], ow.Tile.FLOOR)
    below, _, above = cell_colors(ow.plot(world, level=1, width=60))[0].sum(axis=1)
    assert below < 0.7 * above


def test_a_route_over_the_maps_edge_is_broken_there(ball):
    picture = ow.plot(ball.world, routes=ball.route(ow.LatLon(10, 140), ow.LatLon(-10, -140)), width=720)
    x, _ = where(picture, "route")
    assert (x.min(), x.max()) == (0, 719)
    assert not ((x > 90) & (x < 630)).any()
    assert np.mean(where(picture, "start"), axis=1) == pytest.approx((640, 160), abs=4)


def test_a_route_past_the_pole_follows_the_great_circle(ball):
    picture = ow.plot(ball.world, routes=[ball.route(ow.LatLon(50, -88), ow.LatLon(50, 85))], width=720)
    x, y = where(picture, "route")
    assert y[np.abs(x - 360) < 60].max() < 20
    assert np.abs(x - 360).max() < 185


def test_a_globe_hides_the_far_side(ball):
    route = ball.route(ow.LatLon(0, -20), ow.LatLon(0, 20))
    near, far = (
        ow.plot(ball.world, routes=route, view="globe", region=ow.LatLon(0, lon), width=400) for lon in (0, 180)
    )
    assert where(near, "start")[0].mean() < 200 < where(near, "goal")[0].mean()
    assert not len(where(far, "route")[0])


def test_a_mountain_stands_out_from_the_globes_edge():
    world = ow.World.planet(100, 32, heights=lambda directions: 20.0 * (directions[:, 0] > 0.98))
    equator = pixels_of(ow.plot(world, view="globe", region=ow.LatLon(0, 0), width=200))[100]
    ground = equator[:, 0] > 0.9 * equator[:, 2]
    assert ground[188]
    assert not ground[11]


def test_a_route_over_hills_gets_a_profile_and_a_failed_one_a_caption():
    hilly = ow.Navigator(ow.World.flat(20, 10, heights=np.tile(np.arange(20) / 4, (10, 1))))
    level = ow.Navigator(ow.World.from_costs(np.where(np.arange(20) == 15, 0, np.full((10, 20), 10))))
    routes = hilly.route((0, 0), (19, 5)), level.route((0, 0), (9, 5)), level.route((0, 0), (19, 5))
    with_profile, without, failed = (ow.plot(route, width=400) for route in routes)
    assert with_profile.height > without.height == failed.height > 200
    assert not len(where(failed, "route")[0])
    assert ow.plot(level.route((3, 3), (3, 3)), width=400).size == without.size


def test_islands_get_their_own_colours_for_the_walker():
    world = ow.World.from_costs([[10, 10, 10, 0, 10, 10, 10]])
    world.paint((5, 0), ow.Tile.BUSH)
    usual = cell_colors(ow.plot(world, overlay="islands", width=140))[0]
    picky = cell_colors(ow.plot(world, overlay="islands", walker=ow.Walker(costs={"bush": None}), width=140))[0]
    assert all_differ(usual[[1, 3, 6]])
    assert not all_differ(usual[[4, 6]])
    assert all_differ(picky[[1, 4, 5, 6]])


def test_dearer_cells_and_farther_cells_are_darker():
    world = ow.World.from_costs([[8, 14, 30, 90]])
    assert (np.diff(cell_colors(ow.plot(world, overlay="cost", width=80))[0].sum(axis=1)) < 0).all()
    field = ow.Navigator(ow.World.flat(40, 1)).cost_field((0, 0))
    assert (np.diff(cell_colors(ow.plot(field, width=800))[0, 2::10].sum(axis=1)) < 0).all()


def test_a_simulation_shows_its_movers_and_stays_as_it_was():
    sim = ow.Simulation(ow.World.flat(20, 10))
    sim.movers.send(sim.movers.spawn([(3, 5)]), (18, 5))
    sim.step(2)
    before = sim.state_hash()
    picture = ow.plot(sim, width=400)
    assert np.mean(where(picture, "mover"), axis=1) == pytest.approx((70, 110), abs=2)
    assert pixels_of(picture)[109:111, 250].sum() != pixels_of(picture)[149:151, 250].sum()
    assert sim.state_hash() == before


def test_a_lazy_planet_needs_a_region_unless_something_is_on_it():
    earth = ow.World.planet(6_371_000, 10_000_000, heights=lambda directions: 3e5 * directions[:, 1], sea_level=0)
    with pytest.raises(ow.OrbwayError, match="region"):
        ow.plot(earth)
    navigator, start = ow.Navigator(earth), (4, 9_999_980, 6_000_000)
    route = navigator.route(start, (0, 20, 6_000_010))
    assert len(where(ow.plot(route, width=300), "route")[0]) > 200
    assert ow.plot(navigator.cost_field(start, max_cost=20), width=200).width == 200
    loaded = earth.loaded_chunks
    wide = pixels_of(ow.plot(earth, region=[ow.LatLon(-5, -5), ow.LatLon(5, 5)], width=100))
    assert earth.loaded_chunks == loaded < 500
    blueness = wide[:, 50, 2] - wide[:, 50, 0]
    assert blueness[10] < 0.1 < blueness[-10]
    assert earth._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize("view", ["map", "globe"])
def test_the_smallest_and_emptiest_planets_can_be_drawn(view):
    for world in ow.World.planet(1, 2), ow.World.planet(1, 3, heights=np.nan), ow.World.planet(9, 5, sea_level=3):
        assert ow.plot(world, view=view, overlay="cost", width=16).width == 16


def test_mars_shows_the_route_on_both_sides_of_the_map(data):
    navigator = ow.Navigator(ow.load(data / "planets" / "mars.tif", cells=90))
    picture = ow.plot(navigator.route(ow.LatLon(18.65, 226.2), ow.LatLon(-42.4, 70.5)), width=800)
    x, y = where(picture, "route")
    assert {0, 799} <= set(x[y < 400].tolist())
    assert not ((x > 120) & (x < 540) & (y < 400)).any()


def test_files_and_notebooks_get_the_picture(tmp_path, ball):
    picture = ow.plot(ball.world, tmp_path / "ball.PNG", width=64)
    assert np.array_equal(Image.open(tmp_path / "ball.PNG"), picture)
    assert Image.open(io.BytesIO(ball.route((0, 1, 1), (4, 5, 5))._repr_png_())).width == 800


@pytest.mark.parametrize("suffix", [".gif", ".webp", ".png"])
def test_an_animation_keeps_its_frames(tmp_path, suffix):
    world = ow.generate_planet(0, 16)
    frames = [ow.plot(world, view="globe", region=ow.LatLon(0, lon), width=64) for lon in (0, 90, 180)]
    save_animation(tmp_path / f"turn{suffix}", frames)
    with Image.open(tmp_path / f"turn{suffix}") as saved:
        assert saved.n_frames == 3
        assert np.abs(pixels_of(saved.convert("RGB")) - pixels_of(frames[0])).mean() < 0.03


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"subject": "mars.tif"}, "subject .* 'mars.tif'"),
        ({"path": "absent/picture.png"}, "absent doesn't exist"),
        ({"path": "picture.txt"}, "picture.txt.* must end in"),
        ({"path": 3}, "path .* 3"),
        ({"routes": [(0, 0)]}, r"routes .* \(0, 0\)"),
        ({"overlay": "mud"}, "overlay .* 'mud'"),
        ({"level": 1}, "level .* 1"),
        ({"region": [(0, 0), (9, 0)]}, r"region \(9, 0\) is outside"),
        ({"region": []}, "region"),
        ({"walker": "rover"}, "walker .* 'rover'"),
        ({"view": "globe"}, "flat"),
        ({"width": 2}, "width .* 2"),
        ({"width": 4096}, "pixels tall"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ow.OrbwayError, match=message):
        ow.plot(**{"subject": ow.World.flat(4, 8), "path": "picture.png"} | arguments)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("view", ["map", "globe"])
def test_a_journey_is_drawn_over_a_whole_lazy_planet(view):
    earth = ow.World.planet(6_371_000, 10_000_000, heights=lambda directions: 3e3 * directions[:, 1], sea_level=0)
    journey, loaded = ow.Navigator(earth).journey(ow.LatLon(20, -40), ow.LatLon(30, 40)), earth.loaded_chunks
    picture = ow.plot(journey, view=view, width=400)
    assert len(where(picture, "route")[0]) > 50
    assert earth.loaded_chunks == loaded


@pytest.mark.parametrize("view", ["map", "globe"])
def test_a_planet_with_ground_in_one_region_shows_that(view):
    def region(directions):
        return np.where(directions[:, 2] < -0.85, 100.0, np.nan)

    world = ow.World.planet(6_371_000, 48, heights=region)
    before = np.array(ow.plot(world, view=view, width=200))
    world.paint(~np.isnan(world.ground()), ow.Tile.WALL)
    assert (np.array(ow.plot(world, view=view, width=200)) != before).any(axis=2).mean() > 0.15
